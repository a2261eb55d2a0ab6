//! What each coefficient stands for, so that it can be put into words.

use super::meaning::{CoefficientMeaning, Meaning, Meanings, Quantity, Step, TermMeanings};
use crate::design::{Part, Variable};
use crate::fit::Estimate;
use crate::formula::Function;
use crate::table::{Kind, Schema};

/// Nobody reads about more coefficients than this.
const MOST_EXPLAINED: usize = 20;
/// A term with more coefficients than this has only its first ones explained.
const MOST_IN_FULL: usize = 4;
const EXAMPLES: usize = 2;

/// The response, and the first coefficients of each term.
pub fn of(estimate: &Estimate) -> Meanings {
    let sample = &estimate.sample;
    let (matrix, schema) = (&sample.matrix, &sample.table.schema);
    let terms: Vec<Vec<_>> = matrix
        .terms()
        .map(|(_, columns)| matrix.parts(columns.start, schema).filter(|_| !columns.is_empty()).collect())
        .collect();
    let is = |part: &Part, variable: &Variable| std::ptr::eq(variable_of(part), variable);
    // A main effect is the effect where everything that it interacts with is zero.
    let given = |variable: &Variable| {
        let partners = terms
            .iter()
            .filter(|parts| parts.iter().any(|part| is(part, variable)))
            .flatten()
            .filter(|part| !is(part, variable));
        let mut conditions: Vec<_> = partners.map(baseline).collect();
        conditions.sort();
        conditions.dedup();
        conditions
    };
    let curve_of = |variable: &Variable| {
        let shares = |column: &usize| {
            matrix
                .variables
                .iter()
                .filter(|other| !other.is_category() && other.expression.columns().any(|own| own == *column))
                .count()
                > 1
        };
        let is_polynomial = variable.node.call_to(Function::Poly).is_some();
        variable
            .expression
            .columns()
            .find(|column| is_polynomial || shares(column))
            .map(|column| schema.columns[column].name.clone())
    };
    let meaning = |column: usize| {
        let parts: Vec<_> = matrix.parts(column, schema).collect();
        let (numbers, levels): (Vec<_>, Vec<_>) = parts.iter().partition(|part| matches!(part, Part::Power(..)));
        match (&numbers[..], &levels[..]) {
            ([], []) => Meaning::Intercept,
            ([Part::Power(variable, _)], _) if let Some(column) = curve_of(variable) => Meaning::Curve { column },
            ([Part::Power(variable, _)], []) => {
                Meaning::Slope { of: quantity(variable, schema), given: given(variable) }
            }
            ([], [Part::Level { variable, level, reference }]) => Meaning::Level {
                variable: name(variable),
                level: (*level).to_owned(),
                reference: reference.map(str::to_owned),
                given: given(variable),
            },
            ([Part::Power(number, _)], [part @ Part::Level { variable, level, reference }]) => Meaning::SlopeAt {
                of: quantity(number, schema),
                levels: format!("{} is {level}", name(variable)),
                references: reference.map(|_| baseline(part)),
            },
            _ => {
                let (within, parts): (Vec<_>, Vec<_>) =
                    parts.iter().partition(|part| matches!(part, Part::Level { reference: None, .. }));
                Meaning::Interaction {
                    parts: parts.into_iter().map(describe).collect(),
                    within: within.into_iter().map(describe).collect(),
                }
            }
        }
    };
    let intercept = matrix.has_intercept.then(|| ("Intercept".to_owned(), 0..1));
    let mut meanings =
        Meanings { response: quantity(&sample.response.variable, schema), terms: Vec::new(), unlisted: 0 };
    let mut explained = 0;
    for (label, columns) in intercept.into_iter().chain(matrix.terms()) {
        if explained >= MOST_EXPLAINED {
            meanings.unlisted += columns.len();
            continue;
        }
        let describe = |column: usize| {
            let (baselines, includes) = estimate.parameters.carried_by(column).partition(|cut| columns.contains(cut));
            CoefficientMeaning { column, meaning: meaning(column), baselines, includes }
        };
        let kept = columns.clone().filter(|&column| !estimate.parameters.is_cut(column));
        let coefficients: Vec<_> = match columns.len() {
            0..=MOST_IN_FULL => columns.clone().map(describe).collect(),
            _ => kept.clone().take(EXAMPLES).map(describe).collect(),
        };
        explained += coefficients.len();
        let unlisted = kept.count().saturating_sub(coefficients.len());
        meanings.terms.extend((!columns.is_empty()).then_some(TermMeanings { label, coefficients, unlisted }));
    }
    meanings
}

fn variable_of<'a>(part: &Part<'a>) -> &'a Variable {
    let (Part::Power(variable, _) | Part::Level { variable, .. }) = part;
    variable
}

fn name(variable: &Variable) -> String {
    variable.expression.node.label()
}

fn baseline(part: &Part) -> String {
    match part {
        Part::Level { variable, reference, .. } => {
            format!("{} is {}", name(variable), reference.unwrap_or("at its first level"))
        }
        Part::Power(variable, _) => format!("{} is 0", variable.label),
    }
}

fn describe(part: &Part) -> String {
    match part {
        Part::Level { variable, level, reference: Some(reference) } => {
            format!("{} being {level} and not {reference}", name(variable))
        }
        Part::Level { variable, level, reference: None } => format!("{} is {level}", name(variable)),
        Part::Power(variable, _) => format!("one more unit of {}", variable.label),
    }
}

fn quantity(variable: &Variable, schema: &Schema) -> Quantity {
    let node = variable.node.bare();
    if let Some((math, argument)) = node.as_math()
        && let Some(log_of_base) = math.log_of_base()
    {
        return Quantity { name: argument.label(), step: Step::Log(log_of_base) };
    }
    for (function, step) in [(Function::Scale, Step::StandardDeviation), (Function::Center, Step::Centered)] {
        if let Some([argument]) = node.call_to(function) {
            return Quantity { name: argument.value.label(), step };
        }
    }
    let step = match variable.expression.as_column().map(|column| schema.columns[column].kind) {
        Some(Kind::Date) => Step::Day,
        Some(Kind::Boolean) => Step::Truth,
        _ if variable.expression.is_logical() => Step::Truth,
        _ => Step::Unit,
    };
    Quantity { name: node.label(), step }
}
