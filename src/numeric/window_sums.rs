//! Scores summed over a moving window, and the meat that they make.
//!
//! Two rows j apart share lags + 1 − j windows. So Σ wwᵀ over the sums w of every window is lags + 1 times
//! the meat of Newey and West, at a cost that does not grow with the lags.

use std::collections::VecDeque;

use super::bordered::Partition;
use super::meat::BetweenLevels;
use super::{Basis, Block, Bordered, Gram, Layout, Scalar, ScoreProducts, Slot, vectorized};

/// Σ wwᵀ over the windows that end in the rows so far.
pub struct WindowSums<T> {
    window: usize,
    rows: usize,
    /// For each dense coordinate, the scores in the window, as a ring.
    recent: Vec<f64>,
    /// For each dense coordinate, their sum.
    sums: Vec<f64>,
    products: Gram<T>,
    levels: LevelWindow<T>,
}

/// The same for the coordinates along eliminated levels, of which each row has one.
struct LevelWindow<T> {
    /// The level and score of each row in the window, oldest first.
    recent: VecDeque<(usize, f64)>,
    /// The levels that have rows in the window.
    present: Vec<Presence<T>>,
    /// For each dense coordinate, the sum of all its window sums so far.
    totals: Vec<T>,
    /// Level by level: its products with the dense coordinates.
    border: Vec<T>,
    /// Level by level: the products of its rows with earlier rows of each level, and half those with themselves.
    with_earlier: Vec<T>,
    count: usize,
}

struct Presence<T> {
    level: usize,
    rows: usize,
    sum: T,
    /// Σ score · (the windows that the row has yet to be in)
    remaining: T,
}

impl<T: Scalar> WindowSums<T> {
    /// For scores in the coordinates of `basis`, and windows of `window` rows.
    pub fn new(basis: &Basis, window: usize) -> Self {
        let width = basis.width;
        let count = basis.level_scales.len();
        let levels = LevelWindow {
            recent: VecDeque::new(),
            present: Vec::new(),
            totals: vec![T::default(); width],
            border: vec![T::default(); count * width],
            with_earlier: vec![T::default(); count * count],
            count,
        };
        let products = Gram::new(&Layout::dense(width), 0);
        Self { window, rows: 0, recent: vec![0.0; window * width], sums: vec![0.0; width], products, levels }
    }

    /// Adds the next rows of scores, and overwrites them.
    pub fn add(&mut self, scores: &mut Block) {
        for (index, (recent, sum)) in self.recent.chunks_exact_mut(self.window).zip(&mut self.sums).enumerate() {
            let mut oldest = self.rows % self.window;
            let mut running = *sum;
            for score in scores.dense.column_mut(index) {
                running += *score - std::mem::replace(&mut recent[oldest], *score);
                *score = running;
                oldest = if oldest + 1 == self.window { 0 } else { oldest + 1 };
            }
            *sum = running;
        }
        self.rows += scores.rows();
        self.products.add(scores);
        if let Some(slot) = scores.slots.first() {
            vectorized!(for (row, entry) in slot.entries().enumerate() {
                self.levels.slide(self.window, entry, |index| scores.dense.column(index)[row]);
            });
        }
    }

    /// Σ wwᵀ, with the windows that reach past the last row.
    pub fn finish(mut self) -> ScoreProducts<T> {
        let width = self.sums.len();
        let count = self.levels.count;
        let lags = self.window - 1;
        let mut beyond = Block::default();
        beyond.dense.reshape(lags, width);
        (0..width).for_each(|column| beyond.dense.column_mut(column).fill(0.0));
        if count > 0 {
            beyond.slots.push(Slot { index: vec![0; lags], value: vec![0.0; lags] });
        }
        self.add(&mut beyond);

        let mut bordered = Bordered::zeros(Partition { first_level: 0, levels: count }, width);
        bordered.corner = self.products.assemble(&Layout::dense(width)).corner;
        bordered.border = self.levels.border;
        let mut between = self.levels.with_earlier;
        for level in 0..count {
            for other in 0..=level {
                let both_ways = between[level * count + other] + between[other * count + level];
                between[level * count + other] = both_ways;
                between[other * count + level] = both_ways;
            }
            bordered.diagonal[level] = between[level * count + level];
        }
        ScoreProducts { bordered, between_levels: BetweenLevels::Matrix(between), root: None }
    }
}

impl<T: Scalar> LevelWindow<T> {
    /// Moves the window on by one row, which has that level and score. `dense` gives the new window's other sums.
    #[inline(always)]
    fn slide(&mut self, window: usize, (level, score): (usize, f64), dense: impl Fn(usize) -> f64) {
        // A row's product with the dense sums is its score times what their totals gain while it is in the window.
        self.add_totals(level, -score);
        for (index, total) in self.totals.iter_mut().enumerate() {
            *total = *total + dense(index).into();
        }

        let products = &mut self.with_earlier[level * self.count..][..self.count];
        for earlier in &self.present {
            products[earlier.level] = products[earlier.level] + earlier.remaining * score.into();
        }
        products[level] = products[level] + T::product(score, score) * (0.5 * window as f64).into();

        let place = self.place_of(level);
        let presence = &mut self.present[place];
        presence.rows += 1;
        presence.sum = presence.sum + score.into();
        presence.remaining = presence.remaining + T::product(score, window as f64);
        for presence in &mut self.present {
            presence.remaining = presence.remaining - presence.sum;
        }
        self.recent.push_back((level, score));
        if self.recent.len() == window {
            self.remove_oldest();
        }
    }

    #[inline(always)]
    fn remove_oldest(&mut self) {
        let Some((level, score)) = self.recent.pop_front() else { return };
        self.add_totals(level, score);
        let place = self.place_of(level);
        let presence = &mut self.present[place];
        presence.rows -= 1;
        presence.sum = presence.sum - score.into();
        if presence.rows == 0 {
            self.present.swap_remove(place);
        }
    }

    #[inline(always)]
    fn add_totals(&mut self, level: usize, factor: f64) {
        for (sum, &total) in self.border[level * self.totals.len()..].iter_mut().zip(&self.totals) {
            *sum = *sum + total * factor.into();
        }
    }

    /// The place of `level` among those present, to which it is added if need be.
    #[inline(always)]
    fn place_of(&mut self, level: usize) -> usize {
        self.present.iter().position(|presence| presence.level == level).unwrap_or_else(|| {
            self.present.push(Presence { level, rows: 0, sum: T::default(), remaining: T::default() });
            self.present.len() - 1
        })
    }
}
