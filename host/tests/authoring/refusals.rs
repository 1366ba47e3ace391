//! What `new` and `build` say to input that they cannot use.

use std::fs;

use crate::desk::{Desk, finish};

#[test]
fn new_leaves_a_folder_that_is_in_use_as_it_was() {
    let desk = Desk::new();
    desk.write("mine/.notes", "keep");
    desk.refuse("new mine --lang ts", &["mine is not empty"]);
    desk.refuse("new mine/.notes --lang ts", &["mine/.notes"]);
    assert_eq!(fs::read_dir(desk.path("mine")).unwrap().count(), 1);
    assert_eq!(desk.read("mine/.notes"), "keep");

    fs::remove_file(desk.path("mine/.notes")).unwrap();
    desk.succeed("new mine --lang ts");
}

#[test]
fn new_refuses_a_path_as_a_targets_name() {
    let desk = Desk::new();
    desk.refuse("new mine --lang rust --target ./app.toml", &["./app.toml", "letters"]);
    assert!(!desk.path("mine").exists());
}

#[test]
fn build_says_what_a_project_is() {
    let desk = Desk::new();
    desk.refuse("build", &["probe.ts", "Cargo.toml", "probehost new"]);
    desk.refuse("build nowhere", &["nowhere"]);
}

#[test]
fn a_missing_tool_is_named_with_how_to_get_it() {
    let desk = Desk::new();
    for (language, [tool, source]) in
        [("ts", ["`npm`", "nodejs.org"]), ("rust", ["`cargo`", "rustup.rs"])]
    {
        desk.succeed(&format!("new {language} --lang {language}"));
        let mut build = desk.command(&format!("build {language}"));
        finish(build.env("PATH", desk.path("nothing"))).exits(2).says(tool).says(source);
    }
}

#[test]
fn a_typescript_probe_that_cannot_work_is_not_built() {
    let desk = Desk::new();
    desk.succeed("new p --lang ts");
    desk.succeed("build p");
    let (working, built) = (desk.read("p/probe.ts"), fs::read(desk.path("p/p.wasm")).unwrap());

    for (first_line, needles) in [
        (r#"import fs from "node:fs";"#, ["probe.ts:1", "probe.workspace"]),
        (r#"const count: number = "one";"#, ["probe.ts(1,7)", "not assignable"]),
        (r#"fetch("/");"#, ["probe.ts(1,1)", "fetch"]),
        (r#"JSON.parse("{");"#, ["(probe.ts:1)", "SyntaxError"]),
    ] {
        desk.write("p/probe.ts", format!("{first_line}\n{working}"));
        desk.refuse("build p", &needles);
    }
    desk.write("p/probe.ts", "export default 1;");
    desk.refuse("run p", &["export default defineProbe"]);
    assert!(fs::read(desk.path("p/p.wasm")).unwrap() == built, "the last good build was replaced");
}
