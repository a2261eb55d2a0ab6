//! The two inner steps of reading, once for any processor and once in x86 vector instructions.

/// A cell is read from the bytes that end where it ends.
pub const WINDOW: usize = 33;

pub trait Lanes: Copy {
    /// A bit for each byte of `block` that equals `byte`.
    fn matches(self, block: &[u8; 64], byte: u8) -> u64;

    /// If the last `length` bytes of `window` are digits with at most one `mark`, and the digits make a
    /// number under 10¹⁹: that number, and how many digits follow the mark. `length` is from 1 to 31.
    fn decimal(self, window: &[u8; WINDOW], length: usize, mark: u8) -> Option<(u64, u32)>;
}

/// Runs a block with `$lanes` bound to the best [`Lanes`] for this processor.
macro_rules! with_lanes_macro {
    (|$lanes:ident| $body:expr) => {{
        #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
        let result = match pulp::x86::V3::try_new() {
            Some($lanes) => $lanes.vectorize(
                #[inline(always)]
                || $body,
            ),
            None => {
                let $lanes = ();
                $body
            }
        };
        #[cfg(not(all(target_arch = "x86_64", not(feature = "portable"))))]
        let result = {
            let $lanes = ();
            $body
        };
        result
    }};
}
pub(crate) use with_lanes_macro as with_lanes;

/// The portable path.
impl Lanes for () {
    #[inline(always)]
    fn matches(self, block: &[u8; 64], byte: u8) -> u64 {
        const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
        block.as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (index, word)| {
            let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
            let zeros = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
            // The product gathers the top bit of each byte into the top byte.
            mask | ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
        })
    }

    #[inline(always)]
    fn decimal(self, window: &[u8; WINDOW], length: usize, mark: u8) -> Option<(u64, u32)> {
        let (mut digits, mut places) = (0, None);
        for (index, &byte) in window[WINDOW - length..].iter().enumerate() {
            match byte {
                b'0'..=b'9' if digits < 10_u64.pow(18) => digits = digits * 10 + u64::from(byte - b'0'),
                _ if byte == mark && places.is_none() && length > 1 => places = Some(length - 1 - index),
                _ => return None,
            }
        }
        Some((digits, places.unwrap_or(0) as u32))
    }
}

#[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
mod x86 {
    use std::arch::x86_64::__m256i;

    use bytemuck::pod_read_unaligned;

    use super::{Lanes, WINDOW};

    /// A vector whose last `count` bytes are set.
    #[inline(always)]
    fn last(count: usize) -> __m256i {
        static HALVES: [[u8; 32]; 3] = [[0; 32], [0xff; 32], [0xff; 32]];
        pod_read_unaligned(&HALVES.as_flattened()[count & 63..][..32])
    }

    impl Lanes for pulp::x86::V3 {
        #[inline(always)]
        fn matches(self, block: &[u8; 64], byte: u8) -> u64 {
            let [low, high]: [__m256i; 2] = pod_read_unaligned(block);
            let wanted = self.avx._mm256_set1_epi8(byte as i8);
            let low = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(low, wanted)) as u32;
            let high = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(high, wanted)) as u32;
            u64::from(low) | u64::from(high) << 32
        }

        #[inline(always)]
        fn decimal(self, window: &[u8; WINDOW], length: usize, mark: u8) -> Option<(u64, u32)> {
            let (avx, avx2) = (self.avx, self.avx2);
            let (text, shifted): (__m256i, __m256i) =
                (pod_read_unaligned(&window[1..]), pod_read_unaligned(&window[..32]));
            let in_cell = !(u32::MAX >> length);
            let marks = avx2._mm256_movemask_epi8(avx2._mm256_cmpeq_epi8(text, avx._mm256_set1_epi8(mark as i8)))
                as u32
                & in_cell;
            let after_mark = marks.leading_zeros();
            let count = length - usize::from(marks != 0);
            // The digits before the mark move up one place, over it. A second mark then fails as a non-digit.
            let closed = avx2._mm256_blendv_epi8(shifted, text, last(after_mark as usize));
            let digits =
                avx2._mm256_and_si256(avx2._mm256_sub_epi8(closed, avx._mm256_set1_epi8(b'0' as i8)), last(count));
            let others = avx2._mm256_movemask_epi8(avx2._mm256_adds_epu8(digits, avx._mm256_set1_epi8(0x76)));
            let twos = avx2._mm256_maddubs_epi16(digits, avx._mm256_set1_epi16(0x010a));
            let fours = avx2._mm256_madd_epi16(twos, avx._mm256_set1_epi32(0x0001_0064));
            let eights =
                avx2._mm256_madd_epi16(avx2._mm256_packus_epi32(fours, fours), avx._mm256_set1_epi32(0x0001_2710));
            let [high, _, low, _]: [u64; 4] = bytemuck::cast(eights);
            let (beyond, top) = (high as u32, high >> 32);
            let number =
                top.wrapping_mul(10_u64.pow(16)).wrapping_add(u64::from(low as u32) * 10_u64.pow(8) + (low >> 32));
            (others as u32 | beyond == 0 && top < 1000 && count > 0).then_some((number, after_mark % 32))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(5000))]
        #[test]
        fn vector_steps_equal_the_portable_ones(before in "[0-9.,-]{64}", cell in r"0{0,12}[0-9]{0,10}[.,/:]?[0-9]{1,8}|[0-9.]{1,31}") {
            let text = before + &cell;
            let (block, window) = (text.as_bytes().last_chunk().unwrap(), text.as_bytes().last_chunk().unwrap());
            let expected = block.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(byte == b','));
            prop_assert_eq!(().matches(block, b','), expected);
            prop_assert_eq!(with_lanes!(|lanes| lanes.matches(block, b',')), expected);
            prop_assert_eq!(with_lanes!(|lanes| lanes.decimal(window, cell.len(), b'.')), ().decimal(window, cell.len(), b'.'));
        }
    }
}
