//! The tables of what was asked of a fit.

use super::fit::{coefficient_row, coefficient_table, degrees};
use super::table::{Extra, TextTable, shorten};
use crate::diagnostic::{counted, figure, p_clause};
use crate::render::Style;
use crate::render::numbers::general;
use crate::report::{Answers, Coefficient, CrossValidation, FTest, FitReport, Hypothesis, TermTest};

/// The result of the Wald test in a line, with no full stop.
pub fn joint_test(hypothesis: &Hypothesis) -> String {
    let FTest { f, df_num, df_den, p_value } = hypothesis.test;
    format!("Joint Wald test: F = {} on {df_num} and {} df, {}", figure(f), degrees(df_den), p_clause(p_value))
}

/// `p_value` writes each p-value.
pub fn answers(fit: &FitReport, style: &Style, p_value: fn(f64) -> String) -> Vec<Extra> {
    let Answers { hypothesis, anova, means, effects, .. } = &fit.answers;
    let table = |title: String, lines: Vec<&Coefficient>, footer: Option<String>| {
        let mut rows = lines.into_iter().map(|line| coefficient_row(line, style, p_value)).collect();
        shorten(&mut rows, style);
        let mut table = coefficient_table(fit, rows);
        "estimate".clone_into(&mut table.header[1]);
        Extra { title, table, footer }
    };
    let mut extras = Vec::new();
    if let Some(hypothesis) = hypothesis {
        let lines = hypothesis.restrictions.iter().map(|tested| &tested.coefficient).collect();
        extras.push(table("Hypothesis".to_owned(), lines, Some(joint_test(hypothesis))));
    }
    extras.extend(anova.as_ref().map(|tests| of_terms(fit, tests, p_value)));
    if let Some(means) = means {
        extras.push(table(format!("Means by {}", means.column), means.levels.iter().collect(), None));
        let footer = (means.pairs.len() > 1)
            .then(|| format!("Tukey's p-values and intervals, for all {} pairs at once", means.pairs.len()));
        extras.push(table("Differences".to_owned(), means.pairs.iter().collect(), footer));
    }
    if let Some(effects) = effects {
        extras.push(table(
            "Average effects".to_owned(),
            effects.iter().map(|effect| &effect.coefficient).collect(),
            None,
        ));
    }
    extras
}

fn of_terms(fit: &FitReport, tests: &[TermTest], p_value: fn(f64) -> String) -> Extra {
    let row = |test: &TermTest| {
        let figures = [test.df.to_string(), general(test.f, 4), p_value(test.p_value), general(test.vif, 3)];
        [test.term.clone()].into_iter().chain(test.sum_sq.map(|squares| general(squares, 6))).chain(figures).collect()
    };
    let mut table = TextTable::new(&["", "df", "F", "P>F", "VIF"], tests.iter().map(row).collect());
    if tests.iter().any(|test| test.sum_sq.is_some()) {
        table.header.insert(1, "sum sq".to_owned());
        let squares = fit.sigma.powi(2) * fit.df_resid as f64;
        table.rows.push(vec!["Residuals".to_owned(), general(squares, 6), fit.df_resid.to_string()]);
    }
    Extra { title: "Analysis of variance (Type II)".to_owned(), table, footer: None }
}

/// In a table of several fits, these are rows of that.
pub fn cross_validation(result: &CrossValidation) -> Extra {
    let mut table = TextTable::new(&[""], vec![vec![counted(result.folds, "fold")]]);
    for (key, figure) in result.figures() {
        table.header.push(if key.contains('_') { key.replace('_', " ") } else { key.to_uppercase() });
        table.rows[0].push(general(figure, 5));
    }
    Extra { title: "Cross-validation".to_owned(), table, footer: None }
}
