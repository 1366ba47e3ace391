//! `probehost live attach`: the operator's keys become steps, and the screen is mirrored.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

use anyhow::{Context, anyhow};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use serde_json::json;

use super::args::step;
use super::slot::Slot;
use crate::cli::watch::Mirror;
use crate::cli::{Result, usage};
use crate::rig::remote::Request;
use crate::rig::terminal::{Typed, decode};
use crate::run::interrupt;
use crate::screen::Utf8Stream;

const LEAVES: &str = "ctrl+]";
const FRAME_MS: u8 = 30;

/// Says whether the run is still there.
pub fn attach(slot: &Slot) -> Result<bool> {
    let keyboard = io::stdin();
    if !keyboard.is_terminal() || !Mirror::is_possible() {
        return Err(usage(anyhow!("attach needs stdin and stderr to be a terminal")));
    }
    let Some(answer) = slot.ask(&Request::Show) else { return Ok(false) };
    let recording = answer.recording.context("this run has no TUI").map_err(usage)?;
    let _deferral = interrupt::defer();
    let cooked = tcgetattr(&keyboard)?;
    let mut raw = cooked.clone();
    cfmakeraw(&mut raw);
    tcsetattr(&keyboard, SetArg::TCSANOW, &raw)?;
    let relayed =
        Mirror::open(&slot.run_folder()?.join(recording)).and_then(|mirror| relay(slot, mirror));
    tcsetattr(&keyboard, SetArg::TCSANOW, &cooked)?;
    Ok(relayed?)
}

fn relay(slot: &Slot, mut mirror: Mirror) -> anyhow::Result<bool> {
    let (keyboard, mut utf8, mut bytes) = (io::stdin(), Utf8Stream::default(), [0; 4096]);
    mirror.set_caption("Ctrl+] leaves, and the run goes on");
    while !interrupt::requested() {
        mirror.draw()?;
        if poll(&mut [PollFd::new(keyboard.as_fd(), PollFlags::POLLIN)], FRAME_MS) != Ok(1) {
            continue;
        }
        let length @ 1.. = nix::unistd::read(&keyboard, &mut bytes)? else { break };
        for typed in decode(&utf8.decode(&bytes[..length])) {
            let step = match typed {
                Typed::Key(key) if key == LEAVES => return Ok(true),
                Typed::Key(key) => step("press", json!({"key": key}))?,
                Typed::Text(text) => step("type", json!({"text": text}))?,
            };
            if slot.ask(&Request::Step(step)).is_none() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
