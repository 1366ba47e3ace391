//! Fails every message of a probe's run in turn, to find bugs without being told where they are.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::batch;
use super::case::Case;
use super::engine::{Engine, Event};
use super::queue::Queue;
use super::replay::{Goal, Replays, discard, replay_until};
use super::rule::{FIRST_REPLAYS, Replay, Ruling};
use super::sources::{FaultCandidate, Faults, Scope, Shard, Story};
use crate::format::folder::{Failure, RunFolder, Verdict};
use crate::format::trace::{Link, PlantedFault};
use crate::run::{Job, Plan};

pub struct Sweep<'a> {
    pub engine: Engine<'a>,
    pub job: &'a Job<'a>,
    /// The untouched run's.
    pub plan: &'a Plan,
    pub scope: Scope,
    pub shard: Shard,
    /// Whether it ends at its first finding.
    pub fail_fast: bool,
    /// No fault is begun after this.
    pub deadline: Option<Instant>,
}

struct State {
    faults: Faults,
    queue: Queue,
    found: BTreeSet<String>,
}

impl Sweep<'_> {
    /// Makes the untouched run, and gives what could have struck it.
    pub fn survey(&self) -> Result<Vec<FaultCandidate>> {
        let Self { engine, job, plan, scope, .. } = self;
        let surveys_disk = scope.links.contains(&Link::Disk);
        engine.emit(Event::Planned(1))?;
        let untouched = engine.run(job, &Plan { survey: true, surveys_disk, ..(*plan).clone() })?;
        engine.emit(Event::Finished(&untouched))?;
        let report = untouched.dir.join(RunFolder::REPORT);
        let report = report.display();
        ensure!(
            untouched.result.verdict == Verdict::Pass,
            "the untouched run must pass before a sweep; see {report}"
        );
        for link in &scope.links {
            ensure!(
                !Scope::new(job, vec![link.clone()], None).survey(&untouched)?.is_empty(),
                "there is nothing to sweep: the run had no {} on the link `{link}`. The links are tui, \
                 model, mcp, disk and the names of the TUIs",
                if *link == Link::Disk { "change of a file" } else { "HTTP request" }
            );
        }
        let candidates = scope.survey(&untouched)?;
        ensure!(!candidates.is_empty(), "--only matches none of the requests in {report}");
        Ok(candidates)
    }

    /// Runs the plan once with each fault, and repeats a run that fails. Gives the faults of each case
    /// that was left.
    pub fn run(&self, candidates: &[FaultCandidate]) -> Result<Vec<Vec<PlantedFault>>> {
        let (faults, queue) = (Faults::new(self.shard), Queue::default());
        let mut state = State { faults, queue, found: BTreeSet::new() };
        let cases = state.faults.of_story(&Story::WHOLE, candidates);
        self.engine.emit(Event::News(&format!(
            "planting {}",
            crate::util::text::count(cases.len(), "fault")
        )))?;
        self.add(&mut state.queue, cases)?;
        let state = Mutex::new(state);
        let next = || {
            let mut state = state.lock();
            let is_over = self.engine.has_stopped()
                || self.deadline.is_some_and(|it| Instant::now() >= it)
                || (self.fail_fast && !state.found.is_empty());
            (!is_over).then(|| state.queue.take(|_| true)).flatten()
        };
        self.engine.work(next, |case| self.try_case(&case, &state))?;
        Ok(state.into_inner().queue.cases().map(|case| case.faults.clone()).collect())
    }

    fn add(&self, queue: &mut Queue, cases: Vec<Case>) -> Result<()> {
        self.engine.emit(Event::Planned(cases.len() as u64))?;
        cases.into_iter().for_each(|case| queue.push(case, 0));
        Ok(())
    }

    fn try_case(&self, case: &Case, state: &Mutex<State>) -> Result<()> {
        let Self { engine, job, .. } = self;
        let plan = batch::pack(self.plan, std::slice::from_ref(case));
        let first = engine.run(job, &plan)?;
        if first.result.verdict == Verdict::Pass {
            let (candidates, State { faults, queue, .. }) =
                (self.scope.survey(&first)?, &mut *state.lock());
            self.add(queue, faults.pairs(case, None, &candidates))?;
        }
        let Some(failure) = first.result.failure.clone() else {
            return engine.emit(Event::Finished(&first));
        };
        if first.result.faults_fired() {
            state.lock().queue.note_failure(case);
        }
        // With time short, a bug that is a finding already is not worth a repeat.
        let is_known = self.deadline.is_some() && state.lock().found.contains(&failure.signature);
        let runs = Mutex::new(vec![first]);
        let ruling =
            if is_known { Ok(Ruling::Finding) } else { self.repeat(plan, &failure, &runs) };
        let without_repeats = Ruling::without_replays(&job.probe.description, &failure);
        for mut run in runs.into_inner() {
            if run.result.signature() == Some(&failure.signature) {
                mark(&mut run, ruling.as_ref().unwrap_or(&without_repeats))?;
            }
            engine.emit(Event::Finished(&run))?;
        }
        let is_a_finding = ruling? == Ruling::Finding;
        state.lock().found.extend(is_a_finding.then_some(failure.signature));
        Ok(())
    }

    /// Repeats the failure in `runs` until it comes back, and adds the repeats to them.
    fn repeat(
        &self,
        plan: Plan,
        failure: &Failure,
        runs: &Mutex<Vec<RunFolder>>,
    ) -> Result<Ruling> {
        let Self { engine, job, .. } = *self;
        let rate = replay_until(engine, Goal::FailureOr(FIRST_REPLAYS), || {
            engine.emit(Event::Planned(1))?;
            let run = engine.run(job, &plan)?;
            let replay =
                Replay::of(&run.result, run.result.signature() == Some(&failure.signature));
            runs.lock().push(run);
            Ok(Some(replay))
        })?;
        let traced = runs.lock()[0].result.clone();
        Replays { engine, job, plan, other: &discard }.rule(failure, rate, Some(&traced))
    }
}

fn mark(run: &mut RunFolder, ruling: &Ruling) -> Result<()> {
    let result = &mut run.result;
    // A failure without the fault says nothing about that fault.
    let confirmed = *ruling == Ruling::Finding && result.faults_fired();
    result.faults.iter_mut().for_each(|fault| fault.confirmed = confirmed);
    result.unconfirmed = *ruling != Ruling::Finding;
    if let Ruling::Unconfirmed(why) = ruling {
        result.warnings.push(format!("the failure is unconfirmed: {why}"));
    }
    run.save()
}
