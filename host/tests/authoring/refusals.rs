//! What `new` and `build` say to input that they cannot use.

use std::fs;

use crate::workdir::{Workdir, finish};

#[test]
fn new_leaves_a_folder_that_is_in_use_as_it_was() {
    let workdir = Workdir::new();
    workdir.write("mine/.notes", "keep");
    workdir.refuse("new mine --lang ts", &["mine is not empty"]);
    workdir.refuse("new mine/.notes --lang ts", &["mine/.notes"]);
    assert_eq!(fs::read_dir(workdir.path("mine")).unwrap().count(), 1);
    assert_eq!(workdir.read("mine/.notes"), "keep");

    fs::remove_file(workdir.path("mine/.notes")).unwrap();
    workdir.succeed("new mine --lang ts");
}

#[test]
fn new_refuses_a_target_file_that_is_missing_and_a_bad_name() {
    let workdir = Workdir::new();
    workdir.refuse("new mine --lang rust --target ./app.toml", &["cannot read ./app.toml"]);
    workdir.refuse("new mine --lang rust --target a+b", &["a+b", "letters"]);
    assert!(!workdir.path("mine").exists());
}

#[test]
fn build_says_what_a_project_is() {
    let workdir = Workdir::new();
    workdir.refuse("build", &["probe.ts", "Cargo.toml", "probehost new"]);
    workdir.refuse("build nowhere", &["nowhere"]);
}

#[test]
fn a_missing_tool_is_named_with_how_to_get_it() {
    let workdir = Workdir::new();
    for (language, [tool, source]) in
        [("ts", ["`npm`", "nodejs.org"]), ("rust", ["`cargo`", "rustup.rs"])]
    {
        workdir.succeed(&format!("new {language} --lang {language}"));
        let mut build = workdir.command(&format!("build {language}"));
        finish(build.env("PATH", workdir.path("nothing"))).exits(2).says(tool).says(source);
    }
}

#[test]
fn a_typescript_probe_that_cannot_work_is_not_built() {
    let workdir = Workdir::new();
    workdir.succeed("new p --lang ts");
    workdir.succeed("build p");
    let (working, built) =
        (workdir.read("p/probe.ts"), fs::read(workdir.path("p/p.wasm")).unwrap());

    for (first_line, needles) in [
        (r#"import fs from "node:fs";"#, ["probe.ts:1", "probe.workspace"]),
        (r#"const count: number = "one";"#, ["probe.ts(1,7)", "not assignable"]),
        (r#"fetch("/");"#, ["probe.ts(1,1)", "fetch"]),
        (r#"JSON.parse("{");"#, ["(probe.ts:1)", "SyntaxError"]),
    ] {
        workdir.write("p/probe.ts", format!("{first_line}\n{working}"));
        workdir.refuse("build p", &needles);
    }
    workdir.write("p/probe.ts", "export default 1;");
    workdir.refuse("run p", &["export default defineProbe"]);
    assert!(
        fs::read(workdir.path("p/p.wasm")).unwrap() == built,
        "the last good build was replaced"
    );
}
