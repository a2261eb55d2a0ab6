//! Adds what is asked to the reports of some fits.

use super::anova::anova;
use super::cross_validation::HeldOut;
use super::{hypothesis, margins};
use crate::design::Sample;
use crate::diagnostic::{Note, NoteCode, Result};
use crate::fit::{Estimate, Estimator};
use crate::inference::Uncertainty;
use crate::report::{Answers, FitReport};
use crate::table::Origin;

/// What the user has asked beyond the summary.
#[derive(Debug, Clone, Default)]
pub struct Asked {
    pub hypothesis: Option<String>,
    pub anova: bool,
    pub means: Option<String>,
    pub effects: bool,
    pub folds: Option<usize>,
}

/// One fit, and what it came from.
pub struct Answering<'a> {
    pub sample: &'a Sample,
    pub estimator: Estimator,
    pub estimate: Estimate,
    pub errors: Uncertainty,
    pub report: FitReport,
}

impl Asked {
    /// It is an error only if none of `fits` can answer something. The others then get a note.
    pub fn answer(&self, fits: &mut [Answering], level: f64) -> Result<()> {
        if let Some(text) = &self.hypothesis {
            ask(
                fits,
                |answers| &mut answers.hypothesis,
                |fit| hypothesis::test(text, &fit.estimate, &fit.errors, level),
            )?;
        }
        if self.anova {
            ask(fits, |answers| &mut answers.anova, |fit| anova(&fit.estimate, &fit.errors))?;
        }
        if let Some(name) = &self.means {
            ask(fits, |answers| &mut answers.means, |fit| margins::means(name, &fit.estimate, &fit.errors, level))?;
        }
        if self.effects {
            ask(fits, |answers| &mut answers.effects, |fit| margins::effects(&fit.estimate, &fit.errors, level))?;
        }
        if let Some(folds) = self.folds {
            cross_validate(fits, folds)?;
        }
        Ok(())
    }
}

/// Every fit is scored on the rows that all can predict.
fn cross_validate(fits: &mut [Answering], folds: usize) -> Result<()> {
    let score =
        |fit: &Answering, excluded: &[Origin]| HeldOut::of(fit.sample, fit.estimator, &fit.estimate, folds, excluded);
    let alone: Vec<_> = fits.iter().map(|fit| score(fit, &[])).collect();
    let mut excluded: Vec<_> = alone.iter().flatten().flat_map(|sums| &sums.unscored).copied().collect();
    excluded.sort_unstable();
    excluded.dedup();
    let mut alone = alone.into_iter();
    let question = |fit: &Answering| {
        let sums = alone.next().expect("each fit is asked once")?;
        let sums = if sums.unscored == excluded { sums } else { score(fit, &excluded)? };
        Ok(sums.report(&fit.estimate, folds))
    };
    ask(fits, |answers| &mut answers.cv, question)
}

fn ask<Answer>(
    fits: &mut [Answering],
    place: fn(&mut Answers) -> &mut Option<Answer>,
    mut question: impl FnMut(&Answering) -> Result<(Answer, Vec<Note>)>,
) -> Result<()> {
    let mut failures = Vec::new();
    for fit in fits.iter_mut() {
        match question(fit) {
            Ok((answer, notes)) => {
                *place(&mut fit.report.answers) = Some(answer);
                fit.report.notes.extend(notes);
            }
            Err(error) => {
                fit.report.notes.push(Note::new(NoteCode::Unanswered, format!("Not answered: {}.", error.one_line())));
                failures.push(error);
            }
        }
    }
    if failures.len() == fits.len() { Err(failures.swap_remove(0)) } else { Ok(()) }
}
