//! Reads whole inputs into a [`Table`].

use std::sync::Arc;

use super::archive::Archive;
use super::cell::Marks;
use super::chunk::Chunk;
use super::column::Tally;
use super::evidence::{Case, Evidence, Sign, Surroundings};
use super::labels::Labels;
use super::parser::{Parser, Task};
use super::review::Review;
use super::text::{Cutter, Dialect, find_column};
use super::totals::{self, Sheet};
use super::{Column, DateOrder, Input, Kind, Mark, Mode, Origin, ReadOptions, Request, Schema, Spelling, Table};
use crate::diagnostic::{Error, Note, Result, quoted, some_of};
use crate::name::spell_name;
use crate::runtime::{Runtime, Shelf, Store};

/// Inputs whose first header has been read.
pub struct Reader<'a> {
    inputs: &'a [Input],
    options: &'a ReadOptions,
    first: (Cutter<'a>, Dialect),
    /// Labels that the question names, which therefore never mark a totals row.
    pub wanted_labels: Vec<String>,
    /// Whether to keep the text of the rows, to write them out again.
    pub keeps_text: bool,
}

pub struct Loaded {
    pub table: Table,
    pub notes: Vec<Note>,
    pub archive: Archive,
}

/// What has been gathered from the inputs so far.
struct Harvest<'a> {
    requests: &'a [Request],
    labels: &'a [Labels],
    runtime: &'a Runtime,
    store: Arc<Store>,
    schema: Schema,
    evidence: Vec<Evidence>,
    chunks: Vec<Chunk>,
    notes: Vec<Note>,
    archive: Archive,
}

impl<'a> Reader<'a> {
    /// `names` are columns that the header should have; they tell it from a title.
    pub fn open(inputs: &'a [Input], options: &'a ReadOptions, names: &[&str]) -> Result<Self> {
        // A mistyped name is reported before the slow work on the files ahead of it.
        for input in inputs {
            if let Input::File(path) = input {
                path.metadata().map_err(|error| input.unreadable(&error))?;
            }
        }
        Ok(Self {
            inputs,
            options,
            first: Cutter::open(&inputs[0], options, names, false)?,
            wanted_labels: Vec::new(),
            keeps_text: false,
        })
    }

    pub fn dialect(&self) -> &Dialect {
        &self.first.1
    }

    /// `places` says where each request stands in the first input.
    pub fn read(self, requests: &[Request], places: &[usize], runtime: &Runtime) -> Result<Loaded> {
        let labels: Vec<_> = requests.iter().map(|request| Labels::new(request.most_labels)).collect();
        let blank = |request: &Request| Column {
            has_missing: false,
            ..Column::new(request.name.clone(), request.mode, Kind::Number, Vec::new())
        };
        let schema = Schema::new(requests.iter().map(blank).collect()).with_sources(self.inputs);
        let (chunks, notes, archive) = Default::default();
        let evidence = vec![Evidence::default(); requests.len()];
        let mut harvest = Harvest {
            requests,
            labels: &labels,
            runtime,
            store: runtime.store(),
            schema,
            evidence,
            chunks,
            notes,
            archive,
        };
        let names: Vec<_> = requests.iter().map(|request| request.name.as_str()).collect();
        let mut first = Some(self.first);
        for (source, input) in self.inputs.iter().enumerate() {
            let (cutter, dialect) =
                first.take().map_or_else(|| Cutter::open(input, self.options, &names, false), Ok)?;
            let places = if source == 0 {
                places.to_vec()
            } else {
                names.iter().map(|name| find_column(&dialect, name)).collect::<Result<_>>()?
            };
            let columns = places
                .into_iter()
                .zip(requests)
                .zip(&labels)
                .map(|((place, request), labels)| (place, request.mode, labels));
            harvest.read(
                cutter,
                &Task::new(&dialect, self.options, source, columns.collect()),
                &self.wanted_labels,
                self.keeps_text,
            )?;
        }
        harvest.finish(self.options)
    }
}

impl Harvest<'_> {
    fn read(&mut self, mut cutter: Cutter, task: &Task, wanted_labels: &[String], keeps_text: bool) -> Result<()> {
        let Task { dialect, options, source, .. } = *task;
        let (whole, progress) = (cutter.whole(), &self.runtime.progress);
        progress.stage("reading", cutter.size());
        let (mut review, mut chunks, mut texts) = (Review::new(dialect, options.skip_bad_rows), Vec::new(), Vec::new());
        let parse = |(parser, shelf): &mut (Parser, Shelf), ()| {
            let findings = parser.parse(false);
            self.refuse_too_many_labels(parser)?;
            let text = keeps_text.then(|| Archive::keep(&parser.piece, &self.store, shelf)).transpose()?;
            progress.advance(parser.piece.text().len());
            Ok((findings, parser.packer.store(&self.store, shelf)?, text))
        };
        let parsers = self.runtime.pipeline(
            if whole.is_some() { 1 } else { usize::MAX },
            || (Parser::new(task), Shelf::default()),
            |(parser, _)| Ok(cutter.next(&mut parser.piece, dialect)?.then_some(())),
            parse,
            |(findings, chunk, text)| {
                chunks.push(chunk);
                texts.extend(text);
                review.add(findings)
            },
        )?;
        review.finish()?;

        let (mut evidence, mut other_marks) = (vec![Evidence::default(); self.requests.len()], Marks::default());
        for (parser, _) in parsers {
            other_marks.merge(parser.other_marks);
            for ((reader, evidence), column) in parser.readers.iter().zip(&mut evidence).zip(&mut self.schema.columns) {
                evidence.merge(&reader.evidence);
                let Tally { has_missing, words, places } = reader.tally;
                (column.has_missing, column.words, column.places) =
                    (column.has_missing | has_missing, column.words + words, column.places.max(places));
            }
        }
        self.settle_spellings(&evidence, &task.surroundings(&evidence, other_marks))?;

        let sheet = whole.map(|piece| Sheet::new(piece, dialect));
        if let Some(sheet) = &sheet {
            review.totals = sheet.candidates();
        }
        review.totals.retain(|row| row.is_allowed(options, wanted_labels));
        let table = || Table::new(Arc::new(self.schema.clone()), self.runtime.clone(), chunks.clone());
        if !review.totals.is_empty() {
            let confirmed = sheet
                .map_or_else(|| totals::confirm(&review.totals, &table()), |sheet| Ok(sheet.confirm(&review.totals)))?;
            review.exclude_totals(&confirmed);
        }
        if !review.excluded.is_empty() {
            review.excluded.sort_unstable();
            chunks = table().without_lines(&chunks, &review.excluded)?;
        }
        for (all, own) in self.evidence.iter_mut().zip(&mut evidence) {
            own.forget_words_after(Origin::new(source, review.last_data_line));
            all.merge(own);
        }
        self.archive.add(dialect, texts, &chunks);
        self.chunks.extend(chunks);
        self.notes.extend(review.notes);
        Ok(())
    }

    fn refuse_too_many_labels(&self, parser: &Parser) -> Result<()> {
        let mut requests = self.requests.iter().zip(&parser.readers);
        let Some((request, _)) =
            requests.find(|(request, reader)| !request.is_tolerant && reader.evidence.has(&Sign::OtherLabel))
        else {
            return Ok(());
        };
        let (name, most) = (spell_name(&request.name), request.most_labels);
        let message = format!("{name} has more than {most} levels, and a model can have at most 10,000 columns");
        Err(Error::data(message)
            .help(format!("if it is an identifier, leave it out: '... - {name}'; for a fit for each level, use --by")))
    }

    fn settle_spellings(&mut self, evidence: &[Evidence], around: &Surroundings) -> Result<()> {
        let mut spellings = Vec::new();
        for ((request, evidence), column) in self.requests.iter().zip(evidence).zip(&mut self.schema.columns) {
            let case = Case { name: &request.name, evidence, sources: &self.schema.sources };
            spellings.push(match case.spelling(around, Spelling::default()) {
                Err(error) if request.is_tolerant => {
                    column.problem.get_or_insert(error);
                    Spelling::default()
                }
                spelling => spelling?,
            });
        }
        self.schema.spellings.push(spellings);
        Ok(())
    }

    fn finish(mut self, options: &ReadOptions) -> Result<Loaded> {
        let (mut placeholders, mut errors) = (Vec::new(), Vec::new());
        for (index, (column, evidence)) in self.schema.columns.iter_mut().zip(&self.evidence).enumerate() {
            let case = Case { name: &self.requests[index].name, evidence, sources: &self.schema.sources };
            let is_all_placeholders = || evidence.placeholders().count() > 1;
            column.kind = match case.likely_kind() {
                _ if column.mode.is_label() => Kind::Text,
                kind => kind.unwrap_or(if is_all_placeholders() { Kind::Text } else { Kind::Number }),
            };
            match if column.mode == Mode::Detect {
                case.check(column.kind).and_then(|()| case.check_seasons())
            } else {
                case.check_encoding()
            } {
                Err(error) if self.requests[index].is_tolerant => column.problem = Some(error),
                Err(error) => errors.push((case.stray(column.kind).map(|seen| seen.origin), error)),
                Ok(()) => {}
            }
            column.unit = evidence.units().first().map(|unit| unit.0.to_owned()).filter(|unit| !unit.is_empty());
            column.zero_padded =
                evidence.get(&Sign::ZeroPadded).filter(|_| column.places == 0).map(|seen| seen.text.clone());
            column.spelling = self.schema.spellings[0][index];
            let mut missing = self.labels[index].finish(column, options);
            missing.extend(evidence.placeholders().filter(|_| !column.kind.has_labels()));
            missing.sort();
            placeholders.push(missing);
        }
        if let Some((_, earliest)) = errors.into_iter().min_by_key(|error| error.0) {
            return Err(earliest);
        }
        self.notes.extend(reinterpretations(&self.schema, &self.evidence, &placeholders));
        let table = Table::new(Arc::new(self.schema), self.runtime.clone(), self.chunks);
        Ok(Loaded { table, notes: self.notes, archive: self.archive })
    }
}

/// One note that says what was not taken at face value.
fn reinterpretations(schema: &Schema, evidence: &[Evidence], placeholders: &[Vec<String>]) -> Option<Note> {
    let mut readings: Vec<(String, Vec<&str>)> = Vec::new();
    for (index, column) in schema.columns.iter().enumerate().filter(|(_, column)| column.problem.is_none()) {
        let spelled =
            |test: &dyn Fn(&Spelling) -> bool| schema.spellings.iter().any(|spellings| test(&spellings[index]));
        let has_marks = [Sign::Decimal(Mark::Comma), Sign::DoubtfulMark(Mark::Comma), Sign::DoubtfulMark(Mark::Point)]
            .iter()
            .any(|sign| evidence[index].has(sign));
        let order = match column.spelling.date_order {
            Some(DateOrder::DayFirst) => " (day first)",
            Some(DateOrder::MonthFirst) => " (month first)",
            None => "",
        };
        let own = [
            (!placeholders[index].is_empty())
                .then(|| format!("{} as missing", some_of(placeholders[index].iter().map(|text| quoted(text)), 4))),
            (has_marks && spelled(&|spelling| spelling.decimal == Some(Mark::Comma)))
                .then(|| "the comma as the decimal mark".to_owned()),
            (evidence[index].has(&Sign::DoubtfulMark(Mark::Comma))
                && spelled(&|spelling| spelling.decimal == Some(Mark::Point)))
            .then(|| "the comma as a thousands separator".to_owned()),
            column.unit.as_ref().map(|unit| format!("numbers without their {}", quoted(unit))),
            (column.kind == Kind::Date).then(|| format!("dates{order} as days since 1970-01-01")),
        ];
        for reading in own.into_iter().flatten() {
            match readings.iter_mut().find(|known| known.0 == reading) {
                Some(known) => known.1.push(&column.name),
                None => readings.push((reading, vec![&column.name])),
            }
        }
    }
    let parts: Vec<_> = readings.iter().map(|(reading, names)| format!("{reading} in {}", some_of(names, 4))).collect();
    (!parts.is_empty()).then(|| Note::new("reinterpreted", format!("Read {}.", parts.join("; "))))
}
