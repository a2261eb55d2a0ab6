//! Each figure of a fit's summary.

use super::meaning::Meanings;
use super::passage::{on, passage};
use super::requested::Requested;
use super::{answers, coefficients, figures};
use crate::diagnostic::{Precision, SMALLEST_P_VALUE, counted, figure, p_clause, percent, significant, some_of};
use crate::report::{Coefficient, CovarianceKind, FitReport, LARGE_CONDITION, Passage, SIGNIFICANCE};

/// A skew within this of 0 is called roughly symmetric.
const NOTABLE_SKEW: f64 = 0.5;
/// Tails are called light or heavy from 1 either side of a normal distribution's kurtosis, which is 3.
const LIGHT_KURTOSIS: f64 = 2.0;
const HEAVY_KURTOSIS: f64 = 4.0;

/// The model, its coefficients, each figure that is defined, and what to do next.
pub fn explain(fit: &FitReport, meanings: &Meanings, requested: Requested) -> Vec<Passage> {
    let mut passages = model_and_coefficients(fit, meanings);
    if let Some(coefficient) = example(fit) {
        passages.extend(uncertainty(fit, coefficient));
    }
    passages.push(degrees_of_freedom(fit));
    passages.push(covariance(fit));
    passages.extend(overall(fit));
    passages.extend(answers::explain(fit));
    passages.extend(figures::explain(fit));
    passages.extend(constant_variance(fit));
    passages.extend(serial_correlation(fit));
    passages.extend(residuals(fit).filter(|_| fit.assumes_normal_errors()));
    passages.push(next_steps(fit, requested));
    passages
}

/// Each fit's model and coefficients under the number of its column, and then what they share.
pub fn explain_several(
    fits: &[FitReport],
    meanings: impl Iterator<Item = Meanings>,
    requested: Requested,
) -> Vec<Passage> {
    let mut passages = Vec::<Passage>::new();
    for ((number, fit), meanings) in (1..).zip(fits).zip(meanings) {
        for Passage { topic, text } in model_and_coefficients(fit, &meanings).into_iter().chain(answers::explain(fit)) {
            if passages.iter().all(|earlier| earlier.text != text) {
                passages.push(passage(format!("({number}) {topic}"), text));
            }
        }
    }
    let reading = "Under each estimate is its standard error: how much it would vary from one sample like this to the next. \
        Stars mark the p-value of its test against zero, and say nothing about whether an effect is large enough to matter.";
    passages.extend([
        passage("Errors and stars", reading),
        covariance(&fits[0]),
        next_steps(&fits[fits.len() - 1], requested),
    ]);
    passages
}

fn model_and_coefficients(fit: &FitReport, meanings: &Meanings) -> Vec<Passage> {
    let terms: Vec<_> =
        fit.coefficients.iter().map(|coefficient| (coefficient.term.as_str(), coefficient.estimate)).collect();
    [model(fit)].into_iter().chain(coefficients::explain(meanings, &terms)).collect()
}

fn model(fit: &FitReport) -> Passage {
    let method = figures::method(fit);
    passage(
        "The model",
        format!(
            "{} was fitted to {} by {method}. A residual is a row's {} minus its fitted value.",
            fit.formula,
            counted(fit.n, "row"),
            fit.response
        ),
    )
}

/// The coefficient that illustrates the table: the first that has a test, and the intercept only if no other does.
fn example(fit: &FitReport) -> Option<&Coefficient> {
    let tested = || fit.coefficients.iter().filter(|coefficient| coefficient.t.is_finite());
    tested().find(|coefficient| coefficient.term != "Intercept").or(tested().next())
}

fn uncertainty(fit: &FitReport, coefficient: &Coefficient) -> [Passage; 4] {
    let term = &coefficient.term;
    let name = if fit.df_inference.is_finite() { "t" } else { "z" };
    let level = percent(fit.level);
    let [low, high] = [coefficient.ci_low, coefficient.ci_high]
        .map(|end| Precision::of(coefficient.std_error, None).write(end, figure(end)));
    let verdict = if coefficient.p_value < SIGNIFICANCE {
        "That is evidence against zero"
    } else {
        "So the data do not rule zero out, which is not the same as showing it"
    };
    let probability = if coefficient.p_value < SMALLEST_P_VALUE {
        format!("under {SMALLEST_P_VALUE:e}")
    } else {
        significant(coefficient.p_value, 3)
    };
    [
        passage(
            "Standard error (std err)",
            format!(
                "How much an estimate would vary from one sample like this to the next. For {term} it is {}.",
                figure(coefficient.std_error)
            ),
        ),
        passage(
            name,
            format!(
                "The estimate divided by its standard error: {term} lies {} standard errors from zero.",
                figure(coefficient.t.abs())
            ),
        ),
        passage(
            format!("p-value (P>|{name}|)"),
            format!(
                "If the true coefficient of {term} were zero and the model's assumptions held, a {name} at least this far from zero would occur with probability {probability}. \
                 {verdict}. A p-value is not the chance that the hypothesis is true, and says nothing about whether an effect is large enough to matter."
            ),
        ),
        passage(
            format!("{level} confidence interval"),
            format!(
                "Values from {low} to {high} for {term} are compatible with the data. Intervals made this way hold the true value in {level} of samples, if the assumptions hold."
            ),
        ),
    ]
}

fn degrees_of_freedom(fit: &FitReport) -> Passage {
    let clusters = fit.clusters.map_or_else(String::new, |clusters| {
        let least = if fit.df_inference.fract() == 0.0 { "" } else { "as few as " };
        format!(" With {clusters} clusters, the tests and intervals use {least}{} instead.", figure(fit.df_inference))
    });
    let levels = if fit.absorbed.is_empty() { "" } else { " and absorbed levels" };
    let fitted = counted(fit.n - fit.df_resid, "coefficient") + levels;
    let constant = if fit.has_constant { " besides the constant" } else { "" };
    let degrees = format!(
        "Df Model, {}, counts the coefficients{constant}. Df Residuals, {}, is the {} rows less the {fitted}: what is left to measure the noise with.{clusters}",
        fit.df_model, fit.df_resid, fit.n
    );
    passage("Degrees of freedom", degrees)
}

fn covariance(fit: &FitReport) -> Passage {
    let assumes = match fit.cov_type {
        CovarianceKind::Classical if fit.generalized().is_some() => {
            "assume independent rows that vary just as the family says"
        }
        CovarianceKind::Classical if fit.is_weighted() => {
            "assume independent errors whose variances are in the proportions that the weights state"
        }
        CovarianceKind::Classical => "assume independent errors that all have the same variance",
        CovarianceKind::FixedScale => {
            "take the weights as the exact inverse variances, and ignore the size of the residuals"
        }
        CovarianceKind::Cluster(_) => {
            "allow any correlation within a cluster, but assume that clusters are independent and fairly many"
        }
        CovarianceKind::Hac(_) => {
            "allow unequal variance, and correlation between rows that are close together in time"
        }
        CovarianceKind::HuberH1 => {
            "assume independent errors from one symmetric distribution, which may have heavy tails"
        }
        CovarianceKind::Nid => "allow each row its own spread and shape, but still assume that rows are independent",
        CovarianceKind::Hc0 | CovarianceKind::Hc1 | CovarianceKind::Hc2 | CovarianceKind::Hc3 => {
            "allow each row its own variance, but still assume that rows are independent"
        }
    };
    passage(
        format!("Covariance type: {}", fit.cov_type.name()),
        format!("The standard errors {assumes}. The choice changes errors, tests and intervals, never the estimates."),
    )
}

/// The figures of the fit as a whole.
fn overall(fit: &FitReport) -> impl Iterator<Item = Passage> {
    let passages = [
        r_squared(fit),
        absorbed(fit),
        f_test(fit),
        test_of_fit(fit),
        log_likelihood(fit),
        information_criteria(fit),
        residual_error(fit),
    ];
    passages.into_iter().flatten()
}

fn r_squared(fit: &FitReport) -> Option<Passage> {
    let response = &fit.response;
    let scope = match (fit.has_constant, fit.is_weighted()) {
        (false, _) => format!(
            "the sum of squares of {response} about zero. Without a constant it is not comparable with the usual R²"
        ),
        (true, true) => format!(
            "the weighted variation in {response}. That cannot be compared with the R² of an unweighted fit; on the original scale it is {}",
            share(fit.r_squared_original)
        ),
        (true, false) => format!("the variation in {response} about its mean"),
    };
    let adjusted = format!(
        "Adjusted R², {:.3}, charges for each coefficient. Neither says whether the model is right.",
        fit.adj_r_squared
    );
    on("R-squared", fit.r_squared, format!("The model accounts for {} of {scope}. {adjusted}", share(fit.r_squared)))
}

fn absorbed(fit: &FitReport) -> Option<Passage> {
    let effects = some_of(fit.absorbed.iter().map(|effect| &effect.term), 6);
    let text = format!(
        "Each level of {effects} has an intercept of its own, which is not shown. So the coefficients compare rows within levels, and \
         whatever is constant within one cannot confound them. This is the share that the terms explain of what those intercepts leave."
    );
    on("Within R-squared", fit.r_squared_within?, text)
}

/// "62.9%"
fn share(value: f64) -> String {
    format!("{:.1}%", 100.0 * value)
}

/// "With p = 0.01, ..." and the ending that applies.
pub(super) fn verdict(p_value: f64, if_significant: &str, otherwise: &str) -> String {
    let finding = if p_value < SIGNIFICANCE { if_significant } else { otherwise };
    format!("With {}, {finding}.", p_clause(p_value))
}

fn f_test(fit: &FitReport) -> Option<Passage> {
    let exception = if fit.has_constant { " but the constant" } else { "" };
    let verdict = verdict(fit.f_p_value, "the data speak against that", "the data are compatible with that");
    on("F-statistic", fit.f, format!("It tests whether all the coefficients{exception} are zero. {verdict}"))
}

fn test_of_fit(fit: &FitReport) -> Option<Passage> {
    let test = fit.chi_squared?;
    let verdict = verdict(test.p_value, "it is too large for that", "it is not too large");
    let text = format!(
        "The sum of the squared residuals, each over its stated error. If those and the formula are right, it is near \
         its {} degrees of freedom. {verdict}",
        test.df
    );
    on("Chi-squared", test.statistic, text)
}

fn log_likelihood(fit: &FitReport) -> Option<Passage> {
    let law = if fit.generalized().is_some() { "" } else { " with normal errors" };
    let text =
        format!("The log of how probable the data are under this fit{law}. It means little alone; higher is better.");
    on("Log-likelihood", fit.log_likelihood, text)
}

fn information_criteria(fit: &FitReport) -> Option<Passage> {
    let text = format!(
        "AIC and BIC ({}) weigh the log-likelihood against the number of parameters, BIC more sternly in all but the \
         smallest samples. Lower is better. Compare them only between models of the same response on the same rows.",
        figure(fit.bic)
    );
    on("AIC", fit.aic, text)
}

fn residual_error(fit: &FitReport) -> Option<Passage> {
    if !fit.is_least_squares {
        return None;
    }
    let row = if fit.is_weighted() { ", in a row of weight 1" } else { "" };
    let text = format!("The typical distance of {} from its fitted value{row}.", fit.response);
    on("Residual standard error", fit.sigma, text)
}

fn constant_variance(fit: &FitReport) -> Option<Passage> {
    let test = fit.breusch_pagan?;
    let after = if fit.is_weighted() { ", after weighting," } else { "" };
    let finding = if test.rejects() { "it does" } else { "there is no clear sign that it does" };
    on(
        "Breusch-Pagan",
        test.statistic,
        format!(
            "It tests whether{after} the spread of the residuals changes with the predictors. With {}, {finding}.",
            p_clause(test.p_value)
        ),
    )
}

fn serial_correlation(fit: &FitReport) -> Option<Passage> {
    let test = fit.breusch_godfrey?;
    let verdict = verdict(test.p_value, "it is", "there is no clear sign that it is");
    on(
        "Breusch-Godfrey",
        test.statistic,
        format!("It tests whether each residual is related to the one before it in time. {verdict}"),
    )
}

fn residuals(fit: &FitReport) -> impl Iterator<Item = Passage> {
    let residuals = &fit.residuals;
    let normal = |p_value| verdict(p_value, "they are unlikely to be normal", "there is no clear departure");
    let lean = match residuals.skew {
        skew if skew > NOTABLE_SKEW => "have a longer tail on the high side",
        skew if skew >= -NOTABLE_SKEW => "are roughly symmetric",
        _ => "have a longer tail on the low side",
    };
    let tails = match residuals.kurtosis {
        kurtosis if kurtosis > HEAVY_KURTOSIS => "heavier tails, so more outliers",
        kurtosis if kurtosis >= LIGHT_KURTOSIS => "tails much like that",
        _ => "lighter tails than that",
    };
    let order = match fit.autocorrelation() {
        Some(correlation) => format!(
            "Here it implies a correlation of about {}, more than chance would often give",
            significant(correlation, 2)
        ),
        None => "Here it is no further from 2 than chance would often put it".to_owned(),
    };
    let condition = if fit.condition_number > LARGE_CONDITION {
        "Above 1000 it earns a note, which says which cause applies here"
    } else {
        "Under 1000 it is no concern"
    };
    let passages = [
        on(
            "Omnibus",
            residuals.omnibus,
            format!(
                "It tests whether the residuals have the skew and kurtosis of a normal distribution. {} \
             Normality matters for prediction intervals and in small samples, and little for the coefficients of a large one.",
                normal(residuals.omnibus_p_value)
            ),
        ),
        on(
            "Jarque-Bera",
            residuals.jarque_bera,
            format!(
                "A second test of the same, dependable only in large samples. {}",
                normal(residuals.jarque_bera_p_value)
            ),
        ),
        on("Skew", residuals.skew, format!("0 is symmetric. These residuals {lean}.")),
        on(
            "Kurtosis",
            residuals.kurtosis,
            format!("A normal distribution has a kurtosis of 3. These residuals have {tails}."),
        ),
        on(
            "Durbin-Watson",
            residuals.durbin_watson,
            format!(
                "It looks for autocorrelation between each residual and the one before: 2 means none, towards 0 positive, towards 4 negative. {order}. \
             It matters only if the rows are in a meaningful order, such as time."
            ),
        ),
        on(
            "Condition number",
            fit.condition_number,
            format!(
                "It is large where columns are nearly combinations of each other, or just have very different units or offsets. {condition}."
            ),
        ),
    ];
    passages.into_iter().flatten()
}

fn next_steps(fit: &FitReport, requested: Requested) -> Passage {
    /// A correlation of this size makes the true errors a tenth larger.
    const NOTABLE_CORRELATION: f64 = 0.1;
    let mut steps = Vec::new();
    if fit.is_formula_suspect {
        steps.push("Mend the formula first, as the note says.".to_owned());
    }
    if fit.chi_squared.is_some_and(|test| test.rejects()) {
        steps.push(
            "The stated errors do not account for the residuals, so do not rely on these standard errors.".to_owned(),
        );
    }
    // The residuals of a 0/1 response always have unequal variance and a shape of their own, and no outliers.
    if fit.quantile().is_some() {
        steps.push(format!(
            "{}: slopes that change with the quantile mean that the spread changes.",
            requested.look_at("the quantiles")
        ));
    } else if fit.generalized().is_some() {
        steps.push(format!(
            "{}: bins that stray from zero call for another term.",
            requested.look_at("the binned residuals")
        ));
    } else if fit.has_binary_response {
        steps.push("For probabilities that stay between 0 and 1, use csvreg logit.".to_owned());
    } else {
        let cone = if fit.is_weighted() { "a cone after weighting for other weights" } else { "a cone for weights" };
        steps.push(format!("{}: a curve calls for another term, and {cone}.", requested.look_at("the residuals")));
    }
    if !fit.absorbed.is_empty() && fit.assumes_independence() {
        steps.push(format!("Rows at one level are seldom independent: {}.", fit.how_to_use("--cluster")));
    }
    if fit.breusch_pagan.is_some_and(|test| test.rejects()) && fit.absorbed.is_empty() {
        steps.extend(unequal_variance_step(fit));
    }
    if fit.residuals.kurtosis > HEAVY_KURTOSIS
        && fit.is_least_squares
        && fit.absorbed.is_empty()
        && fit.first_stage.is_empty()
        && !fit.has_binary_response
    {
        let place = if requested.rows { "in the saved rows" } else { "with --augment" };
        steps.push(format!("The tails are heavy: find the outliers {place}, and see whether csvreg rlm agrees."));
    }
    if fit.autocorrelation().is_some_and(|correlation| correlation > NOTABLE_CORRELATION) && fit.assumes_independence()
    {
        steps.push(format!(
            "If the rows are in time order or come in related groups, {}.",
            fit.how_to_use("--cov hac or --cluster")
        ));
    }
    let saving = if requested.model { "" } else { "add --save model.json and " };
    steps.push(format!("To predict for new rows, {saving}run csvreg predict."));
    passage("What to do next", steps.join(" "))
}

fn unequal_variance_step(fit: &FitReport) -> Option<String> {
    let robust_errors = fit.assumes_known_variances().then(|| fit.how_to_use("--cov hc3"));
    Some(match (fit.is_weighted(), fit.has_binary_response, robust_errors) {
        (_, true, None) => return None,
        (_, true, Some(errors)) => format!("A 0/1 response has unequal variance by its nature: {errors}."),
        (false, false, Some(errors)) => format!("The variance is unequal: {errors}, or model it with csvreg fwls."),
        (false, false, None) => {
            "The variance is unequal, so csvreg fwls may give tighter estimates and better prediction intervals."
                .to_owned()
        }
        (true, false, Some(errors)) => format!("The weights leave some unequal variance: try others, or {errors}."),
        (true, false, None) => {
            "The weights leave some unequal variance, which these errors allow for. Others may give tighter estimates."
                .to_owned()
        }
    })
}
