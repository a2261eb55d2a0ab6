//! Summaries of one variable that can be built in parts and merged.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::vector::{LANES, sum_of, sum_pairs};
use super::vectorized;

/// The count, the mean, and the sums of powers of deviations from it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    pub squares: f64,
    cubes: f64,
    fourths: f64,
}

impl Moments {
    pub fn of(values: &[f64]) -> Self {
        Self::weighted(values, None)
    }

    /// With `weights`, the count is their sum.
    pub fn weighted(values: &[f64], weights: Option<&[f64]>) -> Self {
        let moments = Self::mean_and_squares(values, weights);
        let mean = moments.mean;
        let square = move |value: f64| (value - mean) * (value - mean);
        Self {
            cubes: weighted_sum(values, weights, move |value| square(value) * (value - mean)),
            fourths: weighted_sum(values, weights, move |value| square(value) * square(value)),
            ..moments
        }
    }

    /// The same without the cubes and fourth powers.
    pub fn mean_and_squares(values: &[f64], weights: Option<&[f64]>) -> Self {
        let Some(&first) = values.first() else { return Self::default() };
        let count = weights.map_or(values.len() as f64, |weights| sum_of(weights, |weight| weight));
        let mean = first + weighted_sum(values, weights, move |value| value - first) / count;
        let squares = weighted_sum(values, weights, move |value| (value - mean) * (value - mean));
        Self { count, mean, squares, ..Self::default() }
    }

    /// The pairwise update of Pébay (2008).
    pub fn merge(&mut self, other: Self) {
        let (a, b) = (*self, other);
        let count = a.count + b.count;
        if a.count == 0.0 || b.count == 0.0 {
            *self = if a.count == 0.0 { b } else { a };
            return;
        }
        let gap = b.mean - a.mean;
        let p = a.count / count;
        let q = b.count / count;
        let between = gap * gap * a.count * q;
        *self = Self {
            count,
            mean: a.mean + gap * q,
            squares: a.squares + b.squares + between,
            cubes: a.cubes + b.cubes + between * gap * (p - q) + 3.0 * gap * (p * b.squares - q * a.squares),
            fourths: a.fourths
                + b.fourths
                + between * gap * gap * (p * p - p * q + q * q)
                + 6.0 * gap * gap * (p * p * b.squares + q * q * a.squares)
                + 4.0 * gap * (p * b.cubes - q * a.cubes),
        };
    }

    /// With divisor n − 1.
    pub fn variance(&self) -> f64 {
        self.squares / (self.count - 1.0)
    }

    /// With divisor n. It needs the cubes, which [`Self::mean_and_squares`] leaves out.
    pub fn skew(&self) -> f64 {
        self.cubes / self.count / (self.squares / self.count).powf(1.5)
    }

    /// 3 for a normal distribution.
    pub fn kurtosis(&self) -> f64 {
        self.fourths / self.count / (self.squares / self.count).powi(2)
    }
}

#[inline(always)]
fn weighted_sum(values: &[f64], weights: Option<&[f64]>, term: impl Fn(f64) -> f64) -> f64 {
    match weights {
        Some(weights) => sum_pairs(values, weights, move |value, weight| weight * term(value)),
        None => sum_of(values, term),
    }
}

/// The least and greatest of some numbers, passing over NaN.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Extent {
    pub min: f64,
    pub max: f64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { min: f64::INFINITY, max: f64::NEG_INFINITY }
    }
}

impl Extent {
    pub fn of(values: &[f64]) -> Self {
        let (lanes, rest) = values.as_chunks::<LANES>();
        let (mins, maxes) = vectorized!({
            let (mut mins, mut maxes) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
            for values in lanes {
                for lane in 0..LANES {
                    mins[lane] = if values[lane] < mins[lane] { values[lane] } else { mins[lane] };
                    maxes[lane] = if values[lane] > maxes[lane] { values[lane] } else { maxes[lane] };
                }
            }
            (mins, maxes)
        });
        Self {
            min: mins.iter().chain(rest).fold(f64::INFINITY, |min, &value| if value < min { value } else { min }),
            max: maxes.iter().chain(rest).fold(f64::NEG_INFINITY, |max, &value| if value > max { value } else { max }),
        }
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self { min: self.min.min(other.min), max: self.max.max(other.max) };
    }

    /// Whether `value` lies outside. NaN does not.
    pub fn excludes(&self, value: f64) -> bool {
        value < self.min || value > self.max
    }

    /// `value`, held within the extent. NaN stays NaN.
    pub fn hold(&self, value: f64) -> f64 {
        if value < self.min {
            self.min
        } else if value > self.max {
            self.max
        } else {
            value
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_parts_equal_the_whole() {
        let values: Vec<_> = (0..500).map(|i| 1e6 + f64::from(i * i % 97).powi(2) + f64::from(i)).collect();
        let whole = Moments::of(&values);
        let mut parts = Moments::default();
        for part in values.chunks(77) {
            parts.merge(Moments::of(part));
        }
        for figure in [Moments::variance, Moments::skew, Moments::kurtosis] {
            assert!((figure(&parts) / figure(&whole) - 1.0).abs() < 1e-11);
        }
    }
}
