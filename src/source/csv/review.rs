//! Follows an input's odd rows in file order, and decides which are errors and which are left out.

use std::collections::BTreeSet;

use super::{Defect, Dialect, Fault, Finding, Findings, Remark};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted, quoted, some_of};
use crate::source::totals::{Candidate, Ledger};

const EXAMPLES: usize = 5;
const LONGEST_FOOTNOTE: usize = 1000;

pub struct Review<'a> {
    dialect: &'a Dialect,
    skip_bad_rows: bool,
    /// Lines that were parsed as rows and must be taken out again.
    pub excluded: Vec<u64>,
    pub ledger: Ledger,
    /// The line on which the last row of data ends.
    pub last_data_line: u64,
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
            ledger: Ledger::default(),
            last_data_line: 0,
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
        for (line, finding) in found.lines {
            match finding {
                Finding::Header if self.last_data_line > 0 && line > self.last_data_line + 1 => {
                    return Err(self.second_table(self.last_data_line, line));
                }
                Finding::Header | Finding::Comment => self.repeats.add(line),
                Finding::Data => self.end_data(line)?,
                Finding::Fault(fault) => self.reject(&fault)?,
                Finding::Remark(remark) => self.tail.push(remark),
                // Without --skip-bad-rows, only a row that is shorter than those before it can be the first error.
                Finding::Short(cells) if self.skip_bad_rows || self.short.last().is_none_or(|last| cells < last.1) => {
                    self.short.push((line, cells));
                }
                Finding::Short(_) | Finding::Blank => {}
            }
            if self.tail.len() > LONGEST_FOOTNOTE {
                self.end_data(line)?;
            }
        }
        self.ledger.append(found.ledger);
        self.other_keys.extend(found.other_keys);
        self.other_keys = std::mem::take(&mut self.other_keys).into_iter().take(EXAMPLES).collect();
        self.filled = self.filled.max(found.filled);
        if self.skip_bad_rows { Ok(()) } else { self.reject_short() }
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
            _ => self.end_data(self.tail.last().map_or(self.last_data_line, |remark| remark.fault.line))?,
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

    pub fn exclude_totals(&mut self, totals: &[Candidate]) {
        for total in totals.iter().rev() {
            self.last_data_line -= u64::from(total.line == self.last_data_line);
            self.excluded.push(total.line);
        }
    }

    fn reject(&mut self, fault: &Fault) -> Result<()> {
        self.skipped.add(fault.line);
        if self.skip_bad_rows { Ok(()) } else { Err(fault.error(&self.dialect.source)) }
    }

    /// The data go on to `line`, so the remarks above it are no footnote.
    fn end_data(&mut self, line: u64) -> Result<()> {
        self.last_data_line = line;
        let remarks = std::mem::take(&mut self.tail);
        remarks.iter().filter(|remark| !remark.is_row).try_for_each(|remark| self.reject(&remark.fault))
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
