//! `NAME.probe.json`: a reproduction of a shipped probe, as text that reads well in a diff.
//!
//! It has neither the probe's code nor the target file, which belongs to the project. A change that
//! an earlier release could not read needs a new version.

use std::env;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toml::toml;

use super::original::OriginalRun;
use super::rate::Rate;
use super::reproduction::{Reproduction, TargetSource};
use super::text_files::{self, TextFiles};
use crate::format::document;
use crate::format::target::{self, LeftOut, Target, TargetInfo};
use crate::format::trace::{TRACE_VERSION, Trace};
use crate::util::folders::replace_folder;
use crate::util::text::escape_controls;

const VERSION: u32 = 1;
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a saved test")]
struct Text {
    version: u32,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    check: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rate: Option<Rate>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    may_shrink: bool,
    found_on: TargetInfo,
    target: TargetKind,
    trace: Trace,
    #[serde(skip_serializing_if = "Option::is_none")]
    original: Option<OriginalRun>,
    #[serde(default, skip_serializing_if = "LeftOut::is_empty")]
    left_out: LeftOut,
    #[serde(default, skip_serializing_if = "TextFiles::is_empty")]
    files: TextFiles,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TargetKind {
    BuiltIn,
    File,
    /// Only ever shown to the operator.
    Command(Vec<String>),
}

impl Reproduction {
    pub fn to_text(&self) -> Result<String> {
        let text = Text::of(self)?;
        let field = |(key, value): (&String, &Value)| {
            let value = match key.as_str() {
                "trace" => text.trace.to_json(),
                "files" => format!("{value:#}"),
                "original" => without_defaults(value, &json!(OriginalRun::default())).to_string(),
                _ => value.to_string(),
            };
            format!("  \"{key}\": {}", value.trim_end().replace('\n', "\n  "))
        };
        let document = json!(text);
        let fields = Vec::from_iter(document.as_object().into_iter().flatten().map(field));
        Ok(format!("{{\n{}\n}}\n", escape_controls(&fields.join(",\n"))))
    }

    pub(super) fn from_text(json: &str) -> Result<Self> {
        ensure_whole(json)?;
        if let Ok(Nested { trace: Versioned { version } }) = serde_json::from_str(json) {
            document::require_version(version, TRACE_VERSION).context("`trace`")?;
        }
        document::parse_versioned::<Text>(json, VERSION)?.into_reproduction()
    }

    /// Whether a replay of each would do and need the same. Where it was found does not count.
    pub fn is_same_test(&self, other: &Self) -> bool {
        let essence = |it: &Self| {
            let Text { check, rate, trace, original, files, .. } = Text::of(it).ok()?;
            Some((check, rate, trace, original, files))
        };
        essence(self).is_some_and(|own| Some(own) == essence(other))
    }
}

#[derive(Deserialize)]
struct Nested {
    trace: Versioned,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Text {
    fn of(reproduction: &Reproduction) -> Result<Self> {
        let Reproduction { check, signature, rate, may_shrink, found_on, trace, original, .. } =
            reproduction.clone();
        let carried = reproduction.target_file().map(Target::parse).transpose()?;
        let (copies, left_out) = match &carried {
            Some(target) => target.take_copies(&mut target.source.parse()?)?,
            None => Default::default(),
        };
        let command = carried.map(|it| it.command_line).unwrap_or_default();
        let target = match reproduction.target {
            _ if !command.is_empty() => TargetKind::Command(without_own_folders(&command)),
            Some(TargetSource::File(_)) => TargetKind::File,
            None if Target::named_by_probe(Some(&found_on.name)).is_err() => TargetKind::File,
            _ => TargetKind::BuiltIn,
        };
        Ok(Self {
            version: VERSION,
            check,
            signature,
            rate,
            may_shrink,
            found_on,
            target,
            trace,
            original,
            left_out,
            files: text_files::from_entries(copies)?,
        })
    }

    /// The files go into a target that names no program, so all that guards a `.wasm` applies.
    fn into_reproduction(self) -> Result<Reproduction> {
        let Self { found_on, left_out, rate, .. } = self;
        ensure!(!found_on.name.trim().is_empty(), "`found_on.name` is empty");
        ensure!(rate.is_none_or(|it| it.failures <= it.runs), "`rate` has more failures than runs");
        let has_files = !self.files.is_empty() || !left_out.is_empty();
        let (version, name) = (target::VERSION, found_on.name.clone());
        let mut carried = toml! { version = version name = name };
        carried.insert("files".into(), text_files::to_entries(self.files)?.into());
        left_out.write_to(&mut carried);
        let source = match self.target {
            TargetKind::BuiltIn if has_files => TargetSource::BuiltInWithFiles(carried.to_string()),
            TargetKind::BuiltIn => TargetSource::BuiltIn,
            TargetKind::File => TargetSource::File(carried.to_string()),
            TargetKind::Command(words) => {
                carried.insert("command_line".into(), words.into());
                TargetSource::File(carried.to_string())
            }
        };
        let mut reproduction = Reproduction::new(None, found_on, source, self.trace);
        (reproduction.check, reproduction.signature) = (self.check, self.signature);
        (reproduction.rate, reproduction.may_shrink) = (rate, self.may_shrink);
        reproduction.original = self.original;
        Ok(reproduction)
    }
}

/// Names the accidents that a JSON parser would describe only by a character.
fn ensure_whole(json: &str) -> Result<()> {
    ensure!(!json.trim().is_empty(), "it is empty");
    let is_marker = |line: &str| CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker));
    if let Some(index) = json.lines().position(is_marker) {
        bail!("line {} is the marker of a merge conflict; resolve that first", index + 1);
    }
    match serde_json::from_str::<serde::de::IgnoredAny>(json) {
        Err(error) if error.is_eof() => bail!("it is cut short: {error}"),
        _ => Ok(()),
    }
}

fn without_defaults(object: &Value, defaults: &Value) -> Value {
    let fields = object.as_object().cloned().into_iter().flatten();
    fields.filter(|(key, value)| defaults.get(key) != Some(value)).collect()
}

/// A command with `.` for the working folder and `~` for the home folder, which name their owner.
pub fn without_own_folders(command: &[String]) -> Vec<String> {
    let mut words = command.to_vec();
    for (folder, short) in [(env::current_dir().ok(), "."), (env::home_dir(), "~")] {
        let Some(folder) = folder.filter(|it| it.parent().is_some()) else { continue };
        for word in &mut words {
            *word = replace_folder(word, &folder.display().to_string(), short);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use proptest::prelude::*;

    use super::*;
    use crate::format::trace::testing::traces;
    use crate::util::fixed_cases::fixed_cases;

    proptest! {
        #![proptest_config(fixed_cases(64))]

        #[test]
        fn a_reproduction_is_the_same_after_it_was_text(
            trace in traces(),
            text in "(\\PC|\r|\n|\x1b|\u{202e}|\u{feff}|\\{)*",
            bytes in prop::collection::vec(any::<u8>(), 0..200),
        ) {
            let base64 = BASE64_STANDARD.encode(bytes);
            let target = toml! {
                version = 4
                name = "app"
                left_out.files = ["project/.env"]
                [files."project/a"]
                copied = true
                named = true
                verbatim = true
                text = text
                [files."project/b"]
                copied = true
                mode = "755"
                base64 = base64
            };
            let found_on = TargetInfo { name: "app".into(), version: "1".into() };
            let mut before = Reproduction::new(None, found_on, TargetSource::File(target.to_string()), trace);
            before.original = Some(OriginalRun { watch_ms: 1000, ..OriginalRun::default() });
            let saved = document::decode(before.to_text().unwrap().as_bytes()).unwrap();
            prop_assert_eq!(Reproduction::from_text(&saved).unwrap(), before);
        }
    }
}
