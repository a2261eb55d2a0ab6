//! Exact quantiles of more numbers than fit in memory, by narrowing in on the leading bits.

use std::sync::Arc;

use super::Frequencies;
use crate::diagnostic::Result;
use crate::runtime::{Runtime, Store, StoreWriter, Stored};

/// How many more leading bits a pass settles for one bracket. Several brackets share that many counters.
const DIGIT_BITS: u32 = 16;
/// Candidates are gathered and selected from directly once there are no more than this in all.
const FEW: usize = 1 << 18;
/// Up to this many brackets, it pays to pass over the numbers outside them with vector comparisons.
const MOST_COMPARED: usize = 4;

/// Numbers kept in a [`Store`], in no particular order.
pub struct Series {
    runtime: Runtime,
    store: Arc<Store>,
    writer: StoreWriter,
    /// Some numbers, and how often each occurs unless that is once.
    parts: Vec<(Stored, Option<Stored>)>,
    length: usize,
}

/// Numbers on their way to a [`Series`].
#[derive(Default)]
pub struct Observations {
    values: Vec<f64>,
    /// Empty if each counts once.
    frequencies: Vec<f64>,
}

impl Observations {
    pub fn extend(&mut self, values: &[f64], frequencies: Frequencies) {
        self.values.extend_from_slice(values);
        self.frequencies.extend(frequencies.each().unwrap_or_default());
    }

    /// Those of `values` that `is_wanted`.
    pub fn extend_where(&mut self, values: &[f64], frequencies: Frequencies, is_wanted: impl Fn(f64) -> bool) {
        self.values.extend(values.iter().filter(|&&value| is_wanted(value)));
        let rows = frequencies.each().unwrap_or_default().iter().zip(values);
        self.frequencies.extend(rows.filter(|(_, value)| is_wanted(**value)).map(|(count, _)| count));
    }
}

/// One part of a series, at hand.
#[derive(Clone, Copy)]
struct SeriesPart<'a> {
    bits: &'a [u64],
    frequencies: Frequencies<'a>,
}

/// The numbers whose keys start with the `bits` bits of `prefix`.
#[derive(Clone, Copy, PartialEq)]
struct Bracket {
    prefix: u64,
    bits: u32,
    count: usize,
}

impl Bracket {
    #[inline(always)]
    fn holds(&self, key: u64) -> bool {
        key & !(u64::MAX.checked_shr(self.bits).unwrap_or(0)) == self.prefix
    }

    /// The bracket, one digit longer, that holds the number at `rank`, and its rank there. `counts` are those
    /// of each next digit.
    fn narrowed(&self, mut rank: usize, counts: &[usize]) -> (Self, usize) {
        let mut digit = 0;
        while rank >= counts[digit] {
            rank -= counts[digit];
            digit += 1;
        }
        let bits = self.bits + counts.len().ilog2();
        let prefix = self.prefix | (digit as u64) << (u64::BITS - bits);
        (Self { prefix, bits, count: counts[digit] }, rank)
    }

    /// Whether all its numbers are the same.
    fn is_settled(&self) -> bool {
        self.bits == u64::BITS
    }
}

/// Shows `visit` each key of `numbers` that one of `brackets` holds, after that bracket's place and before its own
/// frequency. The brackets are in order, and do not overlap.
fn each_held(brackets: &[Bracket], numbers: SeriesPart, mut visit: impl FnMut(usize, u64, usize)) {
    if let [Bracket { bits: 0, .. }] = brackets {
        let keys = numbers.bits.iter().map(|&bits| sort_key(bits));
        return match numbers.frequencies.each() {
            None => keys.for_each(|key| visit(0, key, 1)),
            Some(counts) => keys.zip(counts).for_each(|(key, &count)| visit(0, key, count as usize)),
        };
    }
    let compared = if brackets.len() <= MOST_COMPARED { brackets } else { &[Bracket { prefix: 0, bits: 0, count: 0 }] };
    super::vectorized!(for (index, run) in numbers.bits.chunks(64).enumerate() {
        let mut hits = 0;
        for bracket in compared {
            hits |= run
                .iter()
                .enumerate()
                .fold(0, |hits, (at, &bits)| hits | u64::from(bracket.holds(sort_key(bits))) << at);
        }
        while hits != 0 {
            let at = hits.trailing_zeros() as usize;
            let key = sort_key(run[at]);
            let place = brackets.partition_point(|bracket| bracket.prefix <= key).saturating_sub(1);
            if brackets[place].holds(key) {
                visit(place, key, numbers.frequencies.of(64 * index + at) as usize);
            }
            hits &= hits - 1;
        }
    });
}

impl Series {
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            runtime: runtime.clone(),
            store: runtime.store(),
            writer: StoreWriter::default(),
            parts: Vec::new(),
            length: 0,
        }
    }

    /// It fails only if they must be spilled and cannot be.
    pub fn extend(&mut self, observations: &Observations) -> Result<()> {
        let Observations { values, frequencies } = observations;
        let mut put = |numbers: &[f64]| self.writer.put(&self.store, bytemuck::cast_slice(numbers));
        let counts = (!frequencies.is_empty()).then(|| put(frequencies)).transpose()?;
        self.length += if counts.is_some() { frequencies.iter().sum::<f64>() as usize } else { values.len() };
        self.parts.push((put(values)?, counts));
        Ok(())
    }

    /// How many observations it has.
    pub fn count(&self) -> usize {
        self.length
    }

    /// Quantiles by linear interpolation, R's default. The series must not be empty.
    pub fn quantiles(&self, shares: &[f64]) -> Result<Vec<f64>> {
        self.at_places(&shares.iter().map(|share| share * (self.length - 1) as f64).collect::<Vec<_>>())
    }

    /// The numbers that would stand at `places`, counted from zero, if all were in order. A fraction interpolates.
    pub fn at_places(&self, places: &[f64]) -> Result<Vec<f64>> {
        let ranks: Vec<_> = places.iter().flat_map(|place| [place.floor() as usize, place.ceil() as usize]).collect();
        let values = self.order_statistics(&ranks)?;
        Ok(places.iter().zip(values.chunks(2)).map(|(&place, pair)| interpolate(place, pair[0], pair[1])).collect())
    }

    fn order_statistics(&self, ranks: &[usize]) -> Result<Vec<f64>> {
        let everything = Bracket { prefix: 0, bits: 0, count: self.length };
        let mut targets: Vec<_> = ranks.iter().map(|&rank| (everything, rank)).collect();
        let brackets = loop {
            let mut brackets: Vec<_> =
                targets.iter().map(|target| target.0).filter(|bracket| !bracket.is_settled()).collect();
            brackets.sort_by_key(|bracket| bracket.prefix);
            brackets.dedup();
            if brackets.iter().map(|bracket| bracket.count).sum::<usize>() <= FEW {
                break brackets;
            }
            for (bracket, counts) in brackets.iter().zip(self.count_next_digits(&brackets)?) {
                for (narrowed, rank) in targets.iter_mut().filter(|target| target.0 == *bracket) {
                    (*narrowed, *rank) = bracket.narrowed(*rank, &counts);
                }
            }
        };
        let mut gathered = self.gather(&brackets)?;
        // Selecting takes a pass for each rank, so for many it is quicker to sort.
        let is_sorted = ranks.len() > 2 * MOST_COMPARED;
        if is_sorted {
            gathered.iter_mut().for_each(|keys| keys.sort_unstable());
        }
        let key = |&(bracket, rank): &(Bracket, usize)| match brackets.iter().position(|other| *other == bracket) {
            Some(index) if is_sorted => gathered[index][rank],
            Some(index) => *gathered[index].select_nth_unstable(rank).1,
            None => bracket.prefix,
        };
        Ok(targets.iter().map(key).map(value_of).collect())
    }

    /// For each of `brackets`, which all have as many bits, how many of its numbers have each next digit.
    fn count_next_digits(&self, brackets: &[Bracket]) -> Result<Vec<Vec<usize>>> {
        let bits_left = u64::BITS - brackets[0].bits;
        let digit_bits = DIGIT_BITS.saturating_sub(brackets.len().ilog2()).clamp(1, bits_left);
        let zeros = || vec![0; brackets.len() << digit_bits];
        let parts = self.scan(zeros, |counts, numbers| {
            each_held(brackets, numbers, |place, key, count| {
                let digit = (key >> (bits_left - digit_bits)) as usize & ((1 << digit_bits) - 1);
                counts[place << digit_bits | digit] += count;
            });
        })?;
        let mut totals = zeros();
        for part in parts {
            totals.iter_mut().zip(part).for_each(|(total, count)| *total += count);
        }
        Ok(totals.chunks(1 << digit_bits).map(<[_]>::to_vec).collect())
    }

    fn gather(&self, brackets: &[Bracket]) -> Result<Vec<Vec<u64>>> {
        let empty = || vec![Vec::new(); brackets.len()];
        let mut parts = self.scan(empty, |keys, numbers| {
            each_held(brackets, numbers, |place, key, count| keys[place].extend(std::iter::repeat_n(key, count)))
        })?;
        let mut gathered = parts.pop().unwrap_or_default();
        for part in parts {
            for (all, some) in gathered.iter_mut().zip(part) {
                all.extend(some);
            }
        }
        Ok(gathered)
    }

    /// Shows every part to one of several accumulators, and returns them.
    fn scan<A: Send>(&self, new: impl Fn() -> A + Sync, add: impl Fn(&mut A, SeriesPart) + Sync) -> Result<Vec<A>> {
        let mut parts = self.parts.iter();
        let work = |(sums, [first, second]): &mut (A, [Vec<u64>; 2]), (values, counts): &(Stored, Option<Stored>)| {
            let frequencies = match counts {
                Some(counts) => Frequencies::Each(bytemuck::cast_slice(counts.load(second)?)),
                None => Frequencies::Once,
            };
            add(sums, SeriesPart { bits: bytemuck::cast_slice(values.load(first)?), frequencies });
            Ok(())
        };
        let states =
            self.runtime.pipeline(self.parts.len(), || (new(), Default::default()), |_| Ok(parts.next()), work, Ok)?;
        Ok(states.into_iter().map(|state| state.0).collect())
    }
}

/// The same quantile as [`Series::quantiles`], of numbers already in order.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    interpolate(place, sorted[place.floor() as usize], sorted[place.ceil() as usize])
}

/// The same of `values`, which it reorders.
pub fn quantiles_in_place(values: &mut [f64], shares: &[f64]) -> Vec<f64> {
    // Only the values on either side of each quantile need to be in their sorted places.
    let places = shares.iter().map(|share| share * (values.len() - 1) as f64);
    let mut ranks: Vec<_> = places.flat_map(|place| [place.floor() as usize, place.ceil() as usize]).collect();
    ranks.sort_unstable();
    ranks.dedup();
    let mut settled = 0;
    for rank in ranks {
        values[settled..].select_nth_unstable_by(rank - settled, f64::total_cmp);
        settled = rank + 1;
    }
    shares.iter().map(|&share| quantile(values, share)).collect()
}

fn interpolate(place: f64, below: f64, above: f64) -> f64 {
    below + place.fract() * (above - below)
}

/// Maps a double's bits to an integer that sorts as the double does.
#[inline(always)]
pub fn sort_key(bits: u64) -> u64 {
    bits ^ (((bits as i64) >> 63) as u64 | 1 << 63)
}

fn value_of(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 1 { key ^ 1 << 63 } else { !key })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Progress;

    #[test]
    fn a_frequency_counts_as_so_many_numbers() {
        let mut observations = Observations::default();
        observations.extend(&[3.0, 1.0, 2.0], Frequencies::Each(&[1e12, 1.0, 1e12]));
        let mut series = Series::new(&Runtime::new(Some(1), None, Progress::hidden()));
        series.extend(&observations).unwrap();
        assert_eq!(series.at_places(&[0.0, 1.0, 1e12, 1e12 + 0.5, 2e12]).unwrap(), [1.0, 2.0, 2.0, 2.5, 3.0]);
    }

    #[test]
    fn quantiles_equal_those_of_the_sorted_numbers() {
        let spread = |i: u32| f64::from(i).sin() * 1e3;
        let crowded = |i: u32| 1.0 + f64::from(i).sin() * 1e-9;
        let tied = |i: u32| f64::from(i % 2) - 0.5;
        for make in [spread, crowded, tied] {
            let mut values: Vec<_> = (0..600_001).map(make).collect();
            let mut series = Series::new(&Runtime::new(Some(3), Some(1 << 20), Progress::hidden()));
            for part in values.chunks(50_000) {
                let mut observations = Observations::default();
                observations.extend(part, Frequencies::Once);
                series.extend(&observations).unwrap();
            }
            values.sort_by(f64::total_cmp);
            assert_eq!(
                series.quantiles(&[0.0, 0.25, 0.5, 1.0]).unwrap(),
                [0, 150_000, 300_000, 600_000].map(|rank| values[rank])
            );
            let many: Vec<_> = (0..values.len()).step_by(2999).collect();
            let found = series.at_places(&many.iter().map(|&rank| rank as f64).collect::<Vec<_>>()).unwrap();
            assert!(many.iter().map(|&rank| values[rank]).eq(found));
        }
    }
}
