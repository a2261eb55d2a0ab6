//! What values each variable of a model takes in its rows.

use super::Sample;
use crate::diagnostic::Result;
use crate::numeric::{Extent, Frequencies, Moments};
use crate::table::{Batch, Pass};

/// The values of one variable.
#[derive(Clone)]
pub enum Profile {
    Number(Extent, Moments),
    /// The rows at each level, the reference first.
    Category(Vec<usize>),
}

impl Profile {
    fn add(&mut self, values: &[f64], frequencies: Frequencies) {
        match self {
            Self::Number(..) => {
                self.merge(Self::Number(Extent::of(values), Moments::mean_and_squares(values, frequencies.each())))
            }
            Self::Category(counts) => {
                for (row, &level) in values.iter().enumerate() {
                    counts[level as u32 as usize] += frequencies.of(row) as usize;
                }
            }
        }
    }

    fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Number(extent, moments), Self::Number(other_extent, other_moments)) => {
                extent.merge(other_extent);
                moments.merge(other_moments);
            }
            (Self::Category(counts), Self::Category(others)) => {
                counts.iter_mut().zip(others).for_each(|(count, other)| *count += other);
            }
            _ => unreachable!("a variable has one form"),
        }
    }
}

impl Sample {
    /// One for each variable of the matrix, from one pass.
    pub fn profiles(&self) -> Result<Vec<Profile>> {
        let variables = || self.matrix.variables.iter().zip(&self.matrix.frozen);
        let empty = variables().map(|(variable, frozen)| match variable.is_category() {
            true => Profile::Category(vec![0; frozen.levels.len()]),
            false => Profile::Number(Extent::default(), Moments::default()),
        });
        let empty: Vec<_> = empty.collect();
        let add = |profiles: &mut Vec<Profile>, values: &mut Vec<f64>, batch: &Batch| {
            values.resize(batch.rows(), 0.0);
            for ((variable, frozen), profile) in variables().zip(profiles) {
                variable.evaluate(frozen, batch, values);
                profile.add(values, batch.frequencies());
            }
            Ok(())
        };
        let merge = |all: &mut Vec<Profile>, some| all.iter_mut().zip(some).for_each(|(all, some)| all.merge(some));
        self.table.reduce(Pass::named("surveying terms"), || empty.clone(), add, merge)
    }
}
