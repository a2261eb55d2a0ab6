//! What unit tests share.

/// Property tests run the same cases every time.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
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
