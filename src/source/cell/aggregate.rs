//! The labels that a totals row may have.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Sum,
    Mean,
    /// Another figure that a tally can check, such as a maximum.
    Figure,
    /// One that it cannot, such as a median.
    Other,
}

const WORDS: [(Aggregate, &str); 4] = [
    (
        Aggregate::Sum,
        "total totals totale totales totaal totalt totaux tot subtotal sub eindtotaal grand sum sums summe summa somme suma soma \
         gesamt gesamtergebnis gesamtsumme ergebnis insgesamt all overall Итого Всего 合計 合计 总计 計",
    ),
    (
        Aggregate::Mean,
        "average averages avg mean means mittelwert durchschnitt moyenne promedio media gemiddelde Среднее 平均",
    ),
    (Aggregate::Figure, "min minimum max maximum count sd std stdev stddev deviation"),
    (Aggregate::Other, "median mode variance range"),
];

/// A bit for the first three bytes of each word for a sum or mean.
static STARTS: [u32; 1024] = {
    let (mut starts, mut list) = ([0; 1024], 0);
    while matches!(WORDS[list].0, Aggregate::Sum | Aggregate::Mean) {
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
    let mut words = lowered.rsplit(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    words.find_map(|word| AGGREGATES.get(word).copied())
}

/// Whether `label` names a sum or mean. To be cheap enough for every row of a long file, it looks only at labels that
/// start like one of the words, or end as the labels of subtotals do.
#[inline(always)]
pub fn is_totals_label(label: &[u8]) -> bool {
    const WRAPPINGS: u64 = 1 << b'"' | 1 << b' ' | 1 << b'(' | 1 << b'*' | 1 << b':';
    const ENDINGS: [[u8; 4]; 8] = [*b"otal", *b"tals", *b"rage", *b"mean", *b" sum", *b"umme", *b"bnis", *b"samt"];
    // These tests have no branches, which labels in no order would defeat.
    let is_wrapping = |byte: Option<&u8>| byte.is_some_and(|&byte| WRAPPINGS.unbounded_shr(byte.into()) & 1 == 1);
    let start = &label[usize::from(is_wrapping(label.first()))..];
    let end = &label[..label.len() - usize::from(is_wrapping(label.last()))];
    let ends_a_word = end.last_chunk().is_some_and(|last: &[u8; 4]| {
        let lowered = u32::from_ne_bytes(*last) | 0x2020_2020;
        ENDINGS.iter().fold(false, |found, &ending| found | (u32::from_ne_bytes(ending) == lowered))
    });
    let starts_a_word = matches!(*start, [first, second, third, ..] if second >= b'A' && STARTS[row(first, second)] >> (third % 32) & 1 == 1);
    (starts_a_word || ends_a_word || is_wrapping(start.first()))
        && matches!(aggregate(label), Some(Aggregate::Sum | Aggregate::Mean))
}
