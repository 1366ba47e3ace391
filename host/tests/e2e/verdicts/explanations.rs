//! A failure explains itself.

use super::failure_of;
use crate::harness::{Finish, Harness, error_of};
use crate::support::folder;

#[test]
fn a_failed_wait_shows_the_text_that_came_and_went() {
    // The toast shares its row with the page, whose own text only grows.
    let tui = r"tui=echo ready; printf 'work'; sleep 0.2; printf 'ing   │ The disk is full │'
        sleep 0.2; printf '\rworking\033[K'; cat";
    for act in ["act=judge-wait", "act=judge-eventually"] {
        let result = Harness::new().mischief(&[tui, act, "with=answer", "patience=4"]).finish();
        let result = result.exits(1).result();
        let told = failure_of(&result).split_once("came and went on tui-1 during the wait:");
        assert_eq!(told.map(|(_, text)| text), Some("\n│The disk is full"), "{result:#}");
    }
}

#[test]
fn the_run_folder_has_the_last_screen_and_the_named_logs_until_it_is_cleaned() {
    let harness = Harness::new();
    let tui =
        "tui=mkdir -p ~/logs/old; echo one > ~/logs/old/a.txt; echo two > b.log; echo no > c.txt
        mkfifo pipe.log; ln -s /etc/passwd link.log; echo ready; cat";
    let run = folder(&harness.mischief(&[tui]).finish().exits(0).result());
    assert_eq!(harness.read(run.join("tui-1.txt")), "ready\n");
    assert_eq!(harness.list(run.join("logs")).len(), 2);
    assert_eq!(
        ["01-a.log", "02-b.log"].map(|log| harness.read(run.join("logs").join(log))),
        ["one\n", "two\n"]
    );
    harness.command(["clean"]).env("PROBEHOST_CACHE", harness.path("cache")).finish().exits(0);
    assert!(!harness.path(run).exists());
}

#[test]
fn a_flooding_log_takes_nothing_from_the_recording() {
    let harness = Harness::new();
    let flood = "yes | head -c 2000000";
    let server = format!("server={flood}; exec perl serve.pl");
    let tui = format!("tui=({flood}; echo the end) > flood.log; echo ready; cat");
    let ran = harness.mischief(&[&server, &tui]).args(["--limit", "evidence=256KiB"]).finish();
    let run = folder(&ran.exits(0).says("no more room for the server's log").result());
    assert!(harness.read(run.join("tui-1.cast")).contains("ready"));
    let log = harness.read(run.join("logs/01-flood.log"));
    assert!(log.ends_with("the end\n") && log.len() <= 32 << 10);
}

#[test]
fn an_error_that_is_not_the_probes_has_no_guest_backtrace() {
    let result =
        Harness::new().mischief(&["tui=echo no config; exit 3"]).finish().exits(125).result();
    assert_eq!(
        error_of(&result),
        "tui-1 exited with code 3 before it was ready. Its last output:\nno config"
    );
}
