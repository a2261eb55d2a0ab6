//! What is particular to each estimator, in words.

use super::passage::{on, passage};
use crate::diagnostic::{counted, figure, p_clause, percent, significant};
use crate::report::{Figures, FitReport, InstrumentFigures, Method, Model, Passage, SIGNIFICANCE, VarianceFigures};

/// What follows "was fitted by".
pub fn method(fit: &FitReport) -> String {
    match (fit.model, &fit.weights) {
        (Model::Rlm, _) => "robust regression, in which rows far from the fit count for less. It resists outliers in the response, but not rows with extreme predictors".to_owned(),
        (Model::Quantreg, _) => "quantile regression, which puts a given share of the rows under the fit and assumes no shape for the errors".to_owned(),
        (Model::Iv, _) => "two-stage least squares, which uses only that part of the instrumented terms that the instruments predict. It gives their effect if the instruments act on the response through them alone, which the data cannot show".to_owned(),
        (Model::Glm, _) => "maximum likelihood, as a generalized linear model: the terms add up to a function of the mean, its link, and the variance follows that mean".to_owned(),
        (Model::Fwls, _) => "feasible weighted least squares: it first estimates how the error variance changes, then lets the noisier rows count for less".to_owned(),
        (Model::Ols | Model::Wls, Some(weights)) => format!("weighted least squares with {weights}, so the noisier rows count for less"),
        (Model::Ols | Model::Wls, None) => "ordinary least squares, which makes the sum of the squared residuals as small as it can be".to_owned(),
    }
}

/// The estimator's own figures.
pub fn explain(fit: &FitReport) -> Option<Passage> {
    match fit.figures.as_ref()? {
        Figures::Variance(variance) => Some(variance_model(variance)),
        Figures::Quantile(figures) => on(
            "Pseudo R-squared",
            figures.pseudo_r_squared,
            format!(
                "The fit leaves {} of the rows at or under it. This is the share of its loss, a weighted sum of distances, that \
                 the terms save over one constant. It is lower than an R² as a rule.",
                percent(figures.quantile)
            ),
        ),
        Figures::Generalized(figures) => on(
            "Deviance",
            figures.deviance,
            format!(
                "Twice the log-likelihood that the fit falls short of a perfect one. With no terms it is {}, and the pseudo R-squared, {:.3}, \
                 is the share of that which they save. The dispersion, {}, is how much the rows vary beside the {} variance.",
                figure(figures.null_deviance),
                figures.pseudo_r_squared,
                figure(figures.dispersion),
                figures.family
            ),
        ),
        Figures::Instruments(figures) => Some(instruments(fit, figures)),
        Figures::Robust(robust) => {
            let halved = counted(robust.n_halved, "row");
            let check = if robust.n_halved > 0 { "; check the listed lines in the file" } else { "" };
            on(
                "Scale",
                fit.sigma,
                format!(
                    "A typical size of the errors that outliers barely move. {halved} kept under half weight{check}."
                ),
            )
        }
    }
}

fn instruments(fit: &FitReport, figures: &InstrumentFigures) -> Passage {
    let weakest = fit.first_stage.iter().map(|stage| stage.test.f).fold(f64::NAN, f64::min);
    let mut text = format!(
        "The first-stage F, {}, says how well the instruments predict what they stand in for; under 10 is weak. Wu-Hausman ({}) \
         tests whether ordinary least squares would have given the same.",
        significant(weakest, 3),
        p_clause(figures.wu_hausman.p_value)
    );
    if let Some(sargan) = figures.sargan {
        text += &format!(" Sargan ({}) tests whether the instruments agree with each other.", p_clause(sargan.p_value));
    }
    passage("The instruments", text)
}

fn variance_model(variance: &VarianceFigures) -> Passage {
    let reading = match (variance.method, &variance.coefficients[..]) {
        (Method::Groups, _) => "Each level has its own error variance, listed under the coefficients".to_owned(),
        (Method::AbsResid, _) => format!("The errors' standard deviation is taken as linear in {}", variance.terms),
        (_, [_, slope]) if slope.estimate.is_finite() => {
            format!(
                "One more unit of {} multiplies the errors' standard deviation by {}",
                slope.term,
                significant((slope.estimate / 2.0).exp(), 5)
            )
        }
        _ => format!("The log of the error variance is taken as linear in {}", variance.terms),
    };
    let test = match variance.lr_p_value {
        p if p < SIGNIFICANCE => {
            format!(" The likelihood-ratio test ({}) favours this over constant variance.", p_clause(p))
        }
        p if p.is_finite() => {
            format!(" The likelihood-ratio test ({}) finds no clear gain over constant variance.", p_clause(p))
        }
        _ => String::new(),
    };
    let fitted =
        if variance.terms.contains("fitted()") { " fitted() is the ordinary least-squares fitted value." } else { "" };
    passage("The variance model", format!("{reading}.{fitted}{test}"))
}
