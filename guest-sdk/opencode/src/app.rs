//! Starting and restarting OpenCode, with default replies for the requests that a probe does not script.

use std::collections::BTreeSet;

use probehost_sdk::llm::{Route, Script};
use probehost_sdk::tools::Tool;
use probehost_sdk::{Launch, Observation, Probe, Result, Signal, Start, Value, json};

use crate::api::Workarounds;
use crate::config::CONFIG;
use crate::{Api, Session, Tui, boot};

/// What to change before the server starts.
#[derive(Clone, Debug)]
pub struct Setup<'probe> {
    pub(crate) probe: &'probe Probe,
    pub(crate) start: Start,
    pub(crate) workarounds: Workarounds,
}

impl Setup<'_> {
    /// Runs the managed service, which resumes its sessions after a restart.
    #[must_use]
    pub fn service(self) -> Self {
        Self { start: self.start.variant("service"), ..self }
    }

    /// Turns on the snapshots that undo needs, which the target file turns off.
    #[track_caller]
    pub fn with_snapshots(self) -> Result<Self> {
        self.configure(json!({"snapshots": true})).map(|()| self)
    }

    /// Makes an interrupt two Escapes and no more, even if the TUI forgets the first.
    #[must_use]
    pub fn without_repeated_escape(self) -> Self {
        Self { workarounds: Workarounds { repeats_escape: false, ..self.workarounds }, ..self }
    }

    /// Leaves the TUI's resting connections open before a prompt or an interrupt.
    #[must_use]
    pub fn without_closing_connections(self) -> Self {
        Self {
            workarounds: Workarounds { closes_old_connections: false, ..self.workarounds },
            ..self
        }
    }

    /// Lets subagents start their own, down to this many levels below a root.
    #[track_caller]
    pub fn nest_subagents(&self, depth: u32) -> Result<()> {
        let allowed = json!([{"action": "subagent", "resource": "*", "effect": "allow"}]);
        self.configure(json!({
            "experimental": {"subagent_depth": depth},
            "agents": {"general": {"permissions": allowed}},
        }))
    }

    /// Merges a patch into `opencode.json`.
    #[track_caller]
    pub fn configure(&self, patch: Value) -> Result<()> {
        self.probe.workspace().merge_json(CONFIG, patch)
    }

    /// Offers a tool that the probe answers. The model knows it as `fixture_NAME`.
    #[track_caller]
    pub fn offer_tool(&self, name: &str, description: &str) -> Result<Tool> {
        let url = self.probe.workspace().expand("{mcp_url}")?;
        let server = json!({"type": "remote", "url": url, "codemode": false, "oauth": false});
        self.configure(json!({"mcp": {"servers": {"fixture": server}}}))?;
        self.probe.tools().offer(name, description)
    }

    /// Starts the server without waiting for it.
    #[track_caller]
    pub fn start(self) -> Result<OpenCode> {
        let Self { probe, start, workarounds } = self;
        let say = |text| Route::new(Script::new().text(text));
        for route in [
            say("Done.").last_role("tool"),
            say("The subagent has reported back.").last_user_message("<subagent "),
            say("Carrying on.").last_user_message("The server restarted"),
            say("Scripted title").has_tools(false),
        ] {
            probe.llm().route(route)?;
        }
        probe.server().start(&start)?;
        Ok(OpenCode { api: Api::new(probe, workarounds), start })
    }
}

/// A running OpenCode server.
///
/// Its model gives a short reply to a tool's result, a subagent's report, the notice of a restart
/// and a request for a title. A probe's own routes are newer, so they win.
#[derive(Debug)]
pub struct OpenCode {
    api: Api,
    start: Start,
}

impl OpenCode {
    /// Starts a plain server without waiting for it.
    #[track_caller]
    pub fn start(probe: &Probe) -> Result<Self> {
        Self::setup(probe).start()
    }

    /// Prepares a server that needs tools, other settings or the managed service.
    pub fn setup(probe: &Probe) -> Setup<'_> {
        let workarounds = Workarounds { repeats_escape: true, closes_old_connections: true };
        Setup { probe, start: Start::new(), workarounds }
    }

    /// The server's API.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// Ends the server with a signal, starts it again on the same data, and waits until it is ready.
    #[track_caller]
    pub fn restart(&self, signal: Signal) -> Result<()> {
        self.api.disconnect()?;
        self.api.probe.server().stop(signal)?;
        self.api.probe.server().start(&self.start)?;
        self.api.connect()
    }

    /// Creates a session with no parent, in the project folder.
    #[track_caller]
    pub fn create_root(&self, title: &str) -> Result<Session> {
        Session::create(&self.api, title)
    }

    /// Starts a TUI on its home screen, and waits until it is connected.
    #[track_caller]
    pub fn open_tui(&self) -> Result<Tui> {
        self.open_tui_with(Launch::new())
    }

    /// The same with a name, a size or arguments, such as `--session` and a session's id.
    #[track_caller]
    pub fn open_tui_with(&self, options: Launch) -> Result<Tui> {
        boot::open_tui(&self.api, options)
    }

    /// Starts a TUI that shows a new root.
    #[track_caller]
    pub fn open_tui_on_new_root(&self, title: &str) -> Result<(Tui, Session)> {
        boot::open_tui_on_new_root(&self.api, title)
    }

    /// Waits until exactly these sessions are running, or fails `server-settles`.
    #[track_caller]
    pub fn wait_for_active<'a>(
        &self,
        sessions: impl IntoIterator<Item = &'a Session>,
    ) -> Result<()> {
        let sessions: Vec<_> = sessions.into_iter().collect();
        let expected: BTreeSet<_> = sessions.iter().map(|it| it.id().to_owned()).collect();
        let titles: Vec<_> = sessions.iter().map(|it| it.title()).collect();
        let check = self.api.probe.check("server-settles");
        let check = check.expecting(format!("the active sessions to be {titles:?}"));
        self.api.eventually(check, || Ok(Observation::equal(&self.api.active()?, &expected)))
    }
}
