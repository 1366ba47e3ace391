//! Real subagents with scripted replies. The parent's model calls the `subagent` tool, so OpenCode
//! creates, runs and reports on the child exactly as it does for a person.

use std::time::Duration;

use probehost_sdk::llm::{Gate, Llm, Route, RouteId, Script};
use probehost_sdk::{Error, Judge, Observation, Result, Value, json};

use crate::Session;

/// A report is followed by the parent's reply and a few other reports at most.
const RECENT_MESSAGES: u32 = 8;
/// How often a wait for a child stops to see whether its start was refused.
const REFUSAL_POLL_INTERVAL: Duration = Duration::from_millis(500);

/// What a child will do. Its name is its title, and must be unique in the run.
#[derive(Clone, Debug)]
#[must_use]
pub struct Subagent {
    name: String,
    background: bool,
    arguments: Vec<(String, Value)>,
    steps: Vec<Act>,
    held_after: Option<Script>,
    answer: String,
}

#[derive(Clone, Debug)]
enum Act {
    Call(String),
    Spawn(Subagent),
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
            arguments: Vec::new(),
            steps: Vec::new(),
            held_after: None,
            answer,
        }
    }

    /// Calls a tool before it answers. Each call is one step, in the order given.
    pub fn calling(mut self, tool: &str) -> Self {
        self.steps.push(Act::Call(tool.to_owned()));
        self
    }

    /// Starts a child of its own as its next step; see [`Child::wait_for_child`]. OpenCode refuses
    /// that without [`Setup::nest_subagents`](crate::Setup::nest_subagents).
    pub fn spawning(mut self, child: Self) -> Self {
        self.steps.push(Act::Spawn(child));
        self
    }

    /// Adds an argument to the `subagent` call that starts it, or replaces one such as `agent`.
    pub fn argument(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.arguments.push((name.to_owned(), value.into()));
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

/// A subagent whose routes are in place.
#[derive(Clone, Debug)]
struct Plan {
    name: String,
    /// The parent's reply that starts it.
    call: Script,
    gate: Gate,
    holds_at_once: bool,
    routes: Vec<RouteId>,
    children: Vec<Plan>,
}

fn call_id(child: &str) -> String {
    format!("spawn-{child}")
}

impl Plan {
    fn route(llm: &Llm, subagent: Subagent) -> Result<Self> {
        let Subagent { name, background, arguments, steps, held_after, answer } = subagent;
        let mut task = json!({"agent": "general", "description": name,
            "prompt": format!("You are {name}, go."), "background": background});
        arguments.into_iter().for_each(|(key, value)| task[key] = value);
        let brief = task["prompt"].as_str().unwrap_or_default().to_owned();
        let (gate, holds_at_once) = (llm.gate(&name), held_after.is_some() && steps.is_empty());

        // The first message names the child even after a restart, when the last one does not.
        let route = |script| Route::new(script).first_user_message(&brief).has_tools(true);
        let opening = held_after.map_or_else(Script::new, |output| output.gate(&gate));
        let (mut routes, mut children) =
            (vec![llm.route(route(opening.text(&answer)))?], Vec::new());
        for step in steps.into_iter().rev() {
            let script = match step {
                Act::Call(tool) => Script::new().tool_call(&tool, json!({})),
                Act::Spawn(child) => children.push_mut(Self::route(llm, child)?).call.clone(),
            };
            routes.push(llm.route(route(script).times(1))?);
        }
        let call = Script::new().tool_call_with_id(&call_id(&name), "subagent", task);
        Ok(Self { name, call, gate, holds_at_once, routes, children })
    }
}

impl Session {
    /// Prompts this session to start a subagent, and waits until the child exists. A child that is
    /// held and has no step before that has reached its hold by then. A refusal is an error.
    #[track_caller]
    pub fn spawn(&self, subagent: Subagent) -> Result<Child> {
        let (llm, title) = (self.api.probe.llm(), self.title());
        if llm.gate(title).status()?.waiting > 0 {
            let advice = "release it first, or give it the child with `Subagent::spawning`";
            return Err(Error::unjudged(format!(
                "{title} is held, so it reads no prompt; {advice}"
            )));
        }
        let mut plan = Plan::route(&llm, subagent)?;
        let prompt = format!("Delegate to {}, please.", plan.name);
        let call = Route::new(plan.call.clone()).any_message(&prompt).has_tools(true).times(1);
        plan.routes.push(llm.route(call)?);
        self.prompt(&prompt)?;
        self.wait_for_start(plan)
    }

    #[track_caller]
    fn wait_for_start(&self, plan: Plan) -> Result<Child> {
        let (probe, name) = (&self.api.probe, &plan.name);
        let not_refused = || -> Result<()> {
            let messages = self.latest_messages(RECENT_MESSAGES)?;
            match messages.iter().find_map(|message| message.error_of_call(&call_id(name))) {
                Some(why) => {
                    Err(Error::unjudged(format!("OpenCode refused to start {name}: {why}")))
                }
                None => Ok(()),
            }
        };
        if plan.holds_at_once {
            let gate = plan.gate.within(REFUSAL_POLL_INTERVAL);
            let check =
                probe.check("model-is-asked").expecting(format!("{name} to reach its hold"));
            check.eventually(|| match gate.wait_until_reached().in_time()? {
                None => not_refused().map(|()| false),
                Some(()) => Ok(true),
            })?;
        }
        let check = probe.check("child-starts").expecting(format!("{name} to be created"));
        let session = self.api.eventually(check, || match self.find_child(name)? {
            None => not_refused().map(|()| None),
            found => Ok(found),
        })?;
        Ok(Child { session, parent: self.clone(), plan })
    }
}

/// A subagent that has been started.
#[derive(Debug)]
pub struct Child {
    session: Session,
    parent: Session,
    plan: Plan,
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
        &self.plan.gate
    }

    /// Waits for a child that this one was told to [start](Subagent::spawning), as `spawn` does.
    #[track_caller]
    pub fn wait_for_child(&self, name: &str) -> Result<Self> {
        match self.plan.children.iter().find(|child| child.name == name) {
            Some(plan) => self.session.wait_for_start(plan.clone()),
            None => {
                Err(Error::unjudged(format!("{} was not told to start {name}", self.plan.name)))
            }
        }
    }

    /// Lets a held answer go on.
    #[track_caller]
    pub fn release(&self) -> Result<()> {
        self.plan.gate.open()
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
        self.plan.routes.into_iter().try_for_each(|route| llm.unroute(route))
    }
}
