//! `.probehost`, in which runs and builds are kept unless the operator names another place.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

pub const NAME: &str = ".probehost";

/// Creates any folder. If that is the state folder or lies in it, git is told to ignore the state
/// folder, so that `git add .` publishes no run. A `.gitignore` that is there already stays.
pub fn create_all(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let Some(state) = folder.ancestors().find(|it| it.ends_with(NAME)) else { return Ok(()) };
    match File::create_new(state.join(".gitignore")) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        file => file?.write_all(b"*\n"),
    }
}
