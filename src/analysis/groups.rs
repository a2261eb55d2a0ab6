//! Runs a task on all the rows, or with `--by` on each group of them.

use std::sync::Arc;

use super::answers::Answering;
use super::bayesian::sample_posterior;
use super::compare::compare;
use super::fitted::Fitted;
use super::summary::{Reporting, Summary};
use super::variance_test::test;
use crate::bayes::Settings;
use crate::design::{Sample, Study};
use crate::diagnostic::{Error, Result};
use crate::fit::{Estimator, Method, VarianceTerms};
use crate::formula::Formula;
use crate::inference::{Clustering, CovarianceKind, Uncertainty, Variant};
use crate::report::{Entry, Outcome, Report, SeveralFits};
use crate::table::Table;

/// What a command computes.
#[derive(Debug, Clone)]
pub enum Task {
    /// One estimator, or several whose results stand side by side.
    Estimate(Vec<Estimator>, CovarianceKind),
    Test(Variant),
    Compare(Method),
    Bayes(Settings),
}

impl Task {
    /// It is an error if this cannot fit every part of `formula`.
    pub fn check(&self, formula: &Formula) -> Result<()> {
        let estimator = if let Self::Estimate(estimators, _) = self { estimators.first() } else { None };
        let is_instrumental = matches!(estimator, Some(Estimator::Instrumental));
        match &formula.instrumented {
            None if is_instrumental => {
                return Err(Error::usage("iv needs instruments")
                    .help("write 'y ~ x | endogenous ~ instruments', with 1 for x if there is none"));
            }
            Some([endogenous, _]) if !is_instrumental => {
                return Err(endogenous.point(Error::usage("only csvreg iv takes instruments")));
            }
            _ => {}
        }
        let is_generalized = matches!(estimator, Some(Estimator::Generalized(_)));
        let is_jackknife = matches!(self, Self::Estimate(_, CovarianceKind::Cluster(Clustering::Jackknife)));
        if is_jackknife && (is_instrumental || is_generalized) {
            return Err(Error::usage(
                "the jackknife is for least squares, whose fit without a cluster is known exactly",
            )
            .help("use --cov hc2"));
        }
        let absorbs = is_instrumental
            || is_generalized
            || matches!(estimator, Some(Estimator::LeastSquares))
            || matches!(self, Self::Test(_));
        match &formula.absorbed {
            Some(effects) if !absorbs => Err(effects
                .point(Error::usage(
                    "this command estimates more than a mean for each row, so it cannot absorb effects",
                ))
                .help("write them as terms, as in y ~ x + C(firm); or use ols, wls, iv or glm")),
            _ => Ok(()),
        }
    }
}

/// A task, and how its results are reported.
#[derive(Debug, Clone)]
pub struct Analysis {
    pub task: Task,
    pub reporting: Reporting,
}

/// The result for one group, or for all rows.
pub struct GroupResult<T> {
    /// The group's places among the labels of the `--by` columns.
    pub key: Vec<usize>,
    pub entry: Entry,
    /// What else was made from its model; `None` if it has no fit.
    pub derived: Option<T>,
}

impl Analysis {
    /// The result of each group, in level order. `derive` makes what else is wanted of each model, while its
    /// rows are still at hand. It is an error only if no group has a result.
    pub fn run<T: Send>(
        &self,
        study: &Study,
        derive: impl Fn(Fitted, &Report) -> Result<T> + Sync,
    ) -> Result<Vec<GroupResult<T>>> {
        let (table, input_notes) = study.wanted_rows()?;
        let variance_terms: Vec<_> =
            study.specifications().map(|model| VarianceTerms::of(model)).collect::<Result<_>>()?;
        let analyse_group = |rows: &Table| {
            let mut samples = study.samples(rows)?;
            samples.iter_mut().for_each(|sample| drop(sample.notes.splice(..0, input_notes.iter().cloned())));
            let samples: Vec<_> = samples.into_iter().map(Arc::new).collect();
            let (fitted, report) = self.analyse(&samples, &variance_terms)?;
            let derived = derive(fitted, &report)?;
            Ok::<_, Error>((report, derived))
        };
        let table = study.first_group_if_all_too_small(&table)?.unwrap_or(table);
        let mut results = Vec::new();
        let mut first_error = None;
        table.each_group(
            &study.by,
            |key, rows| (key.to_vec(), analyse_group(rows)),
            |(key, outcome)| {
                let (outcome, derived) = match outcome {
                    Ok((report, derived)) => (Outcome::Done(report), Some(derived)),
                    Err(error) => {
                        let failed = Outcome::Failed { error: error.one_line() };
                        first_error.get_or_insert(error);
                        (failed, None)
                    }
                };
                let entry =
                    Entry { group: study.table.schema.group_labels(&study.by, &key), outcome, explanation: Vec::new() };
                results.push(GroupResult { key, entry, derived });
                Ok(())
            },
        )?;
        match first_error {
            _ if results.iter().any(|result| result.derived.is_some()) => Ok(results),
            None => Err(Error::data("no rows are left: every row misses a label of --by")),
            Some(error) if study.by.is_empty() => Err(error),
            Some(error) => Err(error.because(&format!("no group has a fit; for {}", results[0].entry.group_title()))),
        }
    }

    /// There is a sample and its variance terms for each formula. Only estimators take more than one.
    fn analyse(&self, samples: &[Arc<Sample>], variance_terms: &[VarianceTerms]) -> Result<(Fitted, Report)> {
        let first = samples[0].clone();
        match &self.task {
            Task::Estimate(estimators, covariance) => self.estimate(samples, variance_terms, estimators, *covariance),
            Task::Test(variant) => test(first, *variant),
            Task::Compare(method) => compare(first, *method, &variance_terms[0], &self.reporting),
            Task::Bayes(settings) => sample_posterior(&first, settings, self.reporting.level),
        }
    }

    fn estimate(
        &self,
        samples: &[Arc<Sample>],
        variance_terms: &[VarianceTerms],
        estimators: &[Estimator],
        covariance: CovarianceKind,
    ) -> Result<(Fitted, Report)> {
        let mut fits = Vec::new();
        for (sample, variance_terms) in samples.iter().zip(variance_terms) {
            for &estimator in estimators {
                let fit = estimator.estimate(sample.clone(), variance_terms).and_then(|estimate| {
                    let errors = Uncertainty::of(&estimate, covariance)?;
                    let report = Summary::new(&estimate, &self.reporting)?.report(&errors)?;
                    Ok(Answering { sample, estimator, estimate, errors, report })
                });
                let blame =
                    |error: Error| if samples.len() > 1 { error.because(&sample.specification.formula) } else { error };
                fits.push(fit.map_err(blame)?);
            }
        }
        self.reporting.asked.answer(&mut fits, self.reporting.level)?;
        let (points, mut reports): (_, Vec<_>) =
            fits.into_iter().map(|fit| ((fit.estimate, fit.errors), fit.report)).unzip();
        let report = match reports.len() {
            1 => Report::Fit(Box::new(reports.remove(0))),
            _ => Report::Fits(SeveralFits::new(reports)),
        };
        Ok((Fitted::Points(points), report))
    }
}
