//! `[agent]`: a coding agent's screen, keys and tools. `docs/agents.md` documents it.

use std::time::Duration;

use serde::Deserialize;

use super::keys::enter;
pub use super::keys::{Act, Approval, Key, Keys};
use super::template::Template;
use super::tool::{self, AgentTool};
use super::values::{CommandLine, Pattern, Variant};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSection {
    /// On screen while a turn goes on.
    pub busy: Option<Pattern>,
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
    /// The keys that do so, once it is idle.
    pub resume_keys: Option<Keys>,
    /// On screen once that is done, if it looks idle before then.
    pub resumed: Option<Pattern>,
    #[serde(default, deserialize_with = "tool::shell")]
    pub shell: Option<AgentTool>,
    #[serde(default, deserialize_with = "tool::read")]
    pub read: Option<AgentTool>,
    #[serde(default, deserialize_with = "tool::write")]
    pub write: Option<AgentTool>,
    #[serde(default, deserialize_with = "tool::edit")]
    pub edit: Option<AgentTool>,
    /// The question before a command runs.
    pub approval: Option<Approval>,
    pub mcp: Option<Mcp>,
    /// The keys that make an idle agent replace its history with a summary.
    pub compact: Option<Keys>,
    pub headless: Option<Headless>,
}

/// How it answers one prompt with no terminal.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Headless {
    /// It has `{prompt}`.
    pub command: CommandLine,
    /// More arguments, which ask for JSON.
    pub json: Option<Vec<Template>>,
}

impl AgentSection {
    /// The pause before a key that a program could take for part of what came before it.
    pub fn key_gap(&self) -> Duration {
        Duration::from_millis(self.key_gap_ms.into())
    }

    pub fn can_resume(&self) -> bool {
        self.resume.is_some() || self.resume_keys.is_some()
    }

    /// Why a screen counts as busy, if it does.
    pub fn why_busy(&self, screen: &str) -> Option<String> {
        let busy = self.busy.as_ref().and_then(|Pattern(busy)| busy.find(screen));
        let busy = busy.map(|found| format!("`agent.busy` matches {:?}", found.as_str()));
        let not_idle = self.idle.as_ref().filter(|Pattern(idle)| !idle.is_match(screen));
        busy.or_else(|| {
            not_idle.map(|Pattern(idle)| format!("`agent.idle`, /{idle}/, does not match"))
        })
    }

    /// Whether it shows that a turn goes on. With no sign for that, the sign for idle is missing.
    pub fn shows_a_turn(&self, screen: &str) -> bool {
        let Some(Pattern(busy)) = &self.busy else { return self.why_busy(screen).is_some() };
        busy.is_match(screen)
    }

    /// Every question that it may ask before a call runs.
    pub fn approvals(&self) -> impl Iterator<Item = &Approval> {
        let tools = [&self.read, &self.write, &self.edit].into_iter().flatten();
        self.shell_approval().into_iter().chain(tools.filter_map(|tool| tool.approval.as_ref()))
    }

    pub fn shell_approval(&self) -> Option<&Approval> {
        self.shell.as_ref().and_then(|shell| shell.approval.as_ref()).or(self.approval.as_ref())
    }
}

/// The pause between two keys, unless an agent has its own.
pub const KEY_GAP: Duration = Duration::from_millis(300);

fn a_persons_pace() -> u32 {
    KEY_GAP.as_millis() as u32
}

/// How it is given the probe's tools.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// What comes before a tool's name when it is offered to the model.
    pub prefix: String,
    pub start: Variant,
}
