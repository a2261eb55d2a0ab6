//! Runs one chain. The only door to nuts-rs.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use nuts_rs::rand::rngs::ChaCha8Rng;
use nuts_rs::rand::{Rng, RngExt, SeedableRng};
use nuts_rs::{Chain as _, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings as _};

use super::Settings;
use super::transform::TransformedDensity;
use crate::diagnostic::{Error, Result};
use crate::runtime::Progress;

/// Stan's range of starting points: twice as spread as the posterior should be.
const STARTS: Range<f64> = -2.0..2.0;

/// The draws after warm-up.
#[derive(Default)]
pub struct Chain {
    /// In the density's coordinates, one draw after another.
    pub positions: Vec<f64>,
    pub log_densities: Vec<f64>,
    pub is_divergent: Vec<bool>,
    /// How many trajectories were cut off at the greatest depth.
    pub saturated: usize,
}

/// Each `chain` has a random stream of its own, so its draws do not depend on the thread that runs it.
pub fn run_chain(
    mut target: TransformedDensity,
    settings: &Settings,
    chain: usize,
    progress: &Progress,
) -> Result<Chain> {
    let failed = |error: anyhow::Error| {
        Error::data(format!("the sampler failed: {}", error.to_string().lines().next().unwrap_or_default()))
            .help("try wider priors, or fewer --variance terms")
    };
    let mut random = ChaCha8Rng::seed_from_u64(settings.seed);
    random.set_stream(chain as u64);
    let nuts =
        DiagNutsSettings { num_tune: settings.warmup as u64, num_draws: settings.draws as u64, ..Default::default() };
    let mut sampler = nuts.new_chain(chain as u64, CpuMath::new(target.clone()), &mut random).map_err(failed)?;
    let start: Vec<_> = (0..target.dimension()).map(|_| random.random_range(STARTS)).collect();
    sampler.set_position(&start).map_err(failed)?;
    let mut draws = Chain::default();
    for _ in 0..settings.warmup {
        sampler.draw().map_err(failed)?;
        progress.advance(1);
    }
    for _ in 0..settings.draws {
        let (point, _, statistics, state) = sampler.expanded_draw().map_err(failed)?;
        progress.advance(1);
        let log_jacobian = target.locate(&point);
        draws.log_densities.push(statistics.point.logp - log_jacobian);
        draws.positions.extend(&target.position);
        draws.is_divergent.push(state.diverging);
        draws.saturated += usize::from(state.num_steps + 1 >= 1 << nuts.maxdepth);
    }
    Ok(draws)
}

/// Rows that were spilled could not be read back.
#[derive(Debug)]
pub struct Unreadable(Error);

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Unreadable {}

impl LogpError for Unreadable {
    fn is_recoverable(&self) -> bool {
        false
    }
}

impl HasDims for TransformedDensity<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".to_owned(), self.dimension() as u64)])
    }
}

impl CpuLogpFunc for TransformedDensity<'_> {
    type LogpError = Unreadable;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.dimension()
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Unreadable> {
        self.log_density(position, gradient).map_err(Unreadable)
    }

    fn expand_vector<R: Rng + ?Sized>(&mut self, _: &mut R, position: &[f64]) -> Result<Vec<f64>, CpuMathError> {
        Ok(position.to_vec())
    }
}
