//! Expands a right-hand side into its terms, by R's rules and in R's order.

use foldhash::{HashMap, HashSet};

use super::{Node, Operator, Syntax};
use crate::diagnostic::{Error, Note, NoteCode, Result};

/// The most columns that a model may have, and so the most terms.
pub const MOST_COLUMNS: usize = 10_000;

/// The variables that are multiplied together, as ascending places in [`Terms::variables`].
type VariableSet = Vec<usize>;

/// Whether a model has a constant.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Intercept {
    #[default]
    Absent,
    Column,
    /// Effects span it, so the terms are coded as if it were there, but it has no column.
    Absorbed,
}

/// An expanded right-hand side, with no term twice.
#[derive(Debug, Clone, Default)]
pub struct Terms {
    pub intercept: Intercept,
    /// In order of first mention. An offset is among them, but in no term.
    pub variables: Vec<Node>,
    /// Main effects first, then pairs, and so on.
    pub terms: Vec<VariableSet>,
    pub notes: Vec<Note>,
}

/// "x + g", or "1" for no terms, as `--variance` takes them. The intercept is not shown.
impl std::fmt::Display for Terms {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.terms.is_empty() { f.write_str("1") } else { f.write_str(&self.spell_each().join(" + ")) }
    }
}

impl Terms {
    /// `dot` is what `.` stands for.
    pub fn expand(side: &Node, dot: &Terms) -> Result<Self> {
        Self::expand_with(side, dot, Intercept::Column)
    }

    /// The same, with the intercept of `dot` unless `side` says otherwise.
    pub(super) fn expand_after(side: &Node, dot: &Terms) -> Result<Self> {
        Self::expand_with(side, dot, dot.intercept)
    }

    fn expand_with(side: &Node, dot: &Terms, intercept: Intercept) -> Result<Self> {
        let mut expander = Expander { dot, places: HashMap::default(), all: Terms { intercept, ..Self::default() } };
        let mut terms = within_limit(expander.sum(side, true)?, side)?;
        terms.sort_by_key(Vec::len);
        // A variable that was only mentioned to be removed must not be read.
        let Terms { intercept, variables, notes, .. } = expander.all;
        let mut used: Vec<_> = terms.iter().flatten().copied().collect();
        used.sort_unstable();
        used.dedup();
        let offset_in = |term: &VariableSet| term.iter().map(|&place| &variables[place]).find(|node| node.is_offset());
        if let Some(offset) = terms.iter().filter(|term| term.len() > 1).find_map(offset_in) {
            let error =
                offset.point(Error::usage("an offset has the coefficient 1, so it cannot be part of an interaction"));
            return Err(error.help("do the arithmetic within it: offset(a * b)"));
        }
        terms.retain(|term| offset_in(term).is_none());
        for place in terms.iter_mut().flatten() {
            *place = used.partition_point(|other| other < place);
        }
        Ok(Self { intercept, variables: used.iter().map(|&place| variables[place].clone()).collect(), terms, notes })
    }

    /// An intercept, and a term for each of `variables`.
    pub fn main_effects(variables: Vec<Node>) -> Self {
        Self {
            intercept: Intercept::Column,
            terms: (0..variables.len()).map(|place| vec![place]).collect(),
            variables,
            notes: Vec::new(),
        }
    }

    /// These terms, then those of `other` that are new, with the intercept of these.
    pub fn followed_by(&self, other: &Terms) -> Self {
        let mut expander = Expander { dot: other, places: HashMap::default(), all: Self::default() };
        let terms = distinct([expander.import(self), expander.import(other)].concat());
        Self { intercept: self.intercept, terms, notes: [&self.notes[..], &other.notes].concat(), ..expander.all }
    }

    /// Just the intercept and any offsets.
    pub fn null_model(&self) -> Self {
        let variables = self.variables.iter().filter(|node| node.is_offset()).cloned().collect();
        Self { intercept: Intercept::Column, variables, ..Self::default() }
    }

    /// The same, unless there is an offset. That is an error, since these terms are not those of the mean.
    pub fn without_offset(self) -> Result<Self> {
        match self.variables.iter().find(|node| node.is_offset()) {
            Some(offset) => Err(offset.point(Error::usage("an offset belongs among the first terms after ~"))),
            None => Ok(self),
        }
    }

    /// Each term as a formula would write it.
    pub fn spell_each(&self) -> Vec<String> {
        let spell =
            |term: &VariableSet| term.iter().map(|&place| self.variables[place].to_string()).collect::<Vec<_>>();
        self.terms.iter().map(|term| spell(term).join(":")).collect()
    }
}

struct Expander<'a> {
    dot: &'a Terms,
    places: HashMap<String, usize>,
    all: Terms,
}

impl Expander<'_> {
    fn place(&mut self, variable: &Node) -> usize {
        *self.places.entry(variable.to_string()).or_insert_with(|| {
            self.all.variables.push(variable.clone());
            self.all.variables.len() - 1
        })
    }

    fn import(&mut self, terms: &Terms) -> Vec<VariableSet> {
        let places: Vec<_> = terms.variables.iter().map(|variable| self.place(variable)).collect();
        terms.terms.iter().map(|term| joined(term.iter().map(|&place| places[place]))).collect()
    }

    /// Terms where `0` and `1` may stand among them. `adding` is false under a minus.
    fn sum(&mut self, node: &Node, adding: bool) -> Result<Vec<VariableSet>> {
        let mut terms = Vec::new();
        let links: Vec<_> = match &node.syntax {
            Syntax::Number(number) if *number == 0.0 || *number == 1.0 => {
                self.all.intercept = if (*number == 1.0) == adding { Intercept::Column } else { Intercept::Absent };
                return Ok(terms);
            }
            Syntax::Prefix(sign @ (Operator::Plus | Operator::Minus), inner) => vec![(*sign, &**inner)],
            Syntax::Chain(first, rest) if matches!(rest[0].0, Operator::Plus | Operator::Minus) => {
                [(Operator::Plus, &**first)].into_iter().chain(rest.iter().map(|(sign, node)| (*sign, node))).collect()
            }
            _ => return self.product(node),
        };
        for (sign, operand) in links {
            let others = self.sum(operand, adding == (sign == Operator::Plus))?;
            if sign == Operator::Plus {
                terms.extend(others);
                if terms.len() > 4 * MOST_COLUMNS {
                    terms = within_limit(distinct(terms), node)?;
                }
                continue;
            }
            let before = terms.len();
            let removed: HashSet<_> = others.iter().collect();
            terms.retain(|term| !removed.contains(term));
            if terms.len() == before && !removed.is_empty() {
                let message = format!(
                    "In a formula - removes a term, and {operand} was not in the model. To subtract, write I(a - b)."
                );
                self.all.notes.push(Note::new(NoteCode::NothingRemoved, message));
            }
        }
        within_limit(distinct(terms), node)
    }

    fn product(&mut self, node: &Node) -> Result<Vec<VariableSet>> {
        let (first, rest) = match &node.syntax {
            Syntax::Dot => return Ok(self.import(self.dot)),
            Syntax::Name(_) | Syntax::Call(..) => {
                return Ok(node.each_step().iter().map(|variable| vec![self.place(variable)]).collect());
            }
            Syntax::Group(inner) if has_bare_number(inner) && !has_bar(inner) => return Err(arithmetic(inner)),
            Syntax::Group(inner) => return self.sum(inner, true),
            Syntax::Number(_) | Syntax::Text(_) => {
                return Err(node.point(Error::usage(format!("{node} is not a term"))).help(node.as_name_help()));
            }
            Syntax::Chain(..) if has_bar(node) => {
                let error = node.point(Error::usage("csvreg has no random effects, and | cannot stand within terms"));
                return Err(
                    error.help("for an intercept for each group write y ~ x | group; for errors that allow for groups, --cluster group; for a fit for each, --by group")
                );
            }
            Syntax::Chain(first, rest) if !rest[0].0.is_logical() && rest[0].0 != Operator::Modulo => (first, rest),
            Syntax::Chain(..) | Syntax::Prefix(..) => return Err(arithmetic(node)),
        };
        if has_bare_number(node) {
            return Err(arithmetic(node));
        }
        if let (Operator::Power, exponent) = &rest[0] {
            return self.power(first, exponent, node);
        }
        let mut terms = self.product(first)?;
        for (operator, operand) in rest {
            let right = self.product(operand)?;
            terms = match operator {
                Operator::Colon => interactions(&terms, &right, node)?,
                Operator::Times => {
                    let both = interactions(&terms, &right, node)?;
                    [terms, right, both].concat()
                }
                _ => {
                    let nested = interactions(&[joined(terms.concat())], &right, node)?;
                    [terms, nested].concat()
                }
            };
            terms = within_limit(distinct(terms), node)?;
        }
        Ok(terms)
    }

    /// The power of one variable is a variable, and that of a sum crosses its terms.
    fn power(&mut self, mut base: &Node, exponent: &Node, whole: &Node) -> Result<Vec<VariableSet>> {
        while let Syntax::Group(inner) = &base.syntax {
            base = inner;
        }
        if matches!(base.syntax, Syntax::Name(_) | Syntax::Call(..)) {
            return Ok(vec![vec![self.place(whole)]]);
        }
        // (a - b)^2 and (a / b)^2 are almost always meant as arithmetic, and R would silently fit something else.
        let sums_only =
            matches!(&base.syntax, Syntax::Chain(_, rest) if rest.iter().all(|link| link.0 == Operator::Plus));
        let has_dot = base.descendants().iter().any(|node| matches!(node.syntax, Syntax::Dot));
        match exponent.syntax {
            Syntax::Number(order) if order >= 1.0 && order.fract() == 0.0 && (sums_only || has_dot) => {
                self.crossing(base, order as usize, whole)
            }
            _ => Err(arithmetic(whole)),
        }
    }

    fn crossing(&mut self, base: &Node, order: usize, whole: &Node) -> Result<Vec<VariableSet>> {
        let single = self.sum(base, true)?;
        let mut terms = single.clone();
        for _ in 1..order.min(single.len()) {
            terms = interactions(&single, &terms, whole)?;
        }
        Ok(terms)
    }
}

fn arithmetic(whole: &Node) -> Error {
    let error = Error::usage(format!("{whole} is arithmetic, but in a formula + - * / and ^ combine terms"));
    whole.point(error).help(format!("write I({whole})"))
}

fn has_bar(node: &Node) -> bool {
    matches!(&node.syntax, Syntax::Chain(_, rest) if rest[0].0 == Operator::Or)
}

/// Whether a number stands where a term should.
fn has_bare_number(node: &Node) -> bool {
    match &node.syntax {
        Syntax::Number(_) => true,
        Syntax::Group(inner) | Syntax::Prefix(_, inner) => has_bare_number(inner),
        Syntax::Chain(first, rest) => {
            has_bare_number(first)
                || rest.iter().any(|(operator, operand)| *operator != Operator::Power && has_bare_number(operand))
        }
        _ => false,
    }
}

fn interactions(left: &[VariableSet], right: &[VariableSet], whole: &Node) -> Result<Vec<VariableSet>> {
    let mut terms = Vec::new();
    let mut seen = HashSet::default();
    for a in left {
        let products = right.iter().map(|b| joined(a.iter().chain(b).copied()));
        for term in products {
            if seen.insert(term.clone()) {
                terms.push(term);
            }
        }
        terms = within_limit(terms, whole)?;
    }
    Ok(terms)
}

fn joined(places: impl IntoIterator<Item = usize>) -> VariableSet {
    let mut term: VariableSet = places.into_iter().collect();
    term.sort_unstable();
    term.dedup();
    term
}

fn distinct(mut terms: Vec<VariableSet>) -> Vec<VariableSet> {
    let mut seen = HashSet::default();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}

fn within_limit(terms: Vec<VariableSet>, node: &Node) -> Result<Vec<VariableSet>> {
    if terms.len() <= MOST_COLUMNS {
        return Ok(terms);
    }
    Err(node
        .point(Error::data("this makes more than 10,000 model columns, which is the limit"))
        .help("name fewer terms or interactions"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::parse_terms;

    fn expand(side: &str) -> Result<String> {
        let dot = Terms::main_effects(["p", "q", "r"].map(Node::column).into());
        let terms = Terms::expand(&parse_terms(side)?, &dot)?;
        let labels: Vec<_> = terms.spell_each();
        Ok(format!("{} {}", u8::from(terms.intercept == Intercept::Column), labels.join(" ")))
    }

    #[test]
    fn terms_come_in_the_order_of_r() {
        for (side, terms) in [
            ("a * b + c", "1 a b c a:b"),
            ("b:a + a", "1 a b:a"),
            ("(a + b + c)^2 - a:c", "1 a b c a:b b:c"),
            ("(a + b) / c", "1 a b a:b:c"),
            ("(a + b):(c + d)", "1 a:c a:d b:c b:d"),
            ("0 + . - q", "0 p r"),
            ("-1 + a", "0 a"),
            ("a - 1 + 1", "1 a"),
            (".^2", "1 p q r p:q p:r q:r"),
            ("x + x^2 + log(x)^-1", "1 x x^2 log(x)^-1"),
        ] {
            assert_eq!(expand(side).unwrap(), terms, "{side}");
        }
    }

    #[test]
    fn arithmetic_outside_i_gets_its_fix() {
        for (side, fix) in [
            ("(x - 5)^2", "I((x - 5)^2)"),
            ("(a - b)^2", "I((a - b)^2)"),
            ("1/x", "I(1/x)"),
            ("(x - 1)", "I(x - 1)"),
            ("x > 3", "I(x > 3)"),
        ] {
            assert!(expand(side).unwrap_err().to_string().ends_with(fix), "{side}");
        }
    }

    #[test]
    fn an_explosion_of_terms_is_refused() {
        let names: Vec<_> = (0..200).map(|index| format!("x{index}")).collect();
        for side in [format!("({})^50", names.join("+")), names.join("*")] {
            assert!(expand(&side).unwrap_err().to_string().contains("10,000"));
        }
    }
}
