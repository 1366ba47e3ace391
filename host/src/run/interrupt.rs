//! Ctrl-C and TERM. While runs are in progress they get to save their evidence; at any other time,
//! or on a second signal, the process exits at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{io, mem, process, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub const EXIT_CODE: u8 = 130;

/// npx and `timeout` pass on a signal that the whole group has had. No person is that quick.
const ECHO: Duration = Duration::from_millis(250);

static REQUESTED: AtomicBool = AtomicBool::new(false);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);

/// `tidy` is called before an immediate exit, to give the operator's terminal back.
pub fn listen(tidy: fn()) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    if !ignores_hang_up() {
        signals.add_signal(SIGHUP)?;
    }
    thread::spawn(move || {
        let mut first = None;
        for _ in &mut signals {
            REQUESTED.store(true, SeqCst);
            let is_second = first.get_or_insert_with(Instant::now).elapsed() > ECHO;
            if is_second || DEFERRALS.load(SeqCst) == 0 {
                tidy();
                process::exit(EXIT_CODE.into());
            }
        }
    });
    Ok(())
}

/// Whether this process was started by `nohup`, or the like.
fn ignores_hang_up() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(SIGHUP, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn requested() -> bool {
    REQUESTED.load(SeqCst)
}

/// While one exists, a signal only sets [`requested`], and its holder must wind down.
pub struct Deferral(());

pub fn defer() -> Deferral {
    DEFERRALS.fetch_add(1, SeqCst);
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, SeqCst);
    }
}
