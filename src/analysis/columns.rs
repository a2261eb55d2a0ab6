//! `columns`: how the input is read, and what each column holds.

use std::cmp::Reverse;

use crate::diagnostic::{Note, NoteCode, Result};
use crate::name::spell_name;
use crate::numeric::{Extent, vector};
use crate::report::{ColumnReport, ColumnsReport, LevelCount, SourceReport};
use crate::runtime::Runtime;
use crate::source::{Input, Inputs, ReadOptions, Request, Wanted};
use crate::table::{Batch, Column, Kind, Mode, Pass};

/// Levels are counted up to this many in a column.
const MOST_LEVELS: usize = 100_000;
const COMMONEST: usize = 5;

#[derive(Clone, Default)]
struct Tally {
    missing: usize,
    extent: Extent,
    /// For each label, and last for all that there was no room for.
    counts: Vec<usize>,
}

pub fn describe_columns(inputs: &[Input], options: &ReadOptions, runtime: &Runtime) -> Result<ColumnsReport> {
    let inputs = Inputs::open(inputs, options, &[])?;
    let named = inputs.dialect().names.iter().enumerate().filter(|(_, name)| !name.is_empty());
    let request = |(place, name): (usize, &String)| {
        (Request { name: name.clone(), mode: Mode::Detect, most_labels: MOST_LEVELS + 1, is_tolerant: true }, place)
    };
    let (requests, places): (Vec<_>, Vec<_>) = named.map(request).unzip();
    let loaded = inputs.load(&Wanted { columns: requests, places: Some(places), ..Wanted::default() }, runtime)?;
    let columns = &loaded.table.schema.columns;
    let new = || {
        columns
            .iter()
            .map(|column| Tally { counts: vec![0; column.labels.len() + 1], ..Tally::default() })
            .collect::<Vec<_>>()
    };
    let add = |tallies: &mut Vec<Tally>, (): &mut (), batch: &Batch| {
        for (index, tally) in tallies.iter_mut().enumerate() {
            let values = batch.column(index);
            tally.missing += vector::sum_of(values, |value| f64::from(value.is_nan())) as usize;
            match columns[index].kind.has_labels() {
                true => {
                    values.iter().filter(|label| !label.is_nan()).for_each(|&label| tally.counts[label as usize] += 1)
                }
                false => tally.extent.merge(Extent::of(values)),
            }
        }
        Ok(())
    };
    let pass =
        Pass::named("counting").accumulating(16 * columns.iter().map(|column| column.labels.len()).sum::<usize>());
    let tallies = loaded.table.reduce(pass, new, add, |all, some| {
        for (all, some) in all.iter_mut().zip(some) {
            all.missing += some.missing;
            all.extent.merge(some.extent);
            all.counts.iter_mut().zip(some.counts).for_each(|(all, some)| *all += some);
        }
    })?;
    let file = |(source, dialect): (usize, &crate::source::Dialect)| SourceReport {
        name: dialect.source.clone(),
        separator: dialect.delimiter.into(),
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
        columns: columns.iter().zip(tallies).map(|(column, tally)| describe(column, &tally)).collect(),
        notes: loaded.notes.into_iter().chain(problems).collect(),
    })
}

fn describe(column: &Column, tally: &Tally) -> ColumnReport {
    let is_counted = column.kind.has_labels() && column.labels.len() <= MOST_LEVELS;
    let mut levels: Vec<_> =
        column.labels.iter().zip(tally.counts.iter().copied()).filter(|level| is_counted && level.1 > 0).collect();
    levels.sort_by_key(|level| Reverse(level.1));
    // Words among numbers were read as missing, but are not.
    let is_mixed = column.problem.is_some() && !column.kind.has_labels() && column.words > 0;
    let finite = |value: f64| if value.is_finite() && column.problem.is_none() { value } else { f64::NAN };
    ColumnReport {
        name: column.name.clone(),
        formula_name: spell_name(&column.name).into_owned(),
        kind: if is_mixed { Kind::Text } else { column.kind },
        missing: tally.missing.saturating_sub(if is_mixed { column.words } else { 0 }),
        min: finite(tally.extent.min),
        max: finite(tally.extent.max),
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
