//! The probes that come with the binary.

use std::collections::BTreeSet;
use std::{env, fs};

use probehost::format::limits::Limits;
use probehost::format::probe::HuntMethod::{Cases, Seeds, Sweep};
use probehost::format::probe::shipped;
use probehost::format::target::{BUILT_IN, Target};
use probehost::format::trace::Severity::{Critical, Minor};
use probehost::run::LoadedProbe;
use probehost::util::cache::Cache;

use crate::support::{Workdir, fixture, source};

#[test]
fn every_rust_probe_and_every_target_is_listed() {
    let listed = Workdir::new().probehost(&["list", "--json"]).exits(0).result();
    let names = |key: &str| {
        let entries = listed[key].as_array().unwrap().iter();
        BTreeSet::from_iter(entries.map(|entry| entry["name"].as_str().unwrap().to_owned()))
    };
    let groups = ["general", "opencode", "examples"].map(|it| source(&format!("probes/{it}")));
    let folders = groups.iter().flat_map(|it| fs::read_dir(it).unwrap()).map(Result::unwrap);
    let in_rust = folders.filter(|folder| folder.path().join("Cargo.toml").exists());
    let expected =
        BTreeSet::from_iter(in_rust.map(|folder| folder.file_name().into_string().unwrap()));
    assert_eq!(names("probes"), expected);
    assert!(names("targets").contains("vim"));
    Workdir::new()
        .probehost(&["list"])
        .exits(0)
        .says("redis_restart")
        .says("Vim with no configuration");
}

#[test]
fn the_general_probes_say_which_hunts_they_join_and_what_matters_most() {
    let cache = Cache::open().unwrap();
    let load = |name| LoadedProbe::shipped(name, &Limits::default(), &cache).unwrap().description;
    let probes = Vec::from_iter(shipped::hunted("pi").map(load));
    let joining = |name: &str| {
        let target = Target::parse(BUILT_IN.iter().find(|it| it.0 == name).unwrap().1).unwrap();
        let probes = probes.iter().filter(|probe| probe.joins_hunt(&target));
        Vec::from_iter(probes.map(|probe| (probe.name.as_str(), probe.hunt().method)))
    };
    assert_eq!(joining("vim"), [("explore", Seeds), ("terminal_manners", Cases)]);
    assert_eq!(
        joining("pi"),
        [
            ("agent_disk", Sweep),
            ("agent_edits", Seeds),
            ("agent_everyday", Sweep),
            ("agent_gauntlet", Seeds),
            ("agent_headless", Cases),
            ("agent_history", Cases),
            ("terminal_manners", Cases)
        ]
    );

    let gauntlet = probes.iter().find(|probe| probe.name == "agent_gauntlet").unwrap();
    let severity = |check, cause| gauntlet.severity(check, &format!("{check}: {cause}"));
    assert_eq!(severity("took-effect-once", "a command runs without approval"), Some(Critical));
    assert_eq!(severity("terminal-restored", "suspended by SIGTSTP, it leaves it"), Some(Minor));
    assert_eq!(severity("terminal-restored", "ended, it leaves it"), None);
}

#[test]
fn a_name_runs_from_any_folder_unless_a_file_has_it() {
    let workdir = Workdir::new();
    workdir.run("redis_restart", &[]).exits(0);
    let name =
        |probe| workdir.probehost(&["inspect", probe, "--json"]).exits(0).result()["name"].take();
    assert_eq!([name("smoke"), name("smoke.wasm")], ["smoke", "smoke"]);
    fs::copy(fixture("tally"), workdir.path("smoke.wasm")).unwrap();
    assert_eq!([name("smoke"), name("smoke.wasm")], ["tally", "tally"]);
}

#[test]
fn an_unknown_name_gets_the_nearest_and_a_path_gets_none() {
    let workdir = Workdir::new();
    workdir.run("stale_runing.wasm", &[]).exits(2).says("the nearest is stale_running");
    assert!(
        !workdir
            .run("./smoke.wasm", &[])
            .exits(2)
            .says("does not exist")
            .stderr
            .contains("nearest")
    );
}

#[test]
fn no_built_probe_names_the_builders_folders() {
    let workdir = Workdir::new();
    workdir.probehost(&["list", "--save", "probes"]).exits(0);
    let shipped = fs::read_dir(workdir.path("probes")).unwrap().map(|file| file.unwrap().path());
    let home = format!("{}/", env::home_dir().unwrap().display());
    // The fixtures are made by `probehost build`.
    for file in shipped.chain([fixture("tally").into()]) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(text.contains("/cargo/registry"), "{}", file.display());
        assert!(!text.contains(&home) && !text.contains(&source("")), "{}", file.display());
    }
}
