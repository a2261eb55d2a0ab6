//! What each coefficient says.

use super::meaning::{CoefficientMeaning, Increment, Linked, Meaning, Meanings, Measure, Target};
use super::passage::passage;
use crate::diagnostic::{counted, figure, significant, some_of};
use crate::fit::Family;
use crate::report::Passage;

/// How many cut columns a sentence names.
const MOST_NAMED: usize = 3;

/// What the mean of a logarithm stands for.
const TYPICAL: &str = "typical (geometric mean)";

const NOT_CAUSE: &str = "These are associations in these rows. They do not show that changing a predictor would change the response: \
    something left out of the model may drive both.";

const CUT: &str =
    "It was left out: it is a combination of other columns, so the data cannot tell its part from theirs.";

/// A passage for each coefficient in `meanings`. `estimates` has each coefficient's label and estimate.
pub fn explain(meanings: &Meanings, estimates: &[(&str, f64)]) -> Vec<Passage> {
    let first = meanings.terms.first().and_then(|term| term.coefficients.first());
    let has_intercept = first.is_some_and(|first| matches!(first.meaning, Meaning::Intercept));
    let has_others = meanings.terms.len() > 1 + usize::from(has_intercept);
    let names = |columns: &[usize]| some_of(columns.iter().map(|&column| estimates[column].0), MOST_NAMED);
    let one = |coefficient: &CoefficientMeaning| {
        let (label, estimate) = estimates[coefficient.column];
        if estimate.is_nan() {
            return passage(label, CUT);
        }
        let mut text = describe(&meanings.response, &coefficient.meaning, estimate, has_others, estimates.len() == 1);
        if !coefficient.baselines.is_empty() {
            text += &format!(
                " That is only relative to {}, which was left out and so counts as 0.",
                names(&coefficient.baselines)
            );
        }
        if !coefficient.includes.is_empty() {
            text += &format!(
                " That includes any effect of {}, which the data cannot tell from it.",
                names(&coefficient.includes)
            );
        }
        passage(format!("{label} = {}", figure(estimate)), text)
    };
    let mut passages = Vec::new();
    for term in &meanings.terms {
        passages.extend(term.coefficients.iter().map(one));
        if term.coefficients.is_empty() {
            passages.push(passage(&term.label, CUT));
        } else if term.unlisted > 0 {
            passages.push(passage(
                format!("The rest of {}", term.label),
                format!("Its other {} read the same way.", counted(term.unlisted, "coefficient")),
            ));
        }
    }
    if meanings.unlisted > 0 {
        passages
            .push(passage("The other coefficients", format!("The remaining {} read the same way.", meanings.unlisted)));
    }
    if estimates.len() > usize::from(has_intercept) && !meanings.is_instrumented {
        passages.push(passage("Association, not cause", NOT_CAUSE));
    }
    passages
}

fn describe(response: &Target, meaning: &Meaning, estimate: f64, has_others: bool, is_alone: bool) -> String {
    let held = |given: &[String]| match given {
        [] if has_others => ", with the other terms held fixed".to_owned(),
        [] => String::new(),
        _ => format!(", where {} and any other terms are held fixed", given.join(" and ")),
    };
    match meaning {
        Meaning::Intercept if is_alone => {
            format!("The model has no predictors, so this is the overall level: {}.", level(response, estimate))
        }
        Meaning::Intercept => format!(
            "Where every numeric term and offset is 0 and every category is at its reference level, {}. If no real row is like that, it only anchors the fit.",
            level(response, estimate)
        ),
        Meaning::Slope { of, given } => {
            let (step, size) = step(of);
            format!("{step} goes with {}{}.", change(response, estimate * size), held(given))
        }
        Meaning::Curve { column } => {
            format!(
                "Several terms are made from {column}, so none can change while the others stay fixed. Together they trace a curve: csvreg predict gives its height at any values."
            )
        }
        Meaning::Level { variable, level, reference: Some(reference), given } => {
            format!(
                "Rows where {variable} is {level} have {} than rows where it is {reference}{}.",
                change(response, estimate),
                held(given)
            )
        }
        Meaning::Level { variable, level: category, reference: None, .. } => {
            format!(
                "Where {variable} is {category} and the other terms are 0 or at their reference levels, {}.",
                level(response, estimate)
            )
        }
        Meaning::SlopeAt { of, levels, references: None } => {
            let (step, size) = step(of);
            format!("{step} goes with {} where {levels}.", change(response, estimate * size))
        }
        Meaning::SlopeAt { of, levels, references: Some(references) } => {
            let (step, size) = step(of);
            let shift = shift(response, &step.replacen("One ", "one ", 1), estimate * size);
            format!(
                "Going from where {references} to where {levels}, {shift}. Add this coefficient to the slope's own to get the slope at that level."
            )
        }
        Meaning::Interaction { parts, within } => {
            let place = if within.is_empty() { String::new() } else { format!("Where {}: ", within.join(" and ")) };
            match &parts[..] {
                [] => format!(
                    "{place}this cell's own term, which shifts the linear fit of {} by {}.",
                    response.measure.name,
                    figure(estimate)
                ),
                [only] => format!("{place}{only} goes with {}.", change(response, estimate)),
                [first, others @ ..] => {
                    format!("{place}With {}, {}.", others.join(" together with "), shift(response, first, estimate))
                }
            }
        }
    }
}

/// How the effect of `cause` changes by `amount`.
fn shift(response: &Target, cause: &str, amount: f64) -> String {
    let ratio = significant(amount.exp(), 5);
    match response.link.as_ref().map(|link| link.family) {
        Some(Family::Logit) => return format!("the odds ratio that goes with {cause} is multiplied by {ratio}"),
        Some(Family::Probit) => {
            return format!("the move in the probit that goes with {cause} changes by {}", figure(amount));
        }
        Some(_) => {
            return format!("the ratio in {} that goes with {cause} is multiplied by {ratio}", response.measure.name);
        }
        None => {}
    }
    match response.measure.step {
        Increment::Log(rate) => format!(
            "the ratio in {} that goes with {cause} is multiplied by {}",
            response.measure.name,
            significant((rate * amount).exp(), 5)
        ),
        _ => {
            format!("the difference in {} that goes with {cause} changes by {}", response.measure.name, figure(amount))
        }
    }
}

/// A natural step in a predictor, and how many units of its column that is.
fn step(of: &Measure) -> (String, f64) {
    let name = &of.name;
    match of.step {
        Increment::Unit | Increment::Centered => (format!("One more unit of {name}"), 1.0),
        Increment::Day => (format!("One day later in {name}"), 1.0),
        Increment::StandardDeviation => (format!("One standard deviation more of {name}"), 1.0),
        Increment::Log(rate) => (format!("1% more {name}"), 0.01_f64.ln_1p() / rate),
        Increment::Truth => (format!("{name} being true and not false"), 1.0),
    }
}

/// "an expected score that is 5.5 higher"
fn change(response: &Target, amount: f64) -> String {
    if let Some(link) = &response.link {
        return linked_change(response, link, amount);
    }
    let article = if response.quantile.is_some() { "a" } else { "an" };
    let expected = format!("{article} {}", response.named("expected"));
    let size = figure(amount.abs());
    let direction = if amount < 0.0 { "lower" } else { "higher" };
    match response.measure.step {
        Increment::Log(rate) => {
            let share = significant(100.0 * (rate * amount).exp_m1().abs(), 3);
            format!("a {} that is {share}% {direction}", response.named(TYPICAL))
        }
        Increment::Truth => {
            let points = figure(100.0 * amount.abs());
            format!("a {} that is {points} percentage points {direction}", response.named("probability of"))
        }
        Increment::StandardDeviation => format!("{expected} that is {size} standard deviations {direction}"),
        Increment::Day => format!("{expected} that is {size} days {}", if amount < 0.0 { "earlier" } else { "later" }),
        Increment::Unit | Increment::Centered => format!("{expected} that is {size} {direction}"),
    }
}

/// A change of `amount` in the linear predictor, as a ratio and for a binomial in probability.
fn linked_change(response: &Target, link: &Linked, amount: f64) -> String {
    let Linked { family, mean, event } = link;
    let direction = if amount < 0.0 { "lower" } else { "higher" };
    let ratio = significant(amount.exp(), 4);
    if !family.is_binomial() {
        let share = significant(100.0 * amount.exp_m1().abs(), 3);
        return format!("an {} that is {share}% {direction} (a ratio of {ratio})", response.named("expected"));
    }
    let moved = family.mean(family.link(*mean) + amount);
    let odds = if *family == Family::Logit { format!("; the odds are times {ratio}") } else { String::new() };
    let points = significant(100.0 * (moved - mean).abs(), 3);
    format!(
        "a {direction} probability {event} (by {points} percentage points, in a row at the average of {}{odds})",
        chance(*mean)
    )
}

fn chance(probability: f64) -> String {
    format!("{}%", significant(100.0 * probability, 3))
}

/// "the expected score is 60.5"
fn level(response: &Target, value: f64) -> String {
    match &response.link {
        Some(Linked { family, event, .. }) if family.is_binomial() => {
            return format!("the probability {event} is {}", chance(family.mean(value)));
        }
        Some(link) => return format!("the {} is {}", response.named("expected"), figure(link.family.mean(value))),
        None => {}
    }
    let expected = format!("the {} is {}", response.named("expected"), figure(value));
    match response.measure.step {
        Increment::Log(rate) => format!("the {} is {}", response.named(TYPICAL), figure((rate * value).exp())),
        Increment::Truth => format!("the {} is {}", response.named("fitted probability of"), figure(value)),
        Increment::StandardDeviation => format!("{expected} standard deviations from its mean"),
        Increment::Centered => format!("{expected} from its mean"),
        Increment::Day => format!("{expected} days after 1970-01-01"),
        Increment::Unit => expected,
    }
}
