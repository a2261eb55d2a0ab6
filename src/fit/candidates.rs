//! What the variance might follow: each of the model's terms, and the log and centred square of each number.

use crate::design::{Profile, Sample, Variable};
use crate::diagnostic::Result;
use crate::formula::{Function, Node, Syntax};
use crate::numeric::{Extent, Moments};
use crate::table::Kind;

/// A level with fewer rows than this gets no variance of its own, which would be mostly chance.
const LEAST_LEVEL_ROWS: usize = 8;
/// Of a factor that has such a level, at most this many others are told apart.
const MOST_NAMED_LEVELS: usize = 20;
/// The search costs as the square of its columns, so a model with more terms than this gets no logs or squares.
const MOST_TERMS_TO_BEND: usize = 100;

/// Terms that join the variance model together.
pub struct Candidate {
    /// As a formula would write them.
    pub terms: Vec<String>,
    /// The place of the model's term that they are made from.
    pub source: usize,
}

/// It takes a pass over the rows.
pub fn candidates(sample: &Sample) -> Result<Vec<Candidate>> {
    let terms = &sample.specification.mean.terms;
    let profiles = sample.profiles()?;
    let has_rare_level = |variable: &usize| match &profiles[*variable] {
        Profile::Category(counts) => counts.iter().any(|&count| count < LEAST_LEVEL_ROWS),
        Profile::Number(..) => false,
    };
    let mut candidates = Vec::new();
    for (source, (term, text)) in terms.terms.iter().zip(terms.spell_each()).enumerate() {
        let mut add = |terms: Vec<String>| candidates.push(Candidate { terms, source });
        if !term.iter().any(has_rare_level) {
            add(vec![text]);
        }
        let &[place] = &term[..] else { continue };
        let variable = &sample.matrix.variables[place];
        match &profiles[place] {
            Profile::Category(counts) if has_rare_level(&place) => add(common_levels(sample, place, counts)),
            Profile::Number(extent, moments) if terms.terms.len() <= MOST_TERMS_TO_BEND => {
                bends(sample, variable, *extent, moments).into_iter().for_each(|text| add(vec![text]));
            }
            _ => {}
        }
    }
    candidates.retain(|candidate| !candidate.terms.is_empty());
    Ok(candidates)
}

/// A comparison for each common level of a category. The rare levels share the variance of the commonest.
fn common_levels(sample: &Sample, place: usize, counts: &[usize]) -> Vec<String> {
    let variable = &sample.matrix.variables[place];
    let mut levels: Vec<_> = (0..counts.len()).filter(|&level| counts[level] >= LEAST_LEVEL_ROWS).collect();
    levels.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
    let comparison = |&level: &usize| {
        let label = variable.label_at(&sample.table.schema, sample.matrix.frozen[place].levels[level]);
        format!("I({} == {})", variable.expression.node, Node::text(label))
    };
    let comparisons = levels.iter().skip(1).take(MOST_NAMED_LEVELS).map(comparison);
    // A label that reads as a date cannot be compared as text.
    comparisons.filter(|text| sample.specification.parse_variance(text).is_ok()).collect()
}

/// The logarithm of a positive column, and the square of any number about its mean.
fn bends(sample: &Sample, variable: &Variable, extent: Extent, moments: &Moments) -> Vec<String> {
    let node = &variable.node;
    let variance = moments.squares / moments.count;
    // Only a number with two values reaches this bound, and no function of it is news.
    let has_two_values = variance >= (1.0 - 1e-9) * (extent.max - moments.mean) * (moments.mean - extent.min);
    if has_two_values || !variance.is_normal() || node.call_to(Function::Poly).is_some() {
        return Vec::new();
    }
    let is_column = matches!(node.syntax, Syntax::Name(_));
    let is_number =
        variable.plain_column().is_some_and(|column| sample.table.schema.columns[column].kind == Kind::Number);
    let logarithm = (is_column && is_number && extent.min > 0.0).then(|| format!("log({node})"));

    // The mean is written to about a tenth of the standard deviation.
    let places = 1 - variance.sqrt().log10().floor() as i32;
    let centre = (moments.mean.abs() * 10_f64.powi(places)).round() / 10_f64.powi(places);
    let sign = if moments.mean < 0.0 { '+' } else { '-' };
    let square = format!("I(({node} {sign} {centre:.*})^2)", places.max(0) as usize);
    logarithm.into_iter().chain([square]).collect()
}
