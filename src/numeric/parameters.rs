//! The coefficients that are reported, as functions of those that are solved for.
//!
//! Two things stand between them. The solver sees centred columns. And where columns are collinear it
//! holds some coefficients at zero, which need not be those that the report cuts. A reported coefficient
//! also carries the share of each cut column that it is a part of, and so does not depend on the solver's choice.

use std::sync::Arc;

use super::{Basis, Centring, Combination, Coordinates, Cut, DoubleDouble, Solution, Weight};

/// One way to name a model's coefficients: by its written columns, less some that are cut.
#[derive(Debug, Clone)]
pub struct Parameters {
    pub(super) centring: Arc<Centring>,
    pub(super) columns: usize,
    cuts: Vec<Cut>,
    /// For each kept column, the cut columns that it is a part of, and its weight there. Empty if nothing is cut.
    shares: Vec<Vec<(usize, Weight)>>,
    /// The coefficients that give back what was taken off the response.
    response_centre: Combination,
}

/// An estimable function of the solver's coefficients b: Σ weight · b, plus a constant.
#[derive(Debug, Clone)]
pub struct Contrast {
    /// The constant stands last, as the weight of the column [`Combination::CONSTANT`].
    weights: Combination,
}

impl Parameters {
    /// `cuts` are in column order, and `response_centre` is the combination of columns that was taken off y.
    pub fn new(columns: usize, centring: Arc<Centring>, cuts: Vec<Cut>, response_centre: Combination) -> Self {
        let mut shares = vec![Vec::new(); if cuts.is_empty() { 0 } else { columns }];
        for cut in &cuts {
            for (part, weight) in cut.parts.entries() {
                // Once the cuts are chosen, these weights define the coefficients and so have no error.
                shares[part].push((cut.column, Weight { error: 0.0, ..weight }));
            }
        }
        Self { centring, columns, cuts, shares, response_centre }
    }

    /// In column order.
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    pub fn is_cut(&self, column: usize) -> bool {
        self.cuts.binary_search_by_key(&column, |cut| cut.column).is_ok()
    }

    /// The cut columns whose part in the fit the coefficient of `column` takes on.
    pub fn carried_by(&self, column: usize) -> impl Iterator<Item = usize> {
        self.shares.get(column).into_iter().flatten().map(|share| share.0)
    }

    /// A column as it is written, as a sum of those that the solver sees.
    pub fn written(&self, column: usize) -> Combination {
        self.centring.as_centred(column)
    }

    /// The reported coefficient of `column`, or `None` if it is cut.
    pub fn coefficient(&self, column: usize) -> Option<Contrast> {
        (!self.is_cut(column)).then(|| self.contrast(&Combination::unit(column), 0.0))
    }

    /// Σ weight · reported coefficient, less `value`. No weight may be on a column that is cut.
    pub fn contrast(&self, weights: &Combination, value: f64) -> Contrast {
        let carried = weights.entries().flat_map(|(column, weight)| {
            self.shares.get(column).into_iter().flatten().map(move |&(cut, share)| (cut, weight * share))
        });
        let estimable: Combination = weights.entries().chain(carried).collect();
        let centre = estimable.evaluate(|column| self.response_centre.weight_of(column).unwrap_or_default().value);
        let constant = Weight { value: centre - value.into(), error: 0.0 };
        let centred = self.centring.centred_weights(&estimable);
        Contrast { weights: centred.entries().chain([(Combination::CONSTANT, constant)]).collect() }
    }
}

impl Contrast {
    /// The tangent, at the coefficients of `solution`, to a function of them that has this `value` and `gradient`.
    pub fn tangent(value: f64, gradient: &[f64], solution: &Solution) -> Self {
        let weights = gradient.iter().map(|&slope| Weight::exact(slope)).enumerate().collect();
        Self { weights }.through(value, solution)
    }

    /// With the constant that gives it this `value` at the coefficients of `solution`.
    pub fn through(self, value: f64, solution: &Solution) -> Self {
        let slopes: Combination = self.weights.entries().filter(|entry| entry.0 != Combination::CONSTANT).collect();
        let constant = DoubleDouble::from(value) - slopes.evaluate(|column| solution.coefficient(column));
        Self {
            weights: slopes
                .entries()
                .chain([(Combination::CONSTANT, Weight { value: constant, error: 0.0 })])
                .collect(),
        }
    }

    pub(super) fn weights(&self) -> impl Iterator<Item = (usize, f64)> {
        self.weights.of_columns()
    }

    /// Its value, where `coefficient` gives the solver's coefficient of each column.
    pub fn estimate(&self, coefficient: impl Fn(usize) -> DoubleDouble) -> f64 {
        self.weights
            .evaluate(|column| if column == Combination::CONSTANT { 1.0.into() } else { coefficient(column) })
            .high
    }

    /// The vector whose product with the fit's effects is the estimate, less the constant.
    pub fn coordinates(&self, basis: &Basis) -> Coordinates {
        basis.coordinates(self.weights())
    }

    /// [`Combination::separate`] for contrasts, whose columns count by what they add to the standard error.
    /// That they are all zero then says just what it said before.
    pub fn separate(contrasts: &mut [Self], count: usize, basis: &Basis) -> Vec<usize> {
        let mut weights: Vec<_> = contrasts.iter_mut().map(|contrast| &mut contrast.weights).collect();
        Combination::separate(&mut weights, count, |column| basis.inverse_diagonal(column).sqrt())
    }
}
