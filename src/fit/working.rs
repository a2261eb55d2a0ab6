//! A generalized linear model near one value of its linear predictor η, where it is weighted least squares.
//!
//! A row's working weight is its prior weight times the curvature of its log-likelihood, and its working response
//! is η less the offset, plus its score over that curvature. The regression of one on X is Newton's next step.

use std::sync::Arc;

use super::Estimate;
use super::family::{Family, Information};
use crate::design::{Absorbed, Frame, Response, RowLevels, Weights};
use crate::numeric::{Layout, vector};
use crate::table::Batch;

/// X · coefficients, plus any absorbed effects.
#[derive(Debug, Clone)]
pub struct LinearPredictor {
    pub coefficients: Vec<f64>,
    /// For each effect, the intercept of each level.
    effects: Vec<Vec<f64>>,
    absorbed: Option<Arc<Absorbed>>,
}

impl LinearPredictor {
    /// The fitted values of `estimate`, without its offset or the centre of its response.
    pub fn of(estimate: &Estimate) -> Self {
        let coefficients = estimate.solution.coefficients.clone();
        let effects = estimate.projection.as_ref().map_or_default(|projection| projection.effects(1.0, &coefficients));
        Self { coefficients, effects, absorbed: estimate.sample.absorbed.clone() }
    }

    /// With no effects.
    pub(super) fn with_coefficients(coefficients: Vec<f64>) -> Self {
        Self { coefficients, effects: Vec::new(), absorbed: None }
    }

    /// self + factor · other
    pub(super) fn plus(&self, factor: f64, other: &Self) -> Self {
        let mut sum = self.clone();
        vector::add_scaled(&mut sum.coefficients, factor, &other.coefficients);
        sum.effects.iter_mut().zip(&other.effects).for_each(|(sum, other)| vector::add_scaled(sum, factor, other));
        sum
    }

    /// Gives `levels` those of `batch`.
    fn find_levels(&self, batch: &Batch, levels: &mut RowLevels) {
        self.absorbed.iter().for_each(|absorbed| absorbed.fill(batch, levels));
    }

    /// For the rows of `frame`, which are at these `levels`.
    pub fn values(&self, layout: &Layout, frame: &Frame, levels: &RowLevels, out: &mut Vec<f64>) {
        frame.block.combine(layout, &self.coefficients, 0.0, out);
        for (intercepts, levels) in self.effects.iter().zip(&levels.of_effect) {
            out.iter_mut().zip(levels).for_each(|(value, &level)| *value += intercepts[level as usize]);
        }
    }
}

/// Where η is taken.
#[derive(Debug, Clone)]
pub enum Guess {
    /// At the point halfway from each row's response to this mean of them all, which is within every bound.
    NearResponses(f64),
    At(LinearPredictor),
}

/// What turns rows into their working responses and weights.
#[derive(Debug, Clone)]
pub struct Working {
    pub family: Family,
    pub information: Information,
    pub guess: Guess,
}

/// Some rows as the family sees them.
#[derive(Default)]
pub struct FamilyRows {
    pub responses: Vec<f64>,
    /// Any given weight, times any trials.
    pub priors: Vec<f64>,
    /// With the offset.
    pub etas: Vec<f64>,
    pub levels: RowLevels,
}

impl FamilyRows {
    /// Writes the responses and prior weights.
    pub(super) fn observe(&mut self, response: &Response, given: Option<&Weights>, batch: &Batch) {
        self.responses.resize(batch.rows(), 0.0);
        response.fill(batch, &mut self.responses);
        self.priors.clear();
        match given {
            Some(weights) => {
                weights.roots(batch, &mut self.priors);
                vector::map(&mut self.priors, |root| root * root);
            }
            None => self.priors.resize(batch.rows(), 1.0),
        }
        response.trials_of(batch).iter().for_each(|trials| vector::multiply(&mut self.priors, trials));
    }

    /// Writes η at `predictor`. `frame` has the rows of `batch`.
    pub(super) fn predict(&mut self, predictor: &LinearPredictor, layout: &Layout, frame: &Frame, batch: &Batch) {
        predictor.find_levels(batch, &mut self.levels);
        predictor.values(layout, frame, &self.levels, &mut self.etas);
        frame.add_offset(&mut self.etas);
    }
}

impl Working {
    /// Gives `frame` the working responses, with their offsets, and `roots` the roots of the working weights.
    /// `rows` have been observed.
    pub(super) fn linearize(
        &self,
        layout: &Layout,
        batch: &Batch,
        rows: &mut FamilyRows,
        frame: &mut Frame,
        roots: &mut Vec<f64>,
    ) {
        match self.guess {
            Guess::At(ref predictor) => rows.predict(predictor, layout, frame, batch),
            Guess::NearResponses(mean) => {
                rows.etas.clone_from(&rows.responses);
                vector::map(&mut rows.etas, move |response| 0.5 * (response + mean));
                self.family.links(&mut rows.etas);
            }
        }
        let working = frame.block.response_mut();
        working.copy_from_slice(&rows.responses);
        roots.clone_from(&rows.priors);
        self.family.linearize(self.information, &rows.etas, working, roots);
        vector::add_scaled(working, 1.0, &rows.etas);
        vector::map(roots, f64::sqrt);
    }
}
