//! The labels that a totals row may have.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Sum,
    Mean,
    Min,
    Max,
    Count,
    Deviation,
    /// A figure that sums and squares cannot check, such as a median.
    Other,
}

const WORDS: [(Aggregate, &str); 7] = [
    (
        Aggregate::Sum,
        "total totals totale totales totaal totalt totaux tot subtotal sub eindtotaal grand sum sums summe summa somme suma soma \
         gesamt gesamtergebnis gesamtsumme ergebnis insgesamt all overall Итого Всего 合計 合计 总计 計",
    ),
    (
        Aggregate::Mean,
        "average averages avg mean means mittelwert durchschnitt moyenne promedio media gemiddelde Среднее 平均",
    ),
    (Aggregate::Min, "min minimum"),
    (Aggregate::Max, "max maximum"),
    (Aggregate::Count, "count"),
    (Aggregate::Deviation, "sd std stdev stddev deviation"),
    (Aggregate::Other, "median mode variance range"),
];

/// A bit for the first three bytes of each of [`WORDS`].
static STARTS: [u32; 1024] = {
    let (mut starts, mut list) = ([0; 1024], 0);
    while list < WORDS.len() {
        let (words, mut at) = (WORDS[list].1.as_bytes(), 0);
        while at + 2 < words.len() {
            if at == 0 || words[at - 1] == b' ' {
                starts[row(words[at], words[at + 1])] |= 1 << (words[at + 2] % 32);
            }
            at += 1;
        }
        list += 1;
    }
    starts
};

const fn row(first: u8, second: u8) -> usize {
    (first as usize % 32) * 32 + second as usize % 32
}

/// By the last such word in a short label, so that "Grand Mean" is a mean.
pub fn aggregate(label: &[u8]) -> Option<Aggregate> {
    static AGGREGATES: LazyLock<HashMap<&[u8], Aggregate>> = LazyLock::new(|| {
        WORDS
            .iter()
            .flat_map(|&(aggregate, words)| words.split(' ').map(move |word| (word.as_bytes(), aggregate)))
            .collect()
    });
    let mut lowered = [0; 40];
    let lowered = lowered.get_mut(..label.len())?;
    lowered.iter_mut().zip(label).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    let words = lowered.rsplit(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    words.filter(|word| starts_a_word(word)).find_map(|word| AGGREGATES.get(word).copied())
}

/// A test that is cheap enough for every row of a long file: it looks only at labels that start like one
/// of the words, or end as the labels of subtotals do.
#[inline(always)]
pub fn is_totals_label(label: &[u8]) -> bool {
    let is_wrapping = |byte: Option<&u8>| matches!(byte, Some(b'"' | b' ' | b'(' | b'*' | b':'));
    let start = &label[usize::from(is_wrapping(label.first()))..];
    let end = &label[..label.len() - usize::from(is_wrapping(label.last()))];
    let ends_a_word = end.last_chunk().is_some_and(|last: &[u8; 4]| {
        matches!(
            &(u32::from_ne_bytes(*last) | 0x2020_2020).to_ne_bytes(),
            b"otal" | b"tals" | b"rage" | b"mean" | b" sum" | b"umme" | b"bnis" | b"samt"
        )
    });
    (starts_a_word(start) || ends_a_word || is_wrapping(start.first())) && aggregate(label).is_some()
}

#[inline(always)]
fn starts_a_word(text: &[u8]) -> bool {
    match *text {
        [first, second, third, ..] => second >= b'A' && STARTS[row(first, second)] >> (third % 32) & 1 == 1,
        _ => text.eq_ignore_ascii_case(b"sd"),
    }
}
