//! Numbers, lists and the user's own text, as they stand within a sentence.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// A p-value under this is too small to matter, and is written as a bound.
pub const SMALLEST_P_VALUE: f64 = 1e-16;
/// How many characters of the user's text are quoted.
const LONGEST_QUOTE: usize = 60;
/// Sizes at which a number in a sentence is written as its whole part.
const WHOLE_SIZES: Range<f64> = 1e3..1e12;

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
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}

/// `text` as one word for a shell, so that advice can be pasted.
pub fn shell_quoted(text: impl fmt::Display) -> String {
    format!("'{}'", text.to_string().replace('\'', "'\\''"))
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

/// `value` as C's `%.{digits}g` writes it. `digits` is at least 1.
pub fn significant(value: f64, digits: usize) -> String {
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    rounded(value, digits, trim)
}

/// `value` as C's `%#.{digits}g` writes it, with its closing zeros.
pub fn significant_padded(value: f64, digits: usize) -> String {
    rounded(value, digits, |text| if text.contains('.') { text.to_owned() } else { format!("{text}.") })
}

fn rounded(value: f64, digits: usize, tidy: fn(&str) -> String) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    // Infinities and NaN have no exponent.
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific.to_lowercase() };
    let exponent: i32 = exponent.parse().unwrap_or(0);
    match exponent {
        -4.. if exponent < digits as i32 => tidy(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", tidy(mantissa)),
    }
}

/// A number within a sentence: four digits, or all those of a whole part that is not too long.
pub fn figure(value: f64) -> String {
    if WHOLE_SIZES.contains(&value.abs()) { format!("{value:.0}") } else { significant(value, 4) }
}

/// "p = 0.0466", or a bound where the value is too small to matter.
pub fn p_clause(p_value: f64) -> String {
    if p_value < SMALLEST_P_VALUE {
        format!("p < {SMALLEST_P_VALUE:e}")
    } else {
        format!("p = {}", significant(p_value, 3))
    }
}

/// "95%"
pub fn percent(share: f64) -> String {
    format!("{}%", significant(100.0 * share, 8))
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// The candidates that `wanted` could be a slip for, nearest first.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    /// Comparing two names takes time as the product of their lengths.
    const LONGEST_NAME: usize = 200;
    /// Likeness runs from 0 to 1.
    const LEAST_LIKENESS: f64 = 0.5;
    /// The likeness of a name that contains the wanted text, if that has at least `SHORTEST_PART` bytes.
    const LIKENESS_OF_PART: f64 = 0.6;
    const SHORTEST_PART: usize = 3;
    const MOST_SUGGESTED: usize = 3;
    let lowered = |text: &str| text.chars().take(LONGEST_NAME).collect::<String>().to_lowercase();
    let wanted = lowered(wanted);
    let likeness = |candidate: &str| {
        let candidate = lowered(candidate);
        let part = if wanted.len() >= SHORTEST_PART && candidate.contains(&wanted) { LIKENESS_OF_PART } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&wanted, &candidate).max(part)
    };
    let mut scored: Vec<_> = candidates.into_iter().map(|candidate| (likeness(candidate), candidate)).collect();
    scored.retain(|&(likeness, _)| likeness >= LEAST_LIKENESS);
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(MOST_SUGGESTED).map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[31m\n"), "a\\u{1b}[31m\\n");
    }

    #[test]
    fn nearest_names_come_first() {
        assert_eq!(nearest("huors", ["score", "hours", "hour"]), ["hours", "hour"]);
    }
}
