//! Loops over slices, compiled once for each instruction set and chosen at run time.
//! Sums keep a fixed number of lanes, so every instruction set adds in the same order.

/// How many running sums a loop keeps, whatever the width of the registers.
pub const LANES: usize = 16;

/// Runs a block with the widest vector instructions that this processor has. With `move`, what it
/// captures can stay in registers, where the compiler would otherwise reload it after every store.
macro_rules! vectorized {
    (move $body:expr) => {
        $crate::numeric::vector::dispatch(
            #[inline(always)]
            move || $body,
        )
    };
    ($body:expr) => {
        $crate::numeric::vector::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;

/// What `vectorized!` calls. Only what is inlined into `body` gets the wider instructions.
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    dispatch_simd(body)
}

/// The same for a kernel that uses pulp's vector types.
#[inline(always)]
pub fn dispatch_simd<Kernel: pulp::WithSimd>(kernel: Kernel) -> Kernel::Output {
    if cfg!(feature = "portable") { kernel.with_simd(pulp::Scalar) } else { pulp::Arch::new().dispatch(kernel) }
}

/// Σ term(aᵢ, bᵢ)
#[inline(always)]
pub fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<LANES>(), b[..a.len()].as_chunks::<LANES>());
    let rest: f64 = a_rest.iter().zip(b_rest).fold(0.0, |sum, (&a, &b)| sum + term(a, b));
    if a_lanes.is_empty() {
        return rest;
    }
    let sums = vectorized!({
        let mut sums = [0.0; LANES];
        for (a, b) in a_lanes.iter().zip(b_lanes) {
            for lane in 0..LANES {
                sums[lane] += term(a[lane], b[lane]);
            }
        }
        sums
    });
    sums.iter().sum::<f64>() + rest
}

/// Σ aᵢbᵢ over the length of `a`. It panics if `b` is shorter.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// Σ term(valueᵢ)
#[inline(always)]
pub fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    sum_pairs(values, values, |value, _| term(value))
}

/// targetᵢ = change(targetᵢ)
#[inline(always)]
pub fn map(target: &mut [f64], change: impl Fn(f64) -> f64) {
    vectorized!(move for value in target {
        *value = change(*value);
    })
}

/// targetᵢ = change(targetᵢ, otherᵢ)
#[inline(always)]
pub fn combine(target: &mut [f64], other: &[f64], change: impl Fn(f64, f64) -> f64) {
    vectorized!(move for (value, &other) in target.iter_mut().zip(other) {
        *value = change(*value, other);
    })
}

/// target += factor · other
pub fn add_scaled(target: &mut [f64], factor: f64, other: &[f64]) {
    combine(target, other, move |value, other| factor.mul_add(other, value));
}

/// The same for each of `terms` in turn, in one pass over `target`.
pub fn add_scaled_each(target: &mut [f64], terms: [(f64, &[f64]); 4]) {
    vectorized!(move {
        let terms = terms.map(|(factor, other)| (factor, &other[..target.len()]));
        for (row, value) in target.iter_mut().enumerate() {
            *value = terms.iter().fold(*value, |sum, (factor, other)| factor.mul_add(other[row], sum));
        }
    })
}

/// targetᵢ *= otherᵢ
pub fn multiply(target: &mut [f64], other: &[f64]) {
    combine(target, other, |value, other| value * other);
}

/// Whether `test` holds anywhere. It looks at every value, which is faster than stopping early.
#[inline(always)]
pub fn any(values: &[f64], test: impl Fn(f64) -> bool) -> bool {
    vectorized!(move values.iter().fold(false, |found, &value| found | test(value)))
}

/// The places from the first of `values` that is not zero to the last.
pub fn span(values: &[f64]) -> std::ops::Range<usize> {
    let end = values.iter().rposition(|&value| value != 0.0).map_or(0, |last| last + 1);
    values.iter().position(|&value| value != 0.0).unwrap_or(end)..end
}

/// Σ ln(valueᵢ) for positive normal numbers, with one logarithm for many values.
pub fn sum_of_logs(values: &[f64]) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    let of_run = |run: &[f64]| {
        let (lanes, rest) = run.as_chunks::<LANES>();
        let (mut products, mut exponents) = ([1.0; LANES], [0; LANES]);
        vectorized!(for values in lanes {
            for lane in 0..LANES {
                products[lane] *= f64::from_bits(values[lane].to_bits() & FRACTION | 1_f64.to_bits());
                exponents[lane] += (values[lane].to_bits() >> 52) as i64 - 1023;
            }
        });
        let whole =
            exponents.iter().sum::<i64>() as f64 * std::f64::consts::LN_2 + products.iter().product::<f64>().ln();
        whole + rest.iter().map(|value| value.ln()).sum::<f64>()
    };
    // Each fraction is under 2, so this many cannot overflow.
    values.chunks(512).map(of_run).sum()
}

/// A number in (0, 1] that depends on nothing but `seed`.
#[inline(always)]
pub fn uniform(seed: f64) -> f64 {
    let mixed = (seed.to_bits() ^ seed.to_bits() >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    2.0 - f64::from_bits((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 12 | 1_f64.to_bits())
}

/// Adding this to a number below 2⁵¹ rounds it to an integer and leaves that integer in the low bits.
pub const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// The same for a whole number from 0 up to this.
pub const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// What the double nearest to ln 2 leaves of it.
const LN_2_LOW: f64 = 2.319_046_813_846_299_6e-17;

/// Σ cₖxᵏ by Estrin's scheme, whose steps do not each wait for the last as Horner's do.
#[inline(always)]
fn polynomial(c: &[f64; 12], x: f64) -> f64 {
    let square = x * x;
    let cubic = |k: usize| c[k + 3].mul_add(x, c[k + 2]).mul_add(square, c[k + 1].mul_add(x, c[k]));
    let fourth = square * square;
    cubic(8).mul_add(fourth, cubic(4)).mul_add(fourth, cubic(0))
}

/// eˣ to within two units in the last place, without branches so that loops over it vectorise.
/// Beyond ±708 it saturates.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // From the square on.
    const TAYLOR: [f64; 12] = {
        let (mut terms, mut k) = ([0.5; 12], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / (k + 2) as f64;
            k += 1;
        }
        terms
    };
    let x = x.clamp(-708.0, 708.0);
    let rounded = x.mul_add(std::f64::consts::LOG2_E, ROUNDER);
    let twos = rounded - ROUNDER;
    let rest = twos.mul_add(-LN_2_LOW, twos.mul_add(-std::f64::consts::LN_2, x));
    let series = polynomial(&TAYLOR, rest).mul_add(rest, 1.0).mul_add(rest, 1.0);
    series * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// Replaces each value with its natural logarithm.
pub fn ln(values: &mut [f64]) {
    vectorized!(move for value in values {
        *value = log(*value);
    });
}

/// The natural logarithm to within a unit in the last place, without branches so that loops over it vectorise.
#[inline(always)]
pub fn log(value: f64) -> f64 {
    // ln 2 in two parts, the first short enough that its product with an exponent is exact.
    const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0xfff);
    const LN_2_REST: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + LN_2_LOW;
    const SERIES: [f64; 12] = {
        let (mut terms, mut k) = ([0.0; 12], 0);
        while k < terms.len() {
            terms[k] = 2.0 / (2 * k + 3) as f64;
            k += 1;
        }
        terms
    };
    // value = 2ᵉ(1 + f) with 1 + f within a factor √2 of 1, and ln(1 + f) = 2·atanh(s) for s = f/(2 + f).
    let (normal, bias) =
        if value < f64::MIN_POSITIVE { (value * (1_u64 << 60) as f64, 1083.0) } else { (value, 1023.0) };
    let biased = normal.to_bits().wrapping_add(1_f64.to_bits() - std::f64::consts::FRAC_1_SQRT_2.to_bits()) >> 52;
    let twos = f64::from_bits(ROUNDER.to_bits() + biased) - ROUNDER - bias;
    let f = f64::from_bits(normal.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52)) - 1.0;
    let (s, half_square) = (f / (2.0 + f), 0.5 * f * f);
    let series = polynomial(&SERIES, s * s);
    let log =
        twos.mul_add(LN_2_HIGH, f - (half_square - s.mul_add(series.mul_add(s * s, half_square), twos * LN_2_REST)));
    let beyond = if value == 0.0 {
        f64::NEG_INFINITY
    } else if value > 0.0 {
        f64::INFINITY
    } else {
        f64::NAN
    };
    if (value > 0.0) & (value < f64::INFINITY) { log } else { beyond }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ln_agrees_with_the_standard_library() {
        let spread = (-7000..7000).flat_map(|step| {
            [(f64::from(step) * 0.1003).exp(), 1.0 + f64::from(step) * 1e-4, 1.0 + f64::from(step) * 1e-13]
        });
        for values in [spread.collect(), vec![1.0, 0.0, 5e-324, 3.0, f64::INFINITY]] {
            let mut logs = values.clone();
            super::ln(&mut logs);
            assert!(values.iter().zip(logs).all(|(value, log)| log.to_bits().abs_diff(value.ln().to_bits()) <= 1));
        }
    }

    #[test]
    fn a_sum_of_logs_equals_the_plain_one() {
        let values: Vec<_> = (1..1500).map(|i| 1.9999 * f64::from(i).powi(i % 40 - 20)).collect();
        assert!((super::sum_of_logs(&values) - values.iter().map(|value| value.ln()).sum::<f64>()).abs() < 1e-9);
    }

    #[test]
    fn exp_agrees_with_the_standard_library() {
        for step in -7000..7000 {
            let x = f64::from(step) * 0.1003;
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 5e-16, "{x}");
        }
        assert!(super::exp(f64::NAN).is_nan());
    }
}
