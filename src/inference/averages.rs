//! A model's predictions, averaged over its rows while one input is set to a level or moved a little.
//!
//! Write η for a row's linear predictor, x for its columns less any absorbed effects, and μ for the inverse link.
//! Setting a level changes the columns by d, so the prediction is μ(η + d·b), with the gradient μ′ · (x + d).
//! Moving a number changes them at the rate d, so the slope is μ′ · d·b, with the gradient μ″ · d·b · x + μ′ · d.

use crate::design::{Frame, Lever};
use crate::diagnostic::Result;
use crate::fit::{Estimate, Loader};
use crate::numeric::{Contrast, vector};
use crate::table::{Batch, Pass};

/// A gradient may lean on a collinear direction by this share of the terms that cancel.
const ROUNDING: f64 = 1e-7;

/// A function of the coefficients, by its value and gradient.
#[derive(Clone)]
pub struct Average {
    value: f64,
    /// The part of the gradient that goes with x. It is the same at every level of a linear model.
    of_rows: Vec<f64>,
    /// The part that goes with d, which the data need not determine.
    of_changes: Vec<f64>,
    /// If any columns are collinear: that part if nothing in it cancelled.
    sizes: Vec<f64>,
}

impl Average {
    fn zero(estimate: &Estimate) -> Self {
        let zeros = vec![0.0; estimate.solution.coefficients.len()];
        let is_collinear = estimate.solution.null_space().next().is_some();
        Self {
            value: 0.0,
            sizes: if is_collinear { zeros.clone() } else { Vec::new() },
            of_rows: zeros.clone(),
            of_changes: zeros,
        }
    }

    /// self += factor · other
    fn add(&mut self, factor: f64, other: &Self) {
        self.value += factor * other.value;
        vector::add_scaled(&mut self.of_rows, factor, &other.of_rows);
        vector::add_scaled(&mut self.of_changes, factor, &other.of_changes);
        vector::add_scaled(&mut self.sizes, factor.abs(), &other.sizes);
    }

    pub fn less(&self, other: &Self) -> Self {
        let mut difference = self.clone();
        difference.add(-1.0, other);
        difference
    }

    pub fn plus(&self, constant: f64) -> Self {
        Self { value: self.value + constant, ..self.clone() }
    }

    /// Adds the rows in `frame` to d, each times `sign` and its entry in `weights`. They are of the part of `lever`.
    fn add_changes(&mut self, lever: &Lever, frame: &Frame, sign: f64, weights: &[f64]) {
        let mut sums = vec![0.0; lever.places.len()];
        frame.block.add_products(&lever.part.layout, weights, &mut sums);
        lever.places.iter().zip(&sums).for_each(|(&place, sum)| self.of_changes[place] += sign * sum);
        if !self.sizes.is_empty() {
            sums.fill(0.0);
            frame.block.absolute().add_products(&lever.part.layout, weights, &mut sums);
            lever.places.iter().zip(&sums).for_each(|(&place, sum)| self.sizes[place] += sum);
        }
    }

    /// Whether no change in the coefficients would move it, as where a number only acts by steps.
    pub fn is_flat(&self) -> bool {
        self.of_changes.iter().all(|&slope| slope == 0.0)
    }

    /// Its tangent; `None` if the data do not determine it, or it is not finite.
    pub fn contrast(&self, estimate: &Estimate) -> Option<Contrast> {
        let is_determined = estimate.solution.null_space().all(|null_vector| {
            let lean: f64 = null_vector.rounded().map(|(column, weight)| weight * self.of_changes[column]).sum();
            let size: f64 = null_vector.rounded().map(|(column, weight)| weight.abs() * self.sizes[column]).sum();
            lean.abs() <= ROUNDING * size
        });
        let mut gradient = self.of_rows.clone();
        vector::add_scaled(&mut gradient, 1.0, &self.of_changes);
        let is_finite = gradient.iter().chain([&self.value]).all(|figure| figure.is_finite());
        (is_determined && is_finite).then(|| Contrast::tangent(self.value, &gradient, &estimate.solution))
    }
}

/// The averages of some levers.
pub struct Averages {
    /// The mean of the predictions for the rows as they are.
    pub mean: f64,
    /// For each lever: its slope, or at each level the prediction less that mean.
    pub of_levers: Vec<Vec<Average>>,
    weight: f64,
}

/// A thread's buffers.
#[derive(Default)]
struct AverageBuffers {
    loader: Loader,
    weights: Vec<f64>,
    etas: Vec<f64>,
    means: Vec<f64>,
    /// The first two derivatives of the means, each times its row's weight.
    slopes: [Vec<f64>; 2],
    change: ChangeBuffers,
}

#[derive(Default)]
struct ChangeBuffers {
    copy: Batch,
    observed: Frame,
    changed: Frame,
    before: Vec<f64>,
    values: Vec<f64>,
    slopes: [Vec<f64>; 2],
}

/// Some rows as they were fitted.
struct FittedRows<'a> {
    estimate: &'a Estimate,
    batch: &'a Batch,
    x: &'a Frame,
    weights: &'a [f64],
    etas: &'a [f64],
    means: &'a [f64],
    slopes: &'a [Vec<f64>; 2],
}

impl Averages {
    /// Each row counts by its frequency and its trials, and by no other weight. It takes one pass.
    pub fn of(estimate: &Estimate, levers: &[Lever]) -> Result<Self> {
        // A linear model needs no rows to set a level that bears on nothing else. They only give what it replaces.
        let is_replaced = |lever: &Lever| lever.is_alone && estimate.loss.family().is_none();
        let count = |lever: &Lever| if is_replaced(lever) { 1 } else { lever.levels.len().max(1) };
        let zeros = |lever: &Lever| vec![Average::zero(estimate); count(lever)];
        let new = || Self { mean: 0.0, of_levers: levers.iter().map(zeros).collect(), weight: 0.0 };
        let coefficients: Vec<Vec<_>> = levers
            .iter()
            .map(|lever| lever.places.iter().map(|&place| estimate.solution.coefficients[place]).collect())
            .collect();
        let add = |sums: &mut Self, buffers: &mut AverageBuffers, batch: &Batch| {
            let (rows, change) = buffers.load(estimate, batch);
            sums.weight += vector::sum_of(rows.weights, |weight| weight);
            sums.mean += vector::dot(rows.weights, rows.means);
            for ((lever, coefficients), averages) in levers.iter().zip(&coefficients).zip(&mut sums.of_levers) {
                if lever.levels.is_empty() {
                    rows.add_slope(lever, coefficients, change, &mut averages[0]);
                    continue;
                }
                lever.part.fill(batch, &mut change.observed, 0);
                change.observed.predict(&lever.part.layout, coefficients, 0.0, &mut change.before);
                for (level, average) in averages.iter_mut().enumerate() {
                    rows.add_level(lever, (!is_replaced(lever)).then_some(level), coefficients, change, average);
                }
            }
            Ok(())
        };
        let merge = |all: &mut Self, some: Self| {
            all.mean += some.mean;
            all.weight += some.weight;
            all.of_levers
                .iter_mut()
                .flatten()
                .zip(some.of_levers.iter().flatten())
                .for_each(|(all, some)| all.add(1.0, some));
        };
        let size = 2 * levers.iter().map(count).sum::<usize>() * estimate.solution.coefficients.len();
        let sums = estimate.sample.table.reduce(Pass::named("averaging").accumulating(size), new, add, merge)?;
        let mut averages = Self { mean: sums.mean / sums.weight, weight: 1.0, ..new() };
        for (average, sum) in averages.of_levers.iter_mut().flatten().zip(sums.of_levers.iter().flatten()) {
            average.add(sums.weight.recip(), sum);
        }
        let mut one_row = Batch::default();
        one_row.gather(&estimate.sample.table.spot_sample()?, &[0]);
        for ((lever, coefficients), averages) in levers.iter().zip(&coefficients).zip(&mut averages.of_levers) {
            if is_replaced(lever) {
                *averages = at_each_level(lever, coefficients, &averages[0], &one_row);
            }
        }
        Ok(averages)
    }
}

/// The averages of a linear model at each level of a lever that is alone, given that `without` its terms.
fn at_each_level(lever: &Lever, coefficients: &[f64], without: &Average, one_row: &Batch) -> Vec<Average> {
    let mut buffers = ChangeBuffers::default();
    Vec::from_fn(lever.levels.len(), |level| {
        lever.fill_at(level, one_row, &mut buffers.copy, &mut buffers.changed);
        buffers.changed.predict(&lever.part.layout, coefficients, 0.0, &mut buffers.values);
        let mut average = without.plus(buffers.values[0]);
        average.add_changes(lever, &buffers.changed, 1.0, &[1.0]);
        average
    })
}

impl AverageBuffers {
    fn load<'a>(&'a mut self, estimate: &'a Estimate, batch: &'a Batch) -> (FittedRows<'a>, &'a mut ChangeBuffers) {
        let Self { loader, weights, etas, means, slopes, change } = self;
        let sample = &estimate.sample;
        let coefficients = &estimate.solution.coefficients;
        *weights = sample.response.trials_of(batch).unwrap_or_else(|| vec![1.0; batch.rows()]);
        batch.frequencies().repeat(weights);
        let rows = loader.rows(estimate.regression(), batch);
        match rows.family {
            Some(family) => etas.clone_from(&family.etas),
            None => estimate.regression().fitted(rows.mean, coefficients, batch, etas),
        }
        means.clone_from(etas);
        if let Some(family) = estimate.loss.family() {
            family.means_and_slopes(means, slopes);
            slopes.iter_mut().for_each(|slopes| vector::multiply(slopes, weights));
        }
        (FittedRows { estimate, batch, x: rows.mean, weights, etas, means, slopes }, change)
    }
}

impl FittedRows<'_> {
    fn add_slope(&self, lever: &Lever, coefficients: &[f64], buffers: &mut ChangeBuffers, sum: &mut Average) {
        let ChangeBuffers { changed, values: rates, .. } = buffers;
        lever.fill_slopes(self.batch, changed);
        changed.predict(&lever.part.layout, coefficients, 0.0, rates);
        let is_linear = self.estimate.loss.family().is_none();
        let first = if is_linear { self.weights } else { &self.slopes[0] };
        sum.value += vector::dot(first, rates);
        sum.add_changes(lever, changed, 1.0, first);
        if !is_linear {
            vector::multiply(rates, &self.slopes[1]);
            self.x.block.add_products(self.estimate.sample.layout(), rates, &mut sum.of_rows);
        }
    }

    /// `buffers` have the observed part and its predictions. With no `level`, that part is just taken away.
    fn add_level(
        &self,
        lever: &Lever,
        level: Option<usize>,
        coefficients: &[f64],
        buffers: &mut ChangeBuffers,
        sum: &mut Average,
    ) {
        let ChangeBuffers { copy, observed, changed, before, values, slopes } = buffers;
        match level {
            Some(level) => {
                lever.fill_at(level, self.batch, copy, changed);
                changed.predict(&lever.part.layout, coefficients, 0.0, values);
            }
            None => *values = vec![0.0; before.len()],
        }
        vector::add_scaled(values, -1.0, before);
        let mut first = self.weights;
        if let Some(family) = self.estimate.loss.family() {
            vector::add_scaled(values, 1.0, self.etas);
            family.means_and_slopes(values, slopes);
            vector::add_scaled(values, -1.0, self.means);
            vector::multiply(&mut slopes[0], self.weights);
            first = &slopes[0];
        }
        sum.value += vector::dot(self.weights, values);
        self.x.block.add_products(self.estimate.sample.layout(), first, &mut sum.of_rows);
        sum.add_changes(lever, observed, -1.0, first);
        if level.is_some() {
            sum.add_changes(lever, changed, 1.0, first);
        }
    }
}
