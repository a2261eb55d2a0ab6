//! A document as Markdown, LaTeX or HTML. Every piece of text goes through that markup's escaping.

use super::document::{Item, TextTable};
use crate::diagnostic::printable;

fn escaped(text: &str, escape: impl Fn(char) -> Option<String>) -> String {
    printable(text.trim()).chars().map(|c| escape(c).unwrap_or_else(|| c.to_string())).collect()
}

/// Each row with a cell for every column.
fn full_rows(table: &TextTable) -> impl Iterator<Item = Vec<&str>> {
    table
        .rows
        .iter()
        .map(|row| (0..table.header.len()).map(|column| row.get(column).map_or("", String::as_str)).collect())
}

/// Markdown with pipe tables.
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
            let header = table.header.iter().map(|name| escape(name)).collect();
            let mut lines = vec![line(header), line(rule)];
            for row in full_rows(&table) {
                lines.push(line(row.into_iter().map(escape).collect()));
            }
            lines.join("\n")
        }
    };
    items.map(block).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// A fragment for a document that loads booktabs.
pub fn latex(items: impl Iterator<Item = Item>) -> String {
    let line = |table: &TextTable, cells: Vec<&str>| {
        let cell = |(column, cell): (usize, &str)| {
            let (digits, marks) = table.split_marks(column, cell);
            let digits = match digits.strip_prefix('-') {
                Some(size) if !(table.is_text)(column) => format!("$-${}", latex_escaped(size)),
                _ => latex_escaped(digits),
            };
            match marks {
                "" => digits,
                ")" => digits + "\\rlap{)}",
                stars => format!("{digits}\\rlap{{$^{{{stars}}}$}}"),
            }
        };
        cells.into_iter().enumerate().map(cell).collect::<Vec<_>>().join(" & ") + " \\\\\n"
    };
    let block = |item| match item {
        Item::Heading(text) => format!("\\subsection*{{{}}}", latex_escaped(&text)),
        Item::Text(text) => format!("\\noindent {}", latex_escaped(&text)),
        Item::Topic(topic, text) => format!("\\paragraph{{{}}} {}", latex_escaped(&topic), latex_escaped(&text)),
        Item::Notes(notes) => notes.iter().map(|note| latex_escaped(&note.message)).collect::<Vec<_>>().join("\n\n"),
        Item::Table(table) => {
            let of_figures = if table.hangs_marks { "r@{\\hspace{1.8em}}" } else { "r" };
            let columns: String =
                (0..table.header.len()).map(|column| if (table.is_text)(column) { "l" } else { of_figures }).collect();
            let header = line(&table, table.header.iter().map(String::as_str).collect());
            let rule = |place: usize| if table.rules.contains(&place) { "\\midrule\n" } else { "" };
            let rows: String =
                full_rows(&table).enumerate().map(|(place, row)| rule(place).to_owned() + &line(&table, row)).collect();
            let size = latex_size(&table);
            format!(
                "\\begin{{center}}{size}\n\\begin{{tabular}}{{{columns}}}\n\\toprule\n{header}\\midrule\n{rows}\\bottomrule\n\\end{{tabular}}\n\\end{{center}}"
            )
        }
    };
    format!("% Needs \\usepackage{{booktabs}}\n{}\n", items.map(block).collect::<Vec<_>>().join("\n\n"))
}

fn latex_escaped(text: &str) -> String {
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

/// The largest type in which a table should fit the page.
fn latex_size(table: &TextTable) -> &'static str {
    /// The text width of the article class, in points.
    const PAGE_WIDTH: usize = 345;
    let widest = |column: usize| {
        let cells = table.rows.iter().chain([&table.header]).filter_map(|row| row.get(column));
        cells.map(|cell| cell.trim().chars().count()).max()
    };
    let columns = table.header.len();
    let letters: usize = (0..columns).filter_map(widest).sum();
    let fits =
        |letter_width: usize, column_padding: usize| letter_width * letters + column_padding * columns <= PAGE_WIDTH;
    if fits(5, 12) {
        ""
    } else if fits(4, 6) {
        "\\footnotesize\\setlength{\\tabcolsep}{3pt}"
    } else {
        "\\scriptsize\\setlength{\\tabcolsep}{2pt}"
    }
}

/// A whole page that refers to nothing outside itself. The picture goes before the first explanation.
pub fn html(items: impl Iterator<Item = Item>, svg: Option<&str>) -> String {
    let escape = |text: &str| {
        escaped(text, |c| {
            let entity = match c {
                '&' => "&amp;",
                '<' => "&lt;",
                '>' => "&gt;",
                '"' => "&quot;",
                _ => return None,
            };
            Some(entity.to_owned())
        })
    };
    let line = |table: &TextTable, tag: &str, cells: Vec<&str>| {
        let cell = |(column, cell)| {
            let class = if (table.is_text)(column) { " class=\"text\"" } else { "" };
            let (digits, marks) = table.split_marks(column, cell);
            let marks =
                if table.hangs_marks && class.is_empty() { format!("<span>{marks}</span>") } else { String::new() };
            format!("<{tag}{class}>{}{marks}</{tag}>", escape(digits))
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
            let rule = |place: usize| if table.rules.contains(&place) { "</tbody>\n<tbody>\n" } else { "" };
            let rows: String = full_rows(&table)
                .enumerate()
                .map(|(place, row)| rule(place).to_owned() + &line(&table, "td", row))
                .collect();
            format!(
                "<div><table>\n<thead>{}</thead>\n<tbody>\n{rows}</tbody>\n</table></div>",
                line(&table, "th", table.header.iter().map(String::as_str).collect())
            )
        }
    };
    let mut blocks: Vec<_> = items.into_iter().map(block).collect();
    if let Some(svg) = svg {
        // Inside HTML an SVG needs no namespace, and then the page holds no address at all.
        let svg = svg.replacen(" xmlns=\"http://www.w3.org/2000/svg\"", "", 1);
        blocks.insert(before_explanation, format!("<figure>{svg}</figure>"));
    }
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n{}\n</body>\n</html>\n",
        include_str!("page.css"),
        blocks.join("\n")
    )
}
