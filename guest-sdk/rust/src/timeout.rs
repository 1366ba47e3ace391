//! The limit on waits that every handle begins with.

use std::time::Duration;

/// How long a wait lasts unless told otherwise. It is generous because only a failing run waits
/// that long, while a tight one would raise false alarms on a loaded machine.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
