//! A tmux server of the test's own, with one pane that shows whatever it is fed.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

const TEST_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Tmux {
    folder: TempDir,
    feeds: u32,
}

impl Tmux {
    pub fn start(columns: u16, rows: u16) -> Self {
        let tmux = Self { folder: TempDir::new().unwrap(), feeds: 0 };
        // The pane's program only swallows tmux's answers to the queries in a recording.
        let pane = r"stty raw -echo; printf '\033]2;fed 0\007'; exec cat >/dev/null";
        tmux.run(&["new-session", "-d", "-x", &columns.to_string(), "-y", &rows.to_string(), pane]);
        tmux.wait_until_fed();
        tmux
    }

    /// Returns once tmux has parsed `output`, which it shows by taking the title that follows.
    pub fn feed(&mut self, output: &str) {
        self.feeds += 1;
        let path = self.show("#{pane_tty}");
        let mut pane = File::options().write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap();
        write!(pane, "{output}\x1b]2;fed {}\x07", self.feeds).unwrap();
        self.wait_until_fed();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.run(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// The rows, with attributes as `CSI m` and line drawing between SO and SI.
    pub fn capture(&self) -> String {
        self.run(&["capture-pane", "-p", "-e"])
    }

    /// Expands one of tmux's formats.
    pub fn show(&self, format: &str) -> String {
        self.run(&["display-message", "-p", format])
    }

    fn wait_until_fed(&self) {
        let began = Instant::now();
        while self.show("#{pane_title}") != format!("fed {}", self.feeds) {
            assert!(began.elapsed() < TEST_TIMEOUT, "tmux did not take its input");
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        command.env_remove("TMUX").env("LC_ALL", "C.UTF-8").env("SHELL", "/bin/sh");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.folder.path().join("socket"));
        command
    }

    fn run(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output();
        let output = output.expect("this test needs tmux: apt install tmux");
        assert!(output.status.success(), "tmux: {}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        text.strip_suffix('\n').unwrap_or(&text).to_owned()
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        // If this fails, the server never started.
        let _ = self.command().arg("kill-server").output();
    }
}
