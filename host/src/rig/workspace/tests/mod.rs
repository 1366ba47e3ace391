mod files;
mod git;
mod query;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::Workspace;
use crate::rig::testing::TestEnv;

/// A workspace in `root/`, beside `private/` and `outside/`, which holds the file `canary`.
struct Fixture {
    workspace: Workspace,
    root: PathBuf,
    folder: TempDir,
    test_env: TestEnv,
}

impl Fixture {
    fn new(limits: &[&str]) -> Self {
        let (test_env, folder) = (TestEnv::with_limits(limits), TempDir::new().unwrap());
        let [root, private, outside] =
            ["root", "private", "outside"].map(|it| folder.path().join(it));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("canary"), "{}").unwrap();
        let workspace = Workspace::open(&test_env.context, &root, &private, false).unwrap();
        Self { workspace, root, folder, test_env }
    }
}
