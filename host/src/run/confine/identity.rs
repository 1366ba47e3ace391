//! The user and group that a process has in a new user namespace.

use std::fs;

use anyhow::{Context, Result};
use nix::unistd::{Gid, Uid};

/// Maps the ids that this process had before it made the namespace to themselves.
pub fn keep_identity(user: Uid, group: Gid) -> Result<()> {
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
        .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
        .context("cannot map ids in the user namespace")
}
