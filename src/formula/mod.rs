//! Text to terms and expressions. Nothing here knows any data.

mod date_part;
mod function;
mod lexer;
mod membership;
mod parser;
mod restriction;
mod shift;
mod syntax;
mod tangent;
mod terms;
mod update;

pub use date_part::{DatePart, MILLISECONDS_PER_DAY};
pub use function::{Function, Inverse, Math, PI};
pub use parser::{parse_expression, parse_formula, parse_terms};
pub use restriction::{Claim, Restriction, find_coefficient, parse_hypothesis};
pub use syntax::{Argument, Formula, Node, Operator, Syntax};
pub use terms::{Intercept, MOST_COLUMNS, Terms};
