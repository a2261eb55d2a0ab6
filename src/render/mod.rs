//! Reports as text in each format. Nothing here computes a statistic.

mod csv;
mod csv_fit;
mod document;
mod json;
mod loose_notes;
mod markup;
mod numbers;
mod plain;
mod r;
mod style;
mod summary;

pub use csv::draws_csv;
pub use loose_notes::{failures, hypothesis_tests, loose_notes};
pub use style::{Format, Style};

use crate::diagnostic::{Result, printable};
use crate::model::RowFormat;
use crate::plot::Figure;
use crate::report::{Entry, Outcome, Report, Score};
use crate::runtime::Runtime;
use document::Item;

/// The whole output for `entries`. Only HTML shows `figure`.
pub fn render(entries: &[Entry], figure: Option<&Figure>, style: &Style, runtime: &Runtime) -> Result<Vec<u8>> {
    let items = || entries.iter().flat_map(|entry| document::of(entry, style));
    let text = match style.format {
        Format::Json => return in_runs(entries, runtime, |_, run| json::reports(run)),
        Format::Csv => {
            let table = csv::MainTable::of(entries);
            return in_runs(entries, runtime, |first, run| table.part(first, run));
        }
        Format::Markdown => markup::markdown(items()),
        Format::Latex => markup::latex(items()),
        Format::Html => {
            let svg = figure.map(Figure::svg).transpose()?;
            markup::html(items(), svg.as_deref())
        }
        Format::Summary | Format::R => {
            return in_runs(entries, runtime, |first, run| {
                let spaced = |(place, entry)| [if place > 0 { "\n" } else { "" }, &for_terminal(entry, style)].concat();
                Ok((first..).zip(run).map(spaced).collect::<String>().into_bytes())
            });
        }
    };
    Ok(text.into_bytes())
}

/// Puts end to end what `text` makes, on all threads, of each run of `entries` and the place of its first.
fn in_runs(
    entries: &[Entry],
    runtime: &Runtime,
    text: impl Fn(usize, &[Entry]) -> Result<Vec<u8>> + Sync,
) -> Result<Vec<u8>> {
    const RUN: usize = 128;
    let runs: Vec<_> = entries.chunks(RUN).collect();
    let mut whole = Vec::new();
    let append = |part: Vec<u8>| {
        whole.extend(part);
        Ok(())
    };
    runtime.each(runs.len(), |(): &mut (), index| text(index * RUN, runs[index]), append)?;
    Ok(whole)
}

/// The result of `predict --score`. The entry without a group is that of all rows.
pub fn scores(entries: &[Entry<Score>], format: RowFormat) -> Result<Vec<u8>> {
    match format {
        RowFormat::Csv => csv::scores(entries),
        RowFormat::Json => json::objects(entries),
    }
}

fn for_terminal(entry: &Entry, style: &Style) -> String {
    let Outcome::Done(report @ Report::Fit(fit)) = &entry.outcome else {
        return plain::text(document::of(entry, style));
    };
    let heading =
        if entry.group.is_empty() { String::new() } else { format!("Group: {}\n", printable(&entry.group_title())) };
    let body = if style.format == Format::R { r::summary(fit, style) } else { summary::summary(fit, style) };
    let mut closing = vec![Item::Notes(report.notes().to_vec())];
    closing.extend(document::explanation(entry));
    format!("{heading}{body}\n{}", plain::text(closing))
}

/// The explanations alone, for a format that cannot hold them.
pub fn explanations(entries: &[Entry]) -> String {
    plain::text(entries.iter().flat_map(document::explanation))
}
