//! An estimate and a choice of covariance, to standard errors and degrees of freedom.

use serde::Serialize;

use super::Covariance;
use super::clusters::{ClusterCounts, Clustered, clustered};
use super::hac::{Autocorrelated, autocorrelated};
use super::sandwich::{self, LeverageCorrection, Sandwich};
use super::small_clusters::{Correction, Satterthwaite, corrected};
use crate::diagnostic::Result;
use crate::fit::{Estimate, Family};
use crate::numeric::{Contrast, Coordinates};

/// What the standard errors assume.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CovarianceKind {
    /// The model is right: errors are independent, with variances in the proportions that the weights state.
    Classical,
    /// The weights are exact inverse variances.
    FixedScale,
    Hc0,
    Hc1,
    Hc2,
    Hc3,
    /// With this many lags, or the default number.
    Hac(Option<usize>),
    Cluster(Clustering),
    /// The classical one of a robust fit.
    HuberH1,
    /// The sandwich of a quantile fit, for errors that are independent but not identically distributed.
    Nid,
}

/// How clustered errors allow for a small sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Clustering {
    /// Not at all.
    Cr0,
    /// By one factor.
    Cr1,
    Cr2,
    Jackknife,
}

impl CovarianceKind {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Classical => "nonrobust",
            Self::FixedScale => "fixed scale",
            Self::Hc0 => "hc0",
            Self::Hc1 => "hc1",
            Self::Hc2 => "hc2",
            Self::Hc3 => "hc3",
            Self::Hac(_) => "hac",
            Self::Cluster(Clustering::Cr0) => "cluster hc0",
            Self::Cluster(Clustering::Cr1) => "cluster",
            Self::Cluster(Clustering::Cr2) => "cluster hc2",
            Self::Cluster(Clustering::Jackknife) => "cluster hc3",
            Self::HuberH1 => "h1",
            Self::Nid => "nid",
        }
    }
}

impl Serialize for CovarianceKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A figure, with its standard error and the degrees of freedom of its t statistic.
#[derive(Clone, Copy)]
pub struct Estimated {
    pub value: f64,
    /// NaN where the data give none.
    pub std_error: f64,
    /// Infinite for normal quantiles.
    pub df: f64,
}

/// The covariance of one estimate, and what goes with it.
pub struct Uncertainty {
    pub kind: CovarianceKind,
    pub covariance: Covariance,
    /// For F, and for intervals of predictions: the least of any slope. Infinite for normal quantiles.
    pub df: f64,
    pub lags: Option<usize>,
    /// Under Driscoll and Kraay's errors, how many times there are.
    pub periods: Option<usize>,
    pub clusters: Option<ClusterCounts>,
    satterthwaite: Option<Satterthwaite>,
    /// How many rows have leverage 1 under hc2 or hc3, or how many directions one cluster determines under the jackknife.
    pub unit_leverages: usize,
}

impl Uncertainty {
    /// A sandwich takes a pass over the rows. It is an error if they have too few clusters, or too few for the lags.
    pub fn of(estimate: &Estimate, kind: CovarianceKind) -> Result<Self> {
        let rows = estimate.observations() as f64;
        let df_resid = estimate.df_resid() as f64;
        let classical =
            if estimate.dispersion.is_nan() { Covariance::Unknown } else { Covariance::Spherical(estimate.dispersion) };
        let mut errors = Self {
            kind,
            covariance: classical,
            df: df_resid,
            lags: None,
            periods: None,
            clusters: None,
            satterthwaite: None,
            unit_leverages: 0,
        };
        let is_dispersion_known = estimate.loss.family().is_some_and(Family::has_known_dispersion);
        if is_dispersion_known && kind != CovarianceKind::Classical {
            errors.covariance = Covariance::Unknown;
        }
        // With no residuals or no bread, that covariance stands: zero, or unknown.
        let has_scores = !estimate.is_perfect() && !estimate.dispersion.is_nan() && estimate.rank() > 0;
        let (sandwich, small_sample_factor) = match kind {
            CovarianceKind::Classical if is_dispersion_known => return Ok(Self { df: f64::INFINITY, ..errors }),
            CovarianceKind::Classical | CovarianceKind::HuberH1 => return Ok(errors),
            CovarianceKind::FixedScale => {
                return Ok(Self { covariance: Covariance::Spherical(1.0), df: f64::INFINITY, ..errors });
            }
            CovarianceKind::Hc0 | CovarianceKind::Nid => {
                (sandwich::independent(estimate, LeverageCorrection::None)?, 1.0)
            }
            CovarianceKind::Hc1 => (sandwich::independent(estimate, LeverageCorrection::None)?, rows / df_resid),
            CovarianceKind::Hc2 => (sandwich::independent(estimate, LeverageCorrection::Root)?, 1.0),
            CovarianceKind::Hc3 => (sandwich::independent(estimate, LeverageCorrection::Full)?, 1.0),
            CovarianceKind::Hac(lags) => {
                let Autocorrelated { sandwich, lags, periods } = autocorrelated(estimate, lags)?;
                errors.lags = Some(lags);
                errors.periods = periods;
                let mut factor = rows / df_resid;
                if let Some(periods) = periods {
                    errors.df = periods as f64 - 1.0;
                    factor = periods as f64 / errors.df * (rows - 1.0) / df_resid;
                }
                (sandwich, factor / (lags + 1) as f64)
            }
            CovarianceKind::Cluster(clustering) => {
                let Clustered { mut sandwiches, counts, parameters } = clustered(estimate)?;
                errors.clusters = Some(counts);
                let clusters = counts.clusters as f64;
                errors.df = clusters - 1.0;
                let factor = match clustering {
                    Clustering::Cr0 | Clustering::Cr2 => 1.0,
                    Clustering::Cr1 => clusters / errors.df * (rows - 1.0) / (rows - parameters as f64),
                    Clustering::Jackknife => errors.df / clusters,
                };
                match clustering {
                    _ if !has_scores => return Ok(errors),
                    _ if sandwiches.len() > 1 => return Ok(Self { covariance: two_way(sandwiches, factor), ..errors }),
                    Clustering::Cr0 | Clustering::Cr1 => (sandwiches.remove(0), factor),
                    Clustering::Jackknife => (corrected(estimate, Correction::Jackknife)?.0, factor),
                    Clustering::Cr2 => {
                        let sandwich;
                        (sandwich, errors.satterthwaite) = corrected(estimate, Correction::Cr2)?;
                        let slopes = estimate.sample.layout().dense.iter().skip(estimate.first_slope());
                        let slopes = slopes.filter_map(|&column| estimate.parameters.coefficient(column));
                        errors.df = errors.df_of_all(slopes.map(|slope| slope.coordinates(&estimate.solution.basis)));
                        (sandwich, factor)
                    }
                }
            }
        };
        if !has_scores {
            return Ok(errors);
        }
        let Sandwich { meat, noise, unit_leverages } = sandwich;
        errors.unit_leverages = unit_leverages.as_ref().map_or(0, |unit| unit.rows);
        let undetermined = unit_leverages.map(|unit| Box::new(unit.products));
        errors.covariance = Covariance::Sandwich { meat, factor: small_sample_factor, noise, undetermined };
        Ok(errors)
    }

    /// Its kind, with any lags that were left to the data.
    pub fn settled_kind(&self) -> CovarianceKind {
        self.lags.map_or(self.kind, |lags| CovarianceKind::Hac(Some(lags)))
    }

    /// Whether the error variance is given, and not estimated.
    pub fn is_scale_known(&self) -> bool {
        self.kind == CovarianceKind::FixedScale
    }

    /// Whether there are clusters enough to test so many restrictions at once. Their scores add up to zero.
    pub fn can_test(&self, restrictions: usize) -> bool {
        self.clusters.map(|counts| counts.clusters).or(self.periods).is_none_or(|sums| restrictions < sums)
    }

    /// Whether each contrast has degrees of freedom of its own.
    pub fn has_own_df(&self) -> bool {
        self.satterthwaite.is_some()
    }

    /// The least degrees of freedom of the contrasts with these `coordinates`.
    pub fn df_of_all(&self, coordinates: impl Iterator<Item = Coordinates>) -> f64 {
        let Some(satterthwaite) = &self.satterthwaite else { return self.df };
        coordinates
            .map(|vector| satterthwaite.df(&vector))
            .filter(|df| df.is_finite())
            .reduce(f64::min)
            .unwrap_or(self.df)
    }

    /// `estimate` is the one that this is the uncertainty of.
    pub fn of_contrast(&self, estimate: &Estimate, contrast: &Contrast) -> Estimated {
        self.of_contrasts(estimate, std::slice::from_ref(contrast))[0]
    }

    fn of_contrasts(&self, estimate: &Estimate, contrasts: &[Contrast]) -> Vec<Estimated> {
        let vectors: Vec<_> = contrasts.iter().map(|contrast| contrast.coordinates(&estimate.solution.basis)).collect();
        let errors = self.covariance.standard_errors(&vectors);
        let estimated = |((contrast, vector), std_error)| Estimated {
            value: estimate.value_of(contrast),
            std_error,
            df: self.df_of_all([vector].into_iter()),
        };
        contrasts.iter().zip(vectors).zip(errors).map(estimated).collect()
    }

    /// [`Self::of_coefficient`] for every column.
    pub fn of_coefficients(&self, estimate: &Estimate) -> Vec<Estimated> {
        /// So many are worth a matrix product, and their coordinates take little memory.
        const AT_ONCE: usize = 256;
        let mut all = vec![self.unknown(); estimate.solution.coefficients.len()];
        let kept = (0..all.len()).filter_map(|column| Some((column, estimate.parameters.coefficient(column)?)));
        let (columns, contrasts): (Vec<_>, Vec<_>) = kept.unzip();
        let figures = contrasts.chunks(AT_ONCE).flat_map(|some| self.of_contrasts(estimate, some));
        columns.into_iter().zip(figures).for_each(|(column, figure)| all[column] = figure);
        all
    }

    /// The reported coefficient of `column`; NaN if it is cut.
    pub fn of_coefficient(&self, estimate: &Estimate, column: usize) -> Estimated {
        match estimate.parameters.coefficient(column) {
            Some(contrast) => self.of_contrast(estimate, &contrast),
            None => self.unknown(),
        }
    }

    /// A figure that the data do not determine.
    pub fn unknown(&self) -> Estimated {
        Estimated { value: f64::NAN, std_error: f64::NAN, df: self.df }
    }
}

/// From the sandwiches of each way, and of their pairs.
fn two_way(sandwiches: Vec<Sandwich>, factor: f64) -> Covariance {
    let noise = sandwiches.iter().map(|sandwich| sandwich.noise).sum();
    let meats: Vec<_> = sandwiches.into_iter().map(|sandwich| sandwich.meat).collect();
    meats.try_into().map_or(Covariance::Unknown, |meats| Covariance::TwoWay { meats, factor, noise })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Question;
    use crate::testing::assert_close;

    #[test]
    fn each_covariance_of_a_mean_matches_its_formula() {
        // The mean is 3, so the residuals are −2, 0, −1 and 3, and their squares add up to 14. Each leverage is 1/4.
        let question = Question { clusters: vec![vec![crate::formula::Node::column("g")]], ..Question::of("y ~ 1") };
        let mean = Estimate::with_given_weights(question.on(&[("y", "1 3 2 6"), ("g", "a a b b")])).unwrap();
        let white = 14.0 / 16.0;
        for (kind, variance, df) in [
            (CovarianceKind::Classical, 14.0 / 3.0 / 4.0, 3.0),
            (CovarianceKind::Hc0, white, 3.0),
            (CovarianceKind::Hc1, white * 4.0 / 3.0, 3.0),
            (CovarianceKind::Hc2, white / 0.75, 3.0),
            (CovarianceKind::Hc3, white / 0.75 / 0.75, 3.0),
            // The products of neighbours add up to −3, and count twice at half weight.
            (CovarianceKind::Hac(Some(1)), (14.0 - 3.0) / 16.0 * 4.0 / 3.0, 3.0),
            // The clusters' residuals add up to −2 and 2.
            (CovarianceKind::Cluster(Clustering::Cr1), 8.0 / 16.0 * 2.0, 1.0),
            // Leaving a cluster out moves the mean by 1.
            (CovarianceKind::Cluster(Clustering::Jackknife), 1.0, 1.0),
        ] {
            let estimated = Uncertainty::of(&mean, kind).unwrap().of_coefficient(&mean, 0);
            assert_close(&[estimated.value, estimated.std_error.powi(2), estimated.df], &[3.0, variance, df]);
        }
    }
}
