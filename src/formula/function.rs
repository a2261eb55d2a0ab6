//! The functions that a formula may call. A name is resolved once, by the parser.

use std::f64::consts::{LN_2, LN_10};

use super::DatePart;
use crate::diagnostic::{nearest, some_of};
use crate::numeric::vector;

/// The one name that need not be a column.
pub const PI: &str = "pi";

/// Each function by its name, in the order that a message lists them.
const NAMES: &[(&str, Function)] = &[
    ("log", Function::Math(Math::Log)),
    ("log2", Function::Math(Math::Log2)),
    ("log10", Function::Math(Math::Log10)),
    ("log1p", Function::Math(Math::Log1p)),
    ("exp", Function::Math(Math::Exp)),
    ("sqrt", Function::Math(Math::Sqrt)),
    ("abs", Function::Math(Math::Abs)),
    ("sin", Function::Math(Math::Sin)),
    ("cos", Function::Math(Math::Cos)),
    ("floor", Function::Math(Math::Floor)),
    ("ceiling", Function::Math(Math::Ceiling)),
    ("round", Function::Math(Math::Round)),
    ("pmin", Function::Least),
    ("pmax", Function::Greatest),
    ("I", Function::Identity),
    ("C", Function::Category),
    ("center", Function::Center),
    ("scale", Function::Scale),
    ("lower", Function::Lower),
    ("poly", Function::Poly),
    ("ns", Function::Spline),
    ("offset", Function::Offset),
    ("lag", Function::Lag),
    ("lead", Function::Lead),
    ("diff", Function::Diff),
    ("year", Function::Date(DatePart::Year)),
    ("quarter", Function::Date(DatePart::Quarter)),
    ("month", Function::Date(DatePart::Month)),
    ("day", Function::Date(DatePart::Day)),
    ("weekday", Function::Date(DatePart::Weekday)),
    ("hour", Function::Date(DatePart::Hour)),
    ("c", Function::List),
    ("fitted", Function::Fitted),
    ("Treatment", Function::Treatment),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Function {
    Math(Math),
    /// `I()`, within which operators are arithmetic.
    Identity,
    /// `C()`
    Category,
    Center,
    Scale,
    Lower,
    Poly,
    /// `ns()`
    Spline,
    Least,
    Greatest,
    /// `c()`, after `%in%`.
    List,
    /// A term whose coefficient is 1.
    Offset,
    Lag,
    Lead,
    Diff,
    Date(DatePart),
    /// The OLS fitted value, among variance terms.
    Fitted,
    /// patsy's way to name a reference level within `C()`.
    Treatment,
}

impl Function {
    /// The function of that name, or of R's name for it.
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = if matches!(name, "factor" | "as.factor") { "C" } else { name };
        NAMES.iter().find(|known| known.0 == name).map(|known| known.1)
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|known| known.1 == self).expect("every function is listed").0
    }

    /// What to write in place of a function that is not known here.
    pub(super) fn instead_of(name: &str) -> String {
        let advice = match name {
            "shift" | "L" | "l" => "write lag(x) or lag(x, 2), with --time and --panel to order the rows",
            "is.na" | "isna" | "isnull" | "notna" | "missing" => "rows that miss a value in use are left out anyway",
            "s" | "bs" | "cr" | "rcs" => "write ns(x, 4) for a natural spline with 4 degrees of freedom",
            "i" => "write C(g, ref=0) for categories, and x:C(g, ref=0) for a slope at each",
            "min" | "max" | "minimum" | "maximum" => "within each row, that is pmin(a, b) or pmax(a, b)",
            "ifelse" | "where" => "a comparison counts as 1 or 0, as in I((x > 3) * z)",
            "cbind" => {
                "for successes out of trials, write csvreg logit 'successes ~ x' --trials 'successes + failures'"
            }
            "ln" => "the natural logarithm is log()",
            _ => {
                let known =
                    NAMES.iter().filter(|known| ![Self::Treatment, Self::List].contains(&known.1)).map(|known| known.0);
                let guess =
                    nearest(name, known.clone()).first().map_or_default(|guess| format!("did you mean {guess}()? "));
                let list = some_of(known, NAMES.len());
                return format!(
                    "{guess}The functions are {list}; a column's name with brackets in it goes in backticks"
                );
            }
        };
        advice.to_owned()
    }
}

/// A function of one number, which takes nothing from other rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Math {
    Log,
    Log2,
    Log10,
    Log1p,
    Exp,
    Sqrt,
    Abs,
    Sin,
    Cos,
    Floor,
    Ceiling,
    /// A half goes to the even number, as in R.
    Round,
}

impl Math {
    /// Replaces each of `values` by the function of it.
    pub fn apply(self, values: &mut [f64]) {
        match self {
            Self::Log => vector::ln(values),
            Self::Log2 => vector::map(values, f64::log2),
            Self::Log10 => vector::map(values, f64::log10),
            Self::Log1p => vector::map(values, f64::ln_1p),
            Self::Exp => vector::map(values, f64::exp),
            Self::Sqrt => vector::map(values, f64::sqrt),
            Self::Abs => vector::map(values, f64::abs),
            Self::Sin => vector::map(values, f64::sin),
            Self::Cos => vector::map(values, f64::cos),
            Self::Floor => vector::map(values, f64::floor),
            Self::Ceiling => vector::map(values, f64::ceil),
            Self::Round => vector::map(values, f64::round_ties_even),
        }
    }

    /// Its derivative at `value`. A step counts as flat.
    pub fn slope(self, value: f64) -> f64 {
        match self {
            Self::Log => value.recip(),
            Self::Log2 => (LN_2 * value).recip(),
            Self::Log10 => (LN_10 * value).recip(),
            Self::Log1p => (1.0 + value).recip(),
            Self::Exp => value.exp(),
            Self::Sqrt => 0.5 / value.sqrt(),
            Self::Abs => f64::from(value > 0.0) - f64::from(value < 0.0),
            Self::Sin => value.cos(),
            Self::Cos => -value.sin(),
            Self::Floor | Self::Ceiling | Self::Round => 0.0,
        }
    }

    /// For a logarithm, in which one unit is a ratio: the natural logarithm of its base.
    pub fn log_of_base(self) -> Option<f64> {
        match self {
            Self::Log => Some(1.0),
            Self::Log2 => Some(LN_2),
            Self::Log10 => Some(LN_10),
            _ => None,
        }
    }

    /// What turns a prediction of this function back to the scale of its argument.
    pub fn inverse(self) -> Option<Inverse> {
        match self {
            Self::Log1p => Some(Inverse::ExpMinusOne),
            Self::Sqrt => Some(Inverse::Square),
            _ => self.log_of_base().map(|rate| Inverse::Exp { rate }),
        }
    }
}

/// Undoes a function of the response.
#[derive(Clone, Copy)]
pub enum Inverse {
    /// exp(rate · value)
    Exp {
        rate: f64,
    },
    ExpMinusOne,
    Square,
}

impl Inverse {
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Exp { rate } => (rate * value).exp(),
            Self::ExpMinusOne => value.exp_m1(),
            // A negative root stands for the least possible response, not for its own square.
            Self::Square if value < 0.0 => 0.0,
            Self::Square => value * value,
        }
    }

    /// The mean on the original scale, if the transformed response is normal with this `mean` and `variance`.
    pub fn mean(self, mean: f64, variance: f64) -> f64 {
        match self {
            Self::Exp { rate } => self.apply(mean + 0.5 * rate * variance),
            Self::ExpMinusOne => self.apply(mean + 0.5 * variance),
            Self::Square => mean * mean + variance,
        }
    }

    /// The standard error on the original scale of a `value` that has `std_error`, by the delta method.
    pub fn std_error(self, value: f64, std_error: f64) -> f64 {
        match self {
            Self::Exp { rate } => std_error * rate * (rate * value).exp(),
            Self::ExpMinusOne => std_error * value.exp(),
            Self::Square => std_error * 2.0 * value.abs(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_inverse_undoes_its_function() {
        let with_inverses = NAMES.iter().filter_map(|known| match known.1 {
            Function::Math(math) => Some((math, math.inverse()?)),
            _ => None,
        });
        assert_eq!(with_inverses.clone().count(), 5);
        for (math, inverse) in with_inverses {
            let mut values = [7.25];
            math.apply(&mut values);
            assert!((inverse.apply(values[0]) - 7.25).abs() < 1e-13, "{math:?}");
        }
    }
}
