//! The plane with the least check loss, for a table of any length.
//!
//! Only the rows near a plane decide where it lies. The others count by their side of it alone, so they add up to
//! one vector (Portnoy and Koenker 1997). The plane of a subsample says which rows are near, and a last pass checks
//! that no other has changed sides.

use super::{Estimate, Loader, exact_plane};
use crate::diagnostic::{Error, Result};
use crate::numeric::vector::{self};
use crate::numeric::{Block, CheckLoss, Frequencies, Layout, Observations, RowList, Series, Solution};
use crate::table::{Batch, Pass, Table};

/// So few rows are solved together, with no subsample.
const FEW_ROWS: usize = 10_000;
/// Each subsample is one part in this many of the table above it.
const THINNING: f64 = 16.0;
/// The band reaches this many standard errors of the subsample's fitted values to either side.
const REACH: f64 = 3.5;
/// It holds at least so many rows of the subsample for each coefficient.
const LEAST_PER_COEFFICIENT: f64 = 20.0;
/// A band with more than this share of the rows saves too little.
const MOST_SHARE: f64 = 0.5;
/// A subsample knows nothing of a rare level, so rows are always near if their leverage is above this, and so many
/// times the mean.
const HIGH_LEVERAGE: f64 = 0.005;
const TIMES_MEAN_LEVERAGE: f64 = 10.0;
const BLOCK_ROWS: usize = 1024;

/// A best fit at one quantile.
pub struct Plane {
    /// Least squares on the rows that it passes through.
    pub solution: Solution,
    pub is_unique: bool,
}

/// Fits the model of `start`, a least-squares fit, at any quantile.
pub struct PlaneFinder<'a> {
    start: &'a Estimate,
    /// That of the orthonormal coordinates.
    layout: Layout,
    /// A weighted residual up to this size is only rounding.
    pub rounding: f64,
    /// All the rows, and then ever smaller subsamples.
    tables: Vec<Table>,
}

/// The rows near a guess, in orthonormal coordinates, with their residuals.
struct Band {
    blocks: Vec<Block>,
    origins: Vec<f64>,
    pull: Vec<f64>,
}

/// Some rows as the check loss sees them.
#[derive(Default)]
struct Gauge {
    loader: Loader,
    coordinates: Block,
    residuals: Vec<f64>,
    /// The least change in the effects that could take the fit to each row; zero if that is to be assumed.
    distances: Vec<f64>,
    scratch: Vec<f64>,
}

impl<'a> PlaneFinder<'a> {
    pub fn new(start: &'a Estimate) -> Result<Self> {
        let mut tables = vec![start.sample.table.clone()];
        while let Some(table) = tables.last().filter(|table| table.rows() > FEW_ROWS) {
            tables.push(table.thinned(THINNING)?);
        }
        Ok(Self { start, layout: start.solution.basis.layout(), rounding: exact_plane::rounding(start)?, tables })
    }

    pub fn find(&self, quantile: f64) -> Result<Plane> {
        self.whole(self.find_in(0, quantile)?)
    }

    /// Quicker than [`Self::find`], given the plane at a quantile that is only `distance` away.
    pub fn find_beside(&self, quantile: f64, neighbour: &Plane, distance: f64) -> Result<Plane> {
        /// The rows between the planes are not quite the nearest, and the band has two sides.
        const MARGIN: f64 = 6.0;
        self.whole(self.find_near(0, quantile, &neighbour.solution.coefficients, MARGIN * distance)?)
    }

    fn whole(&self, plane: Option<Plane>) -> Result<Plane> {
        plane.filter(|plane| plane.solution.rank() == self.start.rank()).ok_or_else(|| {
            Error::data("the quantile fit did not converge")
                .help("rescale a response or weights that span very many powers of ten")
        })
    }

    /// On the table at that `depth` among the subsamples.
    fn find_in(&self, depth: usize, quantile: f64) -> Result<Option<Plane>> {
        if let Some(subsample) = self.tables.get(depth + 1) {
            let variance = self.start.rank() as f64 * quantile * (1.0 - quantile) / subsample.rows() as f64;
            let share = 2.0 * REACH * variance.sqrt();
            if share < MOST_SHARE
                && let Some(guess) = self.find_in(depth + 1, quantile)?
            {
                return self.find_near(depth, quantile, &guess.solution.coefficients, share);
            }
        }
        self.find_among_all(depth, quantile)
    }

    fn find_among_all(&self, depth: usize, quantile: f64) -> Result<Option<Plane>> {
        // Least squares is no better a start, since one wild row can take it anywhere.
        let zeros = vec![0.0; self.start.solution.coefficients.len()];
        Ok(self.solve(&self.tables[depth], quantile, &zeros, f64::INFINITY)?.map(|(plane, _)| plane))
    }

    /// Starts with the `share` of the rows that are nearest to `guess`, and doubles that until it is enough.
    fn find_near(&self, depth: usize, quantile: f64, guess: &[f64], share: f64) -> Result<Option<Plane>> {
        let table = &self.tables[depth];
        let Some(subsample) = self.tables.get(depth + 1) else { return self.find_among_all(depth, quantile) };
        let mut share = share.max(LEAST_PER_COEFFICIENT * self.start.rank() as f64 / subsample.rows() as f64);
        while share < MOST_SHARE {
            let radius = self.radius(subsample, guess, share)?;
            if let Some((plane, moved)) = self.solve(table, quantile, guess, radius)?
                && (moved < radius || !self.has_crossings(table, guess, radius, &plane)?)
            {
                return Ok(Some(plane));
            }
            share *= 2.0;
        }
        self.find_among_all(depth, quantile)
    }

    fn gauge(&self, gauge: &mut Gauge, guess: &[f64], batch: &Batch) {
        let Gauge { loader, coordinates, residuals, distances, scratch } = gauge;
        let (rows, weighted) = loader.weighted_rows_and_residuals(self.start.regression(), guess, batch);
        self.start.solution.basis.transform(self.start.sample.layout(), rows.x, coordinates);
        coordinates.row_squares(distances);
        let high = HIGH_LEVERAGE.max(TIMES_MEAN_LEVERAGE * self.start.rank() as f64 / self.tables[0].rows() as f64);
        let rounding = self.rounding;
        vector::combine(distances, weighted, move |leverage, e| {
            if (leverage > high) | (e.abs() <= rounding) { 0.0 } else { e.abs() / leverage.sqrt() }
        });
        if let Some(frequencies) = batch.frequencies().each() {
            coordinates.row_squares(scratch);
            vector::multiply(scratch, frequencies);
            vector::combine(distances, scratch, move |distance, leverage| if leverage > high { 0.0 } else { distance });
        }
        // A row's loss counts by its frequency and its weight, of which these have only the root so far.
        residuals.clear();
        residuals.extend_from_slice(weighted);
        if !self.start.weighting.is_equal() || batch.frequencies().each().is_some() {
            rows.roots.write_out(batch.rows(), scratch);
            batch.frequencies().repeat(scratch);
            coordinates.scale_rows(scratch);
            vector::multiply(residuals, scratch);
        }
    }

    /// The distance from `guess` within which that `share` of the rows lie, besides those that are on it.
    fn radius(&self, subsample: &Table, guess: &[f64], share: f64) -> Result<f64> {
        let add = |distances: &mut Observations, gauge: &mut Gauge, batch: &Batch| {
            self.gauge(gauge, guess, batch);
            distances.extend_where(&gauge.distances, Frequencies::Once, |distance| distance > 0.0);
            Ok(())
        };
        let mut series = Series::new(&subsample.runtime);
        let mut furthest = Observations::default();
        furthest.extend(&[f64::MAX], Frequencies::Once);
        series.extend(&furthest)?;
        subsample.fold(Pass::named("fitting quantiles"), Observations::default, add, |distances| {
            series.extend(&distances)
        })?;
        Ok(series.quantiles(&[share])?[0])
    }

    fn band(&self, table: &Table, quantile: f64, guess: &[f64], radius: f64) -> Result<Band> {
        let zeros = || vec![0.0; self.layout.columns()];
        let add = |(near, pull): &mut (RowList, Vec<f64>), gauge: &mut Gauge, batch: &Batch| {
            self.gauge(gauge, guess, batch);
            let Gauge { coordinates, residuals, distances, scratch: slopes, .. } = gauge;
            let rows: Vec<_> = (0..batch.rows()).filter(|&row| distances[row] <= radius).collect();
            near.extend(coordinates, residuals, batch.origins(), &rows);
            slopes.clone_from(residuals);
            vector::combine(
                slopes,
                distances,
                move |e, distance| if distance > radius { quantile - f64::from(e < 0.0) } else { 0.0 },
            );
            coordinates.add_products(&self.layout, slopes, pull);
            Ok(())
        };
        let mut band = Band { blocks: Vec::new(), origins: Vec::new(), pull: zeros() };
        table.fold(
            Pass::named("fitting quantiles"),
            || (RowList::default(), zeros()),
            add,
            |(near, pull)| {
                band.blocks.extend(near.blocks(BLOCK_ROWS));
                band.origins.extend(near.names);
                vector::add_scaled(&mut band.pull, 1.0, &pull);
                Ok(())
            },
        )?;
        Ok(band)
    }

    /// The best plane if the rows beyond `radius` keep their sides of `guess`, and how far it is from that.
    fn solve(&self, table: &Table, quantile: f64, guess: &[f64], radius: f64) -> Result<Option<(Plane, f64)>> {
        let Band { blocks, origins, pull } = self.band(table, quantile, guess, radius)?;
        let mean_leverage = self.start.rank() as f64 / self.start.observations() as f64;
        let rounding = self.rounding / mean_leverage.sqrt();
        let problem = CheckLoss {
            quantile,
            layout: &self.layout,
            blocks: &blocks,
            pull: &pull,
            rounding,
            runtime: &table.runtime,
        };
        let Some(vertex) = problem.minimize()? else { return Ok(None) };

        // Origins ascend, as the rows do.
        let on_fit: Vec<_> = origins.iter().zip(&vertex.is_on_fit).filter(|row| *row.1).map(|row| *row.0).collect();
        let judge = |(): &mut (), (): &mut (), batch: &Batch, keep: &mut [bool]| {
            keep.fill(false);
            let origins = batch.origins();
            let from_first = &on_fit[on_fit.partition_point(|&origin| origin < origins[0])..];
            for origin in from_first.iter().take_while(|&&origin| origin <= origins[origins.len() - 1]) {
                keep[origins.partition_point(|earlier| earlier < origin)] = true;
            }
            Ok(())
        };
        if on_fit.is_empty() {
            return Ok(None);
        }
        let solution = self.start.regression().solve(&table.retain(judge, drop)?)?;
        let moved = vector::dot(&vertex.shift, &vertex.shift).sqrt();
        Ok(Some((Plane { solution, is_unique: vertex.is_unique }, moved)))
    }

    /// Whether a row beyond `radius` from `guess` lies on the other side of `plane`.
    fn has_crossings(&self, table: &Table, guess: &[f64], radius: f64, plane: &Plane) -> Result<bool> {
        let add = |found: &mut bool, gauge: &mut Gauge, batch: &Batch| {
            self.gauge(gauge, guess, batch);
            let (_, now) =
                gauge.loader.rows_and_residuals(self.start.regression(), &plane.solution.coefficients, batch);
            vector::combine(now, &gauge.residuals, |now, before| now * before.signum());
            vector::combine(now, &gauge.distances, move |now, distance| if distance > radius { now } else { 0.0 });
            *found |= vector::any(now, |now| now < -self.rounding);
            Ok(())
        };
        table.reduce(Pass::named("checking quantiles"), || false, add, |all, some| *all |= some)
    }
}
