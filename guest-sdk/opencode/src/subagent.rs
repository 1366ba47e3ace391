//! Real subagents with scripted replies. The parent's model calls the `subagent` tool, so OpenCode
//! creates, runs and reports on the child exactly as it does for a person.

use probehost_sdk::llm::{Gate, Route, RouteId, Script};
use probehost_sdk::{Observation, Result, json};

use crate::Session;

/// A report is followed by the parent's reply and a few other reports at most.
const RECENT_MESSAGES: u32 = 8;

/// What a child will do. Its name is its title, and must be unique in the run.
#[derive(Clone, Debug)]
#[must_use]
pub struct Subagent {
    name: String,
    background: bool,
    steps: Vec<Script>,
    held_after: Option<Script>,
    answer: String,
}

impl Subagent {
    /// A child that runs by itself while its parent ends the turn.
    pub fn background(name: &str) -> Self {
        Self { background: true, ..Self::foreground(name) }
    }

    /// A child whose parent keeps running until it ends.
    pub fn foreground(name: &str) -> Self {
        let answer = format!("{name} has finished.");
        Self {
            name: name.to_owned(),
            background: false,
            steps: Vec::new(),
            held_after: None,
            answer,
        }
    }

    /// Calls a tool before it answers. Each call is one step, in the order given.
    pub fn calling(mut self, tool: &str) -> Self {
        self.steps.push(Script::new().tool_call(tool, json!({})));
        self
    }

    /// Holds its answer, with no output, until [`Child::release`].
    pub fn held(self) -> Self {
        Self { held_after: Some(Script::new()), ..self }
    }

    /// Streams `output`, then holds the rest of its answer until [`Child::release`].
    pub fn held_after(self, output: &str) -> Self {
        Self { held_after: Some(Script::new().text(output)), ..self }
    }

    /// Sets its final answer.
    pub fn answering(self, answer: &str) -> Self {
        Self { answer: answer.to_owned(), ..self }
    }
}

impl Session {
    /// Prompts this session to start a subagent, and waits until the child exists. A child that is
    /// held and calls no tool has reached its hold by then.
    #[track_caller]
    pub fn spawn(&self, subagent: Subagent) -> Result<Child> {
        let Subagent { name, background, steps, held_after, answer } = subagent;
        let (probe, llm) = (&self.api.probe, self.api.probe.llm());
        let (prompt, brief) =
            (format!("Delegate to {name}, please."), format!("You are {name}, go."));
        let gate = llm.gate(&name);
        let holds_at_once = held_after.is_some() && steps.is_empty();

        // The first message names the child even after a restart, when the last one does not.
        let route = |script| Route::new(script).first_user_message(&brief).has_tools(true);
        let opening = held_after.map_or_else(Script::new, |output| output.gate(&gate));
        let mut routes = vec![llm.route(route(opening.text(&answer)))?];
        for step in steps.into_iter().rev() {
            routes.push(llm.route(route(step).times(1))?);
        }
        let arguments = json!({"agent": "general", "description": name, "prompt": brief, "background": background});
        let call = Route::new(Script::new().tool_call("subagent", arguments));
        routes.push(llm.route(call.any_message(&prompt).has_tools(true).times(1))?);

        self.prompt(&prompt)?;
        if holds_at_once {
            gate.wait_until_reached()?;
        }
        let check = probe.check("child-starts").expecting(format!("{name} to be created"));
        let session = self.api.eventually(check, || self.find_child(&name))?;
        Ok(Child { session, parent: self.clone(), gate, routes })
    }
}

/// A subagent that has been started.
#[derive(Debug)]
pub struct Child {
    session: Session,
    parent: Session,
    gate: Gate,
    routes: Vec<RouteId>,
}

impl Child {
    /// Its own session.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The session that started it.
    pub fn parent(&self) -> &Session {
        &self.parent
    }

    /// The gate at which its answer is held.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Lets a held answer go on.
    #[track_caller]
    pub fn release(&self) -> Result<()> {
        self.gate.open()
    }

    /// How many reports on this background child are in its parent's transcript and inbox.
    #[track_caller]
    pub fn reports(&self) -> Result<usize> {
        // A report moves from the inbox to the transcript, so this order can see it twice but
        // never miss it. It keeps its id on the way.
        let mut all = self.parent.inbox()?;
        all.extend(self.parent.messages()?);
        let reports = all.iter().filter(|message| message.reports_on(&self.session));
        let ids = reports.map(|report| report.json()["id"].to_string());
        Ok(ids.collect::<std::collections::BTreeSet<_>>().len())
    }

    /// Waits until the parent has taken up the report on this background child, which has just
    /// ended. Fails `parent-is-notified`.
    #[track_caller]
    pub fn wait_until_reported(&self) -> Result<()> {
        self.wait_for_report("transcript", || self.parent.latest_messages(RECENT_MESSAGES))
    }

    /// The same for a parent that is busy, so that the report waits in its inbox.
    #[track_caller]
    pub fn wait_until_report_is_queued(&self) -> Result<()> {
        self.wait_for_report("inbox", || self.parent.inbox())
    }

    #[track_caller]
    fn wait_for_report(
        &self,
        place: &str,
        read: impl Fn() -> Result<Vec<crate::Message>>,
    ) -> Result<()> {
        let (child, parent) = (self.session.title(), self.parent.title());
        let api = &self.session.api;
        api.eventually(api.probe.check("parent-is-notified").expecting("the report"), || {
            let found = read()?.iter().any(|message| message.reports_on(&self.session));
            Ok(Observation::that(found, format!("{parent}'s {place} has no report on {child}")))
        })
    }

    /// Removes the scripts of a child that has ended, so that a long run does not slow down.
    #[track_caller]
    pub fn forget(self) -> Result<()> {
        let llm = self.session.api.probe.llm();
        self.routes.into_iter().try_for_each(|route| llm.unroute(route))
    }
}
