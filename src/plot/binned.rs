//! The pictures of a generalized linear model, whose single residuals say little: rows are pooled by fitted value.

use super::axis::Axis;
use super::figure::{Ink, Layer, Panel};
use super::rows::PlottedRow;
use crate::fit::{CRITICAL_Z, Family};

const FEWEST_BINS: f64 = 4.0;
const MOST_BINS: f64 = 40.0;
/// Fitted values within this share of their size are tied, and stay in one bin.
const TIE: f64 = 1e-9;

/// Sums over rows with neighbouring fitted values, with their prior weights.
#[derive(Clone, Copy, Default)]
struct Bin {
    observations: f64,
    weight: f64,
    fitted: f64,
    residual: f64,
    variance: f64,
}

impl Bin {
    fn mean_fitted(&self) -> f64 {
        self.fitted / self.weight
    }

    fn mean_residual(&self) -> f64 {
        self.residual / self.weight
    }

    /// How far chance takes the mean residual in 95 bins of 100.
    fn margin(&self, dispersion: f64) -> f64 {
        CRITICAL_Z * (dispersion * self.variance).sqrt() / self.weight
    }
}

/// From the even sample alone, since unusual rows are not drawn with their share of the noise.
fn bins(rows: &[PlottedRow], family: Family) -> Vec<Bin> {
    let mut rows: Vec<_> = rows.iter().filter(|row| row.is_in_even_sample).collect();
    rows.sort_unstable_by(|a, b| a.fitted.total_cmp(&b.fitted));
    let count: f64 = rows.iter().map(|row| row.frequency).sum();
    let least = count / (count.sqrt() / 2.0).clamp(FEWEST_BINS, MOST_BINS).floor();
    let mut bins = Vec::<Bin>::new();
    for ties in rows.chunk_by(|a, b| b.fitted - a.fitted <= TIE * a.fitted) {
        let mut bin = bins.pop_if(|last| last.observations < least).unwrap_or_default();
        for row in ties {
            let weight = row.frequency * row.prior;
            bin.observations += row.frequency;
            bin.weight += weight;
            bin.fitted += weight * row.fitted;
            bin.residual += weight * row.residual;
            bin.variance += weight * family.variance(row.fitted);
        }
        bins.push(bin);
    }
    bins
}

/// The binned residuals, and the observed means against the predicted.
pub fn binned_panels(rows: &[PlottedRow], family: Family, dispersion: f64) -> [Panel; 2] {
    let bins = bins(rows, family);
    let noun = if family.is_binomial() { "probability" } else { "mean" };
    let x = Axis::suiting(format!("predicted {noun}"), bins.iter().map(Bin::mean_fitted));
    let line = |height: &dyn Fn(&Bin) -> f64| bins.iter().map(|bin| (bin.mean_fitted(), height(bin))).collect();
    let chance = |bin: &Bin| (bin.mean_fitted(), [-bin.margin(dispersion), bin.margin(dispersion)]);
    let residuals = vec![
        Layer::Band(bins.iter().map(chance).collect(), Ink::Series(1)),
        Layer::Line(line(&|_| 0.0), Ink::Reference),
        Layer::Dots(line(&Bin::mean_residual), Ink::Data),
    ];
    let observed = |bin: &Bin| bin.mean_fitted() + bin.mean_residual();
    let y = match x.is_logarithmic() && bins.iter().all(|bin| observed(bin) > TIE * bin.mean_fitted()) {
        true => Axis::suiting("observed mean", bins.iter().map(observed)),
        false => Axis::numbers("observed mean"),
    };
    let means = vec![Layer::Line(line(&Bin::mean_fitted), Ink::Reference), Layer::Dots(line(&observed), Ink::Data)];
    [
        Panel::new("Binned residuals; band: the reach of chance", x.clone(), Axis::numbers("mean residual"), residuals),
        Panel::new("Observed against predicted, by bin", x, y, means),
    ]
}
