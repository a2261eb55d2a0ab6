//! What the terms and columns of a model matrix are called.

use foldhash::{HashMap, HashSet};

use super::term::{Coding, Factor};
use super::variable::Form;
use super::{Matrix, Variable};
use crate::formula::Syntax;
use crate::table::Schema;

/// One factor of one model column.
pub enum Part<'a> {
    Power(&'a Variable, usize),
    Level { variable: &'a Variable, level: &'a str, reference: Option<&'a str> },
}

/// "x:g"
pub(super) fn term_label(factors: &[Factor], variables: &[Variable]) -> String {
    factors.iter().map(|factor| variables[factor.variable].node.label()).collect::<Vec<_>>().join(":")
}

/// Makes the second "z" "z (2)", and so on.
fn number_repeats(labels: &mut [String]) {
    let mut taken = HashSet::default();
    for label in labels {
        let plain = label.clone();
        for repeat in 2.. {
            if taken.insert(label.clone()) {
                break;
            }
            *label = format!("{plain} ({repeat})");
        }
    }
}

impl Matrix {
    /// What a column is the product of; nothing for the intercept.
    pub fn parts<'a>(&'a self, column: usize, schema: &'a Schema) -> impl Iterator<Item = Part<'a>> {
        let places = self.term_of(column).into_iter().flat_map(move |term| term.places(column));
        places.map(move |(factor, place)| {
            let variable = &self.variables[factor.variable];
            let label = |level: usize| variable.label_at(schema, self.frozen[factor.variable].levels[level]);
            match factor.coding {
                Coding::Powers => Part::Power(variable, place + 1),
                Coding::Levels => Part::Level { variable, level: label(place), reference: None },
                Coding::Contrasts => Part::Level { variable, level: label(place), reference: Some(label(0)) },
            }
        })
    }

    /// A label for each column, and no two alike.
    ///
    /// Where two would be, a column of the file goes by its name in backticks, as one called `log(x)` or
    /// `Intercept` must. Any that are still alike, as in `poly(z, 2) + z`, are numbered from the second on.
    pub fn labels(&self, schema: &Schema) -> Vec<String> {
        let mut labels = Vec::from_fn(self.layout.columns(), |column| self.label(column, schema, false));
        let mut counts = HashMap::<&str, usize>::default();
        for label in &labels {
            *counts.entry(label).or_default() += 1;
        }
        let shared: Vec<_> = (0..labels.len()).filter(|&column| counts[labels[column].as_str()] > 1).collect();
        if shared.is_empty() {
            return labels;
        }
        for column in shared {
            labels[column] = self.label(column, schema, true);
        }
        number_repeats(&mut labels);
        labels
    }

    fn label(&self, column: usize, schema: &Schema, quotes_names: bool) -> String {
        let name = |variable: &Variable| match &variable.node.syntax {
            Syntax::Name(name) if quotes_names && name == "Intercept" => "`Intercept`".to_owned(),
            Syntax::Name(_) if quotes_names => variable.node.to_string(),
            _ => variable.label.clone(),
        };
        let spell = |part| match part {
            Part::Power(variable, place) if matches!(variable.form, Form::Spline(_)) => {
                format!("{}[{place}]", name(variable))
            }
            Part::Power(variable, 1) => name(variable),
            Part::Power(variable, power) => format!("{}^{power}", name(variable)),
            Part::Level { variable, level, reference: Some(_) } => format!("{}[T.{level}]", name(variable)),
            Part::Level { variable, level, reference: None } => format!("{}[{level}]", name(variable)),
        };
        self.parts(column, schema)
            .map(spell)
            .reduce(|a, b| format!("{a}:{b}"))
            .unwrap_or_else(|| "Intercept".to_owned())
    }
}
