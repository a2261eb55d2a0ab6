//! Small samples for tests.

use std::sync::Arc;

use super::compile::NeededColumns;
use super::{Question, Sample};
use crate::formula::{Terms, parse_formula};
use crate::source::Archive;
use crate::table::Table;

impl Question {
    /// The formula alone.
    pub fn of(formula: &str) -> Self {
        Self {
            formula: parse_formula(formula).unwrap(),
            weights: None,
            others: Vec::new(),
            frequency: None,
            support: Default::default(),
            trials: None,
            variance: None,
            filter: None,
            by: Vec::new(),
            clusters: Vec::new(),
            time: None,
            panel: None,
        }
    }

    /// On columns that are each a name and its cells, with spaces between.
    pub fn on(&self, columns: &[(&str, &str)]) -> Arc<Sample> {
        let compiled = self.compile(&Terms::default(), false).unwrap();
        let NeededColumns { columns: needed, .. } = &compiled.columns;
        let table = Table::of_cells(needed.iter().map(|(node, mode, _)| {
            let (name, cells) = columns.iter().find(|column| column.0 == node.label()).unwrap();
            (*name, *mode, *cells)
        }));
        let study = compiled.bind(self, table, Vec::new(), Archive::default()).unwrap();
        Arc::new(study.samples(&study.wanted_rows().unwrap().0).unwrap().remove(0))
    }
}
