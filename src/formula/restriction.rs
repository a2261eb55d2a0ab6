//! Restrictions on coefficients, such as `a = b, 2*c + g[T.x] = 1, a / b = 2`.

use super::parser::{MOST_NESTING, parse_expression};
use super::tangent::Tangent;
use super::{Function, PI};
use crate::diagnostic::{Error, Result, nearest, some_of};
use crate::name::{continues_word, leading_number};

/// Σ weight · coefficient = value; or some other function of the coefficients, whose gradient the weights are.
#[derive(Debug, Clone, PartialEq)]
pub struct Restriction {
    pub text: String,
    /// In ascending order of coefficient.
    pub weights: Vec<(usize, f64)>,
    pub value: f64,
    /// Unless it is linear, that function at the estimates.
    pub estimate: Option<f64>,
}

/// One of the statements of a hypothesis.
#[derive(Debug, Clone, PartialEq)]
pub enum Claim {
    Equation(Restriction),
    /// The term at this place adds nothing.
    NoEffect(usize),
}

/// `labels` and `estimates` are those of the coefficients, and `terms` those of the terms. A coefficient's comes first.
///
/// Labels may hold any character, so the text is matched against them and not split into tokens first.
/// A restriction without `=` is set equal to zero, and `a = b = 0` is two.
pub fn parse_hypothesis(text: &str, labels: &[String], estimates: &[f64], terms: &[String]) -> Result<Vec<Claim>> {
    let mut reader = Reader { text, labels, estimates, at: 0, depth: 0 };
    let mut claims = Vec::new();
    loop {
        match reader.whole_term(terms) {
            Some(term) => claims.push(Claim::NoEffect(term)),
            None if let Some(lags) = reader.lags_alone() => {
                let zero = |place: usize| Restriction {
                    text: format!("{} = 0", labels[place]),
                    weights: vec![(place, 1.0)],
                    value: 0.0,
                    estimate: None,
                };
                claims.extend(lags.into_iter().map(zero).map(Claim::Equation));
            }
            None => claims.extend(reader.equations()?.into_iter().map(Claim::Equation)),
        }
        if reader.rest().is_empty() {
            return Ok(claims);
        }
        if !reader.take(",") {
            return Err(reader
                .error(Error::usage("expected an operator, = or a comma"))
                .help("a hypothesis is some equations, as in 'a = b, 2*c + d = 1' or 'a / b = 2'"));
        }
    }
}

/// The coefficient that `name` spells, whatever its spaces and backticks.
pub fn find_coefficient(name: &str, labels: &[String]) -> Result<usize> {
    let exact = labels.iter().position(|label| label == name);
    let loose = || labels.iter().position(|label| spelled_length(name.trim(), label) == Some(name.trim().len()));
    exact.or_else(loose).ok_or_else(|| unknown(name, labels))
}

fn unknown(name: &str, labels: &[String]) -> Error {
    let help = match nearest(name, labels.iter().map(String::as_str)).first() {
        Some(label) => format!("did you mean {label}? The coefficients are {}", some_of(labels, 12)),
        None => format!("the coefficients are {}", some_of(labels, 12)),
    };
    Error::data(format!("the model has no coefficient named {name}")).help(help)
}

/// How much of `text` spells `label`, if it starts with it as a whole name.
fn spelled_length(text: &str, label: &str) -> Option<usize> {
    let is_filler = |c: char| c.is_whitespace() || c == '`';
    let mut rest = text;
    for wanted in label.chars().filter(|&c| !is_filler(c)) {
        rest = rest.trim_start_matches(is_filler).strip_prefix(wanted)?;
    }
    rest = rest.strip_prefix('`').unwrap_or(rest);
    let length = text.len() - rest.len();
    let name_goes_on = rest.starts_with(|c| continues_word(c) || c == '[');
    (length > 0 && !name_goes_on).then_some(length)
}

struct EquationSide<'a> {
    text: &'a str,
    tangent: Tangent,
}

fn equation(left: &EquationSide, right: &EquationSide) -> Result<Restriction> {
    let text = format!("{} = {}", left.text, right.text);
    let gap = left.tangent.clone().plus(-1.0, right.tangent.clone());
    let weights: Vec<_> = gap.gradient.into_iter().filter(|&(_, weight)| weight != 0.0).collect();
    if weights.is_empty() {
        return Err(Error::usage(format!("the hypothesis {text} restricts no coefficient")));
    }
    let (value, estimate) = match gap.constant {
        Some(constant) => (0.0 - constant, None),
        None if right.tangent.is_number() => (right.tangent.value, Some(left.tangent.value)),
        None => (0.0, Some(gap.value)),
    };
    Ok(Restriction { text, weights, value, estimate })
}

struct Reader<'a> {
    text: &'a str,
    labels: &'a [String],
    estimates: &'a [f64],
    at: usize,
    /// How many operands are being read, one within another.
    depth: usize,
}

impl<'a> Reader<'a> {
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        if found {
            self.at += symbol.len();
        }
        found
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest();
        let mut depth = 0;
        let ends = |c: char| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            depth <= 0 && ",=+*/".contains(c)
        };
        rest.split(ends).next().unwrap_or(rest).trim_end()
    }

    fn error(&mut self, error: Error) -> Error {
        let length = self.word().len();
        error.under(self.text, self.at..self.at + length)
    }

    /// Reads `term` or `term = 0`, if that is all that comes before the next comma.
    fn whole_term(&mut self, terms: &[String]) -> Option<usize> {
        let start = self.text.len() - self.rest().len();
        for (place, label) in terms.iter().enumerate() {
            let Some(length) = spelled_length(&self.text[start..], label) else { continue };
            self.at = start + length;
            if self.ends_as_zero() && !self.labels.contains(label) {
                return Some(place);
            }
        }
        self.at = start;
        None
    }

    /// Reads a range such as `lag(x, 0:6)`, and gives its coefficients.
    fn lags(&mut self) -> Option<Vec<usize>> {
        let rest = self.rest();
        let mut calls =
            rest.match_indices(')').filter_map(|(end, _)| Some((end + 1, parse_expression(&rest[..=end]).ok()?)));
        let (length, call) = calls.next().filter(|(_, call)| call.each_step().len() > 1)?;
        let places = call
            .each_step()
            .iter()
            .map(|step| find_coefficient(&step.label(), self.labels).ok())
            .collect::<Option<_>>()?;
        self.at += length;
        Some(places)
    }

    /// The same with any `= 0`, if that is all that comes before the next comma.
    fn lags_alone(&mut self) -> Option<Vec<usize>> {
        let start = self.at;
        let places = self.lags().filter(|_| self.ends_as_zero());
        if places.is_none() {
            self.at = start;
        }
        places
    }

    /// Reads any `= 0`, and says whether the claim ends there.
    fn ends_as_zero(&mut self) -> bool {
        let is_zero = !(self.take("==") || self.take("=")) || self.take("0");
        is_zero && (self.rest().is_empty() || self.rest().starts_with(','))
    }

    fn equations(&mut self) -> Result<Vec<Restriction>> {
        let mut sides = vec![self.side()?];
        while self.take("==") || self.take("=") {
            sides.push(self.side()?);
        }
        if sides.len() == 1 {
            sides.push(EquationSide { text: "0", tangent: Tangent::number(0.0) });
        }
        sides.array_windows().map(|[left, right]| equation(left, right)).collect()
    }

    fn side(&mut self) -> Result<EquationSide<'a>> {
        let start = self.at;
        let tangent = self.sum()?;
        Ok(EquationSide { text: self.text[start..self.at].trim(), tangent })
    }

    fn sum(&mut self) -> Result<Tangent> {
        let mut sum = self.product()?;
        while let Some((_, sign)) = [("+", 1.0), ("-", -1.0)].into_iter().find(|(symbol, _)| self.take(symbol)) {
            sum = sum.plus(sign, self.product()?);
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Tangent> {
        let mut product = self.power()?;
        loop {
            product = match ["*", "/"].into_iter().find(|symbol| self.take(symbol)) {
                Some("*") => product.times(self.power()?),
                Some(_) => product.over(self.power()?),
                None => return Ok(product),
            };
        }
    }

    /// With any minus before it.
    fn power(&mut self) -> Result<Tangent> {
        if self.depth == MOST_NESTING {
            return Err(
                self.error(Error::usage(format!("the hypothesis has more than {MOST_NESTING} levels of nesting")))
            );
        }
        self.depth += 1;
        let rest = self.rest();
        let mut power = match self.leading_label(rest).is_none() && self.take("-") {
            true => Tangent::number(0.0).plus(-1.0, self.power()?),
            false => self.operand()?,
        };
        if self.take("^") || self.take("**") {
            power = power.power(self.power()?);
        }
        self.depth -= 1;
        Ok(power)
    }

    /// The length and place of the longest label that `text` starts with. An exact spelling wins a tie.
    fn leading_label(&self, text: &str) -> Option<(usize, usize)> {
        let spelled = self.labels.iter().enumerate().filter_map(|(place, label)| {
            let length = spelled_length(text, label)?;
            Some((length, text.starts_with(label), place))
        });
        spelled.max().map(|(length, _, place)| (length, place))
    }

    /// A label wins over any number or function that it begins with.
    fn operand(&mut self) -> Result<Tangent> {
        let rest = self.rest();
        match (leading_number(rest), self.leading_label(rest)) {
            (Some((number, length)), label) if label.is_none_or(|label| label.0 <= length) => {
                self.at += length;
                return Ok(Tangent::number(number));
            }
            (_, Some((length, place))) => {
                self.at += length;
                return Ok(Tangent::coefficient(place, self.estimates[place]));
            }
            _ => {}
        }
        if let Some(length) = spelled_length(rest, PI) {
            self.at += length;
            return Ok(Tangent::number(std::f64::consts::PI));
        }
        if self.take("sum(") {
            let lags = self.lags().filter(|_| self.take(")"));
            let lags = lags.ok_or_else(|| {
                self.error(Error::usage("sum() takes some of the model's lags, as in sum(lag(x, 0:6))"))
            })?;
            let terms = lags.into_iter().map(|place| Tangent::coefficient(place, self.estimates[place]));
            return Ok(terms.fold(Tangent::number(0.0), |sum, term| sum.plus(1.0, term)));
        }
        let name = rest.split_once('(').map(|(name, _)| name);
        let math = match name.map(|name| (name, Function::named(name))) {
            Some(("", _)) => None,
            Some((_, Some(Function::Math(math)))) => Some(math),
            _ if self.word().is_empty() => return Err(self.error(Error::usage("expected a number or a coefficient"))),
            _ => {
                let error = unknown(self.word(), self.labels);
                return Err(self.error(error));
            }
        };
        self.at += name.map_or(0, str::len) + "(".len();
        let inner = self.sum()?;
        if !self.take(")") {
            return Err(self.error(Error::usage("expected a closing )")));
        }
        Ok(math.into_iter().fold(inner, Tangent::apply))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type ExpectedWeights = Vec<(usize, f64)>;

    fn parse(text: &str) -> Result<Vec<(ExpectedWeights, f64)>> {
        let labels = ["Intercept", "x", "x2", "I(x - 1)", "g[T.a, b]", "x:g[T.a, b]"].map(String::from);
        let describe = |claim| match claim {
            Claim::Equation(restriction) => (restriction.weights, restriction.value),
            Claim::NoEffect(term) => (Vec::new(), term as f64),
        };
        Ok(parse_hypothesis(text, &labels, &[1.0, 2.0, 4.0, 1.0, 1.0, 1.0], &["x", "g"].map(String::from))?
            .into_iter()
            .map(describe)
            .collect())
    }

    #[test]
    fn labels_are_matched_whole() {
        assert_eq!(parse("x = x2").unwrap(), [(vec![(1, 1.0), (2, -1.0)], 0.0)]);
        assert_eq!(
            parse("2*I(x-1) - 3 = x/4, x:g[T.a, b]").unwrap(),
            [(vec![(1, -0.25), (3, 2.0)], 3.0), (vec![(5, 1.0)], 0.0)]
        );
        assert_eq!(parse("g = 0, x").unwrap(), [(vec![], 1.0), (vec![(1, 1.0)], 0.0)]);
        assert_eq!(parse("x = x2 = -1").unwrap()[1], (vec![(2, 1.0)], -1.0));
        assert_eq!(parse("x = 2 * pi").unwrap(), [(vec![(1, 1.0)], std::f64::consts::TAU)]);
    }

    #[test]
    fn other_functions_have_their_gradient() {
        assert_eq!(parse("-x / (2 * x2) = 25").unwrap(), [(vec![(1, -0.125), (2, 0.0625)], 25.0)]);
        assert_eq!(parse("sqrt(x2) * x^2").unwrap(), [(vec![(1, 8.0), (2, 1.0)], 0.0)]);
        assert_eq!(parse("2 * (x + 1) = 2^3").unwrap(), [(vec![(1, 2.0)], 6.0)]);
    }

    #[test]
    fn what_is_not_a_restriction_is_refused() {
        for (text, words) in [
            ("x3 = 0", "named x3"),
            ("(x = 0", "closing"),
            ("x = x", "restricts no"),
            ("x =", "expected"),
            ("x > 0", "equations"),
        ] {
            assert!(parse(text).unwrap_err().to_string().contains(words), "{text}");
        }
    }
}
