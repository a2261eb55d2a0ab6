//! Tokens to a tree, by precedence climbing.

use std::ops::Range;
use std::sync::Arc;

use super::lexer::{BACKTICK_HELP, Token, tokenize};
use super::{Argument, Formula, Function, Node, Operator, Syntax};
use crate::diagnostic::{Error, Result, quoted};
use crate::name::truth;

/// Trees are made and walked by recursion, so their depth must not exhaust the stack.
pub(super) const MOST_NESTING: usize = 100;

/// `response ~ terms`. An error points at its place in `text`.
pub fn parse_formula(text: &str) -> Result<Formula> {
    let mut parser = FormulaParser::new(text)?;
    let has_tilde = parser.tokens.iter().any(|(token, _)| *token == Token::Tilde);
    if !has_tilde || *parser.peek() == Token::Tilde {
        let error = Error::usage("a formula is a response, then ~, then the predictors").under(text, 0..text.len());
        return Err(
            error.help("put it before the file, in single quotes: csvreg ols 'price ~ size + district' homes.csv")
        );
    }
    let response = parser.expression(0)?;
    parser.expect(&Token::Tilde, "~")?;
    let bar = Token::Operator(Operator::Or);
    let terms = parser.part()?;
    let mut parts = Vec::new();
    while parts.len() < 2 && parser.take(&bar) {
        parts.push(parser.part()?);
    }
    let instrumented = match parts.pop_if(|_| *parser.peek() == Token::Tilde) {
        Some(endogenous) if parser.take(&Token::Tilde) => Some([endogenous, parser.part()?]),
        _ => None,
    };
    if parts.len() > 1 || [&bar, &Token::Tilde].contains(&parser.peek()) {
        let at = parser.tokens[parser.at].1.clone();
        return Err(Error::usage("the parts of this formula are out of order").under(text, at).help(
            "write y ~ x | firm + year for absorbed effects, and y ~ x | firm + year | price ~ tax to add instruments",
        ));
    }
    parser.expect(&Token::End, "an operator such as +")?;
    Ok(Formula { text: text.trim().to_owned(), response, terms, absorbed: parts.pop(), instrumented })
}

/// A right-hand side, with or without the `~` before it.
pub fn parse_terms(text: &str) -> Result<Node> {
    let mut parser = FormulaParser::new(text)?;
    parser.take(&Token::Tilde);
    parser.finish()
}

/// Arithmetic or a condition, as in `--weights` and `--where`.
pub fn parse_expression(text: &str) -> Result<Node> {
    FormulaParser::new(text)?.finish()
}

struct FormulaParser {
    source: Arc<str>,
    tokens: Vec<(Token, Range<usize>)>,
    at: usize,
    depth: usize,
}

impl FormulaParser {
    fn new(text: &str) -> Result<Self> {
        Ok(Self { source: text.into(), tokens: tokenize(text)?, at: 0, depth: 0 })
    }

    fn finish(&mut self) -> Result<Node> {
        let node = self.expression(0)?;
        self.expect(&Token::End, "an operator such as +")?;
        Ok(node)
    }

    /// What stands before the next `|`.
    fn part(&mut self) -> Result<Node> {
        self.expression(Operator::Or.precedence())
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.at].0
    }

    fn take(&mut self, token: &Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.at += 1;
        }
        found
    }

    fn expect(&mut self, token: &Token, wanted: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let span = self.tokens[self.at].1.clone();
        let found = if span.is_empty() { "the end".to_owned() } else { quoted(&self.source[span.clone()]) };
        let error = Error::usage(format!("expected {wanted}, but found {found}")).under(&self.source, span);
        match self.peek() {
            Token::Word(_) | Token::Number(_) | Token::Open => error.help(BACKTICK_HELP),
            Token::Comma => error.help("terms are joined by +, as in y ~ a + b"),
            _ => error,
        }
    }

    fn node(&self, syntax: Syntax, start: usize) -> Node {
        Node { syntax, source: self.source.clone(), span: start..self.tokens[self.at - 1].1.end }
    }

    fn infix(&self) -> Option<Operator> {
        match self.peek() {
            Token::Operator(operator) if *operator != Operator::Not => Some(*operator),
            Token::Assign => Some(Operator::Equal),
            Token::Word(word) if word == "and" => Some(Operator::And),
            Token::Word(word) if word == "or" => Some(Operator::Or),
            _ => None,
        }
    }

    /// An expression whose operators all bind tighter than `above`.
    fn expression(&mut self, above: u8) -> Result<Node> {
        let mut left = self.operand()?;
        while let Some(first) = self.infix().filter(|operator| operator.precedence() > above) {
            let level = first.precedence();
            let mut links = Vec::new();
            while let Some(operator) = self.infix().filter(|operator| operator.precedence() == level) {
                if operator.compares() && !links.is_empty() {
                    return Err(self.unexpected("& or |").help("write a < x & x < b"));
                }
                self.at += 1;
                // A power groups to the right.
                let right = if operator == Operator::Power { self.nested(level - 1) } else { self.expression(level) };
                links.push((operator, right?));
            }
            let start = left.span.start;
            left = self.node(Syntax::Chain(Box::new(left), links), start);
        }
        Ok(left)
    }

    fn nested(&mut self, above: u8) -> Result<Node> {
        if self.depth == MOST_NESTING {
            let error = Error::usage(format!("the formula has more than {MOST_NESTING} levels of nesting"));
            return Err(error.under(&self.source, self.tokens[self.at - 1].1.clone()));
        }
        self.depth += 1;
        let node = self.expression(above);
        self.depth -= 1;
        node
    }

    fn operand(&mut self) -> Result<Node> {
        let (token, span) = self.tokens[self.at].clone();
        self.at += 1;
        let syntax = match token {
            Token::Number(number) => Syntax::Number(number),
            Token::Text(text) => Syntax::Text(text),
            Token::Name(name) => Syntax::Name(name),
            Token::Word(word) if self.take(&Token::Open) => self.call(&word, span.start)?,
            Token::Word(word) if word == "." => Syntax::Dot,
            Token::Word(word) => truth(&word).map_or(Syntax::Name(word), |truth| Syntax::Number(f64::from(truth))),
            Token::Operator(sign @ (Operator::Plus | Operator::Minus)) => {
                Syntax::Prefix(sign, Box::new(self.nested(Operator::Colon.precedence())?))
            }
            Token::Operator(Operator::Not) => {
                Syntax::Prefix(Operator::Not, Box::new(self.nested(Operator::Not.precedence())?))
            }
            Token::Open => {
                let inner = self.nested(0)?;
                self.expect(&Token::Close, "a closing )")?;
                Syntax::Group(Box::new(inner))
            }
            _ => {
                self.at -= 1;
                return Err(self.unexpected("a column name, a number or a function"));
            }
        };
        Ok(self.node(syntax, span.start))
    }

    /// The arguments of a call to `name`, which begins at `start`, once its opening bracket is taken.
    fn call(&mut self, name: &str, start: usize) -> Result<Syntax> {
        let name = name.strip_prefix("np.").or(name.strip_prefix("numpy.")).unwrap_or(name);
        let function = Function::named(name);
        let mut arguments = Vec::new();
        while !self.take(&Token::Close) {
            if !arguments.is_empty() {
                self.expect(&Token::Comma, "a closing )")?;
            }
            let keyword = match &self.tokens[self.at..] {
                [(Token::Word(word), _), (Token::Assign, _), ..]
                    if !arguments.is_empty() || function == Some(Function::Treatment) =>
                {
                    Some(word.clone())
                }
                _ => None,
            };
            if keyword.is_some() {
                self.at += 2;
            }
            arguments.push(Argument { keyword, value: self.nested(0)? });
        }
        match (function, &arguments[..]) {
            (Some(function), _) => Ok(Syntax::Call(function, arguments)),
            // patsy's way to quote a name.
            (None, [Argument { value: Node { syntax: Syntax::Text(column), .. }, .. }]) if name == "Q" => {
                Ok(Syntax::Name(column.clone()))
            }
            (None, _) => {
                let error = Error::usage(format!("there is no function {name}()")).help(Function::instead_of(name));
                Err(error.under(&self.source, start..self.tokens[self.at - 1].1.end))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn expressions_are_spelled_one_way() {
        for (written, spelled) in [
            ("np.log( x )**2", "log(x)^2"),
            ("Q('a b')+`c`", "`a b` + c"),
            ("factor(g,ref='b')", "C(g, ref=\"b\")"),
            ("a>=1e3&&!(g=“x”) or b", "a >= 1e3 & !(g == \"x\") | b"),
            ("Größe.cm*-.5", "Größe.cm * -.5"),
        ] {
            assert_eq!(parse_expression(written).unwrap().to_string(), spelled);
        }
    }

    #[test]
    fn errors_point_at_the_place() {
        for (formula, ending) in [
            ("y ~ log(x", "  y ~ log(x\n           ^"),
            ("y ~ a + + * b", "  y ~ a + + * b\n            ^"),
            ("y ~ `a b", "  y ~ `a b\n      ^^^^"),
        ] {
            let message = parse_formula(formula).unwrap_err().to_string();
            assert!(message.ends_with(ending), "{message}");
        }
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| format!("{}x{}", "(".repeat(depth), ")".repeat(depth));
        assert!(parse_expression(&nested(100)).is_ok());
        for deep in [nested(101), "-".repeat(9999) + "x", "x^".repeat(9999) + "x"] {
            assert!(parse_expression(&deep).unwrap_err().to_string().contains("nesting"));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]
        #[test]
        fn any_name_survives_its_spelling(name in r"[a-c.1 `\\é~]{1,6}|true") {
            let node = parse_expression(&crate::name::spell_name(&name)).unwrap();
            prop_assert!(matches!(node.syntax, Syntax::Name(parsed) if parsed == name));
        }
    }
}
