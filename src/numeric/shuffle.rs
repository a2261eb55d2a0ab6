//! A fixed random order of some places, of which any one can be found without storing the others.

/// Odd, with well-mixed bits: they are those of SplitMix64, and the golden ratio.
const MULTIPLIERS: [u64; 3] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb, 0x9e37_79b9_7f4a_7c15];

/// A permutation of 0..length.
pub struct Shuffle {
    length: u64,
    bits: u32,
}

impl Shuffle {
    pub fn new(length: usize) -> Self {
        Self { length: length as u64, bits: length.next_power_of_two().ilog2().max(2) }
    }

    /// Each step is one-to-one on numbers of so many bits, and repeating it must come back within the length.
    fn place_of(&self, place: usize) -> u64 {
        let mask = u64::MAX >> (u64::BITS - self.bits);
        let mut number = place as u64;
        loop {
            for multiplier in MULTIPLIERS {
                number = number.wrapping_mul(multiplier).wrapping_add(multiplier >> 32) & mask;
                number ^= number >> (self.bits / 2);
            }
            if number < self.length {
                return number;
            }
        }
    }

    /// Which of so many `parts` the `place` is dealt to. Their sizes differ by at most one.
    pub fn part_of(&self, place: usize, parts: usize) -> u32 {
        (self.place_of(place) % parts as u64) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_comes_once_and_neighbours_part_by_chance() {
        for length in [1, 2, 7, 1000, 4097] {
            let shuffle = Shuffle::new(length);
            let mut places = Vec::from_fn(length, |place| shuffle.place_of(place));
            places.sort_unstable();
            assert!(places.into_iter().eq(0..length as u64));
        }
        let shuffle = Shuffle::new(100_000);
        for apart in [1, 2, 10, 1024] {
            let together =
                (apart..100_000).filter(|&place| shuffle.part_of(place, 10) == shuffle.part_of(place - apart, 10));
            assert!((9500..10_500).contains(&together.count()), "{apart}");
        }
    }
}
