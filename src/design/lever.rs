//! The inputs of a model that can be set or moved, to see what its predictions do.

use std::collections::BTreeSet;

use super::frame::Frame;
use super::matrix::Matrix;
use super::sample::Sample;
use super::variable::Variable;
use crate::diagnostic::Result;
use crate::table::{Batch, Kind};

/// A number that the terms are made from, a category, or the cells of several categories.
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
    /// Whether some term is made of nothing else.
    has_own_term: bool,
    /// Along the levels, the last varies fastest.
    controls: Vec<Control>,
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
    /// `None` for a number.
    fn variable(self) -> Option<usize> {
        match self {
            Self::Number(_) => None,
            Self::Labels { variable, .. } | Self::Category(variable) => Some(variable),
        }
    }

    fn moves(self, place: usize, variable: &Variable) -> bool {
        match self {
            Self::Number(column) => !variable.is_category() && variable.expression.columns().any(|read| read == column),
            Self::Labels { column, .. } => variable.expression.columns().any(|read| read == column),
            Self::Category(own) => own == place,
        }
    }

    /// Whether it is all that `variable` is made of.
    fn makes(self, place: usize, variable: &Variable) -> bool {
        let mut columns = variable.expression.columns();
        let first = columns.next();
        self.variable() == Some(place) || (self.moves(place, variable) && columns.all(|column| Some(column) == first))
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
        controls.into_iter().map(|control| self.lever(vec![control])).collect()
    }

    /// The cells of some `levers`, which all have levels.
    pub fn crossed(&self, levers: &[&Lever]) -> Lever {
        self.lever(levers.iter().flat_map(|lever| lever.controls.clone()).collect())
    }

    fn lever(&self, controls: Vec<Control>) -> Lever {
        let Matrix { variables, frozen, .. } = &*self.matrix;
        let schema = &self.table.schema;
        let is_moved = |variable: usize| controls.iter().any(|control| control.moves(variable, &variables[variable]));
        let is_made = |variable: usize| controls.iter().any(|control| control.makes(variable, &variables[variable]));
        let is_own = |variable: usize| controls.iter().any(|control| control.variable() == Some(variable));
        let (part, places) = self.matrix.part(|term| term.factors.iter().any(|factor| is_moved(factor.variable)));
        let name = |&control: &Control| match control {
            Control::Number(column) => schema.columns[column].title(),
            Control::Labels { variable, .. } | Control::Category(variable) => {
                variables[variable].expression.node.label()
            }
        };
        let labels = controls.iter().filter_map(|control| control.variable()).map(|variable| {
            frozen[variable]
                .levels
                .iter()
                .map(|&place| variables[variable].label_at(schema, place).to_owned())
                .collect()
        });
        let cross = |cells: Vec<String>, labels: Vec<String>| {
            cells.iter().flat_map(|cell| labels.iter().map(move |label| format!("{cell}:{label}"))).collect()
        };
        Lever {
            name: controls.iter().map(name).collect::<Vec<_>>().join(":"),
            levels: labels.reduce(cross).unwrap_or_default(),
            is_alone: !part.has_offset()
                && part.terms.iter().flat_map(|term| &term.factors).all(|factor| is_own(factor.variable)),
            has_own_term: part.terms.iter().any(|term| term.factors.iter().all(|factor| is_made(factor.variable))),
            part,
            places,
            controls,
        }
    }

    /// Whether absorbed effects stand in for the lever's own term. They could not be set with it.
    pub fn absorbs(&self, lever: &Lever) -> Result<bool> {
        let Some(absorbed) = self.absorbed.as_ref().filter(|_| !lever.has_own_term) else { return Ok(false) };
        let is_fixed = |&control: &Control| {
            absorbed.holds_fixed(&self.table, |batch, out| match control {
                Control::Number(column) => out.copy_from_slice(batch.column(column)),
                Control::Labels { variable, .. } | Control::Category(variable) => {
                    self.matrix.variables[variable].evaluate(&self.matrix.frozen[variable], batch, out)
                }
            })
        };
        lever.controls.iter().try_fold(false, |found, control| Ok(found || is_fixed(control)?))
    }
}

impl Lever {
    /// The other categories that share a term with it.
    pub fn partners(&self) -> BTreeSet<String> {
        let variables = &self.part.variables;
        let categories = self.part.terms.iter().flat_map(|term| term.categories()).map(|factor| factor.variable);
        let others =
            categories.filter(|&other| !self.controls.iter().any(|control| control.moves(other, &variables[other])));
        others.map(|other| variables[other].expression.node.label()).collect()
    }

    /// Fills `frame` with the part of the rows of `batch`, as if they were all at that `level`. `copy` is scratch space.
    pub fn fill_at(&self, mut level: usize, batch: &Batch, copy: &mut Batch, frame: &mut Frame) {
        copy.copy_columns(batch, &self.part.input_columns());
        let mut settings = Vec::new();
        for &control in self.controls.iter().rev() {
            let variable = control.variable().expect("a number has no levels");
            let places = &self.part.frozen[variable].levels;
            match control {
                Control::Labels { column, .. } => copy.column_mut(column).fill(places[level % places.len()] as f64),
                _ => settings.push((variable, level % places.len())),
            }
            level /= places.len();
        }
        self.part.fill_at_levels(copy, frame, &settings);
    }

    /// Fills `frame` with the derivatives of the part.
    ///
    /// # Panics
    /// If it has levels.
    pub fn fill_slopes(&self, batch: &Batch, frame: &mut Frame) {
        let [Control::Number(column)] = self.controls[..] else { unreachable!("a category has no slope") };
        self.part.fill_slopes(batch, frame, column);
    }
}
