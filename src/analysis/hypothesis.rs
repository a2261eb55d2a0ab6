//! `--hypothesis`.

use super::summary::coefficient;
use crate::design::Matrix;
use crate::diagnostic::Result;
use crate::fit::Fit;
use crate::formula::{Restriction, parse_restrictions};
use crate::inference::{Uncertainty, test_restrictions};
use crate::numeric::distributions::{f_tail, t_multiplier};
use crate::report::{Hypothesis, Tested};

/// A whole term stands for those of its columns that `is_kept`.
pub fn restrictions(
    text: &str,
    matrix: &Matrix,
    labels: &[String],
    is_kept: impl Fn(usize) -> bool,
) -> Result<Vec<Restriction>> {
    let terms: Vec<_> =
        matrix.terms().map(|(label, columns)| (label, columns.filter(|&column| is_kept(column)).collect())).collect();
    parse_restrictions(text, labels, &terms)
}

pub fn test(text: &str, fit: &Fit, errors: &Uncertainty, labels: &[String], level: f64) -> Result<Hypothesis> {
    let restrictions = restrictions(text, &fit.sample.matrix, labels, |column| fit.solution.keeps(column))?;
    let wald = test_restrictions(fit, errors, &restrictions)?;
    let (df_num, multiplier) = (restrictions.len(), t_multiplier(level, errors.df));
    let tested = |(own, (estimate, error)): (Restriction, (f64, f64))| Tested {
        coefficient: coefficient(own.text, (estimate, error), own.value, errors.df, multiplier),
        value: own.value,
    };
    Ok(Hypothesis {
        f: wald.f,
        df_num,
        df_den: errors.df,
        p_value: f_tail(wald.f, df_num as f64, errors.df),
        restrictions: restrictions.into_iter().zip(wald.estimates).map(tested).collect(),
    })
}
