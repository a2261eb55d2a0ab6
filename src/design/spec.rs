//! A model matrix as it is saved.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compile::{NeededColumns, Role};
use super::monomial::Factoring;
use super::term::{Coding, Factor, Product, Term};
use super::{Matrix, Variable, VariableSpec};
use crate::diagnostic::{Error, Result};
use crate::formula::Intercept;
use crate::table::Schema;

/// A model matrix.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MatrixSpec {
    intercept: bool,
    variables: Vec<VariableSpec>,
    terms: Vec<TermSpec>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct TermSpec {
    /// The first varies fastest along the term's columns.
    factors: Vec<FactorSpec>,
    /// Whether it is held as one entry a row.
    sparse: bool,
    /// For each choice of powers, in the order of the columns: the numbers that are centred before they are multiplied.
    centres: Vec<Vec<CentreSpec>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct FactorSpec {
    variable: usize,
    /// Whether the reference level has no column.
    contrast: bool,
}

/// In `power` of the places where `number` is a factor of the column, `centre` is taken off it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct CentreSpec {
    number: String,
    centre: f64,
    power: u32,
}

fn mismatch() -> Error {
    Error::data("its terms do not match its variables")
}

impl Matrix {
    /// What [`Self::restore`] needs to fill the same blocks.
    pub fn spec(&self, schema: &Schema) -> MatrixSpec {
        let centres = |product: &Product| {
            let centred = product.powers.iter().filter(|power| power.centred > 0);
            centred
                .map(|power| CentreSpec {
                    number: self.spell_base(power.base),
                    centre: power.centre,
                    power: power.centred,
                })
                .collect()
        };
        let factor =
            |factor: &Factor| FactorSpec { variable: factor.variable, contrast: factor.coding == Coding::Contrasts };
        let term = |term: &Term| TermSpec {
            factors: term.factors.iter().map(factor).collect(),
            sparse: term.is_sparse,
            centres: term.products.iter().map(centres).collect(),
        };
        let variables = self.variables.iter().zip(&self.frozen).map(|(variable, frozen)| variable.spec(frozen, schema));
        MatrixSpec {
            intercept: self.has_intercept(),
            variables: variables.collect(),
            terms: self.terms.iter().map(term).collect(),
        }
    }

    fn spell_base(&self, base: usize) -> String {
        self.factoring.bases[base].expression.node.to_string()
    }

    /// A matrix that can fill blocks, but not name the coefficients of a new solution.
    /// `schema` has the columns of `inputs`, with their labels in code-point order.
    pub fn restore(spec: &MatrixSpec, inputs: &mut NeededColumns, schema: &Schema, role: Role) -> Result<Self> {
        let restored = spec.variables.iter().map(|variable| Variable::restore(variable, inputs, schema, role));
        let (variables, frozen): (Vec<_>, Vec<_>) = restored.collect::<Result<_>>()?;
        let factor = |factor: &FactorSpec| {
            let variable =
                variables.get(factor.variable).filter(|variable| variable.is_category() || !factor.contrast)?;
            Some(Factor::new(factor.variable, &variable.form, &frozen[factor.variable], factor.contrast))
        };
        let coded = spec.terms.iter().map(|term| term.factors.iter().map(factor).collect()).collect::<Option<_>>();
        let factoring = Arc::new(Factoring::of(&variables));
        let intercept = if spec.intercept { Intercept::Column } else { Intercept::Absent };
        let mut matrix = Self::new(variables.into(), frozen, factoring, intercept, coded.ok_or_else(mismatch)?)?;
        matrix.store(|index, _| spec.terms[index].sparse);
        for (index, term) in spec.terms.iter().enumerate() {
            for (product, centres) in term.centres.iter().enumerate() {
                for centre in centres {
                    matrix.restore_centre(index, product, centre).ok_or_else(mismatch)?;
                }
            }
        }
        Ok(matrix)
    }

    fn restore_centre(&mut self, term: usize, product: usize, spec: &CentreSpec) -> Option<()> {
        let powers = &self.terms[term].products.get(product)?.powers;
        let place = powers.iter().position(|power| self.spell_base(power.base) == spec.number)?;
        let power = &mut self.terms[term].products[product].powers[place];
        power.centre = spec.centre;
        power.centred = spec.power;
        (1..=power.exponent).contains(&spec.power).then_some(())
    }
}
