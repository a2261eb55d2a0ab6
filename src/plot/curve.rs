//! The data with fitted curves through them, for a model of one numeric predictor.

use super::diagnostics::{caption, cloud_of};
use super::rows::{Row, pick_rows};
use super::{Axis, Figure, Ink, Layer, Panel, Point};
use crate::design::Sample;
use crate::diagnostic::{Result, percent};
use crate::fit::Fit;
use crate::inference::Scale;
use crate::model::{Outputs, Predictor};
use crate::table::{Batch, Kind};

const STEPS: usize = 120;

pub struct Curve {
    pub fit: Vec<Point>,
    pub mean: Vec<(f64, [f64; 2])>,
    /// Empty where a row's variance depends on other columns.
    pub new_row: Vec<(f64, [f64; 2])>,
}

pub fn predictor_column(sample: &Sample) -> Option<usize> {
    let is_numeric = sample.matrix.variables.iter().all(|variable| !variable.is_category());
    match sample.matrix.input_columns()[..] {
        [only] if is_numeric && !sample.table.schema.columns[only].kind.has_labels() => Some(only),
        _ => None,
    }
}

pub fn has_curve(sample: &Sample) -> bool {
    predictor_column(sample).is_some()
}

pub fn curve(predictor: &Predictor, sample: &Sample, column: usize, level: f64) -> Curve {
    let (schema, range) = (&sample.table.schema, predictor.ranges[0].1);
    let xs: Vec<_> = (0..=STEPS).map(|step| range.min + (range.max - range.min) * step as f64 / STEPS as f64).collect();
    let (mut batch, mut out) = (Batch::default(), Outputs::default());
    batch.reshape(schema, xs.len());
    (0..schema.columns.len()).for_each(|other| batch.column_mut(other).fill(f64::NAN));
    batch.column_mut(column).copy_from_slice(&xs);
    predictor.predict(&mut batch, level, &mut out);
    let band = |[low, high]: &[Vec<f64>; 2]| {
        (0..xs.len()).filter(|&at| low[at].is_finite()).map(|at| (xs[at], [low[at], high[at]])).collect()
    };
    Curve {
        mean: band(&out.mean),
        new_row: band(&out.new_row),
        fit: xs.iter().copied().zip(out.fit).filter(|point| point.1.is_finite()).collect(),
    }
}

pub fn data_panel(title: String, sample: &Sample, column: usize, rows: &[Row], mut layers: Vec<Layer>) -> Panel {
    let column = &sample.table.schema.columns[column];
    let x = if column.kind == Kind::Date { Axis::dates(&column.name) } else { Axis::numbers(&column.name) };
    layers.insert(0, cloud_of(rows, |row| (row.x, row.fitted + row.residual)));
    Panel::new(title, x, Axis::numbers(&sample.study.response.label), layers)
}

pub fn compared_curves(ols: &Fit, fits: &[(&str, Predictor)], level: f64) -> Result<Figure> {
    let (sample, column) = (ols.sample, predictor_column(ols.sample).unwrap_or_default());
    let (mut bands, mut lines, mut legend) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (name, predictor)) in fits.iter().enumerate() {
        let curve = curve(predictor, sample, column, level);
        legend.push(format!(
            "{}{}",
            name.to_uppercase(),
            if curve.new_row.is_empty() { " (no band: its weights need other columns)" } else { "" }
        ));
        bands.push(Layer::Band(curve.new_row, Ink::Series(index)));
        lines.push(Layer::Line(curve.fit, Ink::Series(index)));
    }
    let rows = pick_rows(ols, Scale::of(ols, None, false), Some(column))?;
    let panel = data_panel(
        format!("Fitted lines and {} prediction bands", percent(level)),
        sample,
        column,
        &rows,
        bands.into_iter().chain(lines).collect(),
    );
    Ok(Figure {
        title: sample.study.formula.clone(),
        caption: caption(sample.rows()),
        legend,
        panels: vec![panel],
        columns: 1,
        size: (760, 500),
    })
}
