//! Any report as headings, tables and paragraphs, which each markup then only has to spell.

mod answers;
mod bayes;
mod columns;
mod compare;
mod figures;
mod fit;
mod item;
mod models;
mod table;
mod variance_test;

pub use answers::joint_test;
pub use columns::kind_name;
pub use figures::{Introduction, introduction};
pub use fit::{Listed, degrees, extras, listed, main_table, statistic_name};
pub use item::Item;
pub use table::{Extra, TextTable};

use super::style::{Format, Style};
use crate::report::{Entry, FitReport, Outcome, Outline, Report};

/// The report of `entry`, its notes if the format shows them, and its explanation.
pub fn of(entry: &Entry, style: &Style) -> Vec<Item> {
    let mut items = Vec::new();
    if !entry.group.is_empty() {
        items.push(Item::Heading(format!("Group: {}", entry.group_title())));
    }
    let report = match &entry.outcome {
        Outcome::Done(report) => report,
        Outcome::Failed { error } => {
            items.push(Item::Text(format!("No fit: {error}.")));
            return items;
        }
    };
    items.extend(match report {
        Report::Fit(report) => fit::items(report, style),
        Report::Fits(report) => several(&report.fits, style),
        Report::Test(report) => variance_test::items(report),
        Report::Comparison(report) => compare::items(report, style),
        Report::Bayes(report) => bayes::items(report, style),
        Report::Columns(report) => columns::items(report),
        Report::Table(fits) => models::items(fits, style),
    });
    if style.format.holds_notes() || style.format == Format::Html {
        items.push(Item::Notes(report.notes().to_vec()));
    }
    items.extend(explanation(entry));
    items
}

/// The table of all `fits`, and then what was asked of each.
fn several(fits: &[FitReport], style: &Style) -> Vec<Item> {
    let mut items = models::items(&fits.iter().map(Outline::of).collect::<Vec<_>>(), style);
    for (number, fit) in (1..).zip(fits) {
        for extra in answers::answers(fit, style, super::numbers::p_value) {
            items.extend(Extra { title: format!("({number}) {}", extra.title), ..extra }.into_items());
        }
    }
    items
}

/// The passages of `--explain` under their heading, or nothing if there are none.
pub fn explanation(entry: &Entry) -> Vec<Item> {
    if entry.explanation.is_empty() {
        return Vec::new();
    }
    let mut items = vec![Item::Heading("What this means".to_owned())];
    for passage in &entry.explanation {
        items.push(Item::Topic(passage.topic.clone(), passage.text.clone()));
    }
    items
}
