//! Snapshots of the screen. Each is a text file in a folder beside its test, or is carried in a
//! probe's file.

mod text;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use text::{Options, render};

use crate::format::document;
use crate::format::probe::Pair;

/// Each one's text, by its name.
pub type Snapshots = BTreeMap<String, String>;

const FOLDER: &str = "snapshots";
const EXTENSION: &str = "txt";

/// One comparison in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub name: String,
    pub expected: Option<String>,
    pub actual: String,
    /// The screen was taken as the new snapshot, so it passed whatever was expected.
    pub is_recorded: bool,
}

impl Compared {
    pub fn differs(&self) -> bool {
        !self.is_recorded && self.expected.as_ref() != Some(&self.actual)
    }
}

/// The folder with the snapshots of a probe's file or project.
pub struct SnapshotFolder(pub PathBuf);

impl SnapshotFolder {
    /// The two files of a pair share one.
    pub fn of(test: &Path) -> Self {
        if test.is_dir() {
            return Self(test.join(FOLDER));
        }
        Self(Pair::of(test).as_ref().map_or(test, |pair| &pair.wasm).with_extension(FOLDER))
    }

    /// Whether a folder is named as those beside a file are.
    pub fn is_of_a_file(path: &Path) -> bool {
        path.extension().is_some_and(|end| end == FOLDER)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.{EXTENSION}"))
    }

    /// `None` if there is no such folder.
    pub fn read(&self) -> Result<Option<Snapshots>> {
        if !self.0.is_dir() {
            return Ok(None);
        }
        let mut snapshots = Snapshots::new();
        let shown = self.0.display();
        for entry in fs::read_dir(&self.0).with_context(|| format!("cannot read {shown}"))? {
            let path = entry?.path();
            let name = path.file_stem().unwrap_or_default().display().to_string();
            if path == self.file(&name) && is_a_name(&name) {
                snapshots.insert(name, text::normalise(&document::read_text(&path)?));
            }
        }
        Ok(Some(snapshots))
    }

    /// Writes those that are missing or differ.
    pub fn update(&self, snapshots: &Snapshots) -> Result<()> {
        let stored = self.read()?.unwrap_or_default();
        let mut changed = snapshots.iter().filter(|(name, text)| stored.get(*name) != Some(text));
        changed.try_for_each(|(name, text)| self.write(name, text))
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        // The name may come from a stranger's file.
        ensure!(is_a_name(name), "{name:?} cannot be the name of a snapshot");
        fs::create_dir_all(&self.0)
            .with_context(|| format!("cannot create {}", self.0.display()))?;
        document::write_whole(&self.file(name), text.as_bytes())
    }
}

/// Whether it is safe as the name of a file.
pub fn is_a_name(name: &str) -> bool {
    !name.is_empty() && document::file_stem(name) == name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_an_editor_saved_it() {
        let temp = tempfile::tempdir().unwrap();
        let folder = SnapshotFolder::of(temp.path());
        for saved in ["\u{feff}\r\n a \r\nb", "\n a\nb\n\n\n"] {
            folder.write("main", saved).unwrap();
            fs::write(folder.0.join("._main.txt"), b"\xff").unwrap();
            assert_eq!(folder.read().unwrap(), Some([("main".into(), "\n a\nb\n".into())].into()));
        }
    }
}
