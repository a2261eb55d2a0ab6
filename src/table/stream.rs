//! Rows together with their own text, for output that lines up with the input: as they arrive, or
//! again from what was kept while reading.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::cell::Marks;
use super::chunk::{Chunk, Picked};
use super::evidence::{Case, Evidence, Sign};
use super::labels::Labels;
use super::parser::{Parser, Task};
use super::review::Review;
use super::text::{Cutter, Dialect, Piece, Rows, find_column, unquote};
use super::{Batch, Column, Input, Kind, Mode, Origin, ReadOptions, Schema, Spelling, Table};
use crate::diagnostic::{Note, Result, quoted};
use crate::runtime::{Runtime, Shelf, Store, Stored};

/// The text of a [`Batch`]'s rows.
pub struct Original<'a> {
    pub dialect: &'a Dialect,
    piece: &'a Piece,
    rows: &'a Rows,
}

impl Original<'_> {
    pub fn bytes(&self) -> usize {
        self.piece.text().len()
    }

    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, [u8]> {
        let raw = &self.piece.buffer[self.rows.span(row, column)];
        if raw.trim_ascii_start().starts_with(b"\"") { unquote(raw) } else { raw.into() }
    }

    /// The row as it was written, if that is already plain CSV with a cell for each name.
    pub fn verbatim(&self, row: usize) -> Option<&[u8]> {
        let record = self.rows.records[row];
        let is_plain = self.dialect.delimiter == b',' && record.cells as usize == self.dialect.names.len();
        let line = &self.piece.buffer[self.rows.index.line(record)];
        (is_plain && !(self.rows.index.has_quotes && line.contains(&b'"'))).then_some(line)
    }
}

/// Inputs that are read once, in constant memory, as columns whose kinds and labels are already known.
pub struct Stream<'a> {
    inputs: &'a [Input],
    options: &'a ReadOptions,
    names: Vec<String>,
    first: (Cutter<'a>, Dialect),
}

/// What was noticed in a stream.
#[derive(Default)]
pub struct Streamed {
    pub notes: Vec<Note>,
    /// For each column, the first label that was not among the known ones.
    pub unseen: Vec<Option<String>>,
}

/// The columns of one input of a stream.
struct Reading<'a> {
    input: &'a Input,
    names: &'a [&'a str],
    /// For a file that leaves a spelling open at first: what all of it shows.
    ahead: OnceLock<(Vec<Evidence>, Marks)>,
    task: &'a Task<'a>,
    schema: &'a Schema,
    /// The columns that may be absent or unreadable, and are then missing.
    is_optional: &'a [bool],
}

enum Parsed<Outcome> {
    Done(Outcome, Vec<Spelling>),
    /// Only the rows before it can settle how to read this piece, or it holds an error.
    Open(Piece),
}

impl<'a> Stream<'a> {
    pub fn open(inputs: &'a [Input], options: &'a ReadOptions, names: &[&str]) -> Result<Self> {
        let first = Cutter::open(&inputs[0], options, names, true)?;
        Ok(Self { inputs, options, names: names.iter().map(|&name| name.to_owned()).collect(), first })
    }

    /// The first input's, and those of the later ones that can be opened twice.
    pub fn dialects(&self) -> Result<Vec<Dialect>> {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        let later = self.inputs[1..].iter().filter(|input| input.can_be_reopened());
        [Ok(self.first.1.clone())]
            .into_iter()
            .chain(later.map(|input| Ok(Cutter::open(input, self.options, &names, false)?.1)))
            .collect()
    }

    /// Runs `work` on each piece of rows, and gives the outcomes to `write` in order.
    pub fn run<Work: Default + Send, Outcome: Send>(
        self,
        (columns, is_optional): (&[Column], &[bool]),
        runtime: &Runtime,
        work: impl Fn(&mut Work, &mut Batch, &Original) -> Result<Outcome> + Sync,
        mut write: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<Streamed> {
        let schema = Schema::new(columns.to_vec()).with_sources(self.inputs);
        let labels: Vec<_> = columns.iter().map(|column| Labels::fixed(&column.labels)).collect();
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        let (mut first, mut streamed) =
            (Some(self.first), Streamed { unseen: vec![None; columns.len()], ..Streamed::default() });
        for (source, input) in self.inputs.iter().enumerate() {
            let (cutter, dialect) = first.take().map_or_else(|| Cutter::open(input, self.options, &names, true), Ok)?;
            let plan = |((column, &optional), labels): ((&Column, &bool), _)| {
                // A place beyond any row reads as blank.
                let place = find_column(&dialect, &column.name)
                    .or_else(|error| if optional { Ok(u32::MAX as usize) } else { Err(error) })?;
                Ok((
                    place,
                    if column.kind.has_labels() && column.mode == Mode::Detect { Mode::Label } else { column.mode },
                    labels,
                ))
            };
            let task = Task::new(
                &dialect,
                self.options,
                source,
                columns.iter().zip(is_optional).zip(&labels).map(plan).collect::<Result<_>>()?,
            );
            Reading { input, names: &names, task: &task, schema: &schema, is_optional, ahead: OnceLock::new() }.run(
                cutter,
                runtime,
                &work,
                &mut write,
                &mut streamed,
            )?;
        }
        Ok(streamed)
    }
}

impl Reading<'_> {
    fn run<Work: Default + Send, Outcome: Send>(
        &self,
        mut cutter: Cutter,
        runtime: &Runtime,
        work: &(impl Fn(&mut Work, &mut Batch, &Original) -> Result<Outcome> + Sync),
        write: &mut (impl FnMut(Outcome) -> Result<()> + Send),
        streamed: &mut Streamed,
    ) -> Result<()> {
        let Task { dialect, options, source, .. } = *self.task;
        let new_state = || (Parser::new(self.task), Work::default(), Batch::default(), self.schema.clone());
        let finish = |(parser, buffers, batch, schema): &mut (Parser, Work, Batch, Schema), spellings: &[Spelling]| {
            schema.spellings.resize(source + 1, Vec::new());
            schema.spellings[source] = spellings.to_vec();
            let rows = parser.rows.records.len();
            batch.reshape(schema, rows);
            batch.fill(0..rows, schema, parser.packer.packed(), &Picked::Run(0..rows));
            work(buffers, batch, &Original { dialect, piece: &parser.piece, rows: &parser.rows })
        };
        let parse = |state: &mut (Parser, Work, Batch, Schema), ()| {
            let findings = state.0.parse(true);
            let (mut evidence, mut marks) = (state.0.evidence(), state.0.other_marks);
            if self.input.can_be_reopened() && (self.ahead.get().is_some() || self.is_open(&evidence, marks)) {
                let ahead = self.ahead.get_or_init(|| self.look_ahead());
                evidence.iter_mut().zip(&ahead.0).for_each(|(own, ahead)| own.merge(ahead));
                marks.merge(ahead.1);
            }
            runtime.progress.advance(state.0.piece.text().len());
            let parsed = match self.settle(&evidence, marks, None) {
                Ok(spellings) => Parsed::Done(finish(state, &spellings)?, spellings),
                Err(_) => Parsed::Open(state.0.piece.clone()),
            };
            Ok((findings, evidence, marks, parsed))
        };
        let (mut review, mut spare) = (Review::new(dialect, options.skip_bad_rows), None);
        let (mut all, mut all_marks) = (vec![Evidence::default(); self.schema.columns.len()], Marks::default());
        let mut assumed = vec![Spelling::default(); all.len()];
        runtime.progress.stage("predicting", cutter.size());
        let threads = if cutter.whole().is_some() { 1 } else { usize::MAX };
        let next =
            |state: &mut (Parser, Work, Batch, Schema)| Ok(cutter.next(&mut state.0.piece, dialect)?.then_some(()));
        runtime.pipeline(threads, new_state, next, parse, |(findings, evidence, marks, parsed)| {
            review.add(findings)?;
            all.iter_mut().zip(&evidence).for_each(|(all, own)| all.merge(own));
            all_marks.merge(marks);
            let spellings = self.settle(&all, all_marks, Some(Origin::new(source, review.last_data_line)))?;
            let (outcome, used) = match parsed {
                Parsed::Done(outcome, used) => (outcome, used),
                Parsed::Open(piece) => {
                    let state = spare.get_or_insert_with(new_state);
                    state.0.piece = piece;
                    state.0.parse(true);
                    (finish(state, &spellings)?, spellings.clone())
                }
            };
            for (index, assumed) in assumed.iter_mut().enumerate() {
                self.confirm(index, &evidence[index], used[index], &all[index], assumed, spellings[index])?;
            }
            write(outcome)
        })?;
        review.finish()?;
        streamed.notes.extend(review.notes);
        for (unseen, evidence) in streamed.unseen.iter_mut().zip(&all) {
            *unseen = unseen.take().or(evidence.get(&Sign::OtherLabel).map(|seen| seen.text.clone()));
        }
        Ok(())
    }

    fn is_open(&self, evidence: &[Evidence], other_marks: Marks) -> bool {
        let around = self.task.surroundings(evidence, other_marks);
        evidence.iter().any(|evidence| {
            Case { name: "", evidence, sources: &self.schema.sources }.spelling(&around, Spelling::default()).is_err()
        })
    }

    /// Reads on until the spellings are settled. Errors are left for the stream itself to meet, in their place.
    fn look_ahead(&self) -> (Vec<Evidence>, Marks) {
        let mut parser = Parser::new(self.task);
        if let Ok((mut cutter, _)) = Cutter::open(self.input, self.task.options, self.names, false) {
            let mut was_open = false;
            while cutter.next(&mut parser.piece, self.task.dialect).unwrap_or(false) {
                parser.parse(true);
                let is_open = self.is_open(&parser.evidence(), parser.other_marks);
                if std::mem::replace(&mut was_open, is_open) && !is_open {
                    break;
                }
            }
        }
        (parser.evidence().into_iter().map(Evidence::of_spelling).collect(), parser.other_marks)
    }

    /// With `last_row`, this is all the evidence so far, and the model's spellings settle what it leaves open.
    fn settle(&self, evidence: &[Evidence], other_marks: Marks, last_row: Option<Origin>) -> Result<Vec<Spelling>> {
        let around = self.task.surroundings(evidence, other_marks);
        let settle = |((column, evidence), &is_optional): ((&Column, &Evidence), &bool)| {
            let mut evidence = Cow::Borrowed(evidence);
            last_row.into_iter().for_each(|last_row| evidence.to_mut().forget_words_after(last_row));
            let case = Case { name: &column.name, evidence: &evidence, sources: &self.schema.sources };
            let spelling =
                case.spelling(&around, if last_row.is_some() { column.spelling } else { Spelling::default() });
            if is_optional {
                return if last_row.is_some() { Ok(spelling.unwrap_or_default()) } else { spelling };
            }
            if column.kind.has_labels() { case.check_encoding() } else { case.check(column.kind) }?;
            match (&column.unit, evidence.units().first()) {
                (Some(fitted), Some((unit, seen))) if !unit.is_empty() && unit != fitted => Err(case
                    .error(seen, &format!("is not in {}, as the fitted rows were", quoted(fitted)))
                    .help("convert it to that unit")),
                _ => spelling,
            }
        };
        self.schema.columns.iter().zip(evidence).zip(self.is_optional).map(settle).collect()
    }

    /// Rows already written cannot be taken back, so it is an error if later ones show that they were misread.
    fn confirm(
        &self,
        index: usize,
        own: &Evidence,
        used: Spelling,
        all: &Evidence,
        assumed: &mut Spelling,
        now: Spelling,
    ) -> Result<()> {
        let column = &self.schema.columns[index];
        let doubts =
            [Sign::DoubtfulOrder, Sign::DoubtfulMark(super::Mark::Point), Sign::DoubtfulMark(super::Mark::Comma)];
        if *assumed == Spelling::default() && doubts.iter().any(|doubt| own.has(doubt)) {
            *assumed = used;
        }
        let is_same = if column.kind == Kind::Date {
            assumed.date_order == now.date_order
        } else {
            assumed.decimal == now.decimal
        };
        match doubts.iter().find_map(|doubt| all.get(doubt)) {
            Some(seen) if !is_same && !self.is_optional[index] => {
                let case = Case { name: &column.name, evidence: all, sources: &self.schema.sources };
                Err(case
                    .error(seen, "was read one way, but later rows show that it is written the other")
                    .help("add --decimal or --date-format"))
            }
            _ => Ok(()),
        }
    }
}

/// The text of a table's rows, chunk by chunk.
#[derive(Default)]
pub struct Archive {
    dialects: Vec<Dialect>,
    pieces: Vec<(KeptText, Chunk)>,
}

pub struct KeptText {
    text: Stored,
    first_line: u64,
    lines: u64,
}

impl Archive {
    pub(super) fn keep(piece: &Piece, store: &Arc<Store>, shelf: &mut Shelf) -> Result<KeptText> {
        Ok(KeptText { text: shelf.put(store, piece.text())?, first_line: piece.first_line, lines: piece.lines })
    }

    pub(super) fn add(&mut self, dialect: &Dialect, texts: Vec<KeptText>, chunks: &[Chunk]) {
        self.dialects.push(dialect.clone());
        self.pieces.extend(texts.into_iter().zip(chunks.iter().cloned()));
    }

    pub fn dialects(&self) -> &[Dialect] {
        &self.dialects
    }

    /// Runs `work` on each piece of `table`'s rows, and gives the outcomes to `write` in order.
    pub fn replay<Work: Default + Send, Outcome: Send>(
        &self,
        table: &Table,
        work: impl Fn(&mut Work, &mut Batch, &Original) -> Result<Outcome> + Sync,
        write: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<()> {
        type State<Work> = (Work, Batch, Piece, Rows, Vec<u64>, Vec<u32>);
        table.runtime.progress.stage("writing rows", Some(self.pieces.len() as u64));
        let replay = |(buffers, batch, piece, rows, buffer, kept): &mut State<Work>, index: usize| {
            let (text, chunk) = &self.pieces[index];
            let dialect = &self.dialects[chunk.shape.source];
            piece.set_text(text.text.load(buffer)?);
            (piece.first_line, piece.lines) = (text.first_line, text.lines);
            rows.read(piece, dialect, false);
            chunk.kept_rows(kept);
            rows.records = kept.iter().map(|&row| rows.records[row as usize]).collect();
            batch.reshape(&table.schema, kept.len());
            batch.fill(0..kept.len(), &table.schema, (&chunk.shape, chunk.data.load(buffer)?), &Picked::Listed(kept));
            table.runtime.progress.advance(1);
            work(buffers, batch, &Original { dialect, piece, rows })
        };
        table.runtime.each(self.pieces.len(), replay, write)
    }
}
