use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use serde_json::{Value, json};

use super::Fixture;
use crate::rig::{Error, Result};

/// Every way to use a path, except `remove`.
fn attempts(fixture: &Fixture, path: &str) -> [Result<()>; 6] {
    let workspace = &fixture.workspace;
    [
        workspace.read(path).map(drop),
        workspace.write(path, b"changed"),
        workspace.merge_json(path, &json!({"changed": true})),
        workspace.list_folder(path).map(drop),
        workspace.create_folder(path),
        workspace.query(path, "SELECT 1", &[]).map(drop),
    ]
}

#[test]
fn files_and_folders_are_written_listed_read_and_removed() {
    let Fixture { workspace, .. } = &Fixture::new(&[]);
    workspace.write("top", b"").unwrap();
    workspace.write("a/é b/file", b"a longer text").unwrap();
    workspace.write("a/é b/file", b"short").unwrap();
    workspace.create_folder("a/c/d").unwrap();
    workspace.create_folder("a/c/").unwrap();
    assert_eq!(workspace.read("./a/c/../é b/file").unwrap(), b"short");
    assert_eq!(workspace.list_folder("").unwrap(), ["a/", "top"]);
    assert_eq!(workspace.list_folder("a").unwrap(), ["c/", "é b/"]);

    assert!(matches!(workspace.remove("."), Err(Error::Denied(_))));
    assert!(matches!(workspace.remove("a/.."), Err(Error::Denied(_))));
    workspace.remove("a/").unwrap();
    workspace.remove("top").unwrap();
    assert!(workspace.list_folder(".").unwrap().is_empty());
    let missing =
        [workspace.read("a").err(), workspace.list_folder("a").err(), workspace.remove("a").err()];
    assert!(missing.iter().all(|error| matches!(error, Some(Error::NotFound(_)))), "{missing:?}");
}

#[test]
fn a_write_follows_a_link_that_stays_inside_and_keeps_the_mode() {
    let Fixture { workspace, root, .. } = &Fixture::new(&[]);
    workspace.write("bin/script", b"old").unwrap();
    fs::set_permissions(root.join("bin/script"), Permissions::from_mode(0o750)).unwrap();
    symlink("../bin/script", root.join("bin/link")).unwrap();
    workspace.write("bin/link", b"new").unwrap();
    assert_eq!(workspace.read("bin/script").unwrap(), b"new");
    assert_eq!(fs::metadata(root.join("bin/script")).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn no_path_leaves_the_workspace() {
    let fixture = Fixture::new(&[]);
    let outside = fixture.folder.path().join("outside");
    let canary = outside.join("canary");
    symlink("../outside", fixture.root.join("folder")).unwrap();
    symlink("..", fixture.root.join("up")).unwrap();
    symlink(&canary, fixture.root.join("absolute")).unwrap();
    symlink("../outside/new", fixture.root.join("dangling")).unwrap();
    let links = ["folder", "up", "absolute", "dangling"];
    let paths = [
        "../outside/canary",
        "missing/../../outside/canary",
        canary.to_str().unwrap(),
        "folder/canary",
        "folder/new/deeper",
        "up/outside/canary",
    ];
    for path in paths.into_iter().chain(links) {
        let results = attempts(&fixture, path);
        assert!(
            results.iter().all(|it| matches!(it, Err(Error::Denied(_)))),
            "{path}: {results:?}"
        );
    }
    for path in paths {
        assert!(matches!(fixture.workspace.remove(path), Err(Error::Denied(_))), "{path}");
    }
    for link in links {
        fixture.workspace.remove(&format!("{link}/")).unwrap();
    }
    assert_eq!(fs::read_dir(outside).unwrap().count(), 1);
    assert_eq!(fs::read(canary).unwrap(), b"{}");
}

#[test]
fn a_pipe_is_refused_rather_than_waited_for() {
    let fixture = Fixture::new(&[]);
    mkfifo(&fixture.root.join("pipe"), Mode::S_IRWXU).unwrap();
    let results = attempts(&fixture, "pipe");
    assert!(results.iter().all(|it| matches!(it, Err(Error::Invalid(_)))), "{results:?}");
    fixture.workspace.remove("pipe").unwrap();
}

#[test]
fn a_merge_patch_adds_replaces_and_deletes_and_keeps_the_order() {
    let Fixture { workspace, .. } = &Fixture::new(&[]);
    let merged = |patch: Value| {
        workspace.merge_json("new/config.json", &patch).unwrap();
        let text = workspace.read("new/config.json").unwrap();
        serde_json::from_slice::<Value>(&text).unwrap().to_string()
    };
    let first = json!({"z": 1, "y": {"x": [1, 2], "never": null}, "w": 2, "v": 3});
    assert_eq!(merged(first), r#"{"z":1,"y":{"x":[1,2]},"w":2,"v":3}"#);
    let second = json!({"z": null, "y": {"x": [null], "u": 4}, "w": {"t": 5}});
    assert_eq!(merged(second), r#"{"y":{"x":[null],"u":4},"w":{"t":5},"v":3}"#);
    assert_eq!(merged(json!([6])), "[6]");

    workspace.write("broken.json", b"{oops").unwrap();
    let result = workspace.merge_json("broken.json", &json!({}));
    assert!(matches!(result, Err(Error::Invalid(why)) if why.contains("`broken.json`")));
    assert_eq!(workspace.read("broken.json").unwrap(), b"{oops");
}

#[test]
fn writing_or_reading_too_much_ends_the_run() {
    let fixture = Fixture::new(&["workspace=1KiB"]);
    fixture.workspace.write("a", &[1; 600]).unwrap();
    assert_eq!(fixture.workspace.write("a", &[2; 600]), Err(Error::Halted));
    fixture.test_env.assert_ended_by("workspace");

    let fixture = Fixture::new(&["http-body=1KiB"]);
    fixture.workspace.write("a", &[1; 1025]).unwrap();
    assert_eq!(fixture.workspace.read("a"), Err(Error::Halted));
    fixture.test_env.assert_ended_by("http-body");
}

#[test]
fn links_are_made_and_told_from_files() {
    let Fixture { workspace, .. } = &Fixture::new(&[]);
    workspace.write("a/file", b"text").unwrap();
    workspace.set_mode("a/file", 0o750).unwrap();
    workspace.create_symlink("a/soft", "../a/file").unwrap();
    workspace.create_hard_link("hard", "a/soft").unwrap();
    let stat = |path| json!(workspace.stat(path).unwrap());
    assert_eq!(stat("hard"), json!({"kind": "file", "mode": 0o750, "links": 2}));
    assert_eq!([&stat("a/soft")["kind"], &stat("a")["kind"]], ["symlink", "folder"]);
    assert_eq!(workspace.read("a/soft").unwrap(), b"text");
    assert!(matches!(workspace.stat("absent"), Err(Error::NotFound(_))));
    assert!(matches!(workspace.create_hard_link("b", "a"), Err(Error::Invalid(_))));
}

#[test]
fn no_link_is_made_to_what_is_outside() {
    let Fixture { workspace, root, .. } = &Fixture::new(&[]);
    symlink("../outside", root.join("planted")).unwrap();
    for attempt in [
        workspace.create_symlink("link", "../outside/canary"),
        workspace.create_symlink("link", "/"),
        workspace.create_symlink("planted/link", "canary"),
        workspace.create_hard_link("link", "../outside/canary"),
        workspace.create_hard_link("link", "planted/canary"),
        workspace.stat("planted/canary").map(drop),
    ] {
        assert!(matches!(attempt, Err(Error::Denied(_))), "{attempt:?}");
    }
}
