//! Seeded randomness that stays the same across releases, so that a seed keeps its meaning.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

/// One stream of random numbers.
pub struct Random(ChaCha8Rng);

impl Random {
    /// Each purpose has its own stream, so extra rolls for one never shift another.
    pub fn new(seed: u64, purpose: &str) -> Self {
        let key = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose).finalize();
        Self(ChaCha8Rng::from_seed(key.into()))
    }

    /// A number from 0 up to, but not including, `bound`; 0 if `bound` is 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    pub fn pick<'a, T>(&mut self, options: &'a [T]) -> Option<&'a T> {
        options.get(self.below(options.len() as u64) as usize)
    }

    /// The underlying generator, for a library that wants one.
    pub fn into_rng(self) -> ChaCha8Rng {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rolls(seed: u64, purpose: &str) -> Vec<u64> {
        let mut random = Random::new(seed, purpose);
        (0..8).map(|_| random.below(1000)).collect()
    }

    #[test]
    fn rolls_depend_on_the_seed_and_the_purpose_alone() {
        assert_eq!(rolls(5, "steps"), rolls(5, "steps"));
        assert_ne!(rolls(5, "steps"), rolls(6, "steps"));
        assert_ne!(rolls(5, "steps"), rolls(5, "jitter"));
    }
}
