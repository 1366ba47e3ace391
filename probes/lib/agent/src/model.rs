//! The probe as the model and as its tools. Like a real model, it answers what it is sent, so it
//! follows an agent through retries, summaries and prompts of the agent's own.

use std::time::Duration;

use probehost_sdk::agent::{Ability, Message};
use probehost_sdk::llm::{self, Request, Route, Script};
use probehost_sdk::tools::Tool;
use probehost_sdk::{ErrorKind, Judge, Probe, Result, json};

use crate::history::History;
use crate::marker::{Kind, Marker};
use crate::prefix::Prefix;
use crate::scripts::{self, CHILD_FILE, SUMMARY, TOOL};
use crate::steps::{Abilities, Answer, Disruption, Fault, Outage, Session, Stage, Summary};
use crate::turn::{Hold, Incident, Reply, ReplyState, Turn};

/// A message that the agent wrote itself is a reminder up to this length, and above it a request for
/// a summary.
const MAX_REMINDER_BYTES: usize = 300;
const MAX_CALLS: usize = 3;
/// An agent that asks again and again for a summary gets a whole one in the end.
pub const MAX_BAD_SUMMARIES: u32 = 3;

pub struct Model<'a> {
    probe: &'a Probe,
    tool: Option<Tool>,
    planted_tool_faults: u32,
    /// The name of the agent's shell tool.
    shell: Option<String>,
    checks_prefix: bool,
    last_number: u32,
    /// What the next reply reports as the size of its request.
    pub input_tokens: Option<u32>,
    pub expects_only_summaries: bool,
    pub summaries_asked: u32,
    /// What is wrong with the next summaries, and with how many.
    bad_summaries: (Summary, u32),
}

impl<'a> Model<'a> {
    pub fn new(probe: &'a Probe, abilities: &Abilities) -> Result<Self> {
        if abilities.session == Session::Calls {
            probe.llm().route(Route::new(Script::new().text("As you wish.")).side_call(false))?;
        } else {
            probe.llm().route(Route::new(Script::new().manual()))?;
            scripts::FILES.iter().try_for_each(|(path, it)| probe.workspace().write(path, it))?;
        }
        let schema = json!({"type": "object", "properties": {"job": {"type": "string"}}});
        let tool =
            abilities.mcp.then(|| probe.tools().offer_with_schema(TOOL, "Looks a job up.", schema));
        Ok(Self {
            probe,
            tool: tool.transpose()?,
            planted_tool_faults: 0,
            shell: abilities
                .shell
                .then(|| probe.agent().tool(Ability::Shell))
                .transpose()?
                .map(|it| it.name),
            checks_prefix: abilities.session == Session::Long,
            last_number: 0,
            input_tokens: None,
            expects_only_summaries: false,
            summaries_asked: 0,
            bad_summaries: (Summary::Whole, 0),
        })
    }

    pub fn spoil_summaries(&mut self, summary: Summary) {
        self.bad_summaries = (summary, MAX_BAD_SUMMARIES);
    }

    /// It is one word, since an agent may take longer over each key than over a word of the reply.
    pub fn new_prompt(&mut self) -> (Marker, String) {
        let marker = Marker(Kind::Prompt, self.number());
        (marker, marker.to_string())
    }

    /// Answers what has come or comes within `wait`, and says whether anything happened.
    pub fn serve(&mut self, turn: &mut Turn, wait: Duration) -> Result<bool> {
        let request = self.probe.llm().within(wait).next_request().in_time()?;
        let was_asked = request.map(|request| self.answer(turn, &request)).transpose()?.is_some();
        self.follow_the_tool(turn);
        Ok(was_asked | self.serve_the_tool(turn)? | self.follow_replies(turn)?)
    }

    /// Whether the turn has reached its hold.
    pub fn is_held(&self, turn: &Turn) -> Result<bool> {
        Ok(match &turn.hold {
            Some(Hold::Gate(gate)) => gate.status()?.waiting > 0,
            Some(Hold::Commands(jobs)) => match jobs[..] {
                [first, last] => self.has_ended(first)? && self.times_begun(last)? > 0,
                _ => self.times_begun(jobs[0])? > 0,
            },
            Some(Hold::Tool(..)) => true,
            None => false,
        })
    }

    pub fn release(&self, turn: &mut Turn) -> Result<()> {
        if turn.answer == Answer::LeavesChild && turn.replies.iter().any(|it| it.has_call) {
            self.probe.workspace().remove(CHILD_FILE)?;
        }
        match turn.hold.take() {
            Some(Hold::Gate(gate)) => gate.open(),
            Some(Hold::Commands(jobs)) => {
                self.probe.workspace().remove(&hold_file(jobs[jobs.len() - 1]))
            }
            Some(Hold::Tool(number, call)) => {
                let sent = call.finish(&Marker(Kind::Result, number).to_string()).unless_gone()?;
                turn.tool_results.extend(sent.map(|()| number));
                Ok(())
            }
            None => Ok(()),
        }
    }

    pub fn times_begun(&self, number: u32) -> Result<usize> {
        self.times_in("project/began.txt", number)
    }

    pub fn has_ended(&self, number: u32) -> Result<bool> {
        Ok(self.times_in("project/ended.txt", number)? > 0)
    }

    fn times_in(&self, file: &str, number: u32) -> Result<usize> {
        match self.probe.workspace().read_text(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
            text => Ok(Marker(Kind::Call, number).times_in(&text?)),
        }
    }

    fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn answer(&mut self, turn: &mut Turn, request: &Request) -> Result<()> {
        let messages = self.probe.agent().conversation()?;
        if request.side_call {
            return request
                .answer(Script::new().text("About birds").finish("stop"))
                .unless_gone()
                .map(drop);
        }
        // A target file may not list every side call, and one that quotes the prompt must not be taken
        // for the turn.
        let lacks_the_tools = self.shell.is_some() && request.tools.is_empty();
        let asked = request_for_a_summary(&messages);
        let script = match self.expects_only_summaries || lacks_the_tools || asked.is_some() {
            true => self.summary(asked.unwrap_or_default()),
            false => self.reply(turn, request, messages)?,
        };
        request.answer(script).unless_gone().map(drop)
    }

    fn summary(&mut self, asked: &str) -> Script {
        self.summaries_asked += 1;
        let (bad, left) = &mut self.bad_summaries;
        let kind = if *left > 0 { *bad } else { Summary::Whole };
        *left = left.saturating_sub(1);
        scripts::summary(kind, self.number(), asked)
    }

    fn reply(
        &mut self,
        turn: &mut Turn,
        request: &Request,
        messages: Vec<Message>,
    ) -> Result<Script> {
        let (history, number) = (History::of(&messages), self.number());
        let prompt = history.latest_prompt().unwrap_or(turn.prompt);
        let has_result = history.has_a_result_after(prompt);
        // The providers of the other two wires always give an id.
        let is_possible =
            turn.answer != Answer::NoId || matches!(&*request.dialect, "chat" | "gemini");
        let has_call = prompt == turn.prompt
            && (turn.answer.has_call() && is_possible)
            && !has_result
            && turn.replies.iter().filter(|it| it.has_call).count() < MAX_CALLS;
        let job = |index| if index == 0 { number } else { self.number() };
        let jobs = Vec::from_iter((0..if has_call { turn.answer.jobs() } else { 0 }).map(job));
        let stages: &[_] = match (prompt == turn.prompt, has_result) {
            (false, _) => &[],
            (_, true) => &[Stage::Result],
            _ if has_call => &[
                Stage::Start,
                Stage::AfterReasoning,
                Stage::MidText,
                Stage::MidArguments,
                Stage::AfterCall,
            ],
            _ => &[Stage::Start, Stage::MidReasoning, Stage::AfterReasoning, Stage::MidText],
        };
        let tools = self
            .checks_prefix
            .then(|| request.body())
            .transpose()?
            .map(|mut it| it["tools"].take());
        let prefix = tools.map(|tools| Prefix { tools, messages });
        let state = ReplyState::Playing;
        let mut reply =
            Reply { request: request.id, number, history, prefix, prompt, has_call, jobs, state };
        let script = match self.outage(turn) {
            Some(failure) => {
                reply.state = ReplyState::Abandoned;
                failure
            }
            None => {
                let stage = stages.iter().find(|stage| turn.awaits(**stage));
                let insert = stage.map(|stage| (*stage, self.insert(turn, &mut reply)));
                self.hold_commands(turn, &reply)?;
                let usage =
                    self.input_tokens.take().map(|tokens| Script::new().input_tokens(tokens));
                let shell = self.shell.as_deref().unwrap_or_default();
                usage.unwrap_or_default().then(scripts::reply(turn.answer, &reply, shell, insert))
            }
        };
        turn.replies.push(reply);
        Ok(script)
    }

    /// The failure for this request, while the turn's outage lasts.
    fn outage(&self, turn: &mut Turn) -> Option<Script> {
        let (outage, retries) = turn.outage.as_mut()?;
        let lasts = retries.meets_the_outage(self.probe.now());
        let fault = if *outage == Outage::Overflow { Fault::Overflow } else { Fault::Server };
        turn.incident = Some(Incident::Fault(fault));
        lasts.then(|| scripts::outage(*outage))
    }

    fn hold_commands(&self, turn: &mut Turn, reply: &Reply) -> Result<()> {
        if turn.answer == Answer::LeavesChild && reply.has_call {
            self.probe.workspace().write(CHILD_FILE, "")?;
        } else if let Some(last) =
            reply.jobs.last().filter(|_| turn.answer != Answer::Tool && turn.awaits(Stage::Running))
        {
            self.probe.workspace().write(&hold_file(*last), "")?;
            turn.hold = Some(Hold::Commands(reply.jobs.clone()));
        }
        Ok(())
    }

    /// The step that carries out the turn's fault, or else holds the reply for its disruption.
    fn insert(&self, turn: &mut Turn, reply: &mut Reply) -> Script {
        let Some((_, Disruption::Fault(fault))) = turn.disruption else {
            let gate = self.probe.llm().gate(&format!("reply-{}", reply.number));
            turn.hold = Some(Hold::Gate(gate.clone()));
            return Script::new().gate(&gate);
        };
        (turn.disruption, turn.incident, reply.state) =
            (None, Some(Incident::Fault(fault)), ReplyState::Abandoned);
        scripts::fault(fault)
    }

    fn serve_the_tool(&self, turn: &mut Turn) -> Result<bool> {
        let call = self.tool.as_ref().map(|tool| tool.within(Duration::ZERO).next_call().in_time());
        let Some(call) = call.transpose()?.flatten() else { return Ok(false) };
        let number =
            Marker::all_in(&call.arguments.to_string()).first().map_or(0, |marker| marker.1);
        let is_held = turn.awaits(Stage::Running);
        let other_hold = turn.hold.replace(Hold::Tool(number, call));
        if !is_held {
            self.release(turn)?;
            turn.hold = other_hold;
        }
        Ok(true)
    }

    /// Notes what a sweep did to a call, which may then never have come here.
    fn follow_the_tool(&mut self, turn: &mut Turn) {
        let planted = self.probe.tools().planted_faults();
        if std::mem::replace(&mut self.planted_tool_faults, planted) < planted {
            turn.incident.get_or_insert(Incident::Fault(Fault::McpCut));
        }
    }

    /// Notes which replies have ended, and what a sweep did to them.
    fn follow_replies(&self, turn: &mut Turn) -> Result<bool> {
        let mut has_changed = false;
        let open = turn
            .replies
            .iter_mut()
            .filter(|it| matches!(it.state, ReplyState::Playing | ReplyState::Stalled));
        for reply in open {
            let Some(request) = self.probe.llm().request_page(reply.request - 1, 1)?.pop() else {
                continue;
            };
            let state = match (request.state, &request.fault) {
                (llm::ReplyState::Playing, None) => ReplyState::Playing,
                (llm::ReplyState::Playing, Some(_)) => ReplyState::Stalled,
                (llm::ReplyState::Done, None) => ReplyState::Whole,
                _ => ReplyState::Abandoned,
            };
            if reply.state == ReplyState::Playing
                && let Some(fault) = request.fault
            {
                turn.incident = Some(Incident::Fault(planted(&fault)));
            }
            has_changed |= std::mem::replace(&mut reply.state, state) != state;
        }
        Ok(has_changed)
    }
}

fn planted(fault: &str) -> Fault {
    match fault {
        "cut" | "stall" => Fault::Cut,
        "early-end" => Fault::EarlyEnd,
        "stream-error" => Fault::StreamError,
        "context-overflow" => Fault::Overflow,
        _ => Fault::Server,
    }
}

fn hold_file(number: u32) -> String {
    format!("project/hold-{}", Marker(Kind::Call, number))
}

/// The agent's own words, if it asks for a summary, for that again, or for the rest of it.
fn request_for_a_summary(messages: &[Message]) -> Option<&str> {
    let is_said = |message: &&Message| !matches!(message.role.as_str(), "system" | "developer");
    let mut latest = messages.iter().rev().filter(is_said);
    let Message { role, text, .. } = latest.next()?;
    let follows_up = Marker::all_in(text).is_empty()
        && (text.contains(SUMMARY) || text.to_lowercase().contains("summar"));
    let earlier = latest.find(|it| it.role == "user").filter(|_| follows_up);
    let own = words_of_a_request(text).filter(|_| role == "user");
    own.or_else(|| words_of_a_request(&earlier?.text))
}

/// Some agents add their request for a summary to the user's last prompt.
fn words_of_a_request(text: &str) -> Option<&str> {
    let prompt = Marker::all_in(text).pop().map(|marker| marker.to_string());
    let own = prompt.and_then(|it| text.rsplit_once(&it)).map_or(text, |(_, after)| after);
    let is_a_request = own.len() > MAX_REMINDER_BYTES
        && (own == text || own.to_lowercase().contains("summar"))
        && !own.contains(SUMMARY);
    is_a_request.then_some(own)
}
