//! Arithmetic and comparisons over a batch of rows. True is 1, false is 0, and missing is NaN.

use std::cmp::Ordering;

use super::counts::MOST_COUNTED;
use crate::diagnostic::{Error, shell_quoted};
use crate::formula::{DatePart, Math, Node, Operator};
use crate::numeric::vector::{combine, map};
use crate::numeric::{DoubleDouble, Spline};
use crate::source::residue;
use crate::table::{Batch, Schema};

/// The place of `fitted()` among a table's derived columns.
pub const FITTED: usize = 0;

/// A formula's arithmetic, with its columns resolved to their places in a table.
#[derive(Debug, Clone)]
pub struct Expression {
    pub node: Node,
    pub(super) step: Step,
}

#[derive(Debug, Clone)]
pub(super) enum Step {
    Constant(f64),
    Column(usize),
    Fitted,
    /// Whether a column's label is `label`, which is at `place` among its labels.
    HasLabel {
        column: usize,
        label: String,
        place: f64,
    },
    /// A column's labels as their places among another column's, or −1.
    Relabel {
        column: usize,
        places: Vec<f64>,
    },
    Apply(Unary, Box<Expression>),
    /// (inner − constants[2·slot]) / constants[2·slot + 1]
    Standardize {
        inner: Box<Expression>,
        slot: usize,
        divides: bool,
    },
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    /// The least of some values in each row, or the greatest.
    Extreme {
        operands: Vec<Expression>,
        is_greatest: bool,
    },
    /// One of the columns of a natural spline that has so many knots. They are the last of the constants.
    Spline {
        inner: Box<Expression>,
        column: usize,
        knots: usize,
    },
    /// A comparison of two whole numbers, which their residues settle where they round to the same double.
    Exact {
        comparison: Box<Expression>,
        residues: Box<[Expression; 2]>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Unary {
    Negate,
    Not,
    Math(Math),
    /// To so many decimals.
    Round(i32),
    Date(DatePart),
}

impl Expression {
    /// The column, if this is nothing more than one.
    pub fn as_column(&self) -> Option<usize> {
        if let Step::Column(column) = self.step { Some(column) } else { None }
    }

    /// The part, if this is one of a date.
    pub fn as_date_part(&self) -> Option<DatePart> {
        if let Step::Apply(Unary::Date(part), _) = self.step { Some(part) } else { None }
    }

    /// Whether its values are true and false.
    pub fn is_logical(&self) -> bool {
        match &self.step {
            Step::HasLabel { .. } | Step::Exact { .. } | Step::Apply(Unary::Not, _) => true,
            Step::Chain(_, rest) => rest[0].0.is_logical(),
            _ => false,
        }
    }

    fn children(&self) -> Vec<&Self> {
        match &self.step {
            Step::Apply(_, inner) | Step::Standardize { inner, .. } | Step::Spline { inner, .. } => vec![inner],
            Step::Extreme { operands, .. } => operands.iter().collect(),
            Step::Chain(first, rest) => [&**first].into_iter().chain(rest.iter().map(|link| &link.1)).collect(),
            Step::Exact { comparison, residues } => [&**comparison].into_iter().chain(&**residues).collect(),
            _ => Vec::new(),
        }
    }

    /// This and all below it, innermost first.
    pub(super) fn parts(&self) -> Vec<&Self> {
        self.children().into_iter().flat_map(Self::parts).chain([self]).collect()
    }

    /// Each stored column that it reads, perhaps more than once.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.parts().into_iter().filter_map(|part| match part.step {
            Step::Column(column) | Step::HasLabel { column, .. } | Step::Relabel { column, .. } => Some(column),
            _ => None,
        })
    }

    /// The labels that are compared with, and the column of each.
    pub fn labels(&self) -> impl Iterator<Item = (usize, &str)> {
        self.parts().into_iter().filter_map(|part| match &part.step {
            Step::HasLabel { column, label, .. } => Some((*column, label.as_str())),
            _ => None,
        })
    }

    /// Writes a value for each row to `out`. `constants` are those of its `center()` and `scale()`.
    pub fn evaluate(&self, batch: &Batch, constants: &[f64], out: &mut [f64]) {
        match &self.step {
            Step::Constant(value) => out.fill(*value),
            Step::Column(column) => out.copy_from_slice(batch.column(*column)),
            Step::Fitted => out.copy_from_slice(batch.derived(FITTED)),
            &Step::HasLabel { column, place, .. } => {
                combine(out, batch.column(column), move |_, label| truth(label == place, label, 0.0))
            }
            Step::Relabel { column, places } => {
                combine(
                    out,
                    batch.column(*column),
                    |_, label| if label.is_nan() { label } else { places[label as usize] },
                )
            }
            Step::Apply(function, inner) => {
                inner.evaluate(batch, constants, out);
                function.apply(out);
            }
            Step::Standardize { inner, slot, .. } => {
                inner.evaluate(batch, constants, out);
                let center = constants[2 * slot];
                let scale = constants[2 * slot + 1];
                map(out, move |value| (value - center) / scale);
            }
            Step::Spline { inner, column, knots } => {
                inner.evaluate(batch, constants, out);
                let spline = Spline::new(&constants[constants.len() - knots..], *column);
                map(out, |x| spline.value(x));
            }
            &Step::Extreme { ref operands, is_greatest } => {
                operands[0].evaluate(batch, constants, out);
                let mut others = vec![0.0; out.len()];
                for operand in &operands[1..] {
                    operand.evaluate(batch, constants, &mut others);
                    combine(out, &others, move |a, b| if takes_over(b, a, is_greatest) { b } else { a });
                }
            }
            Step::Exact { comparison, residues } => comparison.compare_exactly(residues, batch, out),
            Step::Chain(first, rest) => {
                first.evaluate(batch, constants, out);
                let mut right = Vec::new();
                for (operator, operand) in rest {
                    match operand.step {
                        Step::Constant(exponent) if *operator == Operator::Power => raise(out, exponent),
                        Step::Column(column) => operate(*operator, out, batch.column(column)),
                        _ => {
                            right.resize(out.len(), 0.0);
                            operand.evaluate(batch, constants, &mut right);
                            operate(*operator, out, &right);
                        }
                    }
                }
            }
        }
    }

    /// Evaluates this comparison of two columns or numbers, which have these `residues`.
    fn compare_exactly(&self, residues: &[Self; 2], batch: &Batch, out: &mut [f64]) {
        let Step::Chain(first, rest) = &self.step else { unreachable!("only a chain is compared exactly") };
        let (operator, second) = &rest[0];
        let [mut right, left_residues, right_residues] = [second, &residues[0], &residues[1]].map(|side| {
            let mut values = vec![0.0; out.len()];
            side.evaluate(batch, &[], &mut values);
            values
        });
        first.evaluate(batch, &[], out);
        for row in 0..out.len() {
            if out[row] == right[row] && out[row].abs() >= residue::LEAST_INEXACT {
                out[row] = residue::difference(left_residues[row], right_residues[row]);
                right[row] = 0.0;
            }
        }
        operate(*operator, out, &right);
    }

    /// Evaluates, and refuses a result that is infinite or undefined.
    pub fn evaluate_finite(
        &self,
        batch: &Batch,
        constants: &[f64],
        schema: &Schema,
        out: &mut [f64],
    ) -> Result<(), Error> {
        self.evaluate(batch, constants, out);
        if !crate::numeric::vector::any(out, |value| !value.is_finite()) {
            return Ok(());
        }
        let row = out.iter().position(|value| !value.is_finite()).unwrap_or(0);
        Err(self.not_finite(batch, constants, schema, row))
    }

    /// Names the innermost part that fails on `row`, and the values that make it fail.
    pub fn not_finite(&self, batch: &Batch, constants: &[f64], schema: &Schema, row: usize) -> Error {
        let value = |part: &Self| {
            let mut values = vec![0.0; batch.rows()];
            part.evaluate(batch, constants, &mut values);
            values[row]
        };
        let culprit = self.parts().into_iter().find(|part| !value(part).is_finite()).unwrap_or(self);
        let causes = culprit.children().into_iter().filter(|child| !matches!(child.step, Step::Constant(_)));
        let causes: Vec<_> =
            causes.take(3).map(|child| format!(", where {} is {}", child.node, value(child))).collect();
        let state = if value(culprit).is_nan() { "undefined" } else { "infinite" };
        let error =
            Error::data(format!("{}: {} is {state}{}", schema.place(batch.origin(row)), culprit.node, causes.concat()));
        match &culprit.step {
            Step::Apply(Unary::Math(math), inner) if math.log_of_base().is_some() => {
                let condition = shell_quoted(format_args!("{} > 0", inner.node));
                let alternative = if value(inner) == 0.0 { ", or use log1p()" } else { "" };
                error.help(format!(
                    "a log needs a positive number; leave such rows out with --where {condition}{alternative}"
                ))
            }
            _ => error.help("correct the row, or leave such rows out with --where"),
        }
    }
}

impl Unary {
    pub(super) fn apply(self, values: &mut [f64]) {
        match self {
            Self::Negate => map(values, |value| -value),
            Self::Not => map(values, |value| truth(value == 0.0, value, 0.0)),
            Self::Math(math) => math.apply(values),
            Self::Round(places) => map(values, move |value| round(value, places)),
            Self::Date(part) => values.iter_mut().for_each(|value| *value = part.of(*value)),
        }
    }
}

#[inline(always)]
fn truth(holds: bool, a: f64, b: f64) -> f64 {
    if a.is_nan() | b.is_nan() { f64::NAN } else { f64::from(holds) }
}

/// As R: the nearer of the two doubles that have so many decimals, or if neither is, the even one.
fn round(value: f64, places: i32) -> f64 {
    let scale = 10_f64.powi(places.abs());
    let scaled = if places < 0 { value / scale } else { value * scale };
    let [down, up] =
        [scaled.floor(), scaled.ceil()].map(|whole| if places < 0 { whole * scale } else { whole / scale });
    match (value - down).partial_cmp(&(up - value)) {
        _ if scaled.abs() >= MOST_COUNTED => value,
        Some(Ordering::Less) => down,
        Some(Ordering::Equal) if scaled.floor() % 2.0 == 0.0 => down,
        _ => up,
    }
}

/// Whether `value` is more extreme than that `so_far`, or is missing.
#[inline(always)]
pub(super) fn takes_over(value: f64, so_far: f64, is_greatest: bool) -> bool {
    value.is_nan() | if is_greatest { value > so_far } else { value < so_far }
}

pub(super) fn operate(operator: Operator, left: &mut [f64], right: &[f64]) {
    match operator {
        Operator::Plus => combine(left, right, |a, b| a + b),
        Operator::Minus => combine(left, right, |a, b| a - b),
        Operator::Times => combine(left, right, |a, b| a * b),
        Operator::Divide => combine(left, right, |a, b| a / b),
        // As in R, the result has the sign of the divisor.
        Operator::Modulo => combine(left, right, |a, b| if a % b * b < 0.0 { a % b + b } else { a % b + 0.0 }),
        Operator::Power => combine(left, right, |a, b| if a.is_nan() | b.is_nan() { f64::NAN } else { a.powf(b) }),
        Operator::Equal => combine(left, right, |a, b| truth(a == b, a, b)),
        Operator::NotEqual => combine(left, right, |a, b| truth(a != b, a, b)),
        Operator::Less => combine(left, right, |a, b| truth(a < b, a, b)),
        Operator::LessOrEqual => combine(left, right, |a, b| truth(a <= b, a, b)),
        Operator::Greater => combine(left, right, |a, b| truth(a > b, a, b)),
        Operator::GreaterOrEqual => combine(left, right, |a, b| truth(a >= b, a, b)),
        // As in R, one side can settle these even where the other is missing.
        Operator::And => combine(left, right, |a, b| if (a == 0.0) | (b == 0.0) { 0.0 } else { truth(true, a, b) }),
        Operator::Or => {
            combine(left, right, |a, b| if (a.abs() > 0.0) | (b.abs() > 0.0) { 1.0 } else { truth(false, a, b) })
        }
        Operator::Not | Operator::Colon | Operator::In => unreachable!("compiling refuses these between operands"),
    }
}

/// Whole powers are rounded once, not once for each multiplication: a high polynomial needs every digit.
pub(super) fn raise(values: &mut [f64], exponent: f64) {
    /// Each step of the exponent costs a multiplication, so higher powers are left to `powf`.
    const MOST_MULTIPLIED: f64 = 32.0;
    match exponent {
        1.0 => {}
        2.0 => map(values, |value| value * value),
        3.0..=MOST_MULTIPLIED if exponent.fract() == 0.0 => {
            for bases in values.chunks_mut(64) {
                let mut powers = [DoubleDouble::from(1.0); 64];
                crate::numeric::vectorized!(for _ in 0..exponent as u32 {
                    powers.iter_mut().zip(&*bases).for_each(|(power, &base)| *power = *power * base.into());
                });
                bases.iter_mut().zip(powers).for_each(|(base, power)| *base = power.high);
            }
        }
        _ => map(values, move |value| if value.is_nan() { value } else { value.powf(exponent) }),
    }
}
