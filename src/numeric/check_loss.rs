//! The least of Σ ρ(r − qᵀδ) − pullᵀδ, where the check loss ρ(e) is τe above zero and (τ − 1)e below.
//!
//! With e = u − v and u, v ≥ 0 this is a linear programme. Its dual gives each row an a in [0, 1], such that
//! Σ q·(a − (1 − τ)) + pull = 0. Mehrotra's predictor and corrector follow the path u·(1 − a) = v·a = μ down to
//! zero, as in Portnoy and Koenker (1997). Each step is one weighted least-squares problem.

use super::cholesky::{Cholesky, Elimination};
use super::{Block, Bordered, DoubleDouble, Gram, Layout, Rounding, Scalar, vector};
use crate::diagnostic::Result;
use crate::runtime::Runtime;

const MOST_STEPS: usize = 1000;
/// If μ grows this many times before the dual's equations hold, the rows cannot balance the pull.
const RUNAWAY: f64 = 1e4;
/// They hold once they miss by no more than this share of a row.
const FEASIBLE: f64 = 1e-7;
/// A step goes a share of the way to the nearest bound that is within these: the less, the less progress the
/// predictor makes. Going nearer from far off the path leads to many short steps.
const CAUTION: (f64, f64) = (0.9, 0.99995);
/// The path ends where μ is this share of the rounding, which leaves rows on the fit well inside that.
const LAST_GAP: f64 = 1e-3;
/// A miss in u − v = r − qᵀδ is only corrected above this share of the rounding, or noise would steer the last steps.
const LEAST_DRIFT: f64 = 0.03;
/// A thread takes this many blocks at a time.
const BLOCKS_PER_TASK: usize = 4;

/// The problem, on rows that are held in memory.
pub struct CheckLoss<'a> {
    /// τ
    pub quantile: f64,
    pub layout: &'a Layout,
    /// Each row's q, and as its response r.
    pub blocks: &'a [Block],
    /// The sum of q·τ or q·(τ − 1) over other rows, which are taken to stay above or below the fit.
    pub pull: &'a [f64],
    /// A residual is rounding up to this times the length of its q.
    pub rounding: f64,
    pub runtime: &'a Runtime,
}

/// One row's place on the path.
#[derive(Clone, Copy)]
struct Point {
    /// a, and 1 − a with all its digits.
    dual: f64,
    slack: f64,
    /// u and v
    over: f64,
    under: f64,
    /// The part of the residual that u − v has lost to rounding.
    drift: f64,
    planned: Change,
}

#[derive(Clone, Copy, Default)]
struct Change {
    dual: f64,
    over: f64,
    under: f64,
}

impl Point {
    /// The point of the path at μ = `gap` for a row with that `residual`.
    fn on_path(residual: f64, gap: f64) -> Self {
        let near = 2.0 * gap / (2.0 * gap + (2.0 * gap).hypot(residual) + residual.abs());
        let (dual, slack) = if residual > 0.0 { (1.0 - near, near) } else { (near, 1.0 - near) };
        Self { dual, slack, over: gap / slack, under: gap / dual, drift: 0.0, planned: Change::default() }
    }

    /// Its weight in Newton's least-squares problem.
    fn weight(&self) -> f64 {
        self.dual * self.slack / (self.over * self.dual + self.under * self.slack)
    }

    /// The changes in u and v that would bring both products to `gap` if a stayed. They correct for the plan so far.
    fn wishes(&self, gap: f64) -> (f64, f64) {
        let Change { dual, over, under } = self.planned;
        ((gap + over * dual) / self.slack - self.over, (gap - under * dual) / self.dual - self.under)
    }

    /// Its response in that problem.
    fn target(&self, gap: f64) -> f64 {
        let (over, under) = self.wishes(gap);
        under - over + self.drift
    }

    /// Plans Newton's step towards `gap`, given what that adds to the row's fitted value.
    fn plan(&mut self, gap: f64, fitted: f64) {
        let (over, under) = self.wishes(gap);
        let dual = self.weight() * (self.target(gap) - fitted);
        self.planned =
            Change { dual, over: over + self.over * dual / self.slack, under: under - self.under * dual / self.dual };
    }

    fn products(&self, lengths: Lengths) -> f64 {
        let moved = self.moved(lengths);
        moved.over * moved.slack + moved.under * moved.dual
    }

    fn moved(&self, lengths: Lengths) -> Self {
        Self {
            dual: self.dual + lengths.dual * self.planned.dual,
            slack: self.slack - lengths.dual * self.planned.dual,
            over: self.over + lengths.primal * self.planned.over,
            under: self.under + lengths.primal * self.planned.under,
            drift: 0.0,
            planned: Change::default(),
        }
    }
}

/// The shares of a planned step that are taken: for δ, u and v, and for a.
#[derive(Clone, Copy, Default)]
struct Lengths {
    primal: f64,
    dual: f64,
}

impl Lengths {
    /// That `share` of these, which reach the bounds, and no more than the whole step.
    fn short_of_bounds(self, share: f64) -> Self {
        Self { primal: (share * self.primal).min(1.0), dual: (share * self.dual).min(1.0) }
    }
}

/// A block, and the points of its rows.
struct Piece<'a> {
    block: &'a Block,
    points: Vec<Point>,
}

/// A thread's buffers.
#[derive(Default)]
struct Buffers {
    values: Vec<f64>,
    weighted: Block,
}

impl CheckLoss<'_> {
    /// A best δ, in the middle of them if there are many. `None` if the loss has no least value, or it is not reached.
    pub(super) fn follow_path(&self) -> Result<Option<Vec<f64>>> {
        let rows = self.blocks.iter().map(Block::rows).sum::<usize>() as f64;
        let row_length = self.typical_row_length();
        let last_gap = LAST_GAP * self.rounding * row_length;
        let sizes = self.blocks.iter().map(|block| vector::sum_of(block.response(), f64::abs));
        let first_gap = (sizes.sum::<f64>() / rows).max(last_gap);
        let start = |block| Piece {
            block,
            points: Block::response(block).iter().map(|&r| Point::on_path(r, first_gap)).collect(),
        };
        let mut pieces: Vec<_> = self.blocks.iter().map(start).collect();

        let mut shift = vec![0.0; self.layout.columns()];
        let mut gap = first_gap;
        let mut is_feasible = false;
        for _ in 0..MOST_STEPS {
            let imbalance = self.imbalance(&mut pieces)?;
            is_feasible |= vector::dot(&imbalance, &imbalance).sqrt() <= FEASIBLE * row_length;
            if is_feasible && gap <= last_gap {
                return Ok(Some(shift));
            }
            if !gap.is_normal() || (!is_feasible && gap > RUNAWAY * first_gap) {
                break;
            }
            let factors = self.factor(&mut pieces)?;
            let (_, lengths) = self.plan(&mut pieces, &factors, &imbalance, 0.0)?;
            let left =
                self.sum(&mut pieces, |point| point.products(lengths.short_of_bounds(1.0)))? / (2.0 * rows * gap);
            let (direction, lengths) = self.plan(&mut pieces, &factors, &imbalance, gap * left.powi(3))?;
            let lengths = lengths.short_of_bounds((1.0 - left).clamp(CAUTION.0, CAUTION.1));
            gap = self.sum(&mut pieces, |point| point.products(lengths))? / (2.0 * rows);
            vector::add_scaled(&mut shift, lengths.primal, &direction);
            self.advance(&mut pieces, lengths, &shift, LEAST_DRIFT * self.rounding * row_length)?;
        }
        Ok(None)
    }

    /// The root mean square of the lengths of q.
    fn typical_row_length(&self) -> f64 {
        let mut lengths = Vec::new();
        let mut squares = 0.0;
        for block in self.blocks {
            self.row_lengths(block, &mut lengths);
            squares += vector::dot(&lengths, &lengths);
        }
        (squares / self.blocks.iter().map(Block::rows).sum::<usize>() as f64).sqrt()
    }

    pub(super) fn row_lengths(&self, block: &Block, out: &mut Vec<f64>) {
        block.row_squares_within(self.layout.dense.len(), out);
        vector::map(out, f64::sqrt);
    }

    /// Shows each piece to an accumulator, on all threads, and merges those in order.
    fn reduce<Sums: Send>(
        &self,
        pieces: &mut [Piece],
        new: impl Fn() -> Sums + Sync,
        add: impl Fn(&mut Sums, &mut Buffers, &mut Piece) + Sync,
        merge: impl Fn(&mut Sums, Sums) + Sync,
    ) -> Result<Sums> {
        let mut tasks = pieces.chunks_mut(BLOCKS_PER_TASK);
        let work = |buffers: &mut Buffers, pieces: &mut [Piece]| {
            let mut sums = new();
            pieces.iter_mut().for_each(|piece| add(&mut sums, buffers, piece));
            Ok(sums)
        };
        let mut total = new();
        self.runtime.pipeline(
            tasks.len(),
            Buffers::default,
            |_| Ok(tasks.next()),
            work,
            |sums| {
                merge(&mut total, sums);
                Ok(())
            },
        )?;
        Ok(total)
    }

    fn sum(&self, pieces: &mut [Piece], term: impl Fn(&Point) -> f64 + Sync) -> Result<f64> {
        self.reduce(
            pieces,
            || 0.0,
            |sum, _, piece| *sum += piece.points.iter().map(&term).sum::<f64>(),
            |all, some| *all += some,
        )
    }

    /// `start` + Σ q · `factor`
    fn sum_of_rows(
        &self,
        pieces: &mut [Piece],
        start: &[f64],
        factor: impl Fn(&Point) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let add = |sums: &mut Vec<f64>, Buffers { values, .. }: &mut Buffers, piece: &mut Piece| {
            values.clear();
            values.extend(piece.points.iter().map(&factor));
            piece.block.add_products(self.layout, values, sums);
        };
        let mut sums =
            self.reduce(pieces, || vec![0.0; start.len()], add, |all, some| vector::add_scaled(all, 1.0, &some))?;
        vector::add_scaled(&mut sums, 1.0, start);
        Ok(sums)
    }

    /// What the dual's equations miss by.
    fn imbalance(&self, pieces: &mut [Piece]) -> Result<Vec<f64>> {
        self.sum_of_rows(pieces, self.pull, |point| self.quantile - point.slack)
    }

    /// The factors of Σ weight · qqᵀ. Near the end the weights differ by many digits.
    fn factor(&self, pieces: &mut [Piece]) -> Result<Cholesky> {
        let columns = self.layout.columns();
        let products = self.weighted_products::<f64>(pieces)?;
        let noise = Rounding::default().noise(&products.squares().collect::<Vec<_>>());
        Ok(match Cholesky::quick(&products, &noise[..columns]) {
            Some(factors) => factors,
            None => Elimination::new(&self.weighted_products::<DoubleDouble>(pieces)?, &noise).factor(columns),
        })
    }

    fn weighted_products<T: Scalar>(&self, pieces: &mut [Piece]) -> Result<Bordered<T>> {
        let add = |gram: &mut Gram<T>, Buffers { values, weighted }: &mut Buffers, piece: &mut Piece| {
            values.clear();
            values.extend(piece.points.iter().map(Point::weight));
            vector::map(values, f64::sqrt);
            weighted.copy_from(piece.block);
            weighted.scale_rows(values);
            gram.add(weighted);
        };
        Ok(self.reduce(pieces, || Gram::new(self.layout, 1), add, Gram::merge)?.assemble(self.layout))
    }

    /// Plans each point's step towards `gap`. Returns the change in δ, and the lengths that reach the bounds.
    fn plan(
        &self,
        pieces: &mut [Piece],
        factors: &Cholesky,
        imbalance: &[f64],
        gap: f64,
    ) -> Result<(Vec<f64>, Lengths)> {
        let products = self.sum_of_rows(pieces, imbalance, |point| point.weight() * point.target(gap))?;
        let effects = factors.basis.coordinates(products.into_iter().enumerate());
        let direction = factors.basis.coefficients(self.layout.columns(), &effects);
        // How many times over the whole step would use up the room to a bound.
        let add = |most: &mut Lengths, Buffers { values, .. }: &mut Buffers, piece: &mut Piece| {
            piece.block.combine(self.layout, &direction, 0.0, values);
            for (point, &fitted) in piece.points.iter_mut().zip(&*values) {
                point.plan(gap, fitted);
                let Change { dual, over, under } = point.planned;
                most.primal = most.primal.max(-over / point.over).max(-under / point.under);
                most.dual = most.dual.max(dual.abs() / if dual > 0.0 { point.slack } else { point.dual });
            }
        };
        let merge = |all: &mut Lengths, some: Lengths| {
            *all = Lengths { primal: all.primal.max(some.primal), dual: all.dual.max(some.dual) };
        };
        let most = self.reduce(pieces, Lengths::default, add, merge)?;
        Ok((direction, Lengths { primal: most.primal.recip(), dual: most.dual.recip() }))
    }

    /// Takes the planned step, which has brought δ to `shift`.
    fn advance(&self, pieces: &mut [Piece], lengths: Lengths, shift: &[f64], least_drift: f64) -> Result<()> {
        let add = |(): &mut (), Buffers { values, .. }: &mut Buffers, piece: &mut Piece| {
            piece.block.residuals(self.layout, shift, values);
            for ((point, &residual), &response) in piece.points.iter_mut().zip(&*values).zip(piece.block.response()) {
                *point = point.moved(lengths);
                let drift = residual - (point.over - point.under);
                let noise = least_drift + 64.0 * f64::EPSILON * response.abs();
                point.drift = if drift.abs() > noise { drift } else { 0.0 };
            }
        };
        self.reduce(pieces, || (), add, |(), ()| {})
    }
}
