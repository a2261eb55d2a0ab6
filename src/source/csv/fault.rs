//! Rows that cannot be read, and what to tell the user about them.

use crate::diagnostic::{Error, counted, quoted};

#[derive(Debug, Clone, Copy)]
pub enum Problem {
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
}

#[derive(Debug, Clone)]
pub struct Fault {
    pub line: u64,
    problem: Problem,
    pub text: String,
}

impl Fault {
    pub fn new(line: u64, problem: Problem, text: &[u8]) -> Self {
        Self { line, problem, text: quoted(&String::from_utf8_lossy(&text[..text.len().min(400)])) }
    }

    pub fn error(&self, source: &str) -> Error {
        let problem = match self.problem {
            Problem::Width { cells, named } => format!("has {}, but the header has {named}", counted(cells, "cell")),
            Problem::Short { cells } => {
                format!("has only {}, but other rows hold data in the column", counted(cells, "cell"))
            }
            Problem::UnclosedQuote => "has a quote that is never closed".to_owned(),
            Problem::StrayQuotes => "has a quote that turns the rows below it into one cell".to_owned(),
            Problem::Comment => "starts with #, so it could be a comment or a row".to_owned(),
        };
        let mend = match self.problem {
            Problem::Width { cells, named } if cells == named + 1 => {
                "mend the line (a cell that holds the separator needs quotes around it, and a column of row names a heading)"
            }
            Problem::Width { .. } | Problem::Short { .. } => {
                "mend the line (a cell that holds the separator needs quotes around it)"
            }
            Problem::UnclosedQuote | Problem::StrayQuotes => "take the stray quote out",
            Problem::Comment => "fit such lines with --no-comments",
        };
        Error::data(format!("{source}, line {} {problem}: {}", self.line, self.text))
            .help(format!("{mend}, or leave such rows out with --skip-bad-rows"))
    }
}
