//! Posteriors against their closed forms.

use serde_json::json;

use crate::support::{assert_holds, assert_refused, csv_rows, json, note, number, table, text};

#[test]
fn flat_priors_give_a_t_posterior_about_the_weighted_fit() {
    let (fit, posterior) = (
        json(&["wls", "y ~ x", "cone.csv", "--sd=x"], ""),
        json(&["bayes", "y ~ x", "cone.csv", "--sd=x", "--draws=5000"], ""),
    );
    // Flat on sigma, the posterior has one degree of freedom fewer than the fit.
    let df = number(&fit["df_resid"]);
    for place in 0..2 {
        let (exact, sampled) = (&fit["coefficients"][place], &posterior["parameters"][place]);
        assert!((number(&sampled["mean"]) - number(&exact["estimate"])).abs() < 4.0 * number(&sampled["se_mean"]));
        assert_holds(&sampled["sd"], &json!(number(&exact["std_error"]) * (df / (df - 3.0)).sqrt()), 0.025, "sd");
    }
    assert_eq!(posterior["divergences"], 0);
}

#[test]
fn an_exponential_prior_keeps_a_coefficient_positive() {
    // With sigma pinned at 1, the mean's posterior is a normal about −2.25 with sd 0.5, cut off at zero.
    let priors = ["--prior=Intercept=exponential(1)", "--prior=sigma=normal(1,0.0001)", "--draws=5000"];
    let posterior = json(&[&["bayes", "y ~ 1"], &priors[..]].concat(), "y\n-1\n-3\n-2.5\n-1.5\n");
    assert_holds(
        &posterior,
        &json!({"divergences": 0, "parameters": [{"mean": 0.10216}, {"mean": 1}]}),
        0.04,
        "posterior",
    );
}

#[test]
fn posterior_predictions_follow_the_variance_model() {
    let [sampled, likeliest] = ["bayes", "fwls"].map(|command| {
        let model = text(&[command, "y ~ x", "panel.csv", "--variance=log(x)", "--save=-"], "");
        csv_rows(&text(&["predict", "-", "--at=x=1.5", "--at=x=9"], model))
    });
    for (sampled, likeliest) in sampled.iter().zip(&likeliest) {
        let width = |row: &serde_json::Value| json!(number(&row["pi_high"]) - number(&row["pi_low"]));
        assert_holds(&width(sampled), &width(likeliest), 0.03, "width");
        assert_holds(&sampled["fit"], &likeliest["fit"], 0.002, "fit");
    }
}

#[test]
fn saved_draws_are_those_that_were_summarised() {
    let arguments = ["bayes", "y ~ x", "cone.csv", "--chains=2", "--draws=50"];
    let (draws, report) = (csv_rows(&text(&[&arguments[..], &["--save-draws=-"]].concat(), "")), json(&arguments, ""));
    assert_holds(&draws[99], &json!({".chain": 2, ".iteration": 50, ".draw": 100}), 0.0, "last draw");
    assert_holds(
        &json!(draws.iter().map(|draw| number(&draw["sigma"])).sum::<f64>() / 100.0),
        &report["parameters"][2]["mean"],
        1e-12,
        "mean",
    );
    assert!(note(&report, "low_ess").unwrap().contains("--draws"));
}

#[test]
fn an_improper_posterior_is_refused_with_its_cause() {
    assert_refused(&["bayes", "y ~ x + x2", "ten.csv"], "", 1, &["improper", "x2 is a combination"]);
    assert_refused(&["bayes", "x2 ~ x", "ten.csv"], "", 1, &["improper", "exactly"]);
    assert_refused(&["bayes", "y ~ x"], "x,y\n1,1\n2,3\n3,4\n", 1, &["improper", "one more row"]);
    assert_refused(&["bayes", "y ~ x", "ten.csv", "--variance=d"], "", 1, &["improper"]);
}

/// The posterior mean of the slope under flat priors on the rest, by quadrature of prior · RSS^(1 − n/2).
fn slope_by_quadrature(rows: &[(f64, f64)], log_prior: fn(f64) -> f64) -> f64 {
    let log_density = |slope: f64| {
        let mean = rows.iter().map(|(x, y)| y - slope * x).sum::<f64>() / rows.len() as f64;
        log_prior(slope)
            + (1.0 - rows.len() as f64 / 2.0)
                * rows.iter().map(|(x, y)| (y - slope * x - mean).powi(2)).sum::<f64>().ln()
    };
    let grid =
        (-10_000..30_000).map(|step| (f64::from(step) + 0.5) * 1e-4).map(|slope| (slope, log_density(slope).exp()));
    grid.clone().map(|(slope, density)| slope * density).sum::<f64>() / grid.map(|point| point.1).sum::<f64>()
}

#[test]
fn a_prior_that_conflicts_with_the_data_finds_the_true_mode() {
    let rows: Vec<_> = (1..=40).map(f64::from).map(|x| (x, 2.0 * x + (7.0 * x).sin())).collect();
    let data = crate::support::table("x,y", rows.len(), |row| format!("{},{}", rows[row].0, rows[row].1));
    for (prior, log_prior) in [
        ("x=normal(0,0.1)", (|slope| -50.0 * slope * slope) as fn(f64) -> f64),
        ("x=normal(0,0.5)", |slope| -2.0 * slope * slope),
        ("x=exponential(100)", |slope| if slope > 0.0 { -100.0 * slope } else { f64::NEG_INFINITY }),
    ] {
        let slope = &json(&["bayes", "y ~ x", "--prior", prior], &data)["parameters"][1];
        assert!(
            (number(&slope["mean"]) - slope_by_quadrature(&rows, log_prior)).abs() < 0.1 * number(&slope["sd"]),
            "{prior}: {slope}"
        );
    }
}

#[test]
fn a_column_called_sigma_is_kept_apart_from_the_parameter() {
    let data = table("sigma,y", 40, |row| format!("{row},{}", 10 * row + row % 3));
    let draws = csv_rows(&text(&["bayes", "y ~ sigma", "--save-draws=-", "--prior=sigma=normal(5,0.01)"], data));
    assert_holds(&draws[0], &json!({"`sigma`": 10, "sigma": 5}), 0.05, "draw");
}

#[test]
fn the_explanation_agrees_with_the_warnings_and_the_table_has_the_level() {
    let out = text(&["bayes", "y ~ x", "cone.csv", "--draws=50", "--explain", "--level=0.8"], "");
    assert!(
        out.contains("effective sample size is under") && out.contains("Follow the notes") && out.contains("[10%"),
        "{out}"
    );
}
