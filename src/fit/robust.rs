//! M-estimation by iteratively reweighted least squares, with the conventions of statsmodels' `RLM`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Estimate, Figures, Loader, Loss, Model, exact_plane};
use crate::diagnostic::{Error, Note, NoteCode, Result};
use crate::numeric::{Coordinates, Extent, Observations, Series, Solution, vector};
use crate::table::{Batch, Origin, Pass};

/// The median of |Z| for a standard normal Z.
const NORMAL_MAD: f64 = 0.674_489_750_196_081_7;
const MOST_STEPS: usize = 1000;
/// The steps stop once one moves the fit by under this many standard errors for each row. Steps on long
/// tables cost more, and each gains about a digit.
const TOLERANCE_PER_ROW: f64 = 1e-10;
/// However long the table is. A smaller step that is no shorter than the last is only rounding.
const LOOSEST_TOLERANCE: f64 = 1e-4;
/// After this many steps, one that is no shorter than the last is rounding up to [`STALLED_TOLERANCE`].
const PATIENCE: usize = 50;
const STALLED_TOLERANCE: f64 = 0.01;
/// A scale under this share of the largest rounding error has collapsed to zero.
const COLLAPSED: f64 = 0.1;
/// How many of the most down-weighted rows are listed.
const LISTED: usize = 5;

/// How quickly a row loses weight as its residual grows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Norm {
    /// Rows beyond 1.345 scales lose weight gradually
    Huber,
    /// Rows beyond 4.685 scales lose all their weight
    Bisquare,
}

impl Norm {
    /// Both give 95% of the efficiency of least squares under normal errors.
    const HUBER: f64 = 1.345;
    const BISQUARE: f64 = 4.685;

    /// ψ(z)/z, for a residual of z scales.
    #[inline(always)]
    fn weight(self, z: f64) -> f64 {
        match self {
            Self::Huber => Self::HUBER / z.abs().max(Self::HUBER),
            Self::Bisquare => (1.0 - (z / Self::BISQUARE).powi(2)).max(0.0).powi(2),
        }
    }

    /// ψ′(z)
    #[inline(always)]
    fn slope(self, z: f64) -> f64 {
        let share = (z / Self::BISQUARE).powi(2);
        match self {
            Self::Huber => f64::from(z.abs() <= Self::HUBER),
            Self::Bisquare => (1.0 - share).max(0.0) * (1.0 - 5.0 * share.min(1.0)),
        }
    }
}

/// The share of its weight that a row keeps.
#[derive(Debug, Clone, Copy)]
pub struct RobustWeights {
    norm: Norm,
    /// The median absolute residual, scaled to estimate a normal standard deviation. Zero if most rows are fitted exactly.
    scale: f64,
    /// A residual up to this size is only rounding.
    rounding: f64,
}

impl RobustWeights {
    #[inline(always)]
    pub fn of(self, residual: f64) -> f64 {
        if self.scale > 0.0 {
            self.norm.weight(residual / self.scale)
        } else {
            f64::from(residual.abs() <= self.rounding)
        }
    }
}

/// The weights of rlm.
#[derive(Clone, Serialize, JsonSchema)]
pub struct RobustFigures {
    pub norm: Norm,
    pub iterations: usize,
    /// How many rows keep under half their weight.
    pub n_halved: usize,
    /// The most down-weighted rows.
    pub outliers: Vec<Outlier>,
    /// Whether a line number says enough without its file.
    #[serde(skip)]
    pub has_one_file: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Outlier {
    pub file: String,
    pub line: u64,
    /// In units of `sigma`; null if that is zero.
    pub scaled_residual: f64,
    pub weight: f64,
}

/// The M-estimate that is reached from `start`, a least-squares fit. It has the basis of that fit, as H1 needs.
pub fn m_estimate(start: Estimate, norm: Norm) -> Result<Estimate> {
    let rounding = exact_plane::rounding(&start)?;
    let mut iteration = Iteration { start: &start, latest: None, steps: 0, rounding };
    // The bisquare has several minima, so it starts from Huber's one.
    let huber_scale = iteration.converge(Norm::Huber);
    let mut scale = match exact_plane::find(&start, iteration.coefficients(), rounding)? {
        Some(plane) => {
            iteration.latest = Some(plane);
            0.0
        }
        None => huber_scale?,
    };
    if norm == Norm::Bisquare && scale > 0.0 {
        scale = iteration.converge(norm)?;
    }
    let Iteration { latest, steps, .. } = iteration;
    let last = match latest {
        Some(latest) if scale > 0.0 => latest,
        _ => exact_plane::settle(&start, &latest.as_ref().unwrap_or(&start.solution).coefficients, rounding)?,
    };

    let weights = RobustWeights { norm, scale, rounding };
    let sums = RobustSums::of(&start, &last.coefficients, weights)?;
    let is_perfect = scale == 0.0 && sums.halved == 0.0;
    let sources = &start.sample.table.schema.sources;
    let outlier = |&(origin, residual): &(Origin, f64)| Outlier {
        file: sources[origin.source()].clone(),
        line: origin.line(),
        scaled_residual: residual / scale,
        weight: weights.of(residual),
    };
    let figures = RobustFigures {
        norm,
        iterations: steps,
        n_halved: sums.halved as usize,
        outliers: sums.outliers.iter().map(outlier).collect(),
        has_one_file: sources.len() == 1,
    };
    Ok(Estimate {
        model: Model::Rlm,
        loss: Loss::Robust(weights),
        sigma: scale,
        dispersion: if scale > 0.0 { sums.huber_h1(&start) } else { f64::NAN },
        figures: Some(Figures::Robust(figures)),
        notes: (scale == 0.0 && !is_perfect).then(|| sums.plane_note(start.observations())).into_iter().collect(),
        solution: start.solution.with_coefficients_of(last, if is_perfect { 0.0 } else { sums.squares }),
        ..start
    })
}

/// Reweighted least squares on its way from `start`.
struct Iteration<'a> {
    start: &'a Estimate,
    latest: Option<Solution>,
    steps: usize,
    /// A residual up to this size is only rounding.
    rounding: f64,
}

impl Iteration<'_> {
    fn coefficients(&self) -> &[f64] {
        &self.latest.as_ref().unwrap_or(&self.start.solution).coefficients
    }

    /// Steps until the fit stays put, and returns its scale. That is zero once it falls within rounding.
    fn converge(&mut self, norm: Norm) -> Result<f64> {
        let tolerance = (TOLERANCE_PER_ROW * self.start.observations() as f64).min(LOOSEST_TOLERANCE);
        let mut point = self.coefficients().to_vec();
        let mut last_step: Option<Coordinates> = None;
        for count in 0..MOST_STEPS {
            let scale = self.scale(&point)?;
            if self.start.df_resid() == 0 || scale <= self.rounding * COLLAPSED {
                return Ok(0.0);
            }
            let next = self.reweighted(norm, scale, &point)?;
            let step = self.start.solution.coordinates_between(&point, &next.coefficients);
            let size_of = |step: &Coordinates| step.squared_length().sqrt() / scale;
            let floor = if count > PATIENCE { STALLED_TOLERANCE } else { LOOSEST_TOLERANCE };
            let last_size = last_step.as_ref().map_or(f64::INFINITY, size_of);
            let is_settled = size_of(&step) < tolerance || (last_size..floor).contains(&size_of(&step));
            point.clone_from(&next.coefficients);
            if let Some(last_step) = last_step.filter(|_| !is_settled) {
                let share = overreach(&last_step, &step);
                vector::combine(&mut point, self.coefficients(), move |next, last| next + share * (next - last));
            }
            last_step = Some(step);
            self.latest = Some(next);
            self.steps += 1;
            if is_settled {
                return Ok(scale);
            }
        }
        Err(Error::data(format!("the robust fit did not converge in {MOST_STEPS} steps"))
            .help("try the other --norm, or fewer terms"))
    }

    /// Least squares with the weights that the residuals of `coefficients` have at this `scale`.
    fn reweighted(&self, norm: Norm, scale: f64, coefficients: &[f64]) -> Result<Solution> {
        let sample = &self.start.sample;
        let per_scale = scale.recip();
        // A loop for each norm, so that each is vectorised without a branch.
        let to_roots = |_: &Batch, residuals: &mut [f64]| match norm {
            Norm::Huber => vector::map(residuals, move |e| Norm::Huber.weight(e * per_scale).sqrt()),
            Norm::Bisquare => vector::map(residuals, move |e| Norm::Bisquare.weight(e * per_scale).sqrt()),
        };
        let next = self.start.regression().solve_reweighted(&sample.table, coefficients, to_roots)?;
        if next.rank() >= self.start.rank() {
            return Ok(next);
        }
        let parameters = sample.matrix.parameters(&next, 0.0);
        let mut cut_columns = parameters.cuts().iter().map(|cut| cut.column);
        let lost = cut_columns.find(|&column| !self.start.parameters.is_cut(column)).unwrap_or(0);
        Err(Error::data(format!("all the rows that determine {} have lost their weight", sample.labels()[lost]))
            .help("use --norm huber, which never gives a row zero weight"))
    }

    /// The MAD scale of the residuals of `coefficients`.
    fn scale(&self, coefficients: &[f64]) -> Result<f64> {
        let table = &self.start.sample.table;
        let add = |sizes: &mut Observations, loader: &mut Loader, batch: &Batch| {
            let (_, residuals) = loader.rows_and_residuals(self.start.regression(), coefficients, batch);
            vector::map(residuals, f64::abs);
            sizes.extend(residuals, batch.frequencies());
            Ok(())
        };
        let mut sizes = Series::new(&table.runtime);
        table.fold(Pass::named("scaling residuals"), Observations::default, add, |some| sizes.extend(&some))?;
        Ok(sizes.quantiles(&[0.5])?[0] / NORMAL_MAD)
    }
}

/// Each step leaves about the same share of the way, so two in a row tell where they lead (Anderson 1965). That is
/// beyond the end of the later one by this multiple of the way between their ends. It is zero where they are slow to shrink.
fn overreach(earlier: &Coordinates, later: &Coordinates) -> f64 {
    /// A shrinking step of this share of the last, at most, is far from any other minimum.
    const SLOWEST: f64 = 0.5;
    let [before, between, after] = [earlier.squared_length(), earlier.dot(later), later.squared_length()];
    if after < SLOWEST * SLOWEST * before { (between - after) / (before - 2.0 * between + after) } else { 0.0 }
}

/// Sums over the final weighted residuals e, where ψ(e) is e times its row's robust weight.
#[derive(Default)]
struct RobustSums {
    squares: f64,
    psi_squares: f64,
    /// Of ψ′, and of its square.
    slopes: f64,
    slope_squares: f64,
    /// How many rows have under half weight.
    halved: f64,
    /// The rows with the largest residuals, largest first.
    outliers: Vec<(Origin, f64)>,
    /// If the scale is zero, the range of the response in the rows that are fitted exactly.
    exact_responses: Extent,
}

impl RobustSums {
    fn of(start: &Estimate, coefficients: &[f64], weights: RobustWeights) -> Result<Self> {
        let RobustWeights { norm, scale, rounding } = weights;
        let least_outlier = if scale > 0.0 { Norm::HUBER * scale } else { rounding };
        let add = |sums: &mut Self, loader: &mut Loader, batch: &Batch| {
            let (rows, residuals) = loader.rows_and_residuals(start.regression(), coefficients, batch);
            let frequencies = batch.frequencies();
            sums.squares += frequencies.sum_of_squares(residuals);
            sums.psi_squares += frequencies.sum_of(residuals, move |e| (e * weights.of(e)).powi(2));
            sums.slopes += frequencies.sum_of(residuals, move |e| norm.slope(e / scale));
            sums.slope_squares += frequencies.sum_of(residuals, move |e| norm.slope(e / scale).powi(2));
            sums.halved += frequencies.sum_of(residuals, move |e| f64::from(weights.of(e) < 0.5));
            let least = sums.outliers.get(LISTED - 1).map_or(least_outlier, |last| last.1.abs());
            let larger = (0..residuals.len()).filter(|&row| residuals[row].abs() > least);
            sums.add_outliers(larger.map(|row| (batch.origin(row), residuals[row])));
            if scale == 0.0 {
                let exact = rows.mean.block.response().iter().zip(residuals).filter(|(_, e)| e.abs() <= rounding);
                exact.for_each(|(&y, _)| sums.exact_responses.merge(Extent { min: y, max: y }));
            }
            Ok(())
        };
        start.sample.table.reduce(Pass::named("robust errors"), Self::default, add, Self::merge)
    }

    fn merge(&mut self, other: Self) {
        self.squares += other.squares;
        self.psi_squares += other.psi_squares;
        self.slopes += other.slopes;
        self.slope_squares += other.slope_squares;
        self.halved += other.halved;
        self.add_outliers(other.outliers);
        self.exact_responses.merge(other.exact_responses);
    }

    fn add_outliers(&mut self, rows: impl IntoIterator<Item = (Origin, f64)>) {
        self.outliers.extend(rows);
        self.outliers.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        self.outliers.truncate(LISTED);
    }

    /// What (XᵀX)⁻¹ is multiplied by in Huber's H1 covariance: K² · Σψ²/(n − p) / mean(ψ′)², where
    /// K = 1 + p/n · var(ψ′)/mean(ψ′)².
    fn huber_h1(&self, start: &Estimate) -> f64 {
        let rows = start.observations() as f64;
        let rank = start.rank() as f64;
        let mean_slope = self.slopes / rows;
        let slope_variance = self.slope_squares / rows - mean_slope * mean_slope;
        let correction = 1.0 + rank / rows * slope_variance / (mean_slope * mean_slope);
        (correction / mean_slope).powi(2) * self.psi_squares / (rows - rank)
    }

    fn plane_note(&self, rows: usize) -> Note {
        let on_plane = rows - self.halved as usize;
        let mut message = format!(
            "{on_plane} of the {rows} rows lie exactly on this fit, and the others have no weight. The scale is zero, so there are no tests."
        );
        if self.exact_responses.min == self.exact_responses.max {
            message += " They all have the same response, so this only finds its commonest value and says nothing of the predictors. \
                csvreg ols --cov hc3 fits the mean, which for a 0/1 response is a probability.";
        }
        Note::new(NoteCode::ExactPlane, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::Question;
    use crate::testing::assert_close;

    fn fit(formula: &str, columns: &[(&str, &str)], norm: Norm) -> Estimate {
        m_estimate(Estimate::with_given_weights(Question::of(formula).on(columns)).unwrap(), norm).unwrap()
    }

    #[test]
    fn the_bisquare_gives_a_far_row_no_say() {
        let location = fit("y ~ 1", &[("y", "1 2 3 4 5 1000")], Norm::Bisquare);
        assert!((location.coefficient(0) - 3.0).abs() < 1e-8);
        // The residuals have the sizes 0, 1, 1, 2, 2 and 997.
        assert!((location.sigma - 1.5 / NORMAL_MAD).abs() < 1e-8);
    }

    #[test]
    fn a_line_through_most_rows_is_the_result() {
        let line = fit("y ~ x", &[("y", "1 3 5 7 9 50"), ("x", "0 1 2 3 4 5")], Norm::Huber);
        assert_close(&[line.coefficient(0), line.coefficient(1), line.sigma], &[1.0, 2.0, 0.0]);
    }

    #[test]
    fn a_flat_plane_says_what_it_is() {
        let flat = fit("y ~ x", &[("y", "3 3 1 3 3 5 3 4"), ("x", "0.3 1.7 0.1 2.9 1.1 4.3 2.2 3.1")], Norm::Huber);
        assert_close(&[flat.coefficient(0), flat.coefficient(1)], &[3.0, 0.0]);
        assert!(flat.notes[0].message.contains("only finds its commonest value"));
    }
}
