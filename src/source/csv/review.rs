//! Follows an input's odd rows in file order, and decides which are errors and which are left out.

use super::{Candidate, Dialect, Fault, Findings, Problem, Remark};
use crate::diagnostic::{Note, NoteCode, Result, counted, quoted, some_of};
use crate::source::totals::MOST_CANDIDATES;

const EXAMPLES: usize = 5;

pub struct Review<'a> {
    dialect: &'a Dialect,
    skip_bad_rows: bool,
    /// Lines that were parsed as rows and must be taken out again.
    pub excluded: Vec<u64>,
    pub totals: Vec<Candidate>,
    pub last_data_line: u64,
    pub notes: Vec<Note>,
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
        let (excluded, totals, skipped, repeats, tail, short) = Default::default();
        let (notes, filled) = (dialect.notes.clone(), dialect.filled);
        Self {
            dialect,
            skip_bad_rows,
            excluded,
            totals,
            last_data_line: 0,
            notes,
            skipped,
            repeats,
            tail,
            short,
            filled,
        }
    }

    pub fn add(&mut self, found: Findings) -> Result<()> {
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
        if self.totals.len() <= MOST_CANDIDATES {
            self.totals.extend(found.totals);
        }
        self.filled = self.filled.max(found.filled);
        for (line, cells) in found.short {
            if self.skip_bad_rows || self.short.last().is_none_or(|shortest| cells < shortest.1) {
                self.short.push((line, cells));
            }
        }
        if self.skip_bad_rows { Ok(()) } else { self.reject_short() }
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
        if self.totals.len() > MOST_CANDIDATES {
            self.totals.clear();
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
            let rows = some_of(confirmed.iter().map(|row| format!("line {} ({})", row.line, quoted(&row.label))), 3);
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
            self.reject(&Fault::new(line, Problem::Short { cells }, self.dialect.names[filled - 1].as_bytes()))?;
            self.excluded.push(line);
        }
        Ok(())
    }
}
