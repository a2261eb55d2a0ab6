//! A figure and its standard error, to a line of a coefficient table.

use crate::inference::{Estimated, Uncertainty};
use crate::numeric::distributions::{TMultiplier, two_sided_t};
use crate::report::Coefficient;

/// Makes lines whose intervals have one level.
pub struct Tabulator {
    level: f64,
    multiplier: TMultiplier,
    shows_df: bool,
}

impl Tabulator {
    /// `level` is the coverage, between 0 and 1.
    pub fn new(level: f64, errors: &Uncertainty) -> Self {
        Self { level, multiplier: TMultiplier::default(), shows_df: errors.has_own_df() }
    }

    /// The t test is of the figure equalling `null`.
    pub fn line(&mut self, term: String, estimated: Estimated, null: f64) -> Coefficient {
        let Estimated { value: estimate, std_error, df } = estimated;
        let t = if std_error > 0.0 { (estimate - null) / std_error } else { f64::NAN };
        let margin = self.multiplier.at(self.level, df) * std_error;
        Coefficient {
            term,
            estimate,
            std_error,
            t,
            p_value: two_sided_t(t, df),
            ci_low: estimate - margin,
            ci_high: estimate + margin,
            df: self.shows_df.then_some(df),
        }
    }
}
