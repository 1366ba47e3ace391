//! Picks a gauntlet's steps, at random or from a trace.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{Action, Argument, Domain, Gauntlet, Step, Trace};
use crate::util::random::Random;
use crate::util::text::count;

/// A seed multiplies each weight by one of these, so that each seed favours other actions.
const SWARM_FACTORS: [u64; 3] = [1, 2, 4];
/// A seed leaves out one optional action in this many.
const SWARM_LEAVES_OUT_ONE_IN: u64 = 5;

/// An action that the probe's model allows now, with the values that some arguments may take.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    pub action: String,
    #[serde(default)]
    pub arguments: BTreeMap<String, Vec<Value>>,
}

/// The answer to a set of offers.
#[derive(Debug, Default, PartialEq)]
pub struct Next {
    /// Steps of the trace that were not on offer, each with its number there.
    pub skipped: Vec<(usize, Step)>,
    pub step: Option<Step>,
}

pub struct Chooser {
    gauntlet: Option<Gauntlet>,
    seed: u64,
    source: Source,
    recorded_draws: BTreeMap<String, String>,
    drawn: BTreeSet<String>,
    created: BTreeSet<String>,
    taken: u32,
    /// Whether the latest step was the gauntlet's `last` action.
    concluded: bool,
    random: Random,
    /// Whether the probe has asked for a step.
    asked: bool,
    /// Whether it was told that the run is over, or given the step that ends it.
    finished: bool,
    skipped: Vec<(usize, Step)>,
    /// Whether any step but the `last` action was taken.
    acted: bool,
}

/// How a run that passed fell short of its steps.
#[derive(Debug, PartialEq)]
pub enum Shortfall {
    /// The pass stands, and this should be said beside it.
    Warning(String),
    /// The pass would claim what was not tested.
    Error(String),
}

enum Source {
    Random { steps: u32 },
    Story(VecDeque<Step>),
    Replay(VecDeque<(usize, Step)>),
}

impl Chooser {
    /// Rolls `steps` steps from the plan's seed or, without `steps`, replays the plan.
    pub fn new(gauntlet: Option<Gauntlet>, plan: &Trace, steps: Option<u32>) -> Self {
        let replay = || Source::Replay((1..).zip(plan.steps.iter().cloned()).collect());
        let story = gauntlet.iter().flat_map(|gauntlet| gauntlet.story.clone());
        let fresh = |steps| match VecDeque::from_iter(story.take(steps as usize)) {
            none if none.is_empty() => Source::Random { steps },
            story => Source::Story(story),
        };
        Self {
            source: steps.map_or_else(replay, fresh),
            gauntlet,
            seed: plan.seed,
            recorded_draws: plan.draws.clone(),
            drawn: BTreeSet::new(),
            created: BTreeSet::new(),
            taken: 0,
            concluded: false,
            random: Random::new(plan.seed, "steps"),
            asked: false,
            finished: false,
            skipped: Vec::new(),
            acted: false,
        }
    }

    pub fn taken(&self) -> u32 {
        self.taken
    }

    /// Whether a replay has given out all that it has to.
    pub fn is_at_last_step(&self) -> bool {
        let has_last = self.gauntlet.as_ref().is_some_and(|it| it.last.is_some());
        let is_used_up = matches!(&self.source, Source::Replay(steps) if steps.is_empty());
        self.asked && is_used_up && (self.concluded || !has_last)
    }

    pub fn gauntlet(&self) -> Option<&Gauntlet> {
        self.gauntlet.as_ref()
    }

    pub fn words(&self, step: &Step) -> String {
        self.gauntlet.as_ref().map_or_else(|| step.action.clone(), |it| it.words(step))
    }

    /// Refuses a step that the probe does not declare.
    pub fn check_step(&self, step: &Step) -> Result<()> {
        self.gauntlet.as_ref().context("the probe describes no gauntlet")?.check_step(step)
    }

    pub fn draw(&mut self, name: &str, options: &[String]) -> Result<String> {
        ensure!(self.taken == 0, "`{name}` is drawn after steps have begun; make it an argument");
        ensure!(self.drawn.insert(name.to_owned()), "`{name}` was drawn already");
        if let Some(recorded) = self.recorded_draws.get(name) {
            ensure!(
                options.contains(recorded),
                "the trace draws `{recorded}` for `{name}`, but the options are {}",
                options.join(", ")
            );
            return Ok(recorded.clone());
        }
        let picked = Random::new(self.seed, &format!("draw {name}")).pick(options);
        picked.cloned().with_context(|| format!("`{name}` has no options"))
    }

    pub fn next(&mut self, offers: &[Offer]) -> Result<Next> {
        let gauntlet = self.gauntlet.as_ref().context("the probe describes no gauntlet")?;
        let mut menu = Menu { gauntlet, offers: Vec::new(), created: &self.created };
        for offer in offers {
            menu.add(offer)?;
        }
        let mut next = Next::default();
        // A run ends with the last action. A replay that already did need not do it twice.
        let mut may_conclude = !self.concluded;
        match &mut self.source {
            Source::Random { steps } => {
                if self.taken + u32::from(gauntlet.last.is_some()) < *steps {
                    next.step = menu.roll(self.seed, &mut self.random);
                }
                may_conclude |= self.taken + 1 == *steps;
            }
            Source::Story(steps) => {
                next.step = std::iter::from_fn(|| steps.pop_front()).find(|step| menu.allows(step));
            }
            Source::Replay(steps) => {
                while let Some((number, step)) = steps.pop_front() {
                    if menu.allows(&step) {
                        next.step = Some(step);
                        break;
                    }
                    next.skipped.push((number, step));
                }
            }
        }
        self.asked = true;
        self.finished = next.step.is_none();
        self.skipped.extend_from_slice(&next.skipped);
        if let (None, Some(last), true) = (&next.step, &gauntlet.last, may_conclude) {
            let step = menu.fill(gauntlet.action(last)?, &mut self.random);
            next.step = Some(
                step.with_context(|| format!("`{last}` ends the run, so it must be on offer"))?,
            );
        }
        if let Some(step) = &next.step {
            self.created.extend(gauntlet.created(step).map(str::to_owned));
            self.concluded = gauntlet.last.as_ref() == Some(&step.action);
            self.acted |= !self.concluded;
            self.taken += 1;
        }
        Ok(next)
    }

    /// Takes the probe's own step, or in a replay the trace's. With no proposal, a seeded run is over.
    pub fn propose(&mut self, proposal: Option<Step>) -> Result<Option<Step>> {
        let gauntlet = self.gauntlet.as_ref().context("the probe describes no gauntlet")?;
        let step = match &mut self.source {
            Source::Random { steps } => proposal.filter(|_| self.taken < *steps),
            Source::Story(steps) => steps.pop_front(),
            Source::Replay(steps) => steps.pop_front().map(|(_, step)| step),
        };
        step.iter().try_for_each(|step| gauntlet.check_step(step))?;
        (self.asked, self.finished) = (true, step.is_none());
        self.acted |= step.is_some();
        self.taken += u32::from(step.is_some());
        Ok(step)
    }

    /// Brings the run to an early end: a replay begins no case after this one, and a seed takes only
    /// its final step.
    pub fn wind_up(&mut self, case: Option<u32>) {
        let has_last = self.gauntlet.as_ref().is_some_and(|it| it.last.is_some());
        match &mut self.source {
            Source::Replay(steps) if case.is_some() => {
                steps.retain(|(_, step)| step.case.is_none() || step.case == case);
            }
            Source::Random { steps } if self.acted && !self.concluded => {
                *steps = (self.taken + u32::from(has_last)).min(*steps);
            }
            _ => {}
        }
    }

    /// Gives the latest step's number to the next.
    pub fn take_back(&mut self) {
        self.taken = self.taken.saturating_sub(1);
    }

    /// For a probe that has passed. With `every_step` none may have been skipped, and with `some_step`
    /// not all.
    pub fn shortfall(&self, every_step: bool, some_step: bool) -> Option<Shortfall> {
        let (taken, is_replay) = (self.taken, matches!(self.source, Source::Replay(_)));
        let has_last = self.gauntlet.as_ref()?.last.is_some();
        let left = match &self.source {
            _ if self.finished => 0,
            Source::Random { steps } => steps.saturating_sub(taken) as usize,
            Source::Story(steps) => steps.len(),
            Source::Replay(steps) if !self.asked => steps.len(),
            Source::Replay(steps) => steps.len().max(usize::from(has_last && !self.concluded)),
        };
        let unread = |kind: &str| {
            format!("the probe never asked for a step, so it took none of the {kind}'s")
        };
        let error = match self.skipped.first() {
            _ if !self.asked && is_replay && left > 0 => unread("trace"),
            _ if !self.asked && left > 0 => return Some(Shortfall::Warning(unread("seed"))),
            _ if left > 0 => format!(
                "the probe left its loop after {} without failing, with {left} still to take",
                count(taken as usize, "step")
            ),
            Some((number, step)) if every_step => format!(
                "step {number} of the reproduction is not allowed here, so its bug was not tested: {}",
                self.words(step)
            ),
            Some((number, step)) if some_step && !self.acted => format!(
                "the trace's steps were all skipped, so nothing was tested; the first is step {number}: {}",
                self.words(step)
            ),
            _ => return None,
        };
        Some(Shortfall::Error(error))
    }
}

/// Each action has its own stream, so that declaring another does not change this one's weight.
pub(super) fn swarm_weight(seed: u64, action: &Action) -> u64 {
    let mut random = Random::new(seed, &format!("weight {}", action.name));
    let factor = random.pick(&SWARM_FACTORS).copied().unwrap_or(1);
    let left_out = action.optional && random.below(SWARM_LEAVES_OUT_ONE_IN) == 0;
    if left_out { 0 } else { u64::from(action.weight) * factor }
}

/// The offers of one turn, checked against the declaration.
struct Menu<'a> {
    gauntlet: &'a Gauntlet,
    offers: Vec<&'a Offer>,
    created: &'a BTreeSet<String>,
}

impl<'a> Menu<'a> {
    fn add(&mut self, offer: &'a Offer) -> Result<()> {
        let action = self.gauntlet.action(&offer.action)?;
        for (name, values) in &offer.arguments {
            let domain = &action.argument(name)?.domain;
            let misfit = values.iter().find(|value| !domain.admits(value));
            ensure!(
                misfit.is_none(),
                "`{}` is offered with a `{name}` that it does not declare",
                action.name
            );
        }
        for Argument { name, domain, .. } in &action.arguments {
            let listed = !matches!(domain, Domain::Reference) || offer.arguments.contains_key(name);
            ensure!(listed, "`{}` is offered without values for `{name}`", action.name);
        }
        if offer.arguments.values().all(|values| !values.is_empty()) {
            self.offers.push(offer);
        }
        Ok(())
    }

    fn offers_of(&self, action: &str) -> Vec<&'a Offer> {
        self.offers.iter().copied().filter(|offer| offer.action == action).collect()
    }

    fn allows(&self, step: &Step) -> bool {
        let fits = |offer: &&Offer| {
            let listed = |name: &String, values: &Vec<Value>| {
                step.arguments.get(name).is_some_and(|value| values.contains(value))
            };
            offer.arguments.iter().all(|(name, values)| listed(name, values))
        };
        self.offers_of(&step.action).iter().any(fits)
            && self.gauntlet.created(step).all(|name| !self.created.contains(name))
    }

    fn roll(&self, seed: u64, random: &mut Random) -> Option<Step> {
        let offered =
            self.gauntlet.actions.iter().filter(|it| !self.offers_of(&it.name).is_empty());
        let mut weighted: Vec<_> = offered.map(|it| (it, swarm_weight(seed, it))).collect();
        if weighted.iter().all(|(_, weight)| *weight == 0) {
            // The seed left out all that the model allows, and a run should not end for that.
            weighted.iter_mut().for_each(|(action, weight)| *weight = action.weight.into());
        }
        let mut roll = random.below(weighted.iter().map(|(_, weight)| weight).sum());
        let (action, _) = weighted.iter().find(|(_, weight)| {
            let hit = roll < *weight;
            roll = roll.saturating_sub(*weight);
            hit
        })?;
        self.fill(action, random)
    }

    /// Rolls the arguments of an action, if it is on offer.
    fn fill(&self, action: &Action, random: &mut Random) -> Option<Step> {
        let offer = *random.pick(&self.offers_of(&action.name))?;
        let mut arguments = BTreeMap::new();
        for Argument { name, domain, .. } in &action.arguments {
            let value = match (offer.arguments.get(name), domain) {
                (Some(values), _) => random.pick(values)?.clone(),
                (None, Domain::Choice { choices }) => random.pick(choices)?.clone().into(),
                (None, Domain::Integer { min, max, .. }) => (i64::from(*min)
                    + random.below(u64::from(max.abs_diff(*min)) + 1) as i64)
                    .into(),
                (None, Domain::Text) => return None,
                (None, Domain::New | Domain::Reference) => {
                    let mut names = (1..).map(|number| format!("{name}-{number}"));
                    names.find(|name| !self.created.contains(name))?.into()
                }
            };
            arguments.insert(name.clone(), value);
        }
        Some(Step::new(&action.name, arguments))
    }
}
