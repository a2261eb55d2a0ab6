//! Least squares without each fold of the rows, from one pass: the cross-products of the other folds add up to it.

use super::{Estimate, Loader, Model};
use crate::design::{FoldBuffers, Folds};
use crate::diagnostic::Result;
use crate::numeric::{Block, Gram, Solution};
use crate::table::{Batch, Pass};

/// Each thread holds a cross-product for every fold, of up to so many numbers in all.
const MOST_NUMBERS: usize = 1 << 22;

/// Deals the rows of a block to their folds.
#[derive(Default)]
struct FoldDealer {
    buffers: FoldBuffers,
    rows: Vec<Vec<u32>>,
    part: Block,
}

impl FoldDealer {
    /// Shows `visit` each fold that has rows in `batch`, with those rows of `block` and their places.
    fn deal(&mut self, folds: &Folds, batch: &Batch, block: &Block, mut visit: impl FnMut(usize, &Block, &[u32])) {
        folds.fill(batch, &mut self.buffers);
        self.rows.resize(folds.count, Vec::new());
        self.buffers.folds.iter().zip(0..).for_each(|(&fold, row)| self.rows[fold as usize].push(row));
        for (fold, rows) in self.rows.iter_mut().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            self.part.gather(block, rows);
            visit(fold, &self.part, rows);
            rows.clear();
        }
    }
}

/// The coefficients of a model without each fold.
pub struct LeaveOut<'a> {
    estimate: &'a Estimate,
    folds: &'a Folds,
    coefficients: Vec<Vec<f64>>,
}

/// A thread's buffers.
#[derive(Default)]
pub struct LeaveOutBuffers {
    loader: Loader,
    dealer: FoldDealer,
    repeated: Block,
    residuals: Vec<f64>,
}

impl<'a> LeaveOut<'a> {
    /// `None` unless `estimate` is least squares on columns that take nothing from the rows, and each fit has its
    /// rank and needs only doubles.
    pub fn new(estimate: &'a Estimate, folds: &'a Folds) -> Result<Option<Self>> {
        let sample = &estimate.sample;
        let layout = sample.layout();
        let size = folds.count * layout.gram_size();
        let is_fixed =
            sample.matrix.frozen.iter().chain([&sample.response.frozen]).all(|frozen| frozen.constants.is_empty());
        if !(matches!(estimate.model, Model::Ols | Model::Wls)
            && is_fixed
            && sample.absorbed.is_none()
            && size <= MOST_NUMBERS)
        {
            return Ok(None);
        }
        let empty = Gram::<f64>::new(layout, 1);
        let add = |grams: &mut Vec<Gram<f64>>, buffers: &mut LeaveOutBuffers, batch: &Batch| {
            let rows = buffers.loader.weighted_rows(estimate.regression(), batch);
            let block = batch.frequencies().repeated(rows.x, &mut buffers.repeated);
            buffers.dealer.deal(folds, batch, block, |fold, part, _| grams[fold].add(part));
            Ok(())
        };
        let merge =
            |all: &mut Vec<Gram<f64>>, some: Vec<_>| all.iter_mut().zip(some).for_each(|(all, some)| all.merge(some));
        let grams = sample.table.reduce(
            Pass::named("fitting folds").accumulating(size),
            || vec![empty.clone(); folds.count],
            add,
            merge,
        )?;
        // Taking a fold off the whole would leave rounding where a column has become zero.
        let mut others = vec![empty.clone(); folds.count];
        for order in [Vec::from_iter(0..folds.count), Vec::from_iter((0..folds.count).rev())] {
            let mut so_far = empty.clone();
            for fold in order {
                others[fold].merge(so_far.clone());
                so_far.merge(grams[fold].clone());
            }
        }
        let rounding = estimate.regression().rounding();
        let solve = |gram: &Gram<f64>| {
            let solution = Solution::quick(&gram.assemble(layout), &rounding)?;
            (solution.rank() == estimate.rank()).then_some(solution.coefficients)
        };
        Ok(others.iter().map(solve).collect::<Option<_>>().map(|coefficients| Self { estimate, folds, coefficients }))
    }

    /// The residual of each row of `batch` from the fit without its fold.
    pub fn errors(&self, batch: &Batch, buffers: &mut LeaveOutBuffers, out: &mut Vec<f64>) {
        let LeaveOutBuffers { loader, dealer, residuals, .. } = buffers;
        out.resize(batch.rows(), 0.0);
        dealer.deal(
            self.folds,
            batch,
            &loader.rows(self.estimate.regression(), batch).mean.block,
            |fold, part, rows| {
                part.residuals(self.estimate.sample.layout(), &self.coefficients[fold], residuals);
                rows.iter().zip(&*residuals).for_each(|(&row, &residual)| out[row as usize] = residual);
            },
        );
    }
}
