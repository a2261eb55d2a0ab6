//! A fit without its rows: saving it, predicting from it, and adding its figures to the rows of a table.

mod augment;
mod effects;
mod fates;
mod groups;
mod inverse;
mod lags;
mod limits;
mod load;
mod migrate;
mod observed;
mod plan;
mod predict;
mod predictor;
mod rows;
mod saved;
mod score;
mod simulate;

pub use augment::augment;
pub use groups::Groups;
pub use limits::{ErrorLaw, Limits};
pub use load::LoadedModel;
pub use observed::{Findings, ObservedErrors};
pub use plan::{Plan, PredictOptions, prediction_schema};
pub use predict::{Predicted, RowSink, predict};
pub use predictor::{Predictions, Predictor, QuantileFit};
pub use rows::RowFormat;
pub use saved::SavedModel;
pub use score::{Score, log_loss};
