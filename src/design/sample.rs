//! The rows that one fit uses, and its model matrix and response on them.

use std::sync::Arc;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::compile::{NeededColumns, Role};
use super::spread::measure;
use super::survey::survey;
use super::{Frame, Frozen, Matrix, Study, Variable, VariableSpec};
use crate::diagnostic::{Error, Note, Result, counted, nearest, quoted, shell_quoted, some_of};
use crate::numeric::Layout;
use crate::numeric::vector::{any, combine, map};
use crate::table::{Batch, Schema, Table};

#[derive(Debug, Clone)]
pub struct Response {
    pub variable: Arc<Variable>,
    pub frozen: Frozen,
    /// Subtracted from the response in every block.
    pub centre: f64,
    /// How many times that enlarges its rounding error, as a share of it.
    pub magnification: f64,
}

impl Response {
    pub fn fill(&self, batch: &Batch, out: &mut [f64]) {
        let centre = self.centre;
        if let Some(column) = self.variable.plain_column() {
            return combine(out, batch.column(column), move |_, value| value - centre);
        }
        self.variable.evaluate(&self.frozen, batch, out);
        map(out, move |value| value - centre);
    }

    pub fn restore(spec: &VariableSpec, centre: f64, inputs: &mut NeededColumns, schema: &Schema) -> Result<Self> {
        let (variable, frozen) = Variable::restore(spec, inputs, schema, Role::Response)?;
        Ok(Self { variable: Arc::new(variable), frozen, centre, magnification: 1.0 })
    }
}

pub struct Sample<'a> {
    pub study: &'a Study,
    pub table: Table,
    pub matrix: Matrix,
    pub response: Response,
    /// Rows left out for a missing value.
    pub dropped: usize,
    pub notes: Vec<Note>,
}

#[derive(Default)]
pub struct Omissions {
    incomplete: usize,
    by_column: Vec<usize>,
    weightless: usize,
}

impl Omissions {
    fn merge(&mut self, other: Self) {
        self.by_column.resize(self.by_column.len().max(other.by_column.len()), 0);
        self.by_column.iter_mut().zip(other.by_column).for_each(|(all, some)| *all += some);
        self.incomplete += other.incomplete;
        self.weightless += other.weightless;
    }

    /// Rejects the rows that `keep` still holds and that miss a value in one of `columns`, each with its place.
    fn drop_missing<'a>(&mut self, columns: impl Iterator<Item = (usize, &'a [f64])>, keep: &mut [bool]) {
        let mut complete = Vec::new();
        for (column, values) in columns.filter(|(_, values)| any(values, f64::is_nan)) {
            complete.resize(keep.len(), true);
            self.by_column.resize(self.by_column.len().max(column + 1), 0);
            let mut missing = 0;
            crate::numeric::vectorized!(
                for ((value, &keep), complete) in values.iter().zip(&*keep).zip(&mut complete) {
                    missing += usize::from(keep & value.is_nan());
                    *complete &= !value.is_nan();
                }
            );
            self.by_column[column] += missing;
        }
        for (keep, complete) in keep.iter_mut().zip(complete) {
            self.incomplete += usize::from(*keep & !complete);
            *keep &= complete;
        }
    }

    fn notes(&self, schema: &Schema) -> Vec<Note> {
        let mut counts: Vec<_> = schema
            .columns
            .iter()
            .zip(&self.by_column)
            .filter(|(_, count)| **count > 0)
            .map(|(column, count)| (&column.name, count))
            .collect();
        counts.dedup();
        let columns = some_of(counts.iter().map(|(name, count)| format!("{count} in {name}")), 6);
        let incomplete = format!("Left out {} with missing values: {columns}.", counted(self.incomplete, "row"));
        let weightless = format!("Left out {} with zero weight.", counted(self.weightless, "row"));
        let notes = [
            (self.incomplete, Note::new("missing_values", incomplete)),
            (self.weightless, Note::new("zero_weights", weightless)),
        ];
        notes.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note).collect()
    }
}

impl Study {
    /// Rejects the rows that `--where` rules out, and those that belong to no group.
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
            keep.iter_mut().zip(&*values).for_each(|(keep, &value)| *keep &= value != 0.0);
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
        omissions.drop_missing(self.by.iter().map(|&column| (column, batch.column(column))), keep);
        Ok(())
    }

    /// Rejects the rows that miss a value or have no weight. All are judged, even if one is an error.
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
        omissions.drop_missing(of_model.chain(undecided.iter().map(|(column, values)| (*column, &values[..]))), keep);
        let Some(weights) = &self.weights else { return Ok(()) };
        weights.roots(batch, roots);
        let mut refused = None;
        if any(roots, |root| !(root > 0.0 && root < f64::INFINITY)) {
            for (row, keep) in keep.iter_mut().enumerate().filter(|(_, keep)| **keep) {
                if !(0.0..f64::INFINITY).contains(&roots[row]) {
                    refused.get_or_insert(row);
                }
                *keep = roots[row] > 0.0;
                omissions.weightless += usize::from(!*keep);
            }
        }
        refused.map_or(Ok(()), |row| Err(weights.refusal(batch, schema, row)))
    }

    /// For each column that only `--where` uses and that has gaps: NaN in the rows where a gap leaves the condition undecided.
    fn undecided_cells(&self, batch: &Batch) -> Vec<(usize, Vec<f64>)> {
        let columns: Vec<_> =
            self.filter_columns.iter().copied().filter(|&column| any(batch.column(column), f64::is_nan)).collect();
        let Some(filter) = self.filter.as_ref().filter(|_| !columns.is_empty()) else { return Vec::new() };
        let mut verdicts = vec![0.0; batch.rows()];
        filter.evaluate(batch, &[], &mut verdicts);
        let cells = |column: usize| {
            let mut cells = verdicts.clone();
            combine(&mut cells, batch.column(column), |verdict, value| if value.is_nan() { verdict } else { 0.0 });
            (column, cells)
        };
        columns.into_iter().map(cells).collect()
    }

    fn thin(
        &self,
        table: &Table,
        judge: impl Fn(&Self, &mut Omissions, &mut Vec<f64>, &Batch, &mut [bool]) -> Result<()> + Sync,
    ) -> Result<(Table, Omissions)> {
        let mut all = Omissions::default();
        let judge = |omissions: &mut Omissions, values: &mut Vec<f64>, batch: &Batch, verdicts: &mut Vec<bool>| {
            let start = verdicts.len();
            verdicts.resize(start + batch.rows(), true);
            judge(self, omissions, values, batch, &mut verdicts[start..])
        };
        Ok((table.retain(judge, |some| all.merge(some))?, all))
    }

    /// The rows that the question is about, and notes on the whole input.
    pub fn wanted_rows(&self) -> Result<(Table, Vec<Note>)> {
        let schema = &self.table.schema;
        if self.table.rows() == 0 {
            let left_out: String =
                self.notes.iter().map(|note| format!(". {}", note.message.trim_end_matches('.'))).collect();
            return Err(Error::data(format!("{} has a header but no rows{left_out}", some_of(&schema.sources, 3))));
        }
        if self.filter.is_none() && self.by.iter().all(|&column| !schema.columns[column].has_missing) {
            return Ok((self.table.clone(), self.notes.clone()));
        }
        let (table, omissions) = self.thin(&self.table, Self::judge_wanted)?;
        let mut notes = [self.notes.clone(), omissions.notes(schema)].concat();
        let Some(filter) = &self.filter else { return Ok((table, notes)) };
        let absent = filter
            .labels()
            .filter(|&(column, label)| !schema.columns[column].labels.iter().any(|known| known == label));
        let absent = absent.map(|(column, label)| {
            let (name, labels) = (&schema.columns[column].name, &schema.columns[column].labels);
            let near = nearest(label, labels.iter().map(String::as_str));
            let known = some_of(
                if near.is_empty() {
                    labels.iter().map(|label| quoted(label)).collect::<Vec<_>>()
                } else {
                    near.iter().map(|label| quoted(label)).collect()
                },
                6,
            );
            Note::new("absent_label", format!("No row has {} in {name}, which holds {known}.", quoted(label)))
        });
        let absent: Vec<_> = absent.collect();
        if table.rows() == 0 {
            let error = Error::data(format!("no rows are left by --where {}", shell_quoted(&filter.node)));
            return Err(absent.into_iter().fold(error, |error, note| error.help(note.message)));
        }
        notes.extend(absent);
        Ok((table, notes))
    }

    /// `table` is the wanted rows, or one group of them.
    pub fn sample(&self, table: &Table) -> Result<Sample<'_>> {
        let schema = &table.schema;
        let is_whole = self.weights.is_none() && schema.columns.iter().all(|column| !column.has_missing);
        let (table, omissions) =
            if is_whole { (table.clone(), Omissions::default()) } else { self.thin(table, Self::judge_usable)? };
        let mut notes = if is_whole { Vec::new() } else { omissions.notes(schema) };
        if table.rows() == 0 {
            let reasons: Vec<_> = notes.iter().map(|note| note.message.as_str()).collect();
            return Err(Error::data(format!("no rows are left to fit. {}", reasons.join(" ")))
                .help("csvreg columns FILE shows what each column holds"));
        }
        let frozen = survey(std::slice::from_ref(&*self.response), &table, &|_, _| {})?.remove(0);
        let mut response = Response { variable: self.response.clone(), frozen, centre: 0.0, magnification: 1.0 };
        let mut matrix = Matrix::uncentred(&self.mean, &table, &|_, _| {})?;
        let (rows, columns) = (table.rows(), matrix.layout.columns());
        if columns == 0 {
            return Err(Error::data("the model has no columns").help("add a term, or keep the intercept: y ~ 1"));
        }
        if columns > rows {
            return Err(matrix.too_wide(format!(
                "the model has {} but only {}",
                counted(columns, "column"),
                counted(rows, "usable row")
            )));
        }
        let mut quantities = matrix.bases();
        // Only a model that spans the constant can give back what is taken off the response.
        quantities
            .extend(matrix.constant.is_some().then_some((&self.response.expression, &response.frozen.constants[..])));
        let spreads = measure(&quantities, &table, self.weights.as_deref(), &|_, _| {})?;
        let (of_bases, of_response) = spreads.split_at(matrix.factoring.bases.len());
        if let [spread] = of_response {
            response.centre = spread.centre;
            response.magnification += spread.magnification();
        }
        matrix.centre(of_bases);
        notes.extend(level_notes(&matrix, schema));
        notes.extend(code_notes(&matrix, schema));
        Ok(Sample { study: self, table, matrix, response, dropped: omissions.incomplete, notes })
    }
}

impl Sample<'_> {
    /// Fills `frame` with the shifted X and y of `batch`.
    pub fn fill(&self, batch: &Batch, frame: &mut Frame) {
        self.matrix.fill(batch, frame, 1);
        self.response.fill(batch, frame.block.response_mut());
    }

    pub fn layout(&self) -> &Layout {
        &self.matrix.layout
    }

    pub fn rows(&self) -> usize {
        self.table.rows()
    }
}

/// A predictor that is written like 00501 is more likely a code than an amount.
fn code_notes(matrix: &Matrix, schema: &Schema) -> Vec<Note> {
    let note = |variable: &Variable| {
        let example = schema.columns[variable.plain_column()?].zero_padded.as_ref()?;
        let name = &variable.expression.node;
        let message = format!(
            "{name} is fitted as a number, but is written like a code, as in {}. C({name}) fits it as categories.",
            quoted(example)
        );
        Some(Note::new("zero_padded", message))
    };
    matrix.variables.iter().filter_map(note).collect()
}

fn level_notes(matrix: &Matrix, schema: &Schema) -> Vec<Note> {
    let mut notes = Vec::new();
    for (index, (variable, frozen)) in
        matrix.variables.iter().zip(&matrix.frozen).enumerate().filter(|(_, (variable, _))| variable.is_category())
    {
        let labels: Vec<_> = frozen.levels.iter().map(|&place| variable.label_at(schema, place)).collect();
        if let [only] = labels[..]
            && matrix.contrasts_of(index).next().is_some()
        {
            let message =
                format!("{} is always {} in these rows, so it has no coefficient.", variable.label, quoted(only));
            notes.push(Note::new("single_level", message));
        }
        let mut first_like = HashMap::default();
        let alike = labels.iter().filter_map(|&label| {
            let first = *first_like
                .entry(label.nfkc().collect::<String>().trim_end_matches('.').to_lowercase())
                .or_insert(label);
            (first != label).then_some((first, label))
        });
        if let alike @ [_, ..] = &alike.collect::<Vec<_>>()[..] {
            let name = &variable.expression.node;
            let pairs =
                some_of(alike.iter().map(|(first, second)| format!("{} and {}", quoted(first), quoted(second))), 3);
            let differs_in_case = alike.iter().any(|(first, second)| first.to_lowercase() == second.to_lowercase());
            let remedy = if differs_in_case { format!(" lower({name}) ignores case.") } else { String::new() };
            let message = format!(
                "Levels of {name} that differ only in case, width or a closing period are kept apart: {pairs}.{remedy}"
            );
            notes.push(Note::new("similar_levels", message));
        }
    }
    notes
}
