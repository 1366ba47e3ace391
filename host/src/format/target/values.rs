//! The kinds of value in a target file. Each is checked as it is read, so a mistake has its line.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use super::template::Template;

pub type Variables = BTreeMap<String, Template>;
pub type Files = BTreeMap<WorkspacePath, File>;

/// Another way to start the server or a TUI, or an addition to the usual one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variant {
    pub command: Option<CommandLine>,
    pub args: Vec<Template>,
    pub env: Variables,
    pub files: Files,
    /// A JSON merge patch for each of these files.
    pub merge: BTreeMap<WorkspacePath, Template>,
}

/// A file that a run begins with: its text, or a table that says more.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct File {
    pub contents: Contents,
    pub mode: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Text(Template),
    Bytes(Vec<u8>),
}

impl TryFrom<Value> for File {
    type Error = anyhow::Error;

    fn try_from(written: Value) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a file's text, or a table with `text`")]
        struct Table {
            text: Option<String>,
            base64: Option<String>,
            #[serde(default)]
            verbatim: bool,
            mode: Option<Value>,
            /// Only what copies and stores files reads these four.
            #[serde(default, rename = "copied")]
            _copied: bool,
            #[serde(default, rename = "named")]
            _named: bool,
            #[serde(default, rename = "script")]
            _script: bool,
            #[serde(default, rename = "redacted")]
            _redacted: bool,
        }
        let Table { text, base64, verbatim, mode, .. } = match written {
            Value::String(text) => Table { text: Some(text), ..Table::default() },
            table => Table::deserialize(table)?,
        };
        let bits = |mode: Value| {
            let octal = mode.as_str().and_then(|digits| u64::from_str_radix(digits, 8).ok());
            // A decimal 755 is above this, and so is caught.
            let bits = octal.or(mode.as_u64()).filter(|bits| *bits <= 0o777);
            bits.map(|bits| bits as u32)
                .with_context(|| format!("the mode {mode} is not one such as 0o755"))
        };
        let contents = match (text, base64) {
            (Some(text), None) if verbatim => Contents::Text(Template::verbatim(text)),
            (Some(text), None) => Contents::Text(text.try_into()?),
            (None, Some(encoded)) => {
                Contents::Bytes(BASE64_STANDARD.decode(encoded).context("bad `base64`")?)
            }
            _ => bail!("a file has either `text` or `base64`"),
        };
        Ok(Self { contents, mode: mode.map(bits).transpose()? })
    }
}

/// A program and its arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Template>")]
pub struct CommandLine(pub Vec<Template>);

impl TryFrom<Vec<Template>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<Template>) -> Result<Self, Self::Error> {
        if words.is_empty() { Err("a command needs at least a program") } else { Ok(Self(words)) }
    }
}

/// A regular expression whose `^` and `$` match at each line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        RegexBuilder::new(&text).multi_line(true).build().map(Self)
    }
}

impl Pattern {
    pub fn is_all_of(&self, text: &str) -> bool {
        self.0.find(text).is_some_and(|found| found.as_str() == text)
    }
}

/// A path that stays inside the workspace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct WorkspacePath(pub String);

impl TryFrom<String> for WorkspacePath {
    type Error = anyhow::Error;

    fn try_from(path: String) -> Result<Self> {
        let plain = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(plain && !path.is_empty(), "`{path}` is not a relative path such as home/.config");
        Ok(Self(path))
    }
}

/// Files or folders of the workspace, with `*` for any part of a name.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WorkspacePath")]
pub struct PathPattern(pub glob::Pattern);

impl PathPattern {
    /// Whether it matches this path in the workspace, or a folder above it.
    pub fn covers(&self, path: &std::path::Path) -> bool {
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        path.ancestors().any(|it| self.0.matches_path_with(it, options))
    }
}

impl TryFrom<WorkspacePath> for PathPattern {
    type Error = anyhow::Error;

    fn try_from(WorkspacePath(path): WorkspacePath) -> Result<Self> {
        ensure!(!path.starts_with('{'), "`{path}` has a placeholder; write it as in home/app.log");
        Ok(Self(glob::Pattern::new(path.trim_end_matches('/'))?))
    }
}
