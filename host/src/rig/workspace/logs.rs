//! Saves the target's own log files, which would otherwise be deleted with the workspace.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::{Workspace, files};
use crate::format::document::file_stem;
use crate::format::limits::Limit;
use crate::format::target::PathPattern;
use crate::format::timeline::{Lane, Share};

/// The target fills the workspace, so the search is bounded.
const MAX_ENTRIES: usize = 10_000;
const MAX_LOGS: usize = 99;

impl Workspace {
    /// Copies the end of each log, where a failure's cause is, to the run folder.
    pub fn save_logs(&self, patterns: &[PathPattern]) {
        let (timeline, limits) = (&self.context.timeline, &self.context.limits);
        let mut logs: Vec<_> = patterns.iter().flat_map(|it| self.find(&it.0)).collect();
        logs.sort();
        logs.dedup();
        logs.truncate(MAX_LOGS);
        for (number, log) in (1..).zip(&logs) {
            let stem = file_stem(&log.file_stem().unwrap_or_default().to_string_lossy());
            let (name, shown) = (format!("logs/{number:02}-{stem}.log"), log.display());
            match self.tail(log, Share::LogFiles.bytes(limits) / logs.len() as u64) {
                Ok((tail, left_out)) => {
                    timeline.save(&name, &tail);
                    timeline.note(Lane::Process, format!("kept {shown} as {name}"));
                    if left_out > 0 {
                        let reached = limits.reached(Limit::Evidence);
                        timeline.warn(format!("only the end of {shown} is kept: {reached}"));
                    }
                }
                Err(error) => timeline.warn(format!("cannot keep the log {shown}: {error}")),
            }
        }
    }

    /// The files that match, and all those in folders that do.
    fn find(&self, pattern: &Pattern) -> Vec<PathBuf> {
        let is_plain = |part: &&Path| !part.to_string_lossy().contains(['*', '?', '[']);
        let top = Path::new(pattern.as_str()).ancestors().find(is_plain).unwrap_or(Path::new(""));
        let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
        let (mut open, mut found) = (vec![top.to_owned()], Vec::new());
        for _ in 0..MAX_ENTRIES {
            let Some(path) = open.pop() else { break };
            let place = Path::new(".").join(&path);
            if self.root.symlink_metadata(&place).is_ok_and(|it| it.is_dir()) {
                let entries = self.root.read_dir(place).into_iter().flatten().flatten();
                open.extend(entries.take(MAX_ENTRIES).map(|entry| path.join(entry.file_name())));
            } else if self.root.is_file(&place)
                && path.ancestors().any(|it| pattern.matches_path_with(it, options))
            {
                found.push(path);
            }
        }
        found
    }

    /// The end of a log, and how many bytes were left out before it.
    fn tail(&self, log: &Path, max_bytes: u64) -> io::Result<(Vec<u8>, u64)> {
        let mut file = files::open(&self.root, log)?;
        let left_out =
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(max_bytes)))?;
        let mut tail = Vec::new();
        file.take(max_bytes).read_to_end(&mut tail)?;
        Ok((tail, left_out))
    }
}
