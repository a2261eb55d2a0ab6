//! What goes to standard error beside a format that cannot hold it.

use super::document::joint_test;
use crate::diagnostic::{Note, counted};
use crate::report::{Entry, Outcome, Report};

/// How many wordings of one kind of note are listed.
const MOST_WORDINGS: usize = 5;

/// One kind of note.
struct Kind<'a> {
    code: &'static str,
    /// Each message, the first group that has it, and how many do.
    wordings: Vec<(String, &'a Entry, usize)>,
    unlisted: usize,
}

/// Each note that is not routine, once however many groups have it.
pub fn loose_notes(entries: &[Entry]) -> Vec<String> {
    merged(entries, |entry| {
        entry.outcome.done().into_iter().flat_map(Report::notes).filter(|note| !note.is_routine).cloned().collect()
    })
}

/// Why groups have no fit.
pub fn failures(entries: &[Entry]) -> Vec<String> {
    merged(entries, |entry| match &entry.outcome {
        Outcome::Done(_) => Vec::new(),
        Outcome::Failed { error } => vec![Note::new("failed", format!("No fit: {error}."))],
    })
}

pub fn hypothesis_tests(entries: &[Entry]) -> Vec<String> {
    merged(entries, |entry| match entry.outcome.done() {
        Some(Report::Fit(fit)) => {
            fit.hypothesis.iter().map(|own| Note::new("hypothesis", joint_test(own) + ".")).collect()
        }
        _ => Vec::new(),
    })
}

fn merged(entries: &[Entry], notes_of: fn(&Entry) -> Vec<Note>) -> Vec<String> {
    let mut kinds: Vec<Kind> = Vec::new();
    for entry in entries {
        for Note { code, message, .. } in notes_of(entry) {
            let place = kinds.iter().position(|kind| kind.code == code).unwrap_or_else(|| {
                kinds.push(Kind { code, wordings: Vec::new(), unlisted: 0 });
                kinds.len() - 1
            });
            let Kind { wordings, unlisted, .. } = &mut kinds[place];
            match wordings.iter().position(|wording| wording.0 == message) {
                Some(known) => wordings[known].2 += 1,
                None if wordings.len() < MOST_WORDINGS || entries.len() == 1 => wordings.push((message, entry, 1)),
                None => *unlisted += 1,
            }
        }
    }
    let line = |(message, entry, count): (String, &Entry, usize)| match count {
        _ if count >= entries.len() => message,
        1 => format!("{}: {message}", entry.group_title()),
        _ => format!("{} and {}: {message}", entry.group_title(), counted(count - 1, "other group")),
    };
    let lines = |Kind { wordings, unlisted, .. }| {
        let rest = (unlisted > 0)
            .then(|| format!("Other groups have {} of that kind; --json lists all.", counted(unlisted, "more note")));
        wordings.into_iter().map(line).chain(rest)
    };
    kinds.into_iter().flat_map(lines).collect()
}
