//! The lags of the rows to predict, from a first reading of them all.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::LoadedModel;
use crate::design::{Gathered, Shifted};
use crate::diagnostic::Result;
use crate::runtime::Runtime;
use crate::source::{Expected, Inputs, Original, find_column, label};
use crate::table::Batch;

/// `None` if the model has no lags. `open` starts a reading of the rows.
pub fn shifted<'a>(
    model: &LoadedModel,
    expected: Expected,
    runtime: &Runtime,
    open: impl FnOnce() -> Result<Inputs<'a>>,
) -> Result<Option<Shifted>> {
    let Some((clock, steps)) = &model.clock else { return Ok(None) };
    let schema = expected.schema;
    let by = &model.groups.columns;
    let needed = clock.needed_to_shift(by, &model.input_columns().into_iter().collect::<Vec<_>>(), schema);
    let gather = |(): &mut (), batch: &Batch, original: &Original| {
        let mut rows = Gathered::of(batch, &needed, clock.panel);
        // The model keeps no names of units, and new rows may have their own.
        if let Some(panel) = clock.panel {
            let place = find_column(original.dialect, &schema.columns[panel].name)?;
            for (row, unit) in rows.units.iter_mut().enumerate() {
                let name = label(&String::from_utf8_lossy(&original.cell(row, place)));
                *unit = unit.map(|_| FixedState::default().hash_one(name));
            }
        }
        Ok(rows)
    };
    let mut all = Gathered::default();
    open()?.stream(expected, runtime, gather, |rows| {
        all.append(rows);
        Ok(())
    })?;
    clock.shift(all, by, steps, schema).map(Some)
}
