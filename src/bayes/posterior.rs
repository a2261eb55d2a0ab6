//! From a sample and priors to draws of each parameter.

use std::f64::consts::SQRT_2;
use std::sync::Arc;

use super::Prior;
use super::density::{Density, Parameter};
use super::likelihood::Likelihood;
use super::sampler::{Chain, run_chain};
use super::transform::{Target, Transform};
use crate::design::{Sample, Side};
use crate::diagnostic::{Error, Result, counted};
use crate::fit::{Fit, Link, Pilot, VarianceModel, Weighting, Work, least_squares, maximize};
use crate::formula::find_coefficient;
use crate::numeric::{Basis, Layout, Solution, vector};
use crate::table::Batch;

/// Draws are kept in memory, and this many take 800 MB.
const MOST_VALUES: usize = 100_000_000;

#[derive(Debug, Clone)]
pub struct Settings {
    pub chains: usize,
    pub warmup: usize,
    pub draws: usize,
    pub seed: u64,
    pub priors: Vec<Prior>,
}

pub struct Posterior<'a> {
    /// The point estimate that the coordinates are centred on.
    pub fit: Fit<'a>,
    pub names: Vec<String>,
    /// For each parameter, its draws, chain after chain.
    pub draws: Vec<Vec<f64>>,
    /// Stan's `lp__`: the log density without its constants, with sigma on the log scale.
    pub log_densities: Vec<f64>,
    pub is_divergent: Vec<bool>,
    pub saturated: usize,
    pub has_second_mode: bool,
    /// The coordinates of each draw, and the coefficients of the shifted columns as functions of them.
    positions: Vec<f64>,
    shifted: Vec<Parameter>,
}

/// Everything that the sampler needs.
struct Problem<'a> {
    fit: Fit<'a>,
    names: Vec<String>,
    density: Density,
    shifted: Vec<Parameter>,
    /// What the density leaves out of `lp__`.
    constant: f64,
}

impl<'a> Posterior<'a> {
    pub fn sample(sample: &'a Sample<'a>, settings: &Settings) -> Result<Self> {
        let Problem { fit, names, density, shifted, constant } = Problem::new(sample, &settings.priors)?;
        if settings.chains.saturating_mul(settings.draws).saturating_mul(density.dimension() + 1) > MOST_VALUES {
            return Err(Error::usage("chains times draws times parameters is over 100 million, which is the limit")
                .help("ask for fewer --draws"));
        }
        let (transform, runtime, mut all) = (Transform::choose(&density)?, &sample.table.runtime, Chain::default());
        runtime.progress.stage("sampling", Some((settings.chains * (settings.warmup + settings.draws)) as u64));
        let run = |(): &mut (), chain| run_chain(Target::new(&density, &transform), settings, chain, &runtime.progress);
        runtime.each(settings.chains, run, |chain| {
            all.positions.extend(chain.positions);
            all.log_densities.extend(chain.log_densities.iter().map(|height| height + constant));
            all.is_divergent.extend(chain.is_divergent);
            all.saturated += chain.saturated;
            Ok(())
        })?;
        let Chain { positions, log_densities, is_divergent, saturated } = all;
        let draws = density
            .parameters
            .iter()
            .map(|parameter| positions.chunks(names.len()).map(|position| parameter.value(position)).collect());
        Ok(Self {
            draws: draws.collect(),
            fit,
            names,
            log_densities,
            is_divergent,
            saturated,
            has_second_mode: transform.has_rival(),
            positions,
            shifted,
        })
    }

    /// For predicting: up to `most` evenly spaced draws of each coefficient of the shifted columns, first
    /// the mean's and then the log variance's.
    pub fn shifted_draws(&self, most: usize) -> Vec<Vec<f64>> {
        let positions = || self.positions.chunks(self.names.len()).step_by(self.log_densities.len().div_ceil(most));
        self.shifted.iter().map(|parameter| positions().map(|position| parameter.value(position)).collect()).collect()
    }
}

impl<'a> Problem<'a> {
    fn new(sample: &'a Sample<'a>, priors: &[Prior]) -> Result<Self> {
        let (start, schema) = (Fit::new(sample, Weighting::given(sample))?, &sample.table.schema);
        let mut names = sample.matrix.labels(schema);
        let means = names.len();
        // Proper priors may well make these posteriors proper, but the sampler's coordinates come from the fit.
        let verdict = if priors.is_empty() {
            "the posterior is improper"
        } else {
            "the data alone must determine the model, whatever the priors"
        };
        refuse_collinear(&start.solution, &names).map_err(|error| error.because(verdict))?;
        if start.is_perfect() || (start.df_resid() < 2 && priors.is_empty() && sample.study.variance.is_none()) {
            let cause = if start.is_perfect() {
                "the model fits every row exactly"
            } else {
                "there is only one more row than there are coefficients"
            };
            return Err(Error::data(format!("{verdict}: {cause}")).help("use fewer terms or more rows"));
        }
        let (rows, sigma) = (sample.rows() as f64, start.sigma());
        let (mut parameters, mut shifted) = (Vec::new(), Vec::new());
        let mut add = |layout: &Layout,
                       basis: &Basis,
                       (centers, estimates): (&[f64], &[f64]),
                       scale: f64,
                       first: usize,
                       size: usize| {
            for column in 0..layout.columns() {
                let parameter = |center: f64, own: &[f64]| {
                    let mut slopes = vec![0.0; size];
                    vector::add_scaled(&mut slopes[first..], scale, own);
                    Parameter { center, slopes, is_log: false, prior: None }
                };
                parameters.push(parameter(estimates[column], &basis.of_estimates(layout, &[(column, 1.0)]).rest));
                shifted.push(parameter(centers[column], basis.row(column)));
            }
        };
        let (fit, likelihood, constant) = if let Some(side) = &sample.study.variance {
            let (fit, model, information) = fit_variance(&start, side).map_err(|error| error.because(verdict))?;
            let (layout, solution) = (&model.matrix.layout, &fit.solution);
            let size = means + layout.columns();
            names.extend(model.matrix.labels(schema).iter().map(|label| format!("variance:{label}")));
            refuse_collinear(&information, &names[means..]).map_err(|error| error.because(verdict))?;
            add(sample.layout(), &solution.basis, (&solution.coefficients, &solution.estimates), 1.0, 0, size);
            add(layout, &information.basis, (&model.coefficients, &model.estimates()), SQRT_2, means, size);
            let log_variances: f64 = (0..layout.columns())
                .map(|column| information.column_sum(layout, column) * model.coefficients[column])
                .sum();
            let likelihood = Likelihood::modelled(&fit, &model, &information.basis)?;
            (fit, likelihood, -0.5 * log_variances)
        } else {
            let (solution, df) = (&start.solution, start.df_resid() as f64);
            add(sample.layout(), &solution.basis, (&solution.coefficients, &solution.estimates), sigma, 0, means + 1);
            let step = (2.0 * df).sqrt().recip();
            let last = |center: f64, slope: f64, is_log| Parameter {
                center,
                slopes: [vec![0.0; means], vec![slope]].concat(),
                is_log,
                prior: None,
            };
            names.push("sigma".to_owned());
            parameters.push(last(sigma.ln(), step, true));
            shifted.push(last(2.0 * sigma.ln(), 2.0 * step, false));
            (start, Likelihood::Constant { rows, df, step }, -(rows - 1.0) * sigma.ln())
        };
        // A prior by name wins over `*`, in whichever order they were given.
        let (general, named): (Vec<_>, Vec<_>) = priors.iter().partition(|prior| prior.name == "*");
        for prior in general.into_iter().chain(named) {
            let places = if prior.name == "*" {
                0..means
            } else {
                find_coefficient(&prior.name, &names).map(|place| place..place + 1)?
            };
            parameters[places].iter_mut().for_each(|parameter| parameter.prior = Some(prior.distribution));
        }
        if let Some(model) = fit
            .weighting
            .model
            .as_ref()
            .filter(|_| parameters[means + 1..].iter().any(|parameter| parameter.prior.is_none()))
        {
            refuse_exact_groups(&fit, model)?;
        }
        Ok(Self { fit, names, density: Density { likelihood, parameters }, shifted, constant })
    }
}

fn fit_variance<'a>(start: &Fit<'a>, side: &Side) -> Result<(Fit<'a>, VarianceModel, Solution)> {
    let sample = start.sample;
    let pilot = side.uses_fitted().then(|| Pilot::of(&Fit::new(sample, Weighting::default())?)).transpose()?;
    let mut model = VarianceModel::new(side, sample, Link::LogVariance, pilot.map(Arc::new))?;
    Arc::make_mut(&mut model.matrix).forgo_lead();
    let maximum = maximize(start, model)?;
    Ok((maximum.fit, maximum.model, maximum.information))
}

fn refuse_collinear(solution: &Solution, names: &[String]) -> Result<()> {
    let Some(dependency) = solution.dependencies.first() else { return Ok(()) };
    let error = Error::data(dependency.describe(names));
    Err(error.help(format!("leave {} out", names[dependency.column])))
}

/// Rows that have a variance of their own and that the mean can fit exactly leave that variance free to
/// run to zero, even where the likelihood has a local maximum.
fn refuse_exact_groups(fit: &Fit, model: &VarianceModel) -> Result<()> {
    let (sample, layout) = (fit.sample, &model.matrix.layout);
    let indicate = |batch: &mut Batch, work: &mut Work, columns: &std::ops::Range<usize>, is_reference: bool| {
        sample.fill(batch, &mut work.x);
        model.fill(sample.layout(), batch, work);
        let mut picks = vec![0.0; layout.columns()];
        picks[columns.clone()].fill(1.0);
        let shift = layout.shifted().filter(|shifted| columns.contains(&shifted.0)).map(|shifted| shifted.1).sum();
        work.z.block.combine(layout, &picks, shift, &mut work.spare);
        vector::map(&mut work.spare, move |value| f64::from((value == 0.0) == is_reference));
    };
    for (label, columns) in model.matrix.terms() {
        for (group, is_reference) in
            columns.clone().map(|column| (column..column + 1, false)).chain([(columns.clone(), true)])
        {
            let count = |count: &mut f64, work: &mut Work, batch: &mut Batch| {
                indicate(batch, work, &group, is_reference);
                *count += work.spare.iter().sum::<f64>();
                Ok(())
            };
            let rows = sample.table.reduce(
                crate::table::Sweep::named("checking groups"),
                || 0.0,
                count,
                |all, some| *all += some,
            )? as usize;
            let is_own_group = !is_reference
                || model
                    .matrix
                    .variables
                    .iter()
                    .any(|variable| variable.is_category() && variable.node.label() == label);
            if !(1..=fit.solution.rank()).contains(&rows) || !is_own_group {
                continue;
            }
            let alone = least_squares(&sample.table, sample.layout(), sample.response.shift, &|batch, work| {
                indicate(batch, work, &group, is_reference);
                work.x.block.scale_rows(&work.spare);
                &work.x.block
            })?;
            if alone.rank() == rows {
                let cause = format!(
                    "{label} gives {} a variance of their own, and the mean can fit them exactly",
                    counted(rows, "row")
                );
                return Err(Error::data(format!("the posterior is improper: {cause}"))
                    .help(format!("leave {label} out of --variance, or give its coefficients a --prior")));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Question;
    use crate::formula::{parse_formula, parse_terms};
    use crate::runtime::{Progress, Runtime};
    use crate::table::{Input, ReadOptions};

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
            let question = Question { formula, variance, weights: None, filter: None, by: Vec::new(), cluster: None };
            let study = question
                .read(&input, &ReadOptions::default(), &Runtime::new(Some(1), None, Progress::hidden()), false)
                .unwrap();
            let sample = study.sample(&study.table, |_, _| false).unwrap();
            let problem =
                Problem::new(&sample, &priors.iter().map(|prior| prior.parse().unwrap()).collect::<Vec<_>>()).unwrap();
            let transform = Transform::choose(&problem.density).unwrap();
            let mut target = Target::new(&problem.density, &transform);
            let point = &[0.7, -1.3, 0.4, 1.1, -0.6][..target.dimension()];
            let (mut gradient, mut unused) = (point.to_vec(), point.to_vec());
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
