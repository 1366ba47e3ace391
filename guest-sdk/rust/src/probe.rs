//! The one value that a probe is handed, from which it reaches everything else.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::Agent;
use crate::bindings::wit::{choices, clock, processes, report};
use crate::disk::Disk;
use crate::encode::{convert, from_millis, millis, parse, strings, to_json};
use crate::http::Http;
use crate::llm::Llm;
use crate::pipes::{Command, Piped};
use crate::process::Process;
use crate::tools::Tools;
use crate::{Check, Error, Launch, Observation, Offer, Result, Server, Step, Tui, Workspace};

/// A running probe.
#[derive(Clone, Debug)]
pub struct Probe {
    parameters: Value,
}

impl Probe {
    pub(crate) fn new(parameters: &str) -> Result<Self> {
        Ok(Self { parameters: parse(parameters)? })
    }

    /// The value of a parameter that the description declares.
    #[track_caller]
    pub fn parameter<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        match self.parameters.get(name) {
            Some(value) => convert(&format!("the parameter `{name}`"), value),
            None => Err(Error::unjudged(format!("the description has no parameter `{name}`"))),
        }
    }

    /// The target's server process.
    pub fn server(&self) -> Server {
        Server::new()
    }

    /// Starts a TUI without waiting for it; see [`Tui::wait_ready`].
    #[track_caller]
    pub fn launch(&self, options: Launch) -> Result<Tui> {
        Tui::launch(&options)
    }

    /// Starts a command of the target with pipes in place of a terminal.
    #[track_caller]
    pub fn spawn(&self, command: Command) -> Result<Piped> {
        Piped::start(&command)
    }

    /// A TUI that is running already. They count from 1, in the order of their launch.
    pub fn tui(&self, number: u32) -> Tui {
        Tui::with_id(number)
    }

    /// The clean path to the server.
    pub fn http(&self) -> Http {
        Http::new()
    }

    /// The scripted model.
    pub fn llm(&self) -> Llm {
        Llm::new()
    }

    /// The target, as a coding agent.
    pub fn agent(&self) -> Agent {
        Agent::new()
    }

    /// The tools that the host serves to the target.
    pub fn tools(&self) -> Tools {
        Tools::new()
    }

    /// The target's processes. The end of a child is seen only under the check `no-crash`.
    #[track_caller]
    pub fn processes(&self) -> Result<Vec<Process>> {
        parse(&processes::list_all())
    }

    /// The link between the target and its files.
    pub fn disk(&self) -> Disk {
        Disk::new()
    }

    /// The run's files.
    pub fn workspace(&self) -> Workspace {
        Workspace::new()
    }

    /// The time since the run began, on the timeline's clock.
    pub fn now(&self) -> Duration {
        from_millis(clock::now())
    }

    /// Lets this much time pass, for a story in which that is the point. Otherwise wait for a condition.
    pub fn pause(&self, time: Duration) {
        let ends = self.now() + time;
        while let Some(left) = ends.checked_sub(self.now()).filter(|left| !left.is_zero()) {
            clock::wait_for_activity(millis(left));
        }
    }

    /// Begins a check. Its name is short and stable, such as `draft-survives`.
    pub fn check(&self, name: &str) -> Check {
        Check::new(name)
    }

    /// Short for [`Check::eventually`] with the defaults.
    #[track_caller]
    pub fn eventually<T, O: Into<Observation<T>>>(
        &self,
        check: &str,
        look: impl FnMut() -> Result<O>,
    ) -> Result<T> {
        self.check(check).eventually(look)
    }

    /// Short for [`Check::consistently`] with the defaults.
    #[track_caller]
    pub fn consistently<O: Into<Observation>>(
        &self,
        check: &str,
        period: Duration,
        look: impl FnMut() -> Result<O>,
    ) -> Result<()> {
        self.check(check).consistently(period, look)
    }

    /// Lets the host pick one of `options` during set-up. The trace records it under `name`.
    #[track_caller]
    pub fn draw(&self, name: &str, options: &[&str]) -> Result<String> {
        Ok(choices::draw(name, &strings(options))?)
    }

    /// Lets the host pick the gauntlet's next step, or gives `None` when the run is over.
    /// `offers` must follow from the probe's model alone, never from timing.
    #[track_caller]
    pub fn next_step(&self, offers: &[Offer]) -> Result<Option<Step>> {
        choices::next_step(&to_json(&offers))?.as_deref().map(parse).transpose()
    }

    /// For a guided gauntlet: gives back the probe's own step, or in a replay the trace's. It gives
    /// `None` when the run is over, which a seeded run is once `None` is proposed.
    #[track_caller]
    pub fn propose(&self, step: Option<&Step>) -> Result<Option<Step>> {
        choices::propose(step.map(to_json).as_deref())?.as_deref().map(parse).transpose()
    }

    /// Hands a hunt steps that make a story by themselves, to sweep on the links of [`Hunt::sweeps`](crate::Hunt::sweeps).
    #[track_caller]
    pub fn suggest_sweep(&self, steps: &[Step]) -> Result<()> {
        Ok(choices::suggest_sweep(&to_json(&steps))?)
    }

    /// Tells the operator of a live run how their step went, in the form that `wit/choices.wit` gives.
    /// Says whether the run is live.
    #[track_caller]
    pub fn answer_step(&self, outcome: Value) -> Result<bool> {
        Ok(choices::answer_step(&outcome.to_string())?)
    }

    /// A number that follows from the run's seed. Prefer [`draw`](Self::draw), which a trace records.
    pub fn random_seed(&self) -> u32 {
        choices::random_seed()
    }

    /// Notes on the timeline that the current step turned out to do nothing.
    pub fn no_effect(&self, reason: &str) {
        choices::no_effect(reason);
    }

    /// Adds a line to the timeline. A single run also prints it.
    pub fn log(&self, message: &str) {
        report::log(message);
    }

    /// Adds a line to the `warnings` of the run's result.
    pub fn warn(&self, message: &str) {
        report::warn(message);
    }

    /// Whether a failure with this check and cause is deliberate or known, so that the probe should go
    /// on. A yes is also a warning in the run's result.
    pub fn is_excused(&self, check: &str, cause: &str) -> bool {
        report::is_excused(check, cause)
    }

    /// Says that the run has put this check to the test, so that a hunt can count where it held.
    pub fn checked(&self, check: &str) {
        report::checked(check);
    }

    /// Says that a wait in the probe's own loop has just run out. If the run then fails with a message
    /// that holds `words`, the host treats it as a timeout. [`Error::after_waiting`](crate::Error::after_waiting) needs no words.
    pub fn timed_out(&self, waited: Duration, words: &str) {
        report::timed_out(millis(waited), words);
    }

    /// Begins a phase: a marker in the recordings, a caption in videos, a column for `sweep`.
    pub fn mark(&self, name: &str) {
        report::mark(name);
    }

    /// States a fact for `result.json` and `compare`. A later value replaces an earlier one.
    #[track_caller]
    pub fn fact(&self, name: &str, value: impl Serialize) -> Result<()> {
        Ok(report::fact(name, &serde_json::to_string(&value)?)?)
    }

    /// Counts one visit to a coverage point that the description declares.
    pub fn cover(&self, point: &str) {
        report::cover(point);
    }

    /// Adds a document to `proof.json`.
    #[track_caller]
    pub fn attach(&self, name: &str, value: impl Serialize) -> Result<()> {
        Ok(report::attach(name, &serde_json::to_string(&value)?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misread_parameter_is_an_error_that_names_it() {
        let probe = Probe::new(r#"{"offline": true}"#).unwrap();
        assert!(probe.parameter::<bool>("offline").unwrap());
        for name in ["offline", "ofline"] {
            let error = probe.parameter::<u32>(name).unwrap_err();
            assert_eq!(error.check(), None);
            assert!(error.message().contains(&format!("`{name}`")), "{error}");
        }
    }
}
