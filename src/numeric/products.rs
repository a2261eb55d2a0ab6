//! The columns of a block together with their squares and cross products. A slot times anything is a slot.

use std::ops::Range;

use super::{Block, Layout, Slot, vector};

#[derive(Clone, Copy)]
enum Partner {
    Dense(usize),
    /// The slot's own values.
    Itself,
    Slot(usize),
}

/// Which pairs of columns are multiplied, and the layout of the result.
pub struct Products {
    pub layout: Layout,
    dense: Vec<(usize, usize)>,
    slots: Vec<(usize, Partner)>,
    levels: Vec<usize>,
    /// For each dense column and slot, a power of two that keeps products of extreme units from overflowing.
    dense_units: Vec<f64>,
    slot_units: Vec<f64>,
}

impl Products {
    /// `source` has an intercept, and `sample` shows the size of its values. Within each of the ascending
    /// `indicators`, a product is zero or the column itself, and is not made. The error is a count above `most`.
    pub fn new(source: &Layout, indicators: &[Range<usize>], sample: &Block, most: usize) -> Result<Self, usize> {
        let width = source.dense.len();
        let levels: Vec<_> = source.slots.iter().map(Range::len).collect();
        let group_of = |column: usize| {
            indicators
                .get(indicators.partition_point(|columns| columns.end <= column))
                .filter(|columns| columns.contains(&column))
        };
        let partners = |left: usize| {
            let first = group_of(source.dense[left]).map_or(source.dense[left], |columns| columns.end);
            source.dense.partition_point(|&column| column < first)..width
        };
        let slot_pairs = || {
            source.slots.iter().enumerate().flat_map(|(slot, columns)| {
                let square = group_of(columns.start).is_none().then_some(Partner::Itself);
                let later = (slot + 1..source.slots.len()).map(Partner::Slot);
                (0..width).map(Partner::Dense).chain(square).chain(later).map(move |partner| (slot, partner))
            })
        };
        let length = |&(slot, partner): &(usize, Partner)| match partner {
            Partner::Slot(other) => levels[slot] * levels[other],
            Partner::Dense(_) | Partner::Itself => levels[slot],
        };
        let dense_count: usize = (0..width).map(|left| partners(left).len()).sum();
        let count = dense_count + slot_pairs().map(|pair| length(&pair)).sum::<usize>();
        if count > most {
            return Err(count);
        }

        let slots: Vec<_> = slot_pairs().collect();
        let mut layout = Layout::dense(dense_count);
        for pair in &slots {
            let start = layout.columns();
            layout.slots.push(start..start + length(pair));
        }
        Ok(Self {
            layout,
            dense: (0..width).flat_map(|left| partners(left).map(move |right| (left, right))).collect(),
            slots,
            levels,
            dense_units: [1.0].into_iter().chain((1..width).map(|index| unit(sample.dense.column(index)))).collect(),
            slot_units: sample.slots.iter().map(|slot| unit(&slot.value)).collect(),
        })
    }

    /// Makes `out` the products of `source`, with the same response.
    pub fn fill(&self, source: &Block, out: &mut Block) {
        let dense = |index: usize| (source.dense.column(index), self.dense_units[index]);
        let values = |slot: usize| (&source.slots[slot].value[..], self.slot_units[slot]);
        out.dense.reshape(source.rows(), self.dense.len() + 1);
        out.response_mut().copy_from_slice(source.response());
        for (place, &(left, right)) in self.dense.iter().enumerate() {
            multiply(dense(left), dense(right), out.dense.column_mut(place));
        }
        out.slots.resize_with(self.slots.len(), Slot::default);
        for (out, &(slot, partner)) in out.slots.iter_mut().zip(&self.slots) {
            out.index.clone_from(&source.slots[slot].index);
            out.value.resize(source.slots[slot].value.len(), 0.0);
            let factor = match partner {
                Partner::Dense(index) => dense(index),
                Partner::Itself => values(slot),
                Partner::Slot(other) => {
                    let stride = self.levels[slot] as u32;
                    for (index, other_index) in out.index.iter_mut().zip(&source.slots[other].index) {
                        *index += stride * other_index;
                    }
                    values(other)
                }
            };
            multiply(values(slot), factor, &mut out.value);
        }
    }
}

fn unit(values: &[f64]) -> f64 {
    let power = vector::dot(values, values).sqrt().log2().round();
    if power.is_finite() { (-power).exp2() } else { 1.0 }
}

fn multiply((left, left_unit): (&[f64], f64), (right, right_unit): (&[f64], f64), out: &mut [f64]) {
    out.copy_from_slice(left);
    vector::combine(out, right, move |left, right| (left * left_unit) * (right * right_unit));
}
