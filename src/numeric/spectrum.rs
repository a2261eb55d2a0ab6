//! How ill-conditioned a solved problem is, and why.

use super::{Coordinates, Parameters, Solution, vector};

/// Lanczos iteration keeps a vector for each step, and stops at this many.
const MOST_STEPS: usize = 300;
/// The operator is scaled to about 1, so a new direction this short is only rounding.
const EXHAUSTED: f64 = 1e-13;
/// The estimate is looked at after every so many steps.
const STEPS_PER_CHECK: usize = 10;
/// It has settled if they raised it by no more than this share.
const SETTLED: f64 = 1e-14;
/// A Newton step under this share of the eigenvalue moves it by only a few units in the last place.
const LEAST_STEP: f64 = 1e-15;
/// An irrational step keeps the start from being orthogonal to any eigenvector by symmetry.
const GOLDEN_STEP: f64 = 0.618_033_988_749_895;

impl Solution {
    /// The ratio of the extreme singular values of the written columns that are not cut, as in statsmodels.
    /// The least comes from the inverse, so it is accurate however small it is.
    pub fn condition_number(&self, parameters: &Parameters) -> f64 {
        let columns = parameters.columns;
        let kept = Vec::from_fn(columns, |column| f64::from(!parameters.is_cut(column)));
        // XᵀX = S⁻ᵀRᵀRS⁻¹
        let largest = largest_eigenvalue(&kept, |v| {
            parameters.centring.solve(v);
            let mut product = self.root.transpose_times(&self.root.times(v.iter().copied().enumerate()));
            parameters.centring.solve_transposed(&mut product);
            product
        });
        // (XᵀX)⁻¹ = AWWᵀAᵀ, where the rows of A are the coefficients' contrasts.
        let contrasts: Vec<Vec<_>> = Vec::from_fn(columns, |column| {
            parameters.coefficient(column).map_or_default(|row| row.weights().collect())
        });
        let inverse_of_least = largest_eigenvalue(&kept, |v| {
            let mut weights = vec![0.0; columns];
            for (contrast, &share) in contrasts.iter().zip(&*v) {
                for &(column, weight) in contrast {
                    weights[column] += share * weight;
                }
            }
            let solved = self.basis.coefficients(columns, &self.basis.coordinates(weights.into_iter().enumerate()));
            contrasts
                .iter()
                .map(|contrast| contrast.iter().map(|&(column, weight)| weight * solved[column]).sum())
                .collect()
        });
        largest.sqrt() * inverse_of_least.sqrt()
    }

    /// The variance inflation factor of each centred column, which ignores units and offsets.
    /// `constant` has the coordinates of a column of ones, if the columns span one.
    pub fn inflation_factors(&self, constant: Option<&Coordinates>) -> Vec<f64> {
        let mut squares = self.squares[..self.coefficients.len()].to_vec();
        if let Some(constant) = constant {
            let count = constant.squared_length();
            vector::combine(&mut squares, &self.root.transpose_times(constant), move |squares, sum| {
                squares - sum * (sum / count)
            });
        }
        Vec::from_fn(squares.len(), |column| squares[column] * self.basis.inverse_diagonal(column))
    }
}

/// Lanczos iteration on a positive semi-definite operator, within the entries where `mask` is 1.
fn largest_eigenvalue(mask: &[f64], apply: impl Fn(&mut [f64]) -> Vec<f64>) -> f64 {
    let mut next: Vec<_> =
        mask.iter().zip(1..).map(|(mask, j)| mask * (0.5 + (f64::from(j) * GOLDEN_STEP).fract())).collect();
    let mut vectors = Vec::new();
    let mut steps = Vec::new();
    let mut unit = 1.0;
    let mut estimate = 0.0;
    for step in 0..mask.len().min(MOST_STEPS) {
        let length = vector::dot(&next, &next).sqrt();
        if length <= EXHAUSTED {
            break;
        }
        vector::map(&mut next, |value| value / length);
        vectors.push(next.clone());
        next = apply(&mut next);
        if step == 0 {
            unit = vector::dot(&next, &vectors[0]);
        }
        vector::combine(&mut next, mask, |value, mask| value * mask / unit);
        let diagonal = vector::dot(&next, &vectors[step]);
        let off_diagonal = if step == 0 { 0.0 } else { length };
        steps.push((diagonal, off_diagonal));
        // Twice over, since once leaves rounding along the earlier vectors.
        for earlier in vectors.iter().chain(&vectors) {
            let overlap = vector::dot(&next, earlier);
            vector::add_scaled(&mut next, -overlap, earlier);
        }
        if (step + 1) % STEPS_PER_CHECK == 0 {
            let previous = estimate;
            estimate = largest_of_tridiagonal(&steps);
            if estimate - previous <= SETTLED * estimate {
                break;
            }
        }
    }
    unit * largest_of_tridiagonal(&steps)
}

/// Newton's method on the characteristic polynomial, which descends from any upper bound without
/// overshooting. Each entry is a diagonal element and the off-diagonal one before it.
///
/// faer finds every eigenvalue, which takes at least three times as long, and this runs twice for each group.
fn largest_of_tridiagonal(entries: &[(f64, f64)]) -> f64 {
    let largest = |part: fn(&(f64, f64)) -> f64| entries.iter().map(part).fold(0.0, f64::max);
    let mut bound = largest(|entry| entry.0) + 2.0 * largest(|entry| entry.1);
    loop {
        let mut pivot = 1.0;
        let mut slope = 0.0;
        let mut logarithmic_slope = 0.0;
        for &(diagonal, off) in entries {
            let ratio = off / pivot;
            pivot = bound - diagonal - off * ratio;
            slope = 1.0 + ratio * ratio * slope;
            logarithmic_slope += slope / pivot;
            if pivot <= 0.0 {
                return bound;
            }
        }
        let step = logarithmic_slope.recip();
        if !(step.is_finite() && step > LEAST_STEP * bound) {
            return bound;
        }
        bound -= step;
    }
}
