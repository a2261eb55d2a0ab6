//! Several fits to the same rows, which stand side by side.

use serde::Serialize;

use super::FitReport;
use crate::diagnostic::Note;

/// In JSON, each fit is an object of its own.
#[derive(Serialize)]
pub struct SeveralFits {
    pub fits: Vec<FitReport>,
    /// Those of the fits, each once. One that only some have says which, by the numbers of their columns.
    pub notes: Vec<Note>,
}

impl SeveralFits {
    pub fn new(fits: Vec<FitReport>) -> Self {
        let mut distinct = Vec::<&Note>::new();
        for note in fits.iter().flat_map(|fit| &fit.notes) {
            if !distinct.contains(&note) {
                distinct.push(note);
            }
        }
        let attributed = |note: &Note| {
            let holders = (1..).zip(&fits).filter(|(_, fit)| fit.notes.contains(note));
            let numbers: Vec<_> = holders.map(|(number, _)| format!("({number})")).collect();
            let prefix =
                if numbers.len() < fits.len() { format!("In {}: ", numbers.join(", ")) } else { String::new() };
            Note { message: prefix + &note.message, ..note.clone() }
        };
        Self { notes: distinct.into_iter().map(attributed).collect(), fits }
    }
}
