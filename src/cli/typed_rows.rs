//! The rows of `predict --at`.

use anyhow::Context;

use super::lists::{column_name, split_outside_quotes};
use crate::diagnostic::{Error, Result, quoted, some_of};
use crate::model::{LoadedModel, Plan};
use crate::source::fold_name;
use crate::source::{Input, ReadOptions};
use crate::table::{Kind, Mark};

/// The rows are held in memory.
const MOST_ROWS: f64 = 1e6;
/// The last point of a grid may pass its end by this share of a step, which is only rounding.
const STEP_ROUNDING: f64 = 1e-9;

/// One `--at`.
pub struct TypedRow<'a> {
    text: &'a str,
    /// Each name with its value.
    cells: Vec<(String, &'a str)>,
}

impl<'a> TypedRow<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut cells = Vec::<(String, &str)>::new();
        for pair in split_outside_quotes(text, ',') {
            let Some((name, value)) = pair.split_once('=') else {
                let error = Error::usage(format!("--at needs NAME=VALUE, but has {}", quoted(pair)));
                return Err(error.help("write --at 'x=1,g=a', with double quotes around a value that holds a comma"));
            };
            let name = column_name(name);
            if cells.iter().any(|(earlier, _)| *earlier == name) {
                return Err(Error::usage(format!("--at gives {name} twice")).help("repeat --at for each row"));
            }
            let value = value.trim();
            cells.push((name, value.strip_circumfix('"', '"').unwrap_or(value)));
        }
        Ok(Self { text, cells })
    }

    pub fn refuse_incomplete(&self, model: &LoadedModel, plan: &Plan) -> Result<()> {
        let is_given = |name: &String| self.cells.iter().any(|(given, _)| fold_name(given) == fold_name(name));
        let names = plan.required.iter().map(|&column| &model.schema.columns[column].name);
        match some_of(names.filter(|name| !is_given(name)), 8) {
            absent if absent.is_empty() => Ok(()),
            absent => {
                Err(Error::data(format!("the model needs {absent}, which --at {} does not give", quoted(self.text)))
                    .help("each --at is one whole row, with commas between its values: --at 'x=1,g=a'"))
            }
        }
    }

    /// For each of `names`, its value or the values of its grid.
    fn choices(&self, names: &[&String], model: &LoadedModel) -> Result<Vec<Vec<String>>> {
        let is_number = |name: &str| {
            let mut columns = model.schema.columns.iter();
            columns.any(|column| fold_name(&column.name) == fold_name(name) && column.kind == Kind::Number)
        };
        let choices = |name: &&String| match self.cells.iter().find(|(own, _)| own == *name) {
            Some((name, value)) if value.contains(':') && is_number(name) => grid(value),
            cell => Ok(vec![cell.map_or_default(|(_, value)| value.to_string())]),
        };
        names.iter().map(choices).collect()
    }
}

/// The values of `first:last:step`, each with no more decimals than those have.
fn grid(text: &str) -> Result<Vec<String>> {
    let parts: Vec<_> = text.split(':').map(str::trim).collect();
    let numbers: Option<Vec<f64>> = parts.iter().map(|part| part.parse().ok()).collect();
    let (first, last, step) = match numbers.as_deref() {
        Some(&[first, last]) => (first, last, 1.0),
        Some(&[first, last, step]) => (first, last, step),
        _ => (f64::NAN, f64::NAN, f64::NAN),
    };
    let steps = ((last - first) / step + STEP_ROUNDING).floor();
    if !(0.0..MOST_ROWS).contains(&steps) {
        return Err(Error::usage(format!("--at cannot make a grid of {}", quoted(text)))
            .help("write first:last:step, as in --at x=500:3000:500, for up to a million rows"));
    }
    let decimals = |number: f64| number.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let places = decimals(first).max(decimals(step));
    let tidy = |value: f64| format!("{value:.places$}").parse::<f64>().map_or(value, |value| value + 0.0).to_string();
    Ok(Vec::from_fn(steps as usize + 1, |index| tidy(first + index as f64 * step)))
}

/// The rows as CSV, so that they are read as any others are. Of several grids, the last varies fastest.
pub fn as_input(rows: &[TypedRow], model: &LoadedModel) -> Result<Input> {
    let mut names = Vec::new();
    for (name, _) in rows.iter().flat_map(|row| &row.cells) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(&names).context("cannot read --at")?;
    for row in rows {
        let choices = row.choices(&names, model)?;
        let count: f64 = choices.iter().map(|values| values.len() as f64).product();
        if count > MOST_ROWS {
            return Err(
                Error::usage(format!("--at {} makes over a million rows", quoted(row.text))).help("use longer steps")
            );
        }
        for index in 0..count as usize {
            let mut stride = count as usize;
            let cells = choices.iter().map(|values| {
                stride /= values.len();
                &values[index / stride % values.len()]
            });
            writer.write_record(cells).context("cannot read --at")?;
        }
    }
    Ok(Input::Text("--at".to_owned(), writer.into_inner().context("cannot read --at")?))
}

/// Of the `given` options, those that bear on the values of `--at`.
pub fn as_typed(given: ReadOptions) -> ReadOptions {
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
