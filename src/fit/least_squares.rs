//! One least-squares solution from one pass, or from two where doubles are not enough.

use super::Weighting;
use crate::design::{Frame, Sample};
use crate::diagnostic::{Error, Result};
use crate::numeric::{Block, Bordered, Coordinates, DoubleDouble, Gram, Layout, Parameters, Scalar, Solution, vector};
use crate::table::{Batch, Sweep, Table};

/// A thread's buffers for one block.
#[derive(Default)]
pub struct Work {
    /// The model's columns and response.
    pub x: Frame,
    /// The columns of a second regression, such as that of the variance.
    pub z: Frame,
    /// `x` in orthonormal coordinates.
    pub q: Block,
    /// √weight; empty where all weights are equal.
    pub roots: Vec<f64>,
    /// √weight times the residual.
    pub residuals: Vec<f64>,
    pub spare: Vec<f64>,
}

/// Fills one of its buffers with the columns of a block and then its response, and returns that one.
pub type Fill<'a> = &'a (dyn for<'w> Fn(&mut Batch, &'w mut Work) -> &'w Block + Sync);

/// `response_magnification` is as those of the layout, for the response.
pub fn least_squares(table: &Table, layout: &Layout, response_magnification: f64, fill: Fill) -> Result<Solution> {
    // Below this many products, extra precision costs nothing that anyone could notice.
    const ALWAYS_PRECISE: usize = 50_000;
    let width = layout.columns() + 1;
    let mut magnifications = layout.magnifications.clone();
    magnifications.resize(layout.columns(), 1.0);
    magnifications.push(response_magnification);
    if table.rows() * width * width > ALWAYS_PRECISE {
        let gram = cross_product::<f64>(table, layout, fill)?;
        refuse_extremes(gram.squares())?;
        if let Some(solution) = Solution::quick(&gram, &magnifications) {
            return Ok(solution);
        }
    }
    let gram = cross_product::<DoubleDouble>(table, layout, fill)?;
    refuse_extremes(gram.squares().map(Scalar::rounded))?;
    let solution = Solution::precise(&gram, &magnifications);
    if !solution.squares.contains(&0.0) {
        return Ok(solution);
    }
    // Squares that underflow would pass for a column of zeros.
    let (mut batch, mut work) = (table.glimpse()?, Work::default());
    let dense = &fill(&mut batch, &mut work).dense;
    let vanishes = |index| {
        vector::any(dense.column(index), |value| value != 0.0)
            && vector::dot(dense.column(index), dense.column(index)) == 0.0
    };
    if (0..dense.count()).any(vanishes) { Err(extreme()) } else { Ok(solution) }
}

fn cross_product<T: Scalar>(table: &Table, layout: &Layout, fill: Fill) -> Result<Bordered<T>> {
    let add = |gram: &mut Gram<T>, work: &mut Work, batch: &mut Batch| {
        gram.add(fill(batch, work));
        Ok(())
    };
    let sweep = Sweep::named("fitting").with_heft(layout.gram_size());
    Ok(table.reduce(sweep, || Gram::new(layout, 1), add, Gram::merge)?.assemble(layout))
}

fn refuse_extremes(mut squares: impl Iterator<Item = f64>) -> Result<()> {
    if squares.all(|squares| squares == 0.0 || (1e-270..1e290).contains(&squares)) { Ok(()) } else { Err(extreme()) }
}

fn extreme() -> Error {
    Error::data(
        "a term, the response or a weight is too large or too small to be squared: beyond about 1e140 or 1e-135",
    )
    .help("change its units, as in I(x / 1e100)")
}

/// A weighted least-squares fit to a sample. OLS is the one without weights.
pub struct Fit<'a> {
    pub sample: &'a Sample<'a>,
    pub weighting: Weighting,
    pub solution: Solution,
    pub parameters: Parameters,
}

impl<'a> Fit<'a> {
    pub fn new(sample: &'a Sample<'a>, weighting: Weighting) -> Result<Self> {
        let solution = least_squares(&sample.table, sample.layout(), sample.response.magnification, &|batch, work| {
            weighting.load(sample, batch, work);
            &work.x.block
        })?;
        if solution.rank() == 0 {
            return Err(Error::data("every column of the model is zero in the fitted rows"));
        }
        let parameters = sample.matrix.parameters(&solution, sample.response.centre);
        Ok(Self { sample, weighting, solution, parameters })
    }

    /// The reported coefficient of `column`; NaN if it is cut.
    pub fn estimate(&self, column: usize) -> f64 {
        self.parameters
            .coefficient(column)
            .map_or(f64::NAN, |contrast| contrast.estimate(|column| self.solution.coefficient(column)))
    }

    /// The coordinates of a column of ones, if the model's columns span one.
    pub fn constant(&self) -> Result<Option<Coordinates>> {
        let sample = self.sample;
        if let Some(columns) = &sample.matrix.constant {
            return Ok(Some(self.solution.coordinates_of(columns)));
        }
        // The data may make one, as shares that add up to 1 do.
        let ones = least_squares(&sample.table, sample.layout(), 1.0, &|batch, work| {
            self.weighting.load(sample, batch, work);
            let response = work.x.block.response_mut();
            response.fill(1.0);
            vector::multiply(response, &work.roots);
            &work.x.block
        })?;
        let is_spanned = ones.residual_squares == 0.0 && ones.rank() == self.solution.rank();
        Ok(is_spanned.then_some(ones.effects))
    }

    /// Fills `work` with the weighted rows of `batch` and their weighted residuals.
    pub fn load(&self, batch: &mut Batch, work: &mut Work) {
        self.weighting.load(self.sample, batch, work);
        work.x.block.residuals(self.sample.layout(), &self.solution.coefficients, &mut work.residuals);
        if self.is_perfect() {
            work.residuals.fill(0.0);
        }
    }

    /// Fills `work.q` from the loaded rows.
    pub fn orthonormalize(&self, work: &mut Work) {
        self.solution.basis.transform(self.sample.layout(), &work.x.block, &mut work.q);
    }

    /// Whether the residuals are only rounding error.
    pub fn is_perfect(&self) -> bool {
        self.solution.residual_squares == 0.0 || self.df_resid() == 0
    }

    pub fn df_resid(&self) -> usize {
        self.sample.rows() - self.solution.rank()
    }

    /// The residual standard error; NaN without degrees of freedom.
    pub fn sigma(&self) -> f64 {
        if self.df_resid() == 0 { f64::NAN } else { (self.solution.residual_squares / self.df_resid() as f64).sqrt() }
    }

    /// `log_weights` is Σ ln(weight). If the scale is known, a row of weight 1 has variance 1.
    pub fn log_likelihood(&self, log_weights: f64, is_scale_known: bool) -> f64 {
        let rows = self.sample.rows() as f64;
        let squares = self.solution.residual_squares;
        let variance = if is_scale_known { 1.0 } else { squares / rows };
        0.5 * (log_weights - rows * (std::f64::consts::TAU * variance).ln() - squares / variance)
    }
}
