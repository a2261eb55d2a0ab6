//! How many rows are left out, and why.

use crate::diagnostic::{Note, NoteCode, counted, some_of};
use crate::numeric::vector::any;
use crate::table::{Batch, Schema};

/// Counts of the rows that are left out.
#[derive(Default)]
pub struct Omissions {
    pub(super) incomplete: usize,
    by_column: Vec<usize>,
    pub(super) weightless: usize,
}

impl Omissions {
    pub(super) fn merge(&mut self, other: Self) {
        self.by_column.resize(self.by_column.len().max(other.by_column.len()), 0);
        for (all, some) in self.by_column.iter_mut().zip(other.by_column) {
            *all += some;
        }
        self.incomplete += other.incomplete;
        self.weightless += other.weightless;
    }

    /// Rejects the rows that `keep` still holds and that miss a value in one of `columns`, each with its place.
    pub(super) fn drop_missing<'a>(
        &mut self,
        columns: impl Iterator<Item = (usize, &'a [f64])>,
        batch: &Batch,
        keep: &mut [bool],
    ) {
        let mut complete = Vec::new();
        for (column, values) in columns.filter(|(_, values)| any(values, f64::is_nan)) {
            complete.resize(keep.len(), true);
            self.by_column.resize(self.by_column.len().max(column + 1), 0);
            self.by_column[column] +=
                observations(batch, keep.iter().zip(values).map(|(&keep, value)| keep & value.is_nan()));
            complete.iter_mut().zip(values).for_each(|(complete, value)| *complete &= !value.is_nan());
        }
        self.incomplete += observations(batch, keep.iter().zip(&complete).map(|(&keep, &complete)| keep & !complete));
        keep.iter_mut().zip(complete).for_each(|(keep, complete)| *keep &= complete);
    }

    pub(super) fn notes(&self, schema: &Schema) -> Vec<Note> {
        let mut counts: Vec<_> = schema
            .columns
            .iter()
            .zip(&self.by_column)
            .filter(|(_, count)| **count > 0)
            .map(|(column, count)| (column.title(), count))
            .collect();
        counts.dedup();
        let columns = some_of(counts.iter().map(|(name, count)| format!("{count} in {name}")), 6);
        let mut notes = Vec::new();
        if self.incomplete > 0 {
            let message = format!("Left out {} with missing values: {columns}.", counted(self.incomplete, "row"));
            notes.push(Note::new(NoteCode::MissingValues, message));
        }
        if self.weightless > 0 {
            let message = format!("Left out {} with zero weight.", counted(self.weightless, "row"));
            notes.push(Note::new(NoteCode::ZeroWeights, message));
        }
        notes
    }
}

/// How many observations the rows of `batch` that are `marked` stand for. One whose frequency is missing counts once.
fn observations(batch: &Batch, marked: impl Iterator<Item = bool>) -> usize {
    match batch.frequencies().each() {
        None => crate::numeric::vectorized!(move marked.map(usize::from).sum()),
        Some(counts) => {
            marked.zip(counts).map(|(is_marked, count)| usize::from(is_marked) * count.max(1.0) as usize).sum()
        }
    }
}
