//! Drives a coding agent as its target's `[agent]` section describes. `wit/agent.wit` documents
//! each method.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::assembly::{ServerOptions, Tui, TuiOptions};
use super::llm::{FirstRequest, Rule, Script};
use super::process::Exit;
use super::terminal::Terminal;
use super::{Error, Result, Rig};
use crate::format::probe::Need;
use crate::format::target::agent::{AgentSection, Approval, Key};
use crate::format::target::{Pattern, Variant};
use crate::screen::wrapped;

/// Up to this many bytes on one line, a prompt is typed. Otherwise it is pasted.
const MAX_TYPED_BYTES: usize = 200;
/// A prompt that begins so is a command to the agent itself, which may or may not ask the model.
const COMMAND_PREFIXES: [char; 3] = ['/', '!', '#'];
/// How long such a command gets to ask it.
const COMMAND_PATIENCE: Duration = Duration::from_secs(2);

/// The state that an agent shows on its screen.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentState {
    Idle,
    Busy,
    Asking,
}

/// What a probe must know of one of the agent's own tools.
#[derive(Serialize)]
pub struct ToolInfo<'a> {
    name: &'a str,
    asks: bool,
    takes_lines: bool,
    success: Option<&'a str>,
}

pub struct Agent<'a> {
    rig: &'a Rig,
    section: &'a AgentSection,
}

impl<'a> Agent<'a> {
    pub fn of(rig: &'a Rig) -> Result<Self> {
        let section = rig.target.agent.as_ref().ok_or_else(|| {
            let name = &rig.target.name;
            Error::Invalid(format!("the target `{name}` has no [agent]; pass an agent with --target, such as one that `probehost list` shows"))
        })?;
        Ok(Self { rig, section })
    }

    pub fn offers(&self, ability: Need) -> bool {
        let has = ability.is_met_by(&self.rig.target);
        if !has {
            let missing = self.missing_ability(ability);
            self.rig.context.timeline.warn(format!("{missing}, so that was not tested"));
        }
        has
    }

    pub fn tool(&self, ability: Need) -> Result<ToolInfo<'a>> {
        let section = self.section;
        let tool = match ability {
            Need::Shell => &section.shell,
            Need::Read => &section.read,
            Need::Write => &section.write,
            Need::Edit => &section.edit,
            _ => {
                let why = format!("`{ability}` is no tool; those are shell, read, write and edit");
                return Err(Error::Invalid(why));
            }
        };
        let tool = self.require(tool.as_ref(), ability)?;
        let approval = match ability {
            Need::Shell => section.shell_approval(),
            _ => tool.approval.as_ref(),
        };
        Ok(ToolInfo {
            name: &tool.tool,
            asks: approval.is_some(),
            takes_lines: tool.takes_lines(),
            success: tool.success.as_deref(),
        })
    }

    pub fn start(&self, mut options: TuiOptions, timeout: Duration) -> Result<u32> {
        let Self { rig, section } = self;
        let mcp = section.mcp.as_ref().filter(|_| rig.tools.offers_any());
        options.layers =
            [&section.start].into_iter().chain(mcp.map(|it| &it.start)).cloned().collect();
        for layer in &options.layers {
            rig.programs.write_variant(layer, &rig.workspace)?;
        }
        let variables = |layer: &Variant| Variant { env: layer.env.clone(), ..Variant::default() };
        let mut server_options = ServerOptions::default();
        server_options.layers = options.layers.iter().map(variables).collect();
        rig.ensure_server(server_options, timeout)?;
        let id = rig.launch(options)?;
        self.wait_until_up(&*rig.tui(id)?, timeout).map(|()| id)
    }

    pub fn prompt(
        &self,
        tui: &Tui,
        text: &str,
        replies: Vec<Script>,
        timeout: Duration,
    ) -> Result<()> {
        if text.trim().is_empty() {
            return Err(Error::Invalid("a prompt cannot be empty".into()));
        }
        let shell_tool = self.section.shell.as_ref().map(|shell| shell.tool.as_str());
        let route = |(rounds, script)| {
            self.rig.model.route(Rule::for_turn(text, rounds, script, shell_tool))
        };
        let routes = replies.into_iter().enumerate().map(route).collect::<Result<Vec<_>>>()?;

        let (terminal, before) = (&tui.terminal, tui.terminal.text());
        let is_typed = text.len() <= MAX_TYPED_BYTES && !text.contains(char::is_control);
        if is_typed { terminal.type_text(text) } else { terminal.paste(text) }?;
        // An agent that turns busy by itself is still starting. A paste is often shown as a label.
        let is_busy =
            |screen: &str| self.section.busy.as_ref().is_some_and(|it| it.0.is_match(screen));
        let has_arrived = |screen: &str| {
            screen != before
                && (is_busy(&before) || !is_busy(screen))
                && (!is_typed || wrapped::holds(screen, text.trim()))
        };
        let goal = "to show the prompt that was typed";
        terminal.wait_steadily(goal, self.section.key_gap(), timeout, has_arrived)?;
        let unscripted = || FirstRequest::After {
            request: self.rig.model.last_request(),
            prompt: text.trim().to_owned(),
            is_queued: self.state(&before) != AgentState::Idle,
        };
        *tui.awaited.lock() =
            Some(routes.first().copied().map_or_else(unscripted, FirstRequest::OnRoute));
        self.press(terminal, &self.section.submit, timeout)
    }

    pub fn state(&self, screen: &str) -> AgentState {
        if self.open_question(screen).is_some() {
            AgentState::Asking
        } else if self.section.why_busy(screen).is_some() {
            AgentState::Busy
        } else {
            AgentState::Idle
        }
    }

    pub fn wait_busy(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        let sign = self.section.busy.as_ref().map(|Pattern(busy)| format!(" and show /{busy}/"));
        let goal = format!("to be busy{}", sign.unwrap_or_default());
        tui.terminal
            .wait_steadily(&goal, Duration::ZERO, timeout, |it| self.section.shows_a_turn(it))
    }

    pub fn wait_idle(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        let (model, terminal) = (&self.rig.model, &tui.terminal);
        // Until the model is asked, an idle screen is the one from before the prompt.
        self.wait_for_first_request(tui, timeout)?;
        let is_idle = |screen: &str| self.state(screen) == AgentState::Idle && !model.is_replying();
        terminal.wait_steadily("to be idle", self.section.key_gap(), timeout, is_idle).map_err(
            |error| match (error, self.why_not_idle(&terminal.text())) {
                (Error::Timeout(message), Some(why)) => {
                    Error::Timeout(format!("{message}\nIt is not idle, since {why}."))
                }
                (error, _) => error,
            },
        )
    }

    fn wait_for_first_request(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        let Some(first) = tui.awaited.lock().clone() else { return Ok(()) };
        let has_come = || self.rig.model.has_come(&first);
        match &first {
            FirstRequest::After { prompt, .. } if prompt.starts_with(COMMAND_PREFIXES) => {
                let patience = timeout.min(COMMAND_PATIENCE);
                self.rig.context.activity.wait_until(patience, || has_come().then_some(()))?;
            }
            _ => {
                let goal = "to send the prompt to the model";
                tui.terminal.wait_steadily(goal, Duration::ZERO, timeout, |_| has_come())?;
            }
        }
        *tui.awaited.lock() = None;
        Ok(())
    }

    fn why_not_idle(&self, screen: &str) -> Option<String> {
        let asks = self
            .open_question(screen)
            .map(|it| format!("the question /{}/ matches", it.question.0));
        let replies =
            || self.rig.model.is_replying().then(|| "a reply is still playing".to_owned());
        asks.or_else(|| self.section.why_busy(screen)).or_else(replies)
    }

    pub fn decide(&self, tui: &Tui, approves: bool, timeout: Duration) -> Result<()> {
        let approval = self.wait_for_approval(tui, timeout)?;
        let keys = if approves { &approval.approve } else { &approval.refuse };
        self.press(&tui.terminal, keys, timeout)
    }

    pub fn interrupt(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        let keys = self.require(self.section.interrupt.as_ref(), Need::Interrupt)?;
        self.wait_busy(tui, timeout)?;
        *tui.awaited.lock() = None;
        self.press(&tui.terminal, keys, timeout)
    }

    pub fn exit(&self, tui: &Tui, timeout: Duration) -> Result<Exit> {
        let keys = self.require(self.rig.target.exit_keys(), Need::Exit)?;
        tui.terminal.leave(keys, self.section.key_gap(), timeout)
    }

    pub fn resume(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        self.require(self.section.can_resume().then_some(()), Need::Resume)?;
        self.rig.relaunch_with(tui, &self.section.resume.clone().unwrap_or_default())?;
        if let Some(keys) = &self.section.resume_keys {
            self.wait_until_up(tui, timeout)?;
            self.press(&tui.terminal, keys, timeout)?;
            self.wait_until_resumed(tui, timeout)?;
            return self.wait_idle(tui, timeout);
        }
        self.wait_until_resumed(tui, timeout)?;
        self.wait_until_up(tui, timeout)
    }

    pub fn compact(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        let keys = self.require(self.section.compact.as_ref(), Need::Compact)?;
        self.press(&tui.terminal, keys, timeout)
    }

    fn wait_until_resumed(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        if let Some(Pattern(resumed)) = &self.section.resumed {
            tui.terminal.wait_for_regex(resumed.as_str(), timeout)?;
        }
        Ok(())
    }

    fn open_question(&self, screen: &str) -> Option<&'a Approval> {
        self.section.approvals().find(|approval| approval.question.0.is_match(screen))
    }

    pub fn wait_for_approval(&self, tui: &Tui, timeout: Duration) -> Result<&'a Approval> {
        let seen = Cell::new(self.require(self.section.approvals().next(), Need::Approval)?);
        let questions = self.section.approvals().map(|it| format!("/{}/", it.question.0));
        let questions = Vec::from_iter(BTreeSet::from_iter(questions)).join(" or ");
        let goal = format!("to ask for approval and show {questions}");
        // A dialog may ignore the first keys after it opens, in case they were meant for the input
        // behind it.
        tui.terminal.wait_steadily(&goal, self.section.key_gap(), timeout, |screen| {
            self.open_question(screen).inspect(|approval| seen.set(approval)).is_some()
        })?;
        Ok(seen.get())
    }

    fn wait_until_up(&self, tui: &Tui, timeout: Duration) -> Result<()> {
        tui.terminal.wait_ready(timeout)?;
        self.wait_idle(tui, timeout).map_err(|error| match error {
            Error::Timeout(message) => Error::NotReady(message),
            other => other,
        })
    }

    fn press(&self, terminal: &Terminal, keys: &[Key], timeout: Duration) -> Result<()> {
        terminal.press_all(keys, self.section.key_gap(), timeout)
    }

    fn require<T>(&self, part: Option<T>, ability: Need) -> Result<T> {
        part.ok_or_else(|| Error::Invalid(self.missing_ability(ability)))
    }

    fn missing_ability(&self, ability: Need) -> String {
        format!("the target `{}` does not offer `{ability}`", self.rig.target.name)
    }
}
