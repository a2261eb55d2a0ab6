//! The fast path for JSON Lines: flat objects whose numbers are taken as serde_json parses them, and never as text.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::json_lines::{JsonKeys, lines, write_value};
use super::{Need, end_row};

impl JsonKeys {
    /// As [`Self::write_rows`] for the `count` lines of `text`, except that the columns of numbers that are needed as
    /// values are returned and not written. It is `None` if any line is more than a flat object with such a number.
    pub fn split_numbers(
        &self,
        text: &[u8],
        count: usize,
        needs: &[Need],
        out: &mut Vec<u8>,
    ) -> Option<Vec<Option<Vec<f64>>>> {
        let text = std::str::from_utf8(text).ok()?;
        let takes_numbers = needs.iter().zip(&self.has_only_numbers).map(|(&need, &only)| only && need == Need::Values);
        let mut rows = FlatRows {
            keys: self,
            numbers: takes_numbers.map(|takes| takes.then(|| vec![f64::NAN; count])).collect(),
            cells: vec![None; needs.len()],
            last_rows: vec![usize::MAX; needs.len()],
            row: 0,
        };
        rows.numbers.iter().flatten().next()?;
        let quoting = csv_core::Writer::new();
        for span in lines(text.as_bytes()) {
            let mut reader = serde_json::Deserializer::from_str(&text[span]);
            reader.deserialize_map(&mut rows).ok()?;
            reader.end().ok()?;
            for cell in &mut rows.cells {
                match cell.take() {
                    Some(value) => write_value(&quoting, value, out).ok()?,
                    None => out.push(b','),
                }
            }
            end_row(out);
            rows.row += 1;
        }
        Some(rows.numbers)
    }
}

struct FlatRows<'a> {
    keys: &'a JsonKeys,
    numbers: Vec<Option<Vec<f64>>>,
    /// The JSON of the other values of this row.
    cells: Vec<Option<&'a str>>,
    /// For each column, the last row that had its key.
    last_rows: Vec<usize>,
    row: usize,
}

impl<'a> Visitor<'a> for &mut FlatRows<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a flat object")
    }

    fn visit_map<Entries: MapAccess<'a>>(self, mut entries: Entries) -> Result<(), Entries::Error> {
        let mut likely = 0;
        let mut has_number = false;
        let mut is_flat = true;
        while let Some(place) = entries.next_key_seed(Column { keys: self.keys, likely })? {
            is_flat &= std::mem::replace(&mut self.last_rows[place], self.row) != self.row;
            if let Some(numbers) = &mut self.numbers[place] {
                numbers[self.row] = entries.next_value_seed(NumberOrNull)?;
                has_number |= !numbers[self.row].is_nan();
            } else {
                let value = entries.next_value::<&RawValue>()?.get();
                is_flat &= !value.starts_with('{');
                self.cells[place] = Some(value);
            }
            likely = place + 1;
        }
        if is_flat && has_number { Ok(()) } else { Err(Entries::Error::custom("not a plain row")) }
    }
}

/// Reads a key as the place of its column.
struct Column<'a> {
    keys: &'a JsonKeys,
    likely: usize,
}

impl<'de> DeserializeSeed<'de> for Column<'_> {
    type Value = usize;

    #[inline]
    fn deserialize<Reader: Deserializer<'de>>(self, reader: Reader) -> Result<usize, Reader::Error> {
        reader.deserialize_str(self)
    }
}

impl Visitor<'_> for Column<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a known key")
    }

    #[inline]
    fn visit_str<E: Error>(self, key: &str) -> Result<usize, E> {
        self.keys.place(key, self.likely).ok_or_else(|| E::custom("not a column"))
    }
}

/// Reads a number, or null as NaN, in fewer steps than `Option<f64>` does.
struct NumberOrNull;

impl<'de> DeserializeSeed<'de> for NumberOrNull {
    type Value = f64;

    #[inline]
    fn deserialize<Reader: Deserializer<'de>>(self, reader: Reader) -> Result<f64, Reader::Error> {
        reader.deserialize_any(self)
    }
}

impl Visitor<'_> for NumberOrNull {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number or null")
    }

    fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
        // Adding zero turns −0 into 0.
        Ok(number + 0.0)
    }

    fn visit_u64<E>(self, number: u64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_i64<E>(self, number: i64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_unit<E>(self) -> Result<f64, E> {
        Ok(f64::NAN)
    }
}
