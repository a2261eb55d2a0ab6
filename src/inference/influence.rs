//! How unusual a row is, and how much it moves the fit.

use std::sync::Arc;

use crate::design::{Matrix, Response};
use crate::diagnostic::Result;
use crate::fit::{
    EffectBasis, EffectBuffers, Estimate, Family, Figures, Loader, Loss, Projection, Regression, Weighting,
};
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
    /// That of a family whose dispersion is estimated.
    deviance: Option<f64>,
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
        let is_known = is_known || estimate.loss.family().is_some_and(Family::has_known_dispersion);
        Self {
            sigma: if is_known { 1.0 } else { estimate.sigma },
            deviance: match &estimate.figures {
                Some(Figures::Generalized(figures)) if !is_known => Some(figures.deviance),
                _ => None,
            },
            rank: estimate.whole_rank() as f64,
            df: estimate.df_resid() as f64,
            is_fixed: is_known || !estimate.loss.is_squares(),
            loss: estimate.loss,
            is_exact: estimate.is_perfect(),
            dominant: None,
        }
    }

    /// Taking a gross outlier's share off the sum of squares leaves no digits, so the model is fitted again without it.
    pub fn with_dominant_row(self, estimate: &Estimate, surface: &Surface) -> Result<Self> {
        if self.is_fixed || self.df <= 1.0 || !surface.has_leverages() || estimate.projection.is_some() {
            return Ok(self);
        }
        let table = &estimate.sample.table;
        let find = |found: &mut Option<Origin>, influence: &mut Influence, batch: &Batch| {
            influence.fill(surface, self, batch);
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

    /// The standardized residual of a row of `influence`, with the error variance estimated without that row.
    /// Under a family it is Williams' (1987) approximation to the fall in deviance, as R's `rstudent`.
    pub fn studentize(&self, influence: &Influence, row: usize, origin: Origin) -> f64 {
        let leverage = influence.leverages[row];
        let standardized = influence.standardized_at(row);
        if let Some(&deviance) = influence.deviances.get(row) {
            let fall = deviance + leverage * (standardized * self.sigma).powi(2);
            let dispersion = self.deviance.map_or(1.0, |whole| (whole - deviance / (1.0 - leverage)) / (self.df - 1.0));
            return (fall / dispersion).sqrt().copysign(standardized);
        }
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

/// What [`Influence`] needs of a fit. It holds none of the rows.
pub struct Surface {
    matrix: Arc<Matrix>,
    response: Response,
    weighting: Weighting,
    projection: Option<Arc<Projection>>,
    /// For the centred columns and response.
    coefficients: Vec<f64>,
    /// `None` if the rows have no leverages, or the absorbed levels are too many to work them out.
    bases: Option<(Basis, Option<EffectBasis>)>,
}

impl Surface {
    pub fn of(estimate: &Estimate) -> Self {
        // Only least squares on the model's own columns moves with a row's response by its leverage.
        let has_leverages = estimate.loss.quantile().is_none() && estimate.stage.is_none();
        let effects = has_leverages.then(|| EffectBasis::of(estimate).ok()).flatten();
        Self {
            matrix: estimate.sample.matrix.clone(),
            response: estimate.sample.response.clone(),
            weighting: estimate.weighting.clone(),
            projection: estimate.projection.clone(),
            coefficients: estimate.solution.coefficients.clone(),
            bases: effects.map(|effects| (estimate.solution.basis.clone(), effects)),
        }
    }

    fn has_leverages(&self) -> bool {
        self.bases.is_some()
    }

    pub fn regression(&self) -> Regression<'_> {
        let Self { matrix, response, weighting, projection, .. } = self;
        Regression { matrix, response, weighting, projection: projection.as_deref() }
    }
}

/// The figures of each row of a batch.
#[derive(Default)]
pub struct Influence {
    /// These two are on the scale of the response, whatever the link.
    pub fitted: Vec<f64>,
    pub residuals: Vec<f64>,
    /// √weight.
    pub roots: Vec<f64>,
    /// √weight times the residual.
    pub weighted: Vec<f64>,
    pub leverages: Vec<f64>,
    /// Where there are no leverages, these are only over sigma.
    pub standardized: Vec<f64>,
    /// Under a family, each row's part in the deviance, and its prior weight.
    deviances: Vec<f64>,
    pub priors: Vec<f64>,
    effects: EffectBuffers,
    loader: Loader,
    coordinates: Block,
}

impl Influence {
    /// NaN where the leverage is unknown.
    pub fn standardized_at(&self, row: usize) -> f64 {
        if self.leverages[row].is_nan() { f64::NAN } else { self.standardized[row] }
    }

    /// Works out the figures of `batch`, whose rows are among those that were fitted.
    pub fn fill(&mut self, surface: &Surface, scale: ResidualScale, batch: &Batch) {
        let regression = surface.regression();
        let layout = &regression.matrix.layout;
        let rows = self.loader.rows(regression, batch);
        let x = &rows.mean.block;
        x.residuals(layout, &surface.coefficients, &mut self.residuals);
        if scale.is_exact {
            self.residuals.fill(0.0);
        }
        regression.fitted(rows.mean, &surface.coefficients, batch, &mut self.fitted);
        rows.roots.write_out(batch.rows(), &mut self.roots);
        self.weighted.clone_from(&self.residuals);
        rows.roots.weight(&mut self.weighted);
        self.standardized.clone_from(&self.weighted);
        if let Some((family, rows)) = scale.loss.family().zip(rows.family) {
            self.fitted.clone_from(&rows.etas);
            vector::map(&mut self.fitted, move |eta| family.mean(eta));
            self.residuals.clone_from(&rows.responses);
            vector::add_scaled(&mut self.residuals, -1.0, &self.fitted);
            self.priors.clone_from(&rows.priors);
            self.deviances.clone_from(&rows.responses);
            family.deviances(&rows.etas, &mut self.deviances);
            vector::combine(&mut self.deviances, &rows.priors, |deviance, prior| prior * deviance.max(0.0));
        }

        let Some((basis, effects)) = &surface.bases else {
            self.leverages = vec![f64::NAN; batch.rows()];
            return vector::map(&mut self.standardized, move |residual| scale.standardize(residual, 0.0));
        };
        basis.transform(layout, x, &mut self.coordinates);
        self.coordinates.row_squares(&mut self.leverages);
        rows.roots.combine(&mut self.leverages, |leverage, root| root * root * leverage);
        if let Some(effects) = effects {
            effects.add_leverages(batch, rows.roots, &mut self.effects, &mut self.leverages);
        }
        vector::map(&mut self.leverages, |leverage| leverage.min(1.0));
        vector::combine(&mut self.standardized, &self.leverages, move |residual, leverage| {
            scale.standardize(residual, leverage)
        });
    }
}
