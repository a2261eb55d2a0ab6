//! The meat of a sandwich, M = Σ ssᵀ, over scores s in orthonormal coordinates, where the bread is the identity.
//!
//! If some rows' errors are 1e8 times those of others, M in doubles has lost the small ones. So M is summed
//! in doubles only if that leaves it well conditioned, and otherwise in double-double.

use std::sync::Arc;

use faer::{Mat, MatRef};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bordered::Partition;
use super::cholesky::{Cholesky, Elimination};
use super::root::Root;
use super::tiles::folded_product;
use super::{
    Basis, Block, Bordered, Columns, Combination, Coordinates, DoubleDouble, Extent, Scalar, Stack, vector, vectorized,
};

/// If a direction without variance has a cosine under this with the free direction, it lies among the tested
/// contrasts, and there is no test.
/// A level of one row among n has a cosine of 1/√n with the constant, well above it.
const ORTHOGONAL: f64 = 1e-8;

/// M, in the precision that it needs.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Meat {
    Doubles(ScoreProducts<f64>),
    DoubleDoubles(ScoreProducts<DoubleDouble>),
}

/// Σ ssᵀ in one precision.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent, bound = "T: Serialize + serde::de::DeserializeOwned")]
#[schemars(bound = "T: JsonSchema")]
pub struct ScoreProducts<T> {
    pub(super) bordered: Bordered<T>,
    /// Not saved: a row has one level, so predicting never needs it.
    #[serde(skip)]
    pub(super) between_levels: BetweenLevels<T>,
    /// The root of all of M, if the check of its conditioning has made that already.
    #[serde(skip)]
    pub(super) root: Option<Arc<Root>>,
}

/// The entries of M between two different eliminated levels.
#[derive(Debug, Clone, Default)]
pub(super) enum BetweenLevels<T> {
    /// Each score is of one row, and so of one level.
    #[default]
    Zero,
    /// For each level, its clusters and its scores in them. The entries are worked out only when needed.
    Clusters(Vec<Vec<(u32, f64)>>),
    /// A row for each level, diagonal included.
    Matrix(Vec<T>),
}

impl<T> From<Bordered<T>> for ScoreProducts<T> {
    fn from(bordered: Bordered<T>) -> Self {
        Self { bordered, between_levels: BetweenLevels::Zero, root: None }
    }
}

impl ScoreProducts<f64> {
    /// Whether no axis has so little variance that rounding in the largest could matter to it.
    pub fn is_evenly_spread(&self) -> bool {
        const WIDEST_RATIO: f64 = 1e4;
        let extent = Extent::of(&self.bordered.squares().collect::<Vec<_>>());
        extent.max < WIDEST_RATIO * extent.min
    }

    /// These as a meat, if doubles keep every variance that can be taken from them to about ten digits.
    /// `noise` is the standard deviation that rounding alone would give a unit vector.
    pub fn if_well_conditioned(self, noise: f64) -> Option<Meat> {
        let levels: Vec<_> = (0..self.bordered.diagonal.len()).collect();
        let root = Root::quick(&self.restricted(&levels), &vec![noise; levels.len() + self.bordered.width])?;
        Some(Meat::Doubles(Self { root: Some(Arc::new(root)), ..self }))
    }
}

macro_rules! in_either_precision {
    ($meat:expr, $products:ident => $body:expr) => {
        match $meat {
            Meat::Doubles($products) => $body,
            Meat::DoubleDoubles($products) => $body,
        }
    };
}

impl Meat {
    /// aᵀMa, which rounding can take a little below zero.
    pub fn variance(&self, a: &Coordinates) -> f64 {
        in_either_precision!(self, products => products.variance(a))
    }

    /// The same for each of `vectors`. A wide meat is then read once, and not once for each.
    pub fn variances(&self, vectors: &[Coordinates]) -> Vec<f64> {
        const LEAST_WIDTH: usize = 64;
        let products = match self {
            Self::Doubles(products) if products.bordered.width >= LEAST_WIDTH => products,
            _ => return vectors.iter().map(|a| self.variance(a)).collect(),
        };
        let width = products.bordered.width;
        let rests = Mat::from_fn(width, vectors.len(), |index, vector| vectors[vector].rest[index]);
        let corner = MatRef::from_column_major_slice(&products.bordered.corner, width, width);
        let images = folded_product(corner, rests.as_ref());
        let variance = |(place, a): (usize, &Coordinates)| {
            products.variance_with_levels(a) + vector::dot(images.col_as_slice(place), &a.rest)
        };
        vectors.iter().enumerate().map(variance).collect()
    }

    /// qᵀMq for each row q of `rows`, which [`Basis::transform`] made. `product` is only a buffer.
    pub fn row_variances(&self, rows: &Block, product: &mut Columns, out: &mut Vec<f64>) {
        out.clear();
        match self {
            Self::Doubles(products) => products.row_variances(rows, product, out),
            Self::DoubleDoubles(products) => {
                let mut q = Coordinates::default();
                for row in 0..rows.rows() {
                    q.levels.clear();
                    q.levels.extend(rows.slots.iter().map(|slot| (slot.index[row] as usize, slot.value[row])));
                    q.rest.clear();
                    q.rest.extend((0..rows.dense.count()).map(|index| rows.dense.column(index)[row]));
                    out.push(products.variance(&q));
                }
            }
        }
    }

    /// Whether this could be the meat of a fit with `basis`, with no variance below zero along its axes.
    pub fn fits(&self, basis: &Basis) -> bool {
        in_either_precision!(self, products => {
            products.bordered.has_shape(basis.level_scales.len(), basis.width)
                && products.bordered.squares().all(|squares| squares.rounded() >= 0.0)
        })
    }

    /// A matrix U with UᵀU = AᵀMA, for the `vectors` A. Variance under `noise`² counts as none.
    pub fn root_of(&self, vectors: &Stack, noise: f64) -> Mat<f64> {
        let (root, _) = in_either_precision!(self, products => products.factor(&vectors.levels, noise));
        root.times_matrix(vectors.matrix.as_ref())
    }

    /// The least of (z − tc)ᵀ M⁻¹ (z − tc) over t, where c is `free`; without it, zᵀM⁻¹z. `z` must list every
    /// coordinate, as a fit's effects do. `None` if M has no variance above `noise`² in some direction
    /// orthogonal to c.
    ///
    /// M may lack variance in one other direction, as it does with a level of one row. The result is then the
    /// limit as that variance goes to zero.
    pub fn mahalanobis(&self, z: &Coordinates, free: Option<&Coordinates>, noise: f64) -> Option<f64> {
        let vectors = Stack::new(&[z].into_iter().chain(free).cloned().collect::<Vec<_>>());
        let has_no_variance = |&&level: &&usize| {
            in_either_precision!(self, products => products.bordered.diagonal[level].rounded()) <= noise * noise
        };
        // This spares factoring a long factor that is nested in the clusters.
        if vectors.levels.iter().filter(has_no_variance).count() > usize::from(free.is_some()) {
            return None;
        }
        let (root, dropped) = in_either_precision!(self, products => products.factor(&vectors.levels, noise));
        // These factors are of M = RᵀR, so this is R⁻ᵀv, whose squared length is vᵀM⁻¹v.
        let whiten = |vector: &[f64]| root.solve_transposed(|index| vector[index]);
        let z = vectors.matrix.col_as_slice(0);
        let c = free.map(|_| vectors.matrix.col_as_slice(1));
        match (&dropped[..], c) {
            ([], None) => Some(whiten(z).squared_length()),
            ([], Some(c)) => Some(whiten(z).without(&whiten(c)).squared_length()),
            // z − tc must have no part along the one direction without variance, which settles t.
            ([(_, null_vector)], Some(c)) => {
                let along = |vector: &[f64]| null_vector.evaluate(|index| vector[index].into()).high;
                let length = null_vector.rounded().map(|entry| entry.1 * entry.1).sum::<f64>().sqrt();
                if along(c).abs() <= ORTHOGONAL * length * vector::dot(c, c).sqrt() {
                    return None;
                }
                let mut gap = z.to_vec();
                vector::add_scaled(&mut gap, -along(z) / along(c), c);
                Some(whiten(&gap).squared_length())
            }
            _ => None,
        }
    }
}

impl ScoreProducts<f64> {
    fn row_variances(&self, rows: &Block, product: &mut Columns, out: &mut Vec<f64>) {
        let matrix = &self.bordered;
        product.multiply(&rows.dense, matrix.width, matrix.width, |index| matrix.corner_row(index));
        out.resize(rows.rows(), 0.0);
        for index in 0..matrix.width {
            for slot in &rows.slots {
                for (sum, (level, value)) in product.column_mut(index).iter_mut().zip(slot.entries()) {
                    *sum += 2.0 * value * matrix.border_row(level)[index];
                }
            }
            vector::multiply(product.column_mut(index), rows.dense.column(index));
            vector::add_scaled(out, 1.0, product.column(index));
        }
        for ((level, value), sum) in rows.slots.iter().flat_map(|slot| slot.entries()).zip(out) {
            *sum += value * value * matrix.diagonal[level];
        }
    }
}

impl<T: Scalar> ScoreProducts<T> {
    /// The sum of the variances along the axes.
    pub fn trace(&self) -> f64 {
        self.bordered.squares().map(Scalar::rounded).sum()
    }

    fn variance(&self, a: &Coordinates) -> f64 {
        let matrix = &self.bordered;
        let mut total = self.variance_with_levels(a);
        vectorized!({
            for (index, &value) in a.rest.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                total = total + T::dot(matrix.corner_row(index), &a.rest) * value.into();
            }
        });
        total.rounded()
    }

    /// The part of aᵀMa in which a level takes part.
    fn variance_with_levels(&self, a: &Coordinates) -> T {
        let mut total = self.variance_along_levels(&a.levels);
        vectorized!(for &(level, value) in &a.levels {
            total = total + T::dot(self.bordered.border_row(level), &a.rest) * (2.0 * value).into();
        });
        total
    }

    fn variance_along_levels(&self, a: &[(usize, f64)]) -> T {
        let diagonal = &self.bordered.diagonal;
        let mut total = T::default();
        match &self.between_levels {
            BetweenLevels::Clusters(scores) if a.len() > 1 => {
                let entries = a.iter().flat_map(|&(level, value)| {
                    scores[level].iter().map(move |&(cluster, score)| (cluster, T::product(value, score)))
                });
                let mut entries: Vec<_> = entries.collect();
                entries.sort_by_key(|entry| entry.0);
                for cluster in entries.chunk_by(|a, b| a.0 == b.0) {
                    let sum = cluster.iter().fold(T::default(), |sum, entry| sum + entry.1);
                    total = total + sum * sum;
                }
            }
            BetweenLevels::Matrix(entries) => {
                for &(level, value) in a {
                    for &(other, other_value) in a {
                        total = total + entries[level * diagonal.len() + other] * T::product(value, other_value);
                    }
                }
            }
            BetweenLevels::Zero | BetweenLevels::Clusters(_) => {
                for &(level, value) in a {
                    total = total + diagonal[level] * T::product(value, value);
                }
            }
        }
        total
    }

    /// The root of the rows and columns of M for `levels` and then the rest, and the directions without variance.
    fn factor(&self, levels: &[usize], noise: f64) -> (Arc<Root>, Vec<(usize, Combination)>) {
        let noise = vec![noise; levels.len() + self.bordered.width];
        let known = self.root.clone().filter(|_| levels.len() == self.bordered.diagonal.len());
        if let Some(root) = known.or_else(|| Root::quick(&self.restricted(levels), &noise).map(Arc::new)) {
            let dropped = root.dropped_levels().collect();
            return (root, dropped);
        }
        let Cholesky { root, dropped, .. } = Elimination::new(&self.restricted(levels), &noise).factor(noise.len());
        (Arc::new(root), dropped)
    }

    /// The rows and columns of M for `levels` and then the rest, in the precision U.
    fn restricted<U: Scalar>(&self, levels: &[usize]) -> Bordered<U> {
        let whole = &self.bordered;
        let count = levels.len();
        let convert = |value: T| U::from_double_double(value.to_double_double());
        let mut part = match &self.between_levels {
            BetweenLevels::Zero => Bordered::zeros(Partition { first_level: 0, levels: count }, whole.width),
            _ => Bordered::zeros(Partition::default(), count + whole.width),
        };
        match &self.between_levels {
            BetweenLevels::Zero => {
                for (i, &level) in levels.iter().enumerate() {
                    part.set(i, i, convert(whole.diagonal[level]));
                }
            }
            BetweenLevels::Matrix(entries) => {
                for (i, &level) in levels.iter().enumerate() {
                    let row = &entries[level * whole.diagonal.len()..];
                    for (j, &other) in levels[..=i].iter().enumerate() {
                        part.set(i, j, convert(row[other]));
                    }
                }
            }
            BetweenLevels::Clusters(scores) => add_cluster_products(scores, levels, &mut part),
        }
        for (i, &level) in levels.iter().enumerate() {
            for (index, &entry) in whole.border_row(level).iter().enumerate() {
                part.set(i, count + index, convert(entry));
            }
        }
        for index in 0..whole.width {
            for (other, &entry) in whole.corner_row(index)[..=index].iter().enumerate() {
                part.set(count + index, count + other, convert(entry));
            }
        }
        part
    }
}

/// Sets the first rows and columns of `matrix` to the products of the scores of `levels`, summed over clusters.
fn add_cluster_products<T: Scalar>(scores: &[Vec<(u32, f64)>], levels: &[usize], matrix: &mut Bordered<T>) {
    // For each cluster, its scores in the levels so far.
    let mut earlier = HashMap::<u32, Vec<(u32, f64)>>::default();
    let mut row = Vec::new();
    for (i, &level) in levels.iter().enumerate() {
        row.clear();
        row.resize(i + 1, T::default());
        for &(cluster, score) in &scores[level] {
            let others = earlier.entry(cluster).or_default();
            others.push((i as u32, score));
            vectorized!(for &(j, other) in &*others {
                row[j as usize] = row[j as usize] + T::product(score, other);
            });
        }
        for (j, &sum) in row.iter().enumerate() {
            matrix.set(i, j, sum);
        }
    }
}
