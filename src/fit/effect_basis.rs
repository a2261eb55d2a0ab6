//! Orthonormal coordinates for the absorbed levels themselves, which leverages need.

use std::sync::Arc;

use super::{Estimate, Loader, Roots};
use crate::design::{Absorbed, RowLevels, least_squares};
use crate::diagnostic::{Error, Result};
use crate::numeric::vector::{self, uniform};
use crate::numeric::{Basis, Block, Layout, Slot};
use crate::table::Batch;

/// The effects after the longest are factored as a dense matrix. This limits their levels, and the work, which is
/// their square for each level of the longest.
const MOST_OTHER_LEVELS: usize = 1000;
const MOST_WORK: usize = 4_000_000_000;

/// The basis of a column for each level.
#[derive(Clone)]
pub struct EffectBasis {
    absorbed: Arc<Absorbed>,
    /// For each effect, the place of each level among its columns; `None` if it needs none.
    places: Vec<Vec<Option<u32>>>,
    layout: Layout,
    pub basis: Basis,
}

/// A thread's buffers.
#[derive(Default)]
pub struct EffectBuffers {
    levels: RowLevels,
    columns: Block,
    coordinates: Block,
}

impl EffectBasis {
    /// `None` if `estimate` absorbs nothing. It is an error if its effects are too many to factor.
    pub fn of(estimate: &Estimate) -> Result<Option<Self>> {
        let Some(absorbed) = &estimate.sample.absorbed else { return Ok(None) };
        let mut layout = Layout::default();
        let mut places = Vec::new();
        for (index, effect) in absorbed.effects.iter().enumerate() {
            // The first effect spans the constant, so the others can each spare a level.
            let occupied = (0..effect.counts.len()).filter(|&level| effect.counts[level] > 0).skip(index.min(1));
            let mut of_effect = vec![None; effect.counts.len()];
            occupied.zip(0..).for_each(|(level, place)| of_effect[level] = Some(place));
            let start = layout.columns();
            layout.slots.push(start..start + of_effect.iter().flatten().count().max(1));
            places.push(of_effect);
        }
        let others = layout.columns() - layout.slots[0].len();
        if others > MOST_OTHER_LEVELS || layout.slots[0].len() * others * others > MOST_WORK {
            return Err(Error::data(format!("these errors need each row's leverage, and the effects after the longest have too many levels for that: {others}"))
                .help("use --cov hc1, or --cluster alone"));
        }
        let mut found = Self { absorbed: absorbed.clone(), places, layout, basis: estimate.solution.basis.clone() };
        let solution = least_squares(
            &estimate.sample.table,
            &found.layout,
            1.0,
            |(loader, buffers): &mut (Loader, EffectBuffers), batch| {
                found.fill(batch, loader.rows(estimate.regression(), batch).roots, buffers);
                // Only the factors are wanted, and they come quicker for a response that the levels do not fit.
                vector::combine(buffers.columns.response_mut(), batch.origins(), |_, origin| uniform(origin));
                &buffers.columns
            },
        )?;
        found.basis = solution.basis;
        Ok(Some(found))
    }

    fn fill(&self, batch: &Batch, roots: Roots, buffers: &mut EffectBuffers) {
        self.absorbed.fill(batch, &mut buffers.levels);
        buffers.columns.dense.reshape(batch.rows(), 1);
        buffers.columns.slots.resize_with(self.places.len(), Slot::default);
        for ((slot, places), levels) in
            buffers.columns.slots.iter_mut().zip(&self.places).zip(&buffers.levels.of_effect)
        {
            let places = || levels.iter().map(|&level| places[level as usize]);
            slot.index = places().map(Option::unwrap_or_default).collect();
            slot.value = places().map(|place| f64::from(place.is_some())).collect();
            roots.weight(&mut slot.value);
        }
    }

    /// The weighted rows of `batch` in these coordinates, which are orthogonal to those of the projected columns.
    pub fn transform<'a>(&self, batch: &Batch, roots: Roots, buffers: &'a mut EffectBuffers) -> &'a Block {
        self.fill(batch, roots, buffers);
        self.basis.transform(&self.layout, &buffers.columns, &mut buffers.coordinates);
        &buffers.coordinates
    }

    /// Adds what the effects give to the `leverages` of the rows of `batch`.
    pub fn add_leverages(&self, batch: &Batch, roots: Roots, buffers: &mut EffectBuffers, leverages: &mut [f64]) {
        let mut squares = Vec::new();
        self.transform(batch, roots, buffers).row_squares(&mut squares);
        vector::add_scaled(leverages, 1.0, &squares);
    }
}
