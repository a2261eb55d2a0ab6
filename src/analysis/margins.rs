//! `--means` and `--effects`.

use super::coefficient::Tabulator;
use crate::design::Lever;
use crate::diagnostic::{Error, Note, NoteCode, Result, shell_quoted, some_of};
use crate::fit::Estimate;
use crate::inference::{Average, Averages, Estimated, Uncertainty};
use crate::report::{AverageEffect, Coefficient, Means};
use crate::source::fold_name;

/// The pairs grow as the square of the levels, and so does the work for a factor's effects.
const MOST_MEANS: usize = 100;
const MOST_EFFECTS: usize = 2000;

fn estimated(average: &Average, estimate: &Estimate, errors: &Uncertainty) -> Estimated {
    average.contrast(estimate).map_or(errors.unknown(), |contrast| errors.of_contrast(estimate, &contrast))
}

/// The mean prediction at each level of the category `name`, and their differences.
pub fn means(name: &str, estimate: &Estimate, errors: &Uncertainty, level: f64) -> Result<(Means, Vec<Note>)> {
    let lever = category(name, estimate)?;
    let Averages { mean, of_levers, .. } = Averages::of(estimate, std::slice::from_ref(&lever))?;
    let averages = &of_levers[0];
    let is_absorbed = estimate.projection.is_some();
    let mut tabulator = Tabulator::new(level, errors);
    let line = |(label, average): (&String, &Average)| {
        let mut figure = estimated(&average.plus(mean), estimate, errors);
        if is_absorbed {
            figure.std_error = f64::NAN;
        }
        tabulator.line(label.clone(), figure, 0.0)
    };
    let levels: Vec<_> = lever.levels.iter().zip(averages).map(line).collect();
    let mut tabulator = Tabulator::for_pairs(level, errors, levels.len());
    let mut pairs = Vec::new();
    for earlier in 0..levels.len() {
        for later in earlier + 1..levels.len() {
            let difference = estimated(&averages[later].less(&averages[earlier]), estimate, errors);
            pairs.push(tabulator.line(format!("{} - {}", levels[later].term, levels[earlier].term), difference, 0.0));
        }
    }
    let mut notes: Vec<_> = undetermined("mean", levels.iter()).into_iter().collect();
    if is_absorbed {
        let message =
            "The means have no standard errors, which would need those of the absorbed effects. Their differences do.";
        notes.push(Note::new(NoteCode::Absorbed, message));
    }
    if let Some(partner) = lever.partners().first() {
        let cells = shell_quoted(format_args!("{}:{partner}", lever.name));
        let message =
            format!("The differences depend on {partner}, and these average over it. --means {cells} gives each cell.");
        notes.push(Note::new(NoteCode::AveragedOver, message));
    }
    Ok((Means { column: lever.name, levels, pairs }, notes))
}

/// `name` may be that of several categories, as `a:b`.
fn category(name: &str, estimate: &Estimate) -> Result<Lever> {
    let sample = &estimate.sample;
    let levers = sample.levers();
    let parts = match find_category(name, &levers) {
        Err(_) if name.contains([':', ',']) => {
            name.split([':', ',']).map(|part| find_category(part.trim(), &levers)).collect::<Result<_>>()?
        }
        whole => vec![whole?],
    };
    if (1..parts.len()).any(|place| parts[..place].iter().any(|earlier| earlier.name == parts[place].name)) {
        return Err(Error::usage(format!("--means {name} names a column twice")));
    }
    let levels = parts.iter().fold(1, |levels: usize, part| levels.saturating_mul(part.levels.len()));
    if levels > MOST_MEANS {
        return Err(Error::data(format!("{name} has {levels} levels, and --means compares at most {MOST_MEANS}"))
            .help("--effects compares each level with the first"));
    }
    for part in &parts {
        if sample.absorbs(part)? {
            return Err(Error::data(format!("--means cannot set {}: the absorbed effects hold it fixed", part.name))
                .help("fit those effects as terms, as in y ~ x + C(year)"));
        }
    }
    Ok(sample.crossed(&parts))
}

fn find_category<'a>(name: &str, levers: &'a [Lever]) -> Result<&'a Lever> {
    let is_named = |lever: &&Lever| {
        [&lever.name, &format!("C({})", lever.name)].iter().any(|own| fold_name(own) == fold_name(name))
    };
    let categories = || levers.iter().filter(|lever| !lever.levels.is_empty());
    categories().find(is_named).ok_or_else(|| {
        let error = Error::data(format!("--means {name} does not name a category among the model's terms"));
        match (levers.iter().find(is_named), some_of(categories().map(|lever| &lever.name), 8)) {
            (Some(number), _) => error
                .help(format!("it is fitted as a number: write C({}) in the formula, or use --effects", number.name)),
            (None, names) if names.is_empty() => error.help("the model has none"),
            (None, names) => error.help(format!("the categories are {names}")),
        }
    })
}

/// For each input, the average slope or each level's average difference from the first.
pub fn effects(estimate: &Estimate, errors: &Uncertainty, level: f64) -> Result<(Vec<AverageEffect>, Vec<Note>)> {
    let levers = estimate.sample.levers();
    if levers.iter().map(|lever| lever.levels.len()).sum::<usize>() > MOST_EFFECTS {
        return Err(Error::data(format!("--effects allows at most {MOST_EFFECTS} levels"))
            .help("absorb the longest factor: y ~ x | factor"));
    }
    let averages = Averages::of(estimate, &levers)?;
    let mut tabulator = Tabulator::new(level, errors);
    let mut effects = Vec::new();
    for (lever, averages) in levers.iter().zip(&averages.of_levers) {
        let is_absorbed = estimate.sample.absorbs(lever)?;
        let mut add = |term: String, level: Option<&String>, average: &Average| {
            let figure =
                if is_absorbed || average.is_flat() { errors.unknown() } else { estimated(average, estimate, errors) };
            let coefficient = tabulator.line(term, figure, 0.0);
            effects.push(AverageEffect { coefficient, column: lever.name.clone(), level: level.cloned() });
        };
        if lever.levels.is_empty() {
            add(lever.name.clone(), None, &averages[0]);
        }
        for (level, average) in lever.levels.iter().zip(averages).skip(1) {
            add(format!("{}[T.{level}]", lever.name), Some(level), &average.less(&averages[0]));
        }
    }
    let notes = undetermined("average effect", effects.iter().map(|effect| &effect.coefficient));
    Ok((effects, notes.into_iter().collect()))
}

fn undetermined<'a>(noun: &str, lines: impl Iterator<Item = &'a Coefficient>) -> Option<Note> {
    let names = some_of(lines.filter(|line| line.estimate.is_nan()).map(|line| &line.term), 4);
    let message = format!(
        "The data do not determine the {noun} of {names}: a cell that it needs is empty, its columns are collinear or absorbed, or it has no finite slope."
    );
    (!names.is_empty()).then(|| Note::new(NoteCode::Undetermined, message))
}
