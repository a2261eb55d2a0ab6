//! The change of coordinates W that makes a model's columns orthonormal: (XW)ᵀ(XW) = I, so (XᵀX)⁻¹ = WWᵀ.
//! Leverage, standard errors and sandwiches are all computed in these coordinates, where
//! ill-conditioning costs digits once and not twice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bordered::{Partition, Section};
use super::{Block, Coordinates, Layout, Slot, vector};

/// W has a row for each model column. It has a column for each eliminated level, in which only that
/// level's entry is not zero, and `width` full columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Basis {
    /// The model column of the first eliminated level. It follows from the layout.
    #[serde(skip)]
    pub(super) first_level: usize,
    /// The one entry in each level's column; zero for a level that adds nothing.
    pub(super) level_scales: Vec<f64>,
    pub(super) width: usize,
    /// The full columns, row by row. A model column that adds nothing has a row of zeros.
    pub(super) rows: Vec<f64>,
}

impl Basis {
    pub(super) fn partition(&self) -> Partition {
        Partition { first_level: self.first_level, levels: self.level_scales.len() }
    }

    pub(super) fn row(&self, column: usize) -> &[f64] {
        &self.rows[column * self.width..][..self.width]
    }

    pub fn rank(&self) -> usize {
        self.width + self.level_scales.iter().filter(|&&scale| scale != 0.0).count()
    }

    /// A basis that was saved, for blocks with `layout`; `None` if it cannot be theirs.
    pub fn restore(mut self, layout: &Layout) -> Option<Self> {
        let partition = layout.partition();
        self.first_level = partition.first_level;
        let has_rows = layout.columns().checked_mul(self.width) == Some(self.rows.len());
        let has_levels = self.level_scales.is_empty() || self.level_scales.len() == partition.levels;
        (has_rows && has_levels && self.width <= layout.columns()).then_some(self)
    }

    fn eliminated_slot(&self, layout: &Layout) -> Option<usize> {
        layout.slots.iter().position(|slot| slot.start == self.first_level && slot.len() == self.level_scales.len())
    }

    /// The layout of the blocks that [`Self::transform`] makes.
    pub fn layout(&self) -> Layout {
        let levels = self.level_scales.len();
        let level_columns = 0..levels;
        Layout {
            dense: (levels..levels + self.width).collect(),
            slots: if levels > 0 { vec![level_columns] } else { Vec::new() },
            magnifications: Vec::new(),
        }
    }

    /// Wᵀc, for the vector c with these entries in ascending order of column. If c holds the weights of
    /// a sum of coefficients, that sum's variance is the squared length of the result, times σ².
    pub fn coordinates(&self, entries: impl IntoIterator<Item = (usize, f64)>) -> Coordinates {
        let mut coordinates = Coordinates { levels: Vec::new(), rest: vec![0.0; self.width] };
        for (column, value) in entries {
            vector::add_scaled(&mut coordinates.rest, value, self.row(column));
            if let Section::Level(level) = self.partition().part_of(column)
                && self.level_scales[level] != 0.0
            {
                coordinates.levels.push((level, value * self.level_scales[level]));
            }
        }
        coordinates
    }

    /// The diagonal entry of (XᵀX)⁻¹ for `column`.
    pub fn inverse_diagonal(&self, column: usize) -> f64 {
        let along_level = match self.partition().part_of(column) {
            Section::Level(level) => self.level_scales[level].powi(2),
            Section::Rest(_) => 0.0,
        };
        along_level + vector::dot(self.row(column), self.row(column))
    }

    /// Wz: the coefficients, of a model with that many `columns`, whose fitted values have the coordinates z.
    pub(super) fn coefficients(&self, columns: usize, z: &Coordinates) -> Vec<f64> {
        let mut coefficients = Vec::from_fn(columns, |column| vector::dot(self.row(column), &z.rest));
        for &(level, value) in &z.levels {
            coefficients[self.first_level + level] += self.level_scales[level] * value;
        }
        coefficients
    }

    /// Every coordinate of `vector`: as many as the rank, in the order of [`Self::written_out`].
    pub fn flatten(&self, vector: &Coordinates) -> Vec<f64> {
        let mut along_levels = vec![0.0; self.level_scales.len()];
        for &(level, value) in &vector.levels {
            along_levels[level] = value;
        }
        let kept = along_levels.into_iter().zip(&self.level_scales).filter(|&(_, &scale)| scale != 0.0);
        kept.map(|(value, _)| value).chain(vector.rest.iter().copied()).collect()
    }

    /// The same W, for a model with that many `columns`, such that [`Self::transform`] makes only dense columns.
    pub fn written_out(&self, columns: usize) -> Self {
        let rows = (0..columns).flat_map(|column| self.flatten(&self.coordinates([(column, 1.0)])));
        Self { first_level: 0, level_scales: Vec::new(), width: self.rank(), rows: rows.collect() }
    }

    /// The basis that gives the same coordinates from other columns, of which each of these is a sum with `weights`.
    /// It must have no eliminated levels.
    pub fn through(&self, weights: &[Vec<f64>]) -> Self {
        let row = |other: usize| self.coordinates(weights.iter().map(|weights| weights[other]).enumerate()).rest;
        Self { rows: (0..weights[0].len()).flat_map(row).collect(), ..self.clone() }
    }

    /// out = XW, where `x` has `layout`.
    pub fn transform(&self, layout: &Layout, x: &Block, out: &mut Block) {
        out.dense.multiply(&x.dense, layout.dense.len(), self.width, |index| self.row(layout.dense[index]));
        for (slot, columns) in x.slots.iter().zip(&layout.slots) {
            let rows = &self.rows[columns.start * self.width..columns.end * self.width];
            for column in 0..self.width {
                for (sum, (level, value)) in out.dense.column_mut(column).iter_mut().zip(slot.entries()) {
                    *sum += value * rows[level * self.width + column];
                }
            }
        }
        let Some(eliminated) = self.eliminated_slot(layout) else {
            out.slots.clear();
            return;
        };
        out.slots.resize_with(1, Slot::default);
        let source = &x.slots[eliminated];
        let scaled = &mut out.slots[0];
        scaled.index.clone_from(&source.index);
        scaled.value.clear();
        scaled.value.extend(source.entries().map(|(level, value)| value * self.level_scales[level]));
    }
}
