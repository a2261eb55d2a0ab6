//! What variables take from the fitted rows: centres, scales and levels. Rows where a variable is
//! undefined are refused here, so that later passes need not look.

use std::sync::Arc;

use super::compile::{NeededColumns, Role};
use super::expression::Step;
use super::monomial::Factoring;
use super::variable::Form;
use super::{Frozen, Variable};
use crate::diagnostic::{Error, Result, nearest, quoted, some_of};
use crate::formula::{Intercept, Terms};
use crate::numeric::{Moments, Observations, Series};
use crate::table::{Batch, Pass, Schema, Table};

/// A right-hand side, ready to be evaluated.
#[derive(Debug, Clone)]
pub struct Side {
    pub terms: Arc<Terms>,
    pub variables: Arc<[Variable]>,
    pub(super) factoring: Arc<Factoring>,
}

impl Side {
    pub(super) fn compile(terms: Terms, inputs: &mut NeededColumns, role: Role) -> Result<Self> {
        let variables =
            terms.variables.iter().map(|node| Variable::compile(node, inputs, role)).collect::<Result<_>>()?;
        Ok(Self { terms: Arc::new(terms), variables, factoring: Arc::default() })
    }

    pub(super) fn bind(&mut self, schema: &Schema) -> Result<()> {
        for variable in Arc::make_mut(&mut self.variables) {
            variable.bind(schema)?;
        }
        self.factoring = Arc::new(Factoring::of(&self.variables));
        Ok(())
    }

    /// The same terms, with or without an intercept.
    pub fn with_intercept(&self, intercept: Intercept) -> Self {
        Self { terms: Arc::new(Terms { intercept, ..(*self.terms).clone() }), ..self.clone() }
    }

    pub fn uses_fitted(&self) -> bool {
        self.terms.variables.iter().any(|node| node.uses_fitted())
    }
}

/// What each of `variables` takes from the rows of `table`. It is an error if one is not finite in some row.
pub(super) fn survey(variables: &[Variable], table: &Table) -> Result<Vec<Frozen>> {
    let mut frozen = variables.iter().map(|variable| standardize(variable, table)).collect::<Result<Vec<_>>>()?;
    if variables.iter().all(|variable| variable.plain_column().is_some()) {
        return Ok(frozen);
    }
    let seen = labels_seen(variables, &frozen, table)?;
    for ((variable, frozen), seen) in variables.iter().zip(&mut frozen).zip(seen) {
        frozen.set_levels(levels_of(variable, &seen, &table.schema)?);
    }
    Ok(frozen)
}

/// For each category, which of its labels occur; nothing for a number. Every value is checked to be finite.
fn labels_seen(variables: &[Variable], frozen: &[Frozen], table: &Table) -> Result<Vec<Vec<bool>>> {
    let schema = &table.schema;
    let label_count = |variable: &Variable| if variable.is_category() { variable.label_count(schema) } else { 0 };
    let unseen = || variables.iter().map(|variable| vec![false; label_count(variable)]).collect::<Vec<_>>();
    let look = |seen: &mut Vec<Vec<bool>>, values: &mut Vec<f64>, batch: &Batch| {
        values.resize(batch.rows(), 0.0);
        for ((variable, frozen), seen) in variables.iter().zip(frozen).zip(seen) {
            if variable.plain_column().is_some() {
                continue;
            }
            variable.expression.evaluate_finite(batch, &frozen.constants, schema, values)?;
            if variable.is_category() {
                for &place in values.iter() {
                    seen[place as u32 as usize] = true;
                }
            }
        }
        Ok(())
    };
    let merge = |all: &mut Vec<Vec<bool>>, some: Vec<Vec<bool>>| {
        for (all, seen) in all.iter_mut().flatten().zip(some.concat()) {
            *all |= seen;
        }
    };
    table.reduce(Pass::named("checking terms"), unseen, look, merge)
}

/// The places of the labels that were `seen`, with the one that `ref=` names first.
fn levels_of(variable: &Variable, seen: &[bool], schema: &Schema) -> Result<Vec<usize>> {
    let mut levels: Vec<_> = (0..seen.len()).filter(|&place| seen[place]).collect();
    let Form::Category { reference: Some(reference) } = &variable.form else { return Ok(levels) };
    let labels: Vec<_> = levels.iter().map(|&place| variable.label_at(schema, place)).collect();
    let Some(first) = labels.iter().position(|label| label == reference) else {
        let error = variable.node.point(Error::data(format!("no fitted row has the level {}", quoted(reference))));
        return Err(error.help(match nearest(reference, labels.iter().copied()).first() {
            Some(label) => format!("did you mean {}?", quoted(label)),
            None => format!("the levels are {}", some_of(labels.iter().map(|label| quoted(label)), 10)),
        }));
    };
    levels[..=first].rotate_right(1);
    Ok(levels)
}

/// Finds the constants of each `center()`, `scale()` and `ns()`, with a pass for each.
fn standardize(variable: &Variable, table: &Table) -> Result<Frozen> {
    let mut frozen = Frozen::default();
    for part in variable.expression.parts() {
        let Step::Standardize { inner, divides, .. } = &part.step else { continue };
        let add = |moments: &mut Moments, values: &mut Vec<f64>, batch: &Batch| {
            values.resize(batch.rows(), 0.0);
            inner.evaluate_finite(batch, &frozen.constants, &table.schema, values)?;
            moments.merge(batch.frequencies().moments(values));
            Ok(())
        };
        let moments = table.reduce(Pass::named("centring"), Moments::default, add, Moments::merge)?;
        let scale = if *divides { moments.variance().sqrt() } else { 1.0 };
        if !scale.is_normal() {
            return Err(part.node.point(Error::data(format!(
                "{} does not vary in the fitted rows, so it cannot be scaled",
                inner.node
            ))));
        }
        frozen.constants.extend([moments.mean, scale]);
    }
    if let Form::Spline(columns) = variable.form {
        frozen.constants.extend(knots(variable, columns, &frozen.constants, table)?);
    }
    Ok(frozen)
}

/// Evenly spaced quantiles of `variable`, from its least value to its greatest. It is an error if two are the same.
fn knots(variable: &Variable, columns: usize, constants: &[f64], table: &Table) -> Result<Vec<f64>> {
    let add = |all: &mut Observations, values: &mut Vec<f64>, batch: &Batch| {
        values.resize(batch.rows(), 0.0);
        variable.expression.evaluate_finite(batch, constants, &table.schema, values)?;
        all.extend(values, batch.frequencies());
        Ok(())
    };
    let mut series = Series::new(&table.runtime);
    table.fold(Pass::named("placing knots"), Observations::default, add, |some| series.extend(&some))?;
    let knots = series.quantiles(&Vec::from_fn(columns + 1, |knot| knot as f64 / columns as f64))?;
    let Some([tied, _]) = knots.array_windows().find(|[a, b]| a == b) else { return Ok(knots) };
    let name = &variable.expression.node;
    let error =
        variable.node.point(Error::data(format!("{name} is {tied} in so many rows that two knots would fall there")));
    Err(error.help(format!("use fewer degrees of freedom, or poly({name}, 2)")))
}
