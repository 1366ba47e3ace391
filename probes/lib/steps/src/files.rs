//! Restores the workspace, so that each start of a program is like the first.

use std::collections::BTreeMap;
use std::time::Duration;

use probehost_sdk::{ErrorKind, Probe, Result, Start, Workspace};

/// The workspace at one time. The paths of folders end in `/`, and have no contents.
pub struct Files {
    workspace: Workspace,
    entries: BTreeMap<String, Option<Vec<u8>>>,
}

/// Starts the target's server, or if it has none, notes its files. What a server writes is in use, so
/// then nothing can be put back.
pub fn start_server_or_note_files(probe: &Probe, boot: Duration) -> Result<Option<Files>> {
    let server = probe.server().within(boot);
    match server.start(&Start::new()) {
        Err(error) if error.kind() == ErrorKind::Invalid => {
            Files::note(probe.workspace()).map(Some)
        }
        started => started.and_then(|()| server.wait_ready()).map(|()| None),
    }
}

impl Files {
    fn note(workspace: Workspace) -> Result<Self> {
        let (mut entries, mut unread) = (BTreeMap::new(), vec!["./".to_owned()]);
        while let Some(path) = unread.pop() {
            if path.ends_with('/') {
                unread.extend(
                    workspace.list_folder(&path)?.iter().map(|name| format!("{path}{name}")),
                );
            }
            let contents = (!path.ends_with('/')).then(|| workspace.read(&path).ok()).flatten();
            entries.insert(path, contents);
        }
        Ok(Self { workspace, entries })
    }

    /// The first contents of the project's files, by their paths in it.
    pub fn in_project(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.entries.iter().filter_map(|(path, contents)| {
            let name = path.strip_prefix("./project/").filter(|name| !name.starts_with(".git/"))?;
            Some((name, contents.as_deref()?))
        })
    }

    /// The project's files that had content and now have other content, with what they now hold.
    pub fn rewritten(&self) -> BTreeMap<String, Vec<u8>> {
        let rewritten = |(name, first): (&str, &[u8])| {
            let now = self.workspace.read(&format!("project/{name}")).ok()?;
            (!first.is_empty() && now != first).then(|| (name.to_owned(), now))
        };
        self.in_project().filter_map(rewritten).collect()
    }

    /// It is best effort, since a daemon may still be at work there.
    pub fn restore(&self) {
        let workspace = &self.workspace;
        for (path, contents) in &self.entries {
            if let Some(contents) = contents {
                if workspace.read(path).ok().as_ref() != Some(contents) {
                    let _ = workspace.write(path, contents);
                }
            } else if path.ends_with('/') {
                let names = workspace
                    .list_folder(path)
                    .or_else(|_| workspace.create_folder(path).map(|()| Vec::new()));
                let paths = names.into_iter().flatten().map(|name| format!("{path}{name}"));
                paths
                    .filter(|it| !self.entries.contains_key(it))
                    .for_each(|newer| drop(workspace.remove(&newer)));
            }
        }
    }
}
