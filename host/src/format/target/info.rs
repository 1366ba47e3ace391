//! Which build of a target a run was made on.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const UNKNOWN_VERSION: &str = "unknown";

/// Where the target's binary came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The target names no binary.
    None,
    Release(String),
    Bin(PathBuf),
    Dev(PathBuf),
}

/// Which program a run was made on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetInfo {
    pub name: String,
    pub version: String,
}
