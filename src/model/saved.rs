//! The saved model: versioned JSON that holds no rows and gives back every bit.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::effects::SavedEffects;
use super::{ObservedErrors, Predictor, QuantileFit};
use crate::design::{Clock, Matrix, MatrixSpec, Response, Step, Study, Variable, VariableSpec, WeightKind, Weights};
use crate::fit::{Family, Link, Pilot, VarianceModel};
use crate::inference::Covariance;
use crate::numeric::{Basis, Dependency, Extent};
use crate::table::{Column, Kind, Mode, Schema, Spelling};

pub(super) const FORMAT: &str = "csvreg model";
pub(super) const VERSION: u64 = 2;

/// What `--save` writes and `predict` reads.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SavedModel {
    /// Always "csvreg model".
    format: String,
    format_version: u64,
    /// The command that made it.
    model: String,
    formula: String,
    /// The coverage that `predict` uses unless told otherwise.
    pub(super) level: f64,
    pub(super) columns: Vec<SavedColumn>,
    /// The columns of `--by`, as places among `columns`.
    pub(super) by: Vec<usize>,
    pub(super) weights: Option<SavedWeights>,
    /// If any column is shifted: those that order the rows, as places among `columns`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) clock: Option<Clock>,
    /// One for each group that could be fitted.
    pub(super) fits: Vec<SavedFit>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct SavedColumn {
    pub(super) name: String,
    pub(super) mode: Mode,
    /// How many steps back in time it is taken.
    #[serde(default)]
    pub(super) shift: i32,
    pub(super) kind: Kind,
    /// Those that the model refers to, in code-point order.
    pub(super) labels: Vec<String>,
    pub(super) unit: Option<String>,
    pub(super) spelling: Spelling,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct SavedWeights {
    pub(super) kind: WeightKind,
    pub(super) expression: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct SavedFit {
    /// A label for each column of `by`.
    pub(super) group: Vec<String>,
    pub(super) n: usize,
    /// For people and other programs: each coefficient's label and estimate, with 0 for one left out.
    terms: Vec<String>,
    pub(super) estimates: Vec<f64>,
    pub(super) response: VariableSpec,
    pub(super) response_centre: f64,
    /// For glm. The coefficients and covariance are then on the scale of its link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) family: Option<Family>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trials: Option<String>,
    pub(super) design: MatrixSpec,
    /// For the centred columns and response.
    pub(super) coefficients: Vec<f64>,
    /// W, which makes the weighted, centred columns orthonormal.
    pub(super) basis: Basis,
    /// V, such that the covariance of `coefficients` is W V Wᵀ.
    pub(super) covariance: Covariance,
    /// Null for normal quantiles.
    pub(super) df: Option<f64>,
    /// The error variance of a row of weight 1.
    pub(super) variance: Option<f64>,
    pub(super) variance_model: Option<SavedVariance>,
    pub(super) dependencies: Vec<Dependency>,
    /// The fitted range of each numeric column, by its place among `columns`.
    pub(super) ranges: Vec<(usize, Extent)>,
    /// For each centred column of the mean, then of the log variance, posterior draws of its coefficient.
    pub(super) draws: Option<Vec<Vec<f64>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) absorbed: Option<SavedEffects>,
    /// If any column is shifted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) step: Option<Step>,
    /// For `predict --errors observed`.
    pub(super) observed_errors: Option<ObservedErrors>,
    /// For quantreg: each quantile's coefficients, in ascending order. The other keys are those of the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) quantiles: Vec<QuantileFit>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct SavedVariance {
    pub(super) design: MatrixSpec,
    pub(super) coefficients: Vec<f64>,
    pub(super) link: Link,
    pub(super) dependencies: Vec<Dependency>,
    /// The OLS fit that `fitted()` stands for.
    pub(super) fitted: Option<Pilot>,
}

impl SavedModel {
    /// `fits` has each group's places among the labels of `study.by`.
    pub fn new(study: &Study, model: &str, level: f64, fits: &[(&[usize], &Predictor)]) -> Self {
        let used = UsedColumns::of(study, fits);
        let mut columns = Vec::new();
        for (column, labels) in study.table.schema.columns.iter().zip(&used.labels) {
            if let Some(labels) = labels {
                columns.push(SavedColumn::new(column, labels));
            }
        }
        Self {
            format: FORMAT.to_owned(),
            format_version: VERSION,
            model: model.to_owned(),
            formula: study.specification.formula.clone(),
            level,
            columns,
            by: study.by.iter().map(|&column| used.place_of(column)).collect(),
            weights: study.specification.weights.as_deref().map(SavedWeights::new),
            clock: used.clock.map(|clock| Clock {
                time: clock.time.map(|column| used.place_of(column)),
                panel: clock.panel.map(|column| used.place_of(column)),
            }),
            fits: fits.iter().map(|(key, predictor)| SavedFit::new(study, key, predictor, &used)).collect(),
        }
    }
}

impl SavedColumn {
    fn new(column: &Column, used_labels: &BTreeSet<&str>) -> Self {
        let labels = if column.kind == Kind::Boolean {
            column.labels.clone()
        } else {
            used_labels.iter().map(|&label| label.to_owned()).collect()
        };
        Self {
            name: column.name.clone(),
            mode: column.mode,
            shift: column.shift,
            kind: column.kind,
            labels,
            unit: column.unit.clone(),
            spelling: column.spelling,
        }
    }
}

impl SavedWeights {
    fn new(weights: &Weights) -> Self {
        Self { kind: weights.kind, expression: weights.expression.node.to_string() }
    }
}

impl SavedFit {
    fn new(study: &Study, key: &[usize], predictor: &Predictor, used: &UsedColumns) -> Self {
        let schema = &study.table.schema;
        let group = key.iter().zip(&study.by).map(|(&label, &column)| schema.columns[column].labels[label].clone());
        let if_finite = |figure: f64| figure.is_finite().then_some(figure);
        Self {
            group: group.collect(),
            n: predictor.rows,
            terms: predictor.matrix.labels(schema),
            estimates: predictor.estimates.clone(),
            response: predictor.response.variable.spec(&predictor.response.frozen, schema),
            response_centre: predictor.response.centre,
            family: predictor.family,
            trials: predictor.response.trials.as_ref().map(|trials| trials.expression.node.to_string()),
            design: predictor.matrix.spec(schema),
            coefficients: predictor.coefficients.clone(),
            basis: predictor.basis.clone(),
            covariance: predictor.covariance.clone(),
            df: if_finite(predictor.df),
            variance: if_finite(predictor.variance),
            variance_model: predictor.weighting.model.as_ref().map(|model| SavedVariance::new(model, schema)),
            dependencies: predictor.dependencies.clone(),
            ranges: predictor.ranges.iter().map(|&(column, range)| (used.place_of(column), range)).collect(),
            draws: predictor.simulation.as_ref().map(|simulation| simulation.draws.clone()),
            absorbed: predictor.effects.as_ref().map(|effects| effects.save(schema)),
            step: study.shifted.as_ref().and_then(|shifted| shifted.steps.get(key).copied()),
            observed_errors: predictor.observed.clone(),
            quantiles: predictor.quantile_fits.clone(),
        }
    }
}

impl SavedVariance {
    fn new(model: &VarianceModel, schema: &Schema) -> Self {
        Self {
            design: model.matrix.spec(schema),
            coefficients: model.coefficients.clone(),
            link: model.link,
            dependencies: model.dependencies.clone(),
            fitted: model.pilot.as_deref().cloned(),
        }
    }
}

/// The columns that predicting uses, and the labels that the model refers to. No others are saved: they
/// would be data.
struct UsedColumns<'a> {
    /// For each column of the table; `None` if it is not used.
    labels: Vec<Option<BTreeSet<&'a str>>>,
    /// If any of them is shifted.
    clock: Option<Clock>,
}

impl<'a> UsedColumns<'a> {
    fn of(study: &'a Study, fits: &[(&[usize], &'a Predictor)]) -> Self {
        let schema = &study.table.schema;
        let mut used = Self { labels: vec![None; schema.columns.len()], clock: None };
        if let Some(trials) = &study.specification.trials {
            used.add(trials.expression.columns(), trials.expression.labels());
        }
        if let Some(weights) = &study.specification.weights {
            used.add(weights.expression.columns(), weights.expression.labels());
        }
        for (key, predictor) in fits {
            for (&label, &column) in key.iter().zip(&study.by) {
                used.mark(column).insert(&schema.columns[column].labels[label]);
            }
            let Response { variable, frozen, .. } = &predictor.response;
            used.add_variable(variable, frozen.levels.iter().map(|&place| variable.label_at(schema, place)));
            used.add_matrix(&predictor.matrix, schema);
            for effect in predictor.effects.iter().flat_map(|effects| &effects.effects) {
                for (part, labels) in effect.levels.grouping.parts.iter().zip(effect.labels(schema)) {
                    used.add_variable(part, labels.into_iter());
                }
            }
            if let Some(model) = &predictor.weighting.model {
                used.add_matrix(&model.matrix, schema);
            }
        }
        if schema.columns.iter().zip(&used.labels).any(|(column, labels)| column.shift != 0 && labels.is_some()) {
            let clock = study.specification.clock;
            used.add(clock.time.into_iter().chain(clock.panel), std::iter::empty());
            used.clock = Some(clock);
        }
        used
    }

    fn add_matrix(&mut self, matrix: &'a Matrix, schema: &'a Schema) {
        for (variable, frozen) in matrix.variables.iter().zip(&matrix.frozen) {
            self.add_variable(variable, frozen.levels.iter().map(|&place| variable.label_at(schema, place)));
        }
    }

    fn add_variable(&mut self, variable: &'a Variable, levels: impl Iterator<Item = &'a str>) {
        let expression = &variable.expression;
        match expression.as_column() {
            Some(column) => self.mark(column).extend(levels),
            None => self.add(expression.columns(), expression.labels()),
        }
    }

    /// Each of `labels` comes with its column.
    fn add(&mut self, columns: impl Iterator<Item = usize>, labels: impl Iterator<Item = (usize, &'a str)>) {
        for column in columns {
            self.mark(column);
        }
        for (column, label) in labels {
            self.mark(column).insert(label);
        }
    }

    /// Marks `column` as used, and gives its labels so far.
    fn mark(&mut self, column: usize) -> &mut BTreeSet<&'a str> {
        self.labels[column].get_or_insert_default()
    }

    /// The place of a column of the table among those that are saved.
    fn place_of(&self, column: usize) -> usize {
        self.labels[..column].iter().flatten().count()
    }
}
