//! The families of generalized linear models, each with its link.
//!
//! Every function is of one row with a prior weight of 1: its response y and its linear predictor η.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::design::Support;
use crate::numeric::distributions::{ln_gamma, normal_density, normal_quantile, normal_share};
use crate::numeric::vector::{self, any, exp, log};
use crate::numeric::vectorized;

/// Beyond this the normal tail underflows.
const FURTHEST_PROBIT: f64 = 37.0;

/// A distribution, and the link between its mean and the linear predictor.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Logit,
    Probit,
    Poisson,
    Gamma,
}

/// Which curvature of the log-likelihood weights a row. They differ only under probit and gamma.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Information {
    /// For Newton's steps.
    Observed,
    /// For the standard errors.
    Expected,
}

/// Runs `body` with `family` a constant, so that each family's loop is vectorised without a branch.
macro_rules! for_family {
    ($family:ident, $body:expr) => {
        for_family!($family, $body, Logit Probit Poisson Gamma)
    };
    ($family:ident, $body:expr, $($variant:ident)*) => {
        match $family {
            $(Family::$variant => vectorized!({
                let $family = Family::$variant;
                $body
            }),)*
        }
    };
}

impl Family {
    /// As in JSON.
    pub fn distribution(self) -> &'static str {
        match self {
            Self::Logit | Self::Probit => "binomial",
            Self::Poisson => "poisson",
            Self::Gamma => "gamma",
        }
    }

    /// As in JSON.
    pub fn link_name(self) -> &'static str {
        match self {
            Self::Logit => "logit",
            Self::Probit => "probit",
            Self::Poisson | Self::Gamma => "log",
        }
    }

    pub fn support(self) -> Support {
        match self {
            Self::Logit | Self::Probit => Support::Shares,
            Self::Poisson => Support::FromZero,
            Self::Gamma => Support::Positive,
        }
    }

    pub fn is_binomial(self) -> bool {
        self.support() == Support::Shares
    }

    /// Whether the mean settles the variance, so that no dispersion is estimated.
    pub fn has_known_dispersion(self) -> bool {
        self != Self::Gamma
    }

    /// Whether the two kinds of [`Information`] are the same.
    pub fn is_canonical(self) -> bool {
        matches!(self, Self::Logit | Self::Poisson)
    }

    /// η, from the mean.
    #[inline(always)]
    pub fn link(self, mean: f64) -> f64 {
        match self {
            Self::Logit => log(mean / (1.0 - mean)),
            Self::Probit => normal_quantile(mean),
            Self::Poisson | Self::Gamma => log(mean),
        }
    }

    #[inline(always)]
    pub fn mean(self, eta: f64) -> f64 {
        self.mean_and_rest(eta)[0]
    }

    /// The mean, and for a probability also 1 less it, with all its digits.
    #[inline(always)]
    fn mean_and_rest(self, eta: f64) -> [f64; 2] {
        match self {
            Self::Logit => {
                let odds = exp(eta);
                let rest = (1.0 + odds).recip();
                [odds * rest, rest]
            }
            Self::Probit => {
                let tail = normal_share(-eta.abs().clamp(0.0, FURTHEST_PROBIT));
                if eta < 0.0 { [tail, 1.0 - tail] } else { [1.0 - tail, tail] }
            }
            Self::Poisson | Self::Gamma => [exp(eta), f64::NAN],
        }
    }

    /// The first two derivatives of the mean by η.
    #[inline(always)]
    pub fn slopes(self, eta: f64) -> [f64; 2] {
        let [mean, rest] = self.mean_and_rest(eta);
        match self {
            Self::Logit => [mean * rest, mean * rest * (rest - mean)],
            Self::Probit => [normal_density(eta), -eta * normal_density(eta)],
            Self::Poisson | Self::Gamma => [mean, mean],
        }
    }

    /// That of a response with this mean, over the dispersion.
    pub fn variance(self, mean: f64) -> f64 {
        match self {
            Self::Logit | Self::Probit => mean * (1.0 - mean),
            Self::Poisson => mean,
            Self::Gamma => mean * mean,
        }
    }

    /// The derivative of the log-likelihood by η, and minus the second.
    #[inline(always)]
    fn score_and_curvature(self, y: f64, eta: f64, information: Information) -> [f64; 2] {
        let [mean, rest] = self.mean_and_rest(eta);
        let is_observed = information == Information::Observed;
        match self {
            Self::Logit => [y * rest - (1.0 - y) * mean, mean * rest],
            Self::Probit => {
                let eta = eta.clamp(-FURTHEST_PROBIT, FURTHEST_PROBIT);
                let [up, down] = [mean, rest].map(|share| normal_density(eta) / share);
                let observed = y * up * (up + eta) + (1.0 - y) * down * (down - eta);
                [y * up - (1.0 - y) * down, if is_observed { observed } else { up * down }]
            }
            Self::Poisson => [y - mean, mean],
            Self::Gamma => [y / mean - 1.0, if is_observed { y / mean } else { 1.0 }],
        }
    }

    /// Twice what the log-likelihood would gain if the mean were y.
    #[inline(always)]
    pub fn deviance(self, y: f64, eta: f64) -> f64 {
        let [mean, rest] = self.mean_and_rest(eta);
        2.0 * match self {
            Self::Logit | Self::Probit => times_log_ratio(y, mean) + times_log_ratio(1.0 - y, rest),
            Self::Poisson => times_log_ratio(y, mean) - (y - mean),
            Self::Gamma => y / mean - 1.0 - log(y / mean),
        }
    }

    /// The log-likelihood of a row of so many `trials` if the mean were y. For gamma, the part with no dispersion in it.
    pub fn saturated(self, y: f64, trials: f64) -> f64 {
        // k·ln k − k − ln k!
        let of_count = |count: f64| times_log_ratio(count, 1.0) - count - ln_gamma(count + 1.0);
        match self {
            Self::Logit | Self::Probit => of_count(y * trials) + of_count((1.0 - y) * trials) - of_count(trials),
            Self::Poisson => of_count(y),
            Self::Gamma => -y.ln(),
        }
    }

    /// Replaces each of `responses` by Newton's step for its η, and multiplies its weight by the curvature.
    pub(super) fn linearize(self, information: Information, etas: &[f64], responses: &mut [f64], weights: &mut [f64]) {
        /// A row whose response is all but impossible would have a step too long to square. Its curvature is raised to
        /// this share of its score, which changes no estimate and is far too little to change an error.
        const LEAST_CURVATURE: f64 = 1e-16;
        let family = self;
        for_family!(
            family,
            for ((y, weight), &eta) in responses.iter_mut().zip(&mut *weights).zip(etas) {
                let [score, curvature] = family.score_and_curvature(*y, eta, information);
                let curvature = curvature.max(LEAST_CURVATURE * score.abs()).max(f64::MIN_POSITIVE);
                *y = score / curvature;
                *weight *= curvature;
            }
        )
    }

    /// Replaces each of `responses` by its deviance.
    pub fn deviances(self, etas: &[f64], responses: &mut [f64]) {
        let family = self;
        // A response of 0 or 1 needs just one of the two logarithms.
        if family.is_binomial() && !any(responses, |y| (y != 0.0) & (y != 1.0)) {
            for_family!(
                family,
                for (y, &eta) in responses.iter_mut().zip(etas) {
                    let [mean, rest] = family.mean_and_rest(eta);
                    *y = if *y == 1.0 { mean } else { rest };
                }
            );
            // In one loop, each row's long chain of steps would leave no room for the next row's.
            return vector::map(responses, |chance| -2.0 * log(chance));
        }
        for_family!(
            family,
            for (y, &eta) in responses.iter_mut().zip(etas) {
                *y = family.deviance(*y, eta);
            }
        )
    }

    /// Replaces each of `means` by its η.
    pub(super) fn links(self, means: &mut [f64]) {
        let family = self;
        for_family!(
            family,
            for mean in &mut *means {
                *mean = family.link(*mean);
            }
        )
    }

    /// Replaces each of `etas` by its mean, and writes the first two derivatives of that.
    pub fn means_and_slopes(self, etas: &mut [f64], [first, second]: &mut [Vec<f64>; 2]) {
        first.resize(etas.len(), 0.0);
        second.resize(etas.len(), 0.0);
        let family = self;
        for_family!(
            family,
            for ((eta, first), second) in etas.iter_mut().zip(&mut *first).zip(&mut *second) {
                [*first, *second] = family.slopes(*eta);
                *eta = family.mean(*eta);
            }
        )
    }
}

/// y · ln(y / mean), which is zero where y is.
#[inline(always)]
fn times_log_ratio(y: f64, mean: f64) -> f64 {
    let product = y * log(y / mean);
    if y > 0.0 { product } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_and_curvatures_are_the_derivatives_of_the_deviance() {
        const STEP: f64 = 1e-4;
        for family in [Family::Logit, Family::Probit, Family::Poisson, Family::Gamma] {
            for (y, eta) in [(1.0, -3.0), (0.25, 0.7), (1.0, 2.0)] {
                let [before, at, after] = [-STEP, 0.0, STEP].map(|step| -0.5 * family.deviance(y, eta + step));
                let [score, curvature] = family.score_and_curvature(y, eta, Information::Observed);
                assert!((score - (after - before) / (2.0 * STEP)).abs() < 1e-6, "{family:?}");
                assert!((curvature + (after - 2.0 * at + before) / (STEP * STEP)).abs() < 1e-5, "{family:?}");
                let expected = family.slopes(eta)[0].powi(2) / family.variance(family.mean(eta));
                assert!((family.score_and_curvature(y, eta, Information::Expected)[1] / expected - 1.0).abs() < 1e-12);
            }
        }
    }
}
