//! Reads rows as they arrive, in constant memory, as the columns of a fitted model.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::cell::Marks;
use super::chunk::Picked;
use super::evidence::{Case, Evidence, Sign};
use super::labels::Labels;
use super::parser::{Parser, Task};
use super::review::Review;
use super::text::{Candidate, Cutter, Dialect, Piece, find_column};
use super::totals::{self, Ledger, Sheet};
use super::{Batch, Column, Input, Kind, Mode, Origin, Original, ReadOptions, Schema, Spelling};
use crate::diagnostic::{Error, Note, Result, quoted};
use crate::runtime::Runtime;

/// Inputs that are read once, as columns whose kinds and labels are already known.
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

/// One thread's buffers.
struct Worker<'a, Work> {
    parser: Parser<'a>,
    work: Work,
    batch: Batch,
    /// With the spellings that its piece is read by.
    schema: Schema,
}

struct Done<Outcome> {
    outcome: Outcome,
    spellings: Vec<Spelling>,
    ledger: Ledger,
}

enum Parsed<Outcome> {
    Done(Done<Outcome>),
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
        let mut review = Review::new(dialect, options.skip_bad_rows);
        let is_short = self.leave_out_totals(&mut cutter, &mut review);
        let new_worker = || Worker {
            parser: Parser::new(self.task),
            work: Work::default(),
            batch: Batch::default(),
            schema: self.schema.clone(),
        };
        let finish = |worker: &mut Worker<Work>, spellings: Vec<Spelling>, candidates: &[Candidate]| {
            let Worker { parser, batch, schema, .. } = worker;
            schema.spellings.resize(source + 1, Vec::new());
            schema.spellings[source].clone_from(&spellings);
            let rows = parser.rows.records.len();
            batch.reshape(schema, rows);
            batch.fill(0..rows, schema, parser.packer.packed(), &Picked::Run(0..rows));
            let ledger = totals::ledger(candidates, schema, batch);
            let outcome =
                work(&mut worker.work, batch, &Original { dialect, piece: &parser.piece, rows: &parser.rows })?;
            Ok(Done { outcome, spellings, ledger })
        };
        let parse = |worker: &mut Worker<Work>, ()| {
            let mut findings = worker.parser.parse(true);
            findings.totals.retain(|row| !is_short && self.may_be_total(row));
            let (evidence, marks) = self.evidence(&worker.parser);
            runtime.progress.advance(worker.parser.piece.text().len());
            let parsed = match self.settle(&evidence, marks, None) {
                Ok(spellings) => Parsed::Done(finish(worker, spellings, &findings.totals)?),
                Err(_) => Parsed::Open(worker.parser.piece.clone()),
            };
            Ok((findings, evidence, marks, parsed))
        };
        let (mut all, mut all_marks) = (vec![Evidence::default(); self.schema.columns.len()], Marks::default());
        let mut assumed = vec![Spelling::default(); all.len()];
        let (mut ledger, mut spare) = (totals::empty_ledger(self.schema), None);
        runtime.progress.stage("predicting", cutter.size());
        let threads = if is_short { 1 } else { usize::MAX };
        let next = |worker: &mut Worker<Work>| Ok(cutter.next(&mut worker.parser.piece, dialect)?.then_some(()));
        runtime.pipeline(threads, new_worker, next, parse, |(mut findings, evidence, marks, parsed)| {
            let candidates = std::mem::take(&mut findings.totals);
            review.add(findings)?;
            all.iter_mut().zip(&evidence).for_each(|(all, own)| all.merge(own));
            all_marks.merge(marks);
            let spellings = self.settle(&all, all_marks, Some(Origin::new(source, review.last_data_line)))?;
            let done = match parsed {
                Parsed::Done(done) => done,
                Parsed::Open(piece) => {
                    let worker = spare.get_or_insert_with(new_worker);
                    worker.parser.piece = piece;
                    worker.parser.parse(true);
                    finish(worker, spellings.clone(), &candidates)?
                }
            };
            for (index, assumed) in assumed.iter_mut().enumerate() {
                self.confirm(index, &evidence[index], done.spellings[index], &all[index], assumed, spellings[index])?;
            }
            ledger.append(done.ledger);
            write(done.outcome)
        })?;
        review.finish()?;
        if let Some(Candidate { line, label }) = ledger.confirmed().first() {
            let message = format!(
                "{}, line {line} ({}) is a totals row, and was predicted like the rest",
                dialect.source,
                quoted(label)
            );
            return Err(Error::data(message).help("take the row out, or add --keep-totals"));
        }
        streamed.notes.extend(review.notes);
        for (unseen, evidence) in streamed.unseen.iter_mut().zip(&all) {
            *unseen = unseen.take().or(evidence.get(&Sign::OtherLabel).map(|seen| seen.text.clone()));
        }
        Ok(())
    }

    fn may_be_total(&self, row: &Candidate) -> bool {
        self.schema.columns.iter().all(|column| row.is_allowed(self.task.options, &column.labels))
    }

    /// Only a short input is at hand before its rows are written. Returns whether this is one.
    fn leave_out_totals(&self, cutter: &mut Cutter, review: &mut Review) -> bool {
        let Some(sheet) = cutter.whole().map(|piece| Sheet::new(piece, self.task.dialect)) else { return false };
        let mut candidates = sheet.candidates();
        candidates.retain(|row| self.may_be_total(row));
        let confirmed = sheet.confirm(&candidates);
        review.exclude_totals(&confirmed);
        cutter.replace_whole(sheet.without(&confirmed));
        true
    }

    /// What a thread has seen and, if that leaves a spelling open, what the rest of the file shows.
    fn evidence(&self, parser: &Parser) -> (Vec<Evidence>, Marks) {
        let (mut evidence, mut marks) = (parser.evidence(), parser.other_marks);
        if self.input.can_be_reopened() && (self.ahead.get().is_some() || self.is_open(&evidence, marks)) {
            let ahead = self.ahead.get_or_init(|| self.look_ahead());
            evidence.iter_mut().zip(&ahead.0).for_each(|(own, ahead)| own.merge(ahead));
            marks.merge(ahead.1);
        }
        (evidence, marks)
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
