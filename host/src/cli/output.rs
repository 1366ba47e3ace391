//! Writing to the operator's terminal without panics, and without letting a probe control it.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use regex::Regex;

use crate::util::text::escape_controls;
pub use crate::util::text::printable as plain;

static STDOUT_IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Rust puts `/dev/null` in the place of a closed stdout before `main`, so this must look earlier.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static LOOK_AT_STDOUT: extern "C" fn() = {
    extern "C" fn look() {
        // SAFETY: a plain system call that changes nothing.
        let flags = unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) };
        STDOUT_IS_CLOSED.store(flags == -1, Relaxed);
    }
    look
};

/// Prints a line of a command's result. If that is lost, the command has not succeeded.
pub fn print(line: impl Display) -> Result<()> {
    ensure!(!STDOUT_IS_CLOSED.load(Relaxed), "cannot write to stdout: it is closed");
    writeln!(io::stdout(), "{}", defused(line)).context("cannot write to stdout")
}

/// Tells the operator something on stderr, if anyone is there.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", defused(line));
}

/// The same for a remark, which is made only once however many probes it concerns.
pub fn note(text: &str) {
    static MADE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if MADE.lock().insert(text.to_owned()) {
        say(format_args!("note: {}", plain(text)));
    }
}

/// The last guard, for what has not been through [`plain`]. Only colours get past it, which are ours.
/// JSON keeps its meaning.
fn defused(line: impl Display) -> String {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)(.*?)(\x1b\[[0-9;]*m|$)").expect("the pattern is valid"));
    let line = line.to_string();
    let parts = COLOUR.captures_iter(&line).map(|it| it.extract().1);
    parts.map(|[text, colour]| plain(&escape_controls(text)) + colour).collect()
}

/// [`plain`], with every line indented.
pub fn indented(text: &str) -> String {
    plain(text)
        .trim_end()
        .lines()
        .map(|line| format!("  {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}
