//! Dates and timestamps as days since 1970-01-01.

use jiff::civil::{self, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::{Pieces, TimeZoneAnnotationKind};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::Shows;
use crate::table::DateOrder;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
const DAY: f64 = 86_400.0;
/// March 1973. A format applies to every column, and lesser numbers are far likelier to be amounts.
const LEAST_UNIX_SECONDS: i64 = 100_000_000;
/// A lesser year is one whose century was left out.
const LEAST_FULL_YEAR: i16 = 1000;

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
    /// The days by which an offset or a time zone put its clock ahead of UTC.
    pub ahead: f64,
}

impl Date {
    /// By a `strftime` format that the user gave. Every part that the format names must count, or there is no date.
    pub fn parse_as(format: &str, text: &str) -> Option<Self> {
        // To jiff, +0100 and +01:00 are different formats.
        let parsed =
            strtime::parse(format, text).or_else(|_| strtime::parse(format.replace("%z", "%:z"), text)).ok()?;
        if let Some(instant) = parsed.timestamp() {
            return (instant.as_second().abs() >= LEAST_UNIX_SECONDS).then(|| Self::at(instant, Offset::UTC));
        }
        // %Y also takes a year of one or two digits.
        let date = calendar_date(&parsed).filter(|date| date.year() >= LEAST_FULL_YEAR)?;
        let moment = date.to_datetime(time_of_day(&parsed)?);
        match (parsed.offset(), parsed.iana_time_zone()) {
            (None, Some(zone)) => Self::in_zone(moment, zone),
            (offset, _) => Some(Self::local(moment, offset)),
        }
    }

    fn local(moment: DateTime, offset: Option<Offset>) -> Self {
        let shift = offset.map_or(0.0, |offset| f64::from(offset.seconds()));
        let seconds = moment.time().duration_since(civil::Time::midnight()).as_secs_f64() - shift;
        Self { days: days_since_epoch(moment.date()) + seconds / DAY, order: Shows::Nothing, ahead: shift / DAY }
    }

    /// `offset` is the one that `instant` was written with.
    fn at(instant: Timestamp, offset: Offset) -> Self {
        Self { ahead: f64::from(offset.seconds()) / DAY, ..Self::local(Offset::UTC.to_datetime(instant), None) }
    }

    /// `None` if the zone is not known, or its clocks skip or repeat that `moment`.
    fn in_zone(moment: DateTime, zone: &str) -> Option<Self> {
        let zoned = TimeZone::get(zone).ok()?.into_ambiguous_zoned_datetime(moment).unambiguous().ok()?;
        Some(Self::at(zoned.timestamp(), zoned.offset()))
    }

    /// In any of the spellings that need no format.
    pub fn parse(text: &str) -> Option<Self> {
        let is_iso = text.get(4..8).is_some_and(|month| month.starts_with('-') && month.ends_with('-'));
        if is_iso && let Some(date) = iso(text) {
            return Some(date);
        }
        let (date, time) = split(text)?;
        let (date, order) = date_and_order(date, &words(date))?;
        if time.is_empty() {
            return Some(Self { days: days_since_epoch(date), order, ahead: 0.0 });
        }
        let time = ["Z", " UTC", " GMT"].iter().find_map(|zone| time.strip_suffix(zone)).unwrap_or(time);
        let time = TIME_FORMATS.iter().find_map(|format| strtime::parse(format, time).ok())?;
        // An offset may move the day, after which day and month can no longer be swapped back.
        let is_swappable = !matches!(order, Shows::Perhaps(_)) || time.offset().is_none();
        is_swappable.then_some(Self { order, ..Self::local(date.to_datetime(time_of_day(&time)?), time.offset()) })
    }
}

/// The commonest spellings, which jiff reads much faster by their own parsers than by a format.
fn iso(text: &str) -> Option<Date> {
    let pieces = Pieces::parse(text).ok()?;
    let moment = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = match (pieces.to_numeric_offset(), pieces.time_zone_annotation().map(|zone| zone.kind())) {
        (None, None) => return Some(Date::local(moment, None)),
        (Some(offset), _) | (None, Some(&TimeZoneAnnotationKind::Offset(offset))) => offset,
        (None, Some(TimeZoneAnnotationKind::Named(zone))) => return Date::in_zone(moment, zone.as_str()),
        (None, Some(_)) => return None,
    };
    Some(Date::at(offset.to_timestamp(moment).ok()?, offset))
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
        if format.contains("%y") { year < 2040 && words[words.len() - 1].len() == 2 } else { year >= LEAST_FULL_YEAR }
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
        [4, 2, 2, _, ..] if text.ends_with(']') => has_time,
        _ if others.len() > 3 || text.len() > 80 => false,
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

/// A year, month or ISO week without a day stands for its first day. Any other part that is left over is refused.
fn calendar_date(parsed: &BrokenDownTime) -> Option<civil::Date> {
    if let Ok(date) = parsed.to_date() {
        return parsed.weekday().is_none_or(|weekday| weekday == date.weekday()).then_some(date);
    }
    let counts_otherwise =
        parsed.day_of_year().is_some() || parsed.sunday_based_week().or(parsed.monday_based_week()).is_some();
    if counts_otherwise || parsed.day().is_some() || parsed.weekday().is_some() {
        return None;
    }
    match (parsed.iso_week(), parsed.month()) {
        (None, month) => civil::Date::new(parsed.year()?, month.unwrap_or(1), 1).ok(),
        (Some(week), None) => {
            Some(civil::ISOWeekDate::new(parsed.iso_week_year()?, week, civil::Weekday::Monday).ok()?.date())
        }
        (Some(_), Some(_)) => None,
    }
}

pub fn days_since_epoch(date: civil::Date) -> f64 {
    date.duration_since(EPOCH.date()).as_secs() as f64 / DAY
}

/// Midnight if no part of a time was given.
fn time_of_day(parsed: &BrokenDownTime) -> Option<civil::Time> {
    let has_time = parsed.hour().or(parsed.minute()).or(parsed.second()).is_some();
    if has_time { parsed.to_time().ok() } else { Some(civil::Time::midnight()) }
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
                "2024-01-15T18:00:00Z|2024-01-15 18:00|1/15/2024 6:00 PM|2024-01-15T20:00:00,000+02:00|2024-01-15 13:00:00 -0500|2024-01-15 19:00:00+01|2024-01-16T03:00:00[Asia/Tokyo]",
            ),
            (19967.0, "2024-09|2024/09|9/2024|Sep-24|Sept 2024|September 2024"),
        ] {
            spellings.split('|').for_each(|text| assert_eq!(Date::parse(text).expect(text).days, days, "{text}"));
        }
    }

    #[test]
    fn a_format_is_followed_in_full_or_not_at_all() {
        for (format, text, expected) in [
            ("%G-W%V", "2025-W01", Some("2024-12-30")),
            ("%Y-W%V", "2024-W09", None),
            ("%Y-%U", "2024-09", None),
            ("%Y-%j", "2024-366", Some("2024-12-31")),
            ("%Y-%j", "2023-366", None),
            ("%Y %d", "2023 12", None),
            ("%Y-%m", "2023-04", Some("2023-04-01")),
            ("%d/%m/%Y", "16/01/24", None),
            ("%s", "1700000000", Some("2023-11-14 22:13:20")),
            ("%s", "41", None),
            ("%a %F", "Fri 2024-01-02", None),
            ("%F %M", "2024-01-15 30", None),
            ("%F %R%z", "2024-01-15 00:30+01:00", Some("2024-01-14 23:30:00")),
            ("%F %R %Q", "2024-01-15 12:00 Asia/Tokyo", Some("2024-01-15 03:00:00")),
            ("%F %R %Q", "2024-01-15 12:00 Middle/Earth", None),
            ("%F %R %Q", "2024-10-27 02:30 Europe/Paris", None),
        ] {
            assert_eq!(Date::parse_as(format, text).map(|date| format_days(date.days)).as_deref(), expected, "{text}");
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
                "31/02/2024|13/01/65|21-01-13|15-Jan-55|Jan-55|Wed Jan 13 01:00:00 2021|2021-01-13 01:00:00 CET|2021-01-13T01:00:00[Middle/Earth]|20210113T010000|13-Jan-21 01.00.00 AM",
            ),
            (false, "18.00.00|100-200|May 12|12:30:00|g00123|Mark 12|10.1.2.30|555-12-3456|1.2.3|12 May Street 10"),
        ] {
            texts
                .split('|')
                .for_each(|text| assert_eq!((Date::parse(text), resembles_date(text)), (None, resembles), "{text}"));
        }
    }
}
