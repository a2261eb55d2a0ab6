//! An approximate factorization of one effect's block of S, for levels that are thinly connected.
//!
//! That block is the Laplacian of a graph, in which levels are joined by the first levels that they share.
//! Eliminating a level joins all its neighbours to each other. Here a random tree with the same expected weights
//! stands in for those edges, so the factor stays sparse (Gao, Kyng and Spielman 2023).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::cells::{others_of, weight_of};
use super::{Cells, Quartet};
use crate::diagnostic::Result;
use crate::numeric::vector::uniform;
use crate::numeric::vectorized;

/// Up to this many neighbours are joined exactly.
const MOST_EXACT: usize = 4;

/// A neighbour, and the weight of the edge to it.
type Edge = (u32, f64);

/// The levels in the order of their elimination. They are counted from the effect's first.
pub(super) struct Elimination {
    pivots: Vec<Pivot>,
    /// For each pivot in turn: its neighbours at that time, with their shares of its weight.
    shares: Vec<Edge>,
}

struct Pivot {
    level: u32,
    /// Zero for the last level of a connected group.
    per_weight: f64,
    neighbours: usize,
}

struct Graph {
    edges: Vec<Vec<Edge>>,
    draws: f64,
}

impl Graph {
    fn join(&mut self, a: u32, b: u32, weight: f64) {
        self.edges[a as usize].push((b, weight));
        self.edges[b as usize].push((a, weight));
    }

    /// Joins the `neighbours` of a level that is eliminated. It lists each once, and returns their whole weight.
    fn join_all(&mut self, neighbours: &mut Vec<Edge>) -> f64 {
        neighbours.sort_by_key(|edge| edge.0);
        neighbours.dedup_by(|later, earlier| {
            earlier.1 += if later.0 == earlier.0 { later.1 } else { 0.0 };
            later.0 == earlier.0
        });
        neighbours.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut total = 0.0;
        let mut running_totals = Vec::with_capacity(neighbours.len());
        for edge in neighbours.iter() {
            total += edge.1;
            running_totals.push(total);
        }
        for (place, &(level, weight)) in neighbours.iter().enumerate() {
            let later = &neighbours[place + 1..];
            if later.len() < MOST_EXACT {
                later.iter().for_each(|other| self.join(level, other.0, weight * other.1 / total));
                continue;
            }
            let later_weight = total - running_totals[place];
            self.draws += 1.0;
            let drawn = running_totals[place] + uniform(self.draws) * later_weight;
            let other = running_totals[place + 1..].partition_point(|&sum| sum < drawn).min(later.len() - 1);
            self.join(level, later[other].0, weight * later_weight / total);
        }
        total
    }
}

impl Elimination {
    /// For the effect at that place among those after the first.
    pub fn new(cells: &Cells, effect: usize) -> Result<Self> {
        let start = cells.starts[effect] as u32;
        let levels = cells.starts[effect + 1] - cells.starts[effect];
        let mut graph = Graph { edges: vec![Vec::new(); levels], draws: 0.0 };
        let mut neighbours = Vec::new();
        cells.each_group(|group| {
            neighbours.clear();
            neighbours.extend(
                group.chunks_exact(cells.stride()).map(|cell| (others_of(cell)[effect] - start, weight_of(cell))),
            );
            if neighbours.iter().any(|edge| edge.0 != neighbours[0].0) {
                graph.join_all(&mut neighbours);
            }
        })?;

        let mut elimination = Self { pivots: Vec::new(), shares: Vec::new() };
        let mut is_eliminated = vec![false; levels];
        let mut by_degree: BinaryHeap<_> =
            graph.edges.iter().zip(0_u32..).map(|(edges, level)| Reverse((edges.len(), level))).collect();
        while let Some(Reverse((degree, level))) = by_degree.pop() {
            let edges = &mut graph.edges[level as usize];
            edges.retain(|edge| !is_eliminated[edge.0 as usize]);
            // Its degree is only looked at again when its turn comes.
            if edges.len() > degree + degree / 4 {
                by_degree.push(Reverse((edges.len(), level)));
                continue;
            }
            let mut neighbours = std::mem::take(edges);
            is_eliminated[level as usize] = true;
            let total = graph.join_all(&mut neighbours);
            let per_weight = if total > 0.0 { total.recip() } else { 0.0 };
            elimination.pivots.push(Pivot { level, per_weight, neighbours: neighbours.len() });
            elimination.shares.extend(neighbours.iter().map(|&(other, weight)| (other, weight * per_weight)));
        }
        Ok(elimination)
    }

    /// Replaces `values`, which are for this effect's levels, by the solution for them.
    pub fn solve(&self, values: &mut [Quartet]) {
        vectorized!({
            let mut end = 0;
            for pivot in &self.pivots {
                let value = values[pivot.level as usize];
                for &(other, share) in &self.shares[end..end + pivot.neighbours] {
                    values[other as usize].add_scaled(share, value);
                }
                end += pivot.neighbours;
            }
            for pivot in self.pivots.iter().rev() {
                let mut value = values[pivot.level as usize].map(|value| value * pivot.per_weight);
                for &(other, share) in &self.shares[end - pivot.neighbours..end] {
                    value.add_scaled(share, values[other as usize]);
                }
                values[pivot.level as usize] = value;
                end -= pivot.neighbours;
            }
        })
    }
}
