//! Streams rows through a saved model.

use super::fates::{Fate, Fates, error_notes};
use super::inverse::{Calibration, Reading};
use super::rows::{RowFormat, RowWriter};
use super::score::Tally;
use super::{LoadedModel, Plan, Predictions, Predictor, Score, lags};
use crate::design::Shifted;
use crate::diagnostic::{Note, NoteCode, Result, counted, figure, percent};
use crate::fit::Loader;
use crate::formula::Inverse;
use crate::numeric::vector;
use crate::runtime::Runtime;
use crate::source::{Expected, Input, Inputs, Original, ReadOptions};
use crate::table::{Batch, Kind, Schema};

/// Where the rows go as they are made.
pub type RowSink<'a> = (RowFormat, &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send));

/// What is known once every row has been seen.
pub struct Predicted {
    pub notes: Vec<Note>,
    /// For each group of the model that had rows to score: its places among the labels, and its score.
    pub group_scores: Vec<(Vec<usize>, Score)>,
    pub score: Score,
}

/// A thread's buffers.
#[derive(Default)]
struct PredictionBuffers {
    group: Batch,
    loader: Loader,
    predictions: Predictions,
}

/// What some rows add to the notes and scores.
#[derive(Default)]
struct Sightings {
    fates: Fates,
    /// Each with the place of its group.
    tallies: Vec<(usize, Tally)>,
}

/// Follows `plan` for each row of `inputs`, and writes the rows to `sink` if there is one.
pub fn predict(
    model: &LoadedModel,
    plan: &Plan,
    inputs: &[Input],
    read_options: &ReadOptions,
    runtime: &Runtime,
    mut sink: Option<RowSink>,
) -> Result<Predicted> {
    let schema = Schema::new(model.schema.columns.clone(), inputs.iter().map(Input::name).collect());
    let is_optional = Vec::from_fn(schema.columns.len(), |column| !plan.required.contains(&column));
    let names: Vec<_> = plan.required.iter().map(|&column| schema.columns[column].name.as_str()).collect();
    let read_options = ReadOptions { trims_label_zeros: model.trims_label_zeros, ..read_options.clone() };
    let expected = Expected { schema: &schema, is_optional: &is_optional };
    let open = || Inputs::open_stream(inputs, &read_options, &names);
    let shifted = lags::shifted(model, expected, runtime, open)?;
    let inputs = open()?;
    let dialects = inputs.dialects()?;
    let writer = sink.as_ref().map(|(format, _)| {
        let mut writer = RowWriter::new(&dialects, &plan.added(), *format);
        writer.adds_dates = plan.inverse.is_some_and(|column| schema.columns[column].kind == Kind::Date);
        writer
    });

    let job = Prediction { model, schema: &schema, plan };
    let predict_piece = |(buffers, copy): &mut (PredictionBuffers, Batch), batch: &Batch, original: &Original| {
        let (added, sightings) = job.predict(Shifted::applied(shifted.as_ref(), batch, copy), buffers)?;
        let numbers =
            schema.columns.iter().enumerate().filter(|(_, column)| column.is_quantity() && column.kind == Kind::Number);
        let numbers: Vec<_> = numbers.map(|(place, column)| (column.name.as_str(), batch.column(place))).collect();
        let bytes = writer.as_ref().map(|writer| writer.write(original, &numbers, &added)).transpose()?;
        Ok((bytes, sightings))
    };
    let mut fates = Fates::default();
    let mut tallies = vec![Tally::default(); model.groups.items.len()];
    let mut header = writer.as_ref().map(RowWriter::header);
    let mut write = |bytes: Option<&[u8]>| match &mut sink {
        Some((_, write)) => header.take().into_iter().chain(bytes).try_for_each(write),
        None => Ok(()),
    };
    let streamed = inputs.stream(expected, runtime, predict_piece, |(bytes, sightings)| {
        fates.merge(&sightings.fates);
        sightings.tallies.iter().for_each(|(group, tally)| tallies[*group].merge(tally));
        write(bytes.as_deref())
    })?;
    write(None)?;

    let score_of = |tally: &Tally| tally.score(plan);
    let mut overall = Tally::default();
    tallies.iter().for_each(|tally| overall.merge(tally));
    let score = score_of(&overall);
    let mut notes = [streamed.notes, fates.notes(model, &streamed.unseen, &dialects[0])].concat();
    notes.extend(error_notes(model, &plan.limits));
    if writer.is_some() {
        notes.extend(score_note(&score, plan.limits.level));
    }
    let of_groups = model.groups.items.iter().zip(&tallies).map(|((key, _), tally)| (key.clone(), score_of(tally)));
    let group_scores = of_groups.filter(|(key, score)| !key.is_empty() && score.n > 0).collect();
    Ok(Predicted { notes, group_scores, score })
}

fn score_note(score: &Score, level: f64) -> Option<Note> {
    let mut message = format!("RMSE {} on the {} with a response", figure(score.rmse), counted(score.n, "row"));
    if !score.coverage.is_nan() {
        let share = 100.0 * score.coverage;
        message += &format!("; coverage of the {} prediction intervals is {share:.1}%", percent(level));
    }
    if let Some(log_loss) = score.log_loss {
        message += &format!("; log loss {}", figure(log_loss));
    }
    (!score.rmse.is_nan()).then(|| Note::new(NoteCode::Score, message + "."))
}

/// One run of `predict`.
struct Prediction<'a> {
    model: &'a LoadedModel,
    schema: &'a Schema,
    plan: &'a Plan,
}

impl Prediction<'_> {
    /// The added columns for `batch`, with NaN where there is no answer.
    fn predict(&self, batch: &Batch, buffers: &mut PredictionBuffers) -> Result<(Vec<Vec<f64>>, Sightings)> {
        let PredictionBuffers { group, loader, predictions } = buffers;
        let mut is_complete = vec![true; batch.rows()];
        let inputs = self.plan.required.iter().map(|&column| batch.column(column));
        for values in inputs.filter(|values| vector::any(values, f64::is_nan)) {
            is_complete.iter_mut().zip(values).for_each(|(is_complete, value)| *is_complete &= !value.is_nan());
        }
        let complete_rows = (0..batch.rows() as u32).filter(|&row| is_complete[row as usize]);
        let mut ungrouped = complete_rows.clone().count();
        let mut sightings = Sightings::default();
        sightings.fates.add(Fate::Missing, batch.rows() - ungrouped);
        let mut added = vec![vec![f64::NAN; batch.rows()]; self.plan.added().len()];
        self.model.groups.split(batch, complete_rows, group, |place, predictor, group, rows| {
            let mut put = |answers: &[&Vec<f64>]| {
                for (column, values) in added.iter_mut().zip(answers) {
                    rows.iter().zip(*values).for_each(|(&row, &value)| column[row as usize] = value);
                }
            };
            match self.plan.inverse {
                Some(column) => {
                    let range = predictor.range_of(column).expect("the plan has checked the column");
                    let limits = &self.plan.limits;
                    let calibration = Calibration { predictor, column, range, limits, loader, predictions };
                    put(&self.read_backwards(calibration, group, &mut sightings.fates)?.each_ref());
                }
                None => {
                    let tally = self.read_forwards(predictor, group, loader, predictions, &mut sightings.fates)?;
                    sightings.tallies.push((place, tally));
                    put(&self.plan.answers(predictions));
                }
            }
            ungrouped -= rows.len();
            Ok(())
        })?;
        sightings.fates.add(Fate::Unseen, ungrouped);
        Ok((added, sightings))
    }

    /// Fills `predictions` for the rows of one group, and compares them with the responses.
    fn read_forwards(
        &self,
        predictor: &Predictor,
        batch: &mut Batch,
        loader: &mut Loader,
        predictions: &mut Predictions,
        fates: &mut Fates,
    ) -> Result<Tally> {
        let rows = predictor.predict(batch, &self.plan.limits, loader, predictions);
        fates.count_gaps(predictor, self.schema, batch, &rows, predictions)?;
        fates.count_outside(predictor, batch, &predictions.fit);
        let responses = &mut predictor.responses(batch);
        if let Some(inverse) = self.plan.original_scale {
            to_original_scale(inverse, predictions);
            vector::map(responses, |response| inverse.apply(response));
        }
        let interval = match &predictions.quantiles[..] {
            [low, .., high] if !self.plan.has_one_fit => [&low[..], high],
            _ => predictions.new_row.each_ref().map(Vec::as_slice),
        };
        let mut tally = Tally::default();
        tally.add(predictions, interval, responses, self.plan.has_log_loss);
        Ok(tally)
    }

    /// The inverse and the ends of its interval, for the rows of one group.
    fn read_backwards(
        &self,
        mut calibration: Calibration,
        batch: &mut Batch,
        fates: &mut Fates,
    ) -> Result<[Vec<f64>; 3]> {
        let Calibration { predictor, column, range, limits, .. } = calibration;
        // What keeps a row from any answer shows at a value that was fitted.
        batch.column_mut(column).fill(range.max);
        let rows = predictor.predict(batch, limits, calibration.loader, calibration.predictions);
        fates.count_gaps(predictor, self.schema, batch, &rows, calibration.predictions)?;
        let fits = calibration.predictions.fit.clone();
        let lows = predictor.band_to_invert(calibration.predictions)[0].clone();

        let mut answers = [(); 3].map(|()| vec![f64::NAN; batch.rows()]);
        for (row, reading) in calibration.read(batch).into_iter().enumerate() {
            match reading {
                _ if fits[row].is_nan() => {}
                Reading::Unreached => fates.add(Fate::Unreached, 1),
                Reading::Ambiguous => fates.add(Fate::Ambiguous, 1),
                Reading::Found { value, low, high } => {
                    fates.add(Fate::Unbounded, usize::from(!lows[row].is_nan() && (low + high).is_nan()));
                    [answers[0][row], answers[1][row], answers[2][row]] = [value, low, high];
                }
            }
        }
        batch.column_mut(column).copy_from_slice(&answers[0]);
        predictor.predict(batch, limits, calibration.loader, calibration.predictions);
        fates.count_outside(predictor, batch, &answers[0]);
        Ok(answers)
    }
}

/// Turns `predictions` to the original scale, and gives them their means there.
fn to_original_scale(inverse: Inverse, predictions: &mut Predictions) {
    let Predictions { fit, se_fit, mean, new_row, quantiles, noise, original_mean, .. } = predictions;
    original_mean.clone_from(fit);
    vector::combine(original_mean, noise, |fit, noise| inverse.mean(fit, noise));
    vector::combine(se_fit, fit, |std_error, fit| inverse.std_error(fit, std_error));
    for values in mean.iter_mut().chain(new_row).chain(quantiles).chain([fit]) {
        vector::map(values, |value| inverse.apply(value));
    }
}
