//! Tells a system that has no namespaces from a run that could not be set up.

/// The context of an error which says that this machine can confine nothing. Any other error ends
/// the run, because a full disk or a bad path must not be a way out of confinement.
#[derive(Debug, thiserror::Error)]
#[error("the system refuses")]
pub struct Unsupported;
