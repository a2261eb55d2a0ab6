//! Statistical promises, each over many seeded samples. `--by` fits all the samples in one run.

use serde_json::Value;

use crate::support::{Random, csv_rows, json_lines, number, table, text};

const SAMPLES: usize = 2000;

/// y = 1 + 5·Σx + spread(x₁)·e
fn samples(rows: usize, predictors: usize, spread: fn(f64) -> f64) -> String {
    let (mut random, names) = (Random(11), (1..=predictors).map(|index| format!(",x{index}")).collect::<String>());
    table(&format!("sample,y{names}"), SAMPLES * rows, |row| {
        let xs: Vec<_> = (0..predictors).map(|_| (random.uniform(0.01, 1.0) * 1e4).round() / 1e4).collect();
        let y = 1.0 + 5.0 * xs.iter().sum::<f64>() + spread(xs[0]) * random.normal();
        format!("{},{y:.5}{}", row / rows, xs.iter().map(|x| format!(",{x}")).collect::<String>())
    })
}

fn slopes(command: &str, data: &str) -> Vec<Value> {
    let mut rows = csv_rows(&text(&[command, "y ~ .", "--by=sample", "--format=csv"], data));
    rows.retain(|row| row["term"] == "x1");
    assert_eq!(rows.len(), SAMPLES, "every sample has a fit");
    rows
}

fn share(items: &[Value], holds: impl Fn(&Value) -> bool) -> f64 {
    items.iter().filter(|item| holds(item)).count() as f64 / items.len() as f64
}

#[test]
fn bptest_rejects_one_time_in_twenty_under_constant_variance() {
    let rejections = |spread| {
        share(&json_lines(&["bptest", "y ~ .", "--by=sample"], samples(100, 2, spread)), |test| {
            number(&test["p_value"]) < 0.05
        })
    };
    let (size, power) = (rejections(|_| 1.0), rejections(|x| x));
    println!("size {size}, power {power}");
    assert!((0.035..0.065).contains(&size) && power > 0.95);
}

#[test]
fn fwls_intervals_cover() {
    for (rows, predictors) in [(100, 1), (32, 3), (100, 10)] {
        for (shape, spread) in [("constant", (|_| 1.0) as fn(f64) -> f64), ("cone", |x| x)] {
            let coverage = share(&slopes("fwls", &samples(rows, predictors, spread)), |slope| {
                (number(&slope["ci_low"])..number(&slope["ci_high"])).contains(&5.0)
            });
            println!("{rows} rows, {predictors} predictors, {shape}: {coverage}");
            assert!((0.91..=0.98).contains(&coverage));
        }
    }
}

#[test]
fn fwls_is_far_more_precise_than_ols_on_a_cone() {
    let data = samples(100, 1, |x| x);
    let [fwls, ols] = ["fwls", "ols"].map(|command| {
        slopes(command, &data).iter().map(|slope| (number(&slope["estimate"]) - 5.0).powi(2)).sum::<f64>()
    });
    println!("ratio of mean squared errors {}", fwls / ols);
    assert!(fwls < 0.6 * ols);
}

#[test]
fn prediction_intervals_cover_along_the_whole_cone() {
    let (mut random, folder) = (Random(5), tempfile::tempdir().unwrap());
    let mut cone = |rows| {
        table("x,y", rows, |_| {
            let x = random.uniform(1.0, 100.0);
            format!("{x},{}", 100.0 + 100.0 * x + 30.0 * x * random.normal())
        })
    };
    let model = folder.path().join("model.json").display().to_string();
    text(&["fwls", "y ~ x", "--save", &model], cone(4000));
    let rows = csv_rows(&text(&["predict", &model], cone(30_000)));
    for third in [1.0..34.0, 34.0..67.0, 67.0..100.0] {
        let own: Vec<_> = rows.iter().filter(|row| third.contains(&number(&row["x"]))).cloned().collect();
        let coverage =
            share(&own, |row| (number(&row["pi_low"])..number(&row["pi_high"])).contains(&number(&row["y"])));
        println!("x in {third:?}: {coverage}");
        assert!((0.93..=0.97).contains(&coverage));
    }
}
