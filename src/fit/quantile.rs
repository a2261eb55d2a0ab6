//! Quantile regression, with the density that the errors of R's `summary.rq(se = "nid")` need.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::quantile_plane::{Plane, PlaneFinder};
use super::{Estimate, Figures, Loader, Loss, Model};
use crate::design::least_squares;
use crate::diagnostic::{Error, Note, NoteCode, Result, counted};
use crate::numeric::distributions::{normal_density, normal_quantile};
use crate::numeric::{Solution, vector};
use crate::table::{Batch, Pass};

/// Two planes meet at a row if they are within this many times the rounding there.
const TOUCHING: f64 = 10.0;
/// With fewer rows than this beyond the quantile for each coefficient, its errors are too small in simulations.
const LEAST_BEYOND: f64 = 3.0;

/// The loss of one quantile.
#[derive(Debug, Clone, Copy)]
pub struct Check {
    pub quantile: f64,
    /// A weighted residual up to this size is only rounding.
    rounding: f64,
}

impl Check {
    /// The slope of the loss at this weighted residual. A row on the fit counts as below it.
    #[inline(always)]
    pub fn slope(self, residual: f64) -> f64 {
        self.quantile - f64::from(residual <= self.rounding)
    }

    /// The root mean square that a `score`, which is a slope times the root of a weight, has on average.
    #[inline(always)]
    pub fn expected_size(self, score: f64) -> f64 {
        let root = score / if score > 0.0 { self.quantile } else { self.quantile - 1.0 };
        root * (self.quantile * (1.0 - self.quantile)).sqrt()
    }
}

/// The figures of quantreg.
#[derive(Clone, Serialize, JsonSchema)]
pub struct QuantileFigures {
    pub quantile: f64,
    /// Koenker and Machado's: the share of the check loss that the terms save over a constant.
    pub pseudo_r_squared: f64,
    /// The density at each row comes from the fits this far to either side of the quantile.
    pub bandwidth: f64,
}

/// The fit at `quantile` of the model and rows of `start`, a least-squares fit.
///
/// Its basis makes the rows orthonormal once each is also weighted by its density, so that is the sandwich's bread.
pub fn quantile_regression(start: &Estimate, quantile: f64) -> Result<Estimate> {
    if start.df_resid() == 0 {
        return Err(Error::data("there are as many coefficients as rows, so every quantile is the same exact fit"));
    }
    let finder = PlaneFinder::new(start)?;
    let check = Check { quantile, rounding: finder.rounding };
    let plane = finder.find(quantile)?;
    let bandwidth = bandwidth(quantile, start.observations());
    let below = finder.find_beside(quantile - bandwidth, &plane, bandwidth)?;
    let above = finder.find_beside(quantile + bandwidth, &plane, bandwidth)?;
    let (bread, crossed) = weight_by_density(start, [&below, &above], bandwidth, check.rounding)?;
    let has_density = bread.rank() == start.rank();

    let sums = LossSums::of(start, &plane, check)?;
    let constant_only = Estimate::least_squares(Arc::new(start.sample.intercept_only()?), start.weighting.clone())?;
    let null_loss = LossSums::of(&constant_only, &PlaneFinder::new(&constant_only)?.find(quantile)?, check)?.loss;
    let figures = QuantileFigures { quantile, pseudo_r_squared: 1.0 - sums.loss / null_loss, bandwidth };
    let notes =
        if sums.squares > 0.0 { notes(start, &plane, quantile, has_density.then_some(crossed)) } else { Vec::new() };
    let factors = if has_density { bread } else { start.solution.clone() };
    Ok(Estimate {
        model: Model::Quantreg,
        sample: start.sample.clone(),
        weighting: start.weighting.clone(),
        projection: None,
        stage: None,
        solution: factors.with_coefficients_of(plane.solution, sums.squares),
        parameters: start.parameters.clone(),
        loss: Loss::Check(check),
        sigma: f64::NAN,
        dispersion: if has_density { quantile * (1.0 - quantile) } else { f64::NAN },
        modelled_variance: None,
        figures: Some(Figures::Quantile(figures)),
        notes,
    })
}

/// Hall and Sheather's, for 95% intervals, halved until both sides are quantiles.
fn bandwidth(quantile: f64, rows: usize) -> f64 {
    let z = normal_quantile(quantile);
    let shape = 1.5 * normal_density(z).powi(2) / (2.0 * z * z + 1.0);
    let mut bandwidth = (normal_quantile(0.975).powi(2) * shape / rows as f64).cbrt();
    while bandwidth >= quantile.min(1.0 - quantile) {
        bandwidth /= 2.0;
    }
    bandwidth
}

/// The factors of Σ density · weight · xxᵀ, where a row's density is the share between two `planes` over their
/// distance there. Also counts the rows at which they touch or cross, which have none.
fn weight_by_density(
    start: &Estimate,
    planes: [&Plane; 2],
    bandwidth: f64,
    rounding: f64,
) -> Result<(Solution, usize)> {
    let sample = &start.sample;
    let mut change = planes[1].solution.coefficients.clone();
    vector::add_scaled(&mut change, -1.0, &planes[0].solution.coefficients);
    let density_roots = |rows: &super::Rows, out: &mut Vec<f64>| {
        rows.mean.block.combine(sample.layout(), &change, 0.0, out);
        rows.roots.weight(out);
        vector::map(out, move |distance| if distance > TOUCHING * rounding { 2.0 * bandwidth / distance } else { 0.0 });
        rows.roots.combine(out, |density, root| density * root.powi(3));
        vector::map(out, f64::sqrt);
    };
    let bread =
        least_squares(&sample.table, sample.layout(), 1.0, |(loader, roots): &mut (Loader, Vec<f64>), batch| {
            let rows = loader.rows(start.regression(), batch);
            density_roots(&rows, roots);
            rows.mean.block.scale_rows(roots);
            &rows.mean.block
        })?;
    let count = |count: &mut f64, (loader, roots): &mut (Loader, Vec<f64>), batch: &Batch| {
        density_roots(&loader.rows(start.regression(), batch), roots);
        *count += batch.frequencies().sum_of(roots, |root| f64::from(root == 0.0));
        Ok(())
    };
    let crossed = sample.table.reduce(Pass::named("finding densities"), || 0.0, count, |all, some| *all += some)?;
    Ok((bread, crossed as usize))
}

/// Sums over the residuals of a plane, with the weights.
#[derive(Default)]
struct LossSums {
    loss: f64,
    squares: f64,
}

impl LossSums {
    fn of(start: &Estimate, plane: &Plane, check: Check) -> Result<Self> {
        let add = |sums: &mut Self, loader: &mut Loader, batch: &Batch| {
            let (rows, residuals) = loader.rows_and_residuals(start.regression(), &plane.solution.coefficients, batch);
            vector::map(residuals, move |e| if e.abs() > check.rounding { e } else { 0.0 });
            sums.squares += batch.frequencies().sum_of_squares(residuals);
            vector::map(residuals, move |e| e * check.slope(e));
            rows.roots.weight(residuals);
            sums.loss += batch.frequencies().sum(residuals);
            Ok(())
        };
        let merge = |all: &mut Self, some: Self| {
            *all = Self { loss: all.loss + some.loss, squares: all.squares + some.squares }
        };
        start.sample.table.reduce(Pass::named("summing the loss"), Self::default, add, merge)
    }
}

/// `crossed` is how many rows have no density, unless that is too many for any errors.
fn notes(start: &Estimate, plane: &Plane, quantile: f64, crossed: Option<usize>) -> Vec<Note> {
    let mut notes = Vec::new();
    if !plane.is_unique {
        let message = "Other coefficients fit just as well, as any number between the middle two is a median. These give the lowest fit.";
        notes.push(Note::new(NoteCode::NotUnique, message));
    }
    match crossed {
        None => {
            let message = "There are no standard errors: neighbouring quantiles have the same fit, as they do with many tied \
                responses or few rows.";
            notes.push(Note::new(NoteCode::NoDensity, message));
        }
        Some(0) => {}
        Some(crossed) => {
            let message = format!(
                "The fits at neighbouring quantiles touch or cross at {}, which the standard errors leave out of the density. \
                 If they are many, the formula may miss a curve, or the response has ties.",
                counted(crossed, "row")
            );
            notes.push(Note::new(NoteCode::NoDensity, message).routine_if(crossed <= start.rank()));
        }
    }
    let beyond = quantile.min(1.0 - quantile) * start.observations() as f64;
    if beyond < LEAST_BEYOND * start.rank() as f64 {
        let message = format!(
            "Only about {} can lie beyond this quantile, which is too few for {}: expect the fit to fall short of it, and its \
             errors to be too small.",
            counted(beyond.round() as usize, "row"),
            counted(start.rank(), "coefficient")
        );
        notes.push(Note::new(NoteCode::SparseTail, message));
    }
    notes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::design::{Question, WeightKind};
    use crate::formula::parse_expression;

    fn spell(values: impl Iterator<Item = i32>) -> String {
        values.map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn of_many_medians_the_lowest_is_taken() {
        let sample = Question::of("y ~ 0 + g").on(&[("y", "1 2 3 10 7 9"), ("g", "a a a a b b")]);
        let medians = quantile_regression(&Estimate::with_given_weights(sample).unwrap(), 0.5).unwrap();
        assert_eq!([medians.coefficient(0), medians.coefficient(1)], [2.0, 7.0]);
        assert_eq!(medians.notes[0].code, NoteCode::NotUnique);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        /// Small whole numbers make ties, flat optima and rows in line.
        #[test]
        fn no_line_through_two_rows_has_less_loss(
            rows in prop::collection::vec((0..6, 0..8, 1..4), 4..25),
            quantile in prop::sample::select(&[0.1, 0.25, 0.5, 0.8][..]),
        ) {
            prop_assume!(rows.iter().any(|row| row.0 != rows[0].0));
            let [x, y, w] = [0, 1, 2].map(|column| spell(rows.iter().map(|row| [row.0, row.1, row.2][column])));
            let question = Question { weights: Some((WeightKind::Weight, parse_expression("w").unwrap())), ..Question::of("y ~ x") };
            let start = Estimate::with_given_weights(question.on(&[("y", &y), ("x", &x), ("w", &w)])).unwrap();
            let fit = quantile_regression(&start, quantile).unwrap();
            let loss = |intercept: f64, slope: f64| -> f64 {
                let residual = |row: &(i32, i32, i32)| f64::from(row.1) - intercept - slope * f64::from(row.0);
                rows.iter().map(|row| f64::from(row.2) * residual(row) * (quantile - f64::from(residual(row) < 0.0))).sum()
            };
            let found = loss(fit.coefficient(0), fit.coefficient(1));
            for (a, b) in rows.iter().flat_map(|a| rows.iter().map(move |b| (a, b))).filter(|(a, b)| a.0 < b.0) {
                let slope = f64::from(b.1 - a.1) / f64::from(b.0 - a.0);
                prop_assert!(found <= loss(f64::from(a.1) - slope * f64::from(a.0), slope) + 1e-11);
            }
        }
    }
}
