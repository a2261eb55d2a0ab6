//! How unusual a row is, and how much it moves the fit.

use crate::fit::{Fit, Norm, Robust};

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
}

impl Scale {
    pub fn of(fit: &Fit, robust: Option<&Robust>) -> Self {
        let sigma = robust.map_or_else(|| fit.sigma(), |robust| robust.scale);
        Self {
            sigma,
            rank: fit.solution.rank() as f64,
            df: fit.df_resid() as f64,
            norm: robust.map(|robust| robust.norm),
        }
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
    pub fn studentize(&self, standardized: f64) -> f64 {
        match self.norm {
            Some(_) => standardized,
            None if self.df > 1.0 => standardized * ((self.df - 1.0) / (self.df - standardized * standardized)).sqrt(),
            None => f64::NAN,
        }
    }

    #[inline(always)]
    pub fn cooks_distance(&self, standardized: f64, leverage: f64) -> f64 {
        standardized * standardized * leverage / (self.rank * (1.0 - leverage))
    }
}
