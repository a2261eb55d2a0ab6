//! The log-likelihood and its gradient in whitened coordinates: zero is the point estimate, and each
//! coordinate has a posterior standard deviation near 1. The mean's come first, then the variance's.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use crate::diagnostic::Result;
use crate::fit::{Estimate, Loader, VarianceModel};
use crate::numeric::{Basis, Block, vector, vectorized};
use crate::runtime::{StoreWriter, Stored};
use crate::table::{Batch, Pass};

/// Keeps the curvature along the scale positive where sigma is far above its estimate.
const LEAST_CURVATURE: f64 = 0.1;
/// Rows handled at once.
const STRIP: usize = 32;
/// Partial sums kept for each coordinate of the gradient.
const LANES: usize = 8;
type Strip = [f64; STRIP];

pub enum Likelihood {
    /// Needs no rows: the sum of squares is the least one plus the squared distance from the estimate.
    /// With ln σ = ln σ̂ + `step`·g, this includes the Jacobian that makes σ itself flat.
    Constant { rows: f64, df: f64, step: f64 },
    /// Each strip holds its rows' weighted residuals, then their mean columns, then their variance columns.
    /// The first two count each copy of a repeated row. `repeats` has what the further copies add to each of the last.
    Modelled { strips: Vec<Stored>, repeats: Vec<f64>, means: usize, step: f64 },
}

/// One chain's scratch space.
#[derive(Default, Clone)]
pub struct LikelihoodBuffers {
    spilled: Vec<u64>,
    sums: Vec<[f64; LANES]>,
}

impl Likelihood {
    /// `estimate` is weighted by `model`, whose dense columns `basis` makes orthonormal. No columns are collinear.
    pub fn modelled(estimate: &Estimate, model: &VarianceModel, basis: &Basis) -> Result<Self> {
        let table = &estimate.sample.table;
        let means = estimate.rank();
        let mean_basis = estimate.solution.basis.written_out(means);
        let add = |(strips, repeats): &mut (Vec<Strip>, Vec<f64>),
                   (loader, mean, variance): &mut (Loader, Block, Block),
                   batch: &Batch| {
            let (rows, residuals) =
                loader.weighted_rows_and_residuals(estimate.regression(), &estimate.solution.coefficients, batch);
            mean_basis.transform(estimate.sample.layout(), rows.x, mean);
            basis.transform(&model.matrix.layout, &rows.variance.expect("the weights are modelled").block, variance);
            if let Some(frequencies) = batch.frequencies().each() {
                batch.frequencies().repeat_squared(residuals);
                (0..means).for_each(|index| batch.frequencies().repeat_squared(mean.dense.column_mut(index)));
                for (index, sum) in repeats.iter_mut().enumerate() {
                    *sum += vector::sum_pairs(variance.dense.column(index), frequencies, |z, count| z * (count - 1.0));
                }
            }
            let mut columns = vec![&*residuals];
            columns.extend((0..means).map(|index| mean.dense.column(index)));
            columns.extend((0..basis.rank()).map(|index| variance.dense.column(index)));
            // Rows of zeros, which pad the last strip, add nothing.
            for start in (0..batch.rows()).step_by(STRIP) {
                for column in &columns {
                    strips.push(std::array::from_fn(|row| column.get(start + row).copied().unwrap_or(0.0)));
                }
            }
            Ok(())
        };
        let store = table.runtime.store();
        let mut writer = StoreWriter::default();
        let mut strips = Vec::new();
        let zeros = || vec![0.0; basis.rank()];
        let mut repeats = zeros();
        table.fold(
            Pass::named("preparing"),
            || (Vec::new(), zeros()),
            add,
            |(some, of_repeats)| {
                vector::add_scaled(&mut repeats, 1.0, &of_repeats);
                strips.push(writer.put(&store, bytemuck::cast_slice(&some))?);
                Ok(())
            },
        )?;
        Ok(Self::Modelled { strips, repeats, means, step: (2.0 * estimate.observations() as f64).sqrt().recip() })
    }

    /// Up to a constant. It overwrites `gradient`, and fails only if spilled rows cannot be read.
    pub fn log_density(&self, position: &[f64], gradient: &mut [f64], buffers: &mut LikelihoodBuffers) -> Result<f64> {
        match self {
            &Self::Constant { rows, df, step } => {
                let means = position.len() - 1;
                let z = &position[..means];
                let log_ratio = step * position[means];
                let precision = (-2.0 * log_ratio).exp();
                let squares = precision * (df + vector::dot(z, z));
                for (slope, z) in gradient.iter_mut().zip(z) {
                    *slope = -precision * z;
                }
                gradient[means] = step * (squares - (rows - 1.0));
                Ok(-(rows - 1.0) * log_ratio - 0.5 * squares)
            }
            Self::Modelled { strips, repeats, means, .. } => {
                buffers.sums.clear();
                buffers.sums.resize(position.len() + 1, [0.0; LANES]);
                for stored in strips {
                    let bytes = stored.load(&mut buffers.spilled)?;
                    add_strips(bytemuck::cast_slice(bytes), position, *means, &mut buffers.sums);
                }
                for (slope, sums) in gradient.iter_mut().zip(&buffers.sums[1..]) {
                    *slope = sums.iter().sum();
                }
                vector::add_scaled(&mut gradient[*means..], -FRAC_1_SQRT_2, repeats);
                Ok(-0.5 * buffers.sums[0].iter().sum::<f64>()
                    - FRAC_1_SQRT_2 * vector::dot(repeats, &position[*means..]))
            }
        }
    }

    /// The coordinate that scales every row's standard deviation, and by how much it moves their logarithm.
    pub fn scale(&self, dimension: usize) -> (usize, f64) {
        match *self {
            Self::Constant { step, .. } => (dimension - 1, step),
            Self::Modelled { means, step, .. } => (means, step),
        }
    }

    /// The curvature along each coordinate, roughly, and always positive.
    pub fn curvature(&self, position: &[f64]) -> Vec<f64> {
        let (means, step) = self.scale(position.len());
        let distance_squared = vector::dot(&position[..means], &position[..means]);
        let precision = (-2.0 * step * position[means]).exp();
        let mut curvature = vec![1.0; position.len()];
        curvature[..means].fill(precision);
        curvature[means] = (precision * (1.0 + 2.0 * step * step * distance_squared)).max(LEAST_CURVATURE);
        curvature
    }
}

/// With e = r − Qz and η = √2·Zg, adds η + e²·exp(−η) to `sums[0]` and the gradient of minus half of that to the rest.
fn add_strips(strips: &[Strip], position: &[f64], means: usize, sums: &mut [[f64; LANES]]) {
    #[inline(always)]
    fn combine(mut total: Strip, columns: &[Strip], factors: &[f64], scale: f64) -> Strip {
        for (column, factor) in columns.iter().zip(factors) {
            for row in 0..STRIP {
                total[row] = (scale * factor).mul_add(column[row], total[row]);
            }
        }
        total
    }
    #[inline(always)]
    fn add_products(sums: &mut [[f64; LANES]], columns: &[Strip], values: &Strip) {
        for (sums, column) in sums.iter_mut().zip(columns) {
            let mut running = *sums;
            for (column, values) in column.as_chunks::<LANES>().0.iter().zip(values.as_chunks::<LANES>().0) {
                for lane in 0..LANES {
                    running[lane] = column[lane].mul_add(values[lane], running[lane]);
                }
            }
            *sums = running;
        }
    }
    vectorized!(for strip in strips.chunks_exact(position.len() + 1) {
        let (mean_columns, variance_columns) = strip[1..].split_at(means);
        let residuals = combine(strip[0], mean_columns, &position[..means], -1.0);
        let log_variances = combine([0.0; STRIP], variance_columns, &position[means..], SQRT_2);
        // The steps of an exponential wait for each other, so it has a loop of its own, two at a time.
        let mut precisions = [0.0; STRIP];
        for row in 0..STRIP / 2 {
            precisions[row] = vector::exp(-log_variances[row]);
            precisions[row + STRIP / 2] = vector::exp(-log_variances[row + STRIP / 2]);
        }
        let (mut weighted, mut excess, mut deviance) = ([0.0; STRIP], [0.0; STRIP], [0.0; STRIP]);
        for row in 0..STRIP {
            weighted[row] = residuals[row] * precisions[row];
            excess[row] = (weighted[row] * residuals[row] - 1.0) * FRAC_1_SQRT_2;
            deviance[row] = weighted[row].mul_add(residuals[row], log_variances[row]);
        }
        add_products(&mut sums[..1], &[[1.0; STRIP]], &deviance);
        add_products(&mut sums[1..], mean_columns, &weighted);
        add_products(&mut sums[1 + means..], variance_columns, &excess);
    })
}
