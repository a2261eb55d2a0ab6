//! Clustered errors that correct for each cluster's pull on the fit: CR2 (Bell and McCaffrey 2002) with
//! Satterthwaite's degrees of freedom, and the jackknife.
//!
//! With Q a cluster's rows in orthonormal coordinates, its residuals e are replaced by (I − QQᵀ)⁻ᵖ·e, where p is ½
//! for CR2 and 1 for the jackknife. Only products of the columns of Q and e matter, so a long cluster is first cut
//! down to a few rows that have the same products.
//!
//! Given weights, CR2 takes the unweighted errors to be alike, as estimatr does. With P the unweighted rows and
//! W·P the rows times their weights, I − QQᵀ then becomes I − P(WP)ᵀ − (WP)Pᵀ + PTPᵀ, where T = Σ (WP)ᵀ(WP).

use faer::{Col, Mat, MatRef, Side, concat};

use super::sandwich::{Sandwich, UnitLeverages, noise};
use crate::design::{Frame, KeyBuffers, Levels};
use crate::diagnostic::{Error, Result};
use crate::fit::{EffectBasis, EffectBuffers, Estimate, ScoreBuffers};
use crate::numeric::{Block, ClusterSums, Coordinates, Slot};
use crate::table::{Batch, Pass, Table};

/// The work grows as the cube of the coordinates that clusters share.
const MOST_COORDINATES: usize = 1000;
/// An eigenvalue of I − QQᵀ under this is zero: the cluster alone determines that direction.
const SINGULAR: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq)]
pub enum Correction {
    Cr2,
    Jackknife,
}

/// What gives a contrast its degrees of freedom under CR2.
pub struct Satterthwaite {
    /// The eliminated levels among the coordinates, after the dense ones.
    levels: Vec<usize>,
    /// How many coordinates are the fit's own, and not those of absorbed effects.
    own: usize,
    clusters: Vec<Adjusted>,
    /// T; `None` for the identity.
    weighted_products: Option<Mat<f64>>,
}

/// One cluster's few rows.
struct Adjusted {
    /// P and WP, or Q for both.
    plain: Mat<f64>,
    weighted: Option<Mat<f64>>,
    /// What multiplies its residuals.
    adjustment: Mat<f64>,
}

impl Adjusted {
    fn weighted(&self) -> MatRef<'_, f64> {
        self.weighted.as_ref().unwrap_or(&self.plain).as_ref()
    }
}

impl Satterthwaite {
    /// The estimated variance is Σ (pᵀe)² over clusters. If the errors are alike and normal, its mean and variance
    /// follow from the covariance Ω of the pᵀe, and it is nearest to a χ² on tr(Ω)² / tr(Ω²) degrees of freedom.
    pub fn df(&self, vector: &Coordinates) -> f64 {
        let own: Vec<_> =
            vector.dense().iter().copied().chain(self.levels.iter().map(|&level| vector.along(level))).collect();
        let contrast = Col::from_fn(self.own, |index| own[index]);
        let width = self.clusters[0].plain.ncols();
        let mut lengths = Vec::new();
        let mut plain = Mat::zeros(width, self.clusters.len());
        let mut weighted = plain.clone();
        for (index, cluster) in self.clusters.iter().enumerate() {
            let p = &cluster.adjustment * (cluster.weighted().subcols(0, self.own) * &contrast);
            lengths.push(p.squared_norm_l2());
            plain.col_mut(index).copy_from(cluster.plain.transpose() * &p);
            weighted.col_mut(index).copy_from(cluster.weighted().transpose() * &p);
        }
        // Ω = diag(lengths) + leftᵀ·right
        let (left, right) = match &self.weighted_products {
            None => (plain.clone(), -plain),
            Some(products) => (concat![[&plain], [&weighted]], concat![[products * &plain - &weighted], [-&plain]]),
        };
        let diagonal = Vec::from_fn(lengths.len(), |index| left.col(index).transpose() * right.col(index));
        let trace: f64 = lengths.iter().chain(&diagonal).sum();
        let with_lengths: f64 =
            lengths.iter().zip(&diagonal).map(|(length, entry)| length * (length + 2.0 * entry)).sum();
        let of_product = if left.ncols() <= left.nrows() {
            (left.transpose() * &right).squared_norm_l2()
        } else {
            (&left * left.transpose() * (&right * right.transpose())).diagonal().column_vector().sum()
        };
        trace * trace / (with_lengths + of_product)
    }
}

/// The rows of a fit as a dense matrix: its own coordinates, then those of any absorbed effects, and last the residual.
struct DenseRows<'a> {
    estimate: &'a Estimate,
    effects: Option<EffectBasis>,
    /// The place of each eliminated level among those that are kept. Those of the fit come at the end of its own
    /// coordinates, and those of the effects at the end of all.
    places: Vec<Option<usize>>,
    /// Whether the rows are P, WP and the unweighted residual.
    is_unweighted: bool,
}

#[derive(Default)]
struct DenseBuffers {
    scores: ScoreBuffers,
    effects: EffectBuffers,
    batch: Batch,
    frame: Frame,
}

impl<'a> DenseRows<'a> {
    fn new(estimate: &'a Estimate, clusters: &Levels, is_unweighted: bool) -> Result<Self> {
        let mut rows = Self { estimate, effects: EffectBasis::of(estimate)?, places: Vec::new(), is_unweighted };
        let layout = rows.effects.as_ref().map_or(&estimate.solution.basis, |effects| &effects.basis).layout();
        let mut homes = vec![Levels::UNKNOWN; layout.columns() - layout.dense.len()];
        let mut is_shared = vec![is_unweighted; homes.len()];
        let add = |pairs: &mut Vec<(u32, u32)>,
                   (buffers, keys, of_rows): &mut (DenseBuffers, KeyBuffers, Vec<u32>),
                   batch: &Batch| {
            clusters.fill(batch, keys, of_rows);
            let scores = estimate.scores(batch, &mut buffers.scores);
            let coordinates = rows
                .effects
                .as_ref()
                .map_or(&*scores.coordinates, |effects| effects.transform(batch, scores.roots, &mut buffers.effects));
            let entries = coordinates.slots.iter().flat_map(Slot::entries).zip(&*of_rows);
            pairs.extend(
                entries.filter(|((_, value), _)| *value != 0.0).map(|((level, _), &cluster)| (level as u32, cluster)),
            );
            Ok(())
        };
        estimate.sample.table.fold(Pass::named("robust errors"), Vec::new, add, |pairs| {
            for (level, cluster) in pairs {
                let home = std::mem::replace(&mut homes[level as usize], cluster);
                is_shared[level as usize] |= home != cluster && home != Levels::UNKNOWN;
            }
            Ok(())
        })?;
        // A level within one cluster is orthogonal to its residuals and to all else, so it changes nothing.
        let mut kept = 0..;
        rows.places = is_shared.into_iter().map(|is_shared| is_shared.then(|| kept.next()).flatten()).collect();
        if rows.width() > MOST_COORDINATES {
            let message = format!(
                "these errors allow at most {MOST_COORDINATES} coefficients and levels that clusters share, and there are {}",
                rows.width()
            );
            return Err(Error::data(message).help("use --cluster without --cov"));
        }
        Ok(rows)
    }

    fn kept_levels(&self) -> Vec<usize> {
        (0..self.places.len()).filter(|&level| self.places[level].is_some()).collect()
    }

    fn width(&self) -> usize {
        let bases =
            [&self.estimate.solution.basis].into_iter().chain(self.effects.as_ref().map(|effects| &effects.basis));
        bases.map(|basis| basis.layout().dense.len()).sum::<usize>() + self.places.iter().flatten().count()
    }

    fn of(&self, batch: &Batch, width: usize, buffers: &mut DenseBuffers) -> Mat<f64> {
        // A cluster's table has no derived columns.
        buffers.batch.copy_from(batch);
        self.estimate.weighting.derive_fitted(&self.estimate.sample.matrix, &mut buffers.batch, &mut buffers.frame);
        let scores = self.estimate.scores(&buffers.batch, &mut buffers.scores);
        let of_effects =
            self.effects.as_ref().map(|effects| effects.transform(batch, scores.roots, &mut buffers.effects));
        let mut rows = Mat::zeros(batch.rows(), width);
        let mut start = 0;
        for block in [&*scores.coordinates].into_iter().chain(of_effects) {
            rows.subcols_mut(start, block.dense.count()).copy_from(block.dense.as_matrix());
            start += block.dense.count();
            for (row, (level, value)) in block.slots.iter().flat_map(Slot::entries).enumerate() {
                if let Some(place) = self.places[level] {
                    rows[(row, start + place)] = value;
                }
            }
        }
        let residuals = MatRef::from_column_major_slice(scores.residuals, batch.rows(), 1);
        if !self.is_unweighted {
            return concat![[rows, residuals]];
        }
        let mut roots = Vec::new();
        scores.roots.write_out(batch.rows(), &mut roots);
        let times = |matrix: MatRef<f64>, power: i32| {
            Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)] * roots[i].powi(power))
        };
        concat![[times(rows.as_ref(), -1), times(rows.as_ref(), 1), times(residuals, -1)]]
    }

    /// At most as many rows as columns, with the same products as those of `table`.
    fn few_of(&self, table: &Table, width: usize) -> Result<Mat<f64>> {
        let stack = |few: &mut Option<Mat<f64>>, rows: Mat<f64>| {
            let all = few.take().map_or_else(|| rows.clone(), |few| concat![[few], [&rows]]);
            *few = Some(if all.nrows() > all.ncols() { all.qr().thin_R().to_owned() } else { all });
        };
        let add = |few: &mut Option<Mat<f64>>, buffers: &mut DenseBuffers, batch: &Batch| {
            let mut rows = self.of(batch, width, buffers);
            (0..rows.ncols()).for_each(|column| batch.frequencies().repeat_squared(rows.col_as_slice_mut(column)));
            stack(few, rows);
            Ok(())
        };
        let few = table.reduce(
            Pass::named("robust errors"),
            || None,
            add,
            |all, some| some.into_iter().for_each(|some| stack(all, some)),
        )?;
        Ok(few.expect("a cluster has rows"))
    }
}

/// The meat of the corrected scores, and for CR2 the degrees of freedom. `estimate` has one way of clustering.
pub fn corrected(estimate: &Estimate, correction: Correction) -> Result<(Sandwich, Option<Satterthwaite>)> {
    let sample = &estimate.sample;
    let grouping = &sample.specification.clusters[0];
    let is_unweighted = correction == Correction::Cr2 && estimate.weighting.is_only_given();
    let rows = DenseRows::new(estimate, &Levels::of(grouping, &sample.table)?, is_unweighted)?;
    let width = rows.width();
    let mut clusters = Vec::new();
    grouping.each_level(
        &sample.table,
        |table| rows.few_of(table, width),
        |few| {
            clusters.push(few?);
            Ok(())
        },
    )?;
    let weighted_products = is_unweighted.then(|| {
        let product = |few: &Mat<f64>| few.subcols(width, width).transpose() * few.subcols(width, width);
        clusters.iter().fold(Mat::zeros(width, width), |sum, few| sum + product(few))
    });

    let basis = &estimate.solution.basis;
    let dense = basis.layout().dense.len();
    let levels = if rows.effects.is_some() { Vec::new() } else { rows.kept_levels() };
    let mut sums = ClusterSums::new(basis);
    let mut undetermined = ClusterSums::new(basis);
    let mut undetermined_count = 0;
    let mut adjusted = Vec::new();
    for (number, few) in (0..).zip(clusters) {
        let plain = few.subcols(0, width).to_owned();
        let weighted = is_unweighted.then(|| few.subcols(width, width).to_owned());
        let pull = match weighted.as_ref().zip(weighted_products.as_ref()) {
            None => &plain * plain.transpose(),
            Some((weighted, products)) => {
                &plain * (weighted - &plain * products).transpose() + weighted * plain.transpose()
            }
        };
        let factors = (Mat::<f64>::identity(few.nrows(), few.nrows()) - pull).self_adjoint_eigen(Side::Lower);
        let factors = factors.map_err(|_| Error::data("a cluster's leverages could not be found"))?;
        let power = if correction == Correction::Cr2 { -0.5 } else { -1.0 };
        let scaled = |i: usize, j: usize| {
            if factors.S()[j] > SINGULAR { factors.U()[(i, j)] * factors.S()[j].powf(power) } else { 0.0 }
        };
        let adjustment = Mat::from_fn(few.nrows(), few.nrows(), scaled) * factors.U().transpose();
        let cluster = Adjusted { plain, weighted, adjustment };

        let score = cluster.weighted().transpose() * (&cluster.adjustment * few.col(few.ncols() - 1));
        add_vector(&mut sums, &score, dense, &levels, number);
        // Without this cluster such a direction has no estimate, so the jackknife has nothing to say of it.
        for j in (0..few.nrows()).filter(|&j| correction == Correction::Jackknife && factors.S()[j] <= SINGULAR) {
            let direction = cluster.plain.transpose() * factors.U().col(j);
            if direction.subrows(0, dense + levels.len()).squared_norm_l2() > SINGULAR {
                add_vector(&mut undetermined, &direction, dense, &levels, undetermined_count);
                undetermined_count += 1;
            }
        }
        adjusted.extend((correction == Correction::Cr2).then_some(cluster));
    }
    let (meat, noise) = sums.meat(|trace| noise(estimate, 0.0, 1, trace));
    let unit_leverages = (undetermined_count > 0)
        .then(|| UnitLeverages { products: undetermined.meat(|_| 0.0).0, rows: undetermined_count as usize });
    let satterthwaite = Satterthwaite { own: dense + levels.len(), levels, clusters: adjusted, weighted_products };
    Ok((Sandwich { meat, noise, unit_leverages }, (correction == Correction::Cr2).then_some(satterthwaite)))
}

/// Adds to a `cluster` the `vector` that has so many `dense` coordinates, and then one for each of `levels`.
fn add_vector(sums: &mut ClusterSums, vector: &Col<f64>, dense: usize, levels: &[usize], cluster: u32) {
    let rows = levels.len().max(1);
    let mut block = Block::default();
    block.dense.reshape(rows, dense);
    for index in 0..dense {
        block.dense.column_mut(index).fill(0.0);
        block.dense.column_mut(index)[0] = vector[index];
    }
    if !levels.is_empty() {
        let value = Vec::from_fn(levels.len(), |place| vector[dense + place]);
        block.slots.push(Slot { index: levels.iter().map(|&level| level as u32).collect(), value });
    }
    sums.add(&block, &vec![cluster; rows]);
}
