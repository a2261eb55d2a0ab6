//! Each row's weight: given by the user, or modelled, or both.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fit, Work};
use crate::design::{Frame, Matrix, Sample, Side, Weights};
use crate::diagnostic::Result;
use crate::numeric::{Block, Dependency, Extent, Layout, vector};
use crate::table::{Batch, Sweep};

/// What a variance model is linear in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    LogVariance,
    Sd,
    Variance,
}

impl Link {
    /// Turns the model's values into 1/sd, or NaN where they are no variance.
    fn to_roots(self, values: &mut [f64]) {
        match self {
            Self::LogVariance => vector::map(values, |value| vector::exp(-0.5 * value)),
            Self::Sd => vector::map(values, |sd| if sd > 0.0 { sd.recip() } else { f64::NAN }),
            Self::Variance => vector::map(values, |variance| variance.sqrt().recip()),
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
    pub fn of(ols: &Fit) -> Result<Self> {
        let (sample, coefficients) = (ols.sample, ols.solution.coefficients.clone());
        let add = |range: &mut Extent, work: &mut Work, batch: &mut Batch| {
            sample.matrix.fill(batch, &mut work.x, 0);
            work.x.block.combine(sample.layout(), &coefficients, sample.response.centre, &mut work.spare);
            range.merge(Extent::of(&work.spare));
            Ok(())
        };
        let range = sample.table.reduce(Sweep::named("fitted values"), Extent::default, add, Extent::merge)?;
        Ok(Self { coefficients, offset: sample.response.centre, range })
    }

    /// That of the unweighted fit to the same rows as `fit`.
    pub fn beside(fit: &Fit) -> Result<Self> {
        if fit.weighting.is_equal() { Self::of(fit) } else { Self::of(&Fit::new(fit.sample, Weighting::default())?) }
    }

    /// Fills in the batch's `fitted()` from its unweighted rows `x`.
    pub fn fill(&self, layout: &Layout, x: &Block, batch: &mut Batch, spare: &mut Vec<f64>) {
        x.combine(layout, &self.coefficients, self.offset, spare);
        let range = self.range;
        vector::combine(batch.fitted_mut(), spare, move |_, value| range.hold(value));
    }
}

#[derive(Debug, Clone)]
pub struct VarianceModel {
    pub matrix: Arc<Matrix>,
    /// For the centred columns.
    pub coefficients: Vec<f64>,
    pub link: Link,
    /// Among the columns in the fitted rows. Other rows have a variance only where these hold.
    pub dependencies: Vec<Dependency>,
    pub pilot: Option<Arc<Pilot>>,
}

impl VarianceModel {
    /// With coefficients of zero. `pilot` is needed if the terms use `fitted()`.
    pub fn new(side: &Side, sample: &Sample, link: Link, pilot: Option<Arc<Pilot>>) -> Result<Self> {
        let matrix = Matrix::build(side, &sample.table, &|batch: &mut Batch, frame: &mut Frame| {
            if let Some(pilot) = &pilot {
                sample.matrix.fill(batch, frame, 0);
                pilot.fill(sample.layout(), &frame.block, batch, &mut Vec::new());
            }
        })?;
        Ok(Self {
            coefficients: vec![0.0; matrix.layout.columns()],
            matrix: Arc::new(matrix),
            link,
            dependencies: Vec::new(),
            pilot,
        })
    }

    /// Fills `work.z`, with room for a response, once `work.x` holds the unweighted rows.
    pub fn fill(&self, mean: &Layout, batch: &mut Batch, work: &mut Work) {
        if let Some(pilot) = &self.pilot {
            pilot.fill(mean, &work.x.block, batch, &mut work.spare);
        }
        self.matrix.fill(batch, &mut work.z, 1);
    }
}

#[derive(Debug, Clone, Default)]
pub struct Weighting {
    pub known: Option<Arc<Weights>>,
    pub model: Option<VarianceModel>,
}

impl Weighting {
    /// The user's weights, if there are any.
    pub fn given(sample: &Sample) -> Self {
        Self { known: sample.study.weights.clone(), model: None }
    }

    pub fn is_equal(&self) -> bool {
        self.known.is_none() && self.model.is_none()
    }

    /// Fills `work.roots`, once `work.x` holds the unweighted rows.
    pub fn fill_roots(&self, mean: &Layout, batch: &mut Batch, work: &mut Work) {
        if let Some(model) = &self.model {
            model.fill(mean, batch, work);
            work.z.block.combine(&model.matrix.layout, &model.coefficients, 0.0, &mut work.roots);
            model.link.to_roots(&mut work.roots);
        }
        match (&self.known, &self.model) {
            (Some(known), Some(_)) => {
                known.roots(batch, &mut work.spare);
                vector::multiply(&mut work.roots, &work.spare);
            }
            (Some(known), None) => known.roots(batch, &mut work.roots),
            (None, None) => work.roots.clear(),
            (None, Some(_)) => {}
        }
    }

    /// Fills `work.x` with the rows of `batch`, each times the root of its weight.
    pub fn load(&self, sample: &Sample, batch: &mut Batch, work: &mut Work) {
        sample.fill(batch, &mut work.x);
        self.fill_roots(sample.layout(), batch, work);
        if !self.is_equal() {
            work.x.block.scale_rows(&work.roots);
        }
    }

    /// Fills `work.residuals` as [`Fit::load`] does, but leaves `work.x` unweighted, which is quicker.
    pub fn load_residuals(&self, sample: &Sample, coefficients: &[f64], batch: &mut Batch, work: &mut Work) {
        sample.fill(batch, &mut work.x);
        self.fill_roots(sample.layout(), batch, work);
        work.x.block.residuals(sample.layout(), coefficients, &mut work.residuals);
        vector::multiply(&mut work.residuals, &work.roots);
    }
}
