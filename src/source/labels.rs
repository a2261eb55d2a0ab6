//! The distinct labels of a column, shared by the threads that read it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::cell::{Number, is_placeholder};
use super::{ReadOptions, Request};
use crate::numeric::Extent;
use crate::table::{Column, Kind, Renumbering};

/// Codes depend on which thread met a label first; [`Labels::finish`] replaces them with sorted places.
pub struct Labels {
    codes: Mutex<HashMap<String, u32>>,
    /// Whether each whole number has been met as a label that has no code.
    numbers: Mutex<Vec<bool>>,
    most: usize,
}

/// What stands for a label in the rows.
enum Key {
    Code(u32),
    Number(u32),
}

impl Labels {
    pub fn new(most: usize) -> Self {
        Self { codes: Mutex::default(), numbers: Mutex::default(), most }
    }

    /// Only these labels, each coded by its place.
    pub fn fixed(labels: &[String]) -> Self {
        Self { codes: Mutex::new(labels.iter().cloned().zip(0..).collect()), ..Self::new(labels.len()) }
    }

    /// The code that new labels share once there is no more room.
    pub fn other(&self) -> u32 {
        self.most as u32
    }

    pub fn takes_any_number(&self) -> bool {
        self.most == Request::ANY_NUMBER_OF_LABELS
    }

    /// Each of `values` is missing, or a label that is a whole number.
    pub fn add_numbers(&self, values: &[f64]) {
        let mut numbers = self.numbers.lock().unwrap_or_else(PoisonError::into_inner);
        let count = numbers.len().max(Extent::of(values).max as usize + 1);
        numbers.resize(count, false);
        values.iter().filter(|value| !value.is_nan()).for_each(|&value| numbers[value as u32 as usize] = true);
    }

    pub fn has(&self, label: &str) -> bool {
        self.lock().contains_key(label)
    }

    pub fn code(&self, label: String) -> u32 {
        let mut codes = self.lock();
        let next = codes.len() as u32;
        if codes.len() < self.most {
            *codes.entry(label).or_insert(next)
        } else {
            codes.get(&label).copied().unwrap_or(self.other())
        }
    }

    /// Gives `column` its sorted labels, and returns the placeholders that count as missing in it.
    pub fn finish(&self, column: &mut Column, options: &ReadOptions) -> Vec<String> {
        let codes = std::mem::take(&mut *self.lock());
        let numbers = std::mem::take(&mut *self.numbers.lock().unwrap_or_else(PoisonError::into_inner));
        column.recode = vec![f64::NAN; codes.len()];
        if !column.kind.has_labels() {
            return Vec::new();
        }
        let is_full = codes.len() == self.most;
        let stands_in = |label: &String| is_placeholder(label) && !options.not_na.contains(label);
        let real = || codes.keys().filter(|label| !stands_in(label));
        let is_numeric =
            (real().next().is_some() || !numbers.is_empty()) && real().all(|label| numeric_value(label).is_some());
        if real().next().is_some() && numbers.is_empty() && real().all(|label| label == "true" || label == "false") {
            column.kind = Kind::Boolean;
        }
        let has_no_words = is_numeric || column.kind == Kind::Boolean;
        let (missing, levels): (Vec<_>, Vec<_>) =
            codes.into_iter().partition(|(label, _)| has_no_words && stands_in(label));
        let value = |label: &str| is_numeric.then(|| numeric_value(label)).flatten().unwrap_or(0.0);
        let numbered = numbers.iter().zip(0..).filter(|(is_met, _)| **is_met);
        let numbered = numbered
            .map(|(_, number)| (if is_numeric { number.into() } else { 0.0 }, number.to_string(), Key::Number(number)));
        let mut levels: Vec<_> =
            numbered.chain(levels.into_iter().map(|(label, code)| (value(&label), label, Key::Code(code)))).collect();
        levels.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        let mut places = vec![f64::NAN; numbers.len()];
        column.labels = if column.kind == Kind::Boolean { vec!["false".into(), "true".into()] } else { Vec::new() };
        for (_, label, key) in levels {
            let place = match column.labels.last() {
                _ if column.kind == Kind::Boolean => usize::from(label == "true"),
                Some(last) if *last == label => column.labels.len() - 1,
                _ => {
                    column.labels.push(label);
                    column.labels.len() - 1
                }
            };
            match key {
                Key::Code(code) => column.recode[code as usize] = place as f64,
                Key::Number(number) => places[number as usize] = place as f64,
            }
        }
        column.renumber = Renumbering::new(places);
        column.recode.extend(is_full.then_some(column.labels.len() as f64));
        column.has_missing |= !missing.is_empty();
        missing.into_iter().map(|entry| entry.0).collect()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, u32>> {
        self.codes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn numeric_value(label: &str) -> Option<f64> {
    Number::parse(label).filter(|number| number.unit.is_empty()).map(|number| number.value)
}
