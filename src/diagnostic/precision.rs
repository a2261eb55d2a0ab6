//! How many digits of an estimate to show: at least down to those of its standard error.

/// The significant digits of a standard error that are always shown.
const LEAST_DIGITS: usize = 2;
/// No double has more.
const MOST_DIGITS: i32 = 17;
/// The powers of ten of a first digit that is written without an exponent.
const PLAIN_POWERS: std::ops::Range<i32> = -5..15;
/// With its last digit above this power of ten, a number would end in too many digits that mean nothing.
const HIGHEST_PLAIN_PLACE: i32 = 6;

/// The decimal place that an estimate, its standard error and its interval are all written to.
#[derive(Clone, Copy)]
pub struct Precision {
    /// The power of ten of the last digit; `None` where there is no standard error.
    place: Option<i32>,
    /// Whether the user asked for just this place, and not at least it.
    is_exact: bool,
}

impl Precision {
    /// `digits` is how many significant digits the user wants of `std_error`, and is at least 1.
    pub fn of(std_error: f64, digits: Option<usize>) -> Self {
        let rounded = format!("{std_error:.*e}", digits.unwrap_or(LEAST_DIGITS) - 1);
        let place = if std_error > 0.0 { last_place(&rounded) } else { None };
        Self { place, is_exact: digits.is_some() }
    }

    /// `usual`, which is `value` as it would otherwise be written, if that has the digits needed.
    pub fn write(self, value: f64, usual: String) -> String {
        let Some(place) = self.place else { return usual };
        if !value.is_finite() {
            return usual;
        }
        if !self.is_exact && (value == 0.0 || last_place(&usual).is_some_and(|last| last <= place)) {
            return usual;
        }
        let first = value.abs().log10().floor().max(place.into()) as i32;
        let place = place.max(first + 1 - MOST_DIGITS);
        if !PLAIN_POWERS.contains(&first) || place > HIGHEST_PLAIN_PLACE {
            scientific(value, (first - place) as usize)
        } else if place <= 0 {
            format!("{value:.*}", place.unsigned_abs() as usize)
        } else if self.is_exact {
            let unit = 10_f64.powi(place);
            // Adding zero turns -0 into 0.
            format!("{:.0}", (value / unit).round() * unit + 0.0)
        } else {
            format!("{value:.0}")
        }
    }
}

/// With that many decimals, and an exponent as C writes it.
pub fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

/// The power of ten of the last digit of a written number.
fn last_place(number: &str) -> Option<i32> {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    if !number.parse().is_ok_and(f64::is_finite) {
        return None;
    }
    Some(exponent.parse::<i32>().ok()? - decimals as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_reach_the_second_digit_of_their_error() {
        for (value, usual, std_error, digits, expected) in [
            (2.99481, "2.9948", 0.079, None, "2.9948"),
            (0.002_043_2, "0.002", 2.3e-5, None, "0.002043"),
            (3e-5, "3e-05", 3e-5, None, "0.000030"),
            (1_234_567.8, "1.235e+06", 3.2, None, "1234567.8"),
            (1_234_567.8, "1.235e+06", 3200.0, None, "1234568"),
            (1.234_567e-20, "1.235e-20", 4e-25, None, "1.234567e-20"),
            (2.99481, "2.9948", 0.079, Some(1), "2.99"),
            (1_234_567.8, "1.235e+06", 3200.0, Some(1), "1235000"),
            (2.0, "2.0000", f64::NAN, Some(3), "2.0000"),
        ] {
            assert_eq!(Precision::of(std_error, digits).write(value, usual.to_owned()), expected);
        }
    }
}
