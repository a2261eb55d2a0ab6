//! Small tables for tests.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Column, Doubts, Kind, Mode, Origin, Packer, Schema, Table};
use crate::runtime::{Progress, Runtime, StoreWriter};

impl Table {
    /// Columns of numbers, each with its name.
    pub fn of_numbers(columns: &[(&str, &[f64])]) -> Self {
        let column = |&(name, values): &(&str, &[f64])| {
            (Column::new(name.to_owned(), Mode::Detect, Kind::Number, Vec::new()), values.to_vec())
        };
        Self::of_columns(columns.iter().map(column).collect())
    }

    /// Columns written as their cells with spaces between, each with its name and how to read it.
    /// One that is not all numbers holds labels.
    pub fn of_cells<'a>(columns: impl IntoIterator<Item = (&'a str, Mode, &'a str)>) -> Self {
        let column = |(name, mode, cells): (&str, Mode, &str)| {
            if let (Mode::Detect, Ok(numbers)) = (mode, cells.split_whitespace().map(str::parse).collect()) {
                return (Column::new(name.to_owned(), mode, Kind::Number, Vec::new()), numbers);
            }
            let labels: Vec<_> = BTreeSet::from_iter(cells.split_whitespace().map(str::to_owned)).into_iter().collect();
            let places = cells
                .split_whitespace()
                .map(|cell| labels.partition_point(|label| label.as_str() < cell) as f64)
                .collect();
            (Column::new(name.to_owned(), mode, Kind::Text, labels), places)
        };
        Self::of_columns(columns.into_iter().map(column).collect())
    }

    fn of_columns(columns: Vec<(Column, Vec<f64>)>) -> Self {
        let runtime = Runtime::new(Some(1), None, Progress::hidden());
        let mut packer = Packer::default();
        packer.start(columns[0].1.len(), 0);
        for (_, values) in &columns {
            packer.push_numbers(values, 0, Doubts::None);
        }
        packer.push_counting(Origin::new(0, 1));
        let chunk = packer.store(&runtime.store(), &mut StoreWriter::default()).unwrap();
        let schema = Schema::new(columns.into_iter().map(|column| column.0).collect(), vec!["test".to_owned()]);
        Self::new(Arc::new(schema), runtime, vec![chunk])
    }
}
