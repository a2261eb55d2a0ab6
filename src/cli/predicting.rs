//! Runs `predict`.

use std::io::{self, IsTerminal, Read};

use super::arguments::{PredictArgs, RowsFormat};
use super::options::{column_name, distinct_quantiles, inputs, split_outside_quotes};
use super::output::{print, print_remarks};
use crate::diagnostic::{Error, NoteCode, Result, quoted, some_of};
use crate::model::{Limits, LoadedModel, Plan, PredictOptions, Predicted, RowFormat, RowSink, predict};
use crate::render::scores;
use crate::report::{Entry, Outcome};
use crate::runtime::Progress;
use crate::source::{Input, ReadOptions, fold_name};
use crate::table::Mark;

impl PredictArgs {
    pub fn run(self) -> Result<()> {
        let source = inputs(std::slice::from_ref(&self.model))?.remove(0);
        let rows = if self.at.is_empty() { inputs(&self.files)? } else { vec![typed_rows(&self.at)?] };
        if source == Input::Stdin && rows.contains(&Input::Stdin) {
            return Err(Error::usage("the model and the rows cannot both come from standard input")
                .help("name a file of rows, or use --at"));
        }
        let model = LoadedModel::load(&read_model(&source).map_err(|error| source.unreadable(error))?, &source.name())?;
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
        self.at.iter().try_for_each(|text| refuse_incomplete(text, &model, &plan))?;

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

/// Of the `given` options, those that bear on the values of `--at`.
fn as_typed(given: ReadOptions) -> ReadOptions {
    ReadOptions {
        delimiter: Some(b','),
        decimal: given.decimal.or(Some(Mark::Point)),
        encoding: None,
        format: None,
        sheet: None,
        skip: 0,
        lines: None,
        no_header: false,
        keep_totals: true,
        no_comments: true,
        ..given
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

fn read_model(source: &Input) -> io::Result<Vec<u8>> {
    let mut reader: Box<dyn Read> =
        if let Input::File(path) = source { Box::new(std::fs::File::open(path)?) } else { Box::new(io::stdin()) };
    let mut bytes = Vec::new();
    reader.by_ref().take(4096).read_to_end(&mut bytes)?;
    // Data named in the model's place may be huge, and its start is enough to refuse it.
    if bytes.trim_ascii_start().iter().take(4).any(|&byte| byte == b'{') {
        reader.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn refuse_incomplete(text: &str, model: &LoadedModel, plan: &Plan) -> Result<()> {
    let given: Vec<_> = split_outside_quotes(text, ',')
        .filter_map(|pair| Some(fold_name(&column_name(pair.split_once('=')?.0))))
        .collect();
    let names = plan.required.iter().map(|&column| &model.schema.columns[column].name);
    match some_of(names.filter(|name| !given.contains(&fold_name(name))), 8) {
        absent if absent.is_empty() => Ok(()),
        absent => Err(Error::data(format!("the model needs {absent}, which --at {} does not give", quoted(text)))
            .help("each --at is one whole row, with commas between its values: --at 'x=1,g=a'")),
    }
}

/// The rows of `--at` as CSV, so that they are read as any others are.
fn typed_rows(texts: &[String]) -> Result<Input> {
    let (mut names, mut rows) = (Vec::<String>::new(), Vec::new());
    for text in texts {
        let mut row = std::collections::BTreeMap::new();
        for pair in split_outside_quotes(text, ',') {
            let Some((name, value)) = pair.split_once('=') else {
                let error = Error::usage(format!("--at needs NAME=VALUE, but has {}", quoted(pair)));
                return Err(error.help("write --at 'x=1,g=a', with double quotes around a value that holds a comma"));
            };
            let (name, value) = (column_name(name), value.trim());
            let place = names.iter().position(|known| *known == name).unwrap_or(names.len());
            if row
                .insert(place, value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value))
                .is_some()
            {
                return Err(Error::usage(format!("--at gives {name} twice")).help("repeat --at for each row"));
            }
            names.extend((place == names.len()).then_some(name));
        }
        rows.push(row);
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    let written = writer.write_record(&names).and_then(|()| {
        rows.iter()
            .try_for_each(|row| writer.write_record((0..names.len()).map(|place| row.get(&place).unwrap_or(&""))))
    });
    let bytes =
        written.ok().and_then(|()| writer.into_inner().ok()).ok_or_else(|| Error::usage("--at cannot be read"))?;
    Ok(Input::Text("--at".to_owned(), bytes))
}
