//! What some numbers come to, and how likely another is to equal that by chance.

use crate::numeric::{Extent, vectorized};

/// Five running figures of so many lanes fit the registers of AVX2.
const LANES: usize = 8;
/// A sum is only told from an ordinary number if it is at least so many times the largest of its parts.
const STANDING_OUT: f64 = 1.2;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: f64,
    pub sum: f64,
    squares: f64,
    extent: Extent,
}

impl Tally {
    /// NaN is no number. Every cell in use comes by here, so all figures are taken in one pass.
    pub fn of(values: &[f64]) -> Self {
        let (blocks, rest) = values.as_chunks::<LANES>();
        let mut all = Self::default();
        rest.iter().for_each(|&value| all.merge(&Self::single(value)));
        if blocks.is_empty() {
            return all;
        }
        let [counts, sums, squares, mins, maxes] = vectorized!({
            let mut lanes = [0.0, 0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY].map(|start| [start; LANES]);
            let [counts, sums, squares, mins, maxes] = &mut lanes;
            for block in blocks {
                for (lane, &value) in block.iter().enumerate() {
                    let one = Self::single(value);
                    counts[lane] += one.count;
                    sums[lane] += one.sum;
                    squares[lane] += one.squares;
                    mins[lane] = if value < mins[lane] { value } else { mins[lane] };
                    maxes[lane] = if value > maxes[lane] { value } else { maxes[lane] };
                }
            }
            lanes
        });
        for lane in 0..LANES {
            let extent = Extent { min: mins[lane], max: maxes[lane] };
            all.merge(&Self { count: counts[lane], sum: sums[lane], squares: squares[lane], extent });
        }
        all
    }

    #[inline(always)]
    fn single(value: f64) -> Self {
        let (count, sum) = if value.is_nan() { (0.0, 0.0) } else { (1.0, value) };
        Self { count, sum, squares: sum * sum, extent: Extent { min: value, max: value } }
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
        self.extent.merge(other.extent);
    }

    pub fn scaled(self, times: f64) -> Self {
        Self { count: times * self.count, sum: times * self.sum, squares: times * self.squares, ..self }
    }

    fn deviation(&self, divisor: f64) -> f64 {
        ((self.squares - self.sum * self.sum / self.count).max(0.0) / divisor).sqrt()
    }

    fn largest(&self) -> f64 {
        self.extent.max.max(-self.extent.min)
    }

    pub fn is_outdone_by(&self, value: f64) -> bool {
        value != 0.0 && value.abs() >= STANDING_OUT * self.largest()
    }

    /// If `value` is the sum, the chance that a row of data would come as close, even in a column with a heavy tail.
    pub fn chance_of_sum(&self, value: f64) -> Option<f64> {
        let error = (value - self.sum).abs();
        let times_largest = value.abs() / self.largest();
        // Each term of a doubling series is about the sum of those before it.
        let tells_nothing = !self.is_outdone_by(value) || (times_largest - 2.0).abs() < 0.1;
        let chance = last_digit(value).max(2.0 * error) / (value.abs() * times_largest * self.count);
        // The parts may have been rounded after they were added up.
        (error <= rounding(value).max(1e-3 * value.abs())).then_some(if tells_nothing { 1.0 } else { chance })
    }

    /// The same of the mean. Where it `may_be_data`, a value must also be closer to it than most are.
    pub fn chance_of_mean(&self, value: f64, may_be_data: bool) -> Option<f64> {
        let mean = self.sum / self.count;
        let deviation = self.deviation(self.count - 1.0);
        let slack = rounding(value).min(if may_be_data { 0.1 * deviation + 1e-9 * value.abs() } else { f64::INFINITY });
        // A normal density peaks at 1 / 2.5σ. A skewed column crowds closer than that to its short end.
        let spread = (2.5 * deviation).min(2.0 * (mean - self.extent.min).min(self.extent.max - mean));
        (self.count > 1.0 && (value - mean).abs() <= slack).then(|| (last_digit(value) / spread.abs()).min(1.0))
    }

    /// Whether `value` is the least, the greatest, the count, the mean, and either standard deviation.
    pub fn figures_equal_to(&self, value: f64) -> [bool; 6] {
        let Self { count, sum, extent, .. } = *self;
        [extent.min, extent.max, count, sum / count, self.deviation(count - 1.0), self.deviation(count)]
            .map(|figure| (value - figure).abs() <= rounding(value))
    }
}

/// The place value of the last digit that is not zero: 100 for 1,200 and 0.01 for 1.25.
fn last_digit(value: f64) -> f64 {
    let divides = |place: &f64| value != 0.0 && ((value / place).round() * place - value).abs() <= 1e-14 * value.abs();
    (-12..=12).rev().map(|power| 10_f64.powi(power)).find(divides).unwrap_or(if value == 0.0 { 1.0 } else { 1e-12 })
}

/// How far `value` may be from the number that it was rounded from.
fn rounding(value: f64) -> f64 {
    0.501 * last_digit(value).min(1.0) + 1e-9 * value.abs()
}
