//! Finds the numbers that lie far from zero, and a centre to take off each.
//!
//! A centre c is only taken off if every value lies between c/2 and 2c. The subtraction is then exact
//! (Sterbenz's lemma), so no choice of weights or order of rows can make it lose anything.

use super::Weights;
use super::expression::Expression;
use crate::diagnostic::Result;
use crate::numeric::{Extent, Moments, vector};
use crate::table::{Batch, Pass, Table};

/// Whole numbers hold no rounding error themselves, but other columns may have been computed from them with
/// some. This allows for that, while a tick of a clock in milliseconds stays far above it.
const MOST_WHOLE_MAGNIFICATION: f64 = 1e7;

/// Where the values of one number lie.
#[derive(Debug, Clone, Copy)]
pub struct Spread {
    /// A round number near the weighted mean, or zero if none can be taken off exactly.
    pub centre: f64,
    /// The typical distance from the centre.
    pub size: f64,
    is_whole: bool,
}

impl Spread {
    /// How many times the rounding of the values is enlarged, as a share of them, by taking the centre off.
    pub fn magnification(&self) -> f64 {
        let ratio = if self.centre == 0.0 { 0.0 } else { self.centre.abs() / self.size };
        if self.is_whole { ratio.min(MOST_WHOLE_MAGNIFICATION) } else { ratio }
    }

    pub(super) fn give_up_centre(&mut self) {
        self.size += self.centre.abs();
        self.centre = 0.0;
    }

    fn uncentred(extent: Extent) -> Self {
        Self { centre: 0.0, size: extent.min.abs().max(extent.max.abs()), is_whole: false }
    }
}

/// How many factors of `monomial` are numbers that have a centre. Centring only ever adds monomials with fewer.
pub fn degree(monomial: &[(usize, u32)], spreads: &[Spread]) -> u64 {
    monomial.iter().filter(|power| spreads[power.0].centre != 0.0).map(|power| u64::from(power.1)).sum()
}

/// An expression, and the constants of its `center()` and `scale()`.
pub type Measurand<'a> = (&'a Expression, &'a [f64]);

#[derive(Clone, Default)]
struct SpreadSums {
    extent: Extent,
    moments: Moments,
    has_fraction: bool,
}

/// The centres that can be taken off every value in `extent` exactly, if there are any.
fn exact_centres(extent: Extent) -> Option<Extent> {
    let centres = match extent.min > 0.0 {
        true => Extent { min: extent.max / 2.0, max: extent.min * 2.0 },
        false => Extent { min: extent.max * 2.0, max: extent.min / 2.0 },
    };
    (centres.min <= centres.max && centres.min.is_normal() && centres.max.is_normal()).then_some(centres)
}

impl SpreadSums {
    fn merge(&mut self, other: &Self) {
        self.extent.merge(other.extent);
        self.moments.merge(other.moments);
        self.has_fraction |= other.has_fraction;
    }

    fn spread(&self) -> Spread {
        let mean = self.moments.mean;
        let deviation = (self.moments.squares / self.moments.count).sqrt();
        let centres = match exact_centres(self.extent) {
            Some(centres) if deviation.is_finite() => centres,
            _ => return Spread::uncentred(self.extent),
        };
        // A round centre keeps whole numbers whole, and their products exact.
        let unit = deviation.log2().floor().exp2();
        let centre = centres.hold(if unit.is_normal() { (mean / unit).round() * unit } else { mean });
        let size = deviation.hypot(mean - centre).max(f64::EPSILON * centre.abs());
        Spread { centre, size, is_whole: !self.has_fraction }
    }
}

/// The spread of each of `quantities` over the rows of `table`, which must all be finite.
pub fn measure(quantities: &[Measurand], table: &Table, weights: Option<&Weights>) -> Result<Vec<Spread>> {
    // A few rows are enough to show that most numbers have no exact centre.
    let sampled = table.spot_sample()?;

    let mut values = vec![0.0; sampled.rows()];
    let mut spreads = Vec::new();
    let mut candidates = Vec::new();
    for (index, (expression, constants)) in quantities.iter().enumerate() {
        expression.evaluate(&sampled, constants, &mut values);
        let extent = Extent::of(&values);
        spreads.push(Spread::uncentred(extent));
        if exact_centres(extent).is_some() {
            candidates.push(index);
        }
    }
    if candidates.is_empty() {
        return Ok(spreads);
    }

    let add = |all_sums: &mut Vec<SpreadSums>, (values, row_weights): &mut (Vec<f64>, Vec<f64>), batch: &Batch| {
        if let Some(weights) = weights {
            weights.roots(batch, row_weights);
            vector::map(row_weights, |root| root * root);
        }
        values.resize(batch.rows(), 0.0);
        for (sums, &index) in all_sums.iter_mut().zip(&candidates) {
            let (expression, constants) = quantities[index];
            expression.evaluate(batch, constants, values);
            let moments = Moments::mean_and_squares(values, weights.map(|_| &row_weights[..]));
            let has_fraction = sums.has_fraction || vector::any(values, |value| value.fract() != 0.0);
            sums.merge(&SpreadSums { extent: Extent::of(values), moments, has_fraction });
        }
        Ok(())
    };
    let merge = |all: &mut Vec<SpreadSums>, some: Vec<SpreadSums>| {
        for (all, some) in all.iter_mut().zip(&some) {
            all.merge(some);
        }
    };
    let expressions =
        candidates.iter().map(|&index| quantities[index].0).chain(weights.map(|weights| &weights.expression));
    let columns: Vec<_> = expressions.flat_map(Expression::columns).collect();
    let pass = Pass::named("centring").reading(&columns);
    let all_sums = table.reduce(pass, || vec![SpreadSums::default(); candidates.len()], add, merge)?;
    for (index, sums) in candidates.into_iter().zip(all_sums) {
        spreads[index] = sums.spread();
    }
    Ok(spreads)
}
