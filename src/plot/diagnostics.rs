//! The pictures of one fit.

use super::axis::Axis;
use super::binned::binned_panels;
use super::curve::{Scatter, predictor_column};
use super::figure::{Figure, Ink, Layer, Panel, Point};
use super::levels::sequence_panels;
use super::rows::{PlottedRow, caption, cloud_of, pick_rows};
use super::time::time_panels;
use crate::diagnostic::{Result, percent};
use crate::fit::Estimate;
use crate::inference::{ResidualScale, Uncertainty};
use crate::model::Predictor;
use crate::numeric::distributions::normal_quantile;
use crate::numeric::{Extent, Moments};
use crate::report::FitReport;

/// How many of the most influential rows are named.
const LABELLED: usize = 3;

/// The residuals of `estimate` in several ways and, if it has one numeric predictor, its curve with bands at `level`.
/// `predictor` makes what gives those.
pub fn diagnostics(
    estimate: &Estimate,
    errors: &Uncertainty,
    report: Option<&FitReport>,
    predictor: impl FnOnce() -> Result<Predictor>,
    level: f64,
) -> Result<Figure> {
    let sample = &estimate.sample;
    let column = predictor_column(sample);
    let scale = ResidualScale::of(estimate, errors.is_scale_known());
    let rows = pick_rows(estimate, scale, column)?;
    let mut panels = report.map_or_default(|report| sequence_panels(estimate, report));
    if let Some(column) = column {
        let scatter = Scatter::new(sample, column, &rows);
        let curve = scatter.curve(&predictor()?, level);
        let bands = if curve.new_row.is_empty() { "band for the mean" } else { "mean and prediction bands" };
        let layers = [
            Layer::Band(curve.new_row, Ink::Series(1)),
            Layer::Band(curve.mean, Ink::Series(1)),
            Layer::Line(curve.fit, Ink::Series(1)),
        ];
        panels.push(scatter.panel(format!("Fit, {} {bands}", percent(level)), layers.into()));
    }
    panels.extend(time_panels(estimate)?);
    if let Some(family) = estimate.loss.family() {
        let is_binary = family.is_binomial() && sample.response.trials.is_none();
        panels.extend(binned_panels(&rows, family, if is_binary { 1.0 } else { estimate.sigma.powi(2) }));
        if !is_binary {
            panels.push(against_fitted("Pearson residuals", "residual / its sd", &rows, |row| row.weighted_residual));
        }
    } else if estimate.weighting.is_equal() {
        panels.push(against_fitted("Residuals against fitted values", "residual", &rows, |row| row.residual));
    } else {
        panels.push(against_fitted("Residuals before weighting", "residual", &rows, |row| row.residual));
        panels.push(against_fitted("Residuals after weighting", "residual × √weight", &rows, |row| {
            row.weighted_residual
        }));
    }
    if estimate.loss.family().is_none() {
        panels.extend([scale_location(&rows), normal_quantiles(&rows)]);
    }
    if rows.iter().any(|row| row.leverage.is_finite()) {
        panels.push(leverage(&rows, scale, &sample.table.schema.sources));
    }
    Ok(Figure {
        title: sample.specification.formula.clone(),
        caption: caption(sample.observations),
        legend: Vec::new(),
        columns: panels.len().div_ceil(2).min(3),
        size: (420, 330),
        panels,
    })
}

fn zero_line(rows: &[PlottedRow], x: fn(&PlottedRow) -> f64) -> Layer {
    let extent = Extent::of(&rows.iter().map(x).collect::<Vec<_>>());
    Layer::Line(vec![(extent.min, 0.0), (extent.max, 0.0)], Ink::Reference)
}

fn against_fitted(title: &str, label: &str, rows: &[PlottedRow], y: fn(&PlottedRow) -> f64) -> Panel {
    let point = |row: &PlottedRow| (row.fitted, y(row));
    let layers = vec![cloud_of(rows, point), zero_line(rows, |row| row.fitted), trend(rows, point)];
    Panel::new(title, fitted_axis(rows), Axis::numbers(label), layers)
}

fn fitted_axis(rows: &[PlottedRow]) -> Axis {
    Axis::suiting("fitted value", rows.iter().map(|row| row.fitted))
}

fn scale_location(rows: &[PlottedRow]) -> Panel {
    let point = |row: &PlottedRow| (row.fitted, row.standardized.abs().sqrt());
    let mut y = Axis::numbers("√|standardized residual|");
    y.include(0.0);
    Panel::new("Scale-location", fitted_axis(rows), y, vec![cloud_of(rows, point), trend(rows, point)])
}

/// Joins the means of several runs of rows. A run never splits a tie. A handful of rows get no line, which would be chance.
fn trend(rows: &[PlottedRow], point: impl Fn(&PlottedRow) -> Point) -> Layer {
    /// Values within this share of their size are tied.
    const TIE: f64 = 1e-12;
    const FEWEST_ROWS: f64 = 30.0;
    const FEWEST_RUNS: f64 = 3.0;
    const MOST_RUNS: f64 = 15.0;
    let even = rows.iter().filter(|row| row.is_in_even_sample).map(|row| (point(row), row.frequency));
    let mut points: Vec<_> = even.filter(|(point, _)| point.1.is_finite()).collect();
    let count: f64 = points.iter().map(|(_, frequency)| frequency).sum();
    if count < FEWEST_ROWS {
        return Layer::Line(Vec::new(), Ink::Series(1));
    }
    points.sort_unstable_by(|a, b| a.0.0.total_cmp(&b.0.0));
    let wanted_runs = (count.sqrt() / 2.0).clamp(FEWEST_RUNS, MOST_RUNS).floor();
    let mut runs = Vec::<[Moments; 2]>::new();
    for ties in points.chunk_by(|(a, _), (b, _)| (a.0 - b.0).abs() <= TIE * a.0.abs()) {
        if runs.last().is_none_or(|[across, _]| across.count >= count / wanted_runs) {
            runs.push(Default::default());
        }
        for (run, &((x, y), frequency)) in std::iter::repeat(runs.len() - 1).zip(ties) {
            runs[run][0].merge(Moments::mean_and_squares(&[x], Some(&[frequency])));
            runs[run][1].merge(Moments::mean_and_squares(&[y], Some(&[frequency])));
        }
    }
    Layer::Line(runs.iter().map(|[across, up]| (across.mean, up.mean)).collect(), Ink::Series(1))
}

fn normal_quantiles(rows: &[PlottedRow]) -> Panel {
    // In a long table, neighbours closer than this in both directions would only be drawn over each other.
    const NEAR: f64 = 0.02;
    // Up to this many rows are all drawn.
    const SHORT_TABLE: usize = 300;
    let mut sorted: Vec<_> =
        rows.iter().filter(|row| row.standardized.is_finite()).map(|row| (row.standardized, row.weight)).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let count = sorted.iter().map(|row| row.1).sum::<f64>();
    let span = sorted.last().map_or(0.0, |last| last.0 - sorted[0].0);
    // R's plotting positions.
    let offset = if count <= 10.0 { 0.375 } else { 0.5 };
    let share = |rank: f64| (rank - offset) / (count + 1.0 - 2.0 * offset);
    let mut points = Vec::<Point>::new();
    let mut below = 0.0;
    let mut drawn = 0.0;
    for (place, &(value, weight)) in sorted.iter().enumerate() {
        let position = share(below + (weight + 1.0) / 2.0);
        let is_near = |last: &Point| {
            position - drawn < 2.0 * NEAR * position.min(1.0 - position) && value - last.1 < NEAR * span / 8.0
        };
        if sorted.len() <= SHORT_TABLE || place + 1 == sorted.len() || !points.last().is_some_and(is_near) {
            points.push((normal_quantile(position), value));
            drawn = position;
        }
        below += weight;
    }
    let reference = points.first().into_iter().chain(points.last()).map(|end| (end.0, end.0)).collect();
    let layers = vec![
        Layer::Line(reference, Ink::Reference),
        Layer::Cloud(points.into_iter().map(|point| (point, 1.0)).collect()),
    ];
    Panel::new("Normal Q-Q", Axis::numbers("normal quantile"), Axis::numbers("standardized residual"), layers)
}

fn leverage(rows: &[PlottedRow], scale: ResidualScale, sources: &[String]) -> Panel {
    let point = |row: &PlottedRow| (row.leverage, row.standardized);
    let distance = |row: &PlottedRow| scale.cooks_distance(row.standardized, row.leverage);
    let mut influential: Vec<_> = rows.iter().filter(|row| distance(row) > 0.0).collect();
    if influential.len() > LABELLED {
        influential.select_nth_unstable_by(LABELLED, |a, b| distance(b).total_cmp(&distance(a)));
    }
    let name = |row: &PlottedRow| match sources {
        [_] => format!("line {}", row.origin.line()),
        _ => format!("file {}, line {}", row.origin.source() + 1, row.origin.line()),
    };
    let labels = influential.into_iter().take(LABELLED).map(|row| Layer::Label(point(row), name(row)));
    let mut x = Axis::numbers("leverage");
    x.include(0.0);
    let layers = [cloud_of(rows, point), zero_line(rows, |row| row.leverage)].into_iter().chain(labels).collect();
    Panel::new("Leverage, most influential lines named", x, Axis::numbers("standardized residual"), layers)
}
