//! `compare`, `inspect`, `export`, `--dev`, `--watch` and the help.

use std::fs;
use std::io::Read;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use crate::support::{Workdir, fixture, folder};
use crate::tally;

#[test]
fn compare_shows_a_binary_beside_a_checkout_named_by_its_commit() {
    let workdir = Workdir::new();
    tally::write_failing_trace(&workdir);
    tally::build(&workdir, "old/tally.sh", "buggy");
    tally::build(&workdir, "my checkout/tally.sh", "fixed");
    let git = |args: &[&str]| {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ];
        let output = Command::new("git")
            .args(identity)
            .args(args)
            .current_dir(workdir.path("my checkout"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "-m", "Fix clear"]);
    let commit = &git(&["rev-parse", "HEAD"])[..12];

    let compare =
        ["compare", &fixture("tally"), "--target", &tally::target(), "--trace", "trace.json"];
    let finished = workdir
        .probehost(&[&compare[..], &["--dev", "my checkout", "--bin", "old/tally.sh"]].concat())
        .exits(0);
    let row = |word: &str| {
        finished.stdout.lines().find(|line| line.starts_with('|') && line.contains(word)).unwrap()
    };
    assert!(
        row(commit).find(commit) < row(commit).find("buggy"),
        "columns follow the command line"
    );
    assert!(row("agrees").find("true").unwrap() < row("agrees").find("false").unwrap());
    let page =
        finished.stderr.lines().find_map(|line| line.strip_prefix("side by side  ")).unwrap();
    assert!(workdir.read(page).contains(commit));

    workdir
        .probehost(&[&compare[..], &["--bin", "old/tally.sh"]].concat())
        .exits(2)
        .says("at least two");
}

#[test]
fn the_password_is_nowhere_in_the_evidence() {
    let workdir = Workdir::new();
    tally::write_failing_trace(&workdir);
    let result = tally::run(&workdir, &["--trace", "trace.json"]).exits(1).result();
    assert_eq!(result["facts"]["banner"], format!("password {}", "*".repeat(32)));
    let password = regex::bytes::Regex::new("Zq[0-9a-f]{8}").unwrap();
    for entry in fs::read_dir(workdir.path(folder(&result))).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_file() {
            assert!(!password.is_match(&fs::read(entry.path()).unwrap()), "{entry:?}");
        }
    }
}

#[test]
fn a_failure_takes_a_screenshot_and_exports_as_a_gif() {
    let workdir = Workdir::new();
    tally::write_failing_trace(&workdir);
    let run = folder(
        &tally::run(&workdir, &["--trace", "trace.json", "--label", "BEFORE"]).exits(1).result(),
    );
    assert!(
        fs::read(workdir.path(run.join("screenshots/01-failure.png")))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
    let export = |file| workdir.probehost(&["export", run.to_str().unwrap(), "-o", file]);
    export("before.gif").exits(0);
    assert!(fs::read(workdir.path("before.gif")).unwrap().starts_with(b"GIF89a"));
    export("before.avi").exits(2).says(".gif or an .mp4");
}

#[test]
fn inspect_describes_a_probe_whose_target_is_not_there() {
    let inspected =
        Workdir::new().probehost(&["inspect", &fixture("tally"), "--json"]).exits(0).result();
    assert_eq!(
        (&inspected["name"], &inspected["target"], &inspected["wit"]),
        (&json!("tally"), &json!("tally"), &json!("1.3.0"))
    );
    assert_eq!(inspected["imports"], json!(["choices", "clock", "report", "terminal"]));
    assert_eq!(inspected["parameters"][1]["default"], false);
}

#[test]
fn a_wrong_setting_gets_the_valid_ones() {
    let workdir = Workdir::new();
    tally::run(&workdir, &["--set", "strikt=true"])
        .exits(2)
        .says("takes coin=TEXT, strict=true|false");
    tally::run(&workdir, &["--set", "strict=7"]).exits(2).says("strict=true|false");
}

#[test]
fn every_command_has_an_example_and_a_completion() {
    let workdir = Workdir::new();
    let help = workdir.probehost(&["--help"]).exits(0).stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let names = listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let commands: Vec<_> = names.filter(|name| *name != "help").collect();
    assert!(commands.contains(&"shrink"), "{commands:?}");
    let completions = workdir.probehost(&["completions", "fish"]).exits(0).stdout;
    let reference = fs::read_to_string(crate::support::source("docs/cli.md")).unwrap();
    let flags = regex::Regex::new(r"--[a-z-]+").unwrap();
    for command in commands {
        let help = workdir.probehost(&[command, "--help"]).exits(0).stdout;
        assert!(
            help.split("Example").nth(1).unwrap().contains(&format!("probehost {command}")),
            "{help}"
        );
        assert!(completions.contains(&format!("-a \"{command}\"")));
        for flag in
            flags.find_iter(&help).map(|flag| flag.as_str()).filter(|flag| *flag != "--help")
        {
            assert!(reference.contains(flag), "docs/cli.md lacks {flag} of {command}");
        }
    }
}

#[test]
fn watch_mirrors_the_tui_and_gives_the_terminal_back_on_an_interrupt() {
    let workdir = Workdir::new();
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_probehost"));
    tally::build(&workdir, "fixed.sh", "fixed");
    command.args([
        "run",
        &fixture("tally"),
        "--target",
        &tally::target(),
        "--bin",
        "fixed.sh",
        "--steps",
        "1000000",
        "--watch",
    ]);
    command.cwd(workdir.path(""));
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);

    let (mut reader, mut buffer) = (pty.master.try_clone_reader().unwrap(), [0; 4096]);
    let (mut terminal, mut mirrored) = (vt100::Parser::default(), false);
    while let Ok(length @ 1..) = reader.read(&mut buffer) {
        terminal.process(&buffer[..length]);
        if !mirrored
            && terminal.screen().alternate_screen()
            && terminal.screen().contents().contains("answer")
        {
            mirrored = true;
            kill(Pid::from_raw(child.process_id().unwrap() as i32), Signal::SIGTERM).unwrap();
        }
    }
    let screen = terminal.screen();
    assert_eq!(child.wait().unwrap().exit_code(), 130, "{}", screen.contents());
    assert!(mirrored && !screen.alternate_screen() && !screen.hide_cursor());
    assert!(screen.contents().contains("interrupted"));
}
