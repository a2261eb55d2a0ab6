//! Generalized linear models, by Newton's method. Each step is a weighted least-squares fit: see [`Working`].

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::family::{Family, Information};
use super::separation::{Move, StepRows};
use super::working::{FamilyRows, Guess, LinearPredictor, Working};
use super::{Estimate, Figures, Loss, Model, Weighting};
use crate::design::Sample;
use crate::diagnostic::{Error, Result};
use crate::numeric::distributions::ln_gamma;
use crate::numeric::{Extent, vector};
use crate::table::{Batch, Pass};

const MOST_STEPS: usize = 200;
const MOST_HALVINGS: usize = 40;
/// The steps stop once none changes an η by more than this for each row of the table. The estimates then have about
/// twice as many digits as that, and their errors as many. Steps on long tables cost more.
const TOLERANCE_PER_ROW: f64 = 1e-12;
const TIGHTEST_TOLERANCE: f64 = 1e-10;
/// However long the table is. A smaller step that is not much shorter than the last is only rounding.
const LOOSEST_TOLERANCE: f64 = 1e-5;
/// The curvature barely changes over a step this short, so it is sure to lower the deviance.
const SAFE_STEP: f64 = 0.1;
/// A step that raises the deviance is cut to at most this length before it is halved.
const LONGEST_RETRY: f64 = 8.0;
/// A table longer than this starts from the fit to one part in so many of it.
const FEW_ROWS: usize = 100_000;
const THINNING: f64 = 24.0;

/// The figures of glm.
#[derive(Clone, Serialize, JsonSchema)]
pub struct GeneralizedFigures {
    /// binomial, poisson or gamma.
    pub family: &'static str,
    /// logit, probit or log.
    pub link: &'static str,
    /// For a response with two labels, the one that counts as 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// What `--trials` gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<String>,
    pub deviance: f64,
    /// With only any offset and, if the model has a constant, an intercept.
    pub null_deviance: f64,
    /// 1 − deviance / null deviance, which for a 0/1 response is McFadden's.
    pub pseudo_r_squared: f64,
    /// Pearson's chi-squared over the residual degrees of freedom. It is near 1 if a binomial or Poisson variance is right.
    pub dispersion: f64,
    pub iterations: usize,
    /// With the prior weights.
    #[serde(skip)]
    pub mean_response: f64,
    #[serde(skip)]
    pub log_likelihood: f64,
    #[serde(skip)]
    pub kind: Family,
}

/// The maximum of the likelihood. It is an error if there is none, or it is not reached.
pub fn generalized(sample: Arc<Sample>, family: Family) -> Result<Estimate> {
    let responses = ResponseSums::of(&sample, family)?;
    let mean = responses.sum / responses.weight;
    if responses.extent.min == responses.extent.max && family.support().bounds().contains(&responses.extent.min) {
        return Err(Error::data(format!(
            "{} is always {mean} in these rows, so its link is infinite",
            sample.response.variable.label
        )));
    }
    let model = Generalized { sample: sample.clone(), family, mean };
    let Maximum { estimate, deviance, steps } = model.maximize()?;
    let null_deviance = model.null_deviance(sample.absorbed.is_some() || estimate.constant()?.is_some())?;
    let deviance = if estimate.is_perfect() { 0.0 } else { deviance.max(0.0) };
    let figures = GeneralizedFigures {
        family: family.distribution(),
        link: family.link_name(),
        event: sample.response.event(&sample.table.schema).map(str::to_owned),
        trials: sample.response.trials.as_ref().map(|trials| trials.expression.node.to_string()),
        deviance,
        null_deviance,
        pseudo_r_squared: 1.0 - deviance / null_deviance,
        dispersion: estimate.dispersion,
        iterations: steps,
        mean_response: mean,
        log_likelihood: responses.log_likelihood(family, deviance),
        kind: family,
    };
    Ok(Estimate {
        model: Model::Glm,
        loss: Loss::Deviance(family),
        dispersion: if family.has_known_dispersion() { 1.0 } else { estimate.dispersion },
        figures: Some(Figures::Generalized(figures)),
        ..estimate
    })
}

/// A model whose responses have that `mean`.
struct Generalized {
    sample: Arc<Sample>,
    family: Family,
    mean: f64,
}

struct Maximum {
    /// Least squares with the expected information at the maximum.
    estimate: Estimate,
    deviance: f64,
    steps: usize,
}

impl Generalized {
    fn newton_step(&self, guess: Guess, information: Information) -> Result<Estimate> {
        let working = Some(Arc::new(Working { family: self.family, information, guess }));
        let weighting = Weighting { given: self.sample.specification.weights.clone(), model: None, working };
        Estimate::least_squares(self.sample.clone(), weighting)
    }

    /// A first value of the predictor, and the rank of the model.
    fn start(&self) -> Result<(LinearPredictor, usize)> {
        let sample = &self.sample;
        if sample.table.rows() > FEW_ROWS && sample.absorbed.is_none() {
            let table = sample.table.thinned(THINNING)?;
            let thinned = Self { sample: Arc::new(Sample { table, ..Sample::clone(sample) }), ..*self };
            // A part that misses a rare level, or that one separates, says nothing of the whole.
            if let Ok(Maximum { estimate, .. }) = thinned.maximize()
                && estimate.rank() == sample.layout().columns()
            {
                return Ok((LinearPredictor::of(&estimate), estimate.rank()));
            }
        }
        let first = self.newton_step(Guess::NearResponses(self.mean), Information::Expected)?;
        Ok((LinearPredictor::of(&first), first.rank()))
    }

    fn maximize(&self) -> Result<Maximum> {
        let tolerance =
            (TOLERANCE_PER_ROW * self.sample.table.rows() as f64).clamp(TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE);
        let (mut predictor, rank) = self.start()?;
        let mut last: Option<Move> = None;
        for steps in 1..=MOST_STEPS {
            let estimate = match self.newton_step(Guess::At(predictor.clone()), Information::Observed) {
                Ok(estimate) if estimate.rank() >= rank => estimate,
                Err(error) if last.is_none() => return Err(error),
                // The weights of some rows have vanished.
                _ => break,
            };
            let step = LinearPredictor::of(&estimate).plus(-1.0, &predictor);
            let moved = self.descend(&predictor, step, last.as_ref().map(|last| last.deviance))?;
            if moved.proves_separation() {
                return Err(moved.failure(&self.sample));
            }
            predictor = predictor.plus(1.0, &moved.step);
            let is_stalled = last.is_some_and(|last| (last.change / 2.0..LOOSEST_TOLERANCE).contains(&moved.change));
            if moved.is_whole && (moved.change < tolerance || is_stalled) {
                let estimate = match self.family.is_canonical() {
                    true => estimate,
                    false => self.newton_step(Guess::At(predictor), Information::Expected)?,
                };
                return Ok(Maximum { estimate, deviance: moved.deviance, steps });
            }
            last = Some(moved);
        }
        Err(last.map_or_else(|| Error::data("the fit did not converge"), |last| last.failure(&self.sample)))
    }

    /// Shortens `step` until it lowers the deviance, which at `from` is `deviance` if that is known.
    fn descend(&self, from: &LinearPredictor, step: LinearPredictor, deviance: Option<f64>) -> Result<Move> {
        let mut moved = self.try_step(from, step)?;
        if moved.longest <= SAFE_STEP {
            return Ok(moved);
        }
        let deviance = deviance.map_or_else(|| self.deviance_at(from), Ok)?;
        for _ in 0..MOST_HALVINGS {
            if moved.deviance <= deviance || moved.longest <= SAFE_STEP || moved.proves_separation() {
                break;
            }
            let share = (LONGEST_RETRY / moved.longest).min(0.5);
            moved = Move { is_whole: false, ..self.try_step(from, moved.step.plus(share - 1.0, &moved.step))? };
        }
        Ok(moved)
    }

    fn try_step(&self, from: &LinearPredictor, step: LinearPredictor) -> Result<Move> {
        StepRows::measure(&self.sample, self.family, from, step)
    }

    fn deviance_at(&self, predictor: &LinearPredictor) -> Result<f64> {
        Ok(self.try_step(predictor, predictor.plus(-1.0, predictor))?.deviance)
    }

    fn null_deviance(&self, has_constant: bool) -> Result<f64> {
        let null = Self { sample: Arc::new(self.sample.intercept_only()?), ..*self };
        if has_constant && null.sample.matrix.has_offset() {
            return Ok(null.maximize()?.deviance);
        }
        let intercept = if has_constant { self.family.link(self.mean) } else { 0.0 };
        null.deviance_at(&LinearPredictor::with_coefficients(vec![intercept]))
    }
}

/// Sums over the responses, with the prior weights.
#[derive(Default)]
struct ResponseSums {
    weight: f64,
    sum: f64,
    extent: Extent,
    /// Of [`Family::saturated`].
    saturated: f64,
}

impl ResponseSums {
    fn of(sample: &Sample, family: Family) -> Result<Self> {
        /// Most counts are small, and the log of a factorial is slow.
        const TABULATED: u32 = 256;
        let response = &sample.response;
        let weights = sample.specification.weights.as_deref();
        let of_counts: Vec<_> = (0..TABULATED).map(|count| family.saturated(count.into(), 1.0)).collect();
        let add = |sums: &mut Self, rows: &mut FamilyRows, batch: &Batch| {
            rows.observe(response, weights, batch);
            batch.frequencies().repeat(&mut rows.priors);
            sums.weight += vector::sum_of(&rows.priors, |weight| weight);
            sums.sum += vector::dot(&rows.priors, &rows.responses);
            sums.extent.merge(Extent::of(&rows.responses));
            let weighted = rows.responses.iter().zip(&rows.priors);
            sums.saturated += match response.trials_of(batch) {
                Some(trials) => {
                    weighted.zip(trials).map(|((&y, prior), trials)| prior / trials * family.saturated(y, trials)).sum()
                }
                None if family.is_binomial() => 0.0,
                None => {
                    let tabulated = |y: f64| of_counts.get(y as usize).filter(|_| f64::from(y as u32) == y).copied();
                    weighted.map(|(&y, prior)| prior * tabulated(y).unwrap_or_else(|| family.saturated(y, 1.0))).sum()
                }
            };
            Ok(())
        };
        let merge = |all: &mut Self, some: Self| {
            all.weight += some.weight;
            all.sum += some.sum;
            all.extent.merge(some.extent);
            all.saturated += some.saturated;
        };
        let columns: Vec<_> =
            response.columns().chain(weights.iter().flat_map(|weights| weights.expression.columns())).collect();
        sample.table.reduce(Pass::named("summing responses").reading(&columns), Self::default, add, merge)
    }

    /// As R has it: a gamma's shape is the weights' sum over the deviance.
    fn log_likelihood(&self, family: Family, deviance: f64) -> f64 {
        if family.has_known_dispersion() {
            return self.saturated - deviance / 2.0;
        }
        let shape = self.weight / deviance;
        self.saturated + self.weight * (shape * shape.ln() - shape - ln_gamma(shape) - 0.5)
    }
}
