//! Any report as headings, tables and paragraphs, which each markup then only has to spell.

use super::numbers::{cell, fixed, general, p_value};
use super::{Format, Style};
use crate::diagnostic::{Note, counted, figure, p_clause, significant, some_of};
use crate::fit::{Method, Norm};
use crate::inference::Variant;
use crate::report::{
    BayesReport, Coefficient, ColumnReport, ColumnsReport, Comparison, Entry, FitReport, Outcome, Parameter, Report,
    TestReport,
};
use crate::table::{Kind, Mark, format_days};

/// How many levels of a long term are listed.
const SHOWN_LEVELS: usize = 10;

pub enum Item {
    Heading(String),
    Text(String),
    /// A paragraph that starts with its topic.
    Topic(String, String),
    Table(Table),
    Notes(Vec<Note>),
}

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The columns that hold words, and are set to the left.
    pub is_text: fn(usize) -> bool,
}

impl Table {
    pub fn new(header: &[&str], rows: Vec<Vec<String>>) -> Self {
        Self { header: header.iter().map(|&name| name.to_owned()).collect(), rows, is_text: |column| column == 0 }
    }
}

pub fn of(entry: &Entry, style: &Style) -> Vec<Item> {
    let mut items: Vec<_> = (!entry.group.is_empty())
        .then(|| Item::Heading(format!("Group: {}", entry.group_title())))
        .into_iter()
        .collect();
    let report = match &entry.outcome {
        Outcome::Done(report) => report,
        Outcome::Failed { error } => {
            return items.into_iter().chain([Item::Text(format!("No fit: {error}."))]).collect();
        }
    };
    items.extend(match report {
        Report::Fit(report) => fit(report, style),
        Report::Test(report) => test(report),
        Report::Comparison(report) => comparison(report, style),
        Report::Bayes(report) => bayes(report),
        Report::Columns(report) => columns(report),
    });
    items.extend(
        (style.format.holds_notes() || style.format == Format::Html).then(|| Item::Notes(report.notes().to_vec())),
    );
    items.extend(explanation(entry));
    items
}

pub fn explanation(entry: &Entry) -> Vec<Item> {
    let heading = (!entry.explanation.is_empty()).then(|| Item::Heading("What this means".to_owned()));
    heading
        .into_iter()
        .chain(entry.explanation.iter().map(|passage| Item::Topic(passage.topic.clone(), passage.text.clone())))
        .collect()
}

/// The places of the coefficients to list, and in place of the rest of a long term, a line that says so.
pub fn listed(fit: &FitReport, style: &Style) -> Vec<Result<usize, String>> {
    let entry =
        |place: usize| match fit.long_terms.iter().find(|(_, columns)| !style.is_full && columns.contains(&place)) {
            Some((_, columns)) if place == columns.start + SHOWN_LEVELS => {
                Some(Err(format!("... {} more (--full lists all)", columns.len() - SHOWN_LEVELS)))
            }
            Some((_, columns)) if place > columns.start + SHOWN_LEVELS => None,
            _ => Some(Ok(place)),
        };
    (0..fit.coefficients.len()).filter_map(entry).collect()
}

/// "t", or "z" for normal quantiles.
pub fn statistic_name(fit: &FitReport) -> &'static str {
    if fit.df_inference.is_finite() { "t" } else { "z" }
}

pub fn coefficient_table<'a>(
    fit: &FitReport,
    rows: impl Iterator<Item = Result<&'a Coefficient, String>>,
    p_value: fn(f64) -> String,
) -> Table {
    let (name, tail) = (statistic_name(fit), (1.0 - fit.level) / 2.0);
    let bounds = [tail, 1.0 - tail].map(|share| significant(share, 9, false));
    let row = |own: &Coefficient| {
        vec![
            own.term.clone(),
            cell(own.estimate, 4),
            cell(own.std_error, 3),
            cell(own.t, 3),
            p_value(own.p_value),
            cell(own.ci_low, 3),
            cell(own.ci_high, 3),
        ]
    };
    let header =
        ["", "coef", "std err", name, &format!("P>|{name}|"), &format!("[{}", bounds[0]), &format!("{}]", bounds[1])];
    Table::new(&header, rows.map(|own| own.map_or_else(|gap| vec![gap], row)).collect())
}

/// What follows the coefficients: each table with a line above it and perhaps one below.
pub fn extras(fit: &FitReport, style: &Style, p_value: fn(f64) -> String) -> Vec<(String, Table, Option<String>)> {
    let mut extras = Vec::new();
    if let Some(variance) = &fit.variance {
        let (subject, method) = match variance.method {
            Method::Ml => ("Log variance", "maximum likelihood"),
            Method::LogResid => ("Log variance", "from log squared residuals"),
            Method::AbsResid => ("Standard deviation", "from absolute residuals"),
            Method::Groups => ("Variance", "from each group's residuals"),
        };
        let width = if variance.method == Method::Groups { 2 } else { 3 };
        let mut rows: Vec<_> = variance
            .coefficients
            .iter()
            .map(|own| [own.term.clone(), cell(own.estimate, 4), cell(own.std_error, 3)][..width].to_vec())
            .collect();
        if rows.len() > 5 * SHOWN_LEVELS && !style.is_full {
            let hidden = rows.drain(SHOWN_LEVELS..).len();
            rows.push(vec![format!("... {hidden} more (--full lists all)")]);
        }
        let test = (!variance.lr_p_value.is_nan()).then(|| {
            format!(
                "Likelihood ratio against constant variance: {} on {} df, {}",
                fixed(variance.lr, 3),
                variance.lr_df,
                p_clause(variance.lr_p_value)
            )
        });
        extras.push((format!("{subject} model ({method})"), Table::new(&["", "coef", "std err"][..width], rows), test));
    }
    if let Some(hypothesis) = &fit.hypothesis {
        let table = coefficient_table(fit, hypothesis.restrictions.iter().map(|own| Ok(&own.coefficient)), p_value);
        let test = format!(
            "Joint Wald test: F = {} on {} and {} df, {}",
            figure(hypothesis.f),
            hypothesis.df_num,
            hypothesis.df_den,
            p_clause(hypothesis.p_value)
        );
        extras.push(("Hypothesis".to_owned(), table, Some(test)));
    }
    if let Some(robust) = fit.robust.as_ref().filter(|robust| !robust.outliers.is_empty()) {
        let row = |own: &crate::report::Outlier| {
            let place = if robust.has_one_file {
                format!("line {}", own.line)
            } else {
                format!("{}, line {}", own.file, own.line)
            };
            vec![place, fixed(own.scaled_residual, 2), fixed(own.weight, 3)]
        };
        let count = format!("Under half weight: {} of {}", counted(robust.n_halved, "row"), fit.n);
        extras.push((
            "Most down-weighted rows".to_owned(),
            Table::new(&["", "resid/scale", "weight"], robust.outliers.iter().map(row).collect()),
            Some(count),
        ));
    }
    extras
}

pub fn norm_name(norm: Norm) -> &'static str {
    if norm == Norm::Huber { "Huber" } else { "Bisquare" }
}

fn fit(fit: &FitReport, style: &Style) -> Vec<Item> {
    let rows = listed(fit, style).into_iter().map(|entry| entry.map(|place| &fit.coefficients[place]));
    let mut items = vec![
        Item::Heading(format!("{}: {}", fit.model.to_uppercase(), fit.formula)),
        Item::Table(coefficient_table(fit, rows, p_value)),
    ];
    for (title, table, below) in extras(fit, style, p_value) {
        items.extend([Item::Text(title), Item::Table(table)].into_iter().chain(below.map(Item::Text)));
    }
    let (residuals, test) =
        (&fit.residuals, |statistic: f64, p_value: f64| format!("{} ({})", figure(statistic), p_clause(p_value)));
    let figures = [
        ("Observations", fit.n.to_string()),
        ("Residual df", fit.df_resid.to_string()),
        ("Covariance", fit.cov_type.to_owned()),
        (if fit.robust.is_some() { "Scale (MAD)" } else { "Residual std error" }, figure(fit.sigma)),
        (
            if !fit.has_constant {
                "R² (uncentred)"
            } else if fit.is_weighted() {
                "R² (weighted)"
            } else {
                "R²"
            },
            fixed(fit.r_squared, 3),
        ),
        ("Adjusted R²", fixed(fit.adj_r_squared, 3)),
        ("F", test(fit.f, fit.f_p_value)),
        ("Log-likelihood", fixed(fit.log_likelihood, 2)),
        ("AIC", fixed(fit.aic, 1)),
        ("BIC", fixed(fit.bic, 1)),
        ("Breusch-Pagan", fit.breusch_pagan.map_or_else(|| "nan".to_owned(), |own| test(own.statistic, own.p_value))),
        ("Omnibus", test(residuals.omnibus, residuals.omnibus_p_value)),
        ("Jarque-Bera", test(residuals.jarque_bera, residuals.jarque_bera_p_value)),
        ("Skew", fixed(residuals.skew, 3)),
        ("Kurtosis", fixed(residuals.kurtosis, 3)),
        ("Durbin-Watson", fixed(residuals.durbin_watson, 3)),
        ("Condition number", significant(fit.condition_number, 3, false)),
    ];
    let figures: Vec<_> = figures
        .into_iter()
        .filter(|(_, value)| !value.starts_with("nan"))
        .map(|(name, value)| [name.to_owned(), value])
        .collect();
    let (left, right) = figures.split_at(figures.len().div_ceil(2));
    let rows = left
        .iter()
        .enumerate()
        .map(|(row, own)| own.iter().chain(right.get(row).into_iter().flatten()).cloned().collect())
        .collect();
    items.push(Item::Table(Table { is_text: |column| column % 2 == 0, ..Table::new(&["Fit", "", "", ""], rows) }));
    items
}

fn test(report: &TestReport) -> Vec<Item> {
    let name = match report.test {
        Variant::Koenker => "Breusch-Pagan test, studentized (Koenker)",
        Variant::Original => "Breusch-Pagan test, original (assumes normal errors)",
        Variant::White => "White's test (Breusch-Pagan with squares and cross products)",
    };
    let weights = report.weights.as_ref().map_or_else(String::new, |weights| format!(", with {weights}"));
    let result = &report.result;
    let row = vec![
        report.n.to_string(),
        general(result.statistic, 5),
        result.df.to_string(),
        significant(result.p_value, 4, false),
    ];
    vec![
        Item::Heading(name.to_owned()),
        Item::Text(format!("Model: {}{weights}. Variance terms: {}.", report.formula, report.terms)),
        Item::Table(Table { is_text: |_| false, ..Table::new(&["rows", "statistic", "df", "p-value"], vec![row]) }),
        Item::Text(report.verdict.clone()),
    ]
}

fn comparison(report: &Comparison, style: &Style) -> Vec<Item> {
    let Some((_, ols)) = report.done().next() else { return Vec::new() };
    let row = |label: &str, figure: &dyn Fn(&str, &FitReport) -> String| {
        [label.to_owned()].into_iter().chain(report.done().map(|(name, fit)| figure(name, fit))).collect()
    };
    // The robust columns share everything with OLS but its errors.
    let own = |label: &str, figure: &dyn Fn(&FitReport) -> String| {
        row(label, &|name, fit| if name.starts_with("hc") { String::new() } else { figure(fit) })
    };
    let mut rows = Vec::new();
    for entry in listed(ols, style) {
        match entry {
            Ok(place) => rows.extend([
                row(&ols.coefficients[place].term, &|_, fit| format!("{} ", cell(fit.coefficients[place].estimate, 4))),
                row("", &|_, fit| format!("({})", cell(fit.coefficients[place].std_error, 4))),
            ]),
            Err(gap) => rows.push(vec![gap]),
        }
    }
    rows.extend([
        own("Log-likelihood", &|fit| fixed(fit.log_likelihood, 2) + " "),
        own("AIC", &|fit| fixed(fit.aic, 1) + " "),
        own("R², original scale", &|fit| fixed(fit.r_squared_original, 4) + " "),
        own("Breusch-Pagan p", &|fit| fit.breusch_pagan.map_or_else(String::new, |test| p_value(test.p_value) + " ")),
    ]);
    let header = row("", &|name, _| name.to_uppercase() + " ");
    vec![
        Item::Heading(format!("Estimators compared: {}", ols.formula)),
        Item::Text(format!("{}. Standard errors are in parentheses.", counted(ols.n, "row"))),
        Item::Table(Table { header, ..Table::new(&[], rows) }),
    ]
}

fn bayes(report: &BayesReport) -> Vec<Item> {
    let row = |own: &Parameter| {
        // Enough decimals for three digits of the spread.
        let places = if own.sd > 0.0 { 2 - own.sd.log10().floor() as i32 } else { 2 };
        let digits = (places + 1 + own.mean.abs().max(own.sd).log10() as i32).clamp(3, 15) as usize;
        let show = |value: f64| {
            if (-4..=6).contains(&places) {
                fixed(value, places.max(0) as usize)
            } else {
                significant(value, digits, false)
            }
        };
        let figures = [own.mean, own.se_mean, own.sd, own.q2_5, own.q25, own.q50, own.q75, own.q97_5].map(show);
        [own.name.clone()].into_iter().chain(figures).chain([fixed(own.ess_bulk, 0), fixed(own.rhat, 2)]).collect()
    };
    let header = ["", "mean", "se_mean", "sd", "2.5%", "25%", "50%", "75%", "97.5%", "n_eff", "Rhat"];
    let mut model = format!("{}. ", counted(report.n, "row"));
    model.extend(report.weights.iter().map(|weights| format!("With {weights}. ")));
    model.extend(report.variance_terms.iter().map(|terms| format!("The log variance is linear in {terms}. ")));
    model += &if report.priors.is_empty() {
        "Flat priors.".to_owned()
    } else {
        format!("Priors: {}; any others are flat.", report.priors.join("; "))
    };
    let BayesReport { chains, warmup, draws, seed, divergences, .. } = report;
    vec![
        Item::Heading(format!("Bayesian regression: {}", report.formula)),
        Item::Text(model),
        Item::Table(Table::new(&header, report.parameters.iter().chain([&report.lp]).map(row).collect())),
        Item::Text(format!(
            "Sampled by NUTS: {} of {draws} draws after {warmup} of warm-up, seed {seed}, {}. n_eff is the bulk effective sample size, and Rhat is 1 at convergence.",
            counted(*chains, "chain"),
            counted(*divergences, "divergence")
        )),
    ]
}

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "number",
        Kind::Date => "date",
        Kind::Boolean => "boolean",
        Kind::Text => "text",
    }
}

fn columns(report: &ColumnsReport) -> Vec<Item> {
    let mut items =
        vec![Item::Heading(format!("{}, {}", counted(report.n, "row"), counted(report.columns.len(), "column")))];
    for file in &report.files {
        let separator = if file.separator == '\t' { "tab".to_owned() } else { format!("\"{}\"", file.separator) };
        let header = file.header_line.map_or_else(|| "no header".to_owned(), |line| format!("header on line {line}"));
        let decimal =
            file.decimal.map_or("", |mark| if mark == Mark::Point { ", decimal point" } else { ", decimal comma" });
        items.push(Item::Text(format!("{}: separator {separator}, {header}{decimal}.", file.name)));
    }
    let values = |own: &ColumnReport| match own.n_levels {
        _ if own.problem.is_some() => "cannot be used as it is; see the notes".to_owned(),
        Some(count) => {
            let levels =
                own.levels.iter().take(3).map(|level| format!("{} ({})", shortened(&level.level), level.count));
            format!("{}: {}{}", counted(count, "level"), some_of(levels, 3), if count > 3 { ", ..." } else { "" })
        }
        None if own.kind.has_labels() => "over 100,000 levels".to_owned(),
        None if own.min.is_nan() => "empty".to_owned(),
        None if own.kind == Kind::Date => format!("{} to {}", format_days(own.min), format_days(own.max)),
        None => format!(
            "{} to {} {}",
            significant(own.min, 10, false),
            significant(own.max, 10, false),
            own.unit.as_deref().unwrap_or("")
        ),
    };
    let rows = report
        .columns
        .iter()
        .map(|own| vec![own.formula_name.clone(), kind_name(own.kind).to_owned(), own.missing.to_string(), values(own)])
        .collect();
    items.push(Item::Table(Table {
        is_text: |column| column != 2,
        ..Table::new(&["name", "type", "missing", "values"], rows)
    }));
    items
}

fn shortened(level: &str) -> String {
    level.char_indices().nth(24).map_or_else(|| level.to_owned(), |(end, _)| format!("{}...", &level[..end]))
}
