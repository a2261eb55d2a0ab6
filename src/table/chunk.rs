//! Parsed rows at rest. Numbers with few digits are kept as integers of one to four bytes, which give
//! back the very same doubles. Fresh memory is slow to come by, so this also saves time.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{Origin, Renumbering, Schema};
use crate::diagnostic::Result;
use crate::numeric::vector::{ROUNDER, TWO_TO_52};
use crate::numeric::vectorized;
use crate::runtime::{Store, StoreWriter, Stored, prefetch};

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
enum Width {
    One = 1,
    Two,
    Three,
    Four,
}

impl Width {
    /// The least integer stands for a missing value.
    #[inline(always)]
    const fn missing(self) -> i32 {
        -1 << (8 * self as u32 - 1)
    }

    /// The bytes that a row takes in each run.
    const fn parts(self) -> &'static [usize] {
        match self {
            Self::One => &[1],
            Self::Two => &[2],
            Self::Three => &[2, 1],
            Self::Four => &[4],
        }
    }
}

#[derive(Clone, Copy)]
enum Encoding {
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
struct Field {
    encoding: Encoding,
    /// Listed flags follow the values.
    doubts: Doubts<()>,
    /// In words.
    offset: u32,
}

/// How to read a chunk's bytes. The last field is each row's origin.
#[derive(Clone, Default)]
pub(super) struct Shape {
    pub rows: usize,
    source: usize,
    first_origin: f64,
    fields: Vec<Field>,
}

impl Shape {
    /// Of a run that has `size` bytes for each row, and is padded to whole words.
    fn run_bytes(&self, size: usize) -> usize {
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

/// Packs one chunk after another: each column in the order of the schema, and last the origins.
#[derive(Default)]
pub struct Packer {
    shape: Shape,
    words: Vec<u64>,
    integers: Vec<i32>,
    used: usize,
}

impl Packer {
    /// Begins a chunk of so many rows, from the input at the place `source`.
    pub fn start(&mut self, rows: usize, source: usize) {
        self.shape.fields.clear();
        (self.shape.rows, self.shape.source, self.used) = (rows, source, 0);
    }

    /// The numbers that it has room for, however they are packed.
    pub(super) fn room(&self) -> usize {
        self.words.len()
    }

    /// `places` is how many decimals to try packing the values with. NaN is missing.
    pub fn push_numbers(&mut self, values: &[f64], places: u8, doubts: Doubts<&[u8]>) {
        let offset = self.used as u32;
        let scale = POWERS_OF_TEN.get(usize::from(places)).filter(|_| places <= 9);
        let encoding = match scale.and_then(|&scale| self.try_integers(values, scale)) {
            Some((width, has_missing)) => Encoding::Scaled { places, width, has_missing },
            None => {
                self.claim().copy_from_slice(values);
                Encoding::Double
            }
        };
        let doubts = match doubts {
            Doubts::None => Doubts::None,
            Doubts::Implied(flag) => Doubts::Implied(flag),
            Doubts::Listed(flags) => {
                self.claim().copy_from_slice(flags);
                Doubts::Listed(())
            }
        };
        self.shape.fields.push(Field { encoding, doubts, offset });
    }

    /// Numbers that are not worth packing, as they are few or soon used up.
    pub(super) fn push_doubles(&mut self, values: &[f64]) {
        self.shape.fields.push(Field { encoding: Encoding::Double, doubts: Doubts::None, offset: self.used as u32 });
        self.claim().copy_from_slice(values);
    }

    /// Each code is a place in the column's `recode`, or NaN for a missing label.
    ///
    /// # Panics
    /// If one is not a whole number under 2³¹.
    pub fn push_codes(&mut self, codes: &[f64]) {
        self.push_integers(codes, Encoding::Codes);
    }

    /// The same for places in the column's `renumber`.
    pub fn push_numbered(&mut self, numbers: &[f64]) {
        self.push_integers(numbers, Encoding::Numbered);
    }

    fn push_integers(&mut self, codes: &[f64], encoding: fn(Width) -> Encoding) {
        let offset = self.used as u32;
        let (width, _) = self.try_integers(codes, 1.0).expect("codes are under 2³¹");
        self.shape.fields.push(Field { encoding: encoding(width), doubts: Doubts::None, offset });
    }

    /// The origins of rows that are on consecutive lines.
    pub fn push_counting(&mut self, first: Origin) {
        self.shape.first_origin = first.value();
        self.shape.fields.push(Field { encoding: Encoding::Counting, doubts: Doubts::None, offset: 0 });
    }

    pub(super) fn packed(&self) -> Packed<'_> {
        Packed { shape: &self.shape, bytes: cast_slice(&self.words[..self.used]) }
    }

    /// The finished chunk, with all its rows.
    pub fn store(&self, store: &Arc<Store>, writer: &mut StoreWriter) -> Result<Chunk> {
        let Packed { shape, bytes } = self.packed();
        Ok(Chunk { shape: Arc::new(shape.clone()), data: writer.put(store, bytes)?, keep: None, kept: shape.rows })
    }

    fn claim<T: Pod>(&mut self) -> &mut [T] {
        let start = self.used;
        self.used += self.shape.run_bytes(size_of::<T>()) / size_of::<u64>();
        self.words.resize(self.words.len().max(self.used), 0);
        &mut cast_slice_mut(&mut self.words[start..self.used])[..self.shape.rows]
    }

    /// Writes nothing unless every value comes back exactly. Also says whether any is missing.
    fn try_integers(&mut self, values: &[f64], scale: f64) -> Option<(Width, bool)> {
        let mut integers = std::mem::take(&mut self.integers);
        integers.resize(values.len(), 0);
        let (out, inverse) = (&mut integers[..], scale.recip());
        // Every bit of any magnitude, or all bits if a value is inexact.
        let (magnitudes, missing) = vectorized!(move {
            let mut missing = 0_u64;
            let mut magnitudes = 0_u64;
            for (integer, &value) in out.iter_mut().zip(values) {
                let rounded = value.mul_add(scale, ROUNDER);
                let whole = rounded - ROUNDER;
                let is_missing = if value.is_nan() { u64::MAX } else { 0 };
                let is_inexact = if unscale(whole, scale, inverse) == value { 0 } else { u64::MAX };
                magnitudes |= ((whole.abs() + TWO_TO_52).to_bits() | is_inexact) & !is_missing;
                missing |= is_missing;
                *integer = (rounded.to_bits() & !is_missing | Width::Four.missing() as u64 & is_missing) as i32;
            }
            ((magnitudes | TWO_TO_52.to_bits()) - TWO_TO_52.to_bits(), missing != 0)
        });
        let width = [Width::One, Width::Two, Width::Three, Width::Four]
            .into_iter()
            .find(|width| magnitudes < width.missing().unsigned_abs().into());
        match width {
            Some(Width::One) => self.narrow(&integers, |integer| integer.max(Width::One.missing()) as i8),
            Some(Width::Two) => self.narrow(&integers, |integer| integer.max(Width::Two.missing()) as i16),
            Some(Width::Three) => {
                self.narrow(&integers, |integer| integer as u16);
                self.narrow(&integers, |integer| (integer.max(Width::Three.missing()) >> 16) as i8);
            }
            Some(Width::Four) => self.claim().copy_from_slice(&integers),
            None => {}
        }
        self.integers = integers;
        width.map(|width| (width, missing))
    }

    fn narrow<T: Pod>(&mut self, integers: &[i32], part: impl Fn(i32) -> T) {
        let out = self.claim();
        vectorized!(move out.iter_mut().zip(integers).for_each(|(out, &integer)| *out = part(integer)));
    }
}

/// whole / scale by Markstein's correction step, which is several times faster than dividing.
#[inline(always)]
fn unscale(whole: f64, scale: f64, inverse: f64) -> f64 {
    let guess = whole * inverse;
    (-guess).mul_add(scale, whole).mul_add(inverse, guess)
}

/// From a code to its entry in `places`. That of a missing label is negative, and so beyond them.
#[inline(always)]
fn looked_up(places: &[f64]) -> impl Fn(i32) -> f64 {
    |code| places.get(code as u32 as usize).copied().unwrap_or(f64::NAN)
}

/// Some of a chunk's rows.
pub(super) enum Picked<'a> {
    Run(Range<usize>),
    Listed(&'a [u32]),
}

impl Picked<'_> {
    /// outᵢ = change(outᵢ, the i-th picked value)
    #[inline(always)]
    fn apply<T: Copy + Default>(&self, values: &[T], out: &mut [f64], change: impl Fn(f64, T) -> f64) {
        self.apply_joined((values, values), |value, _| value, out, change);
    }

    /// The same for values that `join` makes of two parts.
    #[inline(always)]
    fn apply_joined<Low: Copy, High: Copy, T: Copy + Default>(
        &self,
        (lows, highs): (&[Low], &[High]),
        join: impl Fn(Low, High) -> T,
        out: &mut [f64],
        change: impl Fn(f64, T) -> f64,
    ) {
        let highs = &highs[..lows.len()];
        match self {
            Self::Run(run) => {
                let parts = lows[run.clone()].iter().zip(&highs[run.clone()]);
                vectorized!(move for (out, (&low, &high)) in out.iter_mut().zip(parts) {
                    *out = change(*out, join(low, high));
                })
            }
            // Vector gathers are slower than plain loads, so only the change is vectorised.
            Self::Listed(rows) => vectorized!(move for (out, rows) in out.chunks_mut(64).zip(rows.chunks(64)) {
                let mut picked = [T::default(); 64];
                for (picked, &row) in picked.iter_mut().zip(rows) {
                    *picked = join(lows[row as usize], highs[row as usize]);
                }
                out.iter_mut().zip(picked).for_each(|(out, value)| *out = change(*out, value));
            }),
        }
    }
}

/// A chunk whose bytes are at hand.
#[derive(Clone, Copy)]
pub(super) struct Packed<'a> {
    pub shape: &'a Shape,
    pub bytes: &'a [u8],
}

impl Packed<'_> {
    /// Writes the values of one column in the picked rows.
    pub fn unpack(self, schema: &Schema, column: usize, picked: &Picked, out: &mut [f64]) {
        let field = self.shape.fields[column];
        let mut rest = &self.bytes[field.offset as usize * size_of::<u64>()..];
        match field.encoding {
            Encoding::Double => picked.apply(self.take(&mut rest), out, |_, value: f64| value),
            Encoding::Scaled { places, width, has_missing } => {
                let (scale, missing) = (POWERS_OF_TEN[usize::from(places)], width.missing());
                let inverse = scale.recip();
                match has_missing {
                    true => self.widen(&mut rest, width, picked, out, move |value| {
                        if value == missing { f64::NAN } else { unscale(value.into(), scale, inverse) }
                    }),
                    false => {
                        self.widen(&mut rest, width, picked, out, move |value| unscale(value.into(), scale, inverse))
                    }
                }
            }
            Encoding::Codes(width) => {
                self.widen(&mut rest, width, picked, out, looked_up(&schema.columns[column].recode))
            }
            Encoding::Numbered(width) => match schema.columns[column].renumber {
                Renumbering::Listed(ref places) => self.widen(&mut rest, width, picked, out, looked_up(places)),
                Renumbering::Shifted(shift) => self.widen(&mut rest, width, picked, out, move |number| {
                    if number < 0 { f64::NAN } else { f64::from(number) + shift }
                }),
            },
            Encoding::Counting => {
                let first = self.shape.first_origin;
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
        match (field.doubts, schema.rereading(self.shape.source, column)) {
            (Doubts::Implied(flag), Some(rereading)) if flag == rereading.flag => (rereading.implied)(out),
            (Doubts::Listed(()), Some(Rereading { flag, listed, .. })) => {
                picked.apply(
                    self.take(&mut rest),
                    out,
                    move |value, actual: u8| if actual == flag { listed(value) } else { value },
                );
            }
            _ => {}
        }
    }

    /// Starts to fetch what [`Self::unpack`] will need. Each field is too short a run for the processor to foresee.
    pub fn prefetch(self, column: usize, picked: &Picked) {
        let Picked::Run(run) = picked else { return };
        let field = self.shape.fields[column];
        let sizes: &[usize] = match field.encoding {
            Encoding::Double => &[size_of::<f64>()],
            Encoding::Counting => &[],
            Encoding::Scaled { width, .. } | Encoding::Codes(width) | Encoding::Numbered(width) => width.parts(),
        };
        let mut start = field.offset as usize * size_of::<u64>();
        for size in sizes {
            prefetch(&self.bytes[start..][run.start * size..run.end * size]);
            start += self.shape.run_bytes(*size);
        }
    }

    #[inline(always)]
    fn widen(&self, bytes: &mut &[u8], width: Width, picked: &Picked, out: &mut [f64], value: impl Fn(i32) -> f64) {
        match width {
            Width::One => picked.apply(self.take(bytes), out, move |_, integer: i8| value(integer.into())),
            Width::Two => picked.apply(self.take(bytes), out, move |_, integer: i16| value(integer.into())),
            Width::Three => {
                let join = |low: u16, high: i8| i32::from(high) << 16 | i32::from(low);
                picked.apply_joined((self.take(bytes), self.take(bytes)), join, out, move |_, integer| value(integer));
            }
            Width::Four => picked.apply(self.take(bytes), out, move |_, integer: i32| value(integer)),
        }
    }

    fn take<'a, T: Pod>(&self, bytes: &mut &'a [u8]) -> &'a [T] {
        let (of_field, rest) = bytes.split_at(self.shape.run_bytes(size_of::<T>()));
        *bytes = rest;
        &cast_slice(of_field)[..self.shape.rows]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]
        #[test]
        fn numbers_of_every_width_come_back_bit_for_bit(
            bits in 1_u32..34,
            places in 0_u8..6,
            shares in prop::collection::vec(prop_oneof![-1.0..1.0, Just(-1.0), Just(1.0), Just(f64::NAN)], 1..70),
            is_below_edge: bool,
        ) {
            let largest = 2_f64.powi(bits as i32) - f64::from(is_below_edge);
            let value = |share: &f64| (share * largest).round() / POWERS_OF_TEN[usize::from(places)] + 0.0;
            let (values, mut packer): (Vec<_>, _) = (shares.iter().map(value).collect(), Packer::default());
            packer.start(values.len(), 0);
            packer.push_numbers(&values, places, Doubts::None);
            let packed = packer.packed();
            let most = if is_below_edge && bits < 32 { bits as usize / 8 + 1 } else { 8 };
            prop_assert!(packed.bytes.len() < most * values.len() + 16);
            for picked in [Picked::Run(0..values.len()), Picked::Listed(&(0..values.len() as u32).collect::<Vec<_>>())] {
                let mut found = vec![0.0; values.len()];
                packed.unpack(&Schema::default(), 0, &picked, &mut found);
                prop_assert_eq!(format!("{found:?}"), format!("{values:?}"));
            }
        }
    }
}
