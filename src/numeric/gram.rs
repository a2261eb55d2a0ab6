//! The cross-product [X y]ᵀ[X y], summed block by block in either precision.

use super::Frequencies;
use super::{Block, Bordered, Layout, Scalar, vectorized};

/// Only the parts that can be non-zero are kept: two columns of one slot never meet in a row.
#[derive(Clone)]
pub struct Gram<T> {
    width: usize,
    dense: Vec<T>,
    slots: Vec<SlotSums<T>>,
}

#[derive(Clone)]
struct SlotSums<T> {
    squares: Vec<T>,
    /// For each dense column, its product with each of this slot's columns.
    with_dense: Vec<T>,
    /// For each later slot, a matrix with a row for each of this slot's columns.
    with_later: Vec<Vec<T>>,
}

impl<T: Scalar> Gram<T> {
    /// For blocks that have `extra` dense columns after the model's: 1 for a response, or 0.
    pub fn new(layout: &Layout, extra: usize) -> Self {
        let width = layout.dense.len() + extra;
        let zeros = |length: usize| vec![T::default(); length];
        let slots = layout.slots.iter().enumerate().map(|(index, slot)| SlotSums {
            squares: zeros(slot.len()),
            with_dense: zeros(slot.len() * width),
            with_later: layout.slots[index + 1..].iter().map(|later| zeros(slot.len() * later.len())).collect(),
        });
        Self { width, dense: zeros(width * width), slots: slots.collect() }
    }

    /// Adds the rows of `block`, which has the layout that this was made for.
    pub fn add(&mut self, block: &Block) {
        T::add_cross_product(&mut self.dense, &block.dense);
        vectorized!(for (position, (sums, slot)) in self.slots.iter_mut().zip(&block.slots).enumerate() {
            let levels = sums.squares.len();
            let scatter = |sums: &mut [T], other: &[f64]| {
                for ((index, value), &other) in slot.entries().zip(other) {
                    sums[index] = sums[index] + T::product(value, other);
                }
            };
            scatter(&mut sums.squares, &slot.value);
            for (column, sums) in sums.with_dense.chunks_exact_mut(levels).enumerate() {
                scatter(sums, block.dense.column(column));
            }
            for (sums, later) in sums.with_later.iter_mut().zip(&block.slots[position + 1..]) {
                let later_levels = sums.len() / levels;
                for ((index, value), (later_index, later_value)) in slot.entries().zip(later.entries()) {
                    let sum = &mut sums[index * later_levels + later_index];
                    *sum = *sum + T::product(value, later_value);
                }
            }
        })
    }

    /// The same for rows that have `frequencies`.
    pub fn add_repeated(&mut self, block: &Block, frequencies: Frequencies) {
        self.add(frequencies.repeated(block, &mut Block::default()));
    }

    /// Adds the rows that `other` has seen.
    pub fn merge(&mut self, other: Self) {
        let add = |sums: &mut [T], others: &[T]| {
            for (sum, &other) in sums.iter_mut().zip(others) {
                *sum = *sum + other;
            }
        };
        add(&mut self.dense, &other.dense);
        for (slot, other) in self.slots.iter_mut().zip(other.slots) {
            add(&mut slot.squares, &other.squares);
            add(&mut slot.with_dense, &other.with_dense);
            for (sums, others) in slot.with_later.iter_mut().zip(other.with_later) {
                add(sums, &others);
            }
        }
    }

    /// The whole symmetric matrix, with the extra columns last.
    pub fn assemble(&self, layout: &Layout) -> Bordered<T> {
        let partition = layout.partition();
        let extra = layout.columns()..layout.columns() + self.width - layout.dense.len();
        let mut matrix = Bordered::zeros(partition, extra.end - partition.levels);
        let dense: Vec<_> = layout.dense.iter().copied().chain(extra).collect();
        for j in 0..self.width {
            for i in j..self.width {
                matrix.set(dense[i], dense[j], self.dense[j * self.width + i]);
            }
        }
        for (position, (sums, slot)) in self.slots.iter().zip(&layout.slots).enumerate() {
            for (level, column) in slot.clone().enumerate() {
                matrix.set(column, column, sums.squares[level]);
                for (j, &other) in dense.iter().enumerate() {
                    matrix.set(column, other, sums.with_dense[j * slot.len() + level]);
                }
                for (sums, later) in sums.with_later.iter().zip(&layout.slots[position + 1..]) {
                    for (other, &sum) in later.clone().zip(&sums[level * later.len()..]) {
                        matrix.set(column, other, sum);
                    }
                }
            }
        }
        matrix
    }
}
