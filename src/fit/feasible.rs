//! Feasible weighted least squares: estimate how the variance changes, then weight by it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::likelihood::COLLAPSED;
use super::term_search::add_terms;
use super::{
    Estimate, Figures, Link, Loader, Maximum, Model, ModelledVariance, Pilot, VarianceModel, Weighting, maximize,
};
use crate::design::{Frame, Sample, Side, Specification, least_squares};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted, shell_quoted};
use crate::formula::Intercept;
use crate::numeric::distributions::chi_squared_tail;
use crate::numeric::{Block, Solution, vector};
use crate::table::{Batch, Pass};

/// A residual under this share of the usual one is taken as zero, whose logarithm would swamp the others.
const NEGLIGIBLE_RESIDUAL: f64 = 1e-10;
/// How many other variance terms of each kind are tried, to advise some that work.
const MOST_TRIES: usize = 6;

/// How the variance is estimated.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Log variance linear in the terms, by maximum likelihood
    Ml,
    /// One regression of log squared residuals on the terms
    LogResid,
    /// One regression of absolute residuals on the terms
    AbsResid,
    /// A variance for each level of one categorical term
    Groups,
}

/// The variance model of fwls.
#[derive(Clone, Serialize, JsonSchema)]
pub struct VarianceFigures {
    pub method: Method,
    pub terms: String,
    /// Of the log variance; for abs-resid, of the standard deviation; for groups, the variances themselves.
    pub coefficients: Vec<VarianceCoefficient>,
    /// The likelihood-ratio test against constant variance, for ml.
    pub lr: f64,
    pub lr_df: usize,
    pub lr_p_value: f64,
    pub iterations: Option<usize>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct VarianceCoefficient {
    pub term: String,
    pub estimate: f64,
    pub std_error: f64,
}

/// The variance terms to try, compiled once for all groups of rows.
pub struct VarianceTerms {
    /// The user's, or `fitted()`.
    first: Side,
    /// `log(fitted())`, where the user gave none.
    alternative: Option<Side>,
    /// The one categorical term with a column for each level, if that is what the user gave.
    groups: Option<Side>,
}

impl VarianceTerms {
    pub fn of(specification: &Specification) -> Result<Self> {
        let Some(given) = &specification.variance else {
            let first = specification.parse_variance("fitted()")?;
            let alternative = Some(specification.parse_variance("log(fitted())")?);
            return Ok(Self { first, alternative, groups: None });
        };
        let is_one_category =
            given.terms.terms.len() == 1 && given.variables.iter().all(|variable| variable.is_category());
        let groups = is_one_category.then(|| given.with_intercept(Intercept::Absent));
        Ok(Self { first: given.clone(), alternative: None, groups })
    }
}

/// Models the variance of the residuals of `ols`, which is unweighted, and fits again with those weights.
pub fn feasible_least_squares(ols: Arc<Estimate>, method: Method, terms: &VarianceTerms) -> Result<Estimate> {
    if ols.is_perfect() {
        return Err(Error::data("the model fits every row exactly, so there is no variance to model"));
    }
    let (sample, pilot) = Pilot::derive(&ols)?;
    let start = Start { ols, sample, pilot };
    let fit = match (method, &terms.groups) {
        (Method::Ml, _) => start.by_likelihood(terms),
        (Method::LogResid, _) => start.by_log_residuals(&terms.first),
        (Method::AbsResid, _) => start.by_absolute_residuals(&terms.first),
        (Method::Groups, Some(groups)) => start.by_groups(groups),
        (Method::Groups, None) => Err(Error::usage("--method groups needs --variance with one categorical term")
            .help("such as --variance region, or --variance 'C(year)' for numbers")),
    }?;
    let figures = fit.figures(method);
    let mut notes = Vec::new();
    if method == Method::Ml && terms.alternative.is_some() {
        let message = format!(
            "The variance terms were chosen from the fitted value and the model's terms. --variance {} gives this same fit.",
            shell_quoted(&figures.terms)
        );
        notes.push(Note::new(NoteCode::VarianceTerms, message));
    }
    let modelled_variance = Some(ModelledVariance {
        terms: fit.terms,
        parameters: figures.lr_df,
        is_maximum_likelihood: method == Method::Ml,
        unweighted: start.ols,
        pilot: start.pilot,
    });
    Ok(Estimate {
        model: Model::Fwls,
        modelled_variance,
        figures: Some(Figures::Variance(figures)),
        notes,
        ..fit.weighted
    })
}

/// A variance model, and the fit that is weighted by it.
struct VarianceFit {
    weighted: Estimate,
    model: VarianceModel,
    terms: Side,
    /// The factors of ZᵀZ.
    regression: Solution,
    /// The covariance of the model's coefficients is this times (ZᵀZ)⁻¹; NaN if they have none.
    dispersion: f64,
    /// NaN unless it is by likelihood.
    likelihood_ratio: f64,
    steps: Option<usize>,
}

impl VarianceFit {
    fn figures(&self, method: Method) -> VarianceFigures {
        let parameters = self.model.matrix.parameters(&self.regression, 0.0);
        let coefficient = |(column, term): (usize, String)| match parameters.coefficient(column) {
            Some(contrast) => VarianceCoefficient {
                term,
                estimate: contrast.estimate(|column| self.model.coefficients[column].into()),
                std_error: (self.dispersion * contrast.coordinates(&self.regression.basis).squared_length()).sqrt(),
            },
            None => VarianceCoefficient { term, estimate: f64::NAN, std_error: f64::NAN },
        };
        let labels = self.model.matrix.labels(&self.weighted.sample.table.schema);
        let lr_df = self.regression.rank() - 1;
        VarianceFigures {
            method,
            terms: self.terms.terms.to_string(),
            coefficients: labels.into_iter().enumerate().map(coefficient).collect(),
            lr: self.likelihood_ratio,
            lr_df,
            lr_p_value: chi_squared_tail(self.likelihood_ratio, lr_df as f64),
            iterations: self.steps,
        }
    }

    /// With two distinct fitted values both defaults are the same model, and rounding must not choose between them.
    fn is_clearly_likelier_than(&self, other: &Self) -> bool {
        const RELATIVE_ROUNDING: f64 = 1e-9;
        const ABSOLUTE_ROUNDING: f64 = 1e-8;
        self.likelihood_ratio > other.likelihood_ratio * (1.0 + RELATIVE_ROUNDING) + ABSOLUTE_ROUNDING
    }
}

/// The unweighted fit, and its sample with `fitted()`.
struct Start {
    ols: Arc<Estimate>,
    sample: Arc<Sample>,
    pilot: Arc<Pilot>,
}

impl Start {
    fn model(&self, terms: &Side, link: Link) -> Result<VarianceModel> {
        VarianceModel::new(terms, &self.sample, link, Some(self.pilot.clone()))
    }

    fn maximize(&self, terms: &Side) -> Result<VarianceFit> {
        let model = self.model(terms, Link::LogVariance)?;
        let Maximum { estimate, model, information, likelihood_ratio, steps } =
            maximize(&self.ols, &self.sample, model)?;
        Ok(VarianceFit {
            weighted: estimate,
            model,
            terms: terms.clone(),
            regression: information,
            // The information is ½ZᵀZ.
            dispersion: 2.0,
            likelihood_ratio,
            steps: Some(steps),
        })
    }

    fn by_likelihood(&self, terms: &VarianceTerms) -> Result<VarianceFit> {
        let first = self.maximize(&terms.first);
        let alternative = terms.alternative.as_ref().filter(|_| self.pilot.range.min > 0.0);
        let fit = match (first, alternative.and_then(|terms| self.maximize(terms).ok())) {
            (Ok(first), Some(second)) if second.is_clearly_likelier_than(&first) => second,
            (Ok(fit), _) | (Err(_), Some(fit)) => fit,
            (Err(error), None) => return Err(self.with_working_terms(error, &terms.first)),
        };
        if terms.alternative.is_none() {
            return Ok(fit);
        }
        add_terms(&self.sample, &fit.terms.clone(), fit, |fit| &fit.weighted, |terms| self.maximize(terms))
    }

    /// Advises only a `--variance` that has been seen to work.
    fn with_working_terms(&self, error: Error, failed: &Side) -> Error {
        let specification = &self.sample.specification;
        let given = failed.terms.spell_each();
        let without = |place: usize| [&given[..place], &given[place + 1..]].concat().join(" + ");
        let fewer = (0..given.len()).rev().filter(|_| given.len() > 1).map(without).take(MOST_TRIES);
        let of_mean = specification.mean.terms.spell_each().into_iter().take(MOST_TRIES);
        let mut candidates =
            fewer.chain(["fitted()".to_owned()]).chain(of_mean).filter(|text| *text != given.join(" + "));
        let works = |text: &String| specification.parse_variance(text).and_then(|terms| self.maximize(&terms)).is_ok();
        match candidates.find(works) {
            Some(text) => error.help(format!("--variance {} works on these rows", shell_quoted(text))),
            None => error.help("--variance 1, which is constant variance, works; so does csvreg ols --cov hc3, which needs no variance model"),
        }
    }

    /// Regresses a function of the OLS residuals on the columns Z of `model`. `transform` is given Z and the
    /// residuals, and replaces each by its function. Rows where that is NaN are left out.
    fn regress_residuals(
        &self,
        model: &VarianceModel,
        transform: impl Fn(&Block, &mut [f64]) + Sync,
    ) -> Result<Solution> {
        least_squares(&self.sample.table, &model.matrix.layout, 1.0, |(loader, frame): &mut (Loader, Frame), batch| {
            let (_, values) = loader.rows_and_residuals(self.ols.regression(), &self.ols.solution.coefficients, batch);
            model.matrix.fill(batch, frame, 1);
            let z = &mut frame.block;
            transform(z, values);
            vector::combine(z.response_mut(), values, |_, value| if value.is_nan() { 0.0 } else { value });
            if vector::any(values, f64::is_nan) {
                vector::map(values, |value| f64::from(!value.is_nan()));
                z.scale_rows(values);
            }
            z
        })
    }

    /// The size up to which an OLS residual may be only rounding.
    fn residual_rounding(&self) -> f64 {
        let largest_fitted = self.pilot.range.min.abs().max(self.pilot.range.max.abs());
        (NEGLIGIBLE_RESIDUAL * self.ols.sigma).max(4.0 * f64::EPSILON * largest_fitted)
    }

    fn by_log_residuals(&self, terms: &Side) -> Result<VarianceFit> {
        let mut model = self.model(terms, Link::LogVariance)?;
        let rounding = self.residual_rounding();
        let regression = self.regress_residuals(&model, |_, residuals| {
            vector::map(residuals, move |e| if e.abs() > rounding { e * e } else { f64::NAN });
            vector::ln(residuals);
        })?;
        model.coefficients.clone_from(&regression.coefficients);
        self.weight_by(model, terms, residual_variance(&regression), regression)
    }

    fn by_absolute_residuals(&self, terms: &Side) -> Result<VarianceFit> {
        let mut model = self.model(terms, Link::Sd)?;
        let regression = self.regress_residuals(&model, |_, residuals| vector::map(residuals, f64::abs))?;
        model.coefficients.clone_from(&regression.coefficients);
        self.refuse_negative_sd(&model)?;
        self.weight_by(model, terms, residual_variance(&regression), regression)
    }

    fn refuse_negative_sd(&self, model: &VarianceModel) -> Result<()> {
        let table = &self.sample.table;
        let rounding = self.residual_rounding();
        let check = |(): &mut (), (frame, sds): &mut (Frame, Vec<f64>), batch: &Batch| {
            model.matrix.fill(batch, frame, 0);
            model.predict(&frame.block, sds);
            let Some(row) = sds.iter().position(|&sd| sd <= rounding) else { return Ok(()) };
            let terms = model.matrix.terms().map(|term| term.0).collect::<Vec<_>>().join(" + ");
            let place = table.schema.place(batch.origin(row));
            let message = format!(
                "{place}: the standard deviation that abs-resid fits on {terms} is zero or negative, {:.3e}",
                sds[row]
            );
            Err(Error::data(message).help("use --method ml, whose variances are always positive"))
        };
        table.fold(Pass::named("checking weights"), || (), check, Ok)
    }

    /// Each group's variance is the sum of squares of its residuals about their mean, over its rows less the rank.
    fn by_groups(&self, terms: &Side) -> Result<VarianceFit> {
        let mut model = self.model(terms, Link::Variance)?;
        let matrix = model.matrix.clone();
        let rank = self.ols.rank() as f64;
        let sigma = self.ols.sigma;
        let means = self.regress_residuals(&model, |_, _| {})?;
        // In units of sigma, so that the regression can square them again.
        let mean_squares = self.regress_residuals(&model, |z, residuals| {
            let mut group_means = Vec::new();
            z.combine(&matrix.layout, &means.coefficients, 0.0, &mut group_means);
            vector::combine(residuals, &group_means, |e, mean| ((e - mean) / sigma).powi(2));
        })?;
        for (column, variance) in model.coefficients.iter_mut().enumerate() {
            let rows = means.squares[column];
            if rows == 0.0 {
                // An empty cell of an interaction has no rows to weight.
                *variance = 1.0;
                continue;
            }
            let label = || matrix.labels(&self.sample.table.schema).swap_remove(column);
            if rows <= rank {
                let size = counted(rows as usize, "row");
                let message = format!("the group {} has {size}, no more than the model's {rank} coefficients", label());
                return Err(Error::data(message).help("--method ml can estimate the variance of small groups"));
            }
            *variance = sigma * sigma * mean_squares.coefficients[column] * rows / (rows - rank);
            if variance.sqrt() <= COLLAPSED * sigma {
                let message =
                    format!("the variance collapses to zero in the group {}, whose residuals are all equal", label());
                return Err(self.with_working_terms(Error::data(message), terms));
            }
        }
        self.weight_by(model, terms, f64::NAN, means)
    }

    /// The last step of a method that estimates the variance once, by a `regression` with that `dispersion`.
    fn weight_by(
        &self,
        mut model: VarianceModel,
        terms: &Side,
        dispersion: f64,
        regression: Solution,
    ) -> Result<VarianceFit> {
        model.dependencies = model.matrix.dependencies(&regression);
        let weighted = Estimate::least_squares(self.sample.clone(), Weighting::new(None, Some(model.clone())))?;
        Ok(VarianceFit {
            weighted,
            model,
            terms: terms.clone(),
            regression,
            dispersion,
            likelihood_ratio: f64::NAN,
            steps: None,
        })
    }
}

/// Of a regression with an intercept, whose sum of squares counts the rows that were not left out.
fn residual_variance(regression: &Solution) -> f64 {
    let rows = regression.squares[0];
    regression.residual_squares / (rows - regression.rank() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Question;
    use crate::fit::Estimator;
    use crate::formula::parse_terms;
    use crate::testing::assert_close;

    #[test]
    fn each_method_finds_the_spread_of_two_groups() {
        // The residuals are ±1 in a and ±3 in b.
        let question = Question { variance: Some(parse_terms("g").unwrap()), ..Question::of("y ~ g") };
        let sample = question.on(&[("y", "1 3 1 3 10 16 10 16"), ("g", "a a a a b b b b")]);
        let terms = VarianceTerms::of(&sample.specification).unwrap();
        for (method, expected) in [
            (Method::Ml, [0.0, 9_f64.ln()]),
            (Method::LogResid, [0.0, 9_f64.ln()]),
            (Method::AbsResid, [1.0, 2.0]),
            (Method::Groups, [4.0 / 2.0, 36.0 / 2.0]),
        ] {
            let estimate = Estimator::Feasible(method).estimate(sample.clone(), &terms).unwrap();
            let Some(Figures::Variance(figures)) = estimate.figures else { panic!("{method:?} has no figures") };
            assert_close(
                &figures.coefficients.iter().map(|coefficient| coefficient.estimate).collect::<Vec<_>>(),
                &expected,
            );
        }
    }
}
