//! The layout of `columns`.

use super::{Item, Table};
use crate::diagnostic::{counted, significant, some_of};
use crate::report::{ColumnReport, ColumnsReport, Kind, Mark, format_days};

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "number",
        Kind::Date => "date",
        Kind::Boolean => "boolean",
        Kind::Text => "text",
    }
}

pub fn items(report: &ColumnsReport) -> Vec<Item> {
    let mut items =
        vec![Item::Heading(format!("{}, {}", counted(report.n, "row"), counted(report.columns.len(), "column")))];
    for file in &report.files {
        let separator = if file.separator == '\t' { "tab".to_owned() } else { format!("\"{}\"", file.separator) };
        let header = file.header_line.map_or_else(|| "no header".to_owned(), |line| format!("header on line {line}"));
        let decimal =
            file.decimal.map_or("", |mark| if mark == Mark::Point { ", decimal point" } else { ", decimal comma" });
        items.push(Item::Text(format!("{}: separator {separator}, {header}{decimal}.", file.name)));
    }
    let values = |own: &ColumnReport| match own.n_levels {
        _ if own.problem.is_some() => "cannot be used as it is; see the notes".to_owned(),
        Some(count) => {
            let levels =
                own.levels.iter().take(3).map(|level| format!("{} ({})", shortened(&level.level), level.count));
            format!("{}: {}{}", counted(count, "level"), some_of(levels, 3), if count > 3 { ", ..." } else { "" })
        }
        None if own.kind.has_labels() => "over 100,000 levels".to_owned(),
        None if own.min.is_nan() => "empty".to_owned(),
        None if own.kind == Kind::Date => format!("{} to {}", format_days(own.min), format_days(own.max)),
        None => format!(
            "{} to {} {}",
            significant(own.min, 10),
            significant(own.max, 10),
            own.unit.as_deref().unwrap_or("")
        ),
    };
    let rows = report
        .columns
        .iter()
        .map(|own| vec![own.formula_name.clone(), kind_name(own.kind).to_owned(), own.missing.to_string(), values(own)])
        .collect();
    items.push(Item::Table(Table {
        is_text: |column| column != 2,
        ..Table::new(&["name", "type", "missing", "values"], rows)
    }));
    items
}

fn shortened(level: &str) -> String {
    level.char_indices().nth(24).map_or_else(|| level.to_owned(), |(end, _)| format!("{}...", &level[..end]))
}
