//! A program's terminal, as those who only watch it see it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::modes::{Modes, Termios};
use super::wiring::{Input, Wiring};
use crate::rig::process::{OutputSink, Process, RecentOutput};

#[derive(Clone)]
pub struct Tty {
    wiring: Arc<Mutex<Wiring>>,
    /// As the program found them.
    pub initial_modes: Modes,
}

impl Tty {
    pub(super) fn new(wiring: Arc<Mutex<Wiring>>, initial_modes: Modes) -> Self {
        Self { wiring, initial_modes }
    }

    /// False after a hang-up.
    pub fn is_open(&self) -> bool {
        self.wiring.lock().is_running()
    }

    pub fn modes(&self) -> Modes {
        self.wiring.lock().modes()
    }

    /// The line settings at the time of the latest input or signal.
    pub fn termios_at_input(&self) -> Termios {
        self.wiring.lock().termios_at_input
    }

    pub fn input(&self) -> Input {
        self.wiring.lock().input()
    }

    pub fn text(&self) -> String {
        self.wiring.lock().screen.text()
    }
}

impl OutputSink for Tty {
    fn recent_output(&self) -> RecentOutput {
        self.wiring.lock().recent_output()
    }

    fn finish(&self, process: &Process) -> String {
        let mut wiring = self.wiring.lock();
        wiring.finish();
        process.hang_up();
        wiring.screen.text()
    }
}
