//! Writes run folders as a worker would, with times that a test chooses.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use probehost::format::folder::{Manifest, RunFolder};
use probehost::format::timeline::{self, Entry, Event, Lane, Outcome};
use probehost::screen::{Frame, Screen};
use serde_json::{Value, json};

/// Runs a script, or loads a picture, wherever it is taken for markup.
pub const MARKUP: &str = "</script></title><!--<img src=missing.png onerror=alert(1)>\"'&amp;";

/// An empty folder for one test.
pub fn folder(name: &str) -> PathBuf {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("evidence").join(name);
    if dir.exists() {
        fs::remove_dir_all(&dir).unwrap();
    }
    fs::create_dir_all(&dir).unwrap();
    dir
}

pub fn manifest() -> Manifest {
    let manifest = json!({
        "version": 1, "probehost": "0.1.0", "probe_sha256": "ab".repeat(32),
        "summary": "An order placed while the TUI is offline shows after it reconnects.",
        "coverage": [], "plan": { "version": 1, "probe": "lost_order", "seed": 5 },
        "replay": false, "target": { "name": "shop", "version": "1.0" }, "origin": "none",
        "isolation": "namespaces", "expose": [], "limits": {}, "timeout_ms": 60_000,
        "again": "probehost run lost_order.wasm --seed 5",
    });
    serde_json::from_value(manifest).unwrap()
}

pub fn fail(check: &str, message: &str) -> Outcome {
    Outcome::Fail { check: check.into(), message: message.into() }
}

pub fn frame(columns: u16, rows: u16, output: &str) -> Frame {
    let mut screen = Screen::new(columns, rows);
    screen.feed(format!("\x1b[?25l{output}").as_bytes(), Duration::ZERO);
    screen.frame()
}

pub fn append(path: &Path, text: &str) {
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

pub struct Run {
    pub dir: PathBuf,
    pub manifest: Manifest,
    now_ms: f64,
}

impl Run {
    pub fn new(name: &str) -> Self {
        let run = Self { dir: folder(name), manifest: manifest(), now_ms: 0.0 };
        run.event(Event::Begin { version: timeline::VERSION });
        run
    }

    /// Sets the time of what follows.
    pub fn at(&mut self, ms: f64) -> &Self {
        self.now_ms = ms;
        self
    }

    pub fn event(&self, event: Event) -> &Self {
        let entry = Entry { at_ms: self.now_ms, event };
        append(&self.dir.join(timeline::FILE), &format!("{}\n", json!(entry)));
        self
    }

    pub fn note(&self, lane: Lane, text: &str) -> &Self {
        self.event(Event::Note { lane, text: text.into(), detail: Value::Null })
    }

    pub fn mark(&self, name: &str) -> &Self {
        self.event(Event::Mark { name: name.into() })
    }

    pub fn fact(&self, name: &str, value: Value) -> &Self {
        self.event(Event::Fact { name: name.into(), value })
    }

    pub fn screenshot(&self, tui: &str, name: &str, frame: Frame) -> &Self {
        self.event(Event::Screenshot { tui: tui.into(), name: name.into(), frame })
    }

    /// Starts an 80x24 recording, with its cursor hidden.
    pub fn launch(&self, tui: &str) -> &Self {
        append(&self.cast(tui), "{\"version\":2,\"width\":80,\"height\":24}\n");
        self.event(Event::Launch {
            tui: tui.into(),
            recording: format!("{tui}.cast"),
            sweep: true,
        });
        self.print(tui, "\x1b[?25l")
    }

    pub fn cast(&self, tui: &str) -> PathBuf {
        self.dir.join(format!("{tui}.cast"))
    }

    pub fn cue(&self, tui: &str, code: &str, data: &str) -> &Self {
        append(&self.cast(tui), &format!("{}\n", json!([self.now_ms / 1000.0, code, data])));
        self
    }

    pub fn print(&self, tui: &str, output: &str) -> &Self {
        self.cue(tui, "o", output)
    }

    /// Replaces all that the TUI shows.
    pub fn show(&self, tui: &str, output: &str) -> &Self {
        self.print(tui, &format!("\x1b[0m\x1b[2J\x1b[H{output}"))
    }

    pub fn end(&self, outcome: Outcome) -> RunFolder {
        self.event(Event::End { outcome: outcome.clone() });
        RunFolder::conclude(&self.dir, self.manifest.clone(), outcome).unwrap()
    }

    /// The folder as it is found after a kill, with the timeline's last line cut.
    pub fn killed(&self) -> RunFolder {
        append(&self.dir.join(timeline::FILE), "{\"at_ms\":9");
        fs::write(self.dir.join(Manifest::FILE), json!(self.manifest).to_string()).unwrap();
        RunFolder::open(&self.dir).unwrap()
    }
}

/// One of each thing that a terminal can draw.
pub const SAMPLER: &str = "\
    plain \x1b[1mbold\x1b[0m \x1b[2mdim\x1b[0m \x1b[3mitalic\x1b[0m \x1b[4munderline\x1b[0m \
    \x1b[7minverse\x1b[0m \x1b[31mred\x1b[0m \x1b[38;2;250;178;131;48;2;30;30;60mtrue colour\x1b[0m\r\n\
    ╭──┬──╮ ┏━━┳━━┓ ╔══╦══╗ ╒═╤═╕ ╓─╥─╖ ┌┄┄┈┈╌╌┐ ▁▂▃▄▅▆▇█ ░░▒▒▓▓ ▛▀▜\r\n\
    ├──┼──┤ ┣━━╋━━┫ ╠══╬══╣ ╞═╪═╡ ╟─╫─╢ ┆ ╱╲╳  ┊ ▏▎▍▌▋▊▉█ ░░▒▒▓▓ ▙▄▟\r\n\
    ╰──┴──╯ ┗━━┻━━┛ ╚══╩══╝ ╘═╧═╛ ╙─╨─╜ └╴╶╸╺──┘ ⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏⣿\r\n\
    日本語 한국어 中文 🙂🚀✅ e\u{301} n\u{303} Привет λ → ✓ ✗ ● ⬝■ ⏺ 𝔸 \u{e000} end";
