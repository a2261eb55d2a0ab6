//! What tells apart two whole numbers that are too long for a double, and round to the same one.

use super::Number;

/// From here on, doubles skip whole numbers.
pub const LEAST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
/// The greatest prime under 2⁵². Numbers of up to 31 digits that share a double differ by under half of it.
const MODULUS: u64 = (1 << 52) - 47;

/// The number in `text` modulo a large prime, with its sign. Zero for any number that a double holds
/// to the unit, and for text that is no number.
pub fn residue(text: &str) -> f64 {
    let Some(number) = Number::parse(text).filter(|number| number.value.abs() >= LEAST_INEXACT) else { return 0.0 };
    let bare = text.replacen(&number.unit, "", 1);
    // With an exponent, it is the shortest number that gives the double.
    let (spelled, places) =
        if bare.contains(['e', 'E']) { (number.value.to_string(), 0) } else { (bare, number.places) };
    let digits: Vec<_> = spelled.chars().filter_map(|c| c.to_digit(10)).collect();
    let residue =
        digits[..digits.len() - places].iter().fold(0, |residue, &digit| (10 * residue + u64::from(digit)) % MODULUS);
    (residue as f64).copysign(number.value)
}

/// a − b for two numbers that share a double, from their residues. Past 31 digits only whether it is zero is right.
pub fn difference(residue_a: f64, residue_b: f64) -> f64 {
    let modulus = MODULUS as f64;
    let gap = residue_a - residue_b;
    gap - modulus * (gap / modulus).round()
}
