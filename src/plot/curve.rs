//! The data with fitted curves through them, for a model of one numeric predictor.

use std::sync::Arc;

use super::axis::Axis;
use super::figure::{Figure, Ink, Layer, Panel, Point};
use super::rows::{PlottedRow, caption, cloud_of, pick_rows};
use crate::design::Sample;
use crate::diagnostic::{Result, percent};
use crate::fit::{Estimate, Loader};
use crate::inference::{ResidualScale, Uncertainty};
use crate::model::{Predictions, Predictor};
use crate::table::{Batch, Kind};

/// The straight pieces that make up a curve.
const STEPS: usize = 120;

/// The fitted values along the predictor, and the bands for the mean and for a new row.
pub struct Curve {
    pub fit: Vec<Point>,
    pub mean: Vec<(f64, [f64; 2])>,
    /// Empty where a row's variance depends on other columns.
    pub new_row: Vec<(f64, [f64; 2])>,
}

/// The one column that the model's terms are made from, if there is only one and it is used as a number.
pub fn predictor_column(sample: &Sample) -> Option<usize> {
    let is_numeric = sample.matrix.variables.iter().all(|variable| !variable.is_category());
    match sample.matrix.input_columns()[..] {
        [only] if is_numeric && !sample.table.schema.columns[only].kind.has_labels() => Some(only),
        _ => None,
    }
}

/// Over the range that was fitted. `column` comes from [`predictor_column`].
pub fn curve(predictor: &Predictor, sample: &Sample, column: usize, level: f64) -> Curve {
    let schema = &sample.table.schema;
    let range = predictor.ranges[0].1;
    let xs: Vec<_> = (0..=STEPS).map(|step| range.min + (range.max - range.min) * step as f64 / STEPS as f64).collect();
    let mut batch = Batch::default();
    let mut out = Predictions::default();
    batch.reshape(schema, xs.len());
    for other in 0..schema.columns.len() {
        batch.column_mut(other).fill(f64::NAN);
    }
    batch.column_mut(column).copy_from_slice(&xs);
    predictor.predict(&mut batch, level, &mut Loader::default(), &mut out);
    let band = |[low, high]: &[Vec<f64>; 2]| {
        (0..xs.len()).filter(|&at| low[at].is_finite()).map(|at| (xs[at], [low[at], high[at]])).collect()
    };
    Curve {
        mean: band(&out.mean),
        new_row: band(&out.new_row),
        fit: xs.iter().copied().zip(out.fit).filter(|point| point.1.is_finite()).collect(),
    }
}

/// The response against `column`, with `layers` drawn over the rows.
pub fn data_panel(title: String, sample: &Sample, column: usize, rows: &[PlottedRow], mut layers: Vec<Layer>) -> Panel {
    let column = &sample.table.schema.columns[column];
    let x = if column.kind == Kind::Date { Axis::dates(&column.name) } else { Axis::numbers(&column.name) };
    layers.insert(0, cloud_of(rows, |row| (row.x, row.fitted + row.residual)));
    Panel::new(title, x, Axis::numbers(&sample.specification.response.label), layers)
}

/// The curves of some named estimates of one model, the first of which is OLS. `None` unless it has one numeric predictor.
pub fn compared_curves(estimates: &[(&str, Arc<Estimate>, Uncertainty)], level: f64) -> Result<Option<Figure>> {
    let ols = &estimates[0].1;
    let sample = &ols.sample;
    let Some(column) = predictor_column(sample) else { return Ok(None) };
    let mut bands = Vec::new();
    let mut lines = Vec::new();
    let mut legend = Vec::new();
    for (index, (name, estimate, errors)) in estimates.iter().enumerate() {
        let curve = curve(&Predictor::new(estimate, errors)?, sample, column, level);
        let remark = if curve.new_row.is_empty() { " (no band: its weights need other columns)" } else { "" };
        legend.push(name.to_uppercase() + remark);
        bands.push(Layer::Band(curve.new_row, Ink::Series(index)));
        lines.push(Layer::Line(curve.fit, Ink::Series(index)));
    }
    let rows = pick_rows(ols, ResidualScale::of(ols, false), Some(column))?;
    let panel = data_panel(
        format!("Fitted lines and {} prediction bands", percent(level)),
        sample,
        column,
        &rows,
        bands.into_iter().chain(lines).collect(),
    );
    Ok(Some(Figure {
        title: sample.specification.formula.clone(),
        caption: caption(sample.rows()),
        legend,
        panels: vec![panel],
        columns: 1,
        size: (760, 500),
    }))
}
