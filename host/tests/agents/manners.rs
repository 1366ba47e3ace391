//! `terminal_manners` on the real agents.

use crate::support::{Finished, Workdir};

fn manners(target: &str, release: &str, act: &str) -> Finished {
    Workdir::new().run(
        "terminal_manners",
        &["--target", target, "--release", release, "--set", &format!("act={act}")],
    )
}

#[test]
fn opencode_leaves_and_suspends_cleanly_by_its_keys_but_not_on_a_signal() {
    let result = manners("opencode", "2.2.5", "all").exits(1).says("mouse on").result();
    let signature = result["failure"]["signature"].as_str().unwrap();
    assert!(signature.starts_with("terminal-restored: suspended by SIGTSTP"), "{signature}");
    assert_eq!(result["facts"]["suspendsOnCtrlZ"], true);
}

#[test]
fn codex_leaves_the_mouse_on_when_it_is_terminated() {
    manners("codex", "0.177.3", "term")
        .exits(1)
        .says("ended by SIGTERM, it leaves alternate_screen on, mouse on");
}

#[test]
fn pi_has_good_manners() {
    manners("pi", "1.10.0", "all").exits(0);
}

#[test]
fn the_other_agents_leave_modes_on_when_they_are_suspended_from_outside() {
    for (target, release) in [("claude", "2.1.358"), ("codex", "0.177.3"), ("gemini", "0.72.0")] {
        manners(target, release, "tstp")
            .exits(1)
            .says("suspended by SIGTSTP")
            .says("bracketed_paste on");
    }
}
