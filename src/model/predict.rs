//! Streams rows through a saved model.

use super::rows::{RowFormat, RowWriter};
use super::{LoadedModel, Predictions, Predictor};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted, figure, percent, quoted, some_of};
use crate::fit::{Loader, Rows};
use crate::formula::{Inverse, Node};
use crate::name::spell_name;
use crate::numeric::vector;
use crate::runtime::Runtime;
use crate::source::{Dialect, Expected, Input, Inputs, Original, ReadOptions, find_column};
use crate::table::{Batch, Kind, Schema};

const ADDED: [&str; 7] = ["fit", "se_fit", "ci_low", "ci_high", "pi_low", "pi_high", "mean"];

pub struct PredictOptions {
    pub level: f64,
    pub format: RowFormat,
    pub original_scale: bool,
}

/// A thread's buffers.
#[derive(Default)]
struct PredictionBuffers {
    group: Batch,
    loader: Loader,
    predictions: Predictions,
}

/// How many rows met each fate, and how near the predictions came where there was a response.
#[derive(Default)]
struct Counts {
    missing: usize,
    unseen: usize,
    undetermined: usize,
    without_interval: usize,
    outside: usize,
    scored: usize,
    squared_errors: f64,
    with_interval: usize,
    covered: usize,
}

/// Writes a row for each row of `inputs`, and returns the notes.
pub fn predict(
    model: &LoadedModel,
    inputs: &[Input],
    read_options: &ReadOptions,
    options: &PredictOptions,
    runtime: &Runtime,
    write: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<Vec<Note>> {
    let schema = Schema::new(model.schema.columns.clone(), inputs.iter().map(Input::name).collect());
    let inverse =
        options.original_scale.then(|| inverse_of(&model.groups.items[0].1.response.variable.node)).transpose()?;
    let required = model.required_columns();
    let is_optional: Vec<_> =
        (0..schema.columns.len()).map(|column| required.binary_search(&column).is_err()).collect();
    let names: Vec<_> = required.iter().map(|&column| schema.columns[column].name.as_str()).collect();
    let read_options = ReadOptions { trims_label_zeros: model.trims_label_zeros, ..read_options.clone() };
    let inputs = Inputs::open_stream(inputs, &read_options, &names)?;
    let dialects = inputs.dialects()?;
    let job = Prediction { model, schema: &schema, options, inverse, required: &required };
    let writer = RowWriter::new(&dialects, job.added(), options.format);
    let mut all = Counts::default();
    let mut header = Some(writer.header());
    let predict_piece = |buffers: &mut PredictionBuffers, batch: &Batch, original: &Original| {
        let (added, counts) = job.predict(batch, buffers)?;
        let numbers =
            schema.columns.iter().enumerate().filter(|(_, column)| column.is_quantity() && column.kind == Kind::Number);
        let numbers: Vec<_> = numbers.map(|(place, column)| (column.name.as_str(), batch.column(place))).collect();
        Ok((writer.write(original, &numbers, &added)?, counts))
    };
    let streamed = inputs.stream(
        Expected { schema: &schema, is_optional: &is_optional },
        runtime,
        predict_piece,
        |(bytes, counts)| {
            all.merge(&counts);
            header.take().into_iter().chain([&bytes[..]]).try_for_each(&mut *write)
        },
    )?;
    header.map_or(Ok(()), write)?;
    Ok([streamed.notes, job.notes(&all, &streamed.unseen, &dialects[0])].concat())
}

/// The JSON Schema of one row.
pub fn prediction_schema() -> schemars::Schema {
    let figure = |name: &&str| ((*name).to_owned(), serde_json::json!({"type": ["number", "null"]}));
    schemars::json_schema!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": "The input's cells, then the prediction. Cells of the model's number columns are numbers or null, and others are text. mean comes with --original-scale. \
            A name that the input already has gains a closing _.",
        "type": "object",
        "patternProperties": ADDED.iter().map(figure).map(|(name, kind)| (format!("^{name}_+$"), kind)).collect::<serde_json::Map<_, _>>(),
        "properties": ADDED.iter().map(figure).collect::<serde_json::Map<_, _>>(),
        "required": ADDED[..6],
        "additionalProperties": {"type": ["string", "number", "null"]},
    })
}

/// One run of `predict`.
struct Prediction<'a> {
    model: &'a LoadedModel,
    schema: &'a Schema,
    options: &'a PredictOptions,
    inverse: Option<Inverse>,
    required: &'a [usize],
}

impl Prediction<'_> {
    /// The names of the columns that are added.
    fn added(&self) -> &'static [&'static str] {
        if self.inverse.is_some() { &ADDED } else { &ADDED[..ADDED.len() - 1] }
    }

    /// The added columns for `batch`, with NaN where there is no answer.
    fn predict(&self, batch: &Batch, buffers: &mut PredictionBuffers) -> Result<(Vec<Vec<f64>>, Counts)> {
        let PredictionBuffers { group, loader, predictions } = buffers;
        let mut is_complete = vec![true; batch.rows()];
        let inputs = self.required.iter().map(|&column| batch.column(column));
        for values in inputs.filter(|values| vector::any(values, f64::is_nan)) {
            is_complete.iter_mut().zip(values).for_each(|(is_complete, value)| *is_complete &= !value.is_nan());
        }
        let complete_rows = (0..batch.rows() as u32).filter(|&row| is_complete[row as usize]);
        let mut counts = Counts { missing: batch.rows() - complete_rows.clone().count(), ..Counts::default() };
        let mut added = vec![vec![f64::NAN; batch.rows()]; self.added().len()];
        let mut grouped = 0;
        self.model.groups.split(batch, complete_rows, group, |predictor, group, places| {
            let rows = predictor.predict(group, self.options.level, loader, predictions);
            self.count(predictor, group, &rows, predictions, &mut counts)?;
            let mean = self.inverse.map(|inverse| to_original_scale(inverse, predictions));
            self.score(predictor, &rows, predictions, &mut counts);
            let Predictions { fit, se_fit, mean: [ci_low, ci_high], new_row: [pi_low, pi_high], .. } = &*predictions;
            for (column, values) in
                added.iter_mut().zip([fit, se_fit, ci_low, ci_high, pi_low, pi_high].into_iter().chain(&mean))
            {
                places.iter().zip(values).for_each(|(&place, &value)| column[place as usize] = value);
            }
            grouped += places.len();
            Ok(())
        })?;
        counts.unseen += batch.rows() - counts.missing - grouped;
        Ok((added, counts))
    }

    /// Compares the predictions with the responses of the `rows` that have one.
    fn score(&self, predictor: &Predictor, rows: &Rows, predictions: &Predictions, counts: &mut Counts) {
        let Predictions { fit, new_row: [low, high], .. } = predictions;
        for (row, centred) in rows.mean.block.response().iter().enumerate() {
            if !centred.is_finite() || fit[row].is_nan() {
                continue;
            }
            let response = centred + predictor.response.centre;
            let actual = self.inverse.map_or(response, |inverse| inverse.apply(response));
            counts.scored += 1;
            counts.squared_errors += (actual - fit[row]).powi(2);
            counts.with_interval += usize::from(!low[row].is_nan());
            counts.covered += usize::from((low[row] <= actual) & (actual <= high[row]));
        }
    }

    /// Counts the rows that have no interval, by cause, and those outside the fitted range.
    /// It is an error if a term is undefined in a row that has all its inputs.
    fn count(
        &self,
        predictor: &Predictor,
        batch: &Batch,
        rows: &Rows,
        predictions: &Predictions,
        counts: &mut Counts,
    ) -> Result<()> {
        let matrix = &predictor.matrix;
        for row in (0..batch.rows()).filter(|&row| predictions.new_row[0][row].is_nan()) {
            match matrix.undefined_variable(batch, rows.mean, row) {
                Some(variable) if matrix.variables[variable].expression.as_column().is_some() => counts.unseen += 1,
                Some(variable) => {
                    let expression = &matrix.variables[variable].expression;
                    let mut values = vec![0.0; batch.rows()];
                    expression.evaluate(batch, &matrix.frozen[variable].constants, &mut values);
                    if !values[row].is_finite() {
                        return Err(expression
                            .not_finite(batch, &matrix.frozen[variable].constants, self.schema, row)
                            .help("correct the row, or leave its cell empty"));
                    }
                    counts.unseen += 1;
                }
                None if predictions.fit[row].is_nan() => counts.undetermined += 1,
                None => counts.without_interval += 1,
            }
        }
        let mut outside = vec![0.0; batch.rows()];
        for &(column, range) in &predictor.ranges {
            vector::combine(
                &mut outside,
                batch.column(column),
                move |outside, value| if range.excludes(value) { 1.0 } else { outside },
            );
        }
        counts.outside +=
            vector::sum_pairs(&outside, &predictions.fit, |outside, fit| if fit.is_nan() { 0.0 } else { outside })
                as usize;
        Ok(())
    }

    fn notes(&self, counts: &Counts, unseen: &[Option<String>], dialect: &Dialect) -> Vec<Note> {
        let rows = |count| counted(count, "row");
        let examples = self.required.iter().filter_map(|&column| {
            Some(format!("{} in {}", quoted(unseen[column].as_ref()?), self.schema.columns[column].name))
        });
        let examples = Some(some_of(examples, 3))
            .filter(|examples| !examples.is_empty())
            .map_or_else(String::new, |examples| format!(", such as {examples}"));
        let mut notes = vec![
            (
                counts.missing,
                NoteCode::MissingValues,
                format!("No prediction for {} with a missing input.", rows(counts.missing)),
            ),
            (
                counts.unseen,
                NoteCode::UnseenLevels,
                format!("No prediction for {} with a level that the fit has not seen{examples}.", rows(counts.unseen)),
            ),
            (
                counts.undetermined,
                NoteCode::Undetermined,
                format!("No prediction for {} that the collinear fit cannot determine.", rows(counts.undetermined)),
            ),
            (
                counts.without_interval,
                NoteCode::NoInterval,
                format!(
                    "No prediction interval for {}: {}.",
                    rows(counts.without_interval),
                    self.why_no_interval(dialect)
                ),
            ),
            (
                counts.outside,
                NoteCode::Extrapolation,
                format!("Outside the range of the fitted data: {}.", rows(counts.outside)),
            ),
        ];
        let mut score = format!(
            "RMSE {} on the {} with a response",
            figure((counts.squared_errors / counts.scored as f64).sqrt()),
            rows(counts.scored)
        );
        if counts.with_interval > 0 {
            let share = 100.0 * counts.covered as f64 / counts.with_interval as f64;
            score += &format!("; coverage of the {} prediction intervals is {share:.1}%", percent(self.options.level));
        }
        notes.push((counts.scored, NoteCode::Score, score + "."));
        notes.into_iter().filter(|note| note.0 > 0).map(|(_, code, message)| Note::new(code, message)).collect()
    }

    fn why_no_interval(&self, dialect: &Dialect) -> String {
        let weighting = &self.model.groups.items[0].1.weighting;
        let given = weighting.given.iter().flat_map(|given| given.expression.columns());
        let names = given
            .chain(weighting.model.iter().flat_map(|model| model.matrix.input_columns()))
            .map(|column| &self.schema.columns[column].name);
        match some_of(names.filter(|name| find_column(dialect, name).is_err()).map(|name| spell_name(name)), 4) {
            absent if !absent.is_empty() => {
                format!("a row's variance depends on its weight, which needs the column {absent}")
            }
            _ if weighting.is_equal() => "the fit could not estimate that variance".to_owned(),
            _ => "the row's weight or variance is missing or not positive, or the fit could not estimate it".to_owned(),
        }
    }
}

impl Counts {
    fn merge(&mut self, other: &Self) {
        self.missing += other.missing;
        self.unseen += other.unseen;
        self.undetermined += other.undetermined;
        self.without_interval += other.without_interval;
        self.outside += other.outside;
        self.scored += other.scored;
        self.squared_errors += other.squared_errors;
        self.with_interval += other.with_interval;
        self.covered += other.covered;
    }
}

/// What `--original-scale` undoes.
fn inverse_of(response: &Node) -> Result<Inverse> {
    response.as_math().and_then(|(math, _)| math.inverse()).ok_or_else(|| {
        Error::data(format!("--original-scale undoes a log or a square root, but the response is {response}"))
            .help("leave the option out")
    })
}

/// Turns `predictions` to the original scale, and returns the means there.
fn to_original_scale(inverse: Inverse, predictions: &mut Predictions) -> Vec<f64> {
    let Predictions { fit, se_fit, mean, new_row, noise, .. } = predictions;
    let means = fit.iter().zip(noise).map(|(&fit, noise)| inverse.mean(fit, *noise)).collect();
    vector::combine(se_fit, fit, |std_error, fit| inverse.std_error(fit, std_error));
    for values in mean.iter_mut().chain(new_row).chain([fit]) {
        vector::map(values, |value| inverse.apply(value));
    }
    means
}
