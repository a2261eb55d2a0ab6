//! The columns that are solved together.

use std::ops::Index;

/// So many fill a vector register.
pub const WIDTH: usize = 4;

/// One number for each column. Tables of these are read in no order, so none may lie across two cache lines.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Quartet(pub [f64; WIDTH]);

impl Quartet {
    pub const ZERO: Self = Self::all(0.0);

    pub const fn all(value: f64) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    pub fn from_fn(value: impl FnMut(usize) -> f64) -> Self {
        Self(std::array::from_fn(value))
    }

    #[inline(always)]
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self::from_fn(|lane| change(self[lane]))
    }

    /// self += factor · other
    #[inline(always)]
    pub fn add_scaled(&mut self, factor: f64, other: Self) {
        *self = Self::from_fn(|lane| self[lane] + factor * other[lane]);
    }
}

/// target += factors · other, with a factor for each lane.
pub fn add_multiples(target: &mut [Quartet], factors: Quartet, other: &[Quartet]) {
    for (target, other) in target.iter_mut().zip(other) {
        *target = Quartet::from_fn(|lane| target[lane] + factors[lane] * other[lane]);
    }
}

impl Index<usize> for Quartet {
    type Output = f64;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f64 {
        &self.0[lane]
    }
}
