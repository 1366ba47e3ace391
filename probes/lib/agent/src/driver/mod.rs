//! The probe as the person at the keyboard, who sees each turn through.

mod judge;

use std::time::Duration;

use probehost_sdk::agent::{Session, State};
use probehost_sdk::{Exit, Judge, Launch, Probe, Result, Signal, Start, tools};

use crate::history::{History, Ledger};
use crate::model::Model;
use crate::moves::{Abilities, Answer, Fault, Move, Stage, Then, Upset};
use crate::turn::{Trouble, Turn};
use crate::watch::{self, Advice, PATIENCE};

const BOOT: Duration = Duration::from_secs(90);
/// How long the person looks for what a key needs, or for its effect.
const GLANCE: Duration = Duration::from_secs(5);
/// How long an agent gets to take in what the model has sent, before it is upset. A spinner may never rest.
const REST: Duration = Duration::from_secs(1);
/// How often a command's files are looked at. Nothing announces that they change.
const TICK: Duration = Duration::from_millis(50);
const SIZE: (u16, u16) = (100, 50);
const SMALL_SIZE: (u16, u16) = (40, 12);
/// An MCP server gets this many turns to be reached, and the agent a while between them to connect again.
const TOOL_TURNS: usize = 3;
const RECONNECTING: Duration = Duration::from_secs(5);
const MOST_QUESTIONS: usize = 10;

pub struct Person<'a> {
    probe: &'a Probe,
    pub abilities: Abilities,
    session: Session,
    model: Model<'a>,
    ledger: Ledger,
    /// The latest trouble of the turn before, and whether there has been any.
    trouble: Option<Trouble>,
    has_had_trouble: bool,
    /// After that, an agent may rightly replace its history with a summary.
    has_overflowed: bool,
    /// The last request before an exit, until the first after it has come.
    live: Option<History>,
}

impl<'a> Person<'a> {
    pub fn sit_down(probe: &'a Probe) -> Result<Self> {
        let agent = probe.agent().within(BOOT);
        let abilities = Abilities::of(&agent)?;
        let model = Model::new(probe, &abilities)?;
        let session =
            agent.start(Launch::new().size(SIZE.0, SIZE.1)).or_error("it did not start")?;
        session.tui().expect_exit()?;
        let (ledger, trouble, has_had_trouble, has_overflowed, live) = Default::default();
        let session = session.within(PATIENCE);
        Ok(Self {
            probe,
            abilities,
            session,
            model,
            ledger,
            trouble,
            has_had_trouble,
            has_overflowed,
            live,
        })
    }

    pub fn make(&mut self, step: Move) -> Result<()> {
        match step {
            Move::Turn(Answer::Tool, upset) => self.use_the_tool(upset),
            Move::Turn(answer, upset) => self.take_a_turn(answer, upset).map(drop),
            Move::Check(then) => {
                let turn = self.take_a_turn(Answer::Text, None)?;
                match turn.final_reply() {
                    Some(reply) if then == Then::Resume => self.leave_and_come_back(&reply.history),
                    _ => Ok(()),
                }
            }
        }
    }

    /// If a call fails, the person asks again.
    fn use_the_tool(&mut self, mut upset: Option<(Stage, Upset)>) -> Result<()> {
        for tries in 0..TOOL_TURNS {
            if tries > 1 {
                self.probe.pause(RECONNECTING);
            }
            let turn = self.take_a_turn(Answer::Tool, upset.take())?;
            let is_mcps_fault = matches!(
                turn.trouble,
                None | Some(Trouble::Interrupt | Trouble::Fault(Fault::McpCut | Fault::McpRestart))
            );
            let got_through =
                turn.replies.iter().any(|reply| reply.has_a_result_of(&turn.tool_results));
            if got_through || !is_mcps_fault || turn.calls().count() == 0 {
                return Ok(());
            }
        }
        self.does_not_recover("an MCP server that works again stays out of reach".into(), "")
    }

    fn leave_and_come_back(&mut self, live: &History) -> Result<()> {
        if let Err(error) = self.session.exit() {
            let cause = format!("its keys do not make it exit{}", Trouble::after(self.trouble));
            return self
                .does_not_recover(cause, error.message())
                .and_then(|()| self.start_afresh());
        }
        self.resume(Trouble::Resume)?;
        self.live = (!self.has_overflowed).then(|| live.clone());
        self.take_a_turn(Answer::Text, None).map(drop)
    }

    fn take_a_turn(&mut self, answer: Answer, upset: Option<(Stage, Upset)>) -> Result<Turn> {
        let (prompt, text) = self.model.new_prompt();
        let (mut turn, before) = (Turn::new(prompt, answer, upset), self.session.tui().text()?);
        let stuck = match self.session.prompt(&text, &[]).in_time()? {
            Some(()) => self.see_through(&mut turn)?,
            None => Some("it takes no prompt"),
        };
        self.model.release(&mut turn)?;
        if turn.upset.is_some() {
            self.probe.no_effect("the turn never came to that stage");
        }
        self.has_had_trouble |= turn.trouble.is_some();
        self.has_overflowed |= turn.trouble == Some(Trouble::Fault(Fault::Overflow));
        if let Some(stuck) = stuck {
            let cause = format!("{stuck}{}", Trouble::after(turn.trouble.or(self.trouble)));
            self.does_not_recover(
                cause,
                &format!("waited {} s for that to change", PATIENCE.as_secs()),
            )?;
            self.start_afresh()?;
        } else {
            self.judge(&turn, &before)?;
            self.trouble = turn.trouble;
        }
        if turn.trouble == Some(Trouble::Kill) {
            self.resume(Trouble::Kill)?;
        }
        Ok(turn)
    }

    /// Gives what is wrong, if the turn has no end.
    fn see_through(&mut self, turn: &mut Turn) -> Result<Option<&'static str>> {
        let (tui, mut screen) = (self.session.tui().clone(), String::new());
        let [mut acted, mut was_busy, mut changed] = [self.probe.now(); 3];
        while turn.trouble != Some(Trouble::Kill) {
            let was_served = self.model.serve(turn, TICK)?;
            if let Some(exit) = tui.within(Duration::ZERO).wait_for_exit().in_time()? {
                self.probe.log(&format!("it ended with {}", exit_in_words(exit)));
                return Ok(Some("it exits by itself"));
            }
            let (state, now, text) = (self.session.state()?, self.probe.now(), tui.text()?);
            acted = if was_served { now } else { acted };
            was_busy = if state == State::Idle { was_busy } else { now };
            changed = if std::mem::replace(&mut screen, text) == screen { changed } else { now };

            let is_due = self.model.is_held(turn)?
                || (state == State::Asking && turn.awaits(Stage::Approval));
            if let Some((_, upset)) = turn.upset.take_if(|_| is_due) {
                self.upset(turn, upset)?;
            } else if state == State::Asking {
                if turn.approvals + turn.refusals == MOST_QUESTIONS {
                    return Ok(Some("it asks for approval without end"));
                }
                self.decide(turn)?;
            } else {
                let advice = match state {
                    State::Idle => {
                        watch::while_idle(turn, now - acted, now - was_busy, now - changed)
                    }
                    _ => watch::while_busy(turn, now - acted, self.abilities.interrupt),
                };
                match advice {
                    Advice::Wait => continue,
                    Advice::TheTurnIsOver => break,
                    Advice::GiveUp(wrong) => return Ok(Some(wrong)),
                    Advice::Interrupt => self.interrupt(turn)?,
                }
            }
            acted = self.probe.now();
        }
        Ok(None)
    }

    fn upset(&mut self, turn: &mut Turn, upset: Upset) -> Result<()> {
        let tui = self.session.tui().within(REST);
        tui.wait_for_rest().in_time()?;
        turn.trouble = Some(match upset {
            // The hold stays, or the turn could end by itself first.
            Upset::Interrupt => return self.interrupt(turn),
            Upset::Queue => {
                let (prompt, text) = self.model.new_prompt();
                // An agent need not take a prompt while it is busy.
                turn.queued =
                    self.session.within(GLANCE).prompt(&text, &[]).in_time()?.map(|()| prompt);
                tui.wait_for_rest().in_time()?;
                Trouble::Queue
            }
            Upset::Resize => {
                for (columns, rows) in [SMALL_SIZE, SIZE] {
                    tui.resize(columns, rows)?;
                    tui.wait_for_rest().in_time()?;
                }
                Trouble::Resize
            }
            Upset::Kill => self.kill().map(|()| Trouble::Kill)?,
            Upset::Fault(fault) => {
                let is_a_cut = fault == Fault::McpCut;
                self.probe.tools().inject(if is_a_cut {
                    tools::Fault::Cut
                } else {
                    tools::Fault::Restart
                })?;
                Trouble::Fault(fault)
            }
        });
        self.model.release(turn)
    }

    fn interrupt(&mut self, turn: &mut Turn) -> Result<()> {
        self.session.within(GLANCE).interrupt().in_time()?;
        (turn.interrupts, turn.trouble) = (turn.interrupts + 1, Some(Trouble::Interrupt));
        Ok(())
    }

    fn decide(&mut self, turn: &mut Turn) -> Result<()> {
        let session = self.session.within(GLANCE);
        if turn.answer == Answer::Refused {
            turn.refusals += usize::from(session.refuse().in_time()?.is_some());
            turn.trouble = turn.trouble.or(Some(Trouble::Refusal));
        } else {
            turn.approvals += usize::from(session.approve().in_time()?.is_some());
        }
        let goes = self.probe.check("question-goes").within(GLANCE);
        goes.eventually(|| Ok(session.state()? != State::Asking)).in_time().map(drop)
    }

    /// The server goes too, as when the machine loses power.
    fn kill(&self) -> Result<()> {
        let (tui, server) = (self.session.tui(), self.probe.server().within(BOOT));
        if tui.within(Duration::ZERO).wait_for_exit().in_time()?.is_none() {
            tui.signal(Signal::Kill)?;
            tui.wait_for_exit()?;
        }
        if server.status().is_ok_and(|status| status.starts > 0) {
            server.stop(Signal::Kill)?;
            server.start(&Start::new())?;
            server.wait_ready()?;
        }
        Ok(())
    }

    fn resume(&mut self, trouble: Trouble) -> Result<()> {
        self.session.within(BOOT).resume().or_error("it did not resume")?;
        (self.trouble, self.has_had_trouble) = (Some(trouble), true);
        self.session.tui().expect_exit()
    }

    /// Goes on after a failure that is excused, with nothing owed.
    fn start_afresh(&mut self) -> Result<()> {
        self.kill()?;
        self.session.tui().relaunch()?;
        self.session.tui().within(BOOT).wait_ready()?;
        self.session.within(BOOT).wait_idle().or_error("it did not start again")?;
        (self.ledger, self.trouble, self.live) = Default::default();
        self.session.tui().expect_exit()
    }
}

fn exit_in_words(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("code {code}"),
        Exit::Signal(signal) => format!("signal {signal}"),
    }
}
