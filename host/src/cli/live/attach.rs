//! `probehost live attach`: the operator's keys become steps, and the screen is mirrored.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

use anyhow::{Context, anyhow};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};

use crate::cli::watch::Mirror;
use crate::cli::{Result, usage};
use crate::format::folder::RunFolder;
use crate::live::{Client, Endpoint, Response};
use crate::rig::terminal::{Typed, decode};
use crate::run::interrupt;
use crate::screen::Utf8Stream;
use probehost_live::{Input, LiveStep};

const DETACH_KEY: &str = "ctrl+]";
const FRAME_MS: u8 = 30;

/// Returns when the operator detaches. If the run ends first, it gives that run.
pub fn attach(endpoint: &Endpoint) -> Result<Option<Box<RunFolder>>> {
    let keyboard = io::stdin();
    if !keyboard.is_terminal() || !Mirror::is_possible() {
        return Err(usage(anyhow!("attach needs stdin and stderr to be a terminal")));
    }
    let client = Client::new(endpoint);
    let recording = match client.show(false).map_err(usage)? {
        Response::Answered(answer) => answer.recording,
        Response::Ended(run) => return Ok(Some(run)),
    };
    let recording = recording.context("this run has no TUI").map_err(usage)?;
    let recording = endpoint.run_folder()?.join(recording);
    let _deferral = interrupt::defer();
    let cooked = tcgetattr(&keyboard)?;
    let mut raw = cooked.clone();
    cfmakeraw(&mut raw);
    tcsetattr(&keyboard, SetArg::TCSANOW, &raw)?;
    let relayed = Mirror::open(&recording).and_then(|mirror| relay(&client, mirror));
    tcsetattr(&keyboard, SetArg::TCSANOW, &cooked)?;
    Ok(relayed?)
}

fn relay(client: &Client, mut mirror: Mirror) -> anyhow::Result<Option<Box<RunFolder>>> {
    let (keyboard, mut utf8, mut bytes) = (io::stdin(), Utf8Stream::default(), [0; 4096]);
    mirror.set_caption("Ctrl+] leaves, and the run goes on");
    while !interrupt::requested() {
        mirror.draw()?;
        if poll(&mut [PollFd::new(keyboard.as_fd(), PollFlags::POLLIN)], FRAME_MS) != Ok(1) {
            continue;
        }
        let length @ 1.. = nix::unistd::read(&keyboard, &mut bytes)? else { break };
        for typed in decode(&utf8.decode(&bytes[..length])) {
            let input = match typed {
                Typed::Key(key) if key == DETACH_KEY => return Ok(None),
                Typed::Key(key) => Input::Press { key },
                Typed::Text(text) => Input::Type { text },
            };
            if let Response::Ended(run) = client.take(&[LiveStep::Input(input)])? {
                return Ok(Some(run));
            }
        }
    }
    Ok(None)
}
