//! Errors and notes as values: what happened, where, the text seen, and what to try.

mod note;
mod precision;
mod words;

use std::ops::Range;
use std::{fmt, io};

use unicode_width::UnicodeWidthStr;

pub use note::{Note, NoteCode};
pub use precision::{Precision, scientific};
pub use words::{
    SMALLEST_P_VALUE, counted, figure, nearest, p_clause, percent, printable, quoted, shell_quoted, significant,
    significant_padded, some_of,
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is, which decides the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The data or the model cannot give a result.
    Data,
    /// The command line is wrong.
    Usage,
    /// The reader of the output has gone away.
    ClosedPipe,
}

/// Why there is no result, in words for the person who asked.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    cause: Cause,
    message: String,
    excerpt: Option<String>,
    help: Option<String>,
}

impl Error {
    fn new(cause: Cause, message: String) -> Self {
        Self(Box::new(Details { cause, message, excerpt: None, help: None }))
    }

    /// The data or the model cannot give a result.
    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(Cause::Data, message.into())
    }

    /// The command line is wrong, whatever the data are.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(Cause::Usage, message.into())
    }

    /// Says what to try.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Puts `consequence` in front of the message.
    pub(crate) fn because(mut self, consequence: &str) -> Self {
        self.0.message = format!("{consequence}: {}", self.0.message);
        self
    }

    /// Shows `source` with carets under `span`. Panics unless `span` starts at a character of `source`, or at its end.
    pub(crate) fn under(mut self, source: &str, span: Range<usize>) -> Self {
        /// The bytes shown on each side of the span.
        const CONTEXT: usize = 60;
        let from = source.floor_char_boundary(span.start.saturating_sub(CONTEXT));
        let end = source.floor_char_boundary(span.end.min(span.start + 2 * CONTEXT));
        let to = source.floor_char_boundary(end + CONTEXT);
        let before = printable(&source[from..span.start]);
        let marked = printable(&source[span.start..end]);
        let after = printable(&source[end..to]);
        let indent = " ".repeat(before.width());
        let carets = "^".repeat(marked.width().max(1));
        self.0.excerpt = Some(format!("  {before}{marked}{after}\n  {indent}{carets}"));
        self
    }

    /// Whose fault this is.
    pub fn cause(&self) -> Cause {
        self.0.cause
    }

    /// The message and its advice on one line, for a report that carries on past the error.
    pub(crate) fn one_line(&self) -> String {
        match &self.0.help {
            Some(help) => format!("{}; {help}", self.0.message),
            None => self.0.message.clone(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.0.message))?;
        if let Some(excerpt) = &self.0.excerpt {
            write!(f, "\n{excerpt}")?;
        }
        if let Some(help) = &self.0.help {
            write!(f, "\nhelp: {}", printable(help))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// A failure of the system or of a library, with the context that was added on its way up.
impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        let is_closed_pipe =
            error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        Self::new(if is_closed_pipe { Cause::ClosedPipe } else { Cause::Data }, format!("{error:#}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carets_stand_under_wide_letters() {
        let error = Error::usage("no").under("价格 ~ x", 9..10);
        assert_eq!(error.to_string(), "no\n  价格 ~ x\n         ^");
    }
}
