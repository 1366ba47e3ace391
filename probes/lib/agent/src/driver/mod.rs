//! The probe as the user: it sends each prompt, disrupts the turn, and waits for its end.

mod calls;
mod checks;
mod compaction;
mod disk;
mod disruption;
mod lifecycle;

use std::time::Duration;

use probehost_sdk::agent::{Session, State};
use probehost_sdk::disk::Fault as DiskFault;
use probehost_sdk::{Exit, Judge, Launch, Probe, Result};
use probehost_steps::AGENT_SIZE as SIZE;

use self::calls::CallState;
pub use self::calls::Reaction;
use self::disk::DiskState;
use crate::history::{History, HistoryChecker};
use crate::model::Model;
use crate::outage::Retries;
use crate::prefix::Prefix;
use crate::screen::Baseline;
use crate::steps::{self, Abilities, AgentStep, Answer, Disruption, Fault, Outage, Stage, Then};
use crate::turn::{Incident, Turn};
use crate::violation::{AGENT_RECOVERS, Violation};
use crate::waiting::{self, KNOWN_HANG, NextAction, TIMEOUT};

const BOOT: Duration = Duration::from_secs(90);
/// How long to wait for the screen that a key needs, or for the key's effect.
const SHORT_WAIT: Duration = Duration::from_secs(5);
/// How often a command's files are looked at. Nothing announces that they change.
const TICK: Duration = Duration::from_millis(50);
/// An agent gets this many turns to reach an MCP server, and a while between them to reconnect.
const TOOL_TURNS: usize = 3;
const RECONNECTING: Duration = Duration::from_secs(5);
/// Many programs exit if their interrupt key comes twice within a second or two. So it is not pressed
/// again, nor are the keys to exit, until this long after an interrupted turn has ended.
const INTERRUPT_GAP: Duration = Duration::from_secs(3);
const MAX_QUESTIONS: usize = 10;
const NO_SIGN_OF_A_TURN: &str =
    "`agent.busy` does not match while the turn goes on, so no interrupt could be sent";

pub struct Driver<'a> {
    probe: &'a Probe,
    pub(crate) abilities: Abilities,
    session: Session,
    model: Model<'a>,
    history_checker: HistoryChecker,
    /// The latest incident of the turn before, and whether there has been any.
    incident: Option<Incident>,
    has_had_incident: bool,
    /// While its context seems full, an agent may rightly refuse a prompt.
    may_be_full: bool,
    turns_since_compaction: usize,
    /// The latest request, unless an incident has followed it.
    last_prefix: Option<Prefix>,
    /// How the first request after a resume differs from the last before it, until that is judged.
    change_on_resume: Option<Violation>,
    /// The last request before an exit, until the first after it has come.
    live: Option<History>,
    /// Whether it has had no prompt since it was started again. It need not take its exit keys yet.
    has_just_started: bool,
    baseline: Baseline,
    /// The time from which the interrupt key may be pressed again.
    next_interrupt: Duration,
    disk: DiskState,
    calls: CallState,
}

/// Why a turn has no end.
struct Stuck {
    cause: &'static str,
    /// How long the driver waited, if the only evidence is that time ran out.
    waited: Option<Duration>,
}

impl<'a> Driver<'a> {
    pub fn start(probe: &'a Probe, kind: steps::Session) -> Result<Self> {
        let agent = probe.agent().within(BOOT);
        let abilities = Abilities::of(&agent, kind)?;
        let model = Model::new(probe, &abilities)?;
        let session =
            agent.start(Launch::new().size(SIZE.0, SIZE.1)).or_error("it did not start")?;
        session.tui().expect_exit()?;
        let session = session.within(TIMEOUT);
        Ok(Self {
            probe,
            abilities,
            session,
            model,
            history_checker: HistoryChecker::default(),
            incident: None,
            has_had_incident: false,
            may_be_full: false,
            turns_since_compaction: 0,
            last_prefix: None,
            change_on_resume: None,
            live: None,
            has_just_started: false,
            baseline: Baseline::default(),
            next_interrupt: Duration::ZERO,
            disk: DiskState::default(),
            calls: CallState::default(),
        })
    }

    pub(crate) fn take_step(&mut self, step: AgentStep) -> Result<()> {
        if self.disk.is_locked_out {
            self.probe.no_effect("the agent no longer starts");
            return Ok(());
        }
        let mut outcome = self.play(step);
        while !self.disk.is_locked_out {
            outcome = if !self.new_disk_faults()?.is_empty() {
                self.recover_from_disk_fault()
            } else if outcome.is_ok() && self.is_resume_due(matches!(step, AgentStep::Check(_))) {
                self.resume_after_disk_fault()
            } else {
                return outcome;
            };
        }
        Ok(())
    }

    fn play(&mut self, step: AgentStep) -> Result<()> {
        match step {
            AgentStep::Turn(Answer::Tool, disruption) => self.run_tool_turns(disruption),
            AgentStep::Turn(answer, disruption) => self.run_turn(answer, disruption).map(drop),
            AgentStep::Compact(how, summary) => self.compact(how, summary),
            AgentStep::Outage(outage) => self.play_turn(Answer::Text, None, Some(outage)).map(drop),
            AgentStep::Check(then) => {
                let turn = self.run_turn(Answer::Text, None)?;
                let may_resume = !self.disk.owes_a_resume && !self.has_just_started;
                match turn.final_reply() {
                    Some(reply) if then == Then::Resume && may_resume => {
                        self.exit_and_resume(&reply.history)
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    /// If a call fails, asks again, as a user would.
    fn run_tool_turns(&mut self, mut disruption: Option<(Stage, Disruption)>) -> Result<()> {
        for tries in 0..TOOL_TURNS {
            if tries > 1 {
                self.probe.pause(RECONNECTING);
            }
            let turn = self.run_turn(Answer::Tool, disruption.take())?;
            let is_mcps_fault = matches!(
                turn.incident,
                None | Some(
                    Incident::Interrupt | Incident::Fault(Fault::McpCut | Fault::McpRestart)
                )
            );
            let got_through =
                turn.replies.iter().any(|reply| reply.has_a_result_of(&turn.tool_results));
            if got_through || !is_mcps_fault || turn.calls().count() == 0 {
                return Ok(());
            }
        }
        self.report_no_recovery("an MCP server that works again stays out of reach".into(), None)
    }

    fn run_turn(
        &mut self,
        answer: Answer,
        disruption: Option<(Stage, Disruption)>,
    ) -> Result<Turn> {
        self.play_turn(answer, disruption, None)
    }

    fn play_turn(
        &mut self,
        answer: Answer,
        disruption: Option<(Stage, Disruption)>,
        outage: Option<Outage>,
    ) -> Result<Turn> {
        self.ensure_disk_works()?;
        let (prompt, text) = self.model.new_prompt();
        let (mut turn, before) =
            (Turn::new(prompt, answer, disruption), self.session.tui().text()?);
        turn.outage = outage.map(|outage| (outage, Retries::default()));
        self.turns_since_compaction += 1;
        self.has_just_started = false;
        if !self.has_had_incident {
            self.baseline.add(&before);
        }
        let began = self.probe.now();
        self.ensure_no_question()?;
        let stuck = match self.session.prompt(&text, &[]).in_time()? {
            Some(()) => self.await_turn_end(&mut turn)?,
            None => {
                self.ensure_no_question()?;
                Some(Stuck { cause: "it takes no prompt", waited: Some(self.probe.now() - began) })
            }
        };
        if turn.interrupts > 0 {
            self.next_interrupt = self.probe.now() + INTERRUPT_GAP;
        }
        if stuck.is_none() && self.new_disk_faults()?.is_empty() {
            self.ensure_turn_is_over(&turn)?;
        }
        self.model.release(&mut turn)?;
        self.note_what_is_saved(&turn)?;
        self.ensure_disk_works()?;
        if turn.disruption.is_some() {
            self.probe.no_effect("the turn never came to that stage");
        }
        self.has_had_incident |= turn.incident.is_some();
        if stuck.is_some() && self.may_be_full {
            self.probe.warn("the agent took no more prompts once its context seemed full");
            self.go_on_after_failure()?;
        } else if let Some(Stuck { cause, waited }) = stuck {
            let cause = self.cause_in(&turn, cause);
            self.report_no_recovery(cause, waited)?;
            self.go_on_after_failure()?;
        } else {
            self.check_turn(&turn, &before)?;
            self.incident = turn.incident;
        }
        if turn.incident == Some(Incident::Kill) {
            self.resume(Incident::Kill)?;
        }
        Ok(turn)
    }

    fn cause_in(&self, turn: &Turn, what: &str) -> String {
        format!("{what}{}", Incident::after(turn.incident.or(self.incident)))
    }

    /// Between two turns, a question shows that the first was not over.
    fn ensure_no_question(&self) -> Result<()> {
        let why =
            "it asks a question after its turn seemed over, so `agent.busy` misses some state";
        match self.session.state()? {
            State::Asking => Err(self.target_file_error(why)),
            _ => Ok(()),
        }
    }

    /// Serves the model and answers questions until the turn ends, or the agent is stuck.
    fn await_turn_end(&mut self, turn: &mut Turn) -> Result<Option<Stuck>> {
        let (tui, mut screen) = (self.session.tui().clone(), String::new());
        let [mut acted, mut was_busy, mut changed] = [self.probe.now(); 3];
        let mut unknown_hang = None;
        while turn.incident != Some(Incident::Kill)
            && !self.new_disk_faults()?.contains(&DiskFault::Kill)
        {
            let was_served = self.model.serve(turn, TICK)?;
            if let Some(exit) = tui.within(Duration::ZERO).wait_for_exit().in_time()? {
                self.probe.log(&format!("it ended with {}", exit_in_words(exit)));
                return Ok(Some(Stuck { cause: "it exits by itself", waited: None }));
            }
            let (state, now, text) = (self.session.state()?, self.probe.now(), tui.text()?);
            self.look_for_disk_notice(&text)?;
            acted = if was_served { now } else { acted };
            was_busy = if state == State::Idle { was_busy } else { now };
            changed = if std::mem::replace(&mut screen, text) == screen { changed } else { now };

            let is_due = self.model.is_held(turn)?
                || (state == State::Asking && turn.awaits(Stage::Approval));
            if let Some((stage, disruption)) = turn.disruption.filter(|_| is_due) {
                self.disrupt(turn, stage, disruption)?;
            } else if state == State::Asking {
                if turn.approvals + turn.refusals >= MAX_QUESTIONS {
                    return Ok(Some(Stuck {
                        cause: "it asks for approval without end",
                        waited: None,
                    }));
                }
                self.answer_question(turn)?;
            } else {
                let next = match state {
                    State::Idle => {
                        waiting::while_idle(turn, now - acted, now - was_busy, now - changed)
                    }
                    _ => waiting::while_busy(turn, now - acted, self.abilities.interrupt),
                };
                // With a full context or a failing disk, it may rightly refuse the prompt.
                let is_refused = turn.replies.is_empty()
                    && now - acted.max(was_busy) >= SHORT_WAIT
                    && (self.may_be_full || !self.new_disk_faults()?.is_empty());
                match next {
                    NextAction::Wait if is_refused => break,
                    NextAction::Wait if now - acted >= KNOWN_HANG => {
                        let later = match state {
                            State::Idle if now - was_busy < KNOWN_HANG => NextAction::Wait,
                            State::Idle => waiting::while_idle(turn, TIMEOUT, TIMEOUT, TIMEOUT),
                            _ => waiting::while_busy(turn, TIMEOUT, self.abilities.interrupt),
                        };
                        if let NextAction::GiveUp(cause) = later
                            && unknown_hang.replace(cause) != Some(cause)
                            && self.probe.is_excused(AGENT_RECOVERS, &self.cause_in(turn, cause))
                        {
                            return Ok(Some(Stuck { cause, waited: None }));
                        }
                        continue;
                    }
                    NextAction::Wait => continue,
                    NextAction::EndTurn => break,
                    NextAction::GiveUp(cause) => {
                        return Ok(Some(Stuck { cause, waited: Some(now - acted) }));
                    }
                    NextAction::Interrupt => {
                        // It may have just ended the turn by itself.
                        if !self.interrupt(turn)? && self.session.state()? == State::Busy {
                            return Err(self.target_file_error(NO_SIGN_OF_A_TURN));
                        }
                    }
                }
            }
            acted = self.probe.now();
        }
        Ok(None)
    }

    fn answer_question(&mut self, turn: &mut Turn) -> Result<()> {
        let session = self.session.within(SHORT_WAIT);
        turn.may_have_answered_unseen = false;
        if turn.answer == Answer::Refused {
            turn.refusals += usize::from(session.refuse().in_time()?.is_some());
            turn.incident = turn.incident.or((turn.refusals > 0).then_some(Incident::Refusal));
        } else {
            turn.approvals += usize::from(session.approve().in_time()?.is_some());
        }
        let goes = self.probe.check("question-goes").within(SHORT_WAIT);
        goes.eventually(|| Ok(session.state()? != State::Asking)).in_time().map(drop)
    }
}

fn exit_in_words(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("code {code}"),
        Exit::Signal(signal) => format!("signal {signal}"),
    }
}
