//! `table`: fits that were printed as JSON, read back to stand side by side.

use serde::Deserialize;
use serde_json::{Deserializer, Value};

use crate::diagnostic::{Error, Result, nearest, some_of};
use crate::report::{Outline, OutlinedCoefficient};

/// Every fit in the `reports`, each a name and its text, and why any others have none. Only the coefficients of
/// the terms to `keep` are left, in that order, unless that is empty; and none of those to `drop`.
pub fn read_table(
    reports: &[(String, Vec<u8>)],
    keep: &[String],
    drop: &[String],
) -> Result<(Vec<Outline>, Vec<String>)> {
    let mut fits = Vec::new();
    let mut failures = Vec::new();
    for (name, text) in reports {
        let foreign = |error: serde_json::Error| {
            Error::data(format!("{name} is not the report of a fit: {error}")).help(
                "a report is written by --json (not by --save), as in csvreg ols 'y ~ x' data.csv --json > fit.json",
            )
        };
        for value in Deserializer::from_slice(text.trim_prefix("\u{feff}".as_bytes())).into_iter::<Value>() {
            let value = value.map_err(foreign)?;
            for fit in each_fit(&value) {
                match fit.get("error").and_then(Value::as_str) {
                    Some(error) => failures.push(format!("{name} has a fit that failed: {error}.")),
                    None => fits.push(Outline::deserialize(fit).map_err(foreign)?),
                }
                // The group of a comparison stands beside its fits.
                if let Some((last, group)) = fits.last_mut().zip(value.get("group").and_then(Value::as_object))
                    && last.group.is_empty()
                {
                    last.group.clone_from(group);
                }
            }
        }
    }
    if fits.is_empty() {
        return Err(
            Error::data("there are no fits to put in a table").help("give it the output of commands with --json")
        );
    }
    keep.iter().chain(drop).try_for_each(|name| refuse_unknown(name, &fits))?;
    for fit in &mut fits {
        let place = |line: &OutlinedCoefficient| keep.iter().position(|name| is_named(line, name));
        fit.coefficients
            .retain(|line| (keep.is_empty() || place(line).is_some()) && !drop.iter().any(|name| is_named(line, name)));
        fit.coefficients.sort_by_cached_key(place);
    }
    Ok((fits, failures))
}

/// Those of a comparison or of an array, or else the value itself.
fn each_fit(value: &Value) -> &[Value] {
    let list = value.get("fits").unwrap_or(value).as_array();
    list.map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// By its own label, that of its term, or the column within `C()`. Spaces do not count.
fn is_named(line: &OutlinedCoefficient, name: &str) -> bool {
    let term = line.whole_term();
    let column = term.strip_circumfix("C(", ")").and_then(|arguments| arguments.split(',').next());
    let is_same =
        |label: &str| label.split_whitespace().collect::<String>() == name.split_whitespace().collect::<String>();
    [line.term.as_str(), &term].into_iter().chain(column).any(is_same)
}

fn refuse_unknown(name: &str, fits: &[Outline]) -> Result<()> {
    let lines = || fits.iter().flat_map(|fit| &fit.coefficients);
    if lines().any(|line| is_named(line, name)) {
        return Ok(());
    }
    let terms: std::collections::BTreeSet<_> = lines().map(OutlinedCoefficient::whole_term).collect();
    let guess =
        nearest(name, terms.iter().map(String::as_str)).first().map_or_default(|term| format!("did you mean {term}? "));
    Err(Error::data(format!("no fit has a term called {name}"))
        .help(format!("{guess}The terms are {}", some_of(&terms, 12))))
}
