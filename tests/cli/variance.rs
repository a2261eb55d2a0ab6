//! The chosen variance terms, observed errors, scores and calibration.

use serde_json::{Value, json};

use crate::support::{
    Random, assert_holds, assert_refused, both, csv_rows, json, json_lines, note, number, saved, table, text,
};

/// y = 1 + 10x + spread(z, g)·error, in so many samples of so many rows.
fn samples(
    random: &mut Random,
    count: usize,
    rows: usize,
    spread: fn(f64, f64) -> f64,
    error: fn(&mut Random) -> f64,
) -> String {
    table("sample,x,z,g,sd,y", count * rows, |row| {
        let [x, z, coin] = [(); 3].map(|()| random.uniform(0.0, 1.0));
        let sd = spread(z, coin.round());
        format!(
            "{},{x:.4},{z:.5},{},{sd:.4},{:.4}",
            row / rows,
            ["a", "b"][coin.round() as usize],
            1.0 + 10.0 * x + sd * error(random)
        )
    })
}

#[test]
fn default_fwls_names_terms_that_give_the_same_fit() {
    let data =
        samples(&mut Random(1), 1, 3000, |z, g| (2.0 * z + g).exp(), Random::normal).replacen(",z,", ",the z,", 1);
    let chosen = json(&["fwls", "y ~ x + `the z` + g"], &data);
    let terms = chosen["variance"]["terms"].as_str().unwrap();
    assert!(terms.ends_with("fitted() + `the z` + g") || terms.ends_with("fitted()) + `the z` + g"), "{terms}");
    assert!(note(&chosen, "variance_terms").unwrap().contains(terms));
    let given = json(&["fwls", "y ~ x + `the z` + g", "--variance", terms], &data);
    assert_eq!(given["coefficients"], chosen["coefficients"]);
    let compared = json(&["compare", "y ~ x + `the z` + g"], &data);
    assert_eq!(compared["fits"][5]["coefficients"], chosen["coefficients"]);
}

#[test]
fn a_rare_level_does_not_hide_the_spread_of_the_common_ones() {
    let data = samples(&mut Random(2), 1, 1000, |_, g| 1.0 + 3.0 * g, Random::normal) + "0,0.5,0.5,c,1,6\n";
    let (model, _folder) = saved(&["fwls", "y ~ x + g"], &data);
    let rows = csv_rows(&text(&["predict", &model, "--at=x=0.5,g=a", "--at=x=0.5,g=b", "--errors=normal"], ""));
    let [a, b] = [0, 1].map(|row| number(&rows[row]["pi_high"]) - number(&rows[row]["fit"]));
    assert!((3.5..4.5).contains(&(b / a)), "{a} and {b}");
}

#[test]
fn default_intervals_cover_on_both_sides_whatever_the_spread_follows() {
    let shapes: [fn(f64, f64) -> f64; 3] = [|z, _| 0.3 * (2.5 * z).exp(), |_, g| 0.3 + 0.9 * g, |z, _| 0.05 + 2.0 * z];
    let errors: [fn(&mut Random) -> f64; 3] = [Random::skewed, Random::skewed, Random::normal];
    let mut random = Random(3);
    for (spread, error) in shapes.into_iter().zip(errors) {
        let (model, _folder) =
            saved(&["fwls", "y ~ x + z + g", "--by=sample"], &samples(&mut random, 200, 200, spread, error));
        let mut rows = csv_rows(&text(&["predict", &model], samples(&mut random, 200, 150, spread, error)));
        rows.sort_by(|a, b| number(&a["sd"]).total_cmp(&number(&b["sd"])));
        let share = |rows: &[Value], low: &str, high: &str| {
            rows.iter().filter(|row| number(&row[high]) < number(&row[low])).count() as f64 / rows.len() as f64
        };
        let tails = |rows: &[Value]| [share(rows, "pi_low", "y"), share(rows, "y", "pi_high")];
        assert!(tails(&rows).iter().all(|tail| (0.017..0.034).contains(tail)), "{:?}", tails(&rows));
        for third in rows.chunks(rows.len() / 3) {
            assert!((0.025..0.075).contains(&tails(third).iter().sum::<f64>()), "{:?}", tails(third));
        }
    }
}

#[test]
fn observed_limits_are_order_statistics_of_the_standardized_residuals() {
    // With a constant alone, every leverage is 1/n, so a limit lies √((n + 1)/(n − 1)) times as far out as its row.
    let data = table("y", 199, |row| ((row + 1) * (row + 1)).to_string());
    let (model, _folder) = saved(&["ols", "y ~ 1"], &data);
    let row = json(&["predict", &model, "--errors=observed", "--quantile=0.99"], "y\n1\n");
    let mean = 200.0 * 399.0 / 6.0;
    let limit = |rank: f64| mean + (rank * rank - mean) * (200.0_f64 / 198.0).sqrt();
    assert_holds(&row, &json!({"pi_low": limit(5.0), "pi_high": limit(195.0), "q0.99": limit(198.0)}), 1e-9, "row");
    assert_refused(
        &["predict", &model, "--errors=observed", "--quantile=0.999"],
        "y\n1\n",
        1,
        &["999", "199", "--errors normal"],
    );
    assert!(both(&["predict", &model], "y\n1\n").1.contains("skewed"));
    assert_refused(
        &["predict", "models/v1-ols.json", "models/rows.csv", "--errors=observed"],
        "",
        1,
        &["no observed errors"],
    );
}

#[test]
fn a_saved_model_does_not_grow_with_its_rows() {
    let size =
        |rows| text(&["fwls", "y ~ x", "--save=-"], samples(&mut Random(4), 1, rows, |_, _| 1.0, Random::skewed)).len();
    assert!(size(50_000) < size(5000) + 1000);
}

#[test]
fn a_one_sided_limit_is_the_end_of_the_matching_interval() {
    for command in ["ols", "bayes"] {
        let (model, _folder) = saved(&[command, "log(price) ~ size", "homes.csv"], "");
        let row =
            json(&["predict", &model, "--at=size=90", "--level=0.9", "--quantile=0.95,0.05", "--original-scale"], "");
        assert_holds(&row, &json!({"q0.05": row["pi_low"], "q0.95": row["pi_high"]}), 1e-12, command);
    }
}

#[test]
fn predict_says_when_it_holds_the_variance() {
    let (model, _folder) = saved(&["fwls", "price ~ size", "homes.csv", "--variance=fitted()"], "");
    assert!(both(&["predict", &model, "--at=size=900"], "").1.contains("variance stops following"));
    assert!(!both(&["predict", &model, "--at=size=90"], "").1.contains("variance stops following"));
}

#[test]
fn scores_are_given_for_each_group_and_overall() {
    let (model, _folder) = saved(&["ols", "y ~ 1", "--by=g"], "g,y\na,0\na,1\na,2\nb,9\nb,10\nb,11\n");
    let new = "g,y\na,0\na,100\nb,13\nb,\n";
    let expected = json!([
        {"group": {"g": "a"}, "n": 2, "mae": 50, "bias": -49, "coverage": 0.5, "below": 0, "above": 0.5},
        {"group": {"g": "b"}, "n": 1, "rmse": 3, "coverage": 1},
        {"n": 3, "rmse": (9811.0_f64 / 3.0).sqrt(), "q0.5": 1.0 / 3.0},
    ]);
    assert_holds(
        &json_lines(&["predict", &model, "--score", "--quantile=0.5"], new).into(),
        &expected,
        1e-12,
        "scores",
    );
    assert_eq!(csv_rows(&text(&["predict", &model, "--score"], new))[2]["g"], Value::Null);
    assert_refused(&["predict", &model, "--score"], "g\na\n", 1, &["y"]);
}

#[test]
fn an_inverse_is_where_the_fit_and_its_band_meet_the_response() {
    let fits: [&[&str]; 3] = [
        &["wls", "price ~ size + district", "--sd=size"],
        &["fwls", "price ~ poly(size, 2) + district"],
        &["ols", "log(price) ~ log(size) + district"],
    ];
    for fit in fits {
        let (model, _folder) = saved(&[fit, &["homes.csv"]].concat(), "");
        let read = json(&["predict", &model, "--inverse=size", "--at=price=400,district=hills"], "");
        let response = if fit[1].starts_with("log") { 400_f64.ln() } else { 400.0 };
        for (inverse, forward) in [("inverse", "fit"), ("inverse_low", "pi_high"), ("inverse_high", "pi_low")] {
            let row = json(&["predict", &model, &format!("--at=size={},district=hills", read[inverse])], "");
            assert_holds(&row[forward], &json!(response), 1e-12, inverse);
        }
    }
}

#[test]
fn an_inverse_that_the_curve_does_not_settle_is_empty() {
    let parabola = |from: i32| {
        table("x,y", 11, |row| format!("{},{}", from + row as i32, (from + row as i32).pow(2) + row as i32 % 2))
    };
    let read = |data: &str, formula: &str, response: &str| {
        let (model, _folder) = saved(&["ols", formula], data);
        let (out, notes) = both(&["predict", &model, "--inverse=x", &format!("--at=y={response}")], "");
        (csv_rows(&out).remove(0), notes)
    };
    let (row, _) = read(&parabola(1), "y ~ x + x^2", "25.5");
    assert_holds(&row["inverse"], &json!(5), 0.01, "the root in the fitted range");
    for (from, response, cause) in [(-5, "9", "several"), (-5, "-9", "never")] {
        let (row, notes) = read(&parabola(from), "y ~ x + x^2", response);
        assert!(row["inverse"].is_null() && notes.contains(cause), "{notes}");
    }
    let (row, notes) = read("x,y\n1,1\n2,3\n3,0\n4,3\n", "y ~ x", "2");
    assert!(row["inverse"].is_number() && row["inverse_high"].is_null() && notes.contains("unbounded"));
    let (row, _) = read("x,y\n2024-01-01,0\n2024-01-02,1\n2024-01-04,3\n", "y ~ x", "31");
    assert_eq!(row["inverse"], "2024-02-01");
}
