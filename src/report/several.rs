//! Several fits to the same rows, which stand side by side.

use serde::{Deserialize, Serialize};

use super::{AbsorbedEffect, FitReport};
use crate::diagnostic::Note;

/// In JSON, each fit is an object of its own.
#[derive(Serialize)]
pub struct SeveralFits {
    pub fits: Vec<FitReport>,
    /// Those of the fits, each once. One that only some have says which, by the numbers of their columns.
    pub notes: Vec<Note>,
}

impl SeveralFits {
    pub fn new(fits: Vec<FitReport>) -> Self {
        let mut distinct = Vec::<&Note>::new();
        for note in fits.iter().flat_map(|fit| &fit.notes) {
            if !distinct.contains(&note) {
                distinct.push(note);
            }
        }
        let attributed = |note: &Note| {
            let holders = (1..).zip(&fits).filter(|(_, fit)| fit.notes.contains(note));
            let numbers: Vec<_> = holders.map(|(number, _)| format!("({number})")).collect();
            let prefix =
                if numbers.len() < fits.len() { format!("In {}: ", numbers.join(", ")) } else { String::new() };
            Note { message: prefix + &note.message, ..note.clone() }
        };
        Self { notes: distinct.into_iter().map(attributed).collect(), fits }
    }
}

/// What a table of models shows of one fit. It is read from the fit's JSON, so a saved report makes the same table.
#[derive(Deserialize)]
pub struct Outline {
    pub model: String,
    pub response: String,
    pub n: usize,
    pub cov_type: String,
    pub coefficients: Vec<OutlinedCoefficient>,
    pub quantile: Option<f64>,
    pub family: Option<String>,
    pub link: Option<String>,
    pub frequency: Option<String>,
    pub r_squared: Option<f64>,
    pub r_squared_within: Option<f64>,
    #[serde(default)]
    pub absorbed: Vec<AbsorbedEffect>,
    #[serde(default)]
    pub first_stage: Vec<OutlinedTest>,
    pub pseudo_r_squared: Option<f64>,
    pub aic: Option<f64>,
    pub weights: Option<String>,
    pub lags: Option<usize>,
    pub cluster: Option<String>,
    pub clusters: Option<usize>,
}

#[derive(Deserialize)]
pub struct OutlinedCoefficient {
    pub term: String,
    pub estimate: Option<f64>,
    pub std_error: Option<f64>,
    pub p_value: Option<f64>,
}

#[derive(Deserialize)]
pub struct OutlinedTest {
    pub f: Option<f64>,
}

impl Outline {
    /// "OLS", or for glm "Logit" and the like.
    pub fn estimator(&self) -> String {
        match (self.family.as_deref(), self.link.as_deref()) {
            (Some("binomial"), Some(name)) | (Some(name), _) => {
                name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
            }
            (None, _) => self.model.to_uppercase(),
        }
    }

    pub fn of(fit: &FitReport) -> Self {
        serde_json::to_value(fit).and_then(serde_json::from_value).expect("a report has the keys of an outline")
    }
}
