//! How a column wrote its numbers and dates. A saved model keeps this, to read new rows the same way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Mark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl Mark {
    /// The decimal mark that `c` is, if it is one.
    pub fn of(c: char) -> Option<Self> {
        [Self::Point, Self::Comma].into_iter().find(|mark| char::from(mark.byte()) == c)
    }

    pub fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    /// The one that groups thousands where this one marks decimals.
    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// How a column writes its numbers and dates, as far as that is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spelling {
    pub decimal: Option<Mark>,
    pub date_order: Option<DateOrder>,
}
