//! How long a program gets before it is said to hang, or to be at rest.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const WHOLE: u8 = 100;

/// A share of the usual time. Only a shrink's candidates get less than the whole.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patience(u8);

impl Default for Patience {
    fn default() -> Self {
        Self(WHOLE)
    }
}

impl Patience {
    pub const fn percent(percent: u8) -> Self {
        Self(percent)
    }

    pub fn as_percent(self) -> u8 {
        self.0
    }

    pub fn is_whole(self) -> bool {
        self.0 == WHOLE
    }

    pub fn of(self, usual: Duration) -> Duration {
        usual * self.0.into() / WHOLE.into()
    }

    /// For the time between two looks at a program, which cost CPU time.
    pub fn of_interval(self, usual: Duration) -> Duration {
        self.of(usual).max(usual / 4)
    }
}
