//! Does to any TUI what people do to a terminal. The host's general checks do all the judging.

use std::time::Duration;

use probehost_sdk::agent::Ability;
use probehost_sdk::{
    Action, Description, Error, Gauntlet, Hunt, Judge, Launch, Offer, Parameter, Probe, Result,
    Signal, Tui, json,
};
use probehost_steps::idle::wait_while_it_burns;
use probehost_steps::{AGENT_SIZE, Files, SIZE, start_server_or_note_files, with_terminal_checks};

probehost_sdk::probe!(describe, run);

const BOOT: Duration = Duration::from_secs(60);
/// Longer than any check takes to reach a verdict.
const CHECK_TIMEOUT: Duration = Duration::from_secs(25);
/// A program that has not stopped by then, at rest, has another use for the key or the signal.
const SUSPEND_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a program at rest gets to leave line mode, which most TUIs do once they have loaded.
const LOADING: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A first screen is whole once it has not changed for this long.
const STILL: Duration = Duration::from_millis(300);
/// Long enough for `idles-quietly` to see a program pass.
const IDLE: Duration = Duration::from_secs(2);

/// Coming back is a race with the program's own threads, which one try often wins.
const SUSPENSIONS: u32 = 5;
const SMALL_SIZES: [(u16, u16); 5] = [(20, 5), (120, 1), (1, 40), (2, 2), (1, 1)];
/// Most programs only draw their screen again.
const HARMLESS_KEY: &str = "ctrl+l";

type Act = fn(&Probe, &Tui) -> Result<()>;

/// Each with its name, its words and its trigger.
const ACTS: [(&str, &str, &str, Act); 8] = [
    ("exit", "leave it by its own keys", "it is left by its own keys", exit),
    ("ctrl-z", "press Ctrl+Z, and bring it back with fg", "it is suspended by Ctrl+Z", ctrl_z),
    (
        "tstp",
        "send it SIGTSTP from another terminal, and bring it back with fg",
        "it gets SIGTSTP",
        tstp,
    ),
    ("term", "send it SIGTERM", "it gets SIGTERM", term),
    ("hang-up", "close its terminal's window", "its terminal's window is closed", hang_up),
    (
        "shrink",
        "make the window 20x5, 120x1, 1x40, 2x2, 1x1 and then large again",
        "the window becomes tiny",
        shrink,
    ),
    (
        "disconnect",
        "close its terminal with no SIGHUP, as after disown",
        "its terminal is closed with no SIGHUP",
        disconnect,
    ),
    ("idle", "press Ctrl+L, and leave it alone", "it is left alone", idle),
];

fn describe() -> Description {
    let summary =
        "A TUI that is left, suspended, terminated, hung up on, shrunk or left idle makes no mess.";
    let acts = Vec::from_iter(["all"].into_iter().chain(ACTS.map(|(name, ..)| name)));
    let story =
        ACTS.iter().fold(Gauntlet::new(ACTS.len() as u32), |story, (name, words, trigger, _)| {
            story.action(Action::new(name, words).trigger(trigger)).then(name, json!({}))
        });
    with_terminal_checks(Description::new("terminal_manners", summary))
        .parameter(Parameter::choice(
            "act",
            &acts,
            "One act alone, since a failure hides those after it.",
        ))
        .parameter(Parameter::integer(
            "idle",
            0,
            "It first leaves a start alone for so many seconds.",
        ))
        .checks(&["idles-quietly"])
        .hunt(Hunt::cases().needs("tui").delay("idle"))
        .gauntlet(story)
}

fn run(probe: &Probe) -> Result<()> {
    // A program that is killed may leave a lock or a swap file, and ask about it at its next start.
    let first_files = start_server_or_note_files(probe, BOOT)?;
    let idle = Duration::from_secs(probe.parameter("idle")?);
    if !idle.is_zero() {
        let tui = start(probe)?;
        tui.within(idle).wait_for_exit().in_time()?;
        tui.close()?;
    }
    let wanted: String = probe.parameter("act")?;
    let acts = ACTS.iter().filter(|(name, ..)| wanted == "all" || wanted == *name);
    let offers = Vec::from_iter(acts.map(|(name, ..)| Offer::new(name)));
    while let Some(step) = probe.next_step(&offers)? {
        let Some((name, .., act)) = ACTS.iter().find(|(name, ..)| *name == step.action()) else {
            continue;
        };
        probe.mark(name);
        first_files.iter().for_each(Files::restore);
        let tui = start(probe)?;
        if act(probe, &tui).unless_gone()?.is_none() {
            probe.warn(&format!("it exited in the act `{name}`"));
            tui.wait_for_exit()?;
        }
        tui.close()?;
    }
    Ok(())
}

/// Only the checks judge what follows, and to them a plain exit is no fault.
fn start(probe: &Probe) -> Result<Tui> {
    let (columns, rows) = usual_size(probe);
    let tui = probe.launch(Launch::new().size(columns, rows).may_exit())?.within(CHECK_TIMEOUT);
    let load = || {
        tui.within(BOOT).wait_ready()?;
        rest(&tui)?;
        let gives_up = probe.now() + LOADING;
        while tui.modes()?.termios["icanon"] && probe.now() < gives_up {
            probe.pause(LOOK_EVERY);
            rest(&tui)?;
        }
        tui.within(LOADING).wait_for_stillness(STILL).in_time()
    };
    match load().unless_gone()? {
        Some(_) => Ok(tui),
        None => Err(Error::unjudged(format!(
            "the program ends by itself, before it gets any input; if it lacks a file or a folder, \
             pass --file or --expose\n{}",
            tui.text()?.trim()
        ))),
    }
}

fn usual_size(probe: &Probe) -> (u16, u16) {
    // Only an agent can be asked for its abilities.
    if probe.agent().offers(Ability::Shell).is_ok() { AGENT_SIZE } else { SIZE }
}

fn exit(probe: &Probe, tui: &Tui) -> Result<()> {
    if tui.leave().or_error("the target's keys did not end it")?.is_none() {
        probe.no_effect("the target file names no keys that end it");
    }
    Ok(())
}

fn ctrl_z(probe: &Probe, tui: &Tui) -> Result<()> {
    let suspend = || tui.press("ctrl+z").and_then(|()| foreground_if_suspended(tui));
    let suspends = suspend()?;
    if suspends {
        (1..SUSPENSIONS).try_for_each(|_| suspend().map(drop))?;
    }
    probe.fact("suspendsOnCtrlZ", suspends)
}

fn tstp(probe: &Probe, tui: &Tui) -> Result<()> {
    tui.signal(Signal::Named("TSTP"))?;
    probe.fact("suspendsOnTstp", foreground_if_suspended(tui)?)
}

/// Says whether it was suspended.
fn foreground_if_suspended(tui: &Tui) -> Result<bool> {
    rest(tui)?;
    let is_suspended = tui.within(SUSPEND_TIMEOUT).wait_for_suspension().in_time()?.is_some();
    if is_suspended {
        tui.foreground()?;
        rest(tui)?;
    }
    press_harmless_key(tui).map(|()| is_suspended)
}

fn term(probe: &Probe, tui: &Tui) -> Result<()> {
    tui.signal(Signal::Term)?;
    probe.fact("exitsOnTerm", tui.wait_for_exit().in_time()?.is_some())
}

fn hang_up(_: &Probe, tui: &Tui) -> Result<()> {
    tui.hang_up()?;
    tui.wait_for_exit().in_time().map(drop)
}

fn disconnect(probe: &Probe, tui: &Tui) -> Result<()> {
    // A program that is still loading would be taken for one that the loss has set spinning.
    if tui.within(LOADING).wait_for_rest().in_time()?.is_none() {
        probe.no_effect("it was never at rest");
        return Ok(());
    }
    tui.disconnect()?;
    tui.within(SUSPEND_TIMEOUT).wait_for_exit().in_time()?;
    wait_while_it_burns(probe, tui).map(drop)
}

fn idle(probe: &Probe, tui: &Tui) -> Result<()> {
    press_harmless_key(tui)?;
    probe.pause(IDLE);
    wait_while_it_burns(probe, tui).map(drop)
}

fn shrink(probe: &Probe, tui: &Tui) -> Result<()> {
    for (columns, rows) in SMALL_SIZES.into_iter().chain([usual_size(probe)]) {
        tui.resize(columns, rows)?;
        rest(tui)?;
    }
    press_harmless_key(tui)
}

/// Gives `stays-responsive` some input to watch.
fn press_harmless_key(tui: &Tui) -> Result<()> {
    tui.press(HARMLESS_KEY)?;
    rest(tui)
}

/// A program that animates may never rest, which is no fault.
fn rest(tui: &Tui) -> Result<()> {
    tui.wait_for_rest().in_time().map(drop)
}
