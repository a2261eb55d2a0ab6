//! Liang and Zeger's meat for one or two ways of clustering, and what its small-sample factor counts.

use super::sandwich::{Sandwich, in_order, noise};
use crate::design::{KeyBuffers, Levels};
use crate::diagnostic::{Error, Result};
use crate::fit::Estimate;
use crate::numeric::{Block, ClusterSums, Columns};
use crate::table::Batch;

/// The effective number of clusters is worked out for so many coefficients.
const MOST_WEIGHED: usize = 16;

/// The sums of the scores by cluster.
pub struct Clustered {
    /// For each way, and with two ways then for their pairs.
    pub sandwiches: Vec<Sandwich>,
    pub counts: ClusterCounts,
    /// The coefficients and absorbed levels, less the levels that lie within clusters, whose scores cancel anyway.
    pub parameters: usize,
}

#[derive(Clone, Copy)]
pub struct ClusterCounts {
    /// In the way that has fewest.
    pub clusters: usize,
    /// The column whose coefficient rests on the fewest of them, and their effective number.
    pub effective: Option<(usize, f64)>,
}

/// What some rows bring besides their scores.
#[derive(Default)]
struct RowLabels {
    /// For each way, then for any pairs, and then for each absorbed effect.
    levels: Vec<Vec<u32>>,
    /// For each weighed coefficient, how much it moves with each row's response.
    influences: Columns,
}

/// One way of clustering, as the rows go by.
struct Way {
    is_seen: Vec<bool>,
    /// For each weighed coefficient, each cluster's part in its variance if all the errors were alike.
    parts: Vec<Vec<f64>>,
    /// For each effect, the cluster of each level so far; `None` once a level has been seen in two.
    homes: Vec<Option<Vec<u32>>>,
}

impl Way {
    fn add(&mut self, clusters: &[u32], effects: &[Vec<u32>], influences: &Columns) {
        clusters.iter().for_each(|&cluster| self.is_seen[cluster as usize] = true);
        for (index, parts) in self.parts.iter_mut().enumerate() {
            for (&cluster, influence) in clusters.iter().zip(influences.column(index)) {
                parts[cluster as usize] += influence * influence;
            }
        }
        for (homes, levels) in self.homes.iter_mut().zip(effects) {
            homes.take_if(|homes| {
                levels.iter().zip(clusters).any(|(&level, &cluster)| {
                    let home = std::mem::replace(&mut homes[level as usize], cluster);
                    home != cluster && home != Levels::UNKNOWN
                })
            });
        }
    }

    fn count(&self) -> usize {
        self.is_seen.iter().filter(|&&is_seen| is_seen).count()
    }

    /// For each weighed coefficient (Carter, Schnepel and Steigerwald 2017).
    fn effective_counts(&self) -> impl Iterator<Item = f64> {
        self.parts
            .iter()
            .map(|parts| parts.iter().sum::<f64>().powi(2) / parts.iter().map(|part| part * part).sum::<f64>())
    }
}

/// It is an error if a way has just one cluster.
pub fn clustered(estimate: &Estimate) -> Result<Clustered> {
    let sample = &estimate.sample;
    let basis = &estimate.solution.basis;
    let mut groupings = sample.specification.clusters.clone();
    let way_count = groupings.len();
    if let [first, second] = &groupings[..] {
        groupings.push(first.crossed_with(second, &sample.table.schema)?);
    }
    let of_clusters: Vec<_> =
        groupings.iter().map(|grouping| Levels::of(grouping, &sample.table)).collect::<Result<_>>()?;
    let effects = sample.absorbed.as_ref().map_or_default(|absorbed| &absorbed.effects[..]);

    let slopes = sample.layout().dense.iter().skip(estimate.first_slope());
    let weighed: Vec<_> = slopes
        .filter_map(|&column| Some((column, estimate.parameters.coefficient(column)?)))
        .take(MOST_WEIGHED)
        .collect();
    let vectors: Vec<_> = weighed.iter().map(|(_, contrast)| contrast.coordinates(basis)).collect();
    let width = basis.layout().dense.len();
    let by_coordinate =
        Vec::from_fn(width, |index| vectors.iter().map(|vector| vector.dense()[index]).collect::<Vec<_>>());

    let label = |batch: &Batch, coordinates: &Block, keys: &mut KeyBuffers| {
        let mut labels = RowLabels::default();
        for levels in of_clusters.iter().chain(effects.iter().map(|effect| &effect.levels)) {
            levels.fill(batch, keys, labels.levels.push_mut(Vec::new()));
        }
        labels.influences.multiply(&coordinates.dense, width, weighed.len(), |index| &by_coordinate[index]);
        (0..weighed.len()).for_each(|index| batch.frequencies().repeat_squared(labels.influences.column_mut(index)));
        labels
    };
    let way = |levels: &Levels| Way {
        is_seen: vec![false; levels.count()],
        parts: vec![vec![0.0; levels.count()]; weighed.len()],
        homes: effects.iter().map(|effect| Some(vec![Levels::UNKNOWN; effect.levels.count()])).collect(),
    };
    let mut ways: Vec<_> = of_clusters[..way_count].iter().map(way).collect();
    let mut sums: Vec<_> = of_clusters.iter().map(|_| ClusterSums::new(basis)).collect();
    let imbalance = in_order(estimate, label, |scores, labels| {
        let (clusters, effects) = labels.levels.split_at(sums.len());
        sums.iter_mut().zip(clusters).for_each(|(sums, clusters)| sums.add(scores, clusters));
        ways.iter_mut().zip(clusters).for_each(|(way, clusters)| way.add(clusters, effects, &labels.influences));
    })?;

    let (grouping, clusters) =
        groupings.iter().zip(ways.iter().map(Way::count)).min_by_key(|way| way.1).expect("--cluster is given");
    if clusters < 2 {
        let name = grouping.label();
        return Err(Error::data(format!(
            "--cluster needs at least two clusters, but {name} has one value in the fitted rows"
        )));
    }
    let effective_counts =
        ways.iter().flat_map(|way| weighed.iter().map(|(column, _)| *column).zip(way.effective_counts()));
    let effective = effective_counts.filter(|count| count.1.is_finite()).min_by(|a, b| a.1.total_cmp(&b.1));
    let nested = (0..effects.len()).filter(|&effect| ways.iter().any(|way| way.homes[effect].is_some()));
    let nested_levels: usize = nested.map(|effect| effects[effect].occupied() - 1).sum();
    let parameters =
        estimate.whole_rank().saturating_sub(nested_levels).max(estimate.rank() + usize::from(!effects.is_empty()));
    let sandwich = |sums: ClusterSums| {
        let (meat, noise) = sums.meat(|trace| noise(estimate, imbalance, 1, trace));
        Sandwich { meat, noise, unit_leverages: None }
    };
    Ok(Clustered {
        sandwiches: sums.into_iter().map(sandwich).collect(),
        counts: ClusterCounts { clusters, effective },
        parameters,
    })
}
