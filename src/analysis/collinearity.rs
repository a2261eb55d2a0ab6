//! Notes on the columns that are cut, and on what the other coefficients are then measured against.

use crate::design::{Matrix, Part};
use crate::diagnostic::{Note, NoteCode, quoted, some_of};
use crate::fit::Estimate;
use crate::numeric::Cut;
use crate::table::Schema;

/// How many cut columns get a note of their own.
const DESCRIBED: usize = 5;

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
        format!("{}. It is left out{consequence}.", cut.describe(labels))
    };
    let others =
        (cuts.len() > DESCRIBED).then(|| format!("Also left out as collinear: {} more.", cuts.len() - DESCRIBED));
    cuts.iter()
        .take(DESCRIBED)
        .map(describe)
        .chain(others)
        .map(|message| Note::new(NoteCode::Collinear, message))
        .collect()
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
        let shared = some_of(cut.filter_map(|column| level_of(column, matrix, schema)).map(quoted), 3);
        let shared = if shared.is_empty() { shared } else { format!(" (together with {shared})") };
        references.push(format!("{}{shared} for {}", quoted(first), variable.label));
    }
    let verb = if references.len() == 1 { " is" } else { "s are" };
    (!references.is_empty()).then(|| {
        Note::new(NoteCode::ReferenceLevels, format!("The reference level{verb} {}.", some_of(&references, 8)))
            .routine_if(true)
    })
}

fn level_of<'a>(column: usize, matrix: &'a Matrix, schema: &'a Schema) -> Option<&'a str> {
    matrix.parts(column, schema).find_map(|part| if let Part::Level { level, .. } = part { Some(level) } else { None })
}
