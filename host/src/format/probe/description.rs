//! What a probe's `describe` returns. `wit/world.wit` documents the JSON.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{HuntMethod, HuntSpec};
use crate::format::document;
use crate::format::folder::Failure;
use crate::format::target::Target;
use crate::format::trace::{Gauntlet, GeneralCheck, PlantedFault, Severity, Trace};

/// Version 2 adds `severity`, `hunt`, and an argument's `words` and `renamed`.
const VERSION: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    version: u32,
    pub name: String,
    pub summary: String,
    pub target: Option<String>,
    #[serde(default)]
    pub parameters: Vec<Parameter>,
    #[serde(default)]
    pub coverage: Vec<String>,
    #[serde(default)]
    pub checks: Vec<GeneralCheck>,
    #[serde(default = "yes")]
    pub sweep_set_up: bool,
    /// Whether it presses keys that could run any command.
    #[serde(default)]
    pub needs_isolation: bool,
    /// Sentences that say what should be, with keys like those of `severity`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    expects: BTreeMap<String, String>,
    /// Each key is a check, or `CHECK: TEXT` for its failures whose signature holds the text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    severity: BTreeMap<String, Severity>,
    /// The probe's own checks that compare bytes with a known answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hard_evidence: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hunt: Option<HuntSpec>,
    pub gauntlet: Option<Gauntlet>,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub name: String,
    #[serde(default)]
    pub summary: String,
    #[serde(rename = "type")]
    pub kind: ParameterType,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    pub default: Value,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParameterType {
    Bool,
    Integer,
    String,
    Choice,
}

impl Parameter {
    fn admits(&self, value: &Value) -> bool {
        match self.kind {
            ParameterType::Bool => value.is_boolean(),
            ParameterType::Integer => value.is_i64(),
            ParameterType::String => value.is_string(),
            ParameterType::Choice => self.choices.iter().any(|choice| value == choice),
        }
    }

    fn read(&self, text: &str) -> Value {
        match self.kind {
            ParameterType::Bool | ParameterType::Integer => {
                text.parse().unwrap_or_else(|_| text.into())
            }
            ParameterType::String | ParameterType::Choice => text.into(),
        }
    }
}

/// Shows the valid settings, as in `offline=true|false`.
impl fmt::Display for Parameter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let values = match self.kind {
            ParameterType::Bool => "true|false",
            ParameterType::Integer => "INTEGER",
            ParameterType::String => "TEXT",
            ParameterType::Choice => &self.choices.join("|"),
        };
        write!(out, "{}={values}", self.name)
    }
}

impl Description {
    pub fn parse(json: &str) -> Result<Self> {
        let description: Self = document::parse_versioned(json, VERSION)?;
        let name = &description.name;
        ensure!(
            !name.is_empty() && document::file_stem(name) == *name,
            "its name must be 1 to 64 letters, digits, `_` or `-`, not {name:?}"
        );
        for parameter in &description.parameters {
            ensure!(
                parameter.admits(&parameter.default),
                "the default of {parameter} does not fit it"
            );
        }
        let hunt = description.hunt.iter();
        for name in hunt.flat_map(|it| [&it.duration, &it.delay, &it.patience]).flatten() {
            description.check_value(name, &1.into()).context("its `hunt` needs an integer")?;
        }
        description.gauntlet.as_ref().map(Gauntlet::validate).transpose()?;
        let HuntSpec { method, cases, ending, settings, .. } = description.hunt();
        let lacks_a_story = description.gauntlet.as_ref().is_some_and(|it| it.story.is_empty());
        ensure!(
            !lacks_a_story || !cases.is_empty() || method != HuntMethod::Cases,
            "it is hunted case by case, so its gauntlet needs a story"
        );
        ensure!(cases.iter().all(|it| !it.is_empty()), "a case of its `hunt` has no steps");
        let mut listed = Trace::new(name, 0, settings);
        listed.steps = cases.into_iter().flatten().chain(ending).collect();
        description.check_trace(&listed).context("its `hunt` is wrong")?;
        Ok(description)
    }

    pub fn defaults(&self) -> BTreeMap<String, Value> {
        self.parameters.iter().map(|it| (it.name.clone(), it.default.clone())).collect()
    }

    /// A trace's planted faults and its numbered steps.
    pub fn in_words(&self, trace: &Trace) -> Vec<String> {
        let steps = self.gauntlet.iter().flat_map(|gauntlet| {
            let numbered = (1..).zip(&trace.steps);
            numbered.map(|(number, step)| format!("{number}. {}", gauntlet.words(step)))
        });
        trace.faults.iter().map(|fault| format!("with {fault}")).chain(steps).collect()
    }

    /// The probe's own checks, each with what it expects in general.
    pub fn own_checks(&self) -> impl Iterator<Item = (&String, &String)> {
        self.expects.iter().filter(|(key, _)| !key.contains(": "))
    }

    /// What should have been in place of a failure of one of the probe's own checks.
    pub fn expectation(&self, Failure { check, signature, .. }: &Failure) -> &str {
        entry_for(&self.expects, check, signature).unwrap_or(&self.summary)
    }

    /// How much a failure matters, if the probe says.
    pub fn severity(&self, check: &str, signature: &str) -> Option<Severity> {
        entry_for(&self.severity, check, signature).copied()
    }

    /// Whether one failure of `check` proves a bug: it is a crash, wrong bytes or an invalid request.
    pub fn is_hard_evidence(&self, check: &str) -> bool {
        use GeneralCheck::{FileSurvives, HistoryIsValid, NoCrash};
        matches!(GeneralCheck::from_str(check, false), Ok(NoCrash | FileSurvives | HistoryIsValid))
            || self.hard_evidence.iter().any(|own| own == check)
    }

    /// A probe with no `hunt` entry is run seed after seed.
    pub fn hunt(&self) -> HuntSpec {
        self.hunt.clone().unwrap_or_default()
    }

    /// Whether one of its checks is `critical` however it fails.
    pub fn has_a_critical_check(&self) -> bool {
        self.severity.iter().any(|(key, it)| *it == Severity::Critical && !key.contains(": "))
    }

    /// Why the probe cannot be hunted on `target`, in words that follow "it needs".
    pub fn unmet_need(&self, target: &Target) -> Option<String> {
        if let Some(own) = self.target.as_ref().filter(|own| **own != target.name) {
            return Some(format!("the target `{own}`"));
        }
        let mut needs = self.hunt.iter().flat_map(|hunt| &hunt.needs);
        needs.find(|need| !need.is_met_by(target)).map(|need| need.in_words().to_owned())
    }

    /// Whether a hunt of `target` runs the probe when the user names none.
    pub fn joins_hunt(&self, target: &Target) -> bool {
        let is_wanted = |hunt: &HuntSpec| !hunt.unless.iter().any(|it| it.is_met_by(target));
        self.hunt.as_ref().is_some_and(is_wanted) && self.unmet_need(target).is_none()
    }

    /// Reads one `--set KEY=VALUE`.
    pub fn read_setting(&self, setting: &str) -> Result<(String, Value)> {
        let (name, text) = setting.split_once('=').with_context(|| {
            format!("--set {setting} is not KEY=VALUE; {}", self.valid_settings())
        })?;
        let value = self.parameter(name)?.read(text);
        self.check_value(name, &value)?;
        Ok((name.to_owned(), value))
    }

    /// Refuses a trace that this probe cannot replay.
    pub fn check_trace(&self, trace: &Trace) -> Result<()> {
        ensure!(trace.probe == self.name, "it is for the probe {}, not {}", trace.probe, self.name);
        for (name, value) in &trace.parameters {
            self.check_value(name, value)?;
        }
        for (number, step) in (1..).zip(&trace.steps) {
            let has_none = || format!("unknown action `{}`; {} has none", step.action, self.name);
            let gauntlet = self.gauntlet.as_ref().with_context(has_none);
            gauntlet
                .and_then(|it| it.check_step(step))
                .with_context(|| format!("step {number}"))?;
        }
        trace.faults.iter().try_for_each(PlantedFault::validate)
    }

    fn check_value(&self, name: &str, value: &Value) -> Result<()> {
        let parameter = self.parameter(name)?;
        ensure!(parameter.admits(value), "{value} does not fit the parameter {parameter}");
        Ok(())
    }

    fn parameter(&self, name: &str) -> Result<&Parameter> {
        let found = self.parameters.iter().find(|parameter| parameter.name == name);
        found.with_context(|| format!("there is no parameter `{name}`; {}", self.valid_settings()))
    }

    fn valid_settings(&self) -> String {
        let settings: Vec<_> = self.parameters.iter().map(Parameter::to_string).collect();
        let settings = if settings.is_empty() { "none".to_owned() } else { settings.join(", ") };
        format!("{} takes {settings}", self.name)
    }
}

/// Of the keys `CHECK` and `CHECK: TEXT` that fit a failure, the longest wins.
fn entry_for<'a, T>(
    entries: &'a BTreeMap<String, T>,
    check: &str,
    signature: &str,
) -> Option<&'a T> {
    let cause = signature.strip_prefix(check).unwrap_or(signature);
    let applies = |key: &str| {
        let (name, text) = key.split_once(": ").unwrap_or((key, ""));
        name == check && cause.contains(text)
    };
    let fitting = entries.iter().filter(|(key, _)| applies(key));
    fitting.max_by_key(|(key, _)| key.len()).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn describe(mut keys: Value) -> Result<Description> {
        (keys["version"], keys["name"], keys["summary"]) = (2.into(), "p".into(), "S.".into());
        Description::parse(&keys.to_string())
    }

    fn target(name: &str) -> Target {
        Target::named_by_probe(Some(name)).unwrap()
    }

    #[test]
    fn the_longest_text_in_a_signature_decides_its_severity() {
        let entries = json!({"runs": "minor", "runs: twice": "major",
            "runs: twice unasked": "critical", "runs: runs": "critical"});
        let description = describe(json!({"severity": entries})).unwrap();
        let of = |signature| description.severity("runs", signature);
        assert_eq!(of("runs: late"), Some(Severity::Minor));
        assert_eq!(of("runs: it ran twice"), Some(Severity::Major));
        assert_eq!(of("runs: it ran twice unasked"), Some(Severity::Critical));
        assert_eq!(description.severity("runs-late", "runs-late: twice"), None);
    }

    #[test]
    fn a_probe_joins_the_hunts_of_targets_that_have_what_it_needs() {
        let asks = describe(json!({"hunt": {"method": "sweep", "needs": ["approval"]}})).unwrap();
        assert!(asks.joins_hunt(&target("codex")) && !asks.joins_hunt(&target("pi")));
        assert_eq!(asks.unmet_need(&target("pi")).unwrap(), "the key `agent.approval`");

        let of_vim = describe(json!({"target": "vim", "hunt": {"method": "seeds"}})).unwrap();
        assert!(of_vim.joins_hunt(&target("vim")) && !of_vim.joins_hunt(&target("pi")));
    }

    #[test]
    fn a_probe_that_does_not_join_by_itself_can_still_be_named() {
        for keys in [json!({}), json!({"hunt": {"method": "seeds", "unless": ["agent"]}})] {
            let description = describe(keys).unwrap();
            assert!(!description.joins_hunt(&target("pi")));
            assert_eq!(description.unmet_need(&target("pi")), None);
        }
    }

    #[test]
    fn cases_without_a_story_are_refused() {
        let error =
            describe(json!({"hunt": {"method": "cases"}, "gauntlet": {"steps": 1, "actions": []}}))
                .unwrap_err();
        assert!(error.to_string().contains("needs a story"), "{error}");
    }

    #[test]
    fn a_listed_case_must_be_one_that_the_probe_can_take() {
        let hunt = json!({"method": "seeds", "cases": [[{"action": "fly"}]]});
        let error = describe(json!({"hunt": hunt})).unwrap_err();
        assert!(format!("{error:#}").contains("unknown action `fly`"), "{error:#}");
    }
}
