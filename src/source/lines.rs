//! `--lines`: only some lines of a file are read, and they keep their numbers.

use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Ranges of lines, counted from 1. There is at least one.
#[derive(Debug, Clone, PartialEq)]
pub struct LineRanges(Vec<RangeInclusive<u64>>);

/// From text such as `1-6,8,10-`.
impl FromStr for LineRanges {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let first = first.trim().parse().ok()?;
            let last = if last.trim().is_empty() { u64::MAX } else { last.trim().parse().ok()? };
            (1..=last).contains(&first).then_some(first..=last)
        };
        let ranges = text.split(',').map(range).collect::<Option<_>>();
        ranges.map(Self).ok_or("lines are counted from 1, and written like 1-6 or 1,10-20,30-")
    }
}

impl LineRanges {
    /// The lines before the first that is read.
    pub fn skipped(&self) -> u64 {
        self.0.iter().map(|range| range.start() - 1).min().unwrap_or(0)
    }

    fn contains(&self, line: u64) -> bool {
        self.0.iter().any(|range| range.contains(&line))
    }

    fn end_before(&self, line: u64) -> bool {
        self.0.iter().all(|range| *range.end() < line)
    }
}

/// Text in which every line outside some ranges is empty.
pub struct SelectedLines<R> {
    text: R,
    ranges: LineRanges,
    line: u64,
    is_after_return: bool,
}

impl<R> SelectedLines<R> {
    pub fn new(text: R, ranges: LineRanges) -> Self {
        Self { text, ranges, line: 1, is_after_return: false }
    }
}

impl<R: Read> Read for SelectedLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        while kept == 0 && !self.ranges.end_before(self.line) {
            let count = self.text.read(buffer)?;
            if count == 0 {
                break;
            }
            let mut is_selected = self.ranges.contains(self.line);
            for at in 0..count {
                let byte = buffer[at];
                let is_after_return = std::mem::replace(&mut self.is_after_return, byte == b'\r');
                let ends_line = byte == b'\r' || (byte == b'\n' && !is_after_return);
                if ends_line {
                    // One kind of line end throughout, so that two around an emptied line never join into a CRLF.
                    buffer[kept] = b'\n';
                    kept += 1;
                    self.line += 1;
                    is_selected = self.ranges.contains(self.line);
                } else if is_selected && byte != b'\n' {
                    buffer[kept] = byte;
                    kept += 1;
                }
            }
        }
        Ok(kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers_whatever_ends_them() {
        let selected = SelectedLines::new(&b"a\r\nb\rc\nd\r\ne"[..], "2,4-".parse().unwrap());
        assert_eq!(io::read_to_string(selected).unwrap(), "\nb\n\nd\ne");
    }

    #[test]
    fn a_range_starts_at_one_and_runs_forward() {
        for wrong in ["", "0-3", "5-2", "-4", "1;2", "1,"] {
            assert!(wrong.parse::<LineRanges>().is_err(), "{wrong}");
        }
    }
}
