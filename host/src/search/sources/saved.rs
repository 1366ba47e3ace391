//! Finds the tests below some paths.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::format::document;
use crate::format::folder::Manifest;
use crate::format::probe::{Pair, shipped};
use crate::format::snapshot::SnapshotFolder;

const NEVER_SEARCHED: [&str; 2] = ["node_modules", "target"];

#[derive(Default)]
pub struct Discovery {
    /// Files and projects, each once and in order. Of a pair it is the text, which people edit.
    pub tests: Vec<PathBuf>,
    /// The folders that are named as if a test were beside them.
    pub snapshot_folders: Vec<PathBuf>,
    seen: BTreeSet<PathBuf>,
}

impl Discovery {
    /// A path may also be the name of a shipped probe.
    pub fn below(paths: &[PathBuf]) -> Result<Self> {
        let mut found = Self::default();
        for path in paths {
            if path.is_dir() {
                found.search(path).with_context(|| format!("cannot read {}", path.display()))?;
            } else {
                let name = path.to_string_lossy();
                let is_shipped = shipped::find(name.trim_end_matches(".wasm")).is_some();
                ensure!(is_shipped || path.exists(), "{name} does not exist");
                found.add(path);
            }
        }
        let has_its_text = |test: &PathBuf| {
            let text = Pair::of(test).filter(|pair| pair.text != *test).map(|pair| pair.text);
            text.and_then(|it| it.canonicalize().ok()).is_some_and(|it| found.seen.contains(&it))
        };
        found.tests.retain(|test| !has_its_text(test));
        Ok(found)
    }

    fn add(&mut self, test: &Path) {
        if self.is_new(test) {
            self.tests.push(test.components().collect());
        }
    }

    /// Links may lead to one place twice, or round in a circle.
    fn is_new(&mut self, path: &Path) -> bool {
        self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }

    fn search(&mut self, folder: &Path) -> Result<()> {
        if folder.join("probe.ts").is_file()
            || mentions(&folder.join("Cargo.toml"), "probehost-sdk")
        {
            self.add(folder);
            return Ok(());
        }
        // A run folder and a copy of the SDK have files that look like tests.
        let is_ours =
            [Manifest::FILE, "tsconfig.base.json"].iter().any(|it| folder.join(it).exists())
                && (folder.join("probe.wasm").exists() || folder.join("wit").exists());
        if is_ours || !self.is_new(folder) {
            return Ok(());
        }
        let entries = fs::read_dir(folder)?.map(|entry| entry.map(|it| it.path()));
        for path in entries.collect::<Result<BTreeSet<_>, _>>()? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with('.') || NEVER_SEARCHED.contains(&&*name) {
                continue;
            } else if SnapshotFolder::is_of_a_file(&path) {
                self.snapshot_folders.push(path);
            } else if path.is_dir() {
                self.search(&path)?;
            } else if Pair::of(&path).is_some()
                || (name.ends_with(".ts") && mentions(&path, "defineProbe("))
            {
                self.add(&path);
            }
        }
        Ok(())
    }
}

fn mentions(file: &Path, text: &str) -> bool {
    document::read_text(file).is_ok_and(|contents| contents.contains(text))
}
