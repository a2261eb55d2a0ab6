//! Dates and timestamps as days since 1970-01-01.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shows;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
const DAY: f64 = 86_400.0;

/// Formats in which day and month cannot swap. Slashes, dashes and points all stand as spaces.
const PLAIN_FORMATS: [&str; 12] = [
    "%Y %m %d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %y",
    "%Y %b %d",
    "%a %d %b %Y",
    "%A %B %d %Y",
    "%A %d %B %Y",
    "%b %Y",
    "%B %Y",
];
const TIME_FORMATS: [&str; 8] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%H:%M:%S%.f%:::z",
    "%H:%M:%S%.f %z",
    "%H:%M%:::z",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%H:%M:%S%.f %:z",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Date {
    pub days: f64,
    pub order: Shows<DateOrder>,
}

impl Date {
    /// By a `strftime` format that the user gave.
    pub fn parse_as(format: &str, text: &str) -> Option<Self> {
        let parsed = strtime::parse(format, text).ok()?;
        Some(Self { days: days_since_epoch(calendar_date(&parsed)?) + seconds(&parsed) / DAY, order: Shows::Nothing })
    }

    pub fn parse(text: &str) -> Option<Self> {
        if !(6..=48).contains(&text.len()) || text.bytes().filter(u8::is_ascii_digit).count() < 3 {
            return None;
        }
        let (date, time) = match text.find(':') {
            Some(colon) => text[..colon]
                .rfind([' ', 'T'])
                .map(|gap| (text[..gap].trim_end_matches([',', ' ']), &text[gap + 1..]))?,
            None => (text, ""),
        };
        let (date, order) = date_and_order(date)?;
        if time.is_empty() {
            return Some(Self { days: days_since_epoch(date), order });
        }
        let time = ["Z", " UTC", " GMT"].iter().find_map(|zone| time.strip_suffix(zone)).unwrap_or(time);
        let time = TIME_FORMATS.iter().find_map(|format| strtime::parse(format, time).ok())?;
        // An offset may move the day, after which day and month can no longer be swapped back.
        let is_swappable = !matches!(order, Shows::Perhaps(_)) || time.offset().is_none();
        is_swappable.then(|| Self { days: days_since_epoch(date) + seconds(&time) / DAY, order })
    }
}

fn date_and_order(text: &str) -> Option<(civil::Date, Shows<DateOrder>)> {
    if let Ok(date) = text.parse::<civil::Date>()
        && text.len() == "2024-01-15".len()
    {
        return Some((date, Shows::Nothing));
    }
    let words: Vec<_> = text.split(['/', '-', '.', ',', ' ']).filter(|word| !word.is_empty()).collect();
    let spaced = words.join(" ");
    // %Y also accepts a year of one or two digits, which would turn 15/01/24 into the year 15.
    let by = |format: &str| calendar_date(&strtime::parse(format, &spaced).ok()?).filter(|date| date.year() >= 1000);
    let is_numeric = words.iter().all(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    match words[..] {
        [year, month] if is_numeric => (year.len() == 4 && month.len() == 2 && text.contains('-'))
            .then(|| by("%Y %m"))?
            .map(|date| (date, Shows::Nothing)),
        _ if is_numeric && (words.len() != 3 || text.contains(',') || !text.contains(['/', '-', '.'])) => None,
        [first, _, year] if is_numeric && first.len() <= 2 => {
            let [day_first, month_first] =
                if year.len() == 2 { ["%d %m %y", "%m %d %y"] } else { ["%d %m %Y", "%m %d %Y"] };
            match (by(day_first), by(month_first)) {
                (Some(date), Some(other)) => {
                    Some((date, if date == other { Shows::Nothing } else { Shows::Perhaps(DateOrder::DayFirst) }))
                }
                (Some(date), None) => Some((date, Shows::Surely(DateOrder::DayFirst))),
                (None, date) => Some((date?, Shows::Surely(DateOrder::MonthFirst))),
            }
        }
        [_, _] | [_, _, _] | [_, _, _, _] => {
            let has_as_many_words = |format: &&&str| format.split(' ').count() == words.len();
            Some((PLAIN_FORMATS.iter().filter(has_as_many_words).find_map(|format| by(format))?, Shows::Nothing))
        }
        _ => None,
    }
}

/// A month or year without a day stands for its first day.
fn calendar_date(parsed: &BrokenDownTime) -> Option<civil::Date> {
    parsed
        .to_date()
        .ok()
        .or_else(|| civil::Date::new(parsed.year()?, parsed.month().unwrap_or(1), parsed.day().unwrap_or(1)).ok())
}

pub fn days_since_epoch(date: civil::Date) -> f64 {
    date.duration_since(EPOCH.date()).as_secs() as f64 / DAY
}

/// The time of day in UTC, which an offset can carry outside the day.
fn seconds(parsed: &BrokenDownTime) -> f64 {
    let since_midnight =
        parsed.to_time().map_or(0.0, |time| time.duration_since(civil::Time::midnight()).as_secs_f64());
    since_midnight - parsed.offset().map_or(0.0, |offset| f64::from(offset.seconds()))
}

fn moment(days: f64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::try_from_secs_f64((days * DAY).round()).ok()?).ok()
}

/// Reads a date that was taken as day first the other way, keeping the time of day.
pub fn swap_day_and_month(value: f64) -> f64 {
    let swapped = |date: DateTime| civil::Date::new(date.year(), date.day(), date.month()).ok();
    moment(value.floor()).and_then(swapped).map_or(f64::NAN, |date| days_since_epoch(date) + (value - value.floor()))
}

pub fn format_days(days: f64) -> String {
    let format = if days.fract() == 0.0 { "%Y-%m-%d" } else { "%Y-%m-%d %H:%M:%S" };
    moment(days).map_or_else(|| days.to_string(), |moment| moment.strftime(format).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_give_the_same_day() {
        for text in [
            "2024-01-15",
            "2024/1/15",
            "15/01/2024",
            "1/15/24",
            "15.01.2024",
            "15 Jan 2024",
            "15-JAN-24",
            "January 15, 2024",
            "Mon, 15 Jan 2024",
        ] {
            assert_eq!(Date::parse(text).expect(text).days, 19737.0, "{text}");
        }
        for text in [
            "2024-01-15T18:00:00Z",
            "2024-01-15 18:00",
            "1/15/2024 6:00 PM",
            "2024-01-15T20:00:00.000+02:00",
            "2024-01-15 13:00:00 -0500",
            "2024-01-15 19:00:00+01",
        ] {
            assert_eq!(Date::parse(text).expect(text).days, 19737.75, "{text}");
        }
        assert_eq!(Date::parse("2024-02").unwrap().days, Date::parse("Feb 2024").unwrap().days);
    }

    #[test]
    fn a_doubtful_date_can_be_swapped() {
        let date = Date::parse("03/02/2024 06:00").unwrap();
        assert_eq!(date.order, Shows::Perhaps(DateOrder::DayFirst));
        assert_eq!(format_days(swap_day_and_month(date.days)), "2024-03-02 06:00:00");
    }

    #[test]
    fn other_text_is_no_date() {
        for text in ["18.00.00", "31/02/2024", "100-200", "1 2 2024", "May 12", "12:30:00", "g00123"] {
            assert_eq!(Date::parse(text), None, "{text}");
        }
    }
}
