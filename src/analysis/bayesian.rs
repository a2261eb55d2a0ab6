//! `bayes`: the posterior in a table, and whether to trust it.

use super::summary::spell_terms;
use super::{Context, Kept, collinearity, meanings};
use crate::bayes::{Convergence, Diagnoser, Posterior, Settings};
use crate::design::Sample;
use crate::diagnostic::{Note, Result, counted, some_of};
use crate::model::Predictor;
use crate::numeric::{Moments, quantile};
use crate::plot;
use crate::report::{BayesReport, Draws, Parameter, Report};

/// The thresholds that Vehtari et al. (2021) recommend.
const HIGH_RHAT: f64 = 1.01;
const LOW_ESS_PER_CHAIN: f64 = 100.0;

impl Context<'_> {
    pub(super) fn sample_posterior(&self, sample: &Sample, settings: &Settings, kept: &mut Kept) -> Result<Report> {
        let (posterior, level) = (Posterior::sample(sample, settings)?, self.analysis.level);
        let diagnoser = Diagnoser::new(settings.chains, settings.draws);
        let summarize = |name: &str, draws: &[f64]| {
            let (mut sorted, moments) = (draws.to_vec(), Moments::of(draws));
            sorted.sort_unstable_by(f64::total_cmp);
            let Convergence { rhat, ess_bulk, ess_tail, se_mean } = diagnoser.diagnose(draws, &sorted);
            let [q2_5, q25, q50, q75, q97_5, ci_low, ci_high] =
                [0.025, 0.25, 0.5, 0.75, 0.975, 0.5 - level / 2.0, 0.5 + level / 2.0]
                    .map(|share| quantile(&sorted, share));
            let (name, mean, sd) = (name.to_owned(), moments.mean, moments.variance().sqrt());
            Parameter { name, mean, se_mean, sd, q2_5, q25, q50, q75, q97_5, ess_bulk, ess_tail, rhat, ci_low, ci_high }
        };
        let named: Vec<_> = posterior
            .names
            .iter()
            .map(String::as_str)
            .zip(&posterior.draws)
            .chain([("lp__", &posterior.log_densities)])
            .collect();
        let mut parameters = Vec::new();
        sample.table.runtime.each(
            named.len(),
            |(): &mut (), index| Ok(summarize(named[index].0, named[index].1)),
            |parameter| {
                parameters.push(parameter);
                Ok(())
            },
        )?;
        let lp = parameters.remove(posterior.names.len());
        let divergences = posterior.is_divergent.iter().filter(|&&is_divergent| is_divergent).count();
        let warnings = warnings(&parameters, divergences, &posterior, settings);
        kept.figure = self.draws_figure.then(|| plot::traces(&posterior, settings.draws));
        if self.analysis.keeps_predictor {
            kept.predictor = Some(Box::new(Predictor::of_posterior(&posterior)?));
        }
        let meanings = self.analysis.explains.then(|| meanings::of(&posterior.fit));
        Ok(Report::Bayes(Box::new(BayesReport {
            formula: self.study.formula.clone(),
            response: self.study.response.label.clone(),
            n: sample.rows(),
            n_dropped: sample.dropped,
            chains: settings.chains,
            warmup: settings.warmup,
            draws: settings.draws,
            seed: settings.seed,
            divergences,
            level,
            priors: settings.priors.iter().map(ToString::to_string).collect(),
            variance_terms: self.study.variance.as_ref().map(|side| spell_terms(&side.terms)),
            weights: self.study.weights.as_ref().map(|weights| weights.describe()),
            parameters,
            lp,
            is_sound: warnings.is_empty(),
            notes: [self.input_notes(sample), collinearity::notes(&posterior.fit, &posterior.names), warnings].concat(),
            mean_terms: sample.layout().columns(),
            kept_draws: self.analysis.keeps_draws.then_some(Draws {
                parameters: posterior.draws,
                log_densities: posterior.log_densities,
                is_divergent: posterior.is_divergent,
            }),
            meanings,
        })))
    }
}

fn warnings(parameters: &[Parameter], divergences: usize, posterior: &Posterior, settings: &Settings) -> Vec<Note> {
    let names = |is_bad: &dyn Fn(&Parameter) -> bool| {
        some_of(parameters.iter().filter(|parameter| is_bad(parameter)).map(|parameter| &parameter.name), 5)
    };
    let least_ess = LOW_ESS_PER_CHAIN * settings.chains as f64;
    let unmixed = names(&|parameter| parameter.rhat > HIGH_RHAT || parameter.rhat.is_nan());
    let scarce = names(&|parameter| parameter.ess_bulk.min(parameter.ess_tail) < least_ess);
    let (diverged, saturated) = (counted(divergences, "draw"), counted(posterior.saturated, "draw"));
    let has_heavy_tails = posterior.fit.df_resid() < 4 && settings.priors.is_empty();
    let warnings = [
        (posterior.has_second_mode, "second_mode", "The priors conflict with the data, and the posterior has a second mode of some weight that these draws may leave out. Widen the priors.".to_owned()),
        (divergences > 0, "divergences", format!("{diverged} diverged, so part of the posterior may be missed. Try fewer --variance terms, a weakly informative --prior, or more --warmup.")),
        (!unmixed.is_empty(), "high_rhat", format!("Rhat is above {HIGH_RHAT} for {unmixed}: the chains disagree. Raise --warmup and --draws before using the results.")),
        (!scarce.is_empty(), "low_ess", format!("The effective sample size is under {least_ess} for {scarce}, so their figures are rough. Raise --draws.")),
        (posterior.saturated > 0, "tree_depth", format!("{saturated} reached the greatest tree depth, which wastes time. Try a weakly informative --prior.")),
        (has_heavy_tails, "heavy_tails", "With so few rows and flat priors the posterior has no finite sd, and perhaps no mean. Use the quantiles, or add a --prior.".to_owned()),
    ];
    warnings.into_iter().filter(|warning| warning.0).map(|(_, code, message)| Note::new(code, message)).collect()
}
