//! The residuals over time, and their autocorrelations.

use super::axis::Axis;
use super::figure::{Ink, Layer, Panel};
use crate::diagnostic::Result;
use crate::fit::{CRITICAL_Z, Estimate};
use crate::inference::Serial;
use crate::table::Kind;

/// A series of up to so many rows is joined by a line.
const MOST_JOINED: usize = 1000;
const MOST_LAGS: usize = 24;

/// None without `--time`.
pub fn time_panels(estimate: &Estimate) -> Result<Vec<Panel>> {
    let sample = &estimate.sample;
    let clock = sample.specification.clock;
    let (Some(time), Some(ordered), Some(serial)) = (clock.time, &sample.ordered, Serial::of(estimate)?) else {
        return Ok(Vec::new());
    };
    let points: Vec<_> = ordered.timeline.times().map(|(row, time)| (time, serial.residuals[row])).collect();
    let periods = ordered.timeline.periods();
    let mut layers = vec![Layer::Line(vec![(periods[0], 0.0), (periods[periods.len() - 1], 0.0)], Ink::Reference)];
    layers.push(match clock.panel {
        None if points.len() <= MOST_JOINED => Layer::Trace(points, Ink::Data),
        _ => Layer::Cloud(points.into_iter().map(|point| (point, 1.0)).collect()),
    });
    let column = &sample.table.schema.columns[time];
    let x = if column.kind == Kind::Date { Axis::dates(&column.name) } else { Axis::numbers(&column.name) };
    let label = if estimate.weighting.is_equal() { "residual" } else { "residual × √weight" };
    let over_time = Panel::new("Residuals over time", x, Axis::numbers(label), layers);

    let lags = (periods.len() / 2).clamp(1, MOST_LAGS);
    let correlations: Vec<_> = (1..=lags).map(|lag| (lag as f64, serial.autocorrelation(lag))).collect();
    let chance = CRITICAL_Z / (serial.residuals.len() as f64).sqrt();
    let bound = |height: f64| Layer::Line(vec![(0.0, height), (lags as f64, height)], Ink::Reference);
    let bars = correlations.iter().map(|&(lag, correlation)| (lag, [0.0, correlation])).collect();
    let layers =
        vec![bound(-chance), bound(chance), Layer::Bars(bars, Ink::Data), Layer::Dots(correlations, Ink::Data)];
    let title = "Autocorrelations; dashed: the reach of chance";
    Ok(vec![over_time, Panel::new(title, Axis::numbers("lag"), Axis::numbers("correlation"), layers)])
}
