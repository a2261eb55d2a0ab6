//! Rows that are picked from many blocks, and kept.

use super::{Block, Slot};

/// Rows of one layout, each with a number that names it.
#[derive(Default)]
pub struct RowList {
    dense: Vec<Vec<f64>>,
    slots: Vec<Slot>,
    pub names: Vec<f64>,
}

impl RowList {
    /// Adds the listed `rows` of `block`, with their `responses` as a last column. Both those and `names` have
    /// an entry for each row of the block.
    pub fn extend(&mut self, block: &Block, responses: &[f64], names: &[f64], rows: &[usize]) {
        self.dense.resize(block.dense.count() + 1, Vec::new());
        self.slots.resize(block.slots.len(), Slot::default());
        let columns = (0..block.dense.count()).map(|index| block.dense.column(index)).chain([responses, names]);
        for (list, values) in self.dense.iter_mut().chain([&mut self.names]).zip(columns) {
            list.extend(rows.iter().map(|&row| values[row]));
        }
        for (list, slot) in self.slots.iter_mut().zip(&block.slots) {
            list.index.extend(rows.iter().map(|&row| slot.index[row]));
            list.value.extend(rows.iter().map(|&row| slot.value[row]));
        }
    }

    /// The rows in order, in blocks of at most `most`.
    pub fn blocks(&self, most: usize) -> impl Iterator<Item = Block> {
        (0..self.names.len()).step_by(most).map(move |start| {
            let rows = start..self.names.len().min(start + most);
            let mut block = Block::default();
            block.dense.reshape(rows.len(), self.dense.len());
            for (index, list) in self.dense.iter().enumerate() {
                block.dense.column_mut(index).copy_from_slice(&list[rows.clone()]);
            }
            let part =
                |slot: &Slot| Slot { index: slot.index[rows.clone()].into(), value: slot.value[rows.clone()].into() };
            block.slots = self.slots.iter().map(part).collect();
            block
        })
    }
}
