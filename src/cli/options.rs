//! The groups of options that several commands share, and what they turn into.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::input_options::{MachineArgs, ReadingArgs};
use super::lists::{clusters, column_name, split_outside_quotes};
use crate::analysis::Asked;
use crate::design::WeightKind;
use crate::diagnostic::{Error, Result};
use crate::fit::Method;
use crate::formula::{Node, parse_expression};
use crate::inference::{Clustering, CovarianceKind};
use crate::render::Format;

// What every command that takes a formula has, after its own options.
#[derive(Args)]
pub struct CommonArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub selection: RowArgs,
    #[command(flatten)]
    pub presentation: OutputArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub machine: MachineArgs,
}

#[derive(Args)]
pub struct VarianceArgs {
    /// How to estimate the variance: ml, log-resid, abs-resid or groups
    #[arg(long, default_value = "ml", hide_possible_values = true, hide_default_value = true)]
    pub method: Method,
    /// What the variance depends on [default: chosen from the data]
    ///
    /// A right-hand side, in which . is the model's terms and fitted() is the OLS fitted value. The default is
    /// fitted() or its log, and under --method ml also those terms that the variance plainly follows.
    #[arg(long, value_name = "TERMS")]
    pub variance: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = None)]
pub struct ModelArgs {
    /// The model, such as 'price ~ size + district'
    pub formula: String,
    /// CSV, Excel, Parquet or JSON Lines files, read as one table [default: standard input]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Args)]
#[group(multiple = false)]
#[command(next_help_heading = None)]
pub struct WeightArgs {
    /// Each row's weight: one over its variance, up to a constant
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    weights: Option<String>,
    /// Each row's standard deviation, up to a constant
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    sd: Option<String>,
}

impl WeightArgs {
    pub fn parse(&self) -> Result<Option<(WeightKind, Node)>> {
        let given = self
            .weights
            .iter()
            .map(|text| (WeightKind::Weight, text))
            .chain(self.sd.iter().map(|text| (WeightKind::Sd, text)))
            .next();
        given.map(|(kind, text)| Ok((kind, parse_expression(text)?))).transpose()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cov {
    Nonrobust,
    Hc0,
    Hc1,
    Hc2,
    Hc3,
    Hac,
}

#[derive(Args)]
#[command(next_help_heading = "Inference")]
pub struct InferenceArgs {
    /// Standard errors: nonrobust, hc0, hc1, hc2, hc3 or hac
    ///
    /// The default is nonrobust, but hc3 for fwls, and hc1 for poisson, gamma and --trials. hc0 to hc3 allow unequal variance, and hc3 is the safest.
    /// hac (Newey-West) also allows autocorrelation. With --time and --panel it is Driscoll-Kraay.
    #[arg(long, value_name = "TYPE", hide_possible_values = true, ignore_case = true)]
    cov: Option<Cov>,
    /// The lags of --cov hac [default: from the rows and their autocorrelation]
    #[arg(long, value_name = "N", hide_short_help = true)]
    lags: Option<usize>,
    /// Errors that allow correlation within each level of COL
    ///
    /// a,b is two-way, and a:b their pairs. With few or unequal clusters add --cov hc2, which is CR2 with its own degrees of freedom, or hc3, the jackknife.
    #[arg(long, value_name = "COL", conflicts_with = "lags")]
    pub cluster: Option<String>,
}

impl InferenceArgs {
    pub fn kind(&self, default: CovarianceKind) -> Result<CovarianceKind> {
        if let Some(text) = &self.cluster {
            let is_two_way = clusters(text)?.len() > 1;
            return Ok(CovarianceKind::Cluster(match self.cov {
                None | Some(Cov::Hc1) => Clustering::Cr1,
                Some(Cov::Hc0) => Clustering::Cr0,
                Some(Cov::Hc2 | Cov::Hc3) if is_two_way => {
                    return Err(Error::usage(
                        "--cov hc2 and hc3 correct for one way of clustering, and --cluster names two",
                    ));
                }
                Some(Cov::Hc2) => Clustering::Cr2,
                Some(Cov::Hc3) => Clustering::Jackknife,
                Some(Cov::Nonrobust | Cov::Hac) => {
                    return Err(Error::usage(
                        "--cluster chooses the covariance, so --cov can only be its correction: hc0, hc1, hc2 or hc3",
                    ));
                }
            }));
        }
        Ok(match (self.cov, self.lags) {
            (Some(Cov::Hac), lags) | (None, lags @ Some(_)) => CovarianceKind::Hac(lags),
            (_, Some(_)) => return Err(Error::usage("--lags only goes with --cov hac")),
            (Some(Cov::Nonrobust), _) => CovarianceKind::Classical,
            (Some(Cov::Hc0), _) => CovarianceKind::Hc0,
            (Some(Cov::Hc1), _) => CovarianceKind::Hc1,
            (Some(Cov::Hc2), _) => CovarianceKind::Hc2,
            (Some(Cov::Hc3), _) => CovarianceKind::Hc3,
            (None, _) => default,
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Inference")]
pub struct AnswerArgs {
    /// Test a whole term, or equations such as 'a = b, c / d = 1'
    ///
    /// lag(x, 0:6) tests all those lags, and sum(lag(x, 0:6)) their total.
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    hypothesis: Option<String>,
    /// Test each term (Type II), and give its variance inflation
    #[arg(long)]
    anova: bool,
    /// The mean prediction at each level of COL or a:b, and their differences
    #[arg(long, value_name = "COL")]
    means: Option<String>,
    /// Each column's average slope or difference, on the response's scale
    #[arg(long)]
    effects: bool,
    /// The error on unseen rows, by K-fold cross-validation
    ///
    /// The folds are random but always the same: whole clusters under --cluster, or else stretches of time under --time.
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(2..=10_000))]
    cv: Option<u16>,
    /// Another fit to the same rows, in one table, such as '. ~ . + z'
    ///
    /// A dot stands for that side of the formula before. May be repeated.
    #[arg(long, value_name = "FORMULA")]
    pub and: Vec<String>,
}

impl AnswerArgs {
    pub fn asked(self) -> Asked {
        let Self { hypothesis, anova, means, effects, cv, .. } = self;
        Asked { hypothesis, anova, means: means.as_deref().map(column_name), effects, folds: cv.map(usize::from) }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rows")]
pub struct RowArgs {
    /// Keep the rows where EXPR holds: 'year >= 2000 & region == "north"'
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// One result for each group of these columns
    #[arg(long, value_name = "COL[,COL]")]
    by: Vec<String>,
    /// Count each row this many times, as in a table of counts
    ///
    /// Weights that say how precise a row is take --weights or --sd. Sampling weights take --weights with --cov hc1.
    #[arg(long, value_name = "EXPR")]
    pub frequency: Option<String>,
    /// The column that orders the rows, for lags and --cov hac
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// The column that tells one unit's series from another's
    #[arg(long, value_name = "COL")]
    pub panel: Option<String>,
}

impl RowArgs {
    pub fn by(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in self.by.iter().flat_map(|list| split_outside_quotes(list, ',')).map(column_name) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// summary (default), r, json, csv, markdown, latex or html
    #[arg(long, default_value = "summary", hide_possible_values = true, hide_default_value = true)]
    pub format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// The coverage of every interval
    #[arg(long, default_value_t = 0.95, value_parser = parse_level, hide_short_help = true)]
    pub level: f64,
    /// Put every figure into plain words
    #[arg(long)]
    pub explain: bool,
    /// Draw plots to a .svg or .png file, or - for the terminal
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// List every level of a term that has more than 50; JSON and CSV always do
    #[arg(long, hide_short_help = true)]
    pub full: bool,
    /// Show N significant digits of each standard error, and its estimate to the same place [default: at least 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=17), hide_short_help = true)]
    pub digits: Option<u8>,
}

pub fn parse_level(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|level| *level > 0.0 && *level < 1.0)
        .ok_or("the level is a share between 0 and 1, such as 0.95")
}

pub fn parse_quantile(text: &str) -> Result<f64, &'static str> {
    parse_level(text.trim()).map_err(|_| "a quantile is a share between 0 and 1, such as 0.99")
}

/// Each once, in ascending order.
pub fn distinct_quantiles(mut quantiles: Vec<f64>) -> Vec<f64> {
    quantiles.sort_unstable_by(f64::total_cmp);
    quantiles.dedup();
    quantiles
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct SavingArgs {
    /// Save the model for predict; - is standard output
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Save each row with its fit, residual and influence; - as above
    ///
    /// The added columns are fitted, residual, weight, leverage, student_residual and cooks_distance.
    #[arg(long, value_name = "FILE")]
    pub augment: Option<PathBuf>,
}
