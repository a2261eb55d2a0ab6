//! Runs a command that takes a formula, and sends each result to its place.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::options::{CommonArgs, SavingArgs, WeightArgs, inputs};
use super::output::{Target, print, print_aside};
use super::products::{Kept, KeptGroup, Materials, Product};
use super::show::{for_terminal, show, show_aside};
use crate::analysis::{Analysis, Fitted, GroupResult, Reporting, Task};
use crate::design::Question;
use crate::diagnostic::{Error, Result};
use crate::explain::{Requested, explain};
use crate::formula::{parse_expression, parse_formula, parse_terms};
use crate::plot::{self, Figure};
use crate::render::{Format, Style};
use crate::report::{Entry, Passage, Report};
use crate::runtime::{Progress, Runtime};
use crate::source::{Input, ReadOptions};

/// A validated request.
pub struct Job {
    command: &'static str,
    pub question: Question,
    pub analysis: Analysis,
    inputs: Vec<Input>,
    options: ReadOptions,
    runtime: Runtime,
    pub style: Style,
    explains: bool,
    pub draws_figure: bool,
    pub plots_to_terminal: bool,
    pub products: Vec<(Product, PathBuf)>,
}

/// What is made from one group's model besides its report.
struct Derived {
    explanation: Vec<Passage>,
    figure: Option<Box<Figure>>,
    kept: Option<Box<Kept>>,
}

impl Job {
    /// With no weights, variance terms, clusters or hypothesis, and nothing saved but a plot.
    pub fn new(command: &'static str, task: Task, arguments: CommonArgs) -> Result<Self> {
        let CommonArgs { model, selection, presentation, reading, machine } = arguments;
        let format = if presentation.json { Format::Json } else { presentation.format };
        if presentation.digits.is_some() && matches!(format, Format::Json | Format::Csv) {
            return Err(Error::usage("--digits is for the tables that people read; JSON and CSV carry every digit"));
        }
        let filter = selection.filter.as_deref().map(parse_expression).transpose()?;
        let formula = parse_formula(&model.formula)?;
        let with_quartiles = matches!(format, Format::Json | Format::R);
        let mut job = Self {
            command,
            question: Question { formula, weights: None, variance: None, filter, by: selection.by(), cluster: None },
            analysis: Analysis {
                task,
                reporting: Reporting { level: presentation.level, hypothesis: None, with_quartiles },
            },
            inputs: inputs(&model.files)?,
            options: reading.options(),
            runtime: machine.runtime(Progress::on_terminal()),
            style: Style {
                format,
                is_full: presentation.full,
                digits: presentation.digits.map(usize::from),
                is_quiet: machine.quiet,
            },
            explains: presentation.explain || format == Format::Html,
            draws_figure: presentation.plot.is_some() || format == Format::Html,
            plots_to_terminal: false,
            products: Vec::new(),
        };
        match presentation.plot {
            Some(path) if path == *"-" => job.plots_to_terminal = true,
            Some(path) => job.products.push((Product::picture(&path)?, path)),
            None => {}
        }
        Ok(job)
    }

    pub fn saving(mut self, saving: SavingArgs) -> Self {
        self.products.extend(saving.save.map(|path| (Product::Model, path)));
        self.products.extend(saving.augment.map(|path| (Product::Rows, path)));
        self
    }

    pub fn with_weights(mut self, weights: &WeightArgs) -> Result<Self> {
        self.question.weights = weights.parse()?;
        Ok(self)
    }

    pub fn with_variance(mut self, terms: Option<String>) -> Result<Self> {
        self.question.variance = terms.as_deref().map(parse_terms).transpose()?;
        Ok(self)
    }

    pub fn run(self) -> Result<()> {
        let targets = self.targets()?;
        let is_stdout_taken = targets.iter().any(|target| target.1.is_stdout());
        let outcome = self.compute_and_deliver(targets);
        self.runtime.progress.finish();
        let (entries, figure) = outcome?;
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

    fn wants(&self, wanted: Product) -> bool {
        self.products.iter().any(|product| product.0 == wanted)
    }

    fn is_grouped(&self) -> bool {
        !self.question.by.is_empty()
    }

    /// Fails before any slow work if a product cannot be written.
    fn targets(&self) -> Result<Vec<(Product, Target)>> {
        let mut targets: Vec<(Product, Target)> = Vec::new();
        for (product, path) in &self.products {
            let target = Target::prepare(path, &self.inputs)?;
            if targets.iter().any(|earlier| earlier.1.clashes_with(&target)) {
                return Err(Error::usage("two outputs are sent to the same place").help("give each a file of its own"));
            }
            targets.push((*product, target));
        }
        Ok(targets)
    }

    /// Writes the products, and returns what is left to show.
    fn compute_and_deliver(&self, targets: Vec<(Product, Target)>) -> Result<(Vec<Entry>, Option<Figure>)> {
        let study = self.question.read(&self.inputs, &self.options, &self.runtime, self.wants(Product::Rows))?;
        let results = self.analysis.run(&study, |fitted, report| self.derive(fitted, report))?;
        let mut entries = Vec::with_capacity(results.len());
        let mut figure = None;
        let mut all_kept = Vec::new();
        for GroupResult { key, mut entry, derived } in results {
            if let Some(derived) = derived {
                entry.explanation = derived.explanation;
                figure = derived.figure.map(|figure| *figure);
                all_kept.extend(derived.kept.map(|kept| (key, entries.len(), kept)));
            }
            entries.push(entry);
        }
        if self.draws_figure && self.is_grouped() {
            figure = Some(plot::groups(&entries));
        }
        let groups =
            all_kept.into_iter().map(|(key, place, kept)| KeptGroup { key, entry: &entries[place], kept }).collect();
        let level = self.analysis.reporting.level;
        Materials { command: self.command, level, study: &study, groups, figure: figure.as_ref() }.deliver(targets)?;
        Ok((entries, figure))
    }

    fn derive(&self, fitted: Fitted, report: &Report) -> Result<Derived> {
        let requested = Requested {
            plot: self.draws_figure,
            is_grouped: self.is_grouped(),
            model: self.wants(Product::Model),
            rows: self.wants(Product::Rows),
        };
        let explanation = if self.explains { explain(report, fitted.estimate(), requested) } else { Vec::new() };
        let draws_own_figure = self.draws_figure && !self.is_grouped();
        let figure = draws_own_figure.then(|| fitted.figure(report, self.analysis.reporting.level)).transpose()?;
        Ok(Derived {
            explanation,
            figure: figure.map(Box::new),
            kept: Kept::of(fitted, |product| self.wants(product))?,
        })
    }
}
