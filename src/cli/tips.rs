//! Tips for a wrong command line, where the nearest spelling would lead the wrong way.

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::arguments::Arguments;
use crate::diagnostic::some_of;

const ROBUST: &str = "for errors that allow unequal variance use --cov hc3; Stata's robust is --cov hc1";

/// Words from R, statsmodels, pandas and Stata, and what they are here.
const HABITS: &[(&str, &str)] = &[
    ("robust --robust --vce --vcov --cov-type --cov_type --se", ROBUST),
    ("cluster clustered", "for clustered errors use --cluster COL"),
    ("lm reg regress regression fit", "the command is ols: csvreg ols 'y ~ x' data.csv"),
    (
        "lmer lme mixed glmer",
        "csvreg has no mixed models; absorb the groups with 'y ~ x | group', and add --cluster group",
    ),
    ("logistic", "the command is logit"),
    (
        "nbreg negbin ppml ppmlhdfe fepois quasipoisson",
        "csvreg poisson fits the same mean, and its errors allow for overdispersion",
    ),
    ("--offset --exposure", "add offset(log(exposure)) to the formula"),
    (
        "--absorb --fe --fixef feols felm reghdfe areg xtreg plm",
        "absorbed effects follow a bar: csvreg ols 'y ~ x | firm + year'",
    ),
    ("ivreg ivregress tsls 2sls", "the command is iv: csvreg iv 'y ~ x | endogenous ~ instruments'"),
    ("rq qreg", "the command is quantreg: csvreg quantreg 'y ~ x' data.csv --quantile 0.9"),
    ("newey --nw", "for Newey-West errors use --cov hac, with --time if the rows are not in order"),
    ("--fweights --fweight --fw --freq --freq-weights --counts", "for a table of counts use --frequency"),
    ("--pweights --pweight --pw", "sampling weights take --weights with --cov hc1, in wls or glm"),
    ("--aweights --aweight --aw --var-weights", "precision weights take --weights, in wls or glm"),
    ("anova aov", "fit the model and add --anova: csvreg ols 'y ~ a * b' data.csv --anova"),
    ("vif --vif", "--anova gives each term's variance inflation"),
    ("emmeans lsmeans tukey --tukey --emmeans --pairwise", "--means COL gives the means and Tukey's comparisons"),
    ("margins --margins --dydx --ame --marginal-effects", "--effects gives the average effects"),
    ("test lincom nlcom --test --contrast", "--hypothesis tests any equations in the coefficients"),
    ("etable esttab stargazer modelsummary", "use --and for several formulas, or csvreg table on any fits' --json"),
    ("gls", "csvreg fwls estimates the variance, and csvreg wls takes weights that you know"),
    ("--sep --separator -d", "the separator is usually found by itself; --delimiter sets it"),
    ("--data --file --input", "name the file after the formula, with no option before it"),
    ("--formula", "write the formula after the command, with no option before it"),
    ("--subset --filter --if --query", "to fit some rows use --where"),
    ("--alpha --conf --confidence", "the coverage of the intervals is --level, such as --level 0.9"),
    ("--output --out -o", "redirect the result with > FILE; --save, --augment and --plot write the other outputs"),
    ("--no-intercept --noconstant", "add - 1 to the formula"),
];

/// Puts a tip in place of clap's guess, where there is one for the wrong word.
pub fn improve(mut error: clap::Error) -> clap::Error {
    let context = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        ErrorKind::InvalidValue if text(&error, ContextKind::InvalidArg).starts_with("--cov") => {
            ContextKind::InvalidValue
        }
        _ => return error,
    };
    if let Some(tip) = tip_for(text(&error, context)) {
        for guess in [ContextKind::SuggestedArg, ContextKind::SuggestedValue, ContextKind::SuggestedSubcommand] {
            error.remove(guess);
        }
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip_for(given: &str) -> Option<String> {
    if let Some(&(_, tip)) = HABITS.iter().find(|(words, _)| words.split(' ').any(|word| word == given)) {
        return Some(tip.to_owned());
    }
    if given.contains('~') {
        return Some("a command goes before the formula: csvreg ols 'y ~ x' data.csv".to_owned());
    }
    owners(given)
}

fn text(error: &clap::Error, context: ContextKind) -> &str {
    if let Some(ContextValue::String(text)) = error.get(context) { text } else { "" }
}

/// Says which commands have an option that was given to one that does not.
fn owners(given: &str) -> Option<String> {
    let long = given.strip_prefix("--")?;
    let mut command = Arguments::command();
    command.build();
    let has_it = |subcommand: &&clap::Command| subcommand.get_arguments().any(|option| option.get_long() == Some(long));
    let owners = some_of(command.get_subcommands().filter(has_it).map(clap::Command::get_name), 10);
    (!owners.is_empty()).then(|| format!("{given} belongs after one of these commands: {owners}"))
}
