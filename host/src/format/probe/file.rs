//! A probe's file. A reproduction is the same file with a trace in a custom section, and another
//! section holds any snapshots. A `NAME.probe.json` is read as the shipped probe with that trace.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{BinaryReader, Parser};

use super::pair::Pair;
use super::rate::Rate;
use super::reproduction::Reproduction;
use super::shipped;
use crate::format::document;
use crate::format::limits::{Limit, Limits};
use crate::format::snapshot::{SnapshotFolder, Snapshots};

const REPRODUCTION: &str = "probehost:reproduction";
const SNAPSHOTS: &str = "probehost:snapshots";
const HEADER_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct ProbeFile {
    /// The component without our sections.
    pub code: Vec<u8>,
    pub reproduction: Option<Reproduction>,
    pub snapshots: Snapshots,
}

impl ProbeFile {
    pub fn plain(code: Vec<u8>) -> Self {
        Self { code, reproduction: None, snapshots: Snapshots::new() }
    }

    /// The shipped probe that `reproduction` names, with that.
    pub fn replaying(reproduction: Reproduction) -> Result<Self> {
        let code = shipped::require(&reproduction.trace.probe)?.to_vec();
        Ok(Self { reproduction: Some(reproduction), ..Self::plain(code) })
    }

    /// Whether its code is that of a probe in this binary. That says nothing of its steps.
    pub fn is_shipped(&self) -> bool {
        shipped::ALL.iter().any(|(_, code)| *code == self.code)
    }

    /// Takes the snapshots beside `test`, which is this file or its source, in place of its own.
    pub fn with_snapshots_of(mut self, test: &Path) -> Result<Self> {
        match SnapshotFolder::of(test).read()? {
            Some(snapshots) => self.snapshots = snapshots,
            None if test.is_dir() => self.snapshots.clear(),
            None => {}
        }
        Ok(self)
    }

    /// Reads a file or, where a bare name has none, takes the shipped probe of that name.
    pub fn find(path: &Path, limits: &Limits) -> Result<Self> {
        let is_file = Pair::is_text(path) || path.is_symlink() || path.exists();
        let name = path.to_str().filter(|name| !name.contains('/') && !is_file);
        let Some(name) = name.map(|name| name.strip_suffix(".wasm").unwrap_or(name)) else {
            return Self::read(path, limits);
        };
        let own = PathBuf::from(format!("{name}.wasm"));
        if own.exists() {
            return Self::read(&own, limits);
        }
        let code = shipped::require(name)
            .map_err(|problem| anyhow!("{} does not exist, and {problem}", path.display()))?;
        Ok(Self::plain(code.to_vec()))
    }

    fn read(path: &Path, limits: &Limits) -> Result<Self> {
        let shown = path.display();
        ensure!(path.exists(), "{shown} does not exist");
        let (limit, mut bytes) = (limits.get(Limit::ProbeSize), Vec::new());
        File::open(path)
            .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {shown}"))?;
        ensure!(
            bytes.len() as u64 <= limit,
            "{shown} is too large: {}",
            limits.reached(Limit::ProbeSize)
        );
        if Pair::is_text(path) {
            return Self::parse_text(&bytes).with_context(|| format!("cannot use {shown}"));
        }
        Self::parse(bytes).map_err(|problem| anyhow!("{shown} {problem:#}"))
    }

    fn parse_text(bytes: &[u8]) -> Result<Self> {
        let json = document::decode(bytes).context("it is not UTF-8 text")?;
        let reproduction = Reproduction::from_text(&json)?;
        let name = reproduction.trace.probe.clone();
        Self::replaying(reproduction).with_context(|| format!("`trace.probe` is `{name}`"))
    }

    /// An error continues a sentence that begins with the file's name.
    pub fn parse(mut bytes: Vec<u8>) -> Result<Self> {
        ensure!(!bytes.is_empty(), "is empty");
        ensure!(b"\0asm".starts_with(&bytes[..bytes.len().min(4)]), "is not a WASM file");
        ensure!(bytes.len() > HEADER_BYTES || Parser::is_core_wasm(&bytes), "is cut short");
        if !Parser::is_component(&bytes) {
            bail!("is a core WASM module, not a component; build it with `probehost build`");
        }
        let reproduction = take_section(&mut bytes, REPRODUCTION)?
            .map(|json| document::parse_versioned(&json, Reproduction::VERSION))
            .transpose()
            .context("holds a reproduction that cannot be read")?;
        let snapshots = take_section(&mut bytes, SNAPSHOTS)?
            .map(|json| document::parse_json(&json))
            .transpose()
            .context("holds snapshots that cannot be read")?;
        Ok(Self { code: bytes, reproduction, snapshots: snapshots.unwrap_or_default() })
    }

    /// This probe with its snapshots, and no reproduction.
    pub fn packed(&self) -> Vec<u8> {
        let mut bytes = self.code.clone();
        if !self.snapshots.is_empty() {
            append_section(&mut bytes, SNAPSHOTS, &self.snapshots);
        }
        bytes
    }

    /// How many passes in a row make it pass. A reproduction may have passed while its bug was there.
    pub fn passes_needed(&self) -> u32 {
        self.reproduction.as_ref().and_then(|it| it.rate).map_or(1, Rate::passes_needed)
    }

    /// The same, with `reproduction`.
    pub fn packed_with(&self, reproduction: &Reproduction) -> Vec<u8> {
        let mut bytes = self.packed();
        append_section(&mut bytes, REPRODUCTION, reproduction);
        bytes
    }

    /// Refuses a path whose form cannot hold a reproduction of this probe.
    pub fn ensure_fits(&self, path: &Path) -> Result<()> {
        let shown = path.display();
        ensure!(
            !Pair::is_text(path) || Pair::name_of_text(path).is_some(),
            "cannot write {shown}: `probehost test` finds only names that end in {}",
            Pair::TEXT_ENDING
        );
        ensure!(
            !Pair::is_text(path) || self.is_shipped(),
            "cannot write {shown}: text only names a shipped probe, and this probe is not shipped with \
             this probehost; write a .wasm file, which carries it"
        );
        Ok(())
    }

    /// What the file at `path` holds for this probe with `reproduction`.
    pub fn contents_for(&self, reproduction: &Reproduction, path: &Path) -> Result<Vec<u8>> {
        self.ensure_fits(path)?;
        if !Pair::is_text(path) {
            return Ok(self.packed_with(reproduction));
        }
        let text = reproduction.to_text();
        Ok(text.with_context(|| format!("cannot write {}", path.display()))?.into_bytes())
    }

    /// Writes this probe with `reproduction`. The snapshots go into a `.wasm`, and beside a text.
    pub fn save(&self, reproduction: &Reproduction, path: &Path) -> Result<()> {
        let contents = self.contents_for(reproduction, path)?;
        if Pair::is_text(path) {
            SnapshotFolder::of(path).update(&self.snapshots)?;
        }
        document::write_whole(path, &contents)
    }
}

impl Pair {
    /// Whether both files are there, and the `.wasm` is not the test that the text is.
    pub fn has_drifted(&self, limits: &Limits) -> bool {
        let read = |path| ProbeFile::read(path, limits).ok()?.reproduction;
        self.wasm.exists()
            && self.text.exists()
            && !read(&self.text).zip(read(&self.wasm)).is_some_and(|(a, b)| a.is_same_test(&b))
    }
}

fn append_section(bytes: &mut Vec<u8>, name: &str, value: &impl Serialize) {
    let json = serde_json::to_vec(value).expect("it is plain data");
    CustomSection { name: name.into(), data: json.into() }.append_to_component(bytes);
}

fn take_section(bytes: &mut Vec<u8>, name: &str) -> Result<Option<String>> {
    let Some((section, contents)) = find_section(bytes, name).ok().context("is cut short")? else {
        return Ok(None);
    };
    let text = String::from_utf8(bytes[contents..section.end].to_vec());
    bytes.drain(section);
    text.map(Some).with_context(|| format!("has a damaged section `{name}`"))
}

/// Walks the top-level sections. Gives the range of one, and where its contents begin.
fn find_section(bytes: &[u8], name: &str) -> wasmparser::Result<Option<(Range<usize>, usize)>> {
    let mut reader = BinaryReader::new(bytes, 0);
    reader.read_bytes(HEADER_BYTES)?;
    let mut found = None;
    while !reader.eof() {
        let start = reader.current_position();
        let (id, mut section) = (reader.read_u8()?, reader.read_reader()?);
        if id == 0 && section.read_string()? == name {
            let end = reader.current_position();
            found = Some((start..end, end - section.bytes_remaining()));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::format::folder::Failure;
    use crate::format::probe::TargetSource;
    use crate::format::target::TargetInfo;
    use crate::format::trace::Trace;
    use crate::format::trace::testing::traces;
    use crate::util::fixed_cases::fixed_cases;

    fn plain() -> ProbeFile {
        ProbeFile::parse(wat::parse_str("(component (core module))").unwrap()).unwrap()
    }

    fn reproduction(trace: Trace) -> Reproduction {
        let found_on = TargetInfo { name: "app".into(), version: "1".into() };
        let [check, message, signature] = ["check", "why", "check: why"].map(String::from);
        let target = TargetSource::File("name = 'app'".into());
        let failure = Failure { check, message, signature, timed_out: false, starved: false };
        Reproduction::new(Some(&failure), found_on, target, trace)
    }

    proptest! {
        #![proptest_config(fixed_cases(64))]

        #[test]
        fn packing_again_replaces_the_reproduction(first in traces(), second in traces()) {
            let once = ProbeFile::parse(plain().packed_with(&reproduction(first))).unwrap();
            let twice = ProbeFile::parse(once.packed_with(&reproduction(second.clone()))).unwrap();
            prop_assert_eq!(twice.code, plain().code);
            prop_assert_eq!(twice.reproduction, Some(reproduction(second)));
        }

        #[test]
        fn a_file_cut_inside_its_reproduction_is_refused(trace in traces(), cut: prop::sample::Index) {
            let mut bytes = plain().packed_with(&reproduction(trace));
            let code = plain().code.len();
            bytes.truncate(code + 1 + cut.index(bytes.len() - code - 1));
            prop_assert_eq!(ProbeFile::parse(bytes).unwrap_err().to_string(), "is cut short");
        }
    }
}
