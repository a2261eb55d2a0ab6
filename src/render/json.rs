//! Reports as JSON.

use anyhow::Context;

use serde::Serialize;

use crate::diagnostic::Result;
use crate::report::{Entry, Outcome, Report};

/// One indented object, or an object on a line for each group or fit.
pub fn objects<T: Serialize>(entries: &[Entry<T>]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for entry in entries {
        let written = match entries {
            [only] if only.group.is_empty() => serde_json::to_writer_pretty(&mut out, entry),
            _ => serde_json::to_writer(&mut out, entry),
        };
        written.context("cannot write JSON")?;
        out.push(b'\n');
    }
    Ok(out)
}

/// Fits that stand side by side in other formats are each an object of their own.
pub fn reports(entries: &[Entry]) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Object<'a> {
        Whole(&'a Report),
        Fit(&'a crate::report::FitReport),
        Outline(&'a crate::report::Outline),
    }
    let mut lines = Vec::new();
    for entry in entries {
        let outcomes = match &entry.outcome {
            Outcome::Done(Report::Fits(several)) => {
                several.fits.iter().map(|fit| Outcome::Done(Object::Fit(fit))).collect()
            }
            Outcome::Done(Report::Table(fits)) => fits.iter().map(|fit| Outcome::Done(Object::Outline(fit))).collect(),
            Outcome::Done(report) => vec![Outcome::Done(Object::Whole(report))],
            Outcome::Failed { error } => vec![Outcome::Failed { error: error.clone() }],
        };
        for outcome in outcomes {
            lines.push(Entry { group: entry.group.clone(), outcome, explanation: entry.explanation.clone() });
        }
    }
    objects(&lines)
}
