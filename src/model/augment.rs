//! Every input row with its fitted value, residual, weight and influence.

use super::Groups;
use super::rows::{RowFormat, RowWriter};
use crate::design::{Frame, Omissions, Shifted, Study};
use crate::diagnostic::Result;
use crate::inference::{Influence, ResidualScale, Surface};
use crate::source::Original;
use crate::table::Batch;

const ADDED: [&str; 6] = ["fitted", "residual", "weight", "leverage", "student_residual", "cooks_distance"];

/// A thread's buffers.
#[derive(Default)]
struct AugmentBuffers {
    shifted: Batch,
    group: Batch,
    frame: Frame,
    values: Vec<f64>,
    influence: Influence,
}

/// Gives `write` the CSV text of every row of `study`, which must have kept it. The added cells are empty in
/// rows that were not fitted.
pub fn augment(
    study: &Study,
    groups: &Groups<&(Surface, ResidualScale)>,
    write: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<()> {
    let writer = RowWriter::new(study.archive.dialects(), &ADDED, RowFormat::Csv);
    let augment_piece = |buffers: &mut AugmentBuffers, batch: &Batch, original: &Original| {
        let AugmentBuffers { shifted, group, frame, values, influence } = buffers;
        let batch = Shifted::applied(study.shifted.as_ref(), batch, shifted);
        let mut is_fitted = vec![true; batch.rows()];
        study.judge_wanted(&mut Omissions::default(), values, batch, &mut is_fitted)?;
        // A row that made its group fail has no fit to find.
        let _ = study.judge_usable(&mut Omissions::default(), values, batch, &mut is_fitted);
        let fitted_rows = (0..batch.rows() as u32).filter(|&row| is_fitted[row as usize]);
        let mut added = vec![vec![f64::NAN; batch.rows()]; ADDED.len()];
        groups.split(batch, fitted_rows, group, |_, (surface, scale), group, rows| {
            let regression = surface.regression();
            // Rows that the effects set aside have levels of which the fit knows nothing.
            let mut rows = rows.to_vec();
            if let Some(projection) = regression.projection {
                let kept = projection.absorbed.occupied_rows(group);
                rows = kept.iter().map(|&place| rows[place as usize]).collect();
                let all = std::mem::take(group);
                group.gather(&all, &kept);
            }
            regression.weighting.derive_fitted(regression.matrix, group, frame);
            influence.fill(surface, *scale, group);
            for (place, &row) in rows.iter().enumerate() {
                let figures = figures_of(influence, scale, group, place);
                for (column, figure) in added.iter_mut().zip(figures) {
                    column[row as usize] = figure;
                }
            }
            Ok(())
        })?;
        writer.write(original, &[], &added)
    };
    write(writer.header())?;
    study.archive.replay(&study.table, augment_piece, |bytes| write(&bytes))
}

/// In the order of [`ADDED`].
fn figures_of(influence: &Influence, scale: &ResidualScale, batch: &Batch, row: usize) -> [f64; 6] {
    let leverage = influence.leverages[row];
    let standardized = influence.standardized_at(row);
    [
        influence.fitted[row],
        influence.residuals[row],
        influence.roots[row].powi(2) * scale.robust_weight(influence.weighted[row]),
        leverage,
        scale.studentize(influence, row, batch.origin(row)),
        scale.cooks_distance(standardized, leverage),
    ]
}
