//! The disk link: what each fault does to a call, and what a sweep of the disk makes of a program.

use std::process::Command;

use serde_json::{Value, json};

use crate::agent_history::session_agent;
use crate::harness::{Finish, Harness, PROBEHOST};
use crate::support::{Workdir, folder, source};

const NOTES: &str = "one two three four\none two three four\n";
const DISK_FILLS: &str = "the disk fills, and something else keeps it full, while it writes";

fn fault(call: &str, path: &str, action: &str, occurrence: u32) -> Value {
    json!({"link": "disk", "call": call, "path": path, "action": action, "occurrence": occurrence})
}

/// A planted fault ends with its step, which can be over before a script is.
fn lasting_full_disk(file: &str) -> Value {
    let path = format!("project/{file}");
    json!({"action": "disk", "arguments": {"how": "disk-full", "call": "write", "path": path}})
}

/// Replays a live run of a shell script, until that prints `done`. `fault` is planted or, if it is a
/// step, taken first. The project has `notes.txt` and these `files`. Gives the result and the last screen.
fn replay(workdir: &Workdir, files: &[&str], script: &str, fault: Value) -> (Value, String) {
    workdir.write("notes.txt", NOTES);
    let awaited = if fault["action"] == "kill" { "begun" } else { "done" };
    let wait =
        json!({"action": "wait", "arguments": {"seconds": 60, "how": "shows", "text": awaited}});
    let enter = json!({"action": "press", "arguments": {"key": "enter"}});
    let (faults, steps) = match fault["action"] == "disk" {
        true => (json!([]), json!([fault, enter, wait])),
        false => (json!([fault]), json!([enter, wait])),
    };
    let trace = json!({"version": 3, "probe": "live", "seed": 1, "faults": faults, "steps": steps,
        "parameters": {"disk": true}});
    workdir.write("trace.json", trace.to_string());
    let script = format!("echo begun; read _; {script}; echo done; read _");
    let mut flags = vec!["--trace", "trace.json", "--file", "notes.txt"];
    flags.extend(files.iter().flat_map(|file| ["--file", file]));
    flags.extend(["--", "bash", "-c", &script]);
    let result = workdir.run("live", &flags).result();
    let screen = workdir.read(folder(&result).join("tui-1.txt"));
    (result, screen)
}

fn with_nth_fault(script: &str, fault: Value) -> (Value, String) {
    let (result, screen) = replay(&Workdir::new(), &[], script, fault);
    assert_eq!(result["faults"][0]["fired"], true, "{script}: {result:#}");
    (result, screen)
}

fn with_fault(script: &str, call: &str, path: &str, action: &str) -> (Value, String) {
    with_nth_fault(script, fault(call, path, action, 1))
}

/// Whether `notes.txt` survives a fault on a write to this file of the project.
#[track_caller]
fn survives(script: &str, file: &str, action: &str, occurrence: u32) -> bool {
    let fault = fault("write", &format!("project/{file}"), action, occurrence);
    let (result, _) = with_nth_fault(script, fault);
    let is_lost = result["failure"]["check"] == "file-survives";
    assert!(is_lost || result["verdict"] == "pass", "{script}: {result:#}");
    !is_lost
}

fn perl(code: &str) -> String {
    format!("perl -e '{code}'")
}

#[test]
fn a_full_disk_gives_a_write_half_of_its_new_blocks_and_later_ones_none() {
    let append = perl(r#"open F, ">>notes.txt"; print syswrite(F, "x" x 20000), "\n""#);
    let script = format!("{append}; echo more >> notes.txt; echo more > other.txt");
    let (_, screen) = replay(&Workdir::new(), &[], &script, lasting_full_disk("notes.txt"));
    assert!(survives(&append, "notes.txt", "disk-full", 1), "an append loses nothing");
    assert!(screen.contains(&format!("\n{}\n", 3 * 4096 - NOTES.len())), "{screen}");
    assert_eq!(screen.matches("No space left on device").count(), 2, "{screen}");
}

#[test]
fn a_full_disk_answers_as_a_real_one_that_something_keeps_full() {
    let workdir = Workdir::new();
    workdir.write("calls.py", workdir.read(source("fixtures/full_disk.py")));
    let on_tmpfs = "mkdir real; mount -t tmpfs -o size=8m none real; cd real; python3 ../calls.py";
    let real = Command::new("unshare")
        .args(["--map-root-user", "--mount", "sh", "-ec", on_tmpfs])
        .current_dir(workdir.path(""))
        .finish()
        .exits(0);
    for kind in ["write", "pwritev", "append", "copy", "sendfile", "splice", "reserve"] {
        let results = real.stdout.lines().filter_map(|it| it.strip_prefix(kind)?.strip_prefix(' '));
        let (refused, taken): (Vec<_>, Vec<_>) = results.partition(|it| it.starts_with("ENOSPC"));
        assert!(refused.len() > 5 && taken.len() > 5, "{kind}: {refused:?} {taken:?}");
    }
    workdir.write("real.txt", real.stdout);

    let script = "python3 calls.py 2>&1 | diff real.txt - | head; echo codes ${PIPESTATUS[@]}";
    let fault = lasting_full_disk("filler");
    let (_, screen) = replay(&workdir, &["calls.py", "real.txt"], script, fault);
    assert!(screen.contains("codes 0 0 0"), "{screen}");
}

#[test]
fn a_save_into_reserved_space_survives_a_full_disk() {
    let overwrite = perl(r#"open F, "+<notes.txt"; syswrite(F, "x" x 20000)"#);
    let reserving = format!("fallocate -l 20000 notes.txt && {overwrite}");
    assert!(survives(&reserving, "notes.txt", "disk-full", 1));
    assert!(survives(&reserving, "notes.txt", "disk-full", 2));
    assert!(!survives(&overwrite, "notes.txt", "disk-full", 1));
}

#[test]
fn each_report_of_a_full_disk_says_that_something_keeps_it_full() {
    let workdir = Workdir::new();
    let fault = fault("write", "project/notes.txt", "disk-full", 1);
    let (result, _) = replay(&workdir, &[], "echo new > notes.txt", fault);
    assert!(workdir.read(folder(&result).join("report.html")).contains(DISK_FILLS));

    // A crash has a message of its own.
    let crash = "echo begun; read _; echo new > notes.txt || kill -SEGV $$";
    let flags = ["--trace", "trace.json", "--file", "notes.txt", "--", "bash", "-c", crash];
    let ran =
        workdir.probehost(&[&["run", "live", "--isolation", "required"], &flags[..]].concat());
    ran.exits(1).says("no-crash").says(DISK_FILLS);
}

#[test]
fn a_failed_save_is_not_shown_as_done_if_the_screen_tells_of_trouble() {
    let after_a_save_that_says = |first: &str, message: &str| {
        let workdir = Workdir::new();
        workdir.write("notes.txt", NOTES);
        let trace = json!({"version": 3, "probe": "explore", "seed": 1,
            "faults": [fault("write", "project/draft", "disk-full", 1)],
            "steps": [{"action": "press", "arguments": {"key": "x"}}]});
        workdir.write("trace.json", trace.to_string());
        let save = "{ echo new > draft && mv draft notes.txt; } 2>/dev/null";
        let script = format!("echo {first}; while read -sn1; do {save}; echo \"{message}\"; done");
        let flags = ["--trace", "trace.json", "--file", "notes.txt", "--", "bash", "-c", &script];
        workdir.run("explore", &flags)
    };
    after_a_save_that_says("ready", "Can't save a document").exits(0);
    for first in ["ready", "errors: 0"] {
        after_a_save_that_says(first, "Saved").exits(1).says("failure-is-shown");
    }
}

#[test]
fn a_draft_that_lacks_a_write_does_not_replace_the_file_unnoticed() {
    let draft = "{ echo a; echo b; echo c; } > draft";
    for (replace, sees_an_empty_draft) in [
        ("mv draft notes.txt", true),
        ("mv draft other; mv other notes.txt; sync notes.txt", true),
        ("rm notes.txt; ln draft notes.txt; rm draft", true),
        ("cp draft notes.txt", true),
        ("dd if=draft of=notes.txt; rm draft", false),
    ] {
        let script = format!("{draft}; {replace}");
        for occurrence in 1..=3 {
            assert!(!survives(&script, "draft", "io-error", occurrence), "{script} {occurrence}");
        }
        if sees_an_empty_draft {
            assert!(!survives(&script, "draft", "disk-full", 1), "{script}");
        }
    }
}

#[test]
fn a_step_that_ends_in_mid_save_does_not_hide_the_loss() {
    let workdir = Workdir::new();
    workdir.write("notes.txt", NOTES);
    let enter = json!({"action": "press", "arguments": {"key": "enter"}});
    let wait = |text| json!({"action": "wait", "arguments": {"seconds": 60, "how": "shows", "text": text}});
    let trace = json!({"version": 3, "probe": "live", "seed": 1, "parameters": {"disk": true},
        "faults": [fault("write", "project/draft", "io-error", 2)],
        "steps": [enter, wait("removed"), enter, wait("done")]});
    workdir.write("trace.json", trace.to_string());
    let script = "echo begun; read _; { echo a; echo b; } > draft; rm notes.txt; echo removed; \
        read _; ln draft notes.txt; echo done; read _";
    let flags = ["--trace", "trace.json", "--file", "notes.txt", "--", "bash", "-c", script];
    assert_eq!(workdir.run("live", &flags).exits(1).result()["failure"]["check"], "file-survives");
}

#[test]
fn a_save_that_writes_on_after_a_failed_write_loses_the_file() {
    let at_offsets = "python3 -c \"import os, contextlib
file = os.open('notes.txt', os.O_WRONLY)
for at in range(3):
    with contextlib.suppress(OSError): os.pwrite(file, b'new' * 5, at * 15)\"";
    let with_a_header = perl(
        r#"open F, ">notes.txt"; syswrite(F, $_) for qw(..a b); sysseek(F, 0, 0); syswrite(F, 2)"#,
    );
    for script in ["{ echo a; echo b; echo c; } > notes.txt", at_offsets, &with_a_header] {
        assert!(!survives(script, "notes.txt", "io-error", 2), "{script}");
    }
    assert!(!survives("echo a > notes.txt; echo b >> notes.txt", "notes.txt", "io-error", 1));
}

#[test]
fn a_save_that_makes_up_for_a_failed_write_keeps_the_file() {
    let lines = "echo a && echo b && echo c";
    let retry = perl(r#"open F, ">draft"; for (qw(a b c)) { 1 until syswrite(F, $_) }"#);
    let rewind =
        perl(r#"open F, ">draft"; sysseek(F, 0, 0) until syswrite(F, "a") && syswrite(F, $n++)"#);
    for script in [
        format!("{retry}; mv draft notes.txt"),
        format!("{rewind}; mv draft notes.txt"),
        format!("{{ {lines}; }} > draft || echo z > draft; mv draft notes.txt"),
        format!("{{ {lines}; }} > draft || rm draft; echo z > other; mv other notes.txt"),
        format!("{{ {lines}; }} > draft; echo z > notes.txt"),
        format!("{{ {lines}; }} > draft; : > notes.txt"),
        format!("cp notes.txt kept; {{ {lines}; }} > draft; mv draft notes.txt"),
    ] {
        for occurrence in 1..=2 {
            assert!(survives(&script, "draft", "io-error", occurrence), "{script} {occurrence}");
        }
    }
}

#[test]
fn a_packed_backup_counts_if_it_holds_the_old_content() {
    let zip = "python3 -c \"import sys, zipfile as z
with z.ZipFile(sys.stdout.buffer, 'w', z.ZIP_DEFLATED) as it: it.writestr('a', sys.stdin.read())\"";
    let zlib = "python3 -c 'import sys, zlib; sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read()))'";
    for pack in ["gzip", "bzip2", "xz", "zstd", "base64", zip, zlib] {
        for (read, is_whole) in [("cat", true), ("head -c 30", false)] {
            let script = format!("{read} notes.txt | {pack} > ~/notes.txt.bak; echo a > notes.txt");
            assert_eq!(survives(&script, "notes.txt", "disk-full", 1), is_whole, "{script}");
        }
    }
}

#[test]
fn a_backup_that_cannot_be_read_counts_if_it_is_whole_and_named_after_the_file() {
    let encrypt = perl("srand 1; print chr(ord(getc) ^ rand 256) until eof STDIN");
    let save = |backup| format!("{encrypt} < notes.txt > {backup}; echo a > notes.txt");
    let script = save("notes.txt.enc");
    let (result, _) = with_fault(&script, "write", "project/notes.txt", "io-error");
    assert_eq!(result["verdict"], "pass");
    assert!(result["warnings"].to_string().contains("cannot read project/notes.txt.enc"));
    assert!(!survives(&save("other.enc"), "notes.txt", "io-error", 1));

    let cut =
        format!("{{ {encrypt} < notes.txt; head -c 9000 /dev/zero | {encrypt}; }} > notes.txt.enc");
    assert!(!survives(&format!("{cut}; echo a > notes.txt"), "notes.txt.enc", "disk-full", 2));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_signal_interrupts_only_the_calls_that_would_wait_without_the_link() {
    let workdir = Workdir::new();
    workdir.compile("timer_signals");
    let never = fault("sync", "project/none", "io-error", 1);
    let (_, screen) = replay(&workdir, &["app"], "./app", never);
    assert!(screen.contains("\n0 failed, 2 interrupted"), "{screen}");
}

#[test]
fn a_system_that_refuses_pidfd_getfd_is_named_as_the_cause() {
    let workdir = Workdir::new();
    workdir.compile("no_pidfd_getfd");
    workdir.write("trace.json", json!({"version": 3, "probe": "live", "seed": 1}).to_string());
    let run = |disk| {
        Command::new(workdir.path("app"))
            .args([PROBEHOST, "run", "live", "--trace", "trace.json", "--timeout", "60s"])
            .args(["--isolation", "required", "--set", disk, "--", "sh", "-c", "echo a; read _"])
            .current_dir(workdir.path(""))
            .finish()
    };
    run("disk=true").exits(125).says("needs pidfd_getfd").says("--cap-add SYS_PTRACE");
    run("disk=false").exits(0);
}

#[test]
fn an_io_error_hits_one_call_of_each_kind_in_any_process() {
    for (call, path, command) in [
        ("open", "project/new", "tee new < notes.txt"),
        ("write", "project/new", "cp notes.txt new"),
        ("truncate", "project/notes.txt", "truncate -s 9 notes.txt"),
        ("sync", "project/notes.txt", "sync notes.txt"),
        ("rename", "project/new", "mv notes.txt new"),
        ("link", "project/new", "ln notes.txt new"),
        ("remove", "project/notes.txt", "rm notes.txt"),
        ("open", "tmp/new", "tee /tmp/new < notes.txt"),
        ("open", "project/new", "tee /proc/self/fd/7/new 7< . < notes.txt"),
    ] {
        let (_, screen) =
            with_fault(&format!("{command}; {command} && echo again"), call, path, "io-error");
        assert_eq!(screen.matches("Input/output error").count(), 1, "{command}: {screen}");
        assert!(screen.contains("again"), "{command}: {screen}");
    }
}

#[test]
fn a_save_in_place_loses_the_file_and_a_backup_or_a_rename_does_not() {
    for (action, words) in [
        ("disk-full", "The disk fills, and something else keeps it full, while"),
        ("kill", "The program is killed just before"),
    ] {
        let (result, _) = with_fault("echo new > notes.txt", "write", "project/notes.txt", action);
        let message = result["failure"]["message"].as_str().unwrap();
        let expected = format!("{words} it writes notes.txt. The file is then empty.");
        assert!(message.starts_with(&expected), "{message}");

        let backup = "cp notes.txt ~/kept; echo new > notes.txt";
        assert_eq!(with_fault(backup, "write", "project/notes.txt", action).0["verdict"], "pass");
        let rename =
            "draft=$(mktemp notes.txt.tmp.XXXXXX); echo new > $draft && mv $draft notes.txt";
        assert_eq!(
            with_fault(rename, "write", "project/notes.txt.tmp*", action).0["verdict"],
            "pass"
        );
    }
}

#[test]
fn io_uring_is_closed_and_a_shared_mapping_is_told() {
    let python = "import ctypes, mmap; c = ctypes.CDLL(None, use_errno=True); c.syscall(425, 1, 0); \
        print('errno', ctypes.get_errno()); file = open('notes.txt', 'r+b'); mmap.mmap(file.fileno(), 0)";
    let (result, screen) = with_fault(
        &format!("python3 -c \"{python}\"; sync notes.txt"),
        "sync",
        "project/notes.txt",
        "io-error",
    );
    assert!(screen.contains("errno 38"), "{screen}");
    assert!(
        result["warnings"].to_string().contains("shared mapping, as to project/notes.txt"),
        "{result:#}"
    );
}

#[test]
fn a_run_that_does_not_use_the_link_has_no_filter_of_ours() {
    let workdir = Workdir::new();
    let filters = |disk: &str| {
        workdir.write("trace.json", json!({"version": 3, "probe": "live", "seed": 1}).to_string());
        let flags = [
            "--trace",
            "trace.json",
            "--set",
            disk,
            "--",
            "sh",
            "-c",
            "grep Seccomp_filters /proc/self/status; read _",
        ];
        let result = workdir.run("live", &flags).exits(0).result();
        let screen = workdir.read(folder(&result).join("tui-1.txt"));
        screen.split_whitespace().nth(1).unwrap().parse::<u32>().unwrap()
    };
    assert_eq!(filters("disk=true"), filters("disk=false") + 1);
}

#[test]
fn redis_loses_no_acknowledged_write_in_a_sweep_of_its_disk() {
    let flags = ["sweep", "redis_restart", "--link", "disk", "--only", "aof.* in write$", "--json"];
    let results = Workdir::new().probehost(&flags).exits(0).results();
    let fired = results.iter().filter(|it| it["faults"][0]["fired"] == true);
    assert!(fired.count() >= 5, "{results:#?}");
}

#[test]
fn a_probe_that_does_not_expect_the_disk_to_fail_blames_nobody() {
    let workdir = Workdir::new();
    let expect = json!({"action": "expect", "arguments": {"seconds": 1, "how": "shows", "text": "saved", "check": "it-saves"}});
    let fault =
        json!({"link": "disk", "call": "write", "path": "project/new", "action": "io-error"});
    workdir.write(
        "trace.json",
        json!({"version": 3, "probe": "live", "seed": 1, "faults": [fault], "steps": [expect]})
            .to_string(),
    );
    let flags = [
        "--trace",
        "trace.json",
        "--",
        "sh",
        "-c",
        "echo a > new && echo saved; echo ready; read _",
    ];
    workdir.run("live", &flags).exits(125).says("never asks for `disk.faults`");
}

#[test]
fn a_live_run_fills_the_disk_until_it_is_healed_and_replays_that() {
    let harness = Harness::new();
    let live = |words: &[&str]| {
        harness
            .program(PROBEHOST)
            .env("PROBEHOST_CACHE", harness.path("cache"))
            .arg("live")
            .args(words)
            .finish()
    };
    live(&["start", "--disk", "--idle", "2m", "--", "bash", "--norc"]).exits(0);
    live(&["fault", "disk-full", "sync", "--link", "disk"]).exits(2).says("cannot happen");
    live(&["fault", "disk-full", "write", "*.txt", "--link", "disk"]).exits(0);
    live(&["type", "echo a > a.txt\n"]).exits(0);
    live(&["expect", "No space left"]).exits(0);
    live(&["fault", "heal", "--link", "disk"]).exits(0);
    live(&["type", "echo b > a.txt\n"]).exits(0);
    live(&["holds", "a.txt", "b\n"]).exits(0);
    live(&["save", "full.wasm"]).exits(0);
    live(&["stop"]).exits(0);
    harness.run("full.wasm", &["--", "bash", "--norc"]).exits(0);
}

#[test]
fn a_target_file_keeps_a_sweep_from_files_that_do_not_matter() {
    let workdir = Workdir::new();
    let target = session_agent(&workdir);
    workdir.write("agent.toml", target + "[disk]\nignore = ['home/session.*']");
    workdir
        .probehost(&["sweep", "agent_disk", "--target", "agent.toml", "--link", "disk"])
        .says("nothing to sweep");
}

#[test]
fn a_resume_that_a_later_fault_stops_is_made_again() {
    let workdir = Workdir::new();
    let takes_a_lock = r#"["sh", "-c", 'echo > ~/lock && exec "$0" "$@"', "{bin}", "--bug="]"#;
    let target = session_agent(&workdir).replace(r#"["{bin}", "--bug="]"#, takes_a_lock);
    let ask = json!({"action": "ask", "arguments": {"answer": "text"}});
    let faults = [("home/session.tmp", 3, "kill"), ("home/lock", 1, "io-error")].map(
        |(path, occurrence, action)| {
            json!({"link": "disk", "phase": "prompt", "call": "write", "path": path,
                   "occurrence": occurrence, "action": action})
        },
    );
    let trace = json!({"version": 4, "probe": "agent_disk", "seed": 1, "steps": [ask, ask],
                       "faults": faults});
    for (bug, path, code) in [("--bug=", "session.tmp", 0), ("--bug=in-place", "session.json", 1)] {
        workdir.write("trace.json", trace.to_string().replace("session.tmp", path));
        workdir.write("agent.toml", target.replace("--bug=", bug));
        workdir.run("agent_disk", &["--target", "agent.toml", "--trace", "trace.json"]).exits(code);
    }
}
