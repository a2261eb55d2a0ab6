//! A document as Markdown, LaTeX or HTML. Every piece of text goes through that markup's escaping.

use super::document::{Item, Table};
use crate::diagnostic::printable;

fn escaped(text: &str, escape: impl Fn(char) -> Option<String>) -> String {
    printable(text.trim()).chars().map(|c| escape(c).unwrap_or_else(|| c.to_string())).collect()
}

/// Each row with a cell for every column.
fn full_rows(table: &Table) -> impl Iterator<Item = Vec<&str>> {
    table
        .rows
        .iter()
        .map(|row| (0..table.header.len()).map(|column| row.get(column).map_or("", String::as_str)).collect())
}

pub fn markdown(items: impl Iterator<Item = Item>) -> String {
    let escape = |text: &str| escaped(text, |c| "\\`*_[]<>|&#~$!".contains(c).then(|| format!("\\{c}")));
    // A paragraph may start with a file's name, which must not start a list.
    let paragraph = |text: &str| {
        let mut escaped = escape(text);
        let digits = escaped.bytes().take_while(u8::is_ascii_digit).count();
        let marks: &[char] = if digits == 0 { &['-', '+'] } else { &['.', ')'] };
        if escaped[digits..].starts_with(marks) {
            escaped.insert(digits, '\\');
        }
        escaped
    };
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let block = |item| match item {
        Item::Heading(text) => format!("### {}", escape(&text)),
        Item::Text(text) => paragraph(&text),
        Item::Topic(topic, text) => format!("**{}.** {}", escape(&topic), escape(&text)),
        Item::Notes(notes) => {
            notes.iter().map(|note| format!("- {}", paragraph(&note.message))).collect::<Vec<_>>().join("\n")
        }
        Item::Table(table) => {
            let rule = (0..table.header.len())
                .map(|column| if (table.is_text)(column) { ":--" } else { "--:" }.to_owned())
                .collect();
            let rows = full_rows(&table).map(|row| line(row.into_iter().map(escape).collect()));
            [line(table.header.iter().map(|name| escape(name)).collect()), line(rule)]
                .into_iter()
                .chain(rows)
                .collect::<Vec<_>>()
                .join("\n")
        }
    };
    items.map(block).collect::<Vec<_>>().join("\n\n") + "\n"
}

pub fn latex(items: impl Iterator<Item = Item>) -> String {
    let escape = |text: &str| {
        let spelled = escaped(text, |c| match c {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => Some(format!("\\{c}")),
            // Bare, these would be read as arguments of the \\ before them, or join into other signs.
            '[' | ']' | '*' | '`' => Some(format!("{{{c}}}")),
            '<' | '>' | '|' => Some(format!("${c}$")),
            '\\' => Some("\\textbackslash{}".to_owned()),
            '~' => Some("$\\sim$".to_owned()),
            '^' => Some("\\textasciicircum{}".to_owned()),
            '²' => Some("$^2$".to_owned()),
            '"' => Some("\\texttt{\"}".to_owned()),
            _ => None,
        });
        without_ligatures(&spelled)
    };
    let line = |table: &Table, cells: Vec<&str>| {
        let cell = |(column, cell): (usize, &str)| match cell.strip_prefix('-').filter(|_| !(table.is_text)(column)) {
            Some(size) => format!("$-${}", escape(size)),
            None => escape(cell),
        };
        cells.into_iter().enumerate().map(cell).collect::<Vec<_>>().join(" & ") + " \\\\\n"
    };
    let block = |item| match item {
        Item::Heading(text) => format!("\\subsection*{{{}}}", escape(&text)),
        Item::Text(text) => format!("\\noindent {}", escape(&text)),
        Item::Topic(topic, text) => format!("\\paragraph{{{}}} {}", escape(&topic), escape(&text)),
        Item::Notes(notes) => notes.iter().map(|note| escape(&note.message)).collect::<Vec<_>>().join("\n\n"),
        Item::Table(table) => {
            let columns: String =
                (0..table.header.len()).map(|column| if (table.is_text)(column) { 'l' } else { 'r' }).collect();
            let (header, rows): (_, String) = (
                line(&table, table.header.iter().map(String::as_str).collect()),
                full_rows(&table).map(|row| line(&table, row)).collect(),
            );
            let size = latex_size(&table);
            format!(
                "\\begin{{center}}{size}\n\\begin{{tabular}}{{{columns}}}\n\\toprule\n{header}\\midrule\n{rows}\\bottomrule\n\\end{{tabular}}\n\\end{{center}}"
            )
        }
    };
    format!("% Needs \\usepackage{{booktabs}}\n{}\n", items.map(block).collect::<Vec<_>>().join("\n\n"))
}

/// TeX would join two hyphens into a dash, and two apostrophes or commas into a quotation mark.
fn without_ligatures(text: &str) -> String {
    let mut apart = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!(c, '-' | '\'' | ',') && apart.ends_with(c) {
            apart += "{}";
        }
        apart.push(c);
    }
    apart
}

/// The largest type in which a table should fit the 345 points of the article class.
fn latex_size(table: &Table) -> &'static str {
    let widest = |column| {
        table
            .rows
            .iter()
            .chain([&table.header])
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.trim().chars().count())
            .max()
    };
    let (columns, letters) = (table.header.len(), (0..table.header.len()).filter_map(widest).sum::<usize>());
    match () {
        () if 5 * letters + 12 * columns <= 345 => "",
        () if 4 * letters + 6 * columns <= 345 => "\\footnotesize\\setlength{\\tabcolsep}{3pt}",
        () => "\\scriptsize\\setlength{\\tabcolsep}{2pt}",
    }
}

/// The picture goes before the first explanation.
pub fn html(items: impl Iterator<Item = Item>, svg: Option<&str>) -> String {
    let escape = |text: &str| {
        escaped(text, |c| {
            [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")]
                .iter()
                .find(|pair| pair.0 == c)
                .map(|pair| pair.1.to_owned())
        })
    };
    let line = |table: &Table, tag: &str, cells: Vec<&str>| {
        let cell = |(column, cell)| {
            format!("<{tag}{}>{}</{tag}>", if (table.is_text)(column) { " class=\"text\"" } else { "" }, escape(cell))
        };
        format!("<tr>{}</tr>\n", cells.into_iter().enumerate().map(cell).collect::<String>())
    };
    let items: Vec<_> = items.collect();
    let title = items
        .iter()
        .find_map(|item| if let Item::Heading(text) = item { Some(escape(text)) } else { None })
        .unwrap_or_default();
    let before_explanation =
        items.iter().position(|item| matches!(item, Item::Topic(..))).map_or(items.len(), |topic| topic - 1);
    let block = |item| match item {
        Item::Heading(text) => format!("<h2>{}</h2>", escape(&text)),
        Item::Text(text) => format!("<p>{}</p>", escape(&text)),
        Item::Topic(topic, text) => format!("<p><b>{}.</b> {}</p>", escape(&topic), escape(&text)),
        Item::Notes(notes) => format!(
            "<ol>{}</ol>",
            notes.iter().map(|note| format!("<li>{}</li>", escape(&note.message))).collect::<String>()
        ),
        Item::Table(table) => {
            let rows: String = full_rows(&table).map(|row| line(&table, "td", row)).collect();
            format!(
                "<div><table>\n<thead>{}</thead>\n<tbody>\n{rows}</tbody>\n</table></div>",
                line(&table, "th", table.header.iter().map(String::as_str).collect())
            )
        }
    };
    let mut blocks: Vec<_> = items.into_iter().map(block).collect();
    // Inside HTML an SVG needs no namespace, and then the page holds no address at all.
    blocks.splice(
        before_explanation..before_explanation,
        svg.map(|svg| format!("<figure>{}</figure>", svg.replacen(" xmlns=\"http://www.w3.org/2000/svg\"", "", 1))),
    );
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n{}\n</body>\n</html>\n",
        include_str!("page.css"),
        blocks.join("\n")
    )
}
