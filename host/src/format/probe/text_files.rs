//! The files that a `NAME.probe.json` carries. Each is written line by line, so that a diff shows
//! which line changed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::format::target::left_out::{PROJECT, is_within};
use crate::format::target::{COPIED, File, WorkspacePath};

const BASE64_LINE: usize = 76;

pub type TextFiles = BTreeMap<ProjectPath, TextFile>;

/// A path in the workspace that is below the project's folder, as that of every copy is.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ProjectPath(String);

impl TryFrom<String> for ProjectPath {
    type Error = anyhow::Error;

    fn try_from(path: String) -> Result<Self> {
        let is_below = is_within(&path, PROJECT) && !is_within(PROJECT, &path);
        ensure!(
            is_below && WorkspacePath::try_from(path.clone()).is_ok(),
            "`{path}` is not a path inside the project, such as {PROJECT}/notes.txt"
        );
        Ok(Self(path))
    }
}

/// The keys mean what they do in a target's `[files]`.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a file, which has `text` or `base64`")]
pub struct TextFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    named: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    script: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
    /// Each line keeps its own ending.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<Vec<String>>,
}

/// From the copies in a target's `[files]`.
pub fn from_entries(copies: Table) -> Result<TextFiles> {
    let convert = |(path, entry): (String, Value)| {
        let file = from_entry(entry).with_context(|| format!("it carries the file {path}"))?;
        Ok((path.try_into()?, file))
    };
    copies.into_iter().map(convert).collect()
}

fn from_entry(entry: Value) -> Result<TextFile> {
    let mut entry: Table = entry.try_into()?;
    entry.remove(COPIED);
    let is_verbatim = entry.remove("verbatim").and_then(|it| it.as_bool()) == Some(true);
    if let Some(Value::String(text)) = entry.remove("text") {
        ensure!(is_verbatim, "it is a template, and no copy");
        entry.insert("text".into(), Vec::from_iter(text.split_inclusive('\n')).into());
    }
    if let Some(Value::String(encoded)) = entry.remove("base64") {
        let lines = encoded.as_bytes().chunks(BASE64_LINE).map(str::from_utf8);
        entry.insert("base64".into(), lines.collect::<Result<Vec<_>, _>>()?.into());
    }
    Ok(entry.try_into()?)
}

pub fn to_entries(files: TextFiles) -> Result<Table> {
    let convert = |(ProjectPath(path), file)| {
        let entry = to_entry(file).with_context(|| format!("`files.{path}`"))?;
        Ok((path, entry))
    };
    files.into_iter().map(convert).collect()
}

fn to_entry(mut file: TextFile) -> Result<Value> {
    let (text, base64) = (file.text.take(), file.base64.take());
    let mut entry = Table::try_from(file)?;
    entry.insert(COPIED.into(), true.into());
    if let Some(lines) = text {
        entry.insert("verbatim".into(), true.into());
        entry.insert("text".into(), lines.concat().into());
    }
    entry.extend(base64.map(|lines| ("base64".into(), lines.concat().into())));
    File::try_from(serde_json::to_value(&entry)?)?;
    Ok(entry.into())
}
