//! Runs a command that takes a formula, and `columns`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::arguments::{Bayes, Bptest, Columns, Common, Compare, Fwls, Ols, Rlm, Wls};
use super::options::{Saving, column_name, inputs};
use super::output::{Target, print, print_aside, print_notes};
use crate::analysis::{Analysis, Results, Task, describe_columns};
use crate::bayes::Settings;
use crate::design::{Question, Study};
use crate::diagnostic::{Cause, Error, Result};
use crate::explain::explain;
use crate::formula::{parse_expression, parse_formula, parse_terms};
use crate::inference::CovarianceKind;
use crate::model::{Groups, SavedModel, augment};
use crate::plot::Figure;
use crate::render::{Format, Style, draws_csv, explanations, loose_notes, render};
use crate::report::{Entry, Outcome, Report};
use crate::runtime::{Progress, Runtime};
use crate::table::{Input, ReadOptions};

/// A validated request.
pub struct Job {
    command: &'static str,
    question: Question,
    analysis: Analysis,
    inputs: Vec<Input>,
    options: ReadOptions,
    runtime: Runtime,
    style: Style,
    plots_to_terminal: bool,
    products: Vec<(Product, PathBuf)>,
}

/// What can be written besides the report.
#[derive(Clone, Copy, PartialEq)]
enum Product {
    Model,
    Rows,
    Draws,
    Svg,
    Png,
}

impl Ols {
    pub fn job(self) -> Result<Job> {
        self.job_for("ols", Task::LeastSquares, CovarianceKind::Classical)
    }

    fn job_for(self, command: &'static str, task: Task, default: CovarianceKind) -> Result<Job> {
        let mut job = Job::new(command, task, self.common)?.saving(self.saving);
        job.analysis.covariance = self.covariance.kind(default)?;
        job.analysis.hypothesis = self.covariance.hypothesis;
        job.question.cluster = self.covariance.cluster.as_deref().map(column_name);
        Ok(job)
    }
}

impl Wls {
    pub fn job(self) -> Result<Job> {
        let mut job = self.fit.job_for(
            "wls",
            Task::LeastSquares,
            if self.fixed_scale { CovarianceKind::FixedScale } else { CovarianceKind::Classical },
        )?;
        job.question.weights = self.weighting.parse()?;
        Ok(job)
    }
}

impl Fwls {
    pub fn job(self) -> Result<Job> {
        self.fit
            .job_for("fwls", Task::Feasible(self.variance.method), CovarianceKind::Hc3)?
            .with_variance(self.variance.variance)
    }
}

impl Rlm {
    pub fn job(self) -> Result<Job> {
        let mut job = Job::new("rlm", Task::Robust(self.norm), self.common)?.saving(self.saving);
        (job.question.weights, job.analysis.hypothesis) = (self.weighting.parse()?, self.hypothesis);
        Ok(job)
    }
}

impl Bayes {
    pub fn job(self) -> Result<Job> {
        let priors = self.prior.iter().map(|prior| prior.parse()).collect::<Result<_>>()?;
        let settings = Settings {
            chains: self.chains as usize,
            warmup: self.warmup as usize,
            draws: self.draws as usize,
            seed: self.seed,
            priors,
        };
        let mut job =
            Job::new("bayes", Task::Bayes(settings), self.common)?.saving(Saving { save: self.save, augment: None });
        job.products.extend(self.save_draws.map(|path| (Product::Draws, path)));
        job.question.weights = self.weighting.parse()?;
        job.with_variance(self.variance)
    }
}

impl Bptest {
    pub fn job(self) -> Result<Job> {
        let mut job = Job::new("bptest", Task::Test(self.test), self.common)?;
        if !job.question.by.is_empty() && (job.plots_to_terminal || !job.products.is_empty()) {
            return Err(Error::usage("bptest has no plot for --by").help("plot one group with --where"));
        }
        job.analysis.draws_figure &= job.question.by.is_empty();
        job.question.weights = self.weighting.parse()?;
        job.with_variance(self.variance)
    }
}

impl Compare {
    pub fn job(self) -> Result<Job> {
        let mut job = Job::new("compare", Task::Compare(self.variance.method), self.common)?;
        job.question.weights = self.weighting.parse()?;
        job.with_variance(self.variance.variance)
    }
}

impl Columns {
    pub fn run(self) -> Result<()> {
        let runtime = self.machine.runtime(Progress::on_terminal());
        let report = describe_columns(&inputs(&self.files)?, &self.reading.options(), &runtime);
        runtime.progress.finish();
        let entry =
            Entry { group: Vec::new(), outcome: Outcome::Done(Report::Columns(report?)), explanation: Vec::new() };
        show(&[entry], None, &Style { format: if self.json { Format::Json } else { self.format }, is_full: true })
    }
}

impl Job {
    fn new(
        command: &'static str,
        task: Task,
        Common { model, selection, presentation, reading, machine }: Common,
    ) -> Result<Self> {
        let format = if presentation.json { Format::Json } else { presentation.format };
        let plots_to_terminal = presentation.plot.as_ref().is_some_and(|path| path == "-");
        let filter = selection.filter.as_deref().map(parse_expression).transpose()?;
        Ok(Self {
            command,
            question: Question {
                formula: parse_formula(&model.formula)?,
                weights: None,
                variance: None,
                filter,
                by: selection.by(),
                cluster: None,
            },
            analysis: Analysis {
                task,
                covariance: CovarianceKind::Classical,
                level: presentation.level,
                hypothesis: None,
                keeps_predictor: false,
                keeps_scale: false,
                draws_figure: presentation.plot.is_some() || format == Format::Html,
                explains: presentation.explain || format == Format::Html,
            },
            inputs: inputs(&model.files)?,
            options: reading.options(),
            runtime: machine.runtime(Progress::on_terminal()),
            style: Style { format, is_full: presentation.full },
            plots_to_terminal,
            products: presentation
                .plot
                .filter(|_| !plots_to_terminal)
                .map(|path| Ok((picture_format(&path)?, path)))
                .into_iter()
                .collect::<Result<_>>()?,
        })
    }

    fn saving(mut self, saving: Saving) -> Self {
        self.products.extend(
            saving
                .save
                .map(|path| (Product::Model, path))
                .into_iter()
                .chain(saving.augment.map(|path| (Product::Rows, path))),
        );
        self
    }

    fn with_variance(mut self, terms: Option<String>) -> Result<Self> {
        self.question.variance = terms.as_deref().map(parse_terms).transpose()?;
        Ok(self)
    }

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
        self.analysis.keeps_predictor = wants(Product::Model) || wants(Product::Rows) || wants(Product::Draws);
        self.analysis.keeps_scale = wants(Product::Rows);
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
            entry.explanation = entry.outcome.done().map(explain).unwrap_or_default();
        }
        if is_stdout_taken {
            show_aside(&entries);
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
            (Product::Draws, _) => target.write(&draws_csv(
                &results.entries,
                &results.kept.iter().map(|kept| &kept.draws[..]).collect::<Vec<_>>(),
            )?),
            (Product::Svg, Some(figure)) => target.write(figure.svg()?.as_bytes()),
            (Product::Png, Some(figure)) => target.write(&figure.png()?),
            (Product::Svg | Product::Png, None) => Err(Error::data("there is nothing to plot")),
        }
    }
}

fn picture_format(path: &Path) -> Result<Product> {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "png" => Ok(Product::Png),
        Some(extension) if extension == "svg" => Ok(Product::Svg),
        // A pipe or device has no ending to go by.
        _ if path.starts_with("/dev") || path.metadata().is_ok_and(|own| !own.is_file()) => Ok(Product::Svg),
        _ => Err(Error::usage(format!("--plot {} names no known format", path.display()))
            .help("end the name in .svg or .png, or use - for the terminal")),
    }
}

fn show(entries: &[Entry], figure: Option<&Figure>, style: &Style) -> Result<()> {
    print(&render(entries, figure, style)?)?;
    match style.format {
        Format::Csv => show_aside(entries),
        format if !format.holds_notes() => print_notes(loose_notes(entries)),
        _ => {}
    }
    Ok(())
}

fn show_aside(entries: &[Entry]) {
    print_notes(loose_notes(entries));
    print_aside(&explanations(entries));
}

fn for_terminal(figure: &Figure, is_terminal: bool) -> String {
    let setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let window = terminal_size::terminal_size().filter(|_| is_terminal).map(|(width, _)| usize::from(width.0));
    let width = setting("COLUMNS").and_then(|columns| columns.parse().ok()).or(window).unwrap_or(80);
    format!(
        "\n{}",
        figure.text(width, is_terminal && setting("NO_COLOR").is_none() && setting("TERM").as_deref() != Some("dumb"))
    )
}
