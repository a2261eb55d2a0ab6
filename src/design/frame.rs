//! Fills blocks with the rows of a model matrix.

use super::matrix::Matrix;
use super::monomial::Base;
use super::term::{Product, Term};
use super::variable::Variable;
use crate::numeric::vector::{ROUNDER, combine, map};
use crate::numeric::{Block, Columns, Layout, Slot, vectorized};
use crate::table::Batch;

/// A block of the model matrix, and the values that it was made from.
#[derive(Default)]
pub struct Frame {
    pub block: Block,
    /// Each row's sum of the offsets; empty if there are none.
    offset: Vec<f64>,
    /// For each category, the place of its level.
    levels: Columns,
    /// For each base that is not simply a column of the table.
    bases: Columns,
    buffer: Vec<f64>,
}

impl Frame {
    /// Zero if the model has none.
    pub fn offset_at(&self, row: usize) -> f64 {
        self.offset.get(row).copied().unwrap_or(0.0)
    }

    /// Takes each row's offset off its response.
    pub fn subtract_offset(&mut self) {
        combine(self.block.response_mut(), &self.offset, |response, offset| response - offset);
    }

    /// Adds each row's offset to its entry in `values`.
    pub fn add_offset(&self, values: &mut [f64]) {
        combine(values, &self.offset, |value, offset| value + offset);
    }

    /// out = centre + offset + X · coefficients
    pub fn predict(&self, layout: &Layout, coefficients: &[f64], centre: f64, out: &mut Vec<f64>) {
        self.block.combine(layout, coefficients, centre, out);
        self.add_offset(out);
    }
}

impl Matrix {
    /// Fills `frame` with the rows of `batch`, and leaves room for `extra` dense columns after the model's.
    pub fn fill(&self, batch: &Batch, frame: &mut Frame, extra: usize) {
        self.evaluate(batch, frame);
        self.assemble(batch, frame, extra, None);
    }

    /// Fills `frame` as if each category of the `settings` were at its level there in every row.
    pub(super) fn fill_at_levels(&self, batch: &Batch, frame: &mut Frame, settings: &[(usize, usize)]) {
        self.evaluate(batch, frame);
        settings.iter().for_each(|&(variable, level)| frame.levels.column_mut(variable).fill(level as f64));
        self.assemble(batch, frame, 0, None);
    }

    /// Fills `frame` with the derivatives of the columns and offset by a `column` of the table. There is no intercept.
    pub(super) fn fill_slopes(&self, batch: &Batch, frame: &mut Frame, column: usize) {
        self.evaluate(batch, frame);
        let of_base = |base: &Base| base.expression.slopes(batch, &self.frozen[base.variable].constants, column);
        let slopes: Vec<_> = self.factoring.bases.iter().map(of_base).collect();
        self.assemble(batch, frame, 0, Some(&slopes));
    }

    /// Multiplies the evaluated variables into columns, or given the `slopes` of the bases, into their derivatives.
    fn assemble(&self, batch: &Batch, frame: &mut Frame, extra: usize, slopes: Option<&[Option<Vec<f64>>]>) {
        let Frame { block, offset, levels, bases, buffer } = frame;
        let values_of = |base: usize| self.base_values(base, batch, bases);
        let mut fill = |product: &Product, out: &mut [f64]| match slopes {
            None => product.fill(values_of, buffer, out),
            Some(slopes) => product.fill_slope(values_of, slopes, buffer, out),
        };
        offset.clear();
        for product in &self.offsets {
            let mut values = vec![0.0; batch.rows()];
            fill(product, &mut values);
            combine(&mut values, offset, |value, earlier| value + earlier);
            *offset = values;
        }
        block.dense.reshape(batch.rows(), self.layout.dense.len() + extra);
        block.slots.resize_with(self.layout.slots.len(), Slot::default);
        if self.has_intercept() {
            map(block.dense.column_mut(0), |_| 1.0);
        }
        let dense_terms = self.terms.iter().filter(|term| !term.is_sparse);
        let dense_columns = dense_terms.flat_map(|term| term.columns.clone().map(move |column| (term, column)));
        for (index, (term, column)) in (usize::from(self.has_intercept())..).zip(dense_columns) {
            let out = block.dense.column_mut(index);
            fill(&term.products[term.product_of(column)], out);
            for (factor, level) in term.places(column).filter(|(factor, _)| factor.is_category()) {
                let wanted = level as f64;
                combine(
                    out,
                    levels.column(factor.variable),
                    move |value, level| if level == wanted { value } else { 0.0 },
                );
            }
        }
        for (index, &shift) in self.shifts.iter().enumerate() {
            map(block.dense.column_mut(index), move |value| value - shift);
        }
        for (slot, term) in block.slots.iter_mut().zip(self.terms.iter().filter(|term| term.is_sparse)) {
            slot.value.resize(batch.rows(), 0.0);
            fill(&term.products[0], &mut slot.value);
            place_in_slot(term, levels, slot);
        }
    }

    /// Works out each category's levels, and each base that needs it.
    fn evaluate(&self, batch: &Batch, frame: &mut Frame) {
        let last_category = self.variables.iter().rposition(Variable::is_category);
        frame.levels.reshape(batch.rows(), last_category.map_or(0, |last| last + 1));
        for (index, variable) in self.variables.iter().enumerate().filter(|(_, variable)| variable.is_category()) {
            variable.evaluate(&self.frozen[index], batch, frame.levels.column_mut(index));
        }
        let bases = &self.factoring.bases;
        let last_computed = bases.iter().rposition(|base| base.expression.as_column().is_none());
        frame.bases.reshape(batch.rows(), last_computed.map_or(0, |last| last + 1));
        for (index, base) in bases.iter().enumerate().filter(|(_, base)| base.expression.as_column().is_none()) {
            base.expression.evaluate(batch, &self.frozen[base.variable].constants, frame.bases.column_mut(index));
        }
    }

    fn base_values<'a>(&self, base: usize, batch: &'a Batch, computed: &'a Columns) -> &'a [f64] {
        match self.factoring.bases[base].expression.as_column() {
            Some(column) => batch.column(column),
            None => computed.column(base),
        }
    }

    /// Each category's levels and each base's values in the filled `frame`, with the variable that they belong to.
    fn inputs<'a>(&'a self, batch: &'a Batch, frame: &'a Frame) -> impl Iterator<Item = (usize, &'a [f64])> {
        let categories = (0..self.variables.len()).filter(|&variable| self.variables[variable].is_category());
        let bases = self.factoring.bases.iter().enumerate();
        let of_bases = bases.map(|(index, base)| (base.variable, self.base_values(index, batch, &frame.bases)));
        categories.map(|variable| (variable, frame.levels.column(variable))).chain(of_bases)
    }

    /// Makes `out` NaN in the rows of the filled `frame` where a variable is missing, undefined or an unknown level.
    pub fn blank_undefined(&self, batch: &Batch, frame: &Frame, out: &mut [f64]) {
        for (_, values) in self.inputs(batch, frame) {
            combine(out, values, |out, value| if value.is_finite() { out } else { f64::NAN });
        }
    }

    /// The first variable that is missing, undefined or an unknown level in `row` of the filled `frame`.
    pub fn undefined_variable(&self, batch: &Batch, frame: &Frame, row: usize) -> Option<usize> {
        self.inputs(batch, frame).filter(|(_, values)| !values[row].is_finite()).map(|(variable, _)| variable).min()
    }
}

/// Gives each row of `slot` the column of its levels. A row at a reference level has none, and becomes zero.
fn place_in_slot(term: &Term, levels: &Columns, slot: &mut Slot) {
    slot.index.clear();
    slot.index.resize(slot.value.len(), 0);
    let mut stride = 1;
    for factor in term.categories() {
        let levels = levels.column(factor.variable);
        let first = factor.first_level() as f64;
        combine(&mut slot.value, levels, move |value, level| if level >= first { value } else { 0.0 });
        vectorized!(for (index, &level) in slot.index.iter_mut().zip(levels) {
            let place = if level >= first { level - first } else { 0.0 };
            *index += stride * (place + ROUNDER).to_bits() as u32;
        });
        stride *= factor.width as u32;
    }
}
