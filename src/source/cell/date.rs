//! Dates and timestamps as days since 1970-01-01.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};

use super::Shows;
use crate::table::DateOrder;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
const DAY: f64 = 86_400.0;

/// Formats with the month's name, for dates that have been split into words.
const NAMED_FORMATS: [&str; 8] =
    ["%d %b %Y", "%b %d %Y", "%d %b %y", "%Y %b %d", "%b %d %y", "%b %Y", "%Y %b", "%b %y"];
const TIME_FORMATS: [&str; 9] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%H:%M:%S%.f%:::z",
    "%H:%M:%S%.f%z",
    "%H:%M:%S%.f %z",
    "%H:%M%:::z",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%H:%M:%S%.f %:z",
];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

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
        if let Some(moment) =
            text.get(4..8).filter(|month| month.starts_with('-') && month.ends_with('-')).and_then(|_| iso(text))
        {
            return Some(Self { days: moment, order: Shows::Nothing });
        }
        let (date, time) = split(text)?;
        let (date, order) = date_and_order(date, &words(date))?;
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

/// The commonest spellings, which jiff reads much faster by their own parsers than by a format.
fn iso(text: &str) -> Option<f64> {
    let local = text.strip_suffix('Z').unwrap_or(text);
    let has_offset = local.get(10..)?.contains(['+', '-']);
    let moment: DateTime = if has_offset {
        text.parse::<jiff::Timestamp>().ok().map(|instant| jiff::tz::Offset::UTC.to_datetime(instant))?
    } else {
        local.parse().ok()?
    };
    Some(days_since_epoch(moment.date()) + moment.time().duration_since(civil::Time::midnight()).as_secs_f64() / DAY)
}

/// The date and the time of day.
fn split(text: &str) -> Option<(&str, &str)> {
    match text.find(':') {
        _ if !(6..=48).contains(&text.len()) || text.bytes().filter(u8::is_ascii_digit).count() < 2 => None,
        Some(colon) => {
            text[..colon].rfind([' ', 'T']).map(|gap| (text[..gap].trim_end_matches([',', ' ']), &text[gap + 1..]))
        }
        None => Some((text, "")),
    }
}

fn is_digits(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

fn abbreviates(word: &str, names: &[&str]) -> bool {
    word.len() >= 3
        && names.iter().any(|name| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)))
}

/// The runs of digits and of other letters, with months cut to three letters, and without weekdays and the "th" of "13th".
fn words(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches(['/', '-', '.', ',', ' ']);
        let end =
            rest.find(|c: char| c.is_ascii_digit() != is_digits(rest) || "/-., ".contains(c)).unwrap_or(rest.len());
        match &rest[..end] {
            "" => return words,
            "st" | "nd" | "rd" | "th" => {}
            word if abbreviates(word, &WEEKDAYS) => {}
            word => words.push(if abbreviates(word, &MONTHS) { &word[..3] } else { word }),
        }
        rest = &rest[end..];
    }
}

fn date_and_order(text: &str, words: &[&str]) -> Option<(civil::Date, Shows<DateOrder>)> {
    let is_numeric = words.iter().all(|word| is_digits(word));
    let is_punctuated = text.contains(['/', '-', '.']);
    if !(2..=3).contains(&words.len())
        || if is_numeric {
            !is_punctuated || text.contains(',')
        } else {
            !words.iter().any(|word| abbreviates(word, &MONTHS))
        }
    {
        return None;
    }
    let spaced = words.join(" ");
    // %Y also accepts a year of one or two digits. And 01/02/65 might be in either century.
    let is_sure = |format: &str, year: i16| {
        if format.contains("%y") { year < 2040 && words[words.len() - 1].len() == 2 } else { year >= 1000 }
    };
    let by = |format: &str| {
        calendar_date(&strtime::parse(format, &spaced).ok()?).filter(|date| is_sure(format, date.year()))
    };
    let plain = |format: &str| Some((by(format)?, Shows::Nothing));
    match words.iter().map(|word| word.len()).collect::<Vec<_>>()[..] {
        // "May 12" is a day, but Jan-21 is how Excel writes a month.
        _ if !is_numeric => {
            let fits = |format: &&&str| {
                format.split(' ').count() == words.len() && (**format != "%b %y" || text.contains('-'))
            };
            NAMED_FORMATS.iter().filter(fits).find_map(|format| plain(format))
        }
        [4, 2] if !text.contains('.') => plain("%Y %m"),
        [1 | 2, 4] if text.contains('/') => plain("%m %Y"),
        [4, _, _] => plain("%Y %m %d"),
        // 21-01-13 may start with its year.
        [2, 2, 2] if text.contains('-') => None,
        [1 | 2, 1 | 2, year] => {
            match if year == 2 { ["%d %m %y", "%m %d %y"] } else { ["%d %m %Y", "%m %d %Y"] }.map(by) {
                [Some(date), Some(other)] => {
                    Some((date, if date == other { Shows::Nothing } else { Shows::Perhaps(DateOrder::DayFirst) }))
                }
                [Some(date), None] => Some((date, Shows::Surely(DateOrder::DayFirst))),
                [None, date] => Some((date?, Shows::Surely(DateOrder::MonthFirst))),
            }
        }
        _ => None,
    }
}

/// Whether text that is no known date has the parts of one, so that it must not pass for a category.
pub fn resembles_date(text: &str) -> bool {
    let spaced = text.replace([':', '+'], " ");
    let words = words(&spaced);
    let (numbers, others): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| is_digits(word));
    let is_within =
        |place: usize, most: u32| numbers[place].parse().is_ok_and(|number: u32| (1..=most).contains(&number));
    let names_month = others.iter().any(|word| abbreviates(word, &MONTHS));
    let (has_time, is_all_numbers) = (text.contains(':') && is_digits(text), others.is_empty());
    match numbers.iter().map(|number| number.len()).collect::<Vec<_>>()[..] {
        _ if others.len() > 3 || text.len() > 48 => false,
        [8, 4 | 6, ..] => others.first() == Some(&"T"),
        [2] if names_month => others.len() == 1 && text.contains('-') && !is_digits(text),
        [_, 2 | 4, ..] if names_month => others.len() == 1 || numbers.len() > 3,
        [4, 1 | 2, 1 | 2, _, ..] | [1 | 2, 1 | 2, 2 | 4, _, ..] => has_time && is_within(1, 31),
        // With points, only a year beyond 59 tells it from a time of day.
        [1 | 2, 1 | 2, 2 | 4] => {
            is_all_numbers
                && is_within(1, 31)
                && (text.contains(['/', '-'])
                    || (text.contains('.') && numbers[2].parse().is_ok_and(|year: u32| year > 59)))
        }
        _ => false,
    }
}

/// Whether a month such as 2010-11 could as well be the season or fiscal year that ends in 2011.
pub fn resembles_season(text: &str) -> bool {
    let number = |digits: &str| digits.parse::<u16>().ok();
    text.len() == 7
        && text
            .split_once(['-', '/'])
            .and_then(|(start, end)| number(start).zip(number(end)))
            .is_some_and(|(start, end)| start % 100 + 1 == end)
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
    fn spellings_give_the_same_moment() {
        for (days, spellings) in [
            (
                19737.0,
                "2024-01-15|2024/1/15|15/01/2024|1/15/24|15.01.2024|15 Jan 2024|15-JAN-24|15jan2024|January 15th, 2024|Mon, 15 Jan 2024",
            ),
            (
                19737.75,
                "2024-01-15T18:00:00Z|2024-01-15 18:00|1/15/2024 6:00 PM|2024-01-15T20:00:00,000+02:00|2024-01-15 13:00:00 -0500|2024-01-15 19:00:00+01",
            ),
            (19967.0, "2024-09|2024/09|9/2024|Sep-24|Sept 2024|September 2024"),
        ] {
            spellings.split('|').for_each(|text| assert_eq!(Date::parse(text).expect(text).days, days, "{text}"));
        }
    }

    #[test]
    fn a_doubtful_date_can_be_swapped() {
        let date = Date::parse("03/02/2024 06:00").unwrap();
        assert_eq!(date.order, Shows::Perhaps(DateOrder::DayFirst));
        assert_eq!(format_days(swap_day_and_month(date.days)), "2024-03-02 06:00:00");
    }

    #[test]
    fn what_is_not_read_is_either_like_a_date_or_plain_text() {
        for (resembles, texts) in [
            (
                true,
                "31/02/2024|13/01/65|21-01-13|15-Jan-55|Jan-55|Wed Jan 13 01:00:00 2021|2021-01-13 01:00:00 CET|20210113T010000|13-Jan-21 01.00.00 AM",
            ),
            (false, "18.00.00|100-200|May 12|12:30:00|g00123|Mark 12|10.1.2.30|555-12-3456|1.2.3|12 May Street 10"),
        ] {
            texts
                .split('|')
                .for_each(|text| assert_eq!((Date::parse(text), resembles_date(text)), (None, resembles), "{text}"));
        }
    }
}
