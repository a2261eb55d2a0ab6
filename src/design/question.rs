//! From what the user asked to a table of just the columns that it needs.

use foldhash::HashMap;

use super::compiled::Compiled;
use super::response::Support;
use super::{Study, WeightKind};
use crate::diagnostic::{Error, Result, some_of};
use crate::formula::{Formula, MOST_COLUMNS, Node, PI, Syntax, Terms};
use crate::runtime::Runtime;
use crate::source::{Dialect, Input, Inputs, ReadOptions, Request, Wanted, find_column};
use crate::table::Mode;

/// Everything that the user wrote about the model and its rows.
#[derive(Debug, Clone)]
pub struct Question {
    pub formula: Formula,
    /// Those of `--and`, in which `.` is a part of the formula before.
    pub others: Vec<Formula>,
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
            columns: self.requests(&compiled),
            places: None,
            labels: self.written().flat_map(Node::descendants).filter_map(text).collect(),
            keeps_text,
        };
        let loaded = inputs.load(&wanted, runtime)?;
        if loaded.table.rows() == 0 {
            let left_out: String =
                loaded.notes.iter().map(|note| format!(". {}", note.message.trim_end_matches('.'))).collect();
            return Err(Error::data(format!(
                "{} has a header but no rows{left_out}",
                some_of(&loaded.table.schema.sources, 3)
            )));
        }
        compiled.bind(self, loaded.table, loaded.notes, loaded.archive)
    }

    /// Every formula, with those of `--and` written out. `dot` is what `.` stands for in the first.
    pub fn formulas(&self, dot: &Terms) -> Result<Vec<Formula>> {
        let mut formulas = vec![self.formula.clone()];
        for other in &self.others {
            formulas.push(other.after(&formulas[formulas.len() - 1], dot)?);
        }
        Ok(formulas)
    }

    /// Whether `response` may be a category, of which one level is the event.
    pub(super) fn may_have_labels(&self, response: &Node) -> bool {
        self.support == Support::Shares && self.trials.is_none() && !response.is_curve()
    }

    /// Every expression that the user wrote.
    fn written(&self) -> impl Iterator<Item = &Node> {
        let weights = self.weights.as_ref().map(|(_, node)| node);
        self.formula
            .parts()
            .chain(self.others.iter().flat_map(Formula::parts))
            .chain(weights)
            .chain(&self.frequency)
            .chain(&self.trials)
            .chain(self.clusters.iter().flatten())
            .chain(&self.time)
            .chain(&self.panel)
            .chain(&self.variance)
            .chain(&self.filter)
    }

    fn requests(&self, compiled: &Compiled) -> Vec<Request> {
        let request = |(node, mode, _): &(Node, Mode, i32)| Request {
            name: node.label(),
            mode: *mode,
            most_labels: Request::ANY_NUMBER_OF_LABELS,
            is_tolerant: false,
        };
        let mut requests: Vec<_> = compiled.columns.columns.iter().map(request).collect();
        // Levels beyond the limit are only certain to be fitted if no rows are set aside.
        if self.filter.is_none() && self.by.is_empty() {
            for column in compiled.variables().filter_map(|variable| variable.expression.as_column()) {
                requests[column].most_labels = 10 * MOST_COLUMNS;
            }
        }
        requests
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
