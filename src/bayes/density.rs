//! The log posterior in the likelihood's whitened coordinates.

use faer::Mat;

use super::likelihood::{Likelihood, LikelihoodBuffers};
use super::prior::Distribution;
use crate::diagnostic::Result;
use crate::numeric::vector;

/// A reported parameter as a function of the coordinates.
pub struct ParameterMap {
    pub center: f64,
    pub slopes: Vec<f64>,
    /// Whether it is the logarithm that is linear, as for sigma.
    pub is_log: bool,
    pub prior: Option<Distribution>,
}

impl ParameterMap {
    pub fn value(&self, position: &[f64]) -> f64 {
        let linear = self.center + vector::dot(&self.slopes, position);
        if self.is_log { linear.exp() } else { linear }
    }

    /// Whether its prior rules out negative values that the coordinates could reach.
    pub fn is_bounded(&self) -> bool {
        matches!(self.prior, Some(Distribution::Exponential { .. })) && !self.is_log
    }
}

/// The likelihood and the priors. There are as many parameters as coordinates.
pub struct Density {
    pub likelihood: Likelihood,
    pub parameters: Vec<ParameterMap>,
}

impl Density {
    pub fn dimension(&self) -> usize {
        self.parameters.len()
    }

    fn with_priors(&self) -> impl Iterator<Item = (&ParameterMap, Distribution)> {
        self.parameters.iter().filter_map(|parameter| Some((parameter, parameter.prior?)))
    }

    /// Up to a constant. It overwrites `gradient`, and fails only if spilled rows cannot be read.
    pub fn log_density(&self, position: &[f64], gradient: &mut [f64], buffers: &mut LikelihoodBuffers) -> Result<f64> {
        let mut total = self.likelihood.log_density(position, gradient, buffers)?;
        for (parameter, prior) in self.with_priors() {
            let value = parameter.value(position);
            let (log_density, slope) = prior.log_density(value);
            vector::add_scaled(gradient, if parameter.is_log { slope * value } else { slope }, &parameter.slopes);
            total += log_density;
        }
        Ok(total)
    }

    /// The log density with each bounded parameter on the log scale, which has its mode inside the bounds.
    /// Outside them it is NaN.
    pub fn with_barriers(
        &self,
        position: &[f64],
        gradient: &mut [f64],
        buffers: &mut LikelihoodBuffers,
    ) -> Result<f64> {
        let mut total = self.log_density(position, gradient, buffers)?;
        for parameter in self.parameters.iter().filter(|parameter| parameter.is_bounded()) {
            vector::add_scaled(gradient, parameter.value(position).recip(), &parameter.slopes);
            total += parameter.value(position).ln();
        }
        Ok(total)
    }

    /// A positive definite stand-in for minus the Hessian of [`Self::with_barriers`].
    pub fn curvature(&self, position: &[f64]) -> Mat<f64> {
        let mut curvature = Mat::zeros(position.len(), position.len());
        for (index, diagonal) in self.likelihood.curvature(position).into_iter().enumerate() {
            curvature[(index, index)] = diagonal;
        }
        for (parameter, prior) in self.with_priors() {
            let value = parameter.value(position);
            let weight = match prior.precision(value) {
                precision if parameter.is_log => precision * value * value + prior.log_density(value).1.abs() * value,
                _ if parameter.is_bounded() => value.powi(-2),
                precision => precision,
            };
            for (column, slope) in parameter.slopes.iter().enumerate() {
                vector::add_scaled(curvature.col_as_slice_mut(column), weight * slope, &parameter.slopes);
            }
        }
        curvature
    }
}
