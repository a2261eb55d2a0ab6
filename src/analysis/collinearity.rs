//! Notes on the columns that are cut, and on what the other coefficients are then measured against.

use crate::design::{Matrix, Part};
use crate::diagnostic::{Note, NoteCode, quoted, some_of};
use crate::fit::Estimate;
use crate::numeric::Cut;
use crate::table::Schema;

/// How many cut columns get a note of their own.
const DESCRIBED: usize = 5;
/// How many categories have their reference level named, and how many levels that share it.
const MOST_REFERENCES: usize = 8;
const MOST_SHARING: usize = 3;

/// The baseline of each category that has coefficients, and then why each column is cut.
pub fn notes(estimate: &Estimate, labels: &[String]) -> Vec<Note> {
    references(estimate).into_iter().chain(cuts(estimate, labels)).collect()
}

/// Why each column is cut.
pub fn cuts(estimate: &Estimate, labels: &[String]) -> Vec<Note> {
    let cuts = estimate.parameters.cuts();
    let describe = |cut: &Cut| {
        let consequence = match baseline_of(cut, &estimate.sample.matrix) {
            Some(term) => format!(", and so is a baseline for the other coefficients of {term}"),
            None => String::new(),
        };
        let cause = match (&estimate.projection, cut.parts.len()) {
            (None, _) => cut.describe(labels),
            (Some(_), 0) => format!("The absorbed effects span {}", labels[cut.column]),
            (Some(_), _) => format!("But for the absorbed effects, {}", cut.describe(labels)),
        };
        format!("{cause}. It is left out{consequence}.")
    };
    let mut messages: Vec<_> = cuts.iter().take(DESCRIBED).map(describe).collect();
    if cuts.len() > DESCRIBED {
        messages.push(format!("Also left out as collinear: {} more.", cuts.len() - DESCRIBED));
    }
    messages.into_iter().map(|message| Note::new(NoteCode::Collinear, message)).collect()
}

/// The term of a cut column, if other columns of that term stand in for it.
fn baseline_of(cut: &Cut, matrix: &Matrix) -> Option<String> {
    let (label, columns) = matrix.terms().find(|(_, columns)| columns.contains(&cut.column))?;
    cut.parts.entries().any(|(part, _)| columns.contains(&part)).then_some(label)
}

fn references(estimate: &Estimate) -> Option<Note> {
    let matrix = &estimate.sample.matrix;
    let schema = &estimate.sample.table.schema;
    let mut references = Vec::new();
    for (index, variable) in matrix.variables.iter().enumerate() {
        let mut terms = matrix.contrasts_of(index);
        let Some((columns, is_alone)) =
            terms.find(|(columns, _)| columns.clone().any(|column| !estimate.parameters.is_cut(column)))
        else {
            continue;
        };
        // A level that is cut from a main effect shares the first level's coefficient, which is zero.
        let cut = columns.filter(|&column| is_alone && estimate.parameters.is_cut(column));
        let first = variable.label_at(schema, matrix.frozen[index].levels[0]);
        let shared = some_of(cut.filter_map(|column| level_of(column, matrix, schema)).map(quoted), MOST_SHARING);
        let shared = if shared.is_empty() { shared } else { format!(" (together with {shared})") };
        references.push(format!("{}{shared} for {}", quoted(first), variable.label));
    }
    if references.is_empty() {
        return None;
    }
    let subject = if references.len() == 1 { "level is" } else { "levels are" };
    let message = format!("The reference {subject} {}.", some_of(&references, MOST_REFERENCES));
    Some(Note::new(NoteCode::ReferenceLevels, message).routine_if(true))
}

fn level_of<'a>(column: usize, matrix: &'a Matrix, schema: &'a Schema) -> Option<&'a str> {
    matrix.parts(column, schema).find_map(|part| if let Part::Level { level, .. } = part { Some(level) } else { None })
}
