//! What can go wrong in the rig. `wit/types.wit` documents the cases that a probe can handle.

use serde::de::DeserializeOwned;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    NotReady(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Other(String),
    /// The run is over and [`super::Activity`] holds its outcome. The guest traps, so that it
    /// cannot swallow this.
    #[error("the run was stopped")]
    Halted,
}

/// Parses a JSON document from the probe. `what` names it in the error.
pub fn parse_options<T: DeserializeOwned>(what: &str, json: &str) -> Result<T> {
    crate::format::document::parse_json(json)
        .map_err(|error| Error::Invalid(format!("bad {what}: {error}")))
}
