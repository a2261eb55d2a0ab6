//! A figure and its standard error, to a line of a coefficient table.

use crate::inference::{Estimated, Uncertainty};
use crate::numeric::studentized_range::{tukey_multiplier, tukey_tail};
use crate::report::Coefficient;

/// Makes lines whose intervals have one level.
pub struct Tabulator {
    level: f64,
    /// The lines are differences among so many means, and allow for that. Two means make one difference.
    means: usize,
    /// The last degrees of freedom, and their multiplier.
    multiplier: (f64, f64),
    shows_df: bool,
}

impl Tabulator {
    /// `level` is the coverage, between 0 and 1.
    pub fn new(level: f64, errors: &Uncertainty) -> Self {
        Self { level, means: 2, multiplier: (f64::NAN, f64::NAN), shows_df: errors.has_own_df() }
    }

    /// With Tukey's p-values and intervals, for all the pairs of so many `means`.
    pub fn for_pairs(level: f64, errors: &Uncertainty, means: usize) -> Self {
        Self { means, ..Self::new(level, errors) }
    }

    /// The t test is of the figure equalling `null`.
    pub fn line(&mut self, term: String, estimated: Estimated, null: f64) -> Coefficient {
        let Estimated { value: estimate, std_error, df } = estimated;
        let t = if std_error > 0.0 { (estimate - null) / std_error } else { f64::NAN };
        if self.multiplier.0 != df {
            self.multiplier = (df, tukey_multiplier(self.level, self.means, df));
        }
        let margin = self.multiplier.1 * std_error;
        Coefficient {
            term,
            estimate,
            std_error,
            t,
            p_value: tukey_tail(t, self.means, df),
            ci_low: estimate - margin,
            ci_high: estimate + margin,
            df: self.shows_df.then_some(df),
        }
    }
}
