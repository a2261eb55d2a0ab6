//! Tests for unequal variance: how much of the squared weighted residuals some terms explain.

use schemars::JsonSchema;
use serde::Serialize;

use crate::design::{Frame, Matrix, Part, Sample, Side, least_squares};
use crate::diagnostic::{Error, Result};
use crate::fit::{ChiSquaredTest, Estimate, Loader, ModelledVariance, Pilot};
use crate::formula::{Function, Intercept, MOST_COLUMNS, Terms, parse_expression};
use crate::numeric::{Block, Combination, Frequencies, Layout, Moments, Products, Solution, vector};
use crate::table::{Batch, Pass, Table};

/// If the mean square of u − 1 is under this, the residuals are all of one size but for rounding.
const NO_VARIATION: f64 = 1e-20;

/// White's test is tried with more columns than rows only if they are fewer than this.
const MOST_TRIED: usize = 500;

/// Which form of the test.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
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
pub struct AuxiliaryFit {
    rows: f64,
    /// The sums of squares about the mean.
    explained: f64,
    total: f64,
    /// How many columns the terms add to the constant.
    pub df: usize,
}

impl AuxiliaryFit {
    /// `None` if there is nothing to test.
    pub fn test(&self, variant: Variant) -> Option<ChiSquaredTest> {
        let statistic = self.statistic(variant);
        (!statistic.is_nan()).then(|| ChiSquaredTest::new(statistic, self.df))
    }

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
            _ if self.total <= NO_VARIATION * self.rows => 0.0,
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
    /// `None` unless `estimate` is unweighted, has a constant by its form, and has residuals.
    pub fn new(estimate: &Estimate) -> Option<Self> {
        let applies =
            estimate.weighting.is_equal() && estimate.sample.matrix.constant.is_some() && !estimate.is_perfect();
        applies.then(|| Self { products: vec![0.0; estimate.sample.layout().columns()], moments: Moments::default() })
    }

    /// `scaled` are the residuals of the rows `x` over the root mean square of all. They are replaced by u − 1.
    pub fn add(&mut self, layout: &Layout, x: &Block, scaled: &mut [f64], frequencies: Frequencies) {
        vector::map(scaled, |e| e * e - 1.0);
        self.moments.merge(frequencies.moments(scaled));
        frequencies.add_products(x, layout, scaled, &mut self.products);
    }

    pub fn merge(&mut self, other: Self) {
        vector::add_scaled(&mut self.products, 1.0, &other.products);
        self.moments.merge(other.moments);
    }

    pub fn finish(self, estimate: &Estimate) -> AuxiliaryFit {
        let effects = estimate.solution.basis.coordinates(self.products.into_iter().enumerate());
        let Moments { count, mean, squares, .. } = self.moments;
        AuxiliaryFit {
            rows: count,
            explained: (effects.dot(&effects) - count * mean * mean).max(0.0),
            total: squares,
            df: estimate.rank() - 1,
        }
    }
}

/// The auxiliary regression of `estimate` on `terms`, or on its own.
pub fn test_variance(estimate: &Estimate, terms: Option<&Side>, variant: Variant) -> Result<AuxiliaryFit> {
    if estimate.is_perfect() {
        return Ok(AuxiliaryFit::undefined());
    }
    if terms.is_none()
        && variant != Variant::White
        && let Some(screened) = screen(estimate)?
    {
        return Ok(screened);
    }
    if let Some(terms) = terms.filter(|terms| terms.uses_fitted() && estimate.projection.is_some()) {
        return Err(Error::usage(format!(
            "--variance {} needs fitted(), which absorbed effects do not give",
            terms.terms
        ))
        .help("name the terms themselves"));
    }
    let sample = match terms {
        Some(terms) => Pilot::derive_for(terms, estimate)?.0,
        None => estimate.sample.clone(),
    };
    let matrix = match terms {
        Some(terms) => Some(Matrix::build(terms, &sample.table)?),
        None if sample.matrix.has_intercept() => None,
        None => Some(Matrix::build(&sample.specification.mean.with_intercept(Intercept::Column), &sample.table)?),
    };
    let auxiliary = Auxiliary { estimate, table: &sample.table, terms: matrix.as_ref() };
    if variant == Variant::White { auxiliary.regress_on_products() } else { auxiliary.regress() }
}

/// The test by a [`Screen`], where one applies.
fn screen(estimate: &Estimate) -> Result<Option<AuxiliaryFit>> {
    if Screen::new(estimate).is_none() {
        return Ok(None);
    }
    let per_unit = per_root_mean_square(estimate);
    let add = |screen: &mut Option<Screen>, loader: &mut Loader, batch: &Batch| {
        let (rows, residuals) =
            loader.rows_and_residuals(estimate.regression(), &estimate.solution.coefficients, batch);
        vector::map(residuals, move |e| e * per_unit);
        screen
            .iter_mut()
            .for_each(|screen| screen.add(estimate.sample.layout(), &rows.mean.block, residuals, batch.frequencies()));
        Ok(())
    };
    let merge = |all: &mut Option<Screen>, some| all.iter_mut().zip(some).for_each(|(all, some)| all.merge(some));
    let screen = estimate.sample.table.reduce(Pass::named("testing variance"), || Screen::new(estimate), add, merge)?;
    Ok(screen.map(|screen| screen.finish(estimate)))
}

/// Where the weights were modelled, their terms pass by construction. So this tests only what the model's
/// terms and the square of the OLS fitted value add to them. `modelled` is that of `estimate`.
pub fn remaining_variance(estimate: &Estimate, modelled: &ModelledVariance) -> Result<AuxiliaryFit> {
    let Sample { specification, table, .. } = &*estimate.sample;
    let regress_on = |terms: &Side| Auxiliary { estimate, table, terms: Some(&Matrix::build(terms, table)?) }.regress();
    let mut terms = Terms { intercept: Intercept::Column, ..Terms::clone(&specification.mean.terms) };
    if modelled.pilot.range.min < modelled.pilot.range.max {
        // Scaled, the square keeps its digits whatever the response's offset and units.
        terms = terms.followed_by(&Terms::main_effects(vec![parse_expression("I(scale(fitted())^2)")?]));
    }
    // The model's terms span fitted() already, and an exact dependency would cost a slower pass.
    if !matches!(&modelled.terms.terms.variables[..], [only] if only.call_to(Function::Fitted).is_some()) {
        terms = terms.followed_by(&modelled.terms.terms);
    }
    let wide = regress_on(&specification.variance_side(terms)?)?;
    let narrow = match modelled.is_maximum_likelihood {
        true => AuxiliaryFit { explained: 0.0, df: modelled.parameters, ..wide },
        false => regress_on(&modelled.terms)?,
    };
    let explained = (wide.explained - narrow.explained).max(0.0);
    Ok(AuxiliaryFit { explained, total: wide.total - narrow.explained, df: wide.df.saturating_sub(narrow.df), ..wide })
}

/// What scales the weighted residuals to a mean square of 1.
pub(super) fn per_root_mean_square(estimate: &Estimate) -> f64 {
    (estimate.observations() as f64 / estimate.solution.residual_squares).sqrt()
}

/// The regression of u − 1 on some terms, which have an intercept.
struct Auxiliary<'a> {
    estimate: &'a Estimate,
    /// The rows of the estimate, with any column that the terms need derived.
    table: &'a Table,
    /// `None` for the model's own.
    terms: Option<&'a Matrix>,
}

#[derive(Default)]
struct AuxiliaryBuffers {
    loader: Loader,
    terms: Frame,
}

impl Auxiliary<'_> {
    fn matrix(&self) -> &Matrix {
        self.terms.unwrap_or(&self.estimate.sample.matrix)
    }

    fn load<'b>(&self, buffers: &'b mut AuxiliaryBuffers, batch: &Batch) -> &'b Block {
        let estimate = self.estimate;
        let (rows, residuals) =
            buffers.loader.rows_and_residuals(estimate.regression(), &estimate.solution.coefficients, batch);
        let block = match self.terms {
            Some(terms) => {
                terms.fill(batch, &mut buffers.terms, 1);
                &mut buffers.terms.block
            }
            None => &mut rows.mean.block,
        };
        let per_unit = per_root_mean_square(estimate);
        vector::combine(block.response_mut(), residuals, move |_, e| (e * per_unit).powi(2) - 1.0);
        block
    }

    fn regress(&self) -> Result<AuxiliaryFit> {
        let solution =
            least_squares(self.table, &self.matrix().layout, 1.0, |buffers, batch| self.load(buffers, batch))?;
        Ok(AuxiliaryFit::of(&solution, self.estimate.observations()))
    }

    /// White's regression. The columns are centred before they are multiplied, so an offset costs no digits.
    fn regress_on_products(&self) -> Result<AuxiliaryFit> {
        let matrix = self.matrix();
        let rows = self.estimate.observations();
        let is_level = |part| matches!(part, Part::Level { .. });
        let terms_of_levels =
            matrix.terms().filter(|(_, columns)| matrix.parts(columns.start, &self.table.schema).all(is_level));
        let indicators: Vec<_> = terms_of_levels.map(|(_, columns)| columns).collect();
        let too_many = |count: usize, why: String| {
            Error::data(format!("White's test would need {count} columns, {why}"))
                .help("test on fewer terms, as in --test white --variance 'fitted()'")
        };
        let mut buffers = AuxiliaryBuffers::default();
        let some_rows = self.load(&mut buffers, &self.table.spot_sample()?);
        let products = Products::new(&matrix.layout, &indicators, some_rows, MOST_COLUMNS)
            .map_err(|count| too_many(count, "and the limit is 10,000".to_owned()))?;
        let too_few_rows = || too_many(products.layout.columns(), format!("too many for {rows} rows"));
        // A few columns may turn out to be collinear, but finding that out of many takes as their cube.
        if products.layout.columns() >= rows.max(MOST_TRIED) {
            return Err(too_few_rows());
        }
        let solution = least_squares(
            self.table,
            &products.layout,
            1.0,
            |(buffers, out): &mut (AuxiliaryBuffers, Block), batch| {
                products.fill(self.load(buffers, batch), out);
                out
            },
        )?;
        if solution.rank() >= rows {
            return Err(too_few_rows());
        }
        Ok(AuxiliaryFit::of(&solution, rows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Question;
    use crate::testing::assert_close;

    #[test]
    fn a_spread_that_follows_the_group_is_explained_in_full() {
        // The squared residuals are 1, 1, 9 and 9, so u is 0.2, 0.2, 1.8 and 1.8, and the group explains all of it.
        let estimate =
            Estimate::with_given_weights(Question::of("y ~ g").on(&[("y", "1 3 10 16"), ("g", "a a b b")])).unwrap();
        // The first takes the short way, and the second fits the regression.
        for terms in [None, Some(&estimate.sample.specification.mean)] {
            let auxiliary = test_variance(&estimate, terms, Variant::Koenker).unwrap();
            assert_close(
                &[auxiliary.statistic(Variant::Koenker), auxiliary.statistic(Variant::Original)],
                &[4.0, 4.0 * 0.64 / 2.0],
            );
        }
    }
}
