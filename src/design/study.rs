//! A question together with its data, and the rows that it keeps.

use std::sync::Arc;

use super::expression::Expression;
use super::omissions::Omissions;
use super::{Sample, Shifted, Specification};
use crate::diagnostic::{Error, Note, NoteCode, Result, counted, nearest, quoted, shell_quoted, some_of};
use crate::formula::Intercept;
use crate::numeric::vector::{any, combine};
use crate::source::Archive;
use crate::table::{Batch, Column, Pass, Table};

/// A question together with its data.
pub struct Study {
    pub specification: Arc<Specification>,
    /// Those of `--and`, which differ only in their formulas.
    pub others: Vec<Arc<Specification>>,
    /// Every row that was read.
    pub table: Table,
    /// On the input and the formula.
    pub notes: Vec<Note>,
    pub archive: Archive,
    /// If there are lags: their values, which the rows of the archive lack, and each group's step.
    pub shifted: Option<Shifted>,
    /// The columns of `--by`.
    pub by: Vec<usize>,
    pub(super) filter: Option<Expression>,
    /// The columns that only `--where` uses. A row may miss these, if the condition holds all the same.
    pub(super) filter_columns: Vec<usize>,
}

impl Study {
    /// Rejects the rows that `--where` rules out, that occur no times, or that belong to no group.
    pub fn judge_wanted(
        &self,
        omissions: &mut Omissions,
        values: &mut Vec<f64>,
        batch: &Batch,
        keep: &mut [bool],
    ) -> Result<()> {
        if let Some(filter) = &self.filter {
            values.resize(batch.rows(), 0.0);
            filter.evaluate(batch, &[], values);
            for (keep, &value) in keep.iter_mut().zip(&*values) {
                *keep &= value != 0.0;
            }
            if any(values, f64::is_nan) {
                // Rows that are undecided for a missing value stay for now, to be counted with the others.
                let columns: Vec<_> = filter.columns().collect();
                let is_undefined = |&row: &usize| {
                    values[row].is_nan() && columns.iter().all(|&column| !batch.column(column)[row].is_nan())
                };
                if let Some(row) = (0..batch.rows()).find(is_undefined) {
                    return Err(filter.not_finite(batch, &[], &self.table.schema, row));
                }
            }
        }
        if let Some(frequency) = &self.specification.frequency {
            frequency.judge(batch, &self.table.schema, values, keep)?;
        }
        omissions.drop_missing(self.by.iter().map(|&column| (column, batch.column(column))), batch, keep);
        Ok(())
    }

    /// Rejects the rows that miss a value or have no weight or no trials. All are judged, even if one is an error.
    pub fn judge_usable(
        &self,
        omissions: &mut Omissions,
        roots: &mut Vec<f64>,
        batch: &Batch,
        keep: &mut [bool],
    ) -> Result<()> {
        let schema = &self.table.schema;
        let in_model = |column: &usize| schema.columns[*column].has_missing && !self.filter_columns.contains(column);
        let of_model = (0..schema.columns.len()).filter(in_model).map(|column| (column, batch.column(column)));
        let undecided = self.undecided_cells(batch);
        omissions.drop_missing(
            of_model.chain(undecided.iter().map(|(column, values)| (*column, &values[..]))),
            batch,
            keep,
        );
        let of_trials = self.specification.trials.as_ref().map(|trials| trials.judge(batch, schema, roots, keep));
        let of_weights = self.judge_weights(omissions, roots, batch, keep);
        of_trials.unwrap_or(Ok(())).and(of_weights)
    }

    fn judge_weights(
        &self,
        omissions: &mut Omissions,
        roots: &mut Vec<f64>,
        batch: &Batch,
        keep: &mut [bool],
    ) -> Result<()> {
        let schema = &self.table.schema;
        let Some(weights) = &self.specification.weights else { return Ok(()) };
        weights.roots(batch, roots);
        let mut refused = None;
        if any(roots, |root| !(root > 0.0 && root < f64::INFINITY)) {
            for (row, keep) in keep.iter_mut().enumerate().filter(|(_, keep)| **keep) {
                if !(0.0..f64::INFINITY).contains(&roots[row]) {
                    refused.get_or_insert(row);
                }
                *keep = roots[row] > 0.0;
                omissions.weightless += usize::from(!*keep) * batch.frequencies().of(row) as usize;
            }
        }
        refused.map_or(Ok(()), |row| Err(weights.refusal(batch, schema, row)))
    }

    /// For each column that only `--where` uses and that has gaps: NaN in the rows where a gap leaves the condition undecided.
    fn undecided_cells(&self, batch: &Batch) -> Vec<(usize, Vec<f64>)> {
        let columns: Vec<_> =
            self.filter_columns.iter().copied().filter(|&column| any(batch.column(column), f64::is_nan)).collect();
        let filter = match &self.filter {
            Some(filter) if !columns.is_empty() => filter,
            _ => return Vec::new(),
        };
        let mut verdicts = vec![0.0; batch.rows()];
        filter.evaluate(batch, &[], &mut verdicts);
        let cells = |column: usize| {
            let mut cells = verdicts.clone();
            combine(&mut cells, batch.column(column), |verdict, value| if value.is_nan() { verdict } else { 0.0 });
            (column, cells)
        };
        columns.into_iter().map(cells).collect()
    }

    /// The rows of `table` that `judge` keeps, and the counts of the others.
    fn thin(
        &self,
        table: &Table,
        judge: impl Fn(&Self, &mut Omissions, &mut Vec<f64>, &Batch, &mut [bool]) -> Result<()> + Sync,
    ) -> Result<(Table, Omissions)> {
        let mut all = Omissions::default();
        let judge = |omissions: &mut Omissions, values: &mut Vec<f64>, batch: &Batch, keep: &mut [bool]| {
            judge(self, omissions, values, batch, keep)
        };
        let kept = table.retain(judge, |some| all.merge(some))?;
        Ok((kept, all))
    }

    /// The rows that the question is about, and notes on the whole input.
    pub fn wanted_rows(&self) -> Result<(Table, Vec<Note>)> {
        let schema = &self.table.schema;
        let has_labels = self.by.iter().all(|&column| !schema.columns[column].has_missing);
        if self.filter.is_none() && self.specification.frequency.is_none() && has_labels {
            return Ok((self.table.clone(), self.notes.clone()));
        }
        let (table, omissions) = self.thin(&self.table, Self::judge_wanted)?;
        let mut notes = [self.notes.clone(), omissions.notes(schema)].concat();
        let Some(filter) = &self.filter else {
            return match self
                .specification
                .frequency
                .as_ref()
                .filter(|_| table.rows() == 0 && omissions.incomplete == 0)
            {
                Some(frequency) => {
                    Err(Error::data(format!("no rows are left: {} is always 0", frequency.expression.node)))
                }
                None => Ok((table, notes)),
            };
        };
        let absent = filter
            .labels()
            .filter(|&(column, label)| !schema.columns[column].labels.iter().any(|known| known == label));
        let absent: Vec<_> = absent.map(|(column, label)| absent_label(&schema.columns[column], label)).collect();
        if table.rows() == 0 {
            let error = Error::data(format!("no rows are left by --where {}", shell_quoted(&filter.node)));
            return Err(absent.into_iter().fold(error, |error, note| error.help(note.message)));
        }
        notes.extend(absent);
        Ok((table, notes))
    }

    /// If every group of `table` has fewer rows than the model is sure to have columns, the rows of just one.
    /// Its error then speaks for all, as where `--by` names an identifier.
    pub fn first_group_if_all_too_small(&self, table: &Table) -> Result<Option<Table>> {
        let mean = &self.specification.mean;
        let is_numeric = |term: &&Vec<usize>| term.iter().all(|&variable| !mean.variables[variable].is_category());
        let columns =
            usize::from(mean.terms.intercept == Intercept::Column) + mean.terms.terms.iter().filter(is_numeric).count();
        for &column in self.by.iter().filter(|_| self.specification.frequency.is_none()) {
            let mut counts = vec![0; table.schema.columns[column].labels.len()];
            if counts.len() * columns <= table.rows() {
                continue;
            }
            let add = |labels: &mut Vec<f64>, (): &mut (), batch: &Batch| {
                labels.extend_from_slice(batch.column(column));
                Ok(())
            };
            table.fold(Pass::named("counting groups").reading(&[column]), Vec::new, add, |labels| {
                labels.into_iter().for_each(|label| counts[label as usize] += 1);
                Ok(())
            })?;
            if counts.iter().any(|&count| count >= columns) {
                continue;
            }
            let Some(first) = counts.iter().position(|&count| count > 0) else { continue };
            let judge = |(): &mut (), (): &mut (), batch: &Batch, keep: &mut [bool]| {
                keep.iter_mut().zip(batch.column(column)).for_each(|(keep, &label)| *keep = label == first as f64);
                Ok(())
            };
            return table.retain(judge, drop).map(Some);
        }
        Ok(None)
    }

    pub fn specifications(&self) -> impl Iterator<Item = &Arc<Specification>> {
        [&self.specification].into_iter().chain(&self.others)
    }

    /// A sample for each formula, all of the same usable rows of `table`, which is the wanted rows or one group of them.
    pub fn samples(&self, table: &Table) -> Result<Vec<Sample>> {
        let (usable, omissions) = self.usable_rows(table)?;
        let mut rows = usable.clone();
        let mut notes = omissions.notes(&table.schema);
        loop {
            let sample = |model: &Arc<Specification>| {
                Sample::new(model.clone(), rows.clone(), omissions.incomplete, notes.clone())
            };
            let samples: Vec<_> = self.specifications().map(sample).collect::<Result<_>>()?;
            let fewest = samples.iter().min_by_key(|sample| sample.table.rows()).expect("there is a formula");
            if self.others.is_empty() || fewest.table.rows() == rows.rows() {
                return Ok(samples);
            }
            rows = fewest.table.clone();
            let count = counted(usable.observations()? as usize - fewest.observations, "row");
            let message = format!("Left out of every fit: {count} that the absorbed effects of one would fit exactly.");
            notes.retain(|note| note.code != NoteCode::SharedRows);
            notes.push(Note::new(NoteCode::SharedRows, message));
        }
    }

    /// It is an error if there are none.
    fn usable_rows(&self, table: &Table) -> Result<(Table, Omissions)> {
        let is_whole = self.specification.weights.is_none()
            && self.specification.trials.is_none()
            && table.schema.columns.iter().all(|column| !column.has_missing);
        if is_whole {
            return Ok((table.clone(), Omissions::default()));
        }
        let (usable, omissions) = self.thin(table, Self::judge_usable)?;
        if usable.rows() == 0 {
            let notes = omissions.notes(&table.schema);
            let reasons: Vec<_> = notes.iter().map(|note| note.message.as_str()).collect();
            return Err(Error::data(format!("no rows are left to fit. {}", reasons.join(" ")))
                .help("csvreg columns FILE shows what each column holds"));
        }
        Ok((usable, omissions))
    }
}

/// Says that `--where` compares a column with a `label` that none of its rows has.
fn absent_label(column: &Column, label: &str) -> Note {
    let labels = || column.labels.iter().map(String::as_str);
    let near = nearest(label, labels());
    let examples = if near.is_empty() {
        some_of(labels().map(quoted), 6)
    } else {
        some_of(near.iter().map(|label| quoted(label)), 6)
    };
    Note::new(
        NoteCode::AbsentLabel,
        format!("No row has {} in {}, which holds {examples}.", quoted(label), column.name),
    )
}
