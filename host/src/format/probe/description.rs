//! What a probe's `describe` returns. `wit/world.wit` documents the JSON.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::document;
use crate::format::trace::{Gauntlet, GeneralCheck, PlantedFault, Trace};

const VERSION: u32 = 1;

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
    /// For each of the probe's own checks, a sentence that says what should be.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub expects: BTreeMap<String, String>,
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
        description.gauntlet.as_ref().map(Gauntlet::validate).transpose()?;
        Ok(description)
    }

    pub fn defaults(&self) -> BTreeMap<String, Value> {
        self.parameters.iter().map(|it| (it.name.clone(), it.default.clone())).collect()
    }

    /// A trace's planted faults and its numbered steps.
    pub fn in_words(&self, trace: &Trace) -> Vec<String> {
        let steps = self.gauntlet.iter().flat_map(|gauntlet| {
            (1..)
                .zip(&trace.steps)
                .map(|(number, step)| format!("{number}. {}", gauntlet.words(step)))
        });
        trace.faults.iter().map(|fault| format!("with {fault}")).chain(steps).collect()
    }

    /// What should have been, where `check` failed.
    pub fn expectation(&self, check: &str) -> &str {
        let general = GeneralCheck::from_str(check, false).map(GeneralCheck::holds_when);
        general.unwrap_or(self.expects.get(check).unwrap_or(&self.summary))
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
            let checked = match &self.gauntlet {
                Some(gauntlet) => gauntlet.check_step(step),
                None => {
                    Err(anyhow::anyhow!("unknown action `{}`; {} has none", step.action, self.name))
                }
            };
            checked.with_context(|| format!("step {number}"))?;
        }
        trace.faults.iter().try_for_each(PlantedFault::validate)
    }

    fn check_value(&self, name: &str, value: &Value) -> Result<()> {
        let parameter = self.parameter(name)?;
        ensure!(parameter.admits(value), "{value} does not fit the parameter {parameter}");
        Ok(())
    }

    fn parameter(&self, name: &str) -> Result<&Parameter> {
        match self.parameters.iter().find(|parameter| parameter.name == name) {
            Some(parameter) => Ok(parameter),
            None => bail!("there is no parameter `{name}`; {}", self.valid_settings()),
        }
    }

    fn valid_settings(&self) -> String {
        let settings: Vec<_> = self.parameters.iter().map(Parameter::to_string).collect();
        let settings = if settings.is_empty() { "none".to_owned() } else { settings.join(", ") };
        format!("{} takes {settings}", self.name)
    }
}
