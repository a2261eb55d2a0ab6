//! Wald tests. If a hypothesis says that some contrasts are zero, their estimates are g and the covariance
//! of those is V, then the statistic is gᵀV⁻¹g. There is none where V is singular.

use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::{Col, ColRef, Mat, MatRef, Par};

use super::{Covariance, Estimated, Uncertainty};
use crate::fit::{Estimate, FTest};
use crate::numeric::{Basis, Contrast, Coordinates, Stack, Staircase};

/// The Wald statistic for all coefficients being zero, but for a `constant`. F is this over the number of
/// restrictions. It is NaN if their covariance is singular or unknown, if clusters are too few, or if a row has
/// leverage 1 under hc2 or hc3.
///
/// In orthonormal coordinates the estimates are the effects z, and their covariance is V. The hypothesis
/// says that the fitted values are a multiple t of the constant c, so the statistic is the least of
/// (z − tc)ᵀV⁻¹(z − tc) over t. Where V = σ²I, that is the explained sum of squares over σ².
pub fn overall_wald(estimate: &Estimate, errors: &Uncertainty, constant: Option<&Coordinates>) -> f64 {
    let restrictions = estimate.rank() - usize::from(constant.is_some());
    if restrictions == 0 {
        return f64::NAN;
    }
    match &errors.covariance {
        Covariance::Spherical(variance) => estimate.solution.explained_squares(constant) / variance,
        Covariance::Sandwich { meat, factor, noise, undetermined: None } if errors.can_test(restrictions) => meat
            .mahalanobis(&estimate.solution.effects, constant, *noise)
            .map_or(f64::NAN, |distance| distance / factor),
        Covariance::TwoWay { .. } if errors.can_test(restrictions) => {
            let matrix = &estimate.sample.matrix;
            let slopes = usize::from(matrix.has_intercept())..matrix.layout.columns();
            let slopes: Vec<_> = slopes.filter_map(|column| estimate.parameters.coefficient(column)).collect();
            let test = (slopes.len() == restrictions).then(|| test_restrictions(estimate, errors, &slopes, &[]));
            test.map_or(f64::NAN, |test| test.statistic)
        }
        Covariance::Sandwich { .. } | Covariance::TwoWay { .. } | Covariance::Unknown => f64::NAN,
    }
}

/// A joint test.
pub struct Wald {
    /// gᵀV⁻¹g; NaN where V is singular or unknown.
    pub statistic: f64,
    /// How many of the tested contrasts are independent.
    pub rank: usize,
    /// Whether the others are zero if those are.
    pub is_consistent: bool,
    /// The degrees of freedom of its denominator.
    pub df: f64,
    /// Where other contrasts were taken to be zero: what that makes of those to be shown singly.
    pub adjusted: Option<Vec<Estimated>>,
}

impl Wald {
    pub fn test(&self) -> FTest {
        FTest::new(self.statistic / self.rank as f64, self.rank, self.df)
    }
}

/// Tests that the `tested` contrasts are zero, given that the `assumed` ones are.
///
/// The statistic is that for both sets less that for the assumed ones alone. With the coefficients of the
/// interactions that contain a term assumed, this is the term's Type II test.
pub fn test_restrictions(estimate: &Estimate, errors: &Uncertainty, tested: &[Contrast], assumed: &[Contrast]) -> Wald {
    test_and_adjust(estimate, errors, tested, assumed, &[])
}

/// The same, with the estimates of some `single` contrasts among the tested, given that the assumed ones are zero.
pub fn test_and_adjust(
    estimate: &Estimate,
    errors: &Uncertainty,
    tested: &[Contrast],
    assumed: &[Contrast],
    single: &[Contrast],
) -> Wald {
    let basis = &estimate.solution.basis;
    let Independent { mut contrasts, given, is_consistent } = Independent::of(tested, assumed, estimate);
    let count = contrasts.len();
    let rank = count - given;
    let df = if errors.has_own_df() { errors.df_of_all(beyond(&contrasts[..given], tested, basis)) } else { errors.df };
    let unknown = Estimated { value: f64::NAN, std_error: f64::NAN, df };
    let untested = Wald {
        statistic: f64::NAN,
        rank,
        is_consistent,
        df,
        adjusted: (given > 0).then(|| vec![unknown; single.len()]),
    };
    if rank == 0 || !errors.can_test(count) {
        return untested;
    }
    if given > 0 {
        contrasts.extend_from_slice(single);
    }
    Contrast::separate(&mut contrasts, given, basis);
    Contrast::separate(&mut contrasts[given..count], rank, basis);
    // The order within each set changes nothing but the time.
    for set in [0..given, given..count] {
        contrasts[set].sort_by_cached_key(|contrast| contrast.coordinates(basis).reach());
    }
    let estimates: Vec<_> = contrasts.iter().map(|contrast| estimate.value_of(contrast)).collect();
    let vectors: Vec<_> = contrasts.iter().map(|contrast| contrast.coordinates(basis)).collect();
    let Some(Whitened { scores, roots }) = whiten(&errors.covariance, vectors, &estimates[..count]) else {
        return untested;
    };
    // Each single contrast, less its regression on the assumed ones.
    let adjust = |(root, value): (ColRef<f64>, &f64)| {
        let (shares, rest) = root.split_at_row(given);
        Estimated { value: value - shares.transpose() * scores.subrows(0, given), std_error: rest.norm_l2(), df }
    };
    Wald {
        statistic: scores.subrows(given, rank).squared_norm_l2(),
        adjusted: (given > 0).then(|| roots.col_iter().zip(&estimates[count..]).map(adjust).collect()),
        ..untested
    }
}

/// The coordinates of what the `assumed` contrasts leave of each `tested` one. No origin of a number changes that,
/// as it does the coefficients under an interaction.
fn beyond(assumed: &[Contrast], tested: &[Contrast], basis: &Basis) -> impl Iterator<Item = Coordinates> {
    let mut contrasts = [assumed, tested].concat();
    Contrast::separate(&mut contrasts, assumed.len(), basis);
    let mut vectors: Vec<Coordinates> = Vec::new();
    for contrast in &contrasts {
        let directions = vectors.iter().take(assumed.len());
        vectors.push(directions.fold(contrast.coordinates(basis), |vector, direction| vector.without(direction)));
    }
    vectors.into_iter().skip(assumed.len())
}

/// Contrasts of which none follows from the others.
struct Independent {
    /// The assumed ones that the tested do not imply, and then the tested.
    contrasts: Vec<Contrast>,
    /// How many of them are assumed.
    given: usize,
    is_consistent: bool,
}

impl Independent {
    fn of(tested: &[Contrast], assumed: &[Contrast], estimate: &Estimate) -> Self {
        /// What the others leave of a dependent contrast is rounding up to this share of all their sizes.
        const ROUNDING: f64 = 1e-9;
        let basis = &estimate.solution.basis;
        let mut all = [tested, assumed].concat();
        let dependent = Contrast::separate(&mut all, tested.len(), basis);
        let sizes: f64 = tested.iter().map(|contrast| estimate.value_of(contrast).abs()).sum();
        let is_consistent = dependent.iter().all(|&place| estimate.value_of(&all[place]).abs() <= ROUNDING * sizes);
        let implied = Contrast::separate(&mut all[tested.len()..], assumed.len(), basis);
        let without = |contrasts: &[Contrast], places: &[usize]| -> Vec<_> {
            (0..contrasts.len()).filter(|place| !places.contains(place)).map(|place| contrasts[place].clone()).collect()
        };
        let contrasts = [without(assumed, &implied), without(tested, &dependent)].concat();
        Self { contrasts, given: assumed.len() - implied.len(), is_consistent }
    }
}

/// Estimates, turned into uncorrelated ones of variance 1. Each depends only on those before it.
struct Whitened {
    scores: Col<f64>,
    /// A column for each vector beyond the estimates: its covariances with the scores.
    roots: Mat<f64>,
}

/// `estimates` are those of the first of `vectors`, which must span the others. `None` if their covariance is singular or unknown.
fn whiten(covariance: &Covariance, vectors: Vec<Coordinates>, estimates: &[f64]) -> Option<Whitened> {
    let count = estimates.len();
    if vectors.iter().any(|vector| covariance.is_undetermined(vector)) {
        return None;
    }
    let stack = Stack::new(&vectors);
    drop(vectors);
    let of_vectors = stack.factor(count)?;
    let mut scores = Col::from_fn(count, |place| estimates[place]);
    of_vectors.triangle().transpose().solve_lower_triangular_in_place(&mut scores);

    let roots = if let Covariance::Spherical(variance) = covariance {
        scores /= variance.sqrt();
        of_vectors.others() * variance.sqrt()
    } else {
        // Once the vectors are orthonormal, a small variance can only come from the covariance.
        let (root, noise) = covariance.root_of_sandwich(&stack.into_orthonormal(&of_vectors))?;
        let of_root = Staircase::of(root.as_ref(), count).filter(|factors| is_clear_of(noise, factors.triangle()))?;
        of_root.triangle().transpose().solve_lower_triangular_in_place(&mut scores);
        of_root.triangle() * of_vectors.others()
    };
    scores.is_all_finite().then_some(Whitened { scores, roots })
}

/// Whether, under the covariance RᵀR, each variable has a standard deviation above `noise` given all the others.
fn is_clear_of(noise: f64, root: MatRef<f64>) -> bool {
    let mut inverse = Mat::zeros(root.nrows(), root.ncols());
    invert_upper_triangular(inverse.as_mut(), root, Par::Seq);
    inverse.row_iter().all(|row| row.norm_l2() * noise < 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Question;
    use crate::inference::CovarianceKind;
    use crate::testing::assert_close;

    #[test]
    fn with_one_slope_both_tests_are_its_t_squared() {
        let line =
            Estimate::with_given_weights(Question::of("y ~ x").on(&[("y", "1 3 2 6"), ("x", "0 1 2 3")])).unwrap();
        let constant = line.constant().unwrap();
        let slope = [line.parameters.coefficient(1).unwrap()];
        // The slope is 1.4 and Sxx is 5. The residuals are 0.1, 0.7, −1.7 and 0.9, at ±1.5 and ±0.5 from the mean of x.
        let white = (2.25 * (0.01 + 0.81) + 0.25 * (0.49 + 2.89)) / 25.0;
        for (kind, variance) in [(CovarianceKind::Classical, 2.1 / 5.0), (CovarianceKind::Hc0, white)] {
            let errors = Uncertainty::of(&line, kind).unwrap();
            let overall = overall_wald(&line, &errors, constant.as_ref());
            let single = test_restrictions(&line, &errors, &slope, &[]).statistic;
            assert_close(&[overall, single], &[1.4 * 1.4 / variance; 2]);
        }
    }
}
