//! What a command writes besides its report: how each is made from the fitted models, and delivered.

use std::path::Path;

use anyhow::Context;

use super::output::Target;
use crate::analysis::Fitted;
use crate::bayes::Draws;
use crate::design::Study;
use crate::diagnostic::{Cause, Error, Result};
use crate::inference::ResidualScale;
use crate::model::{Groups, Predictor, SavedModel, augment};
use crate::plot::Figure;
use crate::render::draws_csv;
use crate::report::Entry;

#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Model,
    Rows,
    Draws,
    Svg,
    Png,
}

impl Product {
    /// The kind of picture that `path` names.
    pub fn picture(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "png" => Ok(Self::Png),
            Some(extension) if extension == "svg" => Ok(Self::Svg),
            // A pipe or device has no ending to go by.
            _ if path.starts_with("/dev") || path.metadata().is_ok_and(|metadata| !metadata.is_file()) => Ok(Self::Svg),
            _ => Err(Error::usage(format!("--plot {} names no known format", path.display()))
                .help("end the name in .svg or .png, or use - for the terminal")),
        }
    }
}

/// What the products need of one group's model. It outlives the group's rows.
pub struct Kept {
    predictor: Option<Predictor>,
    residual_scale: Option<ResidualScale>,
    draws: Option<Draws>,
}

impl Kept {
    /// `None` if the products that it `wants` need nothing.
    pub fn of(fitted: Fitted, wants: impl Fn(Product) -> bool) -> Result<Option<Box<Self>>> {
        let needs_predictor = wants(Product::Model) || wants(Product::Rows);
        if !needs_predictor && !wants(Product::Draws) {
            return Ok(None);
        }
        let predictor = needs_predictor.then(|| fitted.predictor()).transpose()?;
        let residual_scale = wants(Product::Rows).then(|| fitted.residual_scale()).transpose()?;
        let draws = match fitted {
            Fitted::Posterior(posterior) if wants(Product::Draws) => Some(posterior.draws),
            _ => None,
        };
        Ok(Some(Box::new(Self { predictor, residual_scale, draws })))
    }
}

/// One group that has a fit.
pub struct KeptGroup<'a> {
    /// Its places among the labels of the `--by` columns.
    pub key: Vec<usize>,
    pub entry: &'a Entry,
    pub kept: Box<Kept>,
}

/// All that the products are made from.
pub struct Materials<'a> {
    pub command: &'static str,
    pub level: f64,
    pub study: &'a Study,
    pub groups: Vec<KeptGroup<'a>>,
    pub figure: Option<&'a Figure>,
}

impl Materials<'_> {
    /// No file is replaced until all are written. Standard output comes last, as its reader may stop early.
    pub fn deliver(&self, targets: Vec<(Product, Target)>) -> Result<()> {
        let (to_stdout, mut files): (Vec<_>, Vec<_>) = targets.into_iter().partition(|target| target.1.is_stdout());
        for (product, target) in &mut files {
            match self.write(*product, target) {
                // One pipe's reader has seen enough; the other outputs are still wanted.
                Err(error) if error.cause() == Cause::ClosedPipe => {}
                outcome => outcome?,
            }
        }
        files.into_iter().try_for_each(|(_, target)| target.commit())?;
        if !to_stdout.is_empty() {
            self.study.table.runtime.progress.finish();
        }
        to_stdout.into_iter().try_for_each(|(product, mut target)| self.write(product, &mut target))
    }

    fn write(&self, product: Product, target: &mut Target) -> Result<()> {
        let predictors = self.groups.iter().filter_map(|group| Some((group, group.kept.predictor.as_ref()?)));
        match (product, self.figure) {
            (Product::Model, _) => {
                let fits: Vec<_> = predictors.map(|(group, predictor)| (&group.key[..], predictor)).collect();
                let model = SavedModel::new(self.study, self.command, self.level, &fits);
                let json = serde_json::to_string(&model).context("cannot write the model")?;
                target.write((json + "\n").as_bytes())
            }
            (Product::Rows, _) => {
                let fits = predictors.filter_map(|(group, predictor)| {
                    Some((group.key.clone(), (predictor, group.kept.residual_scale?)))
                });
                augment(self.study, &Groups::new(self.study.by.clone(), fits.collect()), &mut |bytes| {
                    target.write(bytes)
                })
            }
            (Product::Draws, _) => {
                let fits: Vec<_> =
                    self.groups.iter().filter_map(|group| Some((group.entry, group.kept.draws.as_ref()?))).collect();
                target.write(&draws_csv(&fits)?)
            }
            (Product::Svg, Some(figure)) => target.write(figure.svg()?.as_bytes()),
            (Product::Png, Some(figure)) => target.write(&figure.png()?),
            (Product::Svg | Product::Png, None) => Err(Error::data("there is nothing to plot")),
        }
    }
}
