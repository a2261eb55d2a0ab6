//! Some rows of a model matrix. Terms with many levels are held as one entry a row, not one a column.

use std::ops::Range;

use super::{Columns, vector};

/// Where a [`Block`] keeps each column of the model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Layout {
    /// The model column of each dense column, ascending.
    pub dense: Vec<usize>,
    /// What has been subtracted from each dense column, to keep a large offset from costing digits.
    pub shifts: Vec<f64>,
    /// The model columns of each slot. At most one of them is non-zero in a row.
    pub slots: Vec<Range<usize>>,
    /// Whether the first slot is eliminated first, which costs per level and not per level cubed.
    pub has_lead: bool,
    /// Whether column 0 is all ones.
    pub intercept: bool,
}

impl Layout {
    pub fn dense(columns: usize) -> Self {
        Self { dense: (0..columns).collect(), shifts: vec![0.0; columns], ..Self::default() }
    }

    pub fn columns(&self) -> usize {
        self.dense.len() + self.slots.iter().map(Range::len).sum::<usize>()
    }

    /// The columns that are eliminated first. All others are the *rest*.
    pub fn lead(&self) -> Range<usize> {
        if self.has_lead { self.slots[0].clone() } else { 0..0 }
    }

    /// About how many numbers the cross-product holds.
    pub fn gram_size(&self) -> usize {
        self.columns() * (self.columns() - self.slots.iter().map(Range::len).max().unwrap_or(0) + 1)
    }

    pub fn rest_index(&self, column: usize) -> usize {
        let lead = self.lead();
        if column < lead.start { column } else { column - lead.len() }
    }

    pub fn rest_column(&self, index: usize) -> usize {
        let lead = self.lead();
        if index < lead.start { index } else { index + lead.len() }
    }

    /// Coefficients of the shifted columns and response as those of the unshifted ones.
    pub fn unshift(&self, coefficients: &[f64], response_shift: f64) -> Vec<f64> {
        let mut estimates = coefficients.to_vec();
        estimates[0] +=
            response_shift - self.shifted().map(|(column, shift)| shift * coefficients[column]).sum::<f64>();
        estimates
    }

    /// Each shifted column with its shift.
    pub fn shifted(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.dense.iter().copied().zip(self.shifts.iter().copied()).filter(|&(_, shift)| shift != 0.0)
    }
}

/// For each row, which of a term's columns is non-zero and its value. A row with none holds a zero.
#[derive(Default)]
pub struct Slot {
    pub index: Vec<u32>,
    pub value: Vec<f64>,
}

impl Slot {
    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.index.iter().map(|&index| index as usize).zip(self.value.iter().copied())
    }
}

#[derive(Default)]
pub struct Block {
    /// The dense columns, and after them the response if there is one.
    pub dense: Columns,
    pub slots: Vec<Slot>,
}

impl Block {
    pub fn rows(&self) -> usize {
        self.dense.rows()
    }

    pub fn response(&self) -> &[f64] {
        self.dense.column(self.dense.count() - 1)
    }

    pub fn response_mut(&mut self) -> &mut [f64] {
        self.dense.column_mut(self.dense.count() - 1)
    }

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
        for (index, &column) in layout.dense.iter().enumerate() {
            vector::add_scaled(out, coefficients[column], self.dense.column(index));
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
