//! The probes that come with the binary.

/// Each one's name and code, in the order of their names.
pub const ALL: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/probes.rs"));

/// The names of the probes that work on any target. A hunt reads the description of each, to see
/// whether it takes part.
pub fn hunted() -> impl Iterator<Item = &'static str> {
    const GENERAL: &[&str] = include!(concat!(env!("OUT_DIR"), "/general.rs"));
    GENERAL.iter().copied()
}

pub fn find(name: &str) -> Option<&'static [u8]> {
    ALL.iter().find(|(shipped, _)| *shipped == name).map(|(_, code)| *code)
}

pub fn nearest(name: &str) -> Option<&'static str> {
    let likeness = |shipped: &&str| strsim::jaro_winkler(shipped, name);
    ALL.iter().map(|(name, _)| *name).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
