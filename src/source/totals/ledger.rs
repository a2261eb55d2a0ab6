//! Checks rows that are labelled like totals against the numbers around them.

use foldhash::HashMap;

use super::{Candidate, MOST_CANDIDATES};
use crate::numeric::{Extent, Moments, vector};
use crate::source::cell::{Aggregate, aggregate};
use crate::source::csv::{CLOSING_ROWS, DWARFING};

/// Some rows, column by column.
#[derive(Clone)]
struct Tallies(Vec<(Moments, Extent)>);

/// What is known about a labelled row before its numbers are looked at.
#[derive(Clone, Copy)]
struct Labelled {
    /// `None` for a label that is not a known word.
    figure: Option<Aggregate>,
    /// Whether no ordinary row follows it.
    is_closing: bool,
    has_label_cell: bool,
}

impl Tallies {
    fn new(columns: usize) -> Self {
        Self(vec![Default::default(); columns])
    }

    fn of<'a>(columns: impl Iterator<Item = &'a [f64]>) -> Self {
        let summary = |values: &[f64]| match vector::any(values, f64::is_nan) {
            true => Moments::of(&values.iter().copied().filter(|value| !value.is_nan()).collect::<Vec<_>>()),
            false => Moments::of(values),
        };
        Self(columns.map(|values| (summary(values), Extent::of(values))).collect())
    }

    fn add(&mut self, values: &[f64]) {
        for ((moments, extent), &value) in self.0.iter_mut().zip(values).filter(|(_, value)| !value.is_nan()) {
            moments.merge(Moments::single(value));
            extent.merge(Extent { min: value, max: value });
        }
    }

    fn merge(&mut self, other: &Self) {
        for (tally, other) in self.0.iter_mut().zip(&other.0) {
            tally.0.merge(other.0);
            tally.1.merge(other.1);
        }
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(|column| column.0.count == 0.0)
    }

    /// Whether `values` stand out from these rows as the sums of them and of others would.
    fn may_add_up_to(&self, values: &[f64]) -> bool {
        let columns = || values.iter().zip(&self.0).map(|(&value, tally)| (value, tally.1));
        let outside = columns().filter(|(value, extent)| extent.excludes(*value)).count();
        are_many(outside, values.iter().filter(|value| !value.is_nan()).count())
            || columns().any(|(value, extent)| dwarfs(value, extent))
    }

    fn bear_out(&self, claim: Labelled, values: &[f64]) -> bool {
        let mut checked = 0;
        let mut matched = 0;
        let mut telling = 0;
        let mut decisive = 0;
        for (&value, (moments, extent)) in
            values.iter().zip(&self.0).filter(|(value, column)| !value.is_nan() && column.0.count > 0.0)
        {
            let is = |figure| equals(figure, value, moments, extent, claim.is_closing);
            let may_be_sum = matches!(claim.figure, Some(Aggregate::Sum) | None);
            // A sum that lies outside several numbers is no coincidence.
            let is_telling = may_be_sum && is(Aggregate::Sum) && moments.count >= 4.0 && extent.excludes(value);
            telling += usize::from(is_telling);
            // A short column of ones may well be followed by a ten.
            decisive += usize::from(
                is_telling
                    && dwarfs(value, *extent)
                    && (extent.min < extent.max || moments.count > DWARFING * DWARFING),
            );
            checked += 1;
            // A row labelled Total often averages its rates.
            matched += usize::from(is(claim.figure.unwrap_or(Aggregate::Sum)) || (may_be_sum && is(Aggregate::Mean)));
        }
        match claim.figure {
            None => decisive > 0 || (claim.has_label_cell && are_many(telling, checked) && matched == checked),
            // One row bears out only its tally copy.
            Some(figure) if self.0.iter().all(|column| column.0.count < 2.0) => {
                figure == Aggregate::Sum && matched >= 2 && matched == checked
            }
            Some(_) => telling > 0 || (matched > 0 && 3 * matched >= 2 * checked),
        }
    }
}

/// Whether so many of the `columns` are more than chance would give.
fn are_many(count: usize, columns: usize) -> bool {
    count >= 2 && 4 * count >= columns
}

fn dwarfs(value: f64, others: Extent) -> bool {
    value.abs() >= DWARFING * others.min.abs().max(others.max.abs())
}

/// Whether `value` is the `figure` of some numbers, as far as the digits that it shows can tell.
fn equals(figure: Aggregate, value: f64, moments: &Moments, extent: &Extent, is_closing: bool) -> bool {
    let Moments { count, mean, .. } = *moments;
    let shown = (0..12).map(|places| 10_f64.powi(places)).find(|scale| (value * scale).round() / scale == value);
    let (exact, deviation) = (1e-9 * value.abs(), if count > 1.0 { moments.variance().sqrt() } else { 0.0 });
    let rounding = shown.map_or(0.0, |scale| 0.501 / scale) + exact;
    // In mid-table, a rating called "Average" could be near the mean by chance.
    let slack = if is_closing { rounding } else { rounding.min(0.1 * deviation + exact) };
    match figure {
        Aggregate::Sum => (value - count * mean).abs() <= rounding.max(1e-3 * value.abs()),
        Aggregate::Mean => (value - mean).abs() <= slack,
        Aggregate::Deviation => {
            [deviation, deviation * (1.0 - 1.0 / count).sqrt()].iter().any(|sd| (value - sd).abs() <= slack)
        }
        Aggregate::Min => value == extent.min,
        Aggregate::Max => value == extent.max,
        Aggregate::Count => value == count,
        Aggregate::Other => false,
    }
}

/// Consecutive rows, reduced to the candidates and summaries of what lies between them.
pub struct Ledger {
    candidates: Vec<Candidate>,
    /// The numbers of each candidate.
    values: Vec<Vec<f64>>,
    /// The ordinary rows before each candidate, and last those after all of them.
    between: Vec<Tallies>,
}

impl Ledger {
    pub fn new(columns: usize) -> Self {
        Self { candidates: Vec::new(), values: Vec::new(), between: vec![Tallies::new(columns)] }
    }

    /// `candidates` are in order, and may lie outside the rows, which are on `lines`.
    /// `columns` are NaN where a cell is no number.
    pub fn of(candidates: &[Candidate], lines: &[u64], columns: &[&[f64]]) -> Self {
        let mut ledger = Self { candidates: Vec::new(), values: Vec::new(), between: Vec::new() };
        let mut start = 0;
        let first = candidates.partition_point(|candidate| Some(&candidate.line) < lines.first());
        for candidate in candidates[first..].iter().take_while(|candidate| Some(&candidate.line) <= lines.last()) {
            let Ok(row) = lines.binary_search(&candidate.line) else { continue };
            ledger.between.push(Tallies::of(columns.iter().map(|column| &column[start..row])));
            ledger.values.push(columns.iter().map(|column| column[row]).collect());
            ledger.candidates.push(candidate.clone());
            start = row + 1;
        }
        ledger.between.push(Tallies::of(columns.iter().map(|column| &column[start..])));
        ledger
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, later: Self) {
        let earlier = self.candidates.len().saturating_sub(CLOSING_ROWS);
        self.between[self.candidates.len()].merge(&later.between[0]);
        self.between.extend(later.between.into_iter().skip(1));
        self.candidates.extend(later.candidates);
        self.values.extend(later.values);
        for place in (earlier..self.candidates.len().saturating_sub(CLOSING_ROWS)).rev() {
            if place >= MOST_CANDIDATES || !self.candidates[place].lasts() {
                self.count_as_data(place);
            }
        }
    }

    fn count_as_data(&mut self, place: usize) {
        self.candidates.remove(place);
        let after = self.between.remove(place + 1);
        self.between[place].add(&self.values.remove(place));
        self.between[place].merge(&after);
    }

    /// Whether some row with no known label stands out from the rows before it as a sum would. If none does in
    /// the last rows of a table, none does in all of it.
    pub fn has_outstanding_row(&self) -> bool {
        self.between[0].is_empty()
            || self.values.iter().any(|values| self.between[0].may_add_up_to(values))
            || self.sums_elsewhere().next().is_some()
    }

    /// The same of the table's first row, and the rows after it.
    pub fn has_outstanding_first_row(&self) -> bool {
        self.candidates.first().is_some_and(|row| row.is_first && self.between[1].may_add_up_to(&self.values[0]))
    }

    /// The lines of the last rows that are sums by their size alone, in some column that need not be in use.
    fn sums_elsewhere(&self) -> impl Iterator<Item = u64> {
        let closing = &self.candidates[self.candidates.len().saturating_sub(CLOSING_ROWS)..];
        // In a column that grows, as a running number does, every late row outweighs the first ones.
        let growing = closing.iter().fold(u32::MAX, |columns, row| columns & row.outweighing);
        // Columns in use are added up exactly, so a row that is large in one of them is not judged by size.
        let is_large_in_use = move |values: &[f64]| {
            let extent = |column: usize| {
                let mut extent = Extent::default();
                self.between.iter().for_each(|rows| extent.merge(rows.0[column].1));
                extent
            };
            values.iter().enumerate().any(|(column, &value)| dwarfs(value, extent(column)))
        };
        let is_sum = move |(row, values): &(&Candidate, &Vec<f64>)| match aggregate(row.label.as_bytes()) {
            Some(Aggregate::Sum) => row.outweighing & !growing != 0,
            Some(_) => false,
            None => row.has_label_cell && row.sum_sized & !growing != 0 && !is_large_in_use(values),
        };
        closing.iter().rev().zip(self.values.iter().rev()).filter(is_sum).map(|(row, _)| row.line)
    }

    /// Takes each of the last rows that has no known label as data, up to the first that is the sum of the rows before it.
    fn settle_unlabelled(&mut self, sums_elsewhere: &[u64]) {
        let mut place = 0;
        // A row with a known label may be a subtotal, or data such as the state SD.
        let mut before = self.between[0].clone();
        let mut with_labelled = before.clone();
        while let Some(candidate) = self.candidates.get(place) {
            let claim = Labelled { figure: None, is_closing: true, has_label_cell: candidate.has_label_cell };
            let is_borne_out =
                || [&before, &with_labelled].iter().any(|rows| rows.bear_out(claim, &self.values[place]));
            let is_closing = place + CLOSING_ROWS >= self.candidates.len()
                && self.between[place + 1..].iter().all(Tallies::is_empty);
            if is_closing && (sums_elsewhere.contains(&candidate.line) || is_borne_out()) {
                return;
            }
            before.merge(&self.between[place + 1]);
            with_labelled.merge(&self.between[place + 1]);
            with_labelled.add(&self.values[place]);
            if candidate.lasts() {
                place += 1;
            } else {
                before.add(&self.values[place]);
                self.count_as_data(place);
            }
        }
    }

    /// The totals rows.
    pub fn confirmed(mut self) -> Vec<Candidate> {
        let sums_elsewhere: Vec<_> = self.sums_elsewhere().collect();
        self.settle_unlabelled(&sums_elsewhere);
        let count = self.values.len();
        let none = Tallies::new(self.between[0].0.len());
        let closing = self.between.iter().rposition(|rows| !rows.is_empty()).unwrap_or(0);
        let claim = |place: usize| Labelled {
            figure: aggregate(self.candidates[place].label.as_bytes()),
            is_closing: place >= closing,
            has_label_cell: self.candidates[place].has_label_cell,
        };
        let mut ordinary = none.clone();
        self.between.iter().for_each(|rows| ordinary.merge(rows));
        // A candidate that is not borne out may be data, such as the state SD, and then counts towards later totals.
        let mut data = none.clone();
        let mut section = none.clone();
        let mut firm = none.clone();
        let mut verdicts = Vec::with_capacity(count);
        for (place, values) in self.values.iter().enumerate() {
            let before = &self.between[place];
            if !before.is_empty() {
                if verdicts.last() == Some(&true) {
                    section = none.clone();
                }
                [&mut data, &mut section].into_iter().for_each(|rows| rows.merge(before));
                firm.clone_from(&data);
            }
            let is_total = sums_elsewhere.contains(&self.candidates[place].line)
                || [&data, &section, &firm, &ordinary, before, &self.between[place + 1]]
                    .iter()
                    .any(|rows| rows.bear_out(claim(place), values));
            if !is_total {
                [&mut data, &mut section].into_iter().for_each(|rows| rows.add(values));
            }
            verdicts.push(is_total);
        }
        // A label that is mostly not borne out is a level, even where it happens to be.
        let mut votes = HashMap::<_, i64>::default();
        self.candidates
            .iter()
            .zip(&verdicts)
            .for_each(|(row, &yes)| *votes.entry(&row.label).or_default() += if yes { 1 } else { -1 });
        // That holds at the end of the table too, as for a rating of "Average". Only a sum is never met by chance.
        let is_level = |place: usize| {
            let label = &self.candidates[place].label;
            let recurs = || self.candidates[..closing].iter().any(|other| other.label == *label);
            matches!(claim(place).figure, Some(figure) if figure != Aggregate::Sum) && votes[label] <= 0 && recurs()
        };
        // Someone called Max may well have the highest marks, so only sums and means vouch for themselves.
        let vouches = |place: usize| {
            verdicts[place] && matches!(claim(place).figure, Some(Aggregate::Sum | Aggregate::Mean) | None)
        };
        let first = (closing..count).find(|&place| vouches(place));
        let has_company = first.is_some() || verdicts[closing..].iter().filter(|&&yes| yes).count() > 1;
        let as_mean = |place: usize| Labelled { figure: Some(Aggregate::Mean), ..claim(place) };
        let is_total = |&place: &usize| match claim(place) {
            Labelled { is_closing: true, .. } if is_level(place) => false,
            Labelled { is_closing: true, figure, .. } if has_company => {
                verdicts[place]
                    || figure == Some(Aggregate::Other)
                    || first.is_some_and(|first| {
                        first < place && (figure.is_some() || ordinary.bear_out(as_mean(place), &self.values[place]))
                    })
            }
            _ => vouches(place) && votes[&self.candidates[place].label] > 0,
        };
        (0..count).filter(is_total).map(|place| self.candidates[place].clone()).collect()
    }
}
