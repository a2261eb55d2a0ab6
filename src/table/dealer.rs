//! Deals the rows of one batch into buckets, by their labels in one column.

use std::ops::Range;

use super::{Batch, Doubts, Packer, Schema, Table};

const MOST_BUCKETS: usize = 128;
/// So many take too little memory to be worth packing.
const FEW_CELLS: usize = 1 << 19;

/// Which labels go to which bucket.
pub struct Deal {
    column: usize,
    labels: Range<usize>,
    labels_per_bucket: usize,
    bucket_of_label: Vec<u8>,
    is_worth_packing: bool,
}

impl Deal {
    /// For a `table` whose `column` has only those `labels`.
    pub fn new(table: &Table, column: usize, labels: Range<usize>) -> Self {
        let labels_per_bucket = labels.len().div_ceil(MOST_BUCKETS);
        let bucket_of_label = (0..labels.len()).map(|label| (label / labels_per_bucket) as u8).collect();
        let is_worth_packing = table.rows() * (table.schema.columns.len() + 1) > FEW_CELLS;
        Self { column, labels, labels_per_bucket, bucket_of_label, is_worth_packing }
    }

    pub fn buckets(&self) -> usize {
        self.labels.len().div_ceil(self.labels_per_bucket)
    }

    /// The labels of each bucket.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = self.labels.clone().step_by(self.labels_per_bucket);
        starts.map(|start| start..self.labels.end.min(start + self.labels_per_bucket))
    }
}

/// The buffers for dealing a batch.
#[derive(Default)]
pub struct Dealer {
    bucket_of_row: Vec<u8>,
    /// Where each row stands once they are sorted by bucket.
    places: Vec<u32>,
    /// Each bucket that has rows, and the places of those.
    hands: Vec<(usize, Range<usize>)>,
    sorted: Vec<f64>,
    packers: Vec<Packer>,
}

impl Dealer {
    /// Each bucket that gets rows of `batch`, and those rows in their order.
    pub fn deal(&mut self, deal: &Deal, schema: &Schema, batch: &Batch) -> impl Iterator<Item = (usize, &Packer)> {
        self.sort(deal, batch.column(deal.column));
        self.packers.resize_with(self.hands.len(), Packer::default);
        for (packer, (_, hand)) in self.packers.iter_mut().zip(&self.hands) {
            // In sorted rows each bucket has its turn at nearly a whole batch, and none may keep the room for that.
            if packer.room() > 2 * hand.len() * (schema.columns.len() + 1) {
                *packer = Packer::default();
            }
            packer.start(hand.len(), 0);
        }
        self.sorted.resize(batch.rows(), 0.0);
        let sorted = &mut self.sorted[..];
        // A column at a time, which stays in cache.
        for index in 0..=schema.columns.len() {
            for (&place, &value) in self.places.iter().zip(batch.column(index)) {
                sorted[place as usize] = value;
            }
            for (packer, (_, hand)) in self.packers.iter_mut().zip(&self.hands) {
                let values = &sorted[hand.clone()];
                match deal.is_worth_packing {
                    true => packer.push_numbers(values, schema.places(index), Doubts::None),
                    false => packer.push_doubles(values),
                }
            }
        }
        self.hands.iter().map(|(bucket, _)| *bucket).zip(&self.packers)
    }

    /// A counting sort of the rows that have these `labels`.
    fn sort(&mut self, deal: &Deal, labels: &[f64]) {
        let bucket_of = |&label: &f64| deal.bucket_of_label[label as u32 as usize - deal.labels.start];
        self.bucket_of_row.clear();
        self.bucket_of_row.extend(labels.iter().map(bucket_of));
        let mut counts = [0; 1 << u8::BITS];
        for &bucket in &self.bucket_of_row {
            counts[usize::from(bucket)] += 1;
        }
        let mut next_places = [0; 1 << u8::BITS];
        let mut start = 0;
        self.hands.clear();
        for bucket in (0..deal.buckets()).filter(|&bucket| counts[bucket] > 0) {
            next_places[bucket] = start as u32;
            self.hands.push((bucket, start..start + counts[bucket]));
            start += counts[bucket];
        }
        self.places.resize(labels.len(), 0);
        for (place, &bucket) in self.places.iter_mut().zip(&self.bucket_of_row) {
            *place = next_places[usize::from(bucket)];
            next_places[usize::from(bucket)] += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_stay_in_proportion_to_one_batch_whichever_bucket_gets_most() {
        const ROWS: usize = 500;
        const LABELS: usize = 20;
        let mut dealer = Dealer::default();
        for most in 0..LABELS {
            let labels = Vec::from_fn(ROWS, |row| if row < LABELS { row as f64 } else { most as f64 });
            let table = Table::of_numbers(&[("g", &labels)]);
            let deal = Deal::new(&table, 0, 0..LABELS);
            let batch = table.spot_sample().unwrap();
            let room: usize = dealer.deal(&deal, &table.schema, &batch).map(|(_, packer)| packer.room()).sum();
            assert!((2 * ROWS..=4 * ROWS).contains(&room), "{room}");
        }
    }
}
