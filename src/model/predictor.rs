//! Fitted values and their intervals for any rows.

use super::simulate::Simulation;
use crate::bayes::Posterior;
use crate::design::{Matrix, Response};
use crate::diagnostic::Result;
use crate::fit::{Fit, Weighting, Work};
use crate::inference::{Covariance, CovarianceKind, Uncertainty};
use crate::numeric::distributions::t_multiplier;
use crate::numeric::{Basis, Columns, Dependency, Extent, vector};
use crate::table::{Batch, Sweep};

/// How many posterior draws are kept for predicting.
const KEPT_DRAWS: usize = 4000;

/// All that a fit needs to predict.
pub struct Predictor {
    pub matrix: Matrix,
    pub response: Response,
    /// For the centred columns and response.
    pub coefficients: Vec<f64>,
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
pub struct Outputs {
    pub fit: Vec<f64>,
    pub se_fit: Vec<f64>,
    /// The interval for the mean.
    pub mean: [Vec<f64>; 2],
    /// The interval for a new row.
    pub new_row: [Vec<f64>; 2],
    /// The row's own error variance.
    pub noise: Vec<f64>,
    pub work: Work,
    product: Columns,
    /// The level and degrees of freedom last asked for, and their multiplier.
    multiplier: Option<((f64, f64), f64)>,
}

impl Predictor {
    /// `sigma` is the standard deviation of a row of weight 1.
    pub fn new(fit: &Fit, errors: &Uncertainty, sigma: f64) -> Result<Self> {
        let (sample, solution) = (fit.sample, &fit.solution);
        let mut columns = sample.matrix.input_columns();
        columns.retain(|&column| sample.table.schema.columns[column].is_quantity());
        let add = |ranges: &mut Vec<Extent>, (): &mut (), batch: &mut Batch| {
            ranges.iter_mut().zip(&columns).for_each(|(range, &column)| range.merge(Extent::of(batch.column(column))));
            Ok(())
        };
        let merge =
            |all: &mut Vec<Extent>, some: Vec<Extent>| all.iter_mut().zip(some).for_each(|(all, some)| all.merge(some));
        let ranges = sample.table.reduce(
            Sweep::named("finding ranges"),
            || vec![Extent::default(); columns.len()],
            add,
            merge,
        )?;
        Ok(Self {
            matrix: sample.matrix.clone(),
            response: sample.response.clone(),
            coefficients: solution.coefficients.clone(),
            estimates: Vec::from_fn(solution.coefficients.len(), |column| {
                if fit.parameters.is_cut(column) { 0.0 } else { fit.estimate(column) }
            }),
            basis: solution.basis.clone(),
            covariance: errors.covariance.clone(),
            df: errors.df,
            variance: if errors.kind == CovarianceKind::FixedScale { 1.0 } else { sigma * sigma },
            weighting: fit.weighting.clone(),
            dependencies: sample.matrix.dependencies(solution),
            ranges: columns.into_iter().zip(ranges).collect(),
            rows: sample.rows(),
            simulation: None,
        })
    }

    pub fn of_posterior(posterior: &Posterior) -> Result<Self> {
        let (fit, draws) = (&posterior.fit, posterior.centred_draws(KEPT_DRAWS));
        let mean = |draws: &Vec<f64>| draws.iter().sum::<f64>() / draws.len() as f64;
        let columns = fit.sample.layout().columns();
        Ok(Self {
            coefficients: draws[..columns].iter().map(mean).collect(),
            estimates: posterior.draws[..columns].iter().map(mean).collect(),
            simulation: Some(Simulation::new(draws)),
            ..Self::new(fit, &Uncertainty::of(fit, CovarianceKind::Classical)?, fit.sigma())?
        })
    }

    /// Leaves the unweighted rows in `out.work.x`, and the roots of their weights beside them.
    pub fn predict(&self, batch: &mut Batch, level: f64, out: &mut Outputs) {
        let (layout, work) = (&self.matrix.layout, &mut out.work);
        self.matrix.fill(batch, &mut work.x, 1);
        self.response.fill(batch, work.x.block.response_mut());
        work.x.block.combine(layout, &self.coefficients, self.response.centre, &mut out.fit);
        self.matrix.blank_undefined(batch, &work.x, &mut out.fit);
        self.dependencies
            .iter()
            .for_each(|dependency| dependency.blank_violations(layout, &work.x.block, &mut out.fit));
        self.weighting.fill_roots(layout, batch, work);
        if let Some(model) = &self.weighting.model {
            model.matrix.blank_undefined(batch, &work.z, &mut work.roots);
            model.dependencies.iter().for_each(|dependency| {
                dependency.blank_violations(&model.matrix.layout, &work.z.block, &mut work.roots)
            });
        }
        out.noise.clear();
        out.noise.resize(batch.rows(), self.variance);
        vector::combine(&mut out.noise, &work.roots, |variance, root| {
            if root > 0.0 && root < f64::INFINITY { variance / (root * root) } else { f64::NAN }
        });
        if let Some(simulation) = &self.simulation {
            return simulation.predict(self, batch, level, out);
        }
        self.basis.transform(layout, &work.x.block, &mut work.q);
        self.covariance.of_rows(&work.q, &mut out.product, &mut out.se_fit);
        vector::combine(&mut out.se_fit, &out.fit, |variance, fit| if fit.is_nan() { fit } else { variance });
        work.spare.clone_from(&out.se_fit);
        vector::combine(&mut work.spare, &out.noise, |variance, noise| (variance + noise).sqrt());
        vector::map(&mut out.se_fit, f64::sqrt);
        let known = out.multiplier.filter(|known| known.0 == (level, self.df));
        let (_, multiplier) =
            *out.multiplier.insert(known.unwrap_or_else(|| ((level, self.df), t_multiplier(level, self.df))));
        for (bounds, errors) in [(&mut out.mean, &out.se_fit), (&mut out.new_row, &work.spare)] {
            for (bound, sign) in bounds.iter_mut().zip([-1.0, 1.0]) {
                bound.clone_from(&out.fit);
                vector::add_scaled(bound, sign * multiplier, errors);
            }
        }
    }
}
