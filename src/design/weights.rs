//! Weights that the user gives, as an expression.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compile::{Compiler, NeededColumns, Role};
use super::expression::Expression;
use crate::diagnostic::{Error, Result};
use crate::formula::{Node, parse_expression};
use crate::numeric::vector::map;
use crate::table::{Batch, Schema};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WeightKind {
    /// One over the variance.
    Weight,
    /// A standard deviation.
    Sd,
    /// A standard deviation, under a loss that grows with the size of a residual and not its square.
    AbsoluteSd,
}

#[derive(Debug, Clone)]
pub struct Weights {
    pub kind: WeightKind,
    pub expression: Expression,
}

impl Weights {
    pub(super) fn compile(kind: WeightKind, node: &Node, inputs: &mut NeededColumns) -> Result<Self> {
        let mut compiler = Compiler { inputs, role: Role::Selection, slots: 0 };
        Ok(Self { kind, expression: compiler.compile(node)? })
    }

    /// From a saved model, whose columns are `inputs` and `schema`.
    pub fn restore(kind: WeightKind, text: &str, inputs: &mut NeededColumns, schema: &Schema) -> Result<Self> {
        let mut weights = Self::compile(kind, &parse_expression(text)?, inputs)?;
        if inputs.columns.len() > schema.columns.len() {
            return Err(Error::data("its weights use a column that it does not list"));
        }
        weights.expression.bind(schema, Role::Model)?;
        Ok(weights)
    }

    /// √weight for each row.
    pub fn roots(&self, batch: &Batch, out: &mut Vec<f64>) {
        out.resize(batch.rows(), 0.0);
        self.expression.evaluate(batch, &[], out);
        match self.kind {
            WeightKind::Weight => map(out, f64::sqrt),
            WeightKind::Sd => map(out, |sd| if sd.is_finite() { sd.recip() } else { f64::NAN }),
            WeightKind::AbsoluteSd => map(out, |sd| if sd.is_finite() { sd.sqrt().recip() } else { f64::NAN }),
        }
    }

    /// Why the root of `row` is not a finite number of at least zero.
    pub(super) fn refusal(&self, batch: &Batch, schema: &Schema, row: usize) -> Error {
        let mut values = vec![0.0; batch.rows()];
        self.expression.evaluate(batch, &[], &mut values);
        if !values[row].is_finite() {
            return self.expression.not_finite(batch, &[], schema, row);
        }
        let (noun, rule) = match self.kind {
            WeightKind::Weight => ("weight", "a weight is one over a variance, so it cannot be negative"),
            WeightKind::Sd | WeightKind::AbsoluteSd => {
                ("standard deviation", "a standard deviation must be above zero, or its row would have infinite weight")
            }
        };
        Error::data(format!(
            "{}: the {noun} {} is {}",
            schema.place(batch.origin(row)),
            self.expression.node,
            values[row]
        ))
        .help(rule)
    }

    /// "weights 1/x" or "standard deviations s"
    pub fn describe(&self) -> String {
        format!(
            "{} {}",
            if self.kind == WeightKind::Weight { "weights" } else { "standard deviations" },
            self.expression.node
        )
    }
}
