//! Notes on predictors whose labels or codes may not be what the user takes them for.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::{Matrix, Variable};
use crate::diagnostic::{Note, NoteCode, quoted, some_of};
use crate::table::Schema;

/// A predictor that is written like 00501 is more likely a code than an amount.
pub fn code_notes(matrix: &Matrix, schema: &Schema) -> Vec<Note> {
    let note = |variable: &Variable| {
        let example = schema.columns[variable.plain_column()?].zero_padded.as_ref()?;
        let name = &variable.expression.node;
        let message = format!(
            "{name} is fitted as a number, but is written like a code, as in {}. C({name}) fits it as categories.",
            quoted(example)
        );
        Some(Note::new(NoteCode::ZeroPadded, message))
    };
    matrix.variables.iter().filter_map(note).collect()
}

/// On a category with one level, and on levels that look like spellings of one.
pub fn level_notes(matrix: &Matrix, schema: &Schema) -> Vec<Note> {
    let mut notes = Vec::new();
    for (index, (variable, frozen)) in matrix.variables.iter().zip(&matrix.frozen).enumerate() {
        if !variable.is_category() {
            continue;
        }
        let labels: Vec<_> = frozen.levels.iter().map(|&place| variable.label_at(schema, place)).collect();
        if let [only] = labels[..]
            && matrix.contrasts_of(index).next().is_some()
        {
            let message =
                format!("{} is always {} in these rows, so it has no coefficient.", variable.label, quoted(only));
            notes.push(Note::new(NoteCode::SingleLevel, message));
        }
        notes.extend(similar_levels_note(variable, &labels));
    }
    notes
}

fn similar_levels_note(variable: &Variable, labels: &[&str]) -> Option<Note> {
    let mut first_like = HashMap::default();
    let mut alike = Vec::new();
    for &label in labels {
        let folded = label.nfkc().collect::<String>().trim_end_matches('.').to_lowercase();
        let first = *first_like.entry(folded).or_insert(label);
        if first != label {
            alike.push((first, label));
        }
    }
    if alike.is_empty() {
        return None;
    }
    let name = &variable.expression.node;
    let pairs = some_of(alike.iter().map(|(first, second)| format!("{} and {}", quoted(first), quoted(second))), 3);
    let differs_in_case = alike.iter().any(|(first, second)| first.to_lowercase() == second.to_lowercase());
    let remedy = if differs_in_case { format!(" lower({name}) ignores case.") } else { String::new() };
    let message = format!(
        "Levels of {name} that differ only in case, width or a closing period are kept apart: {pairs}.{remedy}"
    );
    Some(Note::new(NoteCode::SimilarLevels, message))
}
