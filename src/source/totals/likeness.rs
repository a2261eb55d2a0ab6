//! How well one row's numbers stand for some other rows.

use super::ledger::Stretch;
use super::tally::Tally;
use crate::source::cell::Aggregate;

/// Fewer rows bear out no total without a known label, as 1, 2, 3 and 6 are everywhere.
const LEAST_ROWS: f64 = 4.0;

/// The columns where both `row` and `rows` have numbers, each in both of its readings.
fn shared<'a>(row: &'a Stretch, rows: &'a Stretch) -> impl Iterator<Item = [(f64, &'a Tally); 2]> {
    let both = row.columns.iter().zip(&rows.columns).filter(|(cell, column)| cell[0].count * column[0].count > 0.0);
    both.map(|(cell, column)| [0, 1].map(|reading| (cell[reading].sum, &column[reading])))
}

/// Whether `row` is what its label claims: a sum that stands out in one column, or a sum or mean in most.
/// A row labelled Total often averages its rates.
pub fn is_as_claimed(claim: Aggregate, row: &Stretch, rows: &Stretch, is_closing: bool) -> bool {
    let is_sum = |(value, tally): (f64, &Tally)| claim == Aggregate::Sum && tally.chance_of_sum(value).is_some();
    let is_telling = |cell: (f64, &Tally)| is_sum(cell) && cell.1.is_outdone_by(cell.0);
    let is_match = |cell: (f64, &Tally)| is_sum(cell) || cell.1.chance_of_mean(cell.0, !is_closing).is_some();
    let matched = shared(row, rows).filter(|readings| readings.iter().copied().any(is_match)).count();
    shared(row, rows).flatten().any(is_telling) || (matched > 0 && 3 * matched >= 2 * shared(row, rows).count())
}

/// The chances that `of` gives in each column of enough `rows`, by its better reading.
fn chances(row: &Stretch, rows: &Stretch, of: impl Fn(&Tally, f64) -> Option<f64>) -> Vec<Option<f64>> {
    let columns = shared(row, rows).filter(|readings| readings[0].1.count >= LEAST_ROWS);
    columns
        .map(|readings| readings.into_iter().filter_map(|(value, tally)| of(tally, value)).reduce(f64::min))
        .collect()
}

/// The chance that a row of data would equal as many of the sums of `rows` as `row` does. It is 1 for none.
pub fn chance_of_sums(row: &Stretch, rows: &Stretch) -> f64 {
    let chances = chances(row, rows, Tally::chance_of_sum);
    let telling = chances.iter().flatten().filter(|&&chance| chance < 1.0);
    // Any other choice of so many columns would have served as well.
    telling.enumerate().map(|(taken, chance)| chance * (chances.len() - taken) as f64 / (taken + 1) as f64).product()
}

/// The same of the means, which only count if `row` has them all.
pub fn chance_of_means(row: &Stretch, rows: &Stretch) -> f64 {
    let chances = chances(row, rows, |tally, value| tally.chance_of_mean(value, true));
    chances.into_iter().product::<Option<f64>>().unwrap_or(1.0)
}

/// Whether all the numbers of `row` are one figure of `rows`, such as the greatest.
pub fn is_figure(row: &Stretch, rows: &Stretch) -> bool {
    let is_equal = |figure: usize, (value, tally): (f64, &Tally)| tally.figures_equal_to(value)[figure];
    let holds = |figure| shared(row, rows).all(|readings| readings.into_iter().any(|cell| is_equal(figure, cell)));
    shared(row, rows).next().is_some() && (0..6).any(holds)
}

/// Whether `row` could be the sums or means of `rows`, which lack some numbers in the columns after those `in_use`.
pub fn may_be_total(row: &Stretch, rows: &Stretch, in_use: usize) -> bool {
    let mut exact = row.clone();
    exact.columns.truncate(in_use);
    let mut others = row.columns.as_flattened().iter().zip(rows.columns.as_flattened()).skip(2 * in_use);
    row.columns.len() != rows.columns.len()
        || chance_of_sums(&exact, rows).min(chance_of_sums(&exact, &rows.scaled(0.5))) < 1.0
        || chances(&exact, rows, |tally, value| tally.chance_of_mean(value, true)).iter().all(Option::is_some)
        || others.any(|(cell, column)| column.is_outdone_by(cell.sum))
}
