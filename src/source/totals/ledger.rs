//! An input's rows, reduced to those that may be totals and the tallies of what lies between them.

use super::tally::Tally;
use crate::diagnostic::quoted;
use crate::source::cell::Aggregate;

/// So many rows at the end of a table may be totals whatever their labels are.
pub const CLOSING_ROWS: usize = 8;
/// Past this many, rows with a label such as Total are only looked at where they close the table.
const MOST_STRETCHES: usize = 40_000;

/// A row that may be a total: by its label, or by being the first or among the last.
#[derive(Clone)]
pub struct Candidate {
    pub line: u64,
    /// Empty if it has none.
    pub label: String,
    /// What a known word in the label says that the row is.
    pub claim: Option<Aggregate>,
    /// Whether the label would single it out in mid-table.
    pub is_labelled: bool,
}

impl Candidate {
    /// "line 9", with the label if there is one.
    pub fn describe(&self) -> String {
        let label = if self.label.is_empty() { String::new() } else { format!(" ({})", quoted(&self.label)) };
        format!("line {}{label}", self.line)
    }
}

/// A candidate, or some consecutive rows that are none.
#[derive(Clone, Default)]
pub struct Stretch {
    pub candidate: Option<Candidate>,
    rows: usize,
    /// Only the whole input settles what 1.234 is, so each column is tallied as if that were a decimal, and a thousand.
    pub columns: Vec<[Tally; 2]>,
}

impl Stretch {
    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.columns.resize(self.columns.len().max(other.columns.len()), Default::default());
        let others = other.columns.as_flattened();
        self.columns.as_flattened_mut().iter_mut().zip(others).for_each(|(tally, other)| tally.merge(other));
    }

    /// What the rows come to if each is counted so many `times`.
    pub fn scaled(&self, times: f64) -> Self {
        let columns = self.columns.iter().map(|column| column.map(|tally| tally.scaled(times)));
        Self { columns: columns.collect(), ..Self::default() }
    }
}

#[derive(Default)]
pub struct Ledger {
    pub stretches: Vec<Stretch>,
    /// The place of the first of the closing rows.
    pub closing: usize,
    /// Whether some rows lack the columns that are not in use, which come last.
    pub is_partial: bool,
}

impl Ledger {
    /// That of so many `rows`, with room for `columns`. The `candidates` come in order, with their places among the rows.
    pub fn new(rows: usize, columns: usize, candidates: impl Iterator<Item = (usize, Candidate)>) -> Self {
        let stretch = |candidate, rows| Stretch { candidate, rows, columns: Vec::with_capacity(columns) };
        let mut stretches = Vec::new();
        let mut start = 0;
        for (row, candidate) in candidates {
            stretches.extend((row > start).then(|| stretch(None, row - start)));
            stretches.push(stretch(Some(candidate), 1));
            start = row + 1;
        }
        stretches.extend((rows > start).then(|| stretch(None, rows - start)));
        Self { stretches, ..Self::default() }
    }

    /// `regrouped` is the other reading of `values`, if they have one.
    pub fn add_column(&mut self, values: &[f64], regrouped: Option<&[f64]>) {
        let mut rows = 0..0;
        for stretch in &mut self.stretches {
            rows = rows.end..rows.end + stretch.rows;
            let tally = Tally::of(&values[rows.clone()]);
            stretch.columns.push([tally, regrouped.map_or(tally, |values| Tally::of(&values[rows.clone()]))]);
        }
    }

    /// Adds the rows that follow. Candidates that are no longer among the last become data, unless first or labelled.
    pub fn append(&mut self, later: Self) {
        self.is_partial |= later.is_partial;
        let mut open = self.stretches.split_off(self.closing);
        open.extend(later.stretches);
        let mut candidates = (0..open.len()).filter(|&place| open[place].candidate.is_some());
        let first_closing = candidates.nth_back(CLOSING_ROWS - 1).unwrap_or(0);
        for mut stretch in open.drain(..first_closing) {
            let count = self.stretches.len();
            stretch.candidate.take_if(|row| count > 0 && !(row.is_labelled && count < MOST_STRETCHES));
            match self.stretches.last_mut() {
                Some(last) if last.candidate.is_none() && stretch.candidate.is_none() => last.merge(&stretch),
                _ => self.stretches.push(stretch),
            }
        }
        self.closing = self.stretches.len();
        self.stretches.extend(open);
    }

    pub fn candidates(&self) -> impl DoubleEndedIterator<Item = (usize, &Candidate)> {
        self.stretches.iter().enumerate().filter_map(|(place, stretch)| Some((place, stretch.candidate.as_ref()?)))
    }

    /// Whether the stretch at `place` is first or among the last.
    pub fn is_outer(&self, place: usize) -> bool {
        place == 0 || place >= self.closing
    }

    /// The stretches at `places` as one.
    pub fn merged(&self, places: impl Iterator<Item = usize>) -> Stretch {
        let mut all = Stretch::default();
        places.for_each(|place| all.merge(&self.stretches[place]));
        all
    }
}
