//! A project's life in each language. One project serves throughout, since a second would install
//! or compile the SDK again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use crate::docs;
use crate::support;
use crate::workdir::{Workdir, finish, place};

struct Language {
    name: &'static str,
    source: &'static str,
    largest_probe: u64,
}

#[test]
fn a_typescript_project_goes_from_new_to_a_failing_probe() {
    let workdir = live(&Language { name: "ts", source: "probe.ts", largest_probe: 3_000_000 });
    assert!(!workdir.read("idle_root/package-lock.json").contains(r#""resolved": "http"#));
}

#[test]
fn a_rust_project_goes_from_new_to_a_failing_probe() {
    let workdir = live(&Language { name: "rust", source: "src/lib.rs", largest_probe: 500_000 });
    let manifest = |folder: &Path| -> toml::Table {
        fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap()
    };
    let (project, workspace) =
        (manifest(&workdir.path("idle_root")), manifest(support::source("").as_ref()));
    assert_eq!(project["profile"]["probe"], workspace["profile"]["probe"]);
    for (key, value) in project["workspace"]["package"].as_table().unwrap() {
        assert_eq!(value, &workspace["workspace"]["package"][key]);
    }
}

fn live(language: &Language) -> Workdir {
    let workdir = Workdir::new();
    let source = format!("idle_root/{}", language.source);
    workdir.succeed(&format!("new idle_root --lang {}", language.name));
    workdir.succeed("build idle_root -o out/new.wasm");
    let size = fs::metadata(workdir.path("out/new.wasm")).unwrap().len();
    assert!(size < language.largest_probe, "the probe has {size} bytes");
    assert_eq!(workdir.run("out/new.wasm --release 2.2.5", 0)["probe"], "idle_root");

    // The edit keeps an old time, as a file from an archive would.
    let guide = docs::source(language.name);
    workdir.write(&source, &guide);
    set_time(&workdir.path(&source), SystemTime::UNIX_EPOCH);
    let failure = &workdir.run("idle_root --release 2.0.15", 1)["failure"];
    assert_eq!(failure["check"], "root-spins");
    let place = place(language.source, &guide, "root-spins");
    assert!(failure["message"].as_str().unwrap().ends_with(&format!("({place})")), "{failure}");

    // A new time with the same contents is no change.
    let built =
        || fs::metadata(workdir.path("idle_root/idle_root.wasm")).unwrap().modified().unwrap();
    let before = built();
    set_time(&workdir.path(&source), SystemTime::now());
    workdir.run("idle_root --release 2.2.5", 0);
    assert_eq!(built(), before);

    for target in ["redis", "my-app"] {
        workdir.succeed(&format!("new {target} --lang {} --target {target}", language.name));
        workdir.write(&source, workdir.read(format!("{target}/{}", language.source)));
        if target == "my-app" {
            workdir.write("idle_root/target.toml", workdir.read("my-app/target.toml"));
        }
        assert_eq!(workdir.run("idle_root", 0)["target"]["name"], target);
    }
    workdir
}

fn set_time(file: &Path, time: SystemTime) {
    File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
}

#[test]
fn the_packaged_crate_has_every_file_that_the_binary_embeds() {
    let mut list = Command::new(env!("CARGO"));
    list.args(["package", "--list", "--allow-dirty", "--locked", "--package", "probehost"]);
    let listed = finish(list.current_dir(support::source(""))).exits(0).stdout;
    let listed: BTreeSet<_> = listed.lines().collect();

    let table = include_str!(concat!(env!("OUT_DIR"), "/embedded.rs"));
    let embedded: Vec<_> = table.lines().filter_map(|line| line.split('"').nth(1)).collect();
    assert!(embedded.contains(&"sdk/typescript/wit/world.wit"));
    for (name, _) in probehost::format::probe::shipped::ALL {
        for file in ["Cargo.toml.in", "src/lib.rs"].map(|file| format!("/{name}/{file}")) {
            let is_listed =
                listed.iter().any(|it| it.starts_with("probes/") && it.ends_with(&file));
            assert!(is_listed, "cargo package leaves out {file}; `make build` links it");
        }
    }
    for file in embedded {
        assert!(listed.contains(file), "cargo package leaves out {file}");
    }
}
