//! How many observations each of some rows stands for, and sums over those observations.

use super::{Block, Layout, Moments, vector};

/// Whatever is true of a row is true of each of its copies, so only sums over rows need to know of these.
#[derive(Clone, Copy)]
pub enum Frequencies<'a> {
    /// Every row stands for itself.
    Once,
    Each(&'a [f64]),
}

impl<'a> Frequencies<'a> {
    pub fn each(self) -> Option<&'a [f64]> {
        if let Self::Each(frequencies) = self { Some(frequencies) } else { None }
    }

    pub fn of(self, row: usize) -> f64 {
        self.each().map_or(1.0, |frequencies| frequencies[row])
    }

    /// The observations in all of so many `rows`.
    pub fn total(self, rows: usize) -> f64 {
        self.each().map_or(rows as f64, |frequencies| vector::sum_of(frequencies, |frequency| frequency))
    }

    /// Σ term(value) over the observations.
    #[inline(always)]
    pub fn sum_of(self, values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
        match self {
            Self::Once => vector::sum_of(values, term),
            Self::Each(frequencies) => vector::sum_pairs(values, frequencies, move |value, count| count * term(value)),
        }
    }

    pub fn sum(self, values: &[f64]) -> f64 {
        self.sum_of(values, |value| value)
    }

    pub fn sum_of_squares(self, values: &[f64]) -> f64 {
        self.sum_of(values, |value| value * value)
    }

    /// Σ ln(value), for positive normal numbers.
    pub fn sum_of_logs(self, values: &[f64]) -> f64 {
        if self.each().is_none() {
            return vector::sum_of_logs(values);
        }
        let mut logs = values.to_vec();
        vector::ln(&mut logs);
        self.sum(&logs)
    }

    pub fn moments(self, values: &[f64]) -> Moments {
        Moments::weighted(values, self.each())
    }

    /// Multiplies each of `values` by its row's frequency, so that a plain sum of them is over the observations.
    pub fn repeat(self, values: &mut [f64]) {
        if let Self::Each(frequencies) = self {
            vector::multiply(values, frequencies);
        }
    }

    /// The same for a sum of squares or products: by the root of the frequency.
    pub fn repeat_squared(self, values: &mut [f64]) {
        if let Self::Each(frequencies) = self {
            vector::combine(values, frequencies, |value, count| value * count.sqrt());
        }
    }

    /// `block` with the cross-product of its observations. `buffer` holds it unless each row counts once.
    pub fn repeated<'b>(self, block: &'b Block, buffer: &'b mut Block) -> &'b Block {
        let Self::Each(frequencies) = self else { return block };
        let mut roots = frequencies.to_vec();
        vector::map(&mut roots, f64::sqrt);
        buffer.copy_from(block);
        buffer.scale_rows(&roots);
        buffer
    }

    /// sums += Xᵀ · values, over the observations.
    pub fn add_products(self, x: &Block, layout: &Layout, values: &[f64], sums: &mut [f64]) {
        if self.each().is_none() {
            return x.add_products(layout, values, sums);
        }
        let mut repeated = values.to_vec();
        self.repeat(&mut repeated);
        x.add_products(layout, &repeated, sums);
    }
}
