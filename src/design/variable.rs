//! One factor of a term: a number, the powers of one, or a category.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compile::{Compiler, NeededColumns, Role};
use super::expression::{Expression, Step};
use crate::diagnostic::{Error, Result};
use crate::formula::{Argument, DatePart, Function, Node, Syntax, parse_expression};
use crate::source::label;
use crate::table::{Batch, Schema};

/// A factor of a term, or the response. Whether a plain column is a category is known only once it is bound.
#[derive(Debug, Clone)]
pub struct Variable {
    /// As it was written.
    pub node: Node,
    /// What its columns' labels start with.
    pub label: String,
    pub expression: Expression,
    pub(super) form: Form,
    pub(super) slots: usize,
    role: Role,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Form {
    /// Powers up to this degree, which is 1 outside `poly()`.
    Number(usize),
    /// A natural spline with so many columns.
    Spline(usize),
    Category {
        reference: Option<String>,
    },
}

/// What a variable takes from the fitted rows, and must keep for any others.
#[derive(Debug, Clone, Default)]
pub struct Frozen {
    /// A centre and a scale for each `center()` and `scale()`, innermost first, and then any knots.
    pub constants: Vec<f64>,
    /// The labels that are levels, as places among the column's labels; the first is the reference.
    pub levels: Vec<usize>,
    /// For each label, its place among the levels, or NaN.
    level_of: Vec<f64>,
}

/// A [`Variable`] and its [`Frozen`] state, as saved.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct VariableSpec {
    pub expression: String,
    /// A centre and a scale for each `center()` and `scale()`, innermost first, and then the knots of `ns()`.
    pub constants: Vec<f64>,
    /// Empty for a number; else the reference comes first.
    pub levels: Vec<String>,
}

impl Frozen {
    pub(super) fn set_levels(&mut self, levels: Vec<usize>) {
        self.level_of = vec![f64::NAN; levels.iter().max().map_or(0, |last| last + 1)];
        for (level, &place) in levels.iter().enumerate() {
            self.level_of[place] = level as f64;
        }
        self.levels = levels;
    }
}

impl Variable {
    /// Adds the columns that `node` names to `inputs`.
    pub(super) fn compile(node: &Node, inputs: &mut NeededColumns, role: Role) -> Result<Self> {
        let mut compiler = Compiler { inputs, role, slots: 0 };
        let mut label = node.label();
        let (expression, form) = if let Some(arguments) = node.call_to(Function::Category) {
            let reference = category_reference(node, arguments)?;
            let source = arguments.first().map_or(node, |argument| &argument.value);
            (compile_category(&mut compiler, node, source)?, Form::Category { reference })
        } else if node.call_to(Function::Lower).is_some() {
            (compile_category(&mut compiler, node, node)?, Form::Category { reference: None })
        } else if let Some(arguments) = node.call_to(Function::Poly) {
            let (base, degree) = base_and_degree(node, arguments)?;
            let needs_brackets = matches!(base.syntax, Syntax::Chain(..) | Syntax::Prefix(..));
            label = if needs_brackets { format!("({base})") } else { base.label() };
            (compiler.compile(base)?, Form::Number(degree))
        } else if let Some(arguments) = node.call_to(Function::Spline) {
            let (base, columns) = base_and_columns(node, arguments)?;
            (compiler.compile(base)?, Form::Spline(columns))
        } else if let Some(arguments) = node.call_to(Function::Offset).filter(|_| role != Role::Response) {
            let [argument] = arguments else {
                return Err(not_understood(node, "write offset(x), with one expression"));
            };
            (compiler.compile(&argument.value)?, Form::Number(1))
        } else {
            (compiler.compile(node)?, Form::Number(1))
        };
        Ok(Self { node: node.clone(), label, expression, form, slots: compiler.slots, role })
    }

    /// A part of a grouping, which is a category whatever its cells look like.
    pub(super) fn compile_labels(node: &Node, inputs: &mut NeededColumns) -> Result<Self> {
        let mut compiler = Compiler { inputs, role: Role::Selection, slots: 0 };
        let source = match node.call_to(Function::Category) {
            Some([argument]) => &argument.value,
            _ => node,
        };
        let expression = compile_category(&mut compiler, node, source)?;
        let form = Form::Category { reference: None };
        Ok(Self { node: node.clone(), label: source.label(), expression, form, slots: 0, role: Role::Selection })
    }

    /// A response is a number even where it is true or false.
    pub(super) fn compile_response(node: &Node, inputs: &mut NeededColumns) -> Result<Self> {
        let mut compiler = Compiler { inputs, role: Role::Response, slots: 0 };
        let expression = compiler.compile(node)?;
        Ok(Self {
            node: node.clone(),
            label: node.label(),
            expression,
            form: Form::Number(1),
            slots: compiler.slots,
            role: Role::Response,
        })
    }

    /// Settles whether it is a category, and checks that what it calculates with are numbers.
    pub(super) fn bind(&mut self, schema: &Schema) -> Result<()> {
        let has_labels = self.expression.as_column().is_some_and(|column| schema.columns[column].kind.has_labels());
        let is_seasonal = self.expression.as_date_part().is_some_and(DatePart::is_category);
        let is_plain = !self.node.is_curve() && !self.node.is_offset();
        if is_plain && self.form == Form::Number(1) && (has_labels || is_seasonal || self.expression.is_logical()) {
            self.form = Form::Category { reference: None };
        }
        if has_labels && is_plain { Ok(()) } else { self.bind_number(schema) }
    }

    pub(super) fn bind_number(&mut self, schema: &Schema) -> Result<()> {
        self.expression.bind(schema, self.role)
    }

    pub fn is_category(&self) -> bool {
        matches!(self.form, Form::Category { .. })
    }

    /// The column that holds this variable's values as they are.
    pub fn plain_column(&self) -> Option<usize> {
        if matches!(self.form, Form::Number(_)) { self.expression.as_column() } else { None }
    }

    /// A category's label at `place` among those of its column, of a part of a date, or of a comparison.
    pub fn label_at<'a>(&self, schema: &'a Schema, place: usize) -> &'a str {
        match self.expression.as_column() {
            Some(column) => &schema.columns[column].labels[place],
            None if let Some(part) = self.expression.as_date_part() => part.label(place),
            None if place == 0 => "false",
            None => "true",
        }
    }

    /// The place of `label`, where the columns have their labels in code-point order.
    pub fn place_of_saved(&self, schema: &Schema, label: &str) -> Option<usize> {
        match self.expression.as_column() {
            Some(column) => schema.columns[column].labels.binary_search_by(|known| known.as_str().cmp(label)).ok(),
            None => (0..self.label_count(schema)).find(|&place| self.label_at(schema, place) == label),
        }
    }

    pub fn label_count(&self, schema: &Schema) -> usize {
        match self.expression.as_column() {
            Some(column) => schema.columns[column].labels.len(),
            None => self.expression.as_date_part().map_or(2, DatePart::label_count),
        }
    }

    /// The number, or the place of the level; NaN for a label that is no level.
    pub(super) fn evaluate(&self, frozen: &Frozen, batch: &Batch, out: &mut [f64]) {
        self.expression.evaluate(batch, &frozen.constants, out);
        if self.is_category() {
            for value in out {
                *value = if value.is_nan() {
                    f64::NAN
                } else {
                    frozen.level_of.get(*value as u32 as usize).copied().unwrap_or(f64::NAN)
                };
            }
        }
    }

    /// What is saved of it.
    pub fn spec(&self, frozen: &Frozen, schema: &Schema) -> VariableSpec {
        let levels = frozen.levels.iter().map(|&place| self.label_at(schema, place).to_owned()).collect();
        VariableSpec { expression: self.node.to_string(), constants: frozen.constants.clone(), levels }
    }

    /// Compiles and binds a saved variable. It is an error if `spec` does not agree with `schema` or with itself.
    pub(super) fn restore(
        spec: &VariableSpec,
        inputs: &mut NeededColumns,
        schema: &Schema,
        role: Role,
    ) -> Result<(Self, Frozen)> {
        let node = parse_expression(&spec.expression)?;
        let is_amount = role == Role::Response && spec.levels.is_empty();
        let mut variable =
            if is_amount { Self::compile_response(&node, inputs)? } else { Self::compile(&node, inputs, role)? };
        let mismatch = || Error::data(format!("{} does not match what is saved with it", spec.expression));
        if inputs.columns.len() > schema.columns.len() {
            return Err(mismatch());
        }
        match is_amount {
            true => variable.bind_number(schema)?,
            false => variable.bind(schema)?,
        }
        let place = |level: &String| variable.place_of_saved(schema, level);
        let mut frozen = Frozen { constants: spec.constants.clone(), ..Frozen::default() };
        frozen.set_levels(spec.levels.iter().map(place).collect::<Option<_>>().ok_or_else(mismatch)?);
        let (of_slots, knots) = spec.constants.split_at_checked(2 * variable.slots).ok_or_else(mismatch)?;
        let has_scales = of_slots.iter().skip(1).step_by(2).all(|&scale| scale > 0.0);
        let knot_count = if let Form::Spline(columns) = variable.form { columns + 1 } else { 0 };
        let has_knots = knots.len() == knot_count && knots.is_sorted_by(|a, b| a < b);
        let is_whole = has_scales && has_knots && spec.levels.is_empty() != variable.is_category();
        if is_whole { Ok((variable, frozen)) } else { Err(mismatch()) }
    }
}

fn not_understood(node: &Node, help: &str) -> Error {
    node.point(Error::usage(format!("{node} cannot be understood"))).help(help)
}

/// The labels, or the comparison, that `source` stands for within `call`.
fn compile_category(compiler: &mut Compiler, call: &Node, source: &Node) -> Result<Expression> {
    if let Some(column) = compiler.inputs.labels(source) {
        return Ok(Expression { node: source.clone(), step: Step::Column(column) });
    }
    let expression = compiler.compile(source)?;
    if !expression.is_logical() && expression.as_date_part().is_none() {
        return Err(not_understood(call, "C() takes a column, a part of a date or a comparison"));
    }
    Ok(expression)
}

/// The reference level that a `call` to `C()` names, if it names one.
fn category_reference(call: &Node, arguments: &[Argument]) -> Result<Option<String>> {
    match arguments {
        [] | [_] => Ok(None),
        [_, argument] if let Some(level) = reference_level(argument) => Ok(Some(level)),
        _ => Err(not_understood(call, "write C(column) or C(column, ref=\"level\")")),
    }
}

/// Those of a `call` to `poly()`. R's `raw=TRUE` is passed over.
fn base_and_degree<'a>(call: &Node, arguments: &'a [Argument]) -> Result<(&'a Node, usize)> {
    let (raw, others): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|argument| argument.keyword.as_deref() == Some("raw"));
    if raw.iter().any(|raw| matches!(raw.value.syntax, Syntax::Number(0.0))) {
        let help = "poly() gives plain powers only. Orthogonal ones would give the same fitted values";
        return Err(not_understood(call, help));
    }
    if let [base, degree] = others[..]
        && let Syntax::Number(degree @ 1.0..) = degree.value.syntax
        && degree.fract() == 0.0
    {
        return Ok((&base.value, degree as usize));
    }
    Err(not_understood(call, "write poly(column, degree), with a whole degree of 1 or more"))
}

/// Those of a `call` to `ns()`.
fn base_and_columns<'a>(call: &Node, arguments: &'a [Argument]) -> Result<(&'a Node, usize)> {
    /// A curve that needs more is better fitted in pieces.
    const MOST_COLUMNS: i32 = 100;
    if let [base, df] = arguments
        && matches!(df.keyword.as_deref(), None | Some("df"))
        && let Some(df @ 1..=MOST_COLUMNS) = df.value.as_whole_number()
    {
        return Ok((&base.value, df as usize));
    }
    Err(not_understood(call, "write ns(column, df), with whole degrees of freedom from 1 to 100"))
}

/// `ref="b"`, or patsy's `Treatment("b")`.
fn reference_level(argument: &Argument) -> Option<String> {
    if let Some([inner]) = argument.value.call_to(Function::Treatment) {
        return reference_level(inner);
    }
    match &argument.value.syntax {
        _ if !matches!(argument.keyword.as_deref(), None | Some("ref" | "reference")) => None,
        Syntax::Text(text) => Some(label(text)),
        Syntax::Number(_) | Syntax::Prefix(..) => Some(label(&argument.value.to_string())),
        _ => None,
    }
}
