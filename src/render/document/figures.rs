//! What is particular to each estimator, in every layout.

use super::fit::interval_headings;
use super::table::{Extra, TextTable, shorten};
use crate::diagnostic::{Precision, counted, p_clause, printable};
use crate::render::numbers::{estimate, fixed, general, p_value};
use crate::render::style::Style;
use crate::report::{
    Coefficient, Family, Figures, FitReport, GeneralizedFigures, InstrumentFigures, Method, Norm, Ratio, RobustFigures,
    VarianceFigures,
};

/// How an estimator is introduced at the top of a summary.
pub struct Introduction {
    pub title: String,
    pub method: &'static str,
    /// Lines that follow the method.
    pub settings: Vec<(&'static str, String)>,
    /// For a fit that has no R², F or likelihood: the lines that stand in their place.
    pub results: Vec<(&'static str, String)>,
}

pub fn introduction(fit: &FitReport) -> Introduction {
    match &fit.figures {
        None | Some(Figures::Variance(_)) => Introduction {
            title: fit.model.name().to_uppercase(),
            method: "Least Squares",
            settings: Vec::new(),
            results: Vec::new(),
        },
        Some(Figures::Instruments(_)) => {
            Introduction { title: "IV".to_owned(), method: "Two Stage", settings: Vec::new(), results: Vec::new() }
        }
        Some(Figures::Robust(robust)) => Introduction {
            title: "Robust Linear Model".to_owned(),
            method: "IRLS",
            settings: vec![("Norm:", if robust.norm == Norm::Huber { "Huber" } else { "Bisquare" }.to_owned())],
            results: vec![("Scale (MAD):", general(fit.sigma, 4)), ("No. Iterations:", robust.iterations.to_string())],
        },
        Some(Figures::Generalized(figures)) => generalized(figures),
        Some(Figures::Quantile(figures)) => Introduction {
            title: "Quantile".to_owned(),
            method: "Interior Point",
            settings: vec![("Quantile:", figures.quantile.to_string())],
            results: vec![
                ("Pseudo R-squared:", fixed(figures.pseudo_r_squared, 3)),
                ("Bandwidth:", general(figures.bandwidth, 3)),
            ],
        },
    }
}

/// The table of the estimator's own figures, if it has any.
pub fn estimator_table(fit: &FitReport, style: &Style) -> Option<Extra> {
    match fit.figures.as_ref()? {
        Figures::Variance(variance) => Some(variance_model(variance, style)),
        Figures::Robust(robust) => (!robust.outliers.is_empty()).then(|| outliers(robust, fit.n)),
        Figures::Quantile(_) => None,
        Figures::Generalized(figures) => ratios(fit, figures.kind, style),
        Figures::Instruments(figures) => Some(instrument_tests(fit, figures)),
    }
}

fn generalized(figures: &GeneralizedFigures) -> Introduction {
    let mut settings = vec![("Model Family:", figures.family.to_owned()), ("Link Function:", figures.link.to_owned())];
    settings.extend(figures.event.as_deref().map(|event| ("Event:", printable(event).into_owned())));
    settings.extend(figures.trials.as_deref().map(|trials| ("Trials:", printable(trials).into_owned())));
    settings.push(("No. Iterations:", figures.iterations.to_string()));
    let results = vec![
        ("Deviance:", general(figures.deviance, 5)),
        ("Null Deviance:", general(figures.null_deviance, 5)),
        ("Pseudo R-squared:", fixed(figures.pseudo_r_squared, 3)),
        ("Dispersion:", general(figures.dispersion, 4)),
    ];
    Introduction { title: "Generalized Linear Model".to_owned(), method: "IRLS", settings, results }
}

/// The intercept has none: it is compared with nothing.
fn ratios(fit: &FitReport, family: Family, style: &Style) -> Option<Extra> {
    let row = |(ratio, line): (&Ratio, &Coefficient)| {
        let precision = Precision::of(ratio.estimate * line.std_error, style.digits);
        let figures = [ratio.estimate, ratio.ci_low, ratio.ci_high].map(|figure| estimate(figure, 4, precision));
        [ratio.term.clone()].into_iter().chain(figures).collect()
    };
    let slopes = fit.ratios.iter().zip(&fit.coefficients).filter(|(ratio, _)| ratio.term != "Intercept");
    let mut rows: Vec<_> = slopes.map(row).collect();
    shorten(&mut rows, style);
    let title = match family {
        Family::Logit | Family::Probit => "Odds ratios",
        Family::Poisson => "Rate ratios",
        Family::Gamma => "Ratios of means",
    };
    let [low, high] = interval_headings(fit.level);
    let table = TextTable::new(&["", "ratio", &low, &high], rows);
    (!table.rows.is_empty()).then(|| Extra { title: title.to_owned(), table, footer: None })
}

fn instrument_tests(fit: &FitReport, figures: &InstrumentFigures) -> Extra {
    let row =
        |name: String, statistic: f64, df: usize, p: f64| vec![name, general(statistic, 4), df.to_string(), p_value(p)];
    let first_stages = fit.first_stage.iter().map(|stage| (format!("First stage F, {}", stage.term), stage.test));
    let f_tests = first_stages.chain([("Wu-Hausman F".to_owned(), figures.wu_hausman)]);
    let mut rows: Vec<_> = f_tests.map(|(name, test)| row(name, test.f, test.df_num, test.p_value)).collect();
    rows.extend(figures.sargan.map(|test| row("Sargan chi-squared".to_owned(), test.statistic, test.df, test.p_value)));
    let footer = (!fit.assumes_known_variances())
        .then(|| "Only the first stage is tested under the fit's own covariance.".to_owned());
    Extra { title: "Instruments".to_owned(), table: TextTable::new(&["", "statistic", "df", "p"], rows), footer }
}

fn variance_model(variance: &VarianceFigures, style: &Style) -> Extra {
    let (subject, method) = match variance.method {
        Method::Ml => ("Log variance", "maximum likelihood"),
        Method::LogResid => ("Log variance", "from log squared residuals"),
        Method::AbsResid => ("Standard deviation", "from absolute residuals"),
        Method::Groups => ("Variance", "from each group's residuals"),
    };
    let header: &[_] = if variance.method == Method::Groups { &["", "coef"] } else { &["", "coef", "std err"] };
    let mut rows = Vec::new();
    for coefficient in &variance.coefficients {
        let precision = Precision::of(coefficient.std_error, style.digits);
        let cells = [
            coefficient.term.clone(),
            estimate(coefficient.estimate, 4, precision),
            estimate(coefficient.std_error, 3, precision),
        ];
        rows.push(cells[..header.len()].to_vec());
    }
    shorten(&mut rows, style);
    let VarianceFigures { lr, lr_df, lr_p_value, .. } = *variance;
    let test =
        format!("Likelihood ratio against constant variance: {} on {lr_df} df, {}", fixed(lr, 3), p_clause(lr_p_value));
    Extra {
        title: format!("{subject} model ({method})"),
        table: TextTable::new(header, rows),
        footer: (!lr_p_value.is_nan()).then_some(test),
    }
}

fn outliers(robust: &RobustFigures, fitted_rows: usize) -> Extra {
    let mut rows = Vec::new();
    for outlier in &robust.outliers {
        let line = format!("line {}", outlier.line);
        let place = if robust.has_one_file { line } else { format!("{}, {line}", outlier.file) };
        rows.push(vec![place, fixed(outlier.scaled_residual, 2), fixed(outlier.weight, 3)]);
    }
    Extra {
        title: "Most down-weighted rows".to_owned(),
        table: TextTable::new(&["", "resid/scale", "weight"], rows),
        footer: Some(format!("Under half weight: {} of {fitted_rows}", counted(robust.n_halved, "row"))),
    }
}
