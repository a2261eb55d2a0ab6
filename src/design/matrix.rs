//! The model matrix: which columns the terms make, by R's coding, and how to fill a block with them.

use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compile::{NeededColumns, Role};
use super::expression::raise;
use super::survey::survey;
use super::variable::Form;
use super::{Frozen, Prepare, Side, Variable, VariableSpec};
use crate::diagnostic::{Error, Result, counted};
use crate::formula::{MOST_COLUMNS, Terms};
use crate::numeric::vector::{combine, map, multiply};
use crate::numeric::{Block, Columns, Layout, Moments, Slot};
use crate::table::{Batch, Schema, Table};

/// A categorical term with more columns than this is held as one entry a row.
const MOST_DENSE: usize = 6;

/// A block of the model matrix, and the variables that it was made from.
#[derive(Default)]
pub struct Frame {
    pub block: Block,
    values: Columns,
    power: Vec<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    Dense,
    Sparse,
    /// Sparse, and eliminated first.
    Lead,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
struct Factor {
    variable: usize,
    /// Whether the reference level has no column.
    contrast: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct Term {
    /// The first varies fastest along the term's columns.
    factors: Vec<Factor>,
    storage: Storage,
}

/// A [`Matrix`], as saved.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MatrixSpec {
    intercept: bool,
    pub variables: Vec<VariableSpec>,
    terms: Vec<Term>,
    /// What is subtracted from each dense column.
    shifts: Vec<f64>,
}

/// One factor of one model column.
pub enum Part<'a> {
    Power(&'a Variable, usize),
    Level { variable: &'a Variable, level: &'a str, reference: Option<&'a str> },
}

#[derive(Debug, Clone)]
pub struct Matrix {
    pub variables: Arc<[Variable]>,
    pub frozen: Vec<Frozen>,
    pub layout: Layout,
    terms: Vec<(Term, Range<usize>)>,
}

impl Matrix {
    pub fn build(side: &Side, table: &Table, prepare: Prepare) -> Result<Self> {
        let frozen = survey(&side.variables, table, prepare)?;
        let mut matrix =
            Self { variables: side.variables.clone(), frozen, layout: Layout::default(), terms: Vec::new() };
        let mut terms = matrix.code(&side.terms);
        let widest =
            terms.iter_mut().filter(|term| term.storage == Storage::Sparse).max_by_key(|term| matrix.width(term));
        widest.into_iter().for_each(|term| term.storage = Storage::Lead);
        matrix.lay_out(side.terms.intercept, terms)?;
        if matrix.layout.intercept {
            let (mut batch, mut frame) = (table.glimpse()?, Frame::default());
            prepare(&mut batch, &mut frame);
            matrix.fill(&batch, &mut frame, 0);
            (1..matrix.layout.dense.len())
                .for_each(|index| matrix.layout.shifts[index] = shift_for(frame.block.dense.column(index)));
        }
        Ok(matrix)
    }

    /// For work that needs the whole basis written out; see [`Layout::has_lead`].
    pub fn forgo_lead(&mut self) {
        self.terms
            .iter_mut()
            .filter(|(term, _)| term.storage == Storage::Lead)
            .for_each(|(term, _)| term.storage = Storage::Sparse);
        self.layout.slots.sort_by_key(|columns| columns.start);
        self.layout.has_lead = false;
    }

    /// R's rule: a category loses its reference level if the term without it is within an earlier term.
    fn code(&self, terms: &Terms) -> Vec<Term> {
        let mut needs_constant = !terms.intercept;
        let code_term = |(place, term): (usize, &Vec<usize>)| {
            let code_factor = |&variable: &usize| {
                let is_within =
                    |earlier: &Vec<usize>| term.iter().all(|other| *other == variable || earlier.contains(other));
                let is_spanned = self.variables[variable].is_category()
                    && (term.len() == 1 || terms.terms[..place].iter().any(is_within));
                // Without an intercept, the first category keeps all its levels.
                let takes_constant = self.variables[variable].is_category() && std::mem::take(&mut needs_constant);
                Factor { variable, contrast: is_spanned && !takes_constant }
            };
            let mut term = Term { factors: term.iter().map(code_factor).collect(), storage: Storage::Dense };
            if self.width(&term) > MOST_DENSE && self.can_be_sparse(&term) {
                term.storage = Storage::Sparse;
            }
            term
        };
        terms.terms.iter().enumerate().map(code_term).collect()
    }

    fn can_be_sparse(&self, term: &Term) -> bool {
        self.width(term) > 0
            && term.factors.iter().all(|factor| !matches!(self.variables[factor.variable].form, Form::Number(2..)))
    }

    fn factor_width(&self, factor: Factor) -> usize {
        match self.variables[factor.variable].form {
            Form::Number(degree) => degree,
            Form::Category { .. } => self.frozen[factor.variable].levels.len() - usize::from(factor.contrast),
        }
    }

    fn width(&self, term: &Term) -> usize {
        term.factors.iter().fold(1, |width, &factor| width.saturating_mul(self.factor_width(factor)))
    }

    fn lay_out(&mut self, intercept: bool, terms: Vec<Term>) -> Result<()> {
        let mut next = usize::from(intercept);
        for term in terms {
            let end = next.saturating_add(self.width(&term));
            self.terms.push((term, next..end));
            next = end;
        }
        if next > MOST_COLUMNS {
            return Err(self.too_wide(format!("the model has {next} columns, and the limit is 10,000")));
        }
        self.layout = Layout { dense: intercept.then_some(0).into_iter().collect(), intercept, ..Layout::default() };
        for (term, columns) in &self.terms {
            match term.storage {
                Storage::Dense => self.layout.dense.extend(columns.clone()),
                Storage::Sparse => self.layout.slots.push(columns.clone()),
                Storage::Lead => {
                    self.layout.slots.insert(0, columns.clone());
                    self.layout.has_lead = true;
                }
            }
        }
        self.layout.shifts = vec![0.0; self.layout.dense.len()];
        Ok(())
    }

    /// Blames the widest term for `problem`.
    pub fn too_wide(&self, problem: String) -> Error {
        let Some((term, _)) =
            self.terms.iter().max_by_key(|(term, _)| self.width(term)).filter(|(term, _)| self.width(term) > 1)
        else {
            return Error::data(problem).help("use fewer terms, or more rows");
        };
        let error = Error::data(format!(
            "{problem}; the term {} makes {}",
            self.term_label(term),
            counted(self.width(term), "column")
        ));
        match term.factors[..] {
            [factor] if self.variables[factor.variable].is_category() => error.help(format!(
                "each of its levels gets a column; if it is an identifier, leave it out: '... - {}'",
                self.variables[factor.variable].node
            )),
            _ => error.help("leave it out, or make it simpler"),
        }
    }

    fn term_label(&self, term: &Term) -> String {
        term.factors.iter().map(|factor| self.variables[factor.variable].node.label()).collect::<Vec<_>>().join(":")
    }

    /// The label and columns of each term.
    pub fn terms(&self) -> impl Iterator<Item = (String, Range<usize>)> {
        self.terms.iter().map(|(term, columns)| (self.term_label(term), columns.clone()))
    }

    /// Whether some term compares this variable's levels with the first.
    pub fn has_reference(&self, variable: usize) -> bool {
        self.terms
            .iter()
            .flat_map(|(term, _)| &term.factors)
            .any(|factor| factor.variable == variable && factor.contrast)
    }

    /// For one of a term's columns, each factor and the place of its power or level.
    fn places(&self, term: &Term, mut offset: usize) -> impl Iterator<Item = (Factor, usize)> {
        term.factors.iter().map(move |&factor| {
            let width = self.factor_width(factor);
            let place = offset % width + usize::from(factor.contrast);
            offset /= width;
            (factor, place)
        })
    }

    /// What a column is the product of; nothing for the intercept.
    pub fn parts<'a>(&'a self, column: usize, schema: &'a Schema) -> impl Iterator<Item = Part<'a>> {
        let term = self
            .terms
            .get(self.terms.partition_point(|(_, columns)| columns.end <= column))
            .filter(|(_, columns)| columns.contains(&column));
        term.into_iter().flat_map(move |(term, columns)| self.places(term, column - columns.start)).map(
            move |(factor, place)| {
                let variable = &self.variables[factor.variable];
                let label = |level: usize| variable.label_at(schema, self.frozen[factor.variable].levels[level]);
                match variable.form {
                    Form::Number(_) => Part::Power(variable, place + 1),
                    Form::Category { .. } => {
                        Part::Level { variable, level: label(place), reference: factor.contrast.then(|| label(0)) }
                    }
                }
            },
        )
    }

    pub fn labels(&self, schema: &Schema) -> Vec<String> {
        let spell = |part| match part {
            Part::Power(variable, 1) if self.layout.intercept && variable.label == "Intercept" => {
                "`Intercept`".to_owned()
            }
            Part::Power(variable, 1) => variable.label.clone(),
            Part::Power(variable, power) => format!("{}^{power}", variable.label),
            Part::Level { variable, level, reference } => {
                format!("{}[{}{level}]", variable.label, if reference.is_some() { "T." } else { "" })
            }
        };
        let label = |column| {
            self.parts(column, schema)
                .map(spell)
                .reduce(|a, b| format!("{a}:{b}"))
                .unwrap_or_else(|| "Intercept".to_owned())
        };
        (0..self.layout.columns()).map(label).collect()
    }

    /// Leaves room for `extra` dense columns after the model's.
    pub fn fill(&self, batch: &Batch, frame: &mut Frame, extra: usize) {
        let Frame { block, values, power } = frame;
        let computed = |variable: &Variable| variable.plain_column().is_none();
        values.reshape(batch.rows(), self.variables.iter().rposition(computed).map_or(0, |last| last + 1));
        for (index, variable) in self.variables.iter().enumerate().filter(|(_, variable)| computed(variable)) {
            variable.evaluate(&self.frozen[index], batch, values.column_mut(index));
        }
        let value_of = |index: usize| {
            self.variables[index].plain_column().map_or_else(|| values.column(index), |column| batch.column(column))
        };
        block.dense.reshape(batch.rows(), self.layout.dense.len() + extra);
        block.slots.resize_with(self.layout.slots.len(), Slot::default);
        let (mut dense, mut slot) = (usize::from(self.layout.intercept), usize::from(self.layout.has_lead));
        if self.layout.intercept {
            map(block.dense.column_mut(0), |_| 1.0);
        }
        for (term, columns) in &self.terms {
            if term.storage != Storage::Dense {
                let is_lead = term.storage == Storage::Lead;
                self.fill_slot(term, batch.rows(), &value_of, &mut block.slots[if is_lead { 0 } else { slot }]);
                slot += usize::from(!is_lead);
                continue;
            }
            for offset in 0..columns.len() {
                let (out, shift) = (block.dense.column_mut(dense), self.layout.shifts[dense]);
                dense += 1;
                if let [Factor { variable, .. }] = term.factors[..]
                    && self.variables[variable].form == Form::Number(1)
                {
                    combine(out, value_of(variable), move |_, value| value - shift);
                    continue;
                }
                map(out, |_| 1.0);
                for (factor, place) in self.places(term, offset) {
                    let (value, level) = (value_of(factor.variable), place as f64);
                    if self.variables[factor.variable].is_category() {
                        combine(out, value, move |product, own| if own == level { product } else { 0.0 });
                    } else if place == 0 {
                        multiply(out, value);
                    } else {
                        value.clone_into(power);
                        raise(power, level + 1.0);
                        multiply(out, power);
                    }
                }
                if shift != 0.0 {
                    map(out, move |value| value - shift);
                }
            }
        }
    }

    fn fill_slot<'a>(&self, term: &Term, rows: usize, value_of: &impl Fn(usize) -> &'a [f64], slot: &mut Slot) {
        slot.index.clear();
        slot.index.resize(rows, 0);
        slot.value.clear();
        slot.value.resize(rows, 1.0);
        let mut stride = 1;
        for &factor in &term.factors {
            let values = value_of(factor.variable);
            if !self.variables[factor.variable].is_category() {
                multiply(&mut slot.value, values);
                continue;
            }
            let first = f64::from(factor.contrast);
            combine(&mut slot.value, values, move |product, level| if level >= first { product } else { 0.0 });
            crate::numeric::vectorized!(for (index, &level) in slot.index.iter_mut().zip(values) {
                let place = if level >= first { level - first } else { 0.0 };
                *index += stride * (place + crate::numeric::vector::ROUNDER).to_bits() as u32;
            });
            stride *= self.factor_width(factor) as u32;
        }
    }

    fn values<'a>(&self, variable: usize, batch: &'a Batch, frame: &'a Frame) -> &'a [f64] {
        self.variables[variable]
            .plain_column()
            .map_or_else(|| frame.values.column(variable), |column| batch.column(column))
    }

    /// Makes `out` NaN in rows where some variable of the filled `frame` is missing, undefined or an unknown level.
    pub fn spoil(&self, batch: &Batch, frame: &Frame, out: &mut [f64]) {
        for variable in 0..self.variables.len() {
            combine(
                out,
                self.values(variable, batch, frame),
                |out, value| if value.is_finite() { out } else { f64::NAN },
            );
        }
    }

    /// The first variable that spoils `row`.
    pub fn spoiler(&self, batch: &Batch, frame: &Frame, row: usize) -> Option<usize> {
        (0..self.variables.len()).find(|&variable| !self.values(variable, batch, frame)[row].is_finite())
    }

    /// The columns of the table that the variables are made from, each once.
    pub fn input_columns(&self) -> Vec<usize> {
        let columns: std::collections::BTreeSet<_> =
            self.variables.iter().flat_map(|variable| variable.expression.columns()).collect();
        columns.into_iter().collect()
    }

    pub fn spec(&self, schema: &Schema) -> MatrixSpec {
        MatrixSpec {
            intercept: self.layout.intercept,
            variables: self
                .variables
                .iter()
                .zip(&self.frozen)
                .map(|(variable, frozen)| variable.spec(frozen, schema))
                .collect(),
            terms: self.terms.iter().map(|(term, _)| term.clone()).collect(),
            shifts: self.layout.shifts.clone(),
        }
    }

    /// `schema` has the columns of `inputs`, with their labels in code-point order.
    pub fn restore(spec: &MatrixSpec, inputs: &mut NeededColumns, schema: &Schema, role: Role) -> Result<Self> {
        let restored = spec.variables.iter().map(|variable| Variable::restore(variable, inputs, schema, role));
        let (variables, frozen): (Vec<_>, _) = restored.collect::<Result<_>>()?;
        let mut matrix = Self { variables: variables.into(), frozen, layout: Layout::default(), terms: Vec::new() };
        let is_known = |factor: &Factor| {
            matrix.variables.get(factor.variable).is_some_and(|variable| variable.is_category() || !factor.contrast)
        };
        let is_sound = |term: &Term| {
            term.factors.iter().all(is_known) && (term.storage == Storage::Dense || matrix.can_be_sparse(term))
        };
        let mismatch = || Error::data("its terms do not match its variables");
        if !spec.terms.iter().all(is_sound)
            || spec.terms.iter().filter(|term| term.storage == Storage::Lead).count() > 1
        {
            return Err(mismatch());
        }
        matrix.lay_out(spec.intercept, spec.terms.clone())?;
        matrix.layout.shifts.clone_from(&spec.shifts);
        if spec.shifts.len() == matrix.layout.dense.len() { Ok(matrix) } else { Err(mismatch()) }
    }
}

/// What to subtract from a column like `sample` so that its offset costs no digits. It is a round
/// number near the values, which makes the subtraction exact.
pub(super) fn shift_for(sample: &[f64]) -> f64 {
    let moments = Moments::of(sample);
    let deviation = (moments.squares / moments.count).sqrt();
    match deviation {
        0.0 => moments.mean,
        _ if deviation.is_normal() && moments.mean.abs() > 3.0 * deviation => {
            let unit = f64::from_bits(deviation.to_bits() & f64::INFINITY.to_bits());
            (moments.mean / unit).round() * unit
        }
        _ => 0.0,
    }
}
