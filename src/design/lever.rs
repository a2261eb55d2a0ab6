//! The inputs of a model that can be set or moved, to see what its predictions do.

use super::frame::Frame;
use super::matrix::Matrix;
use super::sample::Sample;
use super::variable::Variable;
use crate::table::{Batch, Kind};

/// A number that the terms are made from, or a category.
pub struct Lever {
    /// As a formula has it.
    pub name: String,
    /// Of a category, with the reference first.
    pub levels: Vec<String>,
    /// The terms that it bears on, and the place in the whole model of each of their columns.
    pub part: Matrix,
    pub places: Vec<usize>,
    /// Whether those terms are made of nothing else, so that at one level they are the same in every row.
    pub is_alone: bool,
    control: Control,
}

#[derive(Clone, Copy, PartialEq)]
enum Control {
    /// A column of the table.
    Number(usize),
    /// A column of labels, and a variable that has them as its levels.
    Labels { column: usize, variable: usize },
    /// A variable that is worked out, such as a comparison or a month.
    Category(usize),
}

impl Control {
    fn moves(self, place: usize, variable: &Variable) -> bool {
        match self {
            Self::Number(column) => !variable.is_category() && variable.expression.columns().any(|read| read == column),
            Self::Labels { column, .. } => variable.expression.columns().any(|read| read == column),
            Self::Category(own) => own == place,
        }
    }
}

impl Sample {
    /// In the order of the formula.
    pub fn levers(&self) -> Vec<Lever> {
        let variables = &self.matrix.variables;
        let labels_of = |column: usize| {
            let variable = variables
                .iter()
                .position(|other| other.is_category() && other.expression.as_column() == Some(column))?;
            Some(Control::Labels { column, variable })
        };
        let number = |column: usize| {
            let stored = &self.table.schema.columns[column];
            (stored.mode.is_detected() && stored.kind != Kind::Text).then_some(Control::Number(column))
        };
        let mut controls = Vec::new();
        for (place, variable) in variables.iter().enumerate().filter(|(_, variable)| !variable.node.is_offset()) {
            for column in variable.expression.columns() {
                let own = || if variable.is_category() { Some(Control::Category(place)) } else { number(column) };
                controls.extend(labels_of(column).or_else(own).filter(|control| !controls.contains(control)));
            }
        }
        controls.into_iter().map(|control| self.lever(control)).collect()
    }

    fn lever(&self, control: Control) -> Lever {
        let Matrix { variables, frozen, .. } = &*self.matrix;
        let schema = &self.table.schema;
        let is_moved = |variable: usize| control.moves(variable, &variables[variable]);
        let (part, places) = self.matrix.part(|term| term.factors.iter().any(|factor| is_moved(factor.variable)));
        let (name, levels) = match control {
            Control::Number(column) => (schema.columns[column].title(), Vec::new()),
            Control::Labels { variable, .. } | Control::Category(variable) => {
                let label = |&place: &usize| variables[variable].label_at(schema, place).to_owned();
                (variables[variable].expression.node.label(), frozen[variable].levels.iter().map(label).collect())
            }
        };
        let is_own = |variable: usize| matches!(control, Control::Labels { variable: own, .. } | Control::Category(own) if own == variable);
        let is_alone = !part.has_offset()
            && part.terms.iter().flat_map(|term| &term.factors).all(|factor| is_own(factor.variable));
        Lever { name, levels, part, places, is_alone, control }
    }
}

impl Lever {
    /// Fills `frame` with the part of the rows of `batch`, as if they were all at that `level`. `copy` is scratch space.
    pub fn fill_at(&self, level: usize, batch: &Batch, copy: &mut Batch, frame: &mut Frame) {
        match self.control {
            Control::Labels { column, variable } => {
                copy.copy_columns(batch, &self.part.input_columns());
                copy.column_mut(column).fill(self.part.frozen[variable].levels[level] as f64);
                self.part.fill(copy, frame, 0);
            }
            Control::Category(variable) => self.part.fill_at_level(batch, frame, variable, level),
            Control::Number(_) => unreachable!("a number has no levels"),
        }
    }

    /// Fills `frame` with the derivatives of the part.
    ///
    /// # Panics
    /// If it has levels.
    pub fn fill_slopes(&self, batch: &Batch, frame: &mut Frame) {
        let Control::Number(column) = self.control else { unreachable!("a category has no slope") };
        self.part.fill_slopes(batch, frame, column);
    }
}
