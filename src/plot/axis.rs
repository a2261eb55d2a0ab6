//! The range of an axis, and ticks that people would choose.

use jiff::ToSpan;
use jiff::civil::date;
use unicode_width::UnicodeWidthStr;

use super::text::truncated;
use crate::numeric::Extent;
use crate::source::{days_since_epoch, format_days};

/// The margin at each end of an axis, as a share of its span.
const MARGIN: f64 = 0.05;
/// A span under this share of the values' size counts as none, and the margin is then a share of that size.
const NEGLIGIBLE_SPAN: f64 = 1e-12;
const MARGIN_OF_ONE_VALUE: f64 = 0.1;
/// An axis is logarithmic if its values differ by this factor, and half of them are under this share of the largest.
const LEAST_RATIO: f64 = 100.0;
const CROWDED_END: f64 = 0.1;
const MOST_TICKS_ACROSS: usize = 8;
/// In characters, between the labels of neighbouring ticks.
const LABEL_GAP: usize = 2;
/// In characters; a longer name is cut short.
const LONGEST_NAME: usize = 18;
const MINUTES_PER_DAY: f64 = 1440.0;

/// A label, and the values that the axis covers.
#[derive(Clone)]
pub struct Axis {
    pub label: String,
    pub extent: Extent,
    scale: Scale,
}

#[derive(Clone)]
enum Scale {
    Numbers,
    /// Positive numbers, placed by their logarithms.
    Ratios,
    /// Days since 1970.
    Dates,
    /// The first name stands at 0, the next at −1, so that they read downwards.
    Names(Vec<String>),
}

/// The value and label of each tick.
pub type Ticks = Vec<(f64, String)>;

impl Axis {
    /// It covers nothing until values are included.
    pub fn numbers(label: impl Into<String>) -> Self {
        Self { label: label.into(), extent: Extent::default(), scale: Scale::Numbers }
    }

    /// Logarithmic if `values` are positive and spread over decades, so that a plain axis would crowd most of them
    /// into one end.
    pub fn suiting(label: impl Into<String>, values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
        values.sort_unstable_by(f64::total_cmp);
        let spans_decades = match values[..] {
            [least, .., most] => {
                least > 0.0 && most >= LEAST_RATIO * least && values[values.len() / 2] < CROWDED_END * most
            }
            _ => false,
        };
        Self { scale: if spans_decades { Scale::Ratios } else { Scale::Numbers }, ..Self::numbers(label) }
    }

    pub fn is_logarithmic(&self) -> bool {
        matches!(self.scale, Scale::Ratios)
    }

    /// For values in days since 1970.
    pub fn dates(label: impl Into<String>) -> Self {
        Self { scale: Scale::Dates, ..Self::numbers(label) }
    }

    /// The first name stands at 0, the next at −1, and so on.
    pub fn names(names: Vec<String>) -> Self {
        Self {
            label: String::new(),
            extent: Extent { min: 0.7 - names.len() as f64, max: 0.3 },
            scale: Scale::Names(names),
        }
    }

    /// `None` unless it is an axis of names.
    pub fn name_count(&self) -> Option<usize> {
        if let Scale::Names(names) = &self.scale { Some(names.len()) } else { None }
    }

    /// Widens the axis to take in `value`, if that has a place on it.
    pub fn include(&mut self, value: f64) {
        if value.is_finite() && (value > 0.0 || !self.is_logarithmic()) {
            self.extent.merge(Extent { min: value, max: value });
        }
    }

    /// With a margin at each end, so that its span is never zero.
    pub fn padded(mut self) -> Self {
        if self.is_logarithmic() {
            let margin = (self.extent.max / self.extent.min).powf(MARGIN);
            self.extent = Extent { min: self.extent.min / margin, max: self.extent.max * margin };
            return self;
        }
        let Extent { min, max } =
            if self.extent.min <= self.extent.max { self.extent } else { Extent { min: 0.0, max: 0.0 } };
        let size = min.abs().max(max.abs());
        let margin = match max - min {
            span if span > NEGLIGIBLE_SPAN * size => MARGIN * span,
            _ if size > 0.0 => MARGIN_OF_ONE_VALUE * size,
            _ => 1.0,
        };
        self.extent = Extent { min: min - margin, max: max + margin };
        self
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high.
    pub fn share(&self, value: f64) -> f64 {
        let Extent { min, max } = self.extent;
        match self.scale {
            // The edge of a band can fall to zero or below, and then runs along the end.
            Scale::Ratios if value < min => 0.0,
            Scale::Ratios => (value / min).ln() / (max / min).ln(),
            _ => (value - min) / (max - min),
        }
    }

    /// For a horizontal axis that is `room` characters long.
    pub fn ticks_across(&self, room: usize) -> Ticks {
        let has_room = |ticks: &Ticks| {
            let apart = |pair: &[(f64, String)]| {
                let distance = (self.share(pair[1].0) - self.share(pair[0].0)) * room as f64;
                let widest = pair[0].1.width().max(pair[1].1.width());
                distance >= (widest + LABEL_GAP) as f64
            };
            ticks.windows(2).all(apart)
        };
        (2..=MOST_TICKS_ACROSS).rev().map(|most| self.ticks(most)).find(has_room).unwrap_or_else(|| self.ticks(1))
    }

    /// No more than `most`, except for names.
    pub fn ticks(&self, most: usize) -> Ticks {
        let Extent { min, max } = self.extent;
        match &self.scale {
            Scale::Names(names) => {
                names.iter().enumerate().map(|(place, name)| (-(place as f64), truncated(name, LONGEST_NAME))).collect()
            }
            Scale::Dates if let Some(ticks) = date_ticks(min, max, most) => ticks,
            Scale::Ratios => decade_ticks(min, max, most),
            _ => number_ticks(min, max, most),
        }
    }
}

/// At the finest step of 1, 2 or 5 times a power of ten that gives no more than `most`.
fn number_ticks(min: f64, max: f64, most: usize) -> Ticks {
    let size = min.abs().max(max.abs());
    let finest = ((max - min) / 20.0).log10().floor() as i32;
    for decade in finest..finest + 4 {
        for digit in [1.0, 2.0, 5.0] {
            if let Some(values) = multiples(min, max, digit * 10_f64.powi(decade), most) {
                return values.into_iter().map(|value| (value, number(value, decade, size))).collect();
            }
        }
    }
    Vec::new()
}

/// At powers of ten, with as many skipped as leaves no more than `most`.
fn decade_ticks(min: f64, max: f64, most: usize) -> Ticks {
    let decades = (1..).find_map(|step| multiples(min.log10(), max.log10(), step.into(), most)).unwrap_or_default();
    let tick = |decade: f64| {
        let value = 10_f64.powi(decade as i32);
        (value, number(value, decade as i32, value))
    };
    decades.into_iter().map(tick).collect()
}

/// The multiples of `step` from `min` to `max`, or `None` if there are more than `most`.
fn multiples(min: f64, max: f64, step: f64, most: usize) -> Option<Vec<f64>> {
    let first = (min / step).ceil();
    let last = (max / step).floor();
    (last - first < most as f64)
        .then(|| (0..(last - first + 1.0) as usize).map(|index| (first + index as f64) * step + 0.0).collect())
}

/// With the digits down to 10^`decade`, on an axis that reaches `size`.
fn number(value: f64, decade: i32, size: f64) -> String {
    let exponent = size.log10().floor() as i32;
    match value {
        0.0 => "0".to_owned(),
        _ if (decade < 5 || exponent - decade > 3) && exponent < 13 && exponent > -5 => {
            format!("{value:.*}", (-decade).max(0) as usize)
        }
        _ => format!("{:.*}e{exponent}", (exponent - decade).max(0) as usize, value / 10_f64.powi(exponent)),
    }
}

fn date_ticks(min: f64, max: f64, most: usize) -> Option<Ticks> {
    day_ticks(min, max, most).or_else(|| month_ticks(min, max, most))
}

/// At steps from a minute to a fortnight.
fn day_ticks(min: f64, max: f64, most: usize) -> Option<Ticks> {
    let minutes = [1.0, 5.0, 15.0, 60.0, 180.0, 360.0, 720.0].map(|minutes| minutes / MINUTES_PER_DAY);
    let mut steps = minutes.into_iter().chain([1.0, 2.0, 7.0, 14.0]);
    let days = steps.find_map(|step| multiples(min, max, step, most))?;
    let label = |day: f64| {
        let text = format_days(day);
        match text.strip_suffix(":00") {
            Some(moment) => moment["2024-".len()..].to_owned(),
            None => text,
        }
    };
    Some(days.into_iter().map(|day| (day, label(day))).collect())
}

/// On the first days of months, at steps from a month to 500 years.
fn month_ticks(min: f64, max: f64, most: usize) -> Option<Ticks> {
    const MONTH: f64 = 365.2425 / 12.0;
    /// In months. They differ in length, so a first day can lie a little off a multiple of `MONTH`.
    const SLACK: f64 = 0.1;
    // Counted from the year 2000, so that long steps land on round years.
    let origin = date(2000, 1, 1);
    let months_to = |day: f64| (day - days_since_epoch(origin)) / MONTH;
    for step in [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000] {
        let Some(counts) = multiples(months_to(min) - SLACK, months_to(max) + SLACK, step.into(), most) else {
            continue;
        };
        let format = if step < 12 { "%Y-%m" } else { "%Y" };
        let mut ticks = Vec::new();
        for count in counts {
            // The bounds keep the year within four digits.
            let months = (count as i32).clamp(-99_000, 90_000).months();
            let Ok(first) = origin.checked_add(months) else { continue };
            let day = days_since_epoch(first);
            if (min..=max).contains(&day) {
                ticks.push((day, first.strftime(format).to_string()));
            }
        }
        return Some(ticks);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, min: f64, max: f64) -> String {
        Axis { extent: Extent { min, max }, ..axis }
            .ticks(5)
            .into_iter()
            .map(|tick| tick.1)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn ticks_are_round_and_distinct() {
        assert_eq!(labels(Axis::numbers(""), -0.31, 0.45), "-0.2 0 0.2 0.4");
        assert_eq!(labels(Axis::numbers(""), 1.7e9 + 0.5, 1.7e9 + 3.5), "1700000001 1700000002 1700000003");
        assert_eq!(labels(Axis::numbers(""), -1e-8, 4.1e-6), "0 1e-6 2e-6 3e-6 4e-6");
        assert_eq!(labels(Axis::suiting("", [0.02, 1.0, 900.0].into_iter()), 0.008, 900.0), "0.01 0.1 1 10 100");
        assert_eq!(labels(Axis::dates(""), 19_700.0, 20_000.0), "2024-01 2024-03 2024-05 2024-07 2024-09");
        assert_eq!(labels(Axis::dates(""), -8000.0, 17_000.0), "1960 1980 2000");
    }
}
