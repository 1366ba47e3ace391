//! Programs run confined as people install them, and see no more than they need.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::scene::{Finish, PROBEHOST, Scene, mischief};

const SHOW: [&str; 2] = ["tui=unused", "act=tui-read"];

/// A scene whose target starts the program `binary`, which prints `ready` last.
fn scene_for(binary: &str) -> Scene {
    let scene = Scene::new();
    let target = format!(
        "version = 2\nname = 'app'\nbinary.name = '{binary}'\ntui = {{ command = ['{{bin}}'], ready = 'ready' }}\n"
    );
    scene.write("shell.toml", target);
    scene
}

pub fn write_program(scene: &Scene, path: &str, text: &str) {
    // Another thread's fork could hold a file open that was written here, and then it cannot be run.
    scene.write("draft", text);
    scene.program("install").args(["-D", "draft", path]).finish().exits(0);
}

fn link(scene: &Scene, path: &str, destination: &str) {
    fs::create_dir_all(scene.path(path).parent().unwrap()).unwrap();
    symlink(destination, scene.path(path)).unwrap();
}

/// The first row of the program's screen.
#[track_caller]
pub fn first_row(command: &mut Command) -> String {
    let result = command.finish().exits(0).result();
    result["facts"]["screen"].as_str().unwrap().lines().next().unwrap().trim_end().to_owned()
}

fn with_path(scene: &Scene, folder: &str) -> Command {
    let mut command = scene.mischief(&SHOW);
    command.env(
        "PATH",
        format!("{}:{}", scene.path(folder).display(), std::env::var("PATH").unwrap()),
    );
    command
}

#[test]
fn a_program_that_npm_linked_has_its_package_and_dependencies_and_no_other() {
    let scene = scene_for("app");
    let cli = r#"#!/usr/bin/env node
        const fs = require("fs");
        const writes = () => { try { fs.writeFileSync(`${__dirname}/x`, ""); return true } catch { return false } };
        console.log(require("./sibling.js"), require("@scope/hoisted"), fs.existsSync(`${__dirname}/../other`), writes(), "\nready");
        process.stdin.resume();"#;
    write_program(&scene, "prefix/lib/node_modules/app/cli.js", cli);
    for (file, text) in [
        ("app/sibling.js", "module.exports = 'sibling'"),
        (
            "app/package.json",
            r#"{"dependencies": {"@scope/hoisted": "1", "../node_modules/other": "1"}}"#,
        ),
        ("@scope/hoisted/index.js", "module.exports = 'hoisted'"),
        ("other/secret", ""),
    ] {
        scene.write(&format!("prefix/lib/node_modules/{file}"), text);
    }
    link(&scene, "prefix/bin/app", "../lib/node_modules/app/cli.js");
    assert_eq!(first_row(&mut with_path(&scene, "prefix/bin")), "sibling hoisted false false");
}

#[test]
fn an_interpreter_outside_the_system_is_on_the_path_with_its_library_and_without_its_neighbours() {
    let scene = scene_for("./app");
    scene.program("install").args(["-D", "/bin/sh", "manager/v1/bin/node-like"]).finish().exits(0);
    scene.write("manager/v1/lib/standard", "library");
    scene.write("manager/v1/bin/neighbour", "");
    let script = r#"#!/usr/bin/env -S node-like -e
        bin=$(dirname "$(command -v node-like)"); echo $(cat "$bin/../lib/standard") $(ls "$bin"); echo ready; cat"#;
    write_program(&scene, "app", script);
    assert_eq!(first_row(&mut with_path(&scene, "manager/v1/bin")), "library node-like");

    write_program(
        &scene,
        "manager/shims/node-like",
        &format!("#!/bin/sh\necho {}", scene.path("manager/v1/bin/node-like").display()),
    );
    assert_eq!(first_row(&mut with_path(&scene, "manager/shims")), "library node-like");
}

#[test]
fn a_script_of_a_virtual_environment_has_its_packages() {
    let scene = scene_for("venv/bin/app");
    scene.program("python3").args(["-m", "venv", "--without-pip", "venv"]).finish().exits(0);
    let python = scene.list("venv/lib").pop().unwrap();
    fs::write(python.join("site-packages/own.py"), "word = 'installed'").unwrap();
    let script = format!(
        "#!{}\nimport json, own\nprint(json.dumps(own.word), '\\nready')\ninput()",
        scene.path("venv/bin/python").display()
    );
    write_program(&scene, "venv/bin/app", &script);
    assert_eq!(first_row(&mut scene.mischief(&SHOW)), r#""installed""#);
}

#[test]
fn the_python_of_a_virtual_environment_runs_a_script_with_its_packages() {
    let scene = Scene::new();
    scene.write("app.py", "import own\nprint(own.word)\ninput()");
    for kind in ["--symlinks", "--copies"] {
        scene
            .program("python3")
            .args(["-m", "venv", "--without-pip", "--clear", kind, "venv"])
            .finish()
            .exits(0);
        let python = scene.list("venv/lib").pop().unwrap();
        fs::write(python.join("site-packages/own.py"), "word = 'installed'").unwrap();
        assert_shows(&scene, &["--file", ".", "--", "venv/bin/python", "app.py"], "installed");
    }
}

#[test]
fn a_script_reads_its_node_modules_in_place() {
    let scene = Scene::new();
    scene
        .write("work/app.mjs", "import word from 'own'; console.log(word); process.stdin.resume()");
    scene.write("work/node_modules/own/index.js", "module.exports = 'installed'");
    scene.write("work/node_modules/own/too-large-to-copy", vec![0; 17 << 20]);
    assert_shows(&scene, &["--", "node", "work/app.mjs"], "installed");
    assert_shows(&scene, &["--file", "work", "--", "node", "work/app.mjs"], "installed");
}

#[test]
fn a_shim_stands_for_the_program_that_its_manager_names() {
    let scene = Scene::new();
    let root = scene.path("manager").display().to_string();
    write_program(&scene, "manager/versions/1/bin/app", "#!/bin/sh\necho behind the shim; cat");
    write_program(
        &scene,
        "manager/manage",
        "#!/bin/sh\ntest $1 = which && echo $ROOT/versions/1/bin/$2",
    );
    let shim = format!("#!/bin/sh\nexport ROOT=\"{root}\"\nexec \"{root}/manage\" exec app \"$@\"");
    write_program(&scene, "manager/shims/app", &shim);
    assert_shows(&scene, &["--", "manager/shims/app"], "behind the shim");
}

#[track_caller]
fn assert_shows(scene: &Scene, words: &[&str], text: &str) {
    let settings = ["tui=unused", "act=tui-until", &format!("with={text}")];
    let mut command = scene.program(PROBEHOST);
    command.args(["run", "mischief.wasm", "--isolation", "required"]);
    command.args(settings.iter().flat_map(|setting| ["--set", setting]));
    command.args(words).finish().exits(0);
}

#[test]
fn a_binary_is_found_through_dots_and_linked_folders() {
    let scene = scene_for("elsewhere/../current/../bin/app");
    write_program(&scene, "real/bin/app", "#!/bin/sh\necho ready; cat");
    scene.write("elsewhere/secret", "");
    link(&scene, "current", &scene.path("real/bin").display().to_string());
    assert_eq!(first_row(&mut scene.mischief(&SHOW)), "ready");
}

#[test]
fn a_binary_that_crashes_on_its_version_shows_all_that_it_said() {
    let scene = Scene::new();
    write_program(&scene, "app", "#!/bin/sh\necho cli.js:1; echo SyntaxError; echo 20.1.0; exit 1");
    let ran = scene.run("agent_tour", &["--target", "pi", "--bin", "app"]).exits(125);
    ran.says("failed when asked for its version (exit status: 1)").says("SyntaxError");
}

#[test]
fn a_target_has_a_named_terminal_one_home_and_no_ignored_signal() {
    let scene = Scene::new();
    let script = r#"tui=echo $(tty) $(getent passwd $(id -u) | cut -d: -f6) $(perl -e 'print @SIG{QUIT, TSTP}, "default"') $(ls /dev/pts); echo ready; cat"#;
    let mut ignoring = scene.program("sh");
    ignoring.args(["-c", r#"trap "" QUIT TSTP; exec "$0" "$@""#, PROBEHOST]);
    let row = first_row(&mut mischief(ignoring, "required", &[script, "act=tui-read"]));
    assert_eq!(row, "/dev/pts/0 /probe/home default 0 ptmx");
}

#[test]
fn a_binary_that_only_root_can_reach_is_explained() {
    let scene = scene_for("theirs/app");
    write_program(&scene, "theirs/app", "#!/bin/sh\necho ready; cat");
    fs::set_permissions(scene.path("theirs"), fs::Permissions::from_mode(0o750)).unwrap();
    // Only root can give a folder away. For anyone else it stays their own, which must work.
    match std::os::unix::fs::chown(scene.path("theirs"), Some(4242), Some(4242)) {
        Ok(()) => {
            scene.mischief(&SHOW).finish().exits(125).says("has the mode 0750").says("chmod o+x")
        }
        Err(_) => scene.mischief(&SHOW).finish().exits(0),
    };
}

#[test]
fn wasmtimes_own_variables_change_nothing() {
    let scene = Scene::new();
    scene.mischief(&[]).env("WASMTIME_BACKTRACE_DETAILS", "1").finish().exits(0);
}
