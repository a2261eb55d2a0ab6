//! Text whose cells are lined up by runs of spaces and tabs.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

use super::scan::is_line_end;

const TAB_STOP: usize = 8;

/// Such text with one space between cells, and none at either end of a line. Quoted cells are left as they are.
///
/// A blank cell and a name with a space would make up for each other and shift the cells between them. Where the
/// line above shows that, the line gets one more cell, so that it is refused as too long.
pub struct SingleSpaced<R> {
    text: R,
    place: Within,
    ready: VecDeque<u8>,
    /// How many characters from the margin the next byte stands.
    indent: usize,
    words: Vec<Word>,
    /// Those of the last line whose cells were in their places.
    words_above: Vec<Word>,
}

/// A run of anything but spaces, or some text in quotes.
struct Word {
    /// In characters from the margin.
    span: Range<usize>,
    has_letter: bool,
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
        Self {
            text,
            place: Within::Indent,
            ready: VecDeque::new(),
            indent: 0,
            words: Vec::new(),
            words_above: Vec::new(),
        }
    }

    fn take(&mut self, byte: u8) {
        let before = self.place;
        self.place = match (before, byte) {
            (Within::Quotes, b'"') => Within::QuoteEnd,
            (Within::Quotes, _) => Within::Quotes,
            (Within::Indent, b' ' | b'\t') => Within::Indent,
            (_, b' ' | b'\t') => Within::Gap,
            (Within::Indent | Within::Gap | Within::QuoteEnd, b'"') => Within::Quotes,
            _ if is_line_end(byte) => Within::Indent,
            _ => Within::Cell,
        };
        match self.place {
            Within::Indent if is_line_end(byte) => self.end_line(byte),
            Within::Indent | Within::Gap if byte == b'\t' => self.indent = (self.indent + 1).next_multiple_of(TAB_STOP),
            Within::Indent | Within::Gap => self.indent += 1,
            _ => self.add_to_word(byte, before),
        }
    }

    fn add_to_word(&mut self, byte: u8, before: Within) {
        if before == Within::Gap {
            self.ready.push_back(b' ');
        }
        if matches!(before, Within::Indent | Within::Gap) {
            self.words.push(Word { span: self.indent..self.indent, has_letter: false });
        }
        self.ready.push_back(byte);
        let continues_character = byte & 0xc0 == 0x80;
        self.indent += usize::from(!continues_character);
        if let Some(word) = self.words.last_mut() {
            word.span.end = self.indent;
            word.has_letter |= byte.is_ascii_alphabetic() || !byte.is_ascii();
        }
    }

    fn end_line(&mut self, line_end: u8) {
        if is_shifted(&self.words, &self.words_above) {
            self.ready.extend(b" NA");
        } else if !self.words.is_empty() {
            std::mem::swap(&mut self.words, &mut self.words_above);
        }
        self.ready.push_back(line_end);
        self.words.clear();
        self.indent = 0;
    }
}

/// Whether `words` are as many as those `above`, but line up with them as fewer phrases and leave one with nothing under it.
fn is_shifted(words: &[Word], above: &[Word]) -> bool {
    /// Each phrase is compared with each word, and nobody lines up more by eye.
    const MOST_WORDS: usize = 200;
    let phrases = || words.chunk_by(|left, right| left.span.end + 1 == right.span.start);
    if words.len() != above.len() || words.len() > MOST_WORDS || !(2..words.len()).contains(&phrases().count()) {
        return false;
    }
    let span = |phrase: &[Word]| phrase[0].span.start..phrase[phrase.len() - 1].span.end;
    let is_cell = |phrase: &[Word]| {
        let Range { start, end } = span(phrase);
        let is_lined_up = above.iter().any(|word| word.span.start == start || word.span.end == end);
        is_lined_up && (phrase.len() == 1 || phrase.iter().any(|word| word.has_letter))
    };
    let is_over_blank =
        |word: &Word| phrases().map(span).all(|at| at.end <= word.span.start || word.span.end <= at.start);
    phrases().all(is_cell) && above.iter().any(is_over_blank)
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
