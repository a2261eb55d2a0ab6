//! What every estimator returns.

use std::sync::Arc;

use super::Family;
use super::quantile::Check;
use super::robust::RobustWeights;
use super::{Figures, Loader, Model, Pilot, Projection, Regression, Roots, Stage, Weighting};
use crate::design::{Sample, Side, least_squares};
use crate::diagnostic::{Error, Note, Result};
use crate::numeric::{Block, Combination, Contrast, Coordinates, Parameters, Solution, Weight, vector};
use crate::table::Batch;

/// A fitted model. Nothing changes one: an estimator that starts from another's estimate returns its own.
pub struct Estimate {
    pub model: Model,
    /// Has `fitted()` among its derived columns if the weights need it.
    pub sample: Arc<Sample>,
    pub weighting: Weighting,
    /// With absorbed effects, what is taken off each column.
    pub projection: Option<Arc<Projection>>,
    /// With instruments, where the scores come from.
    pub stage: Option<Stage>,
    /// The coefficients of the centred columns, and the basis that makes the weighted columns orthonormal.
    pub solution: Solution,
    /// The way from those coefficients to the reported ones.
    pub parameters: Parameters,
    pub loss: Loss,
    /// The standard deviation of the error in a row of weight 1; NaN if nothing is left to estimate it from.
    pub sigma: f64,
    /// If the model's assumptions hold, the variance of e in a score; NaN if the basis is no bread for any covariance.
    pub dispersion: f64,
    /// Where the weights were estimated from the same rows.
    pub modelled_variance: Option<ModelledVariance>,
    pub figures: Option<Figures>,
    /// What only the estimator can say about its result.
    pub notes: Vec<Note>,
}

/// What the coefficients minimise, as a sum over the weighted residuals.
#[derive(Debug, Clone, Copy)]
pub enum Loss {
    /// Only this one has an R², a normal likelihood, and the tests that rest on them.
    Squares,
    Robust(RobustWeights),
    Check(Check),
    /// Its weighted residuals are Pearson's.
    Deviance(Family),
}

impl Loss {
    pub fn is_squares(self) -> bool {
        matches!(self, Self::Squares)
    }

    /// For the check loss, the quantile that it estimates.
    pub fn quantile(self) -> Option<f64> {
        if let Self::Check(check) = self { Some(check.quantile) } else { None }
    }

    pub fn family(self) -> Option<Family> {
        if let Self::Deviance(family) = self { Some(family) } else { None }
    }

    /// The share of its weight that a row with this weighted residual keeps.
    pub fn weight(self, residual: f64) -> f64 {
        match self {
            Self::Squares | Self::Check(_) | Self::Deviance(_) => 1.0,
            Self::Robust(weights) => weights.of(residual),
        }
    }
}

/// How weights were estimated, as far as tests and information criteria must allow for it.
pub struct ModelledVariance {
    pub terms: Side,
    /// How many were estimated, besides the scale.
    pub parameters: usize,
    /// Whether they maximise the likelihood, which leaves their score zero.
    pub is_maximum_likelihood: bool,
    /// The fit that they started from, and its values.
    pub unweighted: Arc<Estimate>,
    pub pilot: Arc<Pilot>,
}

/// A thread's buffers for [`Estimate::scores`].
#[derive(Default)]
pub struct ScoreBuffers {
    loader: Loader,
    coordinates: Block,
}

/// The two factors of each row's score, q·e. The scores of all rows add up to zero.
pub struct Scores<'a> {
    /// q: the weighted rows in orthonormal coordinates. A row's squared length is its leverage.
    pub coordinates: &'a mut Block,
    /// e: the weighted residuals, or under the check loss its weighted slope at each.
    pub residuals: &'a mut [f64],
    pub roots: Roots<'a>,
}

impl Estimate {
    /// The first column after any intercept. If only that is fitted, it stands for the slopes.
    pub fn first_slope(&self) -> usize {
        usize::from(self.sample.matrix.has_intercept() && self.rank() > 1)
    }

    /// Least squares. It is an error if every column is zero.
    pub fn least_squares(sample: Arc<Sample>, weighting: Weighting) -> Result<Self> {
        let plain = Regression::of(&sample, &weighting);
        let projection =
            sample.absorbed.as_ref().map(|absorbed| Projection::new(plain, absorbed, &sample.table)).transpose()?;
        let solution = Regression { projection: projection.as_ref(), ..plain }.solve(&sample.table)?;
        if solution.rank() == 0 && projection.is_none() {
            return Err(Error::data("every column of the model is zero in the fitted rows"));
        }
        Ok(Self::from_solution(sample, weighting, projection.map(Arc::new), solution))
    }

    /// With the figures of least squares.
    pub(super) fn from_solution(
        sample: Arc<Sample>,
        weighting: Weighting,
        projection: Option<Arc<Projection>>,
        solution: Solution,
    ) -> Self {
        let mut estimate = Self {
            model: if weighting.is_equal() { Model::Ols } else { Model::Wls },
            parameters: sample.matrix.parameters(&solution, sample.response.centre),
            sample,
            weighting,
            projection,
            stage: None,
            solution,
            loss: Loss::Squares,
            sigma: f64::NAN,
            dispersion: f64::NAN,
            modelled_variance: None,
            figures: None,
            notes: Vec::new(),
        };
        if let df_resid @ 1.. = estimate.df_resid() {
            estimate.sigma = (estimate.solution.residual_squares / df_resid as f64).sqrt();
            estimate.dispersion = estimate.sigma.powi(2);
        }
        estimate
    }

    /// Least squares with the user's weights, if there are any.
    pub fn with_given_weights(sample: Arc<Sample>) -> Result<Self> {
        let weighting = Weighting::new(sample.specification.weights.clone(), None);
        Self::least_squares(sample, weighting)
    }

    pub fn regression(&self) -> Regression<'_> {
        Regression { projection: self.projection.as_deref(), ..Regression::of(&self.sample, &self.weighting) }
    }

    /// n
    pub fn observations(&self) -> usize {
        self.sample.observations
    }

    /// How many coefficients the data determine.
    pub fn rank(&self) -> usize {
        self.solution.rank()
    }

    /// The same with the absorbed levels.
    pub fn whole_rank(&self) -> usize {
        self.rank() + self.projection.as_ref().map_or(0, |projection| projection.rank)
    }

    pub fn df_resid(&self) -> usize {
        self.observations().saturating_sub(self.whole_rank())
    }

    /// Whether the residuals are only rounding error.
    pub fn is_perfect(&self) -> bool {
        self.solution.residual_squares == 0.0 || self.df_resid() == 0
    }

    pub fn value_of(&self, contrast: &Contrast) -> f64 {
        contrast.estimate(|column| self.solution.coefficient(column))
    }

    /// The reported coefficient of `column`; NaN if it is cut.
    pub fn coefficient(&self, column: usize) -> f64 {
        self.parameters.coefficient(column).map_or(f64::NAN, |contrast| self.value_of(&contrast))
    }

    /// The scores of the rows of `batch`, which is from the sample's table. Every sandwich is made of these.
    pub fn scores<'a>(&self, batch: &Batch, buffers: &'a mut ScoreBuffers) -> Scores<'a> {
        let Scores { coordinates: x, residuals, roots } = self.scores_in_columns(batch, &mut buffers.loader);
        match &self.stage {
            None => self.solution.basis.transform(self.sample.layout(), x, &mut buffers.coordinates),
            Some(stage) => stage.basis.transform(&stage.matrix.layout, x, &mut buffers.coordinates),
        }
        Scores { coordinates: &mut buffers.coordinates, residuals, roots }
    }

    /// The same with the weighted columns and response in place of their coordinates.
    pub fn scores_in_columns<'a>(&self, batch: &Batch, loader: &'a mut Loader) -> Scores<'a> {
        let (rows, residuals) = match &self.stage {
            None => loader.weighted_rows_and_residuals(self.regression(), &self.solution.coefficients, batch),
            Some(stage) => {
                let joint = Regression { matrix: &stage.matrix, ..self.regression() };
                loader.weighted_rows_and_sums(joint, &stage.residual, batch)
            }
        };
        if self.is_perfect() {
            residuals.fill(0.0);
        }
        if let Loss::Check(check) = self.loss {
            vector::map(residuals, move |e| check.slope(e));
            rows.roots.weight(residuals);
        }
        Scores { coordinates: rows.x, residuals, roots: rows.roots }
    }

    /// The coordinates of a column of ones, if the model's columns span one. Absorbed effects leave none.
    pub fn constant(&self) -> Result<Option<Coordinates>> {
        let sample = &self.sample;
        if let Some(columns) = &sample.matrix.constant {
            return Ok(Some(self.solution.coordinates_of(columns)));
        }
        if sample.absorbed.is_some() || self.stage.is_some() {
            return Ok(None);
        }
        // The data may make one, as shares that add up to 1 do.
        let ones = least_squares(&sample.table, sample.layout(), 1.0, |loader: &mut Loader, batch| {
            let rows = loader.weighted_rows(self.regression(), batch);
            let response = rows.x.response_mut();
            response.fill(1.0);
            rows.roots.weight(response);
            rows.x
        })?;
        let is_spanned = ones.residual_squares == 0.0 && ones.rank() == self.rank();
        // The effects of that fit are in a basis of its own.
        let columns: Combination = ones.coefficients.into_iter().map(Weight::exact).enumerate().collect();
        Ok(is_spanned.then(|| self.solution.coordinates_of(&columns)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::{Question, WeightKind};
    use crate::formula::parse_expression;
    use crate::testing::assert_close;

    const COLUMNS: [(&str, &str); 4] = [("y", "1 3 2 6"), ("x", "0 1 2 3"), ("w", "1 1 1 2"), ("g", "a a b b")];

    fn estimate(question: &Question) -> Estimate {
        Estimate::with_given_weights(question.on(&COLUMNS)).unwrap()
    }

    #[test]
    fn a_line_through_four_points() {
        // The slope is Sxy / Sxx = 7 / 5, and the residuals are 0.1, 0.7, −1.7 and 0.9.
        let line = estimate(&Question::of("y ~ x"));
        assert_close(&[line.coefficient(0), line.coefficient(1), line.dispersion], &[0.9, 1.4, 4.2 / 2.0]);
    }

    #[test]
    fn a_weight_of_two_counts_a_row_twice_in_the_mean() {
        let weights = Some((WeightKind::Weight, parse_expression("w").unwrap()));
        let means = estimate(&Question { weights, ..Question::of("y ~ 0 + g") });
        assert_close(&[means.coefficient(0), means.coefficient(1)], &[2.0, (2.0 + 6.0 + 6.0) / 3.0]);
    }

    #[test]
    fn scores_hold_the_leverages_and_the_residuals() {
        let line = estimate(&Question::of("y ~ x"));
        let mut buffers = ScoreBuffers::default();
        let scores = line.scores(&line.sample.table.spot_sample().unwrap(), &mut buffers);
        let mut leverages = Vec::new();
        scores.coordinates.row_squares(&mut leverages);
        assert_close(&leverages, &[0.7, 0.3, 0.3, 0.7]);
        assert_close(scores.residuals, &[0.1, 0.7, -1.7, 0.9]);
    }

    #[test]
    fn a_constant_is_found_in_the_data_and_only_there() {
        assert!(estimate(&Question::of("y ~ 0 + x + I(3 - x)")).constant().unwrap().is_some());
        assert!(estimate(&Question::of("y ~ 0 + x + w")).constant().unwrap().is_none());
    }
}
