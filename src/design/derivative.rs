//! The derivatives of expressions and of model columns by one column of the table. A step counts as flat.

use super::expression::{Expression, Step, Unary, operate, takes_over};
use super::term::{Power, Product};
use crate::formula::Operator;
use crate::numeric::Spline;
use crate::numeric::vector::{add_scaled, combine, map, multiply};
use crate::table::Batch;

/// An expression's value and derivative in each row.
struct Sloped {
    values: Vec<f64>,
    slopes: Vec<f64>,
}

impl Sloped {
    /// The chain rule, for a function of the values that has this derivative.
    fn chain(&mut self, derivative: impl Fn(f64) -> f64) {
        combine(&mut self.slopes, &self.values, |slope, value| scaled(slope, derivative(value)));
    }

    /// self `operator` right
    fn operate(&mut self, operator: Operator, right: &Self) {
        for (row, slope) in self.slopes.iter_mut().enumerate() {
            let [by_left, by_right] = operator.slopes(self.values[row], right.values[row]);
            *slope = scaled(*slope, by_left) + scaled(right.slopes[row], by_right);
        }
        operate(operator, &mut self.values, &right.values);
    }
}

/// What does not move stays still, even through a function that is infinitely steep there.
#[inline(always)]
fn scaled(slope: f64, factor: f64) -> f64 {
    if slope == 0.0 { 0.0 } else { slope * factor }
}

impl Expression {
    /// Its derivative by `column` in each row; `None` if it does not read that.
    pub(super) fn slopes(&self, batch: &Batch, constants: &[f64], column: usize) -> Option<Vec<f64>> {
        self.columns().any(|read| read == column).then(|| self.differentiate(batch, constants, column).slopes)
    }

    fn differentiate(&self, batch: &Batch, constants: &[f64], column: usize) -> Sloped {
        let of = |part: &Self| part.differentiate(batch, constants, column);
        let mut result = match &self.step {
            Step::Chain(first, rest) => {
                let mut result = of(first);
                rest.iter().for_each(|(operator, operand)| result.operate(*operator, &of(operand)));
                return result;
            }
            Step::Extreme { operands, is_greatest } => {
                let mut result = of(&operands[0]);
                for other in operands[1..].iter().map(of) {
                    for row in 0..batch.rows() {
                        if takes_over(other.values[row], result.values[row], *is_greatest) {
                            result.values[row] = other.values[row];
                            result.slopes[row] = other.slopes[row];
                        }
                    }
                }
                return result;
            }
            Step::Apply(_, inner) | Step::Standardize { inner, .. } | Step::Spline { inner, .. } => of(inner),
            step => {
                let slope = f64::from(matches!(step, Step::Column(read) if *read == column));
                Sloped { values: vec![0.0; batch.rows()], slopes: vec![slope; batch.rows()] }
            }
        };
        match self.step {
            Step::Apply(Unary::Negate, _) => result.chain(|_| -1.0),
            Step::Apply(Unary::Math(math), _) => result.chain(|value| math.slope(value)),
            Step::Apply(Unary::Not | Unary::Round(_) | Unary::Date(_), _) => result.chain(|_| 0.0),
            Step::Standardize { slot, .. } => result.chain(|_| constants[2 * slot + 1].recip()),
            Step::Spline { column, knots, .. } => {
                let spline = Spline::new(&constants[constants.len() - knots..], column);
                result.chain(|value| spline.slope(value));
            }
            _ => {}
        }
        self.evaluate(batch, constants, &mut result.values);
        result
    }
}

impl Product {
    /// As [`Self::fill`], but writes the derivative. `slopes` has that of each base that moves.
    pub(super) fn fill_slope<'a>(
        &self,
        values_of: impl Fn(usize) -> &'a [f64] + Copy,
        slopes: &[Option<Vec<f64>>],
        buffer: &mut Vec<f64>,
        out: &mut [f64],
    ) {
        map(out, |_| 0.0);
        let mut part = vec![0.0; out.len()];
        for (place, power) in self.powers.iter().enumerate() {
            let Some(slopes) = &slopes[power.base] else { continue };
            // One of the centred factors gives way to its derivative, or one of the others.
            let choices =
                [(power.centred, power.centred.saturating_sub(1)), (power.exponent - power.centred, power.centred)];
            for (count, centred) in choices.into_iter().filter(|choice| choice.0 > 0) {
                let mut lower = self.clone();
                let centre = if centred > 0 { power.centre } else { 0.0 };
                lower.powers[place] = Power { exponent: power.exponent - 1, centred, centre, ..*power };
                lower.fill(values_of, buffer, &mut part);
                multiply(&mut part, slopes);
                add_scaled(out, count.into(), &part);
            }
        }
    }
}
