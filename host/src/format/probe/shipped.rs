//! The probes that come with the binary.

use anyhow::{Context, Result};

/// Each one's name and code, in the order of their names.
pub const ALL: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/probes.rs"));

/// The names of the probes that work on any target, and of those that are written for this one. A
/// hunt reads the description of each, to see whether it takes part.
pub fn hunted(target: &str) -> impl Iterator<Item = &'static str> {
    const GROUPS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/groups.rs"));
    let suits = move |(_, group): &&(&str, &str)| ["general", target].contains(group);
    GROUPS.iter().filter(suits).map(|(name, _)| *name)
}

pub fn find(name: &str) -> Option<&'static [u8]> {
    ALL.iter().find(|(shipped, _)| *shipped == name).map(|(_, code)| *code)
}

/// [`find`], with an error that helps with a mistyped name.
pub fn require(name: &str) -> Result<&'static [u8]> {
    find(name).with_context(|| {
        format!(
            "no shipped probe has that name; the nearest is {}, and `probehost list` shows them all",
            nearest(name).unwrap_or_default()
        )
    })
}

fn nearest(name: &str) -> Option<&'static str> {
    let likeness = |shipped: &&str| strsim::jaro_winkler(shipped, name);
    ALL.iter().map(|(name, _)| *name).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
