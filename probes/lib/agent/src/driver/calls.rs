//! For a probe that scripts each call itself.
//!
//! The request that brings a call's result is held until the next call is ready. So many cases fit
//! into one turn, and a file is looked at exactly when the agent has said that it is done with it.

use std::time::Duration;

use probehost_sdk::agent::{Message, State};
use probehost_sdk::disk::Fault;
use probehost_sdk::llm::{Request, Route, RouteId, Script};
use probehost_sdk::{Error, Judge, Result, Tui};

use super::Driver;
use crate::waiting::TIMEOUT;

/// A question may stay on screen for a moment after its answer.
const QUESTION_LINGERS: Duration = Duration::from_secs(1);
const RESULT_AFTER_DISK_FAULT: Duration = Duration::from_secs(3);
/// Some agents suspect a loop after about 30 calls in one turn.
const MAX_CALLS_IN_A_TURN: u32 = 20;

/// What the user does when the agent asks.
#[derive(Clone, Copy)]
pub enum Reaction<'a> {
    Approve,
    /// For a reply with two calls, whose second question may follow the first at once.
    ApproveBoth,
    ApproveAfter(&'a dyn Fn() -> Result<()>),
    Refuse,
}

#[derive(Default)]
pub struct CallState {
    held: Option<Request>,
    /// The route that is to hold the next request.
    route: Option<RouteId>,
    last_request: u32,
    turns: u32,
    in_turn: u32,
    /// Whether a disk fault has left the agent gone, or in the middle of a call.
    needs_a_restart: bool,
}

enum Event {
    Request,
    Question,
}

impl Driver<'_> {
    pub fn tui(&self) -> &Tui {
        self.session.tui()
    }

    pub fn has_disk_failed(&self) -> Result<bool> {
        Ok(!self.new_disk_faults()?.is_empty())
    }

    /// Ends a long turn, or starts the agent again if a disk fault has made that necessary.
    pub fn begin_a_case(&mut self) -> Result<()> {
        if std::mem::take(&mut self.calls.needs_a_restart) {
            self.kill()?;
            self.calls.route.take().map(|route| self.probe.llm().unroute(route)).transpose()?;
            self.calls.held = None;
            while self.probe.llm().within(Duration::ZERO).next_request().in_time()?.is_some() {}
            self.restart()?;
        }
        let is_long = self.calls.held.is_some() && self.calls.in_turn >= MAX_CALLS_IN_A_TURN;
        if is_long { self.say("That is done.") } else { Ok(()) }
    }

    /// Heals the disk, and says whether it had failed.
    pub fn end_a_case(&mut self) -> Result<bool> {
        let faults = self.heal_the_disk()?;
        self.calls.needs_a_restart = faults.contains(&Fault::Kill)
            || (!faults.is_empty() && (self.calls.held.is_none() || !self.is_running()?));
        Ok(!faults.is_empty())
    }

    /// Plays a reply with calls, and gives their results, or `None` if the user refused.
    pub fn call(&mut self, calls: Script, mut answer: Reaction) -> Result<Option<Vec<String>>> {
        let request = self.take_request()?;
        let (route, earlier) = (self.hold_next_request()?, self.probe.agent().conversation()?);
        request.answer(calls.finish("tool_calls"))?;
        self.calls.in_turn += 1;
        let mut answered = None;
        while let Event::Question = self.next_event(route, answered)? {
            // The question on screen may be that of an earlier call, and about to go.
            let session = self.session.within(QUESTION_LINGERS);
            let is_open = || session.wait_for_approval().in_time().map(|it| it.is_some());
            match answer {
                Reaction::Approve => {
                    answered = session.approve().in_time()?.map(|()| self.probe.now());
                }
                Reaction::ApproveBoth => {
                    session.approve().in_time()?;
                    answer = Reaction::Approve;
                }
                Reaction::ApproveAfter(act) if is_open()? => {
                    act()?;
                    answer = Reaction::Approve;
                }
                Reaction::Refuse if is_open()? => {
                    self.calls.route = None;
                    self.probe.llm().unroute(route)?;
                    self.session.refuse()?;
                    return self.session.wait_idle().map(|()| None);
                }
                Reaction::ApproveAfter(_) | Reaction::Refuse => {}
            }
        }
        self.calls.held = Some(self.next_request()?);
        self.results(&earlier).map(Some)
    }

    /// Plays half of a call, and interrupts the turn.
    pub fn interrupt_call(&mut self, call: Script) -> Result<()> {
        let request = self.take_request()?;
        let gate = self.probe.llm().gate(&format!("request-{}", request.id)).within(TIMEOUT);
        request.answer(Script::new().midway(Script::new().gate(&gate)).then(call))?;
        gate.wait_until_reached()?;
        self.session.interrupt()?;
        gate.wait_for_hang_up()?;
        self.session.wait_idle()
    }

    /// Ends the turn with this reply.
    pub fn say(&mut self, text: &str) -> Result<()> {
        self.take_request()?.answer(Script::new().text(text).finish("stop"))?;
        self.session.wait_idle()
    }

    /// The request that is held, or else the first of a new turn.
    fn take_request(&mut self) -> Result<Request> {
        if let Some(request) = self.calls.held.take() {
            return Ok(request);
        }
        (self.calls.turns, self.calls.in_turn) = (self.calls.turns + 1, 0);
        self.hold_next_request()?;
        self.session.prompt(&format!("Work on the files, part {}", self.calls.turns), &[])?;
        self.next_request()
    }

    fn hold_next_request(&mut self) -> Result<RouteId> {
        let route = Route::new(Script::new().manual()).side_call(false).has_tools(true);
        Ok(*self.calls.route.insert(self.probe.llm().route(route.times(1))?))
    }

    fn next_request(&mut self) -> Result<Request> {
        let request = self.probe.llm().within(TIMEOUT).next_request()?;
        (self.calls.last_request, self.calls.route) = (request.id, None);
        Ok(request)
    }

    fn next_event(&self, route: RouteId, answered: Option<Duration>) -> Result<Event> {
        let mut disk_fault_noticed = None;
        let check = self.probe.check("call-ends").within(TIMEOUT);
        check.expecting("the call's result, or a question that the target file knows").eventually(
            || {
                let requests = self.probe.llm().requests(self.calls.last_request)?;
                if requests.iter().any(|request| request.route == Some(route)) {
                    return Ok(Some(Event::Request));
                }
                self.give_up_if_no_result_can_come(&mut disk_fault_noticed)?;
                let is_new = answered.is_none_or(|at| self.probe.now() >= at + QUESTION_LINGERS);
                Ok((is_new && self.session.state()? == State::Asking).then_some(Event::Question))
            },
        )
    }

    /// An agent whose disk has failed may rightly leave, or wait for room, and then gives no result.
    fn give_up_if_no_result_can_come(&self, noticed: &mut Option<Duration>) -> Result<()> {
        let Some(fault) = self.new_disk_faults()?.pop() else {
            let is_running = self.is_running()?.then_some(());
            return is_running.ok_or_else(|| Error::unjudged("the agent has exited by itself"));
        };
        let now = self.probe.now();
        let waited = now - *noticed.get_or_insert(now);
        match fault == Fault::Kill || waited >= RESULT_AFTER_DISK_FAULT {
            true => Err(Error::unjudged("the call has no result, since the disk has failed")),
            false => Ok(()),
        }
    }

    /// The results of the calls that the conversation has gained, in the order of the calls.
    fn results(&self, earlier: &[Message]) -> Result<Vec<String>> {
        let messages = self.probe.agent().conversation()?;
        let result = |id: &str| messages.iter().find(|it| it.answers.as_deref() == Some(id));
        let is_new = |id: &&str| !call_ids(earlier).any(|old| old == *id);
        let results = call_ids(&messages).filter(is_new).map(|id| Some(result(id)?.text.clone()));
        let results = Option::<Vec<_>>::from_iter(results).filter(|it| !it.is_empty());
        results.ok_or_else(|| Error::unjudged("the request after a call lacks the call's result"))
    }
}

fn call_ids(messages: &[Message]) -> impl Iterator<Item = &str> {
    messages.iter().flat_map(|message| &message.calls).map(|call| call.id.as_str())
}
