//! Numbers with the digits that statsmodels and R give them.

use crate::diagnostic::{Precision, scientific, significant, significant_padded};

/// From this size a double has hardly any digits after the point.
const TOO_LARGE_FOR_DECIMALS: f64 = 1e15;
/// The least p-value that three decimals can show.
const LEAST_SHOWN_P_VALUE: f64 = 0.001;
/// R formats the p-values under this apart from the others, so that only they get an exponent.
const SMALL_R_P_VALUE: f64 = 1e-4;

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

/// With `places` decimals, or four significant digits if it is huge.
pub fn fixed(value: f64, places: usize) -> String {
    if value.abs() < TOO_LARGE_FOR_DECIMALS { format!("{value:.places$}") } else { significant(value, 4) }
}

/// C's `%#.{digits}g`.
pub fn general(value: f64, digits: usize) -> String {
    significant_padded(value, digits)
}

/// For a paper, where 0.000 would be wrong.
pub fn p_value(value: f64) -> String {
    if value < LEAST_SHOWN_P_VALUE { "<0.001".to_owned() } else { fixed(value, 3) }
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
    let fixed_width = whole + places + i32::from(places > 0);
    let scientific_width = shown + i32::from(shown > 1) + "e+00".len() as i32;
    let is_fixed = fixed_width <= scientific_width;
    let format = |&value: &f64| match value.is_finite() {
        false => "NA".to_owned(),
        true if is_fixed => format!("{:.*}", places as usize, value + 0.0),
        true => scientific(value, shown as usize - 1),
    };
    values.iter().map(format).collect()
}

/// To `places` decimals, with ties to even.
pub fn round(value: f64, places: i32) -> f64 {
    let scaled = value * 10_f64.powi(places);
    if scaled.abs() < TOO_LARGE_FOR_DECIMALS { scaled.round_ties_even() / 10_f64.powi(places) } else { value }
}

/// R's `format.pval()`.
pub fn r_p_values(values: &[f64], digits: usize) -> Vec<String> {
    let bound = if digits > 3 { "< 2.2e-16" } else { "< 2e-16" };
    let mut texts = vec![bound.to_owned(); values.len()];
    let above_bound = (0..values.len()).filter(|&place| values[place] >= f64::EPSILON || values[place].is_nan());
    let (small, others): (Vec<_>, Vec<_>) = above_bound.partition(|&place| values[place] < SMALL_R_P_VALUE);
    for places in [small, others] {
        let alike: Vec<_> = places.iter().map(|&place| values[place]).collect();
        for (place, text) in places.into_iter().zip(together(&alike, digits)) {
            texts[place] = text;
        }
    }
    texts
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
