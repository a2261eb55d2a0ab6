//! What a step does to the rows of a generalized linear model, and whether it shows that there is no maximum.
//!
//! Some terms separate the responses if η can rise only in rows at the upper bound, and fall only in rows at the
//! lower. The likelihood then grows for ever along that direction, and Newton's steps turn towards it.

use super::family::Family;
use super::working::{FamilyRows, LinearPredictor};
use crate::design::{Frame, Sample};
use crate::diagnostic::{Error, Result, counted, some_of};
use crate::numeric::{Extent, vector};
use crate::table::{Batch, Origin, Pass};

/// A step proves separation if it moves no row the wrong way by more than this share of its longest move.
const ROUNDING: f64 = 1e-12;
/// Where the steps can go no further, this share is near enough.
const NEARLY: f64 = 1e-6;
/// Under separation every step changes some η by far more than this.
const LEAST_RUNAWAY: f64 = 0.01;
/// A term or a row takes part in a step if it has this share of the longest move.
const NOTABLE: f64 = 1e-3;

/// A step, and what it leads to.
pub struct Move {
    pub step: LinearPredictor,
    /// Whether it is Newton's step, and not a part of that.
    pub is_whole: bool,
    pub deviance: f64,
    /// The largest change in an η.
    pub longest: f64,
    /// The same, where a large η counts by the share that it changes.
    pub change: f64,
    /// The largest change that does not take a row towards a bound that its response is at.
    pub wrong_way: f64,
}

/// A thread's buffers.
#[derive(Default)]
pub struct StepRows {
    frame: Frame,
    rows: FamilyRows,
    changes: Vec<f64>,
    scratch: Vec<f64>,
}

impl StepRows {
    /// It takes a pass over the rows.
    pub fn measure(sample: &Sample, family: Family, from: &LinearPredictor, step: LinearPredictor) -> Result<Move> {
        let [lower, upper] = family.support().bounds();
        let weights = sample.specification.weights.as_deref();
        let add = |(deviance, largest): &mut (f64, [Extent; 3]), buffers: &mut Self, batch: &Batch| {
            let Self { frame, rows, changes, scratch } = buffers;
            sample.matrix.fill(batch, frame, 0);
            rows.observe(&sample.response, weights, batch);
            rows.predict(from, sample.layout(), frame, batch);
            step.values(sample.layout(), frame, &rows.levels, changes);
            vector::add_scaled(&mut rows.etas, 1.0, changes);
            largest[0].merge(Extent::of(changes));
            scratch.clone_from(changes);
            vector::combine(scratch, &rows.etas, |change, eta| change / (1.0 + eta.abs()));
            largest[1].merge(Extent::of(scratch));
            vector::combine(changes, &rows.responses, move |change, y| {
                if ((y == lower) & (change < 0.0)) | ((y == upper) & (change > 0.0)) { 0.0 } else { change }
            });
            largest[2].merge(Extent::of(changes));
            family.deviances(&rows.etas, &mut rows.responses);
            vector::multiply(&mut rows.responses, &rows.priors);
            *deviance += batch.frequencies().sum(&rows.responses);
            Ok(())
        };
        let merge = |all: &mut (f64, [Extent; 3]), (deviance, largest): (f64, [Extent; 3])| {
            all.0 += deviance;
            all.1.iter_mut().zip(largest).for_each(|(all, some)| all.merge(some));
        };
        let columns = sample.columns();
        let (deviance, largest) =
            sample.table.reduce(Pass::named("checking a step").reading(&columns), Default::default, add, merge)?;
        let [longest, change, wrong_way] = largest.map(|extent| extent.max.max(-extent.min));
        Ok(Move { step, is_whole: true, deviance, longest, change, wrong_way })
    }
}

impl Move {
    fn separates_within(&self, share: f64) -> bool {
        self.longest > LEAST_RUNAWAY && self.wrong_way <= share * self.longest
    }

    pub fn proves_separation(&self) -> bool {
        self.separates_within(ROUNDING)
    }

    /// Why the steps, of which this was the last, reach no maximum.
    pub fn failure(&self, sample: &Sample) -> Error {
        let runaway = match self.runaway(sample) {
            Ok(runaway) => runaway,
            Err(error) => return error,
        };
        let terms =
            if runaway.terms.is_empty() { "the absorbed effects".to_owned() } else { some_of(&runaway.terms, 5) };
        if !self.separates_within(NEARLY) {
            return Error::data(format!("the fit did not converge, most of all along {terms}"))
                .help("look for wild values of the response or of those terms, or use fewer terms");
        }
        let first =
            runaway.first.map_or_default(|origin| format!(" (the first is {})", sample.table.schema.place(origin)));
        Error::data(format!(
            "separation: {} is predicted perfectly by {terms} in {}{first}, so some coefficients would be infinite",
            sample.response.variable.label,
            counted(runaway.rows, "row"),
        ))
        .help("leave out such a term or those rows, or merge a level in which the response never varies with another")
    }

    fn runaway(&self, sample: &Sample) -> Result<Runaway> {
        let layout = sample.layout();
        let terms: Vec<_> = sample.matrix.terms().collect();
        let add = |sums: &mut RunawaySums, buffers: &mut StepRows, batch: &Batch| {
            let StepRows { frame, rows, changes, scratch: coefficients } = buffers;
            sample.matrix.fill(batch, frame, 0);
            rows.predict(&self.step, layout, frame, batch);
            self.step.values(layout, frame, &rows.levels, changes);
            let is_moved = |change: f64| change.abs() > NOTABLE * self.longest;
            sums.rows += batch.frequencies().sum_of(changes, |change| f64::from(is_moved(change)));
            sums.first =
                sums.first.or(changes.iter().position(|&change| is_moved(change)).map(|row| batch.origin(row)));
            for ((_, columns), extent) in terms.iter().zip(&mut sums.of_terms) {
                *coefficients = vec![0.0; layout.columns()];
                coefficients[columns.clone()].copy_from_slice(&self.step.coefficients[columns.clone()]);
                frame.block.combine(layout, coefficients, 0.0, changes);
                extent.merge(Extent::of(changes));
            }
            Ok(())
        };
        let new = || RunawaySums { rows: 0.0, first: None, of_terms: vec![Extent::default(); terms.len()] };
        let merge = |all: &mut RunawaySums, some: RunawaySums| {
            all.rows += some.rows;
            all.first = all.first.or(some.first);
            all.of_terms.iter_mut().zip(some.of_terms).for_each(|(all, some)| all.merge(some));
        };
        let sums = sample.table.reduce(Pass::named("finding separation"), new, add, merge)?;
        let reaches = sums.of_terms.iter().map(|extent| extent.max - extent.min);
        let mut reaches: Vec<_> =
            terms.into_iter().zip(reaches).filter(|(_, reach)| *reach > NOTABLE * self.longest).collect();
        reaches.sort_by(|a, b| b.1.total_cmp(&a.1));
        let terms = reaches.into_iter().map(|((label, _), _)| label).collect();
        Ok(Runaway { terms, rows: sums.rows as usize, first: sums.first })
    }
}

/// What a step moves.
struct Runaway {
    /// The furthest first.
    terms: Vec<String>,
    rows: usize,
    first: Option<Origin>,
}

struct RunawaySums {
    rows: f64,
    first: Option<Origin>,
    /// The range of each term's part in the step.
    of_terms: Vec<Extent>,
}
