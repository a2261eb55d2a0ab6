//! Why some rows get no answer from `predict`, or a doubtful one, and the notes that say so.

use super::{ErrorLaw, Limits, LoadedModel, Predictions, Predictor};
use crate::design::FITTED;
use crate::diagnostic::{Note, NoteCode, Result, counted, quoted, some_of};
use crate::fit::Rows;
use crate::name::spell_name;
use crate::numeric::vector;
use crate::source::{Dialect, find_column};
use crate::table::{Batch, Schema};

/// What can befall a row, in the order of the notes.
#[derive(Clone, Copy)]
pub enum Fate {
    Missing,
    Unseen,
    Undetermined,
    NoInterval,
    Outside,
    VarianceHeld,
    Unreached,
    Ambiguous,
    Unbounded,
}

/// How many rows met each [`Fate`].
#[derive(Default)]
pub struct Fates([usize; Fate::Unbounded as usize + 1]);

impl Fates {
    pub fn add(&mut self, fate: Fate, rows: usize) {
        self.0[fate as usize] += rows;
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, other)| *count += other);
    }

    /// Counts the rows that have no fit or no interval, by cause.
    /// It is an error if a term is undefined in a row that has all its inputs.
    pub fn count_gaps(
        &mut self,
        predictor: &Predictor,
        schema: &Schema,
        batch: &Batch,
        rows: &Rows,
        predictions: &Predictions,
    ) -> Result<()> {
        let matrix = &predictor.matrix;
        let last_answer = if predictor.has_intervals() { &predictions.new_row[0] } else { &predictions.fit };
        let is_unseen = predictor.effects.as_ref().map(|effects| effects.unseen_rows(batch));
        for row in (0..batch.rows()).filter(|&row| last_answer[row].is_nan()) {
            let fate = match matrix.undefined_variable(batch, rows.mean, row) {
                Some(variable) if matrix.variables[variable].expression.as_column().is_some() => Fate::Unseen,
                Some(variable) => {
                    let expression = &matrix.variables[variable].expression;
                    let constants = &matrix.frozen[variable].constants;
                    let mut values = vec![0.0; batch.rows()];
                    expression.evaluate(batch, constants, &mut values);
                    if !values[row].is_finite() {
                        let error = expression.not_finite(batch, constants, schema, row);
                        return Err(error.help("correct the row, or leave its cell empty"));
                    }
                    Fate::Unseen
                }
                None if is_unseen.as_ref().is_some_and(|is_unseen| is_unseen[row]) => Fate::Unseen,
                None if predictions.fit[row].is_nan() => Fate::Undetermined,
                None => Fate::NoInterval,
            };
            self.add(fate, 1);
        }
        Ok(())
    }

    /// Counts the rows that have a `fit` and lie outside the fitted range.
    pub fn count_outside(&mut self, predictor: &Predictor, batch: &Batch, fit: &[f64]) {
        let with_fit = |marks: &[f64]| vector::sum_pairs(marks, fit, |mark, fit| if fit.is_nan() { 0.0 } else { mark });
        let mut marks = vec![0.0; batch.rows()];
        for &(column, range) in &predictor.ranges {
            vector::combine(&mut marks, batch.column(column), move |mark, value| {
                mark.max(range.excludes(value).into())
            });
        }
        self.add(Fate::Outside, with_fit(&marks) as usize);
        if let Some(pilot) = predictor.weighting.model.as_ref().and_then(|model| model.pilot.as_ref()) {
            let range = pilot.range;
            // A fitted row can lie at an end of the range too, but nothing is held for it.
            vector::combine(&mut marks, batch.derived(FITTED), move |mark, held| {
                if held == range.min || held == range.max { mark } else { 0.0 }
            });
            self.add(Fate::VarianceHeld, with_fit(&marks) as usize);
        }
    }

    /// `unseen` has an example of a new label for some columns, and `dialect` is that of the first input.
    pub fn notes(&self, model: &LoadedModel, unseen: &[Option<String>], dialect: &Dialect) -> Vec<Note> {
        let examples = model.input_columns().into_iter().filter_map(|column| {
            Some(format!("{} in {}", quoted(unseen[column].as_ref()?), model.schema.columns[column].name))
        });
        let examples = match some_of(examples, 3) {
            none if none.is_empty() => none,
            examples => format!(", such as {examples}"),
        };
        let held = match self.0[Fate::VarianceHeld as usize] {
            0 => String::new(),
            rows => {
                format!(" In {rows}, fitted() is held at the end of its range, so the variance stops following it.")
            }
        };
        let mut notes = Vec::new();
        let mut note = |fate: Fate, code: NoteCode, before: &str, after: &str| {
            if let count @ 1.. = self.0[fate as usize] {
                notes.push(Note::new(code, format!("{before} {}{after}", counted(count, "row"))));
            }
        };
        let none = "No prediction for";
        note(Fate::Missing, NoteCode::MissingValues, none, " with a missing input.");
        note(
            Fate::Unseen,
            NoteCode::UnseenLevels,
            none,
            &format!(" with a level that the fit has not seen{examples}."),
        );
        note(
            Fate::Undetermined,
            NoteCode::Undetermined,
            none,
            " that the fit cannot determine: its columns are collinear, or its levels not connected.",
        );
        let reason = format!(": {}.", why_no_interval(model, dialect));
        note(Fate::NoInterval, NoteCode::NoInterval, "No prediction interval for", &reason);
        note(Fate::Outside, NoteCode::Extrapolation, "Outside the range of the fitted data:", &format!(".{held}"));
        note(Fate::Unreached, NoteCode::NoInverse, "No inverse for", " whose response the fit never equals.");
        let several = " whose response the fit equals at several values, and not just once in the fitted range.";
        note(Fate::Ambiguous, NoteCode::NoInverse, "No inverse for", several);
        let unbounded = ": on that side, the prediction band holds the response as far as it is defined.";
        note(Fate::Unbounded, NoteCode::UnboundedInverse, "An end of the interval is unbounded for", unbounded);
        notes
    }
}

fn why_no_interval(model: &LoadedModel, dialect: &Dialect) -> String {
    let weighting = &model.any_fit().weighting;
    let given = weighting.given.iter().flat_map(|given| given.expression.columns());
    let names = given
        .chain(weighting.model.iter().flat_map(|model| model.matrix.input_columns()))
        .map(|column| &model.schema.columns[column].name);
    match some_of(names.filter(|name| find_column(dialect, name).is_err()).map(|name| spell_name(name)), 4) {
        absent if !absent.is_empty() => {
            format!("a row's variance depends on its weight, which needs the column {absent}")
        }
        _ if weighting.is_equal() => "the fit could not estimate that variance".to_owned(),
        _ => "the row's weight or variance is missing or not positive, or the fit could not estimate it".to_owned(),
    }
}

/// What the fits found that speaks against the limits, or that changed how they were made.
pub fn error_notes(model: &LoadedModel, limits: &Limits) -> Vec<Note> {
    let fits = || model.groups.items.iter().map(|(_, predictor)| predictor);
    let findings = |law: ErrorLaw| {
        let with_law = fits().filter(move |predictor| limits.law_for(predictor) == law);
        with_law.filter_map(|predictor| Some(predictor.observed.as_ref()?.findings))
    };
    let fit = if model.groups.columns.is_empty() { "The fit" } else { "A group's fit" };
    let mut notes = Vec::new();
    if limits.errors.is_none() && findings(ErrorLaw::Observed).next().is_some() {
        let message = format!(
            "{fit} had errors that are not normal, so the limits follow those observed. --errors normal makes them symmetric."
        );
        notes.push(Note::new(NoteCode::ObservedErrors, message));
    }
    if limits.errors.is_none() && findings(ErrorLaw::Normal).any(|findings| findings.is_skewed) {
        let message = format!(
            "{fit} had skewed errors, so new rows will miss these limits mostly on one side. --errors observed follows the skew."
        );
        notes.push(Note::new(NoteCode::SkewedErrors, message));
    }
    if fits().filter_map(|predictor| predictor.observed.as_ref()).any(|observed| observed.findings.has_unequal_variance)
    {
        let message = format!(
            "{fit} showed unequal variance, so these limits are too wide for some rows and too narrow for others. csvreg fwls models it."
        );
        notes.push(Note::new(NoteCode::UnequalVariance, message));
    }
    notes
}
