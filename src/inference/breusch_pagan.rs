//! Tests for unequal variance: how much of the squared weighted residuals some terms explain.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::design::{Part, Side};
use crate::diagnostic::{Error, Result};
use crate::fit::{Feasible, Fit, Link, Method, Pilot, VarianceModel, Work, least_squares};
use crate::formula::{MOST_COLUMNS, Terms, parse_expression};
use crate::numeric::{Block, Combination, Extent, Moments, Products, Solution, vector};
use crate::table::{Batch, Sweep};

/// Which form of the test.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// Koenker's studentized form, which does not assume normal errors
    Koenker,
    /// Breusch and Pagan's own form, for normal errors
    Original,
    /// Koenker's form with the squares and cross products of the terms added
    White,
}

/// The regression of u = residual² / mean(residual²) on a constant and some terms.
#[derive(Clone, Copy)]
pub struct Explained {
    rows: f64,
    explained: f64,
    total: f64,
    pub df: usize,
}

impl Explained {
    /// `solution` has an intercept.
    fn of(solution: &Solution, rows: usize) -> Self {
        let explained = solution.explained_squares(Some(&solution.coordinates_of(&Combination::unit(0))));
        Self { rows: rows as f64, explained, total: explained + solution.residual_squares, df: solution.rank() - 1 }
    }

    fn undefined() -> Self {
        Self { rows: 0.0, explained: f64::NAN, total: f64::NAN, df: 0 }
    }

    /// χ² under constant variance; NaN if there is nothing to test.
    pub fn statistic(&self, variant: Variant) -> f64 {
        match variant {
            _ if self.df == 0 => f64::NAN,
            Variant::Original => self.explained / 2.0,
            // Residuals all of one size leave only rounding error to explain.
            _ if self.total <= 1e-20 * self.rows => 0.0,
            Variant::Koenker | Variant::White => self.rows * self.explained / self.total,
        }
    }
}

/// The test on an unweighted model's own terms, which needs only Xᵀu because the fit has the basis.
pub(super) struct Screen {
    products: Vec<f64>,
    moments: Moments,
}

impl Screen {
    pub fn new(fit: &Fit) -> Option<Self> {
        let (layout, applies) = (fit.sample.layout(), fit.weighting.is_equal() && !fit.is_perfect());
        (applies && fit.sample.matrix.constant.is_some())
            .then(|| Self { products: vec![0.0; layout.columns()], moments: Moments::default() })
    }

    /// The residuals in `work` have been divided by their root mean square.
    pub fn add(&mut self, fit: &Fit, work: &mut Work) {
        vector::map(&mut work.residuals, |e| e * e - 1.0);
        self.moments.merge(Moments::of(&work.residuals));
        work.x.block.add_products(fit.sample.layout(), &work.residuals, &mut self.products);
    }

    pub fn merge(&mut self, other: Self) {
        vector::add_scaled(&mut self.products, 1.0, &other.products);
        self.moments.merge(other.moments);
    }

    pub fn finish(self, fit: &Fit) -> Explained {
        let effects = fit.solution.basis.coordinates(self.products.into_iter().enumerate());
        let Moments { count, mean, squares, .. } = self.moments;
        Explained {
            rows: count,
            explained: (effects.dot(&effects) - count * mean * mean).max(0.0),
            total: squares,
            df: fit.solution.rank() - 1,
        }
    }
}

/// Tests `fit` on the terms of `side`, or on its own.
pub fn test_variance(fit: &Fit, side: Option<&Side>, variant: Variant) -> Result<Explained> {
    let sample = fit.sample;
    if fit.is_perfect() {
        return Ok(Explained::undefined());
    }
    if let (None, Variant::Koenker | Variant::Original, Some(_)) = (side, variant, Screen::new(fit)) {
        let add = |screen: &mut Option<Screen>, work: &mut Work, batch: &mut Batch| {
            load_scaled(fit, batch, work);
            screen.iter_mut().for_each(|screen| screen.add(fit, work));
            Ok(())
        };
        let merge = |all: &mut Option<Screen>, some| all.iter_mut().zip(some).for_each(|(all, some)| all.merge(some));
        let screen = sample.table.reduce(Sweep::named("testing variance"), || Screen::new(fit), add, merge)?;
        return Ok(screen.map_or_else(Explained::undefined, |screen| screen.finish(fit)));
    }
    let is_own = side.is_none() && sample.matrix.has_intercept;
    let pilot = side.is_some_and(Side::uses_fitted).then(|| Pilot::beside(fit)).transpose()?;
    let side = side.unwrap_or(sample.study.mean_with_intercept());
    let terms =
        (!is_own).then(|| VarianceModel::new(side, sample, Link::LogVariance, pilot.map(Arc::new))).transpose()?;
    let solution =
        if variant == Variant::White { regress_on_products(fit, terms.as_ref()) } else { regress(fit, terms.as_ref()) };
    Ok(Explained::of(&solution?, sample.rows()))
}

/// After feasible weighting the variance terms pass by construction, so this tests only what the
/// model's terms and the square of the OLS fitted value add to them.
pub fn remaining_variance(feasible: &Feasible) -> Result<Explained> {
    let (fit, rows, study) = (&feasible.fit, feasible.fit.sample.rows(), feasible.fit.sample.study);
    let on = |side: &Side| {
        let terms = VarianceModel::new(side, fit.sample, Link::LogVariance, Some(feasible.pilot.clone()))?;
        regress(fit, Some(&terms)).map(|solution| Explained::of(&solution, rows))
    };
    // Centred and scaled, the square keeps its digits whatever the response's offset and units.
    let Extent { min, max } = feasible.pilot.range;
    let (middle, span) = (min.midpoint(max), if max > min { max - min } else { 1.0 });
    let mut terms = study.mean.terms.followed_by(&Terms::main_effects(vec![parse_expression(&format!(
        "I(((fitted() - {middle:e}) / {span:e})^2)"
    ))?]));
    // The model's terms span fitted() already, and an exact dependency would cost a slower pass.
    if !matches!(&feasible.side.terms.variables[..], [only] if only.call_to("fitted").is_some()) {
        terms = terms.followed_by(&feasible.side.terms);
    }
    let wide = on(&study.variance_side(terms)?)?;
    let narrow = match feasible.estimate.method {
        // At the maximum, the score is zero.
        Method::Ml => Explained { explained: 0.0, df: feasible.estimate.regression.rank() - 1, ..wide },
        _ => on(&feasible.side)?,
    };
    let explained = (wide.explained - narrow.explained).max(0.0);
    Ok(Explained { explained, total: wide.total - narrow.explained, df: wide.df.saturating_sub(narrow.df), ..wide })
}

/// Leaves the residuals over their root mean square in `work`, and the unweighted rows.
fn load_scaled(fit: &Fit, batch: &mut Batch, work: &mut Work) {
    fit.weighting.load_residuals(fit.sample, &fit.solution.coefficients, batch, work);
    let per_unit = (fit.sample.rows() as f64 / fit.solution.residual_squares).sqrt();
    vector::map(&mut work.residuals, move |e| e * per_unit);
}

/// The block of `terms`, or of the model's own, with u − 1 as its response.
fn load<'w>(fit: &Fit, terms: Option<&VarianceModel>, batch: &mut Batch, work: &'w mut Work) -> &'w Block {
    load_scaled(fit, batch, work);
    terms.into_iter().for_each(|terms| terms.fill(fit.sample.layout(), batch, work));
    let block = if terms.is_some() { &mut work.z.block } else { &mut work.x.block };
    vector::combine(block.response_mut(), &work.residuals, |_, e| e * e - 1.0);
    block
}

fn regress(fit: &Fit, terms: Option<&VarianceModel>) -> Result<Solution> {
    let layout = terms.map_or(fit.sample.layout(), |terms| &terms.matrix.layout);
    least_squares(&fit.sample.table, layout, 1.0, &|batch, work| load(fit, terms, batch, work))
}

/// White's regression. The columns are shifted before they are multiplied, so an offset costs no digits.
fn regress_on_products(fit: &Fit, terms: Option<&VarianceModel>) -> Result<Solution> {
    let (matrix, schema) = (terms.map_or(&fit.sample.matrix, |terms| &terms.matrix), &fit.sample.table.schema);
    let is_level = |part| matches!(part, Part::Level { .. });
    let terms_of_levels = matrix.terms().filter(|(_, columns)| matrix.parts(columns.start, schema).all(is_level));
    let indicators: Vec<_> = terms_of_levels.map(|(_, columns)| columns).collect();
    let too_many = |count: usize, why: String| {
        Error::data(format!("White's test would need {count} columns, {why}"))
            .help("test on fewer terms, as in --test white --variance 'fitted()'")
    };
    let (mut glimpse, mut work) = (fit.sample.table.glimpse()?, Work::default());
    let products = Products::new(&matrix.layout, &indicators, load(fit, terms, &mut glimpse, &mut work), MOST_COLUMNS)
        .map_err(|count| too_many(count, "and the limit is 10,000".to_owned()))?;
    let solution = least_squares(&fit.sample.table, &products.layout, 1.0, &|batch, work| {
        let mut out = std::mem::take(&mut work.q);
        products.fill(load(fit, terms, batch, work), &mut out);
        work.q = out;
        &work.q
    })?;
    if solution.rank() >= fit.sample.rows() {
        return Err(too_many(products.layout.columns(), format!("too many for {} rows", fit.sample.rows())));
    }
    Ok(solution)
}
