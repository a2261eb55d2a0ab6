//! How unusual a row is, and how much it moves the fit.

use crate::diagnostic::Result;
use crate::fit::{Fit, Norm, Robust, Work, least_squares};
use crate::table::{Batch, Origin, Sweep};

/// Whether the fit passes through a row whatever its response is.
#[inline(always)]
pub fn is_unit_leverage(leverage: f64) -> bool {
    leverage > 1.0 - 1e-10
}

/// What residuals are measured against.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    sigma: f64,
    rank: f64,
    df: f64,
    /// For a robust fit, whose scale one row barely moves.
    norm: Option<Norm>,
    /// A row that holds nearly all of the residual sum of squares, and sigma without it.
    dominant: Option<(Origin, f64)>,
}

impl Scale {
    pub fn of(fit: &Fit, robust: Option<&Robust>) -> Self {
        let sigma = robust.map_or_else(|| fit.sigma(), |robust| robust.scale);
        Self {
            sigma,
            rank: fit.solution.rank() as f64,
            df: fit.df_resid() as f64,
            norm: robust.map(|robust| robust.norm),
            dominant: None,
        }
    }

    /// Taking a gross outlier's share off the sum of squares leaves no digits, so the model is fitted again without it.
    pub fn with_dominant_row(self, fit: &Fit) -> Result<Self> {
        if self.norm.is_some() || self.df <= 1.0 {
            return Ok(self);
        }
        let sample = fit.sample;
        let find = |found: &mut Option<Origin>, work: &mut Work, batch: &mut Batch| {
            fit.load(batch, work);
            fit.orthonormalize(work);
            work.q.row_squares(&mut work.spare);
            let dominates =
                |&row: &usize| self.standardize(work.residuals[row], work.spare[row]).powi(2) > self.df * (1.0 - 1e-6);
            *found = found.or_else(|| (0..batch.rows()).find(dominates).map(|row| batch.origin(row)));
            Ok(())
        };
        let found =
            sample.table.reduce(Sweep::named("finding outliers"), || None, find, |all, some| *all = all.or(some))?;
        let Some(origin) = found else { return Ok(self) };
        let others = least_squares(&sample.table, sample.layout(), sample.response.shift, &|batch, work| {
            fit.weighting.load(sample, batch, work);
            work.x
                .block
                .scale_rows(&(0..batch.rows()).map(|row| f64::from(batch.origin(row) != origin)).collect::<Vec<_>>());
            &work.x.block
        })?;
        Ok(Self { dominant: Some((origin, (others.residual_squares / (self.df - 1.0)).sqrt())), ..self })
    }

    /// The share of its weight that a row with this weighted residual keeps.
    pub fn robust_weight(&self, residual: f64) -> f64 {
        self.norm.map_or(1.0, |norm| norm.weight(residual / self.sigma))
    }

    /// √weight times the residual, over its own standard error. Like the figures below, NaN where undefined.
    #[inline(always)]
    pub fn standardize(&self, residual: f64, leverage: f64) -> f64 {
        let standardized = residual / (self.sigma * (1.0 - leverage).sqrt());
        if !is_unit_leverage(leverage) & (self.sigma > 0.0) { standardized } else { f64::NAN }
    }

    /// A standardized residual with the error variance estimated without its own row.
    pub fn studentize(&self, standardized: f64, origin: Origin) -> f64 {
        match self.norm {
            Some(_) => standardized,
            None if let Some((_, sigma)) = self.dominant.filter(|row| row.0 == origin) => {
                standardized * self.sigma / sigma
            }
            None if self.df > 1.0 => standardized * ((self.df - 1.0) / (self.df - standardized * standardized)).sqrt(),
            None => f64::NAN,
        }
    }

    #[inline(always)]
    pub fn cooks_distance(&self, standardized: f64, leverage: f64) -> f64 {
        standardized * standardized * leverage / (self.rank * (1.0 - leverage))
    }
}
