//! Starts the target, and carries out one step on it.

use std::time::Duration;

use probehost_live::{
    AgentVerb, AnswerTool, BreakDisk, BreakRequest, CallApi, DEFAULT_REPLY, ExpectFile,
    FIRST_SCREEN_WAS_AWAITED, FileReply, FileTool, LATE_BY, LiveStep, McpFault, Reply,
    ReplyFailure, RequestFault, START_TIMEOUT, ScreenTest, Seconds, StopSignal, Traffic, WireFault,
};
use probehost_sdk::agent::Session;
use probehost_sdk::http::Request;
use probehost_sdk::llm::{Route, Script, Trouble};
use probehost_sdk::network::{Pattern, Trigger};
use probehost_sdk::tools::{Fault, Tool};
use probehost_sdk::{
    Error, ErrorKind, Judge, Launch, Probe, Result, Signal, Snapshot, Start, Tui, Value, disk, json,
};
use probehost_steps::InputExt;
use serde::Deserialize;

/// How long a program gets to draw its first screen, and to take an input.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Driver<'a> {
    probe: &'a Probe,
    tui: Option<Tui>,
    tool: Option<Tool>,
}

impl<'a> Driver<'a> {
    pub fn start(probe: &'a Probe) -> Result<Self> {
        let take_over: i64 = probe.parameter("take_over")?;
        if take_over != 0 {
            let tui = take_over.try_into().ok().map(|number| probe.tui(number));
            tui.iter().try_for_each(Tui::expect_exit)?;
            return Ok(Self { probe, tui, tool: None });
        }
        probe.llm().route(Route::new(Script::new().text(DEFAULT_REPLY)).side_call(false))?;
        if probe.parameter("disk")? {
            probe.disk().watch()?;
        }
        let tool = Some(probe.parameter::<String>("tool")?).filter(|name| !name.is_empty());
        let tool = tool.map(|name| probe.tools().offer(&name, &name)).transpose()?;
        let tui = start_target(probe).or_error("it did not start")?;
        if let Some(tui) = &tui {
            tui.expect_exit()?;
            let tui = tui.within(SETTLE_TIMEOUT);
            if tui.text()?.trim().is_empty() && tui.wait_for_regex(r"\S").is_ok() {
                probe.fact(FIRST_SCREEN_WAS_AWAITED, true)?;
            }
            tui.settle()?;
        }
        Ok(Self { probe, tui, tool })
    }

    /// Gives what the step read, if anything.
    pub fn take(&self, step: &LiveStep) -> Result<Value> {
        let Self { probe, .. } = self;
        match step {
            LiveStep::Input(input) => {
                input.give(self.tui()?)?;
                self.tui()?.within(SETTLE_TIMEOUT).settle()?;
            }
            LiveStep::Signal(step) => {
                self.tui()?.signal(Signal::Named(step.signal.0.clone().leak()))?;
                self.tui()?.within(SETTLE_TIMEOUT).settle()?;
            }
            LiveStep::Wait(step) => self.wait_for(step.how, &step.text, step.seconds)?,
            LiveStep::Expect(step) => {
                let cause = format!("the screen never {} {:?}", step.how.word(), step.text);
                self.wait_for(step.how, &step.text, step.seconds)
                    .or_fail(&step.check.0)
                    .map_err(|error| error.because(&cause))?;
            }
            LiveStep::Snapshot(step) => {
                let options = step.masks.lines().fold(Snapshot::new(), Snapshot::mask);
                let options = if step.holds.has_styles() { options.styles() } else { options };
                let options = if step.holds.has_cursor() { options.cursor() } else { options };
                self.tui()?
                    .within(step.seconds.duration())
                    .snapshot_with(&step.name.0, &options)?;
            }
            LiveStep::Reply(reply) => {
                self.script_reply(
                    &reply.text,
                    &reply.gate,
                    &reply.when,
                    calls(reply)?.then(ending(reply)),
                )?;
            }
            LiveStep::FileReply(reply) => {
                self.script_reply(&reply.text, &reply.gate, &reply.when, file_call(reply))?;
            }
            LiveStep::WriteFile(step) => {
                probe.workspace().write(&step.path.in_project(), &step.text)?
            }
            LiveStep::ExpectFile(step) => self.expect_file(step)?,
            LiveStep::WaitHeld(step) => {
                let gate = probe.llm().gate(&step.gate.0);
                gate.within(step.seconds.duration()).wait_until_reached()?;
            }
            LiveStep::Release(step) => probe.llm().gate(&step.gate.0).open()?,
            LiveStep::Read(step) => return self.read(step.what),
            LiveStep::BreakWire(step) => match step.how {
                WireFault::Offline => self.tui()?.wire().partition()?,
                WireFault::Heal => self.tui()?.wire().heal()?,
                WireFault::Cut => drop(self.tui()?.wire().cut(&Pattern::any())?),
            },
            LiveStep::BreakRequest(step) => _ = self.tui()?.wire().arm(trigger(step))?,
            LiveStep::BreakMcp(step) => probe.tools().inject(mcp_fault(step.how))?,
            LiveStep::BreakDisk(step) => probe.disk().arm(disk_trigger(step)?)?,
            LiveStep::HealDisk(_) => probe.disk().heal()?,
            LiveStep::AnswerTool(step) => return self.answer_tool(step),
            LiveStep::RestartServer(step) => {
                let server = probe.server().within(START_TIMEOUT);
                server.stop(match step.signal {
                    StopSignal::Term => Signal::Term,
                    StopSignal::Kill => Signal::Kill,
                })?;
                server.start(&Start::new()).and_then(|()| server.wait_ready())?;
            }
            LiveStep::CallApi(step) => return self.call_api(step),
            LiveStep::Prompt(step) => self.agent()?.prompt(&step.text, &[])?,
            LiveStep::Agent(step) => act(&self.agent()?.within(step.seconds.duration()), step.how)?,
        }
        Ok(Value::Null)
    }

    fn tui(&self) -> Result<&Tui> {
        self.tui.as_ref().ok_or_else(|| Error::unjudged("this run has no TUI"))
    }

    fn agent(&self) -> Result<Session> {
        Ok(self.probe.agent().session(self.tui()?))
    }

    fn wait_for(&self, how: ScreenTest, text: &str, seconds: Seconds) -> Result<()> {
        let tui = self.tui()?.within(seconds.duration());
        match how {
            ScreenTest::Shows => tui.wait_for_wrapped_text(text),
            ScreenTest::Matches => tui.wait_for_regex(text).map(drop),
            ScreenTest::Lacks => tui.wait_for_absence(text),
        }
    }

    fn expect_file(&self, ExpectFile { seconds, path, text, check }: &ExpectFile) -> Result<()> {
        let check = self.probe.check(&check.0).within(seconds.duration());
        check
            .expecting(format!("it to hold {text:?}"))
            .because(format!("{} never holds {text:?}", path.0))
            .eventually(|| self.probe.workspace().holds(&path.in_project(), text))
    }

    /// Scripts one reply: its text, its gate, and then the other steps.
    fn script_reply(&self, text: &str, gate: &str, when: &str, rest: Script) -> Result<()> {
        let llm = self.probe.llm();
        let start = [
            (!text.is_empty()).then(|| Script::new().text(text)),
            (!gate.is_empty()).then(|| Script::new().gate(&llm.gate(gate))),
        ];
        let script = start.into_iter().flatten().fold(Script::new(), Script::then).then(rest);
        let route = Route::new(script).side_call(false).times(1);
        llm.route(if when.is_empty() { route } else { route.last_message(when) }).map(drop)
    }

    /// Gives the call's arguments.
    fn answer_tool(&self, step: &AnswerTool) -> Result<Value> {
        let no_tool = || Error::unjudged("no tool is offered; start with --tool");
        let tool = self.tool.as_ref().ok_or_else(no_tool)?;
        let call = tool.within(step.seconds.duration()).next_call()?;
        call.finish(&step.text).map(|()| call.arguments)
    }

    fn call_api(&self, CallApi { method, path, json }: &CallApi) -> Result<Value> {
        let mut request = Request::new(&method.0, &path.0);
        if !json.is_empty() {
            request = request.json(json.parse()?);
        }
        let response = self.probe.http().send(request)?;
        let body = response.json().unwrap_or_else(|_| json!(response.text()));
        Ok(json!({"status": response.status(), "body": body}))
    }

    fn read(&self, what: Traffic) -> Result<Value> {
        Ok(match what {
            Traffic::Model => Value::from_iter(self.probe.llm().requests(0)?.into_iter().map(|it| {
                json!({"id": it.id, "side_call": it.side_call, "tools": it.tools.join(" "), "last_role": it.last_role,
                    "last_message": it.last_message, "state": format!("{:?}", it.state).to_lowercase()})
            })),
            Traffic::Conversation => Value::from_iter(self.probe.agent().conversation()?.into_iter().map(|it| {
                let calls = it.calls.iter().map(|call| json!({"id": call.id, "name": call.name, "arguments": call.arguments}));
                json!({"role": it.role, "text": it.text, "calls": Value::from_iter(calls), "answers": it.answers})
            })),
            Traffic::Tui => Value::from_iter(self.tui()?.wire().requests(0)?.into_iter().map(|it| {
                json!({"method": it.method, "path": it.path, "status": it.status})
            })),
        })
    }
}

/// As an agent if the target is one, and otherwise whichever of a server and a TUI it has.
fn start_target(probe: &Probe) -> Result<Option<Tui>> {
    let launch = Launch::new().size(probe.parameter("columns")?, probe.parameter("rows")?);
    let lacks =
        |error: &Error| error.kind() == ErrorKind::Invalid && error.message().contains(" has no ");
    match probe.agent().within(START_TIMEOUT).start(launch.clone()) {
        Err(error) if lacks(&error) => {}
        session => return session.map(|it| Some(it.tui().clone())),
    }
    let server = probe.server().within(START_TIMEOUT);
    match server.start(&Start::new()) {
        Err(error) if lacks(&error) => {}
        started => started.and_then(|()| server.wait_ready())?,
    }
    match probe.launch(launch) {
        Err(error) if lacks(&error) => Ok(None),
        tui => tui.and_then(|tui| tui.within(START_TIMEOUT).wait_ready().map(|()| Some(tui))),
    }
}

fn calls(Reply { shell, call, arguments, .. }: &Reply) -> Result<Script> {
    let script = if shell.is_empty() { Script::new() } else { Script::new().shell(shell) };
    Ok(if call.is_empty() { script } else { script.tool_call(call, arguments.parse()?) })
}

fn file_call(FileReply { tool, path, old, new, .. }: &FileReply) -> Script {
    match tool {
        FileTool::Read => Script::new().read(&path.0),
        FileTool::Write => Script::new().write(&path.0, new),
        FileTool::Edit => Script::new().edit(&path.0, old, new),
    }
}

fn ending(reply: &Reply) -> Script {
    let script = Script::new();
    let error = match reply.failure {
        ReplyFailure::None => return script,
        ReplyFailure::Cut => return script.cut(),
        ReplyFailure::End => return script.end(),
        ReplyFailure::Stall => return script.stall(),
        ReplyFailure::RateLimit => Trouble::RateLimit,
        ReplyFailure::Server => Trouble::Server,
        ReplyFailure::Overloaded => Trouble::Overloaded,
        ReplyFailure::ContextOverflow => Trouble::ContextOverflow,
    };
    if reply.has_content() { script.stream_error(error) } else { script.error(error) }
}

fn act(agent: &Session, verb: AgentVerb) -> Result<()> {
    match verb {
        AgentVerb::Idle => agent.wait_idle(),
        AgentVerb::Busy => agent.wait_busy(),
        AgentVerb::Approve => agent.approve(),
        AgentVerb::Refuse => agent.refuse(),
        AgentVerb::Interrupt => agent.interrupt(),
        AgentVerb::Exit => agent.exit().map(drop),
        AgentVerb::Resume => agent.resume().and_then(|()| agent.tui().expect_exit()),
    }
}

fn trigger(BreakRequest { how, method, path }: &BreakRequest) -> Trigger {
    let request = Pattern::any().method(&method.0).path(&path.0);
    match how {
        RequestFault::DropRequest => Trigger::drop_request(request),
        RequestFault::DropResponse => Trigger::drop_response(request),
        RequestFault::LateRequest => Trigger::hold_request(request).hold_for(LATE_BY),
        RequestFault::LateResponse => Trigger::hold_response(request).hold_for(LATE_BY),
        RequestFault::Status503 => Trigger::status(request, 503),
    }
}

fn disk_trigger(BreakDisk { how, call, path }: &BreakDisk) -> Result<disk::Trigger> {
    let trigger = disk::Trigger::new(Deserialize::deserialize(json!(how))?);
    let trigger = trigger.call(Deserialize::deserialize(json!(call))?);
    Ok(if path.is_empty() { trigger } else { trigger.path(path) })
}

fn mcp_fault(how: McpFault) -> Fault {
    match how {
        McpFault::Refuse => Fault::Refuse,
        McpFault::Stall => Fault::Stall,
        McpFault::Heal => Fault::Heal,
        McpFault::Cut => Fault::Cut,
        McpFault::ForgetSessions => Fault::ForgetSessions,
        McpFault::Restart => Fault::Restart,
    }
}
