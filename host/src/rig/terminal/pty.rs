//! A PTY that never blocks.
//!
//! portable-pty only opens and resizes it. Its way of starting a program hides a failed exec, and
//! its writer types a newline when dropped, which would submit a half-typed prompt.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{self, InputFlags, SetArg, tcgetattr, tcsetattr};
use parking_lot::Mutex;
use portable_pty::{MasterPty, PtySize, native_pty_system};

use super::modes::Termios;
use crate::screen::CELL_PIXELS;

/// How long a flood may be gathered, which is about how far the screen then lags behind it.
const GATHER_LIMIT: Duration = Duration::from_millis(25);
/// A silence that ends a flood.
const PAUSE_MS: u8 = 2;

pub struct Pty {
    control: Mutex<Box<dyn MasterPty + Send>>,
    master: File,
    /// Kept open, so that a program may close its terminal and open `/dev/tty` later.
    slave: File,
    /// The line settings that it was opened with.
    initial: Mutex<termios::Termios>,
    waker: UnixStream,
    woken: UnixStream,
}

/// Output that is handled in one go.
#[derive(Default)]
pub struct Batch {
    buffer: Vec<u8>,
    filled: usize,
}

impl Batch {
    /// More than a PTY holds, so that one batch catches up with the program, and several times
    /// what the scrollback holds, so that most of a flood need not be drawn.
    const SIZE: usize = 1 << 20;

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.filled]
    }

    pub fn clear(&mut self) {
        self.filled = 0;
    }
}

fn size(columns: u16, rows: u16) -> PtySize {
    let (width, height) = CELL_PIXELS;
    PtySize { rows, cols: columns, pixel_width: columns * width, pixel_height: rows * height }
}

impl Pty {
    /// Also returns the slave side, for the program.
    pub fn open(columns: u16, rows: u16) -> Result<(Self, File)> {
        let pair = native_pty_system().openpty(size(columns, rows))?;
        let path = pair.master.tty_name().context("it has no name in /dev")?;
        let slave =
            File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path)?;
        let mut settings = tcgetattr(&slave)?;
        settings.input_flags |= InputFlags::IUTF8;
        tcsetattr(&slave, SetArg::TCSANOW, &settings)?;

        let descriptor = pair.master.as_raw_fd().context("it has no descriptor")?;
        // SAFETY: `pair.master` keeps the descriptor open for longer than this borrow.
        let master = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?;
        fcntl(&master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let (waker, woken) = UnixStream::pair()?;
        waker.set_nonblocking(true)?;
        let (control, master) = (Mutex::new(pair.master), master.into());
        let initial = Mutex::new(settings);
        Ok((Self { control, master, slave: slave.try_clone()?, initial, waker, woken }, slave))
    }

    pub fn termios(&self) -> Termios {
        tcgetattr(&self.slave).map(|it| Termios::from(&it)).unwrap_or_default()
    }

    pub fn reset_termios(&self) {
        // It fails only if the terminal has been hung up.
        let _ = tcsetattr(&self.slave, SetArg::TCSANOW, &self.initial.lock());
    }

    /// How many bytes of input the program could read now.
    pub fn unread(&self) -> usize {
        let mut count: libc::c_int = 0;
        // SAFETY: the request writes one `c_int`.
        unsafe { libc::ioctl(self.slave.as_raw_fd(), libc::FIONREAD, &raw mut count) };
        count as usize
    }

    /// Unlike [`Self::unread`], this first waits for what the kernel is still passing on.
    pub fn has_input(&self) -> bool {
        poll(&mut [PollFd::new(self.slave.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) != Ok(0)
    }

    pub fn resize(&self, columns: u16, rows: u16) -> Result<()> {
        self.control.lock().resize(size(columns, rows))
    }

    /// Adds as much output to `batch` as is there and fits. False if it is empty and no more can come.
    pub fn read(&self, batch: &mut Batch) -> bool {
        if batch.buffer.is_empty() {
            // Zeroed by the system, so only the part that gets used takes up memory.
            batch.buffer = vec![0; Batch::SIZE];
        }
        while batch.filled < Batch::SIZE {
            match (&self.master).read(&mut batch.buffer[batch.filled..]) {
                Ok(count @ 1..) => batch.filled += count,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                _ => return batch.filled > 0,
            }
        }
        true
    }

    /// Goes on adding a flood to `batch`, until it is full or the program pauses.
    pub fn gather(&self, batch: &mut Batch) {
        let began = Instant::now();
        let mut watched = [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)];
        while self.read(batch)
            && batch.filled < Batch::SIZE
            && began.elapsed() < GATHER_LIMIT
            && poll(&mut watched, PAUSE_MS) == Ok(1)
        {}
    }

    /// Writes as much as there is room for.
    pub fn write(&self, bytes: &[u8]) -> usize {
        (&self.master).write(bytes).unwrap_or(0)
    }

    /// Sleeps until there is output, room for input if `has_input`, or a call to [`Self::wake`].
    pub fn sleep(&self, has_input: bool, timeout: Option<Duration>) {
        let room = if has_input { PollFlags::POLLOUT } else { PollFlags::empty() };
        let mut watched = [
            PollFd::new(self.master.as_fd(), PollFlags::POLLIN | room),
            PollFd::new(self.woken.as_fd(), PollFlags::POLLIN),
        ];
        // Rounded up, or the last millisecond would be spent spinning.
        let timeout = timeout.and_then(|time| time.as_micros().div_ceil(1000).try_into().ok());
        // An interrupted sleep is only a short one.
        let _ = poll(&mut watched, timeout.unwrap_or(PollTimeout::NONE));
        if watched[1].any() == Some(true) {
            let _ = (&self.woken).read(&mut [0; 64]);
        }
    }

    pub fn wake(&self) {
        // It fails only if plenty of wake-ups are waiting already.
        let _ = (&self.waker).write(&[0]);
    }
}
