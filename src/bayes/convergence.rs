//! Rank-normalised split R-hat and effective sample sizes (Vehtari, Gelman, Simpson, Carpenter and
//! Bürkner 2021), with ArviZ's conventions.

use crate::numeric::distributions::normal_quantile;
use crate::numeric::{Moments, quantile, vector};

/// The quantiles whose lesser effective size is that of the tails.
const TAILS: [f64; 2] = [0.05, 0.95];

/// How well the chains have sampled one parameter.
#[derive(Debug, Clone, Copy)]
pub struct Convergence {
    pub rhat: f64,
    pub ess_bulk: f64,
    pub ess_tail: f64,
    /// The Monte Carlo standard error of the mean.
    pub se_mean: f64,
}

/// Diagnoses parameters that all have the same number of chains and draws.
pub struct Diagnoser {
    draws: usize,
    /// The draws in half a chain.
    half: usize,
    /// The normal score of each rank, which every parameter shares.
    scores: Vec<f64>,
}

impl Diagnoser {
    /// A chain needs at least four draws.
    pub fn new(chains: usize, draws: usize) -> Self {
        let count = 2 * chains * (draws / 2);
        Self { draws, half: draws / 2, scores: (0..count).map(|rank| score(rank as f64, count)).collect() }
    }

    /// `values` holds chain after chain, and `sorted` the same in order.
    pub fn diagnose(&self, values: &[f64], sorted: &[f64]) -> Convergence {
        let mut split = Vec::with_capacity(values.len());
        for chain in values.chunks(self.draws) {
            split.extend_from_slice(&chain[..self.half]);
            split.extend_from_slice(&chain[self.draws - self.half..]);
        }
        let (ranked, median) = self.rank_normalize(&split);
        let folded: Vec<_> = split.iter().map(|value| (value - median).abs()).collect();
        let (folded_ranked, _) = self.rank_normalize(&folded);
        let below = |share: f64| {
            let limit = quantile(sorted, share);
            self.effective_size(split.iter().map(|&value| f64::from(value <= limit)).collect())
        };
        Convergence {
            rhat: self.rhat(&ranked).max(self.rhat(&folded_ranked)),
            ess_tail: below(TAILS[0]).min(below(TAILS[1])),
            ess_bulk: self.effective_size(ranked),
            se_mean: (Moments::of(values).variance() / self.effective_size(split)).sqrt(),
        }
    }

    /// Ties share their mean rank. Also returns the median.
    fn rank_normalize(&self, values: &[f64]) -> (Vec<f64>, f64) {
        let mut order: Vec<_> = values.iter().copied().zip(0_usize..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranked = vec![0.0; values.len()];
        let mut rank = 0;
        for ties in order.chunk_by(|a, b| a.0 == b.0) {
            let last = rank + ties.len() - 1;
            let shared = if ties.len() % 2 == 1 {
                self.scores[(rank + last) / 2]
            } else {
                score((rank + last) as f64 / 2.0, values.len())
            };
            for &(_, place) in ties {
                ranked[place] = shared;
            }
            rank = last + 1;
        }
        let middle = values.len() / 2;
        let median = order[middle - 1].0.midpoint(order[middle].0);
        (ranked, median)
    }

    /// The mean variance within the half chains, and the estimate of the whole variance.
    fn variances(&self, values: &[f64]) -> (f64, f64) {
        let chains: Vec<_> = values.chunks(self.half).map(Moments::of).collect();
        let length = self.half as f64;
        let within = chains.iter().map(Moments::variance).sum::<f64>() / chains.len() as f64;
        let means: Vec<_> = chains.iter().map(|chain| chain.mean).collect();
        (within, within * (length - 1.0) / length + Moments::of(&means).variance())
    }

    fn rhat(&self, values: &[f64]) -> f64 {
        let (within, whole) = self.variances(values);
        (whole / within).sqrt()
    }

    /// By Geyer's initial monotone sequence of pairs of autocorrelations.
    fn effective_size(&self, mut values: Vec<f64>) -> f64 {
        let (within, whole) = self.variances(&values);
        let count = values.len() as f64;
        for chain in values.chunks_mut(self.half) {
            let mean = Moments::of(chain).mean;
            vector::map(chain, move |value| value - mean);
        }
        let correlation = |lag: usize| {
            let covariance =
                values.chunks(self.half).map(|chain| vector::dot(&chain[lag..], chain)).sum::<f64>() / count;
            1.0 - (within - covariance) / whole
        };
        let mut even = 1.0;
        let mut odd = correlation(1);
        let mut lag = 1;
        let mut total = 0.0;
        let mut ceiling = f64::INFINITY;
        while lag + 3 < self.half && even + odd > 0.0 {
            ceiling = f64::min(ceiling, even + odd);
            total += ceiling;
            even = correlation(lag + 1);
            odd = correlation(lag + 2);
            lag += 2;
        }
        let last = if even > 0.0 || even + odd >= 0.0 { even } else { 0.0 };
        if whole > 0.0 { count / (2.0 * total - 1.0 + last).max(count.log10().recip()) } else { f64::NAN }
    }
}

/// Blom's normal score of a rank counted from zero.
fn score(rank: f64, count: usize) -> f64 {
    normal_quantile((rank + 0.625) / (count as f64 + 0.25))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Case {
        draws: Vec<Vec<f64>>,
        figures: [f64; 4],
    }

    #[test]
    fn diagnostics_equal_those_of_arviz() {
        let cases: Vec<Case> = serde_json::from_str(include_str!("../../testdata/convergence.json")).unwrap();
        for Case { draws, figures } in cases {
            let values = draws.concat();
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            let found = Diagnoser::new(draws.len(), draws[0].len()).diagnose(&values, &sorted);
            for (ours, theirs) in [found.rhat, found.ess_bulk, found.ess_tail, found.se_mean].into_iter().zip(figures) {
                assert!((ours / theirs - 1.0).abs() < 1e-9, "{found:?} against {figures:?}");
            }
        }
    }
}
