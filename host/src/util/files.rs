//! Removes files by their names, so that anything else beside them stays.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use regex::Regex;

/// What a folder holds under names that match. A missing folder holds nothing.
pub fn children(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let pattern = Regex::new(pattern)?;
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let named = entries.flatten().filter(|it| pattern.is_match(&it.file_name().to_string_lossy()));
    Ok(named.map(|entry| entry.path()).collect())
}

/// Removes the matching files, and then the folder if nothing else is in it. A link is left alone.
pub fn empty(folder: &Path, pattern: &str) -> Result<()> {
    if !folder.is_symlink() {
        remove_each(children(folder, pattern)?, fs::remove_file)?;
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

pub fn remove_each(paths: Vec<PathBuf>, remove: fn(PathBuf) -> io::Result<()>) -> Result<()> {
    paths.into_iter().try_for_each(|path| {
        remove(path.clone()).with_context(|| format!("cannot remove {}", path.display()))
    })
}
