//! Takes away the files that one start of a program left for the next.

use std::collections::BTreeSet;

use probehost_sdk::{Result, Workspace};

/// The paths in the workspace at one time. Those of folders end in `/`.
pub struct Files {
    workspace: Workspace,
    paths: BTreeSet<String>,
}

impl Files {
    pub fn note(workspace: Workspace) -> Result<Self> {
        let (mut paths, mut unread) = (BTreeSet::new(), vec!["./".to_owned()]);
        while let Some(path) = unread.pop() {
            if path.ends_with('/') {
                unread.extend(
                    workspace.list_folder(&path)?.iter().map(|name| format!("{path}{name}")),
                );
            }
            paths.insert(path);
        }
        Ok(Self { workspace, paths })
    }

    /// It is best effort, since a daemon may still be at work there.
    pub fn remove_newer(&self) {
        for folder in self.paths.iter().filter(|path| path.ends_with('/')) {
            let names = self.workspace.list_folder(folder).unwrap_or_default();
            for path in names
                .iter()
                .map(|name| format!("{folder}{name}"))
                .filter(|it| !self.paths.contains(it))
            {
                let _ = self.workspace.remove(&path);
            }
        }
    }
}
