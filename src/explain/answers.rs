//! What was asked of a fit, in words.

use super::fit::verdict;
use super::passage::{on, passage};
use crate::diagnostic::{counted, figure, some_of};
use crate::report::{
    Answers, AverageEffect, CrossValidation, FitReport, Hypothesis, Means, Passage, SIGNIFICANCE, TermTest,
};

pub fn explain(fit: &FitReport) -> impl Iterator<Item = Passage> {
    let Answers { hypothesis, anova, means, effects, cv } = &fit.answers;
    let is_probability = fit.generalized().is_some_and(|figures| figures.kind.is_binomial());
    let outcome =
        if is_probability { "the predicted probability".to_owned() } else { format!("the predicted {}", fit.response) };
    let passages = [
        hypothesis.as_ref().and_then(of_hypothesis),
        anova.as_deref().map(of_terms),
        means.as_ref().map(|means| of_means(means, &outcome)),
        effects.as_deref().and_then(|effects| of_effects(effects, &outcome)),
        cv.as_ref().and_then(of_folds),
    ];
    passages.into_iter().flatten()
}

fn of_hypothesis(hypothesis: &Hypothesis) -> Option<Passage> {
    let test = hypothesis.test;
    let verdict =
        verdict(test.p_value, "the data speak against the hypothesis", "the data are compatible with the hypothesis");
    on("Hypothesis F", test.f, format!("It tests your {} at once. {verdict}", counted(test.df_num, "restriction")))
}

/// "a, b" or "none"
fn significant<'a>(tests: impl Iterator<Item = (&'a String, f64)>) -> String {
    let names = some_of(tests.filter(|(_, p_value)| *p_value < SIGNIFICANCE).map(|(name, _)| name), 6);
    if names.is_empty() { "none".to_owned() } else { names }
}

fn of_terms(tests: &[TermTest]) -> Passage {
    let text = format!(
        "Each row tests whether a whole term adds anything to the others, leaving aside interactions that contain it. At 5%, these do: {}. \
         VIF is how many times overlap with the other terms enlarges its variance, and 1 is none.",
        significant(tests.iter().map(|test| (&test.term, test.p_value)))
    );
    passage("Analysis of variance", text)
}

fn of_means(means: &Means, outcome: &str) -> Passage {
    let text = format!(
        "Each is {outcome}, averaged over all the rows as if they had that level, so the levels are compared on like rows. \
         Allowing for every pair being tested, these differ at 5%: {}.",
        significant(means.pairs.iter().map(|pair| (&pair.term, pair.p_value)))
    );
    passage(format!("Means by {}", means.column), text)
}

fn of_effects(effects: &[AverageEffect], outcome: &str) -> Option<Passage> {
    let example = effects.iter().find(|effect| effect.coefficient.estimate.is_finite())?;
    let cause = match &example.level {
        Some(level) => format!("{} being {level} and not its reference level", example.column),
        None => format!("one more unit of {}", example.column),
    };
    let text = format!(
        "Each takes a column through all its terms, and averages over the rows. For example, {cause} goes with a change of {} in {outcome}.",
        figure(example.coefficient.estimate)
    );
    Some(passage("Average effects", text))
}

fn of_folds(result: &CrossValidation) -> Option<Passage> {
    let text = format!(
        "The typical error on rows that the fit had not seen, from {} refits. Unlike R², it rises if a term only fits noise. \
         Lower is better, between models of the same response.",
        result.folds
    );
    on("Cross-validated RMSE", result.rmse, text)
}
