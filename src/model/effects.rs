//! The absorbed effects of a fit, as predicting needs them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::design::{Grouping, KeyBuffers, Levels, NeededColumns};
use crate::diagnostic::{Error, Result};
use crate::fit::Estimate;
use crate::formula::parse_expression;
use crate::numeric::vector::{self, uniform};
use crate::numeric::{Block, Layout};
use crate::table::{Batch, Schema};

/// The null values are of size 1, and in a fitted row they cancel to far less than this.
const UNDETERMINED: f64 = 1e-5;

/// Each level's intercept, and a test of whether the fit determines a row's sum of them.
pub struct Effects {
    pub effects: Vec<Effect>,
    /// With the levels' null values: an arbitrary change in the fit that moves no fitted row.
    null_coefficients: Vec<f64>,
}

pub struct Effect {
    pub levels: Levels,
    values: Vec<f64>,
    nulls: Vec<f64>,
}

/// Absorbed effects.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SavedEffects {
    effects: Vec<SavedEffect>,
    /// With each level's `null`, a change that moves no fitted row. A row that it moves has no prediction.
    null_coefficients: Vec<f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SavedEffect {
    parts: Vec<String>,
    /// For each part, its label at each level.
    labels: Vec<Vec<String>>,
    /// Each level's intercept, for the centred columns and response.
    values: Vec<f64>,
    nulls: Vec<f64>,
}

impl Effects {
    /// `None` if `estimate` absorbs nothing.
    pub fn of(estimate: &Estimate) -> Result<Option<Self>> {
        let Some(projection) = &estimate.projection else { return Ok(None) };
        let solution = &estimate.solution;
        let mut null_coefficients = vec![0.0; solution.coefficients.len()];
        let sizes = projection.typical_sizes();
        for (null_vector, seed) in solution.null_space().zip(1..) {
            let size: f64 = null_vector.rounded().map(|(column, weight)| weight.abs() * sizes[column]).sum();
            let scale = (1.0 + uniform(f64::from(seed))) / if size > 0.0 { size } else { 1.0 };
            null_vector.rounded().for_each(|(column, weight)| null_coefficients[column] += scale * weight);
        }
        let mut nulls = projection.null_effects()?;
        for (nulls, of_columns) in nulls.iter_mut().zip(projection.effects(0.0, &null_coefficients)) {
            vector::add_scaled(nulls, 1.0, &of_columns);
        }
        let values = projection.effects(1.0, &solution.coefficients);
        let effects = projection.absorbed.effects.iter().zip(values).zip(nulls).map(|((effect, values), nulls)| {
            let occupied: Vec<_> = (0..values.len()).filter(|&level| effect.counts[level] > 0).collect();
            let keys = effect.levels.keys();
            let levels = Levels::listed(effect.levels.grouping.clone(), occupied.iter().map(|&level| keys[level]));
            let [values, nulls] = [values, nulls].map(|all| occupied.iter().map(|&level| all[level]).collect());
            Effect { levels, values, nulls }
        });
        Ok(Some(Self { effects: effects.collect(), null_coefficients }))
    }

    /// Adds the effects to the `fits` of the rows `x` of `batch`. A row that the fit does not determine gets NaN.
    pub fn add_to(&self, batch: &Batch, layout: &Layout, x: &Block, fits: &mut [f64]) {
        let mut moves = Vec::new();
        x.combine(layout, &self.null_coefficients, 0.0, &mut moves);
        for effect in &self.effects {
            for ((fit, moved), level) in fits.iter_mut().zip(&mut moves).zip(effect.levels_of(batch)) {
                *fit += effect.values.get(level as usize).unwrap_or(&f64::NAN);
                *moved += effect.nulls.get(level as usize).unwrap_or(&f64::NAN);
            }
        }
        vector::combine(fits, &moves, |fit, moved| if moved.abs() < UNDETERMINED { fit } else { f64::NAN });
    }

    /// For each row of `batch`, whether it has a level that the fit has not seen.
    pub fn unseen_rows(&self, batch: &Batch) -> Vec<bool> {
        let levels: Vec<_> = self.effects.iter().map(|effect| effect.levels_of(batch)).collect();
        Vec::from_fn(batch.rows(), |row| levels.iter().any(|levels| levels[row] == Levels::UNKNOWN))
    }

    pub fn save(&self, schema: &Schema) -> SavedEffects {
        let save = |effect: &Effect| SavedEffect {
            parts: effect.levels.grouping.parts.iter().map(|part| part.node.to_string()).collect(),
            labels: effect
                .labels(schema)
                .into_iter()
                .map(|labels| labels.into_iter().map(str::to_owned).collect())
                .collect(),
            values: effect.values.clone(),
            nulls: effect.nulls.clone(),
        };
        SavedEffects {
            effects: self.effects.iter().map(save).collect(),
            null_coefficients: self.null_coefficients.clone(),
        }
    }
}

impl Effect {
    fn levels_of(&self, batch: &Batch) -> Vec<u32> {
        let mut levels = Vec::new();
        self.levels.fill(batch, &mut KeyBuffers::default(), &mut levels);
        levels
    }

    /// For each part, its label at each level.
    pub fn labels<'a>(&self, schema: &'a Schema) -> Vec<Vec<&'a str>> {
        let mut labels = vec![Vec::new(); self.levels.grouping.parts.len()];
        for key in self.levels.keys() {
            labels
                .iter_mut()
                .zip(self.levels.grouping.labels_at(key, schema))
                .for_each(|(labels, label)| labels.push(label));
        }
        labels
    }
}

impl SavedEffects {
    /// For a model with so many `columns`. `schema` has the columns of `inputs`, with their labels in code-point order.
    pub fn restore(self, columns: usize, inputs: &mut NeededColumns, schema: &Schema) -> Result<Effects> {
        let mismatch = || Error::data("its absorbed effects do not fit the rest");
        let mut effects = Vec::new();
        for SavedEffect { parts, labels, values, nulls } in self.effects {
            let nodes: Vec<_> = parts.iter().map(|part| parse_expression(part)).collect::<Result<_>>()?;
            let grouping = Grouping::compile(&nodes, inputs)?;
            let has_every_level = labels.iter().map(Vec::len).chain([nulls.len()]).all(|count| count == values.len());
            if inputs.columns.len() > schema.columns.len()
                || parts.is_empty()
                || labels.len() != parts.len()
                || !has_every_level
            {
                return Err(mismatch());
            }
            let grouping = grouping.bind(schema)?;
            let key = |level: usize| {
                let places = grouping
                    .parts
                    .iter()
                    .zip(&labels)
                    .map(|(part, labels)| part.place_of_saved(schema, &labels[level]));
                Some(grouping.key_of(places.collect::<Option<Vec<_>>>()?))
            };
            let keys: Vec<_> = (0..values.len()).map(key).collect::<Option<_>>().ok_or_else(mismatch)?;
            effects.push(Effect { levels: Levels::listed(grouping, keys.into_iter()), values, nulls });
        }
        (self.null_coefficients.len() == columns)
            .then_some(Effects { effects, null_coefficients: self.null_coefficients })
            .ok_or_else(mismatch)
    }
}
