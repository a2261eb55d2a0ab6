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

/// Each figure is NaN where it is undefined.
pub struct Influence {
    /// The residual over its own standard error.
    pub standardized: f64,
    /// The same, with the error variance estimated without this row.
    pub studentized: f64,
    pub cooks_distance: f64,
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

    /// `residual` is √weight times the residual.
    #[inline(always)]
    pub fn influence(&self, residual: f64, leverage: f64) -> Influence {
        let is_defined = !is_unit_leverage(leverage) && self.sigma > 0.0;
        let standardized = if is_defined { residual / (self.sigma * (1.0 - leverage).sqrt()) } else { f64::NAN };
        let square = standardized * standardized;
        let without_row = if self.df > 1.0 { ((self.df - 1.0) / (self.df - square)).sqrt() } else { f64::NAN };
        let studentized = if self.norm.is_some() { standardized } else { standardized * without_row };
        Influence { standardized, studentized, cooks_distance: self.cooks_distance(standardized, leverage) }
    }

    #[inline(always)]
    pub fn cooks_distance(&self, standardized: f64, leverage: f64) -> f64 {
        standardized * standardized * leverage / (self.rank * (1.0 - leverage))
    }
}
