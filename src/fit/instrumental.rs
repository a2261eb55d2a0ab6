//! Two-stage least squares, and its tests.
//!
//! One pass factors the cross-product of the model's columns, the instruments and the response. The rows of that
//! factor have the same cross-product as the table, so every other regression is fitted to those few rows.

use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{ChiSquaredTest, Estimate, FTest, Figures, Model};
use crate::design::{Instruments, Matrix, Sample};
use crate::diagnostic::{Error, Result, counted, some_of};
use crate::numeric::{Basis, Block, Combination, DoubleDouble, Gram, Layout, Rounding, Solution, vector};

/// The few rows are only as exact as doubles, which costs their columns this many times a double's rounding.
const FACTORING: f64 = 64.0;

/// Where the scores of a stage come from: the model's columns together with the instruments.
#[derive(Clone)]
pub struct Stage {
    pub(super) matrix: Arc<Matrix>,
    /// Takes those columns to the stage's orthonormal coordinates.
    pub(super) basis: Basis,
    /// The weights of those columns, and last of the response, in the stage's residual.
    pub(super) residual: Vec<f64>,
    /// Of the second stage: the first, for each endogenous column.
    pub first_stages: Vec<Arc<FirstStage>>,
    /// Of the second stage: the response's sum of squares, about its mean if the model has a constant, and less any effects.
    pub total_squares: f64,
}

/// The regression of one endogenous column on the exogenous ones and the instruments.
pub struct FirstStage {
    pub term: String,
    pub estimate: Estimate,
    /// The instruments' columns in that.
    pub instruments: Range<usize>,
}

/// The tests of iv that assume constant variance.
#[derive(Clone, Serialize, JsonSchema)]
pub struct InstrumentFigures {
    /// That the instrumented terms are exogenous after all.
    pub wu_hausman: FTest,
    /// That the instruments agree with each other. Only if there are more than are needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sargan: Option<ChiSquaredTest>,
}

/// A column on the few rows, and the length of its error.
#[derive(Clone)]
struct Column {
    values: Vec<f64>,
    error: f64,
}

impl Column {
    /// Σ weight · column
    fn sum(columns: &[Self], weights: &[f64]) -> Self {
        let mut sum = Self { values: vec![0.0; columns[0].values.len()], error: 0.0 };
        for (column, &weight) in columns.iter().zip(weights) {
            vector::add_scaled(&mut sum.values, weight, &column.values);
            sum.error += weight.abs() * column.error;
        }
        sum
    }

    fn squares(&self) -> f64 {
        vector::dot(&self.values, &self.values)
    }

    fn regress_on(&self, columns: &[Self]) -> Solution {
        let layout = Layout::dense(columns.len());
        let all = || columns.iter().chain([self]);
        let mut block = Block::default();
        block.dense.reshape(self.values.len(), columns.len() + 1);
        all().enumerate().for_each(|(index, column)| block.dense.column_mut(index).copy_from_slice(&column.values));
        let mut gram = Gram::<DoubleDouble>::new(&layout, 1);
        gram.add(&block);
        Solution::precise(
            &gram.assemble(&layout),
            &Rounding { floors: all().map(|column| column.error).collect(), ..Rounding::default() },
        )
    }
}

/// The columns of `joint`, and last its response, on a row for each coordinate and one for the residual.
fn few_rows(joint: &Estimate) -> Vec<Column> {
    let solution = &joint.solution;
    let rounding = joint.regression().rounding();
    let mut errors = rounding.noise(&solution.squares);
    vector::combine(&mut errors, &solution.squares, |error, squares| error + FACTORING * f64::EPSILON * squares.sqrt());
    let of_columns =
        (0..solution.coefficients.len()).map(|column| (solution.coordinates_of(&Combination::unit(column)), 0.0));
    let all = of_columns.chain([(solution.effects.clone(), solution.residual_squares.sqrt())]);
    let column = |((coordinates, rest), error)| Column {
        values: [solution.basis.flatten(&coordinates), vec![rest]].concat(),
        error,
    };
    all.zip(errors).map(column).collect()
}

/// It is an error if the instruments do not determine the coefficients of the endogenous columns.
pub fn two_stage_least_squares(sample: Arc<Sample>) -> Result<Estimate> {
    let Instruments { matrix, endogenous } = sample.instruments.clone().expect("the command has checked the formula");
    let joint = Estimate::with_given_weights(Arc::new(Sample { matrix: matrix.clone(), ..Sample::clone(&sample) }))?;
    let with_response = few_rows(&joint);
    let (response, columns) = with_response.split_last().expect("there is a response");
    let model = &columns[..endogenous.end];
    let labels = sample.labels();

    let mut exogenous = columns.to_vec();
    exogenous[endogenous.clone()].fill(Column::sum(columns, &[]));
    let mut instrumented = model.to_vec();
    // For each of the model's columns, the weights of the joint columns in what stands for it.
    let mut stand_ins =
        Vec::from_fn(model.len(), |column| Vec::from_fn(columns.len(), |other| f64::from(other == column)));
    let mut first_stages = Vec::new();
    for column in endogenous.clone() {
        let solution = columns[column].regress_on(&exogenous);
        instrumented[column] = Column::sum(columns, &solution.coefficients);
        instrumented[column].error += columns[column].error;
        stand_ins[column].clone_from(&solution.coefficients);

        // The stage that is reported is that of the column as written, but for exogenous parts, which change no test.
        let mut residual = vec![0.0; with_response.len()];
        for (part, weight) in joint.parameters.written(column).rounded().filter(|part| endogenous.contains(&part.0)) {
            residual[part] = weight;
        }
        let solution = Column::sum(columns, &residual).regress_on(&exogenous);
        vector::add_scaled(&mut residual, -1.0, &solution.coefficients);
        let stage = Stage {
            matrix: matrix.clone(),
            basis: solution.basis.clone(),
            residual,
            first_stages: Vec::new(),
            total_squares: f64::NAN,
        };
        let estimate =
            Estimate::from_solution(joint.sample.clone(), joint.weighting.clone(), joint.projection.clone(), solution);
        let estimate = Estimate { stage: Some(stage), ..estimate };
        first_stages.push(Arc::new(FirstStage {
            term: labels[column].clone(),
            estimate,
            instruments: endogenous.end..columns.len(),
        }));
    }

    let least_squares = response.regress_on(model);
    let mut solution = response.regress_on(&instrumented);
    let of_exogenous = response.regress_on(&model[..endogenous.start]);
    let instruments = first_stages.first().map_or(0, |first| first.estimate.rank() - of_exogenous.rank());
    let needed = least_squares.rank() - of_exogenous.rank();
    if needed == 0 {
        return Err(Error::data("the other terms span the endogenous ones, so there is nothing to instrument"));
    }
    if solution.rank() < least_squares.rank() {
        let terms = some_of(&labels[endogenous], 4);
        return Err(Error::data(format!(
            "{terms} cannot be told apart by {} beyond the other terms",
            counted(instruments, "instrument")
        ))
        .help(format!(
            "{} at least as many instruments, each of which moves it in its own way",
            match needed {
                1 => "an endogenous column needs".to_owned(),
                _ => format!("{needed} endogenous columns need"),
            }
        )));
    }
    let mut residual = Vec::from_fn(with_response.len(), |column| -solution.coefficients.get(column).unwrap_or(&0.0));
    residual[columns.len()] = 1.0;
    let residuals = Column::sum(&with_response, &residual);
    solution.residual_squares = if least_squares.residual_squares == 0.0 { 0.0 } else { residuals.squares() };

    let with_stand_ins = response.regress_on(&[model, &instrumented[endogenous.clone()]].concat());
    let added = with_stand_ins.rank() - least_squares.rank();
    let constant = sample.matrix.constant.as_ref().map(|ones| least_squares.coordinates_of(ones));
    let total_squares = least_squares.explained_squares(constant.as_ref()) + least_squares.residual_squares;
    let stage = Stage { matrix, basis: solution.basis.through(&stand_ins), residual, first_stages, total_squares };
    let estimate = Estimate::from_solution(sample, joint.weighting.clone(), joint.projection.clone(), solution);

    let df_den = estimate.df_resid().saturating_sub(added) as f64;
    let gain = (least_squares.residual_squares - with_stand_ins.residual_squares) / added as f64;
    let wu_hausman = FTest::new(gain / (with_stand_ins.residual_squares / df_den), added, df_den);
    let explained_share = residuals.regress_on(&exogenous).explained_squares(None) / estimate.solution.residual_squares;
    let statistic = estimate.observations() as f64 * explained_share;
    let df = instruments - needed;
    let sargan = (df > 0).then(|| ChiSquaredTest::new(statistic, df));
    let figures = Some(Figures::Instruments(InstrumentFigures { wu_hausman, sargan }));
    Ok(Estimate { model: Model::Iv, stage: Some(stage), figures, ..estimate })
}
