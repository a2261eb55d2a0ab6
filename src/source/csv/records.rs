//! Formats that name their columns and count their rows themselves, and so have no header or lines to find.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Fault, Piece};
use crate::diagnostic::Result;
use crate::source::formats::{JsonKeys, Need, ParquetFile};

/// What turns a piece of such an input into CSV records, each of which counts as one line.
#[derive(Debug, Clone)]
pub enum Decoder {
    JsonLines(Arc<JsonKeys>),
    /// A piece only says which rows it is for, by its lines.
    Parquet(Arc<ParquetFile>),
}

/// What a piece holds besides its text, once it is decoded.
#[derive(Clone, Default)]
pub struct Decoded {
    /// For each column, its numbers if they are not in the text. Empty if all are.
    pub numbers: Vec<Option<Vec<f64>>>,
    /// Some of the JSON keys that are no column.
    pub other_keys: BTreeSet<String>,
}

impl Decoder {
    /// Replaces the content of `piece` by its records. `needs` has an entry for each column, and `text` is scratch space.
    pub fn decode(&self, piece: &mut Piece, needs: &[Need], text: &mut Vec<u8>) -> Result<()> {
        text.clear();
        match self {
            Self::JsonLines(keys) => {
                let leftovers = keys.write_rows(piece.text(), needs, text);
                for (place, span, problem) in leftovers.faults {
                    let fault = Fault::new(piece.first_line + place, problem, &piece.text()[span]);
                    piece.blanked.push(fault);
                }
                piece.decoded.other_keys = leftovers.other_keys;
            }
            Self::Parquet(file) => {
                let first = piece.first_line as usize - 1;
                piece.decoded.numbers.clear();
                piece.decoded.numbers = file.decode(first..first + piece.lines as usize, needs, text)?;
            }
        }
        piece.set_text(text);
        Ok(())
    }
}
