//! Which of the files in a folder that `--file` copies may be stored.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ignore::{DirEntry, WalkBuilder};

use crate::format::target::left_out::is_private_name;

const OTHERS_MAY_READ: u32 = 0o044;

/// What may be stored of `root` and all below it: no `.git` or `.env*`, nothing that git ignores,
/// nothing hidden that git does not track, and nothing that only its owner may read. A file that the
/// operator named by itself is stored unless it is in `.git`.
///
/// `place` is where the copy goes. The folders above `root` do not hide it, unless they are in that.
pub(super) fn public_entries(
    root: &Path,
    place: &Path,
    skips: impl Fn(&Path) -> bool + Clone + Send + Sync + 'static,
) -> BTreeSet<PathBuf> {
    if root.iter().any(|name| name == ".git") {
        return BTreeSet::new();
    } else if !root.is_dir() {
        return BTreeSet::from([root.to_owned()]);
    }
    // A walk never ignores the folder at which it starts, so it starts at the repository's top.
    let repository = root.ancestors().find(|folder| folder.join(".git").exists());
    let tracked = repository.map(|_| tracked_below(root)).unwrap_or_default();
    let mut walk = WalkBuilder::new(repository.unwrap_or(root));
    walk.hidden(false).ignore(false).parents(false).require_git(repository.is_some());
    walk.current_dir(repository.unwrap_or(root));
    let (root, place) = (root.to_owned(), place.to_owned());
    walk.filter_entry(move |entry| {
        let path = entry.path();
        let is_public = |inner: &Path| {
            let is_hidden = place.iter().chain(inner).any(|name| name.as_bytes().starts_with(b"."));
            let is_readable = fs::symlink_metadata(path)
                .is_ok_and(|it| it.permissions().mode() & OTHERS_MAY_READ != 0);
            is_readable
                && !is_private_name(entry.file_name())
                && (!is_hidden || tracked.contains(inner))
        };
        root.starts_with(path) || (path.strip_prefix(&root).is_ok_and(is_public) && !skips(path))
    });
    walk.build().flatten().map(DirEntry::into_path).collect()
}

/// The files that git tracks and the folders that hold them, by their paths from `folder`. If git
/// cannot tell, there are none, which stores less.
fn tracked_below(folder: &Path) -> BTreeSet<PathBuf> {
    let mut git = Command::new("git");
    // A repository's own settings could name a program as its monitor.
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z", "--recurse-submodules"]);
    // In a hook, these are relative to another folder.
    git.current_dir(folder)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE");
    let listed = git.output().map(|it| it.stdout).unwrap_or_default();
    let files = listed.split(|byte| *byte == 0).map(|path| Path::new(OsStr::from_bytes(path)));
    files.flat_map(Path::ancestors).map(Path::to_owned).collect()
}
