//! Finds a column by the name that the user typed.

use unicode_normalization::UnicodeNormalization;

use super::Dialect;
use crate::diagnostic::{Error, NoteCode, Result, nearest, some_of};
use crate::name::spell_name;
use crate::source::ReadOptions;
use crate::source::cell::Cell;

pub(super) fn tidy_name(name: &str) -> String {
    let spaced = name.trim_start_matches('\u{feff}').split_whitespace().collect::<Vec<_>>().join(" ");
    if spaced.is_ascii() { spaced } else { spaced.nfc().collect() }
}

/// A name without the differences that matching forgives.
pub fn fold_name(name: &str) -> String {
    tidy_name(name).to_lowercase()
}

/// The place of the column called `name`: in its own letter case or, failing that, in any.
pub fn find_column(dialect: &Dialect, name: &str) -> Result<usize> {
    let (source, tidy, spelled) = (&dialect.source, tidy_name(name), spell_name(name));
    let mut found = dialect.places.get(&fold_name(name)).cloned().unwrap_or_default();
    if found.iter().any(|&place| dialect.names[place] == tidy) {
        found.retain(|&place| dialect.names[place] == tidy);
    }
    let is_undecodable = |place: usize| std::str::from_utf8(&dialect.headings[place]).is_err();
    let undecodable = || {
        Error::data(format!("the header of {source} is not UTF-8, so the column {spelled} cannot be matched"))
            .help(ReadOptions::ENCODING_HELP)
    };
    match found[..] {
        [place] if is_undecodable(place) => return Err(undecodable()),
        [place] => return Ok(place),
        [] if !name.is_ascii() && (0..dialect.names.len()).any(is_undecodable) => return Err(undecodable()),
        [] => {}
        _ => {
            let message = format!(
                "{source} has more than one column named {spelled}: columns {}",
                some_of(found.iter().map(|place| place + 1), 5)
            );
            return Err(
                Error::data(message).help("rename one of them, or use --skip 1 --no-header and call them c1, c2, ...")
            );
        }
    }
    let names = || dialect.names.iter().map(String::as_str).filter(|name| !name.is_empty());
    let columns = some_of(names().map(spell_name), 12);
    let help = match &nearest(name, names())[..] {
        _ if dialect.names.len() == 1 && dialect.names[0].contains(name) => {
            format!("the header was read as one column, {columns}; name the separator with --delimiter")
        }
        [] if names().all(|name| Cell::guess(name.as_bytes()).is_value()) => {
            "the first line holds numbers, not names; add --no-header and call the columns c1, c2, ...".to_owned()
        }
        [] if let Some(sheet) = dialect.notes.iter().find(|note| note.code == NoteCode::Sheet && !note.is_routine) => {
            format!("its columns are {columns}. {}", sheet.message)
        }
        [] => format!("its columns are {columns}; if the header is further down, add --skip"),
        near => format!("did you mean {}?", near.iter().map(|name| spell_name(name)).collect::<Vec<_>>().join(" or ")),
    };
    Err(Error::data(format!("{source} has no column named {spelled}")).help(help))
}
