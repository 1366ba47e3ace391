//! A sweep makes hundreds of short runs, and about a quarter of their processor time would go on
//! animations and on optimising code that is about to exit.

use probehost_sdk::{Result, json};

use crate::Setup;

const TUI_CONFIG: &str = "home/.config/opencode/cli.json";

impl Setup<'_> {
    /// Turns off the TUI's animations and the optimising compiler of the server's runtime.
    #[track_caller]
    pub fn frugal(self) -> Result<Self> {
        self.probe.workspace().merge_json(TUI_CONFIG, json!({"animations": false}))?;
        Ok(Self { start: self.start.env("BUN_JSC_useDFGJIT", "0"), ..self })
    }
}
