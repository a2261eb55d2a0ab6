//! A document for the terminal.

use comfy_table::{CellAlignment, presets};
use unicode_width::UnicodeWidthStr;

use super::document::{Item, Table};
use crate::diagnostic::printable;

/// That of statsmodels' summary.
pub const WIDTH: usize = 78;

pub fn text(items: impl IntoIterator<Item = Item>) -> String {
    let block = |item| match item {
        Item::Heading(text) => wrapped(&text, "", ""),
        Item::Text(text) => wrapped(&text, "", ""),
        Item::Topic(topic, text) => wrapped(&topic, "", "") + &wrapped(&text, "  ", "  "),
        Item::Table(table) => ruled(&table),
        Item::Notes(notes) if notes.is_empty() => String::new(),
        Item::Notes(notes) => (1..).zip(notes).fold("Notes:\n".to_owned(), |all, (number, note)| {
            all + &wrapped(&note.message, &format!("[{number}] "), "    ")
        }),
    };
    items.into_iter().map(block).filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn wrapped(text: &str, first_indent: &str, indent: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(first_indent).subsequent_indent(indent);
    textwrap::fill(&printable(text), options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
        + "\n"
}

/// The header and rows, aligned by their width on screen with `gap` columns between them.
pub fn aligned(table: &Table, gap: u16) -> Vec<String> {
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING)
        .add_rows([&table.header].into_iter().chain(&table.rows).map(|row| row.iter().map(|cell| printable(cell))));
    for (index, column) in grid.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { gap }, 0));
        column.set_cell_alignment(if (table.is_text)(index) { CellAlignment::Left } else { CellAlignment::Right });
    }
    grid.lines().map(|line| line.trim_end().to_owned()).collect()
}

fn ruled(table: &Table) -> String {
    let lines = aligned(table, 2);
    let width = lines.iter().map(|line| line.width()).max().unwrap_or(0);
    let (thick, thin) = ("=".repeat(width), "-".repeat(width));
    [&thick, &lines[0], &thin].into_iter().chain(&lines[1..]).chain([&thick]).flat_map(|line| [line, "\n"]).collect()
}
