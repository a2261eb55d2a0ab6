//! Symmetric matrices with one diagonal block. Two levels of a factor never meet in a row, so a
//! cross-product has such a block, and eliminating it first costs for each level and not for each cubed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which columns make up the diagonal block. They are called the levels, and all others the rest.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Partition {
    pub first_level: usize,
    pub levels: usize,
}

/// A column's place within its part of a [`Partition`].
#[derive(Clone, Copy)]
pub(super) enum Section {
    Level(usize),
    Rest(usize),
}

impl Partition {
    pub fn part_of(self, column: usize) -> Section {
        match column.checked_sub(self.first_level) {
            None => Section::Rest(column),
            Some(level) if level < self.levels => Section::Level(level),
            Some(_) => Section::Rest(column - self.levels),
        }
    }

    pub fn column_of_level(self, level: usize) -> usize {
        self.first_level + level
    }

    pub fn column_of_rest(self, index: usize) -> usize {
        if index < self.first_level { index } else { index + self.levels }
    }
}

/// ```text
///          levels          rest
/// levels [ diag(diagonal)  border ]
/// rest   [ borderᵀ         corner ]
/// ```
/// `border` and `corner` are stored row by row, and have `width` columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bordered<T = f64> {
    #[serde(skip)]
    first_level: usize,
    pub(super) width: usize,
    pub(super) diagonal: Vec<T>,
    pub(super) border: Vec<T>,
    pub(super) corner: Vec<T>,
}

impl<T: Copy + Default> Bordered<T> {
    pub(super) fn zeros(partition: Partition, width: usize) -> Self {
        Self {
            first_level: partition.first_level,
            width,
            diagonal: vec![T::default(); partition.levels],
            border: vec![T::default(); partition.levels * width],
            corner: vec![T::default(); width * width],
        }
    }

    pub(super) fn partition(&self) -> Partition {
        Partition { first_level: self.first_level, levels: self.diagonal.len() }
    }

    /// Sets an entry and its mirror image.
    ///
    /// # Panics
    /// If the columns are two different levels.
    pub(super) fn set(&mut self, row: usize, column: usize, value: T) {
        let partition = self.partition();
        match (partition.part_of(row), partition.part_of(column)) {
            (Section::Level(level), Section::Level(other)) => {
                assert_eq!(level, other, "the block of levels is diagonal");
                self.diagonal[level] = value;
            }
            (Section::Level(level), Section::Rest(index)) | (Section::Rest(index), Section::Level(level)) => {
                self.border[level * self.width + index] = value;
            }
            (Section::Rest(i), Section::Rest(j)) => {
                self.corner[i * self.width + j] = value;
                self.corner[j * self.width + i] = value;
            }
        }
    }

    /// The entry between `column` and the last of the rest.
    pub(super) fn product_with_last(&self, column: usize) -> T {
        let last = self.width - 1;
        match self.partition().part_of(column) {
            Section::Level(level) => self.border_row(level)[last],
            Section::Rest(index) => self.corner_row(last)[index],
        }
    }

    /// The diagonal of the whole matrix, in the order of the columns.
    pub fn squares(&self) -> impl Iterator<Item = T> {
        let partition = self.partition();
        (0..partition.levels + self.width).map(move |column| match partition.part_of(column) {
            Section::Level(level) => self.diagonal[level],
            Section::Rest(index) => self.corner_row(index)[index],
        })
    }

    #[inline(always)]
    pub(super) fn border_row(&self, level: usize) -> &[T] {
        &self.border[level * self.width..][..self.width]
    }

    #[inline(always)]
    pub(super) fn corner_row(&self, index: usize) -> &[T] {
        &self.corner[index * self.width..][..self.width]
    }

    pub(super) fn has_shape(&self, levels: usize, width: usize) -> bool {
        self.width == width
            && self.diagonal.len() == levels
            && Some(self.border.len()) == levels.checked_mul(width)
            && Some(self.corner.len()) == width.checked_mul(width)
    }
}
