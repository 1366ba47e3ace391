//! A target's `[left_out]` table.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

/// The folder of the workspace in which programs start.
pub const PROJECT: &str = "project";

/// What a run may have and no stored file does. Files and folders go by their path in the workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LeftOut {
    /// Those that a replay may need.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    /// Those without which the failure was seen to come back.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unneeded: BTreeSet<String>,
    /// The variables, flags and other places that have lost a secret.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub variables: BTreeSet<String>,
}

impl LeftOut {
    /// Before version 3, a target that was made from a command line kept all its copies. Those that
    /// are private by their names are not stored again.
    pub fn of_old_copies<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let topmost_private = |path: &'a str| {
            let folders = Path::new(path).ancestors();
            folders.filter(|it| it.file_name().is_some_and(is_private_name)).last()?.to_str()
        };
        Self {
            files: paths.filter_map(topmost_private).map(str::to_owned).collect(),
            ..Self::default()
        }
    }

    /// Every file, folder and variable, as the operator knows it.
    pub fn names(&self) -> Vec<&str> {
        let files = self.files.union(&self.unneeded).map(|path| shown(path));
        files.chain(self.variables.iter().map(String::as_str)).collect()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn covers(&self, path: &str) -> bool {
        let mut folders = Path::new(path).ancestors().filter_map(Path::to_str);
        folders.any(|folder| self.files.contains(folder))
    }

    pub fn add_file(&mut self, path: &str) {
        if !self.covers(path) {
            self.files.insert(path.to_owned());
        }
    }

    pub fn write_to(&self, target: &mut Table) {
        if !self.is_empty() {
            target.insert("left_out".into(), Value::try_from(self).expect("it is plain data"));
        }
    }
}

pub fn is_private_name(name: &OsStr) -> bool {
    name == ".git" || name.as_encoded_bytes().starts_with(b".env")
}

pub fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

/// A path of the workspace, as seen from the folder in which programs start.
pub fn shown(path: &str) -> &str {
    match Path::new(path).strip_prefix(PROJECT).ok().and_then(Path::to_str) {
        Some("") => ".",
        inner => inner.unwrap_or(path),
    }
}
