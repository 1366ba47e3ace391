//! Any coding agent, driven by what its target file says of it.

use std::time::Duration;

use serde::Deserialize;

use crate::bindings::wit::{agent, types};
use crate::encode::{millis, parse, to_json};
use crate::error::waited;
use crate::llm::Script;
use crate::{DEFAULT_TIMEOUT, Exit, Launch, Result, Tui};

/// The target, as an agent.
#[derive(Clone, Debug)]
pub struct Agent {
    timeout: Duration,
}

/// What an agent may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ability {
    /// The model can run a command; see [`Script::shell`].
    Shell,
    /// It asks before it runs one.
    Approval,
    /// A turn can be stopped.
    Interrupt,
    /// It can be left by keys.
    Exit,
    /// It can take up its latest conversation.
    Resume,
    /// It can be given the probe's tools; see [`Script::mcp_call`].
    Mcp,
    /// The model can read a file; see [`Script::read`].
    Read,
    /// The model can write a file; see [`Script::write`].
    Write,
    /// The model can edit a file; see [`Script::edit`].
    Edit,
    /// It can be asked to compact its history.
    Compact,
    /// It has a command for use with no terminal; see [`Command::headless`](crate::pipes::Command::headless).
    Headless,
    /// That command can give JSON.
    Json,
}

impl Ability {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// What the target file says of one of the agent's own tools.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// Its name in the agent's requests.
    pub name: String,
    /// Whether the agent asks before a call runs.
    pub asks: bool,
    /// Whether the tool gets a patch, so that its texts must be whole lines.
    pub takes_lines: bool,
    /// A text that its result holds only if it succeeded.
    pub success: Option<String>,
}

/// What an agent's screen says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// It takes a prompt.
    Idle,
    /// A turn is going on.
    Busy,
    /// It asks whether a call may run.
    Asking,
}

impl Agent {
    pub(crate) fn new() -> Self {
        Self { timeout: DEFAULT_TIMEOUT }
    }

    /// The same agent, with another limit on its waits and those of its sessions.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout }
    }

    /// Whether it has an ability. A no is also a warning in the run's result.
    #[track_caller]
    pub fn offers(&self, ability: Ability) -> Result<bool> {
        Ok(agent::offers(&ability.name())?)
    }

    /// Describes the tool for `Shell`, `Read`, `Write` or `Edit`, which the agent must offer.
    #[track_caller]
    pub fn tool(&self, ability: Ability) -> Result<ToolInfo> {
        parse(&agent::describe_tool(&ability.name())?)
    }

    /// Starts it, with its server if it has one, and waits until it is idle. Offer tools before this.
    #[track_caller]
    pub fn start(&self, options: Launch) -> Result<Session> {
        let id = waited("agent-starts", agent::start(&to_json(&options), millis(self.timeout)))?;
        Ok(Session { tui: Tui::with_id(id).within(self.timeout) })
    }

    /// The agent in a TUI that is running already.
    pub fn session(&self, tui: &Tui) -> Session {
        Session { tui: tui.within(self.timeout) }
    }

    /// The conversation as the model last saw it.
    #[track_caller]
    pub fn conversation(&self) -> Result<Vec<Message>> {
        parse(&agent::conversation())
    }
}

/// An agent in its terminal.
#[derive(Clone, Debug)]
pub struct Session {
    tui: Tui,
}

impl Session {
    /// Its terminal.
    pub fn tui(&self) -> &Tui {
        &self.tui
    }

    /// The same session, with another limit on waits.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { tui: self.tui.within(timeout) }
    }

    /// Sends a prompt. The first script answers it, and each later one answers the results of the
    /// calls before it. Fails `prompt-is-taken`.
    #[track_caller]
    pub fn prompt(&self, text: &str, replies: &[Script]) -> Result<()> {
        let replies = to_json(&replies);
        self.act("prompt-is-taken", |tui, timeout| agent::prompt(tui, text, &replies, timeout))
    }

    /// What its screen says now.
    #[track_caller]
    pub fn state(&self) -> Result<State> {
        parse(&agent::read_state(self.tui.used())?)
    }

    /// Waits until a turn is going on. Fails `agent-is-busy`.
    #[track_caller]
    pub fn wait_busy(&self) -> Result<()> {
        self.act("agent-is-busy", agent::wait_busy)
    }

    /// Waits until the turn is over. Fails `agent-becomes-idle`.
    #[track_caller]
    pub fn wait_idle(&self) -> Result<()> {
        self.act("agent-becomes-idle", agent::wait_idle)
    }

    /// Waits until it asks whether a call may run. Fails `approval-is-asked`.
    #[track_caller]
    pub fn wait_for_approval(&self) -> Result<()> {
        self.act("approval-is-asked", agent::wait_for_approval)
    }

    /// Waits for that question, and says yes. Fails `approval-is-asked`.
    #[track_caller]
    pub fn approve(&self) -> Result<()> {
        self.act("approval-is-asked", agent::approve)
    }

    /// Waits for that question, and says no. Fails `approval-is-asked`.
    #[track_caller]
    pub fn refuse(&self) -> Result<()> {
        self.act("approval-is-asked", agent::refuse)
    }

    /// Waits until it is busy, and stops the turn. Fails `agent-is-busy`.
    #[track_caller]
    pub fn interrupt(&self) -> Result<()> {
        self.act("agent-is-busy", agent::interrupt)
    }

    /// Starts it again on its latest conversation. Fails `agent-starts`.
    #[track_caller]
    pub fn resume(&self) -> Result<()> {
        self.act("agent-starts", agent::resume)
    }

    /// Presses the keys that make an idle agent compact its history, and does not wait for that.
    #[track_caller]
    pub fn compact(&self) -> Result<()> {
        self.act("agent-compacts", agent::compact)
    }

    /// Leaves it as a user would, and waits for its end. Fails `agent-exits`.
    #[track_caller]
    pub fn exit(&self) -> Result<Exit> {
        self.act("agent-exits", agent::exit).map(Exit::new)
    }

    /// Calls the host with this TUI and its limit on waits. A wait that runs out fails `check`.
    #[track_caller]
    fn act<T>(
        &self,
        check: &str,
        call: impl FnOnce(u32, u32) -> std::result::Result<T, types::Error>,
    ) -> Result<T> {
        waited(check, call(self.tui.used(), millis(self.tui.timeout)))
    }
}

/// A message of the conversation, in the same form for every wire.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `developer`, `user`, `assistant` or `tool`.
    pub role: String,
    /// What it says.
    pub text: String,
    /// The tools that it calls.
    pub calls: Vec<Call>,
    /// The id of the call whose result it is.
    pub answers: Option<String>,
}

/// A call of a tool in the conversation.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// What its result refers to.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// JSON, unless the tool takes free text, or the model or the agent broke it.
    pub arguments: String,
}
