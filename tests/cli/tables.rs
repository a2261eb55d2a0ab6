//! `--and`, `table` and `compare`: several fits in one table.

use serde_json::json;

use crate::support::{assert_holds, assert_refused, both, csv_rows, json, json_lines, note, text};

const SEVERAL: [&str; 8] = [
    "ols",
    "log(wage) ~ tenure",
    "wages.csv",
    "--and=. ~ . + hours",
    "--and=~ . | worker + year",
    "--cluster=worker",
    "--cv=4",
    "--quiet",
];

#[test]
fn several_formulas_are_each_the_fit_to_the_rows_that_all_can_use() {
    let data = "g,x,z,y\na,1,1,2\na,2,,3\na,3,5,7\nb,4,2,6\nb,6,3,9\nb,7,9,9\nc,5,4,1\n";
    let fits = json_lines(&["ols", "y ~ x", "--and=. ~ . + z", "--and=log(.) ~ x | g", "--hypothesis=z"], data);
    let formulas: Vec<_> = fits.iter().map(|fit| fit["formula"].as_str().unwrap()).collect();
    assert_eq!(formulas, ["y ~ x", "y ~ x + z", "log(y) ~ x | g"]);
    for (fit, formula) in fits.iter().zip(formulas) {
        let alone = json(&["ols", formula, "--where=z > 0 & g != \"c\""], data);
        assert_holds(fit, &json!({"n": 5, "n_dropped": 1, "coefficients": alone["coefficients"]}), 1e-12, formula);
        assert!(note(fit, "shared_rows").is_some());
        assert_eq!(fit.get("hypothesis").is_some(), formula.contains('z'));
    }
    assert_refused(&["ols", "y ~ x", "--and=y ~ z", "--hypothesis=w"], data, 1, &["no coefficient named w"]);
    assert_refused(&["ols", "y ~ x", "--and=y ~ z", "--save=-"], data, 2, &["one formula"]);
    assert_refused(&["rlm", "y ~ x", "--and=. ~ . | g"], data, 2, &["cannot absorb"]);
}

#[test]
fn saved_reports_make_the_same_table() {
    let reports = text(&[&SEVERAL[..], &["--json"]].concat(), "");
    for format in ["--format=markdown", "--format=latex"] {
        let table = text(&["table", format], &reports);
        assert_eq!(table, text(&[&SEVERAL[..], &[format]].concat(), ""));
        assert!(
            ["Clustered by", "worker effects", "CV RMSE", "80"].iter().all(|words| table.contains(words)),
            "{table}"
        );
    }
    let kept = csv_rows(&text(&["table", "--keep=hours, tenure", "--format=csv"], &reports));
    assert_eq!(
        kept.iter().map(|row| row["term"].as_str().unwrap()).collect::<Vec<_>>(),
        ["tenure", "hours", "tenure", "hours", "tenure"]
    );
    assert_refused(&["table", "--drop=tenur"], &reports, 1, &["did you mean tenure"]);
    assert_refused(&["table", "wages.csv"], "", 1, &["not the report of a fit"]);
    assert_refused(&["table"], "", 1, &["no fits"]);
}

#[test]
fn any_fit_has_a_place_in_a_table() {
    let commands: [&[&str]; 4] =
        [&["poisson", "--by=district"], &["bayes"], &["compare", "--cluster=age"], &["quantreg"]];
    let reports = commands
        .map(|command| text(&[command, &["price ~ size + C(age > 20)", "homes.csv", "--json"]].concat(), ""))
        .concat();
    let (table, remarks) = both(&["table", "--drop=age > 20"], &reports);
    assert!(
        ["Poisson", "harbour", "BAYES", "FWLS", "(12)", "Clusters"].iter().all(|words| table.contains(words)),
        "{table}"
    );
    assert!(!table.contains("C(age") && remarks.is_empty(), "{table}{remarks}");
    let compared = json(&["compare", "price ~ size", "homes.csv", "--cluster=age"], "");
    for (place, command) in [(5, "ols"), (6, "fwls")] {
        assert_eq!(
            compared["fits"][place]["coefficients"],
            json(&[command, "price ~ size", "homes.csv", "--cluster=age"], "")["coefficients"]
        );
    }
}
