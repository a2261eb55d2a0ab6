//! Comparing 64 bytes at once: for any processor, and in x86 vector instructions.

pub trait Lanes: Copy {
    /// A bit for each byte of `block` that equals `byte`.
    fn matches(self, block: &[u8; 64], byte: u8) -> u64;

    /// Writes `base` plus the place of each bit of `mask` to the start of `out`, and anything after them.
    #[inline(always)]
    fn places(self, mut mask: u64, base: u32, out: &mut [u32; 64]) {
        // Writing in eights, past the true count, is cheaper than a branch for each bit.
        for group in out.as_chunks_mut::<8>().0 {
            for place in group {
                *place = base + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            if mask == 0 {
                break;
            }
        }
    }
}

/// Runs a block with `$lanes` bound to the best [`Lanes`] for this processor.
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
        $lanes.vectorize($crate::source::csv::lanes::once(#[inline(always)] || $body))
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
        const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
        block.as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (index, word)| {
            let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
            let zeros = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
            // The product gathers the top bit of each byte into the top byte.
            mask | ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
        })
    }
}

#[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
mod x86 {
    use bytemuck::pod_read_unaligned;

    use super::Lanes;

    impl Lanes for pulp::x86::V3 {
        #[inline(always)]
        fn matches(self, block: &[u8; 64], byte: u8) -> u64 {
            let [low, high] = pod_read_unaligned(block);
            let wanted = self.avx._mm256_set1_epi8(byte as i8);
            let low = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(low, wanted)) as u32;
            let high = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(high, wanted)) as u32;
            u64::from(low) | u64::from(high) << 32
        }
    }

    impl Lanes for pulp::x86::V4 {
        #[inline(always)]
        fn matches(self, block: &[u8; 64], byte: u8) -> u64 {
            self.avx512bw._mm512_cmpeq_epi8_mask(pod_read_unaligned(block), self.avx512f._mm512_set1_epi8(byte as i8))
        }

        #[inline(always)]
        fn places(self, mask: u64, base: u32, out: &mut [u32; 64]) {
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
        fn every_instruction_set_finds_the_same_bytes(block in prop::collection::vec(prop_oneof![Just(b','), Just(b'-'), any::<u8>()], 64)) {
            let block = block.first_chunk().unwrap();
            let expected = block.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(byte == b','));
            let (mut found, places): (_, Vec<u32>) = ([0; 64], (0..64).filter(|bit| expected >> bit & 1 == 1).map(|bit| bit + 7).collect());
            with_lanes!(|lanes| lanes.places(expected, 7, &mut found));
            prop_assert_eq!(&found[..places.len()], places);
            prop_assert_eq!(().matches(block, b','), expected);
            prop_assert_eq!(with_lanes!(|lanes| lanes.matches(block, b',')), expected);
            #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
            prop_assert!(pulp::x86::V3::try_new().is_none_or(|lanes| lanes.matches(block, b',') == expected));
        }
    }
}
