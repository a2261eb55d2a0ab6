//! Numbers, lists and the user's own text, as they stand within a sentence.

use std::borrow::Cow;
use std::fmt;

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

/// `value` as C's `%.{digits}g` writes it.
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
    let Some((mantissa, Ok(exponent))) =
        scientific.split_once('e').map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    match exponent {
        -4.. if exponent < digits as i32 => tidy(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", tidy(mantissa)),
    }
}

/// A number within a sentence: four digits, or all those of a whole part that is not too long.
pub fn figure(value: f64) -> String {
    if (1e3..1e12).contains(&value.abs()) { format!("{value:.0}") } else { significant(value, 4) }
}

/// "p = 0.0466", or a bound where the value is too small to matter.
pub fn p_clause(p_value: f64) -> String {
    if p_value < 1e-16 { "p < 1e-16".to_owned() } else { format!("p = {}", significant(p_value, 3)) }
}

/// "95%"
pub fn percent(share: f64) -> String {
    format!("{}%", significant(100.0 * share, 8))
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
    fn escapes_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[31m\n"), "a\\u{1b}[31m\\n");
    }

    #[test]
    fn nearest_names_come_first() {
        assert_eq!(nearest("huors", ["score", "hours", "hour"]), ["hours", "hour"]);
    }
}
