//! How unusual a row is, and how much it moves the fit.

use crate::diagnostic::Result;
use crate::fit::{Estimate, Loader, Loss, Regression};
use crate::numeric::{Basis, Block, vector};
use crate::table::{Batch, Origin, Pass};

/// A leverage within this of 1 is 1, but for the rounding of the orthonormal coordinates.
const LEVERAGE_ROUNDING: f64 = 1e-10;
/// If a row leaves the others less than this share of the sum of squares, subtracting would keep under ten digits.
const DOMINATED: f64 = 1e-6;

/// Whether the fit passes through a row whatever its response is.
#[inline(always)]
pub fn is_unit_leverage(leverage: f64) -> bool {
    leverage > 1.0 - LEVERAGE_ROUNDING
}

/// What residuals are measured against.
#[derive(Debug, Clone, Copy)]
pub struct ResidualScale {
    sigma: f64,
    rank: f64,
    df: f64,
    /// Whether the residuals are only rounding error.
    is_exact: bool,
    /// Whether sigma is known, or is one that a single row barely moves.
    is_fixed: bool,
    loss: Loss,
    /// A row that holds nearly all of the residual sum of squares, and sigma without it.
    dominant: Option<(Origin, f64)>,
}

impl ResidualScale {
    /// If the scale `is_known`, a row of weight 1 has a standard deviation of 1.
    pub fn of(estimate: &Estimate, is_known: bool) -> Self {
        Self {
            sigma: if is_known { 1.0 } else { estimate.sigma },
            rank: estimate.rank() as f64,
            df: estimate.df_resid() as f64,
            is_fixed: is_known || !estimate.loss.is_squares(),
            loss: estimate.loss,
            is_exact: estimate.is_perfect(),
            dominant: None,
        }
    }

    /// Taking a gross outlier's share off the sum of squares leaves no digits, so the model is fitted again without it.
    pub fn with_dominant_row(self, estimate: &Estimate) -> Result<Self> {
        if self.is_fixed || self.df <= 1.0 {
            return Ok(self);
        }
        let table = &estimate.sample.table;
        let find = |found: &mut Option<Origin>, influence: &mut Influence, batch: &Batch| {
            influence.fill(Surface::of(estimate), self, batch);
            // The square of a standardized residual, over df, is its row's share of the sum of squares.
            let row = influence.standardized.iter().position(|r| r * r > self.df * (1.0 - DOMINATED));
            *found = found.or(row.map(|row| batch.origin(row)));
            Ok(())
        };
        let found = table.reduce(Pass::named("finding outliers"), || None, find, |all, some| *all = all.or(some))?;
        let Some(origin) = found else { return Ok(self) };
        let others =
            estimate.regression().solve_reweighted(table, &estimate.solution.coefficients, |batch, roots| {
                roots.iter_mut().enumerate().for_each(|(row, root)| *root = f64::from(batch.origin(row) != origin));
            })?;
        let sigma = (others.residual_squares / (self.df - 1.0)).sqrt();
        Ok(Self { dominant: Some((origin, sigma)), ..self })
    }

    /// The share of its weight that a row with this weighted residual keeps.
    pub fn robust_weight(&self, residual: f64) -> f64 {
        self.loss.weight(residual)
    }

    /// √weight times the residual, over its own standard error. Like the figures below, NaN where undefined.
    #[inline(always)]
    fn standardize(&self, residual: f64, leverage: f64) -> f64 {
        let standardized = residual / (self.sigma * (1.0 - leverage).sqrt());
        if !is_unit_leverage(leverage) & (self.sigma > 0.0) { standardized } else { f64::NAN }
    }

    /// A standardized residual with the error variance estimated without its own row.
    pub fn studentize(&self, standardized: f64, origin: Origin) -> f64 {
        match self.dominant {
            _ if self.is_fixed => standardized,
            Some((row, sigma)) if row == origin => standardized * self.sigma / sigma,
            _ if self.df > 1.0 => standardized * ((self.df - 1.0) / (self.df - standardized * standardized)).sqrt(),
            _ => f64::NAN,
        }
    }

    #[inline(always)]
    pub fn cooks_distance(&self, standardized: f64, leverage: f64) -> f64 {
        standardized * standardized * leverage / (self.rank * (1.0 - leverage))
    }
}

/// What [`Influence`] needs of a fit, which a saved one has too.
#[derive(Clone, Copy)]
pub struct Surface<'a> {
    pub regression: Regression<'a>,
    pub basis: &'a Basis,
    /// For the centred columns and response.
    pub coefficients: &'a [f64],
}

impl<'a> Surface<'a> {
    pub fn of(estimate: &'a Estimate) -> Self {
        Self {
            regression: estimate.regression(),
            basis: &estimate.solution.basis,
            coefficients: &estimate.solution.coefficients,
        }
    }
}

/// The figures of each row of a batch.
#[derive(Default)]
pub struct Influence {
    pub fitted: Vec<f64>,
    pub residuals: Vec<f64>,
    /// √weight.
    pub roots: Vec<f64>,
    /// √weight times the residual.
    pub weighted: Vec<f64>,
    pub leverages: Vec<f64>,
    pub standardized: Vec<f64>,
    loader: Loader,
    coordinates: Block,
}

impl Influence {
    /// Works out the figures of `batch`, whose rows are among those that were fitted.
    pub fn fill(&mut self, surface: Surface, scale: ResidualScale, batch: &Batch) {
        let Surface { regression, basis, coefficients } = surface;
        let layout = &regression.matrix.layout;
        let rows = self.loader.rows(regression, batch);
        let x = &rows.mean.block;
        x.combine(layout, coefficients, regression.response.centre, &mut self.fitted);
        x.residuals(layout, coefficients, &mut self.residuals);
        if scale.is_exact {
            self.residuals.fill(0.0);
        }
        rows.roots.write_out(batch.rows(), &mut self.roots);
        self.weighted.clone_from(&self.residuals);
        rows.roots.weight(&mut self.weighted);
        basis.transform(layout, x, &mut self.coordinates);
        self.coordinates.row_squares(&mut self.leverages);
        rows.roots.combine(&mut self.leverages, |leverage, root| root * root * leverage);
        // A quantile fit does not move with a row's response, so it has no leverages.
        let has_leverages = scale.loss.quantile().is_none();
        vector::map(&mut self.leverages, move |leverage| if has_leverages { leverage.min(1.0) } else { f64::NAN });
        self.standardized.clone_from(&self.weighted);
        vector::combine(&mut self.standardized, &self.leverages, move |residual, leverage| {
            scale.standardize(residual, leverage)
        });
    }
}
