//! Fits side by side, as a paper has them: errors under estimates, stars, and rows that say how each was made.

use foldhash::{HashMap, HashSet};

use super::item::Item;
use super::table::{SHOWN_LEVELS, TextTable, gap};
use crate::diagnostic::{Precision, counted};
use crate::render::numbers::{estimate, fixed, general};
use crate::render::style::Style;
use crate::report::{LONG_TERM, Outline, OutlinedCoefficient};

/// The mark of a p-value under each bound.
const STARS: [(f64, &str); 3] = [(0.001, "***"), (0.01, "**"), (0.05, "*")];
const LEGEND: &str = "Standard errors are in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001.";

/// The table and its legend.
pub fn items(fits: &[Outline], style: &Style) -> Vec<Item> {
    let row = |label: &str, cell: &dyn Fn(&Outline) -> Option<String>| figure_row(label, fits.iter().map(cell));
    let is_all_ols = fits.iter().all(|fit| fit.model == "ols");
    let group_columns = distinct(fits.iter().flat_map(|fit| fit.group.keys()));
    let of_groups = group_columns.into_iter().map(|column| row(column, &|fit| fit.label_in(column)));
    let top = [
        row("Response", &|fit| Some(fit.response.clone())),
        row("Estimator", &|fit| (!is_all_ols).then(|| fit.estimator())),
        row("Quantile", &|fit| Some(fit.quantile?.to_string())),
    ];
    let bottom = [
        row("Observations", &|fit| Some(fit.n.to_string())),
        row("R²", &|fit| Some(fixed(fit.r_squared?, 3))),
        row("R² within", &|fit| Some(fixed(fit.r_squared_within?, 3))),
        row("Pseudo R²", &|fit| Some(fixed(fit.pseudo_r_squared?, 3))),
        row("AIC", &|fit| Some(fixed(fit.aic?, 1))),
        row("First-stage F", &|fit| Some(fixed(fit.first_stage.iter().filter_map(|test| test.f).reduce(f64::min)?, 1))),
        row("Weighted by", &|fit| fit.weights.clone()),
        row("Counted by", &|fit| fit.frequency.clone()),
        row("CV RMSE", &|fit| Some(general(fit.cv.as_ref()?.rmse?, 5))),
        row("CV MAE", &|fit| Some(general(fit.cv.as_ref()?.mae?, 5))),
        row("CV log loss", &|fit| Some(fixed(fit.cv.as_ref()?.log_loss?, 4))),
        row("CV check loss", &|fit| Some(general(fit.cv.as_ref()?.check_loss?, 5))),
        row("CV folds", &|fit| Some(fit.cv.as_ref()?.folds.to_string())),
    ];
    let sections = [
        top.into_iter().chain(of_groups).flatten().collect(),
        coefficient_rows(fits, true, style),
        effect_rows(fits),
        bottom.into_iter().flatten().chain(covariance_rows(fits)).collect(),
    ];
    let headings = (1..=fits.len()).map(|number| format!("({number})"));
    vec![Item::Table(side_by_side(headings, sections.into())), Item::Text(LEGEND.to_owned())]
}

/// For each effect that any fit absorbs, which of them do.
fn effect_rows(fits: &[Outline]) -> Vec<Vec<String>> {
    let terms = distinct(fits.iter().flat_map(|fit| &fit.absorbed).map(|effect| &effect.term));
    let row = |term: &String| {
        let answer = |fit: &Outline| if fit.absorbed.iter().any(|effect| effect.term == *term) { "yes" } else { "no" };
        figure_row(&format!("{term} effects"), fits.iter().map(|fit| Some(answer(fit).to_owned())))
    };
    terms.into_iter().filter_map(row).collect()
}

/// Each once, in order of first mention.
fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut seen = HashSet::default();
    names.filter(|name| seen.insert(*name)).collect()
}

/// What each fit's standard errors assume.
pub fn covariance_rows(fits: &[Outline]) -> impl Iterator<Item = Vec<String>> {
    let with_lags = |fit: &Outline| {
        let lags = fit.lags.map_or_default(|lags| format!(", {}", counted(lags, "lag")));
        Some(fit.cov_type.clone()? + &lags)
    };
    let rows = [
        figure_row("Covariance", fits.iter().map(with_lags)),
        figure_row("Clustered by", fits.iter().map(|fit| fit.cluster.clone())),
        figure_row("Clusters", fits.iter().map(|fit| Some(fit.clusters?.to_string()))),
    ];
    rows.into_iter().flatten()
}

/// A table with a column under each of `headings`, and a rule between `sections`.
pub fn side_by_side(headings: impl Iterator<Item = String>, sections: Vec<Vec<Vec<String>>>) -> TextTable {
    let mut table =
        TextTable { header: [String::new()].into_iter().chain(headings).collect(), ..TextTable::new(&[], Vec::new()) };
    table.hangs_marks = true;
    for section in sections.into_iter().filter(|section| !section.is_empty()) {
        table.rules.extend((!table.rows.is_empty()).then_some(table.rows.len()));
        table.rows.extend(section);
    }
    table
}

/// `None` if no fit has the figure.
pub fn figure_row(label: &str, cells: impl Iterator<Item = Option<String>>) -> Option<Vec<String>> {
    let cells: Vec<_> = cells.collect();
    let is_known = cells.iter().any(Option::is_some);
    is_known.then(|| [label.to_owned()].into_iter().chain(cells.into_iter().map(Option::unwrap_or_default)).collect())
}

/// Two rows for each term of any fit, in order of first mention.
pub fn coefficient_rows(fits: &[Outline], has_stars: bool, style: &Style) -> Vec<Vec<String>> {
    let columns: Vec<_> = fits.iter().map(by_term).collect();
    let mut seen = HashSet::default();
    let terms: Vec<_> = fits.iter().flat_map(|fit| &fit.coefficients).filter(|line| seen.insert(&line.term)).collect();

    let mut rows = Vec::new();
    for levels in terms.chunk_by(|a, b| a.whole_term() == b.whole_term()) {
        let shown = if levels.len() > LONG_TERM && !style.is_full { SHOWN_LEVELS } else { levels.len() };
        for term in levels[..shown].iter().map(|line| line.term.as_str()) {
            let cells =
                columns.iter().map(|column| column.get(term).map_or_default(|line| cells(line, has_stars, style)));
            let (estimates, errors): (Vec<_>, Vec<_>) = cells.unzip();
            rows.push([vec![term.to_owned()], estimates].concat());
            rows.push([vec![String::new()], errors].concat());
        }
        rows.extend((shown < levels.len()).then(|| vec![gap(levels.len() - shown)]));
    }
    rows
}

fn by_term(fit: &Outline) -> HashMap<&str, &OutlinedCoefficient> {
    fit.coefficients.iter().map(|line| (line.term.as_str(), line)).collect()
}

/// The estimate, and the error under it.
fn cells(line: &OutlinedCoefficient, has_stars: bool, style: &Style) -> (String, String) {
    let Some(value) = line.estimate else { return ("omitted".to_owned(), String::new()) };
    let precision = Precision::of(line.std_error.unwrap_or(f64::NAN), style.digits);
    let stars = STARS.iter().find(|(bound, _)| has_stars && line.p_value.is_some_and(|p| p < *bound));
    let error = line.std_error.map_or_default(|error| format!("({})", estimate(error, 4, precision)));
    (estimate(value, 4, precision) + stars.map_or("", |(_, stars)| stars), error)
}
