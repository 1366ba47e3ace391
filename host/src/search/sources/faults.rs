//! Makes cases of the faults that a run could have had.

use std::collections::BTreeSet;

use super::penalties::{self, FileWorth};
use super::seeds::Shard;
use super::survey::FaultCandidate;
use crate::format::trace::{DiskCall, Gauntlet, Link, Message, PlantedFault, Step};
use crate::search::case::{Case, Kind, Stage};

pub struct Faults {
    shard: Shard,
    /// Every fault that any run has shown to be possible, whichever shard it fell to.
    seen: BTreeSet<PlantedFault>,
    /// Each kind of fault on a kind of message that has its case in the first pass.
    kinds: BTreeSet<String>,
}

/// The steps of a run with no fault.
pub struct Story<'a> {
    pub steps: &'a [Step],
    pub gauntlet: Option<&'a Gauntlet>,
    /// Whether its last step is a final check, which every case then ends with.
    pub ends_with_a_check: bool,
}

impl Story<'_> {
    /// For cases that each replay all of their run.
    pub const WHOLE: Self = Self { steps: &[], gauntlet: None, ends_with_a_check: false };

    /// A case with only the steps that a fault in step `number` needs. That is several times as quick
    /// as the whole story, and what it finds is small already.
    fn cut_for(&self, link: &Link, number: usize) -> Case {
        let (before, own) = self.steps[..number.min(self.steps.len())]
            .split_at(number.min(self.steps.len()).saturating_sub(1));
        Case {
            // What a disk fault can destroy is what the earlier steps have saved or typed.
            prelude: if *link == Link::Disk { before.to_vec() } else { Vec::new() },
            steps: (!self.steps.is_empty()).then(|| own.to_vec()),
            ending: self.steps.last().filter(|_| self.ends_with_a_check).cloned(),
            leads: own.is_empty() || self.makes_the_files(link, number),
            ..Case::default()
        }
    }

    /// A program's first step makes the files that later ones only change, so each disk fault in it
    /// needs a run of its own.
    fn makes_the_files(&self, link: &Link, number: usize) -> bool {
        *link == Link::Disk && number == 1 && self.gauntlet.is_some_and(|it| !it.independent)
    }
}

impl Faults {
    pub fn new(shard: Shard) -> Self {
        Self { shard, seen: BTreeSet::new(), kinds: BTreeSet::new() }
    }

    /// This shard's cases for what a run with no fault has met, apart from those that it has given.
    pub fn of_story(&mut self, story: &Story, candidates: &[FaultCandidate]) -> Vec<Case> {
        let mut by_promise = Vec::from_iter(candidates.iter().enumerate());
        by_promise.sort_by_cached_key(|(_, it)| penalties::penalty(it));
        let mut cases = Vec::new();
        for (index, candidate @ FaultCandidate { fault, step, .. }) in by_promise {
            if !self.seen.insert(fault.clone()) {
                continue;
            }
            let kind =
                kind_of(story, candidate, candidates).filter(|it| self.kinds.insert(it.clone()));
            let stage = if kind.is_some() { Stage::FirstPass } else { Stage::Later };
            // Shards may meet other messages of a kind, but agree on whose the kind is.
            if self.shard.owns(&kind.unwrap_or_else(|| fault.to_string())) {
                cases.push((
                    index,
                    with_fault(Case { stage, ..story.cut_for(&fault.link, *step) }, candidate),
                ));
            }
        }
        cases.sort_by_key(|(index, _)| *index);
        cases.into_iter().map(|(_, case)| case).collect()
    }

    /// A case with two faults for each message that came only after the one fault of `case`, such as
    /// a retry. `number` is what its run called it.
    pub fn pairs(
        &mut self,
        case: &Case,
        number: Option<u32>,
        candidates: &[FaultCandidate],
    ) -> Vec<Case> {
        let follows = |it: &&FaultCandidate| {
            case.faults.len() == 1 && it.follows_a_fault && it.fault.case == number
        };
        let pair = |candidate: &FaultCandidate| {
            let pair = Case { stage: Stage::Later, misses: 0, ..case.clone() };
            let pair = with_fault(pair, candidate);
            self.seen.insert(pair.faults[1].clone()).then_some(pair)
        };
        candidates.iter().filter(follows).filter_map(pair).collect()
    }
}

fn with_fault(mut case: Case, candidate: &FaultCandidate) -> Case {
    let penalty = penalties::penalty(candidate) + penalties::REPEAT * case.faults.len() as u32;
    case.faults.push(PlantedFault { case: None, ..candidate.fault.clone() });
    let name = Vec::from_iter(case.faults.iter().map(PlantedFault::to_string)).join(", and ");
    Case {
        name,
        kind: Kind::Fault,
        penalty,
        features: penalties::features(&candidate.fault),
        ..case
    }
}

/// The kind of a fault and of its message, unless that message only repeats an earlier one.
///
/// Each file that a person would miss is a kind of its own, and so is one that is written in step
/// after step, as a database's log is. All other files are one kind. Where a fault on the program's
/// own files needs a run of its own, the calls on a file are one kind too.
fn kind_of(story: &Story, candidate: &FaultCandidate, all: &[FaultCandidate]) -> Option<String> {
    let FaultCandidate { fault, step, .. } = candidate;
    let worth = FileWorth::of(candidate);
    let mut others = all.iter().filter(|it| it.step != *step && it.fault.message == fault.message);
    let is_in_other_steps = others.next().is_some();
    let is_final = story.ends_with_a_check && *step == story.steps.len();
    // Only a fault at the second write leaves a save half done.
    let is_a_save = matches!(fault.message, Message::Disk { call: DiskCall::Write, .. })
        && worth == FileWorth::Project;
    if fault.occurrence.get() > 1 + u32::from(is_a_save) || (is_final && is_in_other_steps) {
        return None;
    }
    let Message::Disk { call, path } = &fault.message else { return Some(fault.to_string()) };
    let matters = match worth {
        FileWorth::Project | FileWorth::ReadLater => true,
        FileWorth::Other => is_in_other_steps && *call == DiskCall::Write,
        FileWorth::Disposable => false,
    };
    let is_dear = story.makes_the_files(&fault.link, *step) && worth != FileWorth::Project;
    Some(match (matters, is_dear) {
        (true, false) => fault.to_string(),
        (false, false) => format!("{} {call}", fault.action),
        (true, true) => format!("{} as {path} is made", fault.action),
        (false, true) => "as any other file is made".to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    /// How many of the faults on three calls to a file are in the first pass.
    fn in_first_pass(path: &str, step: usize) -> usize {
        let candidates = ["open", "write", "sync"].map(|call| {
            let fault = json!({
                "link": "disk", "call": call, "path": path, "occurrence": 1, "action": "io-error"
            });
            let fault = from_value(fault).unwrap();
            FaultCandidate { fault, step, follows_a_fault: false, is_read_later: true }
        });
        let gauntlet = from_value(json!({ "steps": 2, "actions": [] })).unwrap();
        let steps: Vec<Step> = from_value(json!([{ "action": "a" }, { "action": "b" }])).unwrap();
        let story = Story { steps: &steps, gauntlet: Some(&gauntlet), ends_with_a_check: false };
        let cases = Faults::new("1/1".parse().unwrap()).of_story(&story, &candidates);
        assert_eq!(cases.len(), 3);
        cases.iter().filter(|it| it.stage == Stage::FirstPass).count()
    }

    #[test]
    fn only_faults_on_own_files_in_the_first_step_are_put_off() {
        assert_eq!(in_first_pass("home/session", 1), 1);
        assert_eq!(in_first_pass("home/session", 2), 3);
        assert_eq!(in_first_pass("project/notes", 1), 3);
    }
}
