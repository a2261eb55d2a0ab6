//! Vectors in the orthonormal coordinates of a fit.

use faer::{ColRef, Mat};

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
        self.levels.iter().map(|entry| &entry.1).chain(&self.rest).filter(|&&value| value != 0.0).count()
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

    /// The logarithm of the volume that the vectors span; `None` if the others leave only rounding of one.
    pub fn log_volume(&self) -> Option<f64> {
        const ROUNDING: f64 = 1e-13;
        let factors = self.factor(self.matrix.ncols())?;
        let logarithm = |(place, vector): (usize, ColRef<f64>)| {
            let height = factors.triangle()[(place, place)].abs();
            (height > ROUNDING * vector.norm_l2()).then(|| height.ln())
        };
        self.matrix.col_iter().enumerate().map(logarithm).sum()
    }

    /// A = QR, for the first `count` vectors A. `None` if they lie along fewer axes than that.
    pub fn factor(&self, count: usize) -> Option<Staircase> {
        Staircase::of(self.matrix.as_ref(), count)
    }

    /// The columns of Q in the `factors` of these vectors.
    pub fn into_orthonormal(self, factors: &Staircase) -> Self {
        let Self { levels, matrix } = self;
        drop(matrix);
        Self { levels, matrix: factors.orthonormal() }
    }
}
