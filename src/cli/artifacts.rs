//! What a command writes besides its report: how each is made from the fitted models, and delivered.

use std::path::Path;

use anyhow::Context;

use super::output::Target;
use crate::analysis::Fitted;
use crate::bayes::Draws;
use crate::design::Study;
use crate::diagnostic::{Cause, Error, Result};
use crate::inference::{ResidualScale, Surface};
use crate::model::{Groups, Predictor, SavedModel, augment};
use crate::plot::Figure;
use crate::render::draws_csv;
use crate::report::{Entry, Report};

/// Something that a command writes besides its report.
#[derive(Clone, Copy, PartialEq)]
pub enum Artifact {
    Model,
    Rows,
    Draws,
    Svg,
    Png,
}

impl Artifact {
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

/// What the artifacts need of one group's model. It outlives the group's rows.
pub struct Kept {
    predictor: Option<Predictor>,
    surface: Option<(Surface, ResidualScale)>,
    draws: Option<Draws>,
}

impl Kept {
    /// `None` if the artifacts that it `wants` need nothing.
    pub fn of(fitted: Fitted, report: &Report, wants: impl Fn(Artifact) -> bool) -> Result<Option<Box<Self>>> {
        if ![Artifact::Model, Artifact::Rows, Artifact::Draws].into_iter().any(&wants) {
            return Ok(None);
        }
        let predictor =
            || Ok::<_, Error>(Predictor { observed: fitted.observed_errors(report)?, ..fitted.predictor()? });
        let predictor = wants(Artifact::Model).then(predictor).transpose()?;
        let surface = wants(Artifact::Rows).then(|| fitted.surface()).transpose()?;
        let draws = match fitted {
            Fitted::Posterior(posterior) if wants(Artifact::Draws) => Some(posterior.draws),
            _ => None,
        };
        Ok(Some(Box::new(Self { predictor, surface, draws })))
    }
}

/// One group that has a fit.
pub struct KeptGroup<'a> {
    /// Its places among the labels of the `--by` columns.
    pub key: Vec<usize>,
    pub entry: &'a Entry,
    pub kept: Box<Kept>,
}

/// All that the artifacts are made from.
pub struct Materials<'a> {
    pub command: &'static str,
    pub level: f64,
    pub study: &'a Study,
    pub groups: Vec<KeptGroup<'a>>,
    pub figure: Option<&'a Figure>,
}

impl Materials<'_> {
    /// No file is replaced until all are written. Standard output comes last, as its reader may stop early.
    pub fn deliver(&self, targets: Vec<(Artifact, Target)>) -> Result<()> {
        let (to_stdout, mut files): (Vec<_>, Vec<_>) = targets.into_iter().partition(|(_, target)| target.is_stdout());
        for (artifact, target) in &mut files {
            match self.write(*artifact, target) {
                // One pipe's reader has seen enough; the other outputs are still wanted.
                Err(error) if error.cause() == Cause::ClosedPipe => {}
                outcome => outcome?,
            }
        }
        for (_, target) in files {
            target.commit()?;
        }
        if !to_stdout.is_empty() {
            self.study.table.runtime.progress.finish();
        }
        for (artifact, mut target) in to_stdout {
            self.write(artifact, &mut target)?;
        }
        Ok(())
    }

    fn write(&self, artifact: Artifact, target: &mut Target) -> Result<()> {
        match (artifact, self.figure) {
            (Artifact::Model, _) => {
                let fits: Vec<_> = self
                    .groups
                    .iter()
                    .filter_map(|group| Some((&group.key[..], group.kept.predictor.as_ref()?)))
                    .collect();
                let model = SavedModel::new(self.study, self.command, self.level, &fits);
                let json = serde_json::to_string(&model).context("cannot write the model")?;
                target.write((json + "\n").as_bytes())
            }
            (Artifact::Rows, _) => {
                let fits =
                    self.groups.iter().filter_map(|group| Some((group.key.clone(), group.kept.surface.as_ref()?)));
                let groups = Groups::new(self.study.by.clone(), fits.collect());
                augment(self.study, &groups, &mut |bytes| target.write(bytes))
            }
            (Artifact::Draws, _) => {
                let fits: Vec<_> =
                    self.groups.iter().filter_map(|group| Some((group.entry, group.kept.draws.as_ref()?))).collect();
                target.write(&draws_csv(&fits)?)
            }
            (Artifact::Svg, Some(figure)) => target.write(figure.svg()?.as_bytes()),
            (Artifact::Png, Some(figure)) => target.write(&figure.png()?),
            (Artifact::Svg | Artifact::Png, None) => Err(Error::data("there is nothing to plot")),
        }
    }
}
