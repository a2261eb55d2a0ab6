//! How ill-conditioned a solved problem is, and why.

use super::{Layout, Solution, vector};

impl Solution {
    /// The ratio of the extreme singular values of the kept columns as the user wrote them, as in statsmodels.
    /// The least comes from the inverse, so it is accurate however small it is.
    pub fn condition_number(&self, layout: &Layout) -> f64 {
        let kept: Vec<_> = (0..layout.columns()).map(|column| f64::from(u8::from(self.keeps(column)))).collect();
        // The raw columns are X·T, where T adds each shift times the intercept.
        let gather_shifts =
            |v: &mut [f64], sign: f64| v[0] += sign * layout.shifted().map(|(j, s)| s * v[j]).sum::<f64>();
        let spread_shifts = |v: &mut [f64], sign: f64| layout.shifted().for_each(|(j, s)| v[j] += sign * s * v[0]);
        let largest = largest_eigenvalue(&kept, |v| {
            gather_shifts(v, 1.0);
            let mut product = self.gram_times(layout, v);
            spread_shifts(&mut product, 1.0);
            product
        });
        let inverse_of_least = largest_eigenvalue(&kept, |v| {
            spread_shifts(v, -1.0);
            let mut product =
                self.basis.coefficients(layout, &self.basis.coordinates(layout, v.iter().copied().enumerate()));
            gather_shifts(&mut product, -1.0);
            product
        });
        largest.sqrt() * inverse_of_least.sqrt()
    }

    /// The dense column with the largest variance inflation factor, and that factor. It ignores units and offsets.
    pub fn largest_inflation(&self, layout: &Layout) -> Option<(usize, f64)> {
        let inflation = |&column: &usize| {
            let mut squares = self.column_squares(layout, column);
            if layout.intercept {
                let sum = self.column_sum(layout, column);
                squares -= sum * (sum / self.column_sum(layout, 0));
            }
            (column, squares * vector::dot(self.basis.row(column), self.basis.row(column)))
        };
        layout.dense.iter().skip(usize::from(layout.intercept)).map(inflation).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn gram_times(&self, layout: &Layout, v: &[f64]) -> Vec<f64> {
        let (lead, gram) = (layout.lead(), &self.gram);
        let rest = [&v[..lead.start], &v[lead.end..]].concat();
        let mut product: Vec<_> = (0..rest.len()).map(|index| vector::dot(&rest, gram.rest_row(index))).collect();
        let on_lead = v[lead.clone()].iter().enumerate().map(|(level, &value)| {
            vector::add_scaled(&mut product, value, gram.cross_row(level));
            gram.lead[level] * value + vector::dot(&rest, gram.cross_row(level))
        });
        let on_lead: Vec<_> = on_lead.collect();
        product.splice(lead.start..lead.start, on_lead);
        product
    }
}

/// Lanczos iteration on a positive semi-definite operator, within the entries where `mask` is 1.
fn largest_eigenvalue(mask: &[f64], apply: impl Fn(&mut [f64]) -> Vec<f64>) -> f64 {
    const MOST_STEPS: usize = 300;
    // An irrational step keeps the start from being orthogonal to any eigenvector by symmetry.
    let mut next: Vec<_> =
        mask.iter().zip(1..).map(|(mask, j)| mask * (0.5 + (f64::from(j) * 0.618_033_988_749_895).fract())).collect();
    let (mut vectors, mut steps) = (Vec::<Vec<f64>>::new(), Vec::<(f64, f64)>::new());
    let (mut unit, mut estimate) = (1.0, 0.0);
    for step in 0..mask.len().min(MOST_STEPS) {
        let length = vector::dot(&next, &next).sqrt();
        if length <= 1e-13 {
            break;
        }
        vector::map(&mut next, |value| value / length);
        vectors.push(next.clone());
        next = apply(&mut next);
        if step == 0 {
            unit = vector::dot(&next, &vectors[0]);
        }
        vector::combine(&mut next, mask, |value, mask| value * mask / unit);
        steps.push((vector::dot(&next, &vectors[step]), if step == 0 { 0.0 } else { length }));
        for earlier in vectors.iter().chain(&vectors) {
            let overlap = vector::dot(&next, earlier);
            vector::add_scaled(&mut next, -overlap, earlier);
        }
        if step % 10 == 9 {
            let previous = std::mem::replace(&mut estimate, largest_of_tridiagonal(&steps));
            if estimate - previous <= 1e-14 * estimate {
                break;
            }
        }
    }
    unit * largest_of_tridiagonal(&steps)
}

/// Newton's method on the characteristic polynomial, which descends from any upper bound without
/// overshooting. Each entry is a diagonal element and the off-diagonal one before it.
fn largest_of_tridiagonal(entries: &[(f64, f64)]) -> f64 {
    let largest = |part: fn(&(f64, f64)) -> f64| entries.iter().map(part).fold(0.0, f64::max);
    let mut bound = largest(|entry| entry.0) + 2.0 * largest(|entry| entry.1);
    loop {
        let (mut pivot, mut slope, mut logarithmic_slope) = (1.0, 0.0, 0.0);
        for &(diagonal, off) in entries {
            let ratio = off / pivot;
            (pivot, slope) = (bound - diagonal - off * ratio, 1.0 + ratio * ratio * slope);
            logarithmic_slope += slope / pivot;
            if pivot <= 0.0 {
                return bound;
            }
        }
        let step = logarithmic_slope.recip();
        if !(step.is_finite() && step > 1e-15 * bound) {
            return bound;
        }
        bound -= step;
    }
}
