//! Centres the numbers within each column, wherever that leaves the model's span as it is.
//!
//! g·(t − c) may stand in for g·t if the model spans g, and (t − c)² for t² if it spans t and 1. The
//! columns then have the size of the data's spread, and an offset costs no digits.

use foldhash::HashMap;

use super::monomial::Exponents;
use super::spread::Spread;
use super::term::{Coding, Power, Product, Term};
use crate::formula::Intercept;
use crate::numeric::{Combination, Weight};

/// The weights that undo a centring are powers of the centre, and must stay far from overflow.
const LARGEST_WEIGHT: f64 = 1e150;

/// Some categories' variables, each with the place of one of its levels.
type LevelCell = Vec<(usize, usize)>;

/// Which products of numbers and cells a model's terms span by their form, whatever the data are.
pub struct Span<'a> {
    terms: &'a [Term],
    intercept: Intercept,
    /// The terms that have each monomial, in order, and its place among their products.
    holders: HashMap<Exponents, Vec<(usize, usize)>>,
}

impl<'a> Span<'a> {
    pub fn new(terms: &'a [Term], intercept: Intercept) -> Self {
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (index, term) in terms.iter().enumerate() {
            for (place, product) in term.products.iter().enumerate() {
                holders.entry(product.exponents()).or_default().push((index, place));
            }
        }
        Self { terms, intercept, holders }
    }

    /// The written columns that add up to 1 in every row, if there are any.
    pub fn constant(&self) -> Option<Combination> {
        self.combination(&Exponents::new(), &LevelCell::new(), self.terms.len())
    }

    /// The first term, before `end`, that has `monomial` and all of `variables`.
    fn holder(
        &self,
        monomial: &Exponents,
        variables: impl Iterator<Item = usize> + Clone,
        end: usize,
    ) -> Option<(usize, usize)> {
        let has_variables = |&(term, _): &(usize, usize)| {
            variables.clone().all(|variable| self.terms[term].categories().any(|factor| factor.variable == variable))
        };
        self.holders.get(monomial)?.iter().copied().take_while(|holder| holder.0 < end).find(has_variables)
    }

    /// Whether `monomial` is spanned within each cell of the categories of `term`.
    pub fn spans(&self, monomial: &Exponents, term: &Term) -> bool {
        let variables: Vec<_> = term.categories().map(|factor| factor.variable).collect();
        let is_intercept = self.intercept != Intercept::Absent && monomial.is_empty() && variables.is_empty();
        is_intercept || self.holder(monomial, variables.iter().copied(), self.terms.len()).is_some()
    }

    /// The written columns, of the terms before `end`, that add up to `monomial` within `cell` and to zero outside.
    fn combination(&self, monomial: &Exponents, cell: &LevelCell, end: usize) -> Option<Combination> {
        match self.intercept {
            _ if !monomial.is_empty() || !cell.is_empty() => {}
            Intercept::Column => return Some(Combination::unit(0)),
            // Once the effects are taken off it, nothing is left.
            Intercept::Absorbed => return Some(Combination::default()),
            Intercept::Absent => {}
        }
        let holder = self.holder(monomial, cell.iter().map(|entry| entry.0), end)?;
        self.within(holder, monomial, cell)
    }

    /// The same, given a term that has `monomial` and the cell's categories.
    fn within(&self, (index, product): (usize, usize), monomial: &Exponents, cell: &LevelCell) -> Option<Combination> {
        let term = &self.terms[index];
        let level_of = |variable: usize| cell.iter().find(|entry| entry.0 == variable).map(|entry| entry.1);
        let without =
            |variable: usize| -> LevelCell { cell.iter().copied().filter(|entry| entry.0 != variable).collect() };
        let sum_over = |variable: usize, levels: std::ops::Range<usize>| -> Option<Combination> {
            let at_level =
                |level| self.within((index, product), monomial, &[without(variable), vec![(variable, level)]].concat());
            let parts: Vec<_> = levels.map(at_level).collect::<Option<_>>()?;
            Some(parts.iter().flat_map(Combination::entries).collect())
        };
        if let Some(free) = term.categories().find(|factor| level_of(factor.variable).is_none()) {
            return sum_over(free.variable, 0..free.first_level() + free.width);
        }
        // A reference level has no column. It is what the other levels leave of an earlier term.
        if let Some(factor) =
            term.categories().find(|factor| factor.coding == Coding::Contrasts && level_of(factor.variable) == Some(0))
        {
            let whole = self.combination(monomial, &without(factor.variable), index)?;
            let others = sum_over(factor.variable, 1..1 + factor.width)?;
            return Some(whole.entries().chain(others.times(Weight::exact(-1.0))).collect());
        }
        let column = term.column_of(product, |variable| level_of(variable).unwrap_or(0));
        let unscaled = Weight::exact(1.0) / Weight::exact(term.products[product].scale);
        Some(Combination::unit(column).times(unscaled).collect())
    }

    /// `product`, of `term`, with as much of it centred as the span allows.
    fn centred(&self, term: &Term, product: &Product, spreads: &[Spread]) -> Product {
        let mut centred = product.clone();
        let mut order: Vec<_> = (0..product.powers.len()).collect();
        let distance = |place: &usize| {
            let spread = spreads[product.powers[*place].base];
            spread.centre.abs() / spread.size
        };
        order.retain(|place| distance(place) > 0.0);
        order.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        for place in order {
            while centred.powers[place].centred < centred.powers[place].exponent {
                let mut trial = centred.clone();
                trial.powers[place].centred += 1;
                trial.powers[place].centre = spreads[trial.powers[place].base].centre;
                let is_usable = |(monomial, weight): &(Exponents, Weight)| {
                    weight.size() < LARGEST_WEIGHT && self.spans(monomial, term)
                };
                if !lower_monomials(&trial).iter().all(is_usable) {
                    break;
                }
                centred = trial;
            }
        }
        centred.offset = offset(&centred, spreads);
        centred
    }

    /// What centring adds to a written column of `term`, whose product has the expansion `lower`.
    fn parts(&self, term: &Term, column: usize, lower: &[(Exponents, Weight)]) -> Combination {
        let levels = term.places(column).filter(|(factor, _)| factor.is_category());
        let cell: LevelCell = levels.map(|(factor, level)| (factor.variable, level)).collect();
        let mut entries = Vec::new();
        for (monomial, weight) in lower {
            let columns =
                self.combination(monomial, &cell, self.terms.len()).expect("the coding spans each term's cells");
            entries.extend(columns.times(*weight));
        }
        entries.into_iter().collect()
    }
}

/// Centres the products of `terms`, given the spread of each base, and says what that adds to each
/// column, in an order that has every column after its own parts.
pub fn centre(terms: &mut [Term], intercept: Intercept, spreads: &[Spread]) -> Vec<(usize, Combination)> {
    if spreads.iter().all(|spread| spread.centre == 0.0) {
        return Vec::new();
    }
    let span = Span::new(terms, intercept);
    let mut columns = Vec::new();
    let mut all_products = Vec::new();
    for term in terms.iter() {
        let products: Vec<_> = term.products.iter().map(|product| span.centred(term, product, spreads)).collect();
        let expansions: Vec<_> = products.iter().map(lower_monomials).collect();
        for column in term.columns.clone() {
            let place = term.product_of(column);
            if !expansions[place].is_empty() {
                columns.push((products[place].degree(spreads), column, span.parts(term, column, &expansions[place])));
            }
        }
        all_products.push(products);
    }
    for (term, products) in terms.iter_mut().zip(all_products) {
        term.products = products;
    }
    columns.sort_by_key(|entry| entry.0);
    columns.into_iter().map(|(_, column, parts)| (column, parts)).collect()
}

/// How many times centring enlarges the rounding error of `product`, as a share of it.
pub fn magnification(product: &Product, spreads: &[Spread]) -> f64 {
    1.0 + product.powers.iter().map(|power| f64::from(power.centred) * spreads[power.base].magnification()).sum::<f64>()
}

/// About the size of what centring takes off `product`, to first order.
fn offset(product: &Product, spreads: &[Spread]) -> f64 {
    let mut size = product.scale.abs();
    let mut distances = 0.0;
    for power in &product.powers {
        let spread = spreads[power.base];
        size *= spread.size.powi(power.centred as i32);
        size *= (spread.size + spread.centre.abs()).powi((power.exponent - power.centred) as i32);
        if power.centred > 0 {
            distances += f64::from(power.centred) * spread.centre.abs() / spread.size;
        }
    }
    if distances > 0.0 { size * distances } else { 0.0 }
}

/// The monomials that centring the bases that `is_centred` would add to `product`; none if there are over `most`.
pub fn lower_exponents(product: &Product, is_centred: impl Fn(usize) -> bool, most: usize) -> Vec<Exponents> {
    let mut centred = product.clone();
    for power in &mut centred.powers {
        if is_centred(power.base) {
            power.centred = power.exponent;
        }
    }
    let count = centred.powers.iter().fold(1_usize, |count, power| count.saturating_mul(power.centred as usize + 1));
    if count > most { Vec::new() } else { lower_monomials(&centred).into_iter().map(|lower| lower.0).collect() }
}

/// The binomial expansion of `product`, without its leading monomial, which is the written one.
fn lower_monomials(product: &Product) -> Vec<(Exponents, Weight)> {
    let mut expansion = vec![(Exponents::new(), Weight::exact(product.scale))];
    for &Power { base, exponent, centred, centre } in &product.powers {
        let mut longer = Vec::new();
        // (centred choose lost) · (−centre)^lost
        let mut share = Weight::exact(1.0);
        for lost in 0..=centred {
            for (monomial, weight) in &expansion {
                let mut monomial = monomial.clone();
                if lost < exponent {
                    monomial.push((base, exponent - lost));
                }
                longer.push((monomial, *weight * share));
            }
            share = share * Weight::exact(-centre) * Weight::exact((centred - lost).into())
                / Weight::exact((lost + 1).into());
        }
        expansion = longer;
    }
    expansion.split_off(1)
}
