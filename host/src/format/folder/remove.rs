//! Removes what probehost wrote in a run folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::util::files::{children, empty, remove_each};

const RUN_FILE: &str = r"^((result|proof|trace|run)\.json|(timeline|model)\.jsonl|(report|summary)\.html|probe\.wasm|target\.toml|server\.log|[\w-]+\.cast|\.tmp\w{6})$";
const SCREENSHOT: &str = r"^(\d+-[\w-]*\.png|\.tmp\w{6})$";
const LOG: &str = r"^\d+-[\w-]*\.log$";

/// Anything that a person put there stays, and so does the folder then.
pub fn remove_run(folder: &Path) -> Result<()> {
    empty(&folder.join("screenshots"), SCREENSHOT)?;
    empty(&folder.join("logs"), LOG)?;
    remove_each(last_screens(folder)?, fs::remove_file)?;
    empty(folder, RUN_FILE)
}

/// A text file is probehost's only if it has a recording of the same name.
fn last_screens(run: &Path) -> Result<Vec<PathBuf>> {
    let screens = children(run, r"\.cast$")?.into_iter().map(|it| it.with_extension("txt"));
    Ok(screens.filter(|screen| screen.is_file()).collect())
}
