//! Parsed rows at rest. Numbers with few digits are kept as integers of one to four bytes, which give
//! back the very same doubles. Fresh memory is slow to come by, so this also saves time.

use std::sync::Arc;

use crate::runtime::Stored;

/// Those that a double holds exactly.
pub const POWERS_OF_TEN: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut place = 1;
    while place < powers.len() {
        powers[place] = 10.0 * powers[place - 1];
        place += 1;
    }
    powers
};

/// Which rows of a field may have to be read again once the rest of the input is known. The source gives
/// each kind of doubt a flag other than zero.
#[derive(Clone, Copy)]
pub enum Doubts<Flags> {
    None,
    /// The source can tell from their values which rows have this flag.
    Implied(u8),
    /// A flag for each row.
    Listed(Flags),
}

/// The other reading of the rows that have one flag.
#[derive(Debug, Clone, Copy)]
pub struct Rereading {
    pub flag: u8,
    /// Reads one flagged value again.
    pub listed: fn(f64) -> f64,
    /// Reads again those of some values whose flag is implied.
    pub implied: fn(&mut [f64]),
}

/// The bytes of each integer. Three are kept as a run of the low two, then a run of the high one.
#[derive(Clone, Copy)]
pub(super) enum Width {
    One = 1,
    Two,
    Three,
    Four,
}

impl Width {
    /// The least integer stands for a missing value.
    #[inline(always)]
    pub const fn missing(self) -> i32 {
        -1 << (8 * self as u32 - 1)
    }

    /// The bytes that a row takes in each run.
    pub const fn parts(self) -> &'static [usize] {
        match self {
            Self::One => &[1],
            Self::Two => &[2],
            Self::Three => &[2, 1],
            Self::Four => &[4],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    /// Integers to be divided by ten to the power of `places`.
    Scaled {
        places: u8,
        width: Width,
        has_missing: bool,
    },
    Double,
    /// Integers to be looked up in the column's `recode`.
    Codes(Width),
    /// The same in its `renumber`.
    Numbered(Width),
    /// No data: the values count up from the shape's `first_origin`.
    Counting,
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub encoding: Encoding,
    /// Listed flags follow the values.
    pub doubts: Doubts<()>,
    /// In words.
    pub offset: u32,
}

/// How to read a chunk's bytes. The last field is each row's origin.
#[derive(Clone, Default)]
pub(super) struct Shape {
    pub rows: usize,
    pub source: usize,
    pub first_origin: f64,
    pub fields: Vec<Field>,
}

impl Shape {
    /// Of a run that has `size` bytes for each row, and is padded to whole words.
    pub fn run_bytes(&self, size: usize) -> usize {
        (self.rows * size).next_multiple_of(size_of::<u64>())
    }
}

/// Some consecutive rows of one input, packed.
#[derive(Clone)]
pub struct Chunk {
    pub(super) shape: Arc<Shape>,
    pub(super) data: Stored,
    /// A bit for each row that belongs to the table; `None` if all do.
    pub(super) keep: Option<Arc<[u64]>>,
    pub(super) kept: usize,
}

impl Chunk {
    /// The place of its input.
    pub fn source(&self) -> usize {
        self.shape.source
    }

    /// Lists the rows that belong to the table.
    pub fn kept_rows(&self, out: &mut Vec<u32>) {
        out.clear();
        let Some(keep) = &self.keep else { return out.extend(0..self.shape.rows as u32) };
        for (base, mut word) in (0..).step_by(64).zip(keep.iter().copied()) {
            while word != 0 {
                out.push(base + word.trailing_zeros());
                word &= word - 1;
            }
        }
    }
}

/// whole / scale by Markstein's correction step, which is several times faster than dividing.
#[inline(always)]
pub(super) fn unscale(whole: f64, scale: f64, inverse: f64) -> f64 {
    let guess = whole * inverse;
    (-guess).mul_add(scale, whole).mul_add(inverse, guess)
}
