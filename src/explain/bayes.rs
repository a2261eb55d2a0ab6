//! `bayes` in words.

use super::coefficients;
use super::meaning::Meanings;
use super::passage::passage;
use super::requested::Requested;
use crate::diagnostic::{Precision, counted, figure, percent};
use crate::report::{BayesReport, Passage};

/// The posterior, its coefficients, each column of its table, and what to do next.
pub fn explain(report: &BayesReport, meanings: &Meanings, requested: Requested) -> Vec<Passage> {
    let means = report.mean_terms;
    let skips_intercept = means > 1 && report.parameters[0].name == "Intercept";
    let example = &report.parameters[usize::from(skips_intercept)];
    let priors = if report.priors.is_empty() {
        "flat priors, which favour no value".to_owned()
    } else {
        format!("the priors {}", report.priors.join("; "))
    };
    let mut passages = vec![passage(
        "The posterior",
        format!(
            "It says how plausible each value of each parameter is, given the {}, normal errors, and {priors}. The table summarises {} draws from it. Each coefficient below is its posterior mean.",
            counted(report.n, "row"),
            report.chains * report.draws
        ),
    )];
    let estimates: Vec<_> =
        report.parameters[..means].iter().map(|parameter| (parameter.name.as_str(), parameter.mean)).collect();
    passages.extend(coefficients::explain(meanings, &estimates));
    let worst = report.parameters.iter().map(|parameter| parameter.rhat).fold(0.0, f64::max);
    let fewest = report.parameters.iter().map(|parameter| parameter.ess_bulk).fold(f64::INFINITY, f64::min);
    let precision = Precision::of(example.sd, None);
    passages.extend([error_spread(report),
                passage(
            "sd and the quantiles",
            format!(
                "sd is the uncertainty that remains. Given the model and priors, {} lies between {} and {} with probability {}. A confidence interval cannot be read that way; this can.",
                example.name,
                precision.write(example.ci_low, figure(example.ci_low)),
                precision.write(example.ci_high, figure(example.ci_high)),
                percent(report.level)
            ),
        ),
        passage("se_mean", format!("The error in the mean that comes only from having finitely many draws: {} for {}. More --draws shrink it, but not sd.", figure(example.se_mean), example.name)),
        passage("n_eff", format!("How many independent draws these are worth. The least here is {fewest:.0}; 100 for each chain is enough. It can exceed the number of draws.")),
        passage("Rhat", format!("It compares the chains, and is 1 when they agree. The worst here is {worst:.3}; above 1.01, do not trust the results.")),
        passage("Divergences", format!("Steps where the sampler lost its way, which can hide part of the posterior. There were {}.", report.divergences)),
        passage("lp__", "The log of the posterior density, up to a constant. It helps to check convergence, and is no measure of fit."),
next_steps(report, requested),
    ]);
    passages
}

fn error_spread(report: &BayesReport) -> Passage {
    match &report.variance_terms {
        Some(terms) => passage(
            "variance:...",
            format!(
                "The log of the error variance is linear in {terms}. One more unit of a term multiplies the variance by e to the power of its coefficient."
            ),
        ),
        None => {
            let row = if report.weights.is_some() { " for a row of weight 1" } else { "" };
            passage(
                format!("sigma = {}", figure(report.parameters[report.mean_terms].mean)),
                format!("The standard deviation of {} about the fitted mean{row}.", report.response),
            )
        }
    }
}

fn next_steps(report: &BayesReport, requested: Requested) -> Passage {
    let saving = if requested.model { "" } else { " --save keeps the posterior for csvreg predict." };
    passage(
        "What to do next",
        match report.is_sound {
            true => format!(
                "The sampler shows no trouble, which does not make the model right: check the residuals of the least-squares fit.{saving}"
            ),
            false => format!("Follow the notes before using these figures. {}.", requested.look_at("the traces")),
        },
    )
}
