//! From what the user asked to a table of just the columns that it needs.

use std::sync::Arc;

use foldhash::HashMap;

use super::compile::{Compiler, NeededColumns, Role};
use super::expression::Expression;
use super::{Side, Variable, WeightKind, Weights};
use crate::diagnostic::{Error, Note, Result};
use crate::formula::{Formula, MOST_COLUMNS, Node, Syntax, Terms, parse_terms};
use crate::runtime::Runtime;
use crate::table::{Archive, Dialect, Input, Mode, ReadOptions, Reader, Request, Table, find_column};

#[derive(Debug, Clone)]
pub struct Question {
    pub formula: Formula,
    pub weights: Option<(WeightKind, Node)>,
    pub variance: Option<Node>,
    pub filter: Option<Node>,
    pub by: Vec<String>,
    pub cluster: Option<String>,
}

/// A question together with its data.
pub struct Study {
    pub formula: String,
    /// Every row that was read.
    pub table: Table,
    pub notes: Vec<Note>,
    pub archive: Archive,
    pub response: Arc<Variable>,
    pub mean: Side,
    pub variance: Option<Side>,
    pub weights: Option<Arc<Weights>>,
    pub filter: Option<Expression>,
    pub by: Vec<usize>,
    pub cluster: Option<usize>,
    /// The columns that only `--where` uses. A row may miss these, if the condition holds all the same.
    pub(super) filter_columns: Vec<usize>,
    /// The model's terms with an intercept, where it has none.
    pub(super) with_intercept: Option<Side>,
    inputs: NeededColumns,
}

impl Question {
    /// `keeps_text` is for writing the rows out again.
    pub fn read(&self, inputs: &[Input], options: &ReadOptions, runtime: &Runtime, keeps_text: bool) -> Result<Study> {
        let labelled: Vec<_> = self.by.iter().chain(&self.cluster).map(|name| Node::column(name)).collect();
        let mentions: Vec<_> = self.written().chain(&labelled).flat_map(Node::names).collect();
        // What is wrong whatever the data is reported before waiting for any.
        self.compile(&Terms::default(), &mut NeededColumns::default())?;

        let mut reader = Reader::open(inputs, options, &mentions.iter().map(|mention| mention.0).collect::<Vec<_>>())?;
        let mut places = HashMap::default();
        for &(name, node) in &mentions {
            let place = find_column(reader.dialect(), name)
                .map_err(|error| self.explain_unknown(error, node, reader.dialect()))?;
            places.insert(name, place);
        }
        let mut columns = NeededColumns::default();
        let mut parts = self.compile(&self.other_columns(reader.dialect(), &places), &mut columns)?;
        let by: Vec<_> = labelled[..self.by.len()].iter().map(|name| columns.place(name, Mode::Label)).collect();
        let cluster = labelled.get(self.by.len()).map(|name| columns.place(name, Mode::Label));

        let filter_columns =
            parts.filter_columns.clone().filter(|column| !by.contains(column) && cluster != Some(*column)).collect();

        let requests = self.requests(&columns, &parts.mean);
        let text = |node: &Node| if let Syntax::Text(text) = &node.syntax { Some(text.clone()) } else { None };
        reader.wanted_labels = self.written().flat_map(Node::descendants).filter_map(text).collect();
        reader.keeps_text = keeps_text;
        let places: Vec<_> =
            requests.iter().map(|request| find_column(reader.dialect(), &request.name)).collect::<Result<_>>()?;
        let loaded = reader.read(&requests, &places, runtime)?;

        let schema = &loaded.table.schema;
        parts.response.bind_number(schema)?;
        [&mut parts.mean].into_iter().chain(&mut parts.variance).try_for_each(|side| side.bind(schema))?;
        parts.weights.iter_mut().try_for_each(|weights| weights.expression.bind(schema, Role::Model))?;
        parts.filter.iter_mut().try_for_each(|filter| filter.bind(schema, Role::Selection))?;
        Ok(Study {
            formula: self.formula.text.clone(),
            notes: [loaded.notes, parts.mean.terms.notes.clone()].concat(),
            table: loaded.table,
            archive: loaded.archive,
            response: Arc::new(parts.response),
            with_intercept: (!parts.mean.terms.intercept).then(|| parts.mean.with_intercept(true)),
            mean: parts.mean,
            variance: parts.variance.as_ref().map(|side| side.with_intercept(true)),
            weights: parts.weights.map(Arc::new),
            filter: parts.filter,
            filter_columns,
            by,
            cluster,
            inputs: columns,
        })
    }

    /// Every expression that the user wrote.
    fn written(&self) -> impl Iterator<Item = &Node> {
        let weights = self.weights.as_ref().map(|(_, node)| node);
        [&self.formula.response, &self.formula.terms]
            .into_iter()
            .chain(weights)
            .chain(&self.variance)
            .chain(&self.filter)
    }

    fn requests(&self, needed: &NeededColumns, mean: &Side) -> Vec<Request> {
        let request = |(node, mode): &(Node, Mode)| Request {
            name: node.label(),
            mode: *mode,
            most_labels: Request::ANY_NUMBER_OF_LABELS,
            is_tolerant: false,
        };
        let mut requests: Vec<_> = needed.columns.iter().map(request).collect();
        // Levels beyond the limit are only certain to be fitted if no rows are set aside.
        if self.filter.is_none() && self.by.is_empty() {
            for column in mean.variables.iter().filter_map(|variable| variable.expression.as_column()) {
                requests[column].most_labels = 10 * MOST_COLUMNS;
            }
        }
        requests
    }

    fn compile(&self, dot: &Terms, inputs: &mut NeededColumns) -> Result<Parts> {
        let Formula { response, terms, .. } = &self.formula;
        if response.names().next().is_none() {
            return Err(response.point(Error::usage("the response names no column")).help(response.as_name_help()));
        }
        let terms = Terms::expand(terms, dot)?;
        if let Some(again) = terms.variables.iter().find(|variable| variable.to_string() == response.to_string()) {
            return Err(again.point(Error::usage(format!("{again} is the response, so it cannot also be a predictor"))));
        }
        let variance = self.variance.as_ref().map(|variance| Terms::expand(variance, &terms)).transpose()?;
        let response = Variable::compile_response(response, inputs)?;
        let mean = Side::compile(terms, inputs, Role::Model)?;
        let variance = variance.map(|terms| Side::compile(terms, inputs, Role::Variance)).transpose()?;
        let weights = self.weights.as_ref().map(|(kind, node)| Weights::compile(*kind, node, inputs)).transpose()?;
        let model_columns = inputs.columns.len();
        let mut compiler = Compiler { inputs, role: Role::Selection, slots: 0 };
        let filter = self.filter.as_ref().map(|node| compiler.compile(node)).transpose()?;
        Ok(Parts { response, mean, variance, weights, filter, filter_columns: model_columns..inputs.columns.len() })
    }

    /// What `.` stands for: every named column but the response's and those of `--by`.
    fn other_columns(&self, dialect: &Dialect, places: &HashMap<&str, usize>) -> Terms {
        let mut names: Vec<_> = dialect.names.iter().map(String::as_str).collect();
        // Spelled as the formula spells them, so that `. - X` removes x.
        self.formula.terms.names().for_each(|(name, _)| names[places[name]] = name);
        self.formula
            .response
            .names()
            .map(|mention| mention.0)
            .chain(self.by.iter().map(String::as_str))
            .for_each(|name| names[places[name]] = "");
        Terms::main_effects(names.into_iter().filter(|name| !name.is_empty()).map(Node::column).collect())
    }

    fn explain_unknown(&self, error: Error, name: &Node, dialect: &Dialect) -> Error {
        let is_compared = |node: &&Node| matches!(&node.syntax, Syntax::Chain(_, rest) if rest[0].0.compares() && std::ptr::eq(&rest[0].1, name));
        if self.filter.iter().flat_map(Node::descendants).any(|node| is_compared(&node)) {
            return name.point(error).help(format!("to compare with text, put it in quotes: \"{}\"", name.label()));
        }
        let label = name.label();
        let stata = label.split_once('.').filter(|(_, rest)| find_column(dialect, rest).is_ok());
        let habit = match stata {
            Some(("i", rest)) => Some(format!("for categories write C({rest})")),
            Some(("L" | "D" | "F", _)) => {
                Some("there are no lags or differences; add that as a column of the file".to_owned())
            }
            _ if self.cluster.as_ref() == Some(&label) && label.contains(',') => {
                Some("clustering is one-way: name one column".to_owned())
            }
            _ => None,
        };
        if let Some(help) = habit {
            return name.point(error).help(help);
        }
        match dialect.names.iter().find(|column| column.len() > name.label().len() && name.continues_as(column)) {
            Some(column) => name.point(error).help(format!("a name with signs in it goes in backticks: `{column}`")),
            None => name.point(error),
        }
    }
}

struct Parts {
    response: Variable,
    mean: Side,
    variance: Option<Side>,
    weights: Option<Weights>,
    filter: Option<Expression>,
    /// The columns that the filter is the first to use.
    filter_columns: std::ops::Range<usize>,
}

impl Study {
    /// The model's terms with an intercept, whether or not it has one.
    pub fn mean_with_intercept(&self) -> &Side {
        self.with_intercept.as_ref().unwrap_or(&self.mean)
    }

    /// Variance terms that csvreg composes itself, from `fitted()` and the columns already read.
    pub fn variance_side(&self, terms: Terms) -> Result<Side> {
        let mut side = Side::compile(terms, &mut self.inputs.clone(), Role::Variance)?;
        side.bind(&self.table.schema).map(|()| side)
    }

    pub fn parse_variance(&self, text: &str) -> Result<Side> {
        self.variance_side(Terms::expand(&parse_terms(text)?, &self.mean.terms)?)
    }
}
