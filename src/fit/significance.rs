//! The results of tests, and where they are called significant.

use schemars::JsonSchema;
use serde::Serialize;

use crate::numeric::distributions::{chi_squared_tail, f_tail};

/// The level at which sentences call a result significant.
pub const SIGNIFICANCE: f64 = 0.05;
/// The two-sided normal quantile at that level.
pub const CRITICAL_Z: f64 = 1.96;

/// A test whose statistic has an F distribution under its null hypothesis.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct FTest {
    pub f: f64,
    pub df_num: usize,
    pub df_den: f64,
    pub p_value: f64,
}

impl FTest {
    pub fn new(f: f64, df_num: usize, df_den: f64) -> Self {
        Self { f, df_num, df_den, p_value: f_tail(f, df_num as f64, df_den) }
    }
}

/// A test whose statistic is chi-squared under its null hypothesis.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct ChiSquaredTest {
    pub statistic: f64,
    pub df: usize,
    pub p_value: f64,
}

impl ChiSquaredTest {
    /// With the p-value of the upper tail.
    pub fn new(statistic: f64, df: usize) -> Self {
        Self { statistic, df, p_value: chi_squared_tail(statistic, df as f64) }
    }

    /// At 5%.
    pub fn rejects(&self) -> bool {
        self.p_value < SIGNIFICANCE
    }
}
