//! From columns of doubles to a chunk.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Origin;
use super::chunk::{Chunk, Doubts, Encoding, Field, POWERS_OF_TEN, Shape, Width, unscale};
use super::unpack::Packed;
use crate::diagnostic::Result;
use crate::numeric::vector::{ROUNDER, TWO_TO_52};
use crate::numeric::vectorized;
use crate::runtime::{Store, StoreWriter};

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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::table::Schema;
    use crate::table::unpack::Picked;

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
