//! Other systems have no tracer, and the checks that need one refuse to start there.

use std::io;
use std::sync::mpsc::Receiver;

use nix::unistd::Pid;

use super::observer::Observer;
use super::thread_stack::ThreadStack;
use crate::rig::{Context, Patience};

#[derive(Clone, Default)]
pub struct Sampler {}

impl Sampler {
    pub fn sample(&self, _: &Context, _: Pid, _: bool) -> Option<ThreadStack> {
        None
    }
}

pub fn seize(_: Pid) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn follow(_: Receiver<super::handle::Process>, _: &dyn Observer, _: &Sampler, _: Patience) {}
