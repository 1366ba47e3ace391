//! The keys that a target file tells the host to press.

use serde::Deserialize;

use super::values::Pattern;

pub(super) fn enter() -> Keys {
    vec![Key::Press("enter".to_owned())]
}

pub type Keys = Vec<Key>;

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = r#"a key such as "ctrl+c", { type = "TEXT" } or { wait = 'PATTERN' }"#
)]
pub enum Key {
    Press(String),
    Act(Act),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Act {
    Type(String),
    Wait(Pattern),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// On screen while it asks whether a call may run.
    pub question: Pattern,
    #[serde(default = "enter")]
    pub approve: Keys,
    pub refuse: Keys,
}
