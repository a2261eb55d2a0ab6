//! Each figure of a fit's summary.

use super::meaning::Meanings;
use super::{Requested, coefficients, figures, on, passage, share};
use crate::diagnostic::{Precision, counted, figure, p_clause, percent, significant};
use crate::report::{CovarianceKind, FitReport, LARGE_CONDITION, Passage, SIGNIFICANCE};

pub fn explain(fit: &FitReport, meanings: &Meanings, requested: Requested) -> Vec<Passage> {
    let terms: Vec<_> = fit.coefficients.iter().map(|own| (own.term.as_str(), own.estimate)).collect();
    let mut passages = vec![model(fit)];
    passages.extend(coefficients::explain(meanings, &terms));
    let of_figures =
        [uncertainty(fit), overall(fit), vec![figures::explain(fit), constant_variance(fit)], residuals(fit)];
    passages.extend(of_figures.into_iter().flatten().flatten());
    passages.push(next_steps(fit, requested));
    passages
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

fn uncertainty(fit: &FitReport) -> Vec<Option<Passage>> {
    let usable = || fit.coefficients.iter().filter(|own| own.t.is_finite());
    let mut passages = Vec::new();
    if let Some(own) = usable().find(|own| own.term != "Intercept").or(usable().next()) {
        let (term, name, level) = (&own.term, if fit.df_inference.is_finite() { "t" } else { "z" }, percent(fit.level));
        let [low, high] =
            [own.ci_low, own.ci_high].map(|end| Precision::of(own.std_error, None).write(end, figure(end)));
        let verdict = if own.p_value < SIGNIFICANCE {
            "That is evidence against zero"
        } else {
            "So the data do not rule zero out, which is not the same as showing it"
        };
        passages.extend([
            passage("Standard error (std err)", format!("How much an estimate would vary from one sample like this to the next. For {term} it is {}.", figure(own.std_error))),
            passage(name, format!("The estimate divided by its standard error: {term} lies {} standard errors from zero.", figure(own.t.abs()))),
            passage(
                format!("p-value (P>|{name}|)"),
                format!(
                    "If the true coefficient of {term} were zero and the model's assumptions held, a {name} at least this far from zero would occur with probability {}. \
                     {verdict}. A p-value is not the chance that the hypothesis is true, and says nothing about whether an effect is large enough to matter.",
                    if own.p_value < 1e-16 { "under 1e-16".to_owned() } else { significant(own.p_value, 3) }
                ),
            ),
            passage(
                format!("{level} confidence interval"),
                format!(
                    "Values from {low} to {high} for {term} are compatible with the data. Intervals made this way hold the true value in {level} of samples, if the assumptions hold."
                ),
            ),
        ]);
    }
    let clusters = fit.clusters.map_or_else(String::new, |clusters| {
        format!(" With {clusters} clusters, the tests and intervals use {} instead.", clusters - 1)
    });
    let (fitted, constant) =
        (counted(fit.n - fit.df_resid, "coefficient"), if fit.has_constant { " besides the constant" } else { "" });
    let degrees = format!(
        "Df Model, {}, counts the coefficients{constant}. Df Residuals, {}, is the {} rows less the {fitted}: what is left to measure the noise with.{clusters}",
        fit.df_model, fit.df_resid, fit.n
    );
    let assumes = match fit.cov_type {
        CovarianceKind::Classical if fit.is_weighted() => {
            "assume independent errors whose variances are in the proportions that the weights state"
        }
        CovarianceKind::Classical => "assume independent errors that all have the same variance",
        CovarianceKind::FixedScale => {
            "take the weights as the exact inverse variances, and ignore the size of the residuals"
        }
        CovarianceKind::Cluster => {
            "allow any correlation within a cluster, but assume that clusters are independent and fairly many"
        }
        CovarianceKind::Hac(_) => {
            "allow unequal variance, and correlation between rows that are close together in the file"
        }
        CovarianceKind::HuberH1 => {
            "assume independent errors from one symmetric distribution, which may have heavy tails"
        }
        CovarianceKind::Hc0 | CovarianceKind::Hc1 | CovarianceKind::Hc2 | CovarianceKind::Hc3 => {
            "allow each row its own variance, but still assume that rows are independent"
        }
    };
    passages.push(passage("Degrees of freedom", degrees));
    passages.push(passage(
        format!("Covariance type: {}", fit.cov_type.name()),
        format!("The standard errors {assumes}. The choice changes errors, tests and intervals, never the estimates."),
    ));
    passages.into_iter().map(Some).collect()
}

fn overall(fit: &FitReport) -> Vec<Option<Passage>> {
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
    let verdict = |p_value: f64, yes: &str, no: &str| {
        format!("With {}, {}.", p_clause(p_value), if p_value < SIGNIFICANCE { yes } else { no })
    };
    let all_zero = format!(
        "It tests whether all the coefficients{} are zero.",
        if fit.has_constant { " but the constant" } else { "" }
    );
    vec![
        on("R-squared", fit.r_squared, format!("The model accounts for {} of {scope}. {adjusted}", share(fit.r_squared))),
        on("F-statistic", fit.f, format!("{all_zero} {}", verdict(fit.f_p_value, "the data speak against that", "the data are compatible with that"))),
        fit.hypothesis.as_ref().and_then(|own| {
            let text = format!("It tests your {} at once.", counted(own.df_num, "restriction"));
            on("Hypothesis F", own.f, format!("{text} {}", verdict(own.p_value, "the data speak against the hypothesis", "the data are compatible with the hypothesis")))
        }),
        fit.chi_squared.and_then(|test| {
            let text = format!("The sum of the squared residuals, each over its stated error. If those and the formula are right, it is near its {} degrees of freedom.", test.df);
            on("Chi-squared", test.statistic, format!("{text} {}", verdict(test.p_value, "it is too large for that", "it is not too large")))
        }),
        on("Log-likelihood", fit.log_likelihood, "The log of how probable the data are under this fit with normal errors. It means little alone; higher is better.".to_owned()),
        on("AIC", fit.aic, format!(
            "AIC and BIC ({}) weigh the log-likelihood against the number of parameters, BIC more sternly in all but the smallest samples. \
             Lower is better. Compare them only between models of the same response on the same rows.",
            figure(fit.bic)
        )),
        on("Residual standard error", fit.sigma, format!("The typical distance of {response} from its fitted value{}.", if fit.is_weighted() { ", in a row of weight 1" } else { "" }))
            .filter(|_| fit.is_least_squares),
    ]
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

fn residuals(fit: &FitReport) -> Vec<Option<Passage>> {
    let own = &fit.residuals;
    let normal = |p_value: f64| {
        format!(
            "With {}, {}.",
            p_clause(p_value),
            if p_value < SIGNIFICANCE { "they are unlikely to be normal" } else { "there is no clear departure" }
        )
    };
    let choose = |value: f64, (low, high): (f64, f64), words: [&'static str; 3]| {
        words[usize::from(value >= low) + usize::from(value > high)]
    };
    let lean = choose(
        own.skew,
        (-0.5, 0.5),
        ["have a longer tail on the low side", "are roughly symmetric", "have a longer tail on the high side"],
    );
    let tails = choose(
        own.kurtosis,
        (2.0, 4.0),
        ["lighter tails than that", "tails much like that", "heavier tails, so more outliers"],
    );
    let order = fit.autocorrelation().map_or_else(
        || "Here it is no further from 2 than chance would often put it".to_owned(),
        |correlation| {
            format!(
                "Here it implies a correlation of about {}, more than chance would often give",
                significant(correlation, 2)
            )
        },
    );
    let condition = if fit.condition_number > LARGE_CONDITION {
        "Above 1000 it earns a note, which says which cause applies here"
    } else {
        "Under 1000 it is no concern"
    };
    vec![
        on(
            "Omnibus",
            own.omnibus,
            format!(
                "It tests whether the residuals have the skew and kurtosis of a normal distribution. {} \
             Normality matters for prediction intervals and in small samples, and little for the coefficients of a large one.",
                normal(own.omnibus_p_value)
            ),
        ),
        on(
            "Jarque-Bera",
            own.jarque_bera,
            format!("A second test of the same, dependable only in large samples. {}", normal(own.jarque_bera_p_value)),
        ),
        on("Skew", own.skew, format!("0 is symmetric. These residuals {lean}.")),
        on(
            "Kurtosis",
            own.kurtosis,
            format!("A normal distribution has a kurtosis of 3. These residuals have {tails}."),
        ),
        on(
            "Durbin-Watson",
            own.durbin_watson,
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
    ]
}

fn next_steps(fit: &FitReport, requested: Requested) -> Passage {
    /// A normal distribution has 3.
    const HEAVY_KURTOSIS: f64 = 4.0;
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
    if !fit.has_binary_response {
        let cone = if fit.is_weighted() { "a cone after weighting for other weights" } else { "a cone for weights" };
        steps.push(format!("{}: a curve calls for another term, and {cone}.", requested.look_at("the residuals")));
    }
    if fit.breusch_pagan.is_some_and(|test| test.rejects()) {
        steps.extend(unequal_variance_step(fit));
    }
    if fit.residuals.kurtosis > HEAVY_KURTOSIS && fit.is_least_squares && !fit.has_binary_response {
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
    steps.push(format!(
        "To predict for new rows, {}run csvreg predict.",
        if requested.model { "" } else { "add --save model.json and " }
    ));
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
