//! Each row's weight: given by the user, or modelled, or both.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Estimate;
use super::working::Working;
use crate::design::{FITTED, Frame, Matrix, Sample, Side, Weights};
use crate::diagnostic::Result;
use crate::numeric::{Block, Dependency, Extent, vector};
use crate::table::{Batch, Pass};

/// A row's weight is the product of whichever of these there are.
#[derive(Debug, Clone, Default)]
pub struct Weighting {
    pub given: Option<Arc<Weights>>,
    pub model: Option<VarianceModel>,
    /// For a generalized linear model, which also replaces the response.
    pub working: Option<Arc<Working>>,
}

impl Weighting {
    pub fn new(given: Option<Arc<Weights>>, model: Option<VarianceModel>) -> Self {
        Self { given, model, working: None }
    }

    /// Whether every weight is 1.
    pub fn is_equal(&self) -> bool {
        self.given.is_none() && self.model.is_none() && self.working.is_none()
    }

    /// Whether there are weights, and all come from the user.
    pub fn is_only_given(&self) -> bool {
        self.given.is_some() && self.model.is_none() && self.working.is_none()
    }

    /// Gives `batch`, which need not be from the fitted rows, its `fitted()` if the weights depend on that.
    /// `mean` is the model's matrix, and `frame` is scratch space.
    pub fn derive_fitted(&self, mean: &Matrix, batch: &mut Batch, frame: &mut Frame) {
        let Some(pilot) = self.model.as_ref().and_then(|model| model.pilot.as_ref()) else { return };
        let mut values = Vec::new();
        pilot.values(mean, batch, frame, &mut values);
        let range = pilot.range;
        vector::combine(batch.derived_mut(FITTED + 1).column_mut(FITTED), &values, move |_, value| range.hold(value));
    }
}

/// What a variance model is linear in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    LogVariance,
    Sd,
    Variance,
}

/// A variance for each row, from the linear predictor Z·coefficients.
#[derive(Debug, Clone)]
pub struct VarianceModel {
    pub matrix: Arc<Matrix>,
    /// For the centred columns.
    pub coefficients: Vec<f64>,
    pub link: Link,
    /// Among the columns in the fitted rows. Other rows have a variance only where these hold.
    pub dependencies: Vec<Dependency>,
    /// If the terms use `fitted()`.
    pub pilot: Option<Arc<Pilot>>,
}

impl VarianceModel {
    /// With coefficients of zero. If the terms use `fitted()`, then `sample` and `pilot` are from [`Pilot::derive`].
    pub fn new(terms: &Side, sample: &Sample, link: Link, pilot: Option<Arc<Pilot>>) -> Result<Self> {
        let matrix = Matrix::build(terms, &sample.table)?;
        let coefficients = vec![0.0; matrix.layout.columns()];
        let pilot = pilot.filter(|_| terms.uses_fitted());
        Ok(Self { matrix: Arc::new(matrix), coefficients, link, dependencies: Vec::new(), pilot })
    }

    /// The linear predictor for the rows `z`.
    pub fn predict(&self, z: &Block, out: &mut Vec<f64>) {
        z.combine(&self.matrix.layout, &self.coefficients, 0.0, out);
    }

    /// One over the standard deviation of each of the rows `z`, or NaN where the model gives no variance.
    pub(super) fn roots(&self, z: &Block, out: &mut Vec<f64>) {
        self.predict(z, out);
        match self.link {
            Link::LogVariance => vector::map(out, |value| vector::exp(-0.5 * value)),
            Link::Sd => vector::map(out, |sd| if sd > 0.0 { sd.recip() } else { f64::NAN }),
            Link::Variance => vector::map(out, |variance| variance.sqrt().recip()),
        }
    }
}

/// The OLS fit whose values `fitted()` stands for.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Pilot {
    pub coefficients: Vec<f64>,
    pub offset: f64,
    /// New rows are held within this.
    pub range: Extent,
}

impl Pilot {
    /// The sample of `estimate` with `fitted()` as a derived column, and the unweighted fit that gives it.
    pub fn derive(estimate: &Estimate) -> Result<(Arc<Sample>, Arc<Self>)> {
        let sample = &estimate.sample;
        let coefficients = match estimate.weighting.is_equal() {
            true => estimate.solution.coefficients.clone(),
            false => Estimate::least_squares(sample.clone(), Weighting::default())?.solution.coefficients,
        };
        let mut pilot = Self { coefficients, offset: sample.response.centre, range: Extent::default() };
        let pass = Pass::named("fitted values");
        let table = sample
            .table
            .derive(pass, |frame: &mut Frame, batch, out| pilot.values(&sample.matrix, batch, frame, out))?;
        let add = |range: &mut Extent, (): &mut (), batch: &Batch| {
            range.merge(Extent::of(batch.derived(FITTED)));
            Ok(())
        };
        pilot.range = table.reduce(pass.reading(&[]), Extent::default, add, Extent::merge)?;
        Ok((Arc::new(Sample { table, ..Sample::clone(sample) }), Arc::new(pilot)))
    }

    /// As [`Self::derive`] if `terms` use `fitted()`, and otherwise just the sample.
    pub fn derive_for(terms: &Side, estimate: &Estimate) -> Result<(Arc<Sample>, Option<Arc<Self>>)> {
        if !terms.uses_fitted() {
            return Ok((estimate.sample.clone(), None));
        }
        Self::derive(estimate).map(|(sample, pilot)| (sample, Some(pilot)))
    }

    fn values(&self, mean: &Matrix, batch: &Batch, frame: &mut Frame, out: &mut Vec<f64>) {
        mean.fill(batch, frame, 0);
        frame.predict(&mean.layout, &self.coefficients, self.offset, out);
    }
}
