//! Decides whether a build is out of date. Running yesterday's probe could be a false pass, and
//! times mislead after a copy or an unpacked archive, so only contents count.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const SOURCE_EXTENSIONS: [&str; 7] = ["rs", "ts", "mts", "js", "mjs", "wit", "toml"];
const MANIFESTS: [&str; 2] = ["package.json", "tsconfig.json"];
/// A build writes these as well as reading them.
const LOCK_FILES: [&str; 2] = ["Cargo.lock", "package-lock.json"];

pub fn digest(contents: &[u8]) -> String {
    BASE64_STANDARD.encode(Sha256::digest(contents))
}

/// The digest of each file that a probe is made from.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Sources(BTreeMap<PathBuf, String>);

impl Sources {
    /// Reads the source files under `root`, and `others`. One that cannot be read is left out.
    pub fn read(root: &Path, others: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut files: Vec<_> = others.into_iter().collect();
        find_sources(root, &mut files);
        let read = |path: PathBuf| fs::read(&path).ok().map(|contents| (path, digest(&contents)));
        Self(files.into_iter().filter_map(read).collect())
    }

    /// Prefers the digests from before a build, so that an edit made during it counts as a change.
    pub fn preferring(mut self, before: Self) -> Self {
        self.0.extend(before.0.into_iter().filter(|(path, _)| !is_named(path, &LOCK_FILES)));
        self
    }
}

fn find_sources(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if !hidden && !is_named(&path, &["node_modules", "target"]) {
                find_sources(&path, files);
            }
        } else if is_named(&path, &MANIFESTS)
            || is_named(&path, &LOCK_FILES)
            || path.extension().is_some_and(|end| SOURCE_EXTENSIONS.iter().any(|one| end == *one))
        {
            files.push(path);
        }
    }
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.ends_with(name))
}

/// What the last build read and wrote.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    sources: Sources,
    component: String,
}

impl Receipt {
    pub fn new(sources: Sources, component: &[u8]) -> Self {
        Self { sources, component: digest(component) }
    }

    /// A receipt that is missing or cannot be understood only costs a build.
    pub fn load(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        fs::write(path, serde_json::to_vec_pretty(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn is_current(&self, root: &Path, output: &Path) -> bool {
        fs::read(output).is_ok_and(|component| digest(&component) == self.component)
            && Sources::read(root, self.sources.0.keys().cloned()) == self.sources
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a build is still current after `change` to its project and to a folder beside it.
    fn survives(change: impl FnOnce(&Path)) -> bool {
        let temp = tempfile::tempdir().unwrap();
        let (root, shared) = (temp.path().join("project"), temp.path().join("shared.txt"));
        fs::create_dir_all(root.join("node_modules")).unwrap();
        for file in [&root.join("probe.ts"), &root.join("probe.wasm"), &shared] {
            fs::write(file, "old").unwrap();
        }
        let receipt = Receipt::new(Sources::read(&root, [shared]), b"old");
        change(&root);
        receipt.is_current(&root, &root.join("probe.wasm"))
    }

    fn write(file: &'static str, contents: &'static str) -> impl FnOnce(&Path) {
        move |root| fs::write(root.join(file), contents).unwrap()
    }

    #[test]
    fn saving_the_same_text_or_adding_evidence_is_no_change() {
        assert!(survives(write("probe.ts", "old")));
        assert!(survives(write("result.json", "new")));
        assert!(survives(write("node_modules/index.js", "new")));
    }

    #[test]
    fn an_edited_added_or_removed_source_is_a_change() {
        assert!(!survives(write("probe.ts", "new")));
        assert!(!survives(write("helper.ts", "new")));
        assert!(!survives(|root| fs::remove_file(root.join("probe.ts")).unwrap()));
    }

    #[test]
    fn an_input_outside_the_project_counts() {
        assert!(!survives(write("../shared.txt", "new")));
    }

    #[test]
    fn a_replaced_output_is_built_again() {
        assert!(!survives(write("probe.wasm", "new")));
    }
}
