//! Only Linux can hand a program's calls to the host. Elsewhere no filter can be made.

use std::io;
use std::os::fd::RawFd;
use std::path::PathBuf;

use cap_std::fs::Dir;
use nix::unistd::Pid;

use super::call::{Answer, Call};

#[derive(Clone)]
pub enum Filter {}

pub enum Listener {}

impl Filter {
    pub fn new(_: bool) -> io::Result<Self> {
        Err(io::Error::other("the disk link needs Linux"))
    }

    pub fn install(&self) -> io::Result<RawFd> {
        match *self {}
    }
}

impl Listener {
    pub fn take_from(_: Pid, _: RawFd) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn is_serving(&self) -> bool {
        match *self {}
    }

    pub fn serve(&self, _: &Dir, _: &[(PathBuf, PathBuf)], _: impl Fn(Call) -> Answer) {
        match *self {}
    }
}
