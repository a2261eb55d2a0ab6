//! The left-hand side, and the values that a model allows it.

use std::sync::Arc;

use super::compile::{NeededColumns, Role};
use super::counts::{Counted, Counts};
use super::specification::Specification;
use super::survey::survey;
use super::variable::{Frozen, Variable, VariableSpec};
use crate::diagnostic::{Error, Result, counted, quoted, some_of};
use crate::formula::parse_expression;
use crate::numeric::vector::{any, combine, map};
use crate::table::{Batch, Counter, Pass, Schema, Table};

/// A count that was worked out, as from a share, may miss a whole number by this much of itself.
const COUNT_ROUNDING: f64 = 1e-9;

/// The values that a response may take.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Support {
    #[default]
    Real,
    /// 0 or 1, or with trials the share of them that succeed.
    Shares,
    FromZero,
    Positive,
}

impl Support {
    /// The least and greatest values, which a mean can only approach. They are NaN where there is none.
    pub fn bounds(self) -> [f64; 2] {
        match self {
            Self::Shares => [0.0, 1.0],
            Self::FromZero => [0.0, f64::NAN],
            Self::Real | Self::Positive => [f64::NAN; 2],
        }
    }
}

/// The left-hand side, with what it takes from the fitted rows.
#[derive(Debug, Clone)]
pub struct Response {
    /// If it is a category, its second level counts as 1.
    pub variable: Arc<Variable>,
    pub frozen: Frozen,
    /// What the variable is a count out of.
    pub trials: Option<Arc<Counts>>,
    /// Subtracted from the response in every block.
    pub centre: f64,
    /// How many times that enlarges its rounding error, as a share of it.
    pub magnification: f64,
}

impl Response {
    /// On the rows of `table`, with no centre.
    pub(super) fn new(specification: &Specification, table: &Table) -> Result<Self> {
        let variable = specification.response.clone();
        let frozen = survey(std::slice::from_ref(&*variable), table)?.remove(0);
        Ok(Self { variable, frozen, trials: specification.trials.clone(), centre: 0.0, magnification: 1.0 })
    }

    /// Writes each row's response, less the centre.
    pub fn fill(&self, batch: &Batch, out: &mut [f64]) {
        let centre = self.centre;
        match self.variable.plain_column() {
            Some(column) => combine(out, batch.column(column), move |_, value| value - centre),
            None => {
                self.variable.evaluate(&self.frozen, batch, out);
                map(out, move |value| value - centre);
            }
        }
        if let Some(trials) = self.trials_of(batch) {
            combine(out, &trials, |successes, trials| successes / trials);
        }
    }

    /// `None` if each row is one trial.
    pub fn trials_of(&self, batch: &Batch) -> Option<Vec<f64>> {
        let counts = self.trials.as_ref()?;
        let mut trials = vec![0.0; batch.rows()];
        counts.count(batch, &mut trials);
        Some(trials)
    }

    /// The columns that it is made from.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let of_trials = self.trials.iter().flat_map(|trials| trials.expression.columns());
        self.variable.expression.columns().chain(of_trials)
    }

    /// The label that counts as 1, if it has labels.
    pub fn event<'a>(&self, schema: &'a Schema) -> Option<&'a str> {
        Some(self.variable.label_at(schema, *self.frozen.levels.get(1)?))
    }

    /// It is an error if it lies outside `support` in some row of `table`.
    pub(super) fn check(&self, support: Support, table: &Table) -> Result<()> {
        let schema = &table.schema;
        let name = &self.variable.expression.node;
        if self.variable.is_category() {
            let labels: Vec<_> =
                self.frozen.levels.iter().map(|&place| quoted(self.variable.label_at(schema, place))).collect();
            let message = format!(
                "{name} has {} in these rows, and needs two: {}",
                counted(labels.len(), "label"),
                some_of(&labels, 5)
            );
            return match labels.last() {
                _ if labels.len() == 2 => Ok(()),
                Some(event) if labels.len() > 2 => {
                    Err(Error::data(message).help(format!("name the event, as in I({name} == {event}) ~ x")))
                }
                _ => Err(Error::data(message)),
            };
        }
        let check = |(): &mut (), values: &mut Vec<f64>, batch: &Batch| {
            values.resize(batch.rows(), 0.0);
            self.variable.evaluate(&self.frozen, batch, values);
            let trials = self.trials_of(batch);
            let Some(row) = first_outside(support, values, trials.as_deref()) else { return Ok(()) };
            let of_trials =
                trials.map_or_default(|trials| format!(", with {}", counted(trials[row] as usize, "trial")));
            let place = schema.place(batch.origin(row));
            Err(Error::data(format!("{place}: {name} is {}{of_trials}", values[row])).help(self.rule(support)))
        };
        let columns: Vec<_> = self.columns().chain([schema.columns.len()]).collect();
        table.fold(Pass::named("checking the response").reading(&columns), || (), check, Ok)
    }

    fn rule(&self, support: Support) -> String {
        let name = &self.variable.expression.node;
        match support {
            Support::Shares if self.trials.is_some() => {
                "the response counts the trials that succeed; for a share p of n, write round(p * n)".to_owned()
            }
            Support::Shares => format!(
                "a binomial response is 0 or 1, or has two labels; write C({name}) for two other codes or I({name} > 0) for a threshold, or give --trials for a count"
            ),
            Support::FromZero => "a Poisson response is a count or an amount from 0 up".to_owned(),
            Support::Positive | Support::Real => {
                "a gamma response is above 0; csvreg poisson fits the same mean, and allows zeros".to_owned()
            }
        }
    }

    /// From a saved model, whose columns are `inputs` and `schema`.
    pub fn restore(
        spec: &VariableSpec,
        trials: Option<&str>,
        centre: f64,
        inputs: &mut NeededColumns,
        schema: &Schema,
    ) -> Result<Self> {
        let trials = trials.map(|text| Counts::compile(Counted::Trials, &parse_expression(text)?, inputs));
        let mut trials = trials.transpose()?;
        let (variable, frozen) = Variable::restore(spec, inputs, schema, Role::Response)?;
        trials.iter_mut().try_for_each(|trials| trials.expression.bind(schema, Role::Model))?;
        Ok(Self { variable: Arc::new(variable), frozen, trials: trials.map(Arc::new), centre, magnification: 1.0 })
    }
}

/// The first row whose value is not within `support`.
fn first_outside(support: Support, values: &[f64], trials: Option<&[f64]>) -> Option<usize> {
    #[inline(always)]
    fn first(values: &[f64], is_outside: impl Fn(f64) -> bool + Copy) -> Option<usize> {
        any(values, is_outside).then(|| values.iter().position(|&value| is_outside(value)))?
    }
    match (support, trials) {
        (Support::Shares, Some(trials)) => values.iter().zip(trials).position(|(&count, &trials)| {
            !(0.0..=trials).contains(&count) || (count - count.round()).abs() > COUNT_ROUNDING * count
        }),
        (Support::Shares, None) => first(values, |value| (value != 0.0) & (value != 1.0)),
        (Support::FromZero, _) => first(values, |value| value < 0.0),
        (Support::Positive, _) => first(values, |value| value <= 0.0),
        (Support::Real, _) => None,
    }
}
