//! The effects after `|`: each row's levels, and the rows that are set aside because their levels fit them exactly.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use super::compile::NeededColumns;
use super::grouping::{Grouping, KeyBuffers, Levels};
use super::response::Response;
use crate::diagnostic::{Error, Result, quoted};
use crate::formula::{Node, Operator, Terms};
use crate::table::{Batch, Pass, Schema, Table};

const POINTER_TO_IV: &str = "effects are columns of labels, as in y ~ x | firm + year; for instruments write \
    csvreg iv 'y ~ x | endogenous ~ instruments'";

/// The effects that `part` of a formula lists. `terms` are the model's.
pub(super) fn compile_effects(part: &Node, terms: &Terms, inputs: &mut NeededColumns) -> Result<Vec<Grouping>> {
    let mut effects = Vec::<Grouping>::new();
    for effect in part.operands(&[Operator::Plus]) {
        let refuse = |problem: &str| effect.point(Error::usage(format!("{effect} {problem}"))).help(POINTER_TO_IV);
        if terms.spell_each().contains(&effect.to_string()) {
            return Err(refuse("is a term of the model, so it cannot also be absorbed"));
        }
        let parts = effect.operands(&[Operator::Colon, Operator::Power]);
        let grouping = Grouping::compile(parts, inputs)
            .map_err(|_| refuse("is not a column of labels, so it cannot be absorbed"))?;
        if effects.iter().all(|earlier| earlier.label() != grouping.label()) {
            effects.push(grouping);
        }
    }
    Ok(effects)
}

/// It is an error if a part of `effect` is a measurement.
pub(super) fn bind_effect(effect: Grouping, schema: &Schema) -> Result<Arc<Grouping>> {
    for part in &effect.parts {
        let Some(column) = part.expression.as_column() else { continue };
        let labels = &schema.columns[column].labels;
        let fraction = labels
            .iter()
            .find(|label| label.contains('.') && label.parse::<f64>().is_ok_and(|value| value.fract() != 0.0));
        if let Some(fraction) = fraction.filter(|_| labels.iter().all(|label| label.parse::<f64>().is_ok()))
            && part.node.to_string() == part.expression.node.to_string()
        {
            let name = &part.node;
            let message = format!("{name} holds measurements such as {}, so it cannot be absorbed", quoted(fraction));
            return Err(name
                .point(Error::data(message))
                .help(format!("{POINTER_TO_IV}; if they are codes, write C({name})")));
        }
    }
    effect.bind(schema)
}

/// One absorbed effect on some rows.
#[derive(Debug, Clone)]
pub struct Effect {
    pub levels: Levels,
    /// The rows at each level. One that is repeated counts twice, so that it is never alone.
    pub counts: Vec<u32>,
    /// Its place in the formula.
    pub place: usize,
}

impl Effect {
    /// How many levels have rows.
    pub fn occupied(&self) -> usize {
        self.counts.iter().filter(|&&count| count > 0).count()
    }
}

/// The effects of a sample, in which no level has just one row.
#[derive(Debug, Clone)]
pub struct Absorbed {
    /// The one with the most levels first.
    pub effects: Vec<Effect>,
    /// How many rows were left out for being alone at a level.
    pub singletons: usize,
    /// How many for being at a level whose responses all lie at one bound, which makes its effect infinite.
    pub separated: usize,
}

/// For each effect, the level of each of some rows.
#[derive(Default)]
pub struct RowLevels {
    pub of_effect: Vec<Vec<u32>>,
    buffers: KeyBuffers,
}

impl Absorbed {
    /// The effects on the rows of `table`, and the rows that are left once no level has just one. Given a response
    /// and its bounds, no level is left whose rows all lie at one of those. It is an error if no row is.
    pub(super) fn new(
        groupings: &[Arc<Grouping>],
        table: &Table,
        bounds: Option<(&Response, [f64; 2])>,
    ) -> Result<(Self, Table)> {
        let (mut absorbed, mut table) = Self::without_singletons(groupings, table)?;
        while let Some(rest) =
            bounds.map(|bounds| absorbed.without_bounded_levels(&table, bounds)).transpose()?.flatten()
        {
            let singletons = absorbed.singletons;
            let separated = absorbed.separated + (table.observations()? - rest.observations()?) as usize;
            (absorbed, table) = Self::without_singletons(groupings, &rest)?;
            absorbed.singletons += singletons;
            absorbed.separated = separated;
        }
        if table.rows() == 0 {
            return Err(Error::data("no rows are left: the absorbed effects fit every row exactly").help(
                "each level needs at least two rows whose responses differ, so absorb fewer effects, or coarser ones",
            ));
        }
        Ok((absorbed, table))
    }

    /// The rows of `table` at no level whose responses all lie at one of the `bounds`; `None` if that is all of them.
    fn without_bounded_levels(
        &self,
        table: &Table,
        (response, bounds): (&Response, [f64; 2]),
    ) -> Result<Option<Table>> {
        /// A bit for each bound that some row is not at.
        const OFF_BOTH: u8 = 0b11;
        let marks_of = |effect: &Effect| Vec::from_fn(effect.counts.len(), |_| AtomicU8::new(0));
        let marks: Vec<_> = self.effects.iter().map(marks_of).collect();
        let add = |(): &mut (), (rows, values): &mut (RowLevels, Vec<f64>), batch: &Batch| {
            self.fill(batch, rows);
            values.resize(batch.rows(), 0.0);
            response.fill(batch, values);
            for (marks, levels) in marks.iter().zip(&rows.of_effect) {
                for (&level, &value) in levels.iter().zip(&*values) {
                    // Reading first spares the threads from contending for levels that are settled.
                    if marks[level as usize].load(Relaxed) != OFF_BOTH {
                        marks[level as usize]
                            .fetch_or(u8::from(value != bounds[0]) | u8::from(value != bounds[1]) << 1, Relaxed);
                    }
                }
            }
            Ok(())
        };
        let columns: Vec<_> = self.columns().chain(response.columns()).collect();
        table.fold(Pass::named("checking levels").reading(&columns), || (), add, Ok)?;
        let is_bounded = |mark: &AtomicU8| ![0, OFF_BOTH].contains(&mark.load(Relaxed));
        let has_any = marks.iter().flatten().any(is_bounded);
        has_any.then(|| self.retain(table, |effect, level| !is_bounded(&marks[effect][level]))).transpose()
    }

    /// Whether the values that `evaluate` writes never vary within the levels of some effect.
    pub(super) fn holds_fixed(&self, table: &Table, evaluate: impl Fn(&Batch, &mut [f64]) + Sync) -> Result<bool> {
        let unseen = f64::NAN.to_bits();
        let of_effect =
            |effect: &Effect| (Vec::from_fn(effect.counts.len(), |_| AtomicU64::new(unseen)), AtomicBool::new(true));
        let firsts: Vec<_> = self.effects.iter().map(of_effect).collect();
        let add = |(): &mut (), (rows, values): &mut (RowLevels, Vec<f64>), batch: &Batch| {
            self.fill(batch, rows);
            values.resize(batch.rows(), 0.0);
            evaluate(batch, values);
            for ((firsts, is_fixed), levels) in
                firsts.iter().zip(&rows.of_effect).filter(|(effect, _)| effect.1.load(Relaxed))
            {
                let differs = |(&level, value): (&u32, &f64)| {
                    let first = firsts[level as usize].compare_exchange(unseen, value.to_bits(), Relaxed, Relaxed);
                    first.is_err_and(|first| f64::from_bits(first) != *value)
                };
                is_fixed.fetch_and(!levels.iter().zip(&*values).any(differs), Relaxed);
            }
            Ok(())
        };
        table.fold(Pass::named("checking levels"), || (), add, Ok)?;
        Ok(firsts.iter().any(|(_, is_fixed)| is_fixed.load(Relaxed)))
    }

    /// The columns that the effects are made from.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.effects.iter().flat_map(|effect| effect.levels.grouping.columns())
    }

    fn without_singletons(groupings: &[Arc<Grouping>], table: &Table) -> Result<(Self, Table)> {
        let effect = |(place, grouping)| {
            let levels = Levels::of(grouping, table)?;
            Ok(Effect { counts: vec![0; levels.count()], levels, place })
        };
        let effects = groupings.iter().enumerate().map(effect).collect::<Result<_>>()?;
        let mut absorbed = Self { effects, singletons: 0, separated: 0 };
        let mut counts: Vec<_> = absorbed.effects.iter().map(|effect| effect.counts.clone()).collect();
        absorbed.in_order(table, |of_effect| {
            for (counts, levels) in counts.iter_mut().zip(of_effect) {
                levels.iter().for_each(|&level| counts[level as usize] += 1);
            }
        })?;
        let mut table = table.clone();
        if counts.iter().flatten().any(|&count| count == 1) {
            absorbed.peel_singletons(&table, &mut counts)?;
            let rest = absorbed.retain(&table, |effect, level| counts[effect][level] > 0)?;
            absorbed.singletons = table.rows() - rest.rows();
            table = rest;
        }
        absorbed.effects.iter_mut().zip(counts).for_each(|(effect, counts)| effect.counts = counts);
        absorbed.effects.sort_by_cached_key(|effect| std::cmp::Reverse(effect.occupied()));
        Ok((absorbed, table))
    }

    pub fn fill(&self, batch: &Batch, out: &mut RowLevels) {
        out.of_effect.resize(self.effects.len(), Vec::new());
        for (effect, levels) in self.effects.iter().zip(&mut out.of_effect) {
            effect.levels.fill(batch, &mut out.buffers, levels);
        }
    }

    /// The rows of `batch` whose every level has rows in the sample.
    pub fn occupied_rows(&self, batch: &Batch) -> Vec<u32> {
        let mut rows = RowLevels::default();
        self.fill(batch, &mut rows);
        let is_occupied = |row: &u32| {
            let mut levels = self.effects.iter().zip(&rows.of_effect);
            levels.all(|(effect, levels)| {
                effect.counts.get(levels[*row as usize] as usize).is_some_and(|&count| count > 0)
            })
        };
        (0..batch.rows() as u32).filter(is_occupied).collect()
    }

    /// The rows of `table` whose every level `is_kept`, given the effect's place here and the level.
    fn retain(&self, table: &Table, is_kept: impl Fn(usize, usize) -> bool + Sync) -> Result<Table> {
        let judge = |(): &mut (), rows: &mut RowLevels, batch: &Batch, keep: &mut [bool]| {
            self.fill(batch, rows);
            for (effect, levels) in rows.of_effect.iter().enumerate() {
                keep.iter_mut().zip(levels).for_each(|(keep, &level)| *keep &= is_kept(effect, level as usize));
            }
            Ok(())
        };
        table.retain(judge, drop)
    }

    /// Shows `visit` each effect's levels for one stretch of rows after another, with a repeated row twice.
    fn in_order(&self, table: &Table, mut visit: impl FnMut(&[Vec<u32>]) + Send) -> Result<()> {
        let columns: Vec<_> = self.columns().collect();
        let add = |all: &mut Vec<Vec<u32>>, rows: &mut RowLevels, batch: &Batch| {
            self.fill(batch, rows);
            for (all, levels) in all.iter_mut().zip(&rows.of_effect) {
                all.extend_from_slice(levels);
                let counts = batch.frequencies().each().unwrap_or_default().iter();
                all.extend(counts.zip(levels).filter(|(count, _)| **count > 1.0).map(|(_, level)| level));
            }
            Ok(())
        };
        table.fold(
            Pass::named("counting levels").reading(&columns),
            || vec![Vec::new(); self.effects.len()],
            add,
            |all| {
                visit(&all);
                Ok(())
            },
        )
    }

    /// Takes each row that is alone at a level off `counts`, and then those that this leaves alone, and so on.
    ///
    /// Each level keeps the exclusive or of its rows' levels. With one row left, that is the row.
    fn peel_singletons(&self, table: &Table, counts: &mut [Vec<u32>]) -> Result<()> {
        let width = counts.len();
        let mut rows: Vec<_> = counts.iter().map(|counts| vec![0; counts.len() * width]).collect();
        self.in_order(table, |of_effect| {
            for (rows, levels) in rows.iter_mut().zip(of_effect) {
                for (other, others) in of_effect.iter().enumerate() {
                    levels
                        .iter()
                        .zip(others)
                        .for_each(|(&level, partner)| rows[level as usize * width + other] ^= partner);
                }
            }
        })?;
        let mut waiting = Vec::new();
        for (effect, counts) in counts.iter().enumerate() {
            waiting.extend((0..counts.len()).filter(|&level| counts[level] == 1).map(|level| (effect, level)));
        }
        while let Some((effect, level)) = waiting.pop() {
            if counts[effect][level] != 1 {
                continue;
            }
            let row: Vec<u32> = rows[effect][level * width..][..width].into();
            for (effect, level) in row.iter().map(|&level| level as usize).enumerate() {
                rows[effect][level * width..].iter_mut().zip(&row).for_each(|(sum, partner)| *sum ^= partner);
                counts[effect][level] -= 1;
                waiting.extend((counts[effect][level] == 1).then_some((effect, level)));
            }
        }
        Ok(())
    }
}
