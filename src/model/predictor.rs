//! Fitted values and their intervals for any rows.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::effects::Effects;
use super::simulate::Simulation;
use super::{Limits, ObservedErrors};
use crate::bayes::Posterior;
use crate::design::{Frame, Matrix, Response, Sample};
use crate::diagnostic::Result;
use crate::fit::{Estimate, Family, Loader, Loss, Regression, Rows, Weighting};
use crate::inference::{Covariance, CovarianceKind, Uncertainty};
use crate::numeric::distributions::TMultiplier;
use crate::numeric::{Basis, Block, Columns, Dependency, Extent, vector};
use crate::table::{Batch, Pass};

/// How many posterior draws are kept for predicting.
const KEPT_DRAWS: usize = 4000;

/// All that a fit needs to predict.
pub struct Predictor {
    pub matrix: Arc<Matrix>,
    pub response: Response,
    /// With one, the other fields are on the scale of its link.
    pub family: Option<Family>,
    /// For the centred columns and response.
    pub coefficients: Vec<f64>,
    /// As reported, with 0 for a column that is cut.
    pub estimates: Vec<f64>,
    pub basis: Basis,
    pub covariance: Covariance,
    /// Infinite for normal quantiles.
    pub df: f64,
    /// The error variance of a row of weight 1; NaN if it is unknown.
    pub variance: f64,
    pub weighting: Weighting,
    pub dependencies: Vec<Dependency>,
    /// The range of each numeric column in the fitted rows.
    pub ranges: Vec<(usize, Extent)>,
    pub rows: usize,
    /// For a Bayesian fit, which predicts from its draws.
    pub simulation: Option<Simulation>,
    /// A fit that has these gives no errors or intervals, which would need those of every level.
    pub effects: Option<Effects>,
    pub observed: Option<ObservedErrors>,
    /// For quantile regression, in ascending order. The other fields are those of the first.
    pub quantile_fits: Vec<QuantileFit>,
}

/// One quantile's coefficients.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct QuantileFit {
    pub quantile: f64,
    /// For the centred columns and response.
    pub coefficients: Vec<f64>,
    /// As reported, with 0 for a column that is cut.
    pub estimates: Vec<f64>,
}

impl QuantileFit {
    /// `None` unless `estimate` is of a quantile.
    pub fn of(estimate: &Estimate) -> Option<Self> {
        let quantile = estimate.loss.quantile()?;
        Some(Self { quantile, coefficients: estimate.solution.coefficients.clone(), estimates: reported(estimate) })
    }
}

fn reported(estimate: &Estimate) -> Vec<f64> {
    let of_column = |column| if estimate.parameters.is_cut(column) { 0.0 } else { estimate.coefficient(column) };
    Vec::from_fn(estimate.solution.coefficients.len(), of_column)
}

/// For each row; NaN where there is no answer.
#[derive(Default)]
pub struct Predictions {
    pub fit: Vec<f64>,
    pub se_fit: Vec<f64>,
    /// The interval for the mean.
    pub mean: [Vec<f64>; 2],
    /// The interval for a new row.
    pub new_row: [Vec<f64>; 2],
    /// The one-sided limits for a new row, or the fits of a quantile regression.
    pub quantiles: Vec<Vec<f64>>,
    /// The row's own error variance.
    pub noise: Vec<f64>,
    /// The mean on the original scale, once the predictions have been turned to that.
    pub original_mean: Vec<f64>,
    new_row_errors: Vec<f64>,
    frame: Frame,
    coordinates: Block,
    product: Columns,
    multiplier: TMultiplier,
    multipliers: Vec<TMultiplier>,
}

impl Predictor {
    /// A family says how likely a response is, so it is read backwards for a mean, such as the dose that kills half.
    pub(super) fn band_to_invert<'a>(&self, predictions: &'a Predictions) -> &'a [Vec<f64>; 2] {
        if self.family.is_some() { &predictions.mean } else { &predictions.new_row }
    }

    /// `errors` are those of `estimate`. It takes a pass over the rows.
    pub fn new(estimate: &Estimate, errors: &Uncertainty) -> Result<Self> {
        let Estimate { sample, solution, .. } = estimate;
        let variance = match estimate.loss {
            Loss::Check(_) | Loss::Deviance(_) => f64::NAN,
            _ if errors.is_scale_known() => 1.0,
            _ => estimate.sigma * estimate.sigma,
        };
        Ok(Self {
            quantile_fits: QuantileFit::of(estimate).into_iter().collect(),
            effects: Effects::of(estimate)?,
            observed: None,
            matrix: sample.matrix.clone(),
            response: sample.response.clone(),
            coefficients: solution.coefficients.clone(),
            estimates: reported(estimate),
            basis: solution.basis.clone(),
            covariance: if sample.absorbed.is_some() { Covariance::Unknown } else { errors.covariance.clone() },
            df: errors.df,
            variance,
            weighting: Weighting { working: None, ..estimate.weighting.clone() },
            family: estimate.loss.family(),
            dependencies: if sample.absorbed.is_some() { Vec::new() } else { sample.matrix.dependencies(solution) },
            ranges: input_ranges(sample)?,
            rows: sample.observations,
            simulation: None,
        })
    }

    /// One that predicts from the draws.
    pub fn of_posterior(posterior: &Posterior) -> Result<Self> {
        let estimate = &posterior.estimate;
        let draws = posterior.centred_draws(KEPT_DRAWS);
        let mean = |draws: &Vec<f64>| draws.iter().sum::<f64>() / draws.len() as f64;
        let columns = estimate.sample.layout().columns();
        Ok(Self {
            coefficients: draws[..columns].iter().map(mean).collect(),
            estimates: posterior.draws.parameters[..columns].iter().map(mean).collect(),
            simulation: Some(Simulation::new(draws)),
            ..Self::new(estimate, &Uncertainty::of(estimate, CovarianceKind::Classical)?)?
        })
    }

    /// What a [`Loader`] needs to make rows for this fit.
    pub fn regression(&self) -> Regression<'_> {
        Regression { matrix: &self.matrix, response: &self.response, weighting: &self.weighting, projection: None }
    }

    /// Writes the predictions for `batch` to `out`. Returns the rows that they are for.
    pub fn predict<'a>(
        &self,
        batch: &mut Batch,
        limits: &Limits,
        loader: &'a mut Loader,
        out: &mut Predictions,
    ) -> Rows<'a> {
        self.weighting.derive_fitted(&self.matrix, batch, &mut out.frame);
        let rows = loader.rows(self.regression(), batch);
        rows.mean.predict(&self.matrix.layout, &self.coefficients, self.response.centre, &mut out.fit);
        blank_undetermined(&self.matrix, &self.dependencies, batch, rows.mean, &mut out.fit);
        if let Some(effects) = &self.effects {
            effects.add_to(batch, &self.matrix.layout, &rows.mean.block, &mut out.fit);
        }

        out.noise.clear();
        out.noise.resize(batch.rows(), self.variance);
        rows.roots.combine(&mut out.noise, |variance, root| {
            if root > 0.0 && root < f64::INFINITY { variance / (root * root) } else { f64::NAN }
        });
        if let (Some(model), Some(frame)) = (&self.weighting.model, &rows.variance) {
            blank_undetermined(&model.matrix, &model.dependencies, batch, frame, &mut out.noise);
        }

        out.quantiles.resize_with(limits.quantiles.len(), Vec::new);
        match &self.simulation {
            Some(simulation) => simulation.predict(self, batch, &rows, limits, out),
            None => self.intervals(&rows.mean.block, limits, out),
        }
        if !self.quantile_fits.is_empty() {
            self.fit_quantiles(rows.mean, out);
        }
        if let Some(family) = self.family {
            vector::combine(&mut out.se_fit, &out.fit, |std_error, eta| std_error * family.slopes(eta)[0]);
            for etas in out.mean.iter_mut().chain([&mut out.fit]) {
                vector::map(etas, |eta| if eta.is_nan() { eta } else { family.mean(eta) });
            }
        }
        rows
    }

    /// The response in each row of `batch`; NaN where it is missing or not finite.
    pub fn responses(&self, batch: &Batch) -> Vec<f64> {
        let mut responses = vec![0.0; batch.rows()];
        self.response.fill(batch, &mut responses);
        let centre = self.response.centre;
        vector::map(&mut responses, move |response| if response.is_finite() { response + centre } else { f64::NAN });
        responses
    }

    /// Fills in the rest of `out`, given its fits and noise for the rows `x`.
    fn intervals(&self, x: &Block, limits: &Limits, out: &mut Predictions) {
        self.basis.transform(&self.matrix.layout, x, &mut out.coordinates);
        let variances = &mut out.se_fit;
        self.covariance.of_rows(&out.coordinates, &mut out.product, variances);
        vector::combine(variances, &out.fit, |variance, fit| if fit.is_nan() { fit } else { variance });
        out.new_row_errors.clone_from(variances);
        vector::combine(&mut out.new_row_errors, &out.noise, |variance, noise| (variance + noise).sqrt());
        vector::map(variances, f64::sqrt);

        let place = |bound: &mut Vec<f64>, multiplier: f64, errors: &[f64]| {
            bound.clone_from(&out.fit);
            vector::add_scaled(bound, multiplier, errors);
        };
        let half_width = out.multiplier.at(limits.level, self.df);
        for (bound, multiplier) in out.mean.iter_mut().zip([-half_width, half_width]) {
            place(bound, multiplier, &out.se_fit);
        }
        let bounds = out.new_row.iter_mut().chain(&mut out.quantiles);
        for (bound, multiplier) in bounds.zip(limits.multipliers(self, &mut out.multipliers)) {
            place(bound, multiplier, &out.new_row_errors);
        }
    }

    /// Writes each quantile's fit for the rows `x`, sorted within each row so that they never cross.
    fn fit_quantiles(&self, x: &Frame, out: &mut Predictions) {
        out.quantiles.resize_with(self.quantile_fits.len(), Vec::new);
        for (values, fit) in out.quantiles.iter_mut().zip(&self.quantile_fits) {
            x.predict(&self.matrix.layout, &fit.coefficients, self.response.centre, values);
            vector::combine(values, &out.fit, |value, first| if first.is_nan() { first } else { value });
        }
        let mut in_order = Vec::new();
        for row in 0..x.block.rows() {
            in_order.clear();
            in_order.extend(out.quantiles.iter().map(|values| values[row]));
            in_order.sort_unstable_by(f64::total_cmp);
            out.quantiles.iter_mut().zip(&in_order).for_each(|(values, &value)| values[row] = value);
        }
    }

    /// Whether it says where a new row will fall by an interval around the fit.
    pub fn has_intervals(&self) -> bool {
        self.quantile_fits.is_empty() && self.effects.is_none() && self.family.is_none()
    }

    /// The columns that a fitted value depends on.
    pub fn input_columns(&self) -> impl Iterator<Item = usize> {
        let effects = self.effects.iter().flat_map(|effects| &effects.effects);
        self.matrix.input_columns().into_iter().chain(effects.flat_map(|effect| effect.levels.grouping.columns()))
    }

    /// The range of `column` in the fitted rows, if the terms use it as a number.
    pub fn range_of(&self, column: usize) -> Option<Extent> {
        self.ranges.iter().find(|range| range.0 == column).map(|range| range.1)
    }
}

/// Makes `out` NaN in the rows of `frame` that miss a variable of `matrix`, or break one of its `dependencies`.
fn blank_undetermined(matrix: &Matrix, dependencies: &[Dependency], batch: &Batch, frame: &Frame, out: &mut [f64]) {
    matrix.blank_undefined(batch, frame, out);
    for dependency in dependencies {
        dependency.blank_violations(&matrix.layout, &frame.block, out);
    }
}

/// Each numeric column that the terms use, with its range.
fn input_ranges(sample: &Sample) -> Result<Vec<(usize, Extent)>> {
    let mut columns = sample.matrix.input_columns();
    columns.retain(|&column| sample.table.schema.columns[column].is_quantity());
    let new = || vec![Extent::default(); columns.len()];
    let add = |ranges: &mut Vec<Extent>, (): &mut (), batch: &Batch| {
        for (range, &column) in ranges.iter_mut().zip(&columns) {
            range.merge(Extent::of(batch.column(column)));
        }
        Ok(())
    };
    let merge = |all: &mut Vec<Extent>, some: Vec<Extent>| {
        for (all, some) in all.iter_mut().zip(some) {
            all.merge(some);
        }
    };
    let ranges = sample.table.reduce(Pass::named("finding ranges").reading(&columns), new, add, merge)?;
    Ok(columns.into_iter().zip(ranges).collect())
}
