//! From a point that has the least check loss to a vertex that has it: a fit through as many independent rows as it
//! has coefficients. Those rows then give the coefficients to the last digit.

use super::cholesky::Elimination;
use super::{Block, CheckLoss, Combination, DoubleDouble, Gram, vector};
use crate::diagnostic::Result;

/// Unit vectors whose product is under this are orthogonal but for rounding. The same goes for a slope of the loss,
/// as a share of the sizes of its terms.
const NEGLIGIBLE: f64 = 1e-9;
/// A move shows that the best fit is not unique if it is this many times the rounding.
const REAL_MOVE: f64 = 1e4;

/// A best fit.
pub struct Vertex {
    /// δ
    pub shift: Vec<f64>,
    /// For each row, whether the fit passes through it.
    pub is_on_fit: Vec<bool>,
    pub is_unique: bool,
}

/// A fit on its way to a vertex.
struct Descent<'a> {
    problem: &'a CheckLoss<'a>,
    vertex: Vertex,
    residuals: Vec<f64>,
    /// Of each row's q.
    lengths: Vec<f64>,
}

impl CheckLoss<'_> {
    /// Where many fits are best, one with the lowest fitted values. `None` if the loss has no least value, or it is
    /// not reached.
    pub fn minimize(&self) -> Result<Option<Vertex>> {
        let Some(shift) = self.follow_path()? else { return Ok(None) };
        let residuals = self.for_each_row(|block, out| block.residuals(self.layout, &shift, out));
        let lengths = self.for_each_row(|block, out| self.row_lengths(block, out));
        let is_on_fit = Vec::from_fn(residuals.len(), |row| residuals[row].abs() <= self.rounding * lengths[row]);
        let vertex = Vertex { shift, is_on_fit, is_unique: true };
        Ok(Descent { problem: self, vertex, residuals, lengths }.finish())
    }

    fn for_each_row(&self, compute: impl Fn(&Block, &mut Vec<f64>)) -> Vec<f64> {
        let mut all = Vec::new();
        let mut some = Vec::new();
        for block in self.blocks {
            compute(block, &mut some);
            all.extend_from_slice(&some);
        }
        all
    }
}

impl Descent<'_> {
    fn finish(mut self) -> Option<Vertex> {
        loop {
            let mut met = Vec::<usize>::new();
            for free in self.free_directions() {
                let mut direction = vec![0.0; self.vertex.shift.len()];
                free.rounded().for_each(|(column, weight)| direction[column] = weight);
                let rates = self.rates_along(&direction);
                // A direction that no row feels is left alone. One that is no longer free waits for the next round.
                if rates.iter().any(|&rate| rate != 0.0) && met.iter().all(|&row| rates[row] == 0.0) {
                    met.push(self.move_to_next_row(&direction, &rates)?);
                }
            }
            if met.is_empty() {
                return Some(self.vertex);
            }
        }
    }

    /// The changes in δ that keep every row on the fit that is on it now.
    fn free_directions(&self) -> Vec<Combination> {
        let layout = self.problem.layout;
        let to_unit = |row: usize| {
            if self.vertex.is_on_fit[row] && self.lengths[row] > 0.0 { self.lengths[row].recip() } else { 0.0 }
        };
        let mut gram = Gram::<DoubleDouble>::new(layout, 1);
        let mut start = 0;
        for block in self.problem.blocks {
            let factors = Vec::from_fn(block.rows(), |row| to_unit(start + row));
            start += block.rows();
            if factors.iter().any(|&factor| factor != 0.0) {
                let mut on_fit = block.clone();
                on_fit.scale_rows(&factors);
                gram.add(&on_fit);
            }
        }
        let noise = vec![NEGLIGIBLE; layout.columns() + 1];
        let factors = Elimination::new(&gram.assemble(layout), &noise).factor(layout.columns());
        factors.dropped.into_iter().map(|(_, direction)| direction).collect()
    }

    /// What a step of `direction` adds to each fitted value, with zero for what is only rounding.
    fn rates_along(&self, direction: &[f64]) -> Vec<f64> {
        let mut rates = self.problem.for_each_row(|block, out| block.combine(self.problem.layout, direction, 0.0, out));
        let least = NEGLIGIBLE * vector::dot(direction, direction).sqrt();
        vector::combine(
            &mut rates,
            &self.lengths,
            move |rate, length| if rate.abs() > least * length { rate } else { 0.0 },
        );
        rates
    }

    /// Moves along `direction`, or against it, so that the loss does not rise, until the fit meets another row.
    /// Returns that row.
    fn move_to_next_row(&mut self, direction: &[f64], rates: &[f64]) -> Option<usize> {
        let quantile = self.problem.quantile;
        let of_rows =
            vector::sum_pairs(rates, &self.residuals, |rate, residual| rate * (quantile - f64::from(residual < 0.0)));
        let gain = of_rows + vector::dot(self.problem.pull, direction);
        let is_flat = gain.abs() <= NEGLIGIBLE * vector::sum_of(rates, f64::abs);
        let sign = if is_flat { -rates.iter().sum::<f64>().signum() } else { gain.signum() };

        let off_fit = (0..rates.len()).filter(|&row| rates[row] != 0.0 && !self.vertex.is_on_fit[row]);
        let distances = off_fit.map(|row| (row, sign * self.residuals[row] / rates[row]));
        let (row, distance) = distances.filter(|&(_, distance)| distance >= 0.0).min_by(|a, b| a.1.total_cmp(&b.1))?;
        self.vertex.is_unique &= self.residuals[row].abs() <= REAL_MOVE * self.problem.rounding * self.lengths[row];
        vector::add_scaled(&mut self.vertex.shift, sign * distance, direction);
        vector::add_scaled(&mut self.residuals, -sign * distance, rates);
        self.vertex.is_on_fit[row] = true;
        Some(row)
    }
}
