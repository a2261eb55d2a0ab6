//! The coordinates that the sampler moves in, chosen so that the posterior is close to a standard normal there.

use faer::Mat;

use super::density::Density;
use super::likelihood::{Likelihood, LikelihoodBuffers};
use super::mode::{Peak, directions, find_mode};
use crate::diagnostic::Result;
use crate::numeric::vector;

/// From the sampler's coordinates to the density's.
pub enum Transform {
    Identity,
    /// The mean's coordinates are in units of sigma, which under flat priors makes them independent of it.
    NonCentred {
        step: f64,
    },
    /// Priors can move and narrow the posterior by any amount, so it is whitened again about its mode.
    AboutMode {
        mode: Vec<f64>,
        root: Mat<f64>,
        bounds: Vec<Bound>,
        has_rival: bool,
    },
}

/// Keeps one parameter positive, by a softplus, while the others follow it as their correlations ask.
pub struct Bound {
    parameter: usize,
    scale: f64,
    /// Raises this parameter by 1 and no other bounded one.
    direction: Vec<f64>,
}

/// The density as the sampler sees it, with one chain's buffers.
#[derive(Clone)]
pub struct TransformedDensity<'a> {
    density: &'a Density,
    transform: &'a Transform,
    buffers: LikelihoodBuffers,
    pub position: Vec<f64>,
    slope: Vec<f64>,
    /// For each bound, the derivative of its softplus.
    shares: Vec<f64>,
}

impl Transform {
    /// With priors this searches for the mode, which can fail.
    pub fn choose(density: &Density) -> Result<Self> {
        match density.likelihood {
            _ if density.parameters.iter().any(|parameter| parameter.prior.is_some()) => Self::about_mode(density),
            Likelihood::Constant { step, .. } => Ok(Self::NonCentred { step }),
            Likelihood::Modelled { .. } => Ok(Self::Identity),
        }
    }

    fn about_mode(density: &Density) -> Result<Self> {
        let Peak { position: mut mode, factor, has_rival, .. } = find_mode(density)?;
        let mut root = Mat::identity(mode.len(), mode.len());
        factor.L().transpose().solve_upper_triangular_in_place(&mut root);
        let bounded: Vec<_> = (0..mode.len()).filter(|&index| density.parameters[index].is_bounded()).collect();
        let mut bounds = Vec::new();
        for (parameter, (scale, direction)) in bounded.iter().copied().zip(directions(density, &bounded, &factor)?) {
            // Moves to where the softplus, and not the parameter itself, has the mode's value.
            let share = -(-density.parameters[parameter].value(&mode) / scale).exp_m1();
            vector::add_scaled(&mut mode, scale * share.ln(), &direction);
            bounds.push(Bound { parameter, scale, direction });
        }
        Ok(Self::AboutMode { mode, root, bounds, has_rival })
    }

    /// Whether the posterior has a second mode that matters, which the chains are unlikely to visit.
    pub fn has_rival(&self) -> bool {
        matches!(self, Self::AboutMode { has_rival: true, .. })
    }
}

impl<'a> TransformedDensity<'a> {
    pub fn new(density: &'a Density, transform: &'a Transform) -> Self {
        let zeros = vec![0.0; density.dimension()];
        Self {
            density,
            transform,
            buffers: LikelihoodBuffers::default(),
            position: zeros.clone(),
            slope: zeros,
            shares: Vec::new(),
        }
    }

    pub fn dimension(&self) -> usize {
        self.position.len()
    }

    /// Sets `position` to the density's coordinates of `point`, and returns the log of the Jacobian.
    pub fn locate(&mut self, point: &[f64]) -> f64 {
        self.position.copy_from_slice(point);
        match self.transform {
            Transform::Identity => 0.0,
            Transform::NonCentred { step } => {
                let means = point.len() - 1;
                let ratio = (step * point[means]).exp();
                for value in &mut self.position[..means] {
                    *value *= ratio;
                }
                means as f64 * step * point[means]
            }
            Transform::AboutMode { mode, root, bounds, .. } => {
                self.position.copy_from_slice(mode);
                for (column, &value) in point.iter().enumerate() {
                    vector::add_scaled(&mut self.position, value, root.col_as_slice(column));
                }
                self.shares.clear();
                for Bound { parameter, scale, direction } in bounds {
                    let free = self.density.parameters[*parameter].value(&self.position) / scale;
                    // What the softplus adds to `free`, in a form that cannot overflow.
                    let lift = (-free).max(0.0) + (-free.abs()).exp().ln_1p();
                    vector::add_scaled(&mut self.position, scale * lift, direction);
                    self.shares.push((1.0 + (-free).exp()).recip());
                }
                self.shares.iter().map(|share| share.ln()).sum()
            }
        }
    }

    /// In the sampler's coordinates, with the Jacobian. It overwrites `gradient` and `position`.
    pub fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let log_jacobian = self.locate(point);
        let height = self.density.log_density(&self.position, &mut self.slope, &mut self.buffers)?;
        match self.transform {
            Transform::Identity => gradient.copy_from_slice(&self.slope),
            Transform::NonCentred { step } => {
                let means = point.len() - 1;
                let ratio = (step * point[means]).exp();
                for (derivative, slope) in gradient.iter_mut().zip(&self.slope) {
                    *derivative = ratio * slope;
                }
                gradient[means] =
                    self.slope[means] + step * (means as f64 + vector::dot(&self.slope[..means], &self.position));
            }
            Transform::AboutMode { root, bounds, .. } => {
                for (Bound { parameter, scale, direction }, share) in bounds.iter().zip(&self.shares).rev() {
                    let pull = (1.0 - share) * (scale.recip() - vector::dot(&self.slope, direction));
                    vector::add_scaled(&mut self.slope, pull, &self.density.parameters[*parameter].slopes);
                }
                for (column, derivative) in gradient.iter_mut().enumerate() {
                    *derivative = vector::dot(root.col_as_slice(column), &self.slope);
                }
            }
        }
        Ok(height + log_jacobian)
    }
}
