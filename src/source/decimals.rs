//! The fast path for numbers: a whole column of plain decimals at a time, correctly rounded.
//!
//! Each cell is copied out as the few 8-byte words that end where it ends. The arithmetic on those words
//! has no branches, so the compiler does it for as many cells at once as the processor's vectors hold.

use std::ops::Range;

use super::csv::DataRows;
use crate::numeric::vector::sum_pairs;
use crate::numeric::{DoubleDouble, Extent, vectorized};
use crate::table::POWERS_OF_TEN;

const MOST_WORDS: usize = 3;
const NEGATIVE: u64 = 1 << 63;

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

#[derive(Default)]
pub struct Decimals {
    words: [Vec<u64>; MOST_WORDS],
    /// Each cell's length without its sign, and in the top bit, the sign.
    lengths: Vec<u64>,
    /// For each cell, ten to the number of digits after its mark.
    scales: Vec<f64>,
}

impl Decimals {
    /// Sets each of `values` to its cell's number, or to NaN if the cell is anything else.
    /// `words` is a guess at how many words the longest cell needs, and is corrected.
    pub fn parse(&mut self, source: CellText, words: &mut usize, values: &mut [f64]) {
        self.words.iter_mut().chain([&mut self.lengths]).for_each(|buffer| buffer.resize(values.len(), 0));
        self.scales.resize(values.len(), 0.0);
        loop {
            let tried = *words;
            *words = match tried {
                ..=1 => self.try_parse::<1>(source, values),
                2 => self.try_parse::<2>(source, values),
                _ => self.try_parse::<3>(source, values),
            };
            if *words <= tried.max(1) {
                return;
            }
        }
    }

    /// Whether each cell that gave these `values` is empty, or just the digits of its value with no zero before them.
    pub fn are_plain_whole(&self, values: &[f64]) -> bool {
        let is_plain = |(&value, &length): (&f64, &u64)| match length {
            0 => true,
            1 => value >= 0.0,
            _ => POWERS_OF_TEN.get(length as usize - 1).is_some_and(|&least| value >= least),
        };
        values.iter().zip(&self.lengths).all(is_plain)
    }

    /// Returns the words needed; if that is more than `WORDS`, nothing has been parsed.
    fn try_parse<const WORDS: usize>(&mut self, source: CellText, values: &mut [f64]) -> usize {
        let CellText { bytes, rows, column, .. } = source;
        let ends = &rows.index.ends[..];
        let spans = rows.records.iter().map(|record| record.span(ends, column));
        let occurring = match rows.stride {
            _ if source.is_wrapped => self.copy_out::<WORDS, true>(bytes, spans),
            Some(stride) if (1..stride).contains(&column) => {
                let rows = ends[..stride * values.len()].chunks_exact(stride);
                self.copy_out::<WORDS, false>(
                    bytes,
                    rows.map(move |row| row[column - 1] as usize + 1..row[column] as usize),
                )
            }
            _ => self.copy_out::<WORDS, false>(bytes, spans),
        };
        // A cell that is too long for any number of words goes to the slow path, and does not count.
        let needed = ((occurring % (2 << (8 * MOST_WORDS))) | 2).ilog2().div_ceil(8) as usize;
        let lengths = &self.lengths[..values.len()];
        if needed <= WORDS {
            let words = self
                .words
                .first_chunk_mut()
                .expect("no cell has more words")
                .each_mut()
                .map(|words| &mut words[..lengths.len()]);
            vectorized!(convert::<WORDS>(words, lengths, source.mark, values, &mut self.scales));
        }
        needed
    }

    /// Returns a bit for each length that occurs.
    #[inline(never)]
    fn copy_out<const WORDS: usize, const WRAPPED: bool>(
        &mut self,
        bytes: &[u8],
        spans: impl Iterator<Item = Range<usize>>,
    ) -> u64 {
        let (lengths, mut occurring) = (&mut self.lengths[..], 0);
        let mut words = self.words.each_mut().map(|words| &mut words[..lengths.len()]);
        for (row, span) in (0..lengths.len()).zip(spans) {
            let (mut start, mut end) = (span.start, span.end);
            if WRAPPED {
                while bytes[start] == b' ' && start < end {
                    start += 1;
                }
                while bytes[end - 1] == b' ' && start < end {
                    end -= 1;
                }
                let is_quoted = usize::from((bytes[start] == b'"') & (bytes[end - 1] == b'"'));
                (start, end) = (start + is_quoted, end - is_quoted);
            }
            let negative = u64::from(bytes[start] == b'-');
            let length = (end.wrapping_sub(start) as u64).wrapping_sub(negative);
            lengths[row] = length | negative << 63;
            occurring |= 1 << (length % 64);
            for (words, word) in words.iter_mut().zip(bytes[end - 8 * WORDS..end].as_chunks().0) {
                words[row] = u64::from_le_bytes(*word);
            }
        }
        occurring
    }

    pub fn most_places(&self) -> u8 {
        let largest = Extent::of(&self.scales).max;
        POWERS_OF_TEN.iter().position(|&power| power >= largest).unwrap_or(0) as u8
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

/// What stands for the places of a cell that is no plain decimal.
const NOT_A_NUMBER: u64 = u64::MAX;

/// It overwrites `words`. Each of its three loops fits the sixteen registers of AVX2, where one loop would not.
#[inline(always)]
fn convert<const WORDS: usize>(
    mut words: [&mut [u64]; WORDS],
    lengths: &[u64],
    mark: u8,
    values: &mut [f64],
    scales: &mut [f64],
) {
    let rows = lengths.len();
    let mut words = words.each_mut().map(|words| &mut words[..rows]);
    let values = &mut values[..rows];
    let places: &mut [u64] = bytemuck::cast_slice_mut(&mut scales[..rows]);
    for row in 0..rows {
        let digits;
        (digits, places[row]) =
            digits_and_places(std::array::from_fn::<_, WORDS, _>(|word| words[word][row]), lengths[row], mark);
        for word in 0..WORDS {
            words[word][row] = digits[word];
        }
    }
    for words in &mut words {
        for half in bytemuck::cast_slice_mut::<_, u32>(words) {
            *half = four_digits(*half);
        }
    }
    for row in 0..rows {
        let scale;
        (values[row], scale) =
            value_and_scale(std::array::from_fn::<_, WORDS, _>(|word| words[word][row]), places[row], lengths[row]);
        places[row] = scale.to_bits();
    }
}

const fn each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// The digits of the cell that ends with `words`, a byte to each and without its mark, and how many follow that.
/// Earlier bytes are lower bits.
#[inline(always)]
fn digits_and_places<const WORDS: usize>(mut words: [u64; WORDS], signed_length: u64, mark: u8) -> ([u64; WORDS], u64) {
    let length = (signed_length & !NEGATIVE) as i64;
    // In each word, 1 in the byte of anything but a digit, which has to be the mark.
    let mut marks = [0; WORDS];
    let mut wrong = 0;
    let mut all_marks = 0;
    for word in 0..WORDS {
        let digits = (words[word] ^ each_byte(b'0')) & within_cell::<WORDS>(word, signed_length << 3);
        marks[word] = ((digits.wrapping_add(each_byte(0x76)) | digits) >> 7) & each_byte(1);
        let marked = (marks[word] << 8).wrapping_sub(marks[word]);
        wrong |= (digits ^ each_byte(mark ^ b'0')) & marked;
        all_marks += marks[word];
        words[word] = digits & !marked;
    }
    wrong |= all_marks & (all_marks.wrapping_sub(1) | each_byte(0xfe));
    let is_number = (wrong == 0) & (length <= 8 * WORDS as i64) & (length > i64::from(all_marks != 0));
    // The digits before the mark move up one byte, over it.
    let mut to_come = all_marks;
    let mut carried = 0;
    let mut bytes_before = 0;
    for word in 0..WORDS {
        let before = if to_come != 0 { marks[word].wrapping_sub(1) } else { 0 };
        let moved = words[word] & before;
        words[word] = (words[word] ^ moved) | moved << 8 | carried;
        bytes_before += before & each_byte(1);
        to_come -= marks[word];
        carried = moved >> 56;
    }
    for shift in [32, 16, 8] {
        bytes_before += bytes_before >> shift;
    }
    let places = if all_marks != 0 { (8 * WORDS as u64 - 1).wrapping_sub(bytes_before) % 32 } else { 0 };
    (words, if is_number { places } else { NOT_A_NUMBER })
}

/// The bits of a `word` that belong to a cell of so many `bits`, unless the cell is too long for all the words.
#[inline(always)]
fn within_cell<const WORDS: usize>(word: usize, bits: u64) -> u64 {
    let later_bits = 64 * (WORDS - 1 - word) as u64;
    let outside = (later_bits + 64).wrapping_sub(bits);
    let inside = bits.wrapping_sub(later_bits);
    match word {
        0 if outside < 64 => u64::MAX << outside,
        0 => 0,
        _ if later_bits > 0 && (inside as i64) < 0 => 0,
        _ => !if inside < 64 { u64::MAX >> inside } else { 0 },
    }
}

/// The number whose digits are the bytes of `half`.
#[inline(always)]
fn four_digits(half: u32) -> u32 {
    let twos = (half.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff;
    twos.wrapping_mul(100 << 16 | 1) >> 16
}

/// Each of `words` holds two numbers of four digits.
#[inline(always)]
fn value_and_scale<const WORDS: usize>(words: [u64; WORDS], places: u64, signed_length: u64) -> (f64, f64) {
    const TWO_TO_52: f64 = (1_u64 << 52) as f64;
    let mut scale = 1.0;
    for bit in 0..WORDS + 2 {
        scale *= if ((places << (63 - bit)) as i64) < 0 { POWERS_OF_TEN[1 << bit] } else { 1.0 };
    }
    let mut parts = [0.0; WORDS];
    for word in 0..WORDS {
        let number = u64::from(words[word] as u32) * 10_000 + (words[word] >> 32);
        // Unlike `as`, this vectorises on every instruction set.
        parts[word] = f64::from_bits(number | TWO_TO_52.to_bits()) - TWO_TO_52;
    }
    // Two words hold at most 15 digits beside a mark, so only the division rounds.
    let leading = if WORDS == 1 { parts[0] } else { parts[0] * 1e8 + parts[1] };
    let size = if WORDS < 3 { leading / scale } else { long_quotient(leading, parts[WORDS - 1], scale) };
    // Adding zero turns −0 into 0.
    let value = f64::from_bits(size.to_bits() | signed_length & NEGATIVE) + 0.0;
    if (places as i64) < 0 { (f64::NAN, 1.0) } else { (value, scale) }
}

/// (leading · 10⁸ + last) / scale correctly rounded, or NaN if that lies too close to a tie to tell.
#[inline(always)]
fn long_quotient(leading: f64, last: f64, scale: f64) -> f64 {
    const MARGIN: f64 = 1.0 / (1_u64 << 40) as f64;
    let product = DoubleDouble::product(leading, 1e8);
    let sum = DoubleDouble::sum(product.high, last);
    let inverse = scale.recip();
    let quotient = sum.high * inverse;
    let correction = ((-quotient).mul_add(scale, sum.high) + (sum.low + product.low)) * inverse;
    let (one_way, other_way) = (quotient + correction * (1.0 - MARGIN), quotient + correction * (1.0 + MARGIN));
    if (one_way == other_way) & (leading < 1e15) & (scale <= 1e22) { one_way } else { f64::NAN }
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
            &mut 1,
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
        fn anything_else_is_right_or_left_to_the_slow_path(cells in prop::collection::vec(r"[0-9.]{0,27}|[0-9.:/é-]{0,6}|900719925474099[0-9](\.[05]{1,3})?", 40)) {
            for (cell, value) in cells.iter().zip(parse(&cells)) {
                prop_assert!(value.is_nan() || cell.parse() == Ok(value), "{} gave {}", cell, value);
            }
        }
    }
}
