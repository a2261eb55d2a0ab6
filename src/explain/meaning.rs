//! What a coefficient stands for, as far as an explanation needs to know.

use crate::fit::Family;

/// What the response and the first coefficients of each term stand for.
pub struct Meanings {
    pub response: Target,
    /// The intercept counts as a term.
    pub terms: Vec<TermMeanings>,
    /// How many coefficients the terms after these have.
    pub unlisted: usize,
    /// Whether the fit is meant to find causes.
    pub is_instrumented: bool,
}

/// The coefficients of one term that are explained.
pub struct TermMeanings {
    pub label: String,
    pub coefficients: Vec<CoefficientMeaning>,
    /// How many more it has that read the same way.
    pub unlisted: usize,
}

/// What the coefficient of one column of the design stands for.
pub struct CoefficientMeaning {
    pub column: usize,
    pub meaning: Meaning,
    /// The cut columns of its own term that it is measured against.
    pub baselines: Vec<usize>,
    /// The cut columns of other terms whose effect it includes.
    pub includes: Vec<usize>,
}

/// The response, and what the model says of it.
pub struct Target {
    pub measure: Measure,
    /// `None` for its mean.
    pub quantile: Option<f64>,
    pub link: Option<Linked>,
}

/// The family of a generalized linear model, and what its mean is called.
pub struct Linked {
    pub family: Family,
    /// That of the fitted rows.
    pub mean: f64,
    /// For a binomial: "that y is 1", or "of success".
    pub event: String,
}

impl Target {
    /// "expected price", or "0.9 quantile of price". `of_mean` is what stands before the name for the mean.
    pub fn named(&self, of_mean: &str) -> String {
        let name = &self.measure.name;
        match self.quantile {
            None => format!("{of_mean} {name}"),
            Some(0.5) => format!("median {name}"),
            Some(quantile) => format!("{quantile} quantile of {name}"),
        }
    }
}

/// A numeric variable, in terms of what it was made from.
#[derive(Clone, PartialEq)]
pub struct Measure {
    pub name: String,
    pub step: Increment,
}

/// What one unit of a variable is.
#[derive(Clone, Copy, PartialEq)]
pub enum Increment {
    Unit,
    /// A unit, counted from the mean.
    Centered,
    Day,
    StandardDeviation,
    /// The natural logarithm of the base.
    Log(f64),
    /// From false to true.
    Truth,
}

/// What a coefficient stands for. `given` says where the variables that it interacts with are held.
pub enum Meaning {
    Intercept,
    Slope {
        of: Measure,
        given: Vec<String>,
    },
    /// One of several terms made from the same column.
    Curve {
        column: String,
    },
    Level {
        variable: String,
        level: String,
        reference: Option<String>,
        given: Vec<String>,
    },
    /// The slope at some levels, or with `references` its difference from the slope at those.
    SlopeAt {
        of: Measure,
        levels: String,
        references: Option<String>,
    },
    /// The difference that `parts` make together, in the rows where `within` holds.
    Interaction {
        parts: Vec<String>,
        within: Vec<String>,
    },
}
