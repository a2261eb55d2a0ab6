//! A division of the rows by the labels of one or more columns, such as an absorbed effect or a cluster.

use std::sync::Arc;

use foldhash::HashMap;

use super::Variable;
use super::compile::NeededColumns;
use crate::diagnostic::{Error, Result};
use crate::formula::Node;
use crate::numeric::vector;
use crate::table::{Batch, Pass, Schema, Table};

/// A key must be a whole number that a double holds.
const MOST_KEYS: f64 = (1_u64 << 53) as f64;
/// Keys number the levels themselves unless there are more than so many possible keys for each row.
const MOST_KEYS_PER_ROW: f64 = 2.0;

/// Rows are at one level if they have the same label in each part.
#[derive(Debug, Clone)]
pub struct Grouping {
    pub parts: Vec<Variable>,
    /// For each part, how many values it can have: its labels, and any other. Known once it is bound.
    radices: Vec<f64>,
}

impl Grouping {
    /// Adds the columns that `parts` name to `inputs`.
    pub fn compile<'a>(parts: impl IntoIterator<Item = &'a Node>, inputs: &mut NeededColumns) -> Result<Self> {
        let parts = parts.into_iter().map(|node| Variable::compile_labels(node, inputs)).collect::<Result<_>>()?;
        Ok(Self { parts, radices: Vec::new() })
    }

    pub fn bind(mut self, schema: &Schema) -> Result<Arc<Self>> {
        self.parts.iter_mut().try_for_each(|part| part.bind(schema))?;
        self.radices = self.parts.iter().map(|part| part.label_count(schema) as f64 + 1.0).collect();
        if self.possible_keys() > MOST_KEYS {
            return Err(Error::data(format!("{} combines too many labels", self.label())).help("combine fewer columns"));
        }
        Ok(Arc::new(self))
    }

    /// "state:year"
    pub fn label(&self) -> String {
        self.parts.iter().map(|part| part.expression.node.label()).collect::<Vec<_>>().join(":")
    }

    /// The levels at which rows share both this and `other`.
    pub fn crossed_with(&self, other: &Self, schema: &Schema) -> Result<Arc<Self>> {
        Self { parts: [&self.parts[..], &other.parts].concat(), radices: Vec::new() }.bind(schema)
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(|part| part.expression.columns())
    }

    /// Runs `work` on the rows of each level, and gives the outcomes to `merge` in order. They have no derived columns.
    pub fn each_level<Outcome: Send>(
        &self,
        table: &Table,
        work: impl Fn(&Table) -> Outcome + Sync,
        merge: impl FnMut(Outcome) -> Result<()> + Send,
    ) -> Result<()> {
        let column = |part: &Variable| {
            part.expression.as_column().ok_or_else(|| {
                part.node
                    .point(Error::usage("these errors need the clusters as columns of the file"))
                    .help("use --cluster without --cov")
            })
        };
        table.each_group(&self.parts.iter().map(column).collect::<Result<Vec<_>>>()?, |_, rows| work(rows), merge)
    }

    fn possible_keys(&self) -> f64 {
        self.radices.iter().product()
    }

    /// The key of the level with these `places` among the labels of each part.
    pub fn key_of(&self, places: impl IntoIterator<Item = usize>) -> u64 {
        places.into_iter().zip(&self.radices).fold(0, |key, (place, &radix)| key * radix as u64 + place as u64)
    }

    /// The label of each part at the level of `key`.
    pub fn labels_at<'a>(&self, mut key: u64, schema: &'a Schema) -> Vec<&'a str> {
        let mut labels = Vec::new();
        for (part, &radix) in self.parts.iter().zip(&self.radices).rev() {
            labels.push(part.label_at(schema, (key % radix as u64) as usize));
            key /= radix as u64;
        }
        labels.reverse();
        labels
    }

    fn keys<'a>(&self, batch: &Batch, buffers: &'a mut KeyBuffers) -> &'a [f64] {
        let KeyBuffers { keys, places } = buffers;
        keys.resize(batch.rows(), 0.0);
        self.parts[0].expression.evaluate(batch, &[], keys);
        for (part, &radix) in self.parts.iter().zip(&self.radices).skip(1) {
            places.resize(batch.rows(), 0.0);
            part.expression.evaluate(batch, &[], places);
            vector::combine(keys, places, move |key, place| key * radix + place);
        }
        keys
    }
}

/// A thread's buffers.
#[derive(Default)]
pub struct KeyBuffers {
    keys: Vec<f64>,
    places: Vec<f64>,
}

/// Numbers the levels of a grouping from zero. Some numbers may have no rows.
#[derive(Debug, Clone)]
pub struct Levels {
    pub grouping: Arc<Grouping>,
    /// `None` if each key is its own number.
    numbers: Option<HashMap<u64, u32>>,
}

impl Levels {
    /// The number of a level that was not among the rows.
    pub const UNKNOWN: u32 = u32::MAX;

    /// For the rows of `table`, which miss none of its labels. There are at most about twice as many numbers as rows.
    pub fn of(grouping: &Arc<Grouping>, table: &Table) -> Result<Self> {
        if grouping.possible_keys() <= MOST_KEYS_PER_ROW * table.rows() as f64 {
            return Ok(Self { grouping: grouping.clone(), numbers: None });
        }
        let mut numbers = HashMap::default();
        let columns: Vec<_> = grouping.columns().collect();
        let add = |keys: &mut Vec<f64>, buffers: &mut KeyBuffers, batch: &Batch| {
            keys.extend_from_slice(grouping.keys(batch, buffers));
            Ok(())
        };
        table.fold(Pass::named("numbering levels").reading(&columns), Vec::new, add, |keys| {
            for key in keys {
                let next = numbers.len() as u32;
                numbers.entry(key as u64).or_insert(next);
            }
            Ok(())
        })?;
        Ok(Self { grouping: grouping.clone(), numbers: Some(numbers) })
    }

    /// Just the levels of `keys`, which are distinct, numbered in their order.
    pub fn listed(grouping: Arc<Grouping>, keys: impl Iterator<Item = u64>) -> Self {
        Self { grouping, numbers: Some(keys.zip(0..).collect()) }
    }

    /// One more than the largest number.
    pub fn count(&self) -> usize {
        self.numbers.as_ref().map_or(self.grouping.possible_keys() as usize, HashMap::len)
    }

    /// The key of each number.
    pub fn keys(&self) -> Vec<u64> {
        let mut keys: Vec<_> = (0..self.count() as u64).collect();
        self.numbers.iter().flatten().for_each(|(&key, &number)| keys[number as usize] = key);
        keys
    }

    /// Makes `out` the number of each row's level.
    pub fn fill(&self, batch: &Batch, buffers: &mut KeyBuffers, out: &mut Vec<u32>) {
        let keys = self.grouping.keys(batch, buffers);
        out.resize(keys.len(), 0);
        match &self.numbers {
            None => crate::numeric::vectorized!(for (number, key) in out.iter_mut().zip(keys) {
                *number = (key + vector::ROUNDER).to_bits() as u32;
            }),
            Some(numbers) => {
                for (number, &key) in out.iter_mut().zip(keys) {
                    *number = numbers.get(&(key as u64)).copied().unwrap_or(Self::UNKNOWN);
                }
            }
        }
    }
}
