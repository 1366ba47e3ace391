//! Which cases to try next. One that resembles those already tried is the least likely to show a new
//! bug, so each resemblance adds a penalty, and the case with the lowest goes first.

use std::collections::HashMap;

use super::case::{Case, Stage};

#[derive(Default)]
pub struct Queue {
    /// Each with the number of its latest try in an earlier hunt, or 0.
    waiting: Vec<(Case, u64)>,
    /// How many of the cases so far had each feature.
    features: HashMap<String, u32>,
}

impl Queue {
    pub fn push(&mut self, case: Case, latest_try: u64) {
        self.waiting.push((case, latest_try));
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.waiting.iter().map(|(case, _)| case)
    }

    /// The best of the cases that are wanted. One that has missed goes first.
    pub fn take(&mut self, is_wanted: impl Fn(&Case) -> bool) -> Option<Case> {
        let resemblance = |case: &Case| -> u32 {
            case.features.iter().map(|(it, each)| each * self.features.get(it).unwrap_or(&0)).sum()
        };
        let wanted = self.waiting.iter().enumerate().filter(|(_, (case, _))| is_wanted(case));
        let (best, _) = wanted.min_by_key(|(_, (case, latest_try))| {
            (case.misses == 0, *latest_try, case.penalty + resemblance(case))
        })?;
        let (case, _) = self.waiting.remove(best);
        for (feature, _) in &case.features {
            *self.features.entry(feature.clone()).or_default() += 1;
        }
        Some(case)
    }

    /// The cases for one run. Only one can lead it, so those go first, while others can still follow.
    pub fn take_batch(&mut self, stage: Stage) -> Vec<Case> {
        let leader = self.take(|it| it.stage == stage && it.leads);
        let Some(first) = leader.or_else(|| self.take(|it| it.stage == stage)) else {
            return Vec::new();
        };
        let kind = first.kind;
        let may_follow = |it: &Case| (it.stage, it.kind) == (stage, kind) && !it.leads;
        // Batches of one size end together, with no more starts than full ones and a small rest.
        let all = 1 + self.cases().filter(|it| may_follow(it) && it.company > 1).count();
        let (mut most, mut batch) = (all.div_ceil(all.div_ceil(first.company.max(1))), vec![first]);
        while batch.len() < most
            && let Some(next) = self.take(|it| may_follow(it) && it.company > batch.len())
        {
            most = most.min(next.company);
            batch.push(next);
        }
        batch
    }

    /// Code that mishandles one fault on a message tends to mishandle others, so a case that has
    /// failed no longer counts against those that share its first feature.
    pub fn note_failure(&mut self, case: &Case) {
        case.features.first().map(|(feature, _)| self.features.remove(feature));
    }
}
