//! The fast path for JSON Lines: flat objects whose numbers are taken as they are parsed, and never as text.

use jiter::{Jiter, Peek};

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
            rows.read(&text[span])?;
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

impl<'a> FlatRows<'a> {
    /// `None` unless `line` is a flat object that has a number, and no key twice.
    fn read(&mut self, line: &'a str) -> Option<()> {
        let mut reader = Jiter::new(line.as_bytes());
        let mut has_number = false;
        let mut place = self.keys.place(reader.next_object().ok()??, 0)?;
        loop {
            if std::mem::replace(&mut self.last_rows[place], self.row) == self.row {
                return None;
            }
            match (reader.peek().ok()?, &mut self.numbers[place]) {
                (Peek::Object, _) => return None,
                (Peek::Null, _) => reader.known_null().ok()?,
                (start, Some(numbers)) => {
                    // Adding zero turns −0 into 0.
                    numbers[self.row] = reader.known_float(start).ok().filter(|number| number.is_finite())? + 0.0;
                    has_number = true;
                }
                (start, None) => {
                    let from = reader.current_index();
                    reader.known_skip(start).ok()?;
                    self.cells[place] = Some(&line[from..reader.current_index()]);
                }
            }
            let Some(key) = reader.next_key().ok()? else { break };
            place = self.keys.place(key, place + 1)?;
        }
        reader.finish().ok().filter(|()| has_number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers_of(value: &str) -> Option<Vec<f64>> {
        let keys = JsonKeys::of(b"{\"x\": 1, \"g\": \"a\"}\n");
        let line = format!("{{\"g\": \"b\", \"x\": {value}}}\n");
        keys.split_numbers(line.as_bytes(), 1, &[Need::Values, Need::Text], &mut Vec::new())?.swap_remove(0)
    }

    #[test]
    fn only_finite_json_numbers_are_taken_and_each_is_correctly_rounded() {
        for text in ["0", "-12", "0.1", "2.5E-3", "9007199254740993", "123456789012345678901234567890", "1e-320"] {
            assert_eq!(numbers_of(text), Some(vec![text.parse().unwrap()]));
        }
        for text in ["01", "1.", ".5", "+1", "1e999", "NaN", "-Infinity", "true", "\"1\"", "[1]", "1, \"x\": 2", "1}"] {
            assert_eq!(numbers_of(text), None, "{text}");
        }
    }
}
