//! The middles of the sandwich. In orthonormal coordinates the bread is the identity, and each middle is
//! Σ ssᵀ over scores s = q·e that are taken row by row, summed by cluster, or summed over a moving window.

use foldhash::HashMap;

use super::CovarianceKind;
use super::influence::is_unit_leverage;
use crate::diagnostic::{Error, Result};
use crate::fit::{Fit, Work};
use crate::numeric::{Arrow, Block, Gram, vector};
use crate::table::{Batch, Sweep};

/// Also returns Σ qqᵀ over the rows of leverage 1, and how many they are.
pub fn independent(fit: &Fit, kind: CovarianceKind) -> Result<(Arrow, Option<(Arrow, usize)>)> {
    type Sums = (Gram<f64>, Option<(Gram<f64>, usize)>);
    let layout = fit.solution.basis.layout();
    let add = |(middle, undetermined): &mut Sums, work: &mut Work, batch: &mut Batch| {
        fit.load(batch, work);
        fit.orthonormalize(work);
        if matches!(kind, CovarianceKind::Hc2 | CovarianceKind::Hc3) {
            work.q.row_squares(&mut work.spare);
            if vector::any(&work.spare, is_unit_leverage) {
                let marks: Vec<_> = work.spare.iter().map(|&leverage| f64::from(is_unit_leverage(leverage))).collect();
                let (sums, count) = undetermined.get_or_insert_with(|| (Gram::new(&layout, 0), 0));
                work.q.scale_rows(&marks);
                sums.add(&work.q);
                *count += marks.iter().sum::<f64>() as usize;
                fit.orthonormalize(work);
            }
            let is_hc2 = kind == CovarianceKind::Hc2;
            let inflate = move |e: f64, h: f64| e / if is_hc2 { (1.0 - h).sqrt() } else { 1.0 - h };
            vector::combine(
                &mut work.residuals,
                &work.spare,
                move |e, h| if is_unit_leverage(h) { 0.0 } else { inflate(e, h) },
            );
        }
        work.q.scale_rows(&work.residuals);
        middle.add(&work.q);
        Ok(())
    };
    let merge = |all: &mut Sums, (middle, undetermined): Sums| {
        all.0.merge(middle);
        if let Some((sums, count)) = undetermined {
            let all = all.1.get_or_insert_with(|| (Gram::new(&layout, 0), 0));
            all.0.merge(sums);
            all.1 += count;
        }
    };
    let sweep = Sweep::named("robust errors").with_heft(layout.gram_size());
    let (middle, undetermined) = fit.sample.table.reduce(sweep, || (Gram::new(&layout, 0), None), add, merge)?;
    Ok((middle.assemble(&layout), undetermined.map(|(sums, count)| (sums.assemble(&layout), count))))
}

/// Shows `visit` the scores in row order, a block at a time, with the values of one column of the table.
fn in_order(fit: &Fit, column: usize, mut visit: impl FnMut(&mut Block, &[f64]) + Send) -> Result<()> {
    let score = |scores: &mut (Block, Vec<f64>), work: &mut Work, batch: &mut Batch| {
        fit.load(batch, work);
        fit.orthonormalize(work);
        work.q.scale_rows(&work.residuals);
        *scores = (std::mem::take(&mut work.q), batch.column(column).to_vec());
        Ok(())
    };
    let sweep = Sweep::named("robust errors").in_blocks_of((12_000 / (fit.solution.basis.width + 1)).max(256));
    fit.sample.table.fold(sweep, Default::default, score, |(mut scores, values)| {
        visit(&mut scores, &values);
        Ok(())
    })
}

/// Also returns the number of clusters. Between two levels of the lead the middle is not worked out.
pub fn clustered(fit: &Fit) -> Result<(Arrow, usize)> {
    const UNSEEN: u32 = u32::MAX;
    let (basis, schema) = (&fit.solution.basis, &fit.sample.table.schema);
    let column = fit.sample.study.cluster.ok_or_else(|| Error::usage("clustered errors need --cluster"))?;
    let (width, mut places) = (basis.width, vec![UNSEEN; schema.columns[column].labels.len()]);
    let (mut clusters, mut sums, mut lead_sums) = (0, Vec::new(), HashMap::<(u32, u32), f64>::default());
    let mut own_places = Vec::new();
    in_order(fit, column, |scores, labels| {
        own_places.clear();
        for &label in labels {
            let place = &mut places[label as u32 as usize];
            if *place == UNSEEN {
                (*place, clusters) = (clusters, clusters + 1);
            }
            own_places.push(*place);
        }
        sums.resize(clusters as usize * width, 0.0);
        for index in 0..width {
            own_places
                .iter()
                .zip(scores.dense.column(index))
                .for_each(|(&place, score)| sums[place as usize * width + index] += score);
        }
        for (&place, (level, score)) in own_places.iter().zip(scores.slots.iter().flat_map(|slot| slot.entries())) {
            *lead_sums.entry((level as u32, place)).or_default() += score;
        }
    })?;
    if clusters < 2 {
        return Err(Error::data(format!(
            "--cluster needs at least two clusters, but {} has one value in the fitted rows",
            schema.columns[column].name
        )));
    }
    let mut middle = Arrow::zeros(basis.lead.len(), width);
    let by_cluster = faer::MatRef::from_row_major_slice(&sums, clusters as usize, width);
    let rest = by_cluster.transpose() * by_cluster;
    middle.rest = rest.col_iter().flat_map(|column| column.iter().copied()).collect();
    let mut lead_sums: Vec<_> = lead_sums.into_iter().collect();
    lead_sums.sort_unstable_by_key(|entry| entry.0);
    for ((level, place), sum) in lead_sums {
        middle.lead[level as usize] += sum * sum;
        vector::add_scaled(
            &mut middle.cross[level as usize * width..][..width],
            sum,
            &sums[place as usize * width..][..width],
        );
    }
    Ok((middle, clusters as usize))
}

/// Two rows j apart share lags + 1 − j windows, so sums over every window give Bartlett's weights at a
/// cost that does not grow with the lags. The fit must have no lead.
pub fn autocorrelated(fit: &Fit, lags: usize) -> Result<Arrow> {
    let (layout, width, window) = (fit.solution.basis.layout(), fit.solution.basis.width, lags + 1);
    let (mut middle, mut recent, mut sums, mut seen) =
        (Gram::<f64>::new(&layout, 0), vec![0.0; window * width], vec![0.0; width], 0);
    let mut slide = |scores: &mut Block| {
        for (index, (recent, sum)) in recent.chunks_exact_mut(window).zip(&mut sums).enumerate() {
            let (mut oldest, mut running) = (seen % window, *sum);
            for score in scores.dense.column_mut(index) {
                running += *score - std::mem::replace(&mut recent[oldest], *score);
                *score = running;
                oldest = if oldest + 1 == window { 0 } else { oldest + 1 };
            }
            *sum = running;
        }
        seen += scores.rows();
        middle.add(scores);
    };
    in_order(fit, 0, |scores, _| slide(scores))?;
    let mut beyond = Block::default();
    beyond.dense.reshape(lags, width);
    slide(&mut beyond);
    Ok(middle.assemble(&layout).map(|value| value / window as f64))
}
