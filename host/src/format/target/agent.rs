//! `[agent]`: a coding agent's screen, keys and tools. `docs/agents.md` documents it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::values::{Pattern, Variant};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSection {
    /// On screen while a turn goes on.
    pub busy: Pattern,
    /// On screen once it takes a prompt, if it is not enough that it is no longer busy.
    pub idle: Option<Pattern>,
    #[serde(default = "a_persons_pace")]
    key_gap_ms: u32,
    #[serde(default = "enter")]
    pub submit: Keys,
    pub interrupt: Option<Keys>,
    pub exit: Option<Keys>,
    /// What it needs beyond `[tui]` when it is driven as an agent.
    #[serde(default)]
    pub start: Variant,
    /// What makes it take up its latest conversation.
    pub resume: Option<Variant>,
    /// On screen once that is done, if it looks idle before then.
    pub resumed: Option<Pattern>,
    pub shell: Option<Shell>,
    pub approval: Option<Approval>,
    pub mcp: Option<Mcp>,
}

impl AgentSection {
    /// The pause before a key that a program could take for part of what came before it.
    pub fn key_gap(&self) -> Duration {
        Duration::from_millis(self.key_gap_ms.into())
    }
}

/// The pause between two keys, unless an agent has its own.
pub const KEY_GAP: Duration = Duration::from_millis(300);

fn a_persons_pace() -> u32 {
    KEY_GAP.as_millis() as u32
}

fn enter() -> Keys {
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

/// The tool with which the model runs a command.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    pub tool: String,
    arguments: ShellArguments,
}

const COMMAND: &str = "{command}";

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
struct ShellArguments(Value);

impl TryFrom<Value> for ShellArguments {
    type Error = &'static str;

    fn try_from(arguments: Value) -> Result<Self, Self::Error> {
        if arguments.is_object() && arguments.to_string().contains(COMMAND) {
            return Ok(Self(arguments));
        }
        Err(r#"the arguments need a place for the command, as in { command = "{command}" }"#)
    }
}

impl Shell {
    pub fn arguments(&self, command: &str) -> Value {
        fill(&self.arguments.0, command)
    }
}

fn fill(template: &Value, command: &str) -> Value {
    match template {
        Value::String(text) => text.replace(COMMAND, command).into(),
        Value::Array(items) => items.iter().map(|item| fill(item, command)).collect(),
        Value::Object(keys) => keys.iter().map(|(key, item)| (key, fill(item, command))).collect(),
        other => other.clone(),
    }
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

/// How it is given the probe's tools.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mcp {
    /// What comes before a tool's name when it is offered to the model.
    #[serde(default)]
    pub prefix: String,
    #[serde(default)]
    pub start: Variant,
}
