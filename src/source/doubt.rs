//! Cells that could be read in two ways, such as 1.234 and 01/02/2024. They are stored as first read and
//! flagged, and read the other way on the way out if the rest of the input says so.

use super::cell::{regrouped, swap_day_and_month};
use super::decimals::is_doubtful;
use crate::numeric::{vector, vectorized};
use crate::table::{DateOrder, Doubts, Mark, Rereading, Spelling};

/// How a doubtful cell was first read. Its number is the cell's flag, where zero is no doubt.
#[derive(Clone, Copy)]
pub enum Doubt {
    Point = 1,
    Comma,
    DayFirst,
}

impl From<Mark> for Doubt {
    fn from(mark: Mark) -> Self {
        if mark == Mark::Point { Self::Point } else { Self::Comma }
    }
}

/// Whether a number could have been written like 1.234.
#[inline(always)]
fn may_be_grouped(value: f64) -> bool {
    is_doubtful(value, 1000.0)
}

/// The `flags` of `values`, which are empty if none is in doubt, as they are stored.
pub fn doubts<'a>(values: &[f64], flags: &'a [u8]) -> Doubts<&'a [u8]> {
    if flags.is_empty() {
        return Doubts::None;
    }
    let flag = flags.iter().copied().find(|&flag| flag != 0).unwrap_or(0);
    let differences = vectorized!(move values.iter().zip(flags).fold(0, |differences, (&value, &actual)| {
        differences | u64::from(actual ^ if may_be_grouped(value) { flag } else { 0 })
    }));
    if differences == 0 && flag != Doubt::DayFirst as u8 { Doubts::Implied(flag) } else { Doubts::Listed(flags) }
}

/// What has to be read again in a column that turned out to have `spelling`.
pub fn rereading(spelling: Spelling) -> Option<Rereading> {
    if spelling.date_order == Some(DateOrder::MonthFirst) {
        return Some(Rereading { flag: Doubt::DayFirst as u8, listed: swap_day_and_month, implied: |_| {} });
    }
    let implied =
        |values: &mut [f64]| vector::map(values, |value| if may_be_grouped(value) { regrouped(value) } else { value });
    spelling.decimal.map(|mark| Rereading { flag: Doubt::from(mark.other()) as u8, listed: regrouped, implied })
}
