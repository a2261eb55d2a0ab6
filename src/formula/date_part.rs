//! The parts of a date, as the calendar and the clock give them.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::Offset;

/// Dates are days, and are exact to the millisecond.
pub const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;
const MONTHS: [&str; 13] = ["", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const WEEKDAYS: [&str; 8] = ["", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const QUARTERS: [&str; 5] = ["", "Q1", "Q2", "Q3", "Q4"];
/// The spelling of every year, and so of every day and hour.
static NUMBERS: LazyLock<Vec<String>> = LazyLock::new(|| (0..10_000).map(|number| number.to_string()).collect());

/// In arithmetic each is the number that people give it, with Monday as 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DatePart {
    Year,
    Quarter,
    Month,
    Day,
    Weekday,
    Hour,
}

impl DatePart {
    /// Of the moment so many `days` after 1970 began; NaN if that is missing.
    pub fn of(self, days: f64) -> f64 {
        let instant = Timestamp::from_millisecond((days * MILLISECONDS_PER_DAY).round() as i64);
        let Some(moment) = instant.ok().filter(|_| days.is_finite()).map(|instant| Offset::UTC.to_datetime(instant))
        else {
            return f64::NAN;
        };
        match self {
            Self::Year => moment.year().max(0).into(),
            Self::Quarter => ((moment.month() + 2) / 3).into(),
            Self::Month => moment.month().into(),
            Self::Day => moment.day().into(),
            Self::Weekday => moment.weekday().to_monday_one_offset().into(),
            Self::Hour => moment.hour().into(),
        }
    }

    /// Whether it is a category as a term of its own. The others are numbers unless `C()` says otherwise.
    pub fn is_category(self) -> bool {
        !matches!(self, Self::Year | Self::Day)
    }

    /// One more than its largest value.
    pub fn label_count(self) -> usize {
        match self {
            Self::Year => 10_000,
            Self::Quarter => QUARTERS.len(),
            Self::Month => MONTHS.len(),
            Self::Day => 32,
            Self::Weekday => WEEKDAYS.len(),
            Self::Hour => 24,
        }
    }

    pub fn label(self, value: usize) -> &'static str {
        match self {
            Self::Quarter => QUARTERS[value],
            Self::Month => MONTHS[value],
            Self::Weekday => WEEKDAYS[value],
            Self::Year | Self::Day | Self::Hour => &NUMBERS[value],
        }
    }

    /// The value that has this `label`, or whose number it is.
    pub fn value_of(self, label: &str) -> Option<usize> {
        let named =
            (0..self.label_count()).find(|&value| self.label(value).eq_ignore_ascii_case(label) && !label.is_empty());
        named.or(label.parse().ok().filter(|&value| value < self.label_count()))
    }
}
