//! A sample and priors as a density over whitened coordinates, centred on a point estimate.

use std::f64::consts::SQRT_2;
use std::sync::Arc;

use super::Prior;
use super::density::{Density, ParameterMap};
use super::likelihood::Likelihood;
use super::propriety::{refuse_collinear, refuse_exact_fit, refuse_exact_groups};
use crate::design::{Sample, Side};
use crate::diagnostic::{Error, Result};
use crate::fit::{Estimate, Link, Maximum, Pilot, VarianceModel, maximize};
use crate::formula::find_coefficient;
use crate::numeric::{Basis, Coordinates, DoubleDouble, Parameters, vector};

/// The names that stand beside the parameters' in a file of draws.
const SAMPLER_NAMES: [&str; 5] = [".chain", ".iteration", ".draw", "lp__", "divergent__"];

/// Everything that the sampler needs.
pub struct SamplingProblem {
    pub estimate: Estimate,
    pub names: Vec<String>,
    pub density: Density,
    /// The coefficients of the centred columns, for predicting.
    pub centred: Vec<ParameterMap>,
    /// What the density leaves out of `lp__`.
    pub constant: f64,
}

/// The place of one regression's coefficients among all the coordinates.
struct Placement<'a> {
    parameters: &'a Parameters,
    basis: &'a Basis,
    /// The posterior standard deviation along each of the basis's directions, roughly.
    spread: f64,
    first: usize,
    dimension: usize,
}

impl Placement<'_> {
    fn parameter(&self, center: f64, direction: &Coordinates) -> ParameterMap {
        let mut slopes = vec![0.0; self.dimension];
        vector::add_scaled(&mut slopes[self.first..], self.spread, &self.basis.flatten(direction));
        ParameterMap { center, slopes, is_log: false, prior: None }
    }

    /// `coefficient` gives the point estimate for each centred column.
    fn as_written(&self, coefficient: impl Fn(usize) -> DoubleDouble) -> Vec<ParameterMap> {
        let contrasts = (0..self.basis.rank()).filter_map(|column| self.parameters.coefficient(column));
        contrasts
            .map(|contrast| self.parameter(contrast.estimate(&coefficient), &contrast.coordinates(self.basis)))
            .collect()
    }

    fn centred(&self, coefficients: &[f64]) -> Vec<ParameterMap> {
        Vec::from_fn(coefficients.len(), |column| {
            self.parameter(coefficients[column], &self.basis.coordinates([(column, 1.0)]))
        })
    }
}

impl SamplingProblem {
    /// It is an error if the data alone do not determine the model, or a prior names no parameter.
    pub fn new(sample: &Arc<Sample>, priors: &[Prior]) -> Result<Self> {
        // Proper priors may well make these posteriors proper, but the sampler's coordinates come from the fit.
        let improper = |error: Error| match priors {
            [] => error.because("the posterior is improper"),
            _ => error.because("the data alone must determine the model, whatever the priors"),
        };
        let start = Estimate::with_given_weights(sample.clone())?;
        let names = sample.labels();
        let means = names.len();
        refuse_collinear(&start.parameters, &names).map_err(improper)?;
        refuse_exact_fit(&start, priors.is_empty() && sample.specification.variance.is_none()).map_err(improper)?;
        let mut problem = match &sample.specification.variance {
            Some(side) => {
                let maximum = maximize_variance(&start, side).map_err(improper)?;
                Self::with_modelled_variance(maximum, names, improper)?
            }
            None => Self::with_constant_variance(start, names),
        };
        problem.tell_names_apart(means);
        problem.assign_priors(priors, means)?;
        if let Some(model) = &problem.estimate.weighting.model
            && problem.density.parameters[means + 1..].iter().any(|parameter| parameter.prior.is_none())
        {
            refuse_exact_groups(&problem.estimate, model)?;
        }
        Ok(problem)
    }

    fn with_constant_variance(estimate: Estimate, mut names: Vec<String>) -> Self {
        let solution = &estimate.solution;
        let means = names.len();
        let sigma = estimate.sigma;
        let rows = estimate.observations() as f64;
        let df = estimate.df_resid() as f64;
        let mean = Placement {
            parameters: &estimate.parameters,
            basis: &solution.basis,
            spread: sigma,
            first: 0,
            dimension: means + 1,
        };
        let step = (2.0 * df).sqrt().recip();
        let last = |center: f64, slope: f64, is_log| ParameterMap {
            center,
            slopes: [vec![0.0; means], vec![slope]].concat(),
            is_log,
            prior: None,
        };
        let mut parameters = mean.as_written(|column| solution.coefficient(column));
        let mut centred = mean.centred(&solution.coefficients);
        names.push("sigma".to_owned());
        parameters.push(last(sigma.ln(), step, true));
        centred.push(last(2.0 * sigma.ln(), 2.0 * step, false));
        let density = Density { likelihood: Likelihood::Constant { rows, df, step }, parameters };
        Self { estimate, names, density, centred, constant: -(rows - 1.0) * sigma.ln() }
    }

    fn with_modelled_variance(
        maximum: Maximum,
        mut names: Vec<String>,
        improper: impl Fn(Error) -> Error,
    ) -> Result<Self> {
        let Maximum { estimate, model, information, .. } = maximum;
        let solution = &estimate.solution;
        let means = names.len();
        let variance_parameters = model.matrix.parameters(&information, 0.0);
        for label in model.matrix.labels(&estimate.sample.table.schema) {
            names.push(format!("variance:{label}"));
        }
        refuse_collinear(&variance_parameters, &names[means..]).map_err(improper)?;
        let dimension = names.len();
        let mean =
            Placement { parameters: &estimate.parameters, basis: &solution.basis, spread: 1.0, first: 0, dimension };
        let variance = Placement {
            parameters: &variance_parameters,
            basis: &information.basis,
            spread: SQRT_2,
            first: means,
            dimension,
        };
        let mut parameters = mean.as_written(|column| solution.coefficient(column));
        let mut centred = mean.centred(&solution.coefficients);
        parameters.extend(variance.as_written(|column| model.coefficients[column].into()));
        centred.extend(variance.centred(&model.coefficients));
        let log_variances = vector::dot(&information.column_sums(), &model.coefficients);
        let density = Density { likelihood: Likelihood::modelled(&estimate, &model, &information.basis)?, parameters };
        Ok(Self { estimate, names, density, centred, constant: -0.5 * log_variances })
    }

    /// A column that is itself called sigma, or the like, goes by its name in backticks.
    fn tell_names_apart(&mut self, means: usize) {
        let (of_mean, others) = self.names.split_at_mut(means);
        for name in of_mean.iter_mut().filter(|name| others.contains(name) || SAMPLER_NAMES.contains(&name.as_str())) {
            *name = format!("`{name}`");
        }
    }

    /// A prior by name wins over `*`, in whichever order they were given.
    fn assign_priors(&mut self, priors: &[Prior], means: usize) -> Result<()> {
        let (general, named): (Vec<_>, Vec<_>) = priors.iter().partition(|prior| prior.name == "*");
        for prior in general {
            for parameter in &mut self.density.parameters[..means] {
                parameter.prior = Some(prior.distribution);
            }
        }
        for prior in named {
            let place = find_coefficient(&prior.name, &self.names)?;
            self.density.parameters[place].prior = Some(prior.distribution);
        }
        Ok(())
    }
}

fn maximize_variance(start: &Estimate, side: &Side) -> Result<Maximum> {
    let (sample, pilot) = Pilot::derive_for(side, start)?;
    let mut model = VarianceModel::new(side, &sample, Link::LogVariance, pilot)?;
    // With every column dense, the first coordinate is that of the intercept, which scales every row alike.
    Arc::make_mut(&mut model.matrix).store(|_, _| false);
    maximize(start, &sample, model)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bayes::transform::{Transform, TransformedDensity};
    use crate::design::Question;
    use crate::formula::{parse_formula, parse_terms};
    use crate::runtime::{Progress, Runtime};
    use crate::source::{Input, ReadOptions};

    #[test]
    fn gradients_match_finite_differences() {
        let input = [Input::Text("cone".to_owned(), include_bytes!("../../testdata/cone.csv").to_vec())];
        let shaped = ["*=student_t(3,0,500)", "x=normal(90,2)"];
        for (variance, priors) in [
            (None, &[][..]),
            (None, &shaped),
            (None, &["sigma=cauchy(0,100)", "*=exponential(0.01)"]),
            (Some("log(x)"), &[]),
            (Some("x + log(x)"), &["variance:x=exponential(50)", "Intercept=cauchy(0,10)"]),
        ] {
            let (formula, variance) =
                (parse_formula("y ~ x").unwrap(), variance.map(|terms| parse_terms(terms).unwrap()));
            let question = Question {
                formula,
                variance,
                weights: None,
                others: Vec::new(),
                frequency: None,
                support: Default::default(),
                trials: None,
                filter: None,
                by: Vec::new(),
                clusters: Vec::new(),
                time: None,
                panel: None,
            };
            let study = question
                .read(&input, &ReadOptions::default(), &Runtime::new(Some(1), None, Progress::hidden()), false)
                .unwrap();
            let sample = Arc::new(study.samples(&study.table).unwrap().remove(0));
            let problem =
                SamplingProblem::new(&sample, &priors.iter().map(|prior| prior.parse().unwrap()).collect::<Vec<_>>())
                    .unwrap();
            let transform = Transform::choose(&problem.density).unwrap();
            let mut target = TransformedDensity::new(&problem.density, &transform);
            let point = &[0.7, -1.3, 0.4, 1.1, -0.6][..target.dimension()];
            let mut gradient = point.to_vec();
            let mut unused = point.to_vec();
            target.log_density(point, &mut gradient).unwrap();
            for (index, slope) in gradient.iter().enumerate() {
                let mut height = |step: f64| {
                    let mut moved = point.to_vec();
                    moved[index] += step;
                    target.log_density(&moved, &mut unused).unwrap()
                };
                let difference = (height(1e-5) - height(-1e-5)) / 2e-5;
                assert!(
                    (difference - slope).abs() < 1e-6 * (1.0 + slope.abs()),
                    "{priors:?}, {index}: {difference} against {slope}"
                );
            }
        }
    }
}
