//! Vectors in the orthonormal coordinates of a fit.

use faer::Mat;

use super::{Staircase, vector};

/// A vector in the coordinates of a [`Basis`](super::Basis). Lengths and angles are the ordinary ones.
#[derive(Debug, Clone, Default)]
pub struct Coordinates {
    /// Along the eliminated levels, in ascending order. Those not listed are zero.
    pub(super) levels: Vec<(usize, f64)>,
    pub(super) rest: Vec<f64>,
}

impl Coordinates {
    /// Those that are not along an eliminated level.
    pub fn dense(&self) -> &[f64] {
        &self.rest
    }

    /// The one along an eliminated level.
    pub fn along(&self, level: usize) -> f64 {
        self.levels.binary_search_by_key(&level, |entry| entry.0).map_or(0.0, |place| self.levels[place].1)
    }

    pub fn dot(&self, other: &Self) -> f64 {
        let along_levels: f64 = self.levels.iter().map(|&(level, value)| value * other.along(level)).sum();
        along_levels + vector::dot(&self.rest, &other.rest)
    }

    pub fn squared_length(&self) -> f64 {
        self.dot(self)
    }

    /// How many are not zero.
    pub fn reach(&self) -> usize {
        self.levels.len() + self.rest.iter().filter(|&&value| value != 0.0).count()
    }

    /// What is left once the part along `direction` is taken off. `direction` must not be zero.
    pub fn without(&self, direction: &Self) -> Self {
        let share = self.dot(direction) / direction.squared_length();
        let along = |level| (level, self.along(level) - share * direction.along(level));
        let levels = touched_levels([self, direction]).into_iter().map(along).collect();
        let mut rest = self.rest.clone();
        vector::add_scaled(&mut rest, -share, &direction.rest);
        Self { levels, rest }
    }
}

fn touched_levels<'a>(vectors: impl IntoIterator<Item = &'a Coordinates>) -> Vec<usize> {
    let mut levels: Vec<_> = vectors.into_iter().flat_map(|vector| &vector.levels).map(|entry| entry.0).collect();
    // They come in ascending runs, which this sort merges.
    levels.sort();
    levels.dedup();
    levels
}

/// Several [`Coordinates`] as the columns of a dense matrix, without the levels along which all are zero.
/// It is quickest to factor if those of least [reach](Coordinates::reach) come first.
pub struct Stack {
    pub(super) levels: Vec<usize>,
    /// A row for each of `levels`, and then one for each of the other coordinates.
    pub(super) matrix: Mat<f64>,
}

impl Stack {
    /// # Panics
    /// If there are no vectors.
    pub fn new(vectors: &[Coordinates]) -> Self {
        let levels = touched_levels(vectors);
        let mut matrix = Mat::zeros(levels.len() + vectors[0].rest.len(), vectors.len());
        for (index, vector) in vectors.iter().enumerate() {
            let column = matrix.col_as_slice_mut(index);
            for &(level, value) in &vector.levels {
                column[levels.partition_point(|&earlier| earlier < level)] = value;
            }
            column[levels.len()..].copy_from_slice(&vector.rest);
        }
        Self { levels, matrix }
    }

    pub fn matrix(&self) -> &Mat<f64> {
        &self.matrix
    }

    /// The logarithm of the volume that the vectors span.
    pub fn log_volume(&self) -> f64 {
        let Some(factors) = Staircase::of(self.matrix.as_ref(), self.matrix.ncols()) else { return f64::NEG_INFINITY };
        factors.triangle().diagonal().column_vector().iter().map(|length| length.abs().ln()).sum()
    }

    /// Replaces the first `count` vectors, A, with the orthonormal Q of A = QR. `None` if they lie along fewer axes.
    pub fn orthonormalize(&mut self, count: usize) -> Option<Staircase> {
        let factors = Staircase::of(self.matrix.get(.., ..count), count)?;
        factors.write_orthonormal(self.matrix.get_mut(.., ..count));
        Some(factors)
    }
}
