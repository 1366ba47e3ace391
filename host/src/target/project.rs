//! The operator's files that `--file` copies into a run. They become `[files]` of its target.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use ignore::WalkBuilder;
use toml::{Table, Value, toml};

use super::private::public_entries;
use crate::format::secrets::holds_private_key;
use crate::format::target::left_out::{LeftOut, PROJECT, is_within, shown};
use crate::format::target::{COPIED, Target};

/// Every run is sent its own copy of the files.
const MOST_BYTES: ByteSize = ByteSize::mib(16);
/// The key of a copy that the operator named by itself. It is stored as it is, even from a private
/// folder.
pub(super) const NAMED: &str = "named";
/// The key of the script that the command runs. It is stored likewise, but without its secrets.
const SCRIPT: &str = "script";
/// The key of a file that has lost a secret.
pub(super) const REDACTED_FILE: &str = "redacted";

#[derive(Clone, Default)]
pub struct Project {
    files: Table,
    left_out: LeftOut,
    /// What was neither a file nor a folder. A link could lead to anything of the operator's.
    pub skipped: Vec<PathBuf>,
}

impl Project {
    /// A relative path keeps its place, so that the command can name it as it would here. Any other
    /// goes to the top. Folders for which `skips` holds are not copied.
    pub fn copy(
        paths: &[PathBuf],
        script: Option<&Path>,
        skips: impl Fn(&Path) -> bool + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        let (mut project, mut room, mut named) = (Self::default(), MOST_BYTES.0, Vec::new());
        let paths = paths.iter().map(|path| (path.as_path(), NAMED));
        for (path, mark) in paths.chain(script.map(|path| (path, SCRIPT))) {
            let cannot = || format!("cannot copy {}", path.display());
            let real = fs::canonicalize(path).with_context(cannot)?;
            let place = place_of(path, &real);
            let public = public_entries(&real, &place, skips.clone());
            if real.is_file() && public.contains(&real) {
                named.push((place.display().to_string(), mark));
            }
            let (mut walk, skips) = (WalkBuilder::new(&real), skips.clone());
            walk.standard_filters(false).filter_entry(move |entry| !skips(entry.path()));
            for entry in walk.build() {
                let from = entry.with_context(cannot)?.into_path();
                let to = PathBuf::from_iter(place.iter().chain(from.strip_prefix(&real)?));
                project.add(&from, &to, public.contains(&from), &mut room)?;
            }
        }
        let Self { files, left_out, .. } = &mut project;
        for (path, mark) in named {
            left_out.files.remove(&path);
            if let Some(Value::Table(file)) = files.get_mut(&path) {
                file.insert(mark.into(), true.into());
            }
        }
        left_out.files.retain(|path| files.keys().any(|file| is_within(file, path)));
        Ok(project)
    }

    fn add(&mut self, from: &Path, to: &Path, is_public: bool, room: &mut u64) -> Result<()> {
        let cannot = || format!("cannot copy {}", from.display());
        let metadata = fs::symlink_metadata(from).with_context(cannot)?;
        let Some(name) = to.to_str().filter(|_| metadata.is_file() || metadata.is_dir()) else {
            self.skipped.push(from.to_owned());
            return Ok(());
        };
        if !is_public {
            self.left_out.add_file(name);
        }
        if metadata.is_dir() {
            return Ok(());
        }
        if !self.files.contains_key(name) {
            *room = room.checked_sub(metadata.len()).with_context(|| {
                format!(
                    "with {}, the files come to more than {MOST_BYTES}; let the program read large \
                     ones with --expose",
                    from.display()
                )
            })?;
        }
        let contents = fs::read(from).with_context(cannot)?;
        if holds_private_key(&contents) {
            self.left_out.add_file(name);
        }
        let mut file = encode(contents);
        if metadata.permissions().mode() & 0o111 != 0 {
            file.insert("mode".into(), "755".into());
        }
        let earlier = self.files.insert(name.to_owned(), file.clone().into());
        ensure!(
            earlier.is_none_or(|it| it == file.into()),
            "two different files would both be {name}"
        );
        Ok(())
    }

    /// The copies in a target's text, such as the one that a reproduction carries.
    pub fn of(source: &str) -> Result<Self> {
        Target::parse(source)?.project()
    }

    /// Takes the copies out of `table`, which is the text of `target`.
    fn take_from(target: &Target, table: &mut Table) -> Result<Self> {
        let (files, left_out) = target.take_copies(table)?;
        Ok(Self { files, left_out, skipped: Vec::new() })
    }

    /// The files of both. Where both have a path, `newer` wins.
    pub fn overlaid_by(mut self, newer: Self) -> Self {
        self.files.extend(newer.files);
        self.left_out.files.extend(newer.left_out.files);
        self.left_out.unneeded.extend(newer.left_out.unneeded);
        let LeftOut { files, unneeded, .. } = &mut self.left_out;
        unneeded.retain(|path| !files.contains(path));
        self
    }

    /// Adds the files of `original` that were left out, or lost a secret, when this project was stored.
    pub fn restore_from(&mut self, original: Self) {
        for (path, file) in original.files {
            let is_redacted =
                self.files.get(&path).is_some_and(|it| it.get(REDACTED_FILE).is_some());
            if is_redacted || self.left_out.covers(&path) {
                self.files.insert(path, file);
            }
        }
    }

    /// The paths that [`Self::without`] can drop one by one: each private file or folder, and then
    /// every file that is stored.
    pub fn parts(&self) -> Vec<String> {
        let stored =
            self.files.iter().filter(|(path, file)| !is_private(path, file, &self.left_out));
        self.left_out.files.iter().chain(stored.map(|(path, _)| path)).cloned().collect()
    }

    pub fn without(&self, parts: &[String]) -> Self {
        let mut rest = self.clone();
        rest.files.retain(|path, file| {
            let goes_with_folder = is_private(path, file, &self.left_out);
            !parts.iter().any(|part| part == path || (goes_with_folder && is_within(path, part)))
        });
        for part in parts {
            rest.left_out.unneeded.extend(rest.left_out.files.take(part));
        }
        rest
    }

    /// Whether a word of the command names this part, or something in it that is not a part itself.
    pub fn is_named_in(&self, part: &str, command: &[String]) -> bool {
        let words = command.iter().skip(1).flat_map(|it| it.split([' ', '=', ';', '<', '\'', '"']));
        let named = Vec::from_iter(words.map(|word| Path::new(PROJECT).join(word)));
        let mut files = self.files.iter().filter(|(path, file)| {
            *path == part || (is_within(path, part) && is_private(path, file, &self.left_out))
        });
        files.any(|(path, _)| named.iter().any(|it| it == Path::new(path)))
    }

    /// The files that the working folder has too, with other contents, and that `given` lacks.
    pub fn outdated(&self, given: &Self) -> Vec<&str> {
        let differs = |path: &str, copy: &Value| {
            let is_comparable = is_below_working_folder(Path::new(path))
                && fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() <= MOST_BYTES.0);
            let today = is_comparable.then(|| fs::read(path).ok().map(encode)).flatten();
            today.is_some_and(|it| {
                ["text", "base64"].iter().any(|key| it.get(*key) != copy.get(key))
            })
        };
        let carried = self.files.iter().filter(|(path, _)| !given.files.contains_key(*path));
        let outdated = carried.filter(|(path, copy)| differs(shown(path), copy));
        outdated.map(|(path, _)| shown(path)).collect()
    }
}

impl Target {
    /// The files that were copied into this target.
    pub fn project(&self) -> Result<Project> {
        Project::take_from(self, &mut self.source.parse()?)
    }

    /// This target with other copies in place of its own.
    pub fn with_project(&self, mut project: Project) -> Result<Self> {
        let mut table: Table = self.source.parse()?;
        let earlier = Project::take_from(self, &mut table)?;
        if (&earlier.files, &earlier.left_out) == (&project.files, &project.left_out) {
            return Ok(self.clone());
        }
        if let Some(Value::Table(files)) = table.get_mut("files") {
            for (path, mut file) in project.files {
                if let Value::Table(file) = &mut file {
                    file.insert(COPIED.into(), true.into());
                }
                files.insert(path, file);
            }
        }
        project
            .left_out
            .files
            .extend(self.left_out.files.difference(&earlier.left_out.files).cloned());
        project.left_out.write_to(&mut table);
        self.rewritten(table)
    }
}

/// Whether this entry of `[files]` must not be stored.
pub(super) fn is_private(path: &str, file: &Value, left_out: &LeftOut) -> bool {
    left_out.covers(path) && [NAMED, SCRIPT].iter().all(|mark| file.get(mark).is_none())
}

pub(super) fn is_below_working_folder(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Where in the workspace the copy of `path` goes.
fn place_of(path: &Path, real: &Path) -> PathBuf {
    let mut place = PathBuf::from(PROJECT);
    if is_below_working_folder(path) {
        place.extend(path.components().filter(|part| *part != Component::CurDir));
    } else {
        place.extend(path.file_name().or(real.file_name()));
    }
    place
}

fn encode(contents: Vec<u8>) -> Table {
    match String::from_utf8(contents) {
        Ok(text) => toml! { verbatim = true text = text },
        Err(error) => {
            Table::from_iter([("base64".into(), BASE64_STANDARD.encode(error.as_bytes()).into())])
        }
    }
}
