//! Feasible weighted least squares: estimate how the variance changes, then weight by it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Fit, Link, Maximum, Pilot, VarianceModel, Weighting, Work, least_squares, maximize};
use crate::design::{Side, Study};
use crate::diagnostic::{Error, Result, counted, shell_quoted};
use crate::formula::Terms;
use crate::numeric::{Solution, vector};
use crate::table::{Batch, Sweep};

/// How the variance is estimated.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema, clap::ValueEnum)]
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

/// The variance terms to try, compiled once for all groups.
pub struct VarianceTerms {
    /// The user's, or `fitted()`.
    first: Side,
    /// `log(fitted())`, where the user gave none.
    alternative: Option<Side>,
    /// The one categorical term with a column for each level, if that is what the user gave.
    groups: Option<Side>,
}

impl VarianceTerms {
    pub fn of(study: &Study) -> Result<Self> {
        let Some(given) = &study.variance else {
            return Ok(Self {
                first: study.parse_variance("fitted()")?,
                alternative: Some(study.parse_variance("log(fitted())")?),
                groups: None,
            });
        };
        let is_one_category =
            given.terms.terms.len() == 1 && given.variables.iter().all(|variable| variable.is_category());
        let groups = is_one_category.then(|| given.with_intercept(false));
        Ok(Self { first: given.clone(), alternative: None, groups })
    }
}

pub struct VarianceEstimate {
    pub method: Method,
    /// The regression on the variance terms, for their rank and covariance.
    pub regression: Solution,
    /// What the inverse of that regression's cross-product is multiplied by to give the covariance.
    pub dispersion: f64,
    pub likelihood_ratio: Option<f64>,
    pub steps: Option<usize>,
    /// Whether the terms were chosen over another default.
    pub was_chosen: bool,
}

pub struct Feasible<'a> {
    pub fit: Fit<'a>,
    pub model: VarianceModel,
    pub estimate: VarianceEstimate,
    pub pilot: Arc<Pilot>,
    /// The terms of the variance model.
    pub side: Side,
}

impl<'a> Feasible<'a> {
    pub fn new(ols: &Fit<'a>, method: Method, terms: &VarianceTerms) -> Result<Self> {
        if ols.is_perfect() {
            return Err(Error::data("the model fits every row exactly, so there is no variance to model"));
        }
        let estimator = Estimator { ols, method, pilot: Arc::new(Pilot::of(ols)?) };
        match method {
            Method::Ml => estimator.by_likelihood(terms),
            Method::LogResid | Method::AbsResid => estimator.in_one_step(&terms.first),
            Method::Groups => estimator.by_groups(terms.groups.as_ref().ok_or_else(|| {
                Error::usage("--method groups needs --variance with one categorical term")
                    .help("such as --variance region, or --variance 'C(year)' for numbers")
            })?),
        }
    }
}

struct Estimator<'a, 'b> {
    ols: &'b Fit<'a>,
    method: Method,
    pilot: Arc<Pilot>,
}

impl<'a> Estimator<'a, '_> {
    fn model(&self, side: &Side, link: Link) -> Result<VarianceModel> {
        VarianceModel::new(side, self.ols.sample, link, side.uses_fitted().then(|| self.pilot.clone()))
    }

    fn finish(
        &self,
        (fit, model): (Fit<'a>, VarianceModel),
        side: &Side,
        regression: Solution,
        dispersion: f64,
    ) -> Feasible<'a> {
        let estimate = VarianceEstimate {
            method: self.method,
            regression,
            dispersion,
            likelihood_ratio: None,
            steps: None,
            was_chosen: false,
        };
        Feasible { fit, model, estimate, pilot: self.pilot.clone(), side: side.clone() }
    }

    fn weighted(&self, model: VarianceModel) -> Result<(Fit<'a>, VarianceModel)> {
        Ok((Fit::new(self.ols.sample, Weighting { known: None, model: Some(model.clone()) })?, model))
    }

    fn maximize(&self, side: &Side) -> Result<Feasible<'a>> {
        let Maximum { fit, model, information, likelihood_ratio, steps } =
            maximize(self.ols, self.model(side, Link::LogVariance)?)?;
        let mut feasible = self.finish((fit, model), side, information, 2.0);
        (feasible.estimate.likelihood_ratio, feasible.estimate.steps) = (Some(likelihood_ratio), Some(steps));
        Ok(feasible)
    }

    fn by_likelihood(&self, terms: &VarianceTerms) -> Result<Feasible<'a>> {
        let first = self.maximize(&terms.first);
        let second =
            terms.alternative.as_ref().filter(|_| self.pilot.range.min > 0.0).and_then(|side| self.maximize(side).ok());
        let has_both = first.is_ok() && second.is_some();
        let gain = |feasible: &Feasible| feasible.estimate.likelihood_ratio.unwrap_or(0.0);
        let mut best = match (first, second) {
            // With two distinct fitted values the models are the same, and rounding must not choose.
            (Ok(first), Some(second)) if gain(&second) <= gain(&first) * (1.0 + 1e-9) + 1e-8 => first,
            (_, Some(second)) => second,
            (first, None) => first.map_err(|error| self.with_working_terms(error, &terms.first))?,
        };
        best.estimate.was_chosen = has_both;
        Ok(best)
    }

    /// Advises only a `--variance` that has been seen to work.
    fn with_working_terms(&self, error: Error, failed: &Side) -> Error {
        const MOST_TRIES: usize = 6;
        let study = self.ols.sample.study;
        let spelled = |terms: &Terms| -> Vec<String> {
            terms
                .terms
                .iter()
                .map(|term| term.iter().map(|&place| terms.variables[place].to_string()).collect::<Vec<_>>().join(":"))
                .collect()
        };
        let given = spelled(&failed.terms);
        let fewer = (0..given.len())
            .rev()
            .filter(|_| given.len() > 1)
            .map(|out| [&given[..out], &given[out + 1..]].concat().join(" + "));
        let mut candidates = fewer
            .take(MOST_TRIES)
            .chain(["fitted()".to_owned()])
            .chain(spelled(&study.mean.terms).into_iter().take(MOST_TRIES));
        let works = |text: &String| {
            *text != given.join(" + ") && study.parse_variance(text).and_then(|side| self.maximize(&side)).is_ok()
        };
        match candidates.find(works) {
            Some(text) => error.help(format!("--variance {} works on these rows", shell_quoted(text))),
            None => error.help("--variance 1, which is constant variance, works; so does csvreg ols --cov hc3, which needs no variance model"),
        }
    }

    /// Regresses `response`, a function of the OLS residual, on the terms. Rows where it is NaN are left out.
    fn regress(&self, model: &VarianceModel, response: impl Fn(&mut Work) + Sync) -> Result<Solution> {
        let sample = self.ols.sample;
        least_squares(&sample.table, &model.matrix.layout, 1.0, &|batch, work| {
            self.ols.load(batch, work);
            model.fill(sample.layout(), batch, work);
            response(work);
            vector::combine(
                work.z.block.response_mut(),
                &work.residuals,
                |_, value| if value.is_nan() { 0.0 } else { value },
            );
            if vector::any(&work.residuals, f64::is_nan) {
                vector::map(&mut work.residuals, |value| f64::from(!value.is_nan()));
                work.z.block.scale_rows(&work.residuals);
            }
            &work.z.block
        })
    }

    fn in_one_step(&self, side: &Side) -> Result<Feasible<'a>> {
        let is_log = self.method == Method::LogResid;
        let mut model = self.model(side, if is_log { Link::LogVariance } else { Link::Sd })?;
        let largest = self.pilot.range.min.abs().max(self.pilot.range.max.abs());
        let rounding = (1e-10 * self.ols.sigma()).max(4.0 * f64::EPSILON * largest);
        let regression = self.regress(&model, |work| match is_log {
            true => {
                vector::map(&mut work.residuals, move |e| if e.abs() > rounding { e * e } else { f64::NAN });
                vector::ln(&mut work.residuals);
            }
            false => vector::map(&mut work.residuals, f64::abs),
        })?;
        model.coefficients.clone_from(&regression.coefficients);
        model.dependencies = model.matrix.dependencies(&regression);
        if !is_log {
            self.refuse_negative_sd(&model, rounding)?;
        }
        let rows = regression.squares[0];
        let dispersion = regression.residual_squares / (rows - regression.rank() as f64);
        Ok(self.finish(self.weighted(model)?, side, regression, dispersion))
    }

    fn refuse_negative_sd(&self, model: &VarianceModel, rounding: f64) -> Result<()> {
        let sample = self.ols.sample;
        let check = |(): &mut (), work: &mut Work, batch: &mut Batch| {
            sample.fill(batch, &mut work.x);
            model.fill(sample.layout(), batch, work);
            work.z.block.combine(&model.matrix.layout, &model.coefficients, 0.0, &mut work.spare);
            let Some(row) = work.spare.iter().position(|&sd| sd <= rounding) else { return Ok(()) };
            let terms = model.matrix.terms().map(|term| term.0).collect::<Vec<_>>().join(" + ");
            let (place, sd) = (sample.table.schema.place(batch.origin(row)), work.spare[row]);
            Err(Error::data(format!(
                "{place}: the standard deviation that abs-resid fits on {terms} is zero or negative, {sd:.3e}"
            ))
            .help("use --method ml, whose variances are always positive"))
        };
        sample.table.fold(Sweep::named("checking weights"), || (), check, Ok)
    }

    fn by_groups(&self, side: &Side) -> Result<Feasible<'a>> {
        let mut model = self.model(side, Link::Variance)?;
        let (layout, rank) = (model.matrix.layout.clone(), self.ols.solution.rank() as f64);
        let (means, sigma) = (self.regress(&model, |_| {})?, self.ols.sigma());
        model.dependencies = model.matrix.dependencies(&means);
        let squares = self.regress(&model, |work| {
            work.z.block.combine(&layout, &means.coefficients, 0.0, &mut work.spare);
            vector::combine(&mut work.residuals, &work.spare, |e, mean| ((e - mean) / sigma).powi(2));
        })?;
        for column in 0..layout.columns() {
            let rows = means.squares[column];
            let variance = sigma * sigma * squares.coefficients[column] * rows / (rows - rank);
            // An empty cell of an interaction has no rows to weight.
            model.coefficients[column] = if rows == 0.0 { 1.0 } else { variance };
            let label = || model.matrix.labels(&self.ols.sample.table.schema).swap_remove(column);
            if rows > 0.0 && rows <= rank {
                let message = format!(
                    "the group {} has {}, no more than the model's {rank} coefficients",
                    label(),
                    counted(rows as usize, "row")
                );
                return Err(Error::data(message).help("--method ml can estimate the variance of small groups"));
            }
            if rows > 0.0 && variance.sqrt() <= 1e-9 * sigma {
                let error = Error::data(format!(
                    "the variance collapses to zero in the group {}, whose residuals are all equal",
                    label()
                ));
                return Err(self.with_working_terms(error, side));
            }
        }
        Ok(self.finish(self.weighted(model)?, side, means, f64::NAN))
    }
}
