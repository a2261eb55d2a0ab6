//! `--cv`: how near a model comes to rows that it was not fitted to.

use std::sync::Arc;

use crate::design::{FoldBuffers, Folds, Sample};
use crate::diagnostic::{Note, NoteCode, Result, counted};
use crate::fit::{Estimate, Estimator, Family, LeaveOut, LeaveOutBuffers, Loader, VarianceTerms};
use crate::inference::{CovarianceKind, Uncertainty};
use crate::model::{Limits, Predictions, Predictor, log_loss};
use crate::numeric::{Frequencies, vector};
use crate::report::CrossValidation;
use crate::table::{Batch, Pass, Table};

/// Sums over the rows that have a prediction.
#[derive(Default)]
struct HeldOut {
    rows: f64,
    squares: f64,
    sizes: f64,
    log_losses: f64,
}

impl HeldOut {
    /// An error is NaN where there is no prediction.
    fn add(&mut self, errors: &[f64], frequencies: Frequencies) {
        let size = |error: f64| if error.is_nan() { 0.0 } else { error.abs() };
        self.rows += frequencies.sum_of(errors, |error| f64::from(!error.is_nan()));
        self.squares += frequencies.sum_of(errors, move |error| size(error).powi(2));
        self.sizes += frequencies.sum_of(errors, size);
    }

    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.squares += other.squares;
        self.sizes += other.sizes;
        self.log_losses += other.log_losses;
    }
}

/// `estimator` made `estimate` from `sample`. It is an error if it fails without some fold.
pub fn cross_validate(
    sample: &Sample,
    estimator: Estimator,
    estimate: &Estimate,
    count: usize,
) -> Result<(CrossValidation, Vec<Note>)> {
    let folds = Folds::new(sample, count)?;
    let sums = match LeaveOut::new(estimate, &folds)? {
        Some(fits) => {
            let add = |sums: &mut HeldOut, (buffers, errors): &mut (LeaveOutBuffers, Vec<f64>), batch: &Batch| {
                fits.errors(batch, buffers, errors);
                sums.add(errors, batch.frequencies());
                Ok(())
            };
            sample.table.reduce(Pass::named("predicting folds"), HeldOut::default, add, HeldOut::merge)?
        }
        None => by_refitting(sample, estimator, &folds)?,
    };
    let result = CrossValidation {
        folds: count,
        n: sums.rows as usize,
        rmse: (sums.squares / sums.rows).sqrt(),
        mae: sums.sizes / sums.rows,
        log_loss: estimate.loss.family().is_some_and(Family::is_binomial).then_some(sums.log_losses / sums.rows),
    };
    let message = format!(
        "Cross-validation leaves out {} that the other folds cannot predict, such as those at a level that only their own fold has.",
        counted(sample.observations - result.n, "row")
    );
    let notes = (result.n < sample.observations).then(|| Note::new(NoteCode::UnseenLevels, message));
    Ok((result, notes.into_iter().collect()))
}

fn by_refitting(sample: &Sample, estimator: Estimator, folds: &Folds) -> Result<HeldOut> {
    let variance_terms = VarianceTerms::of(&sample.specification)?;
    let mut sums = HeldOut::default();
    for fold in 0..folds.count as u32 {
        let rows = |is_held_out: bool| {
            let judge = |(): &mut (), buffers: &mut FoldBuffers, batch: &Batch, keep: &mut [bool]| {
                folds.fill(batch, buffers);
                keep.iter_mut().zip(&buffers.folds).for_each(|(keep, &own)| *keep = (own == fold) == is_held_out);
                Ok(())
            };
            sample.table.retain(judge, drop)
        };
        let refit =
            sample.on_rows(rows(false)?).and_then(|others| estimator.estimate(Arc::new(others), &variance_terms));
        let refit = refit.map_err(|error| error.because(&format!("--cv has no fit without fold {}", fold + 1)))?;
        let predictor = Predictor::new(&refit, &Uncertainty::of(&refit, CovarianceKind::Classical)?)?;
        sums.merge(predict(&predictor, &rows(true)?)?);
    }
    Ok(sums)
}

fn predict(predictor: &Predictor, table: &Table) -> Result<HeldOut> {
    let add = |sums: &mut HeldOut, (copy, loader, out): &mut (Batch, Loader, Predictions), batch: &Batch| {
        copy.copy_from(batch);
        predictor.predict(copy, &Limits::at(0.5), loader, out);
        let mut errors = predictor.responses(batch);
        if predictor.family.is_some_and(Family::is_binomial) {
            let mut losses = errors.clone();
            vector::combine(&mut losses, &out.fit, |share, fit| if fit.is_nan() { 0.0 } else { log_loss(share, fit) });
            sums.log_losses += batch.frequencies().sum(&losses);
        }
        vector::add_scaled(&mut errors, -1.0, &out.fit);
        sums.add(&errors, batch.frequencies());
        Ok(())
    };
    table.reduce(Pass::named("predicting folds"), HeldOut::default, add, HeldOut::merge)
}
