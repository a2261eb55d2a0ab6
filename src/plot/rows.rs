//! The rows that a picture shows: all of them, or a sample that favours the unusual ones.
//!
//! A long table is sampled twice over: evenly, and by priority (Duffield, Lund and Thorup 2007), where a
//! row's importance rises steeply with its distance from the crowd. Each row that is kept stands for one
//! over its chance of being kept, so densities stay true while the outskirts are shown row by row.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cloud;
use super::figure::{Layer, Point};
use crate::diagnostic::{Result, counted};
use crate::fit::Estimate;
use crate::inference::{Influence, ResidualScale, Surface};
use crate::numeric::{Moments, vector};
use crate::table::{Batch, Origin, Pass};

/// About this many rows are kept in each way.
const SAMPLED: usize = 30_000;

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
    /// How many rows this one stands for.
    pub weight: f64,
    pub is_in_even_sample: bool,
    importance: f64,
    priority: f64,
}

#[derive(Default)]
struct Ranking {
    rows: Influence,
    importances: Vec<f64>,
    priorities: Vec<f64>,
}

impl Ranking {
    /// `usual` has the moments of the fitted values and of the residuals. Distances are like squared z-scores,
    /// but that of a residual grows slowly in the tail, or heavy tails would take up the whole sample.
    fn rank(&mut self, origins: &[f64], usual: [Moments; 2], (mean_leverage, per_leverage): (f64, f64)) {
        let [fitted, residual] =
            usual.map(|own| (own.mean, Some(own.variance().recip()).filter(|per| per.is_finite()).unwrap_or(0.0)));
        let square = |value: f64, (mean, per_variance): (f64, f64)| (value - mean) * (value - mean) * per_variance;
        self.importances.clone_from(&self.rows.fitted);
        vector::combine(&mut self.importances, &self.rows.leverages, move |value, leverage| {
            square(value, fitted).max((leverage - mean_leverage) * per_leverage)
        });
        self.priorities.clone_from(&self.rows.residuals);
        vector::combine(&mut self.priorities, &self.rows.standardized, move |value, own| {
            square(value, residual).max(own * own)
        });
        vector::combine(&mut self.importances, &self.priorities, |across, up| {
            ((across + up.min(8.0 + 1.5 * up.sqrt())) * 0.25).max(1.0).powi(6)
        });
        self.priorities.clone_from(&self.importances);
        vector::combine(&mut self.priorities, origins, |importance, origin| importance / uniform(origin));
    }
}

/// A number in (0, 1] that depends on nothing but `seed`.
#[inline(always)]
fn uniform(seed: f64) -> f64 {
    let mixed = (seed.to_bits() ^ seed.to_bits() >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    2.0 - f64::from_bits((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 12 | 1_f64.to_bits())
}

/// In row order.
pub fn pick_rows(estimate: &Estimate, scale: ResidualScale, predictor: Option<usize>) -> Result<Vec<Row>> {
    let table = &estimate.sample.table;
    let mut sampled = Influence::default();
    sampled.fill(Surface::of(estimate), scale, &table.spot_sample()?);
    let usual = [Moments::of(&sampled.fitted), Moments::of(&sampled.residuals)];
    let stride = if table.rows() <= 2 * SAMPLED { 1 } else { table.rows().div_ceil(SAMPLED) | 1 };
    let (count, rank) = (table.rows() as f64, estimate.rank() as f64);
    // The priority to beat only rises, so a thread that sees it late merely passes on a few rows too many.
    let bar = AtomicU64::new((stride as f64).to_bits());
    let add = |rows: &mut Vec<Row>, own: &mut Ranking, batch: &Batch| {
        own.rows.fill(Surface::of(estimate), scale, batch);
        own.rank(batch.origins(), usual, (rank / count, 1.5 * count / rank.sqrt()));
        let x = predictor.map_or(&own.rows.fitted[..], |column| batch.column(column));
        // A start that varies keeps the even sample from falling into step with the data.
        let (start, bar) =
            ((uniform(-batch.origins()[0]) * stride as f64) as usize % stride, f64::from_bits(bar.load(Relaxed)));
        let mut places: Vec<_> = (start..batch.rows()).step_by(stride).collect();
        for (run, priorities) in
            own.priorities.chunks(64).enumerate().filter(|(_, run)| vector::any(run, move |priority| priority > bar))
        {
            places.extend((0..priorities.len()).filter(|&at| priorities[at] > bar).map(|at| 64 * run + at));
        }
        places.sort_unstable();
        places.dedup();
        rows.extend(places.into_iter().map(|at| Row {
            origin: batch.origin(at),
            x: x[at],
            fitted: own.rows.fitted[at],
            residual: own.rows.residuals[at],
            weighted_residual: own.rows.weighted[at],
            standardized: own.rows.standardized[at],
            leverage: own.rows.leverages[at],
            weight: 1.0,
            is_in_even_sample: at % stride == start,
            importance: own.importances[at],
            priority: own.priorities[at],
        }));
        Ok(())
    };
    let raise_bar = |rows: &mut Vec<Row>| {
        let mut priorities: Vec<_> = rows.iter().map(|row| row.priority).collect();
        if priorities.len() > SAMPLED {
            // Positive doubles sort as their bits do.
            bar.fetch_max(priorities.select_nth_unstable_by(SAMPLED, |a, b| b.total_cmp(a)).1.to_bits(), Relaxed);
        }
        let bar = f64::from_bits(bar.load(Relaxed));
        rows.retain(|row| row.is_in_even_sample || row.priority > bar);
        bar
    };
    let mut rows = Vec::new();
    table.fold(Pass::named("plotting"), Vec::new, add, |some| {
        rows.extend(some);
        if rows.len() > 3 * SAMPLED {
            raise_bar(&mut rows);
        }
        Ok(())
    })?;
    let bar = raise_bar(&mut rows);
    for row in &mut rows {
        row.weight = (1.0 - (1.0 - (stride as f64).recip()) * (1.0 - row.importance / bar).max(0.0)).recip();
    }
    Ok(rows)
}

/// The small print of a picture of so many `rows`.
pub fn caption(rows: usize) -> String {
    let shading = if cloud::is_binned(rows) { "; crowded rows are merged, and the extremes kept" } else { "" };
    format!("{}{shading}", counted(rows, "row"))
}

/// Each of `rows` at its `point`.
pub fn cloud_of(rows: &[Row], point: impl Fn(&Row) -> Point) -> Layer {
    Layer::Cloud(rows.iter().map(|row| (point(row), row.weight)).collect())
}
