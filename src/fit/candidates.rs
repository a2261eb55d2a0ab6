//! What the variance might follow, written as terms.

use crate::design::{Profile, Sample};
use crate::diagnostic::Result;
use crate::formula::Node;
use crate::table::Kind;

/// A level with fewer rows than this gets no variance of its own, which would be mostly chance.
const LEAST_LEVEL_ROWS: usize = 8;
/// Of a factor that has such a level, at most this many others are told apart.
const MOST_NAMED_LEVELS: usize = 20;
/// The search costs as the square of its columns, so a model with more terms than this gets no logs or squares.
const MOST_TERMS_TO_BEND: usize = 100;
/// Products are only tried among so many variables, and of factors with no more levels than this.
const MOST_CROSSED: usize = 6;

/// Terms that join the variance model together.
#[derive(Clone)]
pub struct Candidate {
    /// As a formula would write them.
    pub terms: Vec<String>,
    /// The places of the model's variables that they are made from.
    pub source: Vec<usize>,
}

/// Makes candidates from a model's terms.
pub struct Candidates<'a> {
    sample: &'a Sample,
    profiles: Vec<Profile>,
}

impl<'a> Candidates<'a> {
    /// It takes a pass over the rows.
    pub fn of(sample: &'a Sample) -> Result<Self> {
        Ok(Self { sample, profiles: sample.profiles()? })
    }

    /// Each of the model's terms, and the logarithm and centred square of each number.
    pub fn plain(&self) -> Vec<Candidate> {
        let terms = &self.sample.specification.mean.terms;
        let mut candidates = Vec::new();
        for (term, text) in terms.terms.iter().zip(terms.spell_each()) {
            let mut add = |terms: Vec<String>| candidates.push(Candidate { terms, source: term.clone() });
            if !term.iter().any(|&variable| self.has_rare_level(variable)) {
                add(vec![text]);
            }
            match term[..] {
                [variable] if self.has_rare_level(variable) => add(self.common_levels(variable)),
                [variable] if terms.terms.len() <= MOST_TERMS_TO_BEND => {
                    let square = self.centred(variable).map(|centred| format!("I(({centred})^2)"));
                    self.logarithm(variable).into_iter().chain(square).for_each(|text| add(vec![text]));
                }
                _ => {}
            }
        }
        candidates.retain(|candidate| !candidate.terms.is_empty());
        candidates
    }

    /// For the variables that `chosen` are made from: the plain candidates that are left, a kink and a step at the
    /// mean of each number, and the product of each pair.
    pub fn finer(&self, chosen: &[Candidate]) -> Vec<Candidate> {
        let mut variables: Vec<_> = chosen.iter().flat_map(|candidate| &candidate.source).copied().collect();
        variables.sort_unstable();
        variables.dedup();
        let mut candidates = self.plain();
        candidates.retain(|candidate| candidate.source.iter().all(|variable| variables.contains(variable)));
        for &variable in &variables {
            let shapes = self.centred(variable).map(|centred| [format!("abs({centred})"), format!("I({centred} > 0)")]);
            candidates.extend(
                shapes.into_iter().flatten().map(|text| Candidate { terms: vec![text], source: vec![variable] }),
            );
        }
        variables.retain(|&variable| match &self.profiles[variable] {
            Profile::Category(counts) => counts.len() <= MOST_CROSSED && !self.has_rare_level(variable),
            Profile::Number(..) => true,
        });
        variables.truncate(MOST_CROSSED);
        for (place, &first) in variables.iter().enumerate() {
            for &second in &variables[place + 1..] {
                let [a, b] = [first, second].map(|variable| self.node(variable).to_string());
                let product = format!("{a}:{b}");
                candidates.push(Candidate { terms: vec![a, b, product], source: vec![first, second] });
            }
        }
        candidates.retain(|candidate| chosen.iter().all(|other| other.terms != candidate.terms));
        candidates
    }

    fn node(&self, variable: usize) -> &Node {
        &self.sample.matrix.variables[variable].node
    }

    fn has_rare_level(&self, variable: usize) -> bool {
        matches!(&self.profiles[variable], Profile::Category(counts) if counts.iter().any(|&count| count < LEAST_LEVEL_ROWS))
    }

    /// A comparison for each common level of a category. The rare levels share the variance of the commonest.
    fn common_levels(&self, place: usize) -> Vec<String> {
        let Sample { matrix, table, specification, .. } = self.sample;
        let Profile::Category(counts) = &self.profiles[place] else { return Vec::new() };
        let variable = &matrix.variables[place];
        let mut levels: Vec<_> = (0..counts.len()).filter(|&level| counts[level] >= LEAST_LEVEL_ROWS).collect();
        levels.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
        let comparison = |&level: &usize| {
            let label = variable.label_at(&table.schema, matrix.frozen[place].levels[level]);
            format!("I({} == {})", variable.expression.node, Node::text(label))
        };
        let comparisons = levels.iter().skip(1).take(MOST_NAMED_LEVELS).map(comparison);
        // A label that reads as a date cannot be compared as text.
        comparisons.filter(|text| specification.parse_variance(text).is_ok()).collect()
    }

    /// Of a positive number that is not a date, or a logarithm already.
    fn logarithm(&self, variable: usize) -> Option<String> {
        self.centred(variable)?;
        let node = self.node(variable);
        let column = self.sample.matrix.variables[variable].plain_column();
        let is_date = column.is_some_and(|column| self.sample.table.schema.columns[column].kind == Kind::Date);
        let is_logarithm = node.as_math().is_some_and(|(math, _)| math.log_of_base().is_some());
        let is_positive = matches!(self.profiles[variable], Profile::Number(extent, _) if extent.min > 0.0);
        (is_positive && !is_date && !is_logarithm).then(|| format!("log({node})"))
    }

    /// "x - 4.5": a number less its mean, which is written to about a tenth of its standard deviation.
    /// `None` unless bending the number could add anything.
    fn centred(&self, variable: usize) -> Option<String> {
        let Profile::Number(extent, moments) = &self.profiles[variable] else { return None };
        let node = self.node(variable);
        let variance = moments.squares / moments.count;
        // Only a number with two values reaches this bound.
        let has_two_values = variance >= (1.0 - 1e-9) * (extent.max - moments.mean) * (moments.mean - extent.min);
        if has_two_values || !variance.is_normal() || node.is_curve() {
            return None;
        }
        let places = 1 - variance.sqrt().log10().floor() as i32;
        let centre = (moments.mean.abs() * 10_f64.powi(places)).round() / 10_f64.powi(places);
        let sign = if moments.mean < 0.0 { '+' } else { '-' };
        Some(format!("{node} {sign} {centre:.*}", places.max(0) as usize))
    }
}
