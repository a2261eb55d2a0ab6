//! `--frequency` gives every figure of the table with its rows repeated.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::support::{Random, assert_holds, assert_refused, csv_rows, json_lines, number, saved, table, text};

/// A table of counts, some of them zero and some of its rows incomplete, and the same written out.
fn counted_and_repeated(seed: u64, rows: usize) -> (String, String) {
    let mut random = Random(seed);
    let counted = table("x,z,g,firm,w,y,event,visits,n", rows, |row| {
        let x = random.uniform(1.0, 5.0);
        let z = if row % 17 == 3 { String::new() } else { format!("{:.4}", x + random.normal()) };
        let y = 2.0 * x + (row % 3) as f64 + x * random.skewed();
        let event = u8::from(x + 2.0 * random.normal() > 3.0);
        let visits = (x * random.uniform(0.0, 2.0)).floor();
        let [firm, weight, count] = [rows as f64 / 3.0, 2.0, 4.0].map(|most| random.uniform(0.0, most));
        format!("{x:.4},{z},g{},{firm:.0},{:.2},{y:.4},{event},{visits},{count:.0}", row % 3, 0.5 + weight)
    });
    let (header, lines) = counted.split_once('\n').unwrap();
    let copies = |line: &str| format!("{line}\n").repeat(line.rsplit(',').next().unwrap().parse().unwrap());
    let repeated = format!("{header}\n{}", lines.lines().map(copies).collect::<String>());
    (counted, repeated)
}

/// Without what names lines or counts the steps of a search, and with rounding errors as zero.
fn figures(mut report: Value) -> Value {
    match &mut report {
        Value::Object(entries) => {
            entries.retain(|key, _| !["outliers", "iterations", "notes", "frequency"].contains(&key.as_str()));
            entries.values_mut().for_each(|value| *value = figures(value.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = figures(item.take())),
        Value::Number(number) if number.as_f64().unwrap().abs() < 1e-10 => report = 0.into(),
        _ => {}
    }
    report
}

const COMMANDS: &[&[&str]] = &[
    &["ols", "y ~ scale(x) + ns(z, 3) + g", "--hypothesis=g", "--anova", "--effects"],
    &["ols", "y ~ x + z", "--cov=hc3", "--by=g"],
    &["ols", "y ~ x + z | firm + g", "--cluster=firm"],
    &["ols", "y ~ x + z | firm", "--cov=hc2"],
    &["ols", "y ~ x + z", "--cluster=firm,g", "--cv=4"],
    &["wls", "y ~ x + z", "--weights=w", "--cluster=firm", "--cov=hc2"],
    &["wls", "y ~ x + z", "--sd=x", "--cluster=firm", "--cov=hc3"],
    &["wls", "y ~ 0 + x + z", "--sd=x", "--fixed-scale"],
    &["fwls", "y ~ x + z + g"],
    &["fwls", "y ~ x", "--method=groups", "--variance=g"],
    &["fwls", "y ~ x", "--method=log-resid"],
    &["rlm", "y ~ x + z", "--norm=bisquare"],
    &["quantreg", "y ~ x + z", "--quantile=0.31,0.8", "--weights=w"],
    &["iv", "y ~ g | x ~ z + w", "--cov=hc1"],
    &["logit", "event ~ x + z | firm", "--cov=hc1"],
    &["probit", "event ~ x + g", "--weights=w", "--means=g", "--cluster=firm", "--cv=3"],
    &["poisson", "visits ~ x + offset(log(w))", "--cluster=firm"],
    &["glm", "I(y^2) ~ x + z", "--family=gamma", "--cov=hc3"],
    &["bptest", "y ~ x + z", "--test=white"],
    &["bptest", "y ~ x + g"],
    &["compare", "y ~ x", "--sd=x"],
];

proptest! {
    #![proptest_config(Config { cases: 4, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_frequency_equals_the_repeated_rows(seed: u64, rows in prop::sample::select(&[90, 2500][..])) {
        let (counted, repeated) = counted_and_repeated(seed, rows);
        for command in COMMANDS {
            let short = json_lines(&[command, &["--frequency=n"][..]].concat(), &counted);
            let long = json_lines(command, &repeated);
            assert_holds(&figures(short.into()), &figures(long.into()), 1e-5, &format!("{command:?}"));
        }
    }
}

#[test]
fn predictions_and_posteriors_are_those_of_the_repeated_rows() {
    let (counted, repeated) = counted_and_repeated(5, 150);
    let limits = |arguments: &[&str], data: &str| {
        let (model, _folder) = saved(arguments, data);
        Value::from(csv_rows(&text(&["predict", &model, "--at=x=2", "--errors=observed"], "")))
    };
    let short = limits(&["fwls", "y ~ x", "--frequency=n"], &counted);
    assert_holds(&short, &limits(&["fwls", "y ~ x"], &repeated), 1e-6, "limits");
    let short = json_lines(&["bayes", "y ~ x", "--variance=x", "--frequency=n"], &counted).remove(0);
    let long = json_lines(&["bayes", "y ~ x", "--variance=x"], &repeated).remove(0);
    for (short, long) in short["parameters"].as_array().unwrap().iter().zip(long["parameters"].as_array().unwrap()) {
        for figure in ["mean", "sd"] {
            assert!(
                (number(&short[figure]) - number(&long[figure])).abs() < 0.1 * number(&long["sd"]),
                "{short} {long}"
            );
        }
    }
}

#[test]
fn huge_counts_cost_nothing_and_wrong_ones_are_refused() {
    let data = "x,y,n\n0,0,3e12\n0,1,1e12\n1,0,1e12\n1,1,3e12\n";
    let fit = json_lines(&["ols", "y ~ .", "--frequency=n"], data).remove(0);
    assert_eq!((&fit["n"], &fit["df_model"]), (&8_000_000_000_000_u64.into(), &1.into()));
    assert!((number(&fit["coefficients"][1]["estimate"]) - 0.5).abs() < 1e-12);
    assert_refused(&["ols", "y ~ x", "--frequency=n/7"], data, 1, &["line 2", "--weights"]);
    assert_refused(&["ols", "y ~ x", "--frequency=x - 1"], data, 1, &["line 2", "is -1"]);
    assert_refused(&["ols", "y ~ x", "--frequency=0 * n"], data, 1, &["always 0"]);
    assert_refused(&["ols", "y ~ x", "--frequency=n", "--cov=hac"], data, 2, &["repeats rows"]);
    assert_refused(&["ols", "y ~ lag(x)", "--frequency=n"], data, 2, &["no place in time"]);
}
