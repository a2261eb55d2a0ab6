//! Regressions on some of the columns of a cross-product, which compare sets of terms without another pass.

use super::bordered::{Partition, Section};
use super::{Bordered, DoubleDouble, Rounding, Scalar, Solution};

/// Sums in doubles keep only half the digits of a column, so one counts as collinear if the others leave under a
/// millionth of its length. This is that share, in the solver's units of rounding.
const MAGNIFICATION: f64 = 3e8;

impl Bordered {
    /// The regression of the last column on the listed `columns`, which are in ascending order.
    pub fn regress_on(&self, columns: &[usize]) -> Solution {
        let last = self.diagonal.len() + self.width - 1;
        let columns = [columns, &[last]].concat();
        let coarse = Rounding { magnifications: vec![MAGNIFICATION; columns.len()], floors: Vec::new() };
        Solution::quick(&self.part(&columns), &Rounding::default())
            .unwrap_or_else(|| Solution::precise(&self.part(&columns), &coarse))
    }

    /// The rows and columns of `columns`, in the precision T.
    fn part<T: Scalar>(&self, columns: &[usize]) -> Bordered<T> {
        let whole = self.partition();
        let first_level = columns.partition_point(|&column| column < whole.first_level);
        let end_of_levels = columns.partition_point(|&column| column < whole.first_level + whole.levels);
        let partition = Partition { first_level, levels: end_of_levels - first_level };
        let mut part = Bordered::zeros(partition, columns.len() - partition.levels);
        let convert = |value: f64| T::from_double_double(DoubleDouble::from(value));
        for (place, &column) in columns.iter().enumerate() {
            let products = match whole.part_of(column) {
                Section::Level(level) => {
                    part.set(place, place, convert(self.diagonal[level]));
                    self.border_row(level)
                }
                Section::Rest(index) => self.corner_row(index),
            };
            for other in (0..first_level).chain(end_of_levels..columns.len()) {
                if let Section::Rest(index) = whole.part_of(columns[other]) {
                    part.set(place, other, convert(products[index]));
                }
            }
        }
        part
    }
}
