//! `bayes` in words.

use super::meaning::Meanings;
use super::{Requested, coefficients, passage};
use crate::diagnostic::{Precision, counted, figure, percent};
use crate::report::{BayesReport, Passage};

pub fn explain(report: &BayesReport, meanings: &Meanings, requested: Requested) -> Vec<Passage> {
    let means = report.mean_terms;
    let own = &report.parameters[usize::from(means > 1 && report.parameters[0].name == "Intercept")];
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
    let (worst, fewest) = report
        .parameters
        .iter()
        .fold((0.0, f64::INFINITY), |(worst, fewest), own| (own.rhat.max(worst), own.ess_bulk.min(fewest)));
    let saving = if requested.model { "" } else { " --save keeps the posterior for csvreg predict." };
    let precision = Precision::of(own.sd, None);
    passages.extend([
        match &report.variance_terms {
            Some(terms) => passage("variance:...", format!("The log of the error variance is linear in {terms}. One more unit of a term multiplies the variance by e to the power of its coefficient.")),
            None => {
                let row = if report.weights.is_some() { " for a row of weight 1" } else { "" };
                passage(format!("sigma = {}", figure(report.parameters[means].mean)), format!("The standard deviation of {} about the fitted mean{row}.", report.response))
            }
        },
        passage(
            "sd and the quantiles",
            format!(
                "sd is the uncertainty that remains. Given the model and priors, {} lies between {} and {} with probability {}. A confidence interval cannot be read that way; this can.",
                own.name,
                precision.write(own.ci_low, figure(own.ci_low)),
                precision.write(own.ci_high, figure(own.ci_high)),
                percent(report.level)
            ),
        ),
        passage("se_mean", format!("The error in the mean that comes only from having finitely many draws: {} for {}. More --draws shrink it, but not sd.", figure(own.se_mean), own.name)),
        passage("n_eff", format!("How many independent draws these are worth. The least here is {fewest:.0}; 100 for each chain is enough. It can exceed the number of draws.")),
        passage("Rhat", format!("It compares the chains, and is 1 when they agree. The worst here is {worst:.3}; above 1.01, do not trust the results.")),
        passage("Divergences", format!("Steps where the sampler lost its way, which can hide part of the posterior. There were {}.", report.divergences)),
        passage("lp__", "The log of the posterior density, up to a constant. It helps to check convergence, and is no measure of fit."),
        passage(
            "What to do next",
            match report.is_sound {
                true => format!("The sampler shows no trouble, which does not make the model right: check the residuals of the least-squares fit.{saving}"),
                false => format!("Follow the notes before using these figures. {}.", requested.look_at("the traces")),
            },
        ),
    ]);
    passages
}
