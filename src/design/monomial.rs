//! Numeric variables as products of powers, so that `poly(t, 2)`, `I(t^2)` and `I(t * t / 2)` are all
//! known to be made of t, and t can be centred before it is multiplied.

use foldhash::HashMap;

use super::Variable;
use super::expression::{Expression, Step, Unary};
use super::variable::Form;
use crate::formula::Operator;

/// A higher power is left to the expression that holds it.
const MOST_EXPONENT: f64 = 32.0;
/// So is a more extreme constant factor: the user may have scaled by it to keep a power from overflowing.
const MOST_SCALE: f64 = 1e12;

/// An expression that is neither a product nor a whole power: `t`, `log(x)` or `a - b`.
#[derive(Debug, Clone)]
pub struct Base {
    pub expression: Expression,
    /// The first variable that uses it, which holds the constants of any `center()` or `scale()` within.
    pub variable: usize,
}

/// Each base, in ascending order, with its exponent.
pub type Exponents = Vec<(usize, u32)>;

/// scale · Π baseᵉ
#[derive(Debug, Clone)]
pub struct Monomial {
    pub scale: f64,
    pub exponents: Exponents,
}

impl Monomial {
    pub fn constant(scale: f64) -> Self {
        Self { scale, exponents: Vec::new() }
    }

    /// self · otherᵖᵒʷᵉʳ
    pub fn times(mut self, other: &Self, power: u32) -> Self {
        self.scale *= other.scale.powi(power as i32);
        for &(base, exponent) in &other.exponents {
            let added = exponent.saturating_mul(power);
            match self.exponents.binary_search_by_key(&base, |entry| entry.0) {
                Ok(place) => self.exponents[place].1 = self.exponents[place].1.saturating_add(added),
                Err(place) => self.exponents.insert(place, (base, added)),
            }
        }
        self
    }
}

/// The bases that some variables are made of.
#[derive(Debug, Clone, Default)]
pub struct Factoring {
    pub bases: Vec<Base>,
    /// For each variable: one, which is 1 for a category, or one for each column of a spline.
    monomials: Vec<Vec<Monomial>>,
}

impl Factoring {
    pub fn of(variables: &[Variable]) -> Self {
        let mut factoring = Self::default();
        let mut places = HashMap::default();
        for (index, variable) in variables.iter().enumerate() {
            if let Form::Spline(columns) = variable.form {
                let first = factoring.bases.len();
                for column in 0..columns {
                    let step =
                        Step::Spline { inner: Box::new(variable.expression.clone()), column, knots: columns + 1 };
                    factoring
                        .bases
                        .push(Base { expression: Expression { node: variable.node.clone(), step }, variable: index });
                }
                let monomial = |base: usize| Monomial { scale: 1.0, exponents: vec![(base, 1)] };
                factoring.monomials.push((first..first + columns).map(monomial).collect());
                continue;
            }
            let mut monomial = Monomial::constant(1.0);
            if !variable.is_category() {
                let product = RawMonomial::of(&variable.expression);
                monomial.scale = product.scale;
                for (expression, exponent) in product.powers {
                    let base = *places.entry(expression.node.to_string()).or_insert_with(|| {
                        factoring.bases.push(Base { expression: expression.clone(), variable: index });
                        factoring.bases.len() - 1
                    });
                    monomial = monomial.times(&Monomial { scale: 1.0, exponents: vec![(base, 1)] }, exponent);
                }
            }
            factoring.monomials.push(vec![monomial]);
        }
        factoring
    }

    /// That of a variable's column at this `place`: a power of it, or a column of its spline.
    pub fn monomial(&self, variable: usize, place: usize) -> Monomial {
        match &self.monomials[variable][..] {
            [only] => Monomial::constant(1.0).times(only, place as u32 + 1),
            of_spline => of_spline[place].clone(),
        }
    }
}

/// A monomial whose bases are not yet numbered.
struct RawMonomial<'a> {
    scale: f64,
    powers: Vec<(&'a Expression, u32)>,
}

impl<'a> RawMonomial<'a> {
    /// Has at least one base: the whole of `expression`, if that does not come apart.
    fn of(expression: &'a Expression) -> Self {
        let is_usable = |product: &Self| {
            let is_moderate = (MOST_SCALE.recip()..=MOST_SCALE).contains(&product.scale.abs());
            is_moderate
                && !product.powers.is_empty()
                && product.powers.iter().all(|power| f64::from(power.1) <= MOST_EXPONENT)
        };
        Self::taken_apart(expression)
            .filter(is_usable)
            .unwrap_or_else(|| Self { scale: 1.0, powers: vec![(expression, 1)] })
    }

    fn operand(expression: &'a Expression) -> Self {
        match expression.step {
            Step::Constant(scale) => Self { scale, powers: Vec::new() },
            _ => Self::of(expression),
        }
    }

    fn taken_apart(expression: &'a Expression) -> Option<Self> {
        let (first, links) = match &expression.step {
            Step::Apply(Unary::Negate, inner) => {
                let inner = Self::operand(inner);
                return Some(Self { scale: -inner.scale, ..inner });
            }
            Step::Chain(first, links) => (first, links),
            _ => return None,
        };
        let mut product = Self::operand(first);
        for (operator, operand) in links {
            match (operator, &operand.step) {
                (Operator::Times, _) => {
                    let factor = Self::operand(operand);
                    product.scale *= factor.scale;
                    product.powers.extend(factor.powers);
                }
                (Operator::Divide, Step::Constant(divisor)) => product.scale /= divisor,
                (Operator::Power, &Step::Constant(exponent @ 1.0..=MOST_EXPONENT)) if exponent.fract() == 0.0 => {
                    product.scale = product.scale.powi(exponent as i32);
                    for (_, power) in &mut product.powers {
                        *power *= exponent as u32;
                    }
                }
                _ => return None,
            }
        }
        Some(product)
    }
}
