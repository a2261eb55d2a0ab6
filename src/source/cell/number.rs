//! Numbers as people write them: grouped, with either decimal mark, a currency sign or a unit.

use super::{Cell, Shows};
use crate::table::Mark;

/// A number such as `1.234` whose mark has turned out to group thousands.
#[inline(always)]
pub fn regrouped(value: f64) -> f64 {
    (value * 1000.0).round()
}

/// The decimal marks that some cells show for certain.
#[derive(Debug, Clone, Copy, Default)]
pub struct Marks([bool; 2]);

impl Marks {
    pub fn insert(&mut self, mark: Mark) {
        self.0[mark as usize] = true;
    }

    pub fn observe(&mut self, cell: &Cell) {
        // Addresses and codes are also grouped by points, and 15.01 may be a day, so those say nothing about other columns.
        let is_day = |value: f64| (1.0..32.0).contains(&value) && (0.005..0.125).contains(&value.fract());
        if let Cell::Number(Number { mark: Shows::Surely(mark), places, value, .. }) = *cell
            && (places > 0 || mark == Mark::Point)
            && !(mark == Mark::Point && places == 2 && is_day(value))
        {
            self.insert(mark);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0 = [self.0[0] | other.0[0], self.0[1] | other.0[1]];
    }

    pub fn is_empty(self) -> bool {
        self.0 == [false; 2]
    }

    /// The mark, if exactly one was seen.
    pub fn only(self) -> Option<Mark> {
        (self.0[0] != self.0[1]).then_some(if self.0[0] { Mark::Point } else { Mark::Comma })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Number {
    pub value: f64,
    /// Digits after the decimal mark.
    pub places: usize,
    pub mark: Shows<Mark>,
    /// The currency or unit; empty if there is none.
    pub unit: String,
}

const CURRENCY_CODES: [&str; 14] =
    ["USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "CNY", "INR", "SEK", "NOK", "DKK", "kr", "Rs"];
/// Units that count even with no space before them. Others make words such as `1st` and `4wd`.
const ATTACHED_UNITS: &str = "kg g mg µg t lb lbs oz km m cm mm µm nm ft in mi l L ml mL h min s ms yr mph km/h m/s m2 m² V mV mA W kW kWh Hz Pa kPa dB ppm rpm KB MB GB TB";

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut rest, mut negative, mut unit) = (text, false, "");
        // Before the digits, in either order: a sign or an accountant's parenthesis, and a currency.
        for _ in 0..2 {
            if let Some(inner) = rest.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).filter(|_| !negative)
            {
                (rest, negative) = (inner.trim(), true);
            } else if let Some(after) = rest.strip_prefix(['-', '−', '–']).filter(|_| !negative) {
                (rest, negative) = (after, true);
            } else if let Some(after) = rest.strip_prefix('+').filter(|_| rest.len() == text.len()) {
                rest = after;
            } else if let Some(length) = currency_length(rest).filter(|_| unit.is_empty()) {
                (unit, rest) = (&rest[..length], rest[length..].trim_start());
            }
        }
        if rest.is_empty() && negative && !unit.is_empty() {
            return Some(Self { value: 0.0, places: 0, mark: Shows::Nothing, unit: unit.to_owned() });
        }
        let (mut number, after) = Self::unsigned(rest)?;
        if !after.is_empty() {
            let (suffix, is_apart) = (after.trim_start(), after.starts_with(char::is_whitespace));
            let is_sign = suffix.starts_with(['%', '‰', '°']) || currency_length(suffix) == Some(suffix.len());
            let is_decade = suffix == "s" && text.len() == "1980s".len() && text.ends_with("0s");
            let is_word = suffix.starts_with(char::is_alphabetic)
                && (is_apart
                    || number.places > 0
                    || (ATTACHED_UNITS.split(' ').any(|unit| unit == suffix) && !is_decade));
            let is_one_word = suffix.len() <= 16
                && !["sq ", "cu ", "fl "]
                    .iter()
                    .find_map(|prefix| suffix.strip_prefix(prefix))
                    .unwrap_or(suffix)
                    .trim_end_matches(['2', '3'])
                    .contains(|c: char| c.is_whitespace() || c.is_ascii_digit());
            if !(unit.is_empty() && (is_sign || is_word) && is_one_word) {
                return None;
            }
            unit = suffix;
        }
        number.value = if negative { 0.0 - number.value } else { number.value };
        Some(Self { unit: unit.to_owned(), ..number })
    }

    /// The digits at the start of `text`, and what follows them.
    fn unsigned(text: &str) -> Option<(Self, &str)> {
        let digits_end = |text: &str| text.bytes().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len());
        let (first, mut rest) = text.split_at(digits_end(text));
        let mut groups = Vec::new();
        while let Some(separator) =
            rest.chars().next().filter(|&c| matches!(c, '.' | ',' | '\'' | '’') || c.is_whitespace())
        {
            let after = &rest[separator.len_utf8()..];
            let (group, after) = after.split_at(digits_end(after));
            if group.is_empty() && separator != '.' {
                break;
            }
            groups.push((if separator.is_whitespace() { ' ' } else { separator }, group));
            rest = after;
        }
        let exponent = rest.strip_prefix(['e', 'E']).map(|after| after.strip_prefix(['+', '-']).unwrap_or(after));
        let exponent_length = exponent
            .filter(|digits| digits_end(digits) > 0)
            .map_or(0, |digits| rest.len() - digits.len() + digits_end(digits));
        let (exponent, rest) = rest.split_at(exponent_length);
        let is_grouped = |groups: &[(char, &str)]| {
            // Indian grouping has pairs before the last three.
            let fits = |&(separator, group): &(char, &str)| {
                separator == groups[0].0 && (group.len() == 3 || (group.len() == 2 && separator == ','))
            };
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && groups.iter().all(fits)
                && groups[groups.len() - 1].1.len() == 3
        };
        let (whole, fraction, mark) = match groups.split_last() {
            None => (&groups[..], "", Shows::Nothing),
            Some((&(separator, last), before)) => match Mark::of(separator) {
                Some(_) if before.is_empty() && last.is_empty() => (before, last, Shows::Nothing),
                Some(mark) if before.is_empty() && exponent.is_empty() && is_grouped(&groups) => {
                    (before, last, Shows::Perhaps(mark))
                }
                Some(mark) if before.is_empty() || (before[0].0 != separator && is_grouped(before)) => {
                    (before, last, Shows::Surely(mark))
                }
                grouping if is_grouped(&groups) => {
                    (&groups[..], "", grouping.map_or(Shows::Nothing, |mark| Shows::Surely(mark.other())))
                }
                _ => return None,
            },
        };
        let mut plain = String::with_capacity(text.len() + 1);
        plain.extend([first].into_iter().chain(whole.iter().map(|group| group.1)).chain([".", fraction, exponent]));
        let value = fast_float2::parse::<f64, _>(plain).ok().filter(|value| value.is_finite())?;
        Some((Self { value, places: fraction.len(), mark, unit: String::new() }, rest))
    }
}

/// The length of the currency at the start of `text`: a sign such as `€` or `R$`, or a common code.
fn currency_length(text: &str) -> Option<usize> {
    let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    match text[letters..].chars().next() {
        Some(sign @ ('$' | '¢'..='¥' | '฿' | '円' | '元' | '원' | '\u{20a0}'..='\u{20c0}')) if letters <= 2 => {
            Some(letters + sign.len_utf8())
        }
        Some('.') if &text[..letters] == "Rs" => Some(letters + 1),
        _ => CURRENCY_CODES.contains(&&text[..letters]).then_some(letters),
    }
}

#[cfg(test)]
mod tests {
    use super::Mark::{Comma, Point};
    use super::Shows::{Nothing, Perhaps, Surely};
    use super::*;

    #[test]
    fn spellings_give_their_value_mark_and_unit() {
        for (text, value, mark, unit) in [
            ("1,234.5", 1234.5, Surely(Point), ""),
            ("1.234,5", 1234.5, Surely(Comma), ""),
            ("1\u{202f}234,5", 1234.5, Surely(Comma), ""),
            ("1'234", 1234.0, Nothing, ""),
            ("6,52,230", 652_230.0, Surely(Point), ""),
            ("1,234", 1.234, Perhaps(Comma), ""),
            ("0,234", 0.234, Surely(Comma), ""),
            ("1,234E-2", 0.01234, Surely(Comma), ""),
            ("−3", -3.0, Nothing, ""),
            ("+13%", 13.0, Nothing, "%"),
            ("($5)", -5.0, Nothing, "$"),
            ("$ (5.50)", -5.5, Surely(Point), "$"),
            ("-R$2", -2.0, Nothing, "R$"),
            ("$ -", 0.0, Nothing, "$"),
            ("12 €", 12.0, Nothing, "€"),
            ("12kg", 12.0, Nothing, "kg"),
            ("5V", 5.0, Nothing, "V"),
            ("12 sq ft", 12.0, Nothing, "sq ft"),
            ("80 m2", 80.0, Nothing, "m2"),
        ] {
            let number = Number::parse(text).expect(text);
            assert_eq!((number.value, number.mark, &*number.unit), (value, mark, unit), "{text}");
        }
    }

    #[test]
    fn other_text_is_no_number() {
        for text in [
            "",
            "-",
            ".",
            "inf",
            "Nancy",
            "1e999",
            "1st",
            "14.6 9",
            "18-24",
            "1.2.3",
            "12,34,5",
            "<0.5",
            "5 or more",
            "--5",
            "$5 kg",
            "A4",
            "1980s",
        ] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
    }
}
