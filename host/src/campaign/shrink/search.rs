//! The search for the smallest steps that still break the same check, on a target that is not
//! deterministic.
//!
//! A candidate is taken only once it has reproduced twice. At first it gets no second chance, which
//! is quick and favours steps that fail reliably. If the result then turns out to fail only
//! sometimes, good candidates may have been dropped by chance, so the search goes on more patiently.

use std::collections::HashSet;

use anyhow::Result;

use super::candidates::candidates;
use crate::trace::{Gauntlet, Step};

const CONFIRMATIONS: u32 = 2;
/// How many runs measure the result.
const MEASURE_RUNS: u32 = 10;
/// The most tries that a candidate gets for each confirmation.
const MOST_PATIENCE: u32 = 8;

/// What one run of some steps showed.
pub enum Trial {
    /// The same check failed, after these steps.
    Reproduced(Vec<Step>),
    /// A pass, another check, or an error.
    Not,
    /// The run was cut off, or never began.
    OutOfTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Reducing,
    Measuring,
}

pub trait Oracle {
    /// Runs all the candidates, at once if it can.
    fn try_all(&mut self, stage: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>>;

    /// The search has a new best.
    fn improved(&mut self, _best: &[Step]) {}
}

/// The best steps so far, and how often they reproduced in replays.
#[derive(Clone, Debug, PartialEq)]
pub struct Best {
    pub steps: Vec<Step>,
    pub runs: u32,
    pub reproduced: u32,
    /// Whether no smaller candidate is left, as opposed to time having run out.
    pub exhausted: bool,
}

enum Round {
    Confirmed(Best),
    AllDropped,
    OutOfTime,
}

pub struct Search<'a, O> {
    pub gauntlet: Option<&'a Gauntlet>,
    pub oracle: &'a mut O,
    /// How many runs the oracle makes at once.
    pub jobs: usize,
    pub best: Best,
}

impl<O: Oracle> Search<'_, O> {
    pub fn run(&mut self) -> Result<()> {
        let mut patience = 1;
        loop {
            self.reduce(patience)?;
            self.measure()?;
            let Best { runs, reproduced, exhausted, .. } = self.best;
            // Enough tries that a candidate as good as the best is seldom missed.
            let needed = (3 * runs).div_ceil(reproduced.max(1)).min(MOST_PATIENCE);
            if !exhausted || reproduced == runs || reproduced == 0 || needed <= patience {
                return Ok(());
            }
            patience = needed;
        }
    }

    fn reduce(&mut self, patience: u32) -> Result<()> {
        let key = |steps: &[Step]| serde_json::json!(steps).to_string();
        let mut tried = HashSet::new();
        self.best.exhausted = false;
        loop {
            let all = self.gauntlet.map(|gauntlet| candidates(gauntlet, &self.best.steps));
            let fresh = all.into_iter().flatten().filter(|steps| tried.insert(key(steps)));
            let batch: Vec<_> = fresh.take(self.jobs).collect();
            if batch.is_empty() {
                self.best.exhausted = true;
                return Ok(());
            }
            match self.try_batch(batch, patience)? {
                Round::Confirmed(better) => {
                    self.best = better;
                    self.oracle.improved(&self.best.steps);
                }
                Round::AllDropped => {}
                Round::OutOfTime => return Ok(()),
            }
        }
    }

    /// Runs a batch of candidates until one is confirmed or all have used up their tries.
    fn try_batch(&mut self, batch: Vec<Vec<Step>>, patience: u32) -> Result<Round> {
        let mut open: Vec<_> = batch
            .into_iter()
            .map(|steps| Best { steps, runs: 0, reproduced: 0, exhausted: false })
            .collect();
        while !open.is_empty() {
            let steps: Vec<_> = open.iter().map(|candidate| &candidate.steps[..]).collect();
            let trials = self.oracle.try_all(Stage::Reducing, &steps)?;
            let out_of_time = trials.iter().any(|trial| matches!(trial, Trial::OutOfTime));
            for (candidate, trial) in open.iter_mut().zip(trials) {
                candidate.runs += 1;
                if let Trial::Reproduced(ran) = trial {
                    candidate.reproduced += 1;
                    // Steps that were skipped, or came after the failure, go for free.
                    if ran.len() < candidate.steps.len() {
                        candidate.steps = ran;
                    }
                }
            }
            let confirmed = open.iter().filter(|candidate| candidate.reproduced >= CONFIRMATIONS);
            if let Some(best) = confirmed.min_by_key(|candidate| candidate.steps.len()) {
                return Ok(Round::Confirmed(best.clone()));
            }
            if out_of_time {
                return Ok(Round::OutOfTime);
            }
            open.retain(|candidate| candidate.runs < patience * (candidate.reproduced + 1));
        }
        Ok(Round::AllDropped)
    }

    /// Counts afresh, because the runs that got a candidate chosen were lucky by selection.
    fn measure(&mut self) -> Result<()> {
        let trials = self
            .oracle
            .try_all(Stage::Measuring, &[&self.best.steps[..]; MEASURE_RUNS as usize])?;
        let count =
            |wanted: fn(&Trial) -> bool| trials.iter().filter(|trial| wanted(trial)).count() as u32;
        let runs = count(|trial| !matches!(trial, Trial::OutOfTime));
        if runs >= self.best.runs.min(MEASURE_RUNS) {
            (self.best.runs, self.best.reproduced) =
                (runs, count(|trial| matches!(trial, Trial::Reproduced(_))));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::dice::Dice;
    use crate::trace::testing::{gauntlet, step};

    /// Loses data when a crash follows a write of 37 or more, in `percent` of the runs.
    struct Disk {
        dice: Dice,
        percent: u64,
        runs_left: usize,
    }

    impl Oracle for Disk {
        fn try_all(&mut self, _: Stage, candidates: &[&[Step]]) -> Result<Vec<Trial>> {
            let mut run = |steps: &[Step]| {
                let large = |step: &Step| {
                    step.arguments.get("size").and_then(|size| size.as_i64()) >= Some(37)
                };
                let buggy =
                    steps.iter().skip_while(|step| !large(step)).any(|step| step.action == "crash");
                let Some(left) = self.runs_left.checked_sub(1) else { return Trial::OutOfTime };
                self.runs_left = left;
                if buggy && self.dice.below(100) < self.percent {
                    Trial::Reproduced(steps.to_vec())
                } else {
                    Trial::Not
                }
            };
            Ok(candidates.iter().map(|steps| run(steps)).collect())
        }
    }

    fn write(file: &str, mode: &str, size: u32) -> Step {
        step("write", json!({"file": file, "mode": mode, "size": size}))
    }

    fn shrink(percent: u64, runs_left: usize) -> Best {
        let open = |file| step("open", json!({"file": file}));
        let mut steps = vec![open("a"), write("a", "sync", 3), open("b"), write("b", "sync", 90)];
        steps.extend((1..12).map(|size| write("a", "plain", size)));
        steps.extend(["verify", "crash", "verify"].map(|action| step(action, json!({}))));
        let (gauntlet, mut disk) =
            (gauntlet(), Disk { dice: Dice::new(1, "disk"), percent, runs_left });
        let best = Best { steps, runs: 0, reproduced: 0, exhausted: false };
        let mut search = Search { gauntlet: Some(&gauntlet), oracle: &mut disk, jobs: 2, best };
        search.run().unwrap();
        search.best
    }

    fn smallest() -> Vec<Step> {
        vec![
            step("open", json!({"file": "b"})),
            write("b", "plain", 37),
            step("crash", json!({})),
            step("verify", json!({})),
        ]
    }

    #[test]
    fn a_reliable_bug_shrinks_to_its_simplest_steps() {
        assert_eq!(
            shrink(100, usize::MAX),
            Best { steps: smallest(), runs: 10, reproduced: 10, exhausted: true }
        );
    }

    #[test]
    fn a_bug_that_shows_half_the_time_shrinks_as_far_and_says_so() {
        let best = shrink(50, usize::MAX);
        assert_eq!(best.steps.len(), smallest().len());
        assert!((1..best.runs).contains(&best.reproduced), "{best:?}");
    }

    #[test]
    fn running_out_of_time_keeps_the_best_that_was_confirmed() {
        let best = shrink(100, 12);
        assert!(
            !best.exhausted && best.steps.len() < 18 && best.reproduced == CONFIRMATIONS,
            "{best:?}"
        );
    }

    #[test]
    fn steps_that_never_fail_again_are_left_whole() {
        let best = shrink(0, usize::MAX);
        assert_eq!((best.steps.len(), best.reproduced), (18, 0));
    }
}
