//! From what the user asked to a table of just the columns that it needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::absorbed::{bind_effect, compile_effects};
use super::compile::{Compiler, NeededColumns, PI, Role};
use super::counts::{Counted, Counts};
use super::expression::Expression;
use super::response::Support;
use super::{Clock, Gathered, Grouping, Side, Specification, Study, Variable, WeightKind, Weights};
use crate::diagnostic::{Error, Note, Result};
use crate::formula::{Formula, Intercept, MOST_COLUMNS, Node, Syntax, Terms};
use crate::runtime::Runtime;
use crate::source::{Archive, Dialect, Input, Inputs, ReadOptions, Request, Wanted, find_column};
use crate::table::{Mode, Table};

/// Everything that the user wrote about the model and its rows.
#[derive(Debug, Clone)]
pub struct Question {
    pub formula: Formula,
    pub support: Support,
    pub trials: Option<Node>,
    pub weights: Option<(WeightKind, Node)>,
    pub frequency: Option<Node>,
    pub variance: Option<Node>,
    pub filter: Option<Node>,
    pub by: Vec<String>,
    /// For each way of clustering, the parts that it combines.
    pub clusters: Vec<Vec<Node>>,
    pub time: Option<Node>,
    pub panel: Option<Node>,
}

impl Question {
    /// Reads the columns that the question needs. `keeps_text` is for writing the rows out again.
    pub fn read(&self, inputs: &[Input], options: &ReadOptions, runtime: &Runtime, keeps_text: bool) -> Result<Study> {
        // What is wrong whatever the data is reported before waiting for any.
        self.compile(&Terms::default(), true)?;

        let labelled: Vec<_> = self.by.iter().map(|name| Node::column(name)).collect();
        let mut mentions: Vec<_> = self.written().chain(&labelled).flat_map(Node::names).collect();
        let names: Vec<_> = mentions.iter().map(|mention| mention.0).filter(|&name| name != PI).collect();
        let inputs = Inputs::open(inputs, options, &names)?;
        let dialect = inputs.dialect();
        let has_pi = find_column(dialect, PI).is_ok();
        mentions.retain(|mention| has_pi || mention.0 != PI);
        let mut places = HashMap::default();
        for &(name, node) in &mentions {
            let place = find_column(dialect, name).map_err(|error| self.explain_unknown(error, node, dialect))?;
            places.insert(name, place);
        }
        let compiled = self.compile(&self.other_columns(dialect, &places), has_pi)?;

        let text = |node: &Node| if let Syntax::Text(text) = &node.syntax { Some(text.clone()) } else { None };
        let wanted = Wanted {
            columns: self.requests(&compiled.columns, &compiled.mean),
            places: None,
            labels: self.written().flat_map(Node::descendants).filter_map(text).collect(),
            keeps_text,
        };
        let loaded = inputs.load(&wanted, runtime)?;
        compiled.bind(self, loaded.table, loaded.notes, loaded.archive)
    }

    /// Whether the response may be a category, of which one level is the event.
    fn may_have_labels(&self) -> bool {
        self.support == Support::Shares && self.trials.is_none() && !self.formula.response.is_curve()
    }

    /// Every expression that the user wrote.
    fn written(&self) -> impl Iterator<Item = &Node> {
        let weights = self.weights.as_ref().map(|(_, node)| node);
        self.formula
            .parts()
            .chain(weights)
            .chain(&self.frequency)
            .chain(&self.trials)
            .chain(self.clusters.iter().flatten())
            .chain(&self.time)
            .chain(&self.panel)
            .chain(&self.variance)
            .chain(&self.filter)
    }

    fn requests(&self, needed: &NeededColumns, mean: &Side) -> Vec<Request> {
        let request = |(node, mode, _): &(Node, Mode, i32)| Request {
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

    /// `dot` is what `.` stands for, and `has_pi` says whether pi is a column.
    pub(super) fn compile(&self, dot: &Terms, has_pi: bool) -> Result<Compiled> {
        let Formula { response, terms, absorbed, instrumented, .. } = &self.formula;
        if response.names().next().is_none() {
            return Err(response.point(Error::usage("the response names no column")).help(response.as_name_help()));
        }
        let mut terms = Terms::expand(terms, dot)?;
        if absorbed.is_some() {
            terms.intercept = Intercept::Absorbed;
        }
        let exogenous = terms.terms.len();
        let mut with_instruments = None;
        if let Some([endogenous, instruments]) = instrumented {
            terms = followed_by_new(&terms, endogenous)?;
            with_instruments = Some(followed_by_new(&terms, instruments)?);
        }
        let all_terms = with_instruments.as_ref().unwrap_or(&terms);
        if let Some(again) = all_terms.variables.iter().find(|variable| variable.to_string() == response.to_string()) {
            return Err(again.point(Error::usage(format!("{again} is the response, so it cannot also be a predictor"))));
        }
        let variance =
            self.variance.as_ref().map(|variance| Terms::expand(variance, &terms)?.without_offset()).transpose()?;
        let mut columns = NeededColumns::default();
        columns.has_pi = has_pi;
        if let Some(pi) = all_terms.variables.iter().chain([response]).find(|node| columns.is_pi(node)) {
            return Err(pi.point(Error::data("there is no column named pi, and the number is no term")));
        }
        let inputs = &mut columns;
        let response = match self.may_have_labels() {
            true => Variable::compile(response, inputs, Role::Response)?,
            false => Variable::compile_response(response, inputs)?,
        };
        let trials = self.trials.as_ref().map(|node| Counts::compile(Counted::Trials, node, inputs)).transpose()?;
        let mean = Side::compile(terms, inputs, Role::Model)?;
        let instrumented = with_instruments.map(|terms| Side::compile(terms, inputs, Role::Model)).transpose()?;
        let instrumented = instrumented.map(|side| (side, exogenous));
        let effects =
            absorbed.as_ref().map(|part| compile_effects(part, &mean.terms, inputs)).transpose()?.unwrap_or_default();
        let clusters = self.clusters.iter().map(|parts| Grouping::compile(parts, inputs)).collect::<Result<_>>()?;
        let variance = variance.map(|terms| Side::compile(terms, inputs, Role::Variance)).transpose()?;
        let weights = self.weights.as_ref().map(|(kind, node)| Weights::compile(*kind, node, inputs)).transpose()?;
        let frequency =
            self.frequency.as_ref().map(|node| Counts::compile(Counted::Frequency, node, inputs)).transpose()?;
        let clock = Clock {
            time: self.time.as_ref().map(|name| inputs.place(name, Mode::Detect, 0)),
            panel: self.panel.as_ref().map(|name| inputs.place(name, Mode::Label, 0)),
        };
        let model_columns = inputs.columns.len();
        let mut compiler = Compiler { inputs, role: Role::Selection, slots: 0 };
        let filter = self.filter.as_ref().map(|node| compiler.compile(node)).transpose()?;
        if let Some(frequency) = &self.frequency
            && (self.time.is_some() || self.panel.is_some() || columns.has_shifts())
        {
            let error = Error::usage("--frequency repeats rows, and a repeated row has no place in time");
            return Err(frequency.point(error).help("leave out --time, --panel and lags, or use --weights"));
        }
        let mut filter_columns: Vec<_> = (model_columns..columns.columns.len()).collect();
        let by: Vec<_> = self.by.iter().map(|name| columns.place(&Node::column(name), Mode::Label, 0)).collect();
        filter_columns.retain(|column| !by.contains(column));
        Ok(Compiled {
            columns,
            response,
            mean,
            instrumented,
            effects,
            clusters,
            clock,
            variance,
            weights,
            frequency,
            trials,
            filter,
            filter_columns,
            by,
        })
    }

    /// What `.` stands for: every named column but those of `--by`, of counts, and of the formula's other parts.
    fn other_columns(&self, dialect: &Dialect, places: &HashMap<&str, usize>) -> Terms {
        let mut names: Vec<_> = dialect.names.iter().map(String::as_str).collect();
        // Spelled as the formula spells them, so that `. - X` removes x.
        for (name, _) in self.formula.terms.names() {
            places.get(name).into_iter().for_each(|&place| names[place] = name);
        }
        let other_parts = self.formula.parts().filter(|part| !std::ptr::eq(*part, &self.formula.terms));
        for name in other_parts
            .chain(&self.frequency)
            .chain(&self.trials)
            .flat_map(Node::names)
            .map(|(name, _)| name)
            .chain(self.by.iter().map(String::as_str))
        {
            places.get(name).into_iter().for_each(|&place| names[place] = "");
        }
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
            Some(("L", rest)) => Some(format!("for a lag write lag({rest}), with --time and --panel")),
            Some(("F", rest)) => Some(format!("for a lead write lead({rest}), with --time and --panel")),
            Some(("D", rest)) => Some(format!("for a difference write diff({rest}), with --time and --panel")),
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

/// `terms` followed by those of `part`, none of which may be among them.
fn followed_by_new(terms: &Terms, part: &Node) -> Result<Terms> {
    let added = Terms::expand(part, &Terms::default())?.without_offset()?;
    let all = terms.followed_by(&added);
    if added.terms.is_empty() || all.terms.len() < terms.terms.len() + added.terms.len() {
        return Err(part
            .point(Error::usage(
                "each term is exogenous, endogenous or an instrument, and the last two need at least one each",
            ))
            .help("name each once, as in y ~ x | price ~ tax; x is its own instrument"));
    }
    Ok(all)
}

/// A question whose columns are known by name and place, but have not been read.
pub(super) struct Compiled {
    pub columns: NeededColumns,
    response: Variable,
    mean: Side,
    variance: Option<Side>,
    weights: Option<Weights>,
    frequency: Option<Counts>,
    trials: Option<Counts>,
    filter: Option<Expression>,
    /// The columns that only the filter uses.
    filter_columns: Vec<usize>,
    by: Vec<usize>,
    instrumented: Option<(Side, usize)>,
    effects: Vec<Grouping>,
    clusters: Vec<Grouping>,
    clock: Clock,
}

impl Compiled {
    /// Checks that `table`, which has just the needed columns, has each of the kind that its use calls for.
    pub fn bind(
        mut self,
        question: &Question,
        mut table: Table,
        mut notes: Vec<Note>,
        archive: Archive,
    ) -> Result<Study> {
        let has_shifts = self.columns.has_shifts();
        let mut schema = table.schema.clone();
        for (place, &(_, _, shift)) in self.columns.columns.iter().enumerate().filter(|(_, column)| column.2 != 0) {
            let column = &mut Arc::make_mut(&mut schema).columns[place];
            column.shift = shift;
            column.has_missing = true;
        }
        let schema = &schema;
        self.clock.check(schema)?;
        match question.may_have_labels() {
            true => self.response.bind(schema)?,
            false => self.response.bind_number(schema)?,
        }
        self.mean.bind(schema)?;
        for side in self.variance.iter_mut().chain(self.instrumented.as_mut().map(|(side, _)| side)) {
            side.bind(schema)?;
        }
        if let Some(weights) = &mut self.weights {
            weights.expression.bind(schema, Role::Model)?;
        }
        for counts in self.frequency.iter_mut().chain(&mut self.trials) {
            counts.expression.bind(schema, Role::Model)?;
        }
        if let Some(filter) = &mut self.filter {
            filter.bind(schema, Role::Selection)?;
        }
        notes.extend_from_slice(&self.mean.terms.notes);
        self.columns.is_closed = true;
        let specification = Arc::new(Specification {
            formula: question.formula.text.clone(),
            response: Arc::new(self.response),
            support: question.support,
            trials: self.trials.map(Arc::new),
            mean: self.mean,
            variance: self.variance.map(|side| side.with_intercept(Intercept::Column)),
            weights: self.weights.map(Arc::new),
            frequency: self.frequency.map(Arc::new),
            clock: self.clock,
            instrumented: self.instrumented,
            effects: self.effects.into_iter().map(|effect| bind_effect(effect, schema)).collect::<Result<_>>()?,
            clusters: self.clusters.into_iter().map(|cluster| cluster.bind(schema)).collect::<Result<_>>()?,
            columns: self.columns,
            schema: schema.clone(),
        });
        let mut shifted = None;
        if has_shifts {
            let clock = self.clock;
            let needed = clock.needed_to_shift(&self.by, &specification.model_columns(), schema);
            let values =
                clock.shift(Gathered::of_table(&table, &needed, clock.panel)?, &self.by, &BTreeMap::new(), schema)?;
            table = table.rewritten(schema.clone(), |batch| values.apply(batch))?;
            shifted = Some(values);
        }
        if let Some(frequency) = &specification.frequency {
            table = table.counted_by(frequency.clone());
        }
        Ok(Study {
            specification,
            shifted,
            table,
            notes,
            archive,
            by: self.by,
            filter: self.filter,
            filter_columns: self.filter_columns,
        })
    }
}
