//! A plan as a run folder holds it. Its parameters and steps can hold secrets as a target can.

use serde_json::Value;

use super::Plan;
use crate::format::probe::Description;
use crate::format::secrets::{self, REDACTED};
use crate::format::timeline::{REDACTED_IN_STEP, Redactor};

pub struct StoredPlan {
    pub plan: Plan,
    /// The values to mask in the run's evidence.
    pub secrets: Vec<String>,
    /// If the plan itself lacks what was once left out: what that is, and how to give it.
    pub missing: Vec<String>,
}

impl StoredPlan {
    /// `known` are the target's secrets.
    pub fn of(plan: &Plan, description: &Description, known: &[String]) -> Self {
        let (mut plan, mut secrets, mut missing) = (plan.clone(), Vec::new(), Vec::new());
        let (redactor, defaults) = (Redactor::new(known.iter().cloned()), description.defaults());
        let parameters = plan.trace.parameters.iter_mut();
        for (name, value) in
            parameters.filter(|(name, value)| defaults.get(*name) != Some(&**value))
        {
            let Value::String(text) = value else { continue };
            if text.contains(REDACTED) {
                missing.push(format!(
                    "this run lacks a secret that was not stored; give it with --set {name}=VALUE"
                ));
            }
            let found = secrets::find_in_words(&[&format!("--{name}"), text]).remove(1);
            let values = found.iter().map(|it| &text[it.value.clone()]);
            let maskable = values.filter(|it| *it != REDACTED && secrets::is_distinctive(it));
            secrets.extend(maskable.map(str::to_owned));
            let ranges = found.into_iter().map(|it| it.value);
            *text = redactor.step(&secrets::replace(text, ranges, REDACTED));
        }
        let steps = serde_json::to_string(&plan.trace.steps).expect("steps are plain data");
        if steps.contains(REDACTED_IN_STEP) {
            missing.push(format!(
                "this run lacks a secret that was not stored; put it in place of {REDACTED_IN_STEP} in \
                 the steps of a copy of trace.json, and give that with --trace"
            ));
        }
        plan.trace.steps = serde_json::from_str(&redactor.step(&steps)).expect("JSON stays JSON");
        Self { plan, secrets, missing }
    }
}
