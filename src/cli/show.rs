//! Reports and pictures on standard output and standard error.

use super::output::{print, print_aside, print_remarks};
use crate::diagnostic::Result;
use crate::plot::Figure;
use crate::render::{Format, Style, explanations, failures, hypothesis_tests, loose_notes, render};
use crate::report::Entry;
use crate::runtime::Runtime;

/// The width of a picture where neither `COLUMNS` nor a terminal gives one.
const DEFAULT_WIDTH: usize = 80;

/// Prints the reports, and on standard error what their format has no room for.
pub fn show(entries: &[Entry], figure: Option<&Figure>, style: &Style, runtime: &Runtime) -> Result<()> {
    print(&render(entries, figure, style, runtime)?)?;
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

/// `figure` as text, after an empty line. `is_terminal` tells of the stream that it will go to.
pub fn for_terminal(figure: &Figure, is_terminal: bool) -> String {
    let setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let window = terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
    let usual_width = match window {
        Some(width) if is_terminal => width,
        _ => DEFAULT_WIDTH,
    };
    let width = setting("COLUMNS").and_then(|columns| columns.parse().ok()).unwrap_or(usual_width);
    let has_colour = is_terminal && setting("NO_COLOR").is_none() && setting("TERM").as_deref() != Some("dumb");
    format!("\n{}", figure.text(width, has_colour))
}
