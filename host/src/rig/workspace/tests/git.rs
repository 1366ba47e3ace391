use std::process::Command;
use std::sync::Arc;

use super::Fixture;
use crate::rig::Error;
use crate::rig::process::{Program, Unconfined};

fn git(fixture: &Fixture) -> Program {
    let home = fixture.root.display().to_string();
    let env = [("PATH".to_owned(), std::env::var("PATH").unwrap()), ("HOME".to_owned(), home)];
    Program {
        argv: vec!["git".to_owned()],
        env: env.into(),
        directory: fixture.root.clone(),
        fixed_addresses: false,
        sandbox: Arc::new(Unconfined),
    }
}

#[test]
fn the_same_files_give_the_same_single_commit_whatever_the_home_says() {
    let fixture = Fixture::new(&[]);
    fixture.workspace.write(".gitconfig", b"not a configuration").unwrap();
    let logs = ["project", "-other"].map(|folder| {
        fixture.workspace.write(&format!("{folder}/src/a.txt"), b"a").unwrap();
        fixture.workspace.init_git(folder, &git(&fixture)).unwrap();
        let log = Command::new("git")
            .args(["log", "--format=%H %D %an %as", "--name-only"])
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .current_dir(fixture.root.join(folder))
            .output();
        String::from_utf8(log.unwrap().stdout).unwrap()
    });
    assert_eq!(&logs[0][40..], " HEAD -> main probehost 2000-01-01\n\nsrc/a.txt\n");
    assert_eq!(logs[0], logs[1]);

    fixture.workspace.create_folder("empty").unwrap();
    fixture.workspace.init_git("empty", &git(&fixture)).unwrap();
}

#[test]
fn a_bad_folder_and_a_missing_or_failing_git_are_named() {
    let fixture = Fixture::new(&[]);
    let (workspace, mut git) = (&fixture.workspace, git(&fixture));
    std::os::unix::fs::symlink("../outside", fixture.root.join("link")).unwrap();
    assert!(matches!(workspace.init_git("link", &git), Err(Error::Denied(_))));
    assert!(matches!(workspace.init_git("absent", &git), Err(Error::NotFound(_))));

    workspace.write("project/.git", b"nonsense").unwrap();
    let failed = workspace.init_git("project", &git);
    assert!(matches!(&failed, Err(Error::Other(why)) if why.contains("gitfile")), "{failed:?}");

    git.env.insert("PATH".to_owned(), fixture.root.display().to_string());
    let missing = workspace.init_git("project", &git);
    assert!(matches!(missing, Err(Error::Other(why)) if why.contains("is git installed?")));
}
