//! What whole terms add to the others.

use std::ops::Range;

use crate::fit::Estimate;
use crate::numeric::{Combination, Contrast, Coordinates, Parameters, Stack};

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
/// part of the whole inverse, and X is less its part along any `constant`. NaN if all are cut, or
/// they span the constant.
pub fn variance_inflation(estimate: &Estimate, columns: Range<usize>, constant: Option<&Coordinates>) -> f64 {
    let Estimate { solution, parameters, .. } = estimate;
    let of_column = |column: usize| Some((parameters.coefficient(column)?, parameters.written(column)));
    let (mut coefficients, mut written): (Vec<_>, Vec<_>) = columns.filter_map(of_column).unzip();
    let count = coefficients.len();
    Contrast::separate(&mut coefficients, count, &solution.basis);
    let of_coefficients = coefficients.iter().map(|contrast| contrast.coordinates(&solution.basis)).collect();

    // The volume that the columns span with the constant is its length times that of what it leaves of them.
    let known_constant = &estimate.sample.matrix.constant;
    written.extend(known_constant.clone());
    let mut sums: Vec<_> = written.iter_mut().collect();
    Combination::separate(&mut sums, count + usize::from(known_constant.is_some()), |column| {
        solution.squares[column].sqrt()
    });
    let found_constant = constant.filter(|_| known_constant.is_none()).cloned();
    let of_columns = written.iter().map(|sum| solution.coordinates_of(sum)).chain(found_constant).collect();

    let log_volumes = log_volume(of_coefficients).zip(log_volume(of_columns));
    let volumes = log_volumes.map_or(0.0, |(first, second)| (first + second).exp());
    let inflation = volumes * (volumes / constant.map_or(1.0, Coordinates::squared_length));
    // It is at least 1, unless it is only rounding.
    if inflation > 0.5 { inflation } else { f64::NAN }
}

/// `None` if there are no vectors, or they span no volume.
fn log_volume(mut vectors: Vec<Coordinates>) -> Option<f64> {
    vectors.sort_by_cached_key(Coordinates::reach);
    vectors.first().and_then(|_| Stack::new(&vectors).log_volume())
}
