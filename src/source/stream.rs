//! Reads rows as they arrive, in constant memory, as the columns of a fitted model.
//!
//! A loaded table settles how its numbers and dates are spelled once it has seen every row. A stream has to
//! write rows out before that. So it settles each piece by the evidence so far, reads ahead in a file where that
//! is not enough, and falls back on the model's own spelling. Rows that are written cannot be taken back,
//! so it is an error if later ones show that they were misread.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashSet;

use super::cell::Marks;
use super::csv::{ColumnPlan, Cutter, Inputs, Pace, Parser, Piece, Plan, Review, find_column};
use super::doubt::rereading;
use super::evidence::{ColumnEvidence, Evidence, Sign};
use super::labels::Labels;
use super::totals::Search;
use super::{Input, Original};
use crate::diagnostic::{Error, Note, Result, quoted};
use crate::runtime::Runtime;
use crate::table::{Batch, Column, Kind, Mark, Mode, Origin, Schema, Spelling};

/// A place beyond any row, which reads as blank.
const ABSENT: usize = u32::MAX as usize;

/// The columns that a stream should have, with their kinds and labels.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub schema: &'a Schema,
    /// Those that may be absent or unreadable, and are then missing.
    pub is_optional: &'a [bool],
}

/// What was noticed in a stream.
pub struct Streamed {
    pub notes: Vec<Note>,
    /// For each column, the first label that was not among the known ones.
    pub unseen: Vec<Option<String>>,
}

/// What some rows show about their spelling.
#[derive(Clone)]
struct Seen {
    columns: Vec<Evidence>,
    /// The decimal marks in the columns that are not in use.
    other_marks: Marks,
}

impl Seen {
    fn by(parser: &Parser) -> Self {
        Self { columns: parser.evidence(), other_marks: parser.other_marks }
    }

    fn merge(&mut self, other: &Self) {
        self.columns.iter_mut().zip(&other.columns).for_each(|(all, some)| all.merge(some));
        self.other_marks.merge(other.other_marks);
    }
}

/// One thread's buffers.
#[derive(Default)]
struct Worker<Scratch> {
    scratch: Scratch,
    batch: Batch,
    /// With the spellings that its piece is read by.
    schema: Option<Schema>,
}

/// A piece that has been worked on.
struct Finished<Outcome> {
    outcome: Outcome,
    spellings: Vec<Spelling>,
}

enum Parsed<Outcome> {
    Finished(Finished<Outcome>),
    /// Only the rows before it can settle how to read this piece, or it holds an error.
    Unsettled(Piece),
}

/// One input of a stream.
struct Stream<'a> {
    input: &'a Input,
    names: &'a [String],
    plan: &'a Plan<'a>,
    levels: &'a HashSet<&'a str>,
    expected: Expected<'a>,
    /// For a file that leaves a spelling open at first: what all of it shows.
    ahead: OnceLock<Seen>,
}

impl Inputs<'_> {
    /// Runs `work` on each piece of rows, and gives the outcomes to `write` in order. `Scratch` is a thread's buffers.
    pub fn stream<Scratch: Default + Send, Outcome: Send>(
        self,
        expected: Expected,
        runtime: &Runtime,
        work: impl Fn(&mut Scratch, &Batch, &Original) -> Result<Outcome> + Sync,
        mut write: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<Streamed> {
        let columns = &expected.schema.columns;
        let labels: Vec<_> = columns.iter().map(|column| Labels::fixed(&column.labels)).collect();
        let levels = columns.iter().flat_map(|column| &column.labels).map(String::as_str).collect();
        let Self { all, options, .. } = self;
        let names = self.names.clone();
        let mut streamed = Streamed { notes: Vec::new(), unseen: vec![None; columns.len()] };
        self.each(|source, cutter, dialect| {
            let plan_column = |index: usize| {
                let column = &columns[index];
                let place = match find_column(dialect, &column.name) {
                    Err(_) if expected.is_optional[index] => ABSENT,
                    found => found?,
                };
                let mode =
                    if column.kind.has_labels() && column.mode == Mode::Detect { Mode::Label } else { column.mode };
                Ok(ColumnPlan { place, mode, labels: &labels[index] })
            };
            let planned = (0..columns.len()).map(plan_column).collect::<Result<_>>()?;
            let plan = Plan::new(dialect, options, source, Pace::Streaming, planned).with_all_text();
            let input = &all[source];
            let mut plan = plan.tallying_every_piece(!input.can_be_reopened());
            // Only a short file is at hand before its rows are written.
            if cutter.has_read_all() && input.can_be_reopened() && !options.keep_totals {
                let (totals, notes) =
                    Search { input, names: &names, plan: &plan, levels: &levels, runtime }.read_in_full()?;
                streamed.notes.extend(notes);
                plan = plan.without_totals(totals.iter().map(|total| total.line).collect());
            }
            let stream =
                Stream { input, names: &names, plan: &plan, levels: &levels, expected, ahead: OnceLock::new() };
            let (notes, seen) = stream.run(cutter, runtime, &work, &mut write)?;
            streamed.notes.extend(notes);
            for (unseen, evidence) in streamed.unseen.iter_mut().zip(&seen.columns) {
                *unseen = unseen.take().or(evidence.get(&Sign::OtherLabel).map(|sighting| sighting.text.clone()));
            }
            Ok(())
        })?;
        Ok(streamed)
    }
}

impl Stream<'_> {
    /// Returns the notes on this input, and all that its rows showed.
    fn run<Scratch: Default + Send, Outcome: Send>(
        &self,
        cutter: Cutter,
        runtime: &Runtime,
        work: &(impl Fn(&mut Scratch, &Batch, &Original) -> Result<Outcome> + Sync),
        write: &mut (impl FnMut(Outcome) -> Result<()> + Send),
    ) -> Result<(Vec<Note>, Seen)> {
        let Plan { dialect, options, source, .. } = *self.plan;
        let mut review = Review::new(dialect, options.skip_bad_rows);

        let on_any_thread = |parser: &mut Parser, worker: &mut Worker<Scratch>| {
            let seen = self.seen_with_look_ahead(parser);
            let parsed = match self.settle(&seen, None) {
                Ok(spellings) => Parsed::Finished(self.finish(parser, worker, spellings, work)?),
                Err(_) => Parsed::Unsettled(parser.piece.clone()),
            };
            Ok((seen, parsed))
        };

        let mut spare_parser = Parser::new(self.plan);
        let mut spare_worker = Worker::default();
        let mut so_far = Seen { other_marks: Marks::default(), ..Seen::by(&spare_parser) };
        let mut assumed = vec![Spelling::default(); so_far.columns.len()];
        let in_order = |(seen, parsed): (Seen, Parsed<Outcome>), review: &Review| {
            so_far.merge(&seen);
            let spellings = self.settle(&so_far, Some(Origin::new(source, review.last_data_line)))?;
            let finished = match parsed {
                Parsed::Finished(finished) => finished,
                Parsed::Unsettled(piece) => {
                    spare_parser.piece = piece;
                    spare_parser.parse();
                    self.finish(&spare_parser, &mut spare_worker, spellings.clone(), work)?
                }
            };
            for (index, assumed) in assumed.iter_mut().enumerate() {
                if *assumed == Spelling::default() && DOUBTS.iter().any(|doubt| seen.columns[index].has(doubt)) {
                    *assumed = finished.spellings[index];
                }
                self.refuse_misread(index, &so_far.columns[index], *assumed, spellings[index])?;
            }
            write(finished.outcome)
        };
        self.plan.drive(cutter, &mut review, runtime, on_any_thread, in_order)?;

        let search = Search { input: self.input, names: self.names, plan: self.plan, levels: self.levels, runtime };
        let (totals, notes) = search.conclude(review.ledger)?;
        review.notes.extend(notes);
        if let Some(total) = totals.first() {
            let message =
                format!("{}, {} is a totals row, and was predicted like the rest", dialect.source, total.describe());
            return Err(Error::data(message).help("take the row out, or add --keep-totals"));
        }
        Ok((review.notes, so_far))
    }

    /// Unpacks the piece in `parser` by `spellings`, and runs `work` on its rows.
    fn finish<Scratch, Outcome>(
        &self,
        parser: &Parser,
        worker: &mut Worker<Scratch>,
        spellings: Vec<Spelling>,
        work: impl Fn(&mut Scratch, &Batch, &Original) -> Result<Outcome>,
    ) -> Result<Finished<Outcome>> {
        let schema = worker.schema.get_or_insert_with(|| self.expected.schema.clone());
        schema.set_rereadings(self.plan.source, spellings.iter().copied().map(rereading).collect());
        worker.batch.unpack(schema, &parser.packer);
        let original = Original { dialect: self.plan.dialect, piece: &parser.piece, rows: &parser.rows };
        let outcome = work(&mut worker.scratch, &worker.batch, &original)?;
        Ok(Finished { outcome, spellings })
    }

    /// What a thread has seen and, if that leaves a spelling open, what the rest of the file shows.
    fn seen_with_look_ahead(&self, parser: &Parser) -> Seen {
        let mut seen = Seen::by(parser);
        if self.input.can_be_reopened() && (self.ahead.get().is_some() || self.leaves_open(&seen)) {
            seen.merge(self.ahead.get_or_init(|| self.look_ahead()));
        }
        seen
    }

    /// Whether some column could still be read in two ways.
    fn leaves_open(&self, seen: &Seen) -> bool {
        let around = self.plan.surroundings(&seen.columns, seen.other_marks);
        let columns = self.expected.schema.columns.iter().zip(&seen.columns);
        columns
            .into_iter()
            .any(|(column, evidence)| self.of_column(column, evidence).spelling(&around, Spelling::default()).is_err())
    }

    /// Reads on until the spellings are settled. Errors are left for the stream itself to meet, in their place.
    fn look_ahead(&self) -> Seen {
        let mut parser = Parser::new(self.plan);
        if let Ok((mut cutter, _)) = Cutter::open(self.input, self.plan.options, self.names, Pace::Whole) {
            let mut was_open = false;
            while cutter.next(&mut parser.piece, self.plan.dialect).unwrap_or(false) && parser.decode().is_ok() {
                parser.parse();
                while parser.next_part() {
                    parser.parse();
                }
                let is_open = self.leaves_open(&Seen::by(&parser));
                if was_open && !is_open {
                    break;
                }
                was_open = is_open;
            }
        }
        let seen = Seen::by(&parser);
        Seen { columns: seen.columns.into_iter().map(Evidence::of_spelling).collect(), ..seen }
    }

    fn of_column<'a>(&'a self, column: &'a Column, evidence: &'a Evidence) -> ColumnEvidence<'a> {
        ColumnEvidence { name: &column.name, evidence, sources: &self.expected.schema.sources }
    }

    /// The spelling of each column. With `last_row`, `seen` is all the evidence up to that row, and the model's
    /// spellings settle what it leaves open.
    fn settle(&self, seen: &Seen, last_row: Option<Origin>) -> Result<Vec<Spelling>> {
        let around = self.plan.surroundings(&seen.columns, seen.other_marks);
        let settle = |(index, column): (usize, &Column)| {
            let mut evidence = Cow::Borrowed(&seen.columns[index]);
            let mut fallback = Spelling::default();
            if let Some(last_row) = last_row {
                evidence.to_mut().forget_words_after(last_row);
                fallback = column.spelling;
            }
            let evidence = self.of_column(column, &evidence);
            let spelling = evidence.spelling(&around, fallback);
            match (self.expected.is_optional[index], last_row) {
                (true, Some(_)) => Ok(spelling.unwrap_or_default()),
                (true, None) => spelling,
                (false, _) => refuse_unlike(column, &evidence).and(spelling),
            }
        };
        self.expected.schema.columns.iter().enumerate().map(settle).collect()
    }

    /// Refuses a column whose doubtful cells were written out as `assumed`, if its spelling is `now` another.
    fn refuse_misread(&self, index: usize, so_far: &Evidence, assumed: Spelling, now: Spelling) -> Result<()> {
        let column = &self.expected.schema.columns[index];
        let is_same = match column.kind {
            Kind::Date => assumed.date_order == now.date_order,
            _ => assumed.decimal == now.decimal,
        };
        match DOUBTS.iter().find_map(|doubt| so_far.get(doubt)) {
            Some(sighting) if !is_same && !self.expected.is_optional[index] => Err(self
                .of_column(column, so_far)
                .error(sighting, "was read one way, but later rows show that it is written the other")
                .help("add --decimal or --date-format")),
            _ => Ok(()),
        }
    }
}

/// The signs of a cell that could be read in two ways.
const DOUBTS: [Sign; 3] = [Sign::DoubtfulOrder, Sign::DoubtfulMark(Mark::Point), Sign::DoubtfulMark(Mark::Comma)];

/// Refuses cells that are not of the kind, or in the unit, that the fitted `column` had.
fn refuse_unlike(column: &Column, found: &ColumnEvidence) -> Result<()> {
    if column.kind.has_labels() { found.check_encoding() } else { found.check(column.kind) }?;
    match (&column.unit, found.evidence.units().first()) {
        (Some(fitted), Some((unit, sighting))) if !unit.is_empty() && unit != fitted => {
            let problem = format!("is not in {}, as the fitted rows were", quoted(fitted));
            Err(found.error(sighting, &problem).help("convert it to that unit"))
        }
        _ => Ok(()),
    }
}
