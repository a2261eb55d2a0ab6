//! How unusual a row is, and how much it moves the fit.

use crate::diagnostic::Result;
use crate::fit::{Fit, Robust, RobustWeights, Work, least_squares};
use crate::numeric::{Basis, Layout, vector};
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
    /// Whether the residuals are only rounding error.
    is_exact: bool,
    /// Whether sigma is known, or is one that a single row barely moves.
    is_fixed: bool,
    robust: Option<RobustWeights>,
    /// A row that holds nearly all of the residual sum of squares, and sigma without it.
    dominant: Option<(Origin, f64)>,
}

impl Scale {
    pub fn of(fit: &Fit, robust: Option<&Robust>, is_known: bool) -> Self {
        let sigma = if is_known { 1.0 } else { robust.map_or_else(|| fit.sigma(), |robust| robust.weights.scale) };
        Self {
            sigma,
            rank: fit.solution.rank() as f64,
            df: fit.df_resid() as f64,
            is_fixed: is_known || robust.is_some(),
            robust: robust.map(|robust| robust.weights),
            is_exact: fit.is_perfect(),
            dominant: None,
        }
    }

    /// Taking a gross outlier's share off the sum of squares leaves no digits, so the model is fitted again without it.
    pub fn with_dominant_row(self, fit: &Fit) -> Result<Self> {
        if self.is_fixed || self.df <= 1.0 {
            return Ok(self);
        }
        let sample = fit.sample;
        let find = |found: &mut Option<Origin>, (work, rows): &mut (Work, Influence), batch: &mut Batch| {
            rows.fill_from(fit, self, batch, work);
            let row = rows.standardized.iter().position(|own| own * own > self.df * (1.0 - 1e-6));
            *found = found.or(row.map(|row| batch.origin(row)));
            Ok(())
        };
        let found =
            sample.table.reduce(Sweep::named("finding outliers"), || None, find, |all, some| *all = all.or(some))?;
        let Some(origin) = found else { return Ok(self) };
        let others = least_squares(&sample.table, sample.layout(), sample.response.magnification, &|batch, work| {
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
        self.robust.map_or(1.0, |weights| weights.of(residual))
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

/// The figures of each row of a block.
#[derive(Default)]
pub struct Influence {
    pub fitted: Vec<f64>,
    pub residuals: Vec<f64>,
    /// √weight times the residual.
    pub weighted: Vec<f64>,
    pub leverages: Vec<f64>,
    pub standardized: Vec<f64>,
}

/// What [`Influence`] needs of a fit.
pub struct Surface<'a> {
    pub layout: &'a Layout,
    pub basis: &'a Basis,
    /// For the centred columns and response.
    pub coefficients: &'a [f64],
    pub response_centre: f64,
}

impl Influence {
    /// `work` holds the unweighted rows and the roots of their weights.
    pub fn fill(&mut self, surface: &Surface, scale: Scale, work: &mut Work) {
        let Surface { layout, basis, coefficients, response_centre } = *surface;
        work.x.block.combine(layout, coefficients, response_centre, &mut self.fitted);
        work.x.block.residuals(layout, coefficients, &mut self.residuals);
        if scale.is_exact {
            self.residuals.fill(0.0);
        }
        self.weighted.clone_from(&self.residuals);
        vector::multiply(&mut self.weighted, &work.roots);
        basis.transform(layout, &work.x.block, &mut work.q);
        work.q.row_squares(&mut self.leverages);
        vector::combine(&mut self.leverages, &work.roots, |leverage, root| root * root * leverage);
        vector::map(&mut self.leverages, |leverage| leverage.min(1.0));
        self.standardized.clone_from(&self.weighted);
        vector::combine(&mut self.standardized, &self.leverages, move |own, leverage| scale.standardize(own, leverage));
    }

    pub fn fill_from(&mut self, fit: &Fit, scale: Scale, batch: &mut Batch, work: &mut Work) {
        let (layout, solution) = (fit.sample.layout(), &fit.solution);
        fit.sample.fill(batch, &mut work.x);
        fit.weighting.fill_roots(layout, batch, work);
        let response_centre = fit.sample.response.centre;
        self.fill(
            &Surface { layout, basis: &solution.basis, coefficients: &solution.coefficients, response_centre },
            scale,
            work,
        );
    }
}
