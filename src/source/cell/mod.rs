//! What one cell says, judged on its own. Where that leaves a doubt, the rest of the file settles it.

mod aggregate;
mod date;
mod number;
pub mod residue;

use unicode_normalization::UnicodeNormalization;

pub use aggregate::{Aggregate, aggregate, is_totals_label};
pub use date::{Date, days_since_epoch, format_days, resembles_date, resembles_season, swap_day_and_month};
pub use number::{Marks, Number, regrouped};

use super::ReadOptions;

#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// Missing in any column.
    Blank,
    /// Missing among numbers, and a level among words.
    Placeholder,
    Number(Number),
    Date(Date),
    Boolean,
    Text,
}

/// Whether a cell shows which way it must be read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shows<T> {
    Nothing,
    Surely(T),
    /// It has been read this way, and could be read the other.
    Perhaps(T),
}

/// Missing among words as well as among numbers.
pub const UNKNOWN: &str = "?";

const PLACEHOLDERS: [&str; 16] = [
    "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "\\n", "#n/a", "#na", "#nv", "#n/d", "#n/b",
    "#Н/Д",
];

impl Cell {
    pub fn read(text: &str, options: &ReadOptions, date_format: Option<&str>) -> Self {
        let text = trim(text);
        if options.not_na.iter().any(|kept| kept == text) {
            return Self::Text;
        }
        if text.is_empty() || text == "NA" || options.na.iter().any(|missing| missing == text) {
            return Self::Blank;
        }
        if let Some(date) = date_format.and_then(|format| Date::parse_as(format, text)) {
            return Self::Date(date);
        }
        if let Some(number) = Number::parse(text) {
            return Self::Number(number);
        }
        // East Asian input methods type digits and signs at full width.
        if text.contains(|c| ('０'..='９').contains(&c)) {
            return Self::read(&text.nfkc().collect::<String>(), options, date_format);
        }
        if let Some(date) = Date::parse(text).filter(|date| date_format.is_none() || date.order == Shows::Nothing) {
            return Self::Date(date);
        }
        match text {
            _ if is_placeholder(text) => Self::Placeholder,
            _ if is_boolean(text) => Self::Boolean,
            _ => Self::Text,
        }
    }

    /// For judging the shape of a file, where options and encoding do not matter.
    pub fn guess(bytes: &[u8]) -> Self {
        std::str::from_utf8(bytes).map_or(Self::Text, |text| Self::read(text, &ReadOptions::default(), None))
    }

    pub fn is_value(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Date(_))
    }
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}' || c == '\u{feff}')
}

pub fn is_placeholder(text: &str) -> bool {
    let is_punctuation = |c: char| {
        c.is_ascii_punctuation()
            || c == '\u{1a}'
            || c.is_whitespace()
            || matches!(c, '\u{2010}'..='\u{2027}' | '−' | '·')
    };
    // In every language a spreadsheet's errors look like #DIV/0! or #NAME?, or in LibreOffice, Err:502.
    let is_error = (text.starts_with('#') && text.ends_with(['!', '?']) && !text.contains(char::is_lowercase))
        || text.strip_prefix("Err:").is_some_and(|code| code.parse::<u16>().is_ok());
    is_error || text.chars().all(is_punctuation) || PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

/// A cell as the name of a level. `1.0` is `1`, but other zeros and long digits are kept: version 1.10 is not 1.1.
pub fn label(text: &str) -> String {
    let text = trim(text);

    let signed = text.replacen('−', "-", 1);
    match signed.split_once(['.', ',']) {
        // A comma before three digits may group thousands, so it is left alone.
        Some((whole, fraction))
            if is_digits(whole.strip_prefix('-').unwrap_or(whole))
                && is_digits(fraction)
                && (text.contains('.') || fraction.len() != 3) =>
        {
            if fraction.bytes().all(|digit| digit == b'0') {
                whole.to_owned()
            } else {
                format!("{whole}.{fraction}")
            }
        }
        None if signed.strip_prefix('-').is_some_and(is_digits) => signed,
        _ if is_boolean(text) => text.to_ascii_lowercase(),
        _ => text.replace("\r\n", "\n").nfc().collect(),
    }
}

/// A `label` that is a decimal, without the zeros at its end. Any other is left as it is.
pub fn without_closing_zeros(mut label: String) -> String {
    let digits = label.strip_prefix('-').unwrap_or(&label).split_once('.');
    if digits.is_some_and(|(whole, fraction)| [whole, fraction].into_iter().all(is_digits)) {
        label.truncate(label.trim_end_matches('0').trim_end_matches('.').len());
    }
    label
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_keep_what_tells_them_apart() {
        for (cell, expected) in [
            (" 007", "007"),
            ("7.0", "7"),
            ("10.50", "10.50"),
            ("-0,50", "-0.50"),
            ("1,000", "1,000"),
            ("90071992547409931", "90071992547409931"),
            ("TRUE", "true"),
            ("su\u{308}d\u{a0}", "süd"),
        ] {
            assert_eq!(label(cell), expected);
        }
    }
}
