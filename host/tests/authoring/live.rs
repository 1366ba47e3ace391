//! The tutorial's commands and the skill's, as they are written, and the projects that `live` saves.

use std::env;
use std::os::unix::fs::symlink;
use std::process::Command;

use probehost::util::cache::{COMPILED, Cache, RELEASES};

use crate::docs;
use crate::support::{Finished, source};
use crate::workdir::{Workdir, finish};

/// A shell with `probehost` on its PATH. Its live runs have names of their own, and end with it.
struct Shell(Workdir);

impl Shell {
    fn new() -> Self {
        let workdir = Workdir::new();
        std::fs::create_dir(workdir.path("cache")).unwrap();
        for shared in [RELEASES, COMPILED] {
            symlink(
                Cache::open().unwrap().folder(shared).unwrap(),
                workdir.path("cache").join(shared),
            )
            .unwrap();
        }
        Self(workdir)
    }

    fn run(&self, line: &str) -> Finished {
        let (workdir, mut shell) = (self.0.path(""), Command::new("sh"));
        shell
            .args(["-c", line])
            .current_dir(&workdir)
            .env("PROBEHOST_CACHE", workdir.join("cache"));
        finish(shell.env("PATH", format!("{}:{}", workdir.display(), env::var("PATH").unwrap())))
    }

    /// Each command must exit with 0, or with what its comment says.
    fn follow(&self, script: &str) {
        for line in script.replace("\\\n", "").lines().filter(|line| !line.trim().is_empty()) {
            let code =
                line.split_once("# exits ").map_or(0, |(_, code)| code[..1].parse().unwrap());
            let ran = self.run(line);
            assert_eq!(ran.code, Some(code), "{line}\n{}{}", ran.stdout, ran.stderr);
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.run("probehost live stop");
    }
}

#[test]
fn the_tutorial_gets_from_a_report_to_a_probe_with_no_code_written() {
    let shell = Shell::new();
    shell.follow(&docs::blocks("docs/tutorial.md", "sh").concat());
    assert!(shell.0.read("idle_root/probe.ts").contains(r#"orFail("root-spins""#));
}

#[test]
fn the_guide_to_tests_gets_from_nothing_to_a_green_suite() {
    let (shell, blocks) = (Shell::new(), |language| docs::blocks("docs/test.md", language));
    shell.follow(&blocks("sh")[0]);
    shell.0.write("src/main.rs", &blocks("rust")[0]);
    shell.0.write("probehost.toml", &blocks("toml")[0]);
    shell.follow(&blocks("sh")[1..].concat());
    assert!(shell.0.read("probes/done.snapshots/start.txt").starts_with("Shopping: milk, eggs"));
}

#[test]
fn saved_projects_share_one_install_and_hold_no_absolute_path() {
    let shell = Shell::new();
    shell.0.write(
        "probehost.toml",
        "version = 3\nname = 'cat'\nbinary.name = './cat'\ntui.command = ['{bin}']",
    );
    shell.follow(
        "cp /bin/cat cat
        probehost live start --isolation required
        probehost live type hello
        probehost live snapshot typed
        probehost live save probes/first
        probehost live save probes/second
        probehost live save probes/third.ts
        probehost live stop
        probehost test --json | grep -c '\"status\":\"pass\"' | grep -x 3
        test -d probes/node_modules -a ! -e probes/first/node_modules/typescript
        grep -rIl --exclude-dir node_modules --exclude-dir .probehost \"$PWD\" probes # exits 1",
    );
}

#[test]
fn the_skill_gets_from_a_report_to_a_failing_probe() {
    Shell::new().follow(&docs::blocks("skills/probehost/SKILL.md", "sh").concat());
}

#[test]
fn an_edit_and_its_file_are_scripted_checked_and_saved() {
    let target = source("fixtures/zoo/tiny_agent/target.toml");
    Shell::new().follow(&format!(
        "probehost live start --isolation required --target {target}
        probehost live write notes.txt 'one two'
        probehost live reply --edit notes.txt --old two --new 2
        probehost live prompt edit
        probehost live agent approve
        probehost live holds notes.txt 'one 2'
        probehost live agent idle
        probehost live reply --write new.txt --new three
        probehost live prompt write
        probehost live agent approve
        probehost live holds new.txt three
        probehost live save edits
        probehost live holds new.txt thre --within 1s # exits 1
        probehost live save wrong.wasm
        probehost live stop # exits 1
        cp edits/probe.ts story.ts
        probehost run story.ts --target {target}
        probehost run wrong.wasm --target {target} # exits 1"
    ));
}

#[test]
fn a_saved_probe_is_also_one_file_that_runs_with_no_project() {
    Shell::new().follow(
        "probehost live start --isolation required -- vim -u NONE
        probehost live type ihello
        probehost live expect --regex 'h.llo'
        probehost live save typing
        probehost live stop
        cp typing/probe.ts story.ts
        probehost run story.ts -- vim -u NONE
        probehost run story.ts -- sh -c 'stty -echo; echo deaf; sleep 100' # exits 1",
    );
}
