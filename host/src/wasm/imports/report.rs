use std::time::Duration;

use crate::format::timeline::Event;
use crate::rig::{Result, parse_options};
use crate::wasm::bindings::wit::report;
use crate::wasm::store::State;

/// About what a screenshot takes in the run folder.
const PICTURE_BYTES_PER_CELL: usize = 8;
/// More than `clock.now` can be behind, in milliseconds.
const CLOCK_ROUNDING: f64 = 0.002;

impl report::Host for State {
    fn log(&mut self, text: String) -> wasmtime::Result<()> {
        Ok(self.record_output(text.len(), Event::Log { text })?)
    }

    fn warn(&mut self, text: String) -> wasmtime::Result<()> {
        Ok(self.record_output(text.len(), Event::Warning { text })?)
    }

    fn cause(&mut self, check: String, cause: String) -> wasmtime::Result<()> {
        Ok(self.record_output(check.len() + cause.len(), Event::Cause { check, cause })?)
    }

    fn is_excused(&mut self, check: String, cause: String) -> wasmtime::Result<bool> {
        self.console.spend(check.len() + cause.len())?;
        Ok(self.rig()?.context.excuses(&check, &cause))
    }

    fn checked(&mut self, check: String) -> wasmtime::Result<()> {
        self.console.spend(check.len())?;
        self.session()?.rig.context.checked(check);
        Ok(())
    }

    fn timed_out(&mut self, waited: u32, words: String) -> wasmtime::Result<()> {
        self.console.spend(words.len())?;
        self.rig()?.context.note_timeout(Duration::from_millis(waited.into()), &words);
        Ok(())
    }

    fn ends_in_timeout(&mut self, at: f64) -> wasmtime::Result<()> {
        let at = Duration::try_from_secs_f64((at + CLOCK_ROUNDING) / 1000.0).unwrap_or_default();
        self.rig()?.context.activity.timeouts().decide_by(at);
        Ok(())
    }

    fn mark(&mut self, name: String) -> wasmtime::Result<()> {
        self.console.spend(name.len())?;
        Ok(self.rig()?.mark(&name)?)
    }

    fn fact(&mut self, name: String, json: String) -> Result<()> {
        let value = parse_options("fact", &json)?;
        self.record_output(name.len() + json.len(), Event::Fact { name, value })
    }

    fn cover(&mut self, point: String) -> wasmtime::Result<()> {
        Ok(self.record_output(point.len(), Event::Cover { point })?)
    }

    fn screenshot(&mut self, tui: u32, name: String) -> Result<()> {
        let tui = self.rig()?.tui(tui)?;
        let frame = tui.terminal.frame();
        self.console.spend(
            name.len() + frame.rows.len() * usize::from(frame.columns) * PICTURE_BYTES_PER_CELL,
        )?;
        self.rig().map(|rig| rig.screenshot(&tui, &name))
    }

    fn attach(&mut self, name: String, json: String) -> Result<()> {
        let value = parse_options("attachment", &json)?;
        self.record_output(name.len() + json.len(), Event::Attachment { name, value })
    }
}

impl State {
    /// Records an event of the probe's, counting `bytes` against the `output` limit.
    pub(super) fn record_output(&mut self, bytes: usize, event: Event) -> Result<()> {
        self.console.spend(bytes)?;
        self.session().map(|session| session.rig.context.timeline.record(event))
    }
}
