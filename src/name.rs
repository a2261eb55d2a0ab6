//! How a column's name is written in a formula. Messages about a file's columns spell them that way too.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;

/// An unsigned finite number at the start of `text`, and its length.
pub fn leading_number(text: &str) -> Option<(f64, usize)> {
    let starts_with_digit = text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit());
    fast_float2::parse_partial::<f64, _>(text).ok().filter(|(number, _)| starts_with_digit && number.is_finite())
}

pub fn starts_word(c: char) -> bool {
    c.is_alphabetic() || c == '_' || c == '.'
}

pub fn continues_word(c: char) -> bool {
    starts_word(c) || c.is_numeric() || is_combining_mark(c)
}

pub fn truth(word: &str) -> Option<bool> {
    word.to_ascii_lowercase().parse().ok()
}

/// A column's name as a formula has to write it.
pub fn spell_name(name: &str) -> Cow<'_, str> {
    let plain = name.starts_with(starts_word) && name.chars().all(continues_word) && leading_number(name).is_none();
    if plain && name != "." && truth(name).is_none() {
        return name.into();
    }
    format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`")).into()
}

/// "region = north, year = 2020", from each column's name and a group's label in it.
pub fn group_title(labels: &[(String, String)]) -> String {
    labels.iter().map(|(column, label)| format!("{column} = {label}")).collect::<Vec<_>>().join(", ")
}

/// Writes named values as a JSON object, in their order.
pub fn as_object<S: serde::Serializer>(
    pairs: &[(String, impl serde::Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}
