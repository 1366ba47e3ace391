//! The general checks of a program's manners, each on a planted bug and on its well-behaved twin.

use std::thread;

use serde_json::{Value, json};

use crate::support::{Finished, Workdir, fixture, source};

/// A working folder with `fixtures/manners.c` built.
fn workdir() -> Workdir {
    let workdir = Workdir::new();
    workdir.compile("manners");
    workdir
}

/// `terminal_manners` on that program with a bug. `more` is a line for the target file.
fn manners(workdir: &Workdir, bug: &str, act: &str, more: &str) -> Finished {
    let file = format!("{bug}-{act}.toml");
    let tui = format!(
        "tui = {{ command = ['{{bin}}', '{bug}'], ready = 'ready', exit = ['q'], keyboard = 'kitty' }}"
    );
    workdir
        .write(&file, format!("version = 2\nname = 'app'\nbinary.name = './app'\n{tui}\n{more}"));
    workdir.run("terminal_manners", &["--target", &file, "--set", &format!("act={act}")])
}

#[track_caller]
fn signature(ran: Finished) -> String {
    ran.exits(1).result()["failure"]["signature"].as_str().unwrap().to_owned()
}

#[test]
fn the_twin_passes_although_it_faults_on_purpose_and_exits_with_one() {
    let result = manners(&workdir(), "none", "all", "").exits(0).result();
    let facts = ["suspendsOnCtrlZ", "suspendsOnTstp", "exitsOnTerm"];
    assert_eq!(facts.map(|fact| result["facts"][fact].as_bool()), [Some(true); 3]);
    assert!(!result["warnings"].to_string().contains("it exited"), "{result:#}");
}

#[test]
fn each_planted_bug_fails_its_check_and_is_named() {
    let workdir = &workdir();
    // Most of these are a check's own patience, so they pass that time side by side.
    thread::scope(|scope| {
        for (bug, act, expected) in [
            ("mouse-stays-on", "exit", "terminal-restored: ended, it leaves mouse on"),
            (
                "echo-stays-off",
                "term",
                "terminal-restored: ended by SIGTERM, it leaves icanon off, echo off",
            ),
            (
                "suspends-untidily",
                "ctrl-z",
                "terminal-restored: suspended, it leaves alternate_screen on, mouse on, keyboard_flags 1, icanon off, echo off",
            ),
            (
                "stays-in-line-mode",
                "ctrl-z",
                "terminal-restored: suspended and resumed, it stays in line mode",
            ),
            ("orphan-in-its-group", "term", "no-orphans: ended by SIGTERM, it leaves sleep"),
            ("orphan", "exit", "no-orphans: ended, it leaves sleep"),
            ("orphan", "hang-up", "no-orphans: ended by SIGHUP, it leaves sleep"),
            ("outlives-hang-up", "hang-up", "no-orphans: it outlives its terminal"),
            (
                "spins-after-hang-up",
                "hang-up",
                "stays-responsive: it burns a core after its terminal was closed",
            ),
            (
                "faults-after-hang-up",
                "hang-up",
                "no-crash: SIGSEGV in draw_row after its terminal was closed",
            ),
            ("deaf-after-resume", "tstp", "stays-responsive: it does not read its input"),
        ] {
            scope.spawn(move || assert_eq!(signature(manners(workdir, bug, act, "")), expected));
        }
    });
}

#[test]
fn a_spin_names_the_function_that_loops_and_not_the_calls_that_it_makes() {
    let result = manners(&workdir(), "spins-after-hang-up", "hang-up", "").exits(1).result();
    let message = result["failure"]["message"].as_str().unwrap();
    assert!(
        message.contains("It stays in `main` of app") && message.contains("\n> main"),
        "{message}"
    );
}

#[test]
fn a_program_may_tidy_up_after_its_wrapper_has_gone() {
    let workdir = workdir();
    let tui = "tui = { command = ['sh', '-c', '{bin}; true'], ready = 'ready', exit = ['q'] }";
    workdir
        .write("wrapped.toml", format!("version = 2\nname = 'app'\nbinary.name = './app'\n{tui}"));
    workdir.run("terminal_manners", &["--target", "wrapped.toml"]).exits(0);
}

#[test]
fn line_settings_that_a_shell_mends_are_only_a_warning() {
    let result = manners(&workdir(), "echo-stays-off", "ctrl-z", "").exits(0).result();
    assert!(result["warnings"].to_string().contains("icanon off, echo off"), "{result:#}");
}

#[test]
fn a_failures_first_line_is_a_short_sentence() {
    let result = manners(&workdir(), "suspends-untidily", "ctrl-z", "").exits(1).result();
    let title = result["failure"]["message"].as_str().unwrap().lines().next();
    assert_eq!(title, Some("tui-1 does not restore the terminal when it is suspended"));
}

#[test]
fn a_declared_daemon_is_no_orphan() {
    manners(&workdir(), "orphan", "exit", "daemons = ['^sleep 1000$']").exits(0);
}

#[test]
fn a_command_line_may_leave_only_what_has_left_its_session() {
    let workdir = Workdir::new();
    let leaves = |command: &str| {
        let script = format!(
            "trap '' HUP; {command} & until [ -e up ]; do sleep 0.01; done; echo ready; read _"
        );
        let enter = r#"{"action": "press", "arguments": {"key": "enter"}}"#;
        workdir.write(
            "enter.json",
            format!(r#"{{"version": 2, "probe": "explore", "seed": 1, "steps": [{enter}]}}"#),
        );
        workdir.run("explore", &["--trace", "enter.json", "--", "sh", "-c", &script])
    };
    let lingers = "sh -c ': > up; exec sleep 1000'";
    leaves(&format!("setsid {lingers}")).exits(0);
    assert!(signature(leaves(lingers)).starts_with("no-orphans: ended, it leaves"));
}

#[test]
fn a_corrupt_heap_is_not_known_by_the_place_that_noticed_it() {
    let ran = manners(&workdir(), "frees-twice", "shrink", "");
    assert_eq!(signature(ran), "no-crash: SIGABRT over a corrupt heap");
}

#[test]
fn a_crash_is_seen_behind_a_handler_or_in_a_child_and_is_known_by_its_place() {
    let workdir = workdir();
    for (bug, cause) in [
        ("faults-on-one-row", "SIGSEGV in draw_row"),
        ("faults-on-one-column", "SIGSEGV in draw_column"),
        ("child-aborts", "SIGABRT in on_resize"),
    ] {
        assert_eq!(signature(manners(&workdir, bug, "shrink", "")), format!("no-crash: {cause}"));
    }
}

/// A script that the probe starts, acts on, and waits for.
fn script(script: &str, act: &str, flags: &[&str]) -> Value {
    let calls = format!(
        r#"calls=[["terminal.launch", {}], ["terminal.wait-ready"], ["terminal.expect-exit"], {act},
            ["terminal.wait-for-exit"], ["choices.next-step"], ["choices.next-step"]]"#,
        Value::from(script)
    );
    let target = source("fixtures/mischief/target.toml");
    Workdir::new()
        .run(&fixture("parity"), &[&["--target", &target, "--set", &calls], flags].concat())
        .result()
}

const ENTER: &str = r#"["terminal.press", "enter"]"#;

#[test]
fn an_uncaught_exception_is_a_crash_and_a_signal_from_the_probe_is_not() {
    let node = std::fs::canonicalize(which::which("node").unwrap()).unwrap().display().to_string();
    let flags = ["--check", "no-crash", "--expose", &node];
    let throws =
        format!("echo ready; read _; {node} -e 'function draw() {{ null.x }}; draw()'; true");
    let result = script(&throws, ENTER, &flags);
    let signature = result["failure"]["signature"].to_string();
    assert!(signature.contains("no-crash: TypeError in draw"), "{result:#}");

    for handler in ["", "trap 'trap - SEGV; kill -SEGV $$' SEGV;"] {
        let result =
            script(&format!("{handler} echo ready; cat"), r#"["terminal.signal", "SEGV"]"#, &flags);
        assert_eq!(result["verdict"], "pass", "{result:#}");
    }
}

#[test]
fn an_endless_loop_has_one_signature_although_it_also_leaves_input_unread() {
    let loops = "stty -icanon -echo; echo ready; while :; do :; done";
    let failure = &script(loops, ENTER, &["--check", "stays-responsive"])["failure"];
    assert_eq!(failure["signature"], "stays-responsive: it burns a core while nothing happens");
    assert_eq!(failure["timed_out"], true);
}

/// The result of a script that prints this, and exits at Enter.
fn after_printing(output: &str) -> Value {
    let prints = format!("printf '{}'; echo ready; read _", output.replace('^', r"\033"));
    script(&prints, ENTER, &["--check", "terminal-restored"])
}

#[test]
fn whatever_would_trouble_the_shell_must_be_undone() {
    for (sets, undoes, left) in [
        ("^[?2031h", "^[?2031l", "color_scheme_reports on"),
        ("^[?2048s^[?2048h", "^[?2048r", "resize_reports on"),
        ("^[?1016h", "^c", "pixel_mouse on"),
        ("^=", "^[!p", "application_keypad on"),
        ("^[6 q", "^[0 q", "cursor_shape changed"),
        ("^[31m", "^[m", "text_style changed"),
        ("^7^[8m", "^8", "concealed_text on"),
        (r"^]11;#fff\007", r"^]111\007", "background_color changed"),
    ] {
        let signature = &after_printing(sets)["failure"]["signature"];
        assert_eq!(*signature, format!("terminal-restored: ended, it leaves {left}"));
        assert_eq!(after_printing(&[sets, undoes].concat())["verdict"], "pass", "{left}");
    }
}

#[test]
fn a_filter_is_not_blamed_for_the_keys_that_it_prints_again() {
    let workdir = Workdir::new();
    let steps =
        ["alt+=", "enter", "ctrl+d"].map(|it| json!({"action": "press", "arguments": {"key": it}}));
    workdir.write(
        "trace.json",
        json!({"version": 1, "probe": "explore", "seed": 1, "steps": steps}).to_string(),
    );
    workdir.run("explore", &["--trace", "trace.json", "--", "cat"]).exits(0);
    let raw = "import os, termios, tty
found = termios.tcgetattr(0); tty.setraw(0); print('ready', flush=True)
while (key := os.read(0, 1)) != b'\\4': os.write(1, key)
termios.tcsetattr(0, 0, found)";
    let flags = ["--trace", "trace.json", "--", "python3", "-c", raw];
    workdir.run("explore", &flags).exits(1).says("application_keypad on");
}

#[test]
fn a_long_first_input_that_is_read_in_parts_is_no_hang() {
    let workdir = Workdir::new();
    let steps = [json!({"action": "type", "arguments": {"text": "a".repeat(2500)}})];
    workdir.write(
        "trace.json",
        json!({"version": 1, "probe": "explore", "seed": 1, "steps": steps}).to_string(),
    );
    let run = |after_a_read: &str| {
        let program = format!(
            "import os, select, time, tty
tty.setraw(0); edges = select.epoll(); edges.register(0, select.EPOLLIN | select.EPOLLET)
print('ready', flush=True)
while edges.poll() and os.read(0, 1024): {after_a_read}"
        );
        let target = format!(
            "version = 4\nname = 'parts'\n[binary]\nname = 'python3'\n\
             [tui]\ncommand = ['{{bin}}', '-c', {program:?}]\nready = 'ready'"
        );
        workdir.write("parts.toml", target);
        workdir.run("explore", &["--trace", "trace.json", "--target", "parts.toml"])
    };
    run("pass").exits(0);
    run("time.sleep(1000)").exits(1).says("stops reading its input");
}

#[test]
fn what_comes_with_a_mode_that_is_left_on_is_listed_but_is_no_other_bug() {
    let failure = &after_printing("^[?1000;1006h^[1m")["failure"];
    assert_eq!(failure["signature"], "terminal-restored: ended, it leaves mouse on");
    let message = failure["message"].as_str().unwrap();
    assert!(message.contains("mouse on, sgr_mouse on, text_style changed"), "{message}");
}

#[test]
fn a_check_fails_only_a_run_that_asks_for_it() {
    let rude = "stty -echo; echo ready; read _";
    assert_eq!(script(rude, ENTER, &[])["verdict"], "pass");
    assert_eq!(script(rude, ENTER, &["--check", "no-orphans"])["verdict"], "pass");
    assert_eq!(script(rude, ENTER, &["--check", "all"])["failure"]["check"], "terminal-restored");
    assert_eq!(
        script(rude, r#"["terminal.signal", "KILL"]"#, &["--check", "all"])["verdict"],
        "pass"
    );
}

#[test]
fn line_settings_that_were_saved_after_a_freeze_are_only_a_warning() {
    let freeze =
        r#"["terminal.signal", "STOP"], ["terminal.wait-for-suspension"], ["terminal.foreground"]"#;
    let result = script(
        "stty -echo; echo ready; read _",
        &format!("{freeze}, {ENTER}"),
        &["--check", "all"],
    );
    assert_eq!(result["verdict"], "pass", "{result:#}");
    assert!(result["warnings"].to_string().contains("echo off"), "{result:#}");
}
