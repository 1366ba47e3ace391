//! `probehost list`.

use std::fs;
use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use serde_json::json;

use super::Result;
use super::output::print;
use crate::format::document;
use crate::format::limits::Limits;
use crate::format::probe::{Description, ProbeFile, shipped};
use crate::format::target::BUILT_IN;
use crate::run::LoadedProbe;
use crate::util::cache::Cache;
use crate::util::text::first_line;

#[derive(Serialize)]
struct Entry {
    name: String,
    summary: String,
    /// The target that a probe names.
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
}

pub fn list(as_json: bool, save_to: Option<&Path>) -> Result<()> {
    let (cache, mut probes) = (Cache::open()?, Vec::new());
    for (name, code) in shipped::ALL {
        let file = ProbeFile::plain(code.to_vec());
        let probe = LoadedProbe::load(file, Path::new(name), &Limits::default(), &cache)?;
        let Description { name, summary, target, .. } = probe.description;
        if let Some(folder) = save_to {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
            document::write_whole(&folder.join(format!("{name}.wasm")), code)?;
        }
        probes.push(Entry { name, summary, target });
    }
    // A built-in target's file begins with a comment that says what it is.
    let targets = Vec::from_iter(BUILT_IN.iter().map(|(name, source)| Entry {
        name: (*name).to_owned(),
        summary: first_line(source).trim_start_matches("# ").to_owned(),
        target: None,
    }));
    if as_json {
        return Ok(print(json!({"schema": 1, "probes": probes, "targets": targets}))?);
    }
    Ok(print(format_args!("Probes{}\n\nTargets{}", table(&probes), table(&targets)))?)
}

fn table(entries: &[Entry]) -> String {
    let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    let row = |Entry { name, summary, target }: &Entry| {
        let target = target.as_ref().map(|target| format!("({target}) ")).unwrap_or_default();
        format!("\n  {name:width$}  {target}{summary}")
    };
    entries.iter().map(row).collect()
}
