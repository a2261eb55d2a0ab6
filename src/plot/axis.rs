//! The range of an axis, and ticks that people would choose.

use jiff::ToSpan;
use jiff::civil::date;
use unicode_width::UnicodeWidthStr;

use super::text::truncated;
use crate::numeric::Extent;
use crate::source::{days_since_epoch, format_days};

#[derive(Clone)]
pub struct Axis {
    pub label: String,
    pub extent: Extent,
    scale: Scale,
}

#[derive(Clone)]
enum Scale {
    Numbers,
    /// Days since 1970.
    Dates,
    /// The first name stands at 0, the next at −1, so that they read downwards.
    Names(Vec<String>),
}

pub type Ticks = Vec<(f64, String)>;

impl Axis {
    pub fn numbers(label: impl Into<String>) -> Self {
        Self { label: label.into(), extent: Extent::default(), scale: Scale::Numbers }
    }

    pub fn dates(label: impl Into<String>) -> Self {
        Self { scale: Scale::Dates, ..Self::numbers(label) }
    }

    pub fn names(names: Vec<String>) -> Self {
        Self {
            label: String::new(),
            extent: Extent { min: 0.7 - names.len() as f64, max: 0.3 },
            scale: Scale::Names(names),
        }
    }

    pub fn name_count(&self) -> Option<usize> {
        if let Scale::Names(names) = &self.scale { Some(names.len()) } else { None }
    }

    pub fn include(&mut self, value: f64) {
        if value.is_finite() {
            self.extent.merge(Extent { min: value, max: value });
        }
    }

    pub fn padded(mut self) -> Self {
        let Extent { min, max } =
            if self.extent.min <= self.extent.max { self.extent } else { Extent { min: 0.0, max: 0.0 } };
        let size = min.abs().max(max.abs());
        let margin = match max - min {
            span if span > 1e-12 * size => 0.05 * span,
            _ if size > 0.0 => 0.1 * size,
            _ => 1.0,
        };
        self.extent = Extent { min: min - margin, max: max + margin };
        self
    }

    pub fn share(&self, value: f64) -> f64 {
        (value - self.extent.min) / (self.extent.max - self.extent.min)
    }

    /// For a horizontal axis that is `room` characters long.
    pub fn ticks_across(&self, room: usize) -> Ticks {
        let has_room = |ticks: &Ticks| {
            let apart = |pair: &[(f64, String)]| {
                (self.share(pair[1].0) - self.share(pair[0].0)) * room as f64
                    >= (pair[0].1.width().max(pair[1].1.width()) + 2) as f64
            };
            ticks.windows(2).all(apart)
        };
        (2..=8).rev().map(|most| self.ticks(most)).find(has_room).unwrap_or_else(|| self.ticks(1))
    }

    /// No more than `most`, except for names.
    pub fn ticks(&self, most: usize) -> Ticks {
        let Extent { min, max } = self.extent;
        match &self.scale {
            Scale::Names(names) => {
                names.iter().enumerate().map(|(place, name)| (-(place as f64), truncated(name, 18))).collect()
            }
            Scale::Dates if let Some(ticks) = date_ticks(min, max, most) => ticks,
            _ => {
                let decade = ((max - min) / 20.0).log10().floor() as i32;
                let steps = (decade..decade + 4)
                    .flat_map(|decade| [1.0, 2.0, 5.0].map(|digit| (digit * 10_f64.powi(decade), decade)));
                let mut choices = steps.filter_map(|(step, decade)| Some((multiples(min, max, step, most)?, decade)));
                choices.next().map_or_else(Vec::new, |(values, decade)| {
                    values.into_iter().map(|value| (value, number(value, decade, min.abs().max(max.abs())))).collect()
                })
            }
        }
    }
}

fn multiples(min: f64, max: f64, step: f64, most: usize) -> Option<Vec<f64>> {
    let (first, last) = ((min / step).ceil(), (max / step).floor());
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
    let minutes = [1.0, 5.0, 15.0, 60.0, 180.0, 360.0, 720.0].map(|minutes| minutes / 1440.0);
    if let Some(days) =
        minutes.into_iter().chain([1.0, 2.0, 7.0, 14.0]).find_map(|step| multiples(min, max, step, most))
    {
        let label = |day: f64| {
            format_days(day)
                .strip_suffix(":00")
                .map_or_else(|| format_days(day), |moment| moment["2024-".len()..].to_owned())
        };
        return Some(days.into_iter().map(|day| (day, label(day))).collect());
    }
    const MONTH: f64 = 365.2425 / 12.0;
    [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000].into_iter().find_map(|step| {
        // Counted from the year 2000, so that long steps land on round years.
        let start = days_since_epoch(date(2000, 1, 1));
        let months = multiples((min - start) / MONTH - 0.1, (max - start) / MONTH + 0.1, step.into(), most)?;
        let firsts = months
            .into_iter()
            .filter_map(|months| date(2000, 1, 1).checked_add((months as i32).clamp(-99_000, 90_000).months()).ok());
        let ticks = firsts
            .map(|first| (days_since_epoch(first), first.strftime(if step < 12 { "%Y-%m" } else { "%Y" }).to_string()));
        Some(ticks.filter(|tick| (min..=max).contains(&tick.0)).collect())
    })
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
        assert_eq!(labels(Axis::dates(""), 19_700.0, 20_000.0), "2024-01 2024-03 2024-05 2024-07 2024-09");
        assert_eq!(labels(Axis::dates(""), -8000.0, 17_000.0), "1960 1980 2000");
    }
}
