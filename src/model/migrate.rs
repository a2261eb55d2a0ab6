//! Opens the saved models of earlier releases.
//!
//! Version 1 took a shift off each whole dense column, where version 2 centres the numbers within it. A migrated
//! model keeps those shifts, so that it predicts with the very same arithmetic.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{LoadedModel, Predictor, SavedModel};
use crate::design::Matrix;
use crate::diagnostic::{Error, Result};
use crate::numeric::Dependency;
use crate::source::without_closing_zeros;

/// The shift of each dense column, in the mean and in the variance model.
struct Shifts {
    mean: Vec<f64>,
    variance: Vec<f64>,
}

/// The error says what is wrong with the model.
pub fn from_version_1(bytes: &[u8]) -> Result<LoadedModel> {
    let malformed = |error: serde_json::Error| Error::data(error.to_string());
    let mismatch = || Error::data("a fit is not of the form that version 1 has");
    let mut saved: Value = serde_json::from_slice(bytes).map_err(malformed)?;
    trim_compared_labels(&mut saved);
    let fits = saved.get_mut("fits").and_then(Value::as_array_mut).ok_or_else(mismatch)?;
    let shifts: Vec<_> = fits.iter_mut().map(rewrite_fit).collect::<Option<_>>().ok_or_else(mismatch)?;
    let mut model = SavedModel::deserialize(saved).map_err(malformed)?.restore()?;
    for ((_, predictor), shifts) in model.groups.items.iter_mut().zip(shifts) {
        apply(predictor, shifts).ok_or_else(mismatch)?;
    }
    Ok(LoadedModel { trims_label_zeros: true, ..model })
}

/// Version 1 read the label 1.10 as 1.1, also where an expression compared with it.
fn trim_compared_labels(value: &mut Value) {
    if let Some(Value::String(expression)) = value.get_mut("expression") {
        let trim = |(place, part): (usize, &str)| {
            if place % 2 == 1 { without_closing_zeros(part.to_owned()) } else { part.to_owned() }
        };
        *expression = expression.split('"').enumerate().map(trim).collect::<Vec<_>>().join("\"");
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(trim_compared_labels),
        Value::Object(entries) => entries.values_mut().for_each(trim_compared_labels),
        _ => {}
    }
}

/// Gives a fit the keys of version 2, and returns its shifts.
fn rewrite_fit(fit: &mut Value) -> Option<Shifts> {
    let basis = fit.get("basis")?;
    fit["basis"] =
        json!({"level_scales": basis.get("lead")?, "width": basis.get("width")?, "rows": basis.get("rows")?});
    fit["response_centre"] = fit.get("response_shift")?.clone();
    if let Some(sandwich) = fit.pointer_mut("/covariance/sandwich") {
        let undetermined = sandwich.get("undetermined").and_then(meat);
        let noise = sandwich.get("floor")?.as_f64()?.sqrt();
        *sandwich =
            json!({"meat": meat(sandwich.get("middle")?)?, "factor": 1, "noise": noise, "undetermined": undetermined});
    }
    let variance = match fit.get_mut("variance_model").filter(|model| !model.is_null()) {
        Some(model) => rewrite_regression(model)?,
        None => Vec::new(),
    };
    Some(Shifts { mean: rewrite_regression(fit)?, variance })
}

fn meat(arrow: &Value) -> Option<Value> {
    let [width, diagonal, border, corner] = ["width", "lead", "cross", "rest"].map(|key| arrow.get(key));
    Some(json!({"doubles": {"width": width?, "diagonal": diagonal?, "border": border?, "corner": corner?}}))
}

/// Rewrites the design and dependencies of a mean or variance model, and returns its shifts.
fn rewrite_regression(regression: &mut Value) -> Option<Vec<f64>> {
    for term in regression.pointer_mut("/design/terms")?.as_array_mut()? {
        let is_sparse = term.get("storage")? != "dense";
        term["sparse"] = json!(is_sparse);
        term["centres"] = json!([]);
    }
    for dependency in regression.get_mut("dependencies")?.as_array_mut()? {
        let mut weights = dependency.get("parts")?.as_array()?.clone();
        weights.push(json!([dependency.get("column")?, -1]));
        *dependency = json!({"weights": weights, "offset": 0});
    }
    Vec::deserialize(regression.pointer("/design/shifts")?).ok()
}

fn apply(predictor: &mut Predictor, shifts: Shifts) -> Option<()> {
    shift(&mut predictor.matrix, shifts.mean, &mut predictor.dependencies)?;
    match &mut predictor.weighting.model {
        Some(model) => shift(&mut model.matrix, shifts.variance, &mut model.dependencies),
        None => Some(()),
    }
}

/// Gives `matrix` its `shifts`, and its dependencies the rounding that those bring. `None` if they do not fit it.
fn shift(matrix: &mut Arc<Matrix>, shifts: Vec<f64>, dependencies: &mut [Dependency]) -> Option<()> {
    let dense = &matrix.layout.dense;
    if shifts.len() != dense.len() {
        return None;
    }
    let shift_of = |column: usize| dense.binary_search(&column).map_or(0.0, |index| shifts[index]);
    for dependency in dependencies {
        dependency.offset = dependency.weights.iter().map(|&(column, weight)| (weight * shift_of(column)).abs()).sum();
    }
    Arc::make_mut(matrix).shifts = shifts;
    Some(())
}
