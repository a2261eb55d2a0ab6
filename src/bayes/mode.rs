//! The mode of a posterior with priors. Where they conflict with the data there can be two: one that
//! believes the data, and one that believes the priors and takes the data for noise.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{ColRef, Mat, Side};

use super::density::Density;
use super::likelihood::LikelihoodBuffers;
use crate::diagnostic::{Error, Result};
use crate::numeric::vector;

/// Two modes are distinct if, by the curvature at each, they are over five standard deviations apart.
const LEAST_SQUARED_DISTANCE: f64 = 25.0;
/// A second mode matters if its log mass is within this of the first's: e⁻⁵ is about 1%.
const MOST_LOG_MASS_GAP: f64 = 5.0;
/// The climb ends once the slope along a full step promises no more log density than this.
const LEAST_GAIN: f64 = 1e-4;
/// Or after this many steps.
const MOST_STEPS: usize = 500;
/// Or when a step has been halved this often without a gain.
const MOST_HALVINGS: i32 = 60;

/// A mode, and the shape of the posterior about it.
pub struct Peak {
    pub position: Vec<f64>,
    /// Of the curvature there.
    pub factor: Llt<f64>,
    /// Whether another mode holds over about 1% of the probability.
    pub has_rival: bool,
    log_mass: f64,
}

/// The mode that holds the most probability. It is an error if a prior is too narrow for any to be found.
pub fn find_mode(density: &Density) -> Result<Peak> {
    let [by_data, by_priors] = starting_points(density)?;
    let (first, second) = match (climb(density, by_data), climb(density, by_priors)) {
        (Ok(first), Ok(second)) if second.log_mass > first.log_mass => (second, first),
        (Ok(first), Ok(second)) => (first, second),
        (first, second) => return first.or(second),
    };
    let gap = Mat::from_fn(density.dimension(), 1, |row, _| first.position[row] - second.position[row]);
    let is_apart = |peak: &Peak| (peak.factor.L().transpose() * &gap).squared_norm_l2() > LEAST_SQUARED_DISTANCE;
    let has_rival = is_apart(&first) && is_apart(&second) && second.log_mass > first.log_mass - MOST_LOG_MASS_GAP;
    Ok(Peak { has_rival, ..first })
}

/// The point estimate, moved inside the bounds; and the point where each prior has its typical value.
fn starting_points(density: &Density) -> Result<[Vec<f64>; 2]> {
    let size = density.dimension();
    let linear: Vec<_> = (0..size)
        .filter(|&index| density.parameters[index].prior.is_some() && !density.parameters[index].is_log)
        .collect();
    let moves = directions(density, &linear, &factor(Mat::identity(size, size))?)?;
    let mut by_data = vec![0.0; size];
    let mut by_priors = vec![0.0; size];
    for (&index, (deviation, direction)) in linear.iter().zip(&moves) {
        let parameter = &density.parameters[index];
        let typical = parameter.prior.map_or(parameter.center, |prior| prior.typical());
        vector::add_scaled(&mut by_priors, typical - parameter.center, direction);
        if parameter.is_bounded() {
            vector::add_scaled(&mut by_data, (deviation.min(typical) - parameter.center).max(0.0), direction);
        }
    }
    // Sigma grows to take up the misfit.
    let (scale, step) = density.likelihood.scale(size);
    let misfit = vector::dot(&by_priors[..scale], &by_priors[..scale]);
    by_priors[scale] += 0.5 * (2.0 * step * step * misfit).ln_1p() / step;
    Ok([by_data, by_priors])
}

/// Newton's method, with the step halved until it gains.
fn climb(density: &Density, mut position: Vec<f64>) -> Result<Peak> {
    let mut gradient = vec![0.0; position.len()];
    let mut buffers = LikelihoodBuffers::default();
    let mut steps = 0;
    loop {
        let height = density.with_barriers(&position, &mut gradient, &mut buffers)?;
        let factor = factor(density.curvature(&position))?;
        let step: Vec<_> = factor.solve(ColRef::from_slice(&gradient)).iter().copied().collect();
        let is_promising = steps < MOST_STEPS && vector::dot(&step, &gradient) > LEAST_GAIN;
        if is_promising && let Some(higher) = higher_along(density, &position, &step, height, &mut buffers)? {
            position = higher;
            steps += 1;
            continue;
        }
        let log_root_determinant: f64 = factor.L().diagonal().column_vector().iter().map(|pivot| pivot.ln()).sum();
        let log_mass = height - log_root_determinant;
        if !log_mass.is_finite() {
            return Err(too_narrow());
        }
        return Ok(Peak { position, factor, has_rival: false, log_mass });
    }
}

/// The first point above `height`, going from `start` by `step`, by half of it, and so on.
fn higher_along(
    density: &Density,
    start: &[f64],
    step: &[f64],
    height: f64,
    buffers: &mut LikelihoodBuffers,
) -> Result<Option<Vec<f64>>> {
    let mut unused_gradient = vec![0.0; start.len()];
    for halvings in 0..MOST_HALVINGS {
        let mut trial = start.to_vec();
        vector::add_scaled(&mut trial, 0.5_f64.powi(halvings), step);
        if density.with_barriers(&trial, &mut unused_gradient, buffers)? > height {
            return Ok(Some(trial));
        }
    }
    Ok(None)
}

/// For each of the `chosen` parameters, under the normal with this precision: its standard deviation, and
/// the least move that raises it by 1 and leaves the other chosen ones as they are.
pub fn directions(density: &Density, chosen: &[usize], precision: &Llt<f64>) -> Result<Vec<(f64, Vec<f64>)>> {
    let slopes =
        Mat::from_fn(density.dimension(), chosen.len(), |row, column| density.parameters[chosen[column]].slopes[row]);
    let followers = precision.solve(&slopes);
    let covariance = slopes.transpose() * &followers;
    let directions = followers * factor(covariance.clone())?.inverse();
    Ok((0..chosen.len())
        .map(|place| (covariance[(place, place)].sqrt(), directions.col_as_slice(place).to_vec()))
        .collect())
}

fn factor(matrix: Mat<f64>) -> Result<Llt<f64>> {
    matrix.llt(Side::Lower).map_err(|_| too_narrow())
}

fn too_narrow() -> Error {
    Error::data("a prior is too narrow, beside what the data say, to sample from")
        .help("widen it, or centre and scale its term")
}
