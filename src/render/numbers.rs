//! Numbers with the digits that statsmodels and R give them.

use crate::diagnostic::{Precision, significant, significant_padded};

/// statsmodels' cell with `places` decimals, except that nothing but zero prints as zero.
pub fn cell(value: f64, places: usize) -> String {
    let plain = format!("{value:.places$}");
    match value.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e4 if plain.contains(|c| matches!(c, '1'..='9')) => plain,
        _ => significant(value, places),
    }
}

/// [`cell`], with more digits where `precision` needs them.
pub fn estimate(value: f64, places: usize, precision: Precision) -> String {
    precision.write(value, cell(value, places))
}

pub fn fixed(value: f64, places: usize) -> String {
    if value.abs() < 1e15 { format!("{value:.places$}") } else { significant(value, 4) }
}

/// C's `%#.{digits}g`.
pub fn general(value: f64, digits: usize) -> String {
    significant_padded(value, digits)
}

/// For a paper, where 0.000 would be wrong.
pub fn p_value(value: f64) -> String {
    if value < 0.001 { "<0.001".to_owned() } else { fixed(value, 3) }
}

/// The fewest significant digits, up to `digits`, that show `value` as well; and its exponent.
fn needed(value: f64, digits: usize) -> (i32, i32) {
    let text = format!("{:.*e}", digits - 1, value.abs());
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.replace('.', "").trim_end_matches('0').len().max(1) as i32, exponent.parse().unwrap_or(0))
}

/// R's `format()`: one notation and number of decimals for all, the narrowest that shows each to `digits`.
pub fn together(values: &[f64], digits: usize) -> Vec<String> {
    let finite = || values.iter().filter(|value| value.is_finite()).map(|&value| needed(value, digits));
    let places = finite().map(|(digits, exponent)| digits - exponent - 1).max().unwrap_or(0).max(0);
    let whole = finite().map(|(_, exponent)| exponent.max(0) + 1).max().unwrap_or(1);
    let shown = finite().map(|(digits, _)| digits).max().unwrap_or(1);
    let is_fixed = whole + places + i32::from(places > 0) <= shown + i32::from(shown > 1) + 4;
    let format = |&value: &f64| match format!("{value:.*e}", shown as usize - 1).split_once('e') {
        None => "NA".to_owned(),
        Some(_) if is_fixed => format!("{:.*}", places as usize, value + 0.0),
        Some((mantissa, exponent)) => format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0)),
    };
    values.iter().map(format).collect()
}

pub fn round(value: f64, places: i32) -> f64 {
    let scaled = value * 10_f64.powi(places);
    if scaled.abs() < 1e15 { scaled.round_ties_even() / 10_f64.powi(places) } else { value }
}

/// R's `format.pval()`.
pub fn r_p_values(values: &[f64], digits: usize) -> Vec<String> {
    let class = |p: f64| {
        if p < f64::EPSILON {
            0
        } else if p < 1e-4 {
            1
        } else {
            2
        }
    };
    let mut formatted = [0, 1, 2].map(|own| {
        together(&values.iter().copied().filter(|&p| class(p) == own).collect::<Vec<_>>(), digits).into_iter()
    });
    let least = if digits > 3 { "< 2.2e-16" } else { "< 2e-16" };
    values
        .iter()
        .map(|&p| formatted[class(p)].next().filter(|_| class(p) > 0).unwrap_or_else(|| least.to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_those_of_statsmodels_but_never_a_false_zero() {
        assert_eq!(
            [cell(-3.20021, 4), cell(12345.6, 4), cell(0.000272, 3), cell(3e-5, 3), cell(0.0, 3)],
            ["-3.2002", "1.235e+04", "0.000272", "3e-05", "0"]
        );
        assert_eq!(
            [general(1549.3, 4), general(5.444e-29, 3), general(14.0, 3), general(f64::NAN, 3)],
            ["1549.", "5.44e-29", "14.0", "nan"]
        );
    }

    #[test]
    fn vectors_are_formatted_as_r_does() {
        assert_eq!(together(&[-17.967, -0.719, f64::NAN], 4), ["-17.967", "-0.719", "NA"]);
        assert_eq!(together(&[-3.482e6, 0.03582], 4), ["-3.482e+06", "3.582e-02"]);
        assert_eq!(r_p_values(&[1.171e-8, 0.0002438, 0.5, 0.0], 3), ["1.17e-08", "0.000244", "0.500000", "< 2e-16"]);
    }
}
