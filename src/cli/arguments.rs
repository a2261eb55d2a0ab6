//! The commands and what each takes.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::estimators::EstimatorCommand;
use super::help;
use super::input_options::{MachineArgs, ReadingArgs};
use super::options::{CommonArgs, VarianceArgs, WeightArgs, parse_level, parse_quantile};
use crate::inference::Variant;
use crate::model::ErrorLaw;
use crate::render::Format;

/// Linear regression on CSV files, with care for unequal error variance
#[derive(Parser)]
#[command(name = "csvreg", version, max_term_width = 100, help_template = help::OVERVIEW, after_help = "csvreg COMMAND -h lists a command's options.", after_long_help = help::MAIN)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

// Building only the chosen command's options saves a tenth of the time of a small fit.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Estimate(EstimatorCommand),
    /// Bayesian regression, sampled by NUTS
    #[command(after_long_help = help::BAYES)]
    Bayes(BayesArgs),
    /// Test for unequal error variance (Breusch-Pagan, White)
    #[command(after_long_help = help::BPTEST)]
    Bptest(BptestArgs),
    /// OLS, its robust errors, WLS and FWLS side by side
    #[command(after_long_help = help::COMPARE)]
    Compare(CompareArgs),
    /// Predictions and intervals from a saved model
    #[command(after_long_help = help::PREDICT)]
    Predict(PredictArgs),
    /// One table from the --json of several fits
    #[command(after_long_help = help::TABLE)]
    Table(TableArgs),
    /// How a file is read, and what each column holds
    #[command(after_long_help = help::COLUMNS)]
    Columns(ColumnsArgs),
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

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    /// Any command that fits one model
    Fit,
    Bptest,
    Compare,
    Bayes,
    /// One row of predict --json
    Predict,
    /// predict --score --json
    Score,
    Columns,
    /// One fit of table --json
    Table,
    /// The file that --save writes
    Model,
}

#[derive(Args)]
#[command(next_help_heading = "Posterior")]
pub struct BayesArgs {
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
    pub weighting: WeightArgs,
    #[command(flatten)]
    pub common: CommonArgs,
    /// Save the model for predict; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub save: Option<PathBuf>,
    /// Save the draws as CSV, for ArviZ or R's posterior
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub save_draws: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Test")]
pub struct BptestArgs {
    /// koenker (default), original or white
    #[arg(long, default_value = "koenker", hide_possible_values = true, hide_default_value = true)]
    pub test: Variant,
    /// What the variance may depend on [default: the model's terms]
    ///
    /// A right-hand side, in which . is the model's terms and fitted() is the OLS fitted value.
    #[arg(long, value_name = "TERMS")]
    pub variance: Option<String>,
    #[command(flatten)]
    pub weighting: WeightArgs,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Args)]
pub struct CompareArgs {
    #[command(flatten)]
    pub weighting: WeightArgs,
    #[command(flatten)]
    pub variance: VarianceArgs,
    /// Add errors that allow correlation within each level of COL, and give the weighted fits those
    #[arg(long, value_name = "COL")]
    pub cluster: Option<String>,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum RowsFormat {
    Csv,
    Json,
}

#[derive(Args)]
pub struct PredictArgs {
    /// A file written by --save, or - for standard input
    pub model: PathBuf,
    /// The rows to predict for [default: standard input]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Predict for one row, such as 'x=1,g=a', or a grid, 'x=0:10:2'; may be repeated
    #[arg(long, value_name = "VALUES", conflicts_with = "files")]
    pub at: Vec<String>,
    /// Undo a log or square root of the response, and add its mean
    #[arg(long)]
    pub original_scale: bool,
    /// normal, or observed as in the fit [default: observed where fwls found them not normal]
    #[arg(long, value_name = "LAW", hide_possible_values = true)]
    pub errors: Option<ErrorLaw>,
    /// Add the limit that a new row stays under with chance P
    #[arg(long, value_name = "P[,P]", value_delimiter = ',', value_parser = parse_quantile)]
    pub quantile: Vec<f64>,
    /// In place of the rows, say how near the predictions come to the responses
    #[arg(long)]
    pub score: bool,
    /// Calibrate: find the COL at which the fit equals each row's response
    #[arg(long, value_name = "COL", conflicts_with_all = ["original_scale", "quantile", "score"])]
    pub inverse: Option<String>,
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
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub machine: MachineArgs,
}

#[derive(Args)]
pub struct ColumnsArgs {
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
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub machine: MachineArgs,
}

#[derive(Args)]
pub struct TableArgs {
    /// What any commands that fit printed under --json [default: standard input]
    #[arg(value_name = "REPORT")]
    pub files: Vec<PathBuf>,
    /// Show only these terms, in this order, such as 'size, district'
    #[arg(long, value_name = "TERMS")]
    pub keep: Vec<String>,
    /// Leave out these terms
    #[arg(long, value_name = "TERMS")]
    pub drop: Vec<String>,
    /// summary (default), markdown, latex, html, csv or json
    #[arg(long, default_value = "summary", hide_possible_values = true, hide_default_value = true)]
    pub format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Show N significant digits of each standard error, and its estimate to the same place
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=17))]
    pub digits: Option<u8>,
    /// List every level of a term that has more than 50
    #[arg(long)]
    pub full: bool,
}
