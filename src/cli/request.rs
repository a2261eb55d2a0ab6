//! The arguments of each command that takes a formula, as a validated [`Job`].

use std::path::Path;

use super::arguments::{Bayes, Bptest, Common, Compare, Fwls, Ols, Rlm, Wls};
use super::job::{Job, Product};
use super::options::{Saving, column_name, inputs};
use crate::analysis::{Analysis, Task};
use crate::bayes::Settings;
use crate::design::Question;
use crate::diagnostic::{Error, Result};
use crate::formula::{parse_expression, parse_formula, parse_terms};
use crate::inference::CovarianceKind;
use crate::render::{Format, Style};
use crate::runtime::Progress;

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
        if job.style.digits.is_some() {
            return Err(Error::usage("--digits sets the digits of standard errors, and bptest has none"));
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

impl Job {
    fn new(
        command: &'static str,
        task: Task,
        Common { model, selection, presentation, reading, machine }: Common,
    ) -> Result<Self> {
        let format = if presentation.json { Format::Json } else { presentation.format };
        if presentation.digits.is_some() && matches!(format, Format::Json | Format::Csv) {
            return Err(Error::usage("--digits is for the tables that people read; JSON and CSV carry every digit"));
        }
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
                keeps_draws: false,
                draws_figure: presentation.plot.is_some() || format == Format::Html,
                shows_quartiles: matches!(format, Format::Json | Format::R),
                explains: presentation.explain || format == Format::Html,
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
