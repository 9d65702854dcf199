//! Random numbers that are the same on the host and on a device.

use std::f64::consts::{LN_2, PI, SQRT_2};

use crate::device_fn;
use crate::element::DeviceElt;

/// The constants of Philox 4x32: what each round multiplies by, and what it adds to the key.
const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];
const ROUNDS: usize = 10;

/// A generator that is cheap to make, so that each row can have its own: Philox 4x32-10, by Salmon and others
/// (2011). Every method gives the same bits on the host and on any device, unless the chain has `fast_math`. It is
/// not for cryptography.
///
/// ```
/// use device_elt::{Device, Random, device};
///
/// let device = Device::new()?;
/// let seed = 7;
/// let noise = device.indices(1000).map(device!(|row| Random::new(seed, row as u64).normal())).collect()?;
/// assert_eq!(noise.get(500)?, Random::new(seed, 500).normal());
/// # Ok::<(), device_elt::Error>(())
/// ```
///
/// It is an element, so an array can keep one for each row from step to step.
#[derive(DeviceElt, Clone, Debug, PartialEq, Eq)]
pub struct Random {
    seed: u64,
    stream: u64,
    /// The number of the next block of four words.
    block: u64,
    /// The words of the last block that are still to be given, the next one first.
    words: [u32; 3],
    word_count: u8,
}

#[device_fn]
impl Random {
    /// Each `seed` and `stream` give a sequence of 2^66 words that has nothing to do with any other. The seed is
    /// Philox's key, and the stream the high half of its counter.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, block: 0, words: [0; 3], word_count: 0 }
    }

    /// The next word.
    pub fn next_u32(&mut self) -> u32 {
        let [next, second, third, fourth] = if self.word_count == 0 {
            let [block, stream] = [halves(self.block), halves(self.stream)];
            self.block = self.block.wrapping_add(1);
            self.word_count = 4;
            philox([block[0], block[1], stream[0], stream[1]], halves(self.seed))
        } else {
            [self.words[0], self.words[1], self.words[2], 0]
        };
        self.words = [second, third, fourth];
        self.word_count = self.word_count.wrapping_sub(1);
        next
    }

    /// The next two words, the first as the low half.
    pub fn next_u64(&mut self) -> u64 {
        u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32
    }

    /// A multiple of 2^-24 in `0.0..1.0`, from one word.
    pub fn uniform(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 * const { 1.0 / (1u32 << 24) as f32 }
    }

    /// A multiple of 2^-53 in `0.0..1.0`, from two words.
    pub fn uniform_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 * const { 1.0 / (1u64 << 53) as f64 }
    }

    /// A sample of the standard normal distribution, from two words. It is within 5.8 of zero.
    pub fn normal(&mut self) -> f32 {
        normal_f32(1.0 - self.uniform(), self.uniform())
    }

    /// A sample of the standard normal distribution, from four words.
    pub fn normal_f64(&mut self) -> f64 {
        normal_f64(1.0 - self.uniform_f64(), self.uniform_f64())
    }
}

/// The low half, and then the high half.
#[device_fn]
fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

#[device_fn]
fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    // A `for` loop would be unrolled at each call, which makes a chain slow to translate.
    let mut round = 0;
    while round < ROUNDS {
        round += 1;
        let [first_low, first_high] = halves(MULTIPLIERS[0].wrapping_mul(counter[0].into()));
        let [second_low, second_high] = halves(MULTIPLIERS[1].wrapping_mul(counter[2].into()));
        counter =
            [second_high ^ counter[1] ^ key[0], second_low, first_high ^ counter[3] ^ key[1], first_low];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    counter
}

/// Box and Muller's transform of `radial` in `(0, 1]` and `angular` in `[0, 1)`. A GPU's logarithm and sine
/// are not the host's, so this sums their series, to as many terms as the type's precision can show.
macro_rules! normal {
    ($name:ident: $float:ident, $bits:ident, $terms:literal) => {
        #[device_fn]
        fn $name(radial: $float, angular: $float) -> $float {
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const ONE: $bits = (1.0 as $float).to_bits();
            const LEAST_FRACTION: $bits = ((SQRT_2 / 2.0) as $float).to_bits();

            // `radial` is `fraction * 2^-halvings`, with the fraction between 0.71 and 1.41.
            let halvings = (ONE >> FRACTION_BITS)
                .wrapping_sub(radial.to_bits().wrapping_add(ONE - LEAST_FRACTION) >> FRACTION_BITS);
            let fraction = $float::from_bits(radial.to_bits().wrapping_add(halvings << FRACTION_BITS));
            let ratio = (fraction - 1.0) / (fraction + 1.0);
            let angle = (angular - 0.5) * const { PI as $float };
            let mut logarithm: $float = 0.0;
            let mut sine: $float = 1.0;
            for term in (0..$terms).rev() {
                let odd = (2 * term + 1) as $float;
                logarithm = 1.0 / odd + ratio * ratio * logarithm;
                sine = 1.0 - angle * angle * sine * (1.0 / ((odd + 1.0) * (odd + 2.0)));
            }
            let radius =
                (2.0 * (halvings as $float * const { LN_2 as $float } - 2.0 * ratio * logarithm)).sqrt();
            radius * angle * sine
        }
    };
}

normal!(normal_f32: f32, u32, 6);
normal!(normal_f64: f64, u64, 11);

#[cfg(test)]
mod tests {
    use super::*;

    /// From Random123's `kat_vectors`.
    #[test]
    fn philox_gives_its_published_vectors() {
        assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(philox([!0; 4], [!0; 2]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
        let digits_of_pi =
            philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]);
        assert_eq!(digits_of_pi, [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]);
    }

    #[test]
    fn the_series_agree_with_the_hosts_maths() {
        let mut random = Random::new(1, 2);
        for round in 0..10_000 {
            let radial = if round < 25 { 0.5f32.powi(round) } else { 1.0 - random.uniform() };
            let angular = random.uniform();
            let exact = (-2.0 * f64::from(radial).ln()).sqrt() * ((f64::from(angular) - 0.5) * PI).sin();
            assert!((f64::from(normal_f32(radial, angular)) - exact).abs() < 2e-6, "{radial}, {angular}");
            assert!((normal_f64(radial.into(), angular.into()) - exact).abs() < 1e-14, "{radial}, {angular}");
        }
    }
}
