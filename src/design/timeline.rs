//! The order of rows in time within each unit, and the step from one period to the next.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::formula::{DatePart, MILLISECONDS_PER_DAY};
use crate::numeric::sort_key;

const DAYS_PER_MONTH: f64 = 365.2425 / 12.0;
/// A month's last working day can be this many days from where even months would put it.
const MONTH_SLACK: f64 = 3.0;
/// Two times are one period if they are within this share of a step.
const SAME_PERIOD: f64 = 1e-3;
/// Differences are counted as equal if they agree in all but these bits, which holds the rounding of large times.
const IGNORED_BITS: u32 = 32;

/// From one period to the next.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// There are no times: the unit's next row.
    Row,
    /// In the units of the times, which for dates are days.
    Even(f64),
    Months(f64),
    /// The next day that any row has, as for trading days.
    PresentDay,
}

/// Some rows, by unit and then by time.
pub struct Timeline {
    /// The places of the rows.
    order: Vec<u32>,
    /// In that order.
    units: Vec<u64>,
    times: Vec<f64>,
}

impl Timeline {
    /// Of the listed `rows` of `units` and `times`. If two of a unit have the same time, the error is their places.
    pub fn new(rows: Vec<u32>, units: &[u64], times: &[f64]) -> Result<Self, [usize; 2]> {
        // Each row carries its key, as looking that up for every comparison would miss the cache.
        let key = |row: usize| u128::from(units[row]) << 64 | u128::from(sort_key((times[row] + 0.0).to_bits()));
        let mut keyed: Vec<_> = rows.into_iter().map(|row| (key(row as usize), row, times[row as usize])).collect();
        keyed.sort_unstable_by_key(|&(key, row, _)| (key, row));
        if let Some(pair) = keyed.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(pair.map(|(_, row, _)| row as usize));
        }
        let (order, units, times) = keyed.into_iter().map(|(key, row, time)| (row, (key >> 64) as u64, time)).collect();
        Ok(Self { order, units, times })
    }

    /// Each row with the one that is so many rows before it in its unit, if there is one.
    pub fn pairs(&self, apart: usize) -> impl Iterator<Item = (usize, usize)> {
        let later = (apart..self.order.len()).filter(move |&place| self.units[place] == self.units[place - apart]);
        later.map(move |place| (self.order[place] as usize, self.order[place - apart] as usize))
    }

    /// Each row with its time.
    pub fn times(&self) -> impl Iterator<Item = (usize, f64)> {
        self.order.iter().map(|&row| row as usize).zip(self.times.iter().copied())
    }

    /// Each time that any row has, in order.
    pub fn periods(&self) -> Vec<f64> {
        let mut periods = self.times.clone();
        periods.sort_unstable_by(f64::total_cmp);
        periods.dedup();
        periods
    }

    /// The commonest difference between neighbours. Where the times `are_dates`, calendar months count.
    pub fn step(&self, are_dates: bool) -> Step {
        if !are_dates {
            return Step::Even(self.commonest_difference(&self.times));
        }
        let milliseconds: Vec<_> = self.times.iter().map(|days| (days * MILLISECONDS_PER_DAY).round()).collect();
        let days = self.commonest_difference(&milliseconds) / MILLISECONDS_PER_DAY;
        let periods = self.periods();
        let is_weekday = |&day: &f64| DatePart::Weekday.of(day) <= 5.0;
        if days == 1.0 && periods.iter().all(is_weekday) {
            return Step::PresentDay;
        }
        if days < DAYS_PER_MONTH - MONTH_SLACK {
            return Step::Even(days);
        }
        let months: Vec<_> = self.times.iter().map(|&day| month_number(day)).collect();
        let has_one_a_month = self.differences(&months).all(|months| months > 0.0);
        let is_same_day = periods.iter().all(|&day| DatePart::Day.of(day) == DatePart::Day.of(periods[0]));
        let is_month_end = periods.iter().all(|&day| DatePart::Day.of(day + 1.0) == 1.0);
        let is_near_months = (days - (days / DAYS_PER_MONTH).round() * DAYS_PER_MONTH).abs() <= MONTH_SLACK;
        let is_even = self.differences(&self.times).all(|difference| (difference / days).fract() == 0.0);
        match has_one_a_month && (is_same_day || is_month_end || (is_near_months && !is_even)) {
            true => Step::Months(self.commonest_difference(&months)),
            false => Step::Even(days),
        }
    }

    /// `values` are in the order of the timeline.
    fn differences(&self, values: &[f64]) -> impl Iterator<Item = f64> {
        (1..values.len())
            .filter(|&place| self.units[place] == self.units[place - 1])
            .map(|place| values[place] - values[place - 1])
    }

    /// The least, if several are as common; 1 if there is none.
    fn commonest_difference(&self, values: &[f64]) -> f64 {
        let mut counts = HashMap::<u64, (usize, f64)>::default();
        for difference in self.differences(values).filter(|&difference| difference > 0.0) {
            let rounded = (difference.to_bits() + (1 << (IGNORED_BITS - 1))) >> IGNORED_BITS;
            counts.entry(rounded).or_insert((0, difference)).0 += 1;
        }
        counts
            .into_values()
            .max_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)))
            .map_or(1.0, |(_, difference)| difference)
    }

    /// For each row of the timeline in order, its time counted in steps.
    pub fn in_steps(&self, step: Step) -> Vec<f64> {
        let periods = if step == Step::PresentDay { self.periods() } else { Vec::new() };
        let count = |(place, &time): (usize, &f64)| match step {
            Step::Row => place as f64,
            Step::Even(length) => (time - self.times[0]) / length,
            Step::Months(months) => month_number(time) / months,
            Step::PresentDay => periods.partition_point(|&earlier| earlier < time) as f64,
        };
        self.times.iter().enumerate().map(count).collect()
    }

    /// Each row with the one of its unit that is so many steps `back`, if there is one. `steps` are from [`Self::in_steps`].
    pub fn shifted(&self, steps: &[f64], back: i32) -> impl Iterator<Item = (usize, usize)> {
        let mut source = 0;
        (0..steps.len()).filter_map(move |place| {
            let unit = self.units[place];
            let wanted = steps[place] - f64::from(back);
            while source + 1 < steps.len() && (self.units[source], steps[source]) < (unit, wanted - SAME_PERIOD) {
                source += 1;
            }
            let is_there = self.units[source] == unit && (steps[source] - wanted).abs() <= SAME_PERIOD;
            is_there.then(|| (self.order[place] as usize, self.order[source] as usize))
        })
    }
}

fn month_number(day: f64) -> f64 {
    12.0 * DatePart::Year.of(day) + DatePart::Month.of(day)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Date;

    fn step_of(dates: &str) -> Step {
        let times: Vec<_> = dates.split(' ').map(|text| Date::parse(text).unwrap().days).collect();
        Timeline::new((0..times.len() as u32).collect(), &vec![0; times.len()], &times).unwrap().step(true)
    }

    #[test]
    fn the_step_follows_the_calendar() {
        assert_eq!(step_of("2024-01-01 2024-02-01 2024-03-01 2024-05-01"), Step::Months(1.0));
        assert_eq!(step_of("2023-12-31 2024-03-31 2024-06-30"), Step::Months(3.0));
        assert_eq!(step_of("2024-01-31 2024-02-29 2024-03-28 2024-04-30 2024-05-31 2024-06-28"), Step::Months(1.0));
        assert_eq!(step_of("2024-01-01 2024-01-29 2024-02-26"), Step::Even(28.0));
        assert_eq!(step_of("2024-01-01 2024-01-08 2024-01-22"), Step::Even(7.0));
        assert_eq!(step_of("2024-01-04 2024-01-05 2024-01-08 2024-01-09"), Step::PresentDay);
        assert_eq!(step_of("2024-01-05 2024-01-06 2024-01-08 2024-01-09"), Step::Even(1.0));
        assert_eq!(step_of("2024-01-05T10:00 2024-01-05T11:00 2024-01-05T13:00"), Step::Even(1.0 / 24.0));
    }
}
