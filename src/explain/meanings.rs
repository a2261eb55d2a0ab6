//! What each coefficient stands for, so that it can be put into words.

use super::meaning::{CoefficientMeaning, Increment, Linked, Meaning, Meanings, Measure, Target, TermMeanings};
use crate::design::{Matrix, Part, Variable};
use crate::fit::{Estimate, Figures};
use crate::formula::Function;
use crate::table::{Kind, Schema};

/// Nobody reads about more coefficients than this.
const MOST_EXPLAINED: usize = 20;
/// A term with more coefficients than this has only its first ones explained.
const MOST_IN_FULL: usize = 4;
/// How many coefficients of such a term are explained.
const EXAMPLES: usize = 2;

/// The response, and the first coefficients of each term.
pub fn of(estimate: &Estimate) -> Meanings {
    let sample = &estimate.sample;
    let matrix = &sample.matrix;
    let schema = &sample.table.schema;
    let mut terms: Vec<Vec<Part>> = Vec::new();
    for (_, columns) in matrix.terms() {
        if !columns.is_empty() {
            terms.push(matrix.parts(columns.start, schema).collect());
        }
    }
    let intercept = matrix.has_intercept().then(|| ("Intercept".to_owned(), 0..1));
    let response = Target {
        measure: measure(&sample.response.variable, schema),
        quantile: estimate.loss.quantile(),
        link: linked(estimate),
    };
    let mut meanings = Meanings { response, terms: Vec::new(), unlisted: 0, is_instrumented: estimate.stage.is_some() };
    let mut explained = 0;
    for (label, columns) in intercept.into_iter().chain(matrix.terms()) {
        if explained >= MOST_EXPLAINED {
            meanings.unlisted += columns.len();
            continue;
        }
        let describe = |column: usize| {
            let (baselines, includes) = estimate.parameters.carried_by(column).partition(|cut| columns.contains(cut));
            CoefficientMeaning { column, meaning: meaning(column, matrix, schema, &terms), baselines, includes }
        };
        let kept = columns.clone().filter(|&column| !estimate.parameters.is_cut(column));
        let coefficients: Vec<_> = match columns.len() {
            0..=MOST_IN_FULL => columns.clone().map(describe).collect(),
            _ => kept.clone().take(EXAMPLES).map(describe).collect(),
        };
        explained += coefficients.len();
        let unlisted = kept.count().saturating_sub(coefficients.len());
        if !columns.is_empty() {
            meanings.terms.push(TermMeanings { label, coefficients, unlisted });
        }
    }
    meanings
}

fn linked(estimate: &Estimate) -> Option<Linked> {
    let Some(Figures::Generalized(figures)) = &estimate.figures else { return None };
    let name = name(&estimate.sample.response.variable);
    let event = match (&figures.event, &figures.trials) {
        (_, Some(_)) => format!("that a trial counts towards {name}"),
        (event, None) => format!("that {name} is {}", event.as_deref().unwrap_or("1")),
    };
    Some(Linked { family: figures.kind, mean: figures.mean_response, event })
}

/// `terms` has the parts of the first column of each term.
fn meaning(column: usize, matrix: &Matrix, schema: &Schema, terms: &[Vec<Part>]) -> Meaning {
    let parts: Vec<_> = matrix.parts(column, schema).collect();
    let (numbers, levels): (Vec<_>, Vec<_>) = parts.iter().partition(|part| matches!(part, Part::Power(..)));
    match (&numbers[..], &levels[..]) {
        ([], []) => Meaning::Intercept,
        ([Part::Power(variable, _)], _) if let Some(column) = curve_of(variable, matrix, schema) => {
            Meaning::Curve { column }
        }
        ([Part::Power(variable, _)], []) => {
            Meaning::Slope { of: measure(variable, schema), given: given(variable, terms) }
        }
        ([], [Part::Level { variable, level, reference }]) => Meaning::Level {
            variable: name(variable),
            level: (*level).to_owned(),
            reference: reference.map(str::to_owned),
            given: given(variable, terms),
        },
        ([Part::Power(number, _)], [part @ Part::Level { variable, level, reference }]) => Meaning::SlopeAt {
            of: measure(number, schema),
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
}

/// Where the main effect of `variable` holds: with everything that it interacts with at zero.
fn given(variable: &Variable, terms: &[Vec<Part>]) -> Vec<String> {
    let is_variable = |part: &Part| std::ptr::eq(variable_of(part), variable);
    let mut conditions = Vec::new();
    for parts in terms {
        if parts.iter().any(is_variable) {
            conditions.extend(parts.iter().filter(|part| !is_variable(part)).map(baseline));
        }
    }
    conditions.sort();
    conditions.dedup();
    conditions
}

/// The column behind `variable`, if that is a curve or another numeric variable is made from it too.
fn curve_of(variable: &Variable, matrix: &Matrix, schema: &Schema) -> Option<String> {
    let is_shared = |column: usize| {
        let numeric = matrix.variables.iter().filter(|other| !other.is_category() && !other.node.is_offset());
        numeric.filter(|other| other.expression.columns().any(|used| used == column)).count() > 1
    };
    // With a column of its own, such as price in price / cpi, it can move by itself.
    let is_tied = variable.node.is_curve() || variable.expression.columns().all(is_shared);
    let column = variable.expression.columns().next().filter(|_| is_tied)?;
    Some(schema.columns[column].name.clone())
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

fn measure(variable: &Variable, schema: &Schema) -> Measure {
    let node = variable.node.bare();
    if let Some((math, argument)) = node.as_math()
        && let Some(log_of_base) = math.log_of_base()
    {
        return Measure { name: argument.label(), step: Increment::Log(log_of_base) };
    }
    for (function, step) in [(Function::Scale, Increment::StandardDeviation), (Function::Center, Increment::Centered)] {
        if let Some([argument]) = node.call_to(function) {
            return Measure { name: argument.value.label(), step };
        }
    }
    let step = match variable.expression.as_column().map(|column| schema.columns[column].kind) {
        Some(Kind::Date) => Increment::Day,
        Some(Kind::Boolean) => Increment::Truth,
        _ if variable.expression.is_logical() => Increment::Truth,
        _ => Increment::Unit,
    };
    Measure { name: node.label(), step }
}
