//! Refuses models whose posterior is improper, before any time is spent sampling it.

use crate::diagnostic::{Error, Result, counted};
use crate::fit::{Fit, VarianceModel, Work, least_squares};
use crate::numeric::{Parameters, vector};
use crate::table::{Batch, Sweep};

/// `needs_two_spare_rows` where sigma is constant and has a flat prior.
pub fn refuse_exact_fit(fit: &Fit, needs_two_spare_rows: bool) -> Result<()> {
    let cause = match () {
        () if fit.is_perfect() => "the model fits every row exactly",
        () if needs_two_spare_rows && fit.df_resid() < 2 => "there is only one more row than there are coefficients",
        () => return Ok(()),
    };
    Err(Error::data(cause).help("use fewer terms or more rows"))
}

pub fn refuse_collinear(parameters: &Parameters, names: &[String]) -> Result<()> {
    let Some(cut) = parameters.cuts().first() else { return Ok(()) };
    Err(Error::data(cut.describe(names)).help(format!("leave {} out", names[cut.column])))
}

/// Rows that have a variance of their own and that the mean can fit exactly leave that variance free to
/// run to zero, even where the likelihood has a local maximum.
pub fn refuse_exact_groups(fit: &Fit, model: &VarianceModel) -> Result<()> {
    let (sample, layout) = (fit.sample, &model.matrix.layout);
    let indicate = |batch: &mut Batch, work: &mut Work, columns: &std::ops::Range<usize>, is_reference: bool| {
        sample.fill(batch, &mut work.x);
        model.fill(sample.layout(), batch, work);
        let mut picks = vec![0.0; layout.columns()];
        picks[columns.clone()].fill(1.0);
        work.z.block.combine(layout, &picks, 0.0, &mut work.spare);
        vector::map(&mut work.spare, move |value| f64::from((value == 0.0) == is_reference));
    };
    for (label, columns) in model.matrix.terms() {
        for (group, is_reference) in
            columns.clone().map(|column| (column..column + 1, false)).chain([(columns.clone(), true)])
        {
            let count = |count: &mut f64, work: &mut Work, batch: &mut Batch| {
                indicate(batch, work, &group, is_reference);
                *count += work.spare.iter().sum::<f64>();
                Ok(())
            };
            let rows =
                sample.table.reduce(Sweep::named("checking groups"), || 0.0, count, |all, some| *all += some)? as usize;
            let is_own_group = !is_reference
                || model
                    .matrix
                    .variables
                    .iter()
                    .any(|variable| variable.is_category() && variable.node.label() == label);
            if !(1..=fit.solution.rank()).contains(&rows) || !is_own_group {
                continue;
            }
            let alone =
                least_squares(&sample.table, sample.layout(), sample.response.magnification, &|batch, work| {
                    indicate(batch, work, &group, is_reference);
                    work.x.block.scale_rows(&work.spare);
                    &work.x.block
                })?;
            if alone.rank() == rows {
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
