//! Values from R, statsmodels and mpmath, made by `tests/reference/make.py`.

use serde_json::Value;

use crate::support::{assert_holds, csv_rows, json, number, text};

#[test]
fn results_equal_those_of_the_peers() {
    let cases =
        include_str!("../../testdata/reference.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let checked = cases.inspect(|case| {
        let arguments: Vec<_> =
            case["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()).collect();
        let found = match case["expect"].as_array() {
            Some(rows) => csv_rows(&text(&arguments, ""))[..rows.len()].into(),
            None => json(&arguments, ""),
        };
        assert_holds(&found, &case["expect"], number(&case["tolerance"]), &format!("{} {arguments:?}", case["peer"]));
    });
    assert!(checked.count() > 70);
}
