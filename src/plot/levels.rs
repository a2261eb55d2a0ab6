//! Coefficients that form a sequence, with their intervals: the levels of a term, as in an event study, or the lags
//! of one expression.

use std::collections::BTreeMap;

use super::axis::Axis;
use super::figure::{Ink, Layer, Panel};
use crate::design::Part;
use crate::diagnostic::percent;
use crate::fit::Estimate;
use crate::formula::{Function, Syntax};
use crate::numeric::Extent;
use crate::report::{Coefficient, FitReport};

const MOST_PANELS: usize = 2;
/// Fewer than this make no sequence.
const LEAST_LEVELS: usize = 3;
/// Names need a line each, so only so many are drawn.
const MOST_NAMES: usize = 20;

/// An estimate with the ends of its interval, under a label.
pub struct Marked {
    pub label: String,
    pub estimate: f64,
    pub interval: [f64; 2],
}

impl Marked {
    pub fn of(label: &str, line: &Coefficient) -> Self {
        Self { label: label.to_owned(), estimate: line.estimate, interval: [line.ci_low, line.ci_high] }
    }

    /// A baseline, which is zero by definition.
    fn baseline(label: &str) -> Self {
        Self { label: label.to_owned(), estimate: 0.0, interval: [f64::NAN; 2] }
    }
}

/// Terms with numbered levels, and with absorbed effects any with levels. `report` is that of `estimate`.
pub fn sequence_panels(estimate: &Estimate, report: &FitReport) -> Vec<Panel> {
    let sample = &estimate.sample;
    let matrix = &sample.matrix;
    let schema = &sample.table.schema;
    let mut sequences = Vec::new();
    let mut lags = BTreeMap::<String, Vec<Marked>>::new();
    for (term, columns) in matrix.terms().filter(|(_, columns)| !columns.is_empty()) {
        let parts: Vec<_> = matrix.parts(columns.start, schema).collect();
        if let [Part::Power(variable, _)] = parts[..]
            && let Some([inner, steps]) = variable.node.call_to(Function::Lag)
            && let Syntax::Number(_) | Syntax::Prefix(..) = steps.value.syntax
        {
            lags.entry(inner.value.label())
                .or_default()
                .push(Marked::of(&steps.value.to_string(), &report.coefficients[columns.start]));
        }
        let level_of = |column| {
            let mut levels = matrix.parts(column, schema).filter_map(|part| match part {
                Part::Level { variable, level, reference } if variable.label_count(schema) > 2 => {
                    Some((variable, level, reference))
                }
                _ => None,
            });
            levels.next().filter(|_| levels.next().is_none())
        };
        let Some((variable, _, reference)) = level_of(columns.start) else { continue };
        let mut marks: Vec<_> = reference.map(Marked::baseline).into_iter().collect();
        for (column, (_, level, _)) in columns.filter_map(|column| Some((column, level_of(column)?))) {
            let is_cut = estimate.parameters.is_cut(column);
            marks.push(if is_cut { Marked::baseline(level) } else { Marked::of(level, &report.coefficients[column]) });
        }
        let mut seen = foldhash::HashSet::default();
        let has_one_for_each = marks.iter().all(|mark| seen.insert(&mark.label));
        if has_one_for_each && (sample.absorbed.is_some() || numbers_of(&marks).is_some()) {
            sequences.push((term, variable.expression.node.label(), marks));
        }
    }
    sequences.extend(lags.into_iter().map(|(name, marks)| (format!("Lags of {name}"), "lag".to_owned(), marks)));
    sequences.retain(|(_, _, marks)| marks.len() >= LEAST_LEVELS && marks.iter().any(|mark| mark.estimate != 0.0));
    let panel = |(term, across, marks): (String, String, Vec<Marked>)| {
        marked_panel(format!("{term}, {} intervals", percent(report.level)), &across, "coefficient", &marks, true)
    };
    sequences.into_iter().take(MOST_PANELS).map(panel).collect()
}

fn numbers_of(marks: &[Marked]) -> Option<Vec<f64>> {
    marks.iter().map(|mark| mark.label.parse().ok()).collect()
}

/// Along an axis called `across` if the labels are numbers, and otherwise with a line for each name.
pub fn marked_panel(title: String, across: &str, quantity: &str, marks: &[Marked], shows_zero: bool) -> Panel {
    let has_interval = |mark: &Marked| mark.interval[0].is_finite();
    if let Some(xs) = numbers_of(marks) {
        let extent = Extent::of(&xs);
        let placed = || xs.iter().copied().zip(marks).filter(|(_, mark)| mark.estimate.is_finite());
        let bars = placed().filter(|(_, mark)| has_interval(mark)).map(|(x, mark)| (x, mark.interval)).collect();
        let mut layers = vec![
            Layer::Bars(bars, Ink::Series(0)),
            Layer::Dots(placed().map(|(x, mark)| (x, mark.estimate)).collect(), Ink::Series(0)),
        ];
        layers.splice(..0, shows_zero.then(|| Layer::Line(vec![(extent.min, 0.0), (extent.max, 0.0)], Ink::Reference)));
        return Panel::new(title, Axis::numbers(across), Axis::numbers(quantity), layers);
    }
    let title = if marks.len() > MOST_NAMES { format!("First {MOST_NAMES} of {title}") } else { title };
    let marks = &marks[..marks.len().min(MOST_NAMES)];
    let y = Axis::names(marks.iter().map(|mark| mark.label.clone()).collect());
    let mut layers: Vec<_> = shows_zero
        .then(|| Layer::Line(vec![(0.0, y.extent.min), (0.0, y.extent.max)], Ink::Reference))
        .into_iter()
        .collect();
    for (place, mark) in marks.iter().enumerate().filter(|(_, mark)| mark.estimate.is_finite()) {
        let height = -(place as f64);
        layers.extend(
            has_interval(mark).then(|| Layer::Line(mark.interval.map(|end| (end, height)).into(), Ink::Series(0))),
        );
        layers.push(Layer::Dots(vec![(mark.estimate, height)], Ink::Series(0)));
    }
    Panel::new(title, Axis::numbers(quantity), y, layers)
}
