//! Linear regression on CSV files, with care for unequal error variance.
//!
//! The stable interface is the command line and its JSON. This library exposes only its entry point,
//! [`run`], for programs that bundle csvreg:
//!
//! ```
//! let status = csvreg::run(["csvreg", "ols", "price ~ size", "testdata/homes.csv", "--json"]);
//! assert_eq!(status, std::process::ExitCode::SUCCESS);
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

// Each module uses only those above it.
mod diagnostic;

mod name;

mod runtime;

mod numeric;

mod formula;

mod table;

mod source;

mod design;

mod fit;

mod inference;

mod bayes;

mod model;

mod report;

mod plot;

mod analysis;

mod explain;

mod render;

mod cli;

pub use cli::run;

#[cfg(test)]
mod testing;
