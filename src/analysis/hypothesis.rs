//! `--hypothesis`.

use super::coefficient::Tabulator;
use crate::diagnostic::{Error, Result};
use crate::fit::Estimate;
use crate::formula::{Claim, parse_hypothesis};
use crate::inference::{Estimated, Uncertainty, test_restrictions};
use crate::numeric::distributions::f_tail;
use crate::numeric::{Combination, Contrast, Parameters, Weight};
use crate::report::{Hypothesis, Tested};

/// A test takes time as the cube of its restrictions.
const MOST_RESTRICTIONS: usize = 2000;

/// One restriction: a sum of coefficients, and the value that it is said to have.
struct Equation {
    text: String,
    sum: Contrast,
    /// The sum less the value.
    gap: Contrast,
    value: f64,
}

impl Equation {
    fn new(text: String, parameters: &Parameters, weights: &Combination, value: f64) -> Self {
        Self { text, sum: parameters.contrast(weights, 0.0), gap: parameters.contrast(weights, value), value }
    }

    /// It is an error if any of the weighted columns is cut.
    fn typed(text: String, parameters: &Parameters, weights: &[(usize, f64)], value: f64) -> Result<Self> {
        if weights.iter().any(|&(column, _)| parameters.is_cut(column)) {
            return Err(Error::data(format!("the hypothesis {text} is about a column that was left out as collinear")));
        }
        let weights = weights.iter().map(|&(column, weight)| (column, Weight::typed(weight))).collect();
        Ok(Self::new(text, parameters, &weights, value))
    }
}

/// Tests the hypothesis in `text`. `labels` are those of the fit's coefficients.
///
/// A whole term stands for all that it adds to the other terms, leaving aside the interactions that contain it.
pub fn test(
    text: &str,
    estimate: &Estimate,
    errors: &Uncertainty,
    labels: &[String],
    level: f64,
) -> Result<Hypothesis> {
    let matrix = &estimate.sample.matrix;
    let (term_labels, term_columns): (Vec<_>, Vec<_>) = matrix.terms().unzip();
    let claims = parse_hypothesis(text, labels, &term_labels)?;
    let whole_terms: Vec<_> =
        claims.iter().filter_map(|claim| if let Claim::NoEffect(term) = claim { Some(*term) } else { None }).collect();
    let interactions = matrix.terms_containing(&whole_terms);
    let added = matrix.parameters_cutting(
        &[&interactions[..], &whole_terms].concat(),
        &estimate.solution,
        estimate.sample.response.centre,
    );
    let added_by = |term: usize| term_columns[term].clone().filter(|&column| !added.is_cut(column));

    let mut equations = Vec::new();
    for claim in claims {
        match claim {
            Claim::NoEffect(term) if added_by(term).next().is_none() => {
                let label = &term_labels[term];
                return Err(Error::data(format!(
                    "the hypothesis {label} has nothing to test: that term adds nothing to the others"
                )));
            }
            Claim::NoEffect(term) => {
                for column in added_by(term) {
                    let text = format!("{} = 0", labels[column]);
                    equations.push(Equation::new(text, &added, &Combination::unit(column), 0.0));
                }
            }
            Claim::Linear(restriction) => {
                let weights = &restriction.weights;
                equations.push(Equation::typed(restriction.text, &estimate.parameters, weights, restriction.value)?);
            }
        }
    }
    let assumed: Vec<_> =
        interactions.iter().flat_map(|&term| added_by(term)).filter_map(|column| added.coefficient(column)).collect();
    if equations.len().max(assumed.len()) > MOST_RESTRICTIONS {
        return Err(Error::data(format!(
            "the hypothesis has over {MOST_RESTRICTIONS} restrictions, which is the limit"
        ))
        .help("compare the AIC of the fits with and without the term"));
    }

    let gaps: Vec<_> = equations.iter().map(|equation| equation.gap.clone()).collect();
    let wald = test_restrictions(estimate, errors, &gaps, &assumed)?;
    let mut tabulator = Tabulator::new(level, errors);
    let tested = |(place, equation): (usize, Equation)| {
        let estimated = match &wald.adjusted {
            Some(gaps) => Estimated { value: gaps[place].value + equation.value, ..gaps[place] },
            None => errors.of_contrast(estimate, &equation.sum),
        };
        Tested { coefficient: tabulator.line(equation.text, estimated, equation.value), value: equation.value }
    };
    let df_num = equations.len();
    let f = wald.statistic / df_num as f64;
    let mut set_aside = Vec::new();
    if wald.adjusted.is_some() {
        set_aside.extend(interactions.iter().map(|&term| term_labels[term].clone()));
    }
    Ok(Hypothesis {
        f,
        df_num,
        df_den: wald.df,
        p_value: f_tail(f, df_num as f64, wald.df),
        restrictions: equations.into_iter().enumerate().map(tested).collect(),
        set_aside,
    })
}
