//! A fit without its rows: saving it, predicting from it, and adding its figures to the rows of a table.

mod augment;
mod groups;
mod load;
mod migrate;
mod predict;
mod predictor;
mod rows;
mod saved;
mod simulate;

pub use augment::augment;
pub use groups::Groups;
pub use load::LoadedModel;
pub use predict::{PredictOptions, predict, prediction_schema};
pub use predictor::{Predictions, Predictor};
pub use rows::RowFormat;
pub use saved::SavedModel;
