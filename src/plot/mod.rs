//! Pictures: first what to show, as a [`Figure`], then drawing it as SVG, PNG or text.

mod axis;
mod binned;
mod cloud;
mod compare;
mod curve;
mod diagnostics;
mod figure;
mod levels;
mod margins;
mod png;
mod quantiles;
mod rows;
mod svg;
mod terminal;
mod text;
mod time;
mod traces;

pub use compare::{compared_intervals, groups};
pub use curve::compared_curves;
pub use diagnostics::diagnostics;
pub use figure::Figure;
pub use margins::margins;
pub use quantiles::quantiles;
pub use traces::traces;
