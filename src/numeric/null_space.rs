//! Chooses which collinear columns to cut, by Gauss-Jordan elimination on the combinations that are zero.

use std::ops::Range;

use super::{Centring, Combination, Solution, Weight};
use crate::diagnostic::figure;

/// A column whose coefficient is held at zero, because it is a combination of columns that are kept.
#[derive(Debug, Clone)]
pub struct Cut {
    pub column: usize,
    /// The column is this sum. It is empty for a column of zeros.
    pub parts: Combination,
}

impl Cut {
    /// "x2 is a combination of other columns: 2 * x", given the `labels` of all columns.
    pub fn describe(&self, labels: &[String]) -> String {
        const SHOWN: usize = 6;
        let mut sum = String::new();
        for (part, weight) in self.parts.rounded().take(SHOWN) {
            sum += match (sum.is_empty(), weight < 0.0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let size = figure(weight.abs());
            sum += &if size == "1" { labels[part].clone() } else { format!("{size} * {}", labels[part]) };
        }
        let label = &labels[self.column];
        match self.parts.len() {
            0 => format!("{label} is zero in every fitted row"),
            1..=SHOWN => format!("{label} is a combination of other columns: {sum}"),
            count => format!("{label} is a combination of {count} other columns: {sum} + ..."),
        }
    }
}

/// The dependencies among a model's written columns, while columns are being cut to end them.
#[derive(Clone)]
pub struct NullSpace {
    /// The combinations that are zero and involve no column that is cut.
    open: Vec<Combination>,
    /// Each cut column, with the one combination that is zero and involves no other cut column.
    closed: Vec<(usize, Combination)>,
    /// These are cut whatever else is, and nothing else involves them.
    zero_columns: Vec<usize>,
}

impl NullSpace {
    /// With only the columns of zeros cut. `centring` is that of the columns that were solved for.
    pub fn of(solution: &Solution, centring: &Centring) -> Self {
        let mut open = Vec::new();
        let mut zero_columns = Vec::new();
        if solution.null_space().next().is_some() {
            open = centring.as_written(solution.null_space());
            let singles = open.extract_if(.., |combination| combination.len() == 1);
            zero_columns = singles.filter_map(|single| Some(single.entries().next()?.0)).collect();
            zero_columns.sort_unstable();
        }
        for combination in &mut open {
            *combination =
                combination.entries().filter(|entry| zero_columns.binary_search(&entry.0).is_err()).collect();
        }
        Self { open, closed: Vec::new(), zero_columns }
    }

    /// Whether the columns that are not cut are independent.
    pub fn is_settled(&self) -> bool {
        self.open.is_empty()
    }

    fn is_cut(&self, column: usize) -> bool {
        self.zero_columns.binary_search(&column).is_ok() || self.closed.iter().any(|closed| closed.0 == column)
    }

    /// Cuts `column` if the columns that are not yet cut span it, and says whether it did.
    pub fn cut(&mut self, column: usize) -> bool {
        let involving = self.open.iter().enumerate().filter(|(_, combination)| combination.weight_of(column).is_some());
        // The shortest pivot adds the fewest entries to the others.
        let Some((place, _)) = involving.min_by_key(|(_, combination)| combination.len()) else { return false };
        let pivot = self.open.remove(place);
        for other in self.open.iter_mut().chain(self.closed.iter_mut().map(|closed| &mut closed.1)) {
            other.eliminate(column, &pivot);
        }
        self.closed.push((column, pivot));
        true
    }

    /// Cuts every one of `columns` if that leaves the span whole, and otherwise none.
    pub fn cut_all_or_none(&mut self, columns: Range<usize>) {
        let uncut: Vec<_> = columns.filter(|&column| !self.is_cut(column)).collect();
        let is_involved = |&column: &usize| self.open.iter().any(|combination| combination.weight_of(column).is_some());
        if uncut.is_empty() || uncut.len() > self.open.len() || !uncut.iter().all(is_involved) {
            return;
        }
        let mut trial = self.clone();
        if uncut.iter().rev().all(|&column| trial.cut(column)) {
            *self = trial;
        }
    }

    /// Ends the dependencies that remain by cutting the latest column of each. Returns all cuts, in column order.
    pub fn finish(mut self) -> Vec<Cut> {
        let last_column = |combination: &Combination| Some(combination.entries().next_back()?.0);
        while let Some(latest) = self.open.iter().filter_map(last_column).max() {
            self.cut(latest);
        }
        let solved = self.closed.into_iter().map(|(column, combination)| {
            let weight = combination.weight_of(column).unwrap_or(Weight::exact(1.0));
            let others = combination.entries().filter(|entry| entry.0 != column);
            Cut { column, parts: others.map(|(part, share)| (part, -share / weight)).collect() }
        });
        let zeros = self.zero_columns.into_iter().map(|column| Cut { column, parts: Combination::default() });
        let mut cuts: Vec<_> = solved.chain(zeros).collect();
        cuts.sort_by_key(|cut| cut.column);
        cuts
    }
}
