//! The jobs of the commands that take a formula but are not one estimator.

use super::arguments::{BayesArgs, BptestArgs, CompareArgs};
use super::artifacts::Artifact;
use super::job::Job;
use super::options::SavingArgs;
use crate::analysis::Task;
use crate::bayes::Settings;
use crate::diagnostic::{Error, Result};

impl BayesArgs {
    pub fn job(self) -> Result<Job> {
        let settings = Settings {
            chains: self.chains as usize,
            warmup: self.warmup as usize,
            draws: self.draws as usize,
            seed: self.seed,
            priors: self.prior.iter().map(|prior| prior.parse()).collect::<Result<_>>()?,
        };
        let mut job = Job::new("bayes", Task::Bayes(settings), self.common)?
            .saving(SavingArgs { save: self.save, augment: None });
        if let Some(path) = self.save_draws {
            job.artifacts.push((Artifact::Draws, path));
        }
        job.with_weights(&self.weighting)?.with_variance(self.variance)
    }
}

impl BptestArgs {
    pub fn job(self) -> Result<Job> {
        let mut job = Job::new("bptest", Task::Test(self.test), self.common)?;
        if !job.question.by.is_empty() {
            if job.plots_to_terminal || !job.artifacts.is_empty() {
                return Err(Error::usage("bptest has no plot for --by").help("plot one group with --where"));
            }
            job.draws_figure = false;
        }
        if job.style.digits.is_some() {
            return Err(Error::usage("--digits sets the digits of standard errors, and bptest has none"));
        }
        job.with_weights(&self.weighting)?.with_variance(self.variance)
    }
}

impl CompareArgs {
    pub fn job(self) -> Result<Job> {
        let job = Job::new("compare", Task::Compare(self.variance.method), self.common)?;
        job.with_weights(&self.weighting)?.with_variance(self.variance.variance)?.with_clusters(self.cluster)
    }
}
