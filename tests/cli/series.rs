//! Rows in time: lags, parts of dates, and errors that allow for autocorrelation.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::{Random, assert_holds, assert_refused, column, csv_rows, json, number, saved, text};

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn lags_are_those_written_out_whatever_the_order_of_the_rows(seed: u64, units in 1_usize..5, is_monthly: bool) {
        let mut random = Random(seed);
        let mut rows = Vec::new();
        for unit in 0..units {
            let xs: Vec<_> = (0..70).map(|_| (random.uniform(0.0, 1.0) > 0.1).then(|| random.uniform(1.0, 9.0))).collect();
            let at = |period: Option<usize>| period.and_then(|period| *xs.get(period)?).map_or_default(|x| x.to_string());
            for period in (0..xs.len()).filter(|&period| xs[period].is_some()) {
                let time = if is_monthly { format!("{}-{:02}-15", 2000 + period / 12, period % 12 + 1) } else { (0.1 * period as f64).to_string() };
                let others = [Some(period), period.checked_sub(1), period.checked_sub(2), Some(period + 1)].map(at);
                rows.push(format!("u{unit},{time},{},{}\n", others.join(","), random.normal()));
            }
        }
        let file = |rows: &[String]| format!("unit,t,x,back1,back2,ahead,y\n{}", rows.concat());
        let options = ["--time=t", "--panel=unit", "--cov=hac"];
        let expected = json(&[&["ols", "y ~ back1 + back2 + I(log(ahead) - log(x))"], &options[..]].concat(), file(&rows));
        rows.sort_by_cached_key(|_| random.uniform(0.0, 1.0).to_bits());
        let found = json(&[&["ols", "y ~ lag(x, 1:2) + lead(diff(log(x)))"], &options[..]].concat(), file(&rows));
        for figure in ["estimate", "std_error"] {
            assert_holds(&column(&found, figure), &column(&expected, figure), 1e-9, figure);
        }
        for key in ["/n", "/lags", "/breusch_godfrey", "/residuals/durbin_watson"] {
            assert_holds(found.pointer(key).unwrap(), expected.pointer(key).unwrap(), 1e-9, key);
        }
    }
}

#[test]
fn predict_and_augment_take_lags_from_their_own_rows() {
    let fit = [
        "ols",
        "wage ~ lag(hours) + lag(firm) + diff(tenure)",
        "wages.csv",
        "--time=year",
        "--panel=worker",
        "--by=trained",
    ];
    let (model, _folder) = saved(&fit, "");
    let fitted = csv_rows(&text(&[&fit[..], &["--augment=-"]].concat(), ""));
    let mut lines: Vec<_> = include_str!("../../testdata/wages.csv").lines().collect();
    lines[1..].reverse();
    let predicted = csv_rows(&text(&["predict", &model], lines.join("\n").replace("\nw", "\nnew")));
    assert!(fitted[0]["fitted"].is_null() && fitted[1]["fitted"].is_number());
    for (predicted, fitted) in predicted.iter().rev().zip(&fitted) {
        assert_holds(&predicted["fit"], &fitted["fitted"], 1e-10, "fit");
    }
    // The step is the fit's, so two years apart is a gap.
    let apart = "worker,firm,year,trained,tenure,hours\na,f01,2020,1,1,40\na,f01,2022,1,3,40\n";
    assert!(csv_rows(&text(&["predict", &model], apart))[1]["fit"].is_null());
}

#[test]
fn trading_days_step_over_weekends_and_groups_keep_their_own_lags() {
    let days = "d,y\n2024-01-04,1\n2024-01-05,3\n2024-01-08,2\n2024-01-09,7\n2024-01-11,4\n";
    assert_eq!(json(&["ols", "y ~ lag(y)", "--time=d"], days)["n"], 4);
    let groups = "g,y\na,1\nb,50\na,2\nb,40\na,4\nb,30\na,8\nb,20\n";
    let lines = csv_rows(&text(&["ols", "y ~ lag(y)", "--by=g", "--format=csv"], groups));
    assert_holds(&json!([lines[1]["estimate"], lines[3]["estimate"]]), &json!([2, 1]), 1e-12, "slopes");
}

#[test]
fn an_order_that_is_in_doubt_is_refused() {
    let data = "d,x,y\n2024-01-03,1,1\n2024-01-01,2,3\n2024-01-02,5,2\n2024-01-04,3,7\n2024-01-04,4,4\n";
    assert_refused(&["ols", "y ~ d + lag(x)"], data, 1, &["line 3", "--time d"]);
    assert_refused(&["ols", "y ~ d", "--cov=hac"], data, 1, &["line 3", "--time d"]);
    assert_refused(&["ols", "y ~ x", "--time=d"], data, 1, &["line 5", "line 6", "2024-01-04", "--panel"]);
    assert_refused(&["ols", "y ~ lag(x, 1.5)"], data, 2, &["whole number"]);
    assert_refused(&["ols", "y ~ month(x)"], data, 1, &["--date-format"]);
}

#[test]
fn parts_of_dates_are_terms_conditions_effects_and_clusters() {
    let terms = column(&json(&["ols", "sales ~ quarter(date) + year(date)", "sales.csv"], ""), "term");
    assert_eq!(
        terms,
        json!(["Intercept", "quarter(date)[T.Q2]", "quarter(date)[T.Q3]", "quarter(date)[T.Q4]", "year(date)"])
    );
    assert_eq!(
        json(&["ols", "sales ~ adverts", "sales.csv", "--where=month(date) == \"Dec\" | month(date) < 3"], "")["n"],
        30
    );
    let absorbed = ["ols", "sales ~ adverts | month(date)", "sales.csv", "--cluster=year(date)"];
    assert_holds(&json(&absorbed, ""), &json!({"clusters": 10, "absorbed": [{"levels": 12}]}), 0.0, "counts");
    let fits = [&absorbed[..3], &["ols", "sales ~ adverts + month(date)", "sales.csv"]].map(|fit| {
        let (model, _folder) = saved(fit, "");
        number(&json(&["predict", &model, "--at=adverts=9,date=2031-03-31T23:30-05:00"], "")["fit"])
    });
    assert!((fits[0] - fits[1]).abs() < 1e-9);
}
