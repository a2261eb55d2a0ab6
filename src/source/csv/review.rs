//! Follows an input's odd rows in file order, and decides which are errors and which are left out.

use std::collections::BTreeSet;

use super::{CLOSING_ROWS, Candidate, Defect, Dialect, Fault, Findings, Remark};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted, quoted, some_of};
use crate::source::totals::MOST_CANDIDATES;

const EXAMPLES: usize = 5;

pub struct Review<'a> {
    dialect: &'a Dialect,
    skip_bad_rows: bool,
    /// Lines that were parsed as rows and must be taken out again.
    pub excluded: Vec<u64>,
    pub totals: Vec<Candidate>,
    pub last_data_line: u64,
    last_data_end: u64,
    pub notes: Vec<Note>,
    other_keys: BTreeSet<String>,
    skipped: Lines,
    repeats: Lines,
    tail: Vec<Remark>,
    short: Vec<(u64, usize)>,
    filled: usize,
}

#[derive(Default)]
struct Lines {
    count: usize,
    first: Vec<u64>,
}

impl Lines {
    fn add(&mut self, line: u64) {
        self.count += 1;
        self.first.extend((self.first.len() < EXAMPLES).then_some(line));
    }

    fn note(&self, code: NoteCode, noun: &str, source: &str) -> Option<Note> {
        let (lines, more) = (some_of(&self.first, EXAMPLES), if self.count > EXAMPLES { ", ..." } else { "" });
        (self.count > 0).then(|| {
            Note::new(code, format!("Left out {} of {source}: line {lines}{more}.", counted(self.count, noun)))
        })
    }
}

impl<'a> Review<'a> {
    pub fn new(dialect: &'a Dialect, skip_bad_rows: bool) -> Self {
        Self {
            dialect,
            skip_bad_rows,
            excluded: Vec::new(),
            totals: Vec::new(),
            last_data_line: 0,
            last_data_end: 0,
            notes: dialect.notes.clone(),
            other_keys: BTreeSet::new(),
            skipped: Lines::default(),
            repeats: Lines::default(),
            tail: Vec::new(),
            short: Vec::new(),
            filled: dialect.filled,
        }
    }

    /// Takes what the next piece holds. It is an error at the first row that cannot be read or left out.
    pub fn add(&mut self, found: Findings) -> Result<()> {
        // A bad row above a header is the earlier error.
        let skips_faults = self.skip_bad_rows;
        for header in found.headers.iter().filter(|header| skips_faults || !header.follows_fault) {
            if header.data_end.is_some() {
                self.reject_tail()?;
            }
            let data_end = header.data_end.unwrap_or(self.last_data_end);
            if data_end > 0 && header.line > data_end + 1 {
                return Err(self.second_table(data_end, header.line));
            }
        }
        self.last_data_end = found.last_data_end.unwrap_or(self.last_data_end);
        if let Some(line) = found.last_data_line {
            self.last_data_line = line;
            self.reject_tail()?;
        }
        found.faults.iter().try_for_each(|fault| self.reject(fault))?;
        found.repeats.into_iter().for_each(|line| self.repeats.add(line));
        self.tail.extend(found.tail);
        // No footnote is this long.
        if self.tail.len() > 1000 {
            self.last_data_line = self.tail[self.tail.len() - 1].fault.line;
            self.reject_tail()?;
        }
        self.add_candidates(found.totals);
        self.other_keys.extend(found.other_keys);
        if let Some(first_unlisted) = self.other_keys.iter().nth(EXAMPLES).cloned() {
            self.other_keys.split_off(&first_unlisted);
        }
        self.filled = self.filled.max(found.filled);
        for (line, cells) in found.short {
            if self.skip_bad_rows || self.short.last().is_none_or(|shortest| cells < shortest.1) {
                self.short.push((line, cells));
            }
        }
        if self.skip_bad_rows { Ok(()) } else { self.reject_short() }
    }

    /// Keeps those with a known label, unless they are so many that they are levels, and the last rows so far.
    fn add_candidates(&mut self, candidates: Vec<Candidate>) {
        let closing = self.totals.split_off(self.totals.len().saturating_sub(CLOSING_ROWS));
        let count = closing.len() + candidates.len();
        for (place, candidate) in closing.into_iter().chain(candidates).enumerate() {
            if place + CLOSING_ROWS >= count || (candidate.lasts() && self.totals.len() < MOST_CANDIDATES) {
                self.totals.push(candidate);
            }
        }
    }

    /// The error for a header on `line`, below a table that ends on `first_end`.
    fn second_table(&self, first_end: u64, line: u64) -> Error {
        let source = &self.dialect.source;
        let first = format!("{}-{first_end}", self.dialect.header_line.unwrap_or(1));
        Error::data(format!("{source} has a second table, whose header is on line {line}")).help(format!(
            "add --lines {first} for the first, --lines {line}- for the second, or --lines {first},{}- for both as one",
            line + 1
        ))
    }

    pub fn finish(&mut self) -> Result<()> {
        let source = &self.dialect.source;
        let previous = self.last_data_line.max(self.dialect.header_line.unwrap_or(0));
        match self.tail.first() {
            Some(first) if first.is_prose || first.fault.line > previous + 1 => {
                let Fault { line, text, .. } = &first.fault;
                self.notes.push(Note::new(
                    NoteCode::Footnote,
                    format!("Left out the footnote of {source}, from line {line}: {text}."),
                ));
                self.excluded.extend(self.tail.iter().filter(|remark| remark.is_row).map(|remark| remark.fault.line));
            }
            _ => {
                self.last_data_line = self.tail.last().map_or(self.last_data_line, |remark| remark.fault.line);
                self.reject_tail()?;
            }
        }
        self.reject_short()?;
        if !self.other_keys.is_empty() {
            let keys = some_of(self.other_keys.iter().map(|key| quoted(key)), EXAMPLES);
            let message = format!(
                "Keys that the first lines of {source} lack are not read unless the formula names them, such as {keys}."
            );
            self.notes.push(Note::new(NoteCode::LateKeys, message));
        }
        self.notes.extend(self.skipped.note(NoteCode::BadRows, "bad row", source));
        self.notes.extend(self.repeats.note(NoteCode::RepeatedHeader, "repeated header or comment line", source));
        Ok(())
    }

    /// Takes out those of `totals` that their numbers bear out.
    pub fn exclude_totals(&mut self, confirmed: &[Candidate]) {
        let source = &self.dialect.source;
        let lines: Vec<_> = confirmed.iter().map(|total| total.line).collect();
        if !confirmed.is_empty() {
            let rows = some_of(confirmed.iter().map(Candidate::describe), 3);
            let message = format!(
                "Left out {} of {source}: {rows}. --keep-totals keeps such rows.",
                counted(confirmed.len(), "totals row")
            );
            self.notes.push(Note::new(NoteCode::TotalsRow, message));
        }
        let mut kept = self.totals.iter().filter(|row| lines.binary_search(&row.line).is_err());
        if let Some(last) = kept.next_back()
            && last.line == self.last_data_line
            && last.has_known_label()
            && kept.all(|other| other.label != last.label)
        {
            let message = format!(
                "Line {} of {source} is labelled {}, but its numbers do not bear that out, so it counts as data.",
                last.line,
                quoted(&last.label)
            );
            self.notes.push(Note::new(NoteCode::PossibleTotalsRow, message));
        }
        while lines.binary_search(&self.last_data_line).is_ok() {
            self.last_data_line -= 1;
        }
        self.excluded.extend(lines);
    }

    fn reject(&mut self, fault: &Fault) -> Result<()> {
        self.skipped.add(fault.line);
        if self.skip_bad_rows { Ok(()) } else { Err(fault.error(&self.dialect.source)) }
    }

    fn reject_tail(&mut self) -> Result<()> {
        std::mem::take(&mut self.tail)
            .iter()
            .filter(|remark| !remark.is_row)
            .try_for_each(|remark| self.reject(&remark.fault))
    }

    fn reject_short(&mut self) -> Result<()> {
        let filled = self.filled;
        for (line, cells) in self.short.extract_if(.., |short| short.1 < filled).collect::<Vec<_>>() {
            self.reject(&Fault::new(line, Defect::Short { cells }, self.dialect.names[filled - 1].as_bytes()))?;
            self.excluded.push(line);
        }
        Ok(())
    }
}
