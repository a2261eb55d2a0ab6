//! The model as the user wrote it, compiled against a table's columns. All groups of rows share one.

use std::sync::Arc;

use super::compile::{NeededColumns, Role};
use super::counts::Counts;
use super::response::Support;
use super::{Clock, Grouping, Side, Variable, Weights};
use crate::diagnostic::Result;
use crate::formula::{Terms, parse_terms};
use crate::table::Schema;

/// A compiled model, before it takes any centres or levels from rows.
pub struct Specification {
    pub formula: String,
    pub response: Arc<Variable>,
    pub support: Support,
    pub trials: Option<Arc<Counts>>,
    pub mean: Side,
    /// The terms of `--variance`, with an intercept.
    pub variance: Option<Side>,
    pub weights: Option<Arc<Weights>>,
    pub frequency: Option<Arc<Counts>>,
    pub effects: Vec<Arc<Grouping>>,
    /// With instruments: the terms of `mean` followed by those, and how many of `mean` are exogenous. They come first.
    pub instrumented: Option<(Side, usize)>,
    /// None, one or two.
    pub clusters: Vec<Arc<Grouping>>,
    pub clock: Clock,
    pub(super) columns: NeededColumns,
    pub(super) schema: Arc<Schema>,
}

impl Specification {
    /// The columns of the response and the terms.
    pub fn model_columns(&self) -> Vec<usize> {
        let terms = self.instrumented.as_ref().map_or(&self.mean, |(side, _)| side);
        terms.variables.iter().chain([&*self.response]).flat_map(|variable| variable.expression.columns()).collect()
    }

    /// "firm, year"
    pub fn cluster_label(&self) -> String {
        self.clusters.iter().map(|cluster| cluster.label()).collect::<Vec<_>>().join(", ")
    }

    /// Variance terms that csvreg composes itself. They may use `fitted()` and the model's own columns.
    pub fn variance_side(&self, terms: Terms) -> Result<Side> {
        let mut side = Side::compile(terms, &mut self.columns.clone(), Role::Variance)?;
        side.bind(&self.schema)?;
        Ok(side)
    }

    /// The same from `text`, in which `.` is the model's terms.
    pub fn parse_variance(&self, text: &str) -> Result<Side> {
        self.variance_side(Terms::expand(&parse_terms(text)?, &self.mean.terms)?)
    }
}
