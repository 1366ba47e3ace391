//! How often a failure shows.

use serde::{Deserialize, Serialize};

/// The result of replaying a reproduction many times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub failures: u32,
    pub runs: u32,
}
