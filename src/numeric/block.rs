//! Some rows of a model matrix. Terms with many levels are held as one entry a row, not one a column.

use std::ops::Range;

use super::bordered::Partition;
use super::{Columns, vector};

/// Where a [`Block`] keeps each column of the model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Layout {
    /// The model column of each dense column, ascending.
    pub dense: Vec<usize>,
    /// The model columns of each slot. At most one of them is non-zero in a row.
    pub slots: Vec<Range<usize>>,
    /// For each column, how many times centring has enlarged its rounding error as a share of it. Empty is all ones.
    pub magnifications: Vec<f64>,
}

impl Layout {
    /// Of that many columns, none in a slot.
    pub fn dense(columns: usize) -> Self {
        Self { dense: (0..columns).collect(), ..Self::default() }
    }

    pub fn columns(&self) -> usize {
        self.dense.len() + self.slots.iter().map(Range::len).sum::<usize>()
    }

    /// The longest slot is the one that is eliminated first.
    pub(super) fn partition(&self) -> Partition {
        let longest = self.slots.iter().max_by_key(|slot| slot.len());
        longest.map_or_default(|slot| Partition { first_level: slot.start, levels: slot.len() })
    }

    /// About how many numbers the cross-product holds.
    pub fn gram_size(&self) -> usize {
        self.columns() * (self.columns() - self.partition().levels + 1)
    }
}

/// For each row, which of a term's columns is non-zero and its value. A row with none holds a zero.
#[derive(Clone, Default)]
pub struct Slot {
    pub index: Vec<u32>,
    pub value: Vec<f64>,
}

impl Slot {
    /// Each row's place among the term's columns, and its value there.
    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.index.iter().map(|&index| index as usize).zip(self.value.iter().copied())
    }
}

/// Some rows of a model matrix, whose columns lie as a [`Layout`] says.
#[derive(Clone, Default)]
pub struct Block {
    /// The dense columns, and after them the response if there is one.
    pub dense: Columns,
    pub slots: Vec<Slot>,
}

impl Block {
    pub fn rows(&self) -> usize {
        self.dense.rows()
    }

    /// The last dense column, so the block must have been filled with a response.
    pub fn response(&self) -> &[f64] {
        self.dense.column(self.dense.count() - 1)
    }

    pub fn response_mut(&mut self) -> &mut [f64] {
        self.dense.column_mut(self.dense.count() - 1)
    }

    /// Makes this a copy of `other`, in the memory that it has.
    pub fn copy_from(&mut self, other: &Self) {
        self.dense.reshape(other.rows(), other.dense.count());
        for index in 0..other.dense.count() {
            self.dense.column_mut(index).copy_from_slice(other.dense.column(index));
        }
        self.slots.clone_from(&other.slots);
    }

    /// Makes this the listed rows of `source`, which are in ascending order.
    pub fn gather(&mut self, source: &Self, rows: &[u32]) {
        self.dense.gather(&source.dense, rows);
        self.slots.resize_with(source.slots.len(), Slot::default);
        for (slot, from) in self.slots.iter_mut().zip(&source.slots) {
            slot.index.splice(.., rows.iter().map(|&row| from.index[row as usize]));
            slot.value.splice(.., rows.iter().map(|&row| from.value[row as usize]));
        }
    }

    /// The model column and value of each entry that is held for a `row`.
    pub fn entries<'a>(&'a self, layout: &'a Layout, row: usize) -> impl Iterator<Item = (usize, f64)> + 'a {
        let dense =
            layout.dense.iter().enumerate().map(move |(index, &column)| (column, self.dense.column(index)[row]));
        let slots = self.slots.iter().zip(&layout.slots);
        dense.chain(slots.map(move |(slot, columns)| (columns.start + slot.index[row] as usize, slot.value[row])))
    }

    /// The size of each entry.
    pub fn absolute(&self) -> Self {
        let mut sizes = Self::default();
        sizes.copy_from(self);
        (0..sizes.dense.count()).for_each(|index| vector::map(sizes.dense.column_mut(index), f64::abs));
        sizes.slots.iter_mut().for_each(|slot| vector::map(&mut slot.value, f64::abs));
        sizes
    }

    /// Multiplies each row, with its response, by its entry in `factors`.
    pub fn scale_rows(&mut self, factors: &[f64]) {
        for index in 0..self.dense.count() {
            vector::multiply(self.dense.column_mut(index), factors);
        }
        for slot in &mut self.slots {
            vector::multiply(&mut slot.value, factors);
        }
    }

    /// out = offset + X · coefficients
    pub fn combine(&self, layout: &Layout, coefficients: &[f64], offset: f64, out: &mut Vec<f64>) {
        out.clear();
        out.resize(self.rows(), 0.0);
        let term = |index: usize| (coefficients[layout.dense[index]], self.dense.column(index));
        let in_fours = layout.dense.len() / 4 * 4;
        for first in (0..in_fours).step_by(4) {
            vector::add_scaled_each(out, std::array::from_fn(|place| term(first + place)));
        }
        for (coefficient, column) in (in_fours..layout.dense.len()).map(term) {
            vector::add_scaled(out, coefficient, column);
        }
        for (slot, columns) in self.slots.iter().zip(&layout.slots) {
            let coefficients = &coefficients[columns.clone()];
            for (sum, (index, value)) in out.iter_mut().zip(slot.entries()) {
                *sum += coefficients[index] * value;
            }
        }
        if offset != 0.0 {
            vector::map(out, |value| value + offset);
        }
    }

    /// out = y − X · coefficients
    pub fn residuals(&self, layout: &Layout, coefficients: &[f64], out: &mut Vec<f64>) {
        self.combine(layout, coefficients, 0.0, out);
        vector::combine(out, self.response(), |fitted, y| y - fitted);
    }

    /// Each row's sum of squares: for rows of XW, the leverage.
    pub fn row_squares(&self, out: &mut Vec<f64>) {
        self.row_squares_within(self.dense.count(), out);
    }

    /// The same over the slots and so many of the dense columns.
    pub(super) fn row_squares_within(&self, dense_columns: usize, out: &mut Vec<f64>) {
        out.clear();
        out.resize(self.rows(), 0.0);
        let dense = (0..dense_columns).map(|index| self.dense.column(index));
        for column in dense.chain(self.slots.iter().map(|slot| &slot.value[..])) {
            vector::combine(out, column, |sum, value| value.mul_add(value, sum));
        }
    }

    /// sums += Xᵀ · values
    pub fn add_products(&self, layout: &Layout, values: &[f64], sums: &mut [f64]) {
        for (index, &column) in layout.dense.iter().enumerate() {
            sums[column] += vector::dot(self.dense.column(index), values);
        }
        for (slot, columns) in self.slots.iter().zip(&layout.slots) {
            let sums = &mut sums[columns.clone()];
            for ((index, x), value) in slot.entries().zip(values) {
                sums[index] += x * value;
            }
        }
    }
}
