//! The combinations of levels that occur, each with the weight of its rows, in order of the first effect.
//! They are kept in a store, so they spill like the rows themselves.

use std::ops::Range;
use std::sync::Arc;

use super::{Quartet, add_multiples};
use crate::diagnostic::Result;
use crate::numeric::vectorized;
use crate::runtime::{Runtime, Store, StoreWriter, Stored};

/// Rows are dealt into buckets by their first level, so that each bucket can be sorted in cache.
const MOST_BUCKETS: usize = 128;
const ROWS_PER_BUCKET: usize = 1 << 15;
/// Recent cells are found again through a table of this many places. One that is missed is merely listed twice.
const RECENT: usize = 1 << 12;
/// A thread's sums have a place for each level, so it takes at least this many cells for each.
const CELLS_PER_LEVEL: usize = 16;

/// A cell is its first level, its other levels, and the two halves of its weight.
const WEIGHT_WORDS: usize = 2;

#[inline(always)]
pub(super) fn weight_of(cell: &[u32]) -> f64 {
    f64::from_bits(u64::from(cell[cell.len() - 1]) << 32 | u64::from(cell[cell.len() - 2]))
}

#[inline(always)]
fn set_weight(cell: &mut [u32], weight: f64) {
    let end = cell.len();
    cell[end - 2] = weight.to_bits() as u32;
    cell[end - 1] = (weight.to_bits() >> 32) as u32;
}

/// The levels of a cell but the first.
#[inline(always)]
pub(super) fn others_of(cell: &[u32]) -> &[u32] {
    &cell[1..cell.len() - WEIGHT_WORDS]
}

/// Some rows as cells, by bucket.
#[derive(Default)]
pub struct Dealt(Vec<Vec<u32>>);

/// Turns rows into [`Cells`].
pub struct CellSorter {
    runtime: Runtime,
    /// Where the levels of each effect but the first start in their one run, and where that ends.
    starts: Vec<usize>,
    /// A first level's bucket is its number without so many low bits.
    low_bits: u32,
    buckets: usize,
    store: Arc<Store>,
}

impl CellSorter {
    /// For so many `rows`, and effects with so many `levels`.
    pub fn new(runtime: &Runtime, rows: usize, levels: &[usize]) -> Self {
        let wanted = rows.div_ceil(ROWS_PER_BUCKET).min(MOST_BUCKETS);
        let low_bits = levels[0].div_ceil(wanted).next_power_of_two().ilog2();
        let starts = Vec::from_fn(levels.len(), |effect| levels[1..=effect].iter().sum());
        Self {
            runtime: runtime.clone(),
            starts,
            low_bits,
            buckets: (levels[0] >> low_bits) + 1,
            store: runtime.store(),
        }
    }

    /// Adds rows with these `levels` of each effect, and these `weights`.
    pub fn deal(&self, dealt: &mut Dealt, levels: &[Vec<u32>], weights: &[f64]) {
        dealt.0.resize(self.buckets, Vec::new());
        for (row, (&first, weight)) in levels[0].iter().zip(weights).enumerate() {
            let bucket = &mut dealt.0[(first >> self.low_bits) as usize];
            bucket.push(first);
            bucket.extend(levels[1..].iter().zip(&self.starts).map(|(levels, &start)| levels[row] + start as u32));
            bucket.extend([weight.to_bits() as u32, (weight.to_bits() >> 32) as u32]);
        }
    }

    /// Moves the rows of `dealt` to the ends of the `buckets`.
    pub fn keep(&self, dealt: &Dealt, writer: &mut StoreWriter, buckets: &mut Vec<Vec<Stored>>) -> Result<()> {
        buckets.resize(self.buckets, Vec::new());
        for (bucket, rows) in buckets.iter_mut().zip(&dealt.0).filter(|(_, rows)| !rows.is_empty()) {
            bucket.push(writer.put(&self.store, bytemuck::cast_slice(rows))?);
        }
        Ok(())
    }

    pub fn finish(self, buckets: &[Vec<Stored>]) -> Result<Cells> {
        let store = self.runtime.store();
        let mut cells =
            Cells { runtime: self.runtime.clone(), starts: self.starts.clone(), pieces: Vec::new(), tasks: Vec::new() };
        let sort = |sorting: &mut Sorting, bucket: usize| {
            self.sort(&buckets[bucket], sorting)?;
            let count = sorting.merge_repeats(self.starts.len() + WEIGHT_WORDS);
            Ok((sorting.writer.put(&store, bytemuck::cast_slice(&sorting.cells))?, count))
        };
        let mut in_task = usize::MAX;
        self.runtime.each(buckets.len(), sort, |(piece, count)| {
            if in_task >= ROWS_PER_BUCKET.max(CELLS_PER_LEVEL * cells.levels()) {
                cells.tasks.push(cells.pieces.len()..cells.pieces.len());
                in_task = 0;
            }
            in_task += count;
            cells.pieces.push(piece);
            cells.tasks.last_mut().into_iter().for_each(|task| task.end += 1);
            Ok(())
        })?;
        Ok(cells)
    }

    /// Puts the rows of one bucket in order of their first level, by counting.
    fn sort(&self, bucket: &[Stored], sorting: &mut Sorting) -> Result<()> {
        let Sorting { buffer, places, cells, .. } = sorting;
        let stride = self.starts.len() + WEIGHT_WORDS;
        let within = |row: &[u32]| row[0] as usize & ((1 << self.low_bits) - 1);
        places.clear();
        places.resize((1 << self.low_bits) + 1, 0);
        for part in bucket {
            let rows: &[u32] = bytemuck::cast_slice(part.load(buffer)?);
            rows.chunks_exact(stride).for_each(|row| places[within(row) + 1] += stride);
        }
        (1..places.len()).for_each(|level| places[level] += places[level - 1]);
        cells.resize(places[places.len() - 1], 0);
        for part in bucket {
            for row in bytemuck::cast_slice::<_, u32>(part.load(buffer)?).chunks_exact(stride) {
                let place = &mut places[within(row)];
                cells[*place..].iter_mut().zip(row).for_each(|(word, &value)| *word = value);
                *place += stride;
            }
        }
        Ok(())
    }
}

/// A thread's buffers.
#[derive(Default)]
struct Sorting {
    buffer: Vec<u64>,
    places: Vec<usize>,
    cells: Vec<u32>,
    writer: StoreWriter,
}

impl Sorting {
    /// Adds up the weights of rows with the same levels, and says how many cells are left.
    fn merge_repeats(&mut self, stride: usize) -> usize {
        let Self { places: recent, cells, .. } = self;
        let levels = stride - WEIGHT_WORDS;
        recent.clear();
        recent.resize(RECENT, usize::MAX);
        let mut end = 0;
        for start in (0..cells.len()).step_by(stride) {
            let hash = cells[start + 1..start + levels]
                .iter()
                .fold(0_u32, |hash, &level| hash.wrapping_mul(0x9e37_79b9).wrapping_add(level));
            let earlier = &mut recent[hash as usize % RECENT];
            if *earlier < end && (0..levels).all(|word| cells[*earlier + word] == cells[start + word]) {
                let weight = weight_of(&cells[*earlier..][..stride]) + weight_of(&cells[start..][..stride]);
                set_weight(&mut cells[*earlier..][..stride], weight);
            } else {
                if end < start {
                    cells.copy_within(start..start + stride, end);
                }
                *earlier = end;
                end += stride;
            }
        }
        cells.truncate(end);
        end / stride
    }
}

/// The cells of two or more effects.
pub struct Cells {
    runtime: Runtime,
    pub(super) starts: Vec<usize>,
    /// No first level is split between two.
    pieces: Vec<Stored>,
    tasks: Vec<Range<usize>>,
}

impl Cells {
    /// Of all the effects but the first.
    pub fn levels(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub(super) fn stride(&self) -> usize {
        self.starts.len() + WEIGHT_WORDS
    }

    /// Shows `visit` the cells of each first level, in order.
    pub(super) fn each_group(&self, mut visit: impl FnMut(&[u32])) -> Result<()> {
        let mut buffer = Vec::new();
        for piece in &self.pieces {
            groups(bytemuck::cast_slice(piece.load(&mut buffer)?), self.stride()).for_each(&mut visit);
        }
        Ok(())
    }

    /// S·x
    pub fn multiply(&self, x: &[Quartet]) -> Result<Vec<Quartet>> {
        let work = |buffer: &mut Vec<u64>, task: usize| {
            let mut sums = vec![Quartet::ZERO; x.len()];
            for piece in &self.pieces[self.tasks[task].clone()] {
                let cells = bytemuck::cast_slice(piece.load(buffer)?);
                // The usual numbers of effects get loops of their own, with no inner one.
                vectorized!(match self.stride() {
                    4 => add_products(cells, 4, x, &mut sums),
                    5 => add_products(cells, 5, x, &mut sums),
                    stride => add_products(cells, stride, x, &mut sums),
                });
            }
            Ok(sums)
        };
        let mut total = vec![Quartet::ZERO; x.len()];
        self.runtime.each(self.tasks.len(), work, |sums| {
            add_multiples(&mut total, Quartet::all(1.0), &sums);
            Ok(())
        })?;
        Ok(total)
    }

    /// Takes off each of `first`, for the first effect's levels, the mean over its rows of what `others` give them.
    pub fn subtract_means(&self, others: &[Quartet], first: &mut [Quartet]) -> Result<()> {
        self.each_group(|group| first[group[0] as usize].add_scaled(-1.0, mean(group, self.stride(), others)))
    }

    /// How many levels are redundant. That is exact for two effects: one for each connected group. Each later effect
    /// counts the most groups that it forms with any one before it, which may be too few.
    pub fn redundant_levels(&self) -> Result<usize> {
        let others = self.starts.len() - 1;
        let pairs: Vec<_> = (0..others).flat_map(|later| (0..=later).map(move |earlier| (earlier, later))).collect();
        let mut forests = vec![Forest::new(self.levels()); pairs.len()];
        self.each_group(|group| {
            let leader = others_of(&group[..self.stride()]);
            for (forest, &(earlier, later)) in forests.iter_mut().zip(&pairs) {
                for cell in group.chunks_exact(self.stride()).map(others_of) {
                    // An effect that is paired with itself stands for its pair with the first.
                    forest.join(if earlier == later { leader[later] } else { cell[earlier] }, cell[later]);
                }
            }
        })?;
        let most_groups = |effect: usize| {
            pairs.iter().zip(&forests).filter(|(pair, _)| pair.1 == effect).map(|(_, forest)| forest.trees).max()
        };
        Ok((0..others).filter_map(most_groups).sum())
    }
}

#[inline(always)]
fn groups(mut cells: &[u32], stride: usize) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let first = *cells.first()?;
        let count = cells.chunks_exact(stride).take_while(|cell| cell[0] == first).count();
        cells.split_off(..count * stride)
    })
}

#[inline(always)]
fn value_of(cell: &[u32], x: &[Quartet]) -> Quartet {
    let mut value = Quartet::ZERO;
    others_of(cell).iter().for_each(|&level| value.add_scaled(1.0, x[level as usize]));
    value
}

#[inline(always)]
fn mean(group: &[u32], stride: usize, x: &[Quartet]) -> Quartet {
    let mut sum = Quartet::ZERO;
    let mut weight = 0.0;
    for cell in group.chunks_exact(stride) {
        sum.add_scaled(weight_of(cell), value_of(cell, x));
        weight += weight_of(cell);
    }
    sum.map(|sum| sum / weight)
}

#[inline(always)]
fn add_products(cells: &[u32], stride: usize, x: &[Quartet], sums: &mut [Quartet]) {
    for group in groups(cells, stride) {
        let mean = mean(group, stride, x);
        for cell in group.chunks_exact(stride) {
            let mut deviation = value_of(cell, x);
            deviation.add_scaled(-1.0, mean);
            others_of(cell).iter().for_each(|&level| sums[level as usize].add_scaled(weight_of(cell), deviation));
        }
    }
}

/// Levels that have been met, in sets that are connected.
#[derive(Clone)]
struct Forest {
    parents: Vec<u32>,
    trees: usize,
}

impl Forest {
    const UNMET: u32 = u32::MAX;

    fn new(levels: usize) -> Self {
        Self { parents: vec![Self::UNMET; levels], trees: 0 }
    }

    #[inline(always)]
    fn join(&mut self, a: u32, b: u32) {
        let parent = self.parents[a as usize];
        if parent != Self::UNMET && parent == self.parents[b as usize] {
            return;
        }
        let roots = [self.root(a), self.root(b)];
        self.parents[roots[0].max(roots[1]) as usize] = roots[0].min(roots[1]);
        self.trees -= usize::from(roots[0] != roots[1]);
    }

    fn root(&mut self, mut level: u32) -> u32 {
        if self.parents[level as usize] == Self::UNMET {
            self.parents[level as usize] = level;
            self.trees += 1;
        }
        while self.parents[level as usize] != level {
            self.parents[level as usize] = self.parents[self.parents[level as usize] as usize];
            level = self.parents[level as usize];
        }
        level
    }
}
