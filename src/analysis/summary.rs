//! The report of one fit.

use super::{Context, Task, hypothesis, meanings, notes, shift};
use crate::design::Sample;
use crate::diagnostic::Result;
use crate::fit::{Feasible, Fit, Method, Robust};
use crate::formula::Terms;
use crate::inference::{
    CovarianceKind, Estimated, Explained, ResidualSummary, Uncertainty, Variant, jarque_bera, omnibus, overall_wald,
    remaining_variance, test_variance,
};
use crate::numeric::Coordinates;
use crate::numeric::distributions::{chi_squared_tail, f_tail, t_multiplier, two_sided_t};
use crate::report::{
    ChiSquaredTest, Coefficient, FitReport, Model, Outlier, Residuals, RobustReport, VarianceCoefficient,
    VarianceReport,
};

/// A term with more coefficients than this is cut short in tables for people.
const LONG_TERM: usize = 50;

#[derive(Clone, Copy)]
pub enum Estimator<'a> {
    LeastSquares(&'a Fit<'a>),
    /// With the unweighted fit that it started from.
    Feasible(&'a Feasible<'a>, &'a Fit<'a>),
    Robust(&'a Fit<'a>, &'a Robust),
}

impl<'a> Estimator<'a> {
    pub fn fit(self) -> &'a Fit<'a> {
        match self {
            Self::LeastSquares(fit) | Self::Robust(fit, _) => fit,
            Self::Feasible(feasible, _) => &feasible.fit,
        }
    }

    fn model(self) -> Model {
        match self {
            Self::LeastSquares(fit) if fit.weighting.is_equal() => Model::Ols,
            Self::LeastSquares(_) => Model::Wls,
            Self::Feasible(..) => Model::Fwls,
            Self::Robust(..) => Model::Rlm,
        }
    }

    pub fn robust(self) -> Option<&'a Robust> {
        if let Self::Robust(_, robust) = self { Some(robust) } else { None }
    }

    pub fn sigma(self) -> f64 {
        self.robust().map_or_else(|| self.fit().sigma(), |robust| robust.weights.scale)
    }

    pub fn errors(self, kind: CovarianceKind) -> Result<Uncertainty> {
        self.robust().map_or_else(
            || Uncertainty::of(self.fit(), kind),
            |robust| Ok(Uncertainty::spherical(CovarianceKind::HuberH1, robust.dispersion, self.fit())),
        )
    }
}

/// The figures of a fit that do not depend on its covariance.
pub struct Summary<'a> {
    context: &'a Context<'a>,
    estimator: Estimator<'a>,
    residuals: ResidualSummary,
    test: Option<ChiSquaredTest>,
    /// The coordinates of a column of ones, if the columns span one.
    constant: Option<Coordinates>,
    /// The sum of squares that the unweighted residuals are measured against.
    unweighted_total: f64,
}

impl<'a> Summary<'a> {
    pub fn new(context: &'a Context<'a>, estimator: Estimator<'a>) -> Result<Self> {
        let (fit, sample) = (estimator.fit(), estimator.fit().sample);
        let residuals = ResidualSummary::of(fit, context.analysis.shows_quartiles)?;
        let explained = match estimator {
            Estimator::LeastSquares(_) => {
                Some(residuals.explained.map_or_else(|| test_variance(fit, None, Variant::Koenker), Ok)?)
            }
            Estimator::Feasible(feasible, _) => Some(remaining_variance(feasible)?),
            Estimator::Robust(..) => None,
        };
        let constant = fit.constant()?;
        let response = residuals.response;
        let mean = response.mean + sample.response.centre;
        let about_zero = if constant.is_some() { 0.0 } else { response.count * mean * mean };
        let test = explained.and_then(|explained| variance_test(&explained, Variant::Koenker));
        Ok(Self { context, estimator, residuals, test, constant, unweighted_total: response.squares + about_zero })
    }

    pub fn report(&self, errors: &Uncertainty) -> Result<FitReport> {
        let (fit, analysis, study) = (self.estimator.fit(), self.context.analysis, self.context.study);
        let (sample, solution, constant) = (fit.sample, &fit.solution, self.constant.as_ref());
        let (rows, has_constant) = (sample.rows() as f64, constant.is_some());
        let df_model = solution.rank() - usize::from(has_constant);
        let labels = sample.matrix.labels(&sample.table.schema);
        let multiplier = t_multiplier(analysis.level, errors.df);
        let own = |(column, label): (usize, &String)| {
            let estimated = Estimated { value: fit.estimate(column), std_error: errors.of_estimate(fit, column) };
            coefficient(label.clone(), estimated, 0.0, errors.df, multiplier)
        };
        let hypothesis =
            analysis.hypothesis.as_ref().map(|text| hypothesis::test(text, fit, errors, &labels, analysis.level));
        // A robust fit has no likelihood and minimises no sum of squares.
        let defined =
            |figure: f64| if self.estimator.robust().is_none() && figure.is_finite() { figure } else { f64::NAN };
        let total = solution.explained_squares(constant) + solution.residual_squares;
        let wald = overall_wald(fit, errors, constant);
        let (unexplained, f) = (defined((solution.residual_squares / total).min(1.0)), defined(wald / df_model as f64));
        let (variance, shift) = match self.estimator {
            Estimator::Feasible(feasible, ols) => {
                (Some(variance_report(feasible)), shift::of_estimates(ols, fit, &labels)?)
            }
            _ => (None, None),
        };
        // Alone, the two-step methods report the AIC of the weighted fit, as the tutorials that they follow do.
        let is_compared = matches!(analysis.task, Task::Compare(_));
        let variance_parameters =
            variance.as_ref().filter(|own| is_compared || own.method == Method::Ml).map_or(0, |own| own.lr_df);
        let parameters = (solution.rank() + variance_parameters) as f64;
        let is_scale_known = errors.kind == CovarianceKind::FixedScale;
        let log_likelihood = defined(fit.log_likelihood(self.residuals.log_weights, is_scale_known));
        let chi_squared = is_scale_known.then(|| {
            let statistic = solution.residual_squares;
            ChiSquaredTest {
                statistic,
                df: fit.df_resid(),
                p_value: chi_squared_tail(statistic, fit.df_resid() as f64),
            }
        });
        let mut report = FitReport {
            model: self.estimator.model(),
            formula: study.formula.clone(),
            response: study.response.label.clone(),
            n: sample.rows(),
            n_dropped: sample.dropped,
            df_model,
            df_resid: fit.df_resid(),
            cov_type: errors.kind,
            level: analysis.level,
            coefficients: labels.iter().enumerate().map(own).collect(),
            r_squared: 1.0 - unexplained,
            adj_r_squared: defined(1.0 - unexplained * (rows - f64::from(has_constant)) / fit.df_resid() as f64),
            r_squared_original: if fit.weighting.is_equal() {
                1.0 - unexplained
            } else {
                defined(1.0 - self.residuals.unweighted_squares / self.unweighted_total)
            },
            f,
            f_p_value: f_tail(f, df_model as f64, errors.df),
            log_likelihood,
            aic: 2.0 * (parameters - log_likelihood),
            bic: rows.ln() * parameters - 2.0 * log_likelihood,
            sigma: self.estimator.sigma(),
            condition_number: solution.condition_number(&fit.parameters),
            has_constant,
            df_inference: errors.df,
            residuals: self.residual_figures(),
            breusch_pagan: self.test,
            chi_squared,
            has_binary_response: self.residuals.is_binary,
            weights: fit.weighting.known.as_ref().map(|weights| weights.describe()),
            lags: errors.lags,
            clusters: errors.clusters,
            hypothesis: hypothesis.transpose()?,
            variance,
            robust: self.estimator.robust().map(|robust| robust_report(robust, sample)),
            notes: Vec::new(),
            long_terms: if labels.len() > LONG_TERM {
                sample.matrix.terms().filter(|(_, columns)| columns.len() > LONG_TERM).collect()
            } else {
                Vec::new()
            },
            is_formula_suspect: shift.is_some(),
            meanings: analysis.explains.then(|| meanings::of(fit)),
        };
        report.notes =
            notes::of_fit(&report, self.estimator, errors, &labels, constant, self.context.input_notes(sample));
        report.notes.extend(shift);
        Ok(report)
    }

    fn residual_figures(&self) -> Residuals {
        let (moments, [min, q1, median, q3, max]) = (&self.residuals.moments, self.residuals.quantiles);
        let (omnibus, jarque_bera) = (omnibus(moments), jarque_bera(moments));
        Residuals {
            min,
            q1,
            median,
            q3,
            max,
            skew: moments.skew(),
            kurtosis: moments.kurtosis(),
            omnibus,
            omnibus_p_value: chi_squared_tail(omnibus, 2.0),
            jarque_bera,
            jarque_bera_p_value: chi_squared_tail(jarque_bera, 2.0),
            durbin_watson: self.residuals.durbin_watson,
        }
    }
}

/// The t test is of the estimate equalling `null`; `multiplier` gives the interval.
pub fn coefficient(
    term: String,
    Estimated { value: estimate, std_error }: Estimated,
    null: f64,
    df: f64,
    multiplier: f64,
) -> Coefficient {
    let t = if std_error > 0.0 { (estimate - null) / std_error } else { f64::NAN };
    let (ci_low, ci_high) = (estimate - multiplier * std_error, estimate + multiplier * std_error);
    Coefficient { term, estimate, std_error, t, p_value: two_sided_t(t, df), ci_low, ci_high }
}

pub fn variance_test(explained: &Explained, variant: Variant) -> Option<ChiSquaredTest> {
    let statistic = explained.statistic(variant);
    (!statistic.is_nan()).then(|| ChiSquaredTest {
        statistic,
        df: explained.df,
        p_value: chi_squared_tail(statistic, explained.df as f64),
    })
}

/// "x + g", or "1" for no terms.
pub fn spell_terms(terms: &Terms) -> String {
    terms
        .terms
        .iter()
        .map(|term| terms.label(term))
        .reduce(|a, b| format!("{a} + {b}"))
        .unwrap_or_else(|| "1".to_owned())
}

fn variance_report(feasible: &Feasible) -> VarianceReport {
    let (estimate, model) = (&feasible.estimate, &feasible.model);
    let regression = &estimate.regression;
    let parameters = model.matrix.parameters(regression, 0.0);
    let coefficient = |(column, term): (usize, String)| match parameters.coefficient(column) {
        Some(contrast) => VarianceCoefficient {
            term,
            estimate: contrast.estimate(|column| model.coefficients[column].into()),
            std_error: (estimate.dispersion * contrast.coordinates(&regression.basis).squared_length()).sqrt(),
        },
        None => VarianceCoefficient { term, estimate: f64::NAN, std_error: f64::NAN },
    };
    let (lr, lr_df) = (estimate.likelihood_ratio.unwrap_or(f64::NAN), regression.rank() - 1);
    VarianceReport {
        method: estimate.method,
        terms: spell_terms(&feasible.side.terms),
        coefficients: model
            .matrix
            .labels(&feasible.fit.sample.table.schema)
            .into_iter()
            .enumerate()
            .map(coefficient)
            .collect(),
        lr,
        lr_df,
        lr_p_value: chi_squared_tail(lr, lr_df as f64),
        iterations: estimate.steps,
    }
}

fn robust_report(robust: &Robust, sample: &Sample) -> RobustReport {
    let outlier = |&(origin, residual): &(crate::table::Origin, f64)| Outlier {
        file: sample.table.schema.sources[origin.source()].clone(),
        line: origin.line(),
        scaled_residual: residual / robust.weights.scale,
        weight: robust.weights.of(residual),
    };
    RobustReport {
        has_one_file: sample.table.schema.sources.len() == 1,
        norm: robust.weights.norm,
        iterations: robust.steps,
        n_halved: robust.halved,
        outliers: robust.outliers.iter().map(outlier).collect(),
    }
}
