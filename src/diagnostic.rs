//! Errors and notes as values: what happened, where, the text seen, and what to try.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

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

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(Cause::Data, message.into())
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(Cause::Usage, message.into())
    }

    /// A failure of the operating system while `doing` something.
    pub(crate) fn io(doing: impl fmt::Display, error: &std::io::Error) -> Self {
        let closed = error.kind() == std::io::ErrorKind::BrokenPipe;
        Self::new(if closed { Cause::ClosedPipe } else { Cause::Data }, format!("{doing}: {error}"))
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Puts `consequence` in front of the message.
    pub(crate) fn because(mut self, consequence: &str) -> Self {
        self.0.message = format!("{consequence}: {}", self.0.message);
        self
    }

    /// Shows `source` with carets under `span`.
    pub(crate) fn under(mut self, source: &str, span: Range<usize>) -> Self {
        const CONTEXT: usize = 60;
        let from = source.floor_char_boundary(span.start.saturating_sub(CONTEXT));
        let end = source.floor_char_boundary(span.end.min(span.start + 2 * CONTEXT));
        let to = source.floor_char_boundary(end + CONTEXT);
        let before = printable(&source[from..span.start]);
        let marked = printable(&source[span.start..end]);
        let after = printable(&source[end..to]);
        let (indent, carets) = (" ".repeat(before.width()), "^".repeat(marked.width().max(1)));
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

/// Something the reader of a result should know.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Note {
    /// A stable name for this kind of note.
    pub code: &'static str,
    /// The note in words, which may change between releases.
    pub message: String,
}

impl Note {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

/// `text` with control and direction-changing characters spelled out, so that it cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let spell = |c: char| if steers(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect()
}

/// `text` in quotes, cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}

/// The first few of `items`, with a count of the rest.
pub fn some_of<T: fmt::Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// `value` as C's `%.{digits}g` writes it. With `keeps_zeros`, as `%#.{digits}g`.
pub fn significant(value: f64, digits: usize, keeps_zeros: bool) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, Ok(exponent))) =
        scientific.split_once('e').map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    let tidy = |text: &str| match (keeps_zeros, text.contains('.')) {
        (true, false) => format!("{text}."),
        (false, true) => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        _ => text.to_owned(),
    };
    match exponent {
        -4.. if exponent < digits as i32 => tidy(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", tidy(mantissa)),
    }
}

/// A number within a sentence: four digits, or all those of a whole part that is not too long.
pub fn figure(value: f64) -> String {
    if (1e3..1e12).contains(&value.abs()) { format!("{value:.0}") } else { significant(value, 4, false) }
}

/// "p = 0.0466", or a bound where the value is too small to matter.
pub fn p_clause(p_value: f64) -> String {
    if p_value < 1e-16 { "p < 1e-16".to_owned() } else { format!("p = {}", significant(p_value, 3, false)) }
}

/// "95%"
pub fn percent(share: f64) -> String {
    format!("{}%", significant(100.0 * share, 8, false))
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The candidates that `wanted` could be a slip for, nearest first.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    const LONGEST_NAME: usize = 200;
    let lowered = |text: &str| text.chars().take(LONGEST_NAME).collect::<String>().to_lowercase();
    let wanted = lowered(wanted);
    let likeness = |candidate: &str| {
        let candidate = lowered(candidate);
        let part = if wanted.len() > 2 && candidate.contains(&wanted) { 0.6 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&wanted, &candidate).max(part)
    };
    let mut scored: Vec<_> = candidates.into_iter().map(|c| (likeness(c), c)).filter(|c| c.0 >= 0.5).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carets_stand_under_wide_letters() {
        let error = Error::usage("no").under("价格 ~ x", 9..10);
        assert_eq!(error.to_string(), "no\n  价格 ~ x\n         ^");
    }

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[31m\n"), "a\\u{1b}[31m\\n");
    }

    #[test]
    fn nearest_names_come_first() {
        assert_eq!(nearest("huors", ["score", "hours", "hour"]), ["hours", "hour"]);
    }
}
