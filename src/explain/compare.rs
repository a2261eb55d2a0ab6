//! `compare` in words.

use super::coefficients;
use super::meaning::Meanings;
use super::passage::passage;
use crate::diagnostic::{counted, figure};
use crate::report::{Comparison, Passage};

/// Each estimator and figure of the comparison, then the OLS coefficients. Empty without an OLS fit.
pub fn explain(report: &Comparison, meanings: &Meanings) -> Vec<Passage> {
    let fit = |wanted: &str| report.done().find(|(name, _)| *name == wanted).map(|found| found.1);
    let Some(ols) = fit("ols") else { return Vec::new() };
    let place = ols
        .coefficients
        .iter()
        .position(|coefficient| coefficient.term != "Intercept" && coefficient.std_error > 0.0)
        .unwrap_or(0);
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
    let best = lowest_aic(report);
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
                "These allow for the weights, so they can be compared. AIC also charges for each parameter, those of the variance too, and lower is better.{best}"
            ),
        ),
        passage(
            "R², original scale",
            "The share of the unweighted variation that each fit accounts for. OLS maximises it by construction, so it cannot choose between them. A large fall under weighting is a warning about the formula.",
        ),
        passage(
            "Breusch-Pagan p",
            "A small value means that unequal variance remains under that fit. It is the probability of so strong a pattern if none remained, not the chance that none does.",
        ),
    ];
    let estimates: Vec<_> = ols.coefficients.iter().map(|line| (line.term.as_str(), line.estimate)).collect();
    passages.extend(coefficients::explain(meanings, &estimates));
    let next = match report.done().any(|(_, fit)| fit.is_formula_suspect) {
        true => {
            "Mend the formula first, as the note says: until the mean is right, a lower AIC does not make a weighted fit the better one."
        }
        false => {
            "If a weighted fit has clearly the lowest AIC and passes the test, use it, above all for prediction intervals. Otherwise use csvreg ols --cov hc3."
        }
    };
    passages.push(passage("What to do next", next));
    passages
}

/// A sentence that names the fit with the lowest AIC, if any has one.
fn lowest_aic(report: &Comparison) -> String {
    let with_aic = report.done().filter(|(_, fit)| fit.aic.is_finite());
    let Some((name, fit)) = with_aic.min_by(|a, b| a.1.aic.total_cmp(&b.1.aic)) else { return String::new() };
    format!(" Here it is lowest for {}, at {}; a gap under about 2 means little.", name.to_uppercase(), figure(fit.aic))
}
