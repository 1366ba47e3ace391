//! What errors and the timeline say about a request.

use crate::rig::Error;

/// How much of a body or an event the timeline keeps.
pub const EXCERPT_BYTES: usize = 1024;

/// Names the innermost cause, since reqwest's own message only says that sending failed.
pub fn connection_error(what: &str, error: &reqwest::Error) -> Error {
    let mut cause: &dyn std::error::Error = error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    Error::Gone(format!("the connection for {what} failed: {cause}"))
}
