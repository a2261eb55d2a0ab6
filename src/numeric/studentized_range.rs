//! Tukey's distribution: that of the largest t statistic among all pairs of some means.
//!
//! Both integrands are smooth and vanish quickly, so the trapezoid rule converges faster than any power of its step.

use std::f64::consts::{LN_2, SQRT_2};

use super::distributions::{ln_gamma, normal_density, normal_share, t_multiplier, two_sided_t};

/// A normal density is negligible beyond so many standard deviations.
const REACH: f64 = 9.0;
const NORMAL_STEP: f64 = 0.2;
const LONGEST_LOG_STEP: f64 = 0.06;
/// The estimated standard deviation is as good as known from so many degrees of freedom.
const KNOWN_DF: f64 = 1e9;

/// P(the range of so many standard normals > `width`)
fn range_tail(width: f64, means: f64) -> f64 {
    // The greatest is at z, and not all of the others are within `width` of it.
    let at = |z: f64| {
        let below = normal_share(z);
        normal_density(z)
            * below.powf(means - 1.0)
            * -((means - 1.0) * (-normal_share(z - width) / below).ln_1p()).exp_m1()
    };
    let steps = (REACH / NORMAL_STEP) as i32;
    means * NORMAL_STEP * (-steps..=steps).map(|step| at(width / 2.0 + f64::from(step) * NORMAL_STEP)).sum::<f64>()
}

/// The chance that some pair of so many `means` has a t statistic beyond ±`t`, where they are all equal.
pub fn tukey_tail(t: f64, means: usize, df: f64) -> f64 {
    let of_one_pair = two_sided_t(t, df);
    if means <= 2 || !(f64::MIN_POSITIVE..1.0).contains(&of_one_pair) {
        return of_one_pair;
    }
    let width = SQRT_2 * t.abs();
    if df > KNOWN_DF {
        return range_tail(width, means as f64).min(1.0);
    }
    // Over u, the logarithm of the estimated standard deviation.
    let half = df / 2.0;
    let constant = LN_2 + half * half.ln() - half - ln_gamma(half);
    let at = |u: f64| (constant + df * u - half * (2.0 * u).exp_m1()).exp() * range_tail(width * u.exp(), means as f64);
    let spread = (2.0 * df).sqrt().recip();
    let step = LONGEST_LOG_STEP.min(spread / 1.5);
    let first = -0.5 * (t * t / df).ln_1p() - REACH * spread - 0.5 * REACH * REACH / df;
    let steps = ((REACH * spread - first) / step) as u32;
    (step * (0..=steps).map(|index| at(first + f64::from(index) * step)).sum::<f64>()).min(1.0)
}

/// The t that no pair of so many `means` passes, with the chance `level`.
pub fn tukey_multiplier(level: f64, means: usize, df: f64) -> f64 {
    const MOST_STEPS: usize = 50;
    const TOLERANCE: f64 = 1e-11;
    if means <= 2 {
        return t_multiplier(level, df);
    }
    // The secant method, from the bounds that one pair and Bonferroni's inequality give.
    let pairs = (means * (means - 1) / 2) as f64;
    let mut points = [level, 1.0 - (1.0 - level) / pairs].map(|level| t_multiplier(level, df).ln());
    let gap = |log_t: f64| (tukey_tail(log_t.exp(), means, df) / (1.0 - level)).ln();
    let mut gaps = points.map(gap);
    for _ in 0..MOST_STEPS {
        if gaps[1].abs() < TOLERANCE || gaps[0] == gaps[1] || gaps[1].is_nan() {
            break;
        }
        let next = points[1] - gaps[1] * (points[1] - points[0]) / (gaps[1] - gaps[0]);
        points = [points[1], next];
        gaps = [gaps[1], gap(next)];
    }
    points[1].exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_tables() {
        // Harter (1960), at 5%.
        for (means, df, range) in
            [(3, 1.0, 26.98), (5, 10.0, 4.654), (20, 2.0, 16.77), (100, 20.0, 7.187), (10, f64::INFINITY, 4.474)]
        {
            let found = SQRT_2 * tukey_multiplier(0.95, means, df);
            assert!((found / range - 1.0).abs() < 3e-4, "{means} {df}: {found}");
        }
    }

    #[test]
    fn far_out_the_pairs_add_up() {
        assert!((tukey_tail(25.0, 4, 1e6) / two_sided_t(25.0, 1e6) - 6.0).abs() < 1e-6);
    }
}
