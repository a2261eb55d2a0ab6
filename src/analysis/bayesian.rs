//! `bayes`: the posterior in a table, and whether to trust it.

use std::sync::Arc;

use super::collinearity;
use super::fitted::Fitted;
use crate::bayes::{Convergence, Diagnoser, Posterior, Settings};
use crate::design::Sample;
use crate::diagnostic::{Note, NoteCode, Result, counted, some_of};
use crate::numeric::{Moments, quantile};
use crate::report::{BayesReport, Parameter, Report};

/// The thresholds that Vehtari et al. (2021) recommend.
const HIGH_RHAT: f64 = 1.01;
const LOW_ESS_PER_CHAIN: f64 = 100.0;
/// With flat priors and fewer residual degrees of freedom than this, the posterior has no finite sd.
const LEAST_DF_FOR_SD: usize = 4;
/// How many parameters a warning names.
const MOST_NAMED: usize = 5;

/// Samples the posterior, and summarises it with central intervals at `level`.
pub fn sample_posterior(sample: &Arc<Sample>, settings: &Settings, level: f64) -> Result<(Fitted, Report)> {
    let posterior = Posterior::sample(sample, settings)?;
    let diagnoser = Diagnoser::new(settings.chains, settings.draws);
    let mut named: Vec<_> = posterior.draws.names.iter().map(String::as_str).zip(&posterior.draws.parameters).collect();
    named.push(("lp__", &posterior.draws.log_densities));
    let mut parameters = Vec::new();
    let summarize_one = |(): &mut (), index: usize| Ok(summarize(named[index].0, named[index].1, &diagnoser, level));
    sample.table.runtime.each(named.len(), summarize_one, |parameter| {
        parameters.push(parameter);
        Ok(())
    })?;
    let lp = parameters.remove(posterior.draws.names.len());
    let divergences = posterior.draws.is_divergent.iter().filter(|&&is_divergent| is_divergent).count();
    let warnings = warnings(&parameters, divergences, &posterior, settings);
    let specification = &sample.specification;
    let report = BayesReport {
        formula: specification.formula.clone(),
        response: specification.response.label.clone(),
        n: sample.observations,
        n_dropped: sample.dropped,
        chains: settings.chains,
        warmup: settings.warmup,
        draws: settings.draws,
        seed: settings.seed,
        divergences,
        level,
        priors: settings.priors.iter().map(ToString::to_string).collect(),
        variance_terms: specification.variance.as_ref().map(|side| side.terms.to_string()),
        weights: specification.weights.as_ref().map(|weights| weights.describe()),
        parameters,
        lp,
        is_sound: warnings.is_empty(),
        notes: [sample.notes.clone(), collinearity::notes(&posterior.estimate, &posterior.draws.names), warnings]
            .concat(),
        mean_terms: sample.layout().columns(),
    };
    Ok((Fitted::Posterior(Box::new(posterior)), Report::Bayes(Box::new(report))))
}

fn summarize(name: &str, draws: &[f64], diagnoser: &Diagnoser, level: f64) -> Parameter {
    let moments = Moments::of(draws);
    let mut sorted = draws.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let Convergence { rhat, ess_bulk, ess_tail, se_mean } = diagnoser.diagnose(draws, &sorted);
    let at = |share| quantile(&sorted, share);
    Parameter {
        name: name.to_owned(),
        mean: moments.mean,
        se_mean,
        sd: moments.variance().sqrt(),
        q2_5: at(0.025),
        q25: at(0.25),
        q50: at(0.5),
        q75: at(0.75),
        q97_5: at(0.975),
        ess_bulk,
        ess_tail,
        rhat,
        ci_low: at(0.5 - level / 2.0),
        ci_high: at(0.5 + level / 2.0),
    }
}

fn warnings(parameters: &[Parameter], divergences: usize, posterior: &Posterior, settings: &Settings) -> Vec<Note> {
    let names = |is_bad: &dyn Fn(&Parameter) -> bool| {
        some_of(parameters.iter().filter(|parameter| is_bad(parameter)).map(|parameter| &parameter.name), MOST_NAMED)
    };
    let least_ess = LOW_ESS_PER_CHAIN * settings.chains as f64;
    let unmixed = names(&|parameter| parameter.rhat > HIGH_RHAT || parameter.rhat.is_nan());
    let scarce = names(&|parameter| parameter.ess_bulk.min(parameter.ess_tail) < least_ess);
    let diverged = counted(divergences, "draw");
    let saturated = counted(posterior.saturated, "draw");
    let has_heavy_tails = posterior.estimate.df_resid() < LEAST_DF_FOR_SD && settings.priors.is_empty();
    let mut notes = Vec::new();
    if posterior.has_second_mode {
        let message = "The priors conflict with the data, and the posterior has a second mode of some weight that these draws may leave out. Widen the priors.";
        notes.push(Note::new(NoteCode::SecondMode, message));
    }
    if divergences > 0 {
        let message = format!(
            "{diverged} diverged, so part of the posterior may be missed. Try fewer --variance terms, a weakly informative --prior, or more --warmup."
        );
        notes.push(Note::new(NoteCode::Divergences, message));
    }
    if !unmixed.is_empty() {
        let message = format!(
            "Rhat is above {HIGH_RHAT} for {unmixed}: the chains disagree. Raise --warmup and --draws before using the results."
        );
        notes.push(Note::new(NoteCode::HighRhat, message));
    }
    if !scarce.is_empty() {
        let message = format!(
            "The effective sample size is under {least_ess} for {scarce}, so their figures are rough. Raise --draws."
        );
        notes.push(Note::new(NoteCode::LowEss, message));
    }
    if posterior.saturated > 0 {
        let message = format!(
            "{saturated} reached the greatest tree depth, which wastes time. Try a weakly informative --prior."
        );
        notes.push(Note::new(NoteCode::TreeDepth, message));
    }
    if has_heavy_tails {
        let message = "With so few rows and flat priors the posterior has no finite sd, and perhaps no mean. Use the quantiles, or add a --prior.";
        notes.push(Note::new(NoteCode::HeavyTails, message));
    }
    notes
}
