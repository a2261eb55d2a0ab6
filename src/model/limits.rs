//! Which limits a prediction gives for a new row, and how far each lies from the fit.

use super::Predictor;
use crate::diagnostic::{Error, Result, percent, significant};
use crate::numeric::distributions::TMultiplier;

/// What the errors of new rows are taken to be like.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ErrorLaw {
    Normal,
    /// Like the standardized residuals of the fit.
    Observed,
}

/// What is asked about a new row.
#[derive(Clone)]
pub struct Limits {
    /// The coverage of the intervals.
    pub level: f64,
    /// For each one-sided limit, the chance that the row falls under it.
    pub quantiles: Vec<f64>,
    /// `None` leaves it to each fit.
    pub errors: Option<ErrorLaw>,
}

impl Limits {
    /// Only the intervals, with the fit's own errors.
    pub fn at(level: f64) -> Self {
        Self { level, quantiles: Vec::new(), errors: None }
    }

    /// The chance of falling under each limit: the two ends of the interval, and then the quantiles.
    pub(super) fn shares(&self) -> impl Iterator<Item = f64> {
        [0.5 - self.level / 2.0, 0.5 + self.level / 2.0].into_iter().chain(self.quantiles.iter().copied())
    }

    pub(super) fn law_for(&self, predictor: &Predictor) -> ErrorLaw {
        let is_default = predictor.observed.as_ref().is_some_and(|observed| observed.findings.is_default);
        self.errors.unwrap_or(if is_default { ErrorLaw::Observed } else { ErrorLaw::Normal })
    }

    /// For each of the shares, how many standard errors its limit lies above the fit.
    pub(super) fn multipliers(&self, predictor: &Predictor, remembered: &mut Vec<TMultiplier>) -> Vec<f64> {
        if self.law_for(predictor) == ErrorLaw::Observed {
            let quantile = |share| predictor.observed.as_ref().map_or(f64::NAN, |observed| observed.quantile(share));
            return self.shares().map(quantile).collect();
        }
        remembered.resize_with(1 + self.quantiles.len(), TMultiplier::default);
        let half_width = remembered[0].at(self.level, predictor.df);
        let one_sided = self.quantiles.iter().zip(&mut remembered[1..]).map(|(&share, multiplier)| match share {
            0.5 => 0.0,
            _ => multiplier.at((2.0 * share - 1.0).abs(), predictor.df).copysign(share - 0.5),
        });
        [-half_width, half_width].into_iter().chain(one_sided).collect()
    }

    /// It is an error if `predictor` cannot give these limits.
    pub(super) fn check(&self, predictor: &Predictor) -> Result<()> {
        if !predictor.quantile_fits.is_empty() && (self.errors.is_some() || !self.quantiles.is_empty()) {
            return Err(Error::usage(
                "a quantreg model gives the quantiles that it was fitted to, with no law of errors",
            )
            .help("leave out --errors and --quantile, and name the quantiles when you fit"));
        }
        if predictor.family.is_some() && (self.errors.is_some() || !self.quantiles.is_empty()) {
            return Err(Error::usage("a glm model gives a mean and its interval, and no limits for a new row")
                .help("for limits, fit csvreg quantreg or fwls"));
        }
        if predictor.effects.is_some() && (self.errors.is_some() || !self.quantiles.is_empty()) {
            return Err(Error::usage("a model with absorbed effects gives only the fit")
                .help("for limits, fit the levels as terms: y ~ x + C(firm)"));
        }
        if self.law_for(predictor) == ErrorLaw::Normal {
            return Ok(());
        }
        let Some(observed) = &predictor.observed else {
            return Err(Error::data("this model holds no observed errors")
                .help("they are saved by ols, wls, fwls and rlm from version 0.2.0 on, unless the fit is exact"));
        };
        let Some((place, share)) = self.shares().enumerate().find(|&(_, share)| observed.quantile(share).is_nan())
        else {
            return Ok(());
        };
        let asked = match place {
            0 | 1 => format!("a {} interval", percent(self.level)),
            _ => format!("the quantile {}", significant(share, 12)),
        };
        let needed = (share.min(1.0 - share).recip() - 1.0).round();
        let observed_rows = (observed.least_share().recip() - 1.0).round();
        Err(Error::data(format!("{asked} needs {needed} observed errors, and the fit has {observed_rows}"))
            .help("ask for less, fit more rows, or add --errors normal"))
    }
}
