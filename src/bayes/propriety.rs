//! Refuses models whose posterior is improper, before any time is spent sampling it.

use std::ops::Range;

use crate::design::{Frame, least_squares};
use crate::diagnostic::{Error, Result, counted};
use crate::fit::{Estimate, Loader, VarianceModel};
use crate::numeric::{Parameters, vector};
use crate::table::{Batch, Pass};

/// `needs_two_spare_rows` where sigma is constant and has a flat prior.
pub fn refuse_exact_fit(estimate: &Estimate, needs_two_spare_rows: bool) -> Result<()> {
    let cause = if estimate.is_perfect() {
        "the model fits every row exactly"
    } else if needs_two_spare_rows && estimate.df_resid() < 2 {
        "there is only one more row than there are coefficients"
    } else {
        return Ok(());
    };
    Err(Error::data(cause).help("use fewer terms or more rows"))
}

/// The error describes the first column that is cut. `names` are those of the columns.
pub fn refuse_collinear(parameters: &Parameters, names: &[String]) -> Result<()> {
    let Some(cut) = parameters.cuts().first() else { return Ok(()) };
    Err(Error::data(cut.describe(names)).help(format!("leave {} out", names[cut.column])))
}

/// Rows that have a variance of their own and that the mean can fit exactly leave that variance free to
/// run to zero, even where the likelihood has a local maximum.
pub fn refuse_exact_groups(estimate: &Estimate, model: &VarianceModel) -> Result<()> {
    for (label, columns) in model.matrix.terms() {
        let mut groups: Vec<_> =
            columns.clone().map(|column| Group { model, columns: column..column + 1, is_reference: false }).collect();
        if model.matrix.variables.iter().any(|variable| variable.is_category() && variable.node.label() == label) {
            groups.push(Group { model, columns, is_reference: true });
        }
        for group in groups {
            if let Some(rows) = group.exact_rows(estimate)? {
                let cause = format!(
                    "{label} gives {} a variance of their own, and the mean can fit them exactly",
                    counted(rows, "row")
                );
                return Err(Error::data(format!("the posterior is improper: {cause}"))
                    .help(format!("leave {label} out of --variance, or give its coefficients a --prior")));
            }
        }
    }
    Ok(())
}

/// The rows in which some columns of a variance model are not zero, or for a reference level those where they are.
struct Group<'a> {
    model: &'a VarianceModel,
    columns: Range<usize>,
    is_reference: bool,
}

impl Group<'_> {
    /// Writes 1 for each row of the group, and 0 for the others. `frame` is scratch space.
    fn mark(&self, batch: &Batch, frame: &mut Frame, marks: &mut Vec<f64>) {
        let layout = &self.model.matrix.layout;
        let mut picks = vec![0.0; layout.columns()];
        picks[self.columns.clone()].fill(1.0);
        self.model.matrix.fill(batch, frame, 0);
        frame.block.combine(layout, &picks, 0.0, marks);
        vector::map(marks, |value| f64::from((value == 0.0) == self.is_reference));
    }

    /// How many rows it has, if it has some and the mean of `estimate` could pass through them all.
    fn exact_rows(&self, estimate: &Estimate) -> Result<Option<usize>> {
        let sample = &estimate.sample;
        let count = |count: &mut f64, (frame, marks): &mut (Frame, Vec<f64>), batch: &Batch| {
            self.mark(batch, frame, marks);
            *count += batch.frequencies().sum(marks);
            Ok(())
        };
        let rows =
            sample.table.reduce(Pass::named("checking groups"), || 0.0, count, |all, some| *all += some)? as usize;
        if !(1..=estimate.rank()).contains(&rows) {
            return Ok(None);
        }
        let alone = least_squares(
            &sample.table,
            sample.layout(),
            sample.response.magnification,
            |(loader, frame, marks): &mut (Loader, Frame, Vec<f64>), batch| {
                self.mark(batch, frame, marks);
                let x = &mut loader.rows(estimate.regression(), batch).mean.block;
                x.scale_rows(marks);
                x
            },
        )?;
        Ok((alone.rank() == rows).then_some(rows))
    }
}
