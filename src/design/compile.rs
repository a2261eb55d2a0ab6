//! Syntax to [`Expression`]s, in two steps: first which columns are needed and how to read them, and
//! then, once they are read, whether they are of the right kind.

use foldhash::HashMap;

use super::expression::{Expression, Step, Unary};
use crate::diagnostic::{Error, Result, quoted, some_of};
use crate::formula::{Argument, Function, Math, Node, Operator, PI, Syntax};
use crate::source::{Date, label, residue};
use crate::table::{Kind, Mode, Schema};

/// The place of a label that a column does not have. It equals no row's.
const NO_LABEL: f64 = -1.0;

/// The columns that expressions need, in order of first mention. An expression's columns are places here.
#[derive(Debug, Clone, Default)]
pub struct NeededColumns {
    /// Each with how many steps back it is taken.
    pub columns: Vec<(Node, Mode, i32)>,
    places: HashMap<(String, Mode, i32), usize>,
    /// Whether they have been read or saved, so that an expression must make do with them as they are.
    pub is_closed: bool,
    /// Whether the input has a column called pi.
    pub has_pi: bool,
}

impl NeededColumns {
    /// `name` is a node that names a column.
    pub fn place(&mut self, name: &Node, mode: Mode, shift: i32) -> usize {
        *self.places.entry((name.label(), mode, shift)).or_insert_with(|| {
            self.columns.push((name.clone(), mode, shift));
            self.columns.len() - 1
        })
    }

    /// Whether `node` is the constant, which a column of that name hides.
    pub(super) fn is_pi(&self, node: &Node) -> bool {
        let is_column = self.has_pi || self.places.keys().any(|(name, ..)| name == PI);
        node.as_shifted_column().is_some_and(|(name, _)| name.label() == PI) && !is_column
    }

    /// Whether any column is a lag or a lead.
    pub fn has_shifts(&self) -> bool {
        self.columns.iter().any(|&(_, _, shift)| shift != 0)
    }

    /// The same, but `None` if it would be new and these are closed.
    fn place_if_possible(&mut self, name: &Node, mode: Mode, shift: i32) -> Option<usize> {
        if self.is_closed {
            self.places.get(&(name.label(), mode, shift)).copied()
        } else {
            Some(self.place(name, mode, shift))
        }
    }

    /// The column of residues of a name, or the residue of a number as written.
    fn residue(&mut self, node: &Node) -> Option<Expression> {
        let step = match node.as_shifted_column() {
            Some((name, shift)) => Step::Column(self.place_if_possible(name, Mode::Residue, shift)?),
            None => Step::Constant(residue::residue(&node.to_string())),
        };
        Some(Expression { node: node.clone(), step })
    }

    /// The column of labels that `node` stands for, if it is a column or `lower()` of one.
    pub(super) fn labels(&mut self, node: &Node) -> Option<usize> {
        if let Some([Argument { value, keyword: None }]) = node.bare().call_to(Function::Lower) {
            let (name, shift) = value.as_shifted_column()?;
            return Some(self.place(name, Mode::LowercaseLabel, shift));
        }
        let (name, shift) = node.bare().as_shifted_column()?;
        Some(self.place_if_possible(name, Mode::Label, shift).unwrap_or_else(|| self.place(name, Mode::Detect, shift)))
    }
}

/// Where an expression stands, which decides what it may use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Response,
    Model,
    Variance,
    /// `--where` or a weight, which are needed before the fitted rows are known.
    Selection,
}

pub(super) struct Compiler<'a> {
    pub inputs: &'a mut NeededColumns,
    pub role: Role,
    /// How many `center()` and `scale()` there have been.
    pub slots: usize,
}

impl Compiler<'_> {
    /// Adds the columns that `whole` names to the inputs. The result must be bound before it is evaluated.
    pub fn compile(&mut self, whole: &Node) -> Result<Expression> {
        let node = whole.bare();
        let refuse = |message: &str| node.point(Error::usage(message));
        let step = match &node.syntax {
            _ if self.inputs.is_pi(node) => Step::Constant(std::f64::consts::PI),
            _ if let Some(equalities) = node.without_membership()? => self.compile(&equalities)?.step,
            _ if let Some((name, shift)) = node.as_shifted_column() => {
                Step::Column(self.inputs.place(name, Mode::Detect, shift))
            }
            _ if let Some(of_shifted_columns) = node.without_shift()? => self.compile(&of_shifted_columns)?.step,
            Syntax::Name(_) => unreachable!("a name is a column"),
            Syntax::Number(number) => Step::Constant(*number),
            Syntax::Text(text) => Step::Constant(iso_date(text).ok_or_else(|| {
                refuse("text can only be compared with a column, by == or !=")
                    .help("a date is written \"2024-01-31\", and a column's name in backticks")
            })?),
            Syntax::Dot => return Err(refuse(". stands for terms, and cannot be calculated with")),
            Syntax::Group(inner) | Syntax::Prefix(Operator::Plus, inner) => return self.compile(inner),
            Syntax::Prefix(sign, inner) => Step::Apply(
                if *sign == Operator::Not { Unary::Not } else { Unary::Negate },
                Box::new(self.compile(inner)?),
            ),
            Syntax::Call(function, arguments) => self.call(node, *function, arguments)?,
            Syntax::Chain(_, rest) if rest[0].0 == Operator::Colon => {
                return Err(refuse(": joins terms, and is not arithmetic").help("to multiply, write *"));
            }
            Syntax::Chain(first, rest) => match self.label_test(node, first, &rest[0])? {
                Some(step) => step,
                None => self.chain(node, first, rest)?,
            },
        };
        Ok(Expression { node: node.clone(), step })
    }

    fn chain(&mut self, node: &Node, first: &Node, rest: &[(Operator, Node)]) -> Result<Step> {
        let compiled_first = Box::new(self.compile(first)?);
        let links = rest.iter().map(|(operator, operand)| Ok((*operator, self.compile(operand)?)));
        let chain = Step::Chain(compiled_first, links.collect::<Result<_>>()?);
        let (operator, second) = &rest[0];
        let sides = [first.bare(), second.bare()];
        if !may_compare_long_numbers(*operator, sides) || sides.iter().any(|side| self.inputs.is_pi(side)) {
            return Ok(chain);
        }
        let [Some(left), Some(right)] = sides.map(|side| self.inputs.residue(side)) else { return Ok(chain) };
        let comparison = Box::new(Expression { node: node.clone(), step: chain });
        Ok(Step::Exact { comparison, residues: Box::new([left, right]) })
    }

    fn label_test(&mut self, node: &Node, left: &Node, (operator, right): &(Operator, Node)) -> Result<Option<Step>> {
        let (text, other) = match (&left.syntax, &right.syntax) {
            _ if !matches!(operator, Operator::Equal | Operator::NotEqual) => return Ok(None),
            (_, Syntax::Text(text)) if iso_date(text).is_none() => (text, left),
            (Syntax::Text(text), _) if iso_date(text).is_none() => (text, right),
            _ => return Ok(None),
        };
        if let Syntax::Call(Function::Date(part), _) = other.bare().syntax {
            let value = part.value_of(text).ok_or_else(|| {
                let labels = (1..part.label_count()).map(|value| part.label(value));
                node.point(Error::usage(format!("{other} is never {}", quoted(text))))
                    .help(format!("its values include {}", some_of(labels, 12)))
            })?;
            let constant = Expression { node: right.clone(), step: Step::Constant(value as f64) };
            return Ok(Some(Step::Chain(Box::new(self.compile(other)?), vec![(*operator, constant)])));
        }
        let Some(column) = self.inputs.labels(other) else { return Ok(None) };
        let test = Step::HasLabel { column, label: label(text), place: NO_LABEL };
        Ok(Some(match operator {
            Operator::Equal => test,
            _ => Step::Apply(Unary::Not, Box::new(Expression { node: node.clone(), step: test })),
        }))
    }

    fn call(&mut self, node: &Node, function: Function, arguments: &[Argument]) -> Result<Step> {
        let refuse = |problem: &str| node.point(Error::usage(format!("{}() {problem}", function.name())));
        match (function, arguments) {
            (Function::Fitted, []) if self.role == Role::Variance => Ok(Step::Fitted),
            (Function::Fitted, _) => Err(refuse("belongs in --variance, and takes no arguments")
                .help("to weight by the fitted value, use csvreg fwls")),
            (Function::Category | Function::Poly | Function::Spline | Function::Lower | Function::Offset, _) => {
                Err(refuse("is a term of its own, and cannot be calculated with"))
            }
            (Function::List, _) => {
                Err(refuse("lists values after %in%").help("for categories write C(column), with a capital"))
            }
            (Function::Least | Function::Greatest, [_, _, ..])
                if arguments.iter().all(|argument| argument.keyword.is_none()) =>
            {
                let operands = arguments.iter().map(|argument| self.compile(&argument.value)).collect::<Result<_>>()?;
                Ok(Step::Extreme { operands, is_greatest: function == Function::Greatest })
            }
            (Function::Least | Function::Greatest, _) => Err(refuse("takes two or more numbers")),
            (Function::Math(Math::Round), [value, places]) if let Some(places) = places.value.as_whole_number() => {
                Ok(Step::Apply(Unary::Round(places), Box::new(self.compile(&value.value)?)))
            }
            (Function::Treatment, _) => Err(refuse("names a reference level").help("write C(column, ref=\"level\")")),
            (Function::Center | Function::Scale, _) if self.role == Role::Selection => {
                Err(refuse("can only be used in a formula's terms"))
            }
            (Function::Center | Function::Scale, [Argument { keyword: None, value }]) => {
                let inner = Box::new(self.compile(value)?);
                self.slots += 1;
                Ok(Step::Standardize { inner, slot: self.slots - 1, divides: function == Function::Scale })
            }
            (Function::Math(math), [Argument { keyword: None, value }]) => {
                Ok(Step::Apply(Unary::Math(math), Box::new(self.compile(value)?)))
            }
            (Function::Date(part), [Argument { keyword: None, value }])
                if let Some((name, shift)) = value.as_shifted_column() =>
            {
                let column =
                    Expression { node: value.clone(), step: Step::Column(self.inputs.place(name, Mode::Clock, shift)) };
                Ok(Step::Apply(Unary::Date(part), Box::new(column)))
            }
            (Function::Date(_), _) => Err(refuse("takes one column of dates")),
            (Function::Lag | Function::Lead | Function::Diff, _) => unreachable!("shifts are rewritten first"),
            (Function::Math(_) | Function::Center | Function::Scale | Function::Identity, _) => {
                Err(refuse("takes one argument"))
            }
        }
    }
}

/// Whether a column is compared with a whole number that is too long for a double, or with another column.
fn may_compare_long_numbers(operator: Operator, sides: [&Node; 2]) -> bool {
    let is_long = |node: &Node| residue::residue(&node.to_string()) != 0.0;
    match sides.map(|side| side.as_shifted_column().is_some()) {
        [true, true] => operator.compares(),
        [true, false] => operator.compares() && is_long(sides[1]),
        [false, true] => operator.compares() && is_long(sides[0]),
        [false, false] => false,
    }
}

/// A date in which day and month cannot be mistaken.
fn iso_date(text: &str) -> Option<f64> {
    let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
    if text.len() < "2024-01-31".len() || !starts_with_year {
        return None;
    }
    Some(Date::parse(text)?.days)
}

/// The place of each of `labels` among `others`.
fn places_among(labels: &[String], others: &[String]) -> Vec<f64> {
    let places: HashMap<_, i32> = others.iter().zip(0..).collect();
    labels.iter().map(|label| places.get(label).map_or(NO_LABEL, |&place| place.into())).collect()
}

/// For a `column` of text, with these `labels`, that is calculated with.
fn not_a_number(column: &Node, labels: &[String]) -> Error {
    let examples = some_of(labels.iter().take(3).map(|label| quoted(label)), 3);
    let error = Error::data(format!("a number is needed here, but the column {column} holds text such as {examples}"));
    let example = labels.first().map_or_default(|label| quoted(label));
    column.point(error).help(format!("a comparison counts as 1 or 0, as in I({column} == {example})"))
}

impl Expression {
    /// Checks that the columns calculated with hold numbers, and looks labels up.
    pub(super) fn bind(&mut self, schema: &Schema, role: Role) -> Result<()> {
        let is_text =
            |expression: &Self| expression.as_column().filter(|&column| schema.columns[column].kind == Kind::Text);
        if let Some(column) = is_text(self) {
            return Err(not_a_number(&self.node, &schema.columns[column].labels));
        }
        match &mut self.step {
            Step::HasLabel { column, label, place } => {
                let found = schema.columns[*column].labels.iter().position(|known| known == label);
                *place = found.map_or(NO_LABEL, |place| place as f64);
            }
            Step::Apply(Unary::Date(_), inner)
                if inner.as_column().is_some_and(|column| schema.columns[column].kind != Kind::Date) =>
            {
                let error = self.node.point(Error::data(format!("{} was not read as dates", inner.node)));
                return Err(
                    error.help("--date-format says how they are written, such as %Y%m%d, or %s for Unix seconds")
                );
            }
            Step::Apply(_, inner)
            | Step::Standardize { inner, .. }
            | Step::Spline { inner, .. }
            | Step::Exact { comparison: inner, .. } => inner.bind(schema, role)?,
            Step::Extreme { operands, .. } => operands.iter_mut().try_for_each(|operand| operand.bind(schema, role))?,
            Step::Chain(first, rest) => {
                if let (Role::Selection, Some(left), [(Operator::Equal | Operator::NotEqual, right)]) =
                    (role, is_text(first), &mut rest[..])
                    && let Some(column) = is_text(right)
                {
                    let places = places_among(&schema.columns[column].labels, &schema.columns[left].labels);
                    right.step = Step::Relabel { column, places };
                    return Ok(());
                }
                first.bind(schema, role)?;
                for (_, operand) in rest {
                    operand.bind(schema, role)?;
                }
            }
            Step::Constant(_) | Step::Column(_) | Step::Fitted | Step::Relabel { .. } => {}
        }
        Ok(())
    }
}
