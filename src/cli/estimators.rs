//! The commands that fit one estimator: their options, examples and jobs.

use clap::{Args, Subcommand, ValueEnum};

use super::help::{SHORT, with_formulas};
use super::job::Job;
use super::options::{
    CommonArgs, InferenceArgs, SavingArgs, VarianceArgs, WeightArgs, distinct_quantiles, parse_quantile,
};
use crate::analysis::Task;
use crate::design::WeightKind;
use crate::diagnostic::{Error, Result};
use crate::fit::{Estimator, Family, Norm};
use crate::formula::parse_expression;
use crate::inference::{Clustering, CovarianceKind};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum EstimatorCommand {
    /// Ordinary least squares
    #[command(after_help = SHORT, after_long_help = OLS)]
    Ols(OlsArgs),
    /// Weighted least squares, with weights that you know
    #[command(after_help = SHORT, after_long_help = WLS)]
    Wls(WlsArgs),
    /// Feasible weighted least squares: estimate the variance, then weight by it
    #[command(after_help = SHORT, after_long_help = FWLS)]
    Fwls(FwlsArgs),
    /// Robust regression, which down-weights outliers
    #[command(after_help = SHORT, after_long_help = RLM)]
    Rlm(RlmArgs),
    /// Quantile regression: the median, or any other share of the rows
    #[command(after_help = SHORT, after_long_help = QUANTREG)]
    Quantreg(QuantregArgs),
    /// Instrumental variables, by two-stage least squares
    #[command(after_help = SHORT, after_long_help = IV)]
    Iv(WeightedArgs),
    /// A yes-or-no outcome: glm --family binomial
    #[command(after_help = SHORT, after_long_help = LOGIT)]
    Logit(BinomialArgs),
    /// The same with the probit link
    #[command(after_help = SHORT, after_long_help = PROBIT)]
    Probit(BinomialArgs),
    /// A count, a rate or any amount from 0 up: glm --family poisson
    #[command(after_help = SHORT, after_long_help = POISSON)]
    Poisson(WeightedArgs),
    /// A generalized linear model: binomial, Poisson or gamma
    #[command(after_help = SHORT, after_long_help = GLM)]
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
            Self::Rlm(RlmArgs { norm, weighting, hypothesis, common, saving }) => {
                let mut job =
                    Job::new("rlm", Task::Estimate(vec![Estimator::Robust(norm)], CovarianceKind::HuberH1), common)?;
                job.analysis.reporting.hypothesis = hypothesis;
                job.saving(saving).with_weights(&weighting)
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

#[derive(Args)]
pub struct OlsArgs {
    #[command(flatten)]
    pub covariance: InferenceArgs,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub saving: SavingArgs,
}

impl OlsArgs {
    /// The job of any `command` that takes these options. `default` is its covariance if they name none.
    fn job(self, command: &'static str, estimator: Estimator, default: CovarianceKind) -> Result<Job> {
        let task = Task::Estimate(vec![estimator], self.covariance.kind(default)?);
        let mut job = Job::new(command, task, self.common)?.saving(self.saving);
        job.analysis.reporting.hypothesis = self.covariance.hypothesis;
        job.with_clusters(self.covariance.cluster)
    }
}

#[derive(Args)]
#[command(mut_group("WeightArgs", |group| group.required(true)))]
pub struct WlsArgs {
    #[command(flatten)]
    pub weighting: WeightArgs,
    /// Take the weights as exact, not as relative
    #[arg(long, help_heading = "Weights", conflicts_with_all = ["cov", "lags", "cluster"])]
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
    fn with(self, link: Option<LinkName>) -> Result<Family> {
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
    #[arg(
        long,
        default_value = "huber",
        hide_possible_values = true,
        hide_default_value = true,
        help_heading = "Weights"
    )]
    pub norm: Norm,
    #[command(flatten)]
    pub weighting: WeightArgs,
    /// Test a whole term, or linear restrictions such as 'a = b, c = 1'
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Inference")]
    pub hypothesis: Option<String>,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub saving: SavingArgs,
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
    /// Test a whole term, or linear restrictions such as 'a = b, c = 1'
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Inference")]
    pub hypothesis: Option<String>,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub saving: SavingArgs,
}

impl QuantregArgs {
    fn job(self) -> Result<Job> {
        let estimators: Vec<_> = distinct_quantiles(self.quantile).into_iter().map(Estimator::Quantile).collect();
        if estimators.len() > 1 && self.saving.augment.is_some() {
            return Err(Error::usage("--augment gives each row one fit and residual, and there are several quantiles")
                .help("name one --quantile, or add --save and run csvreg predict on the same file"));
        }
        let covariance =
            if self.cluster.is_some() { CovarianceKind::Cluster(Clustering::Cr1) } else { CovarianceKind::Nid };
        let job = Job::new("quantreg", Task::Estimate(estimators, covariance), self.common)?;
        let mut job = job.saving(self.saving).with_weights(&self.weighting)?;
        job.analysis.reporting.hypothesis = self.hypothesis;
        if let Some((kind @ WeightKind::Sd, _)) = &mut job.question.weights {
            *kind = WeightKind::AbsoluteSd;
        }
        job.with_clusters(self.cluster)
    }
}

const OLS: &str = with_formulas!(
    "  csvreg ols 'price ~ size + district' homes.csv
  csvreg ols 'log(price) ~ log(size) + age' homes.csv --cov hc3 --explain
  csvreg ols 'price ~ size' homes.csv --where 'age < 40' --by district --format csv
  cat homes.csv | csvreg ols 'price ~ size + age' --hypothesis 'age = 0' --json
  csvreg ols 'price ~ size + district' homes.csv --hypothesis district
  csvreg ols 'log(wage) ~ tenure | worker + year' wages.csv --cluster worker"
);

const WLS: &str = with_formulas!(
    "  csvreg wls 'price ~ size' homes.csv --weights '1 / size^2'
  csvreg wls 'price ~ size' homes.csv --sd '0.4 * size' --fixed-scale"
);

const FWLS: &str = with_formulas!(
    "  csvreg fwls 'price ~ size + district' homes.csv --plot -
  csvreg fwls 'price ~ size' homes.csv --variance 'log(size)' --save model.json
  csvreg fwls 'price ~ size' homes.csv --method groups --variance district"
);

const RLM: &str = with_formulas!(
    "  csvreg rlm 'price ~ size + age' homes.csv
  csvreg rlm 'price ~ size' homes.csv --norm bisquare --augment rows.csv"
);

const QUANTREG: &str = with_formulas!(
    "  csvreg quantreg 'price ~ size + district' homes.csv
  csvreg quantreg 'price ~ size' homes.csv --quantile 0.1,0.5,0.9 --plot fan.svg --save model.json"
);

const IV: &str = with_formulas!(
    "  csvreg iv 'log(wage) ~ tenure | hours ~ overtime' wages.csv
  csvreg iv 'log(wage) ~ tenure | worker + year | hours ~ overtime' wages.csv --cluster worker"
);

const LOGIT: &str = with_formulas!(
    "  csvreg logit 'promoted ~ tenure + trained' wages.csv --cluster worker
  csvreg logit 'absences ~ tenure' wages.csv --trials 40"
);

const PROBIT: &str = with_formulas!("  csvreg probit 'promoted ~ tenure + trained' wages.csv --explain");

const POISSON: &str = with_formulas!(
    "  csvreg poisson 'absences ~ tenure + offset(log(hours))' wages.csv
  csvreg poisson 'absences ~ tenure | worker + year' wages.csv --cluster worker"
);

const GLM: &str = with_formulas!(
    "  csvreg glm 'price ~ log(size) + district' homes.csv --family gamma
  csvreg glm 'promoted ~ tenure' wages.csv --family binomial --link probit"
);
