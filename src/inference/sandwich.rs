//! The meat of each sandwich. In orthonormal coordinates the bread is the identity, and each meat is Σ ssᵀ
//! over scores s = q·e that are taken row by row, summed by cluster, or summed over a moving window.

use super::CovarianceKind;
use super::influence::is_unit_leverage;
use crate::diagnostic::{Error, Result};
use crate::fit::{Fit, Work};
use crate::numeric::{Block, ClusterSums, Gram, Meat, Scalar, ScoreProducts, WindowSums, vector};
use crate::table::{Batch, Sweep};

/// The scores of least squares add up to zero, so their computed sum measures the rounding in the fit.
/// A variance must clear it by this factor to count.
const IMBALANCE_MARGIN: f64 = 4.0;

/// A meat, and the standard deviation that rounding alone would give a unit vector under it.
pub struct Filling {
    pub meat: Meat,
    pub noise: f64,
}

/// Σ qqᵀ over the rows of leverage 1, whose variance nothing estimates.
pub struct UnitLeverages {
    pub products: Meat,
    pub rows: usize,
}

/// The meat's sums in one precision, and the length of the sum of the scores.
struct Summed<T> {
    products: ScoreProducts<T>,
    imbalance: f64,
}

/// The noise of a meat with that `trace`, in which each row counts `repeats` times.
fn noise(fit: &Fit, imbalance: f64, repeats: usize, trace: f64) -> f64 {
    let of_residuals = IMBALANCE_MARGIN * imbalance + fit.solution.residual_noise(fit.sample.rows());
    of_residuals * (repeats as f64).sqrt() + fit.solution.coordinate_error() * trace.sqrt()
}

impl Summed<f64> {
    /// These sums if doubles are enough for them, and otherwise those that `precisely` makes.
    fn or_precisely(self, fit: &Fit, repeats: usize, precisely: impl FnOnce() -> Result<Meat>) -> Result<Filling> {
        let noise = noise(fit, self.imbalance, repeats, self.products.trace());
        let meat = if self.products.is_well_conditioned(noise) { Meat::Doubles(self.products) } else { precisely()? };
        Ok(Filling { meat, noise })
    }
}

/// White's meat, with each residual corrected for its leverage under hc2 and hc3.
pub fn independent(fit: &Fit, kind: CovarianceKind) -> Result<(Filling, Option<UnitLeverages>)> {
    let (summed, unit_leverages) = sum_rows::<f64>(fit, kind)?;
    let filling = summed.or_precisely(fit, 1, || Ok(Meat::DoubleDoubles(sum_rows(fit, kind)?.0.products)))?;
    Ok((filling, unit_leverages))
}

struct RowSums<T> {
    scores: Vec<f64>,
    products: Gram<T>,
    unit_products: Option<Gram<f64>>,
    unit_rows: usize,
}

fn sum_rows<T: Scalar>(fit: &Fit, kind: CovarianceKind) -> Result<(Summed<T>, Option<UnitLeverages>)> {
    let layout = fit.solution.basis.layout();
    let new = || RowSums {
        scores: vec![0.0; layout.columns()],
        products: Gram::new(&layout, 0),
        unit_products: None,
        unit_rows: 0,
    };
    let add = |sums: &mut RowSums<T>, work: &mut Work, batch: &mut Batch| {
        fit.load(batch, work);
        fit.orthonormalize(work);
        work.q.add_products(&layout, &work.residuals, &mut sums.scores);
        if matches!(kind, CovarianceKind::Hc2 | CovarianceKind::Hc3) {
            work.q.row_squares(&mut work.spare);
            if vector::any(&work.spare, is_unit_leverage) {
                let marks: Vec<_> = work.spare.iter().map(|&leverage| f64::from(is_unit_leverage(leverage))).collect();
                work.q.scale_rows(&marks);
                sums.unit_products.get_or_insert_with(|| Gram::new(&layout, 0)).add(&work.q);
                sums.unit_rows += marks.iter().sum::<f64>() as usize;
                fit.orthonormalize(work);
            }
            let is_hc2 = kind == CovarianceKind::Hc2;
            let inflate = move |e: f64, h: f64| e / if is_hc2 { (1.0 - h).sqrt() } else { 1.0 - h };
            vector::combine(
                &mut work.residuals,
                &work.spare,
                move |e, h| if is_unit_leverage(h) { 0.0 } else { inflate(e, h) },
            );
        }
        work.q.scale_rows(&work.residuals);
        sums.products.add(&work.q);
        Ok(())
    };
    let merge = |all: &mut RowSums<T>, some: RowSums<T>| {
        vector::add_scaled(&mut all.scores, 1.0, &some.scores);
        all.products.merge(some.products);
        all.unit_rows += some.unit_rows;
        if let Some(products) = some.unit_products {
            all.unit_products.get_or_insert_with(|| Gram::new(&layout, 0)).merge(products);
        }
    };
    let sweep = Sweep::named("robust errors").with_heft(layout.gram_size());
    let sums = fit.sample.table.reduce(sweep, new, add, merge)?;
    let unit_leverages = sums.unit_products.map(|products| UnitLeverages {
        products: Meat::Doubles(products.assemble(&layout).into()),
        rows: sums.unit_rows,
    });
    let imbalance = vector::dot(&sums.scores, &sums.scores).sqrt();
    Ok((Summed { products: sums.products.assemble(&layout).into(), imbalance }, unit_leverages))
}

/// Shows `visit` the scores in row order, a block at a time, with the values of one column of the table.
/// Returns the length of their sum.
fn in_order(fit: &Fit, column: usize, mut visit: impl FnMut(&mut Block, &[f64]) + Send) -> Result<f64> {
    /// A block of about this many scores stays in cache while it is handed over.
    const SCORES_AT_ONCE: usize = 12_000;
    let layout = fit.solution.basis.layout();
    let score = |scores: &mut (Block, Vec<f64>), work: &mut Work, batch: &mut Batch| {
        fit.load(batch, work);
        fit.orthonormalize(work);
        work.q.scale_rows(&work.residuals);
        *scores = (std::mem::take(&mut work.q), batch.column(column).to_vec());
        Ok(())
    };
    let rows = (SCORES_AT_ONCE / (layout.dense.len() + 1)).max(256);
    let ones = vec![1.0; rows];
    let mut total = vec![0.0; layout.columns()];
    fit.sample.table.fold(
        Sweep::named("robust errors").in_blocks_of(rows),
        Default::default,
        score,
        |(mut scores, values)| {
            scores.add_products(&layout, &ones, &mut total);
            visit(&mut scores, &values);
            Ok(())
        },
    )?;
    Ok(vector::dot(&total, &total).sqrt())
}

/// Liang and Zeger's meat, and the number of clusters.
pub fn clustered(fit: &Fit) -> Result<(Filling, usize)> {
    let column = fit.sample.study.cluster.ok_or_else(|| Error::usage("clustered errors need --cluster"))?;
    let labelled = &fit.sample.table.schema.columns[column];
    let mut cluster_of_label = vec![None; labelled.labels.len()];
    let mut count = 0;
    let mut clusters = Vec::new();
    let mut sums = ClusterSums::new(&fit.solution.basis);
    let imbalance = in_order(fit, column, |scores, labels| {
        clusters.clear();
        for &label in labels {
            clusters.push(*cluster_of_label[label as u32 as usize].get_or_insert_with(|| {
                count += 1;
                count - 1
            }));
        }
        sums.add(scores, &clusters);
    })?;
    if count < 2 {
        let name = &labelled.name;
        return Err(Error::data(format!(
            "--cluster needs at least two clusters, but {name} has one value in the fitted rows"
        )));
    }
    let (meat, noise) = sums.meat(|trace| noise(fit, imbalance, 1, trace));
    Ok((Filling { meat, noise }, count as usize))
}

/// Newey and West's meat, times `lags` + 1.
pub fn autocorrelated(fit: &Fit, lags: usize) -> Result<Filling> {
    let window = lags + 1;
    sum_windows::<f64>(fit, window)?
        .or_precisely(fit, window, || Ok(Meat::DoubleDoubles(sum_windows(fit, window)?.products)))
}

fn sum_windows<T: Scalar>(fit: &Fit, window: usize) -> Result<Summed<T>> {
    let mut sums = WindowSums::new(&fit.solution.basis, window);
    let imbalance = in_order(fit, 0, |scores, _| sums.add(scores))?;
    Ok(Summed { products: sums.finish(), imbalance })
}
