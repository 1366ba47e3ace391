//! The table of failures in `docs/limits.md`. Its rows about binaries and the cache are in
//! `releases`, and `scripts/soak/kills.py` measures the times.

use std::path::Path;
use std::{fs, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::harness::{
    Finish, Harness, PROBEHOST, RUNS, SERVE, descendants, error_of, eventually, mischief,
    wait_for_end,
};
use crate::support::{Finished, folder};

/// A TUI that ignores polite signals, and leaves a daemon in a session of its own.
const STUBBORN: &str = "tui=trap '' HUP INT TERM; (setsid sleep 600 &); echo ready; sleep 600";

fn stored_result(harness: &Harness, run: &Path) -> Value {
    serde_json::from_str(&harness.read(run.join("result.json"))).unwrap()
}

#[track_caller]
fn assert_errs_with_evidence(act: &str, flags: &[&str], words: &[&str]) {
    let harness = Harness::new();
    let act = format!("act={act}");
    let result = harness.mischief(&[&act]).args(flags).finish().exits(125).result();
    let message = error_of(&result);
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} in {message}");
    assert_eq!(result["facts"], json!({"began": true}));
    assert_eq!(stored_result(&harness, &folder(&result)), result);
    assert!(harness.read(folder(&result).join("report.html")).contains("the act begins"));
    harness.assert_no_temporary_folder();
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
        let result = Harness::new().mischief(&[&script]).finish().exits(125).result();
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
        let ran = Harness::new().mischief(settings).finish().exits(1).says(status);
        let failure = &ran.result()["failure"];
        assert_eq!(failure["check"], check);
        assert!(failure["message"].as_str().unwrap().contains("last words"), "{failure}");
    }
}

#[test]
fn an_unusable_probe_file_is_refused_in_one_sentence() {
    let harness = Harness::new();
    let whole = fs::read(harness.path("mischief.wasm")).unwrap();
    let mut newer = whole.clone();
    for at in memchr::memmem::find_iter(&whole, b"probehost:probe/report@1.3.0") {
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
        contents.map(|contents| harness.write("bad.wasm", contents));
        let Finished { stdout, stderr, .. } = harness.run("bad.wasm", &[]).exits(2);
        assert!(stderr.starts_with(&format!("error: bad.wasm {sentence}")), "{stderr}");
        assert_eq!((stderr.lines().count(), &*stdout), (1, ""), "{stderr}");
    }
    assert!(harness.list(RUNS).is_empty());
}

#[test]
fn a_typo_in_a_target_or_a_trace_is_shown_with_file_line_and_key() {
    let harness = Harness::new();
    harness.write("typo.json", "{\"version\": 1,\n\"probe\": \"mischief\",\n\"sede\": 1}");
    let ran = harness.mischief(&[]).args(["--trace", "typo.json"]).finish();
    ran.exits(2).says("typo.json").says("line 3").says("`sede`");
    harness.write("shell.toml", "version = 1\nname = 'a'\n[tui]\ncomand = ['sh']\n");
    harness.mischief(&[]).finish().exits(2).says("shell.toml").says("line 4").says("`comand`");
}

#[test]
fn crlf_a_bom_and_spaces_or_accents_in_paths_just_work() {
    let harness = Harness::new();
    let as_notepad = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    harness.write("mon été/la cible.toml", as_notepad(&harness.read("shell.toml")));
    let trace = json!({"version": 1, "probe": "mischief", "seed": 7});
    harness.write("mon été/la trace.json", as_notepad(&format!("{trace:#}")));
    fs::rename(harness.path("mischief.wasm"), harness.path("mon été/la sonde.wasm")).unwrap();
    let mut command = harness.program(PROBEHOST);
    command.args(["run", "mon été/la sonde.wasm", "--target", "mon été/la cible.toml", "--json"]);
    command.args(["--trace", "mon été/la trace.json", "--out", "mon été/les essais"]);
    command.args(["--expose", "mon été", "--isolation", "required", "--set", SERVE]);
    let result = command.env("TMPDIR", harness.path("mon été")).finish().exits(0).result();
    assert_eq!(stored_result(&harness, &folder(&result))["seed"], 7);
}

#[test]
fn ctrl_c_and_term_exit_130_and_keep_the_evidence() {
    for (signal, act) in
        [(Signal::SIGINT, "act=spin"), (Signal::SIGTERM, "act=wait"), (Signal::SIGINT, "act=sleep")]
    {
        let harness = Harness::new();
        let (running, run) = harness.begin(&mut harness.mischief(&[SERVE, STUBBORN, act]));
        let processes = descendants(running.id());
        running.signal(signal);
        running.finish().exits(130);
        assert_eq!(error_of(&stored_result(&harness, &run)), "the run was interrupted");
        assert!(harness.read(run.join("tui-1.cast")).contains("ready"));
        wait_for_end(&processes);
        harness.assert_no_temporary_folder();
    }
}

#[test]
fn under_nohup_a_hang_up_is_still_ignored() {
    let harness = Harness::new();
    let mut nohup = harness.program("nohup");
    nohup.arg(PROBEHOST);
    let mut command = mischief(nohup, "required", &["act=wait"]);
    let (running, _) = harness.begin(command.args(["--timeout", "2s"]));
    running.signal(Signal::SIGHUP);
    running.finish().exits(125).says("time limit");
}

#[test]
fn kill_9_leaves_no_process_and_a_folder_that_report_renders() {
    for isolation in ["required", "off"] {
        let harness = Harness::new();
        let mut command =
            mischief(harness.program(PROBEHOST), isolation, &[SERVE, STUBBORN, "act=spin"]);
        let (running, run) = harness.begin(&mut command);
        let processes = descendants(running.id());
        assert!(processes.len() >= 6, "{processes:?}");
        running.signal(Signal::SIGKILL);
        wait_for_end(&processes);
        harness.assert_no_temporary_folder();

        harness.probehost(&["report", RUNS]).exits(0).says("1 in error");
        assert!(error_of(&stored_result(&harness, &run)).contains("killed"));
        assert!(harness.read(run.join("report.html")).contains("the act begins"));
        harness.mischief(&[SERVE]).finish().exits(0);
    }
}

#[test]
fn a_kill_of_the_worker_is_an_error_and_leaves_nothing() {
    let harness = Harness::new();
    let (running, _) = harness.begin(&mut harness.mischief(&[SERVE, STUBBORN, "act=wait"]));
    // The launcher, init and the worker come first.
    let processes = descendants(running.id());
    kill(Pid::from_raw(processes[2] as i32), Signal::SIGKILL).unwrap();
    running.finish().exits(125).says("died without a verdict");
    wait_for_end(&processes);
    harness.assert_no_temporary_folder();
}

#[test]
fn locked_and_endlessly_nested_folders_are_removed_after_the_run() {
    let harness = Harness::new();
    let nest = "tui=perl -e 'for (1..3000) { mkdir q(down); chdir q(down) or die }' && \
        chmod 0 down && echo ready; cat";
    mischief(harness.inside("ulimit -n 256"), "required", &[nest]).finish().exits(0);
    harness.assert_no_temporary_folder();
}

#[test]
fn a_full_output_disk_is_an_error_whenever_it_fills() {
    let harness = Harness::new();
    let probe_kib = fs::metadata(harness.path("mischief.wasm")).unwrap().len() / 1024;
    // From too small for the probe's copy, through the timeline and the log, to the report.
    for spare_kib in [0, 12, 16, 24, 48, 96, 112] {
        let size = probe_kib + spare_kib;
        let set_up = format!(
            "rm -rf kept; mkdir -p out; mount -t tmpfs -o size={size}k none out
             \"$0\" \"$@\" || code=$?; cp -r out kept; exit $code"
        );
        let settings = ["server=yes | head -c 80000; exec perl serve.pl"];
        let mut command = mischief(harness.inside(&set_up), "required", &settings);
        let ran =
            command.args(["--out", "out"]).finish().exits(125).says("No space left on device");
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
        let stored =
            harness.list("kept").into_iter().filter(|run| run.join("result.json").exists());
        for result in stored.map(|run| stored_result(&harness, &run)).chain(ran.results()) {
            assert_eq!(result["verdict"], "error");
        }
        harness.assert_no_temporary_folder();
    }
}

#[test]
fn a_target_that_dies_of_a_full_disk_is_not_blamed() {
    let harness = Harness::new();
    let settings = ["tui=echo ready; read go; head -c 2M /dev/zero > file", "act=tui-enter"];
    let small_disk = harness.inside("mount -t tmpfs -o size=1m none tmp");
    let result = mischief(small_disk, "required", &settings).finish().exits(125).result();
    assert!(error_of(&result).contains("is full; make room, or set TMPDIR"), "{result:#}");
}

#[test]
fn a_read_only_output_folder_is_an_error_that_names_the_flag() {
    let harness = Harness::new();
    let read_only = harness.inside("mkdir out; mount -t tmpfs -o ro none out");
    let ran = mischief(read_only, "required", &[]).args(["--out", "out"]).finish().exits(125);
    assert_eq!(ran.says("choose another with --out").says("Read-only file system").stdout, "");
}

#[test]
fn a_result_that_stdout_does_not_take_is_no_pass() {
    let harness = Harness::new();
    let (reader, broken) = io::pipe().unwrap();
    drop(reader);
    // Another test's fork may hold the reading end until it starts its program.
    eventually("the pipe to break", || io::Write::write(&mut &broken, b"\n").err());
    harness.mischief(&[]).stdout(broken).finish().exits(125).says("cannot write to stdout");
    for set_up in ["exec >&-", "exec >/dev/full"] {
        let ran = mischief(harness.inside(set_up), "required", &[]).finish();
        ran.exits(125).says("cannot write to stdout");
    }
    assert_eq!(harness.list(RUNS).len(), 3);
    for run in harness.list(RUNS) {
        assert_eq!(stored_result(&harness, &run)["verdict"], "pass");
    }
}
