//! Writes input rows out again with columns of numbers added.

use std::borrow::Cow;

use anyhow::Context;
use foldhash::{HashMap, HashSet};

use crate::diagnostic::{Error, Result};
use crate::source::{Dialect, Original, find_column, fold_name, format_days, write_cell};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RowFormat {
    Csv,
    /// One object to a line.
    Json,
}

pub struct RowWriter {
    format: RowFormat,
    /// The columns of all inputs: each one's folded name, and which of the columns of that name it is.
    columns: Vec<(String, usize)>,
    header: Vec<u8>,
    /// What comes before each value of a JSON object.
    keys: Vec<String>,
    quoting: csv_core::Writer,
    /// Whether the added columns are days since 1970, to be written as dates.
    pub adds_dates: bool,
}

impl RowWriter {
    /// An added name that an input already has gains a closing `_`.
    pub fn new(dialects: &[Dialect], added: &[impl AsRef<str>], format: RowFormat) -> Self {
        let mut columns = Vec::new();
        let mut headings = Vec::new();
        let mut known = HashSet::default();
        let quoting = csv_core::Writer::new();
        for dialect in dialects {
            for (identity, heading) in
                identities(dialect).zip(&dialect.headings).filter(|(identity, _)| known.insert(identity.clone()))
            {
                columns.push(identity);
                headings.push(heading.clone());
            }
        }
        let mut taken = HashSet::default();
        let mut unique = |mut name: String| {
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            name
        };
        let names = numbered(headings.iter().map(|heading| String::from_utf8_lossy(heading).trim().to_owned()))
            .map(|(name, count)| if count == 1 { name } else { format!("{name}_{count}") });
        let names: Vec<_> = names.chain(added.iter().map(|name| name.as_ref().to_owned())).map(&mut unique).collect();
        let mut header = Vec::new();
        for heading in headings.iter().map(Vec::as_slice).chain(names[headings.len()..].iter().map(String::as_bytes)) {
            write_cell(&quoting, heading, &mut header);
            header.push(b',');
        }
        header.pop();
        header.push(b'\n');
        let key = |(place, name): (usize, &String)| {
            format!("{}{}:", if place == 0 { "{" } else { "," }, serde_json::Value::from(name.as_str()))
        };
        Self {
            format,
            columns,
            header: if format == RowFormat::Csv { header } else { Vec::new() },
            keys: names.iter().enumerate().map(key).collect(),
            quoting,
            adds_dates: false,
        }
    }

    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// A number that is not finite is written as empty, or null. In JSON, the input's columns that `numbers`
    /// names are written as those values.
    pub fn write(&self, original: &Original, numbers: &[(&str, &[f64])], added: &[Vec<f64>]) -> Result<Vec<u8>> {
        let of_input: Vec<_> = identities(original.dialect).collect();
        let place_of: HashMap<_, _> = of_input.iter().zip(0..).collect();
        let places: Vec<Option<usize>> = self.columns.iter().map(|column| place_of.get(column).copied()).collect();
        if places.iter().flatten().count() < of_input.len() {
            let error =
                Error::data(format!("{} has a column that the inputs before it do not", original.dialect.source));
            return Err(error.help("name it first, or predict from it separately"));
        }
        let mut values_at = vec![None; original.dialect.names.len()];
        for &(name, values) in numbers.iter().filter(|_| self.format == RowFormat::Json) {
            if let Ok(place) = find_column(original.dialect, name) {
                values_at[place] = Some(values);
            }
        }
        let rows = added[0].len();
        let mut number = zmij::Buffer::new();
        let mut out = Vec::with_capacity(original.bytes() + rows * (20 * added.len() + 2));
        let is_in_order = of_input == self.columns;
        for row in 0..rows {
            let cells =
                places.iter().map(|place| place.map_or(Cow::Borrowed(&[][..]), |place| original.cell(row, place)));
            if self.format == RowFormat::Json {
                for ((key, cell), place) in self.keys.iter().zip(cells).zip(&places) {
                    out.extend_from_slice(key.as_bytes());
                    match place.and_then(|place| values_at[place]) {
                        Some(values) => {
                            out.extend_from_slice(json_number(values[row], &mut number).trim_suffix(".0").as_bytes())
                        }
                        None => serde_json::to_writer(&mut out, &String::from_utf8_lossy(&cell))
                            .context("cannot write JSON")?,
                    }
                }
                for (key, column) in self.keys[places.len()..].iter().zip(added) {
                    out.extend_from_slice(key.as_bytes());
                    match column[row] {
                        days if self.adds_dates && days.is_finite() => {
                            out.extend(format!("\"{}\"", format_days(days)).bytes())
                        }
                        value => out.extend_from_slice(json_number(value, &mut number).as_bytes()),
                    }
                }
                out.extend_from_slice(b"}\n");
                continue;
            }
            match original.verbatim(row).filter(|_| is_in_order) {
                Some(line) => out.extend_from_slice(line),
                None => {
                    for cell in cells {
                        write_cell(&self.quoting, &cell, &mut out);
                        out.push(b',');
                    }
                    out.pop();
                }
            }
            for column in added {
                out.push(b',');
                match column[row] {
                    value if !value.is_finite() => {}
                    days if self.adds_dates => out.extend(format_days(days).bytes()),
                    value => out.extend_from_slice(number.format_finite(value).as_bytes()),
                }
            }
            out.push(b'\n');
        }
        Ok(out)
    }
}

fn json_number(value: f64, buffer: &mut zmij::Buffer) -> &str {
    if value.is_finite() { buffer.format_finite(value) } else { "null" }
}

fn identities(dialect: &Dialect) -> impl Iterator<Item = (String, usize)> {
    numbered(dialect.names.iter().map(|name| fold_name(name)))
}

/// Each name with how often it has come so far.
fn numbered(names: impl Iterator<Item = String>) -> impl Iterator<Item = (String, usize)> {
    let mut counts = HashMap::<String, usize>::default();
    names.map(move |name| {
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        (name, *count)
    })
}
