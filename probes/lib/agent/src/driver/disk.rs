//! What must hold after a fault on the disk. While the disk fails, no check of the probe's applies:
//! the agent may give up a turn, or exit. Once it works again, the agent must too.

use probehost_sdk::disk::Fault;
use probehost_sdk::{Error, Judge, Result};

use super::Driver;
use crate::history::HistoryChecker;
use crate::marker::{Kind, Marker};
use crate::steps::Answer;
use crate::turn::{Incident, Turn};
use crate::violation::{AGENT_RECOVERS, FAILURE_IS_SHOWN, KEEPS_WHAT_HAPPENED, SAVED_TURN_IS_LOST};

#[derive(Default)]
pub struct DiskState {
    /// How many faults the agent has recovered from.
    handled: usize,
    /// The prompts and replies that the agent had written to a file before any fault, or after a resume.
    saved: Vec<Marker>,
    /// Those of the other turns that ended with their reply.
    unsaved: Vec<Marker>,
    /// Whether the agent has shown any sign of trouble since the latest fault, or was killed by it.
    is_loss_explained: bool,
    /// Those that were unsaved when the agent went on from an earlier fault with no such sign.
    unexplained: Vec<Marker>,
    /// Whether no resume has shown yet what the latest fault has left on the disk.
    pub owes_a_resume: bool,
    /// Whether the fault may have caught it leaving or starting.
    pub is_between_sessions: bool,
    /// Whether it no longer starts, and that failure is excused.
    pub is_locked_out: bool,
}

impl DiskState {
    pub fn has_failed(&self) -> bool {
        self.handled > 0
    }
}

impl Driver<'_> {
    /// The faults that the agent has not recovered from yet.
    pub(super) fn new_disk_faults(&self) -> Result<Vec<Fault>> {
        let faults = self.probe.disk().faults()?;
        Ok(faults.iter().skip(self.disk.handled).map(|fault| fault.action).collect())
    }

    /// A notice may show for only a moment, so this is for every look at the screen.
    pub(super) fn look_for_disk_notice(&mut self, screen: &str) -> Result<()> {
        let has_failed = self.disk.owes_a_resume || !self.new_disk_faults()?.is_empty();
        self.disk.is_loss_explained |= has_failed && self.baseline.shows_trouble(screen);
        Ok(())
    }

    /// Breaks the step off if the disk has failed in it.
    pub(super) fn ensure_disk_works(&mut self) -> Result<()> {
        self.look_for_disk_notice(&self.session.tui().text()?)?;
        match self.new_disk_faults()?.is_empty() {
            true => Ok(()),
            false => Err(Error::unjudged("the disk has failed")),
        }
    }

    pub(super) fn note_what_is_saved(&mut self, turn: &Turn) -> Result<()> {
        let Some(reply) = turn.final_reply().filter(|_| turn.interrupts == 0) else {
            return Ok(());
        };
        for marker in [reply.prompt, Marker(Kind::Closing, reply.number)] {
            let is_saved = self.probe.disk().holds(marker.to_string())
                && !self.disk.owes_a_resume
                && self.new_disk_faults()?.is_empty();
            if is_saved { &mut self.disk.saved } else { &mut self.disk.unsaved }.push(marker);
        }
        Ok(())
    }

    /// Starts a new conversation, unless the faults so far still need a resume of this one.
    pub(super) fn go_on_after_failure(&mut self) -> Result<()> {
        let is_resumed =
            std::mem::take(&mut self.disk.owes_a_resume) && !self.disk.saved.is_empty();
        // It is killed for that resume, so it may lose what it had not saved.
        self.disk.is_loss_explained = is_resumed;
        if is_resumed {
            return self.start_again_and_take_a_turn();
        }
        self.forget_what_is_saved();
        self.restart()
    }

    /// After that, the agent may rightly have lost any turn.
    fn forget_what_is_saved(&mut self) {
        self.disk.saved.clear();
        self.disk.unsaved.clear();
        self.disk.unexplained.clear();
    }

    /// Gives the faults that it has put an end to.
    pub(super) fn heal_the_disk(&mut self) -> Result<Vec<Fault>> {
        let faults = self.new_disk_faults()?;
        faults.first().map(|_| self.probe.disk().heal()).transpose()?;
        self.disk.handled += faults.len();
        Ok(faults)
    }

    /// Heals the disk, and takes a turn.
    pub(super) fn recover_from_disk_fault(&mut self) -> Result<()> {
        self.look_for_disk_notice(&self.session.tui().text()?)?;
        let was_killed = self.heal_the_disk()?.contains(&Fault::Kill);
        self.disk.is_loss_explained |= was_killed;
        self.disk.owes_a_resume = self.abilities.exit && self.abilities.resume;
        (self.incident, self.has_had_incident, self.live) = (Some(Incident::Disk), true, None);
        if was_killed || self.disk.is_between_sessions || !self.is_running()? {
            return self.start_again_and_take_a_turn();
        }
        self.take_turn_after_disk_fault()
    }

    /// A start is dear, so faults share a later one for as long as they seem to have done no harm.
    pub(super) fn is_resume_due(&mut self, is_the_end: bool) -> bool {
        let DiskState { owes_a_resume, is_loss_explained, saved, unsaved, unexplained, .. } =
            &mut self.disk;
        let is_on_disk = |marker: &Marker| self.probe.disk().holds(marker.to_string());
        let may_wait = *owes_a_resume && !is_the_end && !*is_loss_explained && !saved.is_empty();
        if may_wait && unsaved.iter().all(is_on_disk) {
            unexplained.append(unsaved);
            return false;
        }
        *owes_a_resume && !self.has_just_started
    }

    pub(super) fn resume_after_disk_fault(&mut self) -> Result<()> {
        self.disk.is_between_sessions = true;
        self.exit()?;
        self.ensure_disk_works()?;
        self.start_again_and_take_a_turn()?;
        self.disk.owes_a_resume = false;
        Ok(())
    }

    /// That turn shows what was lost. What explained such a loss does not explain a later one.
    fn start_again_and_take_a_turn(&mut self) -> Result<()> {
        self.start_again()?;
        let judged = self.disk.unsaved.clone();
        self.take_turn_after_disk_fault()?;
        let DiskState { saved, unsaved, unexplained, .. } = &mut self.disk;
        unsaved.retain(|it| !judged.contains(it));
        unexplained.clear();
        // With nothing to lose, the next fault would test nothing.
        if saved.is_empty() {
            saved.extend(unsaved.extract_if(.., |it| self.probe.disk().holds(it.to_string())));
        }
        self.disk.is_loss_explained = false;
        Ok(())
    }

    fn start_again(&mut self) -> Result<()> {
        self.disk.is_between_sessions = true;
        let resumed =
            self.abilities.resume.then(|| self.kill().and_then(|()| self.resume(Incident::Disk)));
        // An agent may refuse to resume what it has lost. The next turn shows whether it could lose that.
        if !matches!(resumed, Some(Ok(()))) {
            // A start that a later fault has hit says nothing of that, and is made again.
            self.ensure_disk_works()?;
            if let Err(error) = self.restart().or_error("it did not start") {
                self.ensure_disk_works()?;
                let cause = "it does not start again after a disk fault".to_owned();
                self.report(AGENT_RECOVERS, cause, error.message())?;
                self.disk.is_locked_out = true;
                return Err(error);
            }
        }
        if resumed.is_none() {
            self.forget_what_is_saved();
        }
        (self.incident, self.disk.is_between_sessions) = (Some(Incident::Disk), false);
        Ok(())
    }

    pub(super) fn take_turn_after_disk_fault(&mut self) -> Result<()> {
        // What a request must hold now depends on what was saved.
        (self.history_checker, self.last_prefix) = (HistoryChecker::default(), None);
        let DiskState { saved, unsaved, unexplained, .. } = &self.disk;
        let [saved, mut unsaved, unexplained] = [saved, unsaved, unexplained].map(Vec::clone);
        let turn = self.run_turn(Answer::Text, None)?;
        let Some(reply) = turn.final_reply() else {
            return Ok(());
        };
        if reply.history.has_a_summary() {
            return Ok(());
        }
        unsaved.retain(|_| !self.disk.is_loss_explained);
        unsaved.extend(unexplained);
        let first_lost =
            |markers: &[Marker]| markers.iter().copied().find(|it| !reply.history.holds(*it));
        let (marker, check, cause) = match (first_lost(&saved), first_lost(&unsaved)) {
            (Some(marker), _) => (marker, KEEPS_WHAT_HAPPENED, SAVED_TURN_IS_LOST),
            (_, Some(marker)) => {
                (marker, FAILURE_IS_SHOWN, "nothing tells that a turn could not be saved")
            }
            _ => return Ok(()),
        };
        self.forget_what_is_saved();
        self.disk.unsaved.extend([reply.prompt, Marker(Kind::Closing, reply.number)]);
        let history = &reply.history;
        let detail = format!("{marker} is lost. The next request to the model holds:{history}");
        self.report(check, cause.to_owned(), &detail)
    }
}
