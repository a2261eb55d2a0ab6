//! One least-squares solution from one pass over a table, or from two where doubles are not enough.

use std::ops::Range;

use crate::diagnostic::{Error, Result};
use crate::numeric::{Block, Bordered, DoubleDouble, Gram, Layout, Rounding, Scalar, Solution, vector};
use crate::table::{Batch, Pass, Table};

/// Below this many products, extra precision costs nothing that anyone could notice.
const ALWAYS_PRECISE: usize = 50_000;
/// A sum of squares within these keeps all the digits of a double-double, and can still be added to.
const SAFE_SQUARES: Range<f64> = 1e-270..1e290;

/// Makes a block of the columns, and then the response, within a thread's buffers.
type Fill<'a, Scratch> = &'a (dyn for<'s> Fn(&'s mut Scratch, &Batch) -> &'s Block + Sync);

/// Regresses the last column of the blocks that `fill` makes on their others, which are laid out as `layout` says.
///
/// `response_magnification` is as those of the layout, for the response. It is an error if a column is too
/// large or too small to be squared.
pub fn least_squares<Scratch: Default + Send>(
    table: &Table,
    layout: &Layout,
    response_magnification: f64,
    fill: impl for<'s> Fn(&'s mut Scratch, &Batch) -> &'s Block + Sync,
) -> Result<Solution> {
    least_squares_within(table, layout, &Rounding::of(layout, response_magnification), &fill)
}

/// The same for columns with that `rounding`.
pub fn least_squares_within<Scratch: Default + Send>(
    table: &Table,
    layout: &Layout,
    rounding: &Rounding,
    fill: Fill<Scratch>,
) -> Result<Solution> {
    if tries_doubles(table.rows(), layout) {
        let gram = cross_product::<f64, _>(table, layout, fill)?;
        if let Some(solution) = Solution::quick(&gram, rounding) {
            return Ok(solution);
        }
    }
    let gram = cross_product::<DoubleDouble, _>(table, layout, fill)?;
    let solution = Solution::precise(&gram, rounding);
    // Squares that underflow would pass for a column of zeros.
    if solution.squares.contains(&0.0) && has_vanishing_column(fill(&mut Scratch::default(), &table.spot_sample()?)) {
        return Err(too_extreme());
    }
    Ok(solution)
}

fn tries_doubles(rows: usize, layout: &Layout) -> bool {
    let width = layout.columns() + 1;
    rows * width * width > ALWAYS_PRECISE
}

fn cross_product<T: Scalar, Scratch: Default + Send>(
    table: &Table,
    layout: &Layout,
    fill: Fill<Scratch>,
) -> Result<Bordered<T>> {
    let add = |gram: &mut Gram<T>, scratch: &mut Scratch, batch: &Batch| {
        gram.add_repeated(fill(scratch, batch), batch.frequencies());
        Ok(())
    };
    let pass = Pass::named("fitting").accumulating(layout.gram_size());
    let gram = table.reduce(pass, || Gram::new(layout, 1), add, Gram::merge)?.assemble(layout);
    let is_safe = gram.squares().map(Scalar::rounded).all(|squares| squares == 0.0 || SAFE_SQUARES.contains(&squares));
    if is_safe { Ok(gram) } else { Err(too_extreme()) }
}

fn has_vanishing_column(block: &Block) -> bool {
    let mut columns = (0..block.dense.count()).map(|index| block.dense.column(index));
    columns.any(|column| vector::any(column, |value| value != 0.0) && vector::dot(column, column) == 0.0)
}

fn too_extreme() -> Error {
    Error::data(
        "a term, the response or a weight is too large or too small to be squared: beyond about 1e140 or 1e-135",
    )
    .help("change its units, as in I(x / 1e100)")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::{Frame, Question};
    use crate::testing::assert_close;

    #[test]
    fn the_command_line_tests_reach_both_solvers() {
        let rows = include_str!("../../testdata/panel.csv").lines().count() - 1;
        let cases = include_str!("../../testdata/reference.jsonl").lines();
        let most_copies = cases.map(|case| case.matches("panel.csv").count()).max().unwrap();
        assert!(!tries_doubles(rows, &Layout::dense(3)));
        assert!(tries_doubles(most_copies * rows, &Layout::dense(2)));
    }

    #[test]
    fn both_precisions_give_the_means_of_two_groups() {
        let sample = Question::of("y ~ 0 + g").on(&[("y", "1 3 2 6"), ("g", "a a b b")]);
        let fill: Fill<Frame> = &|frame, batch| {
            sample.matrix.fill(batch, frame, 1);
            sample.response.fill(batch, frame.block.response_mut());
            &frame.block
        };
        let quick =
            Solution::quick(&cross_product(&sample.table, sample.layout(), fill).unwrap(), &Rounding::default())
                .unwrap();
        let precise =
            Solution::precise(&cross_product(&sample.table, sample.layout(), fill).unwrap(), &Rounding::default());
        for solution in [quick, precise] {
            assert_close(&solution.coefficients, &[2.0, 4.0]);
            assert_close(&[solution.residual_squares], &[2.0 + 8.0]);
        }
    }
}
