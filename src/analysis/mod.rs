//! Each command's statistics, from a study to reports.

mod bayesian;
mod collinearity;
mod columns;
mod compare;
mod hypothesis;
mod meanings;
mod notes;
mod shift;
mod summary;
mod variance_test;

pub use columns::describe_columns;

use crate::bayes::Settings;
use crate::design::{Sample, Study};
use crate::diagnostic::{Error, Note, Result};
use crate::fit::{Feasible, Fit, Method, Norm, Robust, VarianceTerms, Weighting};
use crate::inference::{CovarianceKind, Scale, Uncertainty, Variant};
use crate::model::Predictor;
use crate::plot::{self, Figure};
use crate::report::{Entry, Outcome, Report};
use crate::table::Table;
use summary::{Estimator, Summary};

#[derive(Debug, Clone)]
pub enum Task {
    /// Weighted if the study has weights.
    LeastSquares,
    Feasible(Method),
    Robust(Norm),
    Test(Variant),
    Compare(Method),
    Bayes(Settings),
}

/// What to compute, and what to keep besides the report.
#[derive(Debug, Clone)]
pub struct Analysis {
    pub task: Task,
    pub covariance: CovarianceKind,
    pub level: f64,
    pub hypothesis: Option<String>,
    pub keeps_predictor: bool,
    pub keeps_scale: bool,
    pub keeps_draws: bool,
    pub draws_figure: bool,
    pub explains: bool,
    pub shows_quartiles: bool,
}

/// What is kept of one group's fit besides its report.
#[derive(Default)]
pub struct Kept {
    /// The group's places among the labels of the `--by` columns.
    pub key: Vec<usize>,
    pub predictor: Option<Box<Predictor>>,
    pub scale: Option<Scale>,
    figure: Option<Figure>,
}

pub struct Results {
    pub entries: Vec<Entry>,
    pub kept: Vec<Kept>,
    pub figure: Option<Figure>,
}

/// What all groups share.
struct Context<'a> {
    analysis: &'a Analysis,
    study: &'a Study,
    variance_terms: VarianceTerms,
    notes: Vec<Note>,
    draws_figure: bool,
}

impl Analysis {
    pub fn run(&self, study: &Study) -> Result<Results> {
        let (table, notes) = study.wanted_rows()?;
        let context = Context {
            analysis: self,
            study,
            variance_terms: VarianceTerms::of(study)?,
            notes,
            draws_figure: self.draws_figure && study.by.is_empty(),
        };
        let (mut entries, mut all_kept, mut first_error) = (Vec::new(), Vec::new(), None);
        let work = |key: &[usize], table: &Table| {
            let mut kept = Kept { key: key.to_vec(), ..Kept::default() };
            let group = study.by.iter().zip(key).map(|(&column, &label)| (&table.schema.columns[column], label));
            (
                group.map(|(column, label)| (column.name.clone(), column.labels[label].clone())).collect(),
                context.analyse(table, &mut kept),
                kept,
            )
        };
        table.each_group(&study.by, work, |(group, outcome, kept)| {
            let outcome = outcome.map(Outcome::Done).unwrap_or_else(|error| {
                let failed = Outcome::Failed { error: error.one_line() };
                first_error.get_or_insert(error);
                failed
            });
            entries.push(Entry { group, outcome, explanation: Vec::new() });
            all_kept.push(kept);
            Ok(())
        })?;
        if entries.iter().all(|entry| entry.outcome.done().is_none()) {
            return Err(match (first_error, entries.first()) {
                (Some(error), Some(entry)) if !study.by.is_empty() => {
                    error.because(&format!("no group has a fit; for {}", entry.group_title()))
                }
                (Some(error), _) => error,
                _ => Error::data("no rows are left: every row misses a label of --by"),
            });
        }
        let figure = if study.by.is_empty() {
            all_kept[0].figure.take()
        } else {
            self.draws_figure.then(|| plot::groups(&entries))
        };
        Ok(Results { entries, kept: all_kept, figure })
    }
}

impl Context<'_> {
    fn analyse(&self, table: &Table, kept: &mut Kept) -> Result<Report> {
        let sample = &self.study.sample(table)?;
        let given = || Fit::new(sample, Weighting::given(sample));
        match &self.analysis.task {
            Task::LeastSquares => self.finish(Estimator::LeastSquares(&given()?), kept),
            Task::Feasible(method) => {
                let ols = given()?;
                self.finish(Estimator::Feasible(&Feasible::new(&ols, *method, &self.variance_terms)?, &ols), kept)
            }
            Task::Robust(norm) => {
                let mut fit = given()?;
                let robust = Robust::refit(&mut fit, *norm)?;
                self.finish(Estimator::Robust(&fit, &robust), kept)
            }
            Task::Test(variant) => self.test(&given()?, *variant, kept),
            Task::Compare(method) => self.compare(sample, *method, kept),
            Task::Bayes(settings) => self.sample_posterior(sample, settings, kept),
        }
    }

    fn finish(&self, estimator: Estimator, kept: &mut Kept) -> Result<Report> {
        let errors = estimator.errors(self.analysis.covariance)?;
        let report = Summary::new(self, estimator)?.report(&errors)?;
        self.keep(estimator, &errors, kept)?;
        Ok(Report::Fit(Box::new(report)))
    }

    fn keep(&self, estimator: Estimator, errors: &Uncertainty, kept: &mut Kept) -> Result<()> {
        let (fit, scale) = (
            estimator.fit(),
            Scale::of(estimator.fit(), estimator.robust(), errors.kind == CovarianceKind::FixedScale),
        );
        let predictor = || Predictor::new(fit, errors, estimator.sigma());
        if self.draws_figure {
            kept.figure = Some(plot::diagnostics(
                fit,
                scale,
                plot::has_curve(fit.sample).then(predictor).transpose()?.as_ref(),
                self.analysis.level,
            )?);
        }
        if self.analysis.keeps_predictor {
            kept.predictor = Some(Box::new(predictor()?));
        }
        if self.analysis.keeps_scale {
            kept.scale = Some(scale.with_dominant_row(fit)?);
        }
        Ok(())
    }

    /// What was left out or reinterpreted on the way to `sample`.
    fn input_notes(&self, sample: &Sample) -> Vec<Note> {
        [&self.notes[..], &sample.notes].concat()
    }
}
