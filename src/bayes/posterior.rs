//! From a sample and priors to draws of each parameter.

use std::sync::Arc;

use super::Prior;
use super::density::ParameterMap;
use super::problem::SamplingProblem;
use super::sampler::{Chain, run_chain};
use super::transform::{Transform, TransformedDensity};
use crate::design::Sample;
use crate::diagnostic::{Error, Result};
use crate::fit::Estimate;

/// Draws are kept in memory, and this many take 800 MB.
const MOST_VALUES: usize = 100_000_000;

/// What to sample. `warmup` and `draws` count for each chain.
#[derive(Debug, Clone)]
pub struct Settings {
    pub chains: usize,
    pub warmup: usize,
    pub draws: usize,
    pub seed: u64,
    pub priors: Vec<Prior>,
}

/// What the sampler drew, chain after chain.
pub struct Draws {
    pub names: Vec<String>,
    pub chain_length: usize,
    /// The draws of each parameter.
    pub parameters: Vec<Vec<f64>>,
    /// Stan's `lp__`: the log density without its constants, with sigma on the log scale.
    pub log_densities: Vec<f64>,
    pub is_divergent: Vec<bool>,
}

/// A model's draws, and what is known of how far to trust them.
pub struct Posterior {
    /// The point estimate that the coordinates are centred on.
    pub estimate: Estimate,
    pub draws: Draws,
    /// How many draws reached the greatest tree depth.
    pub saturated: usize,
    pub has_second_mode: bool,
    /// The coordinates of each draw, and the coefficients of the centred columns as functions of them.
    positions: Vec<f64>,
    centred: Vec<ParameterMap>,
}

impl Posterior {
    /// Runs every chain. It is an error if the posterior is improper, or the draws too many to keep.
    pub fn sample(sample: &Arc<Sample>, settings: &Settings) -> Result<Self> {
        let SamplingProblem { estimate, names, density, centred, constant } =
            SamplingProblem::new(sample, &settings.priors)?;
        let values = settings.chains.saturating_mul(settings.draws).saturating_mul(density.dimension() + 1);
        if values > MOST_VALUES {
            return Err(Error::usage("chains times draws times parameters is over 100 million, which is the limit")
                .help("ask for fewer --draws"));
        }
        let transform = Transform::choose(&density)?;
        let runtime = &sample.table.runtime;
        let mut all = Chain::default();
        runtime.progress.stage("sampling", Some((settings.chains * (settings.warmup + settings.draws)) as u64));
        let run = |(): &mut (), chain| {
            run_chain(TransformedDensity::new(&density, &transform), settings, chain, &runtime.progress)
        };
        runtime.each(settings.chains, run, |chain| {
            all.positions.extend(chain.positions);
            all.log_densities.extend(chain.log_densities.iter().map(|height| height + constant));
            all.is_divergent.extend(chain.is_divergent);
            all.saturated += chain.saturated;
            Ok(())
        })?;
        let Chain { positions, log_densities, is_divergent, saturated } = all;
        let draws_of = |parameter: &ParameterMap| {
            positions.chunks(names.len()).map(|position| parameter.value(position)).collect()
        };
        let parameters = density.parameters.iter().map(draws_of).collect();
        Ok(Self {
            draws: Draws { parameters, names, chain_length: settings.draws, log_densities, is_divergent },
            estimate,
            saturated,
            has_second_mode: transform.has_rival(),
            positions,
            centred,
        })
    }

    /// For predicting: up to `most` evenly spaced draws of each coefficient of the centred columns, first
    /// the mean's and then the log variance's.
    pub fn centred_draws(&self, most: usize) -> Vec<Vec<f64>> {
        let spacing = self.draws.log_densities.len().div_ceil(most);
        let positions = || self.positions.chunks(self.draws.names.len()).step_by(spacing);
        self.centred.iter().map(|parameter| positions().map(|position| parameter.value(position)).collect()).collect()
    }
}
