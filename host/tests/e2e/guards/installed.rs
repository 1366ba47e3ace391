//! Programs run confined as people install them, and see no more than they need.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::harness::{Finish, Harness, PROBEHOST, mischief};

const SHOW: [&str; 2] = ["tui=unused", "act=tui-read"];

/// A harness whose target starts the program `binary`, which prints `ready` last.
fn harness_for(binary: &str) -> Harness {
    let harness = Harness::new();
    let target = format!(
        "version = 2\nname = 'app'\nbinary.name = '{binary}'\ntui = {{ command = ['{{bin}}'], ready = 'ready' }}\n"
    );
    harness.write("shell.toml", target);
    harness
}

pub fn write_program(harness: &Harness, path: &str, text: &str) {
    // Another thread's fork could hold a file open that was written here, and then it cannot be run.
    harness.write("draft", text);
    harness.program("install").args(["-D", "draft", path]).finish().exits(0);
}

fn link(harness: &Harness, path: &str, destination: &str) {
    fs::create_dir_all(harness.path(path).parent().unwrap()).unwrap();
    symlink(destination, harness.path(path)).unwrap();
}

/// The first row of the program's screen.
#[track_caller]
pub fn first_row(command: &mut Command) -> String {
    let result = command.finish().exits(0).result();
    result["facts"]["screen"].as_str().unwrap().lines().next().unwrap().trim_end().to_owned()
}

fn with_path(harness: &Harness, folder: &str) -> Command {
    let mut command = harness.mischief(&SHOW);
    command.env(
        "PATH",
        format!("{}:{}", harness.path(folder).display(), std::env::var("PATH").unwrap()),
    );
    command
}

#[test]
fn a_program_that_npm_linked_has_its_package_and_dependencies_and_no_other() {
    let harness = harness_for("app");
    let cli = r#"#!/usr/bin/env node
        const fs = require("fs");
        const writes = () => { try { fs.writeFileSync(`${__dirname}/x`, ""); return true } catch { return false } };
        console.log(require("./sibling.js"), require("@scope/hoisted"), fs.existsSync(`${__dirname}/../other`), writes(), "\nready");
        process.stdin.resume();"#;
    write_program(&harness, "prefix/lib/node_modules/app/cli.js", cli);
    for (file, text) in [
        ("app/sibling.js", "module.exports = 'sibling'"),
        (
            "app/package.json",
            r#"{"dependencies": {"@scope/hoisted": "1", "../node_modules/other": "1"}}"#,
        ),
        ("@scope/hoisted/index.js", "module.exports = 'hoisted'"),
        ("other/secret", ""),
    ] {
        harness.write(&format!("prefix/lib/node_modules/{file}"), text);
    }
    link(&harness, "prefix/bin/app", "../lib/node_modules/app/cli.js");
    assert_eq!(first_row(&mut with_path(&harness, "prefix/bin")), "sibling hoisted false false");
}

#[test]
fn an_interpreter_outside_the_system_is_on_the_path_with_its_library_and_without_its_neighbours() {
    let harness = harness_for("./app");
    harness
        .program("install")
        .args(["-D", "/bin/sh", "manager/v1/bin/node-like"])
        .finish()
        .exits(0);
    harness.write("manager/v1/lib/standard", "library");
    harness.write("manager/v1/bin/neighbour", "");
    let script = r#"#!/usr/bin/env -S node-like -e
        bin=$(dirname "$(command -v node-like)"); echo $(cat "$bin/../lib/standard") $(ls "$bin"); echo ready; cat"#;
    write_program(&harness, "app", script);
    assert_eq!(first_row(&mut with_path(&harness, "manager/v1/bin")), "library node-like");

    write_program(
        &harness,
        "manager/shims/node-like",
        &format!("#!/bin/sh\necho {}", harness.path("manager/v1/bin/node-like").display()),
    );
    assert_eq!(first_row(&mut with_path(&harness, "manager/shims")), "library node-like");
}

#[test]
fn a_script_of_a_virtual_environment_has_its_packages() {
    let harness = harness_for("venv/bin/app");
    harness.program("python3").args(["-m", "venv", "--without-pip", "venv"]).finish().exits(0);
    let python = harness.list("venv/lib").pop().unwrap();
    fs::write(python.join("site-packages/own.py"), "word = 'installed'").unwrap();
    let script = format!(
        "#!{}\nimport json, own\nprint(json.dumps(own.word), '\\nready')\ninput()",
        harness.path("venv/bin/python").display()
    );
    write_program(&harness, "venv/bin/app", &script);
    assert_eq!(first_row(&mut harness.mischief(&SHOW)), r#""installed""#);
}

#[test]
fn the_python_of_a_virtual_environment_runs_a_script_with_its_packages() {
    let harness = Harness::new();
    harness.write("app.py", "import own\nprint(own.word)\ninput()");
    for kind in ["--symlinks", "--copies"] {
        harness
            .program("python3")
            .args(["-m", "venv", "--without-pip", "--clear", kind, "venv"])
            .finish()
            .exits(0);
        let python = harness.list("venv/lib").pop().unwrap();
        fs::write(python.join("site-packages/own.py"), "word = 'installed'").unwrap();
        assert_shows(&harness, &["--file", ".", "--", "venv/bin/python", "app.py"], "installed");
    }
}

#[test]
fn a_script_reads_its_node_modules_in_place() {
    let harness = Harness::new();
    harness
        .write("work/app.mjs", "import word from 'own'; console.log(word); process.stdin.resume()");
    harness.write("work/node_modules/own/index.js", "module.exports = 'installed'");
    harness.write("work/node_modules/own/too-large-to-copy", vec![0; 17 << 20]);
    assert_shows(&harness, &["--", "node", "work/app.mjs"], "installed");
    assert_shows(&harness, &["--file", "work", "--", "node", "work/app.mjs"], "installed");
}

#[test]
fn a_shim_stands_for_the_program_that_its_manager_names() {
    let harness = Harness::new();
    let root = harness.path("manager").display().to_string();
    write_program(&harness, "manager/versions/1/bin/app", "#!/bin/sh\necho behind the shim; cat");
    write_program(
        &harness,
        "manager/manage",
        "#!/bin/sh\ntest $1 = which && echo $ROOT/versions/1/bin/$2",
    );
    let shim = format!("#!/bin/sh\nexport ROOT=\"{root}\"\nexec \"{root}/manage\" exec app \"$@\"");
    write_program(&harness, "manager/shims/app", &shim);
    assert_shows(&harness, &["--", "manager/shims/app"], "behind the shim");
}

#[track_caller]
fn assert_shows(harness: &Harness, words: &[&str], text: &str) {
    let settings = ["tui=unused", "act=tui-until", &format!("with={text}")];
    let mut command = harness.program(PROBEHOST);
    command.args(["run", "mischief.wasm", "--isolation", "required"]);
    command.args(settings.iter().flat_map(|setting| ["--set", setting]));
    command.args(words).finish().exits(0);
}

#[test]
fn a_binary_is_found_through_dots_and_linked_folders() {
    let harness = harness_for("elsewhere/../current/../bin/app");
    write_program(&harness, "real/bin/app", "#!/bin/sh\necho ready; cat");
    harness.write("elsewhere/secret", "");
    link(&harness, "current", &harness.path("real/bin").display().to_string());
    assert_eq!(first_row(&mut harness.mischief(&SHOW)), "ready");
}

#[test]
fn a_binary_that_crashes_on_its_version_shows_all_that_it_said() {
    let harness = Harness::new();
    write_program(
        &harness,
        "app",
        "#!/bin/sh\necho cli.js:1; echo SyntaxError; echo 20.1.0; exit 1",
    );
    let ran = harness.run("agent_tour", &["--target", "pi", "--bin", "app"]).exits(125);
    ran.says("failed when asked for its version (exit status: 1)").says("SyntaxError");
}

#[test]
fn a_target_has_a_named_terminal_one_home_and_no_ignored_signal() {
    let harness = Harness::new();
    let script = r#"tui=echo $(tty) $(getent passwd $(id -u) | cut -d: -f6) $(perl -e 'print @SIG{QUIT, TSTP}, "default"') $(ls /dev/pts); echo ready; cat"#;
    let mut ignoring = harness.program("sh");
    ignoring.args(["-c", r#"trap "" QUIT TSTP; exec "$0" "$@""#, PROBEHOST]);
    let row = first_row(&mut mischief(ignoring, "required", &[script, "act=tui-read"]));
    assert_eq!(row, "/dev/pts/0 /probe/home default 0 ptmx");
}

#[test]
fn a_binary_that_only_root_can_reach_is_explained() {
    let harness = harness_for("theirs/app");
    write_program(&harness, "theirs/app", "#!/bin/sh\necho ready; cat");
    fs::set_permissions(harness.path("theirs"), fs::Permissions::from_mode(0o750)).unwrap();
    // Only root can give a folder away. For anyone else it stays their own, which must work.
    match std::os::unix::fs::chown(harness.path("theirs"), Some(4242), Some(4242)) {
        Ok(()) => {
            harness.mischief(&SHOW).finish().exits(125).says("has the mode 0750").says("chmod o+x")
        }
        Err(_) => harness.mischief(&SHOW).finish().exits(0),
    };
}

#[test]
fn wasmtimes_own_variables_change_nothing() {
    let harness = Harness::new();
    harness.mischief(&[]).env("WASMTIME_BACKTRACE_DETAILS", "1").finish().exits(0);
}
