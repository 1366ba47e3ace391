//! Property tests try the same cases on every run, so that none is flaky.

use proptest::test_runner::{Config, RngSeed};

pub fn fixed_cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
