//! The rows that a picture shows: all of them, or an even sample together with the extremes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::diagnostic::Result;
use crate::fit::{Fit, Work};
use crate::inference::Scale;
use crate::numeric::vector;
use crate::table::{Batch, Origin, Sweep};

const SAMPLED: usize = 60_000;
/// How many of the most extreme rows are kept, in each direction of each measure.
pub const EXTREMES: usize = 100;
/// And how many of those one block may give, which bounds the work where the rows are sorted.
const PER_BLOCK: usize = 16;
const MEASURES: usize = 10;

#[derive(Clone, Copy)]
pub struct Row {
    pub origin: Origin,
    /// The one predictor, if there is only one.
    pub x: f64,
    pub fitted: f64,
    pub residual: f64,
    pub weighted_residual: f64,
    pub standardized: f64,
    pub leverage: f64,
    pub cooks_distance: f64,
    /// How many rows this one stands for; zero for an extreme that is outside the sample.
    pub weight: f64,
}

#[derive(Default)]
struct Picker {
    work: Work,
    measures: [Vec<f64>; 5],
    /// For each measure, the most extreme values that this thread has met.
    records: [BinaryHeap<Reverse<i64>>; MEASURES],
}

/// In row order.
pub fn pick_rows(fit: &Fit, scale: Scale, predictor: Option<usize>) -> Result<Vec<Row>> {
    let (sample, layout) = (fit.sample, fit.sample.layout());
    let stride = if sample.rows() <= SAMPLED { 1 } else { sample.rows().div_ceil(SAMPLED) | 1 };
    let add = |(rows, extremes): &mut (Vec<Row>, Vec<(usize, i64, Row)>), picker: &mut Picker, batch: &mut Batch| {
        let Picker { work, measures: [fitted, residuals, standardized, leverages, distances], records } = picker;
        fit.weighting.load_residuals(sample, &fit.solution.coefficients, batch, work);
        if fit.is_perfect() {
            work.residuals.fill(0.0);
        }
        fit.orthonormalize(work);
        work.q.row_squares(leverages);
        vector::combine(leverages, &work.roots, |leverage, root| leverage * root * root);
        work.x.block.combine(layout, &fit.solution.coefficients, sample.response.shift, fitted);
        [&mut *residuals, standardized, distances].into_iter().for_each(|values| values.clone_from(&work.residuals));
        vector::combine(residuals, &work.roots, |residual, root| residual / root);
        vector::combine(standardized, leverages, move |residual, leverage| {
            scale.influence(residual, leverage).standardized
        });
        distances.clone_from(standardized);
        vector::combine(distances, leverages, move |standardized, leverage| {
            scale.cooks_distance(standardized, leverage)
        });
        let x = predictor.map_or(&fitted[..], |column| batch.column(column));
        let row = |at: usize, weight: usize| Row {
            origin: batch.origin(at),
            x: x[at],
            fitted: fitted[at],
            residual: residuals[at],
            weighted_residual: work.residuals[at],
            standardized: standardized[at],
            leverage: leverages[at],
            cooks_distance: distances[at],
            weight: weight as f64,
        };
        // A start that varies keeps the sample from falling into step with the data.
        let start = (batch.origin(0).line().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % stride;
        rows.extend((start..batch.rows()).step_by(stride).map(|at| row(at, stride)));
        let both_ways =
            [x, fitted, residuals, standardized].into_iter().flat_map(|values| [(values, 1.0), (values, -1.0)]);
        for (measure, (values, sign)) in
            both_ways.chain([(&leverages[..], 1.0), (&distances[..], 1.0)]).enumerate().filter(|_| stride > 1)
        {
            extremes.extend(
                new_records(&mut records[measure], values, sign)
                    .into_iter()
                    .map(|(rank, at)| (measure, rank, row(at, 0))),
            );
        }
        Ok(())
    };
    let (mut rows, mut extremes) = (Vec::new(), Vec::new());
    let keep_most_extreme = |extremes: &mut Vec<(usize, i64, Row)>| {
        extremes.sort_by_key(|extreme| (extreme.0, Reverse(extreme.1)));
        *extremes =
            extremes.chunk_by(|a, b| a.0 == b.0).flat_map(|measure| measure.iter().take(EXTREMES)).copied().collect();
    };
    sample.table.fold(Sweep::named("plotting"), Default::default, add, |(some, some_extremes)| {
        rows.extend(some);
        extremes.extend(some_extremes);
        if extremes.len() > 8 * MEASURES * EXTREMES {
            keep_most_extreme(&mut extremes);
        }
        Ok(())
    })?;
    keep_most_extreme(&mut extremes);
    rows.extend(extremes.into_iter().map(|extreme| extreme.2));
    rows.sort_by_key(|row| row.origin);
    rows.dedup_by_key(|row| row.origin);
    Ok(rows)
}

/// The places of those `values` that, times `sign`, are among the highest so far, each with a key that sorts as they do.
fn new_records(records: &mut BinaryHeap<Reverse<i64>>, values: &[f64], sign: f64) -> Vec<(i64, usize)> {
    // Its own inverse.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let least = records
        .peek()
        .filter(|_| records.len() == EXTREMES)
        .map_or(f64::NEG_INFINITY, |least| f64::from_bits(flip(least.0) as u64));
    if !vector::any(values, move |value| sign * value > least) {
        return Vec::new();
    }
    let mut found: Vec<_> = (0..values.len())
        .filter(|&at| sign * values[at] > least)
        .map(|at| (flip((sign * values[at]).to_bits() as i64), at))
        .collect();
    if found.len() > PER_BLOCK {
        found.select_nth_unstable_by_key(PER_BLOCK, |&(rank, at)| (Reverse(rank), at));
        found.truncate(PER_BLOCK);
        found.sort_unstable_by_key(|entry| entry.1);
    }
    records.extend(found.iter().map(|entry| Reverse(entry.0)));
    while records.len() > EXTREMES {
        records.pop();
    }
    found
}
