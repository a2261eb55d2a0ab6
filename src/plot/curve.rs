//! The data with fitted curves through them, for a model of one numeric predictor.

use std::sync::Arc;

use super::axis::Axis;
use super::figure::{Figure, Ink, Layer, Panel, Point};
use super::rows::{PlottedRow, caption, pick_rows};
use crate::design::{Sample, Support, WeightKind};
use crate::diagnostic::{Result, percent};
use crate::fit::{Estimate, Loader};
use crate::inference::{ResidualScale, Uncertainty};
use crate::model::{Limits, Predictions, Predictor};
use crate::table::{Batch, Kind};

/// The straight pieces that make up a curve.
const STEPS: usize = 120;
/// More error bars than this would hide each other.
const MOST_BARS: usize = 200;

/// The fitted values along the predictor, and the bands for the mean and for a new row.
pub struct Curve {
    pub fit: Vec<Point>,
    pub mean: Vec<(f64, [f64; 2])>,
    /// Empty where a row's variance depends on other columns.
    pub new_row: Vec<(f64, [f64; 2])>,
    /// Those of a quantile regression.
    pub quantiles: Vec<Vec<Point>>,
}

/// The one column that the model's terms are made from, if there is only one and it is used as a number.
pub fn predictor_column(sample: &Sample) -> Option<usize> {
    let is_numeric =
        sample.absorbed.is_none() && sample.matrix.variables.iter().all(|variable| !variable.is_category());
    match sample.matrix.input_columns()[..] {
        [only] if is_numeric && !sample.table.schema.columns[only].kind.has_labels() => Some(only),
        _ => None,
    }
}

/// The response against the one predictor. Both are on the scale that the formula uses, as in log(y) ~ log(x).
pub struct Scatter<'a> {
    sample: &'a Sample,
    column: usize,
    rows: &'a [PlottedRow],
    /// Each row's place across.
    xs: Vec<f64>,
    x: Axis,
}

impl<'a> Scatter<'a> {
    /// `column` comes from [`predictor_column`], and `rows` were picked with it.
    pub fn new(sample: &'a Sample, column: usize, rows: &'a [PlottedRow]) -> Self {
        let mut scatter = Self { sample, column, rows, xs: Vec::new(), x: Axis::numbers("") };
        scatter.xs = scatter.across(&scatter.batch(&rows.iter().map(|row| row.x).collect::<Vec<_>>()));
        let stored = &sample.table.schema.columns[column];
        scatter.x = match &sample.matrix.variables[..] {
            [only] if only.expression.as_column().is_none() => {
                Axis::suiting(only.expression.node.label(), scatter.xs.iter().copied())
            }
            _ if stored.kind == Kind::Date => Axis::dates(&stored.name),
            _ => Axis::suiting(&stored.name, scatter.xs.iter().copied()),
        };
        scatter
    }

    /// Rows that have these values of the predictor, and no others.
    fn batch(&self, values: &[f64]) -> Batch {
        let schema = &self.sample.table.schema;
        let mut batch = Batch::default();
        batch.reshape(schema, values.len());
        (0..schema.columns.len()).for_each(|other| batch.column_mut(other).fill(f64::NAN));
        batch.column_mut(self.column).copy_from_slice(values);
        batch
    }

    /// The model's variable if it has just one, and otherwise the column that they are all made from.
    fn across(&self, batch: &Batch) -> Vec<f64> {
        let mut values = batch.column(self.column).to_vec();
        if let [only] = &self.sample.matrix.variables[..] {
            only.expression.evaluate(batch, &self.sample.matrix.frozen[0].constants, &mut values);
        }
        values
    }

    /// Over the range that was fitted.
    pub fn curve(&self, predictor: &Predictor, level: f64) -> Curve {
        let range = predictor.ranges[0].1;
        let ways = || (0..=STEPS).map(|step| step as f64 / STEPS as f64);
        let mut values: Vec<_> = ways().map(|way| range.min + (range.max - range.min) * way).collect();
        // Even steps would cut the corner where the axis or the variable stretches the small values.
        if range.min > 0.0
            && (self.x.is_logarithmic() || self.sample.matrix.variables[0].expression.as_column().is_none())
        {
            values.extend(ways().map(|way| range.min * (range.max / range.min).powf(way)));
            values.sort_unstable_by(f64::total_cmp);
        }
        let mut batch = self.batch(&values);
        let xs = self.across(&batch);
        let mut out = Predictions::default();
        predictor.predict(&mut batch, &Limits::at(level), &mut Loader::default(), &mut out);
        let line =
            |ys: &Vec<f64>| xs.iter().copied().zip(ys.iter().copied()).filter(|point| point.1.is_finite()).collect();
        let band = |[low, high]: &[Vec<f64>; 2]| {
            (0..xs.len()).filter(|&at| low[at].is_finite()).map(|at| (xs[at], [low[at], high[at]])).collect()
        };
        Curve {
            fit: line(&out.fit),
            mean: band(&out.mean),
            new_row: band(&out.new_row),
            quantiles: out.quantiles.iter().map(line).collect(),
        }
    }

    /// The rows with `layers` drawn over them. Rows that were given a standard deviation have it as an error bar.
    pub fn panel(&self, title: String, layers: Vec<Layer>) -> Panel {
        let response = |row: &PlottedRow| row.fitted + row.residual;
        let placed = || self.xs.iter().copied().zip(self.rows);
        let cloud = Layer::Cloud(placed().map(|(x, row)| ((x, response(row)), row.weight)).collect());
        let bar = |(x, row): (f64, &PlottedRow)| (x, [-1.0, 1.0].map(|sign| response(row) + sign / row.root));
        let has_sd = self.sample.specification.weights.as_ref().is_some_and(|weights| weights.kind == WeightKind::Sd);
        let is_weighted = self.rows.iter().any(|row| row.root != 1.0);
        let shows_bars =
            has_sd && self.sample.specification.support == Support::Real && is_weighted && self.rows.len() <= MOST_BARS;
        let bars = shows_bars.then(|| Layer::Bars(placed().map(bar).collect(), Ink::Data));
        let label = &self.sample.specification.response.label;
        // Against a plain axis, a logarithmic one would bend a straight fit.
        let y = if self.x.is_logarithmic() {
            Axis::suiting(label, self.rows.iter().map(response))
        } else {
            Axis::numbers(label)
        };
        Panel::new(title, self.x.clone(), y, bars.into_iter().chain([cloud]).chain(layers).collect())
    }
}

/// The curves of some named estimates of one model, the first of which is OLS. `None` unless it has one numeric predictor.
pub fn compared_curves(estimates: &[(&str, Arc<Estimate>, Uncertainty)], level: f64) -> Result<Option<Figure>> {
    let ols = &estimates[0].1;
    let sample = &ols.sample;
    let Some(column) = predictor_column(sample) else { return Ok(None) };
    let rows = pick_rows(ols, ResidualScale::of(ols, false), Some(column))?;
    let scatter = Scatter::new(sample, column, &rows);
    let mut bands = Vec::new();
    let mut lines = Vec::new();
    let mut legend = Vec::new();
    for (index, (name, estimate, errors)) in estimates.iter().enumerate() {
        let curve = scatter.curve(&Predictor::new(estimate, errors)?, level);
        let remark = if curve.new_row.is_empty() { " (no band: its weights need other columns)" } else { "" };
        legend.push(name.to_uppercase() + remark);
        bands.push(Layer::Band(curve.new_row, Ink::Series(index)));
        lines.push(Layer::Line(curve.fit, Ink::Series(index)));
    }
    let title = format!("Fitted lines and {} prediction bands", percent(level));
    Ok(Some(Figure {
        title: sample.specification.formula.clone(),
        caption: caption(sample.observations),
        legend,
        panels: vec![scatter.panel(title, bands.into_iter().chain(lines).collect())],
        columns: 1,
        size: (760, 500),
    }))
}
