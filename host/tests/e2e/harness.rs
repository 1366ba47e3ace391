//! The setting for tests of guards and verdicts: the `mischief` probe, its shell target, and canaries of the
//! test's own. Temporary folders are made in the working folder, where a leak shows.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::ops::Deref;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::{Finished, Workdir, fixture, source};

pub const PROBEHOST: &str = env!("CARGO_BIN_EXE_probehost");
pub const SERVE: &str = "server=exec perl serve.pl";
pub const RUNS: &str = ".probehost/runs";
/// A set-up for [`Harness::inside`] that allows no user namespaces there.
pub const NO_NAMESPACES: &str = "echo 0 > /proc/sys/user/max_user_namespaces";

const TEST_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Harness(Workdir);

impl Deref for Harness {
    type Target = Workdir;

    fn deref(&self) -> &Workdir {
        &self.0
    }
}

impl Harness {
    pub fn new() -> Self {
        for program in ["perl", "ip", "unshare"] {
            assert!(which::which(program).is_ok(), "run `scripts/require.sh {program}`");
        }
        let workdir = Workdir::new();
        fs::copy(fixture("mischief"), workdir.path("mischief.wasm")).unwrap();
        fs::copy(source("fixtures/mischief/target.toml"), workdir.path("shell.toml")).unwrap();
        fs::create_dir(workdir.path("tmp")).unwrap();
        Self(workdir)
    }

    /// Any program, started in the working folder.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("TMPDIR", self.path("tmp")).stdin(Stdio::null());
        // The tests themselves may run under `nohup`, which probehost would honour.
        // SAFETY: the closure makes one system call.
        unsafe {
            command.pre_exec(|| Ok(signal(Signal::SIGHUP, SigHandler::SigDfl).map(drop)?));
        }
        command
    }

    /// probehost in user, mount and network namespaces of the test's own, after a shell's `set_up`.
    /// Nothing that is set or mounted there touches the machine.
    pub fn inside(&self, set_up: &str) -> Command {
        let script = format!("ip link set lo up\n{set_up}\nexec \"$0\" \"$@\"");
        let mut command = self.program("unshare");
        command.args(["--map-root-user", "--mount", "--net", "sh", "-ec", &script, PROBEHOST]);
        command
    }

    /// A confined run of `mischief`, not yet started.
    pub fn mischief(&self, settings: &[&str]) -> Command {
        mischief(self.program(PROBEHOST), "required", settings)
    }

    #[track_caller]
    pub fn assert_no_temporary_folder(&self) {
        assert_eq!(self.list("tmp"), [] as [PathBuf; 0]);
    }

    /// What a folder holds, if it is there.
    pub fn list(&self, folder: impl AsRef<std::path::Path>) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// Starts a run of `mischief`, and waits for its act to begin. Also gives the run's folder.
    pub fn begin(&self, command: &mut Command) -> (Running, PathBuf) {
        let (earlier, running) = (self.list(RUNS), Running::start(command));
        let has_begun = |folder: &PathBuf| {
            let timeline = fs::read_to_string(folder.join("timeline.jsonl")).unwrap_or_default();
            !earlier.contains(folder) && timeline.contains("the act begins")
        };
        (running, eventually("the act to begin", || self.list(RUNS).into_iter().find(has_begun)))
    }
}

/// Makes a command that starts probehost run `mischief`.
pub fn mischief(mut probehost: Command, isolation: &str, settings: &[&str]) -> Command {
    probehost.args(["run", "mischief.wasm", "--target", "shell.toml", "--json"]);
    probehost.args(["--isolation", isolation]);
    probehost.args(settings.iter().flat_map(|setting| ["--set", setting]));
    probehost
}

pub trait Finish {
    fn finish(&mut self) -> Finished;
}

impl Finish for Command {
    fn finish(&mut self) -> Finished {
        self.output().unwrap().into()
    }
}

/// A process that is killed if its test fails.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id() as i32), signal).unwrap();
    }

    pub fn finish(mut self) -> Finished {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TEST_TIMEOUT;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited {TEST_TIMEOUT:?} for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// The processes below this one, parents first.
pub fn descendants(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let listed: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    let children = listed.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

/// A zombie has ended too.
pub fn is_alive(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
pub fn wait_for_end(processes: &[u32]) {
    eventually("every process to end", || {
        (!processes.iter().any(|it| is_alive(*it))).then_some(())
    });
}

/// The message of a result whose verdict must be `error`.
#[track_caller]
pub fn error_of(result: &Value) -> &str {
    assert_eq!(result["verdict"], "error", "{result:#}");
    result["error"]["message"].as_str().unwrap()
}

/// A loopback listener that no run should reach.
pub struct Listener(TcpListener);

impl Listener {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    pub fn was_reached(&self) -> bool {
        !self.0.accept().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}
