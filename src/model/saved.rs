//! The saved model: versioned JSON that holds no rows and gives back every bit.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::simulate::Simulation;
use super::{Groups, Predictor, migrate};
use crate::design::{Matrix, MatrixSpec, NeededColumns, Response, Role, Study, VariableSpec, WeightKind, Weights};
use crate::diagnostic::{Error, Result, quoted, some_of};
use crate::fit::{Link, Pilot, VarianceModel, Weighting};
use crate::formula::Node;
use crate::inference::Covariance;
use crate::numeric::{Basis, Dependency, Extent};
use crate::table::{Column, Kind, Mode, Schema, Spelling};

const FORMAT: &str = "csvreg model";
const VERSION: u64 = 2;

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
    level: f64,
    columns: Vec<SavedColumn>,
    /// The columns of `--by`, as places among `columns`.
    by: Vec<usize>,
    weights: Option<SavedWeights>,
    /// One for each group that could be fitted.
    fits: Vec<SavedFit>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SavedColumn {
    name: String,
    mode: Mode,
    kind: Kind,
    /// Those that the model refers to, in code-point order.
    labels: Vec<String>,
    unit: Option<String>,
    spelling: Spelling,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SavedWeights {
    kind: WeightKind,
    expression: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SavedFit {
    /// A label for each column of `by`.
    group: Vec<String>,
    n: usize,
    /// For people and other programs: each coefficient's label and estimate, with 0 for one left out.
    terms: Vec<String>,
    estimates: Vec<f64>,
    response: VariableSpec,
    response_centre: f64,
    design: MatrixSpec,
    /// For the centred columns and response.
    coefficients: Vec<f64>,
    /// W, which makes the weighted, centred columns orthonormal.
    basis: Basis,
    /// V, such that the covariance of `coefficients` is W V Wᵀ.
    covariance: Covariance,
    /// Null for normal quantiles.
    df: Option<f64>,
    /// The error variance of a row of weight 1.
    variance: Option<f64>,
    variance_model: Option<SavedVariance>,
    dependencies: Vec<Dependency>,
    /// The fitted range of each numeric column, by its place among `columns`.
    ranges: Vec<(usize, Extent)>,
    /// For each centred column of the mean, then of the log variance, posterior draws of its coefficient.
    draws: Option<Vec<Vec<f64>>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SavedVariance {
    design: MatrixSpec,
    coefficients: Vec<f64>,
    link: Link,
    dependencies: Vec<Dependency>,
    /// The OLS fit that `fitted()` stands for.
    fitted: Option<Pilot>,
}

/// A saved model, ready to predict.
pub struct LoadedModel {
    pub level: f64,
    pub schema: Schema,
    pub groups: Groups<Predictor>,
}

impl SavedModel {
    /// `fits` has each group's places among the labels of `study.by`.
    pub fn new(study: &Study, model: &str, level: f64, fits: &[(&[usize], &Predictor)]) -> Self {
        let schema = &study.table.schema;
        let used = labels_in_use(study, fits);
        let place = |column: usize| used[..column].iter().flatten().count();
        let column = |(column, labels): (&Column, &Option<BTreeSet<&str>>)| {
            let labels = if column.kind == Kind::Boolean {
                labels.as_ref().map(|_| column.labels.clone())
            } else {
                labels.as_ref().map(|labels| labels.iter().map(|&label| label.to_owned()).collect())
            };
            Some(SavedColumn {
                name: column.name.clone(),
                mode: column.mode,
                kind: column.kind,
                labels: labels?,
                unit: column.unit.clone(),
                spelling: column.spelling,
            })
        };
        let fit = |&(key, predictor): &(&[usize], &Predictor)| SavedFit {
            group: key
                .iter()
                .zip(&study.by)
                .map(|(&label, &column)| schema.columns[column].labels[label].clone())
                .collect(),
            n: predictor.rows,
            terms: predictor.matrix.labels(schema),
            estimates: predictor.estimates.clone(),
            response: predictor.response.variable.spec(&predictor.response.frozen, schema),
            response_centre: predictor.response.centre,
            design: predictor.matrix.spec(schema),
            coefficients: predictor.coefficients.clone(),
            basis: predictor.basis.clone(),
            covariance: predictor.covariance.clone(),
            df: Some(predictor.df).filter(|df| df.is_finite()),
            variance: Some(predictor.variance).filter(|variance| variance.is_finite()),
            variance_model: predictor.weighting.model.as_ref().map(|model| SavedVariance {
                design: model.matrix.spec(schema),
                coefficients: model.coefficients.clone(),
                link: model.link,
                dependencies: model.dependencies.clone(),
                fitted: model.pilot.as_deref().cloned(),
            }),
            dependencies: predictor.dependencies.clone(),
            ranges: predictor.ranges.iter().map(|&(column, range)| (place(column), range)).collect(),
            draws: predictor.simulation.as_ref().map(|simulation| simulation.draws.clone()),
        };
        Self {
            format: FORMAT.to_owned(),
            format_version: VERSION,
            model: model.to_owned(),
            formula: study.specification.formula.clone(),
            level,
            columns: schema.columns.iter().zip(&used).filter_map(column).collect(),
            by: study.by.iter().map(|&column| place(column)).collect(),
            weights: study
                .specification
                .weights
                .as_ref()
                .map(|weights| SavedWeights { kind: weights.kind, expression: weights.expression.node.to_string() }),
            fits: fits.iter().map(fit).collect(),
        }
    }

    pub(super) fn restore(self) -> Result<LoadedModel> {
        let mut inputs = NeededColumns::default();
        inputs.is_saved = true;
        self.columns.iter().for_each(|column| _ = inputs.place(&Node::column(&column.name), column.mode));
        let is_sound = |column: &SavedColumn| {
            column.labels.is_sorted_by(|a, b| a < b)
                && (column.kind.has_labels() || (!column.mode.is_label() && column.labels.is_empty()))
        };
        require(inputs.columns.len() == self.columns.len() && self.columns.iter().all(is_sound), "columns")?;
        require(self.level > 0.0 && self.level < 1.0, "level")?;
        require(!self.fits.is_empty() && self.by.iter().all(|&column| column < self.columns.len()), "groups")?;
        let column = |saved: SavedColumn| {
            Column::with_spelling(
                Column::new(saved.name, saved.mode, saved.kind, saved.labels),
                saved.unit,
                saved.spelling,
            )
        };
        let schema = Schema::new(self.columns.into_iter().map(column).collect(), Vec::new());
        let given = self
            .weights
            .map(|weights| Weights::restore(weights.kind, &weights.expression, &mut inputs, &schema))
            .transpose()?
            .map(Arc::new);
        let mut items = Vec::new();
        for fit in self.fits {
            let key: Vec<_> = fit
                .group
                .iter()
                .zip(&self.by)
                .flat_map(|(label, &column)| schema.columns[column].labels.binary_search(label))
                .collect();
            require(key.len() == self.by.len(), "groups")?;
            items.push((key, fit.restore(given.clone(), &mut inputs, &schema)?));
        }
        Ok(LoadedModel { level: self.level, schema, groups: Groups::new(self.by, items) })
    }
}

/// For each column of the table that predicting uses, the labels that the model refers to. No others
/// are saved: they would be data.
fn labels_in_use<'a>(study: &'a Study, fits: &[(&[usize], &'a Predictor)]) -> Vec<Option<BTreeSet<&'a str>>> {
    let schema = &study.table.schema;
    let mut used: Vec<Option<BTreeSet<_>>> = vec![None; schema.columns.len()];
    let mut expressions: Vec<_> = study
        .specification
        .weights
        .iter()
        .map(|weights| &weights.expression)
        .chain([&study.specification.response.expression])
        .collect();
    for (key, predictor) in fits {
        key.iter().zip(&study.by).for_each(|(&label, &column)| {
            _ = used[column].get_or_insert_default().insert(schema.columns[column].labels[label].as_str())
        });
        for matrix in
            [&*predictor.matrix].into_iter().chain(predictor.weighting.model.as_ref().map(|model| &*model.matrix))
        {
            for (variable, frozen) in matrix.variables.iter().zip(&matrix.frozen) {
                match variable.expression.as_column() {
                    Some(column) => used[column]
                        .get_or_insert_default()
                        .extend(frozen.levels.iter().map(|&place| variable.label_at(schema, place))),
                    None => expressions.push(&variable.expression),
                }
            }
        }
    }
    for expression in expressions {
        expression.columns().for_each(|column| _ = used[column].get_or_insert_default());
        expression.labels().for_each(|(column, label)| _ = used[column].get_or_insert_default().insert(label));
    }
    used
}

impl SavedFit {
    fn restore(self, given: Option<Arc<Weights>>, inputs: &mut NeededColumns, schema: &Schema) -> Result<Predictor> {
        let matrix = Matrix::restore(&self.design, inputs, schema, Role::Model)?;
        let (layout, columns) = (&matrix.layout, matrix.layout.columns());
        require(columns > 0 && self.coefficients.len() == columns && self.estimates.len() == columns, "coefficients")?;
        let basis = self
            .basis
            .restore(layout)
            .filter(|basis| self.covariance.fits(basis))
            .ok_or_else(|| misfit("covariance"))?;
        require(
            self.df.into_iter().chain(self.variance).all(|figure| figure >= 0.0),
            "degrees of freedom or variance",
        )?;
        require(are_within(&self.dependencies, columns), "dependencies")?;
        require(
            self.ranges.iter().all(|range| range.0 < schema.columns.len() && range.1.min <= range.1.max),
            "ranges",
        )?;
        let model = self.variance_model.map(|saved| -> Result<_> {
            let matrix = Matrix::restore(&saved.design, inputs, schema, Role::Variance)?;
            let needs_pilot = matrix.variables.iter().any(|variable| variable.node.uses_fitted());
            let has_pilot = saved.fitted.as_ref().map_or(!needs_pilot, |pilot| pilot.coefficients.len() == columns);
            require(
                has_pilot
                    && (saved.link != Link::Variance || saved.coefficients.iter().all(|&variance| variance > 0.0))
                    && are_within(&saved.dependencies, matrix.layout.columns())
                    && !saved.coefficients.is_empty()
                    && saved.coefficients.len() == matrix.layout.columns(),
                "variance model",
            )?;
            Ok(VarianceModel {
                matrix: Arc::new(matrix),
                coefficients: saved.coefficients,
                link: saved.link,
                dependencies: saved.dependencies,
                pilot: saved.fitted.map(Arc::new),
            })
        });
        let model = model.transpose()?;
        if let Some(draws) = &self.draws {
            let count = columns + model.as_ref().map_or(1, |model| model.coefficients.len());
            require(
                draws.len() == count && draws.iter().all(|own| !own.is_empty() && own.len() == draws[0].len()),
                "draws",
            )?;
        }
        Ok(Predictor {
            response: Response::restore(&self.response, self.response_centre, inputs, schema)?,
            matrix: Arc::new(matrix),
            coefficients: self.coefficients,
            estimates: self.estimates,
            basis,
            covariance: self.covariance,
            df: self.df.unwrap_or(f64::INFINITY),
            variance: self.variance.unwrap_or(f64::NAN),
            weighting: Weighting { given, model },
            dependencies: self.dependencies,
            ranges: self.ranges,
            rows: self.n,
            simulation: self.draws.map(Simulation::new),
        })
    }
}

fn are_within(dependencies: &[Dependency], columns: usize) -> bool {
    dependencies.iter().all(|own| own.weights.iter().all(|entry| entry.0 < columns))
}

fn require(holds: bool, part: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(misfit(part)) }
}

fn misfit(part: &str) -> Error {
    Error::data(format!("the part that holds its {part} does not fit the rest"))
}

impl LoadedModel {
    /// The columns without which there is no prediction, in ascending order.
    pub fn required_columns(&self) -> Vec<usize> {
        let terms = self.groups.items.iter().flat_map(|(_, predictor)| predictor.matrix.input_columns());
        terms
            .chain(self.groups.columns.iter().copied())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// For a message about a level that is not among them.
    pub fn describe_levels(&self) -> String {
        let labelled = self.schema.columns.iter().filter(|column| !column.labels.is_empty());
        let lists: Vec<_> = labelled
            .map(|column| {
                format!("{} has {}", column.name, some_of(column.labels.iter().map(|label| quoted(label)), 10))
            })
            .collect();
        format!("in the fitted rows, {}", lists.join("; "))
    }

    /// `source` is what to call the file.
    pub fn load(bytes: &[u8], source: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<String>,
            format_version: Option<u64>,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let damaged = |problem: String| {
            Error::data(format!("the model {source} is damaged: {problem}")).help("fit it again with --save")
        };
        let foreign = || {
            Error::data(format!("{source} is not a csvreg model"))
                .help("a model is written by --save (not by --json), and comes before the data: csvreg predict model.json new.csv")
        };
        let header: Header = serde_json::from_slice(bytes).map_err(|error| {
            match memchr::memmem::find(bytes, b"\"format_version\"") {
                Some(_) => damaged(error.to_string()),
                None => foreign(),
            }
        })?;
        match header.format_version {
            Some(version) if version > VERSION => {
                let message = format!(
                    "the model {source} has format version {version}, which is newer than this csvreg's {VERSION}"
                );
                Err(Error::data(message).help("upgrade csvreg"))
            }
            _ if header.format.as_deref() != Some(FORMAT) => Err(foreign()),
            Some(VERSION) => {
                let saved: SavedModel = serde_json::from_slice(bytes).map_err(|error| damaged(error.to_string()))?;
                saved.restore().map_err(|error| damaged(error.one_line()))
            }
            Some(1) => migrate::from_version_1(bytes).map_err(|error| damaged(error.one_line())),
            _ => Err(damaged("it has no valid format_version".to_owned())),
        }
    }
}
