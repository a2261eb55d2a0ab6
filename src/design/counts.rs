//! Expressions that count: a row's frequency, or its trials.

use super::compile::{Compiler, NeededColumns, Role};
use super::expression::Expression;
use crate::diagnostic::{Error, Result};
use crate::formula::Node;
use crate::numeric::vector;
use crate::table::{Batch, Counter, Schema};

/// A double holds every whole number up to this.
pub const MOST_COUNTED: f64 = (1_u64 << 53) as f64;

/// What is counted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Counted {
    Frequency,
    Trials,
}

/// A whole number from 0 up for each row.
#[derive(Debug, Clone)]
pub struct Counts {
    counted: Counted,
    pub expression: Expression,
    columns: Vec<usize>,
}

impl Counts {
    pub(super) fn compile(counted: Counted, node: &Node, inputs: &mut NeededColumns) -> Result<Self> {
        let expression = Compiler { inputs, role: Role::Selection, slots: 0 }.compile(node)?;
        let columns = expression.columns().collect();
        Ok(Self { counted, expression, columns })
    }

    /// Rejects the rows whose count is zero. A missing count is left for later, and any other fault is an error.
    pub(super) fn judge(&self, batch: &Batch, schema: &Schema, counts: &mut Vec<f64>, keep: &mut [bool]) -> Result<()> {
        counts.resize(batch.rows(), 0.0);
        self.count(batch, counts);
        let is_usable = |count: f64| (1.0..=MOST_COUNTED).contains(&count) & (count == count.floor());
        if !vector::any(counts, |count| !is_usable(count)) {
            return Ok(());
        }
        let is_missing = |row: usize| self.columns.iter().any(|&column| batch.column(column)[row].is_nan());
        let mut refused = None;
        for (row, keep) in keep.iter_mut().enumerate() {
            if *keep && !is_usable(counts[row]) && !is_missing(row) {
                *keep = false;
                refused = refused.or((counts[row] != 0.0).then_some(row));
            }
        }
        refused.map_or(Ok(()), |row| Err(self.refusal(batch, schema, row, counts[row])))
    }

    fn refusal(&self, batch: &Batch, schema: &Schema, row: usize, count: f64) -> Error {
        if !count.is_finite() {
            return self.expression.not_finite(batch, &[], schema, row);
        }
        let (noun, help) = match self.counted {
            Counted::Frequency => (
                "frequency",
                "--frequency repeats each row a whole number of times; precision and sampling weights take --weights",
            ),
            Counted::Trials => ("number of trials", "--trials is a whole number from 0 up"),
        };
        let place = schema.place(batch.origin(row));
        Error::data(format!("{place}: the {noun} {} is {count}", self.expression.node)).help(help)
    }
}

impl Counter for Counts {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn count(&self, batch: &Batch, out: &mut [f64]) {
        self.expression.evaluate(batch, &[], out);
    }
}
