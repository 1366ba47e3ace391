//! `no-crash` on real programs: what it sees, how it names it, and that its tracer changes nothing.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::geteuid;
use serde_json::{Value, json};

use crate::support::{Finished, Workdir, fixture, source};

const TRACED: [&str; 2] = ["--check", "no-crash"];
const NOBODY: u32 = 65534;

/// A working folder in which a shell command has built `app`. `$C` is `fixtures/crashes.c`.
fn built(command: &str) -> Workdir {
    let workdir = Workdir::new();
    shell(&workdir, command);
    workdir.write("app.toml", target("binary.name = './app'", "'{bin}'"));
    workdir
}

fn shell(workdir: &Workdir, command: &str) {
    let mut sh = Command::new("sh");
    sh.args(["-ec", command]).env("C", source("fixtures/crashes.c")).current_dir(workdir.path(""));
    Finished::from(sh.output().unwrap()).exits(0);
}

fn target(more: &str, command: &str) -> String {
    format!("version = 3\nname = 'app'\ntui = {{ command = [{command}], ready = 'ready' }}\n{more}")
}

/// Starts `app.toml` with one more argument, presses Enter, and waits for the exit.
fn run(workdir: &Workdir, argument: &str, flags: &[&str]) -> Value {
    let calls = calls(argument);
    workdir
        .run(&fixture("parity"), &[&["--target", "app.toml", "--set", &calls], flags].concat())
        .result()
}

/// The same with the tracer, as a user who is not root. The folder has copies of probehost and the probe.
fn run_as_ordinary_user(workdir: &Workdir, argument: &str) -> Value {
    let mut command = Command::new(workdir.path("probehost"));
    command.args([
        "run",
        "parity.wasm",
        "--json",
        "--isolation",
        "required",
        "--target",
        "app.toml",
    ]);
    command.args(TRACED).args(["--set", &calls(argument)]).current_dir(workdir.path(""));
    command.env("HOME", workdir.path("home")).env("PROBEHOST_CACHE", workdir.path("cache"));
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    Finished::from(command.output().unwrap()).result()
}

fn calls(argument: &str) -> String {
    let calls = json!([
        ["terminal.launch", argument],
        ["terminal.wait-ready"],
        ["terminal.expect-exit"],
        ["terminal.press", "enter"],
        ["terminal.wait-for-exit"],
        ["choices.next-step"],
        ["choices.next-step"]
    ]);
    format!("calls={calls}")
}

#[track_caller]
fn cause(result: &Value) -> &str {
    let signature = result["failure"]["signature"].as_str();
    signature.and_then(|it| it.strip_prefix("no-crash: ")).unwrap_or_else(|| panic!("{result:#}"))
}

#[track_caller]
fn assert_passes(result: &Value) {
    assert_eq!(result["verdict"], "pass", "{result:#}");
}

fn message(result: &Value) -> &str {
    result["failure"]["message"].as_str().unwrap()
}

#[test]
fn a_fault_is_named_by_the_first_function_of_the_programs_own() {
    let workdir = built("cc -g $C -o app");
    for (act, function) in [
        ("null", "info"),
        ("in-library", "measure"),
        ("null-call", "dispatch"),
        ("overflow", "descend"),
        ("handler-exits", "info"),
        ("handler-aborts", "info"),
    ] {
        assert_eq!(cause(&run(&workdir, act, &TRACED)), format!("SIGSEGV in {function}"), "{act}");
    }
    let (result, file) = (run(&workdir, "null", &TRACED), source("fixtures/crashes.c"));
    let line = workdir.read(&file).lines().position(|it| it.contains("void info")).unwrap() + 1;
    let stack = format!("Stack:\n  info at {file}:{line}\n  main at {file}:");
    assert!(message(&result).contains(&stack), "{result:#}");
    assert_eq!(result["crash"]["frames"][0]["line"], line);
}

#[test]
fn a_signature_survives_a_rebuild_and_only_a_stripped_binary_keeps_its_offset() {
    let split = "objcopy --only-keep-debug app app.debug; strip app";
    for (build, expected) in [
        ("cc $C -o app", "SIGSEGV in measure"),
        ("cc -O2 -g -no-pie -fomit-frame-pointer $C -o app", "SIGSEGV in measure"),
        ("c++ -x c++ $C -o app", "SIGSEGV in measure"),
        (
            &format!("cc -g $C -o app; {split}; objcopy --add-gnu-debuglink app.debug app"),
            "SIGSEGV in measure",
        ),
        ("cc -s $C -o app", "SIGSEGV at app+0x"),
    ] {
        let result = run(&built(build), "in-library", &TRACED);
        let without_offset = cause(&result).split_inclusive("+0x").next();
        assert_eq!(without_offset, Some(expected), "{build}: {result:#}");
    }
}

#[test]
fn a_plain_name_is_not_taken_for_a_mangled_type() {
    for build in ["cc $C -o app", "cc -g $C -o app", "c++ -g -x c++ $C -o app"] {
        assert_eq!(cause(&run(&built(build), "short-name", &TRACED)), "SIGSEGV in f", "{build}");
    }
}

#[test]
fn a_child_whose_memory_cannot_be_read_crashes_with_no_stack() {
    let (probehost, probe) = (env!("CARGO_BIN_EXE_probehost"), fixture("parity"));
    let workdir =
        built(&format!("cc $C -o app; cp '{probehost}' '{probe}' .; mkdir home; chmod -R a+rwX ."));
    for act in ["null", "overflow", "handler-exits", "handler-aborts"] {
        let result = run_as_ordinary_user(&workdir, &format!("hidden-{act}"));
        assert_eq!(cause(&result), "SIGSEGV", "{act}");
        assert_eq!(result["crash"]["in_child"], true, "{result:#}");
    }
    for act in ["longjmp", "handler-returns", "gives-up"] {
        assert_passes(&run_as_ordinary_user(&workdir, &format!("hidden-{act}")));
    }
}

#[test]
fn a_crash_is_seen_in_a_binary_whose_name_is_not_utf_8() {
    let workdir = built("cc $C -o app");
    workdir
        .write("app.toml", target("binary.name = './app'", "'sh', '-c', 'eval \"$1\"', '{bin}'"));
    let script = r#"name=$(printf './caf\351'); cp "$0" "$name"; "$name" null; true"#;
    assert!(cause(&run(&workdir, script, &TRACED)).starts_with("SIGSEGV"));
}

#[test]
fn a_program_that_dies_of_a_fault_fails_a_run_that_asks_for_no_check() {
    let workdir = built("cc $C -o app");
    let result = run(&workdir, "null", &[]);
    assert_eq!(cause(&result), "SIGSEGV");
    assert!(message(&result).contains("--check no-crash"));

    let known = "deliberate = [{ signature = 'no-crash: SIGSEGV in info', reason = 'why' }]";
    workdir.write("app.toml", target(&format!("binary.name = './app'\n{known}"), "'{bin}'"));
    assert_passes(&run(&workdir, "null", &[]));
}

#[test]
fn a_sound_program_ends_the_same_way_with_and_without_the_tracer() {
    let plain = built("cc $C -o app");
    let sanitized = built("cc -fsanitize=address $C -o app");
    let mut cases = vec![(&plain, "longjmp"), (&plain, "pidfd"), (&sanitized, "nothing")];
    cases.extend(cfg!(target_arch = "x86_64").then_some((&plain, "epoll")));
    for (workdir, act) in cases {
        for flags in [&TRACED[..], &[]] {
            let result = run(workdir, act, flags);
            assert_passes(&result);
            assert_eq!(result["exits"][0]["exit"], json!({"code": 0}), "{act}");
        }
    }
}

#[test]
fn what_a_sanitizer_prints_wins_over_the_signal() {
    let result = run(&built("cc -g -fsanitize=address $C -o app"), "null", &TRACED);
    assert_eq!(cause(&result), "AddressSanitizer: SEGV in info");
}

#[test]
fn two_panics_that_both_abort_are_two_bugs() {
    let workdir = built("true");
    workdir.write(
        "app.rs",
        r#"fn draw() { panic!("no rows") }
        fn save() { panic!("no rows") }
        fn main() {
            println!("ready");
            std::io::stdin().lines().next();
            match std::env::args().nth(1).unwrap().as_str() {
                "draw" => draw(),
                "save" => save(),
                _ => panic!("no act"),
            }
        }"#,
    );
    shell(&workdir, "rustc -C panic=abort app.rs");
    assert_eq!(cause(&run(&workdir, "draw", &TRACED)), "panic (no rows) in app::draw");
    assert_eq!(cause(&run(&workdir, "save", &TRACED)), "panic (no rows) in app::save");
}

#[test]
fn an_exit_that_no_pattern_knows_is_listed_and_a_target_can_add_the_pattern() {
    let workdir = built("cc $C -o app");
    let exits = json!([{"exit": {"code": 3}, "last_words": "no such file", "count": 1}]);
    assert_eq!(run(&workdir, "gives-up", &TRACED)["exits"], exits);

    let with = |pattern: &str| {
        let more = format!("binary.name = './app'\n[[crashes]]\npattern = '{pattern}'");
        workdir.write("app.toml", target(&more, "'{bin}'"));
    };
    with(r"(?<kind>E\d+) at step (?<function>\w+)");
    assert_eq!(cause(&run(&workdir, "gives-up", &TRACED)), "E42 in draw");
    for (mistake, said) in [("(?<place>x)", "`place`"), ("x*", "empty output")] {
        with(mistake);
        workdir.run("explore", &["--target", "app.toml"]).exits(2).says(said);
    }
}

#[test]
fn a_traceback_from_a_file_is_not_its_viewers_own() {
    let workdir = Workdir::new();
    let trace =
        "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\nKeyError: 1";
    let files = format!("files.'project/old.log' = {}", json!(trace));
    workdir.write("app.toml", target(&files, "'sh', '-c'"));
    assert_passes(&run(&workdir, "echo ready; read _; cat old.log; exit 1", &TRACED));
    // This one has written its log itself.
    let logs = "echo ready; read _; sed s/Key/Index/ old.log | tee new.log; exit 1";
    assert_eq!(cause(&run(&workdir, logs, &TRACED)), "IndexError in a.py");
}

#[test]
fn a_known_crash_brings_no_second_failure_and_is_known_by_its_old_signature_too() {
    let workdir = Workdir::new();
    let panics = r"stty -echo; echo ready; read _
        printf 'panic: no rows\n\ngoroutine 1 [running]:\nmain.draw()\n\t/src/ui.go:8\n'; exit 2";
    let all = ["--check", "all"];
    workdir.write("app.toml", target("", "'sh', '-c'"));
    assert_eq!(cause(&run(&workdir, panics, &all)), "panic (no rows) in main.draw");
    for cause in ["panic (no rows) in main.draw", "panic at /ui.go:8"] {
        let known = format!("deliberate = [{{ signature = 'no-crash: {cause}', reason = 'why' }}]");
        workdir.write("app.toml", target(&known, "'sh', '-c'"));
        assert_passes(&run(&workdir, panics, &all));
    }
}

#[test]
fn a_bug_report_has_the_stack_and_the_version_that_the_script_gives() {
    let workdir = built("cc -g $C -o app");
    workdir.write("start.sh", r#"[ "$1" = --version ] && echo starter 1.5 || exec ./app null"#);
    let flags = ["--json", "--isolation", "required", "--probe", "explore", "--file", "app"];
    let hunt = [&["hunt", "--seed", "1", "--for", "4s"], &flags[..], &["--", "sh", "start.sh"]];
    workdir.probehost(&hunt.concat()).exits(1);
    let files = std::fs::read_dir(workdir.path("findings")).unwrap().map(|it| it.unwrap().path());
    let reports = files.filter(|file| file.extension().is_some_and(|it| it == "md"));
    let report = String::from_iter(reports.map(|file| workdir.read(file)));
    for part in ["starter 1.5", "sha256:", "SIGSEGV in info", "crashes.c:"] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
}
