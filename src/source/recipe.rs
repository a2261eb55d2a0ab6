//! Where the digits of a plain decimal stand, for every length, sign and place of the mark.

use super::lanes::{Lanes, NO_DIGIT, Pick};
use crate::table::POWERS_OF_TEN;

/// So many of the last digits of a long cell are read apart from the others.
pub const LAST_DIGITS: usize = 8;
/// The others lie within the first 16 bytes, beside a sign and a mark.
const MOST_DIGITS: usize = LAST_DIGITS + 14;
/// A cell of this length is no number, and so it can stand for any longer one.
pub const LONGEST: usize = 31;
const LENGTHS: usize = LONGEST + 1;

/// How to read the cells that have one length, sign and place of the mark.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Recipe {
    /// All the digits of a cell under 16 bytes.
    pub all: Pick,
    /// The last digits, from the last 16 bytes.
    pub last: Pick,
    /// The digits before those, from the first 16.
    pub leading: Pick,
    /// What the digits are divided by, with the number's sign. NaN if there are none, or too many.
    pub divisor: f64,
}

impl Recipe {
    const NO_NUMBER: Self =
        Self { all: [NO_DIGIT; 16], last: [NO_DIGIT; 16], leading: [NO_DIGIT; 16], divisor: f64::NAN };

    /// For the first `length` bytes of `text`, up to [`LONGEST`].
    #[inline(always)]
    pub fn of(lanes: impl Lanes, text: &[u8; 32], length: usize, mark: u8) -> &'static Self {
        static RECIPES: [[[Recipe; 2]; LENGTHS]; LENGTHS] = {
            let mut recipes = [[[Recipe::NO_NUMBER; 2]; LENGTHS]; LENGTHS];
            let mut shape = 0;
            while shape < LENGTHS * LENGTHS {
                let (length, mark) = (shape / LENGTHS, shape % LENGTHS);
                recipes[length][mark] = [Recipe::new(length, mark, 0), Recipe::new(length, mark, 1)];
                shape += 1;
            }
            recipes
        };
        let mark = (lanes.half_matches(text, mark) | 1 << length).trailing_zeros() as usize;
        &RECIPES[length][mark][usize::from(text[0] == b'-')]
    }

    /// `mark` is the place of the first mark, and not below `length` if there is none.
    const fn new(length: usize, mark: usize, signs: usize) -> Self {
        let digits = length.saturating_sub(signs + (mark < length) as usize);
        let mut recipe = Recipe::NO_NUMBER;
        if digits == 0 || digits > MOST_DIGITS || mark < signs {
            return recipe;
        }
        let places = length.saturating_sub(mark + 1);
        recipe.divisor = if signs == 0 { POWERS_OF_TEN[places] } else { -POWERS_OF_TEN[places] };
        // From the units up.
        let mut digit = 0;
        while digit < digits {
            let from_end = 1 + digit + (mark < length && digit >= places) as usize;
            if length < 16 {
                recipe.all[15 - digit] = (length - from_end) as u8;
            }
            match digit.checked_sub(LAST_DIGITS) {
                None => recipe.last[15 - digit] = (16 - from_end) as u8,
                Some(leading) => recipe.leading[15 - leading] = (length - from_end) as u8,
            }
            digit += 1;
        }
        recipe
    }
}
