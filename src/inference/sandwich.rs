//! The meat of each sandwich. In orthonormal coordinates the bread is the identity, and each meat is Σ ssᵀ
//! over scores s = q·e that are taken row by row, or summed over a moving window or a cluster.

use super::influence::is_unit_leverage;
use crate::design::KeyBuffers;
use crate::diagnostic::Result;
use crate::fit::{EffectBasis, EffectBuffers, Estimate, Loader, Loss, ScoreBuffers, Scores};
use crate::numeric::{Block, Gram, InverseEntries, Layout, Meat, Scalar, ScoreProducts, WindowSums, vector};
use crate::table::{Batch, Pass};

/// The scores of least squares add up to zero, so their computed sum measures the rounding in the fit.
/// A variance must clear it by this factor to count.
const IMBALANCE_MARGIN: f64 = 4.0;

/// A meat, before any small-sample factor.
pub struct Sandwich {
    pub meat: Meat,
    /// The standard deviation that rounding alone would give a unit vector under it.
    pub noise: f64,
    pub unit_leverages: Option<UnitLeverages>,
}

/// What a residual is divided by, for the pull of its own row's leverage h on the fit.
#[derive(Clone, Copy, PartialEq)]
pub enum LeverageCorrection {
    None,
    /// √(1 − h), as in hc2.
    Root,
    /// 1 − h, as in hc3.
    Full,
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
pub(super) fn noise(estimate: &Estimate, imbalance: f64, repeats: usize, trace: f64) -> f64 {
    let of_residuals = match estimate.loss {
        // These scores take two values, whatever the rounding, and need not add up to zero.
        Loss::Check(_) => 0.0,
        _ => IMBALANCE_MARGIN * imbalance + estimate.solution.residual_noise(estimate.observations()),
    };
    of_residuals * (repeats as f64).sqrt() + estimate.solution.coordinate_error() * trace.sqrt()
}

impl Summed<f64> {
    /// These sums if doubles are enough for them, and otherwise those that `precisely` makes.
    fn or_precisely(
        self,
        estimate: &Estimate,
        repeats: usize,
        precisely: impl FnOnce() -> Result<Meat>,
    ) -> Result<Sandwich> {
        let noise = noise(estimate, self.imbalance, repeats, self.products.trace());
        let meat = self.products.if_well_conditioned(noise).map_or_else(precisely, Ok)?;
        Ok(Sandwich { meat, noise, unit_leverages: None })
    }
}

/// White's meat. Under the check loss each score has a known size on average, which stands in for its own.
pub fn independent(estimate: &Estimate, correction: LeverageCorrection) -> Result<Sandwich> {
    if let Some(sandwich) = from_sparse_rows(estimate, correction)? {
        return Ok(sandwich);
    }
    let effects = if correction == LeverageCorrection::None { None } else { EffectBasis::of(estimate)? };
    let effects = effects.as_ref();
    let (summed, unit_leverages) = sum_rows::<f64>(estimate, correction, effects)?;
    let sandwich = summed
        .or_precisely(estimate, 1, || Ok(Meat::DoubleDoubles(sum_rows(estimate, correction, effects)?.0.products)))?;
    Ok(Sandwich { unit_leverages, ..sandwich })
}

/// Makes each of `residuals` what its row is multiplied by in the meat. `leverages` are only read for a `correction`.
fn to_sizes(
    estimate: &Estimate,
    correction: LeverageCorrection,
    batch: &Batch,
    leverages: &[f64],
    residuals: &mut [f64],
) {
    if correction != LeverageCorrection::None {
        let divisor = move |h: f64| if correction == LeverageCorrection::Root { (1.0 - h).sqrt() } else { 1.0 - h };
        vector::combine(residuals, leverages, move |e, h| if is_unit_leverage(h) { 0.0 } else { e / divisor(h) });
    }
    if let Loss::Check(check) = estimate.loss {
        vector::map(residuals, move |score| check.expected_size(score));
    }
    batch.frequencies().repeat_squared(residuals);
}

/// White's meat by way of the model's own columns; `None` unless that is quicker, and loses nothing that matters.
fn from_sparse_rows(estimate: &Estimate, correction: LeverageCorrection) -> Result<Option<Sandwich>> {
    /// Nearer to 1, a leverage needs more digits than the columns give it.
    const MOST_LEVERAGE: f64 = 1.0 - 1e-4;
    let layout = estimate.sample.layout();
    let basis = &estimate.solution.basis;
    let has_own_columns = estimate.stage.is_none() && estimate.projection.is_none();
    if !(has_own_columns && basis.has_sparse_rows(layout) && estimate.solution.is_in_doubles()) {
        return Ok(None);
    }
    let new = || RowSums::new(layout);
    let add = |sums: &mut RowSums<f64>,
               (loader, known, leverages): &mut (Loader, InverseEntries, Vec<f64>),
               batch: &Batch| {
        let Scores { coordinates: x, residuals, .. } = estimate.scores_in_columns(batch, loader);
        batch.frequencies().add_products(x, layout, residuals, &mut sums.scores);
        if correction != LeverageCorrection::None {
            basis.sparse_leverages(layout, x, known, leverages);
            sums.unit_rows += usize::from(vector::any(leverages, |leverage| leverage > MOST_LEVERAGE));
        }
        to_sizes(estimate, correction, batch, leverages, residuals);
        x.dense.truncate(layout.dense.len());
        x.scale_rows(residuals);
        sums.products.add(x);
        Ok(())
    };
    let pass = Pass::named("robust errors").accumulating(layout.gram_size());
    let sums = estimate.sample.table.reduce(pass, new, add, RowSums::merge)?;
    if sums.unit_rows > 0 {
        return Ok(None);
    }
    let products = ScoreProducts::from(basis.transform_products(&sums.products.assemble(layout)));
    let imbalance = basis.coordinates(sums.scores.into_iter().enumerate()).squared_length().sqrt();
    let noise = noise(estimate, imbalance, 1, products.trace());
    let meat = if products.is_evenly_spread() { products.if_well_conditioned(noise) } else { None };
    Ok(meat.map(|meat| Sandwich { meat, noise, unit_leverages: None }))
}

struct RowSums<T> {
    scores: Vec<f64>,
    products: Gram<T>,
    unit_products: Option<Gram<f64>>,
    unit_rows: usize,
}

impl<T: Scalar> RowSums<T> {
    fn new(layout: &Layout) -> Self {
        Self { scores: vec![0.0; layout.columns()], products: Gram::new(layout, 0), unit_products: None, unit_rows: 0 }
    }

    fn merge(&mut self, other: Self) {
        vector::add_scaled(&mut self.scores, 1.0, &other.scores);
        self.products.merge(other.products);
        self.unit_rows += other.unit_rows;
        match (&mut self.unit_products, other.unit_products) {
            (Some(all), Some(some)) => all.merge(some),
            (all, some) => *all = all.take().or(some),
        }
    }
}

fn sum_rows<T: Scalar>(
    estimate: &Estimate,
    correction: LeverageCorrection,
    effects: Option<&EffectBasis>,
) -> Result<(Summed<T>, Option<UnitLeverages>)> {
    let layout = estimate.solution.basis.layout();
    let new = || RowSums::new(&layout);
    let add = |sums: &mut RowSums<T>,
               (buffers, leverages, of_effects): &mut (ScoreBuffers, Vec<f64>, EffectBuffers),
               batch: &Batch| {
        let Scores { coordinates, residuals, roots } = estimate.scores(batch, buffers);
        batch.frequencies().add_products(coordinates, &layout, residuals, &mut sums.scores);
        if correction != LeverageCorrection::None {
            coordinates.row_squares(leverages);
            effects.iter().for_each(|effects| effects.add_leverages(batch, roots, of_effects, leverages));
            if vector::any(leverages, is_unit_leverage) {
                let marks: Vec<_> = leverages.iter().map(|&leverage| f64::from(is_unit_leverage(leverage))).collect();
                let mut marked = coordinates.clone();
                marked.scale_rows(&marks);
                sums.unit_products.get_or_insert_with(|| Gram::new(&layout, 0)).add(&marked);
                sums.unit_rows += marks.iter().sum::<f64>() as usize;
            }
        }
        to_sizes(estimate, correction, batch, leverages, residuals);
        coordinates.scale_rows(residuals);
        sums.products.add(coordinates);
        Ok(())
    };
    let pass = Pass::named("robust errors").accumulating(layout.gram_size());
    let sums = estimate.sample.table.reduce(pass, new, add, RowSums::merge)?;
    let unit_leverages = sums.unit_products.map(|products| UnitLeverages {
        products: Meat::Doubles(products.assemble(&layout).into()),
        rows: sums.unit_rows,
    });
    let imbalance = vector::dot(&sums.scores, &sums.scores).sqrt();
    Ok((Summed { products: sums.products.assemble(&layout).into(), imbalance }, unit_leverages))
}

/// Shows `visit` the scores in row order, each for all its row's copies, a block at a time, with what `label` made of those rows and their
/// coordinates. Returns the length of the scores' sum.
pub(super) fn in_order<Labels: Default + Send>(
    estimate: &Estimate,
    label: impl Fn(&Batch, &Block, &mut KeyBuffers) -> Labels + Sync,
    mut visit: impl FnMut(&mut Block, Labels) + Send,
) -> Result<f64> {
    /// A block of about this many scores stays in cache while it is handed over.
    const SCORES_AT_ONCE: usize = 12_000;
    let layout = estimate.solution.basis.layout();
    let score =
        |handed: &mut (Block, Labels, Vec<f64>), (buffers, keys): &mut (ScoreBuffers, KeyBuffers), batch: &Batch| {
            let Scores { coordinates, residuals, .. } = estimate.scores(batch, buffers);
            let labels = label(batch, coordinates, keys);
            batch.frequencies().repeat(residuals);
            let mut sums = vec![0.0; layout.columns()];
            coordinates.add_products(&layout, residuals, &mut sums);
            coordinates.scale_rows(residuals);
            *handed = (std::mem::take(coordinates), labels, sums);
            Ok(())
        };
    let rows = (SCORES_AT_ONCE / (layout.dense.len() + 1)).max(256).max(layout.columns());
    let mut total = vec![0.0; layout.columns()];
    let pass = Pass::named("robust errors").in_blocks_of(rows);
    estimate.sample.table.fold(pass, Default::default, score, |(mut scores, labels, sums)| {
        vector::add_scaled(&mut total, 1.0, &sums);
        visit(&mut scores, labels);
        Ok(())
    })?;
    Ok(vector::dot(&total, &total).sqrt())
}

/// The meat of the sums over each run of `window` rows of the table.
pub fn in_windows(estimate: &Estimate, window: usize) -> Result<Sandwich> {
    sum_windows::<f64>(estimate, window)?
        .or_precisely(estimate, window, || Ok(Meat::DoubleDoubles(sum_windows(estimate, window)?.products)))
}

fn sum_windows<T: Scalar>(estimate: &Estimate, window: usize) -> Result<Summed<T>> {
    let mut sums = WindowSums::new(&estimate.solution.basis, window);
    let imbalance = in_order(estimate, |_, _, _| (), |scores, ()| sums.add(scores))?;
    Ok(Summed { products: sums.finish(), imbalance })
}
