//! Notes and tips that keep a newcomer from the wrong analysis.

use std::process::Stdio;

use serde_json::json;

use crate::support::{BINARY, Random, assert_holds, assert_refused, both, command, finish, json, note, table, text};

#[test]
fn habits_from_other_programs_get_the_right_tip() {
    for (formula, option, status, words) in [
        ("price ~ size", "--cov=robust", 2, "--cov hc3"),
        ("price ~ size", "--sep=,", 2, "--delimiter"),
        ("price ~ size", "--weights=age", 2, "wls"),
        ("price ~ size", "--absorb=district", 2, "y ~ x | firm"),
        ("price ~ bs(size, 4)", "--json", 2, "ns(x, 4)"),
        ("price ~ i(district)", "--json", 2, "C(g, ref=0)"),
        ("price ~ size", "--fweights=age", 2, "--frequency"),
        ("price ~ size + (1 | district)", "--json", 2, "--cluster"),
        ("price ~ i.age", "--json", 1, "C(age)"),
        ("price ~ L.size", "--json", 1, "lag(size)"),
        ("price ~ homes$size", "--json", 2, "without data$"),
        ("price ~ poly(size, 2, raw=FALSE)", "--json", 2, "plain powers"),
        ("\"sale price\" ~ size", "--json", 2, "`sale price`"),
    ] {
        assert_refused(&["ols", formula, "homes.csv", option], "", status, &[words]);
    }
    assert_refused(&["lm", "price ~ size"], "", 2, &["the command is ols"]);
    assert_refused(&["price ~ size"], "", 2, &["csvreg ols"]);
}

#[test]
fn weighting_that_moves_the_estimates_casts_doubt_on_the_formula_and_seldom_otherwise() {
    let mut random = Random(11);
    let mut doubts = |bend: f64| {
        let data = table("g,x,y", 100 * 120, |row| {
            let x = random.uniform(1.0, 10.0);
            format!("{},{x},{}", row % 100, 5.0 + x + bend * x * x + 0.1 * x * x * random.normal())
        });
        text(&["fwls", "y ~ x", "--by=g", "--json"], data).matches("formula_suspect").count()
    };
    let (straight, curved) = (doubts(0.0), doubts(1.0));
    assert!(straight <= 5 && curved >= 50, "{straight} and {curved} of 100");
}

#[test]
fn dependence_between_rows_is_pointed_out_until_it_is_allowed_for() {
    let data = table("g,x,y", 200, |row| format!("{},{},{}", row / 20, row % 20, (row / 20 * 7) % 10 + row % 3));
    assert!(note(&json(&["ols", "y ~ x"], &data), "dependent_rows").is_some());
    assert!(note(&json(&["ols", "y ~ x", "--cluster=g"], &data), "dependent_rows").is_none());
    let absorbed = json(&["ols", "y ~ x + C(g)", "--cluster=g"], &data);
    assert!(note(&absorbed, "no_cluster_variation").unwrap().contains("levels of g"));
}

#[test]
fn a_whole_term_is_tested_as_all_its_coefficients() {
    let test = |hypothesis: &str| {
        json(&["ols", "price ~ size + district", "homes.csv", "--hypothesis", hypothesis], "")["hypothesis"].clone()
    };
    assert_eq!(test("district"), test("district[T.harbour], district[T.hills]"));
    let aside = both(&["ols", "price ~ district", "homes.csv", "--hypothesis=district", "--format=csv"], "").1;
    assert!(aside.contains("Joint Wald test"), "{aside}");
}

#[test]
fn groups_share_a_note_only_if_its_words_are_the_same() {
    let data = table("g,x,y", 30, |row| {
        format!("{},{row},{}", row % 3, if [0, 1, 2, 5].contains(&row) { "NA".into() } else { (row * row).to_string() })
    });
    let notes = both(&["ols", "y ~ x", "--by=g", "--format=csv"], data).1;
    assert!(
        notes.contains("g = 0 and 1 other group: Left out 1 row") && notes.contains("g = 2: Left out 2 rows"),
        "{notes}"
    );
}

#[test]
fn an_exact_fit_still_counts_its_clusters_and_lags() {
    let data = table("g,x,y", 12, |row| format!("{},{row},{}", row % 3, 2 * row));
    assert_holds(&json(&["ols", "y ~ x", "--cluster=g"], &data), &json!({"clusters": 3}), 0.0, "clusters");
    assert_holds(&json(&["ols", "y ~ x", "--lags=3"], &data), &json!({"lags": 3}), 0.0, "lags");
}

#[test]
fn a_zero_padded_code_that_is_fitted_as_a_number_gets_a_note() {
    let data = table("zip,share,y", 9000, |row| format!("{:05},0.{row},{}", 18_000 - row, row % 7));
    assert!(note(&json(&["ols", "y ~ zip"], &data), "zero_padded").unwrap().contains("\"09999\". C(zip)"));
    assert!(note(&json(&["ols", "y ~ share", "--where=zip > 0"], &data), "zero_padded").is_none());
}

#[cfg(unix)]
#[test]
fn a_shell_can_take_the_advice() {
    let data = "x,y\n1,2\n2,\"{\"\"it's $a\"\"}\"\n3,5\n4,4\n";
    let message = String::from_utf8(finish(command(&["ols", "y ~ x"]), data).stderr).unwrap();
    let advice = message.split_once("add ").unwrap().1.split_once(" if it means").unwrap().0;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("\"$0\" ols 'y ~ x' {advice}"), BINARY]).stdin(Stdio::piped()).stdout(Stdio::piped());
    assert!(finish(shell, data).status.success(), "{advice}");
}

#[test]
fn advice_fits_what_was_asked_and_what_the_response_is() {
    let rare = table("x,y", 400, |row| format!("{row},{}", u8::from(row > 300 && row % 5 == 0)));
    let explained = text(&["ols", "y ~ x", "--explain"], rare);
    assert!(
        explained.contains("--cov hc3") && !explained.contains("rlm") && !explained.contains("fwls"),
        "{explained}"
    );

    let weighted = ["wls", "y ~ x", "cone.csv", "--weights=x", "--explain"];
    let advice = |option: &str| json(&[&weighted[..], &[option]].concat(), "").to_string();
    assert!(!advice("--cov=hc3").contains("--cov hc3"));
    assert!(advice("--fixed-scale").contains("--cov hc3 in place of --fixed-scale"));

    for command in ["ols", "fwls", "rlm", "bayes", "bptest", "compare"] {
        assert!(!text(&[command, "y ~ z", "panel.csv", "--format=html"], "").contains("--plot"), "{command}");
    }
}

#[test]
fn a_long_factor_is_explained_by_two_of_its_levels() {
    let fit = json(&["ols", "y ~ area + store + x", "panel.csv", "--explain"], "");
    let passages = fit["explanation"].as_array().unwrap();
    let on = |topic: &str| {
        passages.iter().filter(|passage| passage["topic"].as_str().unwrap().starts_with(topic)).collect::<Vec<_>>()
    };
    assert_eq!([on("store[").len(), on("The rest of store").len(), on("x = ").len()], [2, 1, 1]);
    assert!(on("area")[0]["text"].as_str().unwrap().starts_with("It was left out"));
    assert!(on("store[")[0]["text"].as_str().unwrap().contains("includes any effect of area"));
}
