//! The fast path for numbers: a whole column of plain decimals at a time, correctly rounded.

use super::text::{Lanes, Rows, WINDOW, with_lanes};
use crate::numeric::{DoubleDouble, vectorized};

/// Those that a double holds exactly.
pub const POWERS_OF_TEN: [f64; 23] = {
    let (mut powers, mut index) = ([1.0; 23], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10.0;
        index += 1;
    }
    powers
};

/// By places, and then again negated. NaN sends a cell with too many places to the slow path.
static DIVISORS: [f64; 64] = {
    let (mut divisors, mut places) = ([f64::NAN; 64], 0);
    while places < POWERS_OF_TEN.len() {
        (divisors[places], divisors[places + 32]) = (POWERS_OF_TEN[places], -POWERS_OF_TEN[places]);
        places += 1;
    }
    divisors
};

/// Each cell as digits over a signed power of ten.
#[derive(Default)]
pub struct Decimals {
    digits: Vec<u64>,
    divisors: Vec<f64>,
    /// A bit for each number of places that occurs.
    places: u32,
}

impl Decimals {
    /// Sets each of `values` to its cell's number, or to NaN if the cell is anything else.
    /// `is_wrapped` says that cells may have quotes or spaces around them.
    pub fn parse(&mut self, bytes: &[u8], rows: &Rows, column: usize, mark: u8, is_wrapped: bool, values: &mut [f64]) {
        self.digits.resize(values.len(), 0);
        self.divisors.resize(values.len(), 0.0);
        let all_digits = with_lanes!(|lanes| match is_wrapped {
            true => self.split::<true>(lanes, bytes, rows, column, mark),
            false => self.split::<false>(lanes, bytes, rows, column, mark),
        });
        let cells = values.iter_mut().zip(self.digits.iter().zip(&self.divisors));
        // Adding zero turns −0 into 0.
        if all_digits < 1 << 52 {
            vectorized!(
                cells.for_each(|(value, (&digits, &divisor))| *value = small_to_double(digits) / divisor + 0.0)
            );
        } else {
            vectorized!(cells.for_each(|(value, (&digits, &divisor))| *value = long_quotient(digits, divisor) + 0.0));
        }
    }

    #[inline(always)]
    fn split<const WRAPPED: bool>(
        &mut self,
        lanes: impl Lanes,
        bytes: &[u8],
        rows: &Rows,
        column: usize,
        mark: u8,
    ) -> u64 {
        let (mut all_digits, mut all_places) = (0, 0);
        let (index, slots) = (&rows.index, self.digits.iter_mut().zip(&mut self.divisors));
        for (&record, (digits, divisor)) in rows.records.iter().zip(slots) {
            let span = index.span(record, column);
            let (mut start, mut end) = (span.start, span.end);
            if WRAPPED {
                while start < end && bytes[start] == b' ' {
                    start += 1;
                }
                while start < end && bytes[end - 1] == b' ' {
                    end -= 1;
                }
                let is_quoted = usize::from((bytes[start] == b'"') & (bytes[end - 1] == b'"'));
                (start, end) = (start + is_quoted, end - is_quoted);
            }
            let negative = usize::from(bytes[start] == b'-');
            let length = end.wrapping_sub(start + negative);
            let window = bytes.get(end.wrapping_sub(WINDOW)..end).and_then(<[u8]>::as_array);
            (*digits, *divisor) = (0, f64::NAN);
            if let (1..32, Some(window)) = (length, window)
                && let Some((number, places)) = lanes.decimal(window, length, mark)
            {
                (*digits, *divisor) = (number, DIVISORS[(places as usize + 32 * negative) % 64]);
                all_digits |= number;
                all_places |= 1 << (places % 32);
            }
        }
        self.places = all_places;
        all_digits
    }

    pub fn most_places(&self) -> u8 {
        self.places.checked_ilog2().unwrap_or(0) as u8
    }

    pub fn has_mark(&self, row: usize) -> bool {
        self.divisors[row].abs() > 1.0
    }

    /// Whether the mark could instead group thousands, as in `1.234`.
    pub fn is_doubtful(&self, row: usize) -> bool {
        self.divisors[row].abs() == 1000.0 && (1000..1_000_000).contains(&self.digits[row])
    }
}

/// Exact below 2⁵², and unlike `as` it vectorises on every instruction set.
#[inline(always)]
fn small_to_double(integer: u64) -> f64 {
    const TWO_TO_52: f64 = (1_u64 << 52) as f64;
    f64::from_bits(integer | TWO_TO_52.to_bits()) - TWO_TO_52
}

/// digits / divisor correctly rounded, or NaN if it lies too close to a tie to tell.
#[inline(always)]
fn long_quotient(digits: u64, divisor: f64) -> f64 {
    const MARGIN: f64 = 1.0 / (1_u64 << 40) as f64;
    let exact =
        DoubleDouble::sum(small_to_double(digits >> 32) * (1_u64 << 32) as f64, small_to_double(digits & 0xffff_ffff));
    let quotient = exact.high / divisor;
    let correction = ((-quotient).mul_add(divisor, exact.high) + exact.low) / divisor;
    let (one_way, other_way) = (quotient + correction * (1.0 - MARGIN), quotient + correction * (1.0 + MARGIN));
    if one_way == other_way { one_way } else { f64::NAN }
}
