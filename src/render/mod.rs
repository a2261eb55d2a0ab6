//! Reports as text in each format. Nothing here computes a statistic.

mod csv;
mod document;
mod loose_notes;
mod markup;
mod numbers;
mod plain;
mod r;
mod summary;

pub use csv::draws_csv;
pub use loose_notes::{failures, hypothesis_tests, loose_notes};

use anyhow::Context;

use crate::diagnostic::{Result, printable};
use crate::plot::Figure;
use crate::report::{Entry, Outcome, Report};
use document::Item;

/// How a result is written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    /// The layout of statsmodels
    Summary,
    /// The layout of R's summary(lm)
    R,
    /// One object, or with --by one to a line
    Json,
    /// The coefficient table
    Csv,
    /// Tables for pasting
    Markdown,
    /// Tables for pasting, with booktabs
    Latex,
    /// One self-contained page with the tables, the explanation and the plots
    Html,
}

impl Format {
    /// If not, they go to standard error.
    pub fn holds_notes(self) -> bool {
        matches!(self, Self::Summary | Self::R | Self::Json)
    }
}

pub struct Style {
    pub format: Format,
    /// Whether to list every level of a long term.
    pub is_full: bool,
    /// The significant digits of each standard error, if the user chose them.
    pub digits: Option<usize>,
    /// Whether notes are kept off standard error.
    pub is_quiet: bool,
}

pub fn render(entries: &[Entry], figure: Option<&Figure>, style: &Style) -> Result<Vec<u8>> {
    let items = || entries.iter().flat_map(|entry| document::of(entry, style));
    Ok(match style.format {
        Format::Json => return json(entries),
        Format::Csv => return csv::table(entries),
        Format::Markdown => markup::markdown(items()),
        Format::Latex => markup::latex(items()),
        Format::Html => markup::html(items(), figure.map(Figure::svg).transpose()?.as_deref()),
        Format::Summary | Format::R => {
            entries.iter().map(|entry| for_terminal(entry, style)).collect::<Vec<_>>().join("\n")
        }
    }
    .into_bytes())
}

fn json(entries: &[Entry]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for entry in entries {
        let written = if entry.group.is_empty() {
            serde_json::to_writer_pretty(&mut out, entry)
        } else {
            serde_json::to_writer(&mut out, entry)
        };
        written.context("cannot write JSON")?;
        out.push(b'\n');
    }
    Ok(out)
}

fn for_terminal(entry: &Entry, style: &Style) -> String {
    let Outcome::Done(report @ Report::Fit(fit)) = &entry.outcome else {
        return plain::text(document::of(entry, style));
    };
    let heading =
        if entry.group.is_empty() { String::new() } else { format!("Group: {}\n", printable(&entry.group_title())) };
    let body = if style.format == Format::R { r::summary(fit, style) } else { summary::summary(fit, style) };
    format!(
        "{heading}{body}\n{}",
        plain::text([Item::Notes(report.notes().to_vec())].into_iter().chain(document::explanation(entry)))
    )
}

/// The explanations alone, for a format that cannot hold them.
pub fn explanations(entries: &[Entry]) -> String {
    plain::text(entries.iter().flat_map(document::explanation))
}
