//! One least-squares solution from one pass over a table, or from two where doubles are not enough.

use std::ops::Range;

use crate::diagnostic::{Error, Result};
use crate::numeric::{Block, Bordered, DoubleDouble, Gram, Layout, Scalar, Solution, vector};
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
    let mut magnifications = layout.magnifications.clone();
    magnifications.resize(layout.columns(), 1.0);
    magnifications.push(response_magnification);
    solve(table, layout, &magnifications, &fill)
}

fn solve<Scratch: Default + Send>(
    table: &Table,
    layout: &Layout,
    magnifications: &[f64],
    fill: Fill<Scratch>,
) -> Result<Solution> {
    let width = layout.columns() + 1;
    if table.rows() * width * width > ALWAYS_PRECISE {
        let gram = cross_product::<f64, _>(table, layout, fill)?;
        if let Some(solution) = Solution::quick(&gram, magnifications) {
            return Ok(solution);
        }
    }
    let gram = cross_product::<DoubleDouble, _>(table, layout, fill)?;
    let solution = Solution::precise(&gram, magnifications);
    // Squares that underflow would pass for a column of zeros.
    if solution.squares.contains(&0.0) && has_vanishing_column(fill(&mut Scratch::default(), &table.spot_sample()?)) {
        return Err(too_extreme());
    }
    Ok(solution)
}

fn cross_product<T: Scalar, Scratch: Default + Send>(
    table: &Table,
    layout: &Layout,
    fill: Fill<Scratch>,
) -> Result<Bordered<T>> {
    let add = |gram: &mut Gram<T>, scratch: &mut Scratch, batch: &Batch| {
        gram.add(fill(scratch, batch));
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
