//! Tables for other programs, with every digit.

use std::borrow::Cow;

use anyhow::Context;

use super::document::kind_name;
use crate::bayes::Draws;
use crate::diagnostic::{Result, printable};
use crate::report::{Coefficient, Entry, Report};

const COEFFICIENT: [&str; 7] = ["term", "estimate", "std_error", "t", "p_value", "ci_low", "ci_high"];

struct Writer(csv::Writer<Vec<u8>>);

impl Writer {
    fn new() -> Self {
        Self(csv::Writer::from_writer(Vec::new()))
    }

    /// A column of `--by` whose name is among `own` gains a closing `_`.
    fn header(&mut self, group: &[(String, String)], own: &[&str]) -> csv::Result<()> {
        let distinct =
            |(name, _): &(String, _)| if own.contains(&name.as_str()) { format!("{name}_") } else { name.clone() };
        let names: Vec<_> = group.iter().map(distinct).collect();
        self.row(names.iter().map(String::as_str).chain(own.iter().copied()), &[])
    }

    fn row<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>, numbers: &[f64]) -> csv::Result<()> {
        let mut buffer = zmij::Buffer::new();
        texts.into_iter().try_for_each(|text| self.0.write_field(&*as_text(text)))?;
        for &number in numbers {
            let digits = if number.is_finite() { buffer.format_finite(number) } else { "" };
            self.0.write_field(digits.strip_suffix(".0").unwrap_or(digits))?;
        }
        self.0.write_record(None::<&[u8]>)
    }

    fn finish(self, outcome: csv::Result<()>) -> Result<Vec<u8>> {
        outcome.context("cannot write CSV")?;
        Ok(self.0.into_inner().context("cannot write CSV")?)
    }
}

/// A leading apostrophe keeps a spreadsheet from running a cell as a formula.
fn as_text(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{}", printable(text)).into() } else { printable(text) }
}

/// Groups that failed have no rows.
pub fn table(entries: &[Entry]) -> Result<Vec<u8>> {
    let mut writer = Writer::new();
    let mut done = entries.iter().filter_map(|entry| Some((&entry.group, entry.outcome.done()?))).enumerate();
    let outcome = done.try_for_each(|(index, (group, report))| {
        if index == 0 {
            writer.header(group, &header(report))?;
        }
        let mut row = |texts: &[&str], numbers: &[f64]| {
            writer.row(group.iter().map(|own| own.1.as_str()).chain(texts.iter().copied()), numbers)
        };
        let figures = |own: &Coefficient| [own.estimate, own.std_error, own.t, own.p_value, own.ci_low, own.ci_high];
        match report {
            Report::Fit(fit) => fit.coefficients.iter().try_for_each(|own| row(&[&own.term], &figures(own))),
            Report::Comparison(all) => all.done().try_for_each(|(name, fit)| {
                fit.coefficients.iter().try_for_each(|own| row(&[name, &own.term], &figures(own)))
            }),
            Report::Test(test) => row(
                &[&format!("{:?}", test.test).to_lowercase()],
                &[test.result.statistic, test.result.df as f64, test.result.p_value, test.n as f64],
            ),
            Report::Bayes(bayes) => bayes.parameters.iter().try_for_each(|own| {
                row(
                    &[&own.name],
                    &[
                        own.mean,
                        own.se_mean,
                        own.sd,
                        own.q2_5,
                        own.q25,
                        own.q50,
                        own.q75,
                        own.q97_5,
                        own.ess_bulk,
                        own.ess_tail,
                        own.rhat,
                        own.ci_low,
                        own.ci_high,
                    ],
                )
            }),
            Report::Columns(all) => all.columns.iter().try_for_each(|own| {
                row(
                    &[&own.name, kind_name(own.kind)],
                    &[own.missing as f64, own.min, own.max, own.n_levels.map_or(f64::NAN, |count| count as f64)],
                )
            }),
        }
    });
    writer.finish(outcome)
}

fn header(report: &Report) -> Vec<&'static str> {
    match report {
        Report::Fit(_) => COEFFICIENT.into(),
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
    let mut names = Vec::new();
    for name in fits.iter().flat_map(|(_, draws)| &draws.names) {
        if !names.contains(&name.as_str()) {
            names.push(name.as_str());
        }
    }
    let own = [&[".chain", ".iteration", ".draw"], &names[..], &["lp__", "divergent__"]].concat();
    let mut writer = Writer::new();
    let outcome = writer.header(fits.first().map_or(&[], |(entry, _)| &entry.group), &own).and_then(|()| {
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
    });
    writer.finish(outcome)
}
