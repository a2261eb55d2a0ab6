//! `--cv`: how near a model comes to rows that it was not fitted to.

use std::sync::Arc;

use crate::design::{FoldBuffers, Folds, Sample};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted};
use crate::fit::{Estimate, Estimator, Family, LeaveOut, LeaveOutBuffers, Loader, VarianceTerms};
use crate::inference::{CovarianceKind, Uncertainty};
use crate::model::{Limits, Predictions, Predictor, log_loss};
use crate::numeric::vector;
use crate::report::CrossValidation;
use crate::table::{Batch, Origin, Pass, Table};

/// Sums over the rows that are scored.
#[derive(Default)]
pub struct HeldOut {
    rows: f64,
    squares: f64,
    sizes: f64,
    /// Of a binomial model's log loss, or of a quantile's check loss.
    losses: f64,
    /// The origins of the other rows, in order.
    pub unscored: Vec<Origin>,
}

impl HeldOut {
    /// An error is NaN where there is no prediction, and is made so in the rows that are `excluded`.
    fn add(&mut self, batch: &Batch, errors: &mut [f64], excluded: &[Origin]) {
        if !excluded.is_empty() || vector::any(errors, f64::is_nan) {
            for (row, error) in errors.iter_mut().enumerate() {
                if error.is_nan() || excluded.binary_search(&batch.origin(row)).is_ok() {
                    *error = f64::NAN;
                    self.unscored.push(batch.origin(row));
                }
            }
        }
        let frequencies = batch.frequencies();
        let size = |error: f64| if error.is_nan() { 0.0 } else { error.abs() };
        self.rows += frequencies.sum_of(errors, |error| f64::from(!error.is_nan()));
        self.squares += frequencies.sum_of(errors, move |error| size(error).powi(2));
        self.sizes += frequencies.sum_of(errors, size);
    }

    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.squares += other.squares;
        self.sizes += other.sizes;
        self.losses += other.losses;
        self.unscored.extend(other.unscored);
    }

    /// `estimator` made `estimate` from `sample`. The rows that are `excluded` are fitted, but not scored.
    /// It is an error if the estimator fails without some fold, or no row is scored.
    pub fn of(
        sample: &Sample,
        estimator: Estimator,
        estimate: &Estimate,
        count: usize,
        excluded: &[Origin],
    ) -> Result<Self> {
        let folds = Folds::new(sample, count)?;
        let mut sums = match LeaveOut::new(estimate, &folds)? {
            Some(fits) => {
                let add = |sums: &mut Self, (buffers, errors): &mut (LeaveOutBuffers, Vec<f64>), batch: &Batch| {
                    fits.errors(batch, buffers, errors);
                    sums.add(batch, errors, excluded);
                    Ok(())
                };
                sample.table.reduce(Pass::named("predicting folds"), Self::default, add, Self::merge)?
            }
            None => by_refitting(sample, estimator, &folds, excluded)?,
        };
        if sums.rows == 0.0 {
            return Err(Error::data("--cv can predict no row: each is at a level that only its own fold has")
                .help("folds hold whole clusters, or whole times; leave out --cluster or --time, or the effects that they match"));
        }
        sums.unscored.sort_unstable();
        Ok(sums)
    }

    pub fn report(&self, estimate: &Estimate, folds: usize) -> (CrossValidation, Vec<Note>) {
        let loss = self.losses / self.rows;
        let result = CrossValidation {
            folds,
            n: self.rows as usize,
            rmse: (self.squares / self.rows).sqrt(),
            mae: self.sizes / self.rows,
            log_loss: estimate.loss.family().is_some_and(Family::is_binomial).then_some(loss),
            check_loss: estimate.loss.quantile().map(|_| loss),
        };
        let message = format!(
            "Cross-validation scores {} of the {}. The others cannot be predicted from the other folds, as at a level that only their own has.",
            result.n,
            counted(estimate.observations(), "row")
        );
        let notes = (!self.unscored.is_empty()).then(|| Note::new(NoteCode::UnseenLevels, message));
        (result, notes.into_iter().collect())
    }
}

fn by_refitting(sample: &Sample, estimator: Estimator, folds: &Folds, excluded: &[Origin]) -> Result<HeldOut> {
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
        sums.merge(predict(&predictor, &rows(true)?, excluded)?);
    }
    Ok(sums)
}

fn predict(predictor: &Predictor, table: &Table, excluded: &[Origin]) -> Result<HeldOut> {
    let add = |sums: &mut HeldOut, (copy, loader, out): &mut (Batch, Loader, Predictions), batch: &Batch| {
        copy.copy_from(batch);
        predictor.predict(copy, &Limits::at(0.5), loader, out);
        let responses = predictor.responses(batch);
        let mut errors = responses.clone();
        vector::add_scaled(&mut errors, -1.0, &out.fit);
        sums.add(batch, &mut errors, excluded);
        let loss = |row: usize| match (predictor.quantile_fits.first(), predictor.family) {
            (Some(fit), _) => errors[row] * (fit.quantile - f64::from(errors[row] < 0.0)),
            (_, Some(family)) if family.is_binomial() => log_loss(responses[row], out.fit[row]),
            _ => 0.0,
        };
        let scored = (0..batch.rows()).filter(|&row| !errors[row].is_nan());
        sums.losses += scored.map(|row| batch.frequencies().of(row) * loss(row)).sum::<f64>();
        Ok(())
    };
    table.reduce(Pass::named("predicting folds"), HeldOut::default, add, HeldOut::merge)
}
