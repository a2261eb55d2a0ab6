//! Reads whole inputs into a [`Table`].

use std::sync::Arc;

use super::archive::Archive;
use super::cell::{Marks, UNKNOWN, without_closing_zeros};
use super::csv::{ColumnPlan, Cutter, Inputs, Pace, Parser, Plan, Review, find_column};
use super::doubt::rereading;
use super::evidence::{ColumnEvidence, Evidence, Sign, Surroundings};
use super::labels::Labels;
use super::totals::Search;
use super::{Input, ReadOptions, Request};
use crate::diagnostic::{Error, Note, NoteCode, Result, quoted, some_of};
use crate::name::spell_name;
use crate::runtime::{Runtime, Store, StoreWriter};
use crate::table::{Chunk, Column, DateOrder, Kind, Mark, Mode, Origin, Schema, Spelling, Table};

/// What to load.
#[derive(Default)]
pub struct Wanted {
    pub columns: Vec<Request>,
    /// Where each column stands in the first input, for columns that cannot be told apart by name.
    pub places: Option<Vec<usize>>,
    /// Labels that the question names, which therefore never mark a totals row.
    pub labels: Vec<String>,
    /// Whether to keep the text of the rows, to write them out again.
    pub keeps_text: bool,
}

/// A table, and how it was read.
pub struct Loaded {
    pub table: Table,
    pub notes: Vec<Note>,
    pub archive: Archive,
    /// For each input, the decimal mark of its first column that shows one.
    pub decimal_marks: Vec<Option<Mark>>,
}

/// What has been gathered from the inputs so far.
struct Gathering<'a> {
    wanted: &'a Wanted,
    labels: &'a [Labels],
    runtime: &'a Runtime,
    store: Arc<Store>,
    schema: Schema,
    /// For each input, the spelling of each column.
    spellings: Vec<Vec<Spelling>>,
    evidence: Vec<Evidence>,
    chunks: Vec<Chunk>,
    notes: Vec<Note>,
    archive: Archive,
}

impl Inputs<'_> {
    /// Reads the `wanted` columns of every input.
    pub fn load(mut self, wanted: &Wanted, runtime: &Runtime) -> Result<Loaded> {
        let options = self.options;
        let labels: Vec<_> = wanted.columns.iter().map(|request| Labels::new(request.most_labels)).collect();
        let unread = |request: &Request| Column {
            has_missing: false,
            ..Column::new(request.name.clone(), request.mode, Kind::Number, Vec::new())
        };
        let mut gathering = Gathering {
            wanted,
            labels: &labels,
            runtime,
            store: runtime.store(),
            schema: Schema::new(
                wanted.columns.iter().map(unread).collect(),
                self.all.iter().map(Input::name).collect(),
            ),
            spellings: Vec::new(),
            evidence: vec![Evidence::default(); wanted.columns.len()],
            chunks: Vec::new(),
            notes: Vec::new(),
            archive: Archive::default(),
        };
        self.names = wanted.columns.iter().map(|request| request.name.clone()).collect();
        let all = self.all;
        self.each(|source, cutter, dialect| {
            let plan_column = |(index, request): (usize, &Request)| {
                let place = match &wanted.places {
                    Some(places) if source == 0 => places[index],
                    _ => find_column(dialect, &request.name)?,
                };
                Ok(ColumnPlan { place, mode: request.mode, labels: &labels[index] })
            };
            let columns = wanted.columns.iter().enumerate().map(plan_column).collect::<Result<_>>()?;
            let plan = Plan::new(dialect, options, source, Pace::Whole, columns);
            let plan = plan.tallying_every_piece(!all[source].can_be_reopened());
            gathering.read(&all[source], cutter, &if wanted.keeps_text { plan.with_all_text() } else { plan })
        })?;
        gathering.finish(options)
    }
}

impl Gathering<'_> {
    fn read(&mut self, input: &Input, cutter: Cutter, plan: &Plan) -> Result<()> {
        let Plan { dialect, options, source, .. } = *plan;
        let mut review = Review::new(dialect, options.skip_bad_rows);
        let mut chunks = Vec::new();
        let mut texts = Vec::new();
        let store = |parser: &mut Parser, writer: &mut StoreWriter| {
            self.refuse_too_many_labels(parser)?;
            let text = self.wanted.keeps_text.then(|| Archive::keep(&parser.piece, &self.store, writer)).transpose()?;
            Ok((parser.packer.store(&self.store, writer)?, text))
        };
        let parsers = plan.drive(cutter, &mut review, self.runtime, store, |(chunk, text), _| {
            chunks.push(chunk);
            texts.extend(text);
            Ok(())
        })?;
        let mut evidence = self.weigh(plan, &parsers)?;

        let names: Vec<_> = self.wanted.columns.iter().map(|request| request.name.clone()).collect();
        let levels = self.wanted.labels.iter().map(String::as_str).collect();
        let search = Search { input, names: &names, plan, levels: &levels, runtime: self.runtime };
        let (totals, notes) = search.conclude(std::mem::take(&mut review.ledger))?;
        review.exclude_totals(&totals);
        review.notes.extend(notes);
        if !review.excluded.is_empty() {
            review.excluded.sort_unstable();
            chunks = chunks
                .iter()
                .map(|chunk| chunk.without_lines(&self.schema, &review.excluded))
                .collect::<Result<_>>()?;
        }
        for (all, of_input) in self.evidence.iter_mut().zip(&mut evidence) {
            of_input.forget_words_after(Origin::new(source, review.last_data_line));
            all.merge(of_input);
        }
        self.archive.add(dialect, texts, &chunks);
        self.chunks.extend(chunks);
        self.notes.extend(review.notes);
        Ok(())
    }

    fn refuse_too_many_labels(&self, parser: &Parser) -> Result<()> {
        let mut requests = self.wanted.columns.iter().zip(&parser.readers);
        let Some((request, _)) =
            requests.find(|(request, reader)| !request.is_tolerant && reader.evidence.has(&Sign::OtherLabel))
        else {
            return Ok(());
        };
        let name = spell_name(&request.name);
        let message =
            format!("{name} has more than {} levels, and a model can have at most 10,000 columns", request.most_labels);
        Err(Error::data(message)
            .help(format!("if it is an identifier, leave it out: '... - {name}'; for a fit for each level, use --by")))
    }

    /// Puts together what the threads saw of one input, settles its spellings, and returns each column's evidence.
    fn weigh(&mut self, plan: &Plan, parsers: &[Parser]) -> Result<Vec<Evidence>> {
        let mut evidence = vec![Evidence::default(); self.schema.columns.len()];
        let mut other_marks = Marks::default();
        for parser in parsers {
            other_marks.merge(parser.other_marks);
            for ((reader, evidence), column) in parser.readers.iter().zip(&mut evidence).zip(&mut self.schema.columns) {
                evidence.merge(&reader.evidence);
                column.has_missing |= reader.counts.has_missing;
                column.words += reader.counts.words;
                column.places = column.places.max(reader.counts.places);
            }
        }
        let spellings = self.settle_spellings(&evidence, &plan.surroundings(&evidence, other_marks))?;
        self.schema.set_rereadings(plan.source, spellings.iter().copied().map(rereading).collect());
        self.spellings.push(spellings);
        Ok(evidence)
    }

    fn settle_spellings(&mut self, evidence: &[Evidence], around: &Surroundings) -> Result<Vec<Spelling>> {
        let mut spellings = Vec::new();
        for ((request, evidence), column) in self.wanted.columns.iter().zip(evidence).zip(&mut self.schema.columns) {
            let found = ColumnEvidence { name: &request.name, evidence, sources: &self.schema.sources };
            spellings.push(match found.spelling(around, Spelling::default()) {
                Err(error) if request.is_tolerant => {
                    column.problem.get_or_insert(error);
                    Spelling::default()
                }
                spelling => spelling?,
            });
        }
        Ok(spellings)
    }

    /// Decides what each column is, now that every input is read.
    fn finish(mut self, options: &ReadOptions) -> Result<Loaded> {
        let mut placeholders = Vec::new();
        let mut errors = Vec::new();
        for (index, (column, evidence)) in self.schema.columns.iter_mut().zip(&self.evidence).enumerate() {
            let request = &self.wanted.columns[index];
            let found = ColumnEvidence { name: &request.name, evidence, sources: &self.schema.sources };
            column.kind = match found.likely_kind() {
                _ if column.mode.is_label() => Kind::Text,
                Some(kind) => kind,
                None if evidence.placeholders().count() > 1 => Kind::Text,
                None => Kind::Number,
            };
            let verdict = match column.mode {
                Mode::Detect | Mode::Clock => found.check(column.kind).and_then(|()| found.check_seasons()),
                _ => found.check_encoding(),
            };
            match verdict {
                Err(error) if request.is_tolerant => column.problem = Some(error),
                Err(error) => errors.push((found.stray(column.kind).map(|seen| seen.origin), error)),
                Ok(()) => {}
            }
            column.unit = evidence.units().first().map(|unit| unit.0.to_owned()).filter(|unit| !unit.is_empty());
            column.zero_padded =
                evidence.get(&Sign::ZeroPadded).filter(|_| column.places == 0).map(|seen| seen.text.clone());
            column.spelling = self.spellings[0][index];
            let mut missing = self.labels[index].finish(column, options);
            missing.extend(evidence.placeholders().filter(|text| !column.kind.has_labels() || text == UNKNOWN));
            missing.sort();
            placeholders.push(missing);
        }
        if let Some((_, earliest)) = errors.into_iter().min_by_key(|error| error.0) {
            return Err(earliest);
        }
        self.notes.extend(reinterpretations(&self.schema, &self.spellings, &self.evidence, &placeholders));
        self.notes.extend(self.schema.columns.iter().filter_map(equal_numbers_apart));
        let decimal_mark = |spellings: &Vec<Spelling>| {
            let with_decimals = self.schema.columns.iter().zip(spellings).filter(|(column, _)| column.places > 0);
            with_decimals.into_iter().find_map(|(_, spelling)| spelling.decimal)
        };
        let decimal_marks = self.spellings.iter().map(decimal_mark).collect();
        let table = Table::new(Arc::new(self.schema), self.runtime.clone(), self.chunks);
        Ok(Loaded { table, notes: self.notes, archive: self.archive, decimal_marks })
    }
}

/// One note that says what was not taken at face value.
fn reinterpretations(
    schema: &Schema,
    spellings: &[Vec<Spelling>],
    evidence: &[Evidence],
    placeholders: &[Vec<String>],
) -> Option<Note> {
    let mut readings: Vec<(String, Vec<&str>)> = Vec::new();
    for (index, column) in schema.columns.iter().enumerate().filter(|(_, column)| column.problem.is_none()) {
        let spelled = |test: &dyn Fn(&Spelling) -> bool| spellings.iter().any(|of_input| test(&of_input[index]));
        let has_marks = [Sign::Decimal(Mark::Comma), Sign::DoubtfulMark(Mark::Comma), Sign::DoubtfulMark(Mark::Point)]
            .iter()
            .any(|sign| evidence[index].has(sign));
        let order = match column.spelling.date_order {
            Some(DateOrder::DayFirst) => " (day first)",
            Some(DateOrder::MonthFirst) => " (month first)",
            None => "",
        };
        let of_column = [
            (!placeholders[index].is_empty())
                .then(|| format!("{} as missing", some_of(placeholders[index].iter().map(|text| quoted(text)), 4))),
            (has_marks && spelled(&|spelling| spelling.decimal == Some(Mark::Comma)))
                .then(|| "the comma as the decimal mark".to_owned()),
            (evidence[index].has(&Sign::DoubtfulMark(Mark::Comma))
                && spelled(&|spelling| spelling.decimal == Some(Mark::Point)))
            .then(|| "the comma as a thousands separator".to_owned()),
            column.unit.as_ref().map(|unit| format!("numbers without their {}", quoted(unit))),
            (column.kind == Kind::Date).then(|| format!("dates{order} as days since 1970-01-01")),
            evidence[index].has(&Sign::ShiftedDate).then(|| "times with an offset or zone as UTC".to_owned()),
        ];
        for reading in of_column.into_iter().flatten() {
            match readings.iter_mut().find(|known| known.0 == reading) {
                Some(known) => known.1.push(&column.name),
                None => readings.push((reading, vec![&column.name])),
            }
        }
    }
    // A column is read once for each lag and each way of using it.
    for (_, names) in &mut readings {
        let mut seen = foldhash::HashSet::default();
        names.retain(|&name| seen.insert(name));
    }
    let parts: Vec<_> = readings.iter().map(|(reading, names)| format!("{reading} in {}", some_of(names, 4))).collect();
    (!parts.is_empty()).then(|| Note::new(NoteCode::Reinterpreted, format!("Read {}.", parts.join("; "))))
}

/// Says so if two labels of `column` are the same number, such as 1.1 and 1.10.
fn equal_numbers_apart(column: &Column) -> Option<Note> {
    let with_zeros = column.labels.iter().filter(|label| label.ends_with('0') && label.contains('.'));
    let mut first_of = foldhash::HashMap::default();
    for label in with_zeros {
        if let Some(other) = first_of.insert(without_closing_zeros(label.clone()), label) {
            return Some(apart(column, other, label));
        }
    }
    column
        .labels
        .iter()
        .find_map(|label| first_of.get(label).filter(|other| **other != label).map(|other| apart(column, label, other)))
}

fn apart(column: &Column, first: &str, second: &str) -> Note {
    let message = format!(
        "{} and {} in {} are the same number, but are kept apart as labels.",
        quoted(first),
        quoted(second),
        column.name
    );
    Note::new(NoteCode::SimilarLevels, message)
}
