//! Tables for other programs, with every digit.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::Context;

use super::csv_fit::{FitLayout, write_fit};
use super::document::kind_name;
use crate::bayes::Draws;
use crate::diagnostic::{Result, printable};
use crate::report::{Coefficient, Entry, Outline, OutlinedCoefficient, Parameter, Report, Score};

pub(super) const COEFFICIENT: [&str; 7] = ["term", "estimate", "std_error", "t", "p_value", "ci_low", "ci_high"];

pub(super) struct Writer(csv::Writer<Vec<u8>>);

impl Writer {
    /// What `write` writes.
    fn text(write: impl FnOnce(&mut Self) -> csv::Result<()>) -> Result<Vec<u8>> {
        let mut writer = Self(csv::Writer::from_writer(Vec::new()));
        write(&mut writer).context("cannot write CSV")?;
        Ok(writer.0.into_inner().context("cannot write CSV")?)
    }

    /// A column of `--by` whose name is among `columns` gains a closing `_`.
    fn header(&mut self, group: &[(String, String)], columns: &[&str]) -> csv::Result<()> {
        let distinct =
            |(name, _): &(String, _)| if columns.contains(&name.as_str()) { format!("{name}_") } else { name.clone() };
        let names: Vec<_> = group.iter().map(distinct).collect();
        self.row(names.iter().map(String::as_str).chain(columns.iter().copied()), &[])
    }

    pub(super) fn row<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>, numbers: &[f64]) -> csv::Result<()> {
        self.cells(texts, numbers)?;
        self.0.write_record(None::<&[u8]>)
    }

    /// Part of a row.
    pub(super) fn cells<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>, numbers: &[f64]) -> csv::Result<()> {
        let mut buffer = zmij::Buffer::new();
        texts.into_iter().try_for_each(|text| self.0.write_field(&*as_text(text)))?;
        for &number in numbers {
            let digits = if number.is_finite() { buffer.format_finite(number) } else { "" };
            self.0.write_field(digits.strip_suffix(".0").unwrap_or(digits))?;
        }
        Ok(())
    }
}

/// A leading apostrophe keeps a spreadsheet from running a cell as a formula.
fn as_text(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{}", printable(text)).into() } else { printable(text) }
}

/// The main table of every entry under one header. Groups that failed have no rows.
pub struct MainTable<'a> {
    first_done: Option<(&'a [(String, String)], &'a Report)>,
    layout: FitLayout,
}

impl<'a> MainTable<'a> {
    pub fn of(entries: &'a [Entry]) -> Self {
        Self { first_done: done(entries).next(), layout: FitLayout::of(done(entries).map(|(_, report)| report)) }
    }

    /// The rows of some entries, of which the earliest is at the place `first`.
    pub fn part(&self, first: usize, entries: &[Entry]) -> Result<Vec<u8>> {
        let mut header_length = 0;
        // Every part is written under the header, so that the writer holds its rows to that width.
        let mut text = Writer::text(|writer| {
            self.write_header(writer)?;
            writer.0.flush()?;
            header_length = writer.0.get_ref().len();
            done(entries).try_for_each(|(group, report)| write_rows(writer, group, self.layout, report))
        })?;
        if first > 0 {
            text.drain(..header_length);
        }
        Ok(text)
    }

    fn write_header(&self, writer: &mut Writer) -> csv::Result<()> {
        match self.first_done {
            Some((_, report @ Report::Table(fits))) => {
                writer.header(&group_columns(fits), &header(report, self.layout))
            }
            Some((group, report)) => writer.header(group, &header(report, self.layout)),
            None => Ok(()),
        }
    }
}

/// The group and the result of each entry that has one.
fn done<T>(entries: &[Entry<T>]) -> impl Iterator<Item = (&[(String, String)], &T)> + Clone {
    entries.iter().filter_map(|entry| Some((&entry.group[..], entry.outcome.done()?)))
}

fn write_rows(writer: &mut Writer, group: &[(String, String)], layout: FitLayout, report: &Report) -> csv::Result<()> {
    let mut row = |texts: &[&str], numbers: &[f64]| {
        let labels = group.iter().map(|(_, label)| label.as_str());
        writer.row(labels.chain(texts.iter().copied()), numbers)
    };
    match report {
        Report::Fit(_) | Report::Fits(_) => {
            for fit in report.fits() {
                write_fit(writer, group, layout, fit)?;
            }
        }
        Report::Table(fits) => {
            let columns = group_columns(fits);
            for (number, fit) in (1..).zip(fits) {
                let labels = columns.iter().map(|(column, _)| fit.label_in(column).unwrap_or_default());
                let keys: Vec<_> = labels.chain([format!("{number}"), fit.formula.clone()]).collect();
                for OutlinedCoefficient { term, estimate, std_error, t, p_value, ci_low, ci_high } in &fit.coefficients
                {
                    let figures =
                        [estimate, std_error, t, p_value, ci_low, ci_high].map(|figure| figure.unwrap_or(f64::NAN));
                    row(&keys.iter().chain([term]).map(String::as_str).collect::<Vec<_>>(), &figures)?;
                }
            }
        }
        Report::Comparison(comparison) => {
            for (name, fit) in comparison.done() {
                for coefficient in &fit.coefficients {
                    row(&[name, &coefficient.term], &coefficient_figures(coefficient))?;
                }
            }
        }
        Report::Test(test) => {
            let name = format!("{:?}", test.test).to_lowercase();
            row(&[&name], &[test.result.statistic, test.result.df as f64, test.result.p_value, test.n as f64])?;
        }
        Report::Bayes(bayes) => {
            for parameter in &bayes.parameters {
                row(&[&parameter.name], &parameter_figures(parameter))?;
            }
        }
        Report::Columns(all) => {
            for column in &all.columns {
                let levels = column.n_levels.map_or(f64::NAN, |count| count as f64);
                row(&[&column.name, kind_name(column.kind)], &[column.missing as f64, column.min, column.max, levels])?;
            }
        }
    }
    Ok(())
}

/// A row for each entry. One without a group has empty labels.
pub fn scores(entries: &[Entry<Score>]) -> Result<Vec<u8>> {
    Writer::text(|writer| write_scores(writer, entries))
}

fn write_scores(writer: &mut Writer, entries: &[Entry<Score>]) -> csv::Result<()> {
    for (index, (group, score)) in done(entries).enumerate() {
        let Score { n, rmse, mae, bias, coverage, below, above, log_loss, ref quantiles } = *score;
        if index == 0 {
            let names = ["n", "rmse", "mae", "bias", "coverage", "below", "above"]
                .into_iter()
                .chain(log_loss.map(|_| "log_loss"));
            writer.header(group, &names.chain(quantiles.iter().map(|(name, _)| name.as_str())).collect::<Vec<_>>())?;
        }
        let labels = (0..entries[0].group.len()).map(|place| group.get(place).map_or("", |(_, label)| label));
        let figures = [n as f64, rmse, mae, bias, coverage, below, above].into_iter().chain(log_loss);
        writer.row(labels, &figures.chain(quantiles.iter().map(|(_, share)| *share)).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Each column of `--by` that any of `fits` has, with no label.
fn group_columns(fits: &[Outline]) -> Vec<(String, String)> {
    let columns: BTreeSet<_> = fits.iter().flat_map(|fit| fit.group.keys()).collect();
    columns.into_iter().map(|column| (column.clone(), String::new())).collect()
}

pub(super) fn coefficient_figures(coefficient: &Coefficient) -> [f64; 6] {
    let Coefficient { estimate, std_error, t, p_value, ci_low, ci_high, .. } = *coefficient;
    [estimate, std_error, t, p_value, ci_low, ci_high]
}

fn parameter_figures(parameter: &Parameter) -> [f64; 13] {
    let Parameter { mean, se_mean, sd, q2_5, q25, q50, q75, q97_5, ess_bulk, ess_tail, rhat, ci_low, ci_high, .. } =
        *parameter;
    [mean, se_mean, sd, q2_5, q25, q50, q75, q97_5, ess_bulk, ess_tail, rhat, ci_low, ci_high]
}

fn header(report: &Report, layout: FitLayout) -> Vec<&'static str> {
    match report {
        Report::Fit(_) | Report::Fits(_) => layout.header(),
        Report::Table(_) => [&["fit", "formula"][..], &COEFFICIENT].concat(),
        Report::Comparison(_) => [&["name"][..], &COEFFICIENT].concat(),
        Report::Test(_) => vec!["test", "statistic", "df", "p_value", "n"],
        Report::Bayes(_) => {
            vec![
                "name", "mean", "se_mean", "sd", "q2_5", "q25", "q50", "q75", "q97_5", "ess_bulk", "ess_tail", "rhat",
                "ci_low", "ci_high",
            ]
        }
        Report::Columns(_) => vec!["name", "type", "missing", "min", "max", "n_levels"],
    }
}

/// The layout of R's `posterior::draws_df`. A group has empty cells for the parameters that only others have.
pub fn draws_csv(fits: &[(&Entry, &Draws)]) -> Result<Vec<u8>> {
    Writer::text(|writer| write_draws(writer, fits))
}

fn write_draws(writer: &mut Writer, fits: &[(&Entry, &Draws)]) -> csv::Result<()> {
    let mut names = Vec::new();
    for name in fits.iter().flat_map(|(_, draws)| &draws.names) {
        if !names.contains(&name.as_str()) {
            names.push(name.as_str());
        }
    }
    let columns = [&[".chain", ".iteration", ".draw"], &names[..], &["lp__", "divergent__"]].concat();
    writer.header(fits.first().map_or(&[], |(entry, _)| &entry.group), &columns)?;
    for (entry, draws) in fits {
        let places: Vec<_> = names.iter().map(|name| draws.names.iter().position(|known| known == name)).collect();
        for draw in 0..draws.log_densities.len() {
            let counters =
                [draw / draws.chain_length + 1, draw % draws.chain_length + 1, draw + 1].map(|count| count as f64);
            let values = places.iter().map(|place| place.map_or(f64::NAN, |place| draws.parameters[place][draw]));
            let sampler = [draws.log_densities[draw], f64::from(draws.is_divergent[draw])];
            let numbers: Vec<_> = counters.into_iter().chain(values).chain(sampler).collect();
            writer.row(entry.group.iter().map(|(_, label)| label.as_str()), &numbers)?;
        }
    }
    Ok(())
}
