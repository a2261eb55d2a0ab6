//! Fitted values and their intervals for any rows.

use std::sync::Arc;

use super::simulate::Simulation;
use crate::bayes::Posterior;
use crate::design::{Frame, Matrix, Response, Sample};
use crate::diagnostic::Result;
use crate::fit::{Estimate, Loader, Regression, Rows, Weighting};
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
    /// The row's own error variance.
    pub noise: Vec<f64>,
    new_row_errors: Vec<f64>,
    frame: Frame,
    coordinates: Block,
    product: Columns,
    multiplier: TMultiplier,
}

impl Predictor {
    /// `errors` are those of `estimate`. It takes a pass over the rows.
    pub fn new(estimate: &Estimate, errors: &Uncertainty) -> Result<Self> {
        let Estimate { sample, solution, .. } = estimate;
        let reported = |column| if estimate.parameters.is_cut(column) { 0.0 } else { estimate.coefficient(column) };
        Ok(Self {
            matrix: sample.matrix.clone(),
            response: sample.response.clone(),
            coefficients: solution.coefficients.clone(),
            estimates: Vec::from_fn(solution.coefficients.len(), reported),
            basis: solution.basis.clone(),
            covariance: errors.covariance.clone(),
            df: errors.df,
            variance: if errors.is_scale_known() { 1.0 } else { estimate.sigma * estimate.sigma },
            weighting: estimate.weighting.clone(),
            dependencies: sample.matrix.dependencies(solution),
            ranges: input_ranges(sample)?,
            rows: sample.rows(),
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
        Regression { matrix: &self.matrix, response: &self.response, weighting: &self.weighting }
    }

    /// Writes the predictions for `batch` to `out`, with intervals at `level`. Returns the rows that they are for.
    pub fn predict<'a>(
        &self,
        batch: &mut Batch,
        level: f64,
        loader: &'a mut Loader,
        out: &mut Predictions,
    ) -> Rows<'a> {
        self.weighting.derive_fitted(&self.matrix, batch, &mut out.frame);
        let rows = loader.rows(self.regression(), batch);
        rows.mean.block.combine(&self.matrix.layout, &self.coefficients, self.response.centre, &mut out.fit);
        blank_undetermined(&self.matrix, &self.dependencies, batch, rows.mean, &mut out.fit);

        out.noise.clear();
        out.noise.resize(batch.rows(), self.variance);
        rows.roots.combine(&mut out.noise, |variance, root| {
            if root > 0.0 && root < f64::INFINITY { variance / (root * root) } else { f64::NAN }
        });
        if let (Some(model), Some(frame)) = (&self.weighting.model, &rows.variance) {
            blank_undetermined(&model.matrix, &model.dependencies, batch, frame, &mut out.noise);
        }

        match &self.simulation {
            Some(simulation) => simulation.predict(self, batch, &rows, level, out),
            None => self.t_intervals(&rows.mean.block, level, out),
        }
        rows
    }

    /// Fills in the rest of `out`, given its fits and noise for the rows `x`.
    fn t_intervals(&self, x: &Block, level: f64, out: &mut Predictions) {
        self.basis.transform(&self.matrix.layout, x, &mut out.coordinates);
        let variances = &mut out.se_fit;
        self.covariance.of_rows(&out.coordinates, &mut out.product, variances);
        vector::combine(variances, &out.fit, |variance, fit| if fit.is_nan() { fit } else { variance });
        out.new_row_errors.clone_from(variances);
        vector::combine(&mut out.new_row_errors, &out.noise, |variance, noise| (variance + noise).sqrt());
        vector::map(variances, f64::sqrt);
        let multiplier = out.multiplier.at(level, self.df);
        for (bounds, errors) in [(&mut out.mean, &out.se_fit), (&mut out.new_row, &out.new_row_errors)] {
            for (bound, sign) in bounds.iter_mut().zip([-1.0, 1.0]) {
                bound.clone_from(&out.fit);
                vector::add_scaled(bound, sign * multiplier, errors);
            }
        }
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
