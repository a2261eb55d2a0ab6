//! Runs `predict`.

use std::io::{self, IsTerminal, Read};

use super::arguments::{PredictArgs, RowsFormat};
use super::input_options::inputs;
use super::json_input::read_json;
use super::lists::column_name;
use super::options::distinct_quantiles;
use super::output::{print, print_remarks};
use super::typed_rows::{TypedRow, as_input, as_typed};
use crate::diagnostic::{Error, NoteCode, Result};
use crate::model::{Limits, LoadedModel, Plan, PredictOptions, Predicted, RowFormat, RowSink, predict};
use crate::render::scores;
use crate::report::{Entry, Outcome};
use crate::runtime::Progress;
use crate::source::Input;

impl PredictArgs {
    pub fn run(self) -> Result<()> {
        let source = inputs(std::slice::from_ref(&self.model))?.remove(0);
        let files = if self.at.is_empty() { inputs(&self.files)? } else { Vec::new() };
        if source == Input::Stdin && files.contains(&Input::Stdin) {
            return Err(Error::usage("the model and the rows cannot both come from standard input")
                .help("name a file of rows, or use --at"));
        }
        let model = LoadedModel::load(&read_json(&source)?, &source.name())?;
        let typed = self.at.iter().map(|text| TypedRow::parse(text)).collect::<Result<Vec<_>>>()?;
        let rows = if typed.is_empty() { files } else { vec![as_input(&typed, &model)?] };
        // Lags need a first reading of all the rows.
        let rows = if model.clock.is_some() { rows.into_iter().map(rereadable).collect::<Result<_>>()? } else { rows };
        let limits = Limits {
            level: self.level.unwrap_or(model.level),
            quantiles: distinct_quantiles(self.quantile),
            errors: self.errors,
        };
        let inverse = self.inverse.as_deref().map(column_name);
        let options = PredictOptions { limits, original_scale: self.original_scale, scores: self.score, inverse };
        let plan = Plan::new(&model, options)?;
        typed.iter().try_for_each(|row| row.refuse_incomplete(&model, &plan))?;

        let format = if self.json || self.format == RowsFormat::Json { RowFormat::Json } else { RowFormat::Csv };
        // Rows that scroll past show the progress themselves.
        let do_rows_scroll = io::stdout().is_terminal() && !self.score;
        let runtime = self.machine.runtime(if do_rows_scroll { Progress::hidden() } else { Progress::on_terminal() });
        let is_typed = !self.at.is_empty();
        let reading = if is_typed { as_typed(self.reading.options()) } else { self.reading.options() };
        // The answer to typed rows is held back, since any that is wrong is an error.
        let mut held = Vec::new();
        let mut write = |bytes: &[u8]| {
            if is_typed {
                held.extend_from_slice(bytes);
                return Ok(());
            }
            print(bytes)
        };
        let sink: Option<RowSink> = if self.score { None } else { Some((format, &mut write)) };
        let predicted = predict(&model, &plan, &rows, &reading, &runtime, sink);
        runtime.progress.finish();
        let Predicted { notes, group_scores, score } = predicted?;
        if is_typed && let Some(unseen) = notes.iter().find(|note| note.code == NoteCode::UnseenLevels) {
            return Err(Error::data(format!("--at {}: {}", self.at.join(" --at "), unseen.message))
                .help(model.describe_levels()));
        }
        if self.score {
            if score.n == 0 {
                let reasons: String = notes.iter().map(|note| format!(" {}", note.message)).collect();
                return Err(Error::data(format!("no row has both a prediction and a response to score.{reasons}")));
            }
            let entry = |(key, score): (Vec<usize>, _)| Entry {
                group: model.schema.group_labels(&model.groups.columns, &key),
                outcome: Outcome::Done(score),
                explanation: Vec::new(),
            };
            held =
                scores(&group_scores.into_iter().chain([(Vec::new(), score)]).map(entry).collect::<Vec<_>>(), format)?;
        }
        print(&held)?;
        print_remarks("note", notes.iter().filter(|_| !self.machine.quiet).map(|note| &note.message));
        Ok(())
    }
}

/// `input` itself if it can be read twice, and otherwise its bytes.
fn rereadable(input: Input) -> Result<Input> {
    let mut bytes = Vec::new();
    let outcome = match &input {
        Input::Stdin => io::stdin().read_to_end(&mut bytes),
        Input::File(path) if path.exists() && !path.is_file() => {
            std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
        }
        _ => return Ok(input),
    };
    outcome.map_err(|error| input.unreadable(error))?;
    Ok(Input::Text(input.name(), bytes))
}
