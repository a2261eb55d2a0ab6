//! Reports and pictures on standard output and standard error.

use super::output::{print, print_aside, print_remarks};
use crate::diagnostic::Result;
use crate::plot::Figure;
use crate::render::{Format, Style, explanations, failures, hypothesis_tests, loose_notes, render};
use crate::report::Entry;

pub fn show(entries: &[Entry], figure: Option<&Figure>, style: &Style) -> Result<()> {
    print(&render(entries, figure, style)?)?;
    match style.format {
        Format::Csv => show_aside(entries, style),
        format => remark(entries, !format.holds_notes() && !style.is_quiet),
    }
    Ok(())
}

/// What a table for another program has no room for.
pub fn show_aside(entries: &[Entry], style: &Style) {
    remark(entries, !style.is_quiet);
    print_remarks("note", hypothesis_tests(entries));
    print_aside(&explanations(entries));
}

fn remark(entries: &[Entry], with_notes: bool) {
    if with_notes {
        print_remarks("note", loose_notes(entries));
    }
    print_remarks("warning", failures(entries));
}

pub fn for_terminal(figure: &Figure, is_terminal: bool) -> String {
    let setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let window = terminal_size::terminal_size().filter(|_| is_terminal).map(|(width, _)| usize::from(width.0));
    let width = setting("COLUMNS").and_then(|columns| columns.parse().ok()).or(window).unwrap_or(80);
    format!(
        "\n{}",
        figure.text(width, is_terminal && setting("NO_COLOR").is_none() && setting("TERM").as_deref() != Some("dumb"))
    )
}
