//! The disk link: what each fault does to a call, and what a sweep of the disk makes of a program.

use serde_json::{Value, json};

use crate::harness::{Finish, Harness, PROBEHOST};
use crate::support::{Workdir, folder, source};

/// Replays a live run of a shell script with one planted fault, until the script prints `done`. Gives
/// the result and the last screen.
fn with_fault(script: &str, call: &str, path: &str, action: &str) -> (Value, String) {
    let workdir = Workdir::new();
    workdir.write("notes.txt", "old\n");
    let awaited = if action == "kill" { "begun" } else { "done" };
    let wait =
        json!({"action": "wait", "arguments": {"seconds": 60, "how": "shows", "text": awaited}});
    let enter = json!({"action": "press", "arguments": {"key": "enter"}});
    let fault = json!({"link": "disk", "call": call, "path": path, "action": action});
    let trace = json!({"version": 3, "probe": "live", "seed": 1, "faults": [fault], "steps": [enter, wait]});
    workdir.write("trace.json", trace.to_string());
    let script = format!("echo begun; read _; {script}; echo done; read _");
    let flags = ["--trace", "trace.json", "--file", "notes.txt", "--", "bash", "-c", &script];
    let result = workdir.run("live", &flags).result();
    assert_eq!(result["faults"][0]["fired"], true, "{result:#}");
    let screen = workdir.read(folder(&result).join("tui-1.txt"));
    (result, screen)
}

#[test]
fn a_full_disk_takes_a_part_of_a_write_and_refuses_later_ones() {
    let script = "printf 12345678 >> notes.txt; echo more > other.txt; cat notes.txt other.txt";
    let (result, screen) = with_fault(script, "write", "project/notes.txt", "disk-full");
    assert_eq!(result["verdict"], "pass", "an append loses nothing");
    assert_eq!(screen.matches("No space left on device").count(), 2, "{screen}");
    assert!(screen.contains("old\n1234done"), "{screen}");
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
    for (action, words) in
        [("disk-full", "The disk fills while"), ("kill", "The program is killed just before")]
    {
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
    let agent = source("fixtures/zoo/session_agent/agent.py");
    let target = workdir
        .read(source("fixtures/zoo/session_agent/target.toml"))
        .replace("./agent.py", &agent);
    workdir.write("agent.toml", target + "[disk]\nignore = ['home/session.*']");
    workdir
        .probehost(&["sweep", "agent_disk", "--target", "agent.toml", "--link", "disk"])
        .says("nothing to sweep");
}
