//! Absorbed effects, clusters and instruments. Their reference values are among the others.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{
    Random, assert_holds, assert_refused, both, column, csv_rows, json, note, number, saved, table, text,
};

/// Workers who seldom move, and only to nearby firms. Each has at least two rows, and so has each firm.
fn workers(seed: u64, count: usize, firms: usize, moves: f64) -> String {
    let mut random = Random(seed);
    let mut firm = 0;
    table("worker,firm,year,region,x,z,w,y", 4 * count, |row| {
        let worker = row / 4;
        firm = match row % 4 {
            0 => worker % firms,
            2 | 3 if random.uniform(0.0, 1.0) < moves => (firm + 1) % firms,
            _ => firm,
        };
        let x = random.normal() + firm as f64 / 9.0;
        let y = x + (worker % 7) as f64 + (firm % 5) as f64 + random.normal();
        format!(
            "{worker},{firm},{},{},{x:.3},{:.3},{:.2},{y:.3}",
            row % 4,
            worker % 9,
            1e6 + random.normal(),
            random.uniform(0.5, 3.0)
        )
    })
}

fn slopes(fit: &Value) -> Value {
    let is_slope = |line: &&Value| line["term"] == "x" || line["term"] == "z";
    fit["coefficients"].as_array().unwrap().iter().filter(is_slope).cloned().collect()
}

proptest! {
    #![proptest_config(Config { cases: 10, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn absorbing_equals_fitting_the_dummies(
        seed: u64,
        firms in 3_usize..60,
        moves in prop::sample::select(&[0.05, 0.5][..]),
        effects in prop::sample::subsequence(&["worker", "firm", "year"][..], 1..=3),
        weights in prop::sample::select(&["--weights=1", "--weights=w"][..]),
    ) {
        let data = workers(seed, 150, firms, moves);
        let absorbed = format!("y ~ x + z | {}", effects.join(" + "));
        let dummies = format!("y ~ x + z + C({})", effects.join(") + C("));
        let options: [&[&str]; 6] = [
            &[],
            &["--cov=hc1"],
            &["--time=year", "--panel=worker", "--lags=1"],
            &["--cluster=region", "--cov=hc0"],
            &["--cluster=region", "--cov=hc2"],
            &["--cluster=region", "--cov=hc3"],
        ];
        for options in options {
            let [found, expected] = [&absorbed, &dummies].map(|formula| json(&[&["wls", formula, weights], options].concat(), &data));
            assert_holds(&slopes(&found), &slopes(&expected), 2e-6, &format!("{options:?}"));
            for key in ["df_resid", "r_squared", "adj_r_squared", "sigma", "aic"] {
                assert_holds(&found[key], &expected[key], 1e-9, key);
            }
        }
        let [found, expected] = [&absorbed, &dummies].map(|formula| csv_rows(&text(&["wls", formula, weights, "--augment=-"], &data)));
        for (found, expected) in found.iter().zip(&expected) {
            for key in ["fitted", "leverage"] {
                prop_assert!((number(&found[key]) - number(&expected[key])).abs() < 1e-7, "{key}");
            }
        }
    }
}

#[test]
fn a_long_thin_panel_gives_the_same_bytes_on_any_machine_and_the_fit_of_the_dummies() {
    let fit = |formula: &str, data: &str, more: &[&str]| {
        text(&[&["ols", formula, "--cluster=region", "--cov=hc0", "--json"], more].concat(), data)
    };
    let absorbed = "y ~ x | worker + firm";
    let large = workers(1, 20_000, 400, 0.05);
    assert_eq!(fit(absorbed, &large, &["--threads=5", "--memory=1M"]), fit(absorbed, &large, &["--threads=1"]));

    // The dummies take time as the square of the firms.
    let small = workers(1, 6000, 120, 0.05);
    let [found, expected] = [absorbed, "y ~ x + C(firm) | worker"]
        .map(|formula| slopes(&serde_json::from_str(&fit(formula, &small, &[])).unwrap()));
    assert_holds(&found, &expected, 1e-6, "slope");
}

#[test]
fn numbered_labels_are_the_same_labels_wherever_they_stand() {
    let data = table("id,x,y", 120_000, |row| {
        let id = if row == 90_000 { "007".to_owned() } else { (row * 7919 % 5000).to_string() };
        format!("{id},{},{}", row % 13, row % 17 + row % 13)
    });
    let as_words: String = data.lines().map(|line| format!("i{line}\n")).collect();
    let numbered = json(&["ols", "y ~ x | id"], &data);
    assert_holds(&numbered, &json!({"n_singletons": 1, "absorbed": [{"levels": 5000}]}), 0.0, "levels");
    assert_holds(&numbered["coefficients"], &json(&["ols", "y ~ x | iid"], as_words)["coefficients"], 1e-9, "slope");
}

#[test]
fn numbered_labels_without_gaps_keep_their_names_and_their_blanks() {
    let data = table("id,y", 200_000, |row| match row % 1000 {
        999 => ",1".to_owned(),
        _ => format!("{},{}", 7 + row % 3, 10 * (7 + row % 3) + row % 2),
    });
    let fit = json(&["ols", "y ~ 0 + C(id)"], &data);
    let level = |id: u32| json!({"term": format!("C(id)[{id}]"), "estimate": f64::from(10 * id) + 0.5});
    assert_holds(&fit, &json!({"n": 199_800, "coefficients": [level(7), level(8), level(9)]}), 1e-4, "means");
}

#[test]
fn a_file_without_rows_is_named_as_that_whatever_the_formula_needs() {
    assert_refused(&["ols", "y ~ month(day)"], "day,y\n", 1, &["a header but no rows"]);
}

#[test]
fn singletons_are_removed_until_none_is_left() {
    // Leaving out the last row leaves firm r with one, and leaving that out leaves worker c with one.
    let data = "w,f,x,y\na,p,1,2\na,q,2,1\na,p,4,7\nb,p,3,3\nb,q,7,9\nb,q,1,1\nc,q,5,5\nc,r,6,1\nd,r,2,8\n";
    let fit = json(&["ols", "y ~ x | w + f"], data);
    assert_holds(&fit, &json!({"n": 6, "n_singletons": 3, "df_resid": 2}), 0.0, "fit");
    let rows = csv_rows(&text(&["ols", "y ~ x | w + f", "--augment=-"], data));
    assert!(rows[5]["fitted"].is_number() && rows[6]["fitted"].is_null());
}

#[test]
fn what_the_effects_span_has_no_coefficient() {
    let fit = json(&["ols", "wage ~ hours + trained + I(year + tenure) + tenure | worker + year", "wages.csv"], "");
    let is_null: Vec<_> = column(&fit, "estimate").as_array().unwrap().iter().map(Value::is_null).collect();
    assert_eq!(is_null, [false, true, false, true]);
    assert!(note(&fit, "collinear").unwrap().contains("effects span trained"));
    for formula in ["wage ~ 1 | worker", "wage ~ trained | worker"] {
        let fit = json(&["ols", formula, "wages.csv", "--cluster=firm"], "");
        assert_holds(&fit["r_squared"], &json(&["ols", "wage ~ worker", "wages.csv"], "")["r_squared"], 1e-12, formula);
    }
}

#[test]
fn effects_predict_only_what_the_fit_determines() {
    let data = "w,f,t,x,y\na,p,0,1,2\na,q,0,2,1\na,p,0,4,7\nb,p,1,3,3\nb,q,1,7,9\nc,r,1,5,5\nc,r,1,6,1\n";
    let (model, _folder) = saved(&["ols", "y ~ x + t | w + f"], data);
    let (out, notes) = both(&["predict", &model], "w,f,t,x\nb,p,1,3\na,r,0,1\nnew,p,0,1\na,p,1,1\n");
    let fits: Vec<_> = csv_rows(&out).iter().map(|row| row["fit"].clone()).collect();
    let fitted = &csv_rows(&text(&["ols", "y ~ x + t | w + f", "--augment=-"], data))[3]["fitted"];
    assert_holds(&fits.into(), &json!([fitted, null, null, null]), 1e-9, "fits");
    assert!(notes.contains("1 row with a level") && notes.contains("2 rows that the fit cannot"), "{notes}");
}

#[test]
fn parts_that_a_command_cannot_fit_are_refused() {
    for (command, formula, status, word) in [
        ("ols", "wage ~ tenure | hours", 1, "csvreg iv"),
        ("ols", "wage ~ tenure | tenure", 2, "csvreg iv"),
        ("ols", "wage ~ tenure | log(year)", 2, "csvreg iv"),
        ("ols", "wage ~ tenure | hours ~ overtime", 2, "csvreg iv"),
        ("rlm", "wage ~ tenure | worker", 2, "C(firm)"),
        ("iv", "wage ~ tenure", 2, "instruments"),
        ("iv", "wage ~ tenure | hours ~ overtime | worker", 2, "out of order"),
        ("iv", "wage ~ tenure | hours ~ tenure", 2, "once"),
        ("iv", "wage ~ 1 | hours + tenure ~ overtime", 1, "2 endogenous"),
        ("iv", "wage ~ 1 | worker | hours ~ trained", 1, "0 instruments"),
    ] {
        assert_refused(&[command, formula, "wages.csv"], "", status, &[word]);
    }
}

#[test]
fn the_origin_of_a_clock_changes_no_test_of_an_instrumented_fit() {
    let data = |origin: u64| {
        let mut random = Random(3);
        table("t,g,u,e,y", 90, |row| {
            let (instrument, shock) = (random.normal(), random.normal());
            let endogenous = instrument + shock;
            let y = endogenous * row as f64 / 40.0 + (row % 3) as f64 + shock + random.normal();
            format!("{},g{},{instrument:.3},{endogenous:.3},{y:.3}", origin + row as u64, row % 3)
        })
    };
    for formula in
        ["y ~ poly(t, 3) | e ~ u", "y ~ g * t | e ~ u", "y ~ 0 + g + g:t | e ~ u", "y ~ t | e + e:t ~ u + u:t"]
    {
        let [near, far] = [0, 1_700_000_000_000].map(|origin| {
            let fit = json(&["iv", formula, "--anova", "--cov=hc1"], data(origin));
            let tests: Vec<_> = fit["anova"].as_array().unwrap().iter().map(|term| &term["f"]).collect();
            json!([tests, fit["sigma"], fit["wu_hausman"], fit["first_stage"][0]])
        });
        assert_holds(&far, &near, 1e-9, formula);
    }
}

#[test]
fn centring_leaves_each_column_of_an_instrumented_fit_its_role() {
    let mut random = Random(6);
    let data = table("t,u,v,e,y,tu,te", 80, |row| {
        let [u, v, shock, error] = [(); 4].map(|()| (8.0 * random.normal()).round());
        let (t, e) = (100.0 + row as f64, 200.0 + u + v + shock);
        format!("{t},{u},{v},{e},{},{},{}", e + t * u / 50.0 + shock + error, t * u, t * e)
    });
    for formula in
        ["y ~ t + t:u | e ~ u + v", "y ~ t + t:e | e ~ u", "y ~ t | e ~ u + t:e", "y ~ t | e + t:e ~ u + v + t:u"]
    {
        let [products, columns] = [formula.to_owned(), formula.replace(':', "")].map(|formula| {
            let fit = json(&["iv", &formula, "--cov=hc1"], &data);
            let first_stages: Vec<_> = fit["first_stage"].as_array().unwrap().iter().map(|stage| &stage["f"]).collect();
            json!([column(&fit, "estimate"), column(&fit, "std_error"), first_stages])
        });
        assert_holds(&products, &columns, 1e-8, formula);
    }
}

#[test]
fn weak_instruments_get_a_note() {
    let is_noted = |formula| note(&json(&["iv", formula, "wages.csv"], ""), "weak_instruments").is_some();
    assert!(is_noted("wage ~ 1 | hours ~ tenure") && !is_noted("wage ~ 1 | hours ~ overtime"));
}

#[test]
fn cr2_covers_with_five_treated_of_fifty_unequal_clusters() {
    const SAMPLES: usize = 600;
    let mut random = Random(8);
    let mut data = "sample,cluster,treated,y\n".to_owned();
    for (sample, cluster) in (0..SAMPLES).flat_map(|sample| (0..50).map(move |cluster| (sample, cluster))) {
        let shock = random.normal();
        for _ in 0..(2.2 + 0.7 * random.normal()).exp().ceil() as usize {
            data += &format!("{sample},{cluster},{},{:.3}\n", u8::from(cluster < 5), 0.5 * shock + random.normal());
        }
    }
    let coverage = |correction: &str| {
        let (out, notes) =
            both(&["ols", "y ~ treated", "--by=sample", "--cluster=cluster", correction, "--format=csv"], &data);
        let covers = |line: &&Value| {
            line["term"] == "treated" && number(&line["ci_low"]) < 0.0 && number(&line["ci_high"]) > 0.0
        };
        (csv_rows(&out).iter().filter(covers).count() as f64 / SAMPLES as f64, notes)
    };
    let (plain, warning) = coverage("--cov=hc1");
    let (corrected, _) = coverage("--cov=hc2");
    println!("CR1 covers {plain}, and CR2 {corrected}");
    assert!(plain < 0.9 && corrected >= 0.92);
    assert!(warning.contains("treated rests on only about") && warning.contains("--cov hc2"));
}
