//! A case is one thing to try: a listed step, a fault at a message, or a seed.

use crate::format::trace::{PlantedFault, Step};

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// What the ledger calls it.
    pub name: String,
    pub kind: Kind,
    pub stage: Stage,
    /// What must come before it in its run, unless another case does.
    pub prelude: Vec<Step>,
    /// With none, the probe takes its story or rolls its steps.
    pub steps: Option<Vec<Step>>,
    /// The final check, which the cases of a run share.
    pub ending: Option<Step>,
    pub faults: Vec<PlantedFault>,
    /// Whether it needs a program that has just started.
    pub leads: bool,
    /// How many cases its run may have, itself included.
    pub company: usize,
    /// How often it has been tried to no avail.
    pub misses: u32,
    /// The lower, the sooner it is tried.
    pub penalty: u32,
    /// What it may have in common with a case that was tried, each with the penalty for that.
    pub features: Vec<(String, u32)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Listed,
    Fault,
    /// A story with no fault, whose messages give the faults.
    Survey,
    Seed(u64),
}

/// The part of a search that a case belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    /// Every listed case, and one fault of each kind on each kind of message.
    #[default]
    FirstPass,
    /// Repeats and pairs, and what an earlier hunt of the build has judged.
    Later,
    Seeds,
}

/// Such as "interrupt answer=text when=start".
pub fn name_of(steps: &[Step]) -> String {
    let name = |step: &Step| {
        let arguments = step.arguments.iter().map(|(name, value)| format!(" {name}={value}"));
        step.action.clone() + &String::from_iter(arguments).replace('"', "")
    };
    Vec::from_iter(steps.iter().map(name)).join(", ")
}
