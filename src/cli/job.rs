//! Runs a command that takes a formula, and sends each result to its place.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::output::{Target, print, print_aside};
use super::show::{for_terminal, show, show_aside};
use crate::analysis::{Analysis, Results};
use crate::design::{Question, Study};
use crate::diagnostic::{Cause, Error, Result};
use crate::explain::{Requested, explain};
use crate::model::{Groups, SavedModel, augment};
use crate::render::{Format, Style, draws_csv};
use crate::runtime::Runtime;
use crate::table::{Input, ReadOptions};

/// A validated request.
pub struct Job {
    pub command: &'static str,
    pub question: Question,
    pub analysis: Analysis,
    pub inputs: Vec<Input>,
    pub options: ReadOptions,
    pub runtime: Runtime,
    pub style: Style,
    pub plots_to_terminal: bool,
    pub products: Vec<(Product, PathBuf)>,
}

/// What can be written besides the report.
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Model,
    Rows,
    Draws,
    Svg,
    Png,
}

impl Job {
    pub fn run(mut self) -> Result<()> {
        let targets = self
            .products
            .iter()
            .map(|(product, path)| Ok((*product, Target::prepare(path, &self.inputs)?)))
            .collect::<Result<Vec<_>>>()?;
        if (0..targets.len()).any(|index| targets[..index].iter().any(|other| other.1.clashes_with(&targets[index].1)))
        {
            return Err(Error::usage("two outputs are sent to the same place").help("give each a file of its own"));
        }
        let wants = |wanted: Product| targets.iter().any(|target| target.0 == wanted);
        self.analysis.keeps_predictor = wants(Product::Model) || wants(Product::Rows);
        self.analysis.keeps_draws = wants(Product::Draws);
        self.analysis.keeps_scale = wants(Product::Rows);
        let requested = Requested {
            plot: self.analysis.draws_figure,
            is_grouped: !self.question.by.is_empty(),
            model: wants(Product::Model),
            rows: wants(Product::Rows),
        };
        let is_stdout_taken = targets.iter().any(|target| target.1.is_stdout());
        let outcome = self
            .question
            .read(&self.inputs, &self.options, &self.runtime, self.analysis.keeps_scale)
            .and_then(|study| {
                let results = self.analysis.run(&study)?;
                self.deliver(&study, &results, targets).map(|()| results)
            });
        self.runtime.progress.finish();
        let Results { mut entries, figure, .. } = outcome?;
        for entry in entries.iter_mut().filter(|_| self.analysis.explains) {
            entry.explanation = entry.outcome.done().map(|report| explain(report, requested)).unwrap_or_default();
        }
        if is_stdout_taken {
            show_aside(&entries, &self.style);
        } else {
            show(&entries, figure.as_ref(), &self.style)?;
        }
        // Beside data for another program, the picture goes to standard error.
        let is_beside_text = !is_stdout_taken && matches!(self.style.format, Format::Summary | Format::R);
        match figure.filter(|_| self.plots_to_terminal) {
            Some(figure) if is_beside_text => print(for_terminal(&figure, std::io::stdout().is_terminal()).as_bytes())?,
            Some(figure) => print_aside(&for_terminal(&figure, std::io::stderr().is_terminal())),
            None => {}
        }
        Ok(())
    }

    /// No file is replaced until all are written. Standard output comes last, as its reader may stop early.
    fn deliver(&self, study: &Study, results: &Results, targets: Vec<(Product, Target)>) -> Result<()> {
        let (to_stdout, mut files): (Vec<_>, Vec<_>) = targets.into_iter().partition(|target| target.1.is_stdout());
        for (product, target) in &mut files {
            match self.write(*product, target, study, results) {
                // One pipe's reader has seen enough; the other outputs are still wanted.
                Err(error) if error.cause() == Cause::ClosedPipe => {}
                outcome => outcome?,
            }
        }
        files.into_iter().try_for_each(|(_, target)| target.commit())?;
        if !to_stdout.is_empty() {
            self.runtime.progress.finish();
        }
        to_stdout.into_iter().try_for_each(|(product, mut target)| self.write(product, &mut target, study, results))
    }

    fn write(&self, product: Product, target: &mut Target, study: &Study, results: &Results) -> Result<()> {
        let fits = || results.kept.iter().filter_map(|kept| Some((kept, &**kept.predictor.as_ref()?)));
        match (product, &results.figure) {
            (Product::Model, _) => {
                let fits: Vec<_> = fits().map(|(kept, predictor)| (&kept.key[..], predictor)).collect();
                let json = serde_json::to_string(&SavedModel::new(study, self.command, self.analysis.level, &fits));
                target.write(
                    (json.map_err(|error| Error::data(format!("cannot write the model: {error}")))? + "\n").as_bytes(),
                )
            }
            (Product::Rows, _) => {
                let items =
                    fits().filter_map(|(kept, predictor)| Some((kept.key.clone(), (predictor, kept.scale?)))).collect();
                augment(study, &Groups::new(study.by.clone(), items), &mut |bytes| target.write(bytes))
            }
            (Product::Draws, _) => target.write(&draws_csv(&results.entries)?),
            (Product::Svg, Some(figure)) => target.write(figure.svg()?.as_bytes()),
            (Product::Png, Some(figure)) => target.write(&figure.png()?),
            (Product::Svg | Product::Png, None) => Err(Error::data("there is nothing to plot")),
        }
    }
}
