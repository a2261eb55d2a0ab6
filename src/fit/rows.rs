//! The one way from a batch of a table to the rows of a regression.

use super::FamilyRows;
use super::Weighting;
use super::projection::{Projection, ProjectionBuffers};
use crate::design::{Frame, Matrix, Response, Sample, least_squares_within};
use crate::diagnostic::Result;
use crate::numeric::{Block, Layout, Rounding, Solution, vector};
use crate::table::{Batch, Table};

/// What makes X, y and the weights from any rows, whether they were fitted or not.
#[derive(Clone, Copy)]
pub struct Regression<'a> {
    pub matrix: &'a Matrix,
    pub response: &'a Response,
    pub weighting: &'a Weighting,
    /// With absorbed effects, what is taken off X and y.
    pub projection: Option<&'a Projection>,
}

impl<'a> Regression<'a> {
    pub fn of(sample: &'a Sample, weighting: &'a Weighting) -> Self {
        Self { matrix: &sample.matrix, response: &sample.response, weighting, projection: None }
    }

    /// How far X and y may be from the truth.
    pub fn rounding(self) -> Rounding {
        let floors = self.projection.map_or_default(|projection| projection.errors(self.matrix.layout.columns() + 1));
        Rounding { floors, ..Rounding::of(&self.matrix.layout, self.response.magnification) }
    }

    /// The fitted values of the rows of `batch`, which were loaded into `frame`, with their offsets and effects.
    pub fn fitted(self, frame: &Frame, coefficients: &[f64], batch: &Batch, out: &mut Vec<f64>) {
        let centre = self.response.centre;
        if self.projection.is_none() {
            return frame.predict(&self.matrix.layout, coefficients, centre, out);
        }
        let mut responses = vec![0.0; batch.rows()];
        self.response.fill(batch, &mut responses);
        frame.block.residuals(&self.matrix.layout, coefficients, out);
        vector::combine(out, &responses, move |residual, response| response - residual + centre);
    }

    /// Weighted least squares on the rows of `table`.
    pub fn solve(self, table: &Table) -> Result<Solution> {
        least_squares_within(table, &self.matrix.layout, &self.rounding(), &|loader: &mut Loader, batch| {
            loader.weighted_rows(self, batch).x
        })
    }

    /// The same with each weight multiplied further. `reweight` is given the weighted residuals under
    /// `coefficients`, and replaces each by the root of its row's multiplier.
    pub fn solve_reweighted(
        self,
        table: &Table,
        coefficients: &[f64],
        reweight: impl Fn(&Batch, &mut [f64]) + Sync,
    ) -> Result<Solution> {
        least_squares_within(table, &self.matrix.layout, &self.rounding(), &|loader: &mut Loader, batch| {
            let (rows, residuals) = loader.weighted_rows_and_residuals(self, coefficients, batch);
            reweight(batch, residuals);
            rows.x.scale_rows(residuals);
            rows.x
        })
    }
}

/// The square root of each row's weight.
#[derive(Clone, Copy)]
pub enum Roots<'a> {
    /// Every weight is 1.
    Equal,
    Each(&'a [f64]),
}

impl Roots<'_> {
    /// Makes `out` the root of each of so many `rows`.
    pub fn write_out(self, rows: usize, out: &mut Vec<f64>) {
        out.clear();
        out.resize(rows, 1.0);
        self.weight(out);
    }

    /// Replaces each of `values` by `combine` of it and its row's root, unless all weights are 1.
    ///
    /// # Panics
    /// If there is not a value for each row.
    #[inline(always)]
    pub fn combine(self, values: &mut [f64], combine: impl Fn(f64, f64) -> f64) {
        if let Self::Each(roots) = self {
            assert_eq!(values.len(), roots.len());
            vector::combine(values, roots, combine);
        }
    }

    /// Multiplies each of `values` by its row's root.
    pub fn weight(self, values: &mut [f64]) {
        self.combine(values, |value, root| value * root);
    }
}

/// Some rows as the table has them, with their weights beside them.
pub struct Rows<'a> {
    /// X and y, both centred, and less any absorbed effects. y is also less any offset.
    pub mean: &'a mut Frame,
    /// Where the weights are modelled, the columns Z of that model, with room for a response.
    pub variance: Option<&'a mut Frame>,
    pub roots: Roots<'a>,
    /// Where y and the weights are the working ones of a family.
    pub family: Option<&'a FamilyRows>,
}

/// Some rows, each multiplied by the root of its weight.
pub struct WeightedRows<'a> {
    /// √w·X and √w·y.
    pub x: &'a mut Block,
    /// As for [`Rows`], and not weighted.
    pub variance: Option<&'a mut Frame>,
    pub roots: Roots<'a>,
}

impl<'a> Rows<'a> {
    fn weighted(self) -> WeightedRows<'a> {
        if let Roots::Each(roots) = self.roots {
            self.mean.block.scale_rows(roots);
        }
        WeightedRows { x: &mut self.mean.block, variance: self.variance, roots: self.roots }
    }
}

/// A thread's buffers for loading rows. What it returns borrows them, so nothing stale can be read.
#[derive(Default)]
pub struct Loader {
    buffers: RowBuffers,
    residuals: Vec<f64>,
}

impl Loader {
    pub fn rows(&mut self, of: Regression, batch: &Batch) -> Rows<'_> {
        self.buffers.load(of, batch)
    }

    pub fn weighted_rows(&mut self, of: Regression, batch: &Batch) -> WeightedRows<'_> {
        self.rows(of, batch).weighted()
    }

    /// With the weighted residuals √w·(y − X·coefficients). Leaving the rows unweighted is quicker.
    pub fn rows_and_residuals(
        &mut self,
        of: Regression,
        coefficients: &[f64],
        batch: &Batch,
    ) -> (Rows<'_>, &mut [f64]) {
        let rows = self.buffers.load(of, batch);
        rows.mean.block.residuals(&of.matrix.layout, coefficients, &mut self.residuals);
        rows.roots.weight(&mut self.residuals);
        (rows, &mut self.residuals)
    }

    /// With √w·[X y]·`weights` in place of the residuals.
    pub fn weighted_rows_and_sums(
        &mut self,
        of: Regression,
        weights: &[f64],
        batch: &Batch,
    ) -> (WeightedRows<'_>, &mut [f64]) {
        let rows = self.buffers.load(of, batch).weighted();
        rows.x.combine(&Layout::dense(weights.len()), weights, 0.0, &mut self.residuals);
        (rows, &mut self.residuals)
    }

    /// With the weighted residuals.
    pub fn weighted_rows_and_residuals(
        &mut self,
        of: Regression,
        coefficients: &[f64],
        batch: &Batch,
    ) -> (WeightedRows<'_>, &mut [f64]) {
        let rows = self.buffers.load(of, batch).weighted();
        rows.x.residuals(&of.matrix.layout, coefficients, &mut self.residuals);
        (rows, &mut self.residuals)
    }
}

#[derive(Default)]
struct RowBuffers {
    mean: Frame,
    variance: Frame,
    given_roots: Vec<f64>,
    modelled_roots: Vec<f64>,
    projection: ProjectionBuffers,
    family: FamilyRows,
}

impl RowBuffers {
    fn load(&mut self, of: Regression, batch: &Batch) -> Rows<'_> {
        of.matrix.fill(batch, &mut self.mean, 1);
        match &of.weighting.working {
            Some(working) => {
                self.family.observe(of.response, of.weighting.given.as_deref(), batch);
                working.linearize(&of.matrix.layout, batch, &mut self.family, &mut self.mean, &mut self.modelled_roots);
            }
            None => of.response.fill(batch, self.mean.block.response_mut()),
        }
        self.mean.subtract_offset();
        if let Some(projection) = of.projection {
            projection.subtract(batch, &mut self.projection, &mut self.mean.block);
        }
        if of.weighting.working.is_some() {
            let roots = Roots::Each(&self.modelled_roots);
            return Rows { mean: &mut self.mean, variance: None, roots, family: Some(&self.family) };
        }
        let given = match &of.weighting.given {
            Some(weights) => {
                weights.roots(batch, &mut self.given_roots);
                Roots::Each(&self.given_roots)
            }
            None => Roots::Equal,
        };
        let Some(model) = &of.weighting.model else {
            return Rows { mean: &mut self.mean, variance: None, roots: given, family: None };
        };
        model.matrix.fill(batch, &mut self.variance, 1);
        model.roots(&self.variance.block, &mut self.modelled_roots);
        given.weight(&mut self.modelled_roots);
        Rows {
            mean: &mut self.mean,
            variance: Some(&mut self.variance),
            roots: Roots::Each(&self.modelled_roots),
            family: None,
        }
    }
}
