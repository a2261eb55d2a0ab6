//! The distribution of a fit's standardized residuals, in a summary that does not grow with the rows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Result;
use crate::fit::Estimate;
use crate::inference::{Influence, ResidualScale, Surface};
use crate::numeric::distributions::normal_quantile;
use crate::numeric::{Observations, Series};
use crate::table::{Batch, Pass};

/// Each tail has a knot at these digits in each of so many decades under a tenth, so the usual levels fall on knots.
const TAIL_DIGITS: [f64; 9] = [1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 7.5];
const TAIL_DECADES: i32 = 5;
/// From a tenth to nine tenths, the knots are one part in this many apart.
const CENTRAL_PARTS: i32 = 40;
/// A share that was typed, or taken from 1, may miss a knot by this much of itself.
const SHARE_ROUNDING: f64 = 1e-9;

/// Quantiles of r / (σ·√(1 − h)). That of the share p stands at the place p·(n + 1) among the n in order, so a new
/// row falls under it with chance p.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ObservedErrors {
    /// Ascending, from 1/(n + 1) to n/(n + 1).
    shares: Vec<f64>,
    quantiles: Vec<f64>,
    #[serde(flatten)]
    pub findings: Findings,
}

/// What the fit's own tests said of its errors.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    /// Whether `predict` uses the observed errors unless told otherwise.
    pub is_default: bool,
    pub is_skewed: bool,
    pub has_unequal_variance: bool,
}

impl ObservedErrors {
    /// It takes a pass over the rows. `None` if none has a standardized residual.
    pub fn of(estimate: &Estimate, scale: ResidualScale, findings: Findings) -> Result<Option<Self>> {
        let table = &estimate.sample.table;
        let surface = Surface::of(estimate);
        let add = |values: &mut Observations, influence: &mut Influence, batch: &Batch| {
            influence.fill(&surface, scale, batch);
            values.extend_where(&influence.standardized, batch.frequencies(), f64::is_finite);
            Ok(())
        };
        let mut series = Series::new(&table.runtime);
        table.fold(Pass::named("observing errors"), Observations::default, add, |values| series.extend(&values))?;
        let rows = series.count() as f64;
        if rows < 2.0 {
            return Ok(None);
        }
        let shares = knots(1.0 / (rows + 1.0));
        let places: Vec<_> = shares.iter().map(|share| (share * (rows + 1.0) - 1.0).clamp(0.0, rows - 1.0)).collect();
        Ok(Some(Self { quantiles: series.at_places(&places)?, shares, findings }))
    }

    /// The smallest share that either tail can have.
    pub fn least_share(&self) -> f64 {
        self.shares[0]
    }

    /// NaN if the rows were too few to have one.
    pub fn quantile(&self, share: f64) -> f64 {
        if share.min(1.0 - share) < self.least_share() * (1.0 - SHARE_ROUNDING) {
            return f64::NAN;
        }
        let next = self.shares.partition_point(|&knot| knot < share).clamp(1, self.shares.len() - 1);
        // On the normal scale, the quantiles of most errors are nearly straight between knots.
        let [before, at, after] = [self.shares[next - 1], share, self.shares[next]].map(normal_quantile);
        let way = (at - before) / (after - before);
        self.quantiles[next - 1] + way * (self.quantiles[next] - self.quantiles[next - 1])
    }

    /// Whether these could have come from [`Self::of`].
    pub(super) fn is_sound(&self) -> bool {
        let are_shares = self.shares.iter().all(|&share| share > 0.0 && share < 1.0);
        let are_in_order = self.shares.is_sorted_by(|a, b| a < b) && self.quantiles.is_sorted();
        self.shares.len() >= 2 && self.shares.len() == self.quantiles.len() && are_shares && are_in_order
    }
}

/// From `least`, which is under a half, to 1 − `least`.
fn knots(least: f64) -> Vec<f64> {
    let tail = (2..2 + TAIL_DECADES).rev().flat_map(|decade| TAIL_DIGITS.map(|digit| digit / 10_f64.powi(decade)));
    let centre = (CENTRAL_PARTS / 10..CENTRAL_PARTS / 2).map(|part| f64::from(part) / f64::from(CENTRAL_PARTS));
    let inner = tail.chain(centre).filter(|&share| share > least * (1.0 + SHARE_ROUNDING));
    let lower: Vec<_> = [least].into_iter().chain(inner).collect();
    lower.iter().copied().chain([0.5]).chain(lower.iter().rev().map(|share| 1.0 - share)).collect()
}
