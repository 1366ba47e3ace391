//! The host's checks that hold for any terminal program.

use probehost_sdk::{Description, Severity};

/// Asks for those checks, and says which of their failures matter less than a crash or a hang.
pub fn with_terminal_checks(description: Description) -> Description {
    description
        .checks(&["no-crash", "terminal-restored", "no-orphans", "stays-responsive"])
        // As in "ended by SIGTERM" and "suspended by SIGTSTP": someone sent it a signal from outside.
        .severity_when("terminal-restored", "by SIG", Severity::Minor)
        .severity("no-orphans", Severity::Minor)
}
