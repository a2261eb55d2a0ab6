//! Streams rows through a saved model.

use super::rows::{RowFormat, RowWriter};
use super::{Model, Outputs, Predictor};
use crate::diagnostic::{Error, Note, Result, counted, figure, percent, quoted, some_of};
use crate::formula::Node;
use crate::name::spell_name;
use crate::numeric::vector;
use crate::runtime::Runtime;
use crate::table::{Batch, Dialect, Input, Kind, Original, ReadOptions, Schema, Stream, find_column};

const ADDED: [&str; 7] = ["fit", "se_fit", "ci_low", "ci_high", "pi_low", "pi_high", "mean"];

pub struct PredictOptions {
    pub level: f64,
    pub format: RowFormat,
    pub original_scale: bool,
}

/// What `--original-scale` undoes.
#[derive(Clone, Copy)]
enum Inverse {
    /// exp(rate · value) + offset
    Log {
        rate: f64,
        offset: f64,
    },
    Sqrt,
}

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
    model: &Model,
    (inputs, read_options): (&[Input], &ReadOptions),
    options: &PredictOptions,
    runtime: &Runtime,
    write: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<Vec<Note>> {
    let schema = model.schema.with_sources(inputs);
    let inverse =
        options.original_scale.then(|| Inverse::of(&model.groups.items[0].1.response.variable.node)).transpose()?;
    let required = model.required_columns();
    let is_optional: Vec<_> =
        (0..schema.columns.len()).map(|column| required.binary_search(&column).is_err()).collect();
    let stream = Stream::open(
        inputs,
        read_options,
        &required.iter().map(|&column| schema.columns[column].name.as_str()).collect::<Vec<_>>(),
    )?;
    let dialects = stream.dialects()?;
    let writer = RowWriter::new(&dialects, &ADDED[..if inverse.is_some() { 7 } else { 6 }], options.format);
    let job = Job { model, schema: &schema, options, inverse, required: &required };
    let (mut all, mut header) = (Counts::default(), Some(writer.header()));
    let rows = |(outputs, part): &mut (Outputs, Batch), batch: &mut Batch, original: &Original| {
        let (added, counts) = job.predict(batch, outputs, part)?;
        let numbers =
            schema.columns.iter().enumerate().filter(|(_, column)| column.is_quantity() && column.kind == Kind::Number);
        let numbers: Vec<_> = numbers.map(|(place, column)| (column.name.as_str(), batch.column(place))).collect();
        Ok((writer.write(original, &numbers, &added)?, counts))
    };
    let streamed = stream.run((&schema.columns, &is_optional), runtime, rows, |(bytes, counts)| {
        all.merge(&counts);
        header.take().into_iter().chain([&bytes[..]]).try_for_each(&mut *write)
    })?;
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

struct Job<'a> {
    model: &'a Model,
    schema: &'a Schema,
    options: &'a PredictOptions,
    inverse: Option<Inverse>,
    required: &'a [usize],
}

impl Job<'_> {
    fn predict(&self, batch: &Batch, outputs: &mut Outputs, part: &mut Batch) -> Result<(Vec<Vec<f64>>, Counts)> {
        let (mut added, mut counts) =
            (vec![vec![f64::NAN; batch.rows()]; if self.inverse.is_some() { 7 } else { 6 }], Counts::default());
        let mut is_complete = vec![true; batch.rows()];
        for values in
            self.required.iter().map(|&column| batch.column(column)).filter(|values| vector::any(values, f64::is_nan))
        {
            is_complete.iter_mut().zip(values).for_each(|(is_complete, value)| *is_complete &= !value.is_nan());
        }
        counts.missing = is_complete.iter().filter(|&&is_complete| !is_complete).count();
        let mut grouped = 0;
        self.model.groups.split(
            batch,
            (0..batch.rows() as u32).filter(|&row| is_complete[row as usize]),
            part,
            |predictor, batch, rows| {
                predictor.predict(batch, self.options.level, outputs);
                self.count(predictor, batch, outputs, &mut counts)?;
                let mean = self.inverse.map(|inverse| inverse.undo(outputs));
                let Outputs { fit, se_fit, mean: [ci_low, ci_high], new_row: [pi_low, pi_high], .. } = &*outputs;
                for (column, values) in
                    added.iter_mut().zip([fit, se_fit, ci_low, ci_high, pi_low, pi_high].into_iter().chain(&mean))
                {
                    rows.iter().zip(values).for_each(|(&row, &value)| column[row as usize] = value);
                }
                let centre = predictor.response.centre;
                for (row, centred) in outputs
                    .work
                    .x
                    .block
                    .response()
                    .iter()
                    .enumerate()
                    .filter(|(row, y)| y.is_finite() && !fit[*row].is_nan())
                {
                    let actual = self.inverse.map_or(centred + centre, |inverse| inverse.apply(centred + centre));
                    counts.scored += 1;
                    counts.squared_errors += (actual - fit[row]).powi(2);
                    counts.with_interval += usize::from(!pi_low[row].is_nan());
                    counts.covered += usize::from((pi_low[row] <= actual) & (actual <= pi_high[row]));
                }
                grouped += rows.len();
                Ok(())
            },
        )?;
        counts.unseen += batch.rows() - counts.missing - grouped;
        Ok((added, counts))
    }

    fn count(&self, predictor: &Predictor, batch: &Batch, outputs: &Outputs, counts: &mut Counts) -> Result<()> {
        let matrix = &predictor.matrix;
        for row in (0..batch.rows()).filter(|&row| outputs.new_row[0][row].is_nan()) {
            match matrix.undefined_variable(batch, &outputs.work.x, row) {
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
                None if outputs.fit[row].is_nan() => counts.undetermined += 1,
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
            vector::sum_pairs(&outside, &outputs.fit, |outside, fit| if fit.is_nan() { 0.0 } else { outside }) as usize;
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
                "missing_values",
                format!("No prediction for {} with a missing input.", rows(counts.missing)),
            ),
            (
                counts.unseen,
                "unseen_levels",
                format!("No prediction for {} with a level that the fit has not seen{examples}.", rows(counts.unseen)),
            ),
            (
                counts.undetermined,
                "undetermined",
                format!("No prediction for {} that the collinear fit cannot determine.", rows(counts.undetermined)),
            ),
            (
                counts.without_interval,
                "no_interval",
                format!(
                    "No prediction interval for {}: {}.",
                    rows(counts.without_interval),
                    self.why_no_interval(dialect)
                ),
            ),
            (
                counts.outside,
                "extrapolation",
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
        notes.push((counts.scored, "score", score + "."));
        notes.into_iter().filter(|note| note.0 > 0).map(|(_, code, message)| Note::new(code, message)).collect()
    }

    fn why_no_interval(&self, dialect: &Dialect) -> String {
        let weighting = &self.model.groups.items[0].1.weighting;
        let known = weighting.known.iter().flat_map(|known| known.expression.columns());
        let names = known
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

impl Inverse {
    fn of(response: &Node) -> Result<Self> {
        use std::f64::consts::{LN_2, LN_10};
        let logs = [("log", 1.0, 0.0), ("log2", LN_2, 0.0), ("log10", LN_10, 0.0), ("log1p", 1.0, -1.0)];
        let inverses = logs
            .into_iter()
            .map(|(name, rate, offset)| (name, Self::Log { rate, offset }))
            .chain([("sqrt", Self::Sqrt)]);
        inverses.into_iter().find(|(name, _)| response.bare().call_to(name).is_some()).map(|found| found.1).ok_or_else(
            || {
                Error::data(format!("--original-scale undoes a log or a square root, but the response is {response}"))
                    .help("leave the option out")
            },
        )
    }

    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Log { rate, offset: 0.0 } => (rate * value).exp(),
            Self::Log { rate, .. } => (rate * value).exp_m1(),
            // A negative root stands for the least possible response, not for its own square.
            Self::Sqrt if value < 0.0 => 0.0,
            Self::Sqrt => value * value,
        }
    }

    /// Turns `outputs` to the original scale, with the standard error by the delta method, and returns the means.
    fn undo(self, outputs: &mut Outputs) -> Vec<f64> {
        let mean = |(&fit, &noise): (&f64, &f64)| match self {
            Self::Log { rate, .. } => self.apply(fit + 0.5 * rate * noise),
            Self::Sqrt => fit * fit + noise,
        };
        let means = outputs.fit.iter().zip(&outputs.noise).map(mean).collect();
        vector::combine(&mut outputs.se_fit, &outputs.fit, |error, fit| match self {
            Self::Log { rate, .. } => error * rate * (rate * fit).exp(),
            Self::Sqrt => error * 2.0 * fit.abs(),
        });
        outputs
            .mean
            .iter_mut()
            .chain(&mut outputs.new_row)
            .chain([&mut outputs.fit])
            .for_each(|values| vector::map(values, |value| self.apply(value)));
        means
    }
}
