//! A program's terminal, as those who only watch it see it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::bridge::{Input, PtyBridge};
use super::delivery::Delivery;
use super::modes::{Modes, Termios};
use crate::rig::process::{OutputSink, Process, RecentOutput};
use crate::screen::Frame;

#[derive(Clone)]
pub struct Tty {
    bridge: Arc<Mutex<PtyBridge>>,
    /// As the program found them.
    pub initial_modes: Modes,
}

impl Tty {
    pub(super) fn new(bridge: Arc<Mutex<PtyBridge>>, initial_modes: Modes) -> Self {
        Self { bridge, initial_modes }
    }

    /// False after a hang-up.
    pub fn is_open(&self) -> bool {
        self.bridge.lock().is_running()
    }

    pub fn modes(&self) -> Modes {
        self.bridge.lock().modes()
    }

    /// The line settings at the time of the latest input or signal.
    pub fn termios_at_input(&self) -> Termios {
        self.bridge.lock().termios_at_input
    }

    pub fn input(&self) -> Input {
        self.bridge.lock().input()
    }

    pub fn delivery(&self) -> Delivery {
        self.bridge.lock().delivery()
    }

    pub fn frame(&self) -> Frame {
        self.bridge.lock().screen.frame()
    }

    pub fn text(&self) -> String {
        self.bridge.lock().screen.text()
    }
}

impl OutputSink for Tty {
    fn recent_output(&self) -> RecentOutput {
        self.bridge.lock().recent_output()
    }

    fn finish(&self, process: &Process) -> String {
        let mut bridge = self.bridge.lock();
        bridge.finish();
        process.hang_up();
        bridge.screen.text()
    }
}
