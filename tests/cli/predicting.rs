//! Saved models, `predict` and `--augment`.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::support::{
    TESTDATA, assert_holds, assert_refused, both, command, csv_rows, finish, json, number, saved, table, text,
};

struct Saved {
    _folder: tempfile::TempDir,
    path: String,
}

fn save(arguments: &[&str], input: &str) -> Saved {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json").display().to_string();
    text(&[arguments, &["--save", &path]].concat(), input);
    Saved { _folder: folder, path }
}

/// These files were written by released versions, and must never be rewritten.
#[test]
fn every_saved_model_of_every_version_still_predicts() {
    let mut models = 0;
    for entry in std::fs::read_dir(format!("{TESTDATA}/models")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "json") {
            let expected = csv_rows(&std::fs::read_to_string(path.with_extension("expected.csv")).unwrap());
            let own_rows = path.with_extension("rows.csv");
            let rows = if own_rows.exists() { own_rows.to_str().unwrap() } else { "models/rows.csv" };
            let found = csv_rows(&text(&["predict", path.to_str().unwrap(), rows], ""));
            assert_holds(&found.into(), &expected.into(), 1e-11, &path.display().to_string());
            models += 1;
        }
    }
    assert!(models >= 22);
}

#[test]
fn a_saved_model_gives_back_the_fit_bit_for_bit() {
    for arguments in [
        &["fwls", "y ~ scale(x) * g + store", "panel.csv"][..],
        &["rlm", "log(z) ~ poly(x, 3)", "panel.csv", "--by=g,h"],
    ] {
        let fitted = csv_rows(&text(&[arguments, &["--augment=-"]].concat(), ""));
        let predicted = csv_rows(&text(&["predict", &save(arguments, "").path, "panel.csv"], ""));
        assert!(
            fitted.len() == 600
                && fitted.iter().zip(&predicted).all(|(fitted, predicted)| fitted["fitted"] == predicted["fit"])
        );
    }
}

#[test]
fn the_error_of_a_prediction_is_that_of_the_same_hypothesis() {
    for covariance in ["--cov=nonrobust", "--cov=hc3", "--cov=hac", "--cluster=firm"] {
        let fit = ["ols", "y ~ x + z + store", "panel.csv", covariance];
        let tested = json(&[&fit[..], &["--hypothesis=Intercept + 3*x + 240*z + store[T.s05]"]].concat(), "");
        let tested = &tested["hypothesis"]["restrictions"][0];
        let expected = json!({"fit": tested["estimate"], "se_fit": tested["std_error"], "ci_low": tested["ci_low"]});
        assert_holds(
            &json(&["predict", &save(&fit, "").path, "--at=x=3,z=240,store=s05"], ""),
            &expected,
            1e-9,
            covariance,
        );
    }
}

#[test]
fn an_ill_conditioned_fit_predicts_as_its_well_conditioned_twin_does() {
    let [raw, centred] = ["y ~ poly(z, 6)", "y ~ poly(scale(z), 6)"]
        .map(|formula| json(&["predict", &save(&["ols", formula, "panel.csv"], "").path, "--at=z=251.3"], ""));
    assert_holds(&raw, &centred, 1e-6, "prediction");
}

#[test]
fn rows_stay_aligned_and_their_cells_unchanged() {
    let model = save(&["ols", "y ~ x + g", "panel.csv"], "");
    let (out, notes) = both(&["predict", &model.path], "fit;g;x\n007;a;1,5\n\"a;\"\"b\";zz;2\n;;\n=1;b;99\n");
    let starts: Vec<_> =
        out.lines().map(|line| line.trim_end_matches(|c: char| c.is_ascii_digit() || ",.-".contains(c))).collect();
    assert_eq!(
        starts,
        ["fit,g,x,fit_,se_fit,ci_low,ci_high,pi_low,pi_high", "007,a,\"1,5\"", "\"a;\"\"b\",zz", "", "=1,b"]
    );
    assert!(
        ["1 row with a missing input", "\"zz\" in g", "Outside the range of the fitted data: 1 row"]
            .iter()
            .all(|words| notes.contains(words)),
        "{notes}"
    );
}

#[test]
fn the_fit_settles_only_what_the_new_file_leaves_open() {
    let model = save(&["ols", "y ~ d"], "d,y\n13/01/1970,12\n01/02/1970,31\n01/03/1970,59\n");
    let fits = |rows: &str| {
        csv_rows(&text(&["predict", &model.path], rows))
            .iter()
            .map(|row| number(&row["fit"]).round())
            .collect::<Vec<_>>()
    };
    assert_eq!(fits("d\n02/01/1970\n"), [1.0]);
    assert_eq!(fits("d\n02/01/1970\n01/21/1970\n"), [31.0, 20.0]);
}

#[test]
fn prediction_starts_before_its_input_ends() {
    let model = save(&["ols", "y ~ x", "panel.csv"], "");
    let mut child = command(&["predict", &model.path]).spawn().unwrap();
    let (mut input, mut lines) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    input.write_all(b"x\n1\n").unwrap();
    assert!(lines.nth(1).unwrap().unwrap().starts_with("1,"));
    input.write_all(b"2\n").unwrap();
    assert!(lines.next().unwrap().unwrap().starts_with("2,"));
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_error_in_mid_stream_keeps_the_rows_before_it() {
    let model = save(&["ols", "y ~ x", "panel.csv"], "");
    let output = finish(command(&["predict", &model.path]), table("x", 200_000, |_| "1.25".to_owned()) + "oops\n");
    assert!(output.status.code() == Some(1) && output.stdout.len() > 1 << 20 && output.stdout.ends_with(b"\n"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("line 200002"));
}

#[test]
fn a_model_holds_no_labels_that_it_does_not_need() {
    let model = text(
        &["ols", "y ~ x + I(store == 's03')", "panel.csv", "--where=week != 'w1'", "--cluster=firm", "--save=-"],
        "",
    );
    assert!(model.contains("s03") && ["s04", "week", "firm"].iter().all(|data| !model.contains(data)), "{model}");
}

#[test]
fn a_damaged_foreign_or_newer_model_is_refused() {
    let model = text(&["fwls", "y ~ x + store", "panel.csv", "--save=-"], "");
    let edited = |place: &str, value: Value| {
        let mut model: Value = serde_json::from_str(&model).unwrap();
        *model.pointer_mut(place).unwrap() = value;
        model.to_string()
    };
    for (text, word) in [
        (model[..model.len() / 2].to_owned(), "damaged"),
        (edited("/fits/0/basis/width", json!(3)), "damaged"),
        (edited("/fits/0/design/terms/0/factors/0/variable", json!(9)), "damaged"),
        (edited("/fits/0/variance_model/fitted", Value::Null), "damaged"),
        (edited("/columns/2/labels", json!([])), "damaged"),
        (edited("/format_version", json!(3)), "newer"),
        (crate::support::text(&["ols", "y ~ x", "panel.csv", "--json"], ""), "not a csvreg model"),
    ] {
        assert_refused(&["predict", "-", "panel.csv"], text, 1, &[word]);
    }
}

#[test]
fn augment_keeps_the_rows_that_were_not_fitted() {
    let rows = csv_rows(&text(
        &["wls", "y ~ 1", "--weights=weight", "--where=y < 9", "--augment=-"],
        "y,weight\n1,1\n,1\n9,1\n5,0\n4,2\n",
    ));
    let expected = json!([{"fitted": 3, "leverage": 1.0 / 3.0}, {"fitted": null}, {"y": 9, "fitted": null}, {"fitted": null}, {"residual": 1, "weight_": 2}]);
    assert_holds(&rows.into(), &expected, 1e-12, "rows");
}

#[test]
fn a_collinear_fit_on_timestamps_determines_its_own_rows_and_no_others() {
    for (rows, start) in [(40, 1_700_000_000_000), (6000, 1_700_000_000)] {
        let data = table("y,wait,sent,received", rows, |row| {
            format!("{},{},{},{}", row % 11, row * 7 % 19, start + 997 * row, start + 997 * row + row * 7 % 19)
        });
        let (fit, model) = (json(&["ols", "y ~ ."], &data), save(&["ols", "y ~ ."], &data));
        assert!(crate::support::note(&fit, "collinear").unwrap().contains(": wait + sent."));
        let predicted = csv_rows(&text(&["predict", &model.path], format!("{data}0,5,{start},{}\n", start + 6)));
        assert_eq!(predicted.iter().position(|row| row["fit"].is_null()), Some(rows));
    }
}

#[test]
fn a_cell_without_rows_has_no_variance() {
    for method in ["--method=groups", "--method=ml"] {
        let model = save(&["fwls", "y ~ x", "panel.csv", method, "--variance=g:h", "--where=g != 'c' | h == 'no'"], "");
        let rows = csv_rows(&text(&["predict", &model.path, "--at=x=3,g=c,h=no", "--at=x=3,g=c,h=yes"], ""));
        assert!(rows[0]["pi_low"].is_number() && rows[1]["fit"].is_number() && rows[1]["pi_low"].is_null());
    }
}

#[test]
fn a_gross_outlier_is_studentized_by_the_other_rows() {
    // Without the last row, the mean is 2 and sigma is 1.
    let rows = csv_rows(&text(&["ols", "y ~ 1", "--augment=-"], "y\n1\n2\n3\n10000000002\n"));
    assert_holds(&rows[3]["student_residual"], &json!(1e10 / (4.0_f64 / 3.0).sqrt()), 1e-9, "outlier");
}

#[test]
fn a_file_is_read_ahead_for_what_its_last_line_settles() {
    let model = save(&["ols", "y ~ x"], "x,y\n0.5,0.5\n1.5,1.5\n4,4\n");
    let file = format!("{}.csv", model.path);
    std::fs::write(&file, table("x;id", 80_000, |_| "3.202;1".to_owned()) + "1.234,5;2\n").unwrap();
    assert_holds(&csv_rows(&text(&["predict", &model.path, &file], ""))[0]["fit"], &json!(3202), 1e-9, "first row");
}

#[test]
fn a_totals_row_is_left_out_or_named() {
    let model = save(&["ols", "y ~ x"], "x,y\n1,2\n2,5\n3,6\n4,9\n");
    let rows = |count: usize| {
        table("g,x,y", count, |row| format!("SD,{},2", row % 2)) + &format!("Total,{},{}\n", count / 2, 2 * count)
    };
    let short = format!("{}.csv", model.path);
    std::fs::write(&short, rows(6)).unwrap();
    let (out, notes) = both(&["predict", &model.path, &short], "");
    assert!(csv_rows(&out).len() == 6 && notes.contains("totals row") && notes.contains("on the 6 rows"), "{notes}");
    let long = finish(command(&["predict", &model.path]), rows(18_000));
    assert_eq!(long.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&long.stderr).contains("line 18002 (\"Total\")"));
    assert_eq!(csv_rows(&text(&["predict", &model.path, "--keep-totals"], rows(18_000))).len(), 18_001);
}

#[test]
fn each_typed_row_must_be_whole() {
    let model = save(&["ols", "price ~ size + age", "homes.csv"], "");
    assert_refused(&["predict", &model.path, "--at=size=90", "--at=age=3"], "", 1, &["needs age", "one whole row"]);
}

#[test]
fn one_group_s_failure_leaves_the_other_s_rows_alone() {
    let data = "g,x,y,w\na,1,2,-1\nb,1,2,0\nb,2,3,1\nb,3,7,1\nb,4,8,1\n";
    let rows = csv_rows(&text(&["wls", "y ~ x", "--weights=w", "--by=g", "--augment=-"], data));
    assert_eq!(rows.iter().map(|row| row["fitted"].is_null()).collect::<Vec<_>>(), [true, true, false, false, false]);
}

#[test]
fn a_sheet_padded_with_unnamed_columns_gets_short_distinct_keys() {
    let padding = ",".repeat(16_382);
    let row = json(&["predict", "models/v1-wls.json"], format!("x,store{padding}\n2,s01{padding}\n"));
    let keys = row.as_object().unwrap().keys();
    assert_eq!((keys.len(), keys.map(String::len).max()), (16_384 + 6, Some("pi_high".len())));
    assert_eq!(row["_16382"], "");
}

#[test]
fn a_saved_spline_gives_the_fitted_values_and_goes_on_straight_over_a_grid() {
    let formula = "price ~ ns(scale(size), 4) + sin(pi * age / 40)";
    let (model, _folder) = saved(&["ols", formula, "homes.csv"], "");
    let fitted = csv_rows(&text(&["ols", formula, "homes.csv", "--augment=-"], ""));
    let predicted = csv_rows(&text(&["predict", &model, "homes.csv"], ""));
    assert!(fitted.iter().zip(&predicted).all(|(a, b)| (number(&a["fitted"]) - number(&b["fit"])).abs() < 1e-9));
    let grid = csv_rows(&text(&["predict", &model, "--at=age=0.1:0.3:0.1,size=1000:3000:1000"], ""));
    assert_eq!((grid.len(), number(&grid[8]["age"]), number(&grid[8]["size"])), (9, 0.3, 3000.0));
    let [near, middle, far] = [0, 1, 2].map(|row| number(&grid[row]["fit"]));
    assert!((near + far - 2.0 * middle).abs() < 1e-9 * far.abs());
    assert_refused(&["predict", &model, "--at=age=1,size=3:1:1"], "", 2, &["first:last:step"]);
    assert_refused(&["ols", "y ~ ns(x, 3)"], "x,y\n0,1\n0,2\n0,3\n1,1\n2,5\n", 1, &["two knots"]);
    assert_eq!(number(&json(&["ols", "y ~ 0 + I(2 * pi)"], "pi,y\n1,4\n2,8\n")["coefficients"][0]["estimate"]), 2.0);
}
