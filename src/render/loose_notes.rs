//! What goes to standard error beside a format that cannot hold it.

use super::document::joint_test;
use crate::diagnostic::counted;
use crate::report::{Entry, FitReport, Outcome, Report};

/// How many wordings of one kind of note are listed.
const MOST_WORDINGS: usize = 5;

/// The messages of one kind.
struct MessagesOfKind<'a, Kind> {
    kind: Kind,
    wordings: Vec<Wording<'a>>,
    unlisted: usize,
}

struct Wording<'a> {
    message: String,
    first_group: &'a Entry,
    groups: usize,
}

/// Each note that is not routine, once however many groups have it.
pub fn loose_notes(entries: &[Entry]) -> Vec<String> {
    merged(entries, |entry| {
        let notes = entry.outcome.done().into_iter().flat_map(Report::notes);
        notes.filter(|note| !note.is_routine).map(|note| (note.code, note.message.clone())).collect()
    })
}

/// Why groups have no fit.
pub fn failures(entries: &[Entry]) -> Vec<String> {
    merged(entries, |entry| match &entry.outcome {
        Outcome::Done(_) => Vec::new(),
        Outcome::Failed { error } => vec![((), format!("No fit: {error}."))],
    })
}

/// The joint test of each group's `--hypothesis`.
pub fn hypothesis_tests(entries: &[Entry]) -> Vec<String> {
    merged(entries, |entry| {
        let fits = entry.outcome.done().map_or_default(Report::fits);
        let test = |(number, fit): (usize, &FitReport)| {
            let prefix = if fits.len() > 1 { format!("In ({number}): ") } else { String::new() };
            Some(((), format!("{prefix}{}.", joint_test(fit.answers.hypothesis.as_ref()?))))
        };
        (1..).zip(fits).filter_map(test).collect()
    })
}

/// A line for each of the first few wordings of each kind of message, which names the groups unless all have it.
fn merged<Kind: PartialEq>(entries: &[Entry], messages_of: fn(&Entry) -> Vec<(Kind, String)>) -> Vec<String> {
    let mut kinds: Vec<MessagesOfKind<Kind>> = Vec::new();
    for entry in entries {
        for (kind, message) in messages_of(entry) {
            let place = kinds.iter().position(|known| known.kind == kind).unwrap_or_else(|| {
                kinds.push(MessagesOfKind { kind, wordings: Vec::new(), unlisted: 0 });
                kinds.len() - 1
            });
            let MessagesOfKind { wordings, unlisted, .. } = &mut kinds[place];
            match wordings.iter().position(|wording| wording.message == message) {
                Some(known) => wordings[known].groups += 1,
                None if wordings.len() < MOST_WORDINGS || entries.len() == 1 => {
                    wordings.push(Wording { message, first_group: entry, groups: 1 })
                }
                None => *unlisted += 1,
            }
        }
    }
    let line = |Wording { message, first_group, groups }| match groups {
        _ if groups >= entries.len() => message,
        1 => format!("{}: {message}", first_group.group_title()),
        _ => format!("{} and {}: {message}", first_group.group_title(), counted(groups - 1, "other group")),
    };
    let mut lines = Vec::new();
    for MessagesOfKind { wordings, unlisted, .. } in kinds {
        lines.extend(wordings.into_iter().map(line));
        if unlisted > 0 {
            lines.push(format!("Other groups have {} of that kind; --json lists all.", counted(unlisted, "more note")));
        }
    }
    lines
}
