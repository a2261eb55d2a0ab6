//! The commands that fit one estimator: their options and jobs.

use clap::{Args, Subcommand};

use super::families::{Distribution, LinkName};
use super::help;
use super::job::Job;
use super::options::{
    AnswerArgs, CommonArgs, InferenceArgs, SavingArgs, VarianceArgs, WeightArgs, distinct_quantiles, parse_quantile,
};
use crate::analysis::Task;
use crate::design::WeightKind;
use crate::diagnostic::{Error, Result};
use crate::fit::{Estimator, Family, Norm};
use crate::formula::{Terms, parse_expression, parse_formula};
use crate::inference::{Clustering, CovarianceKind};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum EstimatorCommand {
    /// Ordinary least squares
    #[command(after_long_help = help::OLS)]
    Ols(OlsArgs),
    /// Weighted least squares, with weights that you know
    #[command(after_long_help = help::WLS)]
    Wls(WlsArgs),
    /// Feasible weighted least squares: estimate the variance, then weight by it
    #[command(after_long_help = help::FWLS)]
    Fwls(FwlsArgs),
    /// Robust regression, which down-weights outliers
    #[command(after_long_help = help::RLM)]
    Rlm(RlmArgs),
    /// Quantile regression: the median, or any other share of the rows
    #[command(after_long_help = help::QUANTREG)]
    Quantreg(QuantregArgs),
    /// Instrumental variables, by two-stage least squares
    #[command(after_long_help = help::IV)]
    Iv(WeightedArgs),
    /// A yes-or-no outcome: glm --family binomial
    #[command(after_long_help = help::LOGIT)]
    Logit(BinomialArgs),
    /// The same with the probit link
    #[command(after_long_help = help::PROBIT)]
    Probit(BinomialArgs),
    /// A count, a rate or any amount from 0 up: glm --family poisson
    #[command(after_long_help = help::POISSON)]
    Poisson(WeightedArgs),
    /// A generalized linear model: binomial, Poisson or gamma
    #[command(after_long_help = help::GLM)]
    Glm(GlmArgs),
}

impl EstimatorCommand {
    pub fn job(self) -> Result<Job> {
        match self {
            Self::Ols(ols) => ols.job("ols", Estimator::LeastSquares, CovarianceKind::Classical),
            Self::Wls(WlsArgs { weighting, fixed_scale, fit }) => {
                let covariance = if fixed_scale { CovarianceKind::FixedScale } else { CovarianceKind::Classical };
                fit.job("wls", Estimator::LeastSquares, covariance)?.with_weights(&weighting)
            }
            Self::Fwls(FwlsArgs { variance, fit }) => fit
                .job("fwls", Estimator::Feasible(variance.method), CovarianceKind::Hc3)?
                .with_variance(variance.variance),
            Self::Rlm(RlmArgs { norm, weighting, fit }) => {
                fit.job("rlm", vec![Estimator::Robust(norm)], CovarianceKind::HuberH1)?.with_weights(&weighting)
            }
            Self::Quantreg(arguments) => arguments.job(),
            Self::Logit(BinomialArgs { trials, fit }) => fit.generalized_job(Family::Logit, trials),
            Self::Probit(BinomialArgs { trials, fit }) => fit.generalized_job(Family::Probit, trials),
            Self::Poisson(fit) => fit.generalized_job(Family::Poisson, None),
            Self::Glm(GlmArgs { family, link, fit }) => fit.fit.generalized_job(family.with(link)?, fit.trials),
            Self::Iv(WeightedArgs { weighting, fit }) => {
                fit.job("iv", Estimator::Instrumental, CovarianceKind::Classical)?.with_weights(&weighting)
            }
        }
    }
}

// What every estimator takes.
#[derive(Args)]
pub struct FitArgs {
    #[command(flatten)]
    pub answers: AnswerArgs,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub saving: SavingArgs,
}

impl FitArgs {
    fn job(self, command: &'static str, estimators: Vec<Estimator>, covariance: CovarianceKind) -> Result<Job> {
        if !self.answers.and.is_empty() && (self.saving.save.is_some() || self.saving.augment.is_some()) {
            return Err(Error::usage("--save and --augment are of one formula, and --and gives several")
                .help("fit the chosen one by itself"));
        }
        let mut job = Job::new(command, Task::Estimate(estimators, covariance), self.common)?.saving(self.saving);
        // R's update() may leave the response out.
        let parse = |text: &String| {
            parse_formula(&if text.trim_start().starts_with('~') { format!(". {text}") } else { text.clone() })
        };
        job.question.others = self.answers.and.iter().map(parse).collect::<Result<_>>()?;
        job.question.formulas(&Terms::default())?.iter().try_for_each(|formula| job.analysis.task.check(formula))?;
        job.analysis.reporting.asked = self.answers.asked();
        Ok(job)
    }
}

#[derive(Args)]
pub struct OlsArgs {
    #[command(flatten)]
    pub covariance: InferenceArgs,
    #[command(flatten)]
    pub fit: FitArgs,
}

impl OlsArgs {
    /// The job of any `command` that takes these options. `default` is its covariance if they name none.
    fn job(self, command: &'static str, estimator: Estimator, default: CovarianceKind) -> Result<Job> {
        self.fit.job(command, vec![estimator], self.covariance.kind(default)?)?.with_clusters(self.covariance.cluster)
    }
}

#[derive(Args)]
#[command(mut_group("WeightArgs", |group| group.required(true)))]
pub struct WlsArgs {
    #[command(flatten)]
    pub weighting: WeightArgs,
    /// Take the weights as exact, not as relative
    #[arg(long, conflicts_with_all = ["cov", "lags", "cluster"])]
    pub fixed_scale: bool,
    #[command(flatten)]
    pub fit: OlsArgs,
}

#[derive(Args)]
pub struct WeightedArgs {
    #[command(flatten)]
    pub weighting: WeightArgs,
    #[command(flatten)]
    pub fit: OlsArgs,
}

impl WeightedArgs {
    fn generalized_job(self, family: Family, trials: Option<String>) -> Result<Job> {
        if trials.is_some() && !family.is_binomial() {
            return Err(Error::usage("--trials is for the binomial family")
                .help("for an exposure, add offset(log(exposure)) to the formula"));
        }
        // A 0/1 response cannot vary more than its family says, and real counts nearly always do.
        let is_binary = family.is_binomial() && trials.is_none();
        let default = if is_binary { CovarianceKind::Classical } else { CovarianceKind::Hc1 };
        let mut job = self.fit.job("glm", Estimator::Generalized(family), default)?.with_weights(&self.weighting)?;
        job.question.support = family.support();
        job.question.trials = trials.as_deref().map(parse_expression).transpose()?;
        Ok(job)
    }
}

#[derive(Args)]
pub struct BinomialArgs {
    /// The response counts the successes in this many trials
    #[arg(long, value_name = "EXPR")]
    pub trials: Option<String>,
    #[command(flatten)]
    pub fit: WeightedArgs,
}

#[derive(Args)]
pub struct GlmArgs {
    /// binomial, poisson or gamma
    #[arg(long, hide_possible_values = true, ignore_case = true)]
    pub family: Distribution,
    /// logit (default) or probit for binomial; the others take log
    #[arg(long, hide_possible_values = true, ignore_case = true, hide_short_help = true)]
    pub link: Option<LinkName>,
    #[command(flatten)]
    pub fit: BinomialArgs,
}

#[derive(Args)]
pub struct FwlsArgs {
    #[command(flatten)]
    pub variance: VarianceArgs,
    #[command(flatten)]
    pub fit: OlsArgs,
}

#[derive(Args)]
pub struct RlmArgs {
    /// How outliers lose weight: huber (default) or bisquare
    #[arg(long, default_value = "huber", hide_possible_values = true, hide_default_value = true)]
    pub norm: Norm,
    #[command(flatten)]
    pub weighting: WeightArgs,
    #[command(flatten)]
    pub fit: FitArgs,
}

#[derive(Args)]
pub struct QuantregArgs {
    /// The share of rows under the fit; several stand side by side
    #[arg(long, value_name = "P[,P]", default_value = "0.5", value_delimiter = ',', value_parser = parse_quantile)]
    pub quantile: Vec<f64>,
    #[command(flatten)]
    pub weighting: WeightArgs,
    /// Standard errors that allow correlation within each level of COL
    #[arg(long, value_name = "COL", help_heading = "Inference")]
    pub cluster: Option<String>,
    #[command(flatten)]
    pub fit: FitArgs,
}

impl QuantregArgs {
    fn job(self) -> Result<Job> {
        let estimators: Vec<_> = distinct_quantiles(self.quantile).into_iter().map(Estimator::Quantile).collect();
        if estimators.len() > 1 && self.fit.saving.augment.is_some() {
            return Err(Error::usage("--augment gives each row one fit and residual, and there are several quantiles")
                .help("name one --quantile, or add --save and run csvreg predict on the same file"));
        }
        let covariance =
            if self.cluster.is_some() { CovarianceKind::Cluster(Clustering::Cr1) } else { CovarianceKind::Nid };
        let mut job = self.fit.job("quantreg", estimators, covariance)?.with_weights(&self.weighting)?;
        if let Some((kind @ WeightKind::Sd, _)) = &mut job.question.weights {
            *kind = WeightKind::AbsoluteSd;
        }
        job.with_clusters(self.cluster)
    }
}
