//! Text whose cells are lined up by runs of spaces and tabs.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::scan::is_line_end;

/// Such text with one space between cells, and none at either end of a line. Quoted cells are left as they are.
pub struct SingleSpaced<R> {
    text: R,
    place: Within,
    ready: VecDeque<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Indent,
    Cell,
    Quotes,
    /// After a quote that either closes a cell or is doubled.
    QuoteEnd,
    Gap,
}

impl<R> SingleSpaced<R> {
    pub fn new(text: R) -> Self {
        Self { text, place: Within::Indent, ready: VecDeque::new() }
    }

    fn take(&mut self, byte: u8) {
        let before = self.place;
        self.place = match (before, byte) {
            (Within::Quotes, b'"') => Within::QuoteEnd,
            (Within::Quotes, _) => Within::Quotes,
            (Within::Indent, b' ' | b'\t') => return,
            (_, b' ' | b'\t') => Within::Gap,
            (Within::Indent | Within::Gap | Within::QuoteEnd, b'"') => Within::Quotes,
            _ if is_line_end(byte) => Within::Indent,
            _ => Within::Cell,
        };
        match (before, self.place) {
            (_, Within::Gap) => {}
            (Within::Gap, Within::Cell | Within::Quotes) => self.ready.extend([b' ', byte]),
            _ => self.ready.push_back(byte),
        }
    }
}

impl<R: Read> Read for SingleSpaced<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let count = self.text.read(buffer)?;
            if count == 0 {
                break;
            }
            buffer[..count].iter().for_each(|&byte| self.take(byte));
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_become_one_space_wherever_reads_end() {
        let text = b"  a \t b  \r\n \"c \"\"  d\"   5\" e\n";
        for cut in 0..text.len() {
            let mut spaced = SingleSpaced::new(text[..cut].chain(&text[cut..]));
            let mut buffer = [0; 5];
            let mut read = Vec::new();
            while let count @ 1.. = spaced.read(&mut buffer).unwrap() {
                read.extend_from_slice(&buffer[..count]);
            }
            assert_eq!(read, b"a b\r\n\"c \"\"  d\" 5\" e\n");
        }
    }
}
