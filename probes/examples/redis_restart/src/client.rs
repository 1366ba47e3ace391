//! redis-cli, as a person uses it: one command at a time, each on a cleared screen, so that an old
//! reply is never taken for a new one.

use probehost_sdk::{Judge, Launch, Probe, Result, Tui};

const PROMPT: &str = r"(127\.0\.0\.1:\d+|not connected)>";

pub struct Client<'a> {
    probe: &'a Probe,
    pub tui: Tui,
}

impl<'a> Client<'a> {
    pub fn open(probe: &'a Probe, name: &str) -> Result<Self> {
        let tui = probe.launch(Launch::new().name(name).size(80, 12))?;
        tui.wait_ready()?;
        Ok(Self { probe, tui })
    }

    pub fn send(&self, command: &str) -> Result<()> {
        self.tui.press("ctrl+l")?;
        self.tui.wait_for_regex(&format!(r"\A{PROMPT}\s*\z"))?;
        self.tui.type_text(&format!("{command}\n"))
    }

    /// The rows between the command and the next prompt.
    pub fn reply(&self) -> Result<String> {
        let exchange = self.tui.wait_for_regex(&format!(r"(?s)\A.*\n{PROMPT}"));
        let exchange = exchange.or_fail("command-is-answered")?;
        let mut rows: Vec<_> = exchange.lines().skip(1).collect();
        rows.pop();
        Ok(rows.join("\n"))
    }

    pub fn ask(&self, command: &str) -> Result<String> {
        self.send(command)?;
        self.reply()
    }

    /// redis-cli connects again for the first command after an error.
    pub fn reconnect(&self) -> Result<()> {
        self.probe.check("client-reconnects").equal(self.ask("PING")?, "PONG")
    }
}
