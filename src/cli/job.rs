//! Runs a command that takes a formula, and sends each result to its place.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::artifacts::{Artifact, Kept, KeptGroup, Materials};
use super::input_options::inputs;
use super::lists::{clusters, column_name};
use super::options::{CommonArgs, SavingArgs, WeightArgs};
use super::output::{Target, print, print_aside};
use super::show::{for_terminal, show, show_aside};
use crate::analysis::{Analysis, Asked, Fitted, GroupResult, Reporting, Task};
use crate::design::{Question, Support};
use crate::diagnostic::{Error, Result};
use crate::explain::{Requested, explain};
use crate::formula::{Node, parse_expression, parse_formula, parse_terms};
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
    pub artifacts: Vec<(Artifact, PathBuf)>,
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
        let format = presentation.format.unless_json(presentation.json);
        let style = Style::new(format, presentation.full, presentation.digits, machine.quiet)?;
        let filter = selection.filter.as_deref().map(parse_expression).transpose()?;
        let formula = parse_formula(&model.formula)?;
        task.check(&formula)?;
        let with_quartiles = matches!(format, Format::Json | Format::R);
        let column = |text| Node::column(&column_name(text));
        let mut job = Self {
            command,
            question: Question {
                formula,
                others: Vec::new(),
                weights: None,
                support: Support::Real,
                trials: None,
                frequency: selection.frequency.as_deref().map(parse_expression).transpose()?,
                variance: None,
                filter,
                by: selection.by(),
                clusters: Vec::new(),
                time: selection.time.as_deref().map(column),
                panel: selection.panel.as_deref().map(column),
            },
            analysis: Analysis {
                task,
                reporting: Reporting { level: presentation.level, asked: Asked::default(), with_quartiles },
            },
            inputs: inputs(&model.files)?,
            options: reading.options(),
            runtime: machine.runtime(Progress::on_terminal()),
            style,
            explains: presentation.explain || format == Format::Html,
            draws_figure: presentation.plot.is_some() || format == Format::Html,
            plots_to_terminal: false,
            artifacts: Vec::new(),
        };
        match presentation.plot {
            Some(path) if path == *"-" => job.plots_to_terminal = true,
            Some(path) => job.artifacts.push((Artifact::picture(&path)?, path)),
            None => {}
        }
        Ok(job)
    }

    /// Adds what `--save` and `--augment` ask for.
    pub fn saving(mut self, saving: SavingArgs) -> Self {
        if let Some(path) = saving.save {
            self.artifacts.push((Artifact::Model, path));
        }
        if let Some(path) = saving.augment {
            self.artifacts.push((Artifact::Rows, path));
        }
        self
    }

    /// It is an error if the weights do not parse.
    pub fn with_weights(mut self, weights: &WeightArgs) -> Result<Self> {
        self.question.weights = weights.parse()?;
        Ok(self)
    }

    /// `text` is that of `--cluster`.
    pub fn with_clusters(mut self, text: Option<String>) -> Result<Self> {
        self.question.clusters = text.as_deref().map(clusters).transpose()?.unwrap_or_default();
        Ok(self)
    }

    /// `terms` is the text of `--variance`. It is an error if that does not parse.
    pub fn with_variance(mut self, terms: Option<String>) -> Result<Self> {
        self.question.variance = terms.as_deref().map(parse_terms).transpose()?;
        Ok(self)
    }

    /// Reads the data, fits, writes the artifacts, and only then shows the reports.
    pub fn run(self) -> Result<()> {
        let targets = self.targets()?;
        let is_stdout_taken = targets.iter().any(|(_, target)| target.is_stdout());
        let outcome = self.compute_and_deliver(targets);
        self.runtime.progress.finish();
        let (entries, figure) = outcome?;
        if is_stdout_taken {
            show_aside(&entries, &self.style);
        } else {
            show(&entries, figure.as_ref(), &self.style, &self.runtime)?;
        }
        if self.plots_to_terminal
            && let Some(figure) = &figure
        {
            self.draw_on_terminal(figure, is_stdout_taken)?;
        }
        if self.is_grouped() {
            // Freeing the reports of many groups takes a while, which the end of the program need not wait for.
            let _ = std::thread::Builder::new().spawn(move || drop(entries));
        }
        Ok(())
    }

    /// Beside data for another program, the picture goes to standard error.
    fn draw_on_terminal(&self, figure: &Figure, is_stdout_taken: bool) -> Result<()> {
        let is_beside_text = !is_stdout_taken && matches!(self.style.format, Format::Summary | Format::R);
        if is_beside_text {
            return print(for_terminal(figure, std::io::stdout().is_terminal()).as_bytes());
        }
        print_aside(&for_terminal(figure, std::io::stderr().is_terminal()));
        Ok(())
    }

    fn wants(&self, wanted: Artifact) -> bool {
        self.artifacts.iter().any(|(artifact, _)| *artifact == wanted)
    }

    fn is_grouped(&self) -> bool {
        !self.question.by.is_empty()
    }

    /// Fails before any slow work if an artifact cannot be written.
    fn targets(&self) -> Result<Vec<(Artifact, Target)>> {
        let mut targets: Vec<(Artifact, Target)> = Vec::new();
        for (artifact, path) in &self.artifacts {
            let target = Target::prepare(path, &self.inputs)?;
            if targets.iter().any(|(_, earlier)| earlier.clashes_with(&target)) {
                return Err(Error::usage("two outputs are sent to the same place").help("give each a file of its own"));
            }
            targets.push((*artifact, target));
        }
        Ok(targets)
    }

    /// Writes the artifacts, and returns what is left to show.
    fn compute_and_deliver(&self, targets: Vec<(Artifact, Target)>) -> Result<(Vec<Entry>, Option<Figure>)> {
        let study = self.question.read(&self.inputs, &self.options, &self.runtime, self.wants(Artifact::Rows))?;
        let results = self.analysis.run(&study, |fitted, report| self.derive(fitted, report))?;
        let mut entries = Vec::with_capacity(results.len());
        let mut figure = None;
        let mut all_kept = Vec::new();
        for GroupResult { key, mut entry, derived } in results {
            if let Some(derived) = derived {
                entry.explanation = derived.explanation;
                figure = derived.figure.map(|figure| *figure);
                if let Some(kept) = derived.kept {
                    all_kept.push((key, entries.len(), kept));
                }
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
            model: self.wants(Artifact::Model),
            rows: self.wants(Artifact::Rows),
        };
        let explanation = if self.explains { explain(report, &fitted.estimates(), requested) } else { Vec::new() };
        let draws_single_fit = self.draws_figure && !self.is_grouped();
        let figure = draws_single_fit.then(|| fitted.figure(report, self.analysis.reporting.level)).transpose()?;
        Ok(Derived {
            explanation,
            figure: figure.map(Box::new),
            kept: Kept::of(fitted, report, |artifact| self.wants(artifact))?,
        })
    }
}
