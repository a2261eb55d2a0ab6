//! The folds of cross-validation. They depend on nothing but the rows and their order.

use super::grouping::{KeyBuffers, Levels};
use super::sample::Sample;
use crate::diagnostic::{Error, Result, counted};
use crate::numeric::Shuffle;
use crate::table::{Batch, Pass};

/// Parts of a sample's rows, of even size.
pub struct Folds {
    pub count: usize,
    unit: FoldUnit,
}

/// What is dealt out whole.
enum FoldUnit {
    Row(Shuffle),
    /// With the fold of each level.
    Cluster(Levels, Vec<u32>),
    /// A column of times, and the first of each fold but the first.
    Time(usize, Vec<f64>),
}

/// A thread's buffers.
#[derive(Default)]
pub struct FoldBuffers {
    keys: KeyBuffers,
    /// The fold of each row.
    pub folds: Vec<u32>,
}

impl Folds {
    /// Whole clusters if the sample has them, or else stretches of its time, or else rows at random.
    /// It is an error if those are fewer than `count`.
    pub fn new(sample: &Sample, count: usize) -> Result<Self> {
        let specification = &sample.specification;
        let require = |units: usize, noun: &str| match units < count {
            true => Err(Error::data(format!(
                "--cv {count} needs more than the {} in the fitted rows",
                counted(units, noun)
            ))
            .help("use fewer folds")),
            false => Ok(()),
        };
        if let Some(grouping) = specification.clusters.first() {
            let levels = Levels::of(grouping, &sample.table)?;
            let occupied = occupied(&levels, sample)?;
            require(occupied.len(), "cluster")?;
            let shuffle = Shuffle::new(occupied.len());
            let mut folds = vec![0; levels.count()];
            for (place, level) in occupied.into_iter().enumerate() {
                folds[level] = shuffle.part_of(place, count);
            }
            return Ok(Self { count, unit: FoldUnit::Cluster(levels, folds) });
        }
        if let Some((column, ordered)) = specification.clock.time.zip(sample.ordered.as_ref()) {
            let times = ordered.timeline.periods();
            require(times.len(), "time")?;
            let starts = (1..count).map(|fold| times[fold * times.len() / count]).collect();
            return Ok(Self { count, unit: FoldUnit::Time(column, starts) });
        }
        if specification.frequency.is_some() {
            return Err(Error::usage("--cv deals out whole rows, and --frequency makes each stand for several")
                .help("add --cluster to hold out whole cells, or write the rows out"));
        }
        require(sample.table.rows(), "row")?;
        Ok(Self { count, unit: FoldUnit::Row(Shuffle::new(sample.table.rows())) })
    }

    /// `batch` is from a pass over the sample's table.
    pub fn fill(&self, batch: &Batch, buffers: &mut FoldBuffers) {
        let FoldBuffers { keys, folds } = buffers;
        folds.clear();
        match &self.unit {
            FoldUnit::Row(shuffle) => {
                folds.extend((0..batch.rows()).map(|row| shuffle.part_of(batch.start + row, self.count)))
            }
            FoldUnit::Cluster(levels, of_levels) => {
                levels.fill(batch, keys, folds);
                folds.iter_mut().for_each(|fold| *fold = of_levels[*fold as usize]);
            }
            FoldUnit::Time(column, starts) => {
                folds.extend(
                    batch.column(*column).iter().map(|&time| starts.partition_point(|&start| start <= time) as u32),
                );
            }
        }
    }
}

/// The levels that have rows, in order.
fn occupied(levels: &Levels, sample: &Sample) -> Result<Vec<usize>> {
    let add = |all: &mut Vec<u32>, buffers: &mut FoldBuffers, batch: &Batch| {
        levels.fill(batch, &mut buffers.keys, &mut buffers.folds);
        all.extend_from_slice(&buffers.folds);
        Ok(())
    };
    let mut is_seen = vec![false; levels.count()];
    let columns: Vec<_> = levels.grouping.columns().collect();
    sample.table.fold(Pass::named("counting clusters").reading(&columns), Vec::new, add, |some| {
        some.into_iter().for_each(|level| is_seen[level as usize] = true);
        Ok(())
    })?;
    Ok((0..is_seen.len()).filter(|&level| is_seen[level]).collect())
}
