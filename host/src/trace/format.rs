//! `trace.json`. It holds no times, so two runs that chose the same write the same bytes.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    version: u32,
    pub probe: String,
    pub seed: u64,
    #[serde(default)]
    pub parameters: BTreeMap<String, Value>,
    /// The choices made during set-up.
    #[serde(default)]
    pub draws: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<PlantedFault>,
    #[serde(default)]
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub action: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, Value>,
}

/// A fault that the host plants without the probe's knowledge, on the first matching request of
/// one phase.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlantedFault {
    /// The mark that begins the phase, or none for the time before the first mark.
    pub phase: Option<String>,
    pub method: String,
    /// A path in which `{id}` stands for what the target's `id_pattern` matches.
    pub path: String,
    pub action: FaultAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultAction {
    DropRequest,
    DropResponse,
    LateRequest,
    LateResponse,
    #[serde(rename = "status-503")]
    Status503,
}

impl FaultAction {
    pub const ALL: [Self; 5] = [
        Self::DropRequest,
        Self::DropResponse,
        Self::LateRequest,
        Self::LateResponse,
        Self::Status503,
    ];
}

impl fmt::Display for FaultAction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl PlantedFault {
    pub fn phase_name(&self) -> &str {
        self.phase.as_deref().unwrap_or("set-up")
    }
}

impl fmt::Display for PlantedFault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {} in {}", self.action, self.method, self.path, self.phase_name())
    }
}

impl Trace {
    /// A trace in which nothing has been chosen yet.
    pub fn new(probe: &str, seed: u64, parameters: BTreeMap<String, Value>) -> Self {
        let (draws, steps) = Default::default();
        Self {
            version: VERSION,
            probe: probe.to_owned(),
            seed,
            parameters,
            draws,
            fault: None,
            steps,
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        document::parse_versioned(text, VERSION)
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&document::read_text(path)?)
            .with_context(|| format!("cannot use the trace {}", path.display()))
    }

    /// JSON with one step on each line, so that deleting a line deletes a step.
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
        format!("{{\n{}\n}}\n", fields.join(",\n"))
    }
}
