//! Lower-order terms that a model does not write, but that its data make it span.
//!
//! (t − c)² can stand in for t² only if the model spans t and 1. In `center(t) + t^2` it does, and in
//! `unit + region:t` it spans each region if every unit lies in one. The formula cannot show that, so the
//! missing terms are added for one trial, and kept as sums of the model's own columns if they add nothing.

use std::collections::BTreeMap;

use super::centre::{Span, lower_exponents};
use super::least_squares::least_squares;
use super::monomial::Exponents;
use super::spread::{Spread, degree};
use super::term::{Coding, Factor, Term};
use super::{Frame, Matrix};
use crate::numeric::{Combination, Cut, NullSpace};
use crate::table::Table;

/// Nearer to zero than this many times its spread, a number loses too few digits uncentred to be worth a pass.
const FAR: f64 = 1e3;
/// A product of very many numbers has more lower-order terms than are worth trying.
const MOST_TERMS: usize = 100;

/// Terms whose columns follow the model's, and each such column as a sum of the model's own.
#[derive(Default)]
pub struct Implied {
    pub terms: Vec<Term>,
    sums: BTreeMap<usize, Combination>,
}

impl Implied {
    /// Those of `matrix`, which is not yet centred, on the rows of `table`. `spreads` are those of its bases.
    pub fn find(matrix: &Matrix, spreads: &[Spread], table: &Table) -> Self {
        let mut missing = missing_terms(matrix, spreads);
        while !missing.is_empty() {
            let mut trial = matrix.clone();
            let terms = trial.append(&missing);
            trial.centre_by_form(spreads);
            let solution = least_squares(table, &trial.layout, 1.0, |frame: &mut Frame, batch| {
                trial.fill(batch, frame, 1);
                frame.block.response_mut().fill(0.0);
                &frame.block
            });
            // A term that overflows was not written, so that is no error.
            let Ok(solution) = solution else { break };
            let mut null_space = NullSpace::of(&solution, &trial.centring);
            for column in terms.iter().flat_map(|term| term.columns.clone()).rev() {
                null_space.cut(column);
            }
            let sums: BTreeMap<_, _> =
                null_space.finish().into_iter().map(|Cut { column, parts }| (column, parts)).collect();
            // Parts of a higher degree would themselves be centred by way of this term.
            let is_usable = |term: &Term, sum: &Combination| {
                sum.entries().all(|(part, _)| trial.degree_of(part, spreads) <= term.products[0].degree(spreads))
            };
            let is_spanned = |term: &Term| {
                term.columns.clone().all(|column| sums.get(&column).is_some_and(|sum| is_usable(term, sum)))
            };
            if terms.iter().all(is_spanned) {
                let sums = sums.into_iter().filter(|sum| sum.0 >= matrix.layout.columns()).collect();
                return Self { terms, sums };
            }
            // The others' sums may lean on these, so they are tried again.
            missing =
                missing.into_iter().zip(&terms).filter(|(_, term)| is_spanned(term)).map(|(kept, _)| kept).collect();
        }
        Self::default()
    }

    /// The same sum of columns, with each implied one replaced by the model's own.
    pub fn substitute(&self, columns: &Combination) -> Combination {
        let mut entries = Vec::new();
        for (column, weight) in columns.entries() {
            match self.sums.get(&column) {
                Some(sum) => entries.extend(sum.times(weight)),
                None => entries.push((column, weight)),
            }
        }
        entries.into_iter().collect()
    }
}

/// A product of numbers within each cell of some categories.
pub struct MissingTerm {
    pub categories: Vec<Factor>,
    pub monomial: Exponents,
}

/// What centring the numbers that lie far from zero would need, and the terms do not span by their form.
fn missing_terms(matrix: &Matrix, spreads: &[Spread]) -> Vec<MissingTerm> {
    let is_far = |base: usize| spreads[base].centre.abs() > FAR * spreads[base].size;
    if !(0..spreads.len()).any(is_far) {
        return Vec::new();
    }
    let span = Span::new(&matrix.terms, matrix.intercept);
    let mut missing = BTreeMap::new();
    for term in &matrix.terms {
        let with_every_level =
            |factor: Factor| Factor { coding: Coding::Levels, width: factor.width + factor.first_level(), ..factor };
        let categories: Vec<_> = term.categories().map(with_every_level).collect();
        let variables: Vec<_> = categories.iter().map(|factor| factor.variable).collect();
        let lower = term.products.iter().flat_map(|product| lower_exponents(product, is_far, MOST_TERMS));
        for monomial in lower.filter(|monomial| !span.spans(monomial, term)) {
            missing.insert(
                (monomial.clone(), variables.clone()),
                MissingTerm { categories: categories.clone(), monomial },
            );
        }
    }
    // A term cannot be spanned by fewer columns than it has. That spares `unit:t` a trial with a second long factor.
    let could_be_spanned = |term: &MissingTerm| {
        let degree = degree(&term.monomial, spreads);
        let candidates = (0..matrix.layout.columns()).filter(|&column| matrix.degree_of(column, spreads) <= degree);
        super::term::width(&term.categories) <= candidates.count()
    };
    missing.into_values().take(MOST_TERMS).filter(could_be_spanned).collect()
}
