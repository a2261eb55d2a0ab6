//! Totals rows: labelled as such or at either end of the table, and borne out by the numbers around them.
//!
//! The columns that are not in use count too. A long file only has them tallied in its first and last pieces, and is
//! read again in full if those leave the verdict open.

mod ledger;
mod likeness;
mod tally;
mod verdict;

use foldhash::HashSet;

pub use ledger::{CLOSING_ROWS, Candidate, Ledger};

use super::Input;
use super::csv::{Cutter, Pace, Plan, Review};
use crate::diagnostic::{Note, Result};
use crate::runtime::Runtime;

/// The search for the totals of one input.
pub struct Search<'a> {
    pub input: &'a Input,
    /// The columns that it was opened for.
    pub names: &'a [String],
    pub plan: &'a Plan<'a>,
    /// Labels that the question or the model names, which never mark a total.
    pub levels: &'a HashSet<&'a str>,
    pub runtime: &'a Runtime,
}

impl Search<'_> {
    /// The totals rows and the notes on them, by the `ledger` of a reading.
    pub fn conclude(&self, mut ledger: Ledger) -> Result<(Vec<Candidate>, Vec<Note>)> {
        for stretch in &mut ledger.stretches {
            stretch.candidate.take_if(|row| self.levels.contains(&*row.label));
        }
        match ledger.needs_all_columns(self.plan.tallied_in_use()) {
            true => self.read_in_full(),
            false => ledger.verdict(&self.plan.dialect.source),
        }
    }

    /// The same, by a reading of its own.
    pub fn read_in_full(&self) -> Result<(Vec<Candidate>, Vec<Note>)> {
        let plan = self.plan.clone().tallying_every_piece(true);
        let (cutter, _) = Cutter::open(self.input, plan.options, self.names, Pace::Whole)?;
        let mut review = Review::new(plan.dialect, plan.options.skip_bad_rows);
        plan.drive(cutter, &mut review, self.runtime, |_, (): &mut ()| Ok(()), |(), _| Ok(()))?;
        self.conclude(review.ledger)
    }
}
