//! One term of a model: which columns it makes, by R's coding, and the arithmetic in each.

use std::ops::Range;

use super::expression::raise;
use super::monomial::{Exponents, Factoring, Monomial};
use super::spread::{Spread, degree};
use super::variable::Form;
use super::{Frozen, Variable};
use crate::formula::{Intercept, Terms};
use crate::numeric::vector::{combine, map};

/// How one variable makes columns within a term.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Coding {
    /// A number, each of its powers, or each column of its spline.
    Powers,
    /// Each level of a category.
    Levels,
    /// Each level but the first, which is the reference.
    Contrasts,
}

/// One variable's part in a term.
#[derive(Debug, Clone, Copy)]
pub struct Factor {
    pub variable: usize,
    pub coding: Coding,
    /// How many columns it makes.
    pub width: usize,
}

impl Factor {
    /// `drops_reference` only matters for a category.
    pub(super) fn new(variable: usize, form: &Form, frozen: &Frozen, drops_reference: bool) -> Self {
        let (coding, width) = match *form {
            Form::Number(width) | Form::Spline(width) => (Coding::Powers, width),
            Form::Category { .. } if drops_reference => (Coding::Contrasts, frozen.levels.len() - 1),
            Form::Category { .. } => (Coding::Levels, frozen.levels.len()),
        };
        Self { variable, coding, width }
    }

    pub fn is_category(self) -> bool {
        self.coding != Coding::Powers
    }

    /// The place of the level that has the first column.
    pub fn first_level(self) -> usize {
        usize::from(self.coding == Coding::Contrasts)
    }
}

/// The factors of each of `terms`.
///
/// A category loses its reference level where the term without it is spanned already: by an earlier term
/// that has the same numbers, and the same categories or more. R also accepts an earlier term with other
/// numbers, as in `z:u + z:g`, and so loses a column.
pub fn code(terms: &Terms, variables: &[Variable], frozen: &[Frozen]) -> Vec<Vec<Factor>> {
    let is_category = |variable: &usize| variables[*variable].is_category();
    let mut has_constant = terms.intercept != Intercept::Absent;
    let mut coded = Vec::new();
    for (place, term) in terms.terms.iter().enumerate() {
        let is_spanned_without = |variable: usize| {
            let spans = |earlier: &Vec<usize>| {
                term.iter().all(|other| *other == variable || earlier.contains(other))
                    && earlier.iter().all(|other| is_category(other) || term.contains(other))
            };
            if term.len() == 1 { has_constant } else { terms.terms[..place].iter().any(spans) }
        };
        let factor = |&variable: &usize| {
            let drops_reference = is_category(&variable) && is_spanned_without(variable);
            Factor::new(variable, &variables[variable].form, &frozen[variable], drops_reference)
        };
        coded.push(term.iter().map(factor).collect());
        has_constant |= term.iter().all(is_category);
    }
    coded
}

/// How many columns the product of `factors` makes.
pub fn width(factors: &[Factor]) -> usize {
    factors.iter().fold(1, |width, factor| width.saturating_mul(factor.width))
}

/// (base − centre)^centred · base^(exponent − centred)
#[derive(Debug, Clone, Copy)]
pub struct Power {
    pub base: usize,
    pub exponent: u32,
    pub centred: u32,
    pub centre: f64,
}

/// The numeric part of a column: scale · Π power.
#[derive(Debug, Clone)]
pub struct Product {
    pub scale: f64,
    /// In ascending order of base.
    pub powers: Vec<Power>,
    /// About the size of what centring takes off the product.
    pub offset: f64,
}

impl Product {
    /// With nothing centred.
    pub fn of(monomial: Monomial) -> Self {
        let power = |(base, exponent)| Power { base, exponent, centred: 0, centre: 0.0 };
        Self { scale: monomial.scale, powers: monomial.exponents.into_iter().map(power).collect(), offset: 0.0 }
    }

    /// How many of its factors are numbers that have a centre, among these `spreads` of the bases.
    pub fn degree(&self, spreads: &[Spread]) -> u64 {
        degree(&self.exponents(), spreads)
    }

    pub fn exponents(&self) -> Exponents {
        self.powers.iter().map(|power| (power.base, power.exponent)).collect()
    }

    /// Writes the product for each row. `values_of` gives a base's values, and `buffer` is scratch space.
    pub fn fill<'a>(&self, values_of: impl Fn(usize) -> &'a [f64], buffer: &mut Vec<f64>, out: &mut [f64]) {
        let scale = self.scale;
        if let [Power { base, exponent: 1, centre, .. }] = self.powers[..] {
            return combine(out, values_of(base), move |_, value| (value - centre) * scale);
        }
        map(out, move |_| scale);
        for &Power { base, exponent, centred, centre } in &self.powers {
            for (exponent, centre) in [(centred, centre), (exponent - centred, 0.0)] {
                match exponent {
                    0 => {}
                    1 => combine(out, values_of(base), move |product, value| product * (value - centre)),
                    _ => {
                        buffer.resize(out.len(), 0.0);
                        combine(buffer, values_of(base), move |_, value| value - centre);
                        raise(buffer, exponent.into());
                        combine(out, buffer, |product, power| product * power);
                    }
                }
            }
        }
    }
}

/// A product of factors, and the adjacent columns of the model that it makes.
#[derive(Debug, Clone)]
pub struct Term {
    /// The first varies fastest along the term's columns.
    pub factors: Vec<Factor>,
    pub columns: Range<usize>,
    /// One for each choice of powers, in the order of the columns. Without `poly()` there is one.
    pub products: Vec<Product>,
    /// Whether it is held as one entry a row.
    pub is_sparse: bool,
}

impl Term {
    /// Dense and not centred, with its columns from `start` on.
    pub fn new(factors: Vec<Factor>, start: usize, factoring: &Factoring) -> Self {
        let columns = start..start + width(&factors);
        let mut monomials = if columns.is_empty() { Vec::new() } else { vec![Monomial::constant(1.0)] };
        for factor in factors.iter().filter(|factor| !factor.is_category() && !columns.is_empty()) {
            let of_factor = (0..factor.width).map(|place| factoring.monomial(factor.variable, place));
            let times = |other: Monomial| monomials.iter().map(move |earlier| earlier.clone().times(&other, 1));
            monomials = of_factor.flat_map(times).collect();
        }
        Self { factors, columns, products: monomials.into_iter().map(Product::of).collect(), is_sparse: false }
    }

    /// Whether at most one of its columns is non-zero in a row.
    pub fn can_be_sparse(&self) -> bool {
        self.products.len() == 1
    }

    pub fn categories(&self) -> impl Iterator<Item = Factor> {
        self.factors.iter().copied().filter(|factor| factor.is_category())
    }

    /// Whether it has every variable of `other`, and more.
    pub fn contains(&self, other: &Self) -> bool {
        let has = |wanted: &Factor| self.factors.iter().any(|factor| factor.variable == wanted.variable);
        self.factors.len() > other.factors.len() && other.factors.iter().all(has)
    }

    /// For one of its columns, each factor with the place of its level, or its power less one.
    pub fn places(&self, column: usize) -> impl Iterator<Item = (Factor, usize)> {
        let mut offset = column - self.columns.start;
        self.factors.iter().map(move |&factor| {
            let place = offset % factor.width + factor.first_level();
            offset /= factor.width;
            (factor, place)
        })
    }

    /// The place among `products` of a column's numeric part.
    pub fn product_of(&self, column: usize) -> usize {
        let mut index = 0;
        let mut stride = 1;
        for (factor, place) in self.places(column).filter(|(factor, _)| !factor.is_category()) {
            index += stride * place;
            stride *= factor.width;
        }
        index
    }

    /// The column that has that product, and the level that `level_of` gives for each category's variable.
    pub fn column_of(&self, mut product: usize, level_of: impl Fn(usize) -> usize) -> usize {
        let mut column = self.columns.start;
        let mut stride = 1;
        for factor in &self.factors {
            if factor.is_category() {
                column += stride * (level_of(factor.variable) - factor.first_level());
            } else {
                column += stride * (product % factor.width);
                product /= factor.width;
            }
            stride *= factor.width;
        }
        column
    }
}
