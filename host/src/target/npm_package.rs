//! An npm package as it lies installed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub const MODULES: &str = "node_modules";

/// A `package.json`. One that is missing or broken says nothing.
pub struct Manifest(Value);

impl Manifest {
    pub fn read(package: &Path) -> Self {
        let text = fs::read_to_string(package.join("package.json")).unwrap_or_default();
        Self(text.trim_start_matches('\u{feff}').parse().unwrap_or_default())
    }

    /// Each command's name and file.
    pub fn commands(&self) -> BTreeMap<&str, &str> {
        let Self(manifest) = self;
        let unscoped = manifest["name"].as_str().and_then(|name| name.rsplit('/').next());
        let listed = manifest["bin"].as_object().into_iter().flatten();
        let listed = listed.filter_map(|(name, file)| Some((name.as_str(), file.as_str()?)));
        unscoped.zip(manifest["bin"].as_str()).into_iter().chain(listed).collect()
    }

    pub fn node_range(&self) -> &str {
        self.0["engines"]["node"].as_str().unwrap_or_default()
    }
}

/// The package to which a file belongs. It lies in `node_modules`, or is a checkout that was linked
/// there and has the file as a command.
pub fn holding(file: &Path) -> Option<&Path> {
    let name = |folder: Option<&Path>| {
        folder.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
    };
    let is_installed = |folder: &Path| {
        let (parent, own) = (folder.parent(), name(Some(folder)));
        let is_scoped =
            name(parent).starts_with('@') && name(parent.and_then(Path::parent)) == MODULES;
        is_scoped || (name(parent) == MODULES && !own.starts_with(['@', '.']))
    };
    let has_as_command = |folder: &Path| {
        Manifest::read(folder)
            .commands()
            .values()
            .any(|it| fs::canonicalize(folder.join(it)).is_ok_and(|it| it == file))
    };
    file.ancestors().skip(1).find(|folder| is_installed(folder) || has_as_command(folder))
}

/// Where Node finds each of a package's dependencies.
pub fn dependencies(package: &Path) -> Vec<PathBuf> {
    let Manifest(manifest) = Manifest::read(package);
    let kinds = ["dependencies", "optionalDependencies", "peerDependencies"];
    let names = kinds.iter().filter_map(|kind| manifest[kind].as_object()).flat_map(|it| it.keys());
    let find = |name: &String| {
        package.ancestors().map(|above| above.join(MODULES).join(name)).find(|it| it.is_dir())
    };
    // A manifest must not be able to name any folder that it likes.
    names
        .filter(|name| {
            !name.starts_with('/') && name.split('/').all(|part| !matches!(part, "" | "." | ".."))
        })
        .filter_map(find)
        .collect()
}
