//! Tests of whether skew and kurtosis are those of a normal distribution. Both are χ² with 2 degrees of freedom.

use crate::numeric::Moments;

pub fn jarque_bera(moments: &Moments) -> f64 {
    moments.count / 6.0 * (moments.skew().powi(2) + (moments.kurtosis() - 3.0).powi(2) / 4.0)
}

/// The K² of D'Agostino and Pearson, which statsmodels calls Omnibus. It needs eight rows.
pub fn omnibus(moments: &Moments) -> f64 {
    let n = moments.count;
    if n < 8.0 {
        f64::NAN
    } else {
        skew_score(moments.skew(), n).powi(2) + kurtosis_score(moments.kurtosis(), n).powi(2)
    }
}

/// D'Agostino (1970)
fn skew_score(skew: f64, n: f64) -> f64 {
    let y = skew * ((n + 1.0) * (n + 3.0) / (6.0 * (n - 2.0))).sqrt();
    // β₂ − 3 and W² − 1, written so that nothing cancels for large n.
    let excess = 36.0 * (n - 7.0) * (n * n + 2.0 * n - 5.0) / ((n - 2.0) * (n + 5.0) * (n + 7.0) * (n + 9.0));
    let w = 2.0 * excess / ((4.0 + 2.0 * excess).sqrt() + 2.0);
    (y * (w / 2.0).sqrt()).asinh() / (0.5 * w.ln_1p()).sqrt()
}

/// Anscombe and Glynn (1983)
fn kurtosis_score(kurtosis: f64, n: f64) -> f64 {
    let mean = 3.0 * (n - 1.0) / (n + 1.0);
    let variance = 24.0 * n * (n - 2.0) * (n - 3.0) / ((n + 1.0).powi(2) * (n + 3.0) * (n + 5.0));
    let skew = 6.0 * (n * n - 5.0 * n + 2.0) / ((n + 7.0) * (n + 9.0))
        * (6.0 * (n + 3.0) * (n + 5.0) / (n * (n - 2.0) * (n - 3.0))).sqrt();
    let a = 6.0 + 8.0 / skew * (2.0 / skew + (1.0 + 4.0 / (skew * skew)).sqrt());
    let ratio = (1.0 - 2.0 / a) / (1.0 + (kurtosis - mean) / variance.sqrt() * (2.0 / (a - 4.0)).sqrt());
    (1.0 - 2.0 / (9.0 * a) - ratio.cbrt()) / (2.0 / (9.0 * a)).sqrt()
}
