//! All the cases of one probe in a hunt, and what follows from each outcome: a line in the ledger,
//! another try, or more cases.

use std::iter;

use anyhow::Result;
use regex::Regex;

use super::faults::{Faults, Story};
use super::seeds::Shard;
use super::survey::Scope;
use crate::format::findings::{CaseOutcome, ProbeLedger};
use crate::format::folder::{RunFolder, Verdict};
use crate::format::probe::{Description, HuntMethod, HuntSpec};
use crate::format::timeline::Event;
use crate::format::trace::{FaultAction, Link, Step, Trace};
use crate::run::Plan;
use crate::search::batch;
use crate::search::case::{Case, Kind, Stage, name_of};
use crate::search::queue::Queue;

const STORY: &str = "its story";
/// How often a case is tried before it is listed as having no verdict.
const TRIES: u32 = 2;
/// How often it is run again to get past a failure that was new.
const MOST_FAILURES: u32 = 8;

pub struct ProbeCases {
    pub description: Description,
    spec: HuntSpec,
    template: Plan,
    scope: Scope,
    shard: Shard,
    queue: Queue,
    faults: Faults,
    seeds: Box<dyn Iterator<Item = u64> + Send>,
    suggested: Vec<Vec<Step>>,
    /// The cases that failed only in a way that was known, each with its signature.
    excused: Vec<(String, Case)>,
    /// Whether its own story has passed, once that is decided.
    pub story_passes: Option<bool>,
}

impl ProbeCases {
    pub fn new(
        description: &Description,
        mut scope: Scope,
        seed: u64,
        shard: Shard,
        ledger: &mut ProbeLedger,
    ) -> Self {
        let spec = description.hunt();
        scope.links = match spec.links.is_empty() {
            true => vec![Link::EveryTui, Link::Model, Link::Mcp],
            false => spec.links.clone(),
        };
        // In the stories that a probe suggests, only the project's files are the user's.
        scope.only = (spec.method == HuntMethod::Seeds)
            .then(|| Regex::new("^/|^project/").expect("the pattern is valid"));
        ledger.cases.retain(|_, outcome| outcome.reason().is_none());
        ledger.first_pass.entry(shard.to_string()).or_default();
        ledger.describe(description);

        let seeds = iter::successors(Some(seed), |seed| Some(seed.wrapping_add(1)));
        let mut cases = Self {
            description: description.clone(),
            template: Plan::seeded(Trace::new(&description.name, seed, description.defaults())),
            seeds: Box::new(shard.take(seeds)),
            story_passes: (spec.method != HuntMethod::Sweep).then_some(true),
            queue: Queue::default(),
            faults: Faults::new(shard),
            suggested: Vec::new(),
            excused: Vec::new(),
            spec,
            scope,
            shard,
        };
        cases.first_cases().into_iter().for_each(|case| cases.add(case, ledger));
        cases
    }

    fn first_cases(&self) -> Vec<Case> {
        let HuntSpec { method, cases, ending, .. } = &self.spec;
        let listed = |steps: Vec<Step>| Case {
            name: name_of(&steps),
            steps: Some(steps),
            ending: ending.clone(),
            ..Case::default()
        };
        let whole = |kind| Case { name: STORY.to_owned(), kind, ..Case::default() };
        let mut first = Vec::from_iter(self.shard.take(cases.iter().cloned()).map(listed));
        match (method, &self.description.gauntlet) {
            (HuntMethod::Sweep, _) => first.push(whole(Kind::Survey)),
            (HuntMethod::Cases, Some(gauntlet)) if cases.is_empty() => {
                first.extend(
                    self.shard.take(gauntlet.story.iter()).map(|it| listed(vec![it.clone()])),
                );
            }
            (HuntMethod::Cases, None) if self.shard.owns(&self.description.name) => {
                first.push(whole(Kind::Listed))
            }
            _ => {}
        }
        first
    }

    fn add(&mut self, mut case: Case, ledger: &mut ProbeLedger) {
        let may_share = case.steps.is_some() && case.kind != Kind::Survey;
        case.company = self.spec.batch.filter(|_| may_share).map_or(1, usize::from);
        if self.spec.late {
            case.stage = Stage::Later;
        } else if case.stage == Stage::FirstPass {
            ledger.first_pass.entry(self.shard.to_string()).or_default().insert(case.name.clone());
        }
        // A survey is made again, since the cases that are left come from it.
        if ledger.is_judged(&case.name) && case.kind != Kind::Survey {
            case.stage = Stage::Later;
        }
        let latest_try =
            ledger.order.get(&case.name).copied().filter(|_| case.kind != Kind::Survey);
        self.queue.push(case, latest_try.unwrap_or(0));
    }

    /// Whether it has only seeds to begin with.
    pub fn is_open_ended(&self) -> bool {
        self.spec.method == HuntMethod::Seeds && self.spec.cases.is_empty() && !self.spec.late
    }

    pub fn has(&self, stage: Stage) -> bool {
        let has_seeds = stage == Stage::Seeds && self.spec.method == HuntMethod::Seeds;
        has_seeds || self.queue.cases().any(|it| it.stage == stage)
    }

    pub fn has_a_survey(&self) -> bool {
        self.queue.cases().any(|it| it.kind == Kind::Survey && it.stage == Stage::FirstPass)
    }

    pub fn batch_size(&self) -> u32 {
        self.spec.batch.map_or(1, |it| it.get() as u32)
    }

    /// The cases for one run. [`Self::has`] says whether there are any.
    pub fn take(&mut self, stage: Stage, ledger: &ProbeLedger) -> Vec<Case> {
        let survey = self.queue.take(|it| it.stage == stage && it.kind == Kind::Survey);
        let mut cases = survey.map_or_else(|| self.queue.take_batch(stage), |it| vec![it]);
        if cases.is_empty() && stage == Stage::Seeds {
            let case = |seed| Case {
                name: format!("seed {seed}"),
                kind: Kind::Seed(seed),
                stage,
                ..Case::default()
            };
            cases.extend(self.seeds.by_ref().map(case).find(|it| !ledger.is_judged(&it.name)));
        }
        // A program drops its history once that has overflowed, and with it what the final check looks at.
        let overflows =
            |case: &Case| case.faults.iter().any(|it| it.action == FaultAction::ContextOverflow);
        cases.sort_by_key(|case| (!case.leads, !overflows(case)));
        cases
    }

    pub fn plan(&self, cases: &[Case]) -> Plan {
        let mut plan = batch::pack(&self.template, cases);
        plan.surveys_disk = cases[0].kind == Kind::Survey && self.scope.links.contains(&Link::Disk);
        if matches!(cases[0].kind, Kind::Seed(_)) {
            plan.trace.parameters.extend(self.spec.settings.clone());
        }
        plan
    }

    /// For cases whose run was cut off.
    pub fn put_back(&mut self, cases: impl IntoIterator<Item = Case>) {
        cases.into_iter().for_each(|case| self.queue.push(case, 0));
    }

    /// Says how many of the cases now have an outcome.
    pub fn settle(
        &mut self,
        cases: Vec<Case>,
        run: &RunFolder,
        ledger: &mut ProbeLedger,
    ) -> Result<usize> {
        let outcomes = batch::judge(&cases, run, self.description.gauntlet.as_ref())?;
        let (size, last, settled) =
            (cases.len(), batch::last_begun(run), outcomes.iter().flatten().count());
        self.learn(&cases, &outcomes, run, ledger)?;
        for (index, (mut case, outcome)) in cases.into_iter().zip(outcomes).enumerate() {
            let Some(outcome) = outcome else {
                // An error may be the work of any case before it, so these part company.
                if index < last && !run.result.is_judged() {
                    case.company = size.div_ceil(2);
                } else if run.result.verdict == Verdict::Pass {
                    // The run was wound up, so it had more cases than fit.
                    case.company = (size - last) / 2;
                }
                self.put_back([case]);
                continue;
            };
            let retry = self.retry(&case, &outcome, run, index == last);
            // A miss in company may be the doing of another case.
            if !(outcome.is_a_miss() && retry.is_some() && size > 1) {
                ledger.record(&case.name, outcome.clone());
            }
            if !matches!(case.kind, Kind::Seed(_)) {
                ledger.note_try(&case.name);
            }
            if case.kind == Kind::Survey && case.steps.is_none() && retry.is_none() {
                self.story_passes = Some(run.result.verdict == Verdict::Pass);
            }
            match (retry, outcome) {
                (Some(again), _) => self.put_back([again]),
                (None, CaseOutcome::Failed { signature }) if case.kind != Kind::Survey => {
                    self.queue.note_failure(&case);
                    self.excused.push((signature, case));
                }
                _ => {}
            }
        }
        Ok(settled)
    }

    fn retry(
        &self,
        case: &Case,
        outcome: &CaseOutcome,
        run: &RunFolder,
        is_last: bool,
    ) -> Option<Case> {
        let again = Case { misses: case.misses + 1, ..case.clone() };
        let has_tries = again.misses < TRIES;
        let ended_by = run.result.signature().filter(|_| is_last);
        match outcome {
            CaseOutcome::Error { .. } => has_tries.then_some(Case { company: 1, ..again }),
            CaseOutcome::NotExercised { .. } => has_tries.then_some(Case { leads: true, ..again }),
            // Once a failure is known, a run goes on past it, and may meet another.
            CaseOutcome::Failed { .. } if let Some(signature) = ended_by => {
                let is_new = !run.trace.known.contains(signature) && again.misses < MOST_FAILURES;
                match case.kind {
                    Kind::Survey => (is_new || has_tries).then_some(again),
                    Kind::Listed | Kind::Fault => {
                        (is_new && self.spec.batch.is_some()).then_some(again)
                    }
                    Kind::Seed(_) => None,
                }
            }
            _ => None,
        }
    }

    /// Adds the cases that a run has brought to light.
    fn learn(
        &mut self,
        cases: &[Case],
        outcomes: &[Option<CaseOutcome>],
        run: &RunFolder,
        ledger: &mut ProbeLedger,
    ) -> Result<()> {
        let (gauntlet, mut more) = (self.description.gauntlet.as_ref(), Vec::new());
        match cases[0].kind {
            Kind::Survey if run.result.verdict == Verdict::Pass => {
                let ends_with_a_check =
                    cases[0].steps.is_none() || gauntlet.is_some_and(|it| it.last.is_some());
                let story = Story { steps: &run.trace.steps, gauntlet, ends_with_a_check };
                more = self.faults.of_story(&story, &self.scope.survey(run)?);
            }
            Kind::Fault => {
                let candidates = self.scope.survey(run)?;
                for (number, (case, outcome)) in (1..).zip(cases.iter().zip(outcomes)) {
                    if matches!(outcome, Some(CaseOutcome::Held { .. })) {
                        more.extend(self.faults.pairs(
                            case,
                            (cases.len() > 1).then_some(number),
                            &candidates,
                        ));
                    }
                }
            }
            Kind::Listed | Kind::Seed(_) if self.spec.method == HuntMethod::Seeds => {
                for entry in run.entries()? {
                    if let Event::SweepSuggested { steps } = entry?.event
                        && !self.suggested.contains(&steps)
                    {
                        self.suggested.push(steps.clone());
                        let name = format!("the story {}", name_of(&steps));
                        more.push(Case {
                            name,
                            kind: Kind::Survey,
                            steps: Some(steps),
                            ..Case::default()
                        });
                    }
                }
            }
            _ => {}
        }
        more.into_iter().for_each(|case| self.add(case, ledger));
        Ok(())
    }

    /// A signature is no longer known, so the cases that it excused get a run of their own.
    pub fn reopen(&mut self, signature: &str) {
        let cases = Vec::from_iter(self.excused.extract_if(.., |(it, _)| it == signature));
        let shared = cases.into_iter().filter(|(_, case)| case.company > 1);
        self.put_back(shared.map(|(_, case)| Case { company: 1, ..case }));
    }

    /// For a first pass that is over. What an earlier hunt has left, and this one never met, has no case.
    pub fn close_first_pass(&self, ledger: &mut ProbeLedger) {
        let own = ledger.first_pass.get(&self.shard.to_string()).cloned().unwrap_or_default();
        for name in
            own.iter().filter(|it| !ledger.cases.contains_key(*it)).cloned().collect::<Vec<_>>()
        {
            let reason = "an earlier hunt met its message, and this one did not".to_owned();
            ledger.record(&name, CaseOutcome::Inapplicable { reason });
        }
    }
}
