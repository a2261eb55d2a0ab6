//! Conventions at the edges of fitting, and what is refused.

use serde_json::{Value, json};

use crate::support::{Random, assert_holds, assert_refused, column, json, json_lines, note, number, table};

#[test]
fn a_polynomial_with_large_residuals_keeps_every_digit() {
    // Sixth differences are orthogonal to every quintic, so all the coefficients are exactly 1.
    let noise = [1, -6, 15, -20, 15, -6, 1];
    for rows in [21, 2100] {
        let data = table("x,y", rows, |row| {
            let x = (row % 21) as i64;
            format!("{x},{}", (0..6).map(|power| x.pow(power)).sum::<i64>() + 1_000_000 * noise[row % 7])
        });
        assert_holds(
            &column(&json(&["ols", "y ~ poly(x, 5)"], data), "estimate"),
            &json!([1, 1, 1, 1, 1, 1]),
            1e-14,
            "estimates",
        );
    }
}

#[test]
fn only_a_dependency_at_rounding_level_is_collinear() {
    for rows in [30, 30_000] {
        let mut random = Random(1);
        let data = table("y,a,b,sum,near,time", rows, |row| {
            let (a, b) = (random.normal() * 1e6, random.uniform(1.0, 2.0));
            format!(
                "{},{a:.14e},{b:.14e},{:.14e},{},{}",
                random.normal(),
                a + b,
                b + 1e-9 * random.normal(),
                1_700_000_000_000 + row
            )
        });
        let fit = json(&["ols", "y ~ ."], data);
        let left_out: Vec<_> = column(&fit, "estimate").as_array().unwrap().iter().map(Value::is_null).collect();
        assert_eq!(left_out, [false, false, false, true, false, false]);
        assert!(note(&fit, "collinear").unwrap().starts_with("sum is a combination of other columns: "));
    }
}

#[test]
fn an_implied_constant_is_tested_like_an_intercept() {
    for options in [&["ols", "--cov=hc3"], &["fwls", "--cov=hc1"]] {
        let [implied, explicit] =
            ["y ~ 0 + g + x", "y ~ g + x"].map(|formula| json(&[options[0], formula, "panel.csv", options[1]], ""));
        assert_holds(
            &implied,
            &json!({"f": explicit["f"], "r_squared": explicit["r_squared"], "df_model": 3}),
            1e-7,
            options[0],
        );
    }
}

#[test]
fn an_exact_fit_has_no_tests() {
    let fit = json(&["ols", "y ~ x"], "x,y\n0.1,0.4\n0.2,0.7\n0.3,1\n0.7,2.2\n");
    assert_holds(
        &fit,
        &json!({"r_squared": 1, "sigma": 0, "f": null, "breusch_pagan": null, "coefficients": [{"t": null}, {"estimate": 3}]}),
        1e-12,
        "exact",
    );
    assert_holds(
        &json(&["ols", "y ~ x"], "x,y\n1,1\n2,3\n"),
        &json!({"sigma": null, "coefficients": [{}, {"estimate": 2, "std_error": null}]}),
        1e-12,
        "two rows",
    );
}

#[test]
fn rows_left_out_are_counted_by_cause() {
    let data = "y,x,w,k\n1,1,1,1\n2,,1,1\n4,3,0,1\n3,4,2,1\n7,5,1,1\n,6,1,0\n5,7,1,\n6,8,3,1\n";
    let fit = json(&["wls", "y ~ x", "--weights=w", "--where=k == 1"], data);
    assert_holds(&fit, &json!({"n": 4, "n_dropped": 2}), 0.0, "counts");
    assert_eq!(note(&fit, "missing_values"), Some("Left out 2 rows with missing values: 1 in x, 1 in k."));
    assert_eq!(note(&fit, "zero_weights"), Some("Left out 1 row with zero weight."));
}

#[test]
fn a_failed_group_does_not_stop_the_others() {
    let groups = json_lines(&["ols", "log(y) ~ x", "--by=g"], "g,x,y\n10,1,1\n9,1,0\n10,2,3\n9,2,2\n10,3,4\n9,3,3\n");
    assert_holds(
        &groups.clone().into(),
        &json!([{"group": {"g": "9"}}, {"group": {"g": "10"}, "n": 3}]),
        0.0,
        "groups",
    );
    assert!(groups[0]["error"].as_str().unwrap().contains("line 3"));
}

#[test]
fn rlm_lists_the_outliers_and_resists_them() {
    let mut random = Random(3);
    let data = table("x,y", 50, |row| {
        format!("{row},{:.2}", 2.0 * row as f64 + random.normal() + if row == 47 { 500.0 } else { 0.0 })
    });
    let fit = json(&["rlm", "y ~ x", "--norm=bisquare"], data);
    assert_holds(&fit["robust"]["outliers"][0], &json!({"line": 49, "weight": 0}), 0.0, "outlier");
    assert!((number(&fit["coefficients"][1]["estimate"]) - 2.0).abs() < 0.03 && fit["r_squared"].is_null());
}

#[test]
fn a_collapsed_variance_names_the_term_and_a_way_out() {
    assert_refused(
        &["fwls", "y ~ x + d", "ten.csv", "--variance=x + d"],
        "",
        1,
        &["collapses to zero along d", "--variance 'x' works"],
    );
    assert!(json(&["fwls", "y ~ x + d", "ten.csv", "--variance=x"], "")["variance"]["lr"].is_number());
}

#[test]
fn mistakes_are_named_with_their_fix() {
    for (arguments, status, words) in [
        (&["ols", "price ~ siez"][..], 1, &["  price ~ siez\n          ^^^^", "did you mean size?"][..]),
        (&["ols", "price ~ ln(size)"], 2, &["is log()"]),
        (&["ols", "price ~ size / 100"], 2, &["I(size/100)"]),
        (&["ols", "price ~ log(age)"], 1, &["log(age) is infinite, where age is 0", "--where 'age > 0'"]),
        (&["ols", "price ~ sqrt(district)"], 1, &["a number is needed"]),
        (&["ols", "price ~ C(district, ref='center')"], 1, &["did you mean \"centre\"?"]),
        (&["ols", "price ~ size", "--where=district == hills"], 1, &["put it in quotes: \"hills\""]),
        (&["ols", "price ~ size", "--where=district == 'Hills'"], 1, &["no rows", "\"hills\""]),
        (&["ols", "price ~ size", "--weights=age"], 2, &["wls"]),
        (&["ols", "price ~ size", "--level=95"], 2, &["0.95"]),
        (&["ols", "price ~ size", "--hypothesis=size = 1, 2*size = 0"], 1, &["contradicts"]),
        (&["ols", "price ~ poly(size, 20000)"], 1, &["10,000", "poly(size, 20000)"]),
        (&["ols", "price ~ I(size * 1e200)"], 1, &["too large or too small"]),
        (&["ols", "price ~ I(size * 1e-200)"], 1, &["too large or too small"]),
        (&["wls", "price ~ size", "--sd=age"], 1, &["standard deviation age is 0"]),
        (&["fwls", "price ~ size", "--method=groups"], 2, &["one categorical term"]),
    ] {
        assert_refused(&[arguments, &["homes.csv"]].concat(), "", status, words);
    }
}

#[test]
fn clusters_that_determine_a_coefficient_give_it_no_error() {
    let fit = json(&["ols", "y ~ h", "panel.csv", "--cluster=h"], "");
    assert_holds(&fit, &json!({"f": null, "coefficients": [{"std_error": null}, {"p_value": null}]}), 0.0, "fit");
    assert!(note(&fit, "no_cluster_variation").is_some());
}

#[test]
fn rlm_ignores_the_size_of_a_fill_value() {
    let [mild, gross] = ["1000", "9.97e36"].map(|fill| {
        let data = table("x,y", 40, |row| {
            if row == 7 {
                format!("7,{fill}")
            } else {
                format!("{row},{}", 2.0 * row as f64 + (row as f64 * 7.0).sin())
            }
        });
        json(&["rlm", "y ~ x"], data)
    });
    assert_holds(&gross["coefficients"], &mild["coefficients"], 1e-6, "coefficients");
}

#[test]
fn extreme_units_change_no_test_of_the_variance() {
    for factor in ["1e-100", "1e100"] {
        let scaled = format!("I(y * {factor}) ~ I(x * {factor}) + g");
        for options in
            [&["fwls", "--variance=z"][..], &["fwls", "--method=groups", "--variance=g"], &["bptest", "--test=white"]]
        {
            let [plain, scaled] = ["y ~ x + g", &scaled]
                .map(|formula| json(&[&options[..1], &[formula, "panel.csv"], &options[1..]].concat(), ""));
            let test = plain.get("breusch_pagan").unwrap_or(&plain);
            assert_holds(
                scaled.get("breusch_pagan").unwrap_or(&scaled),
                &json!({"statistic": test["statistic"], "df": test["df"]}),
                1e-6,
                factor,
            );
        }
    }
}

/// More levels than one tile or stair of the solver's matrices holds.
const MANY_LEVELS: usize = 210;

fn rows_of_many_levels() -> String {
    let mut random = crate::support::Random(8);
    crate::support::table("level,x,y", 30 * MANY_LEVELS, |row| {
        let x = random.normal();
        format!("l{:03},{x:.3},{:.3}", row % MANY_LEVELS, x + (1.0 + x.abs()) * random.normal())
    })
}

#[test]
fn the_tests_of_many_levels_and_their_slopes_are_differences_between_fits() {
    let data = rows_of_many_levels();
    let [full, parallel, of_x, of_level] = ["y ~ level * x", "y ~ level + x", "y ~ x", "y ~ level"]
        .map(|formula| json(&["ols", formula, "--anova"], &data));
    let unexplained = |fit: &Value| number(&fit["sigma"]).powi(2) * number(&fit["df_resid"]);
    let gain = |less: &Value, more: &Value| unexplained(less) - unexplained(more);
    let squares = [gain(&of_x, &parallel), gain(&of_level, &parallel), gain(&parallel, &full)];
    assert_holds(&full["anova"], &json!(squares.map(|sum| json!({"sum_sq": sum}))), 1e-9, "Type II");

    // Of two terms, each has the inflation that the other's fit to it gives.
    let inflation = 1.0 / (1.0 - number(&json(&["ols", "x ~ level"], &data)["r_squared"]));
    assert_holds(&parallel["anova"], &json!([{"vif": inflation}, {"vif": inflation}]), 1e-9, "inflation");

    // The overall test takes another way through the same covariance.
    let robust = json(&["ols", "y ~ level * x", "--cov=hc3", "--hypothesis=level, x, level:x"], &data);
    assert_holds(&robust["hypothesis"]["f"], &robust["f"], 1e-9, "all terms");
}

#[test]
fn a_slope_for_each_of_many_levels_has_the_robust_error_of_that_level_alone() {
    let data = rows_of_many_levels();
    let together = json(&["ols", "y ~ level / x", "--cov=hc3"], &data);
    let apart = crate::support::json_lines(&["ols", "y ~ x", "--by=level", "--cov=hc3"], &data);
    for (level, alone) in apart.iter().enumerate() {
        let errors =
            [&together["coefficients"][MANY_LEVELS + level], &alone["coefficients"][1]].map(|line| &line["std_error"]);
        assert_holds(errors[0], errors[1], 1e-9, "slope");
    }
    assert_refused(&["ols", "y ~ x + I(x^2)", "--by=x,y"], &data, 1, &["no group has a fit", "3 columns"]);
}

#[test]
fn a_constant_that_the_data_make_serves_as_a_written_one() {
    let mut random = crate::support::Random(2);
    let data = crate::support::table("y,share,others,dose,level,x", 600, |row| {
        let (share, x) = (random.uniform(0.0, 16.0).round() / 16.0, random.normal());
        // Only some levels have a dose, so it is eliminated before the shares.
        let dose = f64::from(row % 12 < 4) * random.uniform(0.0, 1.0);
        format!("{:.3},{share},{},{dose:.3},l{},{x:.3}", 5.0 + share + x + random.normal(), 1.0 - share, row % 12)
    });
    for command in [&["ols"][..], &["ols", "--cov=hc1"], &["rlm"], &["quantreg"]] {
        let [made, written] =
            ["y ~ 0 + share + others + dose + level:x", "y ~ share + dose + level:x"].map(|formula| {
                let fit = json(&[command, &[formula, "--anova"]].concat(), &data);
                let inflations: Vec<_> =
                    fit["anova"].as_array().unwrap().iter().rev().take(2).map(|term| &term["vif"]).collect();
                json!([fit["r_squared"], fit["f"], inflations])
            });
        assert_holds(&made, &written, 1e-7, command[0]);
    }
}
