//! Row order, units, the scale of the weights, threads and memory change only what they should.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Random, assert_holds, both, column, csv_rows, json, number, table, text};

fn rows(seed: u64, count: usize) -> Vec<String> {
    let mut random = Random(seed);
    let row = |index: usize| {
        let (x, z) = (random.uniform(1.0, 9.0), random.normal());
        format!("{:.4},{x:.3},{z:.6},g{},{}", 2.0 + x + z + x * random.normal(), index * 7 % 11, index % 23)
    };
    (0..count).map(row).collect()
}

fn file(rows: &[String]) -> String {
    table("y,x,z,g,firm", rows.len(), |row| rows[row].clone())
}

fn without(mut fit: Value, keys: &[&str]) -> Value {
    for key in keys.iter().chain(&["/notes", "/formula"]) {
        let (parent, name) = key.rsplit_once('/').unwrap();
        fit.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(name);
    }
    fit
}

/// Small tables are solved in double-double, and long ones in doubles.
fn sizes() -> impl Strategy<Value = usize> {
    prop_oneof![60_usize..200, 3000_usize..5000]
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn row_order_changes_only_durbin_watson(seed: u64, count in sizes()) {
        let (rows, mut random) = (rows(seed, count), Random(seed));
        let mut shuffled = rows.clone();
        shuffled.sort_by_cached_key(|_| random.uniform(0.0, 1.0).to_bits());
        for arguments in [&["ols", "y ~ x * z + g", "--cov=hc3"][..], &["wls", "y ~ x + g", "--sd=x", "--cluster=firm"]] {
            let [first, second] = [&rows, &shuffled].map(|rows| json(arguments, file(rows)));
            prop_assert_ne!(&first["residuals"]["durbin_watson"], &second["residuals"]["durbin_watson"]);
            assert_holds(&first, &without(second, &["/residuals/durbin_watson"]), 1e-7, "shuffled");
        }
    }

    #[test]
    fn units_change_only_their_own_coefficient(seed: u64, count in sizes(), exponent in -90..90, offset in prop_oneof![Just(0.0), Just(1e6)]) {
        let (data, factor) = (file(&rows(seed, count)), 10_f64.powi(exponent));
        // The terms that fwls would choose include logarithms, which an offset does change.
        for (command, option) in [("ols", "--cov=hc1"), ("fwls", "--variance=."), ("rlm", "--norm=huber")] {
            let plain = json(&[command, "y ~ x + z", option], &data);
            let scaled = json(&[command, &format!("y ~ I((x + {offset}) * {factor:e}) + z"), option], &data);
            let expected = json!([{}, {"estimate": number(&plain["coefficients"][1]["estimate"]) / factor, "t": plain["coefficients"][1]["t"]}, plain["coefficients"][2]]);
            assert_holds(&scaled["coefficients"], &expected, 1e-5, command);
            assert_holds(&scaled, &json!({"sigma": plain["sigma"], "aic": plain["aic"], "df_model": 2}), 1e-6, command);
        }
    }

    #[test]
    fn the_scale_of_the_weights_changes_only_sigma_and_the_quantiles(seed: u64, count in sizes(), exponent in -40..40) {
        let (data, factor) = (file(&rows(seed, count)), 100_f64.powi(exponent));
        let [plain, scaled] = [1.0, factor].map(|factor| json(&["wls", "y ~ x + g", "--cov=hc2", &format!("--weights={factor:e}/x")], &data));
        assert_holds(&scaled["sigma"], &json!(number(&plain["sigma"]) * factor.sqrt()), 1e-9, "sigma");
        let changed = ["/sigma", "/weights", "/residuals/min", "/residuals/q1", "/residuals/median", "/residuals/q3", "/residuals/max"];
        assert_holds(&scaled, &without(plain, &changed), 1e-7, "rescaled");
    }
}

#[test]
fn threads_and_spilling_change_no_byte() {
    let data = file(&rows(1, 90_000));
    for arguments in [
        &["ols", "y ~ x + g", "--cluster=firm", "--json", "--plot=-"][..],
        &["ols", "y ~ x", "--cov=hac", "--where=z > -1", "--json"],
        &["fwls", "y ~ x + z", "--save=-"],
        &["rlm", "y ~ x", "--by=g,firm", "--json"],
        &["wls", "y ~ x", "--sd=x", "--by=g", "--augment=-"],
        &["bptest", "y ~ x + z", "--test=white", "--json"],
        &["bayes", "y ~ z", "--variance=x", "--where=firm < 2", "--draws=20", "--warmup=20", "--json"],
        &["columns", "--json"],
    ] {
        let [first, others @ ..] = [&["--threads=1"][..], &["--threads=5"], &["--threads=2", "--memory=0"]]
            .map(|machine| both(&[arguments, machine].concat(), &data));
        assert!(others.iter().all(|other| *other == first), "{arguments:?}");
    }
}

#[test]
fn the_spelling_of_a_long_file_changes_no_digit() {
    let plain = file(&rows(2, 40_000));
    let quoted: String = plain.lines().map(|line| format!("\"{}\"\r\n", line.replace(',', "\",\""))).collect();
    let expected = text(&["ols", "y ~ x * z + g", "--format=csv"], &plain);
    for other in [quoted, plain.replace(',', ";").replace('.', ","), plain.replace(',', " | ")] {
        assert_eq!(text(&["ols", "y ~ x * z + g", "--format=csv"], other), expected);
    }
}

#[test]
fn a_group_is_fitted_as_its_rows_alone_are() {
    let data = file(&rows(3, 9000));
    let groups = crate::support::json_lines(&["fwls", "y ~ scale(x) + g", "--by=firm"], &data);
    assert_eq!((groups.len(), &groups[10]["group"]), (23, &json!({"firm": "10"})));
    assert_eq!(
        column(&groups[10], "std_error"),
        column(&json(&["fwls", "y ~ scale(x) + g", "--where=firm == 10"], &data), "std_error")
    );
}

#[test]
fn thousands_of_groups_are_printed_in_order_as_one_output() {
    const GROUPS: usize = 3000;
    // The first 200 have no usable row. The others have their own number as their mean.
    let row = |row: usize| match (row * 7919 % GROUPS, row / GROUPS) {
        (group @ 0..200, _) => format!("g{group:04},"),
        (group, round) => format!("g{group:04},{}", group + round - 20),
    };
    let data = table("g,y", 41 * GROUPS, row);
    let output = |format: &str| text(&["ols", "y ~ 1", "--by=g", "--threads=3", "--format", format], &data);
    let rows = csv_rows(&output("csv"));
    assert_eq!(rows.len(), GROUPS - 200);
    for (group, row) in (200..).zip(&rows) {
        assert_holds(row, &json!({"g": format!("g{group:04}"), "estimate": group}), 1e-12, "a group");
    }
    assert_eq!(output("json").lines().count(), GROUPS);
    let summary = output("summary");
    assert!(summary.starts_with("Group: "));
    assert_eq!(summary.matches("\n\nGroup: ").count(), GROUPS - 1);
}
