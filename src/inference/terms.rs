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
        // This keeps a large offset from hiding the rest of a column, but would fill the zeros of a level's.
        let offset = constant.filter(|constant| constant.reach() <= written.reach());
        Some((of_coefficient, offset.map(|constant| written.without(constant)).unwrap_or(written)))
    };
    let (of_coefficients, mut of_columns): (Vec<_>, Vec<_>) = columns.filter_map(of_column).unzip();
    if of_columns.is_empty() {
        return f64::NAN;
    }
    let log_volume = |mut vectors: Vec<Coordinates>| {
        vectors.sort_by_cached_key(Coordinates::reach);
        Stack::new(&vectors).log_volume()
    };
    // The volume that the columns span with the constant is its length times that of what it leaves of them.
    of_columns.extend(constant.cloned());
    let of_constant = constant.map_or(1.0, Coordinates::squared_length);
    let inflation = (2.0 * (log_volume(of_coefficients) + log_volume(of_columns))).exp() / of_constant;
    // A term that spans the constant has none.
    if inflation > 0.5 { inflation } else { f64::NAN }
}
