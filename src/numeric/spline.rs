//! The basis of natural cubic splines that R's `ns` makes.
//!
//! It starts from the cubic B-splines on the knots, less the first. Two Householder reflections then leave the
//! combinations that have no curvature at either end, beyond which they go on as straight lines.

use super::vector;

const ORDER: usize = 4;

/// One column of the basis.
pub struct Spline<'a> {
    knots: &'a [f64],
    /// Before the first knot, between each two, and after the last: the Taylor coefficients at the knot on the left,
    /// or at the first.
    pieces: Vec<[f64; ORDER]>,
}

impl<'a> Spline<'a> {
    /// `knots` rise strictly, and include both ends. There is one `column` fewer than there are of them.
    pub fn new(knots: &'a [f64], column: usize) -> Self {
        let last = knots.len() - 1;
        let splines = BSplines { knots };
        let mut first_end = splines.curvatures(0, knots[0]);
        let mut last_end = splines.curvatures(last - 1, knots[last]);
        first_end[0] += vector::dot(&first_end, &first_end).sqrt().copysign(first_end[0]);
        reflect(&mut last_end, &first_end);
        last_end[0] = 0.0;
        last_end[1] += vector::dot(&last_end, &last_end).sqrt().copysign(last_end[1]);
        let mut weights = Vec::from_fn(first_end.len(), |place| f64::from(place == column + 2));
        reflect(&mut weights, &last_end);
        reflect(&mut weights, &first_end);
        let derivative = |interval: usize, x: f64, times: usize| {
            let present = interval.max(1)..interval + ORDER;
            present.map(|index| weights[index - 1] * splines.derivative(index, ORDER, times, interval, x)).sum::<f64>()
        };
        let line = |interval: usize, x: f64| [derivative(interval, x, 0), derivative(interval, x, 1), 0.0, 0.0];
        let cubic = |interval: usize| {
            std::array::from_fn(|times| derivative(interval, knots[interval], times) / [1.0, 1.0, 2.0, 6.0][times])
        };
        let pieces = [line(0, knots[0])].into_iter().chain((0..last).map(cubic)).chain([line(last - 1, knots[last])]);
        Self { knots, pieces: pieces.collect() }
    }

    /// Its piece at `x`, and how far `x` is from where that starts.
    #[inline(always)]
    fn piece(&self, x: f64) -> ([f64; ORDER], f64) {
        let place = self.knots.partition_point(|&knot| knot <= x);
        (self.pieces[place], x - self.knots[place.saturating_sub(1)])
    }

    #[inline(always)]
    pub fn value(&self, x: f64) -> f64 {
        let ([a, b, c, d], u) = self.piece(x);
        a + u * (b + u * (c + u * d))
    }

    pub fn slope(&self, x: f64) -> f64 {
        let ([_, b, c, d], u) = self.piece(x);
        b + u * (2.0 * c + u * 3.0 * d)
    }
}

/// Mirrors `vector` in the plane that is orthogonal to `normal`.
fn reflect(vector: &mut [f64], normal: &[f64]) {
    let share = 2.0 * vector::dot(vector, normal) / vector::dot(normal, normal);
    vector::add_scaled(vector, -share, normal);
}

/// The B-splines on some knots, of which each end counts four times.
struct BSplines<'a> {
    knots: &'a [f64],
}

impl BSplines<'_> {
    fn knot(&self, index: usize) -> f64 {
        self.knots[index.saturating_sub(ORDER - 1).min(self.knots.len() - 1)]
    }

    /// The second derivative of each but the first.
    fn curvatures(&self, interval: usize, x: f64) -> Vec<f64> {
        (1..self.knots.len() + 2).map(|index| self.derivative(index, ORDER, 2, interval, x)).collect()
    }

    /// So many `times`, at an `x` within that `interval`, by the recursion of Cox and de Boor.
    fn derivative(&self, index: usize, order: usize, times: usize, interval: usize, x: f64) -> f64 {
        if !(index..index + order).contains(&(interval + ORDER - 1)) {
            return 0.0;
        }
        if order == 1 {
            return 1.0;
        }
        let lower = |index: usize| {
            let width = self.knot(index + order - 1) - self.knot(index);
            if width > 0.0 {
                self.derivative(index, order - 1, times.saturating_sub(1), interval, x) / width
            } else {
                0.0
            }
        };
        match times {
            0 => (x - self.knot(index)) * lower(index) + (self.knot(index + order) - x) * lower(index + 1),
            _ => (order - 1) as f64 * (lower(index) - lower(index + 1)),
        }
    }
}
