//! Chooses the terms that the variance plainly follows, by forward steps.
//!
//! Each round regresses the size of the weighted residuals, |r|/√(1 − h), on the terms so far and each candidate.
//! Sizes give a stronger test than squares where the errors have heavy tails.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::candidates::{Candidate, Candidates};
use super::{Estimate, ScoreBuffers};
use crate::design::{Frame, Matrix, Sample, Side};
use crate::diagnostic::Result;
use crate::numeric::distributions::chi_squared_tail;
use crate::numeric::{Bordered, Gram, Solution, vector};
use crate::table::{Batch, Pass};

/// The chance of adding any term under constant variance. Under [`ENOUGH_ROWS`] it shrinks as their cube, since
/// there a chosen term also makes the intervals too narrow.
const FALSE_ALARMS: f64 = 0.05;
const ENOUGH_ROWS: f64 = 100.0;
/// With many rows everything is significant, so a term must also explain this share of the sizes' variance.
/// That is a standard deviation that changes by about 2.5% from row to row.
const LEAST_SHARE: f64 = 1e-3;
const ROWS_PER_COLUMN: usize = 15;
const MOST_CHOSEN: usize = 20;
/// What is left of a leverage of 1 but for rounding. The residual is then rounding too, and far smaller than its root.
const LEAST_ROOM: f64 = 1e-10;

/// Above this leverage, a row has been given so little variance that the fit is pinned to it. No added term may do that.
const PINNED: f64 = 0.999;
/// Candidates whose evidence differs by less than this make the same model.
const TIE: f64 = 1e-4;

/// Where a candidate stands.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Open,
    Chosen,
    /// It had no fit.
    Barred,
}

/// Adds terms to those of `fit`, which has the one term `first`, and returns the last fit that `refit` gives.
/// `sample` has `fitted()`, and `weighted` gives a fit's estimate.
pub fn add_terms<Fit>(
    sample: &Sample,
    first: &Side,
    mut fit: Fit,
    weighted: fn(&Fit) -> &Estimate,
    refit: impl Fn(&Side) -> Result<Fit>,
) -> Result<Fit> {
    if most_columns(sample) <= 1 {
        return Ok(fit);
    }
    let candidates = Candidates::of(sample)?;
    let Some(mut search) = TermSearch::new(sample, first, Vec::new(), candidates.plain()) else { return Ok(fit) };
    fit = search.run(fit, weighted, &refit)?;

    // Finer shapes are only looked for along the terms that have been found to matter.
    let chosen: Vec<_> = search.with_standing(Standing::Chosen).map(|place| search.candidates[place].clone()).collect();
    let finer = candidates.finer(&chosen);
    match TermSearch::new(sample, first, chosen, finer) {
        Some(mut search) => search.run(fit, weighted, &refit),
        None => Ok(fit),
    }
}

/// What a fit's residuals say of the candidates.
struct Sizes {
    /// The cross-product of the search's matrix and the sizes.
    products: Bordered,
    pinned_rows: f64,
}

/// A search among some candidates.
struct TermSearch<'a> {
    sample: &'a Sample,
    first: String,
    candidates: Vec<Candidate>,
    standings: Vec<Standing>,
    /// Of the intercept, the first term and all the candidates.
    matrix: Matrix,
    /// Each candidate's columns in that.
    columns: Vec<Vec<usize>>,
}

impl<'a> TermSearch<'a> {
    /// `None` if nothing is `open`. Also if the candidates overflow or are too wide: nobody asked for them.
    fn new(sample: &'a Sample, first: &Side, chosen: Vec<Candidate>, open: Vec<Candidate>) -> Option<Self> {
        open.first()?;
        let standings = [vec![Standing::Chosen; chosen.len()], vec![Standing::Open; open.len()]].concat();
        let candidates = [chosen, open].concat();
        let first = first.terms.to_string();
        let texts = [&first].into_iter().chain(candidates.iter().flat_map(|candidate| &candidate.terms));
        let side =
            sample.specification.parse_variance(&texts.map(String::as_str).collect::<Vec<_>>().join(" + ")).ok()?;
        let matrix = Matrix::build(&side, &sample.table).ok()?;

        // An interaction is spelled in the order that its variables first appear, which differs from side to side.
        let unordered = |text: &str| text.split(':').map(str::to_owned).collect::<BTreeSet<_>>();
        let spelled = side.terms.spell_each();
        let columns_of: HashMap<_, _> =
            spelled.iter().map(|text| unordered(text)).zip(matrix.terms().map(|term| term.1)).collect();
        let of_candidate = |candidate: &Candidate| {
            candidate.terms.iter().filter_map(|text| columns_of.get(&unordered(text))).flat_map(Clone::clone).collect()
        };
        let columns = candidates.iter().map(of_candidate).collect();
        Some(Self { sample, first, candidates, standings, matrix, columns })
    }

    fn run<Fit>(
        &mut self,
        mut fit: Fit,
        weighted: fn(&Fit) -> &Estimate,
        refit: impl Fn(&Side) -> Result<Fit>,
    ) -> Result<Fit> {
        let mut sizes = self.sizes(weighted(&fit))?;
        loop {
            let added = self.choose_more(&sizes.products);
            let Some(&last) = added.last() else { return Ok(fit) };
            let better = refit(&self.chosen_terms()?).and_then(|better| Ok((self.sizes(weighted(&better))?, better)));
            match better {
                Ok(better) if better.0.pinned_rows <= sizes.pinned_rows => (sizes, fit) = better,
                _ => {
                    added.iter().for_each(|&candidate| self.standings[candidate] = Standing::Open);
                    self.standings[last] = Standing::Barred;
                }
            }
        }
    }

    fn with_standing(&self, standing: Standing) -> impl Iterator<Item = usize> {
        (0..self.candidates.len()).filter(move |&candidate| self.standings[candidate] == standing)
    }

    fn chosen_terms(&self) -> Result<Side> {
        let chosen = self.with_standing(Standing::Chosen).flat_map(|candidate| &self.candidates[candidate].terms);
        let texts: Vec<_> = [&self.first].into_iter().chain(chosen).map(String::as_str).collect();
        self.sample.specification.parse_variance(&texts.join(" + "))
    }

    fn sizes(&self, estimate: &Estimate) -> Result<Sizes> {
        type Buffers = (ScoreBuffers, Frame, Vec<f64>);
        let layout = &self.matrix.layout;
        let add =
            |(gram, pinned_rows): &mut (Gram<f64>, f64), (buffers, frame, leverages): &mut Buffers, batch: &Batch| {
                let scores = estimate.scores(batch, buffers);
                scores.coordinates.row_squares(leverages);
                *pinned_rows += vector::sum_of(leverages, |h| f64::from(h > PINNED));
                self.matrix.fill(batch, frame, 1);
                let sizes = frame.block.response_mut();
                sizes.copy_from_slice(scores.residuals);
                vector::combine(sizes, leverages, |e, h| e.abs() / (1.0 - h).max(LEAST_ROOM).sqrt());
                gram.add_repeated(&frame.block, batch.frequencies());
                Ok(())
            };
        let merge = |all: &mut (Gram<f64>, f64), (gram, pinned_rows)| {
            all.0.merge(gram);
            all.1 += pinned_rows;
        };
        let pass = Pass::named("choosing variance terms").accumulating(layout.gram_size());
        let (gram, pinned_rows) = self.sample.table.reduce(pass, || (Gram::new(layout, 1), 0.0), add, merge)?;
        Ok(Sizes { products: gram.assemble(layout), pinned_rows })
    }

    /// Marks the candidates that `products` speak for as chosen, and returns them, the strongest first.
    ///
    /// Sizes are only roughly linear in a term, so two candidates from one term wait for a refit between them.
    fn choose_more(&mut self, products: &Bordered) -> Vec<usize> {
        let mut added = Vec::<usize>::new();
        while self.with_standing(Standing::Chosen).count() < MOST_CHOSEN {
            let Some(best) = self.best_beside(&added, products) else { break };
            self.standings[best] = Standing::Chosen;
            added.push(best);
        }
        // An early choice may only have stood in for later ones, so each is made again beside those.
        for place in 0..added.len().saturating_sub(1) {
            let earlier = added.remove(place);
            self.standings[earlier] = Standing::Open;
            let best = self.best_beside(&added, products).unwrap_or(earlier);
            self.standings[best] = Standing::Chosen;
            added.insert(place, best);
        }
        added
    }

    /// The strongest open candidate that shares no source with those just `added`, if any is strong enough.
    fn best_beside(&self, added: &[usize], products: &Bordered) -> Option<usize> {
        let before = self.regress(products, None);
        let shares_source = |candidate: &usize| {
            added.iter().any(|&other| self.candidates[other].source == self.candidates[*candidate].source)
        };
        let open = self.with_standing(Standing::Open).filter(|candidate| !shares_source(candidate));
        let strengths: Vec<_> =
            open.filter_map(|candidate| Some((candidate, self.strength(products, &before, candidate)?))).collect();
        let most = strengths.iter().map(|&(_, strength)| strength).fold(f64::NEG_INFINITY, f64::max);
        // Beside fitted(), one term can stand in for another. The real one also explains most by itself.
        let left_alone = |candidate: usize| {
            products.regress_on(&self.columns_of([0].into(), [candidate].into_iter())).residual_squares
        };
        let strongest = strengths.iter().filter(|(_, strength)| *strength > most - TIE);
        strongest.map(|&(candidate, _)| candidate).min_by(|&a, &b| left_alone(a).total_cmp(&left_alone(b)))
    }

    /// On the intercept, the first term, the chosen candidates and perhaps one more.
    fn regress(&self, products: &Bordered, more: Option<usize>) -> Solution {
        products.regress_on(&self.columns_of([0, 1].into(), self.with_standing(Standing::Chosen).chain(more)))
    }

    /// `columns` and those of `candidates`, in order.
    fn columns_of(&self, mut columns: BTreeSet<usize>, candidates: impl Iterator<Item = usize>) -> Vec<usize> {
        columns.extend(candidates.flat_map(|candidate| &self.columns[candidate]));
        columns.into_iter().collect()
    }

    /// The evidence for adding `candidate` to the regression `before`, as a normal deviate; `None` if it is too little.
    fn strength(&self, products: &Bordered, before: &Solution, candidate: usize) -> Option<f64> {
        // The intercept is not counted.
        if before.rank() - 1 + self.columns[candidate].len() > most_columns(self.sample) {
            return None;
        }
        let after = self.regress(products, Some(candidate));
        let rows = self.sample.observations as f64;
        let df = after.rank().saturating_sub(before.rank()) as f64;
        let statistic = rows * (1.0 - after.residual_squares / before.residual_squares);
        let significance = FALSE_ALARMS * (rows / ENOUGH_ROWS).min(1.0).powi(3) / self.candidates.len() as f64;
        let is_plain = chi_squared_tail(statistic, df) < significance && statistic - df >= LEAST_SHARE * rows;
        // Wilson and Hilferty's approximation, which still orders p-values that underflow.
        let variance = 2.0 / (9.0 * df);
        is_plain.then(|| ((statistic / df).cbrt() - (1.0 - variance)) / variance.sqrt())
    }
}

/// How many columns the variance model may have besides its intercept.
fn most_columns(sample: &Sample) -> usize {
    sample.observations / ROWS_PER_COLUMN
}
