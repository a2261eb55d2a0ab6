//! The commands and what each takes.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::generated::Output;
use super::help;
use super::options::{Covariance, Machine, Model, Presentation, Reading, Saving, Selection, Weighting, parse_level};
use crate::fit::{Method, Norm};
use crate::inference::Variant;
use crate::render::Format;

/// Linear regression on CSV files, with care for unequal error variance
#[derive(Parser)]
#[command(name = "csvreg", version, max_term_width = 100, after_help = "csvreg COMMAND -h lists a command's options.", after_long_help = help::MAIN)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

// Building only the chosen command's options saves a tenth of the time of a small fit.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ordinary least squares
    #[command(after_help = help::SHORT, after_long_help = help::OLS)]
    Ols(Ols),
    /// Weighted least squares, with weights that you know
    #[command(after_help = help::SHORT, after_long_help = help::WLS)]
    Wls(Wls),
    /// Feasible weighted least squares: estimate the variance, then weight by it
    #[command(after_help = help::SHORT, after_long_help = help::FWLS)]
    Fwls(Fwls),
    /// Robust regression, which down-weights outliers
    #[command(after_help = help::SHORT, after_long_help = help::RLM)]
    Rlm(Rlm),
    /// Bayesian regression, sampled by NUTS
    #[command(after_help = help::SHORT, after_long_help = help::BAYES)]
    Bayes(Bayes),
    /// Test for unequal error variance (Breusch-Pagan, White)
    #[command(after_help = help::SHORT, after_long_help = help::BPTEST)]
    Bptest(Bptest),
    /// OLS, its robust errors, WLS and FWLS side by side
    #[command(after_help = help::SHORT, after_long_help = help::COMPARE)]
    Compare(Compare),
    /// Predictions and intervals from a saved model
    #[command(after_help = help::SHORT, after_long_help = help::PREDICT)]
    Predict(Predict),
    /// How a file is read, and what each column holds
    #[command(after_help = help::SHORT, after_long_help = help::COLUMNS)]
    Columns(Columns),
    /// Print a completion script for a shell
    #[command(after_long_help = help::COMPLETIONS)]
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_long_help = help::MAN)]
    Man,
    /// Print the JSON Schema of an output
    #[command(after_long_help = help::SCHEMA)]
    Schema {
        /// The output to describe
        output: Output,
    },
}

// What every command that takes a formula has, after its own options.
#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub presentation: Presentation,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Args)]
pub struct Ols {
    #[command(flatten)]
    pub covariance: Covariance,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub saving: Saving,
}

#[derive(Args)]
#[command(mut_group("Weighting", |group| group.required(true)))]
pub struct Wls {
    #[command(flatten)]
    pub weighting: Weighting,
    /// Take the weights as exact, not as relative
    #[arg(long, help_heading = "Weights", conflicts_with_all = ["cov", "lags", "cluster"])]
    pub fixed_scale: bool,
    #[command(flatten)]
    pub fit: Ols,
}

#[derive(Args)]
pub struct Variance {
    /// How to estimate the variance: ml, log-resid, abs-resid or groups
    #[arg(
        long,
        default_value = "ml",
        hide_possible_values = true,
        hide_default_value = true,
        help_heading = "Variance"
    )]
    pub method: Method,
    /// What the variance depends on [default: fitted() or its log]
    ///
    /// A right-hand side, in which . is the model's terms and fitted() is the OLS fitted value.
    #[arg(long, value_name = "TERMS", help_heading = "Variance")]
    pub variance: Option<String>,
}

#[derive(Args)]
pub struct Fwls {
    #[command(flatten)]
    pub variance: Variance,
    #[command(flatten)]
    pub fit: Ols,
}

#[derive(Args)]
pub struct Rlm {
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
    pub weighting: Weighting,
    /// Test a whole term, or linear restrictions such as 'a = b, c = 1'
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Inference")]
    pub hypothesis: Option<String>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub saving: Saving,
}

#[derive(Args)]
#[command(next_help_heading = "Posterior")]
pub struct Bayes {
    /// Let the log variance be linear in these terms
    #[arg(long, value_name = "TERMS")]
    pub variance: Option<String>,
    /// A prior, such as 'x=normal(0,10)' [default: flat]
    ///
    /// DIST is normal(m,s), student_t(df,m,s), cauchy(m,s) or exponential(rate), which also keeps the parameter
    /// positive. NAME is a term, sigma, variance:TERM, or * for every coefficient of the mean. May be repeated.
    #[arg(long, value_name = "NAME=DIST")]
    pub prior: Vec<String>,
    /// Chains to run
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub chains: u32,
    /// Draws that each chain spends tuning itself
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(10..), hide_short_help = true)]
    pub warmup: u32,
    /// Draws to keep from each chain
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(4..))]
    pub draws: u32,
    /// The same seed gives the same draws
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    pub weighting: Weighting,
    #[command(flatten)]
    pub common: Common,
    /// Save the model for predict; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub save: Option<PathBuf>,
    /// Save the draws as CSV, for ArviZ or R's posterior
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub save_draws: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Test")]
pub struct Bptest {
    /// koenker (default), original or white
    #[arg(long, default_value = "koenker", hide_possible_values = true, hide_default_value = true)]
    pub test: Variant,
    /// What the variance may depend on [default: the model's terms]
    ///
    /// A right-hand side, in which . is the model's terms and fitted() is the OLS fitted value.
    #[arg(long, value_name = "TERMS")]
    pub variance: Option<String>,
    #[command(flatten)]
    pub weighting: Weighting,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub weighting: Weighting,
    #[command(flatten)]
    pub variance: Variance,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum RowsFormat {
    Csv,
    Json,
}

#[derive(Args)]
pub struct Predict {
    /// A file written by --save, or - for standard input
    pub model: PathBuf,
    /// The rows to predict for [default: standard input]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Predict for one row, such as 'x=1,g=a'; may be repeated
    #[arg(long, value_name = "VALUES", conflicts_with = "files")]
    pub at: Vec<String>,
    /// Undo a log or square root of the response, and add its mean
    #[arg(long)]
    pub original_scale: bool,
    /// The coverage of the intervals [default: the fit's]
    #[arg(long, value_parser = parse_level, help_heading = "Output")]
    pub level: Option<f64>,
    /// csv (default), or json for one object to a row
    #[arg(
        long,
        default_value = "csv",
        hide_possible_values = true,
        hide_default_value = true,
        help_heading = "Output"
    )]
    pub format: RowsFormat,
    /// Short for --format json
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    pub json: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Args)]
pub struct Columns {
    /// CSV files, read as one table [default: standard input]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// summary (default), json, csv, markdown, latex or html
    #[arg(long, default_value = "summary", hide_possible_values = true, hide_default_value = true)]
    pub format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub machine: Machine,
}
