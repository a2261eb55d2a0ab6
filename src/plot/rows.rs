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
use crate::numeric::vector::uniform;
use crate::numeric::{Moments, vector};
use crate::table::{Batch, Origin, Pass};

/// About this many rows are kept in each way.
const SAMPLED: usize = 30_000;

/// The figures of one row that a picture may show.
#[derive(Clone, Copy)]
pub struct PlottedRow {
    pub origin: Origin,
    /// The one predictor as the table has it, if there is only one.
    pub x: f64,
    pub fitted: f64,
    pub residual: f64,
    pub weighted_residual: f64,
    /// √weight
    pub root: f64,
    pub standardized: f64,
    pub leverage: f64,
    /// How many observations this one stands for: its own, and those of rows that are not shown.
    pub weight: f64,
    pub frequency: f64,
    /// Under a family, its prior weight.
    pub prior: f64,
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
        let [fitted, residual] = usual.map(|moments| {
            let per_variance = moments.variance().recip();
            (moments.mean, if per_variance.is_finite() { per_variance } else { 0.0 })
        });
        let square = |value: f64, (mean, per_variance): (f64, f64)| (value - mean) * (value - mean) * per_variance;
        self.importances.clone_from(&self.rows.fitted);
        vector::combine(&mut self.importances, &self.rows.leverages, move |value, leverage| {
            square(value, fitted).max((leverage - mean_leverage) * per_leverage)
        });
        self.priorities.clone_from(&self.rows.residuals);
        vector::combine(&mut self.priorities, &self.rows.standardized, move |value, standardized| {
            square(value, residual).max(standardized * standardized)
        });
        vector::combine(&mut self.importances, &self.priorities, |across, up| {
            ((across + up.min(8.0 + 1.5 * up.sqrt())) * 0.25).max(1.0).powi(6)
        });
        self.priorities.clone_from(&self.importances);
        vector::combine(&mut self.priorities, origins, |importance, origin| importance / uniform(origin));
    }
}

/// The rows to show, in row order. Their `x` is the column `predictor`, or else the fitted value.
pub fn pick_rows(estimate: &Estimate, scale: ResidualScale, predictor: Option<usize>) -> Result<Vec<PlottedRow>> {
    let table = &estimate.sample.table;
    let surface = Surface::of(estimate);
    let mut sampled = Influence::default();
    sampled.fill(&surface, scale, &table.spot_sample()?);
    let usual = [Moments::of(&sampled.fitted), Moments::of(&sampled.residuals)];
    let stride = if table.rows() <= 2 * SAMPLED { 1 } else { table.rows().div_ceil(SAMPLED) | 1 };
    let count = estimate.observations() as f64;
    let rank = estimate.whole_rank() as f64;
    // The priority to beat only rises, so a thread that sees it late merely passes on a few rows too many.
    let bar = AtomicU64::new((stride as f64).to_bits());
    let add = |rows: &mut Vec<PlottedRow>, ranking: &mut Ranking, batch: &Batch| {
        ranking.rows.fill(&surface, scale, batch);
        ranking.rank(batch.origins(), usual, (rank / count, 1.5 * count / rank.sqrt()));
        let x = predictor.map_or(&ranking.rows.fitted[..], |column| batch.column(column));
        // A start that varies keeps the even sample from falling into step with the data.
        let start = (uniform(-batch.origins()[0]) * stride as f64) as usize % stride;
        let bar = f64::from_bits(bar.load(Relaxed));
        let places = kept_places(&ranking.priorities, bar, start, stride);
        rows.extend(places.into_iter().map(|at| PlottedRow {
            origin: batch.origin(at),
            x: x[at],
            fitted: ranking.rows.fitted[at],
            residual: ranking.rows.residuals[at],
            weighted_residual: ranking.rows.weighted[at],
            root: ranking.rows.roots[at],
            standardized: ranking.rows.standardized[at],
            leverage: ranking.rows.leverages[at],
            weight: 1.0,
            frequency: batch.frequencies().of(at),
            prior: ranking.rows.priors.get(at).copied().unwrap_or(1.0),
            is_in_even_sample: at % stride == start,
            importance: ranking.importances[at],
            priority: ranking.priorities[at],
        }));
        Ok(())
    };
    let raise_bar = |rows: &mut Vec<PlottedRow>| {
        let mut priorities: Vec<_> = rows.iter().map(|row| row.priority).collect();
        if priorities.len() > SAMPLED {
            let (_, highest_dropped, _) = priorities.select_nth_unstable_by(SAMPLED, |a, b| b.total_cmp(a));
            // Positive doubles sort as their bits do.
            bar.fetch_max(highest_dropped.to_bits(), Relaxed);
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
        let missed_evenly = 1.0 - (stride as f64).recip();
        let missed_by_priority = (1.0 - row.importance / bar).max(0.0);
        row.weight = row.frequency / (1.0 - missed_evenly * missed_by_priority);
    }
    Ok(rows)
}

/// Every `stride`-th place from `start`, and those whose priority is above `bar`, in order.
fn kept_places(priorities: &[f64], bar: f64, start: usize, stride: usize) -> Vec<usize> {
    /// Most runs of this many rows have none above the bar, and one vector test passes over them.
    const RUN: usize = 64;
    let mut places: Vec<_> = (start..priorities.len()).step_by(stride).collect();
    for (index, run) in priorities.chunks(RUN).enumerate() {
        if vector::any(run, move |priority| priority > bar) {
            places.extend((0..run.len()).filter(|&at| run[at] > bar).map(|at| RUN * index + at));
        }
    }
    places.sort_unstable();
    places.dedup();
    places
}

/// The small print of a picture of so many `rows`.
pub fn caption(rows: usize) -> String {
    let shading = if cloud::is_binned(rows) { "; crowded rows are merged, and the extremes kept" } else { "" };
    format!("{}{shading}", counted(rows, "row"))
}

/// Each of `rows` at its `point`.
pub fn cloud_of(rows: &[PlottedRow], point: impl Fn(&PlottedRow) -> Point) -> Layer {
    Layer::Cloud(rows.iter().map(|row| (point(row), row.weight)).collect())
}
