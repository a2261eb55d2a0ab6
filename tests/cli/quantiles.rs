//! Quantile regression. Its reference values are among the others.

use serde_json::{Value, json};

use crate::support::{
    Random, assert_holds, assert_refused, column, csv_rows, json, json_lines, number, saved, table, text,
};

#[test]
fn a_long_table_has_the_quantile_fit_of_a_short_one_that_it_repeats() {
    // The short table is solved whole, and the long one by way of subsamples, with every row tied forty times.
    let long: Vec<_> = ["panel.csv"; 40].into();
    for options in [["y ~ x + z", "--quantile=0.83"], ["y ~ x + store", "--weights=1/z"]] {
        let short = json(&["quantreg", options[0], options[1], "panel.csv"], "");
        let repeated = json(&[&["quantreg", options[0], options[1], "--memory=1M"], &long[..]].concat(), "");
        assert_holds(&column(&repeated, "estimate"), &column(&short, "estimate"), 1e-11, options[0]);
    }
}

#[test]
fn quantile_fits_leave_their_share_of_rows_below() {
    let mut random = Random(6);
    // Most responses are tied at zero, and one is wild.
    let data = table("x,y", 30_000, |row| {
        let x = random.uniform(0.0, 1.0);
        format!("{x},{}", if row == 7 { 1e36 } else { (3.0 * x - 2.0 + random.skewed()).max(0.0) })
    });
    for quantile in [0.5, 0.9, 0.999] {
        let rows = csv_rows(&text(&["quantreg", "y ~ x", &format!("--quantile={quantile}"), "--augment=-"], &data));
        let count = |holds: fn(f64) -> bool| rows.iter().filter(|row| holds(number(&row["residual"]))).count() as f64;
        assert!((count(|e| e < -1e-12)..=count(|e| e < 1e-12)).contains(&(quantile * 30_000.0)), "{quantile}");
    }
}

#[test]
fn quantile_intervals_cover_on_cones() {
    let mut random = Random(7);
    for (rows, count) in [(100, 600), (1000, 300)] {
        let data = table("sample,x,y", count * rows, |row| {
            let x = random.uniform(1.0, 10.0);
            format!("{},{x:.3},{:.4}", row / rows, 2.0 * x + x * random.normal())
        });
        let lines = csv_rows(&text(&["quantreg", "y ~ x", "--by=sample", "--quantile=0.5,0.75", "--format=csv"], data));
        for (quantile, slope) in [(0.5, 2.0), (0.75, 2.674_49)] {
            let covers = |line: &&Value| (number(&line["ci_low"])..number(&line["ci_high"])).contains(&slope);
            let own = lines.iter().filter(|line| line["term"] == "x" && number(&line["quantile"]) == quantile);
            let coverage = own.filter(covers).count() as f64 / count as f64;
            assert!((0.91..=0.98).contains(&coverage), "{rows} rows at {quantile}: {coverage}");
        }
    }
}

#[test]
fn several_quantiles_stand_side_by_side_and_never_cross() {
    let arguments = ["quantreg", "price ~ size", "homes.csv", "--quantile=0.9,0.1"];
    let quantiles: Vec<_> = json_lines(&arguments, "").iter().map(|fit| number(&fit["quantile"])).collect();
    assert_eq!(quantiles, [0.1, 0.9]);
    assert!(text(&arguments, "").lines().any(|line| line.split_whitespace().eq(["Quantile", "0.1", "0.9"])));
    let (model, _folder) = saved(&arguments, "");
    // The lines cross to the left of the data.
    for row in csv_rows(&text(&["predict", &model], "size\n-1000\n100\n")) {
        assert!(number(&row["q0.1"]) < number(&row["q0.9"]));
    }
    assert_holds(
        &json(&["predict", &model, "homes.csv", "--score"], ""),
        &json!({"coverage": 0.8, "rmse": null}),
        0.03,
        "score",
    );
    assert_refused(&[&arguments[..], &["--augment=-"]].concat(), "", 2, &["several quantiles"]);
}
