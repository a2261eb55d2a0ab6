//! `columns`: how the input is read, and what each column holds.

use std::cmp::Reverse;

use crate::diagnostic::{Note, NoteCode, Result};
use crate::name::spell_name;
use crate::numeric::{Extent, vector};
use crate::report::{ColumnReport, ColumnsReport, LevelCount, SourceReport};
use crate::runtime::Runtime;
use crate::source::{Input, InputFormat, Inputs, ReadOptions, Request, Wanted};
use crate::table::{Batch, Column, Kind, Mode, Pass, Table};

/// Levels are counted up to this many in a column.
const MOST_LEVELS: usize = 100_000;
/// How many levels of a column are listed.
const COMMONEST: usize = 5;

#[derive(Clone, Default)]
struct ColumnCounts {
    missing: usize,
    extent: Extent,
    /// For each label, and last for all that there was no room for.
    by_label: Vec<usize>,
}

impl ColumnCounts {
    fn new(column: &Column) -> Self {
        Self { by_label: vec![0; column.labels.len() + 1], ..Self::default() }
    }

    fn add(&mut self, values: &[f64], kind: Kind) {
        self.missing += vector::sum_of(values, |value| f64::from(value.is_nan())) as usize;
        if kind.has_labels() {
            for &label in values.iter().filter(|label| !label.is_nan()) {
                self.by_label[label as usize] += 1;
            }
        } else {
            self.extent.merge(Extent::of(values));
        }
    }

    fn merge(&mut self, other: Self) {
        self.missing += other.missing;
        self.extent.merge(other.extent);
        for (total, count) in self.by_label.iter_mut().zip(other.by_label) {
            *total += count;
        }
    }
}

/// Reads every named column. One that a formula could not use gets a note, and is no error.
pub fn describe_columns(inputs: &[Input], options: &ReadOptions, runtime: &Runtime) -> Result<ColumnsReport> {
    let inputs = Inputs::open(inputs, options, &[])?;
    let named = inputs.dialect().names.iter().enumerate().filter(|(_, name)| !name.is_empty());
    let request = |(place, name): (usize, &String)| {
        (Request { name: name.clone(), mode: Mode::Detect, most_labels: MOST_LEVELS + 1, is_tolerant: true }, place)
    };
    let (requests, places): (Vec<_>, Vec<_>) = named.map(request).unzip();
    let loaded = inputs.load(&Wanted { columns: requests, places: Some(places), ..Wanted::default() }, runtime)?;
    let columns = &loaded.table.schema.columns;
    let counts = count(&loaded.table)?;
    let file = |(source, dialect): (usize, &crate::source::Dialect)| SourceReport {
        name: dialect.source.clone(),
        format: dialect.format,
        separator: (dialect.format == InputFormat::Csv).then_some(dialect.delimiter.into()),
        header_line: dialect.header_line,
        decimal: loaded.decimal_marks[source],
    };
    let problems = columns
        .iter()
        .filter_map(|column| column.problem.as_ref())
        .map(|problem| Note::new(NoteCode::UnusableColumn, format!("{}.", problem.one_line())));
    Ok(ColumnsReport {
        n: loaded.table.rows(),
        files: loaded.archive.dialects().iter().enumerate().map(file).collect(),
        columns: columns.iter().zip(&counts).map(|(column, counts)| describe(column, counts)).collect(),
        notes: loaded.notes.into_iter().chain(problems).collect(),
    })
}

fn count(table: &Table) -> Result<Vec<ColumnCounts>> {
    const BYTES_PER_LABEL: usize = 16;
    let columns = &table.schema.columns;
    let new = || columns.iter().map(ColumnCounts::new).collect::<Vec<_>>();
    let add = |all: &mut Vec<ColumnCounts>, (): &mut (), batch: &Batch| {
        for (index, counts) in all.iter_mut().enumerate() {
            counts.add(batch.column(index), columns[index].kind);
        }
        Ok(())
    };
    let labels: usize = columns.iter().map(|column| column.labels.len()).sum();
    let pass = Pass::named("counting").accumulating(BYTES_PER_LABEL * labels);
    table.reduce(pass, new, add, |all, some| {
        for (total, counts) in all.iter_mut().zip(some) {
            total.merge(counts);
        }
    })
}

fn describe(column: &Column, counts: &ColumnCounts) -> ColumnReport {
    let is_counted = column.kind.has_labels() && column.labels.len() <= MOST_LEVELS;
    let mut levels = Vec::new();
    if is_counted {
        levels.extend(column.labels.iter().zip(counts.by_label.iter().copied()).filter(|&(_, count)| count > 0));
    }
    levels.sort_by_key(|level| Reverse(level.1));
    // Words among numbers were read as missing, but are not.
    let is_mixed = column.problem.is_some() && !column.kind.has_labels() && column.words > 0;
    let finite = |value: f64| if value.is_finite() && column.problem.is_none() { value } else { f64::NAN };
    ColumnReport {
        name: column.name.clone(),
        formula_name: spell_name(&column.name).into_owned(),
        kind: if is_mixed { Kind::Text } else { column.kind },
        missing: counts.missing.saturating_sub(if is_mixed { column.words } else { 0 }),
        min: finite(counts.extent.min),
        max: finite(counts.extent.max),
        unit: column.unit.clone(),
        n_levels: is_counted.then_some(levels.len()),
        levels: levels
            .iter()
            .take(COMMONEST)
            .map(|&(level, count)| LevelCount { level: level.clone(), count })
            .collect(),
        problem: column.problem.as_ref().map(|problem| problem.one_line()),
    }
}
