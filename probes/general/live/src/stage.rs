//! Starts the target, and carries out one step on it.

use std::time::Duration;

use probehost_sdk::agent::Session;
use probehost_sdk::http::Request;
use probehost_sdk::llm::{Route, Script, Trouble};
use probehost_sdk::network::{Pattern, Trigger};
use probehost_sdk::tools::{Fault, Tool};
use probehost_sdk::{
    Error, ErrorKind, Judge, Launch, Probe, Result, Signal, Start, Step, Tui, Value, json,
};
use probehost_steps::Input;

use crate::steps::{Move, Reply, Sight};

const BOOT: Duration = Duration::from_secs(90);
/// How long a program gets to draw its first screen, and to take an input.
const MOMENT: Duration = Duration::from_secs(2);
const LATE_BY: Duration = Duration::from_secs(3);

pub struct Stage<'a> {
    probe: &'a Probe,
    tui: Option<Tui>,
    tool: Option<Tool>,
}

impl<'a> Stage<'a> {
    pub fn set(probe: &'a Probe) -> Result<Self> {
        let take_over: i64 = probe.parameter("take_over")?;
        if take_over != 0 {
            let tui = take_over.try_into().ok().map(|number| probe.tui(number));
            tui.iter().try_for_each(Tui::expect_exit)?;
            return Ok(Self { probe, tui, tool: None });
        }
        probe.llm().route(Route::new(Script::new().text("Done.")).side_call(false))?;
        let tool = Some(probe.parameter::<String>("tool")?).filter(|name| !name.is_empty());
        let tool = tool.map(|name| probe.tools().offer(&name, &name)).transpose()?;
        let tui = start(probe).or_error("it did not start")?;
        if let Some(tui) = &tui {
            tui.expect_exit()?;
            if tui.text()?.trim().is_empty() && tui.within(MOMENT).wait_for_regex(r"\S").is_ok() {
                probe.fact("first_screen_was_awaited", true)?;
            }
            tui.within(MOMENT).settle()?;
        }
        Ok(Self { probe, tui, tool })
    }

    /// Gives what the step read, if anything.
    pub fn take(&self, step: &Step) -> Result<Value> {
        let Self { probe, .. } = self;
        let within = Duration::from_secs;
        if let Some(input) = Input::of(step) {
            input.give(self.tui()?)?;
            return self.tui()?.within(MOMENT).settle().map(|_| Value::Null);
        }
        match step.parse()? {
            Move::Signal { signal } => {
                self.tui()?.signal(Signal::Named(signal.leak()))?;
                self.tui()?.within(MOMENT).settle()?;
            }
            Move::Wait(sight) => self.wait_for(&sight)?,
            Move::Expect(sight) => {
                let cause = format!("the screen never {} {:?}", sight.how, sight.text);
                self.wait_for(&sight)
                    .or_fail(&sight.check)
                    .map_err(|error| error.because(&cause))?;
            }
            Move::Reply(reply) => drop(probe.llm().route(self.route(&reply)?)?),
            Move::WaitHeld { gate, seconds } => {
                probe.llm().gate(&gate).within(within(seconds)).wait_until_reached()?
            }
            Move::Release { gate } => probe.llm().gate(&gate).open()?,
            Move::Read { what } => return self.read(&what),
            Move::Wire { how } if how == "offline" => self.tui()?.wire().partition()?,
            Move::Wire { how } if how == "heal" => self.tui()?.wire().heal()?,
            Move::Wire { .. } => drop(self.tui()?.wire().cut(&Pattern::any())?),
            Move::Trap { how, method, path } => {
                self.tui()?.wire().arm(trap(&how, Pattern::any().method(&method).path(&path)))?;
            }
            Move::Mcp { how } => probe.tools().inject(mcp_fault(&how))?,
            Move::AnswerTool { text, seconds } => {
                let tool = self
                    .tool
                    .as_ref()
                    .ok_or_else(|| Error::unjudged("no tool is offered; start with --tool"))?;
                let call = tool.within(within(seconds)).next_call()?;
                return call.finish(&text).map(|()| call.arguments);
            }
            Move::RestartServer { signal } => {
                let server = probe.server().within(BOOT);
                server.stop(if signal == "KILL" { Signal::Kill } else { Signal::Term })?;
                server.start(&Start::new()).and_then(|()| server.wait_ready())?;
            }
            Move::Api { method, path, json } => {
                let request = Request::new(&method, &path);
                let response = probe.http().send(if json.is_empty() {
                    request
                } else {
                    request.json(json.parse()?)
                })?;
                let body = response.json().unwrap_or_else(|_| json!(response.text()));
                return Ok(json!({"status": response.status(), "body": body}));
            }
            Move::Prompt { text } => self.agent()?.prompt(&text, &[])?,
            Move::Agent { how, seconds } => act(&self.agent()?.within(within(seconds)), &how)?,
        }
        Ok(Value::Null)
    }

    fn tui(&self) -> Result<&Tui> {
        self.tui.as_ref().ok_or_else(|| Error::unjudged("this run has no TUI"))
    }

    fn agent(&self) -> Result<Session> {
        Ok(self.probe.agent().session(self.tui()?))
    }

    fn wait_for(&self, Sight { how, text, seconds, .. }: &Sight) -> Result<()> {
        let tui = self.tui()?.within(Duration::from_secs(*seconds));
        match how.as_str() {
            "shows" => tui.wait_for_wrapped_text(text),
            "matches" => tui.wait_for_regex(text).map(drop),
            _ => tui.wait_for_absence(text),
        }
    }

    fn route(
        &self,
        Reply { text, when, gate, shell, call, arguments, failure }: &Reply,
    ) -> Result<Route> {
        let given = |text: &String| !text.is_empty();
        let trouble = match failure.as_str() {
            "rate-limit" => Trouble::RateLimit,
            "overloaded" => Trouble::Overloaded,
            "context-overflow" => Trouble::ContextOverflow,
            _ => Trouble::Server,
        };
        let ending = match failure.as_str() {
            "" => Script::new(),
            "cut" => Script::new().cut(),
            "end" => Script::new().end(),
            "stall" => Script::new().stall(),
            _ if [text, shell, call].into_iter().any(given) => Script::new().stream_error(trouble),
            _ => Script::new().error(trouble),
        };
        let arguments = given(call).then(|| arguments.parse()).transpose()?;
        let parts = [
            given(text).then(|| Script::new().text(text)),
            given(gate).then(|| Script::new().gate(&self.probe.llm().gate(gate))),
            given(shell).then(|| Script::new().shell(shell)),
            arguments.map(|arguments| Script::new().tool_call(call, arguments)),
        ];
        let route =
            Route::new(parts.into_iter().flatten().fold(Script::new(), Script::then).then(ending));
        Ok(if given(when) { route.last_message(when) } else { route }.side_call(false).times(1))
    }

    fn read(&self, what: &str) -> Result<Value> {
        Ok(match what {
            "model" => Value::from_iter(self.probe.llm().requests(0)?.into_iter().map(|it| {
                json!({"id": it.id, "side_call": it.side_call, "tools": it.tools.join(" "), "last_role": it.last_role,
                    "last_message": it.last_message, "state": format!("{:?}", it.state).to_lowercase()})
            })),
            "conversation" => Value::from_iter(self.probe.agent().conversation()?.into_iter().map(|it| {
                let calls = it.calls.iter().map(|call| json!({"id": call.id, "name": call.name, "arguments": call.arguments}));
                json!({"role": it.role, "text": it.text, "calls": Value::from_iter(calls), "answers": it.answers})
            })),
            _ => Value::from_iter(self.tui()?.wire().requests(0)?.into_iter().map(|it| {
                json!({"method": it.method, "path": it.path, "status": it.status})
            })),
        })
    }
}

/// As an agent if the target is one, and otherwise whichever of a server and a TUI it has.
fn start(probe: &Probe) -> Result<Option<Tui>> {
    let launch = Launch::new().size(probe.parameter("columns")?, probe.parameter("rows")?);
    let lacks =
        |error: &Error| error.kind() == ErrorKind::Invalid && error.message().contains(" has no ");
    match probe.agent().within(BOOT).start(launch.clone()) {
        Err(error) if lacks(&error) => {}
        session => return session.map(|it| Some(it.tui().clone())),
    }
    let server = probe.server().within(BOOT);
    match server.start(&Start::new()) {
        Err(error) if lacks(&error) => {}
        started => started.and_then(|()| server.wait_ready())?,
    }
    match probe.launch(launch) {
        Err(error) if lacks(&error) => Ok(None),
        tui => tui.and_then(|tui| tui.within(BOOT).wait_ready().map(|()| Some(tui))),
    }
}

fn act(agent: &Session, how: &str) -> Result<()> {
    match how {
        "idle" => agent.wait_idle(),
        "busy" => agent.wait_busy(),
        "approve" => agent.approve(),
        "refuse" => agent.refuse(),
        "interrupt" => agent.interrupt(),
        "exit" => agent.exit().map(drop),
        _ => agent.resume().and_then(|()| agent.tui().expect_exit()),
    }
}

fn trap(how: &str, request: Pattern) -> Trigger {
    match how {
        "drop-request" => Trigger::drop_request(request),
        "drop-response" => Trigger::drop_response(request),
        "late-request" => Trigger::hold_request(request).hold_for(LATE_BY),
        "late-response" => Trigger::hold_response(request).hold_for(LATE_BY),
        _ => Trigger::status(request, 503),
    }
}

fn mcp_fault(how: &str) -> Fault {
    match how {
        "refuse" => Fault::Refuse,
        "stall" => Fault::Stall,
        "heal" => Fault::Heal,
        "cut" => Fault::Cut,
        "forget-sessions" => Fault::ForgetSessions,
        _ => Fault::Restart,
    }
}
