//! Formats that name their columns and count their rows themselves, and so have no header or lines to find.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Fault, Piece};
use crate::diagnostic::Result;
use crate::source::formats::{DecodedRows, JsonKeys, Need, ParquetFile};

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

/// What a thread keeps from one piece to the next.
#[derive(Default)]
pub struct Decoding {
    text: Vec<u8>,
    parquet: DecodedRows,
}

impl Decoder {
    /// Replaces the content of `piece` by its records, or by the first part of them. `needs` has an entry for each column.
    pub fn decode(&self, piece: &mut Piece, needs: &[Need], decoding: &mut Decoding) -> Result<()> {
        match self {
            Self::JsonLines(keys) => decode_json(keys, piece, needs, &mut decoding.text),
            Self::Parquet(file) => {
                let first = piece.first_line as usize - 1;
                file.decode(first..first + piece.lines as usize, needs, &mut decoding.parquet)?;
                piece.lines = 0;
                decoding.next_part(piece);
            }
        }
        Ok(())
    }
}

impl Decoding {
    /// Moves `piece` on to the next part of what it was cut as; false if there is none.
    pub fn next_part(&mut self, piece: &mut Piece) -> bool {
        if self.parquet.is_spent() {
            return false;
        }
        self.text.clear();
        piece.first_line += piece.lines;
        piece.lines = self.parquet.take_part(&mut self.text, &mut piece.decoded.numbers) as u64;
        piece.set_text(&self.text);
        true
    }
}

fn decode_json(keys: &JsonKeys, piece: &mut Piece, needs: &[Need], text: &mut Vec<u8>) {
    text.clear();
    piece.decoded = Decoded::default();
    if let Some(numbers) = keys.split_numbers(piece.text(), piece.lines as usize, needs, text) {
        piece.decoded.numbers = numbers;
    } else {
        text.clear();
        let leftovers = keys.write_rows(piece.text(), needs, text);
        for (place, span, problem) in leftovers.faults {
            piece.blanked.push(Fault::new(piece.first_line + place, problem, &piece.text()[span]));
        }
        piece.decoded.other_keys = leftovers.other_keys;
    }
    piece.set_text(text);
}
