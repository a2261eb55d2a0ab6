//! Reads a saved model, and checks that its parts fit together before anything is predicted from them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;

use super::saved::{FORMAT, SavedColumn, SavedFit, SavedModel, SavedVariance, VERSION};
use super::simulate::Simulation;
use super::{Groups, ObservedErrors, Predictor, migrate};
use crate::design::{Clock, Matrix, NeededColumns, Response, Role, Step, Weights};
use crate::diagnostic::{Error, Result, quoted, some_of};
use crate::fit::{Link, VarianceModel, Weighting};
use crate::formula::Node;
use crate::name::group_title;
use crate::numeric::{Dependency, Extent};
use crate::table::{Column, Schema};

/// A saved model, ready to predict.
pub struct LoadedModel {
    pub level: f64,
    pub schema: Schema,
    pub groups: Groups<Predictor>,
    /// If any column is shifted: what orders the rows, and the step of each group.
    pub clock: Option<(Clock, BTreeMap<Vec<usize>, Step>)>,
    /// Whether its labels were read with 1.10 as 1.1, as those of format 1 were.
    pub trims_label_zeros: bool,
}

impl LoadedModel {
    /// One group's fit, for what all of them share.
    pub fn any_fit(&self) -> &Predictor {
        &self.groups.items[0].1
    }

    /// The columns of the terms, of `--by`, and of any time that lags go by.
    pub(super) fn input_columns(&self) -> BTreeSet<usize> {
        let terms = self.groups.items.iter().flat_map(|(_, predictor)| predictor.input_columns());
        let time = self.clock.as_ref().and_then(|(clock, _)| clock.time);
        terms.chain(self.groups.columns.iter().copied()).chain(time).collect()
    }

    /// "region = north", for the group with these places among the labels.
    pub(super) fn group_title(&self, key: &[usize]) -> String {
        group_title(&self.schema.group_labels(&self.groups.columns, key))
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

    /// Opens a model of this format version or an earlier one. `source` is what to call the file.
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

impl SavedModel {
    /// The error names the first part that does not fit the rest.
    pub(super) fn restore(self) -> Result<LoadedModel> {
        let mut inputs = needed_columns(&self.columns)?;
        require(self.level > 0.0 && self.level < 1.0, "level")?;
        require(!self.fits.is_empty() && self.by.iter().all(|&column| column < self.columns.len()), "groups")?;
        require(self.fits.iter().all(|fit| fit.quantiles.len() == self.fits[0].quantiles.len()), "quantiles")?;
        let clock_columns = self.clock.iter().flat_map(|clock| clock.time.into_iter().chain(clock.panel));
        let is_shifted = self.columns.iter().any(|column| column.shift != 0);
        require(self.clock.is_some() == is_shifted && clock_columns.max() < Some(self.columns.len()), "lags")?;
        let columns = self.columns.into_iter().map(SavedColumn::restore).collect();
        let schema = Schema::new(columns, Vec::new());
        let given = match self.weights {
            Some(saved) => Some(Arc::new(Weights::restore(saved.kind, &saved.expression, &mut inputs, &schema)?)),
            None => None,
        };
        let mut items = Vec::new();
        let mut steps = BTreeMap::new();
        for fit in self.fits {
            let key = group_key(&fit.group, &self.by, &schema)?;
            steps.extend(fit.step.map(|step| (key.clone(), step)));
            let predictor = fit.restore(given.clone(), &mut inputs, &schema)?;
            items.push((key, predictor));
        }
        Ok(LoadedModel {
            level: self.level,
            schema,
            groups: Groups::new(self.by, items),
            clock: self.clock.map(|clock| (clock, steps)),
            trims_label_zeros: false,
        })
    }
}

/// Gives each of `columns` its place. It is an error if one is repeated or is not sound.
fn needed_columns(columns: &[SavedColumn]) -> Result<NeededColumns> {
    let mut inputs = NeededColumns::default();
    inputs.is_closed = true;
    for column in columns {
        inputs.place(&Node::column(&column.name), column.mode, column.shift);
    }
    let are_distinct = inputs.columns.len() == columns.len();
    require(are_distinct && columns.iter().all(SavedColumn::is_sound), "columns")?;
    Ok(inputs)
}

/// The places of a group's `labels` among those of the columns `by`.
fn group_key(labels: &[String], by: &[usize], schema: &Schema) -> Result<Vec<usize>> {
    let place = |(label, &column): (&String, &usize)| schema.columns[column].labels.binary_search(label).ok();
    let key: Vec<_> = labels.iter().zip(by).filter_map(place).collect();
    require(key.len() == by.len(), "groups")?;
    Ok(key)
}

impl SavedColumn {
    fn is_sound(&self) -> bool {
        let is_in_order = self.labels.is_sorted_by(|a, b| a < b);
        let needs_labels = self.mode.is_label() || !self.labels.is_empty();
        is_in_order && (self.kind.has_labels() || !needs_labels)
    }

    fn restore(self) -> Column {
        let column = Column::new(self.name, self.mode, self.kind, self.labels).with_spelling(self.unit, self.spelling);
        Column { shift: self.shift, ..column }
    }
}

impl SavedFit {
    fn restore(self, given: Option<Arc<Weights>>, inputs: &mut NeededColumns, schema: &Schema) -> Result<Predictor> {
        let matrix = Matrix::restore(&self.design, inputs, schema, Role::Model)?;
        let columns = matrix.layout.columns();
        require(
            (columns > 0 || self.absorbed.is_some())
                && self.coefficients.len() == columns
                && self.estimates.len() == columns,
            "coefficients",
        )?;
        let basis = self.basis.restore(&matrix.layout).ok_or_else(|| misfit("covariance"))?;
        require(self.covariance.fits(&basis), "covariance")?;
        let is_valid = |figure: Option<f64>| figure.is_none_or(|figure| figure >= 0.0);
        require(is_valid(self.df) && is_valid(self.variance), "degrees of freedom or variance")?;
        require(are_within(&self.dependencies, columns), "dependencies")?;
        require(are_ranges_of(&self.ranges, schema), "ranges")?;
        require(self.observed_errors.as_ref().is_none_or(ObservedErrors::is_sound), "observed errors")?;
        require(self.quantiles.iter().all(|fit| fit.coefficients.len() == columns), "quantiles")?;
        let model = self.variance_model.map(|saved| saved.restore(columns, inputs, schema)).transpose()?;
        if let Some(draws) = &self.draws {
            let variance_columns = model.as_ref().map_or(1, |model| model.coefficients.len());
            require(are_draws_of(draws, columns + variance_columns), "draws")?;
        }
        Ok(Predictor {
            response: Response::restore(&self.response, self.trials.as_deref(), self.response_centre, inputs, schema)?,
            matrix: Arc::new(matrix),
            family: self.family,
            coefficients: self.coefficients,
            estimates: self.estimates,
            basis,
            covariance: self.covariance,
            df: self.df.unwrap_or(f64::INFINITY),
            variance: self.variance.unwrap_or(f64::NAN),
            weighting: Weighting::new(given, model),
            dependencies: self.dependencies,
            ranges: self.ranges,
            rows: self.n,
            simulation: self.draws.map(Simulation::new),
            effects: self.absorbed.map(|saved| saved.restore(columns, inputs, schema)).transpose()?,
            observed: self.observed_errors,
            quantile_fits: self.quantiles,
        })
    }
}

impl SavedVariance {
    /// `mean_columns` is how many columns the model of the mean has.
    fn restore(self, mean_columns: usize, inputs: &mut NeededColumns, schema: &Schema) -> Result<VarianceModel> {
        let matrix = Matrix::restore(&self.design, inputs, schema, Role::Variance)?;
        let columns = matrix.layout.columns();
        let pilot_fits = match &self.fitted {
            Some(pilot) => pilot.coefficients.len() == mean_columns,
            None => !matrix.variables.iter().any(|variable| variable.node.uses_fitted()),
        };
        let has_coefficients = columns > 0 && self.coefficients.len() == columns;
        let is_positive = self.link != Link::Variance || self.coefficients.iter().all(|&variance| variance > 0.0);
        let is_sound = pilot_fits && has_coefficients && is_positive && are_within(&self.dependencies, columns);
        require(is_sound, "variance model")?;
        Ok(VarianceModel {
            matrix: Arc::new(matrix),
            coefficients: self.coefficients,
            link: self.link,
            dependencies: self.dependencies,
            pilot: self.fitted.map(Arc::new),
        })
    }
}

fn are_within(dependencies: &[Dependency], columns: usize) -> bool {
    dependencies.iter().flat_map(|dependency| &dependency.weights).all(|&(column, _)| column < columns)
}

fn are_ranges_of(ranges: &[(usize, Extent)], schema: &Schema) -> bool {
    ranges.iter().all(|(column, range)| *column < schema.columns.len() && range.min <= range.max)
}

/// Whether each of that many `coefficients` has some draws, and all have the same number.
fn are_draws_of(draws: &[Vec<f64>], coefficients: usize) -> bool {
    draws.len() == coefficients && draws.iter().all(|series| !series.is_empty() && series.len() == draws[0].len())
}

fn require(holds: bool, part: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(misfit(part)) }
}

fn misfit(part: &str) -> Error {
    Error::data(format!("the part that holds its {part} does not fit the rest"))
}
