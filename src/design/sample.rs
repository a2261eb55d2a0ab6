//! The rows that one fit uses, and its model matrix and response on them.

use std::sync::Arc;

use super::counts::MOST_COUNTED;
use super::level_notes::{code_notes, level_notes};
use super::response::{Response, Support};
use super::spread::measure;
use super::{Absorbed, Instruments, Matrix, Ordered, Specification};
use crate::diagnostic::{Error, Note, Result, counted};
use crate::numeric::Layout;
use crate::table::Table;

/// A model on the rows that it is fitted to. There is at least one row and one column, and every value is finite.
#[derive(Clone)]
pub struct Sample {
    pub specification: Arc<Specification>,
    pub table: Table,
    pub matrix: Arc<Matrix>,
    pub response: Response,
    pub absorbed: Option<Arc<Absorbed>>,
    pub instruments: Option<Instruments>,
    /// With `--time` or `--panel`.
    pub ordered: Option<Arc<Ordered>>,
    /// The rows, each as often as its frequency says.
    pub observations: usize,
    /// Rows left out for a missing value.
    pub dropped: usize,
    /// On the rows that were left out, and on the levels of those that were not.
    pub notes: Vec<Note>,
}

fn observations(table: &Table) -> Result<usize> {
    let total = table.observations()?;
    if total > MOST_COUNTED {
        return Err(
            Error::data(format!("the frequencies add up to {total:e}, and the limit is 9e15")).help("use --weights")
        );
    }
    Ok(total as usize)
}

impl Sample {
    /// `table` has at least one row, and no missing values. `dropped` and `notes` tell of the others.
    pub(super) fn new(
        specification: Arc<Specification>,
        mut table: Table,
        dropped: usize,
        mut notes: Vec<Note>,
    ) -> Result<Self> {
        let mut bounded = None;
        if specification.support != Support::Real {
            bounded.insert(Response::new(&specification, &table)?).check(specification.support, &table)?;
        }
        let mut absorbed = None;
        if !specification.effects.is_empty() {
            let effects;
            let bounds = bounded.as_ref().map(|response| (response, specification.support.bounds()));
            (effects, table) = Absorbed::new(&specification.effects, &table, bounds)?;
            absorbed = Some(Arc::new(effects));
        }
        let mut response = bounded.map_or_else(|| Response::new(&specification, &table), Ok)?;
        let mut matrix = Matrix::uncentred(&specification.mean, &table)?;
        let columns = matrix.layout.columns();
        if columns == 0 && absorbed.is_none() {
            return Err(Error::data("the model has no columns").help("add a term, or keep the intercept: y ~ 1"));
        }
        let observations = observations(&table)?;
        if columns > observations {
            let rows = counted(observations, "usable row");
            return Err(matrix.too_wide(format!("the model has {} but only {rows}", counted(columns, "column"))));
        }

        let weights = specification.weights.as_deref();
        let joint = specification.instrumented.as_ref().map(|(side, _)| Matrix::uncentred(side, &table)).transpose()?;
        let widest = joint.as_ref().unwrap_or(&matrix);
        let mut quantities = widest.bases();
        // Only a model that spans the constant can give back what is taken off the response.
        let is_plain = specification.support == Support::Real && !matrix.has_offset();
        if is_plain && (matrix.constant.is_some() || absorbed.is_some()) {
            quantities.push((&response.variable.expression, &response.frozen.constants));
        }
        let mut spreads = measure(&quantities, &table, weights)?;
        if let Some(spread) = spreads.get(widest.factoring.bases.len()) {
            response.centre = spread.centre;
            response.magnification += spread.magnification();
        }
        spreads.truncate(widest.factoring.bases.len());
        let instruments = joint.zip(specification.instrumented.as_ref()).map(|(joint, &(_, exogenous))| {
            let first = matrix.terms().nth(exogenous).map_or(columns, |(_, columns)| columns.start);
            Instruments::new(joint, first..columns, &mut spreads)
        });
        // Projecting a column fills it in, so none is held as one entry a row.
        if absorbed.is_some() || instruments.is_some() {
            matrix.store(|_, _| false);
        }
        spreads.truncate(matrix.factoring.bases.len());
        match instruments {
            // Its columns must come out as they do among the instruments.
            Some(_) => matrix.centre_by_form(&spreads),
            None => matrix.centre(&spreads, &table),
        }

        notes.extend(level_notes(&matrix, &table.schema));
        notes.extend(code_notes(&matrix, &table.schema));
        let ordered = specification.clock.order(&table)?.map(Arc::new);
        Ok(Self {
            specification,
            table,
            matrix: Arc::new(matrix),
            response,
            absorbed,
            instruments,
            ordered,
            observations,
            dropped,
            notes,
        })
    }

    /// The same model on some of its rows.
    pub fn on_rows(&self, table: Table) -> Result<Self> {
        Self::new(self.specification.clone(), table, self.dropped, Vec::new())
    }

    /// The same rows, response and offsets, with a constant as the only column.
    pub fn intercept_only(&self) -> Result<Self> {
        let terms = self.specification.variance_side(self.specification.mean.terms.null_model())?;
        let matrix = Matrix::build(&terms, &self.table)?;
        Ok(Self { matrix: Arc::new(matrix), absorbed: None, instruments: None, ..self.clone() })
    }

    /// The columns of the table that its terms, effects, response and weights are made from.
    pub fn columns(&self) -> Vec<usize> {
        let mut columns = self.matrix.input_columns();
        columns.extend(self.response.columns());
        columns.extend(self.absorbed.iter().flat_map(|absorbed| absorbed.columns()));
        columns.extend(self.specification.weights.iter().flat_map(|weights| weights.expression.columns()));
        columns
    }

    pub fn layout(&self) -> &Layout {
        &self.matrix.layout
    }

    /// The label of each column of the model matrix.
    pub fn labels(&self) -> Vec<String> {
        self.matrix.labels(&self.table.schema)
    }
}
