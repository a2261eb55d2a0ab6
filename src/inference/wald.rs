//! Wald tests of linear restrictions.

use faer::Mat;

use super::{Covariance, Uncertainty};
use crate::diagnostic::{Error, Result};
use crate::fit::Fit;
use crate::formula::Restriction;
use crate::numeric::{Coordinates, inverse_form, vector};

pub struct Wald {
    /// The Wald statistic over the number of restrictions.
    pub f: f64,
    /// For each restriction, the estimate of its left side and the standard error.
    pub estimates: Vec<(f64, f64)>,
}

pub fn test_restrictions(fit: &Fit, errors: &Uncertainty, restrictions: &[Restriction]) -> Result<Wald> {
    let (solution, count) = (&fit.solution, restrictions.len());
    if let Some(restriction) =
        restrictions.iter().find(|restriction| restriction.weights.iter().any(|entry| !solution.keeps(entry.0)))
    {
        return Err(Error::data(format!(
            "the hypothesis {} is about a column that was left out as collinear",
            restriction.text
        )));
    }
    let coordinates: Vec<_> = restrictions
        .iter()
        .map(|restriction| solution.basis.of_estimates(fit.sample.layout(), &restriction.weights))
        .collect();
    let estimate = |restriction: &Restriction| {
        restriction.weights.iter().map(|&(column, weight)| weight * solution.estimates[column]).sum::<f64>()
    };
    let gaps = Mat::from_fn(count, 1, |row, _| estimate(&restrictions[row]) - restrictions[row].value);
    let form = |between: &dyn Fn(&Coordinates, &Coordinates) -> f64| {
        inverse_form(&Mat::from_fn(count, count, |i, j| between(&coordinates[i], &coordinates[j])), &gaps)
    };
    if form(&Coordinates::dot).is_none() {
        return Err(
            Error::data("one restriction of the hypothesis repeats or contradicts the others").help("leave it out")
        );
    }
    Ok(Wald {
        f: form(&|a, b| errors.covariance.between(a, b)).map_or(f64::NAN, |wald| wald[(0, 0)] / count as f64),
        estimates: restrictions
            .iter()
            .zip(&coordinates)
            .map(|(restriction, c)| (estimate(restriction), errors.covariance.standard_error(c)))
            .collect(),
    })
}

/// The Wald statistic for all coefficients but the intercept being zero; NaN where the covariance cannot test that.
///
/// In orthonormal coordinates the hypothesis says that the effects z are a multiple t of those of a
/// column of ones, c. The statistic is the least of (z − tc)ᵀ M⁻¹ (z − tc) over t.
pub fn overall_wald(fit: &Fit, errors: &Uncertainty) -> f64 {
    let (solution, layout) = (&fit.solution, fit.sample.layout());
    let (middle, rounding) = match &errors.covariance {
        Covariance::Spherical(variance) => {
            return (solution.total_squares - solution.residual_squares).max(0.0) / variance;
        }
        Covariance::Sandwich { middle, undetermined: None, floor } if errors.clusters.is_none() || !layout.has_lead => {
            (middle, *floor)
        }
        _ => return f64::NAN,
    };
    let sums = (0..layout.columns())
        .map(|column| (column, if layout.intercept { solution.column_sum(layout, column) } else { 0.0 }));
    let (mut z, mut c) = (solution.effects.clone(), solution.basis.coordinates(layout, sums));
    let has_constant = c.dot(&c) > 0.0;
    // Along the lead M is diagonal, which gives t a first estimate and a precision.
    let floor = 1e-12 * middle.lead.iter().fold(0.0, |most, &value| value.max(most));
    let levels: Vec<_> = (0..middle.lead.len()).filter(|&level| solution.basis.lead[level] != 0.0).collect();
    if levels.iter().any(|&level| middle.lead[level] <= floor) {
        return f64::NAN;
    }
    let over_lead = |a: &Coordinates, b: &Coordinates| {
        levels.iter().map(|&l| a.lead[l].1 * b.lead[l].1 / middle.lead[l]).sum::<f64>()
    };
    let precision = over_lead(&c, &c);
    let t = match (precision > 0.0, has_constant) {
        (true, _) => over_lead(&c, &z) / precision,
        (false, true) => c.dot(&z) / c.dot(&c),
        (false, false) => 0.0,
    };
    z.lead.iter_mut().zip(&c.lead).for_each(|(z, c)| z.1 -= t * c.1);
    vector::add_scaled(&mut z.rest, -t, &c.rest);
    let from_lead = over_lead(&z, &z);
    for vector in [&mut z, &mut c] {
        levels.iter().for_each(|&l| {
            vector::add_scaled(&mut vector.rest, -vector.lead[l].1 / middle.lead[l], middle.cross_row(l))
        });
    }
    // Without a lead t is free: any variance along c will do, once c is projected out again.
    let typical = middle.rest.iter().step_by(middle.width + 1).sum::<f64>() / middle.width as f64;
    let along_c = if precision > 0.0 {
        precision.recip()
    } else {
        typical / vector::dot(&c.rest, &c.rest).max(f64::MIN_POSITIVE)
    };
    let mut matrix = middle.schur_complement();
    if has_constant {
        matrix += Mat::from_fn(middle.width, middle.width, |i, j| along_c * c.rest[i] * c.rest[j]);
    }
    if (0..middle.width).any(|index| matrix[(index, index)] < rounding) {
        return f64::NAN;
    }
    let Some(forms) = inverse_form(&matrix, &Mat::from_fn(middle.width, 2, |row, column| [&z, &c][column].rest[row]))
    else {
        return f64::NAN;
    };
    from_lead + forms[(0, 0)]
        - if has_constant && precision == 0.0 { forms[(0, 1)].powi(2) / forms[(1, 1)] } else { 0.0 }
}
