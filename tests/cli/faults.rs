//! Answers that could look right and be wrong.

use serde_json::{Value, json};

use crate::support::{
    Random, assert_holds, assert_refused, both, column, command, csv_rows, finish, json, json_lines, note, number,
    table, text,
};

/// Twelve units over four periods, of which the first five units are treated.
fn event_study() -> String {
    let mut random = Random(4);
    table("unit,period,treated,y", 48, |row| {
        let (unit, period) = (row / 4, row % 4 + 1);
        format!("{unit},{period},{},{:.2}", u8::from(unit < 5), f64::from(unit < 5 && period > 2) + random.normal())
    })
}

fn cut_terms(fit: &Value) -> Vec<&str> {
    let cut = fit["coefficients"].as_array().unwrap().iter().filter(|coefficient| coefficient["estimate"].is_null());
    cut.map(|coefficient| coefficient["term"].as_str().unwrap()).collect()
}

#[test]
fn a_whole_term_is_cut_first_and_then_a_named_reference() {
    for (side, cut) in [
        ("treated + C(unit)", &["treated"][..]),
        ("C(treated) + C(unit)", &["C(treated)[T.1]"]),
        ("treated * C(period) + C(unit)", &["treated"]),
        ("treated:C(period, ref=2) + C(unit) + C(period, ref=2)", &["treated:C(period, ref=2)[2]"]),
        ("treated:C(period) + C(unit) + C(period)", &["treated:C(period)[4]"]),
        ("I(period^2) + poly(period, 2)", &["period^2"]),
    ] {
        assert_eq!(cut_terms(&json(&["ols", &format!("y ~ {side}")], event_study())), cut, "{side}");
    }
}

#[test]
fn notes_name_the_baseline_that_was_used() {
    let fit = json(&["ols", "y ~ treated:C(period) + C(unit) + C(period)"], event_study());
    assert!(note(&fit, "collinear").unwrap().ends_with("a baseline for the other coefficients of treated:C(period)."));
    let nested = json(&["ols", "y ~ C(treated) + C(unit)"], event_study());
    assert_eq!(note(&nested, "reference_levels"), Some("The reference level is \"0\" for C(unit)."));
}

#[test]
fn a_term_that_others_span_cannot_be_tested() {
    let formula = "y ~ C(treated) + C(unit)";
    assert_refused(&["ols", formula, "--hypothesis=C(treated)"], event_study(), 1, &["adds nothing"]);
    let units = json(&["ols", formula, "--hypothesis=C(unit)"], event_study());
    let without = json(&["ols", "y ~ treated"], event_study());
    let squares = |fit: &Value| number(&fit["sigma"]).powi(2) * number(&fit["df_resid"]);
    let f = (squares(&without) - squares(&units)) / 10.0 / number(&units["sigma"]).powi(2);
    assert_holds(&units["hypothesis"], &json!({"f": f, "df_num": 10}), 1e-10, "units within their groups");
}

#[test]
fn a_term_under_an_interaction_is_tested_alike_at_any_reference_level() {
    let additive = json(&["ols", "y ~ h + g", "panel.csv"], "");
    let tests = ["a", "b", "c"]
        .map(|level| json(&["ols", &format!("y ~ h * C(g, ref='{level}')"), "panel.csv", "--hypothesis=h"], ""));
    for test in &tests {
        let row =
            json!({"estimate": additive["coefficients"][1]["estimate"], "p_value": test["hypothesis"]["p_value"]});
        assert_holds(
            &test["hypothesis"],
            &json!({"f": tests[0]["hypothesis"]["f"], "restrictions": [row]}),
            1e-9,
            "Type II",
        );
        assert!(note(test, "type_ii_test").is_some());
    }
    let own = json(&["ols", "y ~ h * g", "panel.csv", "--hypothesis=h[T.yes]"], "");
    assert_holds(&own["hypothesis"]["p_value"], &own["coefficients"][1]["p_value"], 1e-10, "one coefficient");
}

#[test]
fn no_two_columns_share_a_label() {
    let fit = json(&["ols", "y ~ poly(x, 2) + x", "panel.csv", "--hypothesis=x"], "");
    assert_eq!(column(&fit, "term"), json!(["Intercept", "x", "x^2", "x (2)"]));
    assert_holds(&fit["hypothesis"]["p_value"], &fit["coefficients"][1]["p_value"], 1e-10, "x");

    let data = table("y,x,log(x),Intercept", 9, |row| format!("{},{},{},{}", row * row % 7, row + 1, row % 4, row % 2));
    let fit = json(&["ols", "y ~ log(x) + `log(x)` + Intercept", "--hypothesis=`log(x)`"], data);
    assert_eq!(column(&fit, "term"), json!(["Intercept", "log(x)", "`log(x)`", "`Intercept`"]));
    assert_holds(&fit["hypothesis"]["p_value"], &fit["coefficients"][2]["p_value"], 1e-10, "the file's column");
}

#[test]
fn the_origin_of_a_clock_changes_no_fitted_value_test_or_prediction() {
    let data = |origin: u64| {
        let mut random = Random(8);
        table("y,t,g,x,unit,odd,even", 60, |row| {
            let (y, x) = (random.normal(), random.normal());
            format!("{y:.3},{},g{},{x:.2},u{},{},{}", origin + row as u64, row % 3, row % 9, row % 2, 1 - row % 2)
        })
    };
    for (side, hypothesis) in [
        ("poly(t, 5)", "poly(t, 5)"),
        ("t + I(t^2 / 2) + I(t * t * t)", "t, I(t^2/2), I(t * t * t)"),
        ("g * t", "g, g:t"),
        ("g * poly(t, 2)", "g"),
        ("0 + g / t + x * t", "x, t:x"),
        // Here only the data, or other spellings, give the lower-order terms.
        ("x + unit + g:t + g:t^2", "x"),
        ("x + unit + g:poly(t, 3)", "x"),
        ("x + C(g, ref=\"g1\") + g:t + g:t^2", "x"),
        ("0 + odd + even + x + t + t^2", "t^2"),
        ("center(t) + t^2", "t^2"),
        ("scale(t) + t^2 + t^3", "t^3"),
        ("x + t + I((t - 5)^2)", "x"),
    ] {
        let formula = format!("y ~ {side}");
        for command in ["ols", "fwls"] {
            let [near, far] = [0, 1_700_000_000_000]
                .map(|origin| json(&[command, &formula, "--hypothesis", hypothesis], data(origin)));
            let expected = json!({"df_model": near["df_model"], "f": near["f"], "aic": near["aic"], "hypothesis": {"f": near["hypothesis"]["f"]}});
            assert_holds(&far, &expected, 1e-7, side);
        }
        let folder = tempfile::tempdir().unwrap();
        let [near, far] = [0, 1_700_000_000_000].map(|origin| {
            let model = folder.path().join("model.json").display().to_string();
            text(&["ols", &formula, "--cov=hc3", "--save", &model], data(origin));
            csv_rows(&text(&["predict", &model], data(origin + 7))).pop().unwrap()
        });
        assert_holds(&far, &json!({"fit": near["fit"], "se_fit": near["se_fit"]}), 1e-9, side);
    }
}

#[test]
fn coefficients_are_those_of_the_written_columns_where_the_data_imply_a_lower_term() {
    // y = 3 + (t − 100000)², and center(t) is t − 100002.
    let data = "y,t\n3,100000\n4,100001\n7,100002\n12,100003\n19,100004\n";
    let fit = json(&["ols", "y ~ center(t) + t^2"], data);
    assert_holds(&column(&fit, "estimate"), &json!([3.0 + 1e10 - 200_000.0 * 100_002.0, -200_000, 1]), 1e-14, "center");
}

#[test]
fn rows_of_almost_no_weight_cost_the_others_no_digits_wherever_they_stand() {
    let row = |row: usize| match row % 10 {
        0 => format!("{},{},1", 0.5 + 0.3 * row as f64 + (row as f64).sin() * 1e-3, row),
        _ => format!("{},{},1e-60", 1e15 + row as f64, 1e15 + 2.0 * row as f64),
    };
    let heavy = json(&["ols", "y ~ x"], table("y,x,w", 100, |place| row(10 * place)));
    // The second order hides the heavy rows from a look at a few evenly spaced runs.
    let mut hidden: Vec<_> = (0..1000).filter(|row| row % 10 != 0).collect();
    hidden.splice(35..35, (0..1000).step_by(10));
    for order in [(0..1000).collect(), hidden] {
        let fit = json(&["wls", "y ~ x", "--weights=w"], table("y,x,w", 1000, |place| row(order[place])));
        assert_holds(&column(&fit, "estimate"), &column(&heavy, "estimate"), 1e-9, "estimates");
    }
}

#[test]
fn a_constant_is_found_only_where_the_columns_span_one() {
    let data =
        table("y,a,b", 20, |row| format!("{},{},{}", row * row % 11, row as f64 / 20.0, 1.0 - row as f64 / 20.0));
    let [shares, plain] = ["y ~ 0 + a + b", "y ~ a"].map(|formula| json(&["ols", formula, "--cov=hc1"], &data));
    assert_holds(
        &shares,
        &json!({"has_constant": true, "r_squared": plain["r_squared"], "f": plain["f"]}),
        1e-9,
        "shares",
    );
    assert_eq!(json(&["ols", "y ~ 0 + z:x + z:g", "panel.csv"], "")["has_constant"], false);
}

#[test]
fn a_quiet_group_keeps_its_own_error_in_the_fit_and_in_the_saved_model() {
    let data = "y,g\n1.1,a\n2.3,a\n3.2,a\n2.6,a\n1e12,b\n3e12,b\n2.5e12,b\n";
    // √(1.2² + 0² + 0.9² + 0.3²) / 4
    let expected = json!(2.34_f64.sqrt() / 4.0);
    assert_holds(&json(&["ols", "y ~ g", "--cov=hc0"], data)["coefficients"][0]["std_error"], &expected, 1e-6, "fit");
    let model = text(&["ols", "y ~ g", "--cov=hc0", "--save=-"], data);
    assert_holds(&json(&["predict", "-", "--at=g=a"], model)["se_fit"], &expected, 1e-6, "prediction");
}

#[test]
fn groups_that_do_not_vary_leave_no_robust_f() {
    for rows in [30, 60_000] {
        let data =
            table("y,g", rows, |row| format!("{},g{}", if row % 3 < 2 { 0.1 } else { (row as f64).sin() }, row % 3));
        for option in ["--cov=hc1", "--cov=hc3", "--lags=2"] {
            let fit = json(&["ols", "y ~ g", option, "--hypothesis=g[T.g2]"], &data);
            assert!(fit["f"].is_null() && fit["coefficients"][1]["std_error"].is_null(), "{rows} rows, {option}");
            assert!(fit["hypothesis"]["f"].is_number());
        }
    }
}

#[test]
fn a_row_is_kept_where_the_whole_condition_is_true() {
    let data = "x,z,y\n1,1,2\n3,0,6\nNA,1,20\n6,0,9\nNA,0,50\n7,NA,12\n";
    for (condition, responses, undecided) in
        [("x > 5 | z > 0", &[2, 20, 9, 12][..], 1), ("!(x > 5 & z > 0)", &[2, 6, 9, 50], 2)]
    {
        let mean = f64::from(responses.iter().sum::<i32>()) / responses.len() as f64;
        let fit = json(&["ols", "y ~ 1", "--where", condition], data);
        assert_holds(&fit, &json!({"n_dropped": undecided, "coefficients": [{"estimate": mean}]}), 1e-14, condition);
        let rows = csv_rows(&text(&["ols", "y ~ 1", "--where", condition, "--augment=-"], data));
        assert_eq!(rows.iter().filter(|row| row["fitted"].is_number()).count(), responses.len());
    }
    assert_eq!(json(&["ols", "y ~ x", "--where=x > 5 | z > 0"], data)["n"], 3);
}

#[test]
fn whole_numbers_are_compared_exactly_at_any_length() {
    for stem in
        ["900719925474099", "150000000000000000", "-150000000000000000", "31415926535897932384626433832795028841"]
    {
        let data =
            format!("id,other,y\n{stem}2,{stem}2,1\n{stem}3,{stem}2,2\n\"{stem}3\",{stem}3,4\n{stem}4,7,8\n,,16\n");
        let total = |condition: &str| {
            let fit = json(&["ols", "y ~ 1", "--where", condition], &data);
            (number(&fit["n"]) * number(&fit["coefficients"][0]["estimate"])).round()
        };
        assert_eq!(
            [total(&format!("id == {stem}3")), total(&format!("{stem}3 != id")), total("id == other")],
            [6.0, 9.0, 5.0]
        );
        assert_eq!(total(&format!("id > {stem}3")), if stem.starts_with('-') { 1.0 } else { 8.0 });
        assert_eq!(total("id < other & other != 7 | id > other & other != 7"), 2.0);
        let model = text(&["ols", &format!("y ~ I(id == {stem}3)"), "--save=-"], &data);
        let fits =
            ["3", "4"].map(|last| json(&["predict", "-", &format!("--at=id={stem}{last}")], &model)["fit"].clone());
        assert_holds(&json!(fits), &json!([3, 4.5]), 1e-14, stem);
    }
    assert_eq!(
        json(&["ols", "y ~ 1", "--where=id == 1500000000000000000"], "id,y\n1.5e18,1\n1500000000000000001,2\n")["n"],
        1
    );
}

#[test]
fn an_interval_is_written_to_the_digits_of_its_error() {
    let data = table("x,y", 12, |row| {
        format!("{row},{}", 1_234_567.0 + 0.002_109 * row as f64 + 3e-4 * (row as f64 * 5.0).sin())
    });
    let fit = json(&["ols", "y ~ x"], &data);
    let written =
        |column: usize, key: &str, places: usize| format!("{:.places$}", number(&fit["coefficients"][column][key]));
    for format in ["summary", "markdown", "latex", "html", "r"] {
        let shown = text(&["ols", "y ~ x", "--format", format], &data);
        assert!(shown.contains(&written(0, "estimate", 5)), "{shown}");
        assert!(
            format == "r" || ["ci_low", "ci_high"].iter().all(|end| shown.contains(&written(1, end, 6))),
            "{shown}"
        );
    }
    assert!(text(&["compare", "y ~ x"], &data).contains(&written(0, "estimate", 5)));
    assert!(text(&["ols", "y ~ x", "--digits=5"], &data).contains(&format!(" {} ", written(1, "ci_low", 9))));
    assert_refused(&["ols", "y ~ x", "--digits=3", "--json"], &data, 2, &["every digit"]);
}

#[test]
fn known_errors_are_tested_and_used_as_the_scale() {
    // The mean is 0, so the residuals are the responses.
    let data = "y,sd\n-6,2\n6,2\n-1,1\n1,1\n";
    let arguments = ["wls", "y ~ 1", "--sd=sd", "--fixed-scale"];
    let fit = json(&arguments, data);
    let log_likelihood = -0.5 * (4.0 * std::f64::consts::TAU.ln() + 20.0) - 2.0 * 2_f64.ln();
    let expected = json!({"chi_squared": {"statistic": 20, "df": 3, "p_value": 1.697_424_355_5e-4}, "log_likelihood": log_likelihood, "aic": 2.0 - 2.0 * log_likelihood});
    assert_holds(&fit, &expected, 1e-9, "fit");
    assert!(note(&fit, "poor_fit").is_some() && text(&arguments, data).contains("Prob (Chi-squared):"));
    let rows = csv_rows(&text(&[&arguments[..], &["--augment=-"]].concat(), data));
    assert_holds(&rows[1], &json!({"leverage": 0.1, "student_residual": 3.0 / 0.9_f64.sqrt()}), 1e-12, "row");
}

#[test]
fn compare_seldom_prefers_weights_where_the_variance_is_constant() {
    let mut random = Random(6);
    let data = table("sample,g,x,y", 100 * 120, |row| {
        format!("{},g{},{:.3},{:.3}", row / 120, row % 6, random.normal(), random.normal())
    });
    for method in ["ml", "groups", "log-resid"] {
        let samples = json_lines(&["compare", "y ~ x", "--by=sample", "--variance=g", "--method", method], &data);
        let preferred = samples
            .iter()
            .filter(|sample| number(&sample["fits"][5]["aic"]) < number(&sample["fits"][0]["aic"]))
            .count();
        assert!(preferred <= 20, "{method}: {preferred} of 100");
    }
}

#[test]
fn rlm_gives_the_plane_that_most_rows_lie_on() {
    for (rows, off_in_ten, far_x) in [(10, 1, 0.0), (10, 4, 0.0), (20, 3, 500.0), (5000, 4, 90.0), (20, 0, 0.0)] {
        let mut random = Random(rows as u64);
        let data = table("x,z,y", rows, |row| {
            let is_off = row % 10 >= 10 - off_in_ten;
            let (x, z) = (row as f64 * 0.1 + if is_off { far_x } else { 0.0 }, random.normal());
            format!("{x},{z},{}", if is_off { 900.0 + 50.0 * random.normal() } else { 2.0 + 3.0 * x - 0.7 * z })
        });
        for norm in ["huber", "bisquare"] {
            let fit = json(&["rlm", "y ~ x + z", "--norm", norm], &data);
            let coefficients =
                json!([{"estimate": 2, "std_error": null}, {"estimate": 3, "p_value": null}, {"estimate": -0.7}]);
            let expected =
                json!({"sigma": 0, "robust": {"n_halved": rows * off_in_ten / 10}, "coefficients": coefficients});
            assert_holds(&fit, &expected, 1e-12, &format!("{rows} rows, {off_in_ten} in ten off"));
        }
    }
}

#[test]
fn predict_writes_the_models_numbers_as_json_numbers() {
    let model = text(&["wls", "y ~ x + C(firm)", "panel.csv", "--sd=z", "--save=-"], "");
    let row = json(&["predict", "-", "--at=id=007,X=2.50,y=4,z=NA,firm=3"], model);
    assert_holds(&row, &json!({"id": "007", "X": 2.5, "y": 4, "z": null, "firm": "3"}), 0.0, "row");
}

#[test]
fn standard_error_has_every_failure_and_no_routine_note() {
    let data = "g,x,y\na,1,1\na,2,3\na,3,4\na,,1\nb,1,1\n";
    for format in ["summary", "json", "csv", "markdown"] {
        let aside =
            |options: &[&str]| both(&[&["ols", "y ~ x", "--by=g", "--format", format], options].concat(), data).1;
        let (usual, quiet) = (aside(&[]), aside(&["--quiet"]));
        assert!(quiet.starts_with("warning: g = b: No fit") && quiet.lines().count() == 1, "{quiet}");
        assert!(usual.contains(&quiet) && !usual.contains("Standard Errors"), "{usual}");
        assert_eq!(usual.contains("Left out 1 row"), ["csv", "markdown"].contains(&format));
    }
}

#[test]
fn a_very_long_label_is_shown_in_every_format() {
    let label = "w".repeat(70_000);
    let data = format!("y,g\n1,a\n2,a\n4,{label}\n6,{label}\n3,a\n");
    for command in ["ols", "compare", "bayes"] {
        for format in ["summary", "r", "markdown", "latex", "html"] {
            assert!(
                text(&[command, "y ~ g", "--explain", "--plot=-", "--format", format], &data).contains(&label),
                "{command} {format}"
            );
        }
    }
}

#[test]
fn labels_and_file_names_do_not_become_markup() {
    let latex = text(&["ols", "y ~ g", "--format=latex"], "y,g\n1,a\n2,a\n4,a---b''\n6,a---b''\n");
    assert!(latex.contains("a-{}-{}-b'{}'"), "{latex}");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("1. x"), "y\n1\n").unwrap();
    let mut columns = command(&["columns", "1. x", "--format=markdown"]);
    columns.current_dir(&folder);
    assert!(String::from_utf8(finish(columns, "").stdout).unwrap().contains("\n1\\. x: separator"));
}

#[test]
fn a_model_with_a_negative_variance_is_refused() {
    for (arguments, place) in [
        (&["ols"][..], "/fits/0/covariance/spherical"),
        (&["ols"], "/fits/0/variance"),
        (&["ols", "--cov=hc1"], "/fits/0/covariance/sandwich/meat/doubles/corner/0"),
        (&["ols", "--cov=hc1"], "/fits/0/covariance/sandwich/factor"),
        (&["fwls", "--method=groups", "--variance=g"], "/fits/0/variance_model/coefficients/1"),
    ] {
        let mut model: Value =
            serde_json::from_str(&text(&[arguments, &["y ~ x", "panel.csv", "--save=-"]].concat(), "")).unwrap();
        *model.pointer_mut(place).unwrap() = json!(-1);
        assert_refused(&["predict", "-", "panel.csv"], model.to_string(), 1, &["damaged"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn saving_keeps_every_link_and_the_owner() {
    use std::os::unix::fs::{MetadataExt, chown, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [first, second, file] = ["first", "second", "model.json"].map(|name| folder.path().join(name));
    symlink("second", &first).unwrap();
    symlink("model.json", &second).unwrap();
    let save = || text(&["ols", "y ~ x", "panel.csv", "--save", first.to_str().unwrap()], "");
    save();
    // Only root can give a file away; for anyone else the owner is their own both times.
    let _ = chown(&file, Some(1234), Some(5678));
    let owner = || file.metadata().map(|metadata| (metadata.uid(), metadata.gid())).unwrap();
    let before = owner();
    save();
    assert!(first.is_symlink() && second.is_symlink() && owner() == before);
}

#[cfg(target_os = "linux")]
#[test]
fn help_that_cannot_be_written_is_a_failure() {
    for option in ["--help", "--version"] {
        let mut help = command(&[option]);
        help.stdout(std::fs::File::create("/dev/full").unwrap());
        assert_eq!(finish(help, "").status.code(), Some(1));
    }
}
