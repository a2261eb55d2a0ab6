//! What unit tests share.

use faer::Mat;
use proptest::strategy::Strategy;

/// Property tests run the same cases every time.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// A matrix of which anything from no entry to nearly all are zero.
pub fn sparse_matrix(rows: usize, columns: usize) -> impl Strategy<Value = Mat<f64>> {
    let draws = proptest::collection::vec((0.0..1.0, -1.0..1.0), rows * columns);
    (draws, 0.1..1.0_f64).prop_map(move |(draws, density)| {
        Mat::from_fn(rows, columns, |row, column| {
            let (chance, entry) = draws[row * columns + column];
            if chance < density * density { entry } else { 0.0 }
        })
    })
}

/// Asserts that the figures agree to 12 digits, or to 12 places where they are under 1.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64]) {
    let is_close = |(actual, expected): (&f64, &f64)| (actual - expected).abs() <= 1e-12 * expected.abs().max(1.0);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?} is not {expected:?}"
    );
}
