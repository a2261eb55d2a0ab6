//! Scores summed within clusters, and the meat that they make.

use foldhash::HashMap;

use super::bordered::Partition;
use super::meat::BetweenLevels;
use super::{Basis, Block, Bordered, DoubleDouble, Gram, Layout, Meat, Scalar, ScoreProducts, vectorized};

/// The sum of the scores in each cluster.
pub struct ClusterSums {
    width: usize,
    clusters: usize,
    /// The dense coordinates, cluster by cluster.
    rest: Vec<f64>,
    /// By level and cluster, for the pairs that occur.
    along_levels: HashMap<(u32, u32), f64>,
    levels: usize,
}

impl ClusterSums {
    /// For scores in the coordinates of `basis`.
    pub fn new(basis: &Basis) -> Self {
        let levels = basis.level_scales.len();
        Self { width: basis.width, clusters: 0, rest: Vec::new(), along_levels: HashMap::default(), levels }
    }

    /// Adds each row of `scores` to its cluster. Clusters are numbered from zero.
    pub fn add(&mut self, scores: &Block, clusters: &[u32]) {
        self.clusters = clusters.iter().fold(self.clusters, |count, &cluster| count.max(cluster as usize + 1));
        self.rest.resize(self.clusters * self.width, 0.0);
        for index in 0..self.width {
            for (&cluster, score) in clusters.iter().zip(scores.dense.column(index)) {
                self.rest[cluster as usize * self.width + index] += score;
            }
        }
        for slot in &scores.slots {
            for (&cluster, (level, score)) in clusters.iter().zip(slot.entries()) {
                *self.along_levels.entry((level as u32, cluster)).or_default() += score;
            }
        }
    }

    /// For clusters that are periods in order: the sums over each run of `window` of them, from the run that ends
    /// with the first period to the one that starts with the last.
    pub fn in_windows(self, window: usize) -> Self {
        let width = self.width;
        let clusters = self.clusters + window - 1;
        let at = |index: Option<usize>| {
            DoubleDouble::from(index.and_then(|index| self.rest.get(index)).map_or(0.0, |&sum| sum))
        };
        let mut running = vec![DoubleDouble::default(); width];
        let rest = Vec::from_fn(clusters * width, |index| {
            let sum = &mut running[index % width];
            *sum = *sum + at(Some(index)) - at(index.checked_sub(window * width));
            sum.high
        });
        let mut entries: Vec<_> = self.along_levels.into_iter().collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        let mut along_levels = HashMap::default();
        for ((level, period), score) in entries {
            (period..period + window as u32).for_each(|end| *along_levels.entry((level, end)).or_default() += score);
        }
        Self { width, clusters, rest, along_levels, levels: self.levels }
    }

    /// Σ ssᵀ over the clusters. `noise` gives the standard deviation that rounding alone would give a
    /// unit vector, from the trace of the meat. That is returned too.
    pub fn meat(self, noise: impl Fn(f64) -> f64) -> (Meat, f64) {
        // With levels, learning whether doubles suffice would cost more than doing without them.
        if self.levels == 0 {
            let products = ScoreProducts::from(self.products_of_rest::<f64>());
            let noise = noise(products.trace());
            if let Some(meat) = products.if_well_conditioned(noise) {
                return (meat, noise);
            }
        }
        let products = self.precise_products();
        let noise = noise(products.trace());
        (Meat::DoubleDoubles(products), noise)
    }

    fn products_of_rest<T: Scalar>(&self) -> Bordered<T> {
        const CLUSTERS_AT_ONCE: usize = 512;
        let layout = Layout::dense(self.width);
        let mut gram = Gram::new(&layout, 0);
        let mut block = Block::default();
        for sums in self.rest.chunks(CLUSTERS_AT_ONCE * self.width.max(1)) {
            block.dense.reshape(sums.len() / self.width, self.width);
            for index in 0..self.width {
                for (value, cluster) in block.dense.column_mut(index).iter_mut().zip(sums.chunks(self.width)) {
                    *value = cluster[index];
                }
            }
            gram.add(&block);
        }
        gram.assemble(&layout)
    }

    fn precise_products(self) -> ScoreProducts<DoubleDouble> {
        let width = self.width;
        let mut bordered = Bordered::zeros(Partition { first_level: 0, levels: self.levels }, width);
        bordered.corner = self.products_of_rest().corner;
        let mut by_level = vec![Vec::new(); self.levels];
        for ((level, cluster), score) in self.along_levels {
            by_level[level as usize].push((cluster, score));
        }
        for (level, scores) in by_level.iter_mut().enumerate() {
            scores.sort_unstable_by_key(|entry| entry.0);
            let border = &mut bordered.border[level * width..][..width];
            vectorized!(for &(cluster, score) in &*scores {
                bordered.diagonal[level] = bordered.diagonal[level] + DoubleDouble::product(score, score);
                for (sum, &other) in border.iter_mut().zip(&self.rest[cluster as usize * width..]) {
                    *sum = *sum + DoubleDouble::product(score, other);
                }
            });
        }
        ScoreProducts { bordered, between_levels: BetweenLevels::Clusters(by_level), root: None }
    }
}
