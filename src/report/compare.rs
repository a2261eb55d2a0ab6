//! The result of `compare`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{FitReport, Outcome};
use crate::diagnostic::Note;

/// Several estimators on the same rows.
#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    pub fits: Vec<Compared>,
    pub notes: Vec<Note>,
}

#[derive(Serialize, JsonSchema)]
pub struct Compared {
    /// ols, hc0, hc1, hc2, hc3, cluster, wls or fwls.
    pub name: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome<FitReport>,
}

impl Comparison {
    /// The fits that succeeded, by name. OLS is always the first.
    pub fn done(&self) -> impl Iterator<Item = (&'static str, &FitReport)> + Clone {
        self.fits.iter().filter_map(|fit| Some((fit.name, fit.outcome.done()?)))
    }
}
