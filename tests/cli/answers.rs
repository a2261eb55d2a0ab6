//! `--hypothesis`, `--anova`, `--means`, `--effects` and `--cv`. Their reference values are among the others.

use serde_json::{Value, json};

use crate::support::{
    Random, assert_holds, assert_refused, csv_rows, json, json_lines, note, number, saved, table, text,
};

fn mixed(rows: usize, origin: u64) -> String {
    let mut random = Random(4);
    table("id,t,x,g,h,y,event", rows, |row| {
        let x = random.uniform(1.0, 9.0);
        let y = x * (1 + row % 3) as f64 + (row as f64 / 40.0).powi(2) + x * random.normal();
        let event = u8::from(x + 3.0 * random.normal() > 5.0);
        format!("{row},{},{x:.3},g{},h{},{y:.3},{event}", origin + row as u64, row % 3, row / 7 % 9)
    })
}

#[test]
fn no_origin_or_coding_changes_an_average() {
    let asked = ["--effects", "--means=g", "--cov=hc1"];
    for (command, response) in [("ols", "y"), ("logit", "event"), ("quantreg", "y")] {
        let asked = &asked[..if command == "quantreg" { 2 } else { 3 }];
        let fit = |terms: &str, origin| {
            json(&[&[command, &format!("{response} ~ {terms}")], asked].concat(), mixed(200, origin))
        };
        let plain = fit("t + I(t^2) + x * g + h", 0);
        for (terms, origin) in
            [("poly(t, 2) + x * g + h", 1_700_000_000_000), ("0 + t + I(scale(t)^2) + x:g + g + h", 50)]
        {
            let other = fit(terms, origin);
            for table in ["effects", "means"] {
                assert_holds(&other[table], &plain[table], 1e-6, &format!("{command} {terms} {table}"));
            }
        }
    }
}

#[test]
fn absorbing_keeps_the_effects_and_the_differences() {
    let data = mixed(300, 0);
    let [absorbed, dummies] =
        ["y ~ x * g | h", "y ~ x * g + h"].map(|formula| json(&["ols", formula, "--effects", "--means=g"], &data));
    assert_holds(&dummies["effects"].as_array().unwrap()[..3].into(), &absorbed["effects"], 1e-8, "effects");
    assert_holds(&absorbed["means"]["pairs"], &dummies["means"]["pairs"], 1e-8, "pairs");
    assert_holds(
        &absorbed["means"]["levels"][0],
        &json!({"estimate": dummies["means"]["levels"][0]["estimate"], "std_error": null}),
        1e-9,
        "mean",
    );
}

#[test]
fn what_the_data_do_not_determine_is_null() {
    let data = mixed(300, 0);
    let fit = json(&["ols", "y ~ g * h", "--where=!(g == \"g0\" & h == \"h1\")", "--means=g"], &data);
    let is_known =
        |lines: &Value| lines.as_array().unwrap().iter().map(|line| line["estimate"].is_number()).collect::<Vec<_>>();
    assert_eq!(
        (is_known(&fit["means"]["levels"]), is_known(&fit["means"]["pairs"])),
        (vec![false, true, true], vec![false, false, true])
    );
    assert!(note(&fit, "undetermined").unwrap().contains("g0"));
    let fit = json(&["ols", "y ~ t + id + floor(x) + I(x > 4)", "--effects", "--anova"], &data);
    assert_eq!(is_known(&fit["effects"]), [false, false, false, true]);
    assert_eq!((&fit["anova"][0]["df"], &fit["anova"][0]["f"]), (&json!(0), &Value::Null));
    assert_refused(&["ols", "y ~ x + g", "--means=x"], &data, 1, &["C(x)"]);
}

#[test]
fn dependent_restrictions_have_their_rank_and_contradictions_are_refused() {
    let data = mixed(100, 0);
    let test =
        |text: &str| json(&["ols", "y ~ x + t + g", "--cov=hc3", "--hypothesis", text], &data)["hypothesis"].clone();
    let [repeated, once] = ["x = 0.1, t = 0.3, 3 * x = t", "x = 0.1, t = 0.3"].map(test);
    assert_holds(&repeated, &json!({"f": once["f"], "df_num": 2}), 1e-9, "linear");
    assert_holds(&test("x / t = 3, t / x = 1 / 3"), &json!({"f": test("x / t = 3")["f"], "df_num": 1}), 1e-9, "ratios");
    assert_refused(&["ols", "y ~ x", "--hypothesis=x = 1, 2 * x = 3"], &data, 1, &["contradicts"]);
    assert_refused(&["ols", "y ~ x", "--hypothesis=log(-x)"], &data, 1, &["undefined"]);
}

#[test]
fn cross_validation_equals_refitting_without_each_stretch() {
    let data = mixed(240, 0);
    for arguments in [
        &["wls", "y ~ x * g + h", "--sd=x"][..],
        &["ols", "y ~ ns(x, 3) | h"],
        &["fwls", "y ~ x + g"],
        &["logit", "event ~ x"],
    ] {
        let mut squares = 0.0;
        for start in [0, 80, 160] {
            let (model, _folder) =
                saved(&[arguments, &[&format!("--where=t < {start} | t >= {start} + 80")]].concat(), &data);
            let lines = format!("--lines=1,{}-{}", start + 2, start + 81);
            squares += number(&json(&["predict", &model, "--score", &lines], &data)["rmse"]).powi(2) / 3.0;
        }
        let fit = json(&[arguments, &["--time=t", "--cv=3"]].concat(), &data);
        assert_holds(&fit["cv"], &json!({"n": 240, "rmse": squares.sqrt()}), 1e-8, arguments[0]);
    }
}

#[test]
fn folds_are_the_same_on_any_machine_and_hold_whole_clusters() {
    let data = mixed(70_000, 0);
    let errors = |more: &[&str]| json(&[&["ols", "--cv=5"], more].concat(), &data)["cv"].clone();
    let plain = errors(&["y ~ x + g", "--threads=1"]);
    assert_eq!(errors(&["y ~ x + g", "--threads=3", "--memory=64K"]), plain);
    assert_holds(&errors(&["y ~ center(x) + g"]), &plain, 1e-10, "refitted");
    assert_refused(&["ols", "y ~ x + h", "--cluster=h", "--cv=5"], &data, 1, &["can predict no row"]);
    assert_refused(&["ols", "y ~ x", "--cv=5", "--cluster=g"], &data, 1, &["3 clusters"]);
}

#[test]
fn every_answer_reaches_every_format() {
    let asked = [
        "ols",
        "price ~ size + district",
        "homes.csv",
        "--hypothesis=size = 3",
        "--anova",
        "--means=district",
        "--effects",
        "--cv=5",
    ];
    for format in ["summary", "r", "markdown", "latex", "html"] {
        let page = text(&[&asked[..], &["--format", format]].concat(), "");
        for words in ["size = 3", "Type II", "hills - harbour", "Average effects", "5 folds"] {
            assert!(page.contains(words), "{format}: {words}");
        }
    }
    let rows = csv_rows(&text(&[&asked[..], &["--format=csv"]].concat(), ""));
    let mut tables: Vec<_> = rows.iter().map(|row| row["table"].as_str().unwrap()).collect();
    tables.dedup();
    assert_eq!(tables, ["coefficients", "restrictions", "means", "pairs", "effects", "anova", "cv"]);
    assert!(text(&[&asked[..], &["--plot=-"]].concat(), "").contains("Average effect of size"));
}

#[test]
fn several_formulas_are_scored_on_the_rows_that_all_can_predict() {
    // Without each of the first three rows, the mean of the others is off by 5, 1 and −1.
    let fits = json_lines(&["ols", "y ~ 1", "--and=y ~ g", "--cv=4"], "g,y\na,0\na,3\na,4.5\nb,7.5\n");
    assert_holds(&fits[0]["cv"], &json!({"n": 3, "rmse": 3.0, "mae": 7.0 / 3.0}), 1e-12, "mean");
    assert_holds(&fits[1]["cv"], &json!({"n": 3, "mae": 2.5}), 1e-12, "levels");
    let median = json(&["quantreg", "y ~ x", "--cv=5"], mixed(100, 0));
    assert_holds(&median["cv"]["check_loss"], &json!(number(&median["cv"]["mae"]) / 2.0), 1e-12, "check loss");
}

#[test]
fn cells_have_their_own_means_and_absorbed_columns_cannot_be_set() {
    let data = "a,b,y\np,r,1\np,r,3\np,s,5\np,s,7\nq,r,0\nq,r,2\nq,s,9\nq,s,11\n";
    let cells = json(&["ols", "y ~ a * b", "--means=a:b"], data);
    let expected = json!([{"term": "p:r", "estimate": 2.0, "std_error": 1.0}, {"estimate": 6.0}, {"estimate": 1.0}, {"term": "q:s", "estimate": 10.0}]);
    assert_holds(&cells["means"]["levels"], &expected, 1e-12, "cells");
    assert!(note(&json(&["ols", "y ~ a * b", "--means=a"], data), "averaged_over").unwrap().contains("'a:b'"));
    let slopes = json(&["ols", "y ~ x:g | g", "--effects"], mixed(90, 0));
    let dummies = json(&["ols", "y ~ x:g + g", "--effects"], mixed(90, 0));
    assert_holds(
        &slopes["effects"],
        &json!([dummies["effects"][0], {"estimate": null}, {"estimate": null}]),
        1e-9,
        "absorbed",
    );
    assert_refused(&["ols", "y ~ x:g | g", "--means=g"], mixed(90, 0), 1, &["hold it fixed"]);
}

#[test]
fn a_range_of_lags_is_tested_together_or_summed() {
    let test = |text: &str| {
        json(&["ols", "sales ~ lag(adverts, 0:2)", "sales.csv", "--hypothesis", text], "")["hypothesis"].clone()
    };
    assert_eq!(test("lag(adverts,1:2) = 0"), test("lag(adverts, 1), lag(adverts, 2)"));
    assert_eq!(
        test("sum(lag(adverts, 0:2)) = 2")["f"],
        test("lag(adverts,0) + lag(adverts,1) + lag(adverts,2) = 2")["f"]
    );
}

#[test]
fn no_origin_changes_the_inflation_of_a_polynomial() {
    // Of two terms, each has the inflation of the other.
    let expected = json(&["ols", "y ~ x + poly(t, 3)", "--anova"], mixed(200, 0))["anova"][0]["vif"].clone();
    for formula in ["y ~ x + poly(t, 3)", "y ~ poly(t, 3) + x"] {
        let fit = json(&["ols", formula, "--anova"], mixed(200, 1_700_000_000_000));
        assert_holds(&fit["anova"], &json!([{"vif": expected}, {"vif": expected}]), 1e-9, formula);
    }
}

#[test]
fn a_term_that_spans_the_constant_has_no_inflation() {
    for formula in ["y ~ 0 + h / t", "y ~ 0 + h * g", "y ~ 0 + h + x"] {
        let terms = &json(&["ols", formula, "--anova"], mixed(400, 5000))["anova"];
        assert!(terms[0]["vif"].is_null() && number(&terms[1]["vif"]) >= 1.0, "{formula}: {terms}");
    }
}

#[test]
fn no_unit_changes_a_test_under_two_way_clusters() {
    let [plain, tiny] = [1.0, 1e-4].map(|unit| {
        let mut random = Random(2);
        let data = table("g,h,x,z,y", 600, |row| {
            let (x, z) = (random.normal(), random.normal());
            format!("{},{},{},{z},{}", row % 29, row % 31, x * unit, x + z + random.normal())
        });
        number(
            &json(&["ols", "y ~ poly(x, 2) * z", "--cluster=g,h", "--hypothesis=poly(x, 2)"], data)["hypothesis"]["f"],
        )
    });
    assert_holds(&json!(tiny), &json!(plain), 1e-9, "F");
}

#[test]
fn the_rows_of_a_test_under_an_interaction_are_those_of_the_fit_without_it() {
    // Whole numbers leave exact zeros in the factors, whose signs are then a matter of chance.
    let mut random = Random(1);
    let data = table("sample,a,x,y", 44 * 400, |row| {
        format!("{},a{:02},{},{:.3}", row / 44, row % 11, random.uniform(-2.5, 2.5).round(), random.normal())
    });
    let tests = json_lines(&["ols", "y ~ a / x", "--hypothesis=a", "--by=sample"], &data);
    for (test, without) in tests.iter().zip(json_lines(&["ols", "y ~ a", "--by=sample"], &data)) {
        let estimates =
            |lines: &Value| lines.as_array().unwrap().iter().map(|line| line["estimate"].clone()).collect::<Vec<_>>();
        let expected = json!(estimates(&without["coefficients"])[1..]);
        assert_holds(&json!(estimates(&test["hypothesis"]["restrictions"])), &expected, 1e-9, "levels");
    }
}

#[test]
fn no_origin_changes_the_degrees_of_freedom_of_a_term() {
    let [near, far] = [0, 1_700_000_000_000].map(|origin| {
        let fit = json(&["ols", "y ~ (g + x) * t", "--anova", "--cluster=h", "--cov=hc2"], mixed(200, origin));
        fit["anova"].as_array().unwrap().iter().map(|term| json!([term["df_den"], term["p_value"]])).collect::<Value>()
    });
    assert_holds(&far, &near, 1e-8, "terms");
}
