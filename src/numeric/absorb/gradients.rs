//! Preconditioned conjugate gradients on S.

use std::sync::OnceLock;

use super::elimination::Elimination;
use super::{Cells, Quartet, WIDTH, add_multiples};
use crate::diagnostic::{Error, Result};

const MOST_STEPS: usize = 10_000;
/// Each level's own weight serves as the preconditioner while every so many steps shrink the error so many times.
/// Slower progress means that levels are thinly connected, where that error also understates the true one.
const TRIAL_STEPS: usize = 4;
const LEAST_GAIN: f64 = 10.0;
/// An effect with no more levels than this takes few steps however they are connected.
const FEW_LEVELS: usize = 30;

/// Solves S·α = b, for any b that it can.
pub struct EffectSolver {
    pub cells: Cells,
    /// One over the weight of each level; zero if it has no rows.
    per_weight: Vec<f64>,
    /// For each effect; made only once the weights have proved too slow.
    eliminations: OnceLock<Vec<Option<Elimination>>>,
}

impl EffectSolver {
    /// `weights` are the sums at each level.
    pub fn new(cells: Cells, weights: &[f64]) -> Self {
        let per_weight = weights.iter().map(|&weight| if weight > 0.0 { weight.recip() } else { 0.0 }).collect();
        Self { cells, per_weight, eliminations: OnceLock::new() }
    }

    /// That of all the rows, once for each effect but the first.
    pub fn whole_weight(&self) -> f64 {
        self.per_weight.iter().filter(|&&per_weight| per_weight > 0.0).map(|per_weight| per_weight.recip()).sum()
    }

    /// An α whose fitted values are off by a length of about `tolerances` at most.
    pub fn solve(&self, mut residuals: Vec<Quartet>, tolerances: Quartet) -> Result<Vec<Quartet>> {
        let mut solution = vec![Quartet::ZERO; residuals.len()];
        if self.eliminations.get().is_none() && self.iterate(&mut solution, &mut residuals, tolerances)? {
            return Ok(solution);
        }
        if self.eliminations.get().is_none() {
            let starts = &self.cells.starts;
            let eliminate = |effect: usize| {
                (starts[effect + 1] - starts[effect] > FEW_LEVELS)
                    .then(|| Elimination::new(&self.cells, effect))
                    .transpose()
            };
            let eliminations = (0..starts.len() - 1).map(eliminate).collect::<Result<_>>()?;
            self.eliminations.get_or_init(|| eliminations);
        }
        if self.iterate(&mut solution, &mut residuals, tolerances)? {
            return Ok(solution);
        }
        Err(Error::data(format!("the absorbed effects did not converge in {MOST_STEPS} steps"))
            .help("they are barely connected, or the weights differ enormously; absorb fewer, or combine two as a:b"))
    }

    /// Says whether it converged. Without the eliminations, it gives up as soon as it is slow.
    fn iterate(&self, solution: &mut [Quartet], residuals: &mut [Quartet], tolerances: Quartet) -> Result<bool> {
        let mut direction = self.precondition(residuals);
        // About the squared length of the error in the fitted values.
        let mut errors = dot(residuals, &direction);
        let mut at_last_trial = errors;
        for step in 1..=MOST_STEPS {
            let is_open: [bool; WIDTH] = std::array::from_fn(|lane| errors[lane] > tolerances[lane].powi(2));
            if !is_open.contains(&true) {
                return Ok(true);
            }
            let ratio = |above: Quartet, below: Quartet| -> Quartet {
                Quartet::from_fn(
                    |lane| if is_open[lane] && below[lane] > 0.0 { above[lane] / below[lane] } else { 0.0 },
                )
            };
            let product = self.cells.multiply(&direction)?;
            let lengths = ratio(errors, dot(&direction, &product));
            add_multiples(solution, lengths, &direction);
            add_multiples(residuals, lengths.map(|length| -length), &product);

            let mut next = self.precondition(residuals);
            let next_errors = dot(residuals, &next);
            add_multiples(&mut next, ratio(next_errors, errors), &direction);
            direction = next;
            errors = next_errors;

            if step % TRIAL_STEPS == 0 && self.eliminations.get().is_none() {
                let is_slow =
                    |lane: usize| errors[lane] > tolerances[lane].powi(2).max(at_last_trial[lane] / LEAST_GAIN.powi(2));
                if (0..WIDTH).any(is_slow) {
                    return Ok(false);
                }
                at_last_trial = errors;
            }
        }
        Ok(false)
    }

    fn precondition(&self, residuals: &[Quartet]) -> Vec<Quartet> {
        let mut values = residuals.to_vec();
        for (effect, ends) in self.cells.starts.windows(2).enumerate() {
            let values = &mut values[ends[0]..ends[1]];
            match self.eliminations.get().and_then(|eliminations| eliminations[effect].as_ref()) {
                Some(elimination) => elimination.solve(values),
                None => {
                    for (value, per_weight) in values.iter_mut().zip(&self.per_weight[ends[0]..]) {
                        *value = value.map(|value| value * per_weight);
                    }
                }
            }
        }
        values
    }
}

fn dot(a: &[Quartet], b: &[Quartet]) -> Quartet {
    a.iter().zip(b).fold(Quartet::ZERO, |sums, (a, b)| Quartet::from_fn(|lane| sums[lane] + a[lane] * b[lane]))
}
