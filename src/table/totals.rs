//! Totals rows: labelled as such, and borne out by the numbers above them.

use foldhash::HashMap;

use crate::numeric::{Extent, Moments};

#[derive(Clone, Copy, PartialEq)]
enum Figure {
    Sum,
    Mean,
    Min,
    Max,
    Count,
    Deviation,
    Median,
}

/// A label starts or ends with one of these words.
const WORDS: [(&str, Figure); 27] = [
    ("total", Figure::Sum),
    ("totals", Figure::Sum),
    ("totale", Figure::Sum),
    ("totaal", Figure::Sum),
    ("subtotal", Figure::Sum),
    ("sum", Figure::Sum),
    ("summe", Figure::Sum),
    ("summa", Figure::Sum),
    ("somme", Figure::Sum),
    ("gesamt", Figure::Sum),
    ("insgesamt", Figure::Sum),
    ("all", Figure::Sum),
    ("overall", Figure::Sum),
    ("average", Figure::Mean),
    ("averages", Figure::Mean),
    ("avg", Figure::Mean),
    ("mean", Figure::Mean),
    ("mittelwert", Figure::Mean),
    ("moyenne", Figure::Mean),
    ("min", Figure::Min),
    ("minimum", Figure::Min),
    ("max", Figure::Max),
    ("maximum", Figure::Max),
    ("count", Figure::Count),
    ("sd", Figure::Deviation),
    ("stdev", Figure::Deviation),
    ("median", Figure::Median),
];

/// A bit for each pair of letters that starts one of [`WORDS`], so that most labels cost one look-up.
static FIRST_PAIRS: [u32; 32] = {
    let (mut pairs, mut index) = ([0; 32], 0);
    while index < WORDS.len() {
        let word = WORDS[index].0.as_bytes();
        pairs[word[0] as usize % 32] |= 1 << (word[1] % 32);
        index += 1;
    }
    pairs
};

fn figure(label: &[u8]) -> Option<Figure> {
    let start = label.iter().take(4).position(|byte| !matches!(byte, b' ' | b'"'))?;
    let end = label.iter().rposition(|byte| !matches!(byte, b' ' | b'"' | b':'))? + 1;
    let label = label.get(start..end).filter(|label| (2..40).contains(&label.len()))?;
    if starts_a_word(label[0], label[1]) {
        let first = label.split(|byte| !byte.is_ascii_alphanumeric()).next()?;
        if let Some(found) = WORDS.iter().find(|(word, _)| word.as_bytes().eq_ignore_ascii_case(first)) {
            return Some(found.1);
        }
    }
    let ends_with =
        |word: &[u8]| label.len() > word.len() && label[label.len() - word.len()..].eq_ignore_ascii_case(word);
    [(&b" total"[..], Figure::Sum), (b" average", Figure::Mean)]
        .into_iter()
        .find(|(word, _)| ends_with(word))
        .map(|found| found.1)
}

#[inline(always)]
pub fn is_totals_label(label: &[u8]) -> bool {
    let (&[a, b, c, ..], &[.., x, y, z]) = (label, label) else { return figure(label).is_some() };
    let ends_a_word = |before: u8, last: u8| matches!([before | 0x20, last | 0x20], [b'a', b'l'] | [b'g', b'e']);
    let may_start =
        if matches!(a, b'"' | b' ') { b == b'"' || b == b' ' || starts_a_word(b, c) } else { starts_a_word(a, b) };
    (may_start || ends_a_word(y, z) || ends_a_word(x, y)) && figure(label).is_some()
}

#[inline(always)]
fn starts_a_word(first: u8, second: u8) -> bool {
    FIRST_PAIRS[usize::from(first % 32)] >> (second % 32) & 1 == 1
}

#[derive(Clone, Copy, Default)]
struct Summary {
    moments: Moments,
    extent: Extent,
}

impl Summary {
    /// Whether `value` is the `figure` of these numbers, as far as the digits that it shows can tell.
    fn bears_out(&self, figure: Figure, value: f64, is_last: bool) -> bool {
        let Moments { count, mean, .. } = self.moments;
        let shown = (0..12).map(|places| 10_f64.powi(places)).find(|scale| (value * scale).round() / scale == value);
        let (rounding, deviation) =
            (shown.map_or(0.0, |scale| 0.501 / scale) + 1e-9 * value.abs(), self.moments.variance().sqrt());
        // In mid-table, a rating called "Average" could be near the mean by chance.
        let slack = if is_last { rounding } else { rounding.min(0.1 * deviation + 1e-9 * value.abs()) };
        match figure {
            Figure::Sum => (value - count * mean).abs() <= rounding.max(1e-3 * value.abs()),
            Figure::Mean => (value - mean).abs() <= slack,
            Figure::Deviation => {
                [deviation, deviation * (1.0 - 1.0 / count).sqrt()].iter().any(|sd| (value - sd).abs() <= slack)
            }
            Figure::Min => is_last && value == self.extent.min,
            Figure::Max => is_last && value == self.extent.max,
            Figure::Count => is_last && value == count,
            Figure::Median => false,
        }
    }
}

/// Is shown every row in order, and checks the labelled ones against the others.
pub struct Ledger<'a> {
    candidates: &'a [(u64, String)],
    all: Vec<Summary>,
    section: Vec<Summary>,
    /// For each candidate so far: its numbers, and whether the section above it bears them out.
    seen: Vec<(Vec<f64>, bool)>,
    /// How many candidates came before the latest ordinary row.
    before_last_row: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(candidates: &'a [(u64, String)], columns: usize) -> Self {
        let empty = vec![Summary::default(); columns];
        Self { candidates, all: empty.clone(), section: empty, seen: Vec::new(), before_last_row: 0 }
    }

    /// `values` is NaN where a cell is no number.
    pub fn add(&mut self, line: u64, values: &[f64]) {
        if let Some((_, label)) = self.candidates.get(self.seen.len()).filter(|candidate| candidate.0 == line) {
            return self.seen.push((values.to_vec(), borne_out(label, values, &self.section, false)));
        }
        if values.iter().all(|value| value.is_nan()) {
            return;
        }
        if std::mem::replace(&mut self.before_last_row, self.seen.len()) < self.seen.len() {
            self.section.fill(Summary::default());
        }
        for summaries in [&mut self.all, &mut self.section] {
            for (summary, &value) in summaries.iter_mut().zip(values).filter(|(_, value)| !value.is_nan()) {
                summary.moments.merge(Moments::of(&[value]));
                summary.extent.merge(Extent { min: value, max: value });
            }
        }
    }

    /// The lines of the totals rows.
    pub fn confirmed(&self) -> Vec<u64> {
        let judge = |(place, ((_, label), (values, by_section))): (usize, (&(u64, String), &(Vec<f64>, bool)))| {
            *by_section || borne_out(label, values, &self.all, place >= self.before_last_row)
        };
        let mut verdicts: Vec<_> = self.candidates.iter().zip(&self.seen).enumerate().map(judge).collect();
        // A label that is mostly not borne out is a level, even where it happens to be.
        let mut votes = HashMap::<_, i64>::default();
        self.candidates
            .iter()
            .zip(&verdicts)
            .for_each(|((_, label), &yes)| *votes.entry(label).or_default() += if yes { 1 } else { -1 });
        self.candidates.iter().zip(&mut verdicts).for_each(|((_, label), verdict)| *verdict &= votes[label] > 0);
        // A median or the like cannot be checked, but belongs with the totals that it stands among.
        let closing = &mut verdicts[self.before_last_row..];
        if closing.contains(&true) {
            closing.fill(true);
        }
        self.candidates.iter().zip(verdicts).filter(|(_, verdict)| *verdict).map(|(candidate, _)| candidate.0).collect()
    }
}

fn borne_out(label: &str, values: &[f64], summaries: &[Summary], is_last: bool) -> bool {
    let Some(figure) = figure(label.as_bytes()) else { return false };
    let (mut checked, mut matched) = (0, 0);
    for (&value, summary) in
        values.iter().zip(summaries).filter(|(value, summary)| !value.is_nan() && summary.moments.count >= 2.0)
    {
        let fits = |figure| summary.bears_out(figure, value, is_last);
        // A sum that lies outside several numbers is no coincidence, whatever the other columns hold.
        if figure == Figure::Sum && fits(figure) && summary.moments.count >= 4.0 && summary.extent.excludes(value) {
            return true;
        }
        checked += 1;
        // A row labelled Total often averages its rates.
        matched += usize::from(fits(figure) || (figure == Figure::Sum && fits(Figure::Mean)));
    }
    matched > 0 && 3 * matched >= 2 * checked
}
