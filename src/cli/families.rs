//! The words of `--family` and `--link`.

use clap::ValueEnum;

use crate::diagnostic::{Error, Result};
use crate::fit::Family;

#[derive(Clone, Copy, ValueEnum)]
pub enum Distribution {
    Binomial,
    Poisson,
    Gamma,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LinkName {
    Logit,
    Probit,
    Log,
}

impl Distribution {
    pub fn with(self, link: Option<LinkName>) -> Result<Family> {
        match (self, link) {
            (Self::Binomial, None | Some(LinkName::Logit)) => Ok(Family::Logit),
            (Self::Binomial, Some(LinkName::Probit)) => Ok(Family::Probit),
            (Self::Poisson, None | Some(LinkName::Log)) => Ok(Family::Poisson),
            (Self::Gamma, None | Some(LinkName::Log)) => Ok(Family::Gamma),
            _ => Err(Error::usage("binomial takes the logit or probit link, and poisson and gamma the log")
                .help("for ratios of probabilities, fit the 0/1 response by csvreg poisson")),
        }
    }
}
