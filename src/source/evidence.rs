//! What has been seen in a column, and what follows from it: its kind, and how it spells numbers and dates.

use std::collections::BTreeMap;

use super::ReadOptions;
use super::cell::{Marks, resembles_date};
use crate::diagnostic::{Error, Result, quoted, shell_quoted};
use crate::name::spell_name;
use crate::table::{DateOrder, Kind, Mark, Origin, Spelling};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Number,
    Date,
    /// A date that cannot be a season such as 2010-11.
    SureDate,
    /// A time that an offset or zone moved to UTC.
    ShiftedDate,
    Boolean,
    Text,
    Undecodable,
    /// A label for which there was no room.
    OtherLabel,
    Decimal(Mark),
    DoubtfulMark(Mark),
    Order(DateOrder),
    DoubtfulOrder,
    /// A number other than zero that has no unit.
    Bare,
    /// A number such as 007.
    ZeroPadded,
    Unit(String),
    Placeholder(String),
}

#[derive(Debug, Clone)]
pub struct Sighting {
    pub origin: Origin,
    pub text: String,
}

/// The first sighting of each sign. Merging keeps the earliest, so the order of merging does not matter.
#[derive(Debug, Clone, Default)]
pub struct Evidence(BTreeMap<Sign, Sighting>);

impl Evidence {
    pub fn get(&self, sign: &Sign) -> Option<&Sighting> {
        self.0.get(sign)
    }

    pub fn has(&self, sign: &Sign) -> bool {
        self.0.contains_key(sign)
    }

    pub fn record(&mut self, sign: Sign, origin: Origin, text: impl FnOnce() -> String) {
        // Free text can show any number of would-be units and placeholders.
        const MOST_SIGNS: usize = 64;
        let has_room = self.0.len() < MOST_SIGNS
            || !matches!(sign, Sign::Unit(_) | Sign::Placeholder(_))
            || self.units().len() < 2;
        if self.get(&sign).map_or(has_room && self.0.len() < 4 * MOST_SIGNS, |known| origin < known.origin) {
            self.0.insert(sign, Sighting { origin, text: text() });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (sign, sighting) in &other.0 {
            self.record(sign.clone(), sighting.origin, || sighting.text.clone());
        }
    }

    /// Forgets words that were first seen after the last row of data, in a footnote or a totals row.
    pub fn forget_words_after(&mut self, last_row: Origin) {
        self.0.retain(|sign, seen| {
            seen.origin <= last_row || !matches!(sign, Sign::Text | Sign::Undecodable | Sign::Placeholder(_))
        });
    }

    /// Only what shows how numbers and dates are spelled.
    pub fn of_spelling(mut self) -> Self {
        self.0.retain(|sign, _| matches!(sign, Sign::Decimal(_) | Sign::Order(_)));
        self
    }

    pub fn marks(&self) -> Marks {
        let mut marks = Marks::default();
        [Mark::Point, Mark::Comma]
            .into_iter()
            .filter(|&mark| self.has(&Sign::Decimal(mark)))
            .for_each(|mark| marks.insert(mark));
        marks
    }

    /// In order of first sighting, with an empty name for none.
    pub fn units(&self) -> Vec<(&str, &Sighting)> {
        let named = self
            .0
            .iter()
            .filter_map(|(sign, seen)| if let Sign::Unit(unit) = sign { Some((&**unit, seen)) } else { None });
        let mut units: Vec<_> = named.chain(self.get(&Sign::Bare).map(|seen| ("", seen))).collect();
        units.sort_by_key(|unit| unit.1.origin);
        units
    }

    pub fn placeholders(&self) -> impl Iterator<Item = String> {
        self.0.keys().filter_map(|sign| if let Sign::Placeholder(text) = sign { Some(text.clone()) } else { None })
    }

    /// A mark that could go either way here, unless the file shows otherwise.
    pub fn open_mark(&self, delimiter: u8) -> Option<&Sighting> {
        self.get(&Sign::DoubtfulMark(Mark::Comma))
            .or(self.get(&Sign::DoubtfulMark(Mark::Point)).filter(|_| delimiter == b';'))
    }
}

/// A column's evidence, with what is needed to say where it stands.
pub struct ColumnEvidence<'a> {
    pub name: &'a str,
    pub evidence: &'a Evidence,
    pub sources: &'a [String],
}

/// What the rest of an input says about spelling.
pub struct Surroundings<'a> {
    options: &'a ReadOptions,
    delimiter: u8,
    /// Those of the columns in use, and of all columns.
    marks_in_use: Marks,
    marks: Marks,
    date_order: Option<DateOrder>,
}

impl<'a> Surroundings<'a> {
    pub fn new(options: &'a ReadOptions, delimiter: u8, in_use: &[Evidence], other_marks: Marks) -> Self {
        let (mut marks_in_use, mut marks) = (Marks::default(), other_marks);
        in_use.iter().for_each(|column| marks_in_use.merge(column.marks()));
        marks.merge(marks_in_use);
        Self { options, delimiter, marks_in_use, marks, date_order: order_shown_by(in_use) }
    }
}

const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

fn order_shown_by(columns: &[Evidence]) -> Option<DateOrder> {
    match ORDERS.map(|order| columns.iter().any(|column| column.has(&Sign::Order(order)))) {
        [true, false] => Some(ORDERS[0]),
        [false, true] => Some(ORDERS[1]),
        _ => None,
    }
}

impl ColumnEvidence<'_> {
    pub fn error(&self, seen: &Sighting, problem: &str) -> Error {
        Error::data(format!(
            "{}, column {}: {} {problem}",
            seen.origin.place(self.sources),
            spell_name(self.name),
            quoted(&seen.text)
        ))
    }

    fn clash(&self, seen: &Sighting, problem: &str, other: &Sighting) -> Error {
        let place = match other.origin.source() == seen.origin.source() {
            true => format!("line {}", other.origin.line()),
            false => other.origin.place(self.sources),
        };
        self.error(seen, &format!("{problem} {} on {place}", quoted(&other.text)))
    }

    fn as_labels(&self) -> String {
        format!("write C({}) to treat the column as categories", spell_name(self.name))
    }

    /// The kind that the cells suggest, and `None` if they are all missing.
    pub fn likely_kind(&self) -> Option<Kind> {
        let kinds = [
            (Sign::Number, Kind::Number),
            (Sign::Date, Kind::Date),
            (Sign::Text, Kind::Text),
            (Sign::Boolean, Kind::Boolean),
        ];
        kinds.into_iter().find(|(sign, _)| self.evidence.has(sign)).map(|found| found.1)
    }

    /// The first cell that does not belong in a column of `kind`.
    pub fn stray(&self, kind: Kind) -> Option<&Sighting> {
        let strays = [Sign::Text, Sign::Boolean, if kind == Kind::Date { Sign::Number } else { Sign::Date }];
        strays
            .iter()
            .filter(|_| !kind.has_labels())
            .filter_map(|sign| self.evidence.get(sign))
            .min_by_key(|seen| seen.origin)
    }

    pub fn check_encoding(&self) -> Result<()> {
        self.evidence.get(&Sign::Undecodable).map_or(Ok(()), |seen| {
            Err(self
                .error(seen, "is not UTF-8, or not in the encoding that was named")
                .help(ReadOptions::ENCODING_HELP))
        })
    }

    /// Refuses dates that could all be seasons. A fitted model has settled that already.
    pub fn check_seasons(&self) -> Result<()> {
        match self.evidence.get(&Sign::Date) {
            Some(seen) if !self.evidence.has(&Sign::SureDate) => {
                let format = if seen.text.contains('/') { "%Y/%m" } else { "%Y-%m" };
                Err(self
                    .error(seen, "could be a month or a span of two years, as could every other cell there")
                    .help(format!("{}, or add --date-format {format} for months", self.as_labels())))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a column that does not hold only cells of `kind`.
    pub fn check(&self, kind: Kind) -> Result<()> {
        self.check_encoding()?;
        let evidence = self.evidence;
        if let Some(seen) = evidence.get(&Sign::Text).filter(|seen| kind != Kind::Number && resembles_date(&seen.text))
        {
            let help = format!(
                "say how it is written with --date-format, such as %d/%m/%y (where %y is 1969 to 2068), or {}",
                self.as_labels()
            );
            return Err(self
                .error(seen, "looks like a date, but is not a valid one or could be read in more than one way")
                .help(help));
        }
        let (sign, noun) = match kind {
            Kind::Number => (Sign::Number, "number"),
            Kind::Date => (Sign::Date, "date"),
            Kind::Text | Kind::Boolean => return Ok(()),
        };
        if let Some(stray) = self.stray(kind) {
            let mend = format!("correct the cell, or add --na {} if it means missing", shell_quoted(&stray.text));
            return Err(match evidence.get(&sign) {
                Some(proper) => self
                    .clash(stray, &format!("is not a {noun}, unlike"), proper)
                    .help(format!("{mend}, or {}", self.as_labels())),
                None => self.error(stray, &format!("is not a {noun}")).help(mend),
            });
        }
        match evidence.units()[..] {
            [(_, first), (_, second), ..] => {
                let error = self.clash(second, "does not have the same unit or currency as", first);
                Err(error.help(format!("use one unit throughout, or {}", self.as_labels())))
            }
            _ => Ok(()),
        }
    }

    /// `fallback` settles only what this input leaves open.
    pub fn spelling(&self, around: &Surroundings, fallback: Spelling) -> Result<Spelling> {
        Ok(Spelling {
            decimal: self.decimal(around, fallback.decimal)?,
            date_order: self.date_order(around, fallback.date_order)?,
        })
    }

    fn decimal(&self, around: &Surroundings, fallback: Option<Mark>) -> Result<Option<Mark>> {
        const HELP: &str = "add --decimal . if 1,234 is over a thousand, or --decimal , if 1.234 is";
        let sure = |mark| self.evidence.get(&Sign::Decimal(mark));
        if let Some(stated) = around.options.decimal {
            let contrary = sure(stated.other())
                .map(|seen| self.error(seen, &format!("does not fit --decimal {}", char::from(stated.byte()))));
            return contrary
                .map_or(Ok(Some(stated)), |error| Err(error.help("correct the cell, or leave --decimal out")));
        }
        if let (Some(point), Some(comma)) = (sure(Mark::Point), sure(Mark::Comma)) {
            let (first, second) = if point.origin < comma.origin { (point, comma) } else { (comma, point) };
            return Err(self
                .clash(second, "has a different decimal mark from", first)
                .help("use one decimal mark throughout the column"));
        }
        if let Some(mark) = self.evidence.marks().only() {
            return Ok(Some(mark));
        }
        let (in_use, anywhere) = (around.marks_in_use, around.marks);
        let unsettled = |seen| {
            self.error(
                seen,
                "could have a decimal mark or a thousands separator, and nothing in the file settles which",
            )
            .help(HELP)
        };
        // Between commas, "1,5" in a column that is not used may well be a list.
        let may_be_list = around.delimiter == b',' && in_use.is_empty() && anywhere.only() == Some(Mark::Comma);
        let shown = anywhere.only().filter(|_| !may_be_list);
        if let Some(seen) = self.evidence.open_mark(around.delimiter) {
            return shown.or(in_use.only()).or(fallback).map(Some).ok_or_else(|| unsettled(seen));
        }
        match self.evidence.get(&Sign::DoubtfulMark(Mark::Point)) {
            Some(seen) if may_be_list => fallback.map(Some).ok_or_else(|| unsettled(seen)),
            Some(_) => Ok(shown.or(fallback).or(Some(Mark::Point))),
            None => Ok(shown),
        }
    }

    fn date_order(&self, around: &Surroundings, fallback: Option<DateOrder>) -> Result<Option<DateOrder>> {
        const HELP: &str = "add --date-format %d/%m/%Y or --date-format %m/%d/%Y, spelled as the file does";
        if let [Some(day), Some(month)] = ORDERS.map(|order| self.evidence.get(&Sign::Order(order))) {
            return Err(self
                .clash(month, "has day and month the other way round from", day)
                .help("write the dates one way"));
        }
        let shown = order_shown_by(std::slice::from_ref(self.evidence));
        match self.evidence.get(&Sign::DoubtfulOrder) {
            Some(seen) => {
                let unsettled = || {
                    self.error(seen, "could have the day or the month first, and no other date settles which")
                        .help(HELP)
                };
                shown.or(around.date_order).or(fallback).map(Some).ok_or_else(unsettled)
            }
            None => Ok(shown),
        }
    }
}
