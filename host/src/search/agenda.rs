//! Which probe of a hunt gets the next run. The first pass goes first, and within it what matters most
//! and costs least.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::case::{Case, Kind, Stage};
use super::sources::ProbeCases;
use crate::format::findings::{CaseOutcome, Ledger};
use crate::format::folder::{RunFolder, Verdict};
use crate::format::probe::{HuntMethod, Need};
use crate::format::trace::Link;
use crate::run::Plan;

/// A probe is given up after this many errors in a row, or fewer if no run of it was ever judged.
const MOST_ERRORS: u32 = 5;
const MOST_FIRST_ERRORS: u32 = 3;
/// A probe that is written for one program gets only so many seeds during the first pass.
const FIRST_SEEDS: u32 = 3;
/// What a run is taken to cost until one has been made.
const USUAL_RUN: Duration = Duration::from_secs(10);

pub struct Agenda {
    probes: Vec<Probe>,
    pub ledger: Ledger,
}

/// The cases of one run.
#[derive(Clone)]
pub struct Batch {
    /// The index of their probe.
    pub probe: usize,
    pub cases: Vec<Case>,
    pub plan: Plan,
    stage: Stage,
    began: Instant,
}

struct Probe {
    cases: ProbeCases,
    /// By stage.
    spent: [Duration; 3],
    running: Vec<(Stage, Instant)>,
    settled: u32,
    judged_runs: u32,
    errors_in_a_row: u32,
    /// How many failures that were new it has met.
    findings: u32,
}

impl Agenda {
    pub fn new(probes: Vec<ProbeCases>, ledger: Ledger) -> Self {
        let probe = |cases| Probe {
            cases,
            spent: Default::default(),
            running: Vec::new(),
            settled: 0,
            judged_runs: 0,
            errors_in_a_row: 0,
            findings: 0,
        };
        Self { probes: probes.into_iter().map(probe).collect(), ledger }
    }

    /// Whether some of the first pass is still to be handed out, or to be revealed by a survey.
    pub fn is_in_first_pass(&self) -> bool {
        let awaits_its_story =
            |it: &Probe| it.is_the_plain_story() && it.cases.story_passes.is_none();
        self.usable().any(|(_, it)| it.cases.has(Stage::FirstPass) || awaits_its_story(it))
    }

    pub fn next(&mut self) -> Option<Batch> {
        let (probe, stage) =
            self.open_ended().or_else(|| self.first_pass()).or_else(|| self.later())?;
        let Probe { cases: source, running, .. } = &mut self.probes[probe];
        let cases = source.take(stage, self.ledger.of(&source.description.name));
        let began = Instant::now();
        running.push((stage, began));
        Some(Batch { probe, plan: source.plan(&cases), cases, stage, began })
    }

    /// A probe that has only seeds would otherwise never run in a short hunt. It gets an equal share.
    fn open_ended(&self) -> Option<(usize, Stage)> {
        let all = || self.usable().map(|(_, it)| it);
        let total: Duration =
            all().flat_map(|it| [Stage::FirstPass, Stage::Seeds].map(|stage| it.time(stage))).sum();
        let share = total / all().count().max(2) as u32;
        let is_due = |it: &Probe| {
            let runs = it.judged_runs + it.running.len() as u32;
            let has_had_its_seeds = it.cases.description.target.is_some() && runs >= FIRST_SEEDS;
            let has_only_seeds = it.cases.is_open_ended() && !it.cases.has(Stage::FirstPass);
            has_only_seeds && it.time(Stage::Seeds) <= share && !has_had_its_seeds
        };
        let due = self.usable().filter(|(_, it)| is_due(it) && self.is_in_first_pass());
        due.min_by_key(|(_, it)| it.time(Stage::Seeds)).map(|(index, _)| (index, Stage::Seeds))
    }

    fn first_pass(&self) -> Option<(usize, Stage)> {
        let open = self.usable().filter(|(_, it)| it.cases.has(Stage::FirstPass));
        let best = open.min_by_key(|(_, it)| {
            (
                !it.cases.has_a_survey(),
                !it.cases.description.has_a_critical_check(),
                it.cost_of_a_case(),
            )
        });
        best.map(|(index, _)| (index, Stage::FirstPass))
    }

    /// The time goes to the probes in proportion to what they find.
    fn later(&self) -> Option<(usize, Stage)> {
        let stages = self.usable().flat_map(|it| [(it, Stage::Seeds), (it, Stage::Later)]);
        let open = stages.filter(|((_, it), stage)| it.cases.has(*stage));
        let best = open.min_by_key(|((_, it), stage)| it.time(*stage) / (1 + it.findings.min(3)));
        best.map(|((index, _), stage)| (index, stage))
    }

    /// There is no run if it was cut off.
    pub fn settle(&mut self, batch: Batch, run: Option<&RunFolder>) -> Result<()> {
        let Batch { probe, cases, stage, began, .. } = batch;
        let probe = &mut self.probes[probe];
        let ledger = self.ledger.of(&probe.cases.description.name);
        probe.running.retain(|it| *it != (stage, began));
        probe.spent[stage as usize] += began.elapsed();
        let Some(run) = run else {
            if let [Case { name, kind: Kind::Seed(_), .. }] = &cases[..] {
                let reason = "the hunt ended before its run did".to_owned();
                ledger.record(name, CaseOutcome::Inapplicable { reason });
            }
            probe.cases.put_back(cases);
            return Ok(());
        };
        let is_judged = run.result.verdict != Verdict::Error;
        probe.errors_in_a_row = if is_judged { 0 } else { probe.errors_in_a_row + 1 };
        probe.judged_runs += u32::from(is_judged);
        probe.findings +=
            u32::from(run.result.signature().is_some_and(|it| !run.trace.known.contains(it)));
        probe.settled += probe.cases.settle(cases, run, ledger)? as u32;
        Ok(())
    }

    pub fn reopen(&mut self, signature: &str) {
        self.probes.iter_mut().for_each(|it| it.cases.reopen(signature));
    }

    /// If an agent's plain story cannot be run, a harder one can only raise false alarms.
    pub fn is_in_doubt(&self, probe: usize) -> bool {
        let has_failed =
            |it: &Probe| it.is_the_plain_story() && it.cases.story_passes == Some(false);
        let probe = &self.probes[probe];
        probe.drives_an_agent() && !probe.is_the_plain_story() && self.probes.iter().any(has_failed)
    }

    /// Gives the ledger, and the names of the probes that could not be run.
    pub fn close(mut self) -> (Ledger, Vec<String>) {
        let mut unusable = Vec::new();
        for (index, probe) in self.probes.iter().enumerate() {
            let name = &probe.cases.description.name;
            if !self.is_usable(index) || (probe.judged_runs == 0 && probe.errors_in_a_row > 0) {
                unusable.push(name.clone());
            } else if probe.judged_runs > 0 && !probe.cases.has(Stage::FirstPass) {
                probe.cases.close_first_pass(self.ledger.of(name));
            }
        }
        (self.ledger, unusable)
    }

    fn is_usable(&self, index: usize) -> bool {
        let Probe { cases, errors_in_a_row, judged_runs, .. } = &self.probes[index];
        let most_errors = if *judged_runs == 0 { MOST_FIRST_ERRORS } else { MOST_ERRORS };
        *errors_in_a_row < most_errors
            && cases.story_passes != Some(false)
            && !self.is_in_doubt(index)
    }

    fn usable(&self) -> impl Iterator<Item = (usize, &Probe)> {
        self.probes.iter().enumerate().filter(|(index, _)| self.is_usable(*index))
    }
}

impl Probe {
    /// With the runs that are going on. One that has only begun counts a little.
    fn time(&self, stage: Stage) -> Duration {
        let running = self.running.iter().filter(|(it, _)| *it == stage);
        let so_far = running.map(|(_, began)| began.elapsed().max(Duration::from_secs(1)));
        self.spent[stage as usize] + so_far.sum()
    }

    fn cost_of_a_case(&self) -> Duration {
        let measured = self.spent[Stage::FirstPass as usize].checked_div(self.settled);
        let is_measured = self.settled >= self.cases.batch_size();
        measured.filter(|_| is_measured).unwrap_or(USUAL_RUN / self.cases.batch_size())
    }

    fn drives_an_agent(&self) -> bool {
        let mut needs = self.cases.description.hunt.iter().flat_map(|it| &it.needs);
        needs.any(|need| !matches!(need, Need::Tui | Need::Server))
    }

    /// A system may lack the disk link, and still drive the program.
    fn is_the_plain_story(&self) -> bool {
        let mut hunt = self.cases.description.hunt.iter();
        self.drives_an_agent()
            && hunt.any(|it| it.method == HuntMethod::Sweep && it.links != [Link::Disk])
    }
}
