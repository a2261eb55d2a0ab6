//! Random formulas on random tables give what the dense reference does, in any order of terms and rows.
//! `RANDOM_MODELS=2000 cargo test random_models` tries more of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::dense_reference::{Errors, Fit, Row, Sparse, Wide};
use crate::support::{Random, command, finish, table};

const CATEGORIES: [&str; 5] = ["g", "h", "long", "other", "coarse"];
const NUMBERS: [&str; 3] = ["x", "t", "fixed"];

/// The cells of one row.
#[derive(Clone)]
struct Record {
    y: f64,
    levels: [usize; CATEGORIES.len()],
    numbers: [f64; NUMBERS.len()],
    sd: f64,
    cluster: usize,
}

struct Problem {
    records: Vec<Record>,
    has_intercept: bool,
    terms: Vec<Vec<&'static str>>,
    is_weighted: bool,
    errors: Errors,
}

fn below(random: &mut Random, count: usize) -> usize {
    random.uniform(0.0, count as f64) as usize
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[below(random, choices.len())]
}

fn shuffle<T>(random: &mut Random, items: &mut [T]) {
    (1..items.len()).for_each(|place| items.swap(place, below(random, place + 1)));
}

/// `coarse` and `fixed` follow from `long`, and some tables have an empty cell or a level of one row.
fn records(random: &mut Random, offset: f64) -> Vec<Record> {
    let rows = pick(random, &[45, 70, 400, 900]);
    let long_levels = pick(random, &[8, 11]);
    let has_empty_cell = pick(random, &[false, true]);
    let has_single_row = pick(random, &[false, false, true]);
    let far_spread = pick(random, &[1.0, 1.0, 1e8]);
    let tick = pick(random, &[1.0, 1000.0]);
    let response_offset = pick(random, &[0.0, 0.0, 1e6]);
    let clusters = pick(random, &[0, 6, 40]);
    let record = |row: usize| {
        let g = below(random, 3);
        let h = if has_empty_cell && g == 0 { 0 } else { below(random, 2) };
        let long = if has_single_row && row == 0 { long_levels } else { below(random, long_levels) };
        let x = (random.normal() * 64.0).round() / 64.0;
        let ticks = below(random, 2000) as f64;
        let noise = random.normal() * if g == 2 { far_spread } else { 1.0 };
        Record {
            y: response_offset + x + ticks / 1000.0 + g as f64 + noise,
            levels: [g, h, long, below(random, 8), long / 4],
            numbers: [x, offset + tick * ticks, offset + (long * long) as f64],
            sd: pick(random, &[0.5, 1.0, 4.0]),
            cluster: if clusters == 0 { long } else { below(random, clusters) },
        }
    };
    (0..rows).map(record).collect()
}

/// A timestamp in an interaction or a power comes with the terms that make the model's span independent of its origin.
fn terms(random: &mut Random, is_hierarchical: bool) -> Vec<Vec<&'static str>> {
    const PRODUCTS: [&[&str]; 17] = [
        &["g"],
        &["long"],
        &["other"],
        &["coarse"],
        &["x"],
        &["t"],
        &["fixed"],
        &["poly(t, 2)"],
        &["g", "h"],
        &["g", "t"],
        &["h", "x"],
        &["x", "t"],
        &["long", "t"],
        &["long", "h"],
        &["h", "poly(t, 2)"],
        &["g", "h", "t"],
        &["coarse", "I(t^2)"],
    ];
    let mut terms = BTreeSet::new();
    for _ in 0..=below(random, 3) {
        let product = pick(random, &PRODUCTS);
        terms.insert(product.to_vec());
        let lower = (1..1 << product.len()).filter(|_| is_hierarchical).map(|subset: usize| {
            product
                .iter()
                .enumerate()
                .filter(|(place, _)| subset >> place & 1 == 1)
                .map(|(_, name)| *name)
                .collect::<Vec<_>>()
        });
        for term in lower {
            terms.insert(term.iter().map(|&name| if name == "I(t^2)" { "t" } else { name }).collect());
            terms.insert(term);
        }
    }
    terms.into_iter().collect()
}

impl Problem {
    fn new(random: &mut Random) -> Self {
        let offset = pick(random, &[0.0, 2000.0, 1.7e9, 1e12]);
        let is_hierarchical = offset > 2000.0 || pick(random, &[false, true]);
        let terms = terms(random, is_hierarchical);
        let spans_constant = terms.iter().any(|term| term.iter().all(|name| CATEGORIES.contains(name)));
        let has_intercept = (offset > 2000.0 && !spans_constant) || pick(random, &[true, true, false]);
        let errors = [Errors::Classical, Errors::NeweyWest(2), Errors::Clustered, Errors::Clustered];
        let errors = pick(random, &[errors, [0, 1, 2, 3].map(Errors::White)].concat());
        Self {
            records: records(random, offset),
            has_intercept,
            terms,
            is_weighted: pick(random, &[false, true]),
            errors,
        }
    }

    fn arguments(&self) -> Vec<String> {
        let terms: Vec<_> = self.terms.iter().map(|term| term.join(":")).collect();
        let formula = format!("y ~ {} + {}", u8::from(self.has_intercept), terms.join(" + "));
        let covariance = match self.errors {
            Errors::Classical => "--cov=nonrobust".to_owned(),
            Errors::White(kind) => format!("--cov=hc{kind}"),
            Errors::NeweyWest(lags) => format!("--lags={lags}"),
            Errors::Clustered => "--cluster=cluster".to_owned(),
        };
        let command: &[_] = if self.is_weighted { &["wls", "--sd=sd"] } else { &["ols"] };
        command.iter().map(|&word| word.to_owned()).chain([formula, covariance, "--json".to_owned()]).collect()
    }

    /// The report, or `None` if there are more columns than rows.
    fn run(&self, options: &[&str]) -> Option<Value> {
        let header = format!("y,{},{},sd,cluster", CATEGORIES.join(","), NUMBERS.join(","));
        let data = table(&header, self.records.len(), |row| {
            let Record { y, levels, numbers, sd, cluster } = &self.records[row];
            let (levels, numbers) =
                (levels.map(|level| format!("v{level:02}")), numbers.map(|number| number.to_string()));
            format!("{y},{},{},{sd},{cluster}", levels.join(","), numbers.join(","))
        });
        let arguments = self.arguments();
        let output =
            finish(command(&[&arguments.iter().map(String::as_str).collect::<Vec<_>>(), options].concat()), data);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() || message.contains("usable rows"), "{message}");
        serde_json::from_slice(&output.stdout).ok()
    }

    /// Every cell and power of every term, labelled as csvreg would label it.
    fn full_span(&self) -> Vec<String> {
        let mut labels: Vec<_> = self.has_intercept.then(|| "Intercept".to_owned()).into_iter().collect();
        for term in &self.terms {
            let mut products = vec![Vec::new()];
            for &name in term {
                let factors: BTreeSet<_> = match CATEGORIES.iter().position(|&category| category == name) {
                    Some(place) => {
                        self.records.iter().map(|record| format!("{name}[v{:02}]", record.levels[place])).collect()
                    }
                    None if name == "poly(t, 2)" => ["t", "t^2"].map(String::from).into(),
                    None => [name.to_owned()].into(),
                };
                products = products
                    .iter()
                    .flat_map(|earlier| {
                        factors.iter().map(move |factor| [&earlier[..], std::slice::from_ref(factor)].concat())
                    })
                    .collect();
            }
            labels.extend(products.iter().map(|factors| factors.join(":")));
        }
        labels
    }

    fn reference(&self, labels: &[String]) -> Fit {
        let row = |record: &Record| Row {
            x: labels
                .iter()
                .enumerate()
                .filter_map(|(column, label)| Some((column, value_of(label, record)?)))
                .collect(),
            y: record.y.into(),
            root: if self.is_weighted { record.sd.recip() } else { 1.0 }.into(),
            cluster: record.cluster,
        };
        Fit::new(labels.len(), self.records.iter().map(row).collect())
    }
}

/// The entry of the column with that label; `None` outside its levels.
fn value_of(label: &str, record: &Record) -> Option<Wide> {
    let mut product = Wide::from(1.0);
    for factor in label.split(" (").next()?.split(':') {
        let (name, power) = match factor.split_once('[') {
            Some((name, level)) => {
                let place = CATEGORIES.iter().position(|&category| category == name).unwrap();
                let level: usize = level.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
                (record.levels[place] == level).then_some(("x", 0))?
            }
            None if factor == "Intercept" => ("x", 0),
            None if factor.contains("t^2") => ("t", 2),
            None => (factor, 1),
        };
        let number = Wide::from(record.numbers[NUMBERS.iter().position(|&number| number == name).unwrap()]);
        (0..power).for_each(|_| product = &product * &number);
    }
    Some(product)
}

#[track_caller]
fn assert_near(found: &Value, expected: Option<f64>, scale: f64, what: &str) {
    let is_near = match (found.as_f64(), expected) {
        (Some(found), Some(expected)) => (found - expected).abs() <= 1e-6 * (expected.abs() + scale),
        (found, expected) => found == expected,
    };
    assert!(is_near, "{what}: {found} against {expected:?}");
}

/// Returns the kinds of problem that this was.
fn check(problem: &Problem, random: &mut Random) -> Vec<&'static str> {
    let Some(report) = problem.run(&[]) else { return Vec::new() };
    let whole = problem.reference(&problem.full_span());
    assert_eq!(report["df_resid"], problem.records.len() - whole.rank, "rank");
    assert_near(&report["sigma"], Some(whole.sigma()), 0.0, "sigma of the full span");

    let all = report["coefficients"].as_array().unwrap();
    let kept: Vec<_> = all.iter().filter(|coefficient| !coefficient["estimate"].is_null()).collect();
    let labels: Vec<_> = kept.iter().map(|coefficient| coefficient["term"].as_str().unwrap().to_owned()).collect();
    let fit = problem.reference(&labels);
    assert_eq!((fit.rank, labels.len()), (whole.rank, whole.rank), "the columns that are kept");
    let covariance = fit.covariance(problem.errors);
    for (column, coefficient) in kept.iter().enumerate() {
        let error = covariance.standard_error(column);
        assert_near(&coefficient["std_error"], error, 0.0, &format!("error of {}", labels[column]));
        assert_near(
            &coefficient["estimate"],
            Some(fit.estimates[column].rounded()),
            error.unwrap_or(1.0),
            &labels[column],
        );
    }
    let overall = fit.overall_restrictions();
    let f = fit.f(&covariance, &overall);
    assert_eq!(report["df_model"], overall.len(), "df_model");
    assert_near(&report["f"], f, 0.0, "F");

    let tested: Vec<_> =
        (0..labels.len()).filter(|&column| column + 1 == labels.len() || below(random, 3) == 0).collect();
    let hypothesis = tested.iter().map(|&column| labels[column].as_str()).collect::<Vec<_>>().join(", ");
    let restrictions: Vec<Sparse> = tested.iter().map(|&column| vec![(column, 1.0.into())]).collect();
    let test = problem.run(&["--hypothesis", &hypothesis]).unwrap();
    assert_near(&test["hypothesis"]["f"], fit.f(&covariance, &restrictions), 1e-3, &hypothesis);

    let kinds = [
        (kept.len() < all.len(), "collinear"),
        (kept.len() == all.len() && problem.records.len() > 500, "long and of full rank"),
        (f.is_none(), "singular"),
        (f.is_some() && problem.errors == Errors::Clustered && labels.len() > 8, "long factor and clusters"),
    ];
    kinds.into_iter().filter(|kind| kind.0).map(|kind| kind.1).collect()
}

#[test]
fn random_models_agree_with_the_dense_reference() {
    let cases = std::env::var("RANDOM_MODELS").map_or(80, |count| count.parse().unwrap());
    let mut seen = BTreeMap::<_, usize>::new();
    let mut failed = Vec::new();
    for seed in 0..cases {
        let outcome = std::panic::catch_unwind(|| {
            let mut random = Random(seed);
            let mut problem = Problem::new(&mut random);
            println!("seed {seed}: {:?}", problem.arguments());
            let kinds = check(&problem, &mut random);
            shuffle(&mut random, &mut problem.terms);
            shuffle(&mut random, &mut problem.records);
            check(&problem, &mut random);
            kinds
        });
        match outcome {
            Ok(kinds) => kinds.into_iter().for_each(|kind| *seen.entry(kind).or_default() += 1),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?}");
    assert_eq!(seen.len(), 4, "{seen:?}");
}
