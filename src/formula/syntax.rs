//! The tree that formulas and expressions share, and its spelling in labels.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Function, Math};
use crate::diagnostic::Error;
use crate::name::spell_name;

/// `response ~ terms | absorbed | endogenous ~ instruments`, with the text that it was parsed from.
#[derive(Debug, Clone)]
pub struct Formula {
    pub text: String,
    pub response: Node,
    pub terms: Node,
    pub absorbed: Option<Node>,
    /// The endogenous terms, and their instruments.
    pub instrumented: Option<[Node; 2]>,
}

impl Formula {
    /// Every part, in written order.
    pub fn parts(&self) -> impl Iterator<Item = &Node> {
        [&self.response, &self.terms].into_iter().chain(&self.absorbed).chain(self.instrumented.iter().flatten())
    }
}

/// A part of a formula, which knows where it was written so that errors can point at it.
#[derive(Debug, Clone)]
pub struct Node {
    pub syntax: Syntax,
    pub(super) source: Arc<str>,
    pub(super) span: Range<usize>,
}

#[derive(Debug, Clone)]
pub enum Syntax {
    Number(f64),
    Text(String),
    Name(String),
    Dot,
    Call(Function, Vec<Argument>),
    Group(Box<Node>),
    Prefix(Operator, Box<Node>),
    /// Operators of one precedence, applied from the left. A list keeps a long sum from being a deep tree.
    Chain(Box<Node>, Vec<(Operator, Node)>),
}

#[derive(Debug, Clone)]
pub struct Argument {
    pub keyword: Option<String>,
    pub value: Node,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Not,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Plus,
    Minus,
    Times,
    Divide,
    Modulo,
    Colon,
    Power,
}

impl Operator {
    /// Higher binds tighter, in R's order. But `a + b %in% c(1, 2)` tests the sum, as people mean it to.
    pub(super) fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Not => 3,
            Self::Equal
            | Self::NotEqual
            | Self::Less
            | Self::LessOrEqual
            | Self::Greater
            | Self::GreaterOrEqual
            | Self::In => 4,
            Self::Plus | Self::Minus => 5,
            Self::Times | Self::Divide => 6,
            Self::Modulo => 7,
            Self::Colon => 8,
            Self::Power => 9,
        }
    }

    pub fn compares(self) -> bool {
        self.precedence() == Self::Equal.precedence()
    }

    /// Whether the result is true or false.
    pub fn is_logical(self) -> bool {
        self.precedence() <= Self::Equal.precedence()
    }

    fn spelling(self) -> &'static str {
        match self {
            Self::Or => " | ",
            Self::And => " & ",
            Self::Not => "!",
            Self::Equal => " == ",
            Self::NotEqual => " != ",
            Self::Less => " < ",
            Self::LessOrEqual => " <= ",
            Self::Greater => " > ",
            Self::GreaterOrEqual => " >= ",
            Self::Plus => " + ",
            Self::Minus => " - ",
            Self::Times => " * ",
            Self::Divide => "/",
            Self::In => " %in% ",
            Self::Modulo => " %% ",
            Self::Colon => ":",
            Self::Power => "^",
        }
    }
}

impl Node {
    /// A column that the user did not write out, such as one that `.` stands for.
    pub fn column(name: &str) -> Self {
        let source: Arc<str> = spell_name(name).into();
        Self { syntax: Syntax::Name(name.to_owned()), span: 0..source.len(), source }
    }

    /// Text that the user did not write out.
    pub fn text(text: &str) -> Self {
        Self { syntax: Syntax::Text(text.to_owned()), span: 0..text.len(), source: text.into() }
    }

    /// Puts carets under this node.
    pub fn point(&self, error: Error) -> Error {
        error.under(&self.source, self.span.clone())
    }

    /// For a number or text that stands where a column should.
    pub fn as_name_help(&self) -> String {
        format!("a column of that name is written `{}`", self.to_string().trim_matches('"'))
    }

    /// Whether the source, from this node on, starts with `text`.
    pub fn continues_as(&self, text: &str) -> bool {
        self.source[self.span.start..].starts_with(text)
    }

    /// This node without the parentheses and `I()` around it.
    pub fn bare(&self) -> &Self {
        match &self.syntax {
            Syntax::Group(inner) => inner.bare(),
            Syntax::Call(Function::Identity, arguments) if arguments.len() == 1 => arguments[0].value.bare(),
            _ => self,
        }
    }

    /// The name of a coefficient or response: a plain column needs no backticks there.
    pub fn label(&self) -> String {
        match &self.syntax {
            Syntax::Name(name) => name.clone(),
            _ => self.to_string(),
        }
    }

    /// The arguments, if this is a call to `function`.
    pub fn call_to(&self, function: Function) -> Option<&[Argument]> {
        match &self.syntax {
            Syntax::Call(called, arguments) if *called == function => Some(arguments),
            _ => None,
        }
    }

    /// The function and its argument, if this is a function of one number.
    pub fn as_math(&self) -> Option<(Math, &Self)> {
        match &self.bare().syntax {
            Syntax::Call(Function::Math(math), arguments) => Some((*math, &arguments.first()?.value)),
            _ => None,
        }
    }

    /// Other syntax that stands for what was written here.
    pub(super) fn with(&self, syntax: Syntax) -> Self {
        Self { syntax, source: self.source.clone(), span: self.span.clone() }
    }

    /// A number that the user did not write out.
    pub(super) fn whole(number: i32) -> Self {
        let source = number.to_string();
        Self { syntax: Syntax::Number(number.into()), span: 0..source.len(), source: source.into() }
    }

    /// The same with each node directly below it replaced.
    pub(super) fn map_children(&self, change: impl Fn(&Self) -> Self) -> Self {
        let argument =
            |argument: &Argument| Argument { keyword: argument.keyword.clone(), value: change(&argument.value) };
        self.with(match &self.syntax {
            Syntax::Call(function, arguments) => Syntax::Call(*function, arguments.iter().map(argument).collect()),
            Syntax::Group(inner) => Syntax::Group(Box::new(change(inner))),
            Syntax::Prefix(sign, inner) => Syntax::Prefix(*sign, Box::new(change(inner))),
            Syntax::Chain(first, rest) => Syntax::Chain(
                Box::new(change(first)),
                rest.iter().map(|(operator, node)| (*operator, change(node))).collect(),
            ),
            other => other.clone(),
        })
    }

    /// Whether it makes several columns that together trace a curve.
    pub fn is_curve(&self) -> bool {
        matches!(self.syntax, Syntax::Call(Function::Poly | Function::Spline, _))
    }

    /// This node and all below it, in written order.
    pub fn descendants(&self) -> Vec<&Self> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        while let Some(node) = pending.pop() {
            found.push(node);
            match &node.syntax {
                Syntax::Call(_, arguments) => pending.extend(arguments.iter().rev().map(|argument| &argument.value)),
                Syntax::Group(inner) | Syntax::Prefix(_, inner) => pending.push(inner),
                Syntax::Chain(first, rest) => pending.extend(rest.iter().rev().map(|link| &link.1).chain([&**first])),
                Syntax::Number(_) | Syntax::Text(_) | Syntax::Name(_) | Syntax::Dot => {}
            }
        }
        found
    }

    /// What this is made of, if it is a chain of `operators`, and otherwise just itself.
    pub fn operands(&self, operators: &[Operator]) -> Vec<&Self> {
        match &self.syntax {
            Syntax::Chain(first, rest) if rest.iter().all(|link| operators.contains(&link.0)) => {
                let operands = [&**first].into_iter().chain(rest.iter().map(|link| &link.1));
                operands.flat_map(|operand| operand.operands(operators)).collect()
            }
            _ => vec![self],
        }
    }

    /// Each mention of a column.
    pub fn names(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.descendants().into_iter().filter_map(|node| match &node.syntax {
            Syntax::Name(name) => Some((name.as_str(), node)),
            _ => None,
        })
    }

    pub fn is_offset(&self) -> bool {
        self.call_to(Function::Offset).is_some()
    }

    pub fn uses_fitted(&self) -> bool {
        self.descendants().iter().any(|node| node.call_to(Function::Fitted).is_some())
    }
}

/// A spelling that parses back to the same tree.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.syntax {
            Syntax::Number(_) => f.write_str(&self.source[self.span.clone()]),
            Syntax::Text(text) => write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            Syntax::Name(name) => f.write_str(&spell_name(name)),
            Syntax::Dot => f.write_str("."),
            Syntax::Group(inner) => write!(f, "({inner})"),
            Syntax::Prefix(operator, inner) => write!(f, "{}{inner}", operator.spelling().trim()),
            Syntax::Chain(first, rest) => {
                write!(f, "{first}")?;
                for (operator, node) in rest {
                    write!(f, "{}{node}", operator.spelling())?;
                }
                Ok(())
            }
            Syntax::Call(function, arguments) => {
                write!(f, "{}(", function.name())?;
                for (index, Argument { keyword, value }) in arguments.iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { ", " })?;
                    if let Some(keyword) = keyword {
                        write!(f, "{keyword}=")?;
                    }
                    write!(f, "{value}")?;
                }
                f.write_str(")")
            }
        }
    }
}
