//! Numbers of about 31 digits, each the unevaluated sum of two doubles (Dekker 1971).

use std::ops::{Add, Div, Mul, Neg, Sub};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// high + low, where low is under half a unit in the last place of high.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DoubleDouble {
    pub high: f64,
    pub low: f64,
}

impl DoubleDouble {
    /// The relative error of one operation, with a margin of two.
    pub const EPSILON: f64 = 2.0 * f64::EPSILON * f64::EPSILON;

    /// a + b without rounding.
    #[inline(always)]
    pub fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// a · b without rounding.
    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    #[inline(always)]
    fn normalized(large: f64, small: f64) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let root = self.high.sqrt();
        Self::normalized(root, (self - Self::product(root, root)).high / (2.0 * root))
    }

    /// Σ aᵢbᵢ over the shorter of the two.
    #[inline(always)]
    pub fn dot<B: Copy + Into<Self>>(a: &[Self], b: &[B]) -> Self {
        // Four running sums, because each addition is a long chain of dependent steps.
        let mut sums = [Self::default(); 4];
        for (a, b) in a.chunks(4).zip(b.chunks(4)) {
            for (sum, (&a, &b)) in sums.iter_mut().zip(a.iter().zip(b)) {
                *sum = *sum + a * b.into();
            }
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// target += factor · other, over the shorter of the two.
    #[inline(always)]
    pub fn add_scaled(target: &mut [Self], factor: Self, other: &[Self]) {
        for (value, &other) in target.iter_mut().zip(other) {
            *value = *value + factor * other;
        }
    }
}

impl From<f64> for DoubleDouble {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for DoubleDouble {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = Self::sum(self.high, other.high);
        Self::normalized(sum.high, sum.low + (self.low + other.low))
    }
}

impl Neg for DoubleDouble {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl Sub for DoubleDouble {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for DoubleDouble {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = Self::product(self.high, other.high);
        Self::normalized(product.high, self.high.mul_add(other.low, self.low.mul_add(other.high, product.low)))
    }
}

impl Div for DoubleDouble {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.high / other.high;
        Self::normalized(quotient, (self - other * quotient.into()).high / other.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_keep_thirty_digits() {
        let third = DoubleDouble::from(1.0) / 3.0.into();
        assert!((third * 3.0.into() - 1.0.into()).high.abs() < 1e-31);
        assert!((third.sqrt() * third.sqrt() - third).high.abs() < 1e-31);
        assert_eq!((DoubleDouble::sum(1e20, 1.0) - 1e20.into()).high, 1.0);
    }
}
