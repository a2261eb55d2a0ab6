//! Work on many bytes at once: for any processor, and in x86 vector instructions.

/// Where in 16 bytes each digit of a number stands, from its sixteenth to its units. The sixteenth is never written.
/// Those that are written stand side by side, but for a gap of one byte at most.
pub type Pick = [u8; 16];
/// The bytes that were picked, each with the bits of `'0'` flipped, so that a digit is its value.
pub type Digits = [u8; 16];
/// In a [`Pick`], a zero that is not written.
pub const NO_DIGIT: u8 = 0x80;

pub trait Lanes: Copy {
    /// A bit for each byte of `block` that equals `byte`.
    fn matches(self, block: &[u8; 64], byte: u8) -> u64;

    /// The same for 32 bytes.
    fn half_matches(self, half: &[u8; 32], byte: u8) -> u32;

    /// The bytes of `text` that `pick` names.
    fn pick(self, text: &[u8; 16], pick: &Pick) -> Digits;

    /// The whole number that each spells, or NaN if it has anything but digits.
    fn numbers(self, digits: &[Digits; 4]) -> [f64; 4];

    /// Writes `base` plus the place of each bit of `mask` to the start of `out`, and anything after them.
    /// Masks seldom have more than `usual` bits.
    #[inline(always)]
    fn places(self, mut mask: u64, base: u32, usual: u32, out: &mut [u32; 64]) {
        // Writing past the true count is cheaper than a branch that cannot be foreseen.
        let count = mask.count_ones().max(usual);
        for (group, groups) in out.as_chunks_mut::<4>().0.iter_mut().zip(1..) {
            for place in group {
                *place = base + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            if 4 * groups >= count {
                break;
            }
        }
    }
}

/// Runs a block with `$lanes` bound to the best [`Lanes`] for this processor. The block takes what it uses by value,
/// so that it can stay in registers.
macro_rules! with_lanes {
    (|$lanes:ident| $body:expr) => {
        match pulp::Arch::new() {
            #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
            pulp::Arch::V4($lanes) => with_lanes!(@inlined $lanes, $body),
            #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
            pulp::Arch::V3($lanes) => with_lanes!(@inlined $lanes, $body),
            _ => {
                let $lanes = ();
                $body
            }
        }
    };
    (@inlined $lanes:ident, $body:expr) => {
        $lanes.vectorize($crate::source::lanes::once(#[inline(always)] move || $body))
    };
}
pub(super) use with_lanes;

/// A closure that is not known to be called only once gets a wrapper, which lacks the vector instructions.
#[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
pub(super) fn once<R, F: FnOnce() -> R>(body: F) -> F {
    body
}

/// The portable path.
impl Lanes for () {
    #[inline(always)]
    fn matches(self, block: &[u8; 64], byte: u8) -> u64 {
        matches_by_word(block, byte)
    }

    #[inline(always)]
    fn half_matches(self, half: &[u8; 32], byte: u8) -> u32 {
        matches_by_word(half, byte) as u32
    }

    #[inline(always)]
    fn pick(self, text: &[u8; 16], pick: &Pick) -> Digits {
        const PLACES: u128 = 0x0f0e_0d0c_0b0a_0908_0706_0504_0302_0100;
        const LOW_BITS: u128 = u128::MAX / 0xff;
        let shift = 15 - pick[15] % 16;
        let aligned = (u128::from_le_bytes(*text) ^ u128::from_le_bytes([b'0'; 16])) << (8 * shift);
        let pick = u128::from_le_bytes(*pick);
        // A digit before the gap is one byte further from its place, which shows in the lowest bit.
        let before_gap = ((pick ^ PLACES ^ u128::from_le_bytes([shift; 16])) & LOW_BITS) * 0xff;
        let unwritten = (pick >> 7 & LOW_BITS) * 0xff;
        ((aligned & !before_gap | aligned << 8 & before_gap) & !unwritten).to_le_bytes()
    }

    #[inline(always)]
    fn numbers(self, digits: &[Digits; 4]) -> [f64; 4] {
        let words: [[u64; 2]; 4] = bytemuck::cast(*digits);
        words.map(|[leading, last]| eight_digits(leading.to_le()) * 1e8 + eight_digits(last.to_le()))
    }
}

#[inline(always)]
fn matches_by_word(bytes: &[u8], byte: u8) -> u64 {
    const LOW_BITS: u64 = each_byte(0x7f);
    bytes.as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (index, word)| {
        let differences = u64::from_le_bytes(*word) ^ each_byte(byte);
        let zeros = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        // The product gathers the top bit of each byte into the top byte.
        mask | ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
    })
}

/// NaN unless all are digits.
#[inline(always)]
fn eight_digits(ones: u64) -> f64 {
    let are_digits = (ones.wrapping_add(each_byte(0x76)) | ones) & each_byte(0x80) == 0;
    let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let number = (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32;
    if are_digits { number.into() } else { f64::NAN }
}

const fn each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

#[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
mod x86 {
    use std::arch::x86_64::__m256i;

    use bytemuck::{cast, pod_read_unaligned};
    use pulp::x86::V3;

    use super::{Digits, Lanes, Pick};
    use crate::numeric::vector::TWO_TO_52;

    impl Lanes for V3 {
        #[inline(always)]
        fn matches(self, block: &[u8; 64], byte: u8) -> u64 {
            let halves = block.as_chunks().0;
            u64::from(self.half_matches(&halves[0], byte)) | u64::from(self.half_matches(&halves[1], byte)) << 32
        }

        #[inline(always)]
        fn half_matches(self, half: &[u8; 32], byte: u8) -> u32 {
            let equal = self.avx2._mm256_cmpeq_epi8(pod_read_unaligned(half), cast([byte; 32]));
            self.avx2._mm256_movemask_epi8(equal) as u32
        }

        #[inline(always)]
        fn pick(self, text: &[u8; 16], pick: &Pick) -> Digits {
            let ones = self.sse2._mm_xor_si128(cast(*text), cast([b'0'; 16]));
            cast(self.ssse3._mm_shuffle_epi8(ones, cast(*pick)))
        }

        #[inline(always)]
        fn numbers(self, digits: &[Digits; 4]) -> [f64; 4] {
            let Self { avx, avx2, .. } = self;
            // Packing interleaves two vectors by halves, which puts the four in order again.
            let (even_fours, even_wrong) = fours(self, &digits[0], &digits[2]);
            let (odd_fours, odd_wrong) = fours(self, &digits[1], &digits[3]);
            let fours = avx2._mm256_packus_epi32(even_fours, odd_fours);
            let eights = avx2._mm256_madd_epi16(fours, cast([[10_000_i16, 1]; 8]));
            let leading = avx2._mm256_mul_epu32(eights, cast([100_000_000_u64; 4]));
            let wholes = avx2._mm256_add_epi64(leading, avx2._mm256_srli_epi64::<32>(eights));
            let shifted = avx._mm256_or_pd(cast(wholes), cast([TWO_TO_52; 4]));
            let numbers = avx._mm256_sub_pd(shifted, cast([TWO_TO_52; 4]));
            let wrong = avx2._mm256_packs_epi16(even_wrong, odd_wrong);
            let are_digits = avx2._mm256_cmpeq_epi64(wrong, cast([0_u64; 4]));
            cast(avx._mm256_blendv_pd(cast([f64::NAN; 4]), numbers, cast(are_digits)))
        }
    }

    /// The digits of two numbers in groups of four, and something other than zero for each byte that is no digit.
    #[inline(always)]
    fn fours(V3 { avx, avx2, .. }: V3, low: &Digits, high: &Digits) -> (__m256i, __m256i) {
        let ones = avx._mm256_set_m128i(cast(*high), cast(*low));
        let twos = avx2._mm256_maddubs_epi16(ones, cast([[10_u8, 1]; 16]));
        let fours = avx2._mm256_madd_epi16(twos, cast([[100_i16, 1]; 8]));
        (fours, avx2._mm256_subs_epu8(ones, cast([9_u8; 32])))
    }

    impl Lanes for pulp::x86::V4 {
        #[inline(always)]
        fn matches(self, block: &[u8; 64], byte: u8) -> u64 {
            self.avx512bw._mm512_cmpeq_epi8_mask(pod_read_unaligned(block), self.avx512f._mm512_set1_epi8(byte as i8))
        }

        #[inline(always)]
        fn half_matches(self, half: &[u8; 32], byte: u8) -> u32 {
            V3::half_matches(*self, half, byte)
        }

        #[inline(always)]
        fn pick(self, text: &[u8; 16], pick: &Pick) -> Digits {
            V3::pick(*self, text, pick)
        }

        #[inline(always)]
        fn numbers(self, digits: &[Digits; 4]) -> [f64; 4] {
            V3::numbers(*self, digits)
        }

        #[inline(always)]
        fn places(self, mask: u64, base: u32, _: u32, out: &mut [u32; 64]) {
            let mut count = 0;
            for quarter in 0..4 {
                let of_quarter = (mask >> (16 * quarter)) as u16;
                let places: [u32; 16] = std::array::from_fn(|lane| base + 16 * quarter + lane as u32);
                let packed: [u32; 16] =
                    bytemuck::cast(self.avx512f._mm512_maskz_compress_epi32(of_quarter, bytemuck::cast(places)));
                out[count..count + 16].copy_from_slice(&packed);
                count += of_quarter.count_ones() as usize;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]
        #[test]
        fn every_instruction_set_finds_the_same_bytes(block in prop::collection::vec(prop_oneof![Just(b','), Just(b'-'), any::<u8>()], 64), usual in 0..70_u32) {
            let block = block.first_chunk().unwrap();
            let expected = block.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(byte == b','));
            let (mut found, places): (_, Vec<u32>) = ([0; 64], (0..64).filter(|bit| expected >> bit & 1 == 1).map(|bit| bit + 7).collect());
            let out = &mut found;
            with_lanes!(|lanes| lanes.places(expected, 7, usual, out));
            prop_assert_eq!(&found[..places.len()], places);
            prop_assert_eq!(().matches(block, b','), expected);
            prop_assert_eq!(with_lanes!(|lanes| lanes.matches(block, b',')), expected);
            #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
            prop_assert!(pulp::x86::V3::try_new().is_none_or(|lanes| lanes.matches(block, b',') == expected));
        }

        #[test]
        fn every_instruction_set_reads_the_same_digits(
            text in prop::array::uniform16(prop_oneof![30 => b'0'..=b'9', 1 => any::<u8>()]),
            shapes in prop::array::uniform4((0..16_u8, 0..16_u8, 0..16_u8)),
        ) {
            let picks = shapes.map(|(units, digits, after_gap)| {
                let place = |digit: u8| units.checked_sub(digit + u8::from(digit > after_gap)).filter(|_| digit < digits);
                std::array::from_fn(|lane| place(15 - lane as u8).unwrap_or(NO_DIGIT))
            });
            let spelled = |pick: &Pick| {
                let bytes = pick.map(|place| text.get(usize::from(place)).copied().unwrap_or(b'0'));
                if bytes.iter().all(u8::is_ascii_digit) { str::from_utf8(&bytes).unwrap().parse().unwrap() } else { f64::NAN }
            };
            let expected = format!("{:?}", picks.each_ref().map(spelled));
            let vector = with_lanes!(|lanes| lanes.numbers(&picks.map(|pick| lanes.pick(&text, &pick))));
            prop_assert_eq!(format!("{vector:?}"), expected.clone());
            prop_assert_eq!(format!("{:?}", ().numbers(&picks.map(|pick| ().pick(&text, &pick)))), expected);
        }
    }
}
