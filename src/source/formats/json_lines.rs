//! JSON Lines: an object on each line. A key is a column, and `a.b` is the key b within the object at a.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::str::Utf8Error;

use foldhash::{HashMap, HashSet};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Need, end_row, write_cell};
use crate::source::csv::Defect;

/// Objects that are nested deeper than this are cells of text.
const DEEPEST: usize = 16;
/// How many of the keys that are no column are remembered.
const MOST_OTHER_KEYS: usize = 5;

/// The keys that are columns, in the order of their first appearance.
#[derive(Debug, Clone, Default)]
pub struct JsonKeys {
    pub names: Vec<String>,
    places: HashMap<String, usize>,
    /// For each, whether its values so far are all numbers or null.
    pub(super) has_only_numbers: Vec<bool>,
}

/// What some lines hold besides rows.
#[derive(Default)]
pub struct Leftovers {
    /// Each line that is no row: its place among the lines, where its text lies, and what is wrong.
    pub faults: Vec<(u64, Range<usize>, Defect)>,
    /// The first few, in alphabetical order, of the keys that are no column.
    pub other_keys: BTreeSet<String>,
}

impl JsonKeys {
    /// Those of the objects in `text`. Lines that are no object are passed over.
    pub fn of(text: &[u8]) -> Self {
        let mut keys = Self::default();
        let mut with_values = HashSet::default();
        let mut with_text = HashSet::default();
        for line in lines(text) {
            let _ = each_value(std::str::from_utf8(&text[line]), &mut |key, value| {
                let place = keys.places.get(key).copied().unwrap_or_else(|| keys.add(key));
                if value != "null" {
                    with_values.insert(place);
                    with_text.extend((!value.starts_with(|c: char| c == '-' || c.is_ascii_digit())).then_some(place));
                }
            });
        }
        // An object that is null in some lines is no column itself.
        let parents: BTreeSet<_> =
            keys.names.iter().flat_map(|name| name.match_indices('.').map(|(at, _)| name[..at].to_owned())).collect();
        let mut columns = Self::default();
        for (place, name) in keys.names.iter().enumerate() {
            if !parents.contains(name) || with_values.contains(&place) {
                columns.add(name);
                columns.has_only_numbers.push(!with_text.contains(&place));
            }
        }
        columns
    }

    /// Returns its place.
    fn add(&mut self, key: &str) -> usize {
        self.places.insert(key.to_owned(), self.names.len());
        self.names.push(key.to_owned());
        self.names.len() - 1
    }

    /// Most lines have the same keys in the same order, so the `likely` place is tried first.
    #[inline]
    pub(super) fn place(&self, key: &str, likely: usize) -> Option<usize> {
        // Keys are too short to be worth a call of memcmp.
        let is_key = |name: &String| name.len() == key.len() && name.bytes().zip(key.bytes()).all(|(a, b)| a == b);
        if self.names.get(likely).is_some_and(is_key) { Some(likely) } else { self.places.get(key).copied() }
    }

    /// Appends a CSV record to `out` for each line of `text`. That of a line with no object is empty.
    pub fn write_rows(&self, text: &[u8], needs: &[Need], out: &mut Vec<u8>) -> Leftovers {
        let quoting = csv_core::Writer::new();
        let mut leftovers = Leftovers::default();
        let mut values = Vec::new();
        let whole = std::str::from_utf8(text);
        for (number, span) in (0..).zip(lines(text)) {
            let line = &text[span.clone()];
            if line.trim_ascii().is_empty() {
                out.push(b'\n');
                continue;
            }
            values.clear();
            values.resize(self.names.len(), None);
            let mut repeated = None;
            let mut next = 0;
            // One check of all the text is quicker than one of each line.
            let line = whole.map(|whole| &whole[span.clone()]).or_else(|_| std::str::from_utf8(line));
            let outcome = each_value(line, &mut |key, value| match self.place(key, next) {
                Some(place) => {
                    if values[place].replace(value).is_some() && needs.get(place).is_some_and(Need::is_in_use) {
                        repeated = Some(place);
                    }
                    next = place + 1;
                }
                None if value == "null" || leftovers.other_keys.contains(key) => {}
                None => {
                    leftovers.other_keys.insert(key.to_owned());
                    if leftovers.other_keys.len() > MOST_OTHER_KEYS {
                        leftovers.other_keys.pop_last();
                    }
                }
            });
            let start = out.len();
            let write = |value: &Option<&str>| write_value(&quoting, value.unwrap_or("null"), out);
            let defect = match (outcome.and_then(|()| values.iter().try_for_each(write)), repeated) {
                (Err(error), _) => Defect::NotAnObject(error.to_string().replace("line 1 ", "")),
                (Ok(()), Some(place)) => Defect::RepeatedKey(self.names[place].clone()),
                (Ok(()), None) => {
                    end_row(out);
                    continue;
                }
            };
            out.truncate(start);
            out.push(b'\n');
            leftovers.faults.push((number, span, defect));
        }
        leftovers
    }
}

/// Where each whole line of `text` lies, without its end: LF, CRLF or CR.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    memchr::memchr2_iter(b'\n', b'\r', text).filter_map(move |end| {
        let line = std::mem::replace(&mut start, end + 1)..end;
        let ends_pair = text[end] == b'\n' && end > 0 && text[end - 1] == b'\r';
        (!ends_pair).then_some(line)
    })
}

/// Appends the JSON `value` as a cell, and a comma. A number keeps its very digits.
#[inline]
pub(super) fn write_value(quoting: &csv_core::Writer, value: &str, out: &mut Vec<u8>) -> serde_json::Result<()> {
    match value.as_bytes() {
        b"null" => {}
        [b'"', text @ .., _] if !text.contains(&b'\\') => write_cell(quoting, text, out),
        [b'"', ..] => write_cell(quoting, serde_json::from_str::<String>(value)?.as_bytes(), out),
        text @ [b'[' | b'{', ..] => write_cell(quoting, text, out),
        text => out.extend_from_slice(text),
    }
    out.push(b',');
    Ok(())
}

/// Shows `visit` each key of the object on `line`, with the JSON of its value.
fn each_value<'a>(line: Result<&'a str, Utf8Error>, visit: &mut impl FnMut(&str, &'a str)) -> serde_json::Result<()> {
    let text = line.map_err(serde::de::Error::custom)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.deserialize_map(Object { path: "", depth: 0, visit })?;
    reader.end()
}

struct Object<'a, Visit> {
    /// What goes before each key: those of the objects around this one, each followed by a point.
    path: &'a str,
    depth: usize,
    visit: &'a mut Visit,
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, Visit: FnMut(&str, &'de str)> Visitor<'de> for Object<'_, Visit> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<Entries: MapAccess<'de>>(self, mut entries: Entries) -> Result<(), Entries::Error> {
        while let Some((Key(key), value)) = entries.next_entry::<Key, &RawValue>()? {
            let name = if self.path.is_empty() { key } else { format!("{}{key}", self.path).into() };
            if value.get().starts_with('{') && self.depth < DEEPEST {
                let inner = Object { path: &format!("{name}."), depth: self.depth + 1, visit: &mut *self.visit };
                value.deserialize_map(inner).map_err(serde::de::Error::custom)?;
            } else {
                (self.visit)(&name, value.get());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_in_any_order_and_depth_become_columns() {
        let text = br#"{"a": 1.50, "b": null}
{"b": {"c": "x,\"y\""}, "a": true}

[1]
{"d": [1, 2]}
"#;
        let keys = JsonKeys::of(text);
        let mut out = Vec::new();
        let leftovers = keys.write_rows(text, &[], &mut out);
        assert_eq!(keys.names, ["a", "b.c", "d"]);
        assert_eq!(String::from_utf8(out).unwrap(), "1.50,,\ntrue,\"x,\"\"y\"\"\",\n\n\n,,\"[1, 2]\"\n");
        assert_eq!(leftovers.faults.iter().map(|fault| fault.0).collect::<Vec<_>>(), [3]);
    }
}
