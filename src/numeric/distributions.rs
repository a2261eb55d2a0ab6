//! Tail probabilities and quantiles, right at any degrees of freedom. The only door to statrs, whose
//! own t and F lose digits from a million degrees of freedom. NaN in gives NaN out.

use statrs::function::{erf, gamma};

/// Below this a statistic has a tail of 1, and from the next on a tail of 0.
const LEAST_STATISTIC: f64 = 1e-290;
const MOST_STATISTIC: f64 = 1e300;
/// Newton's method squares its error, so after a step this small the quantile has all its digits.
const LAST_NEWTON_STEP: f64 = 1e-8;
const MOST_NEWTON_STEPS: usize = 100;
/// From here on, three terms of Stirling's series give ln Γ to rounding.
const STIRLING_FROM: f64 = 50.0;
/// A continued fraction has converged once a term changes it by only a few units in the last place.
const FRACTION_TOLERANCE: f64 = 1e-15;
const MOST_FRACTION_TERMS: i32 = 100_000;

/// P(|T| > |t|) for Student's t; infinite `df` means the normal distribution.
pub fn two_sided_t(t: f64, df: f64) -> f64 {
    f_tail(t * t, 1.0, df)
}

/// P(F > f); an infinite `df_den` means χ²/df_num.
pub fn f_tail(f: f64, df_num: f64, df_den: f64) -> f64 {
    if df_den == f64::INFINITY {
        return chi_squared_tail(f * df_num, df_num);
    }
    tail(f, df_num.min(df_den), || {
        let ratio = f * (df_num / df_den);
        let a = df_den / 2.0;
        let b = df_num / 2.0;
        let x = 1.0 / (1.0 + ratio);
        let y = ratio / (1.0 + ratio);
        let density = (-a * ratio.ln_1p() - b * ratio.recip().ln_1p() - ln_beta(a, b)).exp();
        if a * y - b * x > x - y {
            density / beta_fraction(a, b, x, y)
        } else {
            1.0 - density / beta_fraction(b, a, y, x)
        }
    })
}

/// P(χ² > statistic)
pub fn chi_squared_tail(statistic: f64, df: f64) -> f64 {
    tail(statistic, df, || gamma::gamma_ur(df / 2.0, statistic / 2.0))
}

/// Settles the ends of a distribution on the positive numbers, and leaves the inside to `inside`.
fn tail(statistic: f64, df: f64, inside: impl FnOnce() -> f64) -> f64 {
    match statistic {
        _ if statistic.is_nan() || df.is_nan() || df <= 0.0 => f64::NAN,
        ..LEAST_STATISTIC => 1.0,
        MOST_STATISTIC.. => 0.0,
        _ => inside(),
    }
}

/// The q with P(|T| ≤ q) = `level`.
pub fn t_multiplier(level: f64, df: f64) -> f64 {
    let mut q = std::f64::consts::SQRT_2 * erf::erf_inv(level);
    if df == f64::INFINITY {
        return q;
    }
    q += q * (q * q + 1.0) / (4.0 * df);
    // Newton's method on the logarithms of q and of the tail, where the tail is concave.
    let constant = -0.5 * df.ln() - ln_beta(df / 2.0, 0.5);
    for _ in 0..MOST_NEWTON_STEPS {
        let tail = two_sided_t(q, df);
        let density = (constant - (df + 1.0) / 2.0 * (q * q / df).ln_1p()).exp();
        let step = (tail / (1.0 - level)).ln() * tail / (2.0 * density * q);
        q *= step.exp();
        if step.abs() < LAST_NEWTON_STEP || step.is_nan() {
            break;
        }
    }
    q
}

/// The z with P(Z ≤ z) = `share`.
pub fn normal_quantile(share: f64) -> f64 {
    -std::f64::consts::SQRT_2 * erf::erfc_inv(2.0 * share)
}

/// P(Z ≤ z), with all its digits far into the lower tail.
pub fn normal_share(z: f64) -> f64 {
    0.5 * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2)
}

/// ln Γ(x)
pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// Of the standard normal distribution.
pub fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt()
}

/// ln B(a, b), without subtracting two huge logarithms when one argument is large.
fn ln_beta(a: f64, b: f64) -> f64 {
    let (small, large) = (a.min(b), a.max(b));
    if large < STIRLING_FROM {
        return gamma::ln_gamma(a) + gamma::ln_gamma(b) - gamma::ln_gamma(a + b);
    }
    let stirling = |x: f64| (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x;
    gamma::ln_gamma(small) + small - small * (a + b).ln() - (large - 0.5) * (small / large).ln_1p() + stirling(large)
        - stirling(a + b)
}

/// The continued fraction of DiDonato and Morris (1992), with Iₓ(a, b) = xᵃyᵇ / B(a, b) / fraction.
/// It takes y = 1 − x separately, so nothing cancels when x is close to 1.
fn beta_fraction(a: f64, b: f64, x: f64, y: f64) -> f64 {
    let gap = a * y - b * x + 1.0;
    let mut fraction = a * gap / (a + 1.0);
    let mut forward = fraction;
    let mut backward = 0.0;
    for m in (1..MOST_FRACTION_TERMS).map(f64::from) {
        let span = a + 2.0 * m - 1.0;
        let shared = m * (b - m) * x / span;
        let numerator = (a + m - 1.0) * (a + b + m - 1.0) * shared * x / span;
        let denominator = m + shared + (a + m) * (gap + m * (1.0 + y)) / (span + 2.0);
        backward = (denominator + numerator * backward).recip();
        forward = denominator + numerator / forward;
        fraction *= forward * backward;
        if (forward * backward - 1.0).abs() < FRACTION_TOLERANCE {
            break;
        }
    }
    fraction
}

/// Remembers the last [`t_multiplier`], which is slow to work out and seldom changes.
#[derive(Default)]
pub struct TMultiplier {
    level: f64,
    df: f64,
    multiplier: f64,
}

impl TMultiplier {
    /// `level` is above zero.
    pub fn at(&mut self, level: f64, df: f64) -> f64 {
        if (level, df) != (self.level, self.df) {
            *self = Self { level, df, multiplier: t_multiplier(level, df) };
        }
        self.multiplier
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_equal_those_of_mpmath() {
        let cases: Vec<[f64; 4]> = serde_json::from_str(include_str!("../../testdata/tails.json")).unwrap();
        for [f, df_num, df_den, expected] in cases {
            let found = f_tail(f, df_num, df_den);
            assert!((found / expected - 1.0).abs() < 1e-10, "F({df_num}, {df_den}) at {f}: {found} against {expected}");
        }
    }

    #[test]
    fn multipliers_invert_the_tail_at_any_degrees_of_freedom() {
        for df in [1.0, 2.0, 14.0, 1e3, 1e7, 2e7, 1e12, f64::INFINITY] {
            for level in [0.01, 0.5, 0.95, 0.999_999] {
                assert!(
                    (two_sided_t(t_multiplier(level, df), df) / (1.0 - level) - 1.0).abs() < 1e-9,
                    "{level} at {df}"
                );
            }
        }
        assert!((t_multiplier(0.95, 1.0) - (0.475 * std::f64::consts::PI).tan()).abs() < 1e-11);
        assert!(t_multiplier(0.95, 0.0).is_nan() && two_sided_t(f64::NAN, 5.0).is_nan());
    }
}
