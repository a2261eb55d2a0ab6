//! What `predict` is asked for, checked against the model: the columns that it needs, and those that it adds.

use std::collections::BTreeSet;

use super::{Limits, LoadedModel, Predictions};
use crate::diagnostic::{Error, Result, some_of};
use crate::fit::Family;
use crate::formula::{Inverse, Node};
use crate::source::fold_name;

const OF_ONE_FIT: [&str; 6] = ["fit", "se_fit", "ci_low", "ci_high", "pi_low", "pi_high"];
const ORIGINAL_MEAN: &str = "mean";
const OF_INVERSE: [&str; 3] = ["inverse", "inverse_low", "inverse_high"];

/// The options of `predict` that bear on its answers.
pub struct PredictOptions {
    pub limits: Limits,
    pub original_scale: bool,
    pub scores: bool,
    /// The column to read backwards.
    pub inverse: Option<String>,
}

/// Options that the model can follow.
pub struct Plan {
    pub(super) limits: Limits,
    pub(super) original_scale: Option<Inverse>,
    pub(super) inverse: Option<usize>,
    /// The columns without which a row has no answer.
    pub required: BTreeSet<usize>,
    /// False for several quantiles, of which none is the fit.
    pub(super) has_one_fit: bool,
    /// Whether the fit is a probability.
    pub(super) has_log_loss: bool,
    /// "q0.9", and so on.
    pub(super) quantile_names: Vec<String>,
}

impl Plan {
    /// It is an error if `model` cannot give what `options` ask.
    pub fn new(model: &LoadedModel, options: PredictOptions) -> Result<Self> {
        for (key, predictor) in &model.groups.items {
            options.limits.check(predictor).map_err(|error| match &key[..] {
                [] => error,
                _ => error.because(&format!("for {}", model.group_title(key))),
            })?;
        }
        let fit = model.any_fit();
        let response = &fit.response.variable;
        let has_one_fit = fit.quantile_fits.len() <= 1;
        let inverse = options.inverse.map(|name| numeric_input(model, &name)).transpose()?;
        if inverse.is_some() && !has_one_fit {
            return Err(Error::usage("--inverse reads one curve backwards, and this model has several quantiles")
                .help("fit and save one --quantile"));
        }
        if options.original_scale && fit.family.is_some() {
            return Err(Error::usage("a glm model predicts on the scale of its response already")
                .help("leave out --original-scale"));
        }
        let mut required = model.input_columns();
        if options.scores || inverse.is_some() {
            required.extend(fit.response.columns());
        }
        required.retain(|&column| Some(column) != inverse);
        let quantiles = fit.quantile_fits.iter().map(|fit| &fit.quantile).chain(&options.limits.quantiles);
        Ok(Self {
            original_scale: options.original_scale.then(|| inverse_of(&response.node)).transpose()?,
            quantile_names: quantiles.map(|quantile| format!("q{quantile}")).collect(),
            limits: options.limits,
            inverse,
            required,
            has_one_fit,
            has_log_loss: fit.family.is_some_and(Family::is_binomial),
        })
    }

    /// The names of the columns that are added to each row.
    pub(super) fn added(&self) -> Vec<&str> {
        if self.inverse.is_some() {
            return OF_INVERSE.into();
        }
        self.chosen(OF_ONE_FIT, ORIGINAL_MEAN, self.quantile_names.iter().map(String::as_str))
    }

    /// The values of those columns, unless the fit is read backwards.
    pub(super) fn answers<'a>(&self, predictions: &'a Predictions) -> Vec<&'a Vec<f64>> {
        let Predictions { fit, se_fit, mean: [ci_low, ci_high], new_row: [pi_low, pi_high], .. } = predictions;
        let of_one_fit = [fit, se_fit, ci_low, ci_high, pi_low, pi_high];
        self.chosen(of_one_fit, &predictions.original_mean, predictions.quantiles.iter())
    }

    fn chosen<T>(&self, of_one_fit: [T; 6], original_mean: T, quantiles: impl Iterator<Item = T>) -> Vec<T> {
        let original_mean = self.original_scale.map(|_| original_mean);
        of_one_fit.into_iter().chain(original_mean).filter(|_| self.has_one_fit).chain(quantiles).collect()
    }
}

/// The column called `name`, which the terms must use as a number.
fn numeric_input(model: &LoadedModel, name: &str) -> Result<usize> {
    let name_of = |column: usize| model.schema.columns[column].title();
    let is_in_every_fit = |column: &usize| model.groups.items.iter().all(|(_, fit)| fit.range_of(*column).is_some());
    let numeric: Vec<_> = model.input_columns().into_iter().filter(is_in_every_fit).collect();
    let found = numeric.iter().copied().find(|&column| fold_name(&name_of(column)) == fold_name(name));
    found.ok_or_else(|| {
        let error = Error::data(format!("--inverse {name} does not name a number that the model's terms use"));
        match some_of(numeric.iter().map(|&column| name_of(column)), 8) {
            none if none.is_empty() => error,
            names => error.help(format!("it can solve for {names}")),
        }
    })
}

/// What `--original-scale` undoes.
fn inverse_of(response: &Node) -> Result<Inverse> {
    response.as_math().and_then(|(math, _)| math.inverse()).ok_or_else(|| {
        Error::data(format!("--original-scale undoes a log or a square root, but the response is {response}"))
            .help("leave the option out")
    })
}

/// The JSON Schema of one row.
pub fn prediction_schema() -> schemars::Schema {
    let figures = format!("^({}|{ORIGINAL_MEAN}|q0\\.[0-9]+)_+$|^q0\\.[0-9]+$", OF_ONE_FIT.join("|"));
    let inverses = format!("^({})_*$", OF_INVERSE.join("|"));
    let figure = serde_json::json!({"type": ["number", "null"]});
    let named = OF_ONE_FIT.iter().chain([&ORIGINAL_MEAN]).map(|&name| (name.to_owned(), figure.clone()));
    schemars::json_schema!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": "The input's cells, then the prediction. Cells of the model's number columns are numbers or null, and others are text. \
            mean comes with --original-scale, and q0.9 and the like with --quantile or quantreg. Several quantiles, and --inverse, \
            add only their own keys. A name that the input already has gains a closing _.",
        "type": "object",
        "patternProperties": {figures: figure, inverses: {"type": ["number", "string", "null"]}},
        "properties": named.collect::<serde_json::Map<_, _>>(),
        "additionalProperties": {"type": ["string", "number", "null"]},
    })
}
