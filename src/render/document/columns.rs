//! The layout of `columns`.

use super::item::Item;
use super::table::TextTable;
use crate::diagnostic::{counted, significant, some_of};
use crate::report::{ColumnReport, ColumnsReport, InputFormat, Kind, Mark, format_days};

/// How many levels are shown, and how many characters of each, to keep a row short.
const SHOWN_LEVELS: usize = 3;
const LONGEST_LEVEL: usize = 24;

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "number",
        Kind::Date => "date",
        Kind::Boolean => "boolean",
        Kind::Text => "text",
    }
}

/// A line for each file, then a row for each column.
pub fn items(report: &ColumnsReport) -> Vec<Item> {
    let mut items =
        vec![Item::Heading(format!("{}, {}", counted(report.n, "row"), counted(report.columns.len(), "column")))];
    for file in &report.files {
        let layout = match (file.separator, file.format) {
            (Some('\t'), _) => "separator tab".to_owned(),
            (Some(separator), _) => format!("separator \"{separator}\""),
            (None, InputFormat::Parquet) => "Parquet".to_owned(),
            (None, InputFormat::Jsonl) => "JSON Lines".to_owned(),
            (None, _) => "a spreadsheet".to_owned(),
        };
        let header = match file.header_line {
            Some(line) => format!(", header on line {line}"),
            None if matches!(file.format, InputFormat::Csv | InputFormat::Xlsx) => ", no header".to_owned(),
            None => String::new(),
        };
        let decimal = match file.decimal {
            Some(Mark::Point) => ", decimal point",
            Some(_) => ", decimal comma",
            None => "",
        };
        items.push(Item::Text(format!("{}: {layout}{header}{decimal}.", file.name)));
    }
    let rows = report
        .columns
        .iter()
        .map(|column| {
            vec![
                column.formula_name.clone(),
                kind_name(column.kind).to_owned(),
                column.missing.to_string(),
                values(column),
            ]
        })
        .collect();
    items.push(Item::Table(TextTable {
        is_text: |column| column != 2,
        ..TextTable::new(&["name", "type", "missing", "values"], rows)
    }));
    items
}

/// A column's levels or range, in a few words.
fn values(column: &ColumnReport) -> String {
    match column.n_levels {
        _ if column.problem.is_some() => "cannot be used as it is; see the notes".to_owned(),
        Some(count) => {
            let levels = column
                .levels
                .iter()
                .take(SHOWN_LEVELS)
                .map(|level| format!("{} ({})", shortened(&level.level), level.count));
            let more = if count > SHOWN_LEVELS { ", ..." } else { "" };
            format!("{}: {}{more}", counted(count, "level"), some_of(levels, SHOWN_LEVELS))
        }
        None if column.kind.has_labels() => "over 100,000 levels".to_owned(),
        None if column.min.is_nan() => "empty".to_owned(),
        None if column.kind == Kind::Date => format!("{} to {}", format_days(column.min), format_days(column.max)),
        None => format!(
            "{} to {} {}",
            significant(column.min, 10),
            significant(column.max, 10),
            column.unit.as_deref().unwrap_or("")
        ),
    }
}

fn shortened(level: &str) -> String {
    level.char_indices().nth(LONGEST_LEVEL).map_or_else(|| level.to_owned(), |(end, _)| format!("{}...", &level[..end]))
}
