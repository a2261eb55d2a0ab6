//! An expression of the coefficients, as its value and gradient at their estimates.

use std::collections::BTreeMap;

use super::{Math, Operator};

impl Operator {
    /// The derivatives of `a` and `b` under this operator, by each of them. A comparison is flat.
    #[inline(always)]
    pub fn slopes(self, a: f64, b: f64) -> [f64; 2] {
        match self {
            Self::Plus => [1.0, 1.0],
            Self::Minus => [1.0, -1.0],
            Self::Times => [b, a],
            Self::Divide => [b.recip(), -a / (b * b)],
            Self::Modulo => [1.0, -(a / b).floor()],
            Self::Power => [b * a.powf(b - 1.0), a.powf(b) * a.ln()],
            _ => [0.0, 0.0],
        }
    }
}

/// Arithmetic on these carries the derivatives along.
#[derive(Clone)]
pub struct Tangent {
    pub value: f64,
    /// By the place of each coefficient that is mentioned.
    pub gradient: BTreeMap<usize, f64>,
    /// If the expression is linear, its value where every coefficient is zero.
    pub constant: Option<f64>,
}

impl Tangent {
    pub fn number(value: f64) -> Self {
        Self { value, gradient: BTreeMap::new(), constant: Some(value) }
    }

    pub fn coefficient(place: usize, estimate: f64) -> Self {
        Self { value: estimate, gradient: [(place, 1.0)].into(), constant: Some(0.0) }
    }

    pub fn is_number(&self) -> bool {
        self.gradient.is_empty()
    }

    /// The result of `operation` on two operands, by which it has the derivatives `slopes`.
    fn joined(mut self, other: Self, operation: impl Fn(f64, f64) -> f64, slopes: [f64; 2], is_linear: bool) -> Self {
        self.gradient.values_mut().for_each(|slope| *slope *= slopes[0]);
        for (place, slope) in other.gradient {
            *self.gradient.entry(place).or_default() += slopes[1] * slope;
        }
        let constants = self.constant.zip(other.constant).filter(|_| is_linear || self.is_number());
        Self { value: operation(self.value, other.value), constant: constants.map(|(a, b)| operation(a, b)), ..self }
    }

    /// self + sign · other
    pub fn plus(self, sign: f64, other: Self) -> Self {
        self.joined(other, |a, b| a + sign * b, [1.0, sign], true)
    }

    pub fn times(self, other: Self) -> Self {
        let slopes = Operator::Times.slopes(self.value, other.value);
        let is_linear = self.is_number() || other.is_number();
        self.joined(other, |a, b| a * b, slopes, is_linear)
    }

    pub fn over(self, other: Self) -> Self {
        let slopes = Operator::Divide.slopes(self.value, other.value);
        let is_linear = other.is_number();
        self.joined(other, |a, b| a / b, slopes, is_linear)
    }

    pub fn power(self, exponent: Self) -> Self {
        let slopes = Operator::Power.slopes(self.value, exponent.value);
        self.joined(exponent, f64::powf, slopes, false)
    }

    pub fn apply(self, math: Math) -> Self {
        let slopes = [math.slope(self.value), 0.0];
        let apply = |value: f64, _| {
            let mut values = [value];
            math.apply(&mut values);
            values[0]
        };
        self.joined(Self::number(0.0), apply, slopes, false)
    }
}
