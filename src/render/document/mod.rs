//! Any report as headings, tables and paragraphs, which each markup then only has to spell.

mod bayes;
mod columns;
mod compare;
mod figures;
mod fit;
mod table;
mod variance_test;

pub use columns::kind_name;
pub use figures::introduction;
pub use fit::{Listed, extras, joint_test, listed, main_table, statistic_name};
pub use table::{Extra, Table};

use super::{Format, Style};
use crate::diagnostic::Note;
use crate::report::{Entry, Outcome, Report};

pub enum Item {
    Heading(String),
    Text(String),
    /// A paragraph that starts with its topic.
    Topic(String, String),
    Table(Table),
    Notes(Vec<Note>),
}

pub fn of(entry: &Entry, style: &Style) -> Vec<Item> {
    let mut items: Vec<_> = (!entry.group.is_empty())
        .then(|| Item::Heading(format!("Group: {}", entry.group_title())))
        .into_iter()
        .collect();
    let report = match &entry.outcome {
        Outcome::Done(report) => report,
        Outcome::Failed { error } => {
            return items.into_iter().chain([Item::Text(format!("No fit: {error}."))]).collect();
        }
    };
    items.extend(match report {
        Report::Fit(report) => fit::items(report, style),
        Report::Test(report) => variance_test::items(report),
        Report::Comparison(report) => compare::items(report, style),
        Report::Bayes(report) => bayes::items(report, style),
        Report::Columns(report) => columns::items(report),
    });
    items.extend(
        (style.format.holds_notes() || style.format == Format::Html).then(|| Item::Notes(report.notes().to_vec())),
    );
    items.extend(explanation(entry));
    items
}

pub fn explanation(entry: &Entry) -> Vec<Item> {
    let heading = (!entry.explanation.is_empty()).then(|| Item::Heading("What this means".to_owned()));
    heading
        .into_iter()
        .chain(entry.explanation.iter().map(|passage| Item::Topic(passage.topic.clone(), passage.text.clone())))
        .collect()
}
