//! `probehost inspect`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Context;
use serde_json::json;

use super::args::LimitArgs;
use super::output::{plain, print, say};
use super::setup::load_probe;
use super::{Result, usage};
use crate::format::probe::{Description, Reproduction};
use crate::format::target::Target;
use crate::run::LoadedProbe;
use crate::util::cache::Cache;

pub fn inspect(
    path: &Path,
    as_json: bool,
    save_target: Option<&Path>,
    limits: &LimitArgs,
) -> Result<()> {
    let LoadedProbe { file, sha256, description, compiled, .. } =
        load_probe(path, &limits.limits(), &Cache::open()?)?;
    let Description { name, summary, target, parameters, coverage, checks, gauntlet, .. } =
        &description;
    let target_file = file.reproduction.as_ref().and_then(Reproduction::target_file);
    let carried = target_file.and_then(|text| Target::parse(text).ok());
    let has_only_files = carried.as_ref().is_some_and(Target::has_only_files);
    if let Some(to) = save_target {
        let text = target_file
            .filter(|_| !has_only_files)
            .with_context(|| format!("{} carries no target file", path.display()));
        write_new(to, text.map_err(usage)?).map_err(usage)?;
        say(format_args!("wrote {}", to.display()));
    }
    if as_json {
        let inspection = json!({
            "schema": 1, "name": name, "summary": summary, "target": target, "sha256": sha256,
            "wit": compiled.wit_version(), "imports": compiled.interfaces(), "parameters": parameters,
            "coverage": coverage, "checks": checks, "gauntlet": gauntlet, "reproduction": file.reproduction,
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
    field("checks", checks.iter().map(ToString::to_string).collect());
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
                if reproduction.check.is_empty() { "a pass" } else { &reproduction.check },
                target.name,
                target.version,
                trace.seed
            )],
        );
        field("signature", Vec::from_iter(reproduction.signature.clone()));
        let settings = trace.parameters.iter().map(|(name, value)| format!("{name}={value}"));
        field(
            "with",
            settings
                .chain(trace.draws.iter().map(|(name, value)| format!("{name} drawn as {value}")))
                .collect(),
        );
        field("steps", description.in_words(trace));
        field("left out", joined(carried.iter().flat_map(|it| it.left_out.names()).collect()));
    }
    let label = if has_only_files { "carries" } else { "target file" };
    field(label, target_file.into_iter().flat_map(str::lines).map(str::to_owned).collect());
    Ok(print(plain(&lines.join("\n")))?)
}

fn write_new(path: &Path, text: &str) -> anyhow::Result<()> {
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
