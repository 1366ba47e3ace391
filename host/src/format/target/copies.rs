//! Tells the files that were copied into a target from those that its author wrote.

use anyhow::Result;
use toml::{Table, Value};

use super::file::Target;
use super::left_out::{LeftOut, is_within};

/// The key that marks a copy in `[files]`.
pub const COPIED: &str = "copied";

impl Target {
    /// Takes the copies, and what was left out of them, out of `table`, which is this target's text.
    pub fn take_copies(&self, table: &mut Table) -> Result<(Table, LeftOut)> {
        let all: Table =
            table.remove("files").map(Value::try_into).transpose()?.unwrap_or_default();
        table.remove("left_out");
        // Version 2 marks no file, and only a target made from a command line had copies then.
        let has_only_copies = !self.command_line.is_empty();
        let (copies, own): (Table, Table) =
            all.into_iter().partition(|(_, file)| has_only_copies || file.get(COPIED).is_some());
        // What the target's author declared private is not the project's to drop.
        let mut left_out = self.left_out.clone();
        left_out.files.retain(|path| !own.keys().any(|file| is_within(file, path)));
        table.insert("files".into(), own.into());
        Ok((copies, left_out))
    }

    /// Whether it describes no program, as the one that is made from a `NAME.probe.json`.
    pub fn has_only_files(&self) -> bool {
        let keys = ["version", "name", "command_line", "files", "left_out"];
        self.source.parse().is_ok_and(|it: Table| it.keys().all(|key| keys.contains(&&**key)))
    }
}
