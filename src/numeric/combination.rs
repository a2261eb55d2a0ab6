//! Sparse weighted sums of columns, or of their coefficients.
//!
//! Whether a weight is zero decides which column is cut and whether a hypothesis repeats itself. An
//! offset of 1e12 makes weights of any size, so no fixed threshold can tell. Each weight therefore
//! carries the size of its own rounding error, and is dropped once it is no larger.

use std::ops::{Add, Div, Mul, Neg};

use super::DoubleDouble;

/// A weight within this many times its error is zero. The errors are typical sizes, and not bounds.
const MARGIN: f64 = 4.0;

/// A number, and about how far rounding may have moved it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weight {
    pub value: DoubleDouble,
    pub error: f64,
}

impl Weight {
    pub fn exact(value: f64) -> Self {
        Self { value: value.into(), error: 0.0 }
    }

    /// A number read from decimal text, which is exact only if it is whole.
    pub fn typed(value: f64) -> Self {
        let error = if value.fract() == 0.0 { 0.0 } else { f64::EPSILON * value.abs() };
        Self { value: value.into(), error }
    }

    /// A derivative, which some steps of arithmetic have made.
    pub fn derived(value: f64) -> Self {
        Self { value: value.into(), error: 64.0 * f64::EPSILON * value.abs() }
    }

    pub fn size(self) -> f64 {
        self.value.high.abs()
    }

    fn is_zero(self) -> bool {
        self.size() <= MARGIN * self.error
    }

    /// The result of an operation on numbers of about `size`, whose own errors contribute `inherited`.
    fn result(value: DoubleDouble, size: f64, inherited: [f64; 2]) -> Self {
        Self { value, error: inherited[0].max(inherited[1]).max(DoubleDouble::EPSILON * size) }
    }
}

impl Add for Weight {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::result(self.value + other.value, self.size().max(other.size()), [self.error, other.error])
    }
}

impl Neg for Weight {
    type Output = Self;
    fn neg(self) -> Self {
        Self { value: -self.value, error: self.error }
    }
}

impl Mul for Weight {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let inherited = [self.error * other.size(), other.error * self.size()];
        Self::result(self.value * other.value, self.size() * other.size(), inherited)
    }
}

impl Div for Weight {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let size = self.size() / other.size();
        Self::result(self.value / other.value, size, [self.error / other.size(), size * other.error / other.size()])
    }
}

/// Σ weight · column, over the columns whose weight is not zero.
#[derive(Debug, Clone, Default)]
pub struct Combination(Vec<(usize, Weight)>);

/// The entries may come in any order, and those of one column are added up.
impl FromIterator<(usize, Weight)> for Combination {
    fn from_iter<Entries: IntoIterator<Item = (usize, Weight)>>(entries: Entries) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|entry| entry.0);
        entries.dedup_by(|later, earlier| {
            let is_repeat = later.0 == earlier.0;
            if is_repeat {
                earlier.1 = earlier.1 + later.1;
            }
            is_repeat
        });
        entries.retain(|entry| !entry.1.is_zero());
        Self(entries)
    }
}

impl Combination {
    /// The place of a number that is added to the sum.
    pub(super) const CONSTANT: usize = usize::MAX;

    /// That one column, with a weight of 1.
    pub fn unit(column: usize) -> Self {
        Self(vec![(column, Weight::exact(1.0))])
    }

    /// How many columns take part.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// In ascending order of column.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (usize, Weight)> {
        self.0.iter().copied()
    }

    /// The entries with their weights as doubles.
    pub fn rounded(&self) -> impl Iterator<Item = (usize, f64)> {
        self.entries().map(|(column, weight)| (column, weight.value.high))
    }

    /// The same, without any [`Self::CONSTANT`].
    pub(super) fn of_columns(&self) -> impl Iterator<Item = (usize, f64)> {
        self.rounded().filter(|entry| entry.0 != Self::CONSTANT)
    }

    /// The entries with their weights times `factor`.
    pub fn times(&self, factor: Weight) -> impl Iterator<Item = (usize, Weight)> {
        self.entries().map(move |(column, weight)| (column, factor * weight))
    }

    /// `None` where the weight is zero.
    pub fn weight_of(&self, column: usize) -> Option<Weight> {
        let place = self.0.binary_search_by_key(&column, |entry| entry.0).ok()?;
        Some(self.0[place].1)
    }

    /// Σ weight · value(column)
    pub fn evaluate(&self, value: impl Fn(usize) -> DoubleDouble) -> DoubleDouble {
        self.entries().fold(DoubleDouble::default(), |sum, (column, weight)| sum + weight.value * value(column))
    }

    /// Takes off the multiple of `pivot` that leaves no weight on `column`. Does nothing if either has none there.
    pub fn eliminate(&mut self, column: usize, pivot: &Self) {
        let Some(weight) = self.weight_of(column) else { return };
        let Some(pivot_weight) = pivot.weight_of(column) else { return };
        let entries = self.entries().chain(pivot.times(-weight / pivot_weight));
        *self = entries.filter(|entry| entry.0 != column).collect();
    }

    /// Rewrites the first `count` of `sums` so that they are far from parallel, and takes multiples of them off
    /// the others. Their span and their volume stay as they were. `size_of` gives the size of a column.
    ///
    /// Under an offset of 1e12, a slope and its intercept are parallel to more digits than their coordinates
    /// have, so this Gaussian elimination comes first. It returns the places of the sums, among the
    /// first `count`, that turn out to be combinations of the others.
    pub fn separate(sums: &mut [&mut Self], count: usize, size_of: impl Fn(usize) -> f64) -> Vec<usize> {
        let mut waiting: Vec<_> = (0..count).collect();
        let mut dependent = Vec::new();
        // A sum of one column eliminates it exactly, so the shortest goes first.
        while let Some(next) = (0..waiting.len()).min_by_key(|&next| sums[waiting[next]].of_columns().count()) {
            let place = waiting.remove(next);
            let parts = sums[place].of_columns().map(|(column, weight)| (column, weight.abs() * size_of(column)));
            let Some((column, _)) = parts.filter(|part| part.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1)) else {
                dependent.push(place);
                continue;
            };
            let pivot = sums[place].clone();
            for other in waiting.iter().copied().chain(count..sums.len()) {
                sums[other].eliminate(column, &pivot);
            }
        }
        dependent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(weights: &[f64]) -> Combination {
        weights.iter().map(|&weight| Weight::typed(weight)).enumerate().collect()
    }

    #[test]
    fn rounding_cancels_but_a_small_exact_difference_does_not() {
        let mut multiple = typed(&[0.3, 2.1]);
        multiple.eliminate(0, &typed(&[0.1, 0.7]));
        assert_eq!(multiple.len(), 0);

        let mut one_tick_later = typed(&[1.0, 1.7e15 + 1.0]);
        one_tick_later.eliminate(0, &typed(&[1.0, 1.7e15]));
        assert_eq!(one_tick_later.rounded().collect::<Vec<_>>(), [(1, 1.0)]);
    }
}
