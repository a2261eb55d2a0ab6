//! What whole terms add to the others.

use std::ops::Range;

use crate::fit::Estimate;
use crate::numeric::{Contrast, Coordinates, Parameters, Stack};

/// Coefficients for some terms that say just what they add, once the interactions that contain them are set aside.
pub struct TermsAdded {
    pub parameters: Parameters,
    /// The places of those interactions among the terms.
    pub interactions: Vec<usize>,
    columns: Vec<Range<usize>>,
}

impl TermsAdded {
    pub fn of(estimate: &Estimate, terms: &[usize]) -> Self {
        let matrix = &estimate.sample.matrix;
        let interactions = matrix.terms_containing(terms);
        let to_cut = [&interactions[..], terms].concat();
        let parameters = matrix.parameters_cutting(&to_cut, &estimate.solution, estimate.sample.response.centre);
        Self { parameters, interactions, columns: matrix.term_columns().collect() }
    }

    /// Those that are not cut.
    pub fn columns_of(&self, term: usize) -> impl Iterator<Item = usize> {
        self.columns[term].clone().filter(|&column| !self.parameters.is_cut(column))
    }

    pub fn coefficients_of(&self, term: usize) -> impl Iterator<Item = Contrast> {
        self.columns_of(term).filter_map(|column| self.parameters.coefficient(column))
    }

    pub fn of_interactions(&self) -> Vec<Contrast> {
        self.interactions.iter().flat_map(|&term| self.coefficients_of(term)).collect()
    }
}

/// Fox and Monette's generalised variance inflation of some reported `columns`: det(V) · det(XᵀX), where V is their
/// part of the whole inverse, and X is less its part along any `constant`. NaN if all are cut.
pub fn variance_inflation(estimate: &Estimate, columns: Range<usize>, constant: Option<&Coordinates>) -> f64 {
    let Estimate { solution, parameters, .. } = estimate;
    let of_column = |column: usize| {
        let of_coefficient = parameters.coefficient(column)?.coordinates(&solution.basis);
        let written = solution.coordinates_of_written(column, parameters);
        Some((of_coefficient, constant.map_or_else(|| written.clone(), |constant| written.without(constant))))
    };
    let (of_coefficients, of_columns): (Vec<_>, Vec<_>) = columns.filter_map(of_column).unzip();
    if of_columns.is_empty() {
        return f64::NAN;
    }
    let inflation = (2.0 * (Stack::new(&of_coefficients).log_volume() + Stack::new(&of_columns).log_volume())).exp();
    // A term that spans the constant has none.
    if inflation > 0.5 { inflation } else { f64::NAN }
}
