//! The table of failures in `docs/limits.md`. Its rows about binaries and the cache are in
//! `releases`, and `scripts/soak/kills.py` measures the times.

use std::path::Path;
use std::{fs, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::scene::{
    Finish, PROBEHOST, RUNS, SERVE, Scene, descendants, error_of, eventually, mischief,
    wait_for_end,
};
use crate::support::{Finished, folder};

/// A TUI that ignores polite signals, and leaves a daemon in a session of its own.
const STUBBORN: &str = "tui=trap '' HUP INT TERM; (setsid sleep 600 &); echo ready; sleep 600";

fn stored_result(scene: &Scene, run: &Path) -> Value {
    serde_json::from_str(&scene.read(run.join("result.json"))).unwrap()
}

#[track_caller]
fn assert_errs_with_evidence(act: &str, flags: &[&str], words: &[&str]) {
    let scene = Scene::new();
    let act = format!("act={act}");
    let result = scene.mischief(&[&act]).args(flags).finish().exits(125).result();
    let message = error_of(&result);
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} in {message}");
    assert_eq!(result["facts"], json!({"began": true}));
    assert_eq!(stored_result(&scene, &folder(&result)), result);
    assert!(scene.read(folder(&result).join("report.html")).contains("the act begins"));
    scene.assert_no_temporary_folder();
}

#[test]
fn a_panic_gives_its_message_and_backtrace() {
    assert_errs_with_evidence("panic", &[], &["on purpose", "guest backtrace", "mischief"]);
}

#[test]
fn a_trap_gives_its_backtrace() {
    assert_errs_with_evidence("trap", &[], &["the probe trapped", "guest backtrace"]);
}

#[test]
fn a_stack_overflow_names_the_function() {
    assert_errs_with_evidence("recurse", &[], &["overflowed its stack", "recurse"]);
}

#[test]
fn running_out_of_memory_gives_a_backtrace() {
    let flags = ["--limit", "memory=32MiB"];
    assert_errs_with_evidence("hog", &flags, &["`memory` limit", "guest backtrace"]);
}

#[test]
fn the_time_limit_ends_a_probe_that_spins_waits_or_sleeps() {
    let limit = "time limit of 2s was reached; raise it with --timeout";
    let acts = [
        ("spin", &[limit, "guest backtrace", "spin"][..]),
        ("wait", &[limit, "guest backtrace"]),
        ("sleep", &[limit]),
    ];
    std::thread::scope(|scope| {
        for (act, words) in acts {
            scope.spawn(move || assert_errs_with_evidence(act, &["--timeout", "2s"], words));
        }
    });
}

// In these the probe waits for an hour, so only a host that notices the exit gives that verdict.

#[test]
fn an_exit_before_ready_is_an_error_with_status_and_last_output() {
    for (part, name) in [("server", "the server"), ("tui", "tui-1")] {
        let script = format!("{part}=echo last words; exit 3");
        let result = Scene::new().mischief(&[&script]).finish().exits(125).result();
        let message = error_of(&result);
        let words = [name, "exited with code 3 before it was ready", "last words"];
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn an_exit_once_ready_is_a_failure_with_status_and_last_output() {
    let dying = "tui=echo ready; read go; echo last words; kill -KILL $$";
    for (settings, check, status) in [
        (&[SERVE, "act=get", "with=/exit"][..], "server-exited", "exited with code 3"),
        (&[dying, "act=tui-enter"], "tui-exited", "was killed by SIGKILL"),
    ] {
        let ran = Scene::new().mischief(settings).finish().exits(1).says(status);
        let failure = &ran.result()["failure"];
        assert_eq!(failure["check"], check);
        assert!(failure["message"].as_str().unwrap().contains("last words"), "{failure}");
    }
}

#[test]
fn an_unusable_probe_file_is_refused_in_one_sentence() {
    let scene = Scene::new();
    let whole = fs::read(scene.path("mischief.wasm")).unwrap();
    let mut newer = whole.clone();
    for at in memchr::memmem::find_iter(&whole, b"probehost:probe/report@1.2.0") {
        newer[at..][..28].copy_from_slice(b"probehost:probe/future@1.9.0");
    }
    let wat = |text: &str| Some(wat::parse_str(text).unwrap());
    for (contents, sentence) in [
        (None, "does not exist"),
        (Some(Vec::new()), "is empty"),
        (Some(whole[..whole.len() / 2].to_vec()), "is cut short"),
        (Some(b"<html>Sign in to download</html>".to_vec()), "is not a WASM file"),
        (wat("(module)"), "is a core WASM module"),
        (wat("(component (core module))"), "is a component of another world"),
        (Some(newer), "needs WIT 1.9.0"),
    ] {
        contents.map(|contents| scene.write("bad.wasm", contents));
        let Finished { stdout, stderr, .. } = scene.run("bad.wasm", &[]).exits(2);
        assert!(stderr.starts_with(&format!("error: bad.wasm {sentence}")), "{stderr}");
        assert_eq!((stderr.lines().count(), &*stdout), (1, ""), "{stderr}");
    }
    assert!(scene.list(RUNS).is_empty());
}

#[test]
fn a_typo_in_a_target_or_a_trace_is_shown_with_file_line_and_key() {
    let scene = Scene::new();
    scene.write("typo.json", "{\"version\": 1,\n\"probe\": \"mischief\",\n\"sede\": 1}");
    let ran = scene.mischief(&[]).args(["--trace", "typo.json"]).finish();
    ran.exits(2).says("typo.json").says("line 3").says("`sede`");
    scene.write("shell.toml", "version = 1\nname = 'a'\n[tui]\ncomand = ['sh']\n");
    scene.mischief(&[]).finish().exits(2).says("shell.toml").says("line 4").says("`comand`");
}

#[test]
fn crlf_a_bom_and_spaces_or_accents_in_paths_just_work() {
    let scene = Scene::new();
    let as_notepad = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    scene.write("mon été/la cible.toml", as_notepad(&scene.read("shell.toml")));
    let trace = json!({"version": 1, "probe": "mischief", "seed": 7});
    scene.write("mon été/la trace.json", as_notepad(&format!("{trace:#}")));
    fs::rename(scene.path("mischief.wasm"), scene.path("mon été/la sonde.wasm")).unwrap();
    let mut command = scene.program(PROBEHOST);
    command.args(["run", "mon été/la sonde.wasm", "--target", "mon été/la cible.toml", "--json"]);
    command.args(["--trace", "mon été/la trace.json", "--out", "mon été/les essais"]);
    command.args(["--expose", "mon été", "--isolation", "required", "--set", SERVE]);
    let result = command.env("TMPDIR", scene.path("mon été")).finish().exits(0).result();
    assert_eq!(stored_result(&scene, &folder(&result))["seed"], 7);
}

#[test]
fn ctrl_c_and_term_exit_130_and_keep_the_evidence() {
    for (signal, act) in
        [(Signal::SIGINT, "act=spin"), (Signal::SIGTERM, "act=wait"), (Signal::SIGINT, "act=sleep")]
    {
        let scene = Scene::new();
        let (running, run) = scene.begin(&mut scene.mischief(&[SERVE, STUBBORN, act]));
        let processes = descendants(running.id());
        running.signal(signal);
        running.finish().exits(130);
        assert_eq!(error_of(&stored_result(&scene, &run)), "the run was interrupted");
        assert!(scene.read(run.join("tui-1.cast")).contains("ready"));
        wait_for_end(&processes);
        scene.assert_no_temporary_folder();
    }
}

#[test]
fn under_nohup_a_hang_up_is_still_ignored() {
    let scene = Scene::new();
    let mut nohup = scene.program("nohup");
    nohup.arg(PROBEHOST);
    let mut command = mischief(nohup, "required", &["act=wait"]);
    let (running, _) = scene.begin(command.args(["--timeout", "2s"]));
    running.signal(Signal::SIGHUP);
    running.finish().exits(125).says("time limit");
}

#[test]
fn kill_9_leaves_no_process_and_a_folder_that_report_renders() {
    for isolation in ["required", "off"] {
        let scene = Scene::new();
        let mut command =
            mischief(scene.program(PROBEHOST), isolation, &[SERVE, STUBBORN, "act=spin"]);
        let (running, run) = scene.begin(&mut command);
        let processes = descendants(running.id());
        assert!(processes.len() >= 6, "{processes:?}");
        running.signal(Signal::SIGKILL);
        wait_for_end(&processes);
        scene.assert_no_temporary_folder();

        scene.probehost(&["report", RUNS]).exits(0).says("1 in error");
        assert!(error_of(&stored_result(&scene, &run)).contains("killed"));
        assert!(scene.read(run.join("report.html")).contains("the act begins"));
        scene.mischief(&[SERVE]).finish().exits(0);
    }
}

#[test]
fn a_kill_of_the_worker_is_an_error_and_leaves_nothing() {
    let scene = Scene::new();
    let (running, _) = scene.begin(&mut scene.mischief(&[SERVE, STUBBORN, "act=wait"]));
    // The launcher, init and the worker come first.
    let processes = descendants(running.id());
    kill(Pid::from_raw(processes[2] as i32), Signal::SIGKILL).unwrap();
    running.finish().exits(125).says("died without a verdict");
    wait_for_end(&processes);
    scene.assert_no_temporary_folder();
}

#[test]
fn locked_and_endlessly_nested_folders_are_removed_after_the_run() {
    let scene = Scene::new();
    let nest = "tui=perl -e 'for (1..3000) { mkdir q(down); chdir q(down) or die }' && \
        chmod 0 down && echo ready; cat";
    mischief(scene.inside("ulimit -n 256"), "required", &[nest]).finish().exits(0);
    scene.assert_no_temporary_folder();
}

#[test]
fn a_full_output_disk_is_an_error_whenever_it_fills() {
    let scene = Scene::new();
    let probe_kib = fs::metadata(scene.path("mischief.wasm")).unwrap().len() / 1024;
    // From too small for the probe's copy, through the timeline and the log, to the report.
    for spare_kib in [0, 12, 16, 24, 48, 96, 112] {
        let size = probe_kib + spare_kib;
        let set_up = format!(
            "rm -rf kept; mkdir -p out; mount -t tmpfs -o size={size}k none out
             \"$0\" \"$@\" || code=$?; cp -r out kept; exit $code"
        );
        let settings = ["server=yes | head -c 80000; exec perl serve.pl"];
        let mut command = mischief(scene.inside(&set_up), "required", &settings);
        let ran =
            command.args(["--out", "out"]).finish().exits(125).says("No space left on device");
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
        let stored = scene.list("kept").into_iter().filter(|run| run.join("result.json").exists());
        for result in stored.map(|run| stored_result(&scene, &run)).chain(ran.results()) {
            assert_eq!(result["verdict"], "error");
        }
        scene.assert_no_temporary_folder();
    }
}

#[test]
fn a_target_that_dies_of_a_full_disk_is_not_blamed() {
    let scene = Scene::new();
    let settings = ["tui=echo ready; read go; head -c 2M /dev/zero > file", "act=tui-enter"];
    let small_disk = scene.inside("mount -t tmpfs -o size=1m none tmp");
    let result = mischief(small_disk, "required", &settings).finish().exits(125).result();
    assert!(error_of(&result).contains("is full; make room, or set TMPDIR"), "{result:#}");
}

#[test]
fn a_read_only_output_folder_is_an_error_that_names_the_flag() {
    let scene = Scene::new();
    let read_only = scene.inside("mkdir out; mount -t tmpfs -o ro none out");
    let ran = mischief(read_only, "required", &[]).args(["--out", "out"]).finish().exits(125);
    assert_eq!(ran.says("choose another with --out").says("Read-only file system").stdout, "");
}

#[test]
fn a_result_that_stdout_does_not_take_is_no_pass() {
    let scene = Scene::new();
    let (reader, broken) = io::pipe().unwrap();
    drop(reader);
    // Another test's fork may hold the reading end until it starts its program.
    eventually("the pipe to break", || io::Write::write(&mut &broken, b"\n").err());
    scene.mischief(&[]).stdout(broken).finish().exits(125).says("cannot write to stdout");
    for set_up in ["exec >&-", "exec >/dev/full"] {
        let ran = mischief(scene.inside(set_up), "required", &[]).finish();
        ran.exits(125).says("cannot write to stdout");
    }
    assert_eq!(scene.list(RUNS).len(), 3);
    for run in scene.list(RUNS) {
        assert_eq!(stored_result(&scene, &run)["verdict"], "pass");
    }
}
