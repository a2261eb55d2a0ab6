//! The unit of text that one thread parses.

use std::ops::Range;

use super::scan::{Holds, count_lines, is_line_end};
use super::{Decoded, Fault};

/// The bytes that a vector load may reach past either end of the text.
const BLOCK: usize = 64;

/// Some text, with room on both sides for vector loads.
#[derive(Clone)]
pub struct Piece {
    pub buffer: Vec<u8>,
    pub end: usize,
    pub(super) holds: Holds,
    pub first_line: u64,
    pub lines: u64,
    /// Whether it is known to be the first or the last of its input.
    pub is_outer: bool,
    /// Lines that could not be made into records, and are blank in the text.
    pub blanked: Vec<Fault>,
    pub decoded: Decoded,
}

impl Default for Piece {
    fn default() -> Self {
        Self {
            buffer: vec![b'\n'; Self::START + BLOCK],
            end: Self::START,
            holds: Holds::ANYTHING,
            first_line: 1,
            lines: 0,
            is_outer: false,
            blanked: Vec::new(),
            decoded: Decoded::default(),
        }
    }
}

impl Piece {
    pub const START: usize = BLOCK;

    pub fn text(&self) -> &[u8] {
        &self.buffer[Self::START..self.end]
    }

    pub fn may_have_quotes(&self) -> bool {
        self.holds.quotes
    }

    pub fn set_text(&mut self, text: &[u8]) {
        self.end = Self::START;
        self.append(text);
        self.buffer[self.end] = 0;
        self.survey();
    }

    /// Finds out what the text holds, which spares later scans. Text that is added afterwards may hold anything.
    pub(super) fn survey(&mut self) {
        self.holds = Holds::of(self.text());
    }

    pub(super) fn lines_in_text(&self) -> u64 {
        if self.holds.returns {
            count_lines(self.text())
        } else {
            memchr::memchr_iter(b'\n', self.text()).count() as u64
        }
    }

    /// Turns some text into blank lines, so that the lines after it keep their numbers.
    pub(super) fn blank(&mut self, span: Range<usize>) {
        self.buffer[span].iter_mut().filter(|byte| !is_line_end(**byte)).for_each(|byte| *byte = b' ');
    }

    pub(super) fn append(&mut self, text: &[u8]) {
        self.spare(text.len()).copy_from_slice(text);
        self.end += text.len();
    }

    /// Room for so many more bytes, which only count once `end` is moved past them.
    pub(super) fn spare(&mut self, length: usize) -> &mut [u8] {
        self.holds = Holds::ANYTHING;
        if self.buffer.len() < self.end + length + BLOCK {
            self.buffer.resize(self.end + length + BLOCK, 0);
        }
        &mut self.buffer[self.end..][..length]
    }
}
