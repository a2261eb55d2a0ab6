//! Each figure of a fit's summary.

use super::{coefficients, passage, share};
use crate::diagnostic::{counted, figure, p_clause, percent, significant};
use crate::report::{CovarianceKind, FitReport, LARGE_CONDITION, Method, Model, Passage, SIGNIFICANCE};

pub fn explain(fit: &FitReport) -> Vec<Passage> {
    let terms = fit.coefficients.iter().map(|own| (own.term.as_str(), own.estimate));
    let mut passages = vec![model(fit)];
    passages.extend(fit.meanings.iter().flat_map(|meanings| coefficients::explain(meanings, terms.clone())));
    passages
        .extend(uncertainty(fit).into_iter().chain(overall(fit)).chain(variance(fit)).chain(residuals(fit)).flatten());
    passages.push(next_steps(fit));
    passages
}

fn model(fit: &FitReport) -> Passage {
    let method = match (fit.model, &fit.weights) {
        (Model::Rlm, _) => "robust regression, in which rows far from the fit count for less. It resists outliers in the response, but not rows with extreme predictors".to_owned(),
        (Model::Fwls, _) => "feasible weighted least squares: it first estimates how the error variance changes, then lets the noisier rows count for less".to_owned(),
        (Model::Ols | Model::Wls, Some(weights)) => format!("weighted least squares with {weights}, so the noisier rows count for less"),
        (Model::Ols | Model::Wls, None) => "ordinary least squares, which makes the sum of the squared residuals as small as it can be".to_owned(),
    };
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
                    "Values from {} to {} for {term} are compatible with the data. Intervals made this way hold the true value in {level} of samples, if the assumptions hold.",
                    figure(own.ci_low),
                    figure(own.ci_high)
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

/// A passage on `value`, if it is defined.
fn on(name: &str, value: f64, text: String) -> Option<Passage> {
    value.is_finite().then(|| passage(format!("{name} = {}", figure(value)), text))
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
        on("Log-likelihood", fit.log_likelihood, "The log of how probable the data are under this fit with normal errors. It means little alone; higher is better.".to_owned()),
        on("AIC", fit.aic, format!(
            "AIC and BIC ({}) weigh the log-likelihood against the number of parameters, BIC more sternly in all but the smallest samples. \
             Lower is better. Compare them only between models of the same response on the same rows.",
            figure(fit.bic)
        )),
        fit.robust.as_ref().and_then(|robust| {
            let halved = counted(robust.n_halved, "row");
            on("Scale", fit.sigma, format!("A typical size of the errors that outliers barely move. {halved} kept under half weight; check the listed lines in the file."))
        }),
    ]
}

fn variance(fit: &FitReport) -> Vec<Option<Passage>> {
    let model = fit.variance.as_ref().map(|own| {
        let reading = match (own.method, &own.coefficients[..]) {
            (Method::Groups, _) => "Each level has its own error variance, listed under the coefficients".to_owned(),
            (Method::AbsResid, _) => format!("The errors' standard deviation is taken as linear in {}", own.terms),
            (_, [_, slope]) if slope.estimate.is_finite() => {
                format!(
                    "One more unit of {} multiplies the errors' standard deviation by {}",
                    slope.term,
                    significant((slope.estimate / 2.0).exp(), 5)
                )
            }
            _ => format!("The log of the error variance is taken as linear in {}", own.terms),
        };
        let test = match own.lr_p_value {
            p if p < SIGNIFICANCE => {
                format!(" The likelihood-ratio test ({}) favours this over constant variance.", p_clause(p))
            }
            p if p.is_finite() => {
                format!(" The likelihood-ratio test ({}) finds no clear gain over constant variance.", p_clause(p))
            }
            _ => String::new(),
        };
        let fitted =
            if own.terms.contains("fitted()") { " fitted() is the ordinary least-squares fitted value." } else { "" };
        passage("The variance model", format!("{reading}.{fitted}{test}"))
    });
    let test = fit.breusch_pagan.and_then(|test| {
        let (after, finding) = (
            if fit.is_weighted() { ", after weighting," } else { "" },
            if test.rejects() { "it does" } else { "there is no clear sign that it does" },
        );
        on(
            "Breusch-Pagan",
            test.statistic,
            format!(
                "It tests whether{after} the spread of the residuals changes with the predictors. With {}, {finding}.",
                p_clause(test.p_value)
            ),
        )
    });
    vec![model, test]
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

fn next_steps(fit: &FitReport) -> Passage {
    let (own, is_unequal) = (&fit.residuals, fit.breusch_pagan.is_some_and(|test| test.rejects()));
    let steps = [
        (fit.is_formula_suspect, "Mend the formula first, as the note says."),
        (true, "Look at the residuals with --plot: a curve calls for another term, and a cone for weights."),
        (
            is_unequal && !fit.is_weighted() && fit.cov_type == CovarianceKind::Classical,
            "The variance is unequal: add --cov hc3, or model it with csvreg fwls.",
        ),
        (
            is_unequal && !fit.is_weighted() && fit.cov_type != CovarianceKind::Classical,
            "The variance is unequal, so csvreg fwls may give tighter estimates and better prediction intervals.",
        ),
        (
            is_unequal && fit.is_weighted(),
            "The weights leave some unequal variance: try others, and rely on --cov hc3.",
        ),
        (
            own.kurtosis > 4.0 && fit.robust.is_none(),
            "The tails are heavy: find the outliers with --augment, and see whether csvreg rlm agrees.",
        ),
        (
            fit.autocorrelation().is_some_and(|correlation| correlation > 0.1) && fit.assumes_independence(),
            "If the rows are in time order, use --cov hac; if they come in related groups, --cluster.",
        ),
        (true, "To predict for new rows, add --save model.json and run csvreg predict."),
    ];
    passage("What to do next", steps.into_iter().filter(|step| step.0).map(|step| step.1).collect::<Vec<_>>().join(" "))
}
