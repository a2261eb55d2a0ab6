//! `--time` and `--panel` on the rows of a table: their timeline, and the values of shifted columns.
//! Both are held in memory.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::timeline::{Step, Timeline};
use crate::diagnostic::{Error, Result};
use crate::source::format_days;
use crate::table::{Batch, Kind, Origin, Pass, Schema, Table};

/// The columns that order the rows. Without a time, the order is that of the file.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Clock {
    pub time: Option<usize>,
    pub panel: Option<usize>,
}

/// Some columns of all the rows, in the order of the file.
#[derive(Default)]
pub struct Gathered {
    /// A code for each row's unit; `None` if it is missing.
    pub units: Vec<Option<u64>>,
    origins: Vec<f64>,
    columns: BTreeMap<usize, Vec<f64>>,
}

impl Gathered {
    /// Those `columns` of `batch`, with the labels of the `panel` column as the units.
    pub fn of(batch: &Batch, columns: &[usize], panel: Option<usize>) -> Self {
        let unit = |row: usize| {
            panel.map_or(Some(0), |panel| {
                Some(batch.column(panel)[row]).filter(|label| !label.is_nan()).map(|label| label as u64)
            })
        };
        Self {
            units: Vec::from_fn(batch.rows(), unit),
            origins: batch.origins().to_vec(),
            columns: columns.iter().map(|&column| (column, batch.column(column).to_vec())).collect(),
        }
    }

    pub fn append(&mut self, later: Self) {
        self.units.extend(later.units);
        self.origins.extend(later.origins);
        later.columns.into_iter().for_each(|(column, values)| self.columns.entry(column).or_default().extend(values));
    }

    pub(super) fn of_table(table: &Table, columns: &[usize], panel: Option<usize>) -> Result<Self> {
        let add = |all: &mut Self, (): &mut (), batch: &Batch| {
            all.append(Self::of(batch, columns, panel));
            Ok(())
        };
        table.reduce(Pass::named("ordering rows"), Self::default, add, Self::append)
    }

    /// The place here of the first row of `batch`, whose rows follow each other here too.
    fn start_of(&self, batch: &Batch) -> usize {
        batch.origins().first().map_or(0, |first| self.origins.partition_point(|origin| origin < first))
    }

    fn place(&self, row: usize, schema: &Schema) -> String {
        schema.place(Origin::from_value(self.origins[row]))
    }

    /// It is an error if one of the `dates` falls along `timeline`, unless it `may_run_back` and never rises.
    fn refuse_unordered(
        &self,
        timeline: &Timeline,
        dates: &[usize],
        may_run_back: bool,
        schema: &Schema,
    ) -> Result<()> {
        for column in dates {
            let values = &self.columns[column];
            let fall = timeline.pairs(1).find(|&(row, before)| values[row] < values[before]);
            let runs_back = may_run_back && timeline.pairs(1).all(|(row, before)| values[row] <= values[before]);
            if let Some((row, before)) = fall.filter(|_| !runs_back) {
                let name = &schema.columns[*column].name;
                let [later, earlier] = [row, before].map(|row| format_days(values[row]));
                let message = format!(
                    "{}: {name} goes back from {earlier} to {later}, so the rows are not in time order",
                    self.place(row, schema)
                );
                return Err(Error::data(message)
                    .help(format!("add --time {name}, and --panel COL if there are several series")));
            }
        }
        Ok(())
    }
}

/// The timeline of the rows of a sample.
pub struct Ordered {
    pub timeline: Timeline,
    rows: Gathered,
}

impl Ordered {
    /// The places in the sample of the rows of `batch`.
    pub fn rows_of(&self, batch: &Batch) -> std::ops::Range<usize> {
        let start = self.rows.start_of(batch);
        start..start + batch.rows()
    }
}

/// The values of the shifted columns in every row.
pub struct Shifted {
    rows: Gathered,
    /// For the labels of each `--by` group.
    pub steps: BTreeMap<Vec<usize>, Step>,
}

impl Shifted {
    /// `batch`, or if there is anything `shifted`, a copy of it in `buffer` with those values.
    pub fn applied<'a>(shifted: Option<&Self>, batch: &'a Batch, buffer: &'a mut Batch) -> &'a Batch {
        let Some(shifted) = shifted else { return batch };
        buffer.copy_from(batch);
        shifted.apply(buffer);
        buffer
    }

    /// Gives the shifted columns of `batch` their values. Its rows follow each other in the input.
    pub fn apply(&self, batch: &mut Batch) {
        let start = self.rows.start_of(batch);
        let rows = start..start + batch.rows();
        for (&column, values) in &self.rows.columns {
            batch.column_mut(column).copy_from_slice(&values[rows.clone()]);
        }
    }
}

impl Clock {
    /// It is an error if the time is not a number or a date.
    pub(super) fn check(self, schema: &Schema) -> Result<()> {
        match self.time.map(|time| &schema.columns[time]) {
            Some(column) if column.kind.has_labels() => {
                Err(Error::data(format!("--time needs numbers or dates, but {} holds text", column.name))
                    .help("--date-format says how dates are written"))
            }
            _ => Ok(()),
        }
    }

    /// `None` without a time or a panel. It is an error if a unit repeats a time.
    pub(super) fn order(self, table: &Table) -> Result<Option<Ordered>> {
        if self.time.is_none() && self.panel.is_none() {
            return Ok(None);
        }
        let mut rows = Gathered::of_table(table, self.time.as_slice(), self.panel)?;
        let (units, times) = self.units_and_times(&rows);
        let timeline = self.timeline(&rows, (0..table.rows() as u32).collect(), &units, &times, &table.schema)?;
        rows = Gathered { origins: rows.origins, ..Gathered::default() };
        Ok(Some(Ordered { timeline, rows }))
    }

    /// For errors that take the order of the file, forwards or backwards, to be that of time. It is an error if one
    /// of the `columns` is a date that says otherwise.
    pub fn refuse_unordered(self, table: &Table, columns: &[usize]) -> Result<()> {
        let dates = self.telling_dates(columns, &table.schema);
        if dates.is_empty() {
            return Ok(());
        }
        let rows = Gathered::of_table(table, &dates, self.panel)?;
        let (units, times) = self.units_and_times(&rows);
        let timeline = self.timeline(&rows, (0..table.rows() as u32).collect(), &units, &times, &table.schema)?;
        rows.refuse_unordered(&timeline, &dates, true, &table.schema)
    }

    /// Those of `columns` that are dates, unless there is a time to go by.
    fn telling_dates(self, columns: &[usize], schema: &Schema) -> Vec<usize> {
        columns
            .iter()
            .copied()
            .filter(|&column| self.time.is_none() && schema.columns[column].kind == Kind::Date)
            .collect()
    }

    fn units_and_times(self, rows: &Gathered) -> (Vec<u64>, Vec<f64>) {
        let times = self.time.and_then(|time| rows.columns.get(&time)).unwrap_or(&rows.origins);
        (rows.units.iter().map(|unit| unit.unwrap_or(0)).collect(), times.clone())
    }

    fn timeline(
        self,
        rows: &Gathered,
        listed: Vec<u32>,
        units: &[u64],
        times: &[f64],
        schema: &Schema,
    ) -> Result<Timeline> {
        Timeline::new(listed, units, times).map_err(|[first, second]| {
            let column = self.time.map(|time| &schema.columns[time]).expect("only times repeat");
            let time = if column.kind == Kind::Date { format_days(times[first]) } else { times[first].to_string() };
            let within = self.panel.map_or_default(|panel| format!(" in one {}", schema.columns[panel].name));
            let message = format!(
                "{} and {} have the same {}{within}, {time}",
                rows.place(first, schema),
                rows.place(second, schema),
                column.name
            );
            Error::data(message).help(match self.panel {
                None => "if the file holds several series, name the column that tells them apart with --panel",
                Some(_) => {
                    "each unit of --panel has one row for a time; take the repeats out, or split the rows with --by"
                }
            })
        })
    }

    /// The columns that [`Self::shift`] needs gathered. `of_model` are those that the formula uses.
    pub fn needed_to_shift(self, by: &[usize], of_model: &[usize], schema: &Schema) -> Vec<usize> {
        let shifted = (0..schema.columns.len()).filter(|&column| schema.columns[column].shift != 0);
        shifted.chain(by.iter().copied()).chain(self.time).chain(self.telling_dates(of_model, schema)).collect()
    }

    /// Shifts the columns within each unit and each group of `by`. A group takes any step that is `known` for it.
    pub fn shift(
        self,
        rows: Gathered,
        by: &[usize],
        known: &BTreeMap<Vec<usize>, Step>,
        schema: &Schema,
    ) -> Result<Shifted> {
        let (units, times) = self.units_and_times(&rows);
        let mut groups = BTreeMap::<Vec<usize>, Vec<u32>>::new();
        let mut key = Vec::new();
        for row in (0..units.len()).filter(|&row| rows.units[row].is_some() && !times[row].is_nan()) {
            let is_known = |&(column, label): &(usize, f64)| label < schema.columns[column].labels.len() as f64;
            key.clear();
            key.extend(
                by.iter()
                    .map(|column| (*column, rows.columns[column][row]))
                    .filter(is_known)
                    .map(|(_, label)| label as usize),
            );
            match groups.get_mut(&key) {
                Some(listed) => listed.push(row as u32),
                None if key.len() == by.len() => drop(groups.insert(key.clone(), vec![row as u32])),
                None => {}
            }
        }
        let shifts =
            rows.columns.keys().map(|&column| (column, schema.columns[column].shift)).filter(|(_, shift)| *shift != 0);
        let mut columns: BTreeMap<_, _> = shifts.map(|(column, _)| (column, vec![f64::NAN; units.len()])).collect();
        let dates = self.telling_dates(&rows.columns.keys().copied().collect::<Vec<_>>(), schema);
        let mut steps = BTreeMap::new();
        for (key, listed) in groups {
            let timeline = self.timeline(&rows, listed, &units, &times, schema)?;
            rows.refuse_unordered(&timeline, &dates, false, schema)?;
            let found = || self.time.map_or(Step::Row, |time| timeline.step(schema.columns[time].kind == Kind::Date));
            let step = known.get(&key).copied().unwrap_or_else(found);
            let in_steps = timeline.in_steps(step);
            for (column, values) in &mut columns {
                let unshifted = &rows.columns[column];
                timeline
                    .shifted(&in_steps, schema.columns[*column].shift)
                    .for_each(|(row, source)| values[row] = unshifted[source]);
            }
            steps.insert(key, step);
        }
        Ok(Shifted { rows: Gathered { units: Vec::new(), origins: rows.origins, columns }, steps })
    }
}
