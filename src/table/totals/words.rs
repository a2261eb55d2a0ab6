//! The labels that a totals row may have.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Sum,
    Mean,
    Min,
    Max,
    Count,
    Deviation,
    /// A figure that sums and squares cannot check, such as a median.
    Other,
}

const WORDS: [(Figure, &str); 7] = [
    (
        Figure::Sum,
        "total totals totale totales totaal totalt totaux tot subtotal sub eindtotaal grand sum sums summe summa somme suma soma \
         gesamt gesamtergebnis gesamtsumme ergebnis insgesamt all overall Итого Всего 合計 合计 总计 計",
    ),
    (
        Figure::Mean,
        "average averages avg mean means mittelwert durchschnitt moyenne promedio media gemiddelde Среднее 平均",
    ),
    (Figure::Min, "min minimum"),
    (Figure::Max, "max maximum"),
    (Figure::Count, "count"),
    (Figure::Deviation, "sd std stdev stddev deviation"),
    (Figure::Other, "median mode variance range"),
];

/// A bit for each pair of bytes that starts one of [`WORDS`].
static FIRST_PAIRS: [u32; 32] = {
    let (mut pairs, mut list) = ([0; 32], 0);
    while list < WORDS.len() {
        let (words, mut at) = (WORDS[list].1.as_bytes(), 0);
        while at + 1 < words.len() {
            if at == 0 || words[at - 1] == b' ' {
                pairs[words[at] as usize % 32] |= 1 << (words[at + 1] % 32);
            }
            at += 1;
        }
        list += 1;
    }
    pairs
};

/// By the last such word in a short label, so that "Grand Mean" is a mean.
pub fn figure(label: &[u8]) -> Option<Figure> {
    static FIGURES: LazyLock<HashMap<&[u8], Figure>> = LazyLock::new(|| {
        WORDS.iter().flat_map(|&(figure, words)| words.split(' ').map(move |word| (word.as_bytes(), figure))).collect()
    });
    let mut lowered = [0; 40];
    let lowered = lowered.get_mut(..label.len())?;
    lowered.iter_mut().zip(label).for_each(|(own, byte)| *own = byte.to_ascii_lowercase());
    let words = lowered.rsplit(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    words.filter(|word| word.len() >= 2 && starts_a_word(word[0], word[1])).find_map(|word| FIGURES.get(word).copied())
}

/// A test that is cheap enough for every row of a long file: it looks only at labels that start like one
/// of the words, or end like "total" or "average".
#[inline(always)]
pub fn is_totals_label(label: &[u8]) -> bool {
    let (&[a, b, c, ..], &[.., x, y, z]) = (label, label) else { return figure(label).is_some() };
    let ends_a_word = |before: u8, last: u8| matches!([before | 0x20, last | 0x20], [b'a', b'l'] | [b'g', b'e']);
    let may_start = if matches!(a, b'"' | b' ' | b'(' | b'*') {
        matches!(b, b'"' | b' ' | b'*') || starts_a_word(b, c)
    } else {
        starts_a_word(a, b)
    };
    (may_start || ends_a_word(y, z) || ends_a_word(x, y)) && figure(label).is_some()
}

#[inline(always)]
fn starts_a_word(first: u8, second: u8) -> bool {
    FIRST_PAIRS[usize::from(first % 32)] >> (second % 32) & 1 == 1
}
