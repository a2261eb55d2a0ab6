//! Errors that allow for autocorrelation: Newey and West's, and for a panel Driscoll and Kraay's.

use super::sandwich::{self, Sandwich, in_order, noise};
use super::{ResidualSummary, Serial};
use crate::design::{KeyBuffers, Ordered};
use crate::diagnostic::{Error, Result};
use crate::fit::Estimate;
use crate::numeric::{Block, ClusterSums};
use crate::table::Batch;

/// Andrews' constant for Bartlett's weights.
const BARTLETT: f64 = 1.1447;

pub struct Autocorrelated {
    /// Its meat is lags + 1 times that with Bartlett's weights.
    pub sandwich: Sandwich,
    pub lags: usize,
    /// For a panel, how many times there are.
    pub periods: Option<usize>,
}

/// With so many `lags`, or as many as the data call for. It is an error if the order in time is not known.
pub fn autocorrelated(estimate: &Estimate, lags: Option<usize>) -> Result<Autocorrelated> {
    let sample = &estimate.sample;
    if sample.specification.frequency.is_some() {
        return Err(Error::usage("--cov hac takes each row as one time, and --frequency repeats rows")
            .help("use --cov hc3 or --cluster"));
    }
    let clock = sample.specification.clock;
    let Some(ordered) = &sample.ordered else {
        clock.refuse_unordered(&sample.table, &sample.specification.model_columns())?;
        let lags = checked_lags(estimate, lags, estimate.observations())?;
        return Ok(Autocorrelated { sandwich: sandwich::in_windows(estimate, lags + 1)?, lags, periods: None });
    };
    if clock.time.is_none() {
        return Err(Error::usage("--cov hac with --panel sums the units at each time, so it needs --time"));
    }
    let times = ordered.timeline.periods();
    if times.len() < 2 {
        return Err(Error::data("--cov hac needs at least two times in the fitted rows"));
    }
    let lags = checked_lags(estimate, lags, times.len())?;
    Ok(Autocorrelated {
        sandwich: by_period(estimate, ordered, &times, lags + 1)?,
        lags,
        periods: clock.panel.map(|_| times.len()),
    })
}

fn by_period(estimate: &Estimate, ordered: &Ordered, times: &[f64], window: usize) -> Result<Sandwich> {
    let mut periods = vec![0; estimate.sample.table.rows()];
    for (row, time) in ordered.timeline.times() {
        periods[row] = times.partition_point(|&earlier| earlier < time) as u32;
    }
    let mut sums = ClusterSums::new(&estimate.solution.basis);
    let places = |batch: &Batch, _: &Block, _: &mut KeyBuffers| ordered.rows_of(batch);
    let imbalance = in_order(estimate, places, |scores, rows| sums.add(scores, &periods[rows]))?;
    let (meat, noise) = sums.in_windows(window).meat(|trace| noise(estimate, imbalance, window, trace));
    Ok(Sandwich { meat, noise, unit_leverages: None })
}

/// The `lags` that were asked for, or else the larger of Newey and West's (1994) rule of thumb and Andrews' (1991)
/// rule for errors that follow the residuals' first autocorrelation.
fn checked_lags(estimate: &Estimate, lags: Option<usize>, periods: usize) -> Result<usize> {
    match lags {
        Some(lags) if lags >= periods => {
            let noun = if estimate.sample.specification.clock.panel.is_some() { "times" } else { "rows" };
            Err(Error::data(format!("--lags {lags} needs more than the {periods} {noun} that there are"))
                .help("use fewer lags"))
        }
        Some(lags) => Ok(lags),
        None => {
            let correlation = match Serial::of(estimate)? {
                Some(serial) => serial.autocorrelation(1),
                None => ResidualSummary::of(estimate, false)?.autocorrelation,
            };
            let persistence = (2.0 * correlation / (1.0 - correlation * correlation)).powi(2);
            let andrews = BARTLETT * (persistence * periods as f64).cbrt();
            let newey_west = 4.0 * (periods as f64 / 100.0).powf(2.0 / 9.0);
            Ok((newey_west.max(andrews) as usize).min(periods - 1))
        }
    }
}
