//! What was built or stored with a release keeps working. `tests/released` holds, for each format
//! version, the WIT and a run folder with its probe. They are never changed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wit_parser::{Function, Resolve, Type, TypeDefKind, WorldItem};

use crate::harness::Finish;
use crate::support::{Workdir, source};

fn releases() -> Vec<PathBuf> {
    let releases: Vec<_> = fs::read_dir(source("host/tests/released"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!releases.is_empty());
    releases
}

/// A type in full, so that a change deep inside it changes the text.
fn shape(wit: &Resolve, of: &Type) -> String {
    let Type::Id(id) = of else { return format!("{of:?}") };
    let maybe = |of: &Option<Type>| of.as_ref().map(|of| shape(wit, of));
    match &wit.types[*id].kind {
        TypeDefKind::Type(of) => shape(wit, of),
        TypeDefKind::List(of) => format!("list<{}>", shape(wit, of)),
        TypeDefKind::Option(of) => format!("option<{}>", shape(wit, of)),
        TypeDefKind::Result(result) => {
            format!("result{:?}", [maybe(&result.ok), maybe(&result.err)])
        }
        TypeDefKind::Tuple(tuple) => {
            format!("tuple{:?}", Vec::from_iter(tuple.types.iter().map(|of| shape(wit, of))))
        }
        TypeDefKind::Record(record) => format!(
            "record{:?}",
            Vec::from_iter(record.fields.iter().map(|it| (&it.name, shape(wit, &it.ty))))
        ),
        TypeDefKind::Variant(variant) => format!(
            "variant{:?}",
            Vec::from_iter(variant.cases.iter().map(|it| (&it.name, maybe(&it.ty))))
        ),
        kind => panic!("teach this test about {}", kind.as_str()),
    }
}

/// One line for each thing that a built probe may rely on.
fn promises(folder: &Path) -> BTreeSet<String> {
    let mut wit = Resolve::new();
    // Joined by hand: the parser's own file reading needs a feature that would rebuild Wasmtime.
    let read = |entry: fs::DirEntry| fs::read_to_string(entry.path()).unwrap();
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(Result::unwrap).map(read).collect();
    files.sort_by_key(|text| !text.contains("\npackage "));
    let package = wit.push_source("probe.wit", &files.concat()).unwrap();
    let signature = |function: &Function| {
        let parameters: Vec<_> =
            function.params.iter().map(|it| (&it.name, shape(&wit, &it.ty))).collect();
        format!(
            "{}{parameters:?} -> {:?}",
            function.name,
            function.result.map(|of| shape(&wit, &of))
        )
    };
    let (name, world) =
        (&wit.packages[package].name, &wit.worlds[wit.packages[package].worlds["probe"]]);
    let mut lines = BTreeSet::from([format!(
        "{}:{}@{}",
        name.namespace,
        name.name,
        name.version.as_ref().unwrap().major
    )]);
    for item in world.imports.values() {
        if let WorldItem::Interface { id, .. } = item {
            let interface = &wit.interfaces[*id];
            let name = interface.name.as_ref().unwrap();
            lines.extend(
                interface
                    .functions
                    .values()
                    .map(|function| format!("{name}.{}", signature(function))),
            );
            lines.extend(
                interface
                    .types
                    .iter()
                    .map(|(alias, id)| format!("{name}.{alias} = {}", shape(&wit, &Type::Id(*id)))),
            );
        }
    }
    // One line for all exports, because an old probe lacks any that is added.
    let exports = world.exports.values().map(|item| match item {
        WorldItem::Function(function) => signature(function),
        other => format!("{other:?}"),
    });
    lines.insert(format!("exports {:?}", BTreeSet::from_iter(exports)));
    lines
}

/// The imported functions, each as `interface.function`.
pub fn functions(folder: &Path) -> BTreeSet<String> {
    let signatures =
        promises(folder).into_iter().filter(|it| it.contains(" -> ") && !it.starts_with("exports"));
    signatures.filter_map(|line| Some(line.split_once('[')?.0.to_owned())).collect()
}

fn broken_promises(released: &Path, now: &Path) -> Vec<String> {
    promises(released).difference(&promises(now)).cloned().collect()
}

#[test]
fn the_wit_only_adds_to_what_was_released() {
    for release in releases() {
        assert_eq!(broken_promises(&release.join("wit"), source("wit").as_ref()), [""; 0]);
    }
}

#[test]
fn a_new_function_is_no_break_but_a_new_case_or_export_is() {
    let released = releases()[0].join("wit");
    let breaks = |file: &str, old: &str, new: &str| {
        let workdir = Workdir::new();
        for entry in fs::read_dir(&released).unwrap().map(Result::unwrap) {
            workdir.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
        assert!(workdir.read(file).contains(old));
        workdir.write(file, workdir.read(file).replacen(old, new, 1));
        !broken_promises(&released, &workdir.path("")).is_empty()
    };
    assert!(!breaks(
        "clock.wit",
        "now: func() -> f64;",
        "now: func() -> f64; today: func() -> u32;"
    ));
    assert!(breaks("types.wit", "other(string),", "other(string), busy,"));
    assert!(breaks("world.wit", "import choices;", "import choices; export reset: func();"));
}

#[test]
fn a_released_run_folder_still_opens_and_its_probe_still_runs() {
    for release in releases() {
        let workdir = Workdir::new();
        for entry in fs::read_dir(release.join("run")).unwrap().map(Result::unwrap) {
            workdir.write(
                &format!("run/{}", entry.file_name().display()),
                fs::read(entry.path()).unwrap(),
            );
        }
        workdir.probehost(&["report", "run"]).exits(0).says("1 failed").says("total-is-right");
        assert!(workdir.read("run/report.html").contains("add 50 to counter-2"));
        workdir.probehost(&["export", "run", "-o", "run.gif"]).exits(0);

        let target = ["--target", "run/target.toml", "--bin", &source("fixtures/tally/tally.sh")];
        // The stored probe is a reproduction, so this also covers the custom section.
        for replay in [&[][..], &["--trace", "run/trace.json"]] {
            let result =
                workdir.run("run/probe.wasm", &[&target[..], replay].concat()).exits(1).result();
            assert_eq!(
                (&result["failure"]["check"], &result["steps"]),
                (&"total-is-right".into(), &4.into())
            );
        }
    }
}

#[test]
fn a_released_project_keeps_its_finding_and_its_saved_test() {
    let (workdir, project) = (Workdir::new(), source("host/tests/released/d590af5/."));
    let run = |program: &str, args: &[&str]| {
        Command::new(program).args(args).current_dir(workdir.path("")).finish().exits(0);
    };
    let hunt = ["hunt", "--for", "1s", "--probe", "explore", "--json"];
    run("cp", &["-r", &project, "."]);
    workdir.probehost(&["report", "findings", "-o", "all.html"]).exits(0).says("1 finding in 12");

    run("cc", &["app.c", "-o", "app"]);
    workdir.probehost(&["test"]).exits(1).says("PASS probes/yank.wasm").says("1 passed, 1 failed");
    assert_eq!(workdir.probehost(&hunt).exits(1).result()["status"], "still-there");

    run("cc", &["app.c", "-DFIXED", "-o", "app"]);
    workdir.probehost(&["test"]).exits(0).says("2 passed");
    workdir.probehost(&hunt).exits(0).says("gone        no-crash");
    workdir.write("probes/yank.snapshots/yanked.txt", "another screen\n");
    workdir.probehost(&["test"]).exits(1).says("snapshot-matches");
}
