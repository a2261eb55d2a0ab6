//! The model matrix: its columns, their centres, and how they are held.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::centre::{Span, centre, magnification};
use super::implied::{Implied, MissingTerm};
use super::labels::term_label;
use super::monomial::{Factoring, Monomial};
use super::spread::{Measurand, Spread, measure};
use super::survey::survey;
use super::term::{self, Coding, Factor, Product, Term};
use super::{Frozen, Side, Variable};
use crate::diagnostic::{Error, Result, counted};
use crate::formula::{Intercept, MOST_COLUMNS};
use crate::numeric::{Centring, Combination, Dependency, Layout, Solution};
use crate::table::Table;

/// A categorical term with more columns than this is held as one entry a row.
const MOST_DENSE: usize = 6;

/// The columns that a right-hand side makes on some rows. Blocks are filled with the centred columns.
#[derive(Debug, Clone)]
pub struct Matrix {
    pub variables: Arc<[Variable]>,
    pub frozen: Vec<Frozen>,
    pub layout: Layout,
    pub intercept: Intercept,
    /// The columns that add up to 1 by their form: the intercept, or all the levels of a factor.
    pub constant: Option<Combination>,
    pub(super) factoring: Arc<Factoring>,
    pub(super) terms: Vec<Term>,
    pub(super) offsets: Vec<Product>,
    pub(super) centring: Arc<Centring>,
    /// Taken off each dense column once it is made. Only a saved model of format 1 has any.
    pub shifts: Vec<f64>,
}

impl Matrix {
    /// The matrix of `side` on the rows of `table`, centred on its unweighted means.
    pub fn build(side: &Side, table: &Table) -> Result<Self> {
        let mut matrix = Self::uncentred(side, table)?;
        let spreads = measure(&matrix.bases(), table, None)?;
        matrix.centre(&spreads, table);
        Ok(matrix)
    }

    /// With the levels and constants of the rows of `table`, and its layout, but no centres yet.
    pub(super) fn uncentred(side: &Side, table: &Table) -> Result<Self> {
        let frozen = survey(&side.variables, table)?;
        let coded = term::code(&side.terms, &side.variables, &frozen);
        let mut matrix =
            Self::new(side.variables.clone(), frozen, side.factoring.clone(), side.terms.intercept, coded)?;
        matrix.store(|_, term| term.columns.len() > MOST_DENSE);
        matrix.constant = match matrix.intercept {
            Intercept::Absorbed => None,
            intercept => Span::new(&matrix.terms, intercept).constant(),
        };
        Ok(matrix)
    }

    /// With no layout yet: see [`Self::store`].
    pub(super) fn new(
        variables: Arc<[Variable]>,
        frozen: Vec<Frozen>,
        factoring: Arc<Factoring>,
        intercept: Intercept,
        coded: Vec<Vec<Factor>>,
    ) -> Result<Self> {
        let mut next = usize::from(intercept == Intercept::Column);
        let columns = coded.iter().fold(next, |columns, factors| columns.saturating_add(term::width(factors)));
        if columns > MOST_COLUMNS {
            let problem = format!("the model has {columns} columns, and the limit is 10,000");
            return Err(blame_widest(problem, coded.iter().map(Vec::as_slice), &variables));
        }
        let mut terms = Vec::with_capacity(coded.len());
        for factors in coded {
            let term = Term::new(factors, next, &factoring);
            next = term.columns.end;
            terms.push(term);
        }
        let layout = Layout::default();
        let offsets = (0..variables.len()).filter(|&variable| variables[variable].node.is_offset());
        let offsets = offsets.map(|variable| Product::of(factoring.monomial(variable, 0))).collect();
        Ok(Self {
            variables,
            frozen,
            layout,
            intercept,
            constant: None,
            factoring,
            terms,
            offsets,
            centring: Arc::default(),
            shifts: Vec::new(),
        })
    }

    /// Whether column 0 is the constant.
    pub fn has_intercept(&self) -> bool {
        self.intercept == Intercept::Column
    }

    pub fn has_offset(&self) -> bool {
        !self.offsets.is_empty()
    }

    /// Just the terms that `is_wanted` and the offsets, with the place here of each of their columns.
    pub(super) fn part(&self, is_wanted: impl Fn(&Term) -> bool) -> (Self, Vec<usize>) {
        let mut part = Self { intercept: Intercept::Absent, constant: None, ..self.clone() };
        let mut places = Vec::new();
        part.terms.retain(is_wanted);
        for term in &mut part.terms {
            let start = places.len();
            places.extend(term.columns.clone());
            term.columns = start..places.len();
        }
        part.store(|_, term| term.is_sparse);
        (part, places)
    }

    /// Lays the columns out. A term is held as one entry a row if it can be, and `is_sparse` of it and its place.
    pub fn store(&mut self, is_sparse: impl Fn(usize, &Term) -> bool) {
        self.layout.dense = if self.has_intercept() { vec![0] } else { Vec::new() };
        self.layout.slots.clear();
        for (index, term) in self.terms.iter_mut().enumerate() {
            term.is_sparse = term.can_be_sparse() && is_sparse(index, term);
            match term.is_sparse {
                true => self.layout.slots.push(term.columns.clone()),
                false => self.layout.dense.extend(term.columns.clone()),
            }
        }
    }

    /// The numbers that the columns are products of.
    pub(super) fn bases(&self) -> Vec<Measurand<'_>> {
        self.factoring.bases.iter().map(|base| (&base.expression, &self.frozen[base.variable].constants[..])).collect()
    }

    /// Centres as much as leaves the span on the rows of `table` as it is. `spreads` are those of [`Self::bases`].
    pub(super) fn centre(&mut self, spreads: &[Spread], table: &Table) {
        let implied = Implied::find(self, spreads, table);
        let written_terms = self.terms.len();
        self.terms.extend_from_slice(&implied.terms);
        let mut additions = centre(&mut self.terms, self.intercept, spreads);
        self.terms.truncate(written_terms);
        if !implied.terms.is_empty() {
            additions.retain(|(column, _)| *column < self.layout.columns());
            for (_, parts) in &mut additions {
                *parts = implied.substitute(parts);
            }
        }
        self.centring = Arc::new(Centring::new(additions));
        self.set_magnifications(spreads);
    }

    /// Centres as much as the form of the terms allows, whatever the data are.
    pub(super) fn centre_by_form(&mut self, spreads: &[Spread]) {
        self.centring = Arc::new(Centring::new(self.centre_terms(spreads)));
    }

    /// The same for the terms alone. It returns what that adds to each column.
    pub(super) fn centre_terms(&mut self, spreads: &[Spread]) -> Vec<(usize, Combination)> {
        let additions = centre(&mut self.terms, self.intercept, spreads);
        self.set_magnifications(spreads);
        additions
    }

    /// Adds terms that no formula wrote after the others, and returns them.
    pub(super) fn append(&mut self, missing: &[MissingTerm]) -> Vec<Term> {
        let written_terms = self.terms.len();
        let mut next = self.layout.columns();
        for MissingTerm { categories, monomial } in missing {
            let products = vec![Product::of(Monomial { scale: 1.0, exponents: monomial.clone() })];
            let term = Term { products, ..Term::new(categories.clone(), next, &self.factoring) };
            next = term.columns.end;
            self.terms.push(term);
        }
        self.store(|_, term| term.columns.len() > MOST_DENSE);
        self.terms[written_terms..].to_vec()
    }

    /// That of the product in `column`.
    pub(super) fn degree_of(&self, column: usize, spreads: &[Spread]) -> u64 {
        self.product_in(column).map_or(0, |product| product.degree(spreads))
    }

    /// `None` for the intercept.
    pub(super) fn product_in(&self, column: usize) -> Option<&Product> {
        self.term_of(column).map(|term| &term.products[term.product_of(column)])
    }

    fn set_magnifications(&mut self, spreads: &[Spread]) {
        let mut magnifications = if self.has_intercept() { vec![1.0] } else { Vec::new() };
        for term in &self.terms {
            for column in term.columns.clone() {
                magnifications.push(magnification(&term.products[term.product_of(column)], spreads));
            }
        }
        self.layout.magnifications = magnifications;
    }

    /// An error that says `problem`, and blames the widest term for it.
    pub fn too_wide(&self, problem: String) -> Error {
        blame_widest(problem, self.terms.iter().map(|term| &term.factors[..]), &self.variables)
    }

    /// The label and columns of each term.
    pub fn terms(&self) -> impl Iterator<Item = (String, Range<usize>)> {
        self.terms.iter().map(|term| (term_label(&term.factors, &self.variables), term.columns.clone()))
    }

    /// The columns of each term.
    pub fn term_columns(&self) -> impl Iterator<Item = Range<usize>> {
        self.terms.iter().map(|term| term.columns.clone())
    }

    /// `None` for the intercept.
    pub(super) fn term_of(&self, column: usize) -> Option<&Term> {
        let place = self.terms.partition_point(|term| term.columns.end <= column);
        self.terms.get(place).filter(|term| term.columns.contains(&column))
    }

    /// The places of the interactions that contain one of `terms`, and are not among them.
    pub fn terms_containing(&self, terms: &[usize]) -> Vec<usize> {
        let contains_one = |outer: &usize| terms.iter().any(|&inner| self.terms[*outer].contains(&self.terms[inner]));
        (0..self.terms.len()).filter(|outer| !terms.contains(outer)).filter(contains_one).collect()
    }

    /// The columns of each term that compares the levels of `variable` with its first, and whether that term is
    /// the variable alone.
    pub fn contrasts_of(&self, variable: usize) -> impl Iterator<Item = (Range<usize>, bool)> {
        let compares = move |factor: Factor| factor.variable == variable && factor.coding == Coding::Contrasts;
        self.terms
            .iter()
            .filter(move |term| term.categories().any(compares))
            .map(|term| (term.columns.clone(), term.factors.len() == 1))
    }

    /// What a new row must keep to, for `solution` to determine its fitted value.
    pub fn dependencies(&self, solution: &Solution) -> Vec<Dependency> {
        let offset_of = |column| self.term_of(column).map_or(0.0, |term| term.products[term.product_of(column)].offset);
        solution.null_space().map(|null_vector| Dependency::new(null_vector, offset_of)).collect()
    }

    /// The columns of the table that the variables are made from, each once.
    pub fn input_columns(&self) -> Vec<usize> {
        let columns: BTreeSet<_> = self.variables.iter().flat_map(|variable| variable.expression.columns()).collect();
        columns.into_iter().collect()
    }
}

fn blame_widest<'a>(problem: String, terms: impl Iterator<Item = &'a [Factor]>, variables: &[Variable]) -> Error {
    let Some(widest) = terms.max_by_key(|factors| term::width(factors)).filter(|factors| term::width(factors) > 1)
    else {
        return Error::data(problem).help("use fewer terms, or more rows");
    };
    let columns = counted(term::width(widest), "column");
    let error = Error::data(format!("{problem}; the term {} makes {columns}", term_label(widest, variables)));
    match widest {
        [factor] if factor.is_category() => error.help(format!(
            "each of its levels gets a column; absorb it instead, as in 'y ~ x | {0}', or if it is an identifier, leave it out: '... - {0}'",
            variables[factor.variable].expression.node
        )),
        _ => error.help("leave it out, or make it simpler"),
    }
}

#[cfg(test)]
mod tests {
    use crate::design::Frame;
    use crate::design::Question;

    /// Each column of the model's matrix on four rows, after its label.
    fn columns(formula: &str) -> Vec<String> {
        let data =
            [("y", "1 3 2 6"), ("x", "0 1 2 3"), ("t", "1001 1002 1003 1002"), ("g", "a a b c"), ("h", "p q p q")];
        let sample = Question::of(formula).on(&data);
        let mut frame = Frame::default();
        sample.matrix.fill(&sample.table.spot_sample().unwrap(), &mut frame, 0);
        let column = |(index, label)| {
            format!("{label} {:?}", frame.block.dense.column(index)).replace(".0", "").replace("-0", "0")
        };
        sample.labels().into_iter().enumerate().map(column).collect()
    }

    #[test]
    fn a_factor_loses_its_first_level_only_where_that_is_spanned() {
        assert_eq!(columns("y ~ g"), ["Intercept [1, 1, 1, 1]", "g[T.b] [0, 0, 1, 0]", "g[T.c] [0, 0, 0, 1]"]);
        assert_eq!(columns("y ~ 0 + h"), ["h[p] [1, 0, 1, 0]", "h[q] [0, 1, 0, 1]"]);
        assert_eq!(columns("y ~ x:h")[1..], ["x:h[p] [0, 0, 2, 0]", "x:h[q] [0, 1, 0, 3]"]);
        assert_eq!(columns("y ~ x + x:h")[2..], ["x:h[T.q] [0, 1, 0, 3]"]);
    }

    #[test]
    fn a_number_is_centred_only_as_far_as_the_span_allows() {
        assert_eq!(columns("y ~ t + t^2")[1..], ["t [-1, 0, 1, 0]", "t^2 [1, 0, 1, 0]"]);
        assert_eq!(columns("y ~ center(t) + t^2")[2..], ["t^2 [1, 0, 1, 0]"]);
        assert_eq!(columns("y ~ 0 + t + t^2"), ["t [1001, 1002, 1003, 1002]", "t^2 [-1001, 0, 1003, 0]"]);
        assert_eq!(columns("y ~ t^2")[1..], ["t^2 [1002001, 1004004, 1006009, 1004004]"]);
    }
}
