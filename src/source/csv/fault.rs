//! Rows that cannot be read, and what to tell the user about them.

use crate::diagnostic::{Error, counted, quoted};

/// What is wrong with a row.
#[derive(Debug, Clone)]
pub enum Defect {
    Width {
        cells: usize,
        named: usize,
    },
    /// Too few cells, as only other rows show. The fault's text is the name of the column that it lacks.
    Short {
        cells: usize,
    },
    UnclosedQuote,
    StrayQuotes,
    Comment,
    /// A line of JSON Lines, and what the parser says of it.
    NotAnObject(String),
    /// A JSON object that has this key, which is in use, more than once.
    RepeatedKey(String),
}

#[derive(Debug, Clone)]
pub struct Fault {
    pub line: u64,
    problem: Defect,
    pub text: String,
    /// Whether the line escapes a quote as programs do, which CSV does not know.
    has_escaped_quote: bool,
}

impl Fault {
    pub fn new(line: u64, problem: Defect, text: &[u8]) -> Self {
        let has_escaped_quote = memchr::memmem::find(text, br#"\""#).is_some();
        Self { line, problem, has_escaped_quote, text: quoted(&String::from_utf8_lossy(&text[..text.len().min(400)])) }
    }

    pub fn error(&self, source: &str) -> Error {
        let problem = match self.problem {
            Defect::Width { cells, named } => format!("has {}, but the header has {named}", counted(cells, "cell")),
            Defect::Short { cells } => {
                format!("has only {}, but other rows hold data in the column", counted(cells, "cell"))
            }
            Defect::UnclosedQuote => "has a quote that is never closed".to_owned(),
            Defect::StrayQuotes => "has a quote that turns the rows below it into one cell".to_owned(),
            Defect::NotAnObject(ref problem) => format!("is not a JSON object ({problem})"),
            Defect::RepeatedKey(ref key) => format!("has the key {} more than once", quoted(key)),
            Defect::Comment => "starts with #, so it could be a comment or a row".to_owned(),
        };
        let mend = match self.problem {
            Defect::NotAnObject(_) => "write each row as one object on one line",
            Defect::RepeatedKey(_) => "keep only the value that is meant",
            _ if self.has_escaped_quote => {
                r#"it has a backslash before a quote, but CSV doubles a quote within a cell: replace each \" with """#
            }
            Defect::Width { cells, named } if cells == named + 1 => {
                "mend the line (a cell that holds the separator needs quotes around it, and a column of row names a heading)"
            }
            Defect::Width { .. } | Defect::Short { .. } => {
                "mend the line (a cell that holds the separator needs quotes around it)"
            }
            Defect::UnclosedQuote | Defect::StrayQuotes => "take the stray quote out",
            Defect::Comment => "fit such lines with --no-comments",
        };
        Error::data(format!("{source}, line {} {problem}: {}", self.line, self.text))
            .help(format!("{mend}, or leave such rows out with --skip-bad-rows"))
    }
}
