//! The program's saves: hands a hunt the inputs that led to one, and checks that a save which a disk
//! fault has broken is not shown as done.

use std::collections::BTreeSet;
use std::time::Duration;

use probehost_sdk::disk::Fault;
use probehost_sdk::{Error, Probe, Result};
use probehost_steps::trouble::disk_signs;
use probehost_steps::{Input, InputExt};

use crate::program::Program;

pub const CHECK: &str = "failure-is-shown";
const CAUSE: &str = "a save that failed is shown as done";
/// How long a program gets to tell of a failure, or to finish a save.
const REACTION: Duration = Duration::from_secs(1);

pub struct Saves<'a> {
    probe: &'a Probe,
    has_suggested: bool,
    faults_seen: usize,
}

impl<'a> Saves<'a> {
    pub fn new(probe: &'a Probe) -> Self {
        Self { probe, has_suggested: false, faults_seen: 0 }
    }

    /// For the end of a start, whose inputs were `path`. One story in a run is enough.
    pub fn suggest_if_saved(&mut self, program: &Program, path: &[Input]) -> Result<()> {
        let is_plain = program.awkward().is_empty();
        if !self.has_suggested
            && is_plain
            && !path.is_empty()
            && !program.rewritten_files().is_empty()
            // What a command such as git writes is no save of the program's.
            && !program.has_run_a_command()?
        {
            self.probe.suggest_sweep(&Vec::from_iter(path.iter().map(Input::step)))?;
            self.has_suggested = true;
        }
        Ok(())
    }

    /// If the disk has just failed, gives the same inputs again on a disk that works, and compares.
    pub fn check(&mut self, program: &mut Program, path: &[Input]) -> Result<()> {
        let faults = self.probe.disk().faults()?;
        let is_new = std::mem::replace(&mut self.faults_seen, faults.len()) < faults.len();
        if !is_new || faults.iter().any(|fault| fault.action == Fault::Kill) {
            return Ok(());
        }
        let failed = program.watch(REACTION)?;
        self.probe.disk().heal()?;
        let left = program.rewritten_files();

        self.probe.log("the same inputs again, on a disk that works");
        program.end()?;
        program.ensure_started()?;
        let (first, mut shown) = (program.view()?, Vec::new());
        for input in path {
            shown = vec![program.view()?];
            program.take(input)?;
        }
        shown.extend(program.watch(REACTION)?);
        // A file that differs in any other way may hold the time of its save.
        let is_lost = |(name, saved): &(String, Vec<u8>)| {
            left.get(name).is_none_or(|got| got.len() < saved.len() && saved.starts_with(got))
        };
        let Some((name, saved)) = program.rewritten_files().into_iter().find(is_lost) else {
            return Ok(());
        };
        self.probe.checked(CHECK);
        let screen = failed.last().map_or("", |view| view.trim());
        // Both runs may end on one message, if some other file cannot be saved either.
        let usual = disk_signs(&(first + &String::from_utf8_lossy(&saved)));
        let tells = failed.last() != shown.last()
            || !lines(&failed).is_subset(&lines(&shown))
            || disk_signs(screen).iter().any(|sign| !usual.contains(sign));
        if tells || self.probe.is_excused(CHECK, CAUSE) {
            return Ok(());
        }
        let message = format!(
            "{CAUSE}\n{name} lacks what was saved, and the screen is the same as after a save that works:\n{screen}"
        );
        Err(Error::fail(CHECK, message).because(CAUSE))
    }
}

fn lines(views: &[String]) -> BTreeSet<&str> {
    views.iter().flat_map(|view| view.lines()).collect()
}
