//! `bptest`, `compare` and `bayes` in words.

use super::{coefficients, passage};
use crate::diagnostic::{counted, figure, p_clause, percent};
use crate::inference::Variant;
use crate::report::{BayesReport, Comparison, Passage, TestReport};

pub fn test(report: &TestReport) -> Vec<Passage> {
    let (result, terms) = (&report.result, &report.terms);
    let weighted = if report.weights.is_some() { " weighted" } else { "" };
    let form = match report.test {
        Variant::Koenker => {
            "This is Koenker's form, the number of rows times that regression's R², which does not need normal errors."
        }
        Variant::Original => {
            "This is the original form. It needs normal errors, and rejects too often if their tails are heavy."
        }
        Variant::White => {
            "White's form adds the squares and cross products of the terms, so it can also react to a mean that has the wrong shape."
        }
    };
    let next = match result.rejects() {
        true => {
            "Unequal variance does not bias the coefficients, but it makes the usual standard errors and prediction intervals wrong. Add --cov hc3, or model it with csvreg fwls."
        }
        false => {
            "Not rejecting does not prove that the variance is constant: in a small sample, or along other terms, the test can miss. Look at --plot as well."
        }
    };
    vec![
        passage(
            "The test",
            format!(
                "It fits {}, then regresses the squared{weighted} residuals on {terms}. If the error variance is constant, they explain nothing. {form}",
                report.formula
            ),
        ),
        passage(
            format!("Statistic = {}", figure(result.statistic)),
            format!(
                "With constant variance it follows a chi-squared distribution with {} of freedom, one for each column tested, and averages {}.",
                counted(result.df, "degree"),
                result.df
            ),
        ),
        passage(
            p_clause(result.p_value),
            "The probability of a statistic at least this large if the variance were constant. It is not the chance that the variance is constant, nor a measure of how unequal it is.",
        ),
        passage("What to do next", next),
    ]
}

pub fn comparison(report: &Comparison) -> Vec<Passage> {
    let fit = |wanted: &str| report.done().find(|(name, _)| *name == wanted).map(|found| found.1);
    let Some(ols) = fit("ols") else { return Vec::new() };
    let place = ols.coefficients.iter().position(|own| own.term != "Intercept" && own.std_error > 0.0).unwrap_or(0);
    let term = &ols.coefficients[place].term;
    let error = |name: &str| fit(name).map(|fit| fit.coefficients[place].std_error).filter(|error| error.is_finite());
    let robust = error("hc3").map_or_else(String::new, |hc3| {
        format!(
            " For {term}, HC3 gives {} against the classical {}; a wide gap is a sign of unequal variance.",
            figure(hc3),
            figure(ols.coefficients[place].std_error)
        )
    });
    let weighted = error("fwls")
        .map_or_else(String::new, |fwls| format!(" For {term}, the standard error of FWLS is {}.", figure(fwls)));
    let best = report.done().filter(|(_, fit)| fit.aic.is_finite()).min_by(|a, b| a.1.aic.total_cmp(&b.1.aic));
    let best = best.map_or_else(String::new, |(name, fit)| {
        format!(
            " Here it is lowest for {}, at {}; a gap under about 2 means little.",
            name.to_uppercase(),
            figure(fit.aic)
        )
    });
    let mut passages = vec![
        passage(
            "OLS",
            format!(
                "Ordinary least squares on the {}. Its standard errors assume that every row has the same error variance.",
                counted(ols.n, "row")
            ),
        ),
        passage(
            "HC0 to HC3",
            format!(
                "The same estimates, with standard errors that allow unequal variance. They differ in how they correct for small samples; HC3 is the safest.{robust}"
            ),
        ),
        passage(
            if fit("wls").is_some() { "WLS and FWLS" } else { "FWLS" },
            format!(
                "Weighted fits let noisy rows count for less: WLS by weights that you give, FWLS by a variance that it estimates. Good weights give smaller errors.{weighted} \
                 If the estimates move by much more than their errors, suspect the formula and not the weights."
            ),
        ),
        passage(
            "Log-likelihood and AIC",
            format!(
                "These allow for the weights, so they can be compared. AIC also charges for each parameter, and lower is better.{best}"
            ),
        ),
        passage(
            "R², original scale",
            "The share of the unweighted variation that each fit accounts for. OLS maximises it by construction, so it shows only how little weighting gives up.",
        ),
        passage(
            "Breusch-Pagan p",
            "A small value means that unequal variance remains under that fit. It is the probability of so strong a pattern if none remained, not the chance that none does.",
        ),
    ];
    passages.extend(ols.meanings.iter().flat_map(|meanings| {
        coefficients::explain(meanings, ols.coefficients.iter().map(|own| (own.term.as_str(), own.estimate)))
    }));
    passages.push(passage("What to do next", "If a weighted fit has clearly the lowest AIC and passes the test, use it, above all for prediction intervals. Otherwise use csvreg ols --cov hc3."));
    passages
}

pub fn bayes(report: &BayesReport) -> Vec<Passage> {
    let means = report
        .parameters
        .iter()
        .position(|own| own.name == "variance:Intercept")
        .unwrap_or(report.parameters.len() - 1);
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
    passages.extend(report.meanings.iter().flat_map(|meanings| {
        coefficients::explain(meanings, report.parameters[..means].iter().map(|own| (own.name.as_str(), own.mean)))
    }));
    let (worst, fewest) = report
        .parameters
        .iter()
        .fold((0.0, f64::INFINITY), |(worst, fewest), own| (own.rhat.max(worst), own.ess_bulk.min(fewest)));
    let is_sound = report.divergences == 0 && worst <= 1.01 && fewest >= 100.0 * report.chains as f64;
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
                figure(own.ci_low),
                figure(own.ci_high),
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
            if is_sound { "The sampler shows no trouble, which does not make the model right: check the residuals with csvreg ols --plot. --save keeps the posterior for csvreg predict." }
            else { "Follow the notes before using these figures, and look at the traces with --plot." },
        ),
    ]);
    passages
}
