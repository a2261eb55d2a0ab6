//! The fast path for numbers: a whole column of plain decimals at a time, correctly rounded.
//!
//! One loop picks out the digits of each cell, the next makes whole numbers of them, and the last divides those.
//! None has a branch that depends on the text.

use std::ops::Range;

use super::csv::DataRows;
use super::lanes::{Digits, Lanes, with_lanes};
use super::recipe::{LAST_DIGITS, LONGEST, Recipe};
use crate::numeric::vector::sum_pairs;
use crate::numeric::{DoubleDouble, vectorized};
use crate::table::POWERS_OF_TEN;

/// Where a column's cells are, and how they are written.
#[derive(Clone, Copy)]
pub struct CellText<'a> {
    pub bytes: &'a [u8],
    pub rows: &'a DataRows,
    pub column: usize,
    pub mark: u8,
    /// Whether cells may have quotes or spaces around them.
    pub is_wrapped: bool,
}

impl CellText<'_> {
    /// Whether each cell that gave these `values` is empty, or just the digits of its value with no zero before them.
    pub fn are_plain_whole(self, values: &[f64]) -> bool {
        let ends = &self.rows.index.ends[..];
        values.iter().zip(&self.rows.records).all(|(&value, record)| match record.span(ends, self.column).len() {
            0 => true,
            1 => value >= 0.0,
            length => POWERS_OF_TEN.get(length - 1).is_some_and(|&least| value >= least),
        })
    }
}

#[derive(Default)]
pub struct Decimals {
    /// All the digits of short cells, or the leading ones of long cells.
    leading: Wholes,
    last: Wholes,
    /// For each cell, ten to the number of digits after its mark.
    scales: Vec<f64>,
}

/// A whole number for each cell, and for some more that fill the last four.
#[derive(Default)]
struct Wholes {
    digits: Vec<Digits>,
    values: Vec<f64>,
}

impl Wholes {
    fn resize(&mut self, cells: usize) {
        self.digits.resize(cells.next_multiple_of(4), Digits::default());
        self.values.resize(self.digits.len(), 0.0);
    }

    fn evaluate(&mut self) {
        let quads = self.values.as_chunks_mut().0.iter_mut().zip(self.digits.as_chunks().0);
        with_lanes!(|lanes| for (values, digits) in quads {
            *values = lanes.numbers(digits);
        });
    }
}

impl Decimals {
    /// Sets each of `values` to its cell's number, or to NaN if the cell is anything else. Returns the most decimal
    /// places among them. `are_short` is a guess that no cell has 16 bytes, and is corrected.
    pub fn parse(&mut self, source: CellText, are_short: &mut bool, values: &mut [f64]) -> u8 {
        self.leading.resize(values.len());
        self.last.resize(values.len());
        self.scales.resize(values.len(), 0.0);
        let largest = if *are_short && self.pick_digits::<true>(source) {
            self.leading.evaluate();
            // Fifteen digits are exact, so only the division rounds.
            vectorized!(self.divide(values, |digits, _, divisor| digits / divisor))
        } else {
            *are_short = self.pick_digits::<false>(source);
            self.leading.evaluate();
            self.last.evaluate();
            vectorized!(self.divide(values, long_quotient))
        };
        POWERS_OF_TEN.iter().position(|&power| power >= largest).unwrap_or(0) as u8
    }

    /// Leaves the divisors in `scales`, and says whether all the cells are short.
    fn pick_digits<const ARE_SHORT: bool>(&mut self, source: CellText) -> bool {
        let CellText { bytes, rows, column, .. } = source;
        let ends = &rows.index.ends[..];
        let spans = rows.records.iter().map(move |record| record.span(ends, column));
        match rows.stride {
            _ if source.is_wrapped => {
                self.pick_from::<ARE_SHORT>(source, spans.map(move |span| unwrapped(bytes, span)))
            }
            Some(stride) if (1..stride).contains(&column) => {
                let rows = ends[..stride * rows.records.len()].chunks_exact(stride);
                let spans = rows.map(move |row| row[column - 1] as usize + 1..row[column] as usize);
                self.pick_from::<ARE_SHORT>(source, spans)
            }
            _ => self.pick_from::<ARE_SHORT>(source, spans),
        }
    }

    fn pick_from<const ARE_SHORT: bool>(
        &mut self,
        source: CellText,
        spans: impl Iterator<Item = Range<usize>>,
    ) -> bool {
        let CellText { bytes, mark, .. } = source;
        let outputs = self.leading.digits.iter_mut().zip(&mut self.last.digits).zip(&mut self.scales);
        with_lanes!(|lanes| {
            let mut lengths = 0;
            for (((leading, last), divisor), span) in outputs.zip(spans) {
                let length = span.end.wrapping_sub(span.start).min(LONGEST);
                lengths |= length;
                // From 16 bytes before the cell, which a piece always has, to 32 after its start.
                let around: &[u8; 48] = part(bytes, (span.start as u32).wrapping_sub(16) as usize);
                let recipe = Recipe::of(lanes, part(around, 16), length, mark);
                *divisor = recipe.divisor;
                *leading = lanes.pick(part(around, 16), if ARE_SHORT { &recipe.all } else { &recipe.leading });
                if !ARE_SHORT {
                    *last = lanes.pick(part(around, length), &recipe.last);
                }
            }
            lengths < 16
        })
    }

    /// Turns the divisors into scales, and returns the largest.
    #[inline(always)]
    fn divide(&mut self, values: &mut [f64], quotient: impl Fn(f64, f64, f64) -> f64) -> f64 {
        let digits = self.leading.values.iter().zip(&self.last.values);
        // Positive doubles are in the order of their bits, and a maximum of integers vectorises.
        let mut largest = 0;
        for ((value, scale), (&leading, &last)) in values.iter_mut().zip(&mut self.scales).zip(digits) {
            // Adding zero turns −0 into 0.
            *value = quotient(leading, last, *scale) + 0.0;
            *scale = if value.is_nan() { 1.0 } else { scale.abs() };
            largest = largest.max(scale.to_bits() as i64);
        }
        f64::from_bits(largest as u64)
    }

    /// The first of the parsed `values` whose mark can only be a decimal mark.
    pub fn first_sure(&self, values: &[f64]) -> Option<usize> {
        let is_sure = |value: f64, scale: f64| (scale > 1.0) & !value.is_nan() & !is_doubtful(value, scale);
        let has_any = sum_pairs(values, &self.scales, move |value, scale| f64::from(is_sure(value, scale))) > 0.0;
        has_any.then(|| (0..values.len()).find(|&row| is_sure(values[row], self.scales[row])))?
    }

    /// `doubt` for each of the parsed `values` whose mark could instead group thousands, and zero for the others.
    pub fn mark_doubts(&self, values: &[f64], doubt: u8, doubts: &mut Vec<u8>) {
        doubts.resize(values.len(), 0);
        vectorized!(for (flag, (&value, &scale)) in doubts.iter_mut().zip(values.iter().zip(&self.scales)) {
            *flag = if is_doubtful(value, scale) { doubt } else { 0 };
        });
    }
}

/// As in `1.234`.
#[inline(always)]
pub fn is_doubtful(value: f64, scale: f64) -> bool {
    (scale == 1000.0) & (value.abs() >= 1.0) & (value.abs() < 1000.0)
}

/// Without the spaces around it, and then without its quotes.
#[inline(always)]
fn unwrapped(bytes: &[u8], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    while bytes[start] == b' ' && start < end {
        start += 1;
    }
    while bytes[end - 1] == b' ' && start < end {
        end -= 1;
    }
    let is_quoted = usize::from((bytes[start] == b'"') & (bytes[end - 1] == b'"'));
    start + is_quoted..end - is_quoted
}

#[inline(always)]
fn part<const LENGTH: usize>(bytes: &[u8], start: usize) -> &[u8; LENGTH] {
    bytes.get(start..start + LENGTH).and_then(<[u8]>::as_array).expect("a piece is padded")
}

/// (leading · 10⁸ + last) / scale correctly rounded, or NaN if that lies too close to a tie to tell.
#[inline(always)]
fn long_quotient(leading: f64, last: f64, scale: f64) -> f64 {
    const MARGIN: f64 = 1.0 / (1_u64 << 40) as f64;
    let product = DoubleDouble::product(leading, POWERS_OF_TEN[LAST_DIGITS]);
    let sum = DoubleDouble::sum(product.high, last);
    let inverse = scale.recip();
    let quotient = sum.high * inverse;
    let correction = ((-quotient).mul_add(scale, sum.high) + (sum.low + product.low)) * inverse;
    let (one_way, other_way) = (quotient + correction * (1.0 - MARGIN), quotient + correction * (1.0 + MARGIN));
    if one_way == other_way { one_way } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::source::csv::Piece;

    fn parse(cells: &[String]) -> Vec<f64> {
        let (mut piece, mut rows, mut values) = (Piece::default(), DataRows::default(), vec![0.0; cells.len()]);
        piece.set_text(cells.iter().map(|cell| format!("9.9,{cell}\n")).collect::<String>().as_bytes());
        rows.index.build(&piece, b',');
        rows.records.clone_from(&rows.index.records);
        Decimals::default().parse(
            CellText { bytes: &piece.buffer, rows: &rows, column: 1, mark: b'.', is_wrapped: false },
            &mut true,
            &mut values,
        );
        values
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(600))]
        #[test]
        fn numbers_equal_those_of_the_standard_library_bit_for_bit(
            cells in prop_oneof![
                prop::collection::vec(r"-?[0-9]{0,4}\.?[0-9]{1,3}", 40),
                prop::collection::vec(r"-?[0-9]{1,8}\.?[0-9]{0,7}", 40),
                prop::collection::vec(r"-?[0-9]{1,11}\.[0-9]{1,11}|-?0\.0{0,5}[0-9]{16}", 40),
            ],
        ) {
            for (cell, value) in cells.iter().zip(parse(&cells)) {
                prop_assert_eq!(value.to_bits(), (cell.parse::<f64>().unwrap() + 0.0).to_bits(), "{}", cell);
            }
        }

        #[test]
        fn anything_else_is_right_or_left_to_the_slow_path(cells in prop::collection::vec(r"-?[0-9.]{0,36}|[0-9.:/é-]{0,6}|900719925474099[0-9](\.[05]{1,3})?", 40)) {
            for (cell, value) in cells.iter().zip(parse(&cells)) {
                prop_assert!(value.is_nan() || cell.parse() == Ok(value), "{} gave {}", cell, value);
            }
        }
    }
}
