//! Real PTYs, with shell scripts as the programs.

use std::fs;
use std::time::Instant;

use serde_json::{Value, json};

use super::*;
use crate::format::timeline::{Event, Outcome};
use crate::rig::monitor::Unmonitored;
use crate::rig::process::{Exit, Unconfined};
use crate::rig::testing::{PASSWORD, TEST_TIMEOUT, TestEnv, assert_invalid};
use crate::screen::Screen;

use regex::Regex;

const BRIEFLY: Duration = Duration::from_millis(50);

fn launch_in(test_env: &TestEnv, name: &str, argv: &[&str]) -> Result<Terminal> {
    let path = std::env::var("PATH").unwrap();
    let env = [("PATH", path.as_str()), ("TERM", "xterm-256color"), ("LANG", "C.UTF-8")];
    let program = Program {
        argv: argv.iter().map(|&word| word.to_owned()).collect(),
        env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        directory: test_env.folder.path().to_owned(),
        fixed_addresses: false,
        sandbox: Arc::new(Unconfined),
    };
    let setup = Setup {
        runs_commands: false,
        may_exit: false,
        name: name.to_owned(),
        columns: 80,
        rows: 10,
        ready: Some(Regex::new("ready").unwrap()),
        sweep: true,
        keyboard: Default::default(),
    };
    Terminal::launch(&test_env.context, Arc::new(Unmonitored), setup, &program)
}

fn launch(script: &str) -> (TestEnv, Terminal) {
    let test_env = TestEnv::new();
    let terminal = launch_in(&test_env, "my tui", &["sh", "-c", script]).unwrap();
    (test_env, terminal)
}

/// Runs a script that prints `ready` at some point, and waits for that.
fn start(script: &str) -> (TestEnv, Terminal) {
    let (test_env, terminal) = launch(script);
    terminal.wait_ready(TEST_TIMEOUT).unwrap();
    (test_env, terminal)
}

/// A program that prints `output`, and then shows every byte that it is sent.
fn echoing(output: &str) -> (TestEnv, Terminal) {
    start(&format!("stty raw -echo; printf '{output}ready'; exec cat -v"))
}

#[track_caller]
fn assert_received(terminal: &Terminal, expected: &str) {
    terminal.type_text("$").unwrap();
    terminal.wait_for_regex(r"\$$", TEST_TIMEOUT).unwrap();
    assert_eq!(terminal.text().replace('\n', ""), format!("ready{expected}$"));
}

fn send_one_of_each(terminal: &Terminal) {
    terminal.type_text("a\r\nb\n").unwrap();
    terminal.press("up").unwrap();
    terminal.paste("c\nd").unwrap();
    terminal.focus(false).unwrap();
}

#[test]
fn input_is_plain_until_the_program_sets_modes() {
    let (_test_env, terminal) = echoing("");
    send_one_of_each(&terminal);
    let no_mouse = Error::Invalid("the program has not enabled the mouse".to_owned());
    assert_eq!(terminal.click(0, 0, "left"), Err(no_mouse));
    assert_received(&terminal, "a^Mb^M^[[Ac^Md");
}

#[test]
fn a_program_that_was_stopped_from_outside_keeps_its_line_settings() {
    let (_test_env, terminal) = start("stty raw -echo; printf ready; exec cat -v");
    terminal.signal("STOP").unwrap();
    terminal.wait_for_suspension(TEST_TIMEOUT).unwrap();
    terminal.foreground().unwrap();
    terminal.press("ctrl+c").unwrap();
    terminal.type_text("x").unwrap();
    terminal.wait_for_text("^Cx", TEST_TIMEOUT).unwrap();
    assert!(!terminal.modes().termios.icanon);
}

#[test]
fn a_relaunched_program_gets_a_blank_terminal_of_the_current_size() {
    let first = r"touch ran; printf '\033[?1h\033[?1049hold and ready'; exec cat";
    let second = "stty size; stty raw -echo; printf ready; exec cat -v";
    let (test_env, terminal) = start(&format!("if [ -e ran ]; then {second}; else {first}; fi"));
    terminal.resize(50, 7).unwrap();
    terminal.signal("STOP").unwrap();

    terminal.relaunch(None).unwrap();
    terminal.wait_ready(TEST_TIMEOUT).unwrap();
    terminal.press("up").unwrap();
    terminal.wait_for_text("A", TEST_TIMEOUT).unwrap();
    assert_eq!(terminal.text().trim_end(), "7 50\nready^[[A");
    assert_eq!(test_env.context.activity.outcome(), None);

    terminal.close();
    assert!(matches!(terminal.relaunch(None), Err(Error::Gone(_))));
}

#[test]
fn input_follows_the_modes_that_the_program_set() {
    let (_test_env, terminal) = echoing(r"\033[?1;1000;1004;1006;2004h\033[>4;1m");
    send_one_of_each(&terminal);
    terminal.click(2, 4, "left").unwrap();
    terminal.scroll(0, 0, -1).unwrap();
    terminal.press("shift+enter").unwrap();
    let text = "a^Mb^M^[OA^[[200~c^Md^[[201~^[[O";
    assert_received(&terminal, &format!("{text}^[[<0;5;3M^[[<0;5;3m^[[<64;1;1M^[[27;2;13~"));
}

#[test]
fn bad_requests_are_refused_and_send_nothing() {
    let (_test_env, terminal) = echoing(r"\033[?1000h");
    for (result, cause) in [
        (terminal.press("entr"), "`enter`"),
        (terminal.click(10, 0, "left"), "off a screen of 10 rows"),
        (terminal.scroll(0, 80, 1), "column 80"),
        (terminal.click(0, 0, "thumb"), "`thumb`"),
        (terminal.resize(0, 10), "from 1 to 1000"),
        (terminal.signal("LOUD"), "`LOUD`"),
        (terminal.paste(&"x".repeat(MAX_UNREAD_INPUT + 1)), "too much input"),
        (terminal.wait_for_regex("(", TEST_TIMEOUT).map(drop), "unclosed group"),
    ] {
        assert_invalid(result, cause);
    }
    assert_received(&terminal, "");
}

#[test]
fn a_query_is_answered() {
    let (_test_env, terminal) = echoing(r"\033[6n");
    assert_received(&terminal, "^[[1;1R");
}

#[test]
fn a_program_that_asks_and_never_reads_does_not_stall_its_output() {
    let script =
        r#"stty raw -echo; yes "$(printf '\033[c')" | head -n 30000; echo ready; exec sleep 600"#;
    let (_test_env, terminal) = start(script);
    assert!(terminal.text().contains("ready"));
}

#[test]
fn input_for_a_stopped_program_waits_for_it_up_to_a_limit() {
    let script = "stty raw -echo; echo ready; head -c 3000000 | wc -c; exec sleep 600";
    let (_test_env, terminal) = start(script);
    terminal.signal("STOP").unwrap();
    let text = "x".repeat(3_000_000);
    terminal.paste(&text).unwrap();
    terminal.signal("CONT").unwrap();
    terminal.wait_for_text("3000000", TEST_TIMEOUT).unwrap();

    terminal.paste(&text).unwrap();
    let Err(Error::Timeout(message)) = terminal.paste(&text) else { panic!("it was all taken") };
    assert!(message.starts_with("waited 5s for my tui to read its input"), "{message}");
}

#[test]
fn a_wait_that_runs_out_blames_the_program_only_once_it_was_ready() {
    let (_test_env, terminal) = launch("stty -echo; echo loading; read go; echo ready; read end");
    terminal.wait_for_text("loading", TEST_TIMEOUT).unwrap();
    assert!(matches!(terminal.wait_ready(BRIEFLY), Err(Error::NotReady(_))));
    assert!(matches!(terminal.wait_for_text("never", BRIEFLY), Err(Error::NotReady(_))));

    terminal.press("enter").unwrap();
    assert_eq!(terminal.wait_for_regex("^r.*y$", TEST_TIMEOUT).unwrap(), "ready");
    let message = "waited 50ms for my tui to show \"never\". Its last screen:\nloading\nready";
    assert_eq!(terminal.wait_for_text("never", BRIEFLY), Err(Error::Timeout(message.to_owned())));
    assert!(matches!(terminal.wait_for_absence("ready", BRIEFLY), Err(Error::Timeout(_))));
    assert!(matches!(terminal.wait_for_exit(BRIEFLY), Err(Error::Timeout(_))));
}

#[test]
fn an_update_that_never_ends_shows_without_further_output() {
    let (_test_env, terminal) =
        start(r"echo ready; read go; printf '\033[?2026h\033[2J'; read end");
    let before = Instant::now();
    terminal.press("enter").unwrap();
    terminal.wait_for_absence("ready", TEST_TIMEOUT).unwrap();
    assert!(before.elapsed() >= crate::screen::UPDATE_LIMIT);
}

#[test]
fn redrawing_the_same_text_is_stillness() {
    let (_test_env, terminal) = start(r"while :; do printf '\rready'; sleep 0.01; done");
    terminal.wait_for_stillness(BRIEFLY * 4, TEST_TIMEOUT).unwrap();
}

#[test]
fn changing_text_is_not_stillness() {
    let (_test_env, terminal) = start("while :; do echo ready $((n += 1)); sleep 0.01; done");
    // Unless changes restart the count, the quiet time is over before the timeout.
    let waited = terminal.wait_for_stillness(Duration::from_secs(3), Duration::from_millis(3100));
    assert!(matches!(waited, Err(Error::Timeout(_))), "{waited:?}");
}

#[test]
fn a_resize_reaches_the_program_and_the_screen() {
    let (_test_env, terminal) =
        start("trap 'stty size' WINCH; echo ready; while :; do sleep 0.05; done");
    terminal.resize(33, 7).unwrap();
    terminal.wait_for_text("7 33", TEST_TIMEOUT).unwrap();
    let frame = terminal.frame();
    assert_eq!((frame.columns, frame.rows.len()), (33, 7));
}

#[test]
fn an_announced_exit_leaves_the_whole_last_screen() {
    let (test_env, terminal) =
        start(r"echo ready; read go; seq 5000; printf '\033]2;bye\007'; exit 3");
    terminal.expect_exit();
    terminal.press("enter").unwrap();
    assert_eq!(terminal.wait_for_exit(TEST_TIMEOUT), Ok(Exit::Code(3)));
    assert_eq!(terminal.wait_for_text("5000", Duration::ZERO), Ok(()));
    assert!(terminal.scrollback().ends_with("4990\n4991"));
    assert_eq!(terminal.state().title, "bye");
    for result in [
        terminal.type_text("x"),
        terminal.resize(9, 9),
        terminal.signal("INT"),
        terminal.wait_for_text("never", TEST_TIMEOUT),
        terminal.wait_for_stillness(BRIEFLY, TEST_TIMEOUT),
    ] {
        let is_gone = matches!(&result, Err(Error::Gone(why)) if why.contains("with code 3"));
        assert!(is_gone, "{result:?}");
    }
    assert_eq!(test_env.context.activity.outcome(), None);
}

#[test]
fn a_sudden_exit_fails_the_run_and_shows_the_last_screen() {
    let (test_env, terminal) = start(r"echo ready; read go; printf '\033[?2026hboom'; exit 1");
    terminal.press("enter").unwrap();
    assert_eq!(terminal.wait_for_text("never", TEST_TIMEOUT), Err(Error::Halted));
    let Some(Outcome::Fail { check, message }) = test_env.context.activity.outcome() else {
        panic!()
    };
    assert_eq!(check, "tui-exited");
    assert!(message.ends_with("ready\n\nboom"), "{message}");
}

#[test]
fn an_exit_before_it_was_ready_is_an_error() {
    let (test_env, terminal) = launch("echo no config");
    assert_eq!(terminal.wait_ready(TEST_TIMEOUT), Err(Error::Halted));
    let outcome = test_env.context.activity.outcome();
    assert!(matches!(outcome, Some(Outcome::Error { message }) if message.ends_with("no config")));
}

#[test]
fn a_missing_program_is_named() {
    let test_env = TestEnv::new();
    let launched = launch_in(&test_env, "tui", &["/no/such"]);
    assert!(matches!(launched, Err(Error::NotReady(why)) if why.contains("/no/such")));
}

#[test]
fn closing_or_dropping_kills_the_program_and_submits_nothing() {
    let ends: [fn(Terminal); 2] = [drop, |terminal| {
        terminal.close();
        assert!(terminal.is_closed() && terminal.text().contains("half"));
        assert!(matches!(terminal.press("enter"), Err(Error::Gone(_))));
    }];
    for end in ends {
        let (test_env, terminal) = start("trap '' HUP; echo ready; read line; touch submitted");
        terminal.type_text("half").unwrap();
        terminal.wait_for_text("half", TEST_TIMEOUT).unwrap();
        let process = terminal.process();
        end(terminal);
        let exit = test_env.context.wait_for("the exit", TEST_TIMEOUT, || process.exit());
        assert_eq!((exit, test_env.context.activity.outcome()), (Ok(Exit::Signal(9)), None));
        assert!(!test_env.folder.path().join("submitted").exists());
    }
}

/// Records a session with a split character, a resize, a mark and the password in it.
fn record() -> (TestEnv, Terminal) {
    let script = r"stty -echo; printf 'ready \342\224'; read secret; printf '\200 %s done' $secret; read end";
    let (test_env, terminal) = start(script);
    terminal.resize(60, 8).unwrap();
    terminal.mark("half way");
    terminal.type_text(&format!("{PASSWORD}\n")).unwrap();
    terminal.wait_for_text("done", TEST_TIMEOUT).unwrap();
    terminal.close();
    (test_env, terminal)
}

/// The header and the events.
fn read_recording(test_env: &TestEnv) -> (Value, Vec<(f64, char, String)>) {
    let cast = fs::read_to_string(test_env.folder.path().join("my-tui.cast")).unwrap();
    let (header, events) = cast.split_once('\n').unwrap();
    let events = events.lines().map(|line| serde_json::from_str(line).unwrap());
    (serde_json::from_str(header).unwrap(), events.collect())
}

#[test]
fn the_recording_replays_to_the_same_screen_without_the_password() {
    let (test_env, terminal) = record();
    let (header, events) = read_recording(&test_env);
    let expected =
        json!({"version": 2, "width": 80, "height": 10, "env": {"TERM": "xterm-256color"}});
    assert_eq!(header, expected);
    assert!(events.is_sorted_by_key(|event| event.0));
    let (output, others): (Vec<_>, Vec<_>) = events.iter().partition(|event| event.1 == 'o');
    let others: Vec<_> = others.iter().map(|(_, code, data)| (*code, data.as_str())).collect();
    assert_eq!(others, [('r', "60x8"), ('m', "half way")]);
    let mut screen = Screen::new(60, 8);
    for (at, _, data) in output {
        screen.feed(data.as_bytes(), Duration::from_secs_f64(*at));
    }
    assert_eq!(terminal.text().trim_end(), format!("ready ─ {PASSWORD} done"));
    assert_eq!(screen.text(), terminal.text().replace(PASSWORD, &"*".repeat(PASSWORD.len())));
}

#[test]
fn a_flood_reaches_the_screen_and_the_recording_whole() {
    let (test_env, terminal) = start("stty -echo; printf ready; read go; exec cat flood");
    let flood: String = (0..200_000).map(|n| format!("\r{n}")).collect();
    fs::write(test_env.folder.path().join("flood"), &flood).unwrap();
    terminal.expect_exit();
    terminal.press("enter").unwrap();
    terminal.wait_for_exit(TEST_TIMEOUT).unwrap();
    assert_eq!(terminal.text().trim_end(), "199999");
    let recorded: String = read_recording(&test_env).1.into_iter().map(|event| event.2).collect();
    assert!(recorded == format!("ready{flood}"), "{} bytes were recorded", recorded.len());
}

#[test]
fn the_timeline_has_the_launch_and_the_input() {
    let (test_env, _) = record();
    let events = test_env.events();
    let (tui, recording) = ("my tui".to_owned(), "my-tui.cast".to_owned());
    assert!(events.contains(&Event::Launch { tui, recording, sweep: true }));
    let expected = ["my tui: resize to 60x8", r#"my tui: type "***************\n""#];
    assert_eq!(test_env.notes(Lane::Input), expected);
}

#[test]
fn asciinema_plays_the_recording() {
    let asciinema = which::which("asciinema").expect("install asciinema: apt install asciinema");
    let (test_env, _) = record();
    let script = r#"read go; HOME=$PWD "$0" play --speed 100 my-tui.cast"#;
    let argv = ["sh", "-c", script, asciinema.to_str().unwrap()];
    let player = launch_in(&test_env, "player", &argv).unwrap();
    player.expect_exit();
    player.press("enter").unwrap();
    assert_eq!(player.wait_for_exit(TEST_TIMEOUT), Ok(Exit::Code(0)), "{}", player.text());
    assert_eq!(player.text().trim(), "ready ─ *************** done");
}
