//! Every input row with its fitted value, residual, weight and influence.

use super::rows::{RowFormat, RowWriter};
use super::{Groups, Predictor};
use crate::design::{Omissions, Study};
use crate::diagnostic::Result;
use crate::fit::Work;
use crate::inference::{Influence, Scale, Surface};
use crate::table::{Batch, Original};

const ADDED: [&str; 6] = ["fitted", "residual", "weight", "leverage", "student_residual", "cooks_distance"];

/// The added cells are empty in rows that were not fitted.
pub fn augment(
    study: &Study,
    groups: &Groups<(&Predictor, Scale)>,
    write: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<()> {
    let writer = RowWriter::new(study.archive.dialects(), &ADDED, RowFormat::Csv);
    let rows = |(work, part, own): &mut (Work, Batch, Influence), batch: &mut Batch, original: &Original| {
        let (mut is_fitted, mut added) = (vec![true; batch.rows()], vec![vec![f64::NAN; batch.rows()]; ADDED.len()]);
        study.judge_wanted(&mut Omissions::default(), &mut work.spare, batch, &mut is_fitted)?;
        // A row that made its group fail has no fit to find.
        let _ = study.judge_usable(&mut Omissions::default(), &mut work.spare, batch, &mut is_fitted);
        groups.split(
            batch,
            (0..batch.rows() as u32).filter(|&row| is_fitted[row as usize]),
            part,
            |(predictor, scale), batch, rows| {
                let Predictor { matrix, response, basis, coefficients, .. } = predictor;
                matrix.fill(batch, &mut work.x, 1);
                response.fill(batch, work.x.block.response_mut());
                predictor.weighting.fill_roots(&matrix.layout, batch, work);
                own.fill(
                    &Surface { layout: &matrix.layout, basis, coefficients, response_centre: response.centre },
                    *scale,
                    work,
                );
                for (place, &row) in rows.iter().enumerate() {
                    let root = work.roots.get(place).copied().unwrap_or(1.0);
                    let (leverage, standardized) = (own.leverages[place], own.standardized[place]);
                    let values = [
                        own.fitted[place],
                        own.residuals[place],
                        root * root * scale.robust_weight(own.weighted[place]),
                        leverage,
                        scale.studentize(standardized, batch.origin(place)),
                        scale.cooks_distance(standardized, leverage),
                    ];
                    added.iter_mut().zip(values).for_each(|(column, value)| column[row as usize] = value);
                }
                Ok(())
            },
        )?;
        writer.write(original, &[], &added)
    };
    write(writer.header())?;
    study.archive.replay(&study.table, rows, |bytes| write(&bytes))
}
