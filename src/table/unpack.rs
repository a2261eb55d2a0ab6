//! From a chunk's bytes back to columns of doubles.

use std::ops::Range;

use bytemuck::{Pod, cast_slice};

use super::chunk::{Doubts, Encoding, POWERS_OF_TEN, Rereading, Shape, Width, unscale};
use super::{Renumbering, Schema};
use crate::numeric::vectorized;
use crate::runtime::prefetch;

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
