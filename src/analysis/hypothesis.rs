//! `--hypothesis`.

use super::coefficient::Tabulator;
use crate::diagnostic::{Error, Note, NoteCode, Result, some_of};
use crate::fit::Estimate;
use crate::formula::{Claim, Restriction, parse_hypothesis};
use crate::inference::{Estimated, TermsAdded, Uncertainty, test_and_adjust};
use crate::numeric::{Combination, Contrast, Parameters, Weight};
use crate::report::{Hypothesis, Tested};

/// A test takes time as the cube of its restrictions.
pub const MOST_RESTRICTIONS: usize = 2000;
/// How many interactions a note names.
const MOST_SET_ASIDE: usize = 4;

/// One restriction: a function of the coefficients, or its tangent, and the value that it is said to have.
struct Equation {
    text: String,
    function: Contrast,
    /// The function less the value.
    gap: Contrast,
    value: f64,
}

impl Equation {
    fn new(text: String, parameters: &Parameters, weights: &Combination, value: f64) -> Self {
        Self { text, function: parameters.contrast(weights, 0.0), gap: parameters.contrast(weights, value), value }
    }

    /// It is an error if it names a column that is cut, or is not finite.
    fn typed(restriction: Restriction, estimate: &Estimate) -> Result<Self> {
        let Restriction { text, weights, value, estimate: at_estimates } = restriction;
        if weights.iter().any(|&(column, _)| estimate.parameters.is_cut(column)) {
            return Err(Error::data(format!("the hypothesis {text} is about a column that was left out as collinear")));
        }
        if !weights.iter().map(|weight| weight.1).chain([value]).chain(at_estimates).all(f64::is_finite) {
            return Err(Error::data(format!("the hypothesis {text} is infinite or undefined at the estimates")));
        }
        let weight = if at_estimates.is_some() { Weight::derived } else { Weight::typed };
        let weights = weights.iter().map(|&(column, slope)| (column, weight(slope))).collect();
        let mut equation = Self::new(text, &estimate.parameters, &weights, value);
        if let Some(found) = at_estimates {
            equation.function = equation.function.through(found, &estimate.solution);
            equation.gap = equation.gap.through(found - value, &estimate.solution);
        }
        Ok(equation)
    }
}

/// Tests the hypothesis in `text`.
///
/// A whole term stands for all that it adds to the other terms, leaving aside the interactions that contain it.
pub fn test(text: &str, estimate: &Estimate, errors: &Uncertainty, level: f64) -> Result<(Hypothesis, Vec<Note>)> {
    let labels = estimate.sample.labels();
    let terms: Vec<_> = estimate.sample.matrix.terms().map(|(label, _)| label).collect();
    let estimates = Vec::from_fn(labels.len(), |column| estimate.coefficient(column));
    let claims = parse_hypothesis(text, &labels, &estimates, &terms)?;
    let whole_terms: Vec<_> =
        claims.iter().filter_map(|claim| if let Claim::NoEffect(term) = claim { Some(*term) } else { None }).collect();
    let is_linear = claims.iter().all(|claim| !matches!(claim, Claim::Equation(Restriction { estimate: Some(_), .. })));
    let added = TermsAdded::of(estimate, &whole_terms);
    let mut equations = Vec::new();
    for claim in claims {
        match claim {
            Claim::NoEffect(term) if added.columns_of(term).next().is_none() => {
                let label = &terms[term];
                return Err(Error::data(format!(
                    "the hypothesis {label} has nothing to test: that term adds nothing to the others"
                )));
            }
            Claim::NoEffect(term) => {
                for column in added.columns_of(term) {
                    let text = format!("{} = 0", labels[column]);
                    equations.push(Equation::new(text, &added.parameters, &Combination::unit(column), 0.0));
                }
            }
            Claim::Equation(restriction) => equations.push(Equation::typed(restriction, estimate)?),
        }
    }
    let assumed = added.of_interactions();
    if equations.len().max(assumed.len()) > MOST_RESTRICTIONS {
        return Err(Error::data(format!(
            "the hypothesis has over {MOST_RESTRICTIONS} restrictions, which is the limit"
        ))
        .help("compare the AIC of the fits with and without the term"));
    }
    let gaps: Vec<_> = equations.iter().map(|equation| equation.gap.clone()).collect();
    let wald = test_and_adjust(estimate, errors, &gaps, &assumed, &gaps);
    if is_linear && !wald.is_consistent {
        return Err(Error::data("one restriction of the hypothesis contradicts the others").help("leave it out"));
    }
    let mut tabulator = Tabulator::new(level, errors);
    let tested = |(place, equation): (usize, Equation)| {
        let estimated = match &wald.adjusted {
            Some(gaps) => Estimated { value: gaps[place].value + equation.value, ..gaps[place] },
            None => errors.of_contrast(estimate, &equation.function),
        };
        Tested { coefficient: tabulator.line(equation.text, estimated, equation.value), value: equation.value }
    };
    let set_aside = added.interactions.iter().filter(|_| wald.adjusted.is_some()).map(|&term| terms[term].clone());
    let hypothesis = Hypothesis {
        test: wald.test(),
        restrictions: equations.into_iter().enumerate().map(tested).collect(),
        set_aside: set_aside.collect(),
    };
    let notes = notes(&hypothesis, wald.is_consistent);
    Ok((hypothesis, notes))
}

fn notes(hypothesis: &Hypothesis, is_consistent: bool) -> Vec<Note> {
    let mut notes = Vec::new();
    if hypothesis.test.f.is_nan() {
        let message = "The hypothesis has no joint test: the covariance of its restrictions is singular or unknown.";
        notes.push(Note::new(NoteCode::NoHypothesisTest, message));
    }
    if !hypothesis.set_aside.is_empty() {
        let message = format!(
            "The hypothesis is tested, and its rows are estimated, as if {} had no effect (Type II), so no reference level changes the test.",
            some_of(&hypothesis.set_aside, MOST_SET_ASIDE)
        );
        notes.push(Note::new(NoteCode::TypeIiTest, message));
    }
    if !is_consistent {
        let message = "Some restrictions are functions of the others, so the joint test leaves them out. Check that they do not contradict each other.";
        notes.push(Note::new(NoteCode::DependentRestrictions, message));
    }
    notes
}
