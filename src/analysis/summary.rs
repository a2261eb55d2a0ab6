//! The report of one estimate.

use std::sync::Arc;

use super::answers::Asked;
use super::coefficient::Tabulator;
use super::{notes, shift};
use crate::design::Sample;
use crate::diagnostic::Result;
use crate::fit::{Estimate, Family, Figures, FirstStage, Loss};
use crate::inference::{
    ResidualSummary, Serial, Uncertainty, Variant, jarque_bera, omnibus, overall_wald, remaining_variance,
    test_restrictions, test_variance,
};
use crate::numeric::Coordinates;
use crate::numeric::distributions::{chi_squared_tail, f_tail};
use crate::report::{
    AbsorbedEffect, Answers, ChiSquaredTest, Coefficient, FirstStageTest, FitReport, LONG_TERM, Ratio, Residuals,
};

/// What the user has said about the figures of a report.
#[derive(Debug, Clone)]
pub struct Reporting {
    /// The coverage of every interval.
    pub level: f64,
    pub asked: Asked,
    /// The residuals' quartiles need them all kept, so they are NaN unless they will be shown.
    pub with_quartiles: bool,
}

/// The figures of an estimate that do not depend on its covariance.
pub struct Summary<'a> {
    estimate: &'a Estimate,
    reporting: &'a Reporting,
    residuals: ResidualSummary,
    breusch_pagan: Option<ChiSquaredTest>,
    breusch_godfrey: Option<ChiSquaredTest>,
    /// The coordinates of a column of ones, if the columns span one.
    constant: Option<Coordinates>,
    /// How many parameters AIC and BIC charge for.
    parameters: usize,
}

/// The figures that only a least-squares fit has.
struct Goodness {
    r_squared: f64,
    adj_r_squared: f64,
    r_squared_original: f64,
    r_squared_within: f64,
    f: f64,
    log_likelihood: f64,
}

impl Goodness {
    const UNDEFINED: Self = Self {
        r_squared: f64::NAN,
        adj_r_squared: f64::NAN,
        r_squared_original: f64::NAN,
        r_squared_within: f64::NAN,
        f: f64::NAN,
        log_likelihood: f64::NAN,
    };
}

impl<'a> Summary<'a> {
    /// Takes a pass over the rows, and another for the test of constant variance unless that comes free.
    pub fn new(estimate: &'a Estimate, reporting: &'a Reporting) -> Result<Self> {
        let mut residuals = ResidualSummary::of(estimate, reporting.with_quartiles)?;
        let mut breusch_godfrey = None;
        if let Some(serial) = Serial::of(estimate)? {
            residuals.durbin_watson = serial.durbin_watson();
            let is_tested = estimate.sample.specification.clock.time.is_some()
                && matches!(estimate.loss, Loss::Squares | Loss::Deviance(_));
            let statistic = if is_tested { serial.breusch_godfrey()? } else { f64::NAN };
            breusch_godfrey = statistic.is_finite().then(|| ChiSquaredTest::new(statistic, 1));
        }
        let auxiliary = match (&estimate.modelled_variance, residuals.auxiliary) {
            _ if !estimate.loss.is_squares() || estimate.stage.is_some() => None,
            (Some(modelled), _) => Some(remaining_variance(estimate, modelled)?),
            (None, Some(free)) => Some(free),
            (None, None) => Some(test_variance(estimate, None, Variant::Koenker)?),
        };
        let breusch_pagan = auxiliary.and_then(|auxiliary| auxiliary.test(Variant::Koenker));
        // Alone, the two-step methods report the AIC of the weighted fit, as the tutorials that they follow do.
        let by_likelihood = estimate.modelled_variance.as_ref().filter(|modelled| modelled.is_maximum_likelihood);
        let parameters = estimate.whole_rank()
            + by_likelihood.map_or(0, |modelled| modelled.parameters)
            + usize::from(estimate.loss.family().is_some_and(|family| !family.has_known_dispersion()));
        Ok(Self {
            estimate,
            reporting,
            residuals,
            breusch_pagan,
            breusch_godfrey,
            constant: estimate.constant()?,
            parameters,
        })
    }

    /// With an AIC and BIC that charge for the variance parameters however they were estimated.
    pub fn comparable(self) -> Self {
        let of_variance = self.estimate.modelled_variance.as_ref().map_or(0, |modelled| modelled.parameters);
        Self { parameters: self.estimate.whole_rank() + of_variance, ..self }
    }

    /// `errors` are those of the estimate.
    pub fn report(&self, errors: &Uncertainty) -> Result<FitReport> {
        let Self { estimate, reporting, .. } = *self;
        let sample = &estimate.sample;
        let labels = sample.labels();
        let mut tabulator = Tabulator::new(reporting.level, errors);
        let line = |(label, figure): (&String, _)| tabulator.line(label.clone(), figure, 0.0);
        let coefficients: Vec<_> = labels.iter().zip(errors.of_coefficients(estimate)).map(line).collect();
        let goodness = match &estimate.figures {
            _ if estimate.loss.is_squares() => self.goodness(errors),
            Some(Figures::Generalized(figures)) => {
                Goodness { f: self.overall_f(errors), log_likelihood: figures.log_likelihood, ..Goodness::UNDEFINED }
            }
            _ => Goodness::UNDEFINED,
        };
        let shift = match &estimate.modelled_variance {
            Some(modelled) => shift::of_estimates(&modelled.unweighted, estimate, &labels)?,
            None => None,
        };
        let test_of_fit = || ChiSquaredTest::new(estimate.solution.residual_squares, estimate.df_resid());
        let parameters = self.parameters as f64;
        let mut report = FitReport {
            model: estimate.model,
            formula: sample.specification.formula.clone(),
            response: sample.response.variable.label.clone(),
            n: estimate.observations(),
            n_dropped: sample.dropped,
            df_model: self.df_model(),
            df_resid: estimate.df_resid(),
            cov_type: errors.kind,
            level: reporting.level,
            ratios: ratios(estimate, &coefficients),
            coefficients,
            r_squared: goodness.r_squared,
            adj_r_squared: goodness.adj_r_squared,
            r_squared_original: goodness.r_squared_original,
            f: goodness.f,
            f_p_value: f_tail(goodness.f, self.df_model() as f64, errors.df),
            log_likelihood: goodness.log_likelihood,
            aic: 2.0 * (parameters - goodness.log_likelihood),
            bic: (estimate.observations() as f64).ln() * parameters - 2.0 * goodness.log_likelihood,
            sigma: estimate.sigma,
            condition_number: estimate.solution.condition_number(&estimate.parameters),
            has_constant: self.has_constant(),
            df_inference: errors.df,
            residuals: self.residual_figures(),
            breusch_pagan: self.breusch_pagan,
            breusch_godfrey: self.breusch_godfrey,
            chi_squared: errors.is_scale_known().then(test_of_fit),
            weights: estimate.weighting.given.as_ref().map(|weights| weights.describe()),
            frequency: sample.specification.frequency.as_ref().map(|counts| counts.expression.node.to_string()),
            lags: errors.lags,
            cluster: errors.clusters.map(|_| sample.specification.cluster_label()),
            clusters: errors.clusters.map(|counts| counts.clusters),
            absorbed: absorbed_effects(sample),
            r_squared_within: sample
                .absorbed
                .as_ref()
                .filter(|_| estimate.loss.is_squares())
                .map(|_| goodness.r_squared_within),
            n_singletons: sample.absorbed.as_ref().map(|absorbed| absorbed.singletons),
            n_separated: sample
                .absorbed
                .as_ref()
                .filter(|_| estimate.loss.family().is_some())
                .map(|absorbed| absorbed.separated),
            first_stage: first_stage_tests(estimate, errors)?,
            answers: Answers::default(),
            figures: estimate.figures.clone(),
            notes: Vec::new(),
            long_terms: Vec::new(),
            is_formula_suspect: shift.is_some(),
            has_modelled_variance: estimate.modelled_variance.is_some(),
            is_least_squares: estimate.loss.is_squares(),
            has_binary_response: self.residuals.is_binary && estimate.loss.family().is_none(),
            impossible_fits: self.residuals.impossible_fits,
        };
        if labels.len() > LONG_TERM {
            report.long_terms.extend(sample.matrix.terms().filter(|(_, columns)| columns.len() > LONG_TERM));
        }
        report.notes = notes::of_fit(&report, estimate, errors, &labels, self.constant.as_ref());
        report.notes.extend(shift);
        Ok(report)
    }

    fn has_constant(&self) -> bool {
        self.constant.is_some() || self.estimate.projection.is_some()
    }

    fn df_model(&self) -> usize {
        self.estimate.rank() - usize::from(self.constant.is_some())
    }

    fn overall_f(&self, errors: &Uncertainty) -> f64 {
        finite(overall_wald(self.estimate, errors, self.constant.as_ref()) / self.df_model() as f64)
    }

    fn goodness(&self, errors: &Uncertainty) -> Goodness {
        let estimate = self.estimate;
        let constant = self.constant.as_ref();
        let rows = estimate.observations() as f64;
        let residual_squares = estimate.solution.residual_squares;
        let within_squares = match &estimate.stage {
            Some(stage) => stage.total_squares,
            None => estimate.solution.explained_squares(constant) + residual_squares,
        };
        let total_squares = estimate.projection.as_ref().map_or(within_squares, |projection| projection.total_squares);
        // Only instruments can leave more than there was.
        let most = if estimate.stage.is_some() { f64::INFINITY } else { 1.0 };
        let unexplained = finite((residual_squares / total_squares).min(most));
        let df_total = rows - f64::from(self.has_constant());
        let variance = if errors.is_scale_known() { 1.0 } else { residual_squares / rows };
        let log_likelihood = 0.5
            * (self.residuals.log_weights
                - rows * (std::f64::consts::TAU * variance).ln()
                - residual_squares / variance);
        Goodness {
            r_squared: 1.0 - unexplained,
            adj_r_squared: finite(1.0 - unexplained * df_total / estimate.df_resid() as f64),
            r_squared_original: if estimate.weighting.is_equal() {
                1.0 - unexplained
            } else {
                finite(self.unweighted_r_squared())
            },
            f: self.overall_f(errors),
            r_squared_within: finite(1.0 - residual_squares / within_squares),
            log_likelihood: if estimate.stage.is_some() { f64::NAN } else { finite(log_likelihood) },
        }
    }

    /// Of a weighted fit: about the mean if it has a constant, and otherwise about zero.
    fn unweighted_r_squared(&self) -> f64 {
        let response = self.residuals.response;
        let mean = response.mean + self.estimate.sample.response.centre;
        let squares_of_mean = if self.has_constant() { 0.0 } else { response.count * mean * mean };
        1.0 - self.residuals.unweighted_squares / (response.squares + squares_of_mean)
    }

    fn residual_figures(&self) -> Residuals {
        let moments = &self.residuals.moments;
        let [min, q1, median, q3, max] = self.residuals.quantiles;
        let omnibus = omnibus(moments);
        let jarque_bera = jarque_bera(moments);
        Residuals {
            min,
            q1,
            median,
            q3,
            max,
            skew: moments.skew(),
            kurtosis: moments.kurtosis(),
            omnibus,
            omnibus_p_value: chi_squared_tail(omnibus, 2.0),
            jarque_bera,
            jarque_bera_p_value: chi_squared_tail(jarque_bera, 2.0),
            durbin_watson: self.residuals.durbin_watson,
        }
    }
}

fn finite(figure: f64) -> f64 {
    if figure.is_finite() { figure } else { f64::NAN }
}

/// None unless the link makes the coefficients logarithms of ratios.
fn ratios(estimate: &Estimate, coefficients: &[Coefficient]) -> Vec<Ratio> {
    let ratio = |line: &Coefficient| {
        let [estimate, ci_low, ci_high] = [line.estimate, line.ci_low, line.ci_high].map(f64::exp);
        Ratio { term: line.term.clone(), estimate, ci_low, ci_high }
    };
    let has_ratios = estimate.loss.family().is_some_and(|family| family != Family::Probit);
    coefficients.iter().filter(|_| has_ratios).map(ratio).collect()
}

/// In the order of the formula.
fn absorbed_effects(sample: &Sample) -> Vec<AbsorbedEffect> {
    let mut effects: Vec<_> = sample.absorbed.iter().flat_map(|absorbed| &absorbed.effects).collect();
    effects.sort_by_key(|effect| effect.place);
    effects
        .iter()
        .map(|effect| AbsorbedEffect { term: effect.levels.grouping.label(), levels: effect.occupied() })
        .collect()
}

fn first_stage_tests(estimate: &Estimate, errors: &Uncertainty) -> Result<Vec<FirstStageTest>> {
    let test = |stage: &Arc<FirstStage>| {
        let FirstStage { term, estimate, instruments } = &**stage;
        let errors = Uncertainty::of(estimate, errors.settled_kind())?;
        let terms: Vec<_> = estimate.sample.matrix.terms().map(|(_, columns)| columns.start).collect();
        let of_instruments: Vec<_> = (0..terms.len()).filter(|&term| terms[term] >= instruments.start).collect();
        let added = estimate.sample.matrix.parameters_cutting(&of_instruments, &estimate.solution, 0.0);
        let contrasts: Vec<_> = instruments.clone().filter_map(|column| added.coefficient(column)).collect();
        Ok(FirstStageTest { term: term.clone(), test: test_restrictions(estimate, &errors, &contrasts, &[]).test() })
    };
    estimate.stage.iter().flat_map(|stage| &stage.first_stages).map(test).collect()
}
