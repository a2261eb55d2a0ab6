//! Least squares from the cross-product: in doubles where that loses little, else in double-double,
//! which also decides rank.

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par, Side};

use super::dependency::{Dependency, latest_columns};
use super::{Arrow, Basis, Coordinates, DoubleDouble, Layout, vector, vectorized};

/// Doubles are used only while they lose under five digits.
const MOST_INFLATION: f64 = 1e5;
/// A column is collinear if what the others leave of it is under this share of the terms that cancelled.
/// It covers data that was printed with 15 digits.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

pub struct Solution {
    pub basis: Basis,
    /// For the shifted columns and response. Zero for a column that is left out.
    pub coefficients: Vec<f64>,
    /// For the columns and response as the user wrote them.
    pub estimates: Vec<f64>,
    /// The coordinates of the fitted values in the basis.
    pub effects: Coordinates,
    /// Exactly zero if the residuals are only rounding error.
    pub residual_squares: f64,
    /// About the mean if there is an intercept, else about zero.
    pub total_squares: f64,
    pub dependencies: Vec<Dependency>,
    /// The cross-product of the shifted columns, with the response last.
    pub gram: Arrow,
}

impl Solution {
    /// `None` if the problem needs [`Self::precise`].
    pub fn quick(layout: &Layout, gram: Arrow, response_shift: f64) -> Option<Self> {
        let (width, lead) = (gram.width - 1, layout.lead());
        if gram.lead.contains(&0.0) {
            return None;
        }
        let complement = gram.schur_complement();
        let factor = complement.llt(Side::Lower).ok()?;
        let mut inverse = Mat::zeros(width, width);
        invert_lower_triangular(inverse.as_mut(), factor.L().get(..width, ..width), Par::Seq);
        let mut on_lead = Mat::zeros(width, 0);
        if !lead.is_empty() {
            on_lead =
                &inverse * Mat::from_fn(width, lead.len(), |j, level| -gram.cross_row(level)[j] / gram.lead[level]);
        }
        let mut rows = Vec::with_capacity(layout.columns() * width);
        for column in 0..layout.columns() {
            let in_lead = lead.contains(&column);
            rows.extend(if in_lead {
                on_lead.col_as_slice(column - lead.start)
            } else {
                inverse.col_as_slice(layout.rest_index(column))
            });
        }
        let basis = Basis { width, lead: gram.lead.iter().map(|d| d.sqrt().recip()).collect(), rows };
        let effects = Coordinates {
            lead: (0..lead.len()).map(|level| (level, gram.cross_row(level)[width] * basis.lead[level])).collect(),
            rest: (0..width).map(|j| factor.L()[(width, j)]).collect(),
        };
        let coefficients = basis.coefficients(layout, &effects);
        let estimates = layout.unshift(&coefficients, response_shift);
        let response = gram.rest_row(width);
        let mut total_squares = response[width];
        if layout.intercept {
            total_squares -= response[0] * (response[0] / gram.rest[0]);
        }
        let residual_squares = factor.L()[(width, width)].powi(2);
        let norms = raw_norms(layout, &gram, response_shift);
        // What is left of each column must be neither a small share of it, nor just rounding in its offset.
        let is_safe = |index: usize, left: f64| {
            gram.rest_row(index)[index] < MOST_INFLATION * left && norms[layout.rest_column(index)] < 1e10 * left.sqrt()
        };
        let left_of = |index| vector::sum_of(inverse.col_as_slice(index), |value| value * value).recip();
        let safe = (0..width).all(|index| is_safe(index, left_of(index))) && is_safe(width, residual_squares);
        let dependencies = Vec::new();
        safe.then_some(Self {
            basis,
            coefficients,
            estimates,
            effects,
            residual_squares,
            total_squares,
            dependencies,
            gram,
        })
    }

    pub fn precise(layout: &Layout, gram: &Arrow<DoubleDouble>, response_shift: f64) -> Self {
        let mut solution = Elimination::solve(layout, gram, response_shift, &[]);
        // Taking the lead first may have left out an earlier column than the rule asks for.
        if solution.dependencies.iter().any(|d| d.written.last().is_some_and(|part| part.0 > d.column)) {
            solution = Elimination::solve(
                layout,
                gram,
                response_shift,
                &latest_columns(&solution.dependencies, layout.columns()),
            );
        }
        solution
    }

    pub fn rank(&self) -> usize {
        self.basis.rank()
    }

    pub fn keeps(&self, column: usize) -> bool {
        self.dependencies.binary_search_by_key(&column, |dependency| dependency.column).is_err()
    }

    /// The cross-product of a model column with the first column: with an intercept, its weighted sum.
    pub fn column_sum(&self, layout: &Layout, column: usize) -> f64 {
        let lead = layout.lead();
        if lead.contains(&column) {
            self.gram.cross_row(column - lead.start)[0]
        } else {
            self.gram.rest[layout.rest_index(column)]
        }
    }

    pub fn column_squares(&self, layout: &Layout, column: usize) -> f64 {
        diagonal(layout, &self.gram, column)
    }
}

fn diagonal(layout: &Layout, gram: &Arrow, column: usize) -> f64 {
    let lead = layout.lead();
    if lead.contains(&column) {
        gram.lead[column - lead.start]
    } else {
        gram.rest[layout.rest_index(column) * (gram.width + 1)]
    }
}

/// Bounds on the length of each column, and last of the response, before shifting.
fn raw_norms(layout: &Layout, gram: &Arrow, response_shift: f64) -> Vec<f64> {
    let mut norms: Vec<_> = (0..=layout.columns()).map(|column| diagonal(layout, gram, column).sqrt()).collect();
    for (column, shift) in layout.shifted().chain([(layout.columns(), response_shift)]) {
        norms[column] += shift.abs() * norms[0];
    }
    norms
}

/// Gram-Schmidt on the cross-product, one column at a time.
struct Elimination<'a> {
    layout: &'a Layout,
    gram: &'a Arrow<DoubleDouble>,
    norms: Vec<f64>,
    /// The same after shifting.
    lengths: Vec<f64>,
    /// 1/diagonal for each lead level, or zero if it is left out.
    lead_inverse: Vec<DoubleDouble>,
    /// The basis so far: for each kept column, a combination of the rest columns up to it.
    directions: Vec<Vec<DoubleDouble>>,
}

/// A column's regression on those kept so far.
struct Projection {
    /// Coefficients by model column.
    coefficients: Vec<DoubleDouble>,
    effects: Vec<f64>,
    remainder: DoubleDouble,
    /// The size of the rounding error that the remainder's root must exceed to be real.
    noise: f64,
}

impl<'a> Elimination<'a> {
    fn solve(layout: &'a Layout, gram: &'a Arrow<DoubleDouble>, response_shift: f64, left_out: &[usize]) -> Solution {
        let rounded = gram.map(|value| value.high);
        let (lead, columns, response) = (layout.lead(), layout.columns(), gram.width - 1);
        let inverse = |(column, &d): (usize, &DoubleDouble)| {
            if d.high == 0.0 || left_out.contains(&column) { 0.0.into() } else { DoubleDouble::from(1.0) / d }
        };
        let lead_inverse = lead.clone().zip(&gram.lead).map(inverse).collect();
        let norms = raw_norms(layout, &rounded, response_shift);
        let lengths = (0..columns).map(|column| diagonal(layout, &rounded, column).sqrt()).collect();
        let mut state = Self { layout, gram, norms, lengths, lead_inverse, directions: Vec::new() };
        let (mut basis_columns, mut dependencies) = (Vec::new(), Vec::new());
        for index in (0..response).filter(|&index| !left_out.contains(&layout.rest_column(index))) {
            let column = layout.rest_column(index);
            let projection = state.project_rest(index, index);
            if projection.remainder.high > projection.noise.powi(2) {
                basis_columns.push(state.keep(index, projection));
            } else {
                dependencies.push(state.dependency(column, &projection));
            }
        }
        for &column in left_out {
            let projection = match lead.contains(&column) {
                true => state.project(column, gram.cross_row(column - lead.start), None, response),
                false => state.project_rest(layout.rest_index(column), response),
            };
            dependencies.push(state.dependency(column, &projection));
        }
        let empty = lead.clone().filter(|column| rounded.lead[column - lead.start] == 0.0);
        dependencies.extend(empty.map(|column| Dependency { column, ..Dependency::default() }));
        dependencies.sort_by_key(|dependency| dependency.column);

        let fit = state.project_rest(response, response);
        let coefficients: Vec<_> = fit.coefficients.iter().map(|value| value.high).collect();
        let mut estimates = coefficients.clone();
        let y = gram.rest_row(response);
        let mut total = y[response];
        if layout.intercept {
            estimates[0] = state.unshifted_intercept(&fit.coefficients, response_shift);
            total = total - y[0] * (y[0] / gram.rest[0]);
        }
        let basis = Basis {
            width: basis_columns.len(),
            lead: state.lead_inverse.iter().map(|inverse| inverse.high.sqrt()).collect(),
            rows: (0..columns).flat_map(|row| basis_columns.iter().map(move |column: &Vec<f64>| column[row])).collect(),
        };
        let lead_effects =
            basis.lead.iter().enumerate().map(|(level, scale)| (level, rounded.cross_row(level)[response] * scale));
        let real = |squares: f64, noise: f64| if squares > noise * noise { squares } else { 0.0 };
        // A response is held to a tighter bound than a column: calling real residuals zero hides an error bar.
        let residual_squares = real(fit.remainder.high, fit.noise / 16.0);
        Solution {
            effects: Coordinates { lead: lead_effects.collect(), rest: fit.effects },
            total_squares: real(total.high, f64::EPSILON * state.norms[columns]),
            basis,
            coefficients,
            estimates,
            residual_squares,
            dependencies,
            gram: rounded,
        }
    }

    fn project_rest(&self, index: usize, known: usize) -> Projection {
        self.project(self.layout.rest_column(index), self.gram.rest_row(index), Some(index), known)
    }

    /// Projects the column whose products with the rest are `products`; `index` is its own place among
    /// them, unless it is a lead level. Only the first `known` of the rest can have been kept.
    fn project(&self, column: usize, products: &[DoubleDouble], index: Option<usize>, known: usize) -> Projection {
        let zero = DoubleDouble::default();
        let (lead, mut coefficients) = (self.layout.lead(), vec![zero; self.layout.columns()]);
        let (mut reduced, mut on_rest) = (products[..known].to_vec(), vec![zero; known]);
        let mut remainder = index.map_or(zero, |index| products[index]);
        let with_level = |level: usize| index.map_or(zero, |index| self.gram.cross_row(level)[index]);
        let mut effects = Vec::with_capacity(self.directions.len());
        vectorized!({
            for level in (0..lead.len()).filter(|&level| with_level(level).high != 0.0) {
                let share = with_level(level) * self.lead_inverse[level];
                remainder = remainder - share * with_level(level);
                add_scaled(&mut reduced, -share, self.gram.cross_row(level));
            }
            for direction in &self.directions {
                let effect = dot(direction, &reduced);
                remainder = remainder - effect * effect;
                add_scaled(&mut on_rest, effect, direction);
                effects.push(effect.high);
            }
            for (level, column) in lead.enumerate() {
                coefficients[column] =
                    (with_level(level) - dot(&on_rest, self.gram.cross_row(level))) * self.lead_inverse[level];
            }
        });
        for (index, &value) in on_rest.iter().enumerate() {
            coefficients[self.layout.rest_column(index)] = value;
        }
        let cancelled: f64 = coefficients.iter().zip(&self.norms).map(|(b, norm)| (b.high * norm).powi(2)).sum();
        Projection { coefficients, effects, remainder, noise: ROUNDING * (cancelled.sqrt() + self.norms[column]) }
    }

    /// Adds the column to the basis, and returns its direction by model column.
    fn keep(&mut self, index: usize, projection: Projection) -> Vec<f64> {
        let scale = DoubleDouble::from(1.0) / projection.remainder.sqrt();
        let mut direction = projection.coefficients;
        vectorized!(direction.iter_mut().for_each(|value| *value = -*value * scale));
        direction[self.layout.rest_column(index)] = scale;
        self.directions.push((0..=index).map(|index| direction[self.layout.rest_column(index)]).collect());
        direction.iter().map(|value| value.high).collect()
    }

    fn dependency(&self, column: usize, projection: &Projection) -> Dependency {
        let shifted: Vec<_> = projection.coefficients.iter().map(|value| value.high).collect();
        let above = |weights: &[f64], least: &dyn Fn(usize) -> f64| {
            weights
                .iter()
                .copied()
                .enumerate()
                .filter(|&(part, weight)| weight.abs() * self.lengths[part] > least(part))
                .collect::<Vec<_>>()
        };
        // Data that holds the dependency only to rounding leaves that much in every weight.
        let rounding =
            4.0 * projection.remainder.high.abs().sqrt().min(projection.noise) + 1e-13 * self.lengths[column];
        let (mut written, mut magnified) = (shifted.clone(), 1.0);
        if self.layout.intercept {
            let shift = self.layout.shifted().find(|own| own.0 == column).map_or(0.0, |own| own.1);
            written[0] = self.unshifted_intercept(&projection.coefficients, shift);
            magnified += self
                .layout
                .shifted()
                .filter(|own| shifted[own.0] != 0.0)
                .map(|(own, _)| self.norms[own] / self.lengths[own])
                .sum::<f64>();
        }
        let written = above(&written, &|part| {
            if part == 0 { (rounding * magnified).min(1e-6 * self.norms[column]) } else { rounding }
        });
        Dependency { column, parts: above(&shifted, &|_| 1e-13 * self.lengths[column]), written }
    }

    fn unshifted_intercept(&self, coefficients: &[DoubleDouble], response_shift: f64) -> f64 {
        let start = coefficients[0] + response_shift.into();
        self.layout.shifted().fold(start, |sum, (column, shift)| sum - coefficients[column] * shift.into()).high
    }
}

#[inline(always)]
fn dot(a: &[DoubleDouble], b: &[DoubleDouble]) -> DoubleDouble {
    // Four running sums, because each addition is a long chain of dependent steps.
    let mut sums = [DoubleDouble::default(); 4];
    for (a, b) in a.chunks(4).zip(b.chunks(4)) {
        for (sum, (&a, &b)) in sums.iter_mut().zip(a.iter().zip(b)) {
            *sum = *sum + a * b;
        }
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

#[inline(always)]
fn add_scaled(target: &mut [DoubleDouble], factor: DoubleDouble, other: &[DoubleDouble]) {
    for (value, &other) in target.iter_mut().zip(other) {
        *value = *value + factor * other;
    }
}
