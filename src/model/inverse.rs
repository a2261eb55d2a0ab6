//! Calibration: the value of one input at which the fit equals a row's response, and those at which the
//! prediction band does.
//!
//! The curve can be anything that a formula writes, so it is scanned on a grid, and each crossing is then bisected.

use super::{Limits, Predictions, Predictor};
use crate::fit::Loader;
use crate::numeric::{Extent, vector};
use crate::table::Batch;

/// The grid divides the fitted range into so many steps.
const STEPS: i32 = 64;
/// Beyond the range its steps double so many times, out to millions of times the range.
const DOUBLINGS: i32 = 30;
/// The range is widened by this share, so that rounding cannot put its own ends outside.
const MARGIN: f64 = 1e-9;
/// Enough to take any step of the grid to the last digit.
const HALVINGS: usize = 56;

/// The answer for one row.
#[derive(Clone, Copy)]
pub enum Reading {
    /// An end that the band does not give is NaN.
    Found {
        value: f64,
        low: f64,
        high: f64,
    },
    Unreached,
    /// Several values give the response, and not exactly one in the fitted range.
    Ambiguous,
}

/// For each row: the fit, and the ends of its prediction interval, each less the row's response.
struct Gaps {
    fit: Vec<f64>,
    low: Vec<f64>,
    high: Vec<f64>,
}

impl Gaps {
    fn covers(&self, row: usize) -> bool {
        self.low[row] <= 0.0 && self.high[row] >= 0.0
    }
}

/// Two values of the input for each row, with a crossing between them; NaN for a row that has none.
struct Brackets {
    inner: Vec<f64>,
    outer: Vec<f64>,
}

/// A fit that is read backwards, along one of its numeric columns.
pub struct Calibration<'a> {
    pub predictor: &'a Predictor,
    pub column: usize,
    /// Of that column in the fitted rows.
    pub range: Extent,
    pub limits: &'a Limits,
    pub loader: &'a mut Loader,
    pub predictions: &'a mut Predictions,
}

impl Calibration<'_> {
    /// A reading for each row of `batch`, whose own values of the column are overwritten.
    pub fn read(&mut self, batch: &mut Batch) -> Vec<Reading> {
        let rows = batch.rows();
        let (grid, fitted_range) = grid(self.range);
        let scan: Vec<_> = grid.iter().map(|&value| self.gaps(batch, &vec![value; rows])).collect();
        let steps = Vec::from_fn(rows, |row| {
            crossing(&scan, row, |step| !fitted_range.excludes(grid[step].midpoint(grid[step + 1])))
        });
        let ends = |offset: usize| steps.iter().map(|step| step.map_or(f64::NAN, |step| grid[step + offset])).collect();
        let starts_above = Vec::from_fn(rows, |row| steps[row].is_ok_and(|step| scan[step].fit[row] > 0.0));
        let brackets = Brackets { inner: ends(0), outer: ends(1) };
        let values = self.bisect(batch, brackets, |gaps, row| (gaps.fit[row] > 0.0) == starts_above[row]).inner;
        let at_values = self.gaps(batch, &values);

        let [lows, highs] = [false, true].map(|is_upward| {
            let first_outside = |row: usize| {
                let step = steps[row].ok().filter(|_| at_values.covers(row))?;
                let is_outside = |point: &usize| !scan[*point].covers(row);
                if is_upward { (step + 1..grid.len()).find(is_outside) } else { (0..=step).rev().find(is_outside) }
            };
            let outer = Vec::from_fn(rows, |row| first_outside(row).map_or(f64::NAN, |point| grid[point]));
            self.band_ends(batch, Brackets { inner: values.clone(), outer })
        });
        Vec::from_fn(rows, |row| match steps[row] {
            Err(reading) => reading,
            // The sign also changes across a pole, where the gap grows as it is neared.
            Ok(step) if at_values.fit[row].abs() > scan[step].fit[row].abs() + scan[step + 1].fit[row].abs() => {
                Reading::Unreached
            }
            Ok(_) => Reading::Found { value: values[row], low: lows[row], high: highs[row] },
        })
    }

    /// Where the band stops covering each response; NaN if it only stops being defined.
    fn band_ends(&mut self, batch: &mut Batch, brackets: Brackets) -> Vec<f64> {
        let Brackets { mut inner, outer } = self.bisect(batch, brackets, Gaps::covers);
        let beyond = self.gaps(batch, &outer);
        vector::combine(&mut inner, &beyond.low, |end, gap| if gap.is_finite() { end } else { f64::NAN });
        inner
    }

    /// Narrows each bracket, keeping `holds` true at its inner end and false at the outer.
    fn bisect(&mut self, batch: &mut Batch, mut brackets: Brackets, holds: impl Fn(&Gaps, usize) -> bool) -> Brackets {
        for _ in 0..HALVINGS {
            let middles = Vec::from_fn(batch.rows(), |row| brackets.inner[row].midpoint(brackets.outer[row]));
            let gaps = self.gaps(batch, &middles);
            for (row, middle) in middles.into_iter().enumerate() {
                let ends = if holds(&gaps, row) { &mut brackets.inner } else { &mut brackets.outer };
                ends[row] = middle;
            }
        }
        brackets
    }

    fn gaps(&mut self, batch: &mut Batch, values: &[f64]) -> Gaps {
        batch.column_mut(self.column).copy_from_slice(values);
        self.predictor.predict(batch, self.limits, self.loader, self.predictions);
        let responses = self.predictor.responses(batch);
        let less_response = |values: &Vec<f64>| {
            let mut gaps = values.clone();
            vector::combine(&mut gaps, &responses, |value, response| value - response);
            gaps
        };
        let [low, high] = self.predictor.band_to_invert(self.predictions).each_ref().map(less_response);
        Gaps { fit: less_response(&self.predictions.fit), low, high }
    }
}

/// The step of the grid in which the fit crosses the response of `row`: the only one, or the only one that `is_fitted`.
fn crossing(scan: &[Gaps], row: usize, is_fitted: impl Fn(usize) -> bool) -> Result<usize, Reading> {
    let crosses = |step: &usize| {
        let [before, after] = [scan[*step].fit[row], scan[step + 1].fit[row]];
        before.is_finite() && after.is_finite() && (before > 0.0) != (after > 0.0)
    };
    let mut steps: Vec<_> = (0..scan.len() - 1).filter(crosses).collect();
    if steps.is_empty() {
        return Err(Reading::Unreached);
    }
    if steps.len() > 1 {
        steps.retain(|&step| is_fitted(step));
    }
    if let [only] = steps[..] { Ok(only) } else { Err(Reading::Ambiguous) }
}

/// The points to scan, in ascending order, and the two of them that bound the fitted `range`.
fn grid(range: Extent) -> (Vec<f64>, Extent) {
    let width = range.max - range.min;
    // Neither end may cross zero, where a logarithm or a weight ends.
    let margin = |end: f64| MARGIN * if end == 0.0 { width } else { width.min(end.abs()) };
    let widened = Extent { min: range.min - margin(range.min), max: range.max + margin(range.max) };
    let step = width / f64::from(STEPS);
    let mut points = vec![widened.min, widened.max];
    points.extend((1..STEPS).map(|index| range.min + step * f64::from(index)));
    for factor in (0..DOUBLINGS).map(|doubling| 2_f64.powi(doubling)) {
        points.extend([range.min - step * factor, range.max + step * factor]);
        // A curve in the logarithm of the input does its bending near zero.
        if range.min >= 0.0 {
            points.push(if range.min > 0.0 { range.min } else { step } / (2.0 * factor));
        }
    }
    points.sort_unstable_by(f64::total_cmp);
    points.dedup();
    (points, widened)
}
