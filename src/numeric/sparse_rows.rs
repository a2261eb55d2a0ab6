//! Leverages and meats from a model's own columns, for rows that have few entries but many coordinates.
//!
//! With two long factors a row has a handful of entries, and a coordinate for each level of the shorter. Working
//! from the entries squares the columns' conditioning, so it is only for those that were solved in doubles.

use faer::{MatMut, MatRef};
use foldhash::HashMap;

use super::bordered::{Partition, Section};
use super::tiles::{Wanted, add_product};
use super::{Basis, Block, Bordered, Layout, vector};

/// Entries pay once a row has so many times more coordinates.
const LEAST_SPARSITY: usize = 6;

/// The entries of (XᵀX)⁻¹ that some rows have needed.
#[derive(Default)]
pub struct InverseEntries(HashMap<[u32; 2], f64>);

impl Basis {
    /// Whether rows with `layout` have far fewer entries than coordinates.
    pub fn has_sparse_rows(&self, layout: &Layout) -> bool {
        self.width > LEAST_SPARSITY * (layout.dense.len() + layout.slots.len())
    }

    /// xᵀ(XᵀX)⁻¹x for each row of `x`.
    pub fn sparse_leverages(&self, layout: &Layout, x: &Block, known: &mut InverseEntries, out: &mut Vec<f64>) {
        let mut entries = Vec::new();
        out.clear();
        for row in 0..x.rows() {
            entries.clear();
            entries.extend(x.entries(layout, row).filter(|entry| entry.1 != 0.0));
            let mut leverage = 0.0;
            for (place, &(column, value)) in entries.iter().enumerate() {
                for &(other, other_value) in &entries[..=place] {
                    // An entry off the diagonal stands for its mirror image too.
                    let entry = known.0.entry([column as u32, other as u32]).or_insert_with(|| match column == other {
                        true => self.inverse_diagonal(column),
                        false => 2.0 * vector::dot(self.row(column), self.row(other)),
                    });
                    leverage += value * other_value * *entry;
                }
            }
            out.push(leverage);
        }
    }

    /// WᵀMW, for a cross-product M of the columns that is mostly zeros.
    pub fn transform_products(&self, products: &Bordered) -> Bordered {
        let partition = self.partition();
        let width = self.width;
        let columns = partition.levels + products.width;
        // MW, row by row.
        let mut half = vec![0.0; columns * width];
        let mut add = |column: usize, other: usize, entry: f64| {
            if entry != 0.0 {
                vector::add_scaled(&mut half[column * width..][..width], entry, self.row(other));
            }
        };
        for column in 0..columns {
            match partition.part_of(column) {
                Section::Level(level) => {
                    add(column, column, products.diagonal[level]);
                    for (index, &entry) in products.border_row(level).iter().enumerate() {
                        add(column, partition.column_of_rest(index), entry);
                        add(partition.column_of_rest(index), column, entry);
                    }
                }
                Section::Rest(index) => {
                    for (other, &entry) in products.corner_row(index).iter().enumerate() {
                        add(column, partition.column_of_rest(other), entry);
                    }
                }
            }
        }
        let mut result = Bordered::zeros(Partition { first_level: 0, levels: partition.levels }, width);
        for (level, &scale) in self.level_scales.iter().enumerate() {
            result.diagonal[level] = scale * scale * products.diagonal[level];
            let of_level = &half[partition.column_of_level(level) * width..][..width];
            vector::add_scaled(&mut result.border[level * width..][..width], scale, of_level);
        }
        let [left, right] = [&self.rows, &half].map(|rows| MatRef::from_row_major_slice(rows, columns, width));
        let mut corner = MatMut::from_column_major_slice_mut(&mut result.corner, width, width);
        add_product(corner.as_mut(), Wanted::Lower, 1.0, left.transpose(), right);
        for column in 0..width {
            for row in column + 1..width {
                corner[(column, row)] = corner[(row, column)];
            }
        }
        result
    }
}
