//! The pictures of a quantile regression: the fan of fits over the data, and each slope against the quantile.

use super::axis::Axis;
use super::curve::{Scatter, predictor_column};
use super::figure::{Figure, Ink, Layer, Panel};
use super::rows::{caption, pick_rows};
use crate::diagnostic::{Result, percent};
use crate::fit::Estimate;
use crate::inference::{ResidualScale, Uncertainty};
use crate::model::Predictor;
use crate::numeric::distributions::t_multiplier;

const MOST_SLOPES: usize = 11;

/// `fits` are of one model in ascending order of quantile, and `predictor` has them all.
pub fn quantiles(fits: &[&(Estimate, Uncertainty)], predictor: &Predictor, level: f64) -> Result<Figure> {
    let sample = &fits[0].0.sample;
    let mean = Estimate::with_given_weights(sample.clone())?;
    let mut panels = Vec::new();
    let mut legend = Vec::new();
    if let Some(column) = predictor_column(sample) {
        let rows = pick_rows(&mean, ResidualScale::of(&mean, false), Some(column))?;
        let scatter = Scatter::new(sample, column, &rows);
        let lines = scatter.curve(predictor, level).quantiles.into_iter().enumerate();
        let layers = lines.map(|(index, line)| Layer::Line(line, Ink::Series(index))).collect();
        panels.push(scatter.panel("Fitted quantiles".to_owned(), layers));
        legend.extend(predictor.quantile_fits.iter().map(|fit| fit.quantile.to_string()));
    }
    let labels = sample.labels();
    let slopes = (mean.first_slope()..labels.len()).filter(|&column| !mean.parameters.is_cut(column));
    panels.extend(slopes.take(MOST_SLOPES).map(|column| slope_panel(fits, &mean, column, &labels[column], level)));
    let kind = if fits[0].1.clusters.is_some() { "clustered " } else { "" };
    Ok(Figure {
        title: sample.specification.formula.clone(),
        caption: format!(
            "{}. Slopes have {kind}{} bands; dashed: least squares",
            caption(sample.observations),
            percent(level)
        ),
        legend,
        columns: if panels.len() == 4 { 2 } else { panels.len().min(3) },
        size: (420, 330),
        panels,
    })
}

fn slope_panel(fits: &[&(Estimate, Uncertainty)], mean: &Estimate, column: usize, label: &str, level: f64) -> Panel {
    let mut points = Vec::new();
    let mut band = Vec::new();
    for (estimate, errors) in fits {
        let quantile = estimate.loss.quantile().unwrap_or(f64::NAN);
        let slope = errors.of_coefficient(estimate, column);
        let margin = t_multiplier(level, slope.df) * slope.std_error;
        points.push((quantile, slope.value));
        band.extend(margin.is_finite().then_some((quantile, [slope.value - margin, slope.value + margin])));
    }
    let least_squares = [0.0, 1.0].map(|end| (end, mean.coefficient(column)));
    let layers = vec![
        Layer::Line(least_squares.into(), Ink::Reference),
        Layer::Band(band, Ink::Data),
        Layer::Line(points.clone(), Ink::Data),
        Layer::Dots(points, Ink::Data),
    ];
    Panel::new(label, Axis::numbers("quantile"), Axis::numbers("coefficient"), layers)
}
