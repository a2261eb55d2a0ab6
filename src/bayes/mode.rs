//! The mode of a posterior with priors. Where they conflict with the data there can be two: one that
//! believes the data, and one that believes the priors and takes the data for noise.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{ColRef, Mat, Side};

use super::density::Density;
use super::likelihood::Buffers;
use crate::diagnostic::{Error, Result};
use crate::numeric::vector;

pub struct Mode {
    pub position: Vec<f64>,
    /// Of the curvature there.
    pub factor: Llt<f64>,
    /// Whether another mode holds over about 1% of the probability.
    pub has_rival: bool,
    log_mass: f64,
}

pub fn find_mode(density: &Density) -> Result<Mode> {
    let size = density.dimension();
    let (scale, step) = density.likelihood.scale(size);
    let linear: Vec<_> = (0..size)
        .filter(|&index| density.parameters[index].prior.is_some() && !density.parameters[index].is_log)
        .collect();
    let moves = directions(density, &linear, &factor(Mat::identity(size, size))?)?;
    let (mut by_data, mut by_priors) = (vec![0.0; size], vec![0.0; size]);
    for (parameter, (deviation, direction)) in linear.iter().map(|&index| &density.parameters[index]).zip(&moves) {
        let typical = parameter.prior.map_or(parameter.center, |prior| prior.typical());
        vector::add_scaled(&mut by_priors, typical - parameter.center, direction);
        if parameter.is_bounded() {
            vector::add_scaled(&mut by_data, (deviation.min(typical) - parameter.center).max(0.0), direction);
        }
    }
    // Sigma grows to take up the misfit.
    by_priors[scale] +=
        0.5 * (2.0 * step * step * vector::dot(&by_priors[..scale], &by_priors[..scale])).ln_1p() / step;
    let (first, second) = match (climb(density, by_data), climb(density, by_priors)) {
        (Ok(first), Ok(second)) if second.log_mass > first.log_mass => (second, first),
        (Ok(first), Ok(second)) => (first, second),
        (first, second) => return first.or(second),
    };
    let gap = Mat::from_fn(size, 1, |row, _| first.position[row] - second.position[row]);
    let is_apart = |mode: &Mode| (mode.factor.L().transpose() * &gap).squared_norm_l2() > 25.0;
    Ok(Mode { has_rival: is_apart(&first) && is_apart(&second) && second.log_mass > first.log_mass - 5.0, ..first })
}

/// Newton's method, with the step halved until it gains.
fn climb(density: &Density, mut position: Vec<f64>) -> Result<Mode> {
    let (mut gradient, mut unused, mut buffers) = (position.clone(), position.clone(), Buffers::default());
    let mut steps = 0..500;
    loop {
        let height = density.with_barriers(&position, &mut gradient, &mut buffers)?;
        let factor = factor(density.curvature(&position))?;
        let step: Vec<_> = factor.solve(ColRef::from_slice(&gradient)).iter().copied().collect();
        let mut better = None;
        for halvings in (0..60).take_while(|_| vector::dot(&step, &gradient) > 1e-4) {
            let mut trial = position.clone();
            vector::add_scaled(&mut trial, 0.5_f64.powi(halvings), &step);
            if density.with_barriers(&trial, &mut unused, &mut buffers)? > height {
                better = Some(trial);
                break;
            }
        }
        let Some(better) = better.filter(|_| steps.next().is_some()) else {
            let log_mass = height - factor.L().diagonal().column_vector().iter().map(|pivot| pivot.ln()).sum::<f64>();
            return if log_mass.is_finite() {
                Ok(Mode { position, factor, has_rival: false, log_mass })
            } else {
                Err(too_narrow())
            };
        };
        position = better;
    }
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
