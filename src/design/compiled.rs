//! A question's formulas and options, compiled against the columns that they need, and then bound to a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::absorbed::{bind_effect, compile_effects};
use super::clock::{Clock, Gathered};
use super::compile::{Compiler, NeededColumns, Role};
use super::counts::{Counted, Counts};
use super::expression::Expression;
use super::grouping::Grouping;
use super::question::Question;
use super::specification::Specification;
use super::study::Study;
use super::survey::Side;
use super::variable::Variable;
use super::weights::Weights;
use crate::diagnostic::{Error, Note, Result};
use crate::formula::{Formula, Intercept, Node, Terms};
use crate::source::Archive;
use crate::table::{Mode, Schema, Table};

/// A question whose columns are known by name and place, but have not been read.
pub(super) struct Compiled {
    pub columns: NeededColumns,
    models: Vec<CompiledModel>,
    weights: Option<Weights>,
    frequency: Option<Counts>,
    trials: Option<Counts>,
    filter: Option<Expression>,
    /// The columns that only the filter uses.
    filter_columns: Vec<usize>,
    by: Vec<usize>,
    clusters: Vec<Grouping>,
    clock: Clock,
}

/// What differs from formula to formula.
struct CompiledModel {
    formula: String,
    response: Variable,
    mean: Side,
    variance: Option<Side>,
    instrumented: Option<(Side, usize)>,
    effects: Vec<Grouping>,
}

impl Question {
    /// `dot` is what `.` stands for, and `has_pi` says whether pi is a column.
    pub(super) fn compile(&self, dot: &Terms, has_pi: bool) -> Result<Compiled> {
        let mut columns = NeededColumns::default();
        columns.has_pi = has_pi;
        let inputs = &mut columns;
        let models = self
            .formulas(dot)?
            .iter()
            .map(|formula| self.compile_model(formula, dot, inputs))
            .collect::<Result<_>>()?;
        let clusters = self.clusters.iter().map(|parts| Grouping::compile(parts, inputs)).collect::<Result<_>>()?;
        let weights = self.weights.as_ref().map(|(kind, node)| Weights::compile(*kind, node, inputs)).transpose()?;
        let frequency =
            self.frequency.as_ref().map(|node| Counts::compile(Counted::Frequency, node, inputs)).transpose()?;
        let trials = self.trials.as_ref().map(|node| Counts::compile(Counted::Trials, node, inputs)).transpose()?;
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
        Ok(Compiled { columns, models, weights, frequency, trials, filter, filter_columns, by, clusters, clock })
    }

    fn compile_model(&self, formula: &Formula, dot: &Terms, inputs: &mut NeededColumns) -> Result<CompiledModel> {
        let Formula { text, response, terms, absorbed, instrumented } = formula;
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
        let variables = &with_instruments.as_ref().unwrap_or(&terms).variables;
        if let Some(again) = variables.iter().find(|variable| variable.to_string() == response.to_string()) {
            return Err(again.point(Error::usage(format!("{again} is the response, so it cannot also be a predictor"))));
        }
        if let Some(pi) = variables.iter().chain([response]).find(|node| inputs.is_pi(node)) {
            return Err(pi.point(Error::data("there is no column named pi, and the number is no term")));
        }
        let variance =
            self.variance.as_ref().map(|variance| Terms::expand(variance, &terms)?.without_offset()).transpose()?;
        let response = match self.may_have_labels(response) {
            true => Variable::compile(response, inputs, Role::Response)?,
            false => Variable::compile_response(response, inputs)?,
        };
        let mean = Side::compile(terms, inputs, Role::Model)?;
        let instrumented = with_instruments.map(|terms| Side::compile(terms, inputs, Role::Model)).transpose()?;
        let effects = absorbed.as_ref().map(|part| compile_effects(part, &mean.terms, inputs)).transpose()?;
        Ok(CompiledModel {
            formula: text.clone(),
            response,
            mean,
            variance: variance.map(|terms| Side::compile(terms, inputs, Role::Variance)).transpose()?,
            instrumented: instrumented.map(|side| (side, exogenous)),
            effects: effects.unwrap_or_default(),
        })
    }
}

/// `terms` followed by those of `part`, none of which may be among them.
fn followed_by_new(terms: &Terms, part: &Node) -> Result<Terms> {
    let added = Terms::expand(part, &Terms::default())?.without_offset()?;
    let all = terms.followed_by(&added);
    if added.terms.is_empty() || all.terms.len() < terms.terms.len() + added.terms.len() {
        let error = Error::usage(
            "each term is exogenous, endogenous or an instrument, and the last two need at least one each",
        );
        return Err(part.point(error).help("name each once, as in y ~ x | price ~ tax; x is its own instrument"));
    }
    Ok(all)
}

impl Compiled {
    /// Those of every formula's terms.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.models.iter().flat_map(|model| model.mean.variables.iter())
    }

    /// Checks that `table`, which has just the needed columns, has each of the kind that its use calls for.
    pub fn bind(
        mut self,
        question: &Question,
        mut table: Table,
        mut notes: Vec<Note>,
        archive: Archive,
    ) -> Result<Study> {
        let schema = &self.with_shifts(&table.schema);
        self.clock.check(schema)?;
        let of_counts = self.frequency.iter_mut().chain(&mut self.trials).map(|counts| &mut counts.expression);
        for expression in self.weights.iter_mut().map(|weights| &mut weights.expression).chain(of_counts) {
            expression.bind(schema, Role::Model)?;
        }
        if let Some(filter) = &mut self.filter {
            filter.bind(schema, Role::Selection)?;
        }
        let clusters: Vec<_> = self.clusters.into_iter().map(|cluster| cluster.bind(schema)).collect::<Result<_>>()?;
        self.columns.is_closed = true;
        let mut specifications = Vec::new();
        for mut model in self.models {
            model.bind(question, schema)?;
            notes.extend_from_slice(&model.mean.terms.notes);
            specifications.push(Arc::new(Specification {
                formula: model.formula,
                response: Arc::new(model.response),
                support: question.support,
                trials: self.trials.clone().map(Arc::new),
                mean: model.mean,
                variance: model.variance.map(|side| side.with_intercept(Intercept::Column)),
                weights: self.weights.clone().map(Arc::new),
                frequency: self.frequency.clone().map(Arc::new),
                clock: self.clock,
                instrumented: model.instrumented,
                effects: model.effects.into_iter().map(|effect| bind_effect(effect, schema)).collect::<Result<_>>()?,
                clusters: clusters.clone(),
                columns: self.columns.clone(),
                schema: schema.clone(),
            }));
        }
        let mut shifted = None;
        if self.columns.has_shifts() {
            let of_models: Vec<_> = specifications.iter().flat_map(|model| model.model_columns()).collect();
            let rows = Gathered::of_table(
                &table,
                &self.clock.needed_to_shift(&self.by, &of_models, schema),
                self.clock.panel,
            )?;
            let values = self.clock.shift(rows, &self.by, &BTreeMap::new(), schema)?;
            table = table.rewritten(schema.clone(), |batch| values.apply(batch))?;
            shifted = Some(values);
        }
        if let Some(frequency) = self.frequency {
            table = table.counted_by(Arc::new(frequency));
        }
        Ok(Study {
            specification: specifications.remove(0),
            others: specifications,
            shifted,
            table,
            notes,
            archive,
            by: self.by,
            filter: self.filter,
            filter_columns: self.filter_columns,
        })
    }

    /// `schema`, with each column's shift.
    fn with_shifts(&self, schema: &Arc<Schema>) -> Arc<Schema> {
        let mut schema = schema.clone();
        for (place, &(_, _, shift)) in self.columns.columns.iter().enumerate().filter(|(_, column)| column.2 != 0) {
            let column = &mut Arc::make_mut(&mut schema).columns[place];
            column.shift = shift;
            column.has_missing = true;
        }
        schema
    }
}

impl CompiledModel {
    fn bind(&mut self, question: &Question, schema: &Schema) -> Result<()> {
        match question.may_have_labels(&self.response.node) {
            true => self.response.bind(schema)?,
            false => self.response.bind_number(schema)?,
        }
        let instrumented = self.instrumented.as_mut().map(|(side, _)| side);
        [&mut self.mean]
            .into_iter()
            .chain(&mut self.variance)
            .chain(instrumented)
            .try_for_each(|side| side.bind(schema))
    }
}
