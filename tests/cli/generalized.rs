//! `glm` and its short forms, and offsets. Their reference values are among the others.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Random, assert_holds, assert_refused, column, csv_rows, json, note, number, saved, table, text};

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn trials_equal_the_rows_written_out(
        seed: u64,
        command in prop::sample::select(&["logit", "probit"][..]),
        formula in prop::sample::select(&["y ~ x * g", "y ~ x | g"][..]),
    ) {
        let mut random = Random(seed);
        let mut written_out = "id,x,g,y\n".to_owned();
        let counted = table("id,x,g,y,n", 60, |row| {
            let x = random.normal();
            let start = format!("{row},{x:.3},g{}", row % 3);
            let outcomes = Vec::from_fn(random.uniform(0.0, 9.0) as usize, |_| u8::from(x + random.normal() > 0.0));
            outcomes.iter().for_each(|y| written_out += &format!("{start},{y}\n"));
            format!("{start},{},{}", outcomes.iter().sum::<u8>(), outcomes.len())
        });
        for errors in [&["--cov=nonrobust"][..], &["--cluster=id", "--cov=hc0"]] {
            let short = json(&[&[command, formula, "--trials=n"], errors].concat(), &counted);
            let long = json(&[&[command, formula], errors].concat(), &written_out);
            assert_holds(&short["coefficients"], &long["coefficients"], 1e-7, formula);
        }
    }
}

#[test]
fn a_two_by_two_table_has_its_odds_ratio_and_woolfs_error() {
    let data = "exposed,sick,n\nno,well,90\nno,ill,10\nyes,well,60\nyes,ill,40\n";
    let fit = json(&["logit", "C(sick, ref=\"well\") ~ exposed", "--frequency=n"], data);
    let woolf = [90.0, 10.0, 60.0, 40.0_f64].iter().map(|count| count.recip()).sum::<f64>().sqrt();
    assert_holds(&fit["coefficients"][1], &json!({"estimate": 6_f64.ln(), "std_error": woolf}), 1e-9, "slope");
    assert_holds(&fit, &json!({"event": "ill", "n": 200, "df_inference": null}), 0.0, "fit");
    assert_holds(&fit["ratios"][1]["estimate"], &json!(6.0), 1e-9, "ratio");
    let saturated = json(&["poisson", "n ~ exposed * sick", "--cov=nonrobust"], data);
    assert_holds(&saturated["coefficients"][3]["std_error"], &json!(woolf), 1e-9, "log-linear");
    let robust = json(&["poisson", "n ~ exposed * sick"], data);
    assert!(robust["coefficients"][3]["std_error"].is_null() && note(&robust, "perfect_fit").is_some());
}

#[test]
fn separation_is_named_and_near_misses_are_fitted() {
    let mut random = Random(3);
    let data = table("x,z,g,y,count", 300, |row| {
        let [x, z] = [random.normal(), random.normal()];
        let is_first = row % 5 == 0;
        format!(
            "{x:.4},{z:.4},g{},{},{}",
            row % 5,
            u8::from(!is_first && random.normal() > 0.0),
            row % 7 * usize::from(!is_first)
        )
    });
    for command in ["logit", "probit"] {
        assert_refused(&[command, "y ~ x + g"], &data, 1, &["separation", "by g in 60 rows", "line 2"]);
        assert_refused(&[command, "I(x > z) ~ x + z"], &data, 1, &["separation", "x", "z"]);
        assert_refused(&[command, "I(x > 0) ~ x | g"], &data, 1, &["separation", "x"]);
    }
    assert_refused(&["poisson", "count ~ x + g"], &data, 1, &["separation", "by g in 60 rows"]);
    assert_refused(&["poisson", "count ~ x + I(g == \"g0\") | I(z > 0)"], &data, 1, &["separation"]);
    for (command, formula) in [("logit", "y ~ x | g"), ("poisson", "count ~ x | g")] {
        let absorbed = json(&[command, formula], &data);
        assert_holds(&absorbed, &json!({"n": 240, "n_separated": 60}), 0.0, command);
        let rest = json(&[command, &formula.replace('|', "+"), "--where=g != \"g0\""], &data);
        assert_holds(&absorbed["coefficients"][0], &rest["coefficients"][1], 1e-7, command);
    }
    // One overlap of a millionth, and one row far out on its own side.
    let near = json(&["logit", "y ~ x"], "x,y\n1,0\n2,0\n3.000001,0\n3,1\n4,1\n5,1\n");
    assert!((10.0..20.0).contains(&number(&near["coefficients"][1]["estimate"])));
    let rows = "x,y\n1,0\n2,1\n3,0\n4,1\n5,1\n";
    let far = json(&["logit", "y ~ x"], format!("{rows}1e9,1\n"));
    assert_holds(&column(&far, "estimate"), &column(&json(&["logit", "y ~ x"], rows), "estimate"), 1e-8, "far");
}

#[test]
fn wild_responses_and_any_units_reach_the_maximum() {
    let mut random = Random(9);
    let data = table("t,x,y", 500, |row| {
        let x = 3.0 * random.normal();
        format!("{},{x:.3},{:e}", 1_700_000_000 + row, (x + 4.0 * random.normal()).exp())
    });
    for family in ["--family=poisson", "--family=gamma"] {
        let rows = csv_rows(&text(&["glm", "y ~ x * t", family, "--augment=-"], &data));
        let scale = |row: &Value| if family.ends_with("gamma") { number(&row["fitted"]) } else { 1.0 };
        let scores: Vec<_> = rows.iter().map(|row| number(&row["x"]) * number(&row["residual"]) / scale(row)).collect();
        assert!(scores.iter().sum::<f64>().abs() < 1e-8 * scores.iter().map(|score| score.abs()).sum::<f64>());
        let [plain, tiny] = ["y ~ x", "I(y * 1e-40) ~ x"].map(|formula| json(&["glm", formula, family], &data));
        assert_holds(&tiny["coefficients"][1], &plain["coefficients"][1], 1e-6, family);
    }
}

#[test]
fn a_long_table_gives_the_same_bytes_on_any_machine_and_the_fit_of_its_counts() {
    let mut counts = std::collections::BTreeMap::<String, usize>::new();
    let mut random = Random(2);
    let data = table("x,g,y", 150_000, |row| {
        let x = (3.0 * random.normal()).round();
        let line = format!(
            "{x},{},{}",
            if row % 20_000 < 3 { "rare" } else { "usual" },
            u8::from(0.3 * x + random.normal() > 0.0)
        );
        *counts.entry(line.clone()).or_default() += 1;
        line
    });
    let counted: String = counts.iter().map(|(line, count)| format!("{line},{count}\n")).collect();
    for formula in ["y ~ x", "y ~ x + g"] {
        let long = text(&["probit", formula, "--json", "--threads=1"], &data);
        assert_eq!(text(&["probit", formula, "--json", "--threads=3", "--memory=64K"], &data), long);
        let short = json(&["probit", formula, "--frequency=n"], format!("x,g,y,n\n{counted}"));
        let long: Value = serde_json::from_str(&long).unwrap();
        assert_holds(&column(&long, "std_error"), &column(&short, "std_error"), 1e-7, formula);
    }
}

#[test]
fn predictions_are_on_the_scale_of_the_response() {
    let data = "g,answer\na,no\na,no\na,no\na,yes\nb,no\nb,yes\nc,maybe\n";
    let (model, _folder) = saved(&["logit", "answer ~ g", "--where=g != \"c\""], data);
    let row = csv_rows(&text(&["predict", &model, "--at=g=a"], "")).remove(0);
    let odds_limit = (1.959_963_984_540_054 * (4.0_f64 / 3.0).sqrt()).exp() / 3.0;
    let expected = json!({"fit": 0.25, "se_fit": (0.25 * 0.75 / 4.0_f64).sqrt(), "ci_high": odds_limit / (1.0 + odds_limit), "pi_low": null});
    assert_holds(&row, &expected, 1e-8, "row");
    let log_loss = -(3.0 * 0.75_f64.ln() + 0.25_f64.ln() + 2.0 * 0.5_f64.ln()) / 6.0;
    assert_holds(&json(&["predict", &model, "--score"], data), &json!({"n": 6, "log_loss": log_loss}), 1e-9, "score");
    assert_refused(&["predict", &model, "--quantile=0.9"], data, 2, &["no limits"]);
    assert_refused(&["logit", "answer ~ 1"], data, 1, &["3 labels", "I(answer =="]);
    // With an intercept for each level, the Poisson means add up to the counts there.
    let (model, _folder) = saved(&["poisson", "absences ~ tenure + offset(log(hours)) | firm", "wages.csv"], "");
    assert!(number(&json(&["predict", &model, "wages.csv", "--score"], "")["bias"]).abs() < 1e-8);
}

#[test]
fn an_offset_is_taken_off_the_response_and_given_back_in_every_model() {
    for command in [&["ols"][..], &["rlm"], &["quantreg"], &["fwls", "--variance=size"], &["bayes"]] {
        let fits = |formula: &str| {
            let (model, _folder) = saved(&[command, &[formula, "homes.csv"]].concat(), "");
            csv_rows(&text(&["predict", &model, "--at=size=100,age=10"], "")).remove(0)
        };
        let [offset, moved] = ["price ~ size + offset(2 * age) + offset(age)", "I(price - 3 * age) ~ size"].map(fits);
        for figure in ["fit", "ci_low"] {
            assert!((number(&offset[figure]) - number(&moved[figure]) - 30.0).abs() < 0.2, "{command:?}");
        }
    }
    let row = csv_rows(&text(&["ols", "price ~ size + offset(age)", "homes.csv", "--augment=-"], "")).remove(0);
    assert!((number(&row["fitted"]) + number(&row["residual"]) - number(&row["price"])).abs() < 1e-9);
    assert_refused(&["ols", "price ~ size * offset(age)", "homes.csv"], "", 2, &["interaction"]);
    assert_refused(&["fwls", "price ~ size", "homes.csv", "--variance=offset(age)"], "", 2, &["belongs"]);
}

#[test]
fn responses_outside_the_family_are_refused_and_a_line_through_zeros_and_ones_is_noted() {
    let data = "x,y,n\n1,0,2\n2,0,2\n3,1,2\n4,0,2\n5,1,2\n9,1,2\n";
    assert_refused(&["logit", "x ~ y"], data, 1, &["line 3", "x is 2", "--trials"]);
    assert_refused(&["logit", "x ~ y", "--trials=n"], data, 1, &["line 4", "2 trials"]);
    assert_refused(&["poisson", "I(-y) ~ x"], data, 1, &["line 4"]);
    assert_refused(&["glm", "y ~ x", "--family=gamma"], data, 1, &["line 2", "csvreg poisson"]);
    assert_refused(&["poisson", "y ~ x", "--where=y == 0"], data, 1, &["always 0"]);
    assert_refused(&["glm", "y ~ x", "--family=poisson", "--link=probit"], data, 2, &["log"]);
    let line = json(&["ols", "y ~ x"], data);
    let message = note(&line, "binary_response").unwrap();
    assert!(message.contains("in 1 row they") && message.contains("csvreg logit"), "{message}");
}
