//! A document for the terminal.

use comfy_table::{CellAlignment, presets};
use unicode_width::UnicodeWidthStr;

use super::document::{Item, TextTable};
use crate::diagnostic::printable;

/// That of statsmodels' summary.
pub const WIDTH: usize = 78;

/// The items with a blank line between them.
pub fn text(items: impl IntoIterator<Item = Item>) -> String {
    let block = |item| match item {
        Item::Heading(text) => wrapped(&text, "", ""),
        Item::Text(text) => wrapped(&text, "", ""),
        Item::Topic(topic, text) => wrapped(&topic, "", "") + &wrapped(&text, "  ", "  "),
        Item::Table(table) => ruled(&table),
        Item::Notes(notes) if notes.is_empty() => String::new(),
        Item::Notes(notes) => {
            let mut list = "Notes:\n".to_owned();
            for (number, note) in (1..).zip(notes) {
                list += &wrapped(&note.message, &format!("[{number}] "), "    ");
            }
            list
        }
    };
    items.into_iter().map(block).filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

/// `text` made printable and filled to [`WIDTH`], with a closing newline. No word is broken.
pub fn wrapped(text: &str, first_indent: &str, indent: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(first_indent).subsequent_indent(indent);
    textwrap::fill(&printable(text), options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
        + "\n"
}

/// The header and rows, aligned by their width on screen with `gap` columns between them.
pub fn aligned(table: &TextTable, gap: u16) -> Vec<String> {
    let mut grid = comfy_table::Table::new();
    let rows = || [&table.header].into_iter().chain(&table.rows).map(|row| row.iter().enumerate());
    let marks = |(column, cell): (usize, &String)| table.split_marks(column, cell).1.len();
    let most_marks = rows().flatten().map(marks).max().unwrap_or(0);
    let padded = |(column, cell): (usize, &String)| {
        let room = if (table.is_text)(column) { 0 } else { most_marks - marks((column, cell)) };
        format!("{}{:room$}", printable(cell), "")
    };
    grid.load_style(presets::NOTHING).add_rows(rows().map(|row| row.map(padded)));
    for (index, column) in grid.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { gap }, 0));
        column.set_cell_alignment(if (table.is_text)(index) { CellAlignment::Left } else { CellAlignment::Right });
    }
    grid.lines().map(|line| line.trim_end().to_owned()).collect()
}

fn ruled(table: &TextTable) -> String {
    let mut lines = aligned(table, 2);
    let width = lines.iter().map(|line| line.width()).max().unwrap_or(0);
    for row in table.rules.iter().rev().chain([&0]) {
        lines.insert(1 + row, "-".repeat(width));
    }
    let thick = "=".repeat(width);
    format!("{thick}\n{}\n{thick}\n", lines.join("\n"))
}
