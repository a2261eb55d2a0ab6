//! The cross-product [X y]ᵀ[X y], summed block by block in single or double-double precision.

use std::ops::Add;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, MatMut, Par};

use super::{Arrow, Block, Columns, DoubleDouble, Layout, vectorized};

/// A precision in which products can be summed.
pub trait Scalar: Copy + Default + Add<Output = Self> + Send {
    fn product(a: f64, b: f64) -> Self;

    /// Adds `columnsᵀ · columns` to the lower triangle of the column-major `sums`.
    fn add_cross_product(sums: &mut [Self], columns: &Columns);
}

impl Scalar for f64 {
    #[inline(always)]
    fn product(a: f64, b: f64) -> Self {
        a * b
    }

    fn add_cross_product(sums: &mut [Self], columns: &Columns) {
        use BlockStructure::{Rectangular, TriangularLower};
        let sums = MatMut::from_column_major_slice_mut(sums, columns.count(), columns.count());
        let x = columns.as_matrix();
        matmul(sums, TriangularLower, Accum::Add, x.transpose(), Rectangular, x, Rectangular, 1.0, Par::Seq);
    }
}

impl Scalar for DoubleDouble {
    #[inline(always)]
    fn product(a: f64, b: f64) -> Self {
        Self::product(a, b)
    }

    fn add_cross_product(sums: &mut [Self], columns: &Columns) {
        let count = columns.count();
        vectorized!(for j in 0..count {
            for i in j..count {
                sums[j * count + i] = sums[j * count + i] + exact_dot(columns.column(i), columns.column(j));
            }
        })
    }
}

/// Dot2 of Ogita, Rump and Oishi (2005), in lanes.
#[inline(always)]
fn exact_dot(a: &[f64], b: &[f64]) -> DoubleDouble {
    const LANES: usize = 8;
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
    let mut add = |a: &[f64; LANES], b: &[f64; LANES]| {
        for lane in 0..LANES {
            let product = DoubleDouble::product(a[lane], b[lane]);
            let sum = DoubleDouble::sum(high[lane], product.high);
            high[lane] = sum.high;
            low[lane] += sum.low + product.low;
        }
    };
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        add(a, b);
    }
    let padded = |rest: &[f64]| std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0));
    add(&padded(a_rest), &padded(b_rest));
    // Kept opaque so that the compiler vectorises the loop above by lane, not by this tree.
    let (high, low) = std::hint::black_box((high, low));
    let lane = |lane: usize| DoubleDouble { high: high[lane], low: low[lane] };
    ((lane(0) + lane(1)) + (lane(2) + lane(3))) + ((lane(4) + lane(5)) + (lane(6) + lane(7)))
}

/// Only the parts that can be non-zero are kept: two columns of one slot never meet in a row.
pub struct Gram<T> {
    width: usize,
    dense: Vec<T>,
    slots: Vec<SlotSums<T>>,
}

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
        let slots = layout.slots.iter().enumerate().map(|(index, own)| SlotSums {
            squares: zeros(own.len()),
            with_dense: zeros(own.len() * width),
            with_later: layout.slots[index + 1..].iter().map(|later| zeros(own.len() * later.len())).collect(),
        });
        Self { width, dense: zeros(width * width), slots: slots.collect() }
    }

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

    pub fn merge(&mut self, other: Self) {
        let add =
            |sums: &mut [T], others: &[T]| sums.iter_mut().zip(others).for_each(|(sum, &other)| *sum = *sum + other);
        add(&mut self.dense, &other.dense);
        for (own, other) in self.slots.iter_mut().zip(other.slots) {
            add(&mut own.squares, &other.squares);
            add(&mut own.with_dense, &other.with_dense);
            own.with_later.iter_mut().zip(other.with_later).for_each(|(own, other)| add(own, &other));
        }
    }

    /// The whole symmetric matrix: the lead, then the rest in model order, then the extra columns.
    pub fn assemble(&self, layout: &Layout) -> Arrow<T> {
        let lead = layout.lead().len();
        let extra = layout.columns()..layout.columns() + self.width - layout.dense.len();
        let dense: Vec<_> = layout.dense.iter().copied().chain(extra.clone()).map(|c| layout.rest_index(c)).collect();
        let mut arrow = Arrow::zeros(lead, extra.end - lead);
        for j in 0..self.width {
            for i in j..self.width {
                arrow.set(dense[i], dense[j], self.dense[j * self.width + i]);
            }
        }
        for (position, (sums, columns)) in self.slots.iter().zip(&layout.slots).enumerate() {
            let is_lead = layout.has_lead && position == 0;
            for (level, column) in columns.clone().enumerate() {
                let with_dense =
                    dense.iter().enumerate().map(|(j, &rest)| (rest, sums.with_dense[j * columns.len() + level]));
                let with_later = sums.with_later.iter().zip(&layout.slots[position + 1..]).flat_map(|(sums, later)| {
                    later
                        .clone()
                        .map(|column| layout.rest_index(column))
                        .zip(sums[level * later.len()..].iter().copied())
                });
                let entries = with_dense.chain(with_later);
                if is_lead {
                    arrow.lead[level] = sums.squares[level];
                    entries.for_each(|(rest, sum)| arrow.cross[level * arrow.width + rest] = sum);
                } else {
                    let own = layout.rest_index(column);
                    entries.chain([(own, sums.squares[level])]).for_each(|(rest, sum)| arrow.set(own, rest, sum));
                }
            }
        }
        arrow
    }
}
