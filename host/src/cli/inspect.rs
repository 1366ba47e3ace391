//! `probehost inspect`.

use std::path::Path;

use serde_json::json;

use super::Result;
use super::args::LimitArgs;
use super::output::{plain, print};
use super::setup::load_probe;
use crate::cache::Cache;
use crate::probe::Description;
use crate::run::LoadedProbe;
use crate::trace::Trace;

pub fn inspect(path: &Path, as_json: bool, limits: &LimitArgs) -> Result<()> {
    let LoadedProbe { file, sha256, description, compiled } =
        load_probe(path, &limits.limits(), &Cache::open()?)?;
    let Description { name, summary, target, parameters, coverage, gauntlet, .. } = &description;
    if as_json {
        let inspection = json!({
            "schema": 1, "name": name, "summary": summary, "target": target, "sha256": sha256,
            "wit": compiled.wit_version(), "imports": compiled.interfaces(), "parameters": parameters,
            "coverage": coverage, "gauntlet": gauntlet, "reproduction": file.reproduction,
        });
        return Ok(print(inspection)?);
    }

    let mut lines = vec![format!("{name}: {summary}")];
    let mut field = |label: &str, values: Vec<String>| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        lines.extend(labels.zip(values).map(|(label, value)| format!("  {label:12}{value}")));
    };
    let joined = |names: Vec<&str>| Vec::from_iter((!names.is_empty()).then(|| names.join(", ")));
    field("target", vec![target.clone().unwrap_or_else(|| "none".to_owned())]);
    field("wit", compiled.wit_version().into_iter().map(str::to_owned).collect());
    field("imports", joined(compiled.interfaces()));
    field(
        "parameters",
        parameters
            .iter()
            .map(|it| format!("{it} (default {})  {}", it.default, it.summary))
            .collect(),
    );
    field("coverage", joined(coverage.iter().map(String::as_str).collect()));
    field(
        "actions",
        joined(
            gauntlet.iter().flat_map(|it| &it.actions).map(|action| action.name.as_str()).collect(),
        ),
    );
    if let Some(reproduction) = &file.reproduction {
        let (trace, target) = (&reproduction.trace, &reproduction.found_on);
        field(
            "reproduces",
            vec![format!(
                "{} on {} {}, seed {}",
                reproduction.check, target.name, target.version, trace.seed
            )],
        );
        let settings = trace.parameters.iter().map(|(name, value)| format!("{name}={value}"));
        field(
            "with",
            settings
                .chain(trace.draws.iter().map(|(name, value)| format!("{name} drawn as {value}")))
                .collect(),
        );
        field("steps", steps_in_words(&description, trace));
    }
    Ok(print(plain(&lines.join("\n")))?)
}

/// A trace's planted faults and its numbered steps.
pub fn steps_in_words(description: &Description, trace: &Trace) -> Vec<String> {
    let steps = description.gauntlet.iter().flat_map(|gauntlet| {
        (1..).zip(&trace.steps).map(|(number, step)| format!("{number}. {}", gauntlet.words(step)))
    });
    trace.faults.iter().map(|fault| format!("with {fault}")).chain(steps).collect()
}
