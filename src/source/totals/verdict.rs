//! Which of a ledger's candidates are totals.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::ledger::{Candidate, Ledger, Stretch};
use super::likeness::{chance_of_means, chance_of_sums, is_as_claimed, is_figure, may_be_total};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted, some_of};
use crate::source::cell::{Aggregate, aggregate};

/// The last row is a total under any label if data would fit so well by no more than this chance.
const CHANCE_IN_LAST_ROW: f64 = 2e-3;
/// The other outer rows are many, and seldom totals.
const CHANCE_ELSEWHERE: f64 = 1e-4;
/// Up to this, the last row is kept with a note.
const CHANCE_WORTH_A_NOTE: f64 = 0.02;

impl Ledger {
    /// Whether the verdict on a partial ledger could differ from that on the whole one. So many columns are `in_use`.
    pub fn needs_all_columns(&self, in_use: usize) -> bool {
        let stands_out = |(place, row): (usize, &Candidate)| {
            let may_total = |rows: Stretch| may_be_total(&self.stretches[place], &rows, in_use);
            row.claim.is_some() || may_total(self.others(place)) || (place > 0 && may_total(self.merged(0..place)))
        };
        self.is_partial && self.candidates().any(stands_out)
    }

    /// The totals rows of the input called `source`, and what to say about them.
    pub fn verdict(&self, source: &str) -> Result<(Vec<Candidate>, Vec<Note>)> {
        let as_labelled = self.totals(|row| row.claim);
        let mut verdicts = HashMap::<&str, Vec<bool>>::default();
        for (place, row) in self.candidates() {
            verdicts.entry(&row.label).or_default().push(as_labelled.contains(&place));
        }
        // A label that recurs and is mostly not borne out is a level, such as a rating of Average or the state SD.
        let is_checked = |claim| matches!(claim, Aggregate::Sum | Aggregate::Mean);
        verdicts.retain(|label, verdicts| {
            let is_mostly_borne_out = 2 * verdicts.iter().filter(|&&yes| yes).count() > verdicts.len();
            verdicts.len() == 1 || (is_mostly_borne_out && aggregate(label.as_bytes()).is_some_and(is_checked))
        });
        let claim = |row: &Candidate| row.claim.filter(|_| verdicts.contains_key(&*row.label));
        let places = self.totals(claim);
        let totals: Vec<_> = places.iter().filter_map(|&place| self.stretches[place].candidate.clone()).collect();
        let mut notes = Vec::new();
        if !totals.is_empty() {
            let count = counted(totals.len(), "totals row");
            let rows = some_of(totals.iter().map(Candidate::describe), 3);
            let message = format!("Left out {count} of {source}: {rows}. --keep-totals keeps such rows.");
            notes.push(Note::new(NoteCode::TotalsRow, message));
        }
        if let Some((place, row)) = self.candidates().next_back().filter(|last| !places.contains(&last.0)) {
            notes.extend(self.doubt_last_row(place, row, claim(row).is_some(), source)?);
        }
        Ok((totals, notes))
    }

    /// For a last row that is not a total of the rows above it, but comes close to being one.
    fn doubt_last_row(&self, place: usize, row: &Candidate, has_claim: bool, source: &str) -> Result<Option<Note>> {
        let above = self.merged(0..place);
        let last = &self.stretches[place];
        let name = row.describe();
        let doubt = match chance_of_sums(last, &above).min(chance_of_means(last, &above)) {
            ..=CHANCE_WORTH_A_NOTE => "has the sums or means of the rows above it, but that could be chance",
            _ if chance_of_sums(last, &above.scaled(0.5)) <= CHANCE_IN_LAST_ROW => {
                let message = format!("{source}, {name} is half the sum of the rows above it, so some are subtotals");
                return Err(Error::data(message).help("leave them and it out with --lines, or add --keep-totals"));
            }
            _ if has_claim => "is labelled like a total, but its numbers do not bear that out",
            _ => return Ok(None),
        };
        Ok(Some(Note::new(NoteCode::PossibleTotalsRow, format!("In {source}, {name} {doubt}, so it counts as data."))))
    }

    fn is_unlabelled(&self, place: usize) -> bool {
        self.stretches[place].candidate.as_ref().is_none_or(|row| !row.is_labelled)
    }

    /// All the rows that are not labelled as totals, except for the one at `place`.
    fn others(&self, place: usize) -> Stretch {
        self.merged((0..self.stretches.len()).filter(|&other| other != place && self.is_unlabelled(other)))
    }

    /// The places of the totals. `claim` says what a row's label counts as.
    fn totals(&self, claim: impl Fn(&Candidate) -> Option<Aggregate>) -> BTreeSet<usize> {
        let count = self.stretches.len();
        let unlabelled = self.others(count);
        let last = self.candidates().next_back().map(|(place, _)| place);
        let mut totals = BTreeSet::new();
        // The data so far: all of it, that since the last total, and that without closing `figures` such as a maximum.
        let mut above = Stretch::default();
        let mut section = Stretch::default();
        let mut body = Stretch::default();
        let mut figures = Vec::new();
        for (place, stretch) in self.stretches.iter().enumerate() {
            if let Some(row) = &stretch.candidate {
                let most = if Some(place) == last { CHANCE_IN_LAST_ROW } else { CHANCE_ELSEWHERE };
                let stands_for = |rows: &Stretch| match claim(row) {
                    Some(claim @ (Aggregate::Sum | Aggregate::Mean)) => {
                        is_as_claimed(claim, stretch, rows, place >= self.closing)
                    }
                    _ => self.is_outer(place) && chance_of_sums(stretch, rows) <= most,
                };
                let rest = match row.is_labelled {
                    true => self.merged((place + 1..count).take_while(|&later| self.is_unlabelled(later))),
                    false => self.others(place),
                };
                let is_closing = place >= self.closing;
                let is_plain_total = [&above, &section, &rest].into_iter().any(stands_for)
                    || (row.is_labelled && stands_for(&unlabelled))
                    // A spreadsheet's sum of a whole column takes in the totals above it.
                    || (is_closing && !totals.is_empty() && stands_for(&above.scaled(2.0)))
                    // Only of the rows above, as the middle row of a steady series is the mean of all the others.
                    || (is_closing && chance_of_means(stretch, &above) <= most);
                if is_plain_total || stands_for(&body) {
                    totals.extend(figures.iter().filter(|_| !is_plain_total).chain([&place]));
                    continue;
                }
            }
            if place > 0 && totals.contains(&(place - 1)) {
                section = Stretch::default();
            }
            above.merge(stretch);
            section.merge(stretch);
            match stretch.candidate.as_ref().filter(|_| place >= self.closing) {
                Some(row) if claim(row) == Some(Aggregate::Other) || is_figure(stretch, &body) => figures.push(place),
                _ => body.merge(stretch),
            }
        }
        // Someone called Max may well have the highest marks, so it takes a total or another figure to vouch for one.
        let first = totals.range(self.closing..).next().copied();
        let is_named = |place: &usize| self.stretches[*place].candidate.as_ref().and_then(&claim).is_some();
        figures.retain(|place| is_named(place) || first.is_some_and(|first| first < *place));
        if first.is_some() || figures.len() > 1 {
            totals.extend(figures);
        }
        totals.extend((first.unwrap_or(count)..count).filter(is_named));
        totals
    }
}
