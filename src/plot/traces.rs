//! Each parameter's draws in order, and their density.

use super::axis::Axis;
use super::figure::{Figure, Ink, Layer, Panel, Point};
use crate::bayes::Posterior;
use crate::diagnostic::counted;
use crate::numeric::{Moments, quantile, vector};

/// Past these counts the figure is cut short, and its caption says so.
const MOST_PARAMETERS: usize = 12;
const MOST_CHAINS: usize = 6;
/// Longer traces are thinned to the highest and lowest draw of this many runs.
const RUNS: usize = 250;

/// A trace and a density for each of the first parameters and the last, with a line for each chain.
pub fn traces(posterior: &Posterior) -> Figure {
    let length = posterior.draws.chain_length;
    let count = posterior.draws.names.len();
    let chains = posterior.draws.log_densities.len() / length;
    // The last parameter is the scale, which is always worth seeing.
    let shown = (0..count).filter(|&index| index < MOST_PARAMETERS - 1 || index == count - 1);
    let panels = shown.flat_map(|index| {
        let name = &posterior.draws.names[index];
        let draws = &posterior.draws.parameters[index];
        let layers = |points: &dyn Fn(&[f64]) -> Vec<Point>| {
            draws
                .chunks(length)
                .take(MOST_CHAINS)
                .enumerate()
                .map(|(chain, draws)| Layer::Trace(points(draws), Ink::Series(chain)))
                .collect()
        };
        let mut sorted = draws.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        [
            Panel::new(format!("Trace of {name}"), Axis::numbers("draw"), Axis::numbers(""), layers(&thinned)),
            Panel::new(
                format!("Density of {name}"),
                Axis::numbers(name),
                Axis::numbers(""),
                layers(&|chain| density(chain, &sorted)),
            ),
        ]
    });
    let mut caption = format!("{} of {length} draws", counted(chains, "chain"));
    if count > MOST_PARAMETERS || chains > MOST_CHAINS {
        caption += &format!("; at most {MOST_PARAMETERS} parameters and {MOST_CHAINS} chains are shown");
    }
    let legend = (1..=chains.min(MOST_CHAINS)).map(|chain| format!("chain {chain}")).collect();
    Figure {
        title: posterior.estimate.sample.specification.formula.clone(),
        caption,
        legend,
        panels: panels.collect(),
        columns: 2,
        size: (480, 200),
    }
}

fn thinned(draws: &[f64]) -> Vec<Point> {
    let points: Vec<_> = (1_u32..).map(f64::from).zip(draws.iter().copied()).collect();
    let ends = |run: &[Point]| {
        let by_height = |a: &Point, b: &Point| a.1.total_cmp(&b.1);
        let lowest = run.iter().copied().min_by(by_height).unwrap_or_default();
        let highest = run.iter().copied().max_by(by_height).unwrap_or_default();
        let mut ends = [lowest, highest];
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        ends
    };
    points.chunks(points.len().div_ceil(RUNS)).flat_map(ends).collect()
}

/// A Gaussian kernel with Silverman's bandwidth, over the bulk of `all` the draws, which are sorted.
fn density(draws: &[f64], all: &[f64]) -> Vec<Point> {
    const STEPS: u32 = 100;
    /// The interquartile range of a standard normal distribution.
    const NORMAL_IQR: f64 = 1.34;
    let interquartile = quantile(all, 0.75) - quantile(all, 0.25);
    let spread = Moments::of(draws).variance().sqrt().min(interquartile / NORMAL_IQR);
    let width = 0.9 * spread * (draws.len() as f64).powf(-0.2);
    let low = quantile(all, 0.001);
    let high = quantile(all, 0.999);
    let height = |x: f64| {
        vector::sum_of(draws, move |draw| vector::exp(-0.5 * ((draw - x) / width).powi(2)))
            / (draws.len() as f64 * width * std::f64::consts::TAU.sqrt())
    };
    (0..=STEPS)
        .map(|step| low + (high - low) * f64::from(step) / f64::from(STEPS))
        .map(|x| (x, height(x)))
        .filter(|point| point.1.is_finite())
        .collect()
}
