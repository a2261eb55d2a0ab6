//! Parsed rows at rest. Numbers with few digits are kept as 32-bit integers, which halves the memory
//! and gives back the very same doubles.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::cell::{regrouped, swap_day_and_month};
use super::decimals::POWERS_OF_TEN;
use super::{DateOrder, Mark, Schema};
use crate::diagnostic::Result;
use crate::numeric::vector::ROUNDER;
use crate::numeric::vectorized;
use crate::runtime::{Shelf, Store, Stored};

const MISSING: i32 = i32::MIN;

/// Which way a cell might have to be read again.
#[derive(Clone, Copy)]
pub enum Doubt {
    Point = 1,
    Comma,
    DayFirst,
}

impl From<Mark> for Doubt {
    fn from(mark: Mark) -> Self {
        if mark == Mark::Point { Self::Point } else { Self::Comma }
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    /// Integers to be divided by this power of ten.
    Scaled(u8),
    Double,
    /// Integers to be looked up in the column's `recode`.
    Codes,
    /// No data: the values count up from the shape's `first_origin`.
    Counting,
}

#[derive(Clone, Copy)]
struct Field {
    encoding: Encoding,
    /// Whether a [`Doubt`] for each row follows the values.
    has_doubts: bool,
    /// In words.
    offset: u32,
}

/// How to read a chunk's bytes. The last field is each row's origin.
#[derive(Clone, Default)]
pub struct Shape {
    pub rows: usize,
    pub source: usize,
    first_origin: f64,
    fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Chunk {
    pub shape: Arc<Shape>,
    pub data: Stored,
    /// A bit for each row that belongs to the table; `None` if all do.
    pub keep: Option<Arc<[u64]>>,
    pub kept: usize,
}

impl Chunk {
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

    /// Only the `rows` listed.
    pub fn with_rows(&self, rows: &[u32]) -> Self {
        let mut keep = vec![0; self.shape.rows.div_ceil(64)];
        rows.iter().for_each(|&row| keep[row as usize / 64] |= 1 << (row % 64));
        Self { keep: (rows.len() < self.shape.rows).then(|| keep.into()), kept: rows.len(), ..self.clone() }
    }
}

#[derive(Default)]
pub struct Packer {
    shape: Shape,
    words: Vec<u64>,
    used: usize,
}

impl Packer {
    pub fn start(&mut self, rows: usize, source: usize) {
        self.shape.fields.clear();
        (self.shape.rows, self.shape.source, self.used) = (rows, source, 0);
    }

    /// `places` is how many decimals to try packing the values with. NaN is missing.
    pub fn push_numbers(&mut self, values: &[f64], places: u8, doubts: Option<&[u8]>) {
        let offset = self.used;
        let encoding = if places <= 9 && self.try_integers(values, POWERS_OF_TEN[usize::from(places)]) {
            Encoding::Scaled(places)
        } else {
            self.used = offset;
            self.claim().copy_from_slice(values);
            Encoding::Double
        };
        if let Some(doubts) = doubts {
            self.claim().copy_from_slice(doubts);
        }
        self.shape.fields.push(Field { encoding, has_doubts: doubts.is_some(), offset: offset as u32 });
    }

    pub fn push_codes(&mut self, codes: &[f64]) {
        self.shape.fields.push(Field { encoding: Encoding::Codes, has_doubts: false, offset: self.used as u32 });
        self.try_integers(codes, 1.0);
    }

    pub fn push_counting(&mut self, first: f64) {
        self.shape.first_origin = first;
        self.shape.fields.push(Field { encoding: Encoding::Counting, has_doubts: false, offset: 0 });
    }

    pub fn packed(&self) -> (&Shape, &[u8]) {
        (&self.shape, cast_slice(&self.words[..self.used]))
    }

    pub fn store(&self, store: &Arc<Store>, shelf: &mut Shelf) -> Result<Chunk> {
        let (shape, bytes) = self.packed();
        Ok(Chunk { shape: Arc::new(shape.clone()), data: shelf.put(store, bytes)?, keep: None, kept: shape.rows })
    }

    fn claim<T: Pod>(&mut self) -> &mut [T] {
        let start = self.used;
        self.used += (self.shape.rows * size_of::<T>()).div_ceil(size_of::<u64>());
        self.words.resize(self.words.len().max(self.used), 0);
        &mut cast_slice_mut(&mut self.words[start..self.used])[..self.shape.rows]
    }

    /// Whether every value comes back exactly.
    fn try_integers(&mut self, values: &[f64], scale: f64) -> bool {
        let (integers, inverse) = (self.claim::<i32>(), scale.recip());
        vectorized!(move {
            let mut inexact = 0_u64;
            for (integer, &value) in integers.iter_mut().zip(values) {
                let whole = (value * scale + ROUNDER).to_bits() as i32;
                inexact |=
                    u64::from(!value.is_nan() & ((whole == MISSING) | (unscale(whole, scale, inverse) != value)));
                *integer = if value.is_nan() { MISSING } else { whole };
            }
            inexact == 0
        })
    }
}

/// whole / scale by Markstein's correction step, which is several times faster than dividing.
#[inline(always)]
fn unscale(whole: i32, scale: f64, inverse: f64) -> f64 {
    let guess = f64::from(whole) * inverse;
    (-guess).mul_add(scale, whole.into()).mul_add(inverse, guess)
}

pub enum Picked<'a> {
    Run(Range<usize>),
    Listed(&'a [u32]),
}

impl Picked<'_> {
    /// outᵢ = change(outᵢ, the i-th picked value)
    #[inline(always)]
    fn apply<T: Copy + Default>(&self, values: &[T], out: &mut [f64], change: impl Fn(f64, T) -> f64) {
        match self {
            Self::Run(run) => vectorized!(move for (out, &value) in out.iter_mut().zip(&values[run.clone()]) {
                *out = change(*out, value);
            }),
            // Vector gathers are slower than plain loads, so only the change is vectorised.
            Self::Listed(rows) => vectorized!(move for (out, rows) in out.chunks_mut(64).zip(rows.chunks(64)) {
                let mut picked = [T::default(); 64];
                picked.iter_mut().zip(rows).for_each(|(picked, &row)| *picked = values[row as usize]);
                out.iter_mut().zip(picked).for_each(|(out, value)| *out = change(*out, value));
            }),
        }
    }
}

impl Shape {
    /// Writes the values of one column in the picked rows.
    pub fn unpack(&self, bytes: &[u8], schema: &Schema, column: usize, picked: &Picked, out: &mut [f64]) {
        let field = self.fields[column];
        let mut rest = &bytes[field.offset as usize * size_of::<u64>()..];
        match field.encoding {
            Encoding::Double => picked.apply(self.take(&mut rest), out, |_, value: f64| value),
            Encoding::Scaled(places) => {
                let scale = POWERS_OF_TEN[usize::from(places)];
                let inverse = scale.recip();
                picked.apply(self.take(&mut rest), out, move |_, value: i32| {
                    if value == MISSING { f64::NAN } else { unscale(value, scale, inverse) }
                });
            }
            Encoding::Codes => {
                let recode = &schema.columns[column].recode;
                picked.apply(self.take(&mut rest), out, |_, code: u32| {
                    recode.get(code as usize).copied().unwrap_or(f64::NAN)
                });
            }
            Encoding::Counting => {
                let first = self.first_origin;
                match picked {
                    Picked::Run(run) => vectorized!(
                        out.iter_mut()
                            .zip(run.start as i32..run.end as i32)
                            .for_each(|(out, row)| *out = first + f64::from(row))
                    ),
                    Picked::Listed(rows) => {
                        out.iter_mut().zip(*rows).for_each(|(out, &row)| *out = first + f64::from(row))
                    }
                }
            }
        }
        if field.has_doubts {
            let spelling = schema.spellings[self.source][column];
            let doubts = self.take(&mut rest);
            if spelling.date_order == Some(DateOrder::MonthFirst) {
                picked.apply(doubts, out, |value, doubt: u8| {
                    if doubt == Doubt::DayFirst as u8 { swap_day_and_month(value) } else { value }
                });
            } else if let Some(grouping) = spelling
                .decimal
                .map(|mark| Doubt::from(mark.other()) as u8)
                .filter(|&doubt| memchr::memchr(doubt, doubts).is_some())
            {
                picked.apply(
                    doubts,
                    out,
                    move |value, doubt: u8| if doubt == grouping { regrouped(value) } else { value },
                );
            }
        }
    }

    fn take<'a, T: Pod>(&self, bytes: &mut &'a [u8]) -> &'a [T] {
        let (own, rest) = bytes.split_at((self.rows * size_of::<T>()).next_multiple_of(size_of::<u64>()));
        *bytes = rest;
        &cast_slice(own)[..self.rows]
    }
}
