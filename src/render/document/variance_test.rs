//! The layout of `bptest`.

use super::item::Item;
use super::table::TextTable;
use crate::diagnostic::significant;
use crate::render::numbers::general;
use crate::report::{TestReport, Variant};

/// The test's name, model, result and verdict.
pub fn items(report: &TestReport) -> Vec<Item> {
    let name = match report.test {
        Variant::Koenker => "Breusch-Pagan test, studentized (Koenker)",
        Variant::Original => "Breusch-Pagan test, original (assumes normal errors)",
        Variant::White => "White's test (Breusch-Pagan with squares and cross products)",
    };
    let weights = report.weights.as_ref().map_or_else(String::new, |weights| format!(", with {weights}"));
    let result = &report.result;
    let row =
        vec![report.n.to_string(), general(result.statistic, 5), result.df.to_string(), significant(result.p_value, 4)];
    vec![
        Item::Heading(name.to_owned()),
        Item::Text(format!("Model: {}{weights}. Variance terms: {}.", report.formula, report.terms)),
        Item::Table(TextTable {
            is_text: |_| false,
            ..TextTable::new(&["rows", "statistic", "df", "p-value"], vec![row])
        }),
        Item::Text(report.verdict.clone()),
    ]
}
