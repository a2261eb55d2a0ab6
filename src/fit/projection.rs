//! The weighted regression of each column on the absorbed effects. It holds numbers for each level and none for
//! any row: a row loses its levels' coefficients whenever it is loaded.

use std::sync::Arc;

use super::{Loader, Regression};
use crate::design::{Absorbed, RowLevels};
use crate::diagnostic::Result;
use crate::numeric::absorb::{CellSorter, Dealt, EffectSolver, Quartet, WIDTH, add_multiples};
use crate::numeric::vector::{self, uniform};
use crate::numeric::{Block, Columns, Moments, Rounding, vectorized};
use crate::runtime::{StoreWriter, Stored, foreseen, lookup_table};
use crate::table::{Batch, Pass, Table};

/// The error that is left in a column, as a share of what the first effect leaves of it.
const TOLERANCE: f64 = 1e-10;
/// That is taken as no less than this share of the whole column, whose rounding sets the limit.
const LEAST_LEFT: f64 = 1e-2;
/// What is left of a column counts as nothing up to this many times the tolerance.
const MARGIN: f64 = 30.0;

/// For each level of the first effect, and then of all the others in one run: a number for some columns.
#[derive(Clone)]
struct LevelValues {
    first: Vec<Quartet>,
    others: Vec<Quartet>,
}

/// The coefficients of the effects, for the columns of a regression and last its response.
pub struct Projection {
    pub absorbed: Arc<Absorbed>,
    /// How many of the levels the rows determine.
    pub rank: usize,
    /// The response's weighted sum of squares about its mean.
    pub total_squares: f64,
    /// For each [`WIDTH`] columns in turn.
    values: Vec<LevelValues>,
    /// The length of the error that may be left in each column.
    errors: Vec<f64>,
    /// The root mean square of each column.
    sizes: Vec<f64>,
    /// `None` for one effect.
    solver: Option<EffectSolver>,
}

/// A thread's buffers.
#[derive(Default)]
pub struct ProjectionBuffers {
    levels: RowLevels,
    values: Vec<Quartet>,
}

/// Some rows before they are projected.
#[derive(Default)]
struct Unprojected {
    loader: Loader,
    levels: RowLevels,
    weights: Vec<f64>,
}

impl Unprojected {
    /// X and y, each effect's levels, and the weights.
    fn load(&mut self, of: Regression, absorbed: &Absorbed, batch: &Batch) -> (&Columns, &[Vec<u32>], &[f64]) {
        let rows = self.loader.rows(of, batch);
        rows.roots.write_out(batch.rows(), &mut self.weights);
        vector::map(&mut self.weights, |root| root * root);
        batch.frequencies().repeat(&mut self.weights);
        absorbed.fill(batch, &mut self.levels);
        (&rows.mean.block.dense, &self.levels.of_effect, &self.weights)
    }
}

/// Adds each row of the columns that are solved together from `first` on. Lanes past the last column repeat it.
fn extend_with_rows(out: &mut Vec<Quartet>, columns: &Columns, first: usize) {
    let [a, b, c, d] = std::array::from_fn(|lane| columns.column((first + lane).min(columns.count() - 1)));
    out.extend(a.iter().zip(b).zip(c).zip(d).map(|(((&a, &b), &c), &d)| Quartet([a, b, c, d])));
}

impl Projection {
    /// `of` has only dense columns, and no projection yet.
    pub fn new(of: Regression, absorbed: &Arc<Absorbed>, table: &Table) -> Result<Self> {
        let levels: Vec<_> = absorbed.effects.iter().map(|effect| effect.levels.count()).collect();
        let sorter = (levels.len() > 1).then(|| CellSorter::new(&table.runtime, table.rows(), &levels));
        let FirstMeans { means, moments, buckets } = FirstMeans::of(of, absorbed, table, sorter.as_ref())?;
        let squares: Vec<_> =
            moments.iter().map(|moments| moments.squares + moments.count * moments.mean.powi(2)).collect();
        let mut projection = Self {
            absorbed: absorbed.clone(),
            rank: absorbed.effects.iter().map(|effect| effect.occupied()).sum(),
            total_squares: moments[moments.len() - 1].squares,
            values: means.into_iter().map(|first| LevelValues { first, others: Vec::new() }).collect(),
            errors: Rounding::of(&of.matrix.layout, of.response.magnification).noise(&squares),
            sizes: squares.iter().map(|squares| (squares / moments[0].count).sqrt()).collect(),
            solver: None,
        };
        let Some(sorter) = sorter else { return Ok(projection) };
        let cells = sorter.finish(&buckets)?;
        drop(buckets);
        projection.rank -= cells.redundant_levels()?;

        let sums = OtherSums::of(of, &projection, table, cells.levels())?;
        let solver = EffectSolver::new(cells, &sums.weights);
        let tolerances = Vec::from_fn(squares.len(), |column| {
            TOLERANCE * sums.squares[column / WIDTH][column % WIDTH].sqrt().max(LEAST_LEFT * squares[column].sqrt())
        });
        for ((values, products), tolerances) in
            projection.values.iter_mut().zip(sums.products).zip(tolerances.chunks(WIDTH))
        {
            values.others =
                solver.solve(products, Quartet::from_fn(|lane| tolerances[lane.min(tolerances.len() - 1)]))?;
            solver.cells.subtract_means(&values.others, &mut values.first)?;
        }
        vector::add_scaled(&mut projection.errors, MARGIN, &tolerances);
        Ok(Self { solver: Some(solver), ..projection })
    }

    /// The place here of a dense column of a block with `count`: it has the first of these, and then the response.
    fn place_of(&self, column: usize, count: usize) -> usize {
        if column + 1 == count { self.errors.len() - 1 } else { column }
    }

    /// The length of the error that projecting leaves in each of so many columns, of which the last is the response.
    pub fn errors(&self, count: usize) -> Vec<f64> {
        Vec::from_fn(count, |column| self.errors[self.place_of(column, count)])
    }

    /// The root mean square of each column, before it is projected.
    pub fn typical_sizes(&self) -> &[f64] {
        &self.sizes
    }

    /// Takes the effects off each column of `block`, which has the rows of `batch`.
    pub fn subtract(&self, batch: &Batch, buffers: &mut ProjectionBuffers, block: &mut Block) {
        let ProjectionBuffers { levels, values: sums } = buffers;
        self.absorbed.fill(batch, levels);
        let count = block.dense.count();
        for (group, values) in self.values.iter().enumerate() {
            sums.clear();
            vectorized!({
                sums.extend(foreseen(&levels.of_effect[0], &values.first).map(|level| values.first[level]));
                let mut others = &values.others[..];
                for (effect, levels) in self.absorbed.effects.iter().zip(&levels.of_effect).skip(1) {
                    for (sum, level) in sums.iter_mut().zip(foreseen(levels, others)) {
                        sum.add_scaled(1.0, others[level]);
                    }
                    others = &others[effect.levels.count()..];
                }
            });
            for column in (0..count).filter(|&column| self.place_of(column, count) / WIDTH == group) {
                let lane = self.place_of(column, count) % WIDTH;
                block.dense.column_mut(column).iter_mut().zip(&*sums).for_each(|(value, sum)| *value -= sum[lane]);
            }
        }
    }

    /// For each effect, its coefficients in the regression of `of_response` · y − X · `coefficients`.
    pub fn effects(&self, of_response: f64, coefficients: &[f64]) -> Vec<Vec<f64>> {
        let mut factors = vec![0.0; self.values.len() * WIDTH];
        factors.iter_mut().zip(coefficients).for_each(|(factor, coefficient)| *factor = -coefficient);
        factors[self.errors.len() - 1] = of_response;
        let mut sums = vec![0.0; self.values[0].first.len() + self.values[0].others.len()];
        for (values, factors) in self.values.iter().zip(factors.chunks(WIDTH)) {
            for (sum, value) in sums.iter_mut().zip(values.first.iter().chain(&values.others)) {
                *sum += (0..WIDTH).map(|lane| factors[lane] * value[lane]).sum::<f64>();
            }
        }
        self.by_effect(sums.into_iter())
    }

    /// For each effect, arbitrary values that add up to zero in every fitted row. They do so in another row just if
    /// the fitted rows determine the sum of its effects.
    pub fn null_effects(&self) -> Result<Vec<Vec<f64>>> {
        let mut first = vec![Quartet::ZERO; self.values[0].first.len()];
        let mut others =
            Vec::from_fn(self.values[0].others.len(), |level| Quartet([uniform(level as f64 + 1.0); WIDTH]));
        if let Some(solver) = &self.solver {
            let products = solver.cells.multiply(&others)?;
            let found = solver.solve(products, Quartet([TOLERANCE * solver.whole_weight().sqrt(); WIDTH]))?;
            add_multiples(&mut others, Quartet::all(-1.0), &found);
            solver.cells.subtract_means(&others, &mut first)?;
        }
        Ok(self.by_effect(first.iter().chain(&others).map(|value| value[0])))
    }

    fn by_effect(&self, mut values: impl Iterator<Item = f64>) -> Vec<Vec<f64>> {
        self.absorbed.effects.iter().map(|effect| values.by_ref().take(effect.levels.count()).collect()).collect()
    }
}

/// What the first pass gives.
struct FirstMeans {
    /// For each [`WIDTH`] columns, their means at each level of the first effect.
    means: Vec<Vec<Quartet>>,
    /// Of each whole column.
    moments: Vec<Moments>,
    buckets: Vec<Vec<Stored>>,
}

/// A stretch of rows on its way to the sums, which are too large for each thread to have its own.
#[derive(Default)]
struct Stretch {
    levels: Vec<u32>,
    weights: Vec<f64>,
    rows: Vec<Vec<Quartet>>,
    moments: Vec<Moments>,
    dealt: Dealt,
}

/// Differences from a level's first row are summed, so that a column that is constant within it loses nothing.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct LevelSums {
    first_row: Quartet,
    differences: Quartet,
}

impl FirstMeans {
    fn of(of: Regression, absorbed: &Absorbed, table: &Table, sorter: Option<&CellSorter>) -> Result<Self> {
        let columns = of.matrix.layout.columns() + 1;
        let groups = columns.div_ceil(WIDTH);
        let new = || Stretch {
            rows: vec![Vec::new(); groups],
            moments: vec![Moments::default(); columns],
            ..Stretch::default()
        };
        let add = |stretch: &mut Stretch, rows: &mut Unprojected, batch: &Batch| {
            let (values, levels, weights) = rows.load(of, absorbed, batch);
            stretch.levels.extend_from_slice(&levels[0]);
            stretch.weights.extend_from_slice(weights);
            for (group, rows) in stretch.rows.iter_mut().enumerate() {
                extend_with_rows(rows, values, group * WIDTH);
            }
            for (column, moments) in stretch.moments.iter_mut().enumerate() {
                moments.merge(Moments::mean_and_squares(values.column(column), Some(weights)));
            }
            sorter.iter().for_each(|sorter| sorter.deal(&mut stretch.dealt, levels, weights));
            Ok(())
        };
        let levels = absorbed.effects[0].levels.count();
        let empty = LevelSums { first_row: Quartet([f64::NAN; WIDTH]), differences: Quartet::ZERO };
        let mut sums = Vec::from_fn(groups, |_| lookup_table(std::iter::repeat_n(empty, levels)));
        let mut weights = vec![0.0; levels];
        let mut found = Self { means: Vec::new(), moments: new().moments, buckets: Vec::new() };
        let mut writer = StoreWriter::default();
        table.fold(Pass::named("absorbing"), new, add, |stretch| {
            for (level, weight) in foreseen(&stretch.levels, &weights).zip(&stretch.weights) {
                weights[level] += weight;
            }
            for (sums, rows) in sums.iter_mut().zip(&stretch.rows) {
                vectorized!(for ((level, &weight), &row) in
                    foreseen(&stretch.levels, sums).zip(&stretch.weights).zip(rows)
                {
                    let LevelSums { first_row, differences } = &mut sums[level];
                    *first_row =
                        Quartet::from_fn(|lane| if first_row[lane].is_nan() { row[lane] } else { first_row[lane] });
                    differences.add_scaled(weight, Quartet::from_fn(|lane| row[lane] - first_row[lane]));
                });
            }
            found.moments.iter_mut().zip(stretch.moments).for_each(|(all, some)| all.merge(some));
            sorter.map_or(Ok(()), |sorter| sorter.keep(&stretch.dealt, &mut writer, &mut found.buckets))
        })?;
        let mean = |(sums, &weight): (&LevelSums, &f64)| {
            Quartet::from_fn(
                |lane| if weight > 0.0 { sums.first_row[lane] + sums.differences[lane] / weight } else { 0.0 },
            )
        };
        found.means = sums.into_iter().map(|sums| lookup_table(sums.iter().zip(&weights).map(mean))).collect();
        Ok(found)
    }
}

/// Sums of what the first effect leaves of the columns, at each level of the others.
struct OtherSums {
    weights: Vec<f64>,
    /// For each [`WIDTH`] columns.
    products: Vec<Vec<Quartet>>,
    /// The same, over all the rows.
    squares: Vec<Quartet>,
}

impl OtherSums {
    fn of(of: Regression, first: &Projection, table: &Table, levels: usize) -> Result<Self> {
        let groups = first.values.len();
        let zeros = |count| vec![Quartet::ZERO; count];
        let new = || Self { weights: vec![0.0; levels], products: vec![zeros(levels); groups], squares: zeros(groups) };
        let effects = &first.absorbed.effects;
        let add = |sums: &mut Self, (rows, left): &mut (Unprojected, Vec<Quartet>), batch: &Batch| {
            let (values, levels, weights) = rows.load(of, &first.absorbed, batch);
            for group in 0..groups {
                left.clear();
                extend_with_rows(left, values, group * WIDTH);
                vectorized!({
                    let means = &first.values[group].first;
                    for ((row, level), &weight) in left.iter_mut().zip(foreseen(&levels[0], means)).zip(weights) {
                        row.add_scaled(-1.0, means[level]);
                        sums.squares[group].add_scaled(weight, row.map(|value| value * value));
                    }
                    let mut start = 0;
                    for (effect, levels) in effects.iter().zip(levels).skip(1) {
                        let products = &mut sums.products[group][start..];
                        for ((&row, level), &weight) in left.iter().zip(foreseen(levels, products)).zip(weights) {
                            products[level].add_scaled(weight, row);
                            sums.weights[start + level] += if group == 0 { weight } else { 0.0 };
                        }
                        start += effect.levels.count();
                    }
                });
            }
            Ok(())
        };
        let merge = |all: &mut Self, some: Self| {
            vector::add_scaled(&mut all.weights, 1.0, &some.weights);
            let lists =
                all.products.iter_mut().chain([&mut all.squares]).zip(some.products.iter().chain([&some.squares]));
            lists.for_each(|(all, some)| add_multiples(all, Quartet::all(1.0), some));
        };
        // A level's sums are spread over memory, so they cost more to merge than their number says.
        table.reduce(Pass::named("absorbing").accumulating(128 * levels), new, add, merge)
    }
}
