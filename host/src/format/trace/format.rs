//! `trace.json`. It holds no times, so two runs that chose the same write the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use probehost_live::Input;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{GeneralCheck, Link, PlantedFault};
use crate::format::document;
use crate::util::text::escape_controls;

/// Version 3 adds faults on the disk, and version 4 the `case` of a step or a fault, and `wait_ms`.
pub const VERSION: u32 = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "AnyVersion")]
pub struct Trace {
    version: u32,
    pub probe: String,
    pub seed: u64,
    pub parameters: BTreeMap<String, Value>,
    /// Those that `--check` asked for.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub checks: BTreeSet<GeneralCheck>,
    /// The signatures of bugs that were found already. They only warn, so that they hide no other.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub known: BTreeSet<String>,
    /// The choices made during set-up.
    pub draws: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<PlantedFault>,
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a trace")]
struct AnyVersion {
    #[serde(rename = "version")]
    _version: u32,
    probe: String,
    seed: u64,
    #[serde(default)]
    parameters: BTreeMap<String, Value>,
    #[serde(default)]
    checks: BTreeSet<GeneralCheck>,
    #[serde(default)]
    known: BTreeSet<String>,
    #[serde(default)]
    draws: BTreeMap<String, String>,
    /// Version 1 has one fault at most.
    fault: Option<PlantedFault>,
    #[serde(default)]
    faults: Vec<PlantedFault>,
    #[serde(default)]
    steps: Vec<Step>,
}

/// The trace of no probe.
impl Default for Trace {
    fn default() -> Self {
        Self::new("", 0, BTreeMap::new())
    }
}

impl From<AnyVersion> for Trace {
    fn from(stored: AnyVersion) -> Self {
        let AnyVersion {
            probe, seed, parameters, checks, known, draws, fault, faults, steps, ..
        } = stored;
        let faults = fault.into_iter().chain(faults).collect();
        Self { version: VERSION, probe, seed, parameters, checks, known, draws, faults, steps }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub action: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, Value>,
    /// In a run of several cases, the one that it belongs to. The probe is not told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<u32>,
    /// What follows this step comes no sooner than so long after its start. The probe is not told.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub wait_ms: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Step {
    pub fn new(action: impl Into<String>, arguments: BTreeMap<String, Value>) -> Self {
        Self { action: action.into(), arguments, case: None, wait_ms: 0 }
    }

    pub fn wait(&self) -> Duration {
        Duration::from_millis(self.wait_ms.into())
    }

    /// `None` unless it is a key, a click, a size or the like.
    pub fn input(&self) -> Option<Input> {
        serde_json::from_value(json!({"action": self.action, "arguments": self.arguments})).ok()
    }
}

impl Trace {
    /// A trace in which nothing has been chosen yet.
    pub fn new(probe: &str, seed: u64, parameters: BTreeMap<String, Value>) -> Self {
        Self {
            version: VERSION,
            probe: probe.to_owned(),
            seed,
            parameters,
            checks: BTreeSet::new(),
            known: BTreeSet::new(),
            draws: BTreeMap::new(),
            faults: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// The same with other steps. The faults of a case go when its steps do.
    pub fn with_steps(&self, steps: Vec<Step>) -> Self {
        let mut faults = self.faults.clone();
        faults.retain(|it| it.case.is_none() || steps.iter().any(|step| step.case == it.case));
        Self { steps, faults, ..self.clone() }
    }

    pub fn fails_the_disk(&self) -> bool {
        self.faults.iter().any(|fault| fault.link == Link::Disk)
    }

    pub fn parse(text: &str) -> Result<Self> {
        document::parse_versioned(text, VERSION)
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&document::read_text(path)?)
            .with_context(|| format!("cannot use the trace {}", path.display()))
    }

    /// JSON with one step or fault on each line, so that deleting a line deletes that.
    pub fn to_json(&self) -> String {
        let field = |(key, value): (&String, &Value)| match value {
            Value::Array(steps) if !steps.is_empty() => {
                let lines: Vec<_> = steps.iter().map(|step| format!("    {step}")).collect();
                format!("  \"{key}\": [\n{}\n  ]", lines.join(",\n"))
            }
            _ => format!("  \"{key}\": {value}"),
        };
        let document = serde_json::json!(self);
        let fields: Vec<_> = document.as_object().into_iter().flatten().map(field).collect();
        format!("{{\n{}\n}}\n", escape_controls(&fields.join(",\n")))
    }
}
