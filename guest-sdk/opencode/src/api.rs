//! OpenCode's HTTP API on the clean path. It is the truth against which a TUI is judged.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use probehost_sdk::http::{Events, Request, Response};
use probehost_sdk::{Observation, Probe, Result, Value};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// Starting is the slowest thing that OpenCode does, and suffers most from a loaded machine.
pub(crate) const BOOT_TIMEOUT: Duration = Duration::from_secs(120);
pub(crate) const EVENTS_PATH: &str = "/api/event";
pub(crate) const ACTIVE_PATH: &str = "/api/session/active";
const LOCATION: &str = "location[directory]";

/// A client for the server. Its first call waits until the server is ready.
#[derive(Clone, Debug)]
pub struct Api {
    pub(crate) probe: Rc<Probe>,
    events: Rc<RefCell<Option<Events>>>,
}

impl Api {
    pub(crate) fn new(probe: &Probe) -> Self {
        Self { probe: Rc::new(probe.clone()), events: Rc::default() }
    }

    /// Waits for the server, then follows its events, so that they are on the timeline and wake the
    /// probe's checks.
    #[track_caller]
    pub(crate) fn connect(&self) -> Result<()> {
        if self.events.borrow().is_none() {
            self.probe.server().within(BOOT_TIMEOUT).wait_ready()?;
            self.events.replace(Some(self.probe.http().follow(Request::get(EVENTS_PATH))?));
        }
        Ok(())
    }

    pub(crate) fn disconnect(&self) -> Result<()> {
        self.events.take().map_or(Ok(()), Events::unfollow)
    }

    /// Sends a request. Any status but a success is an error.
    #[track_caller]
    pub fn send(&self, request: Request) -> Result<Response> {
        self.connect()?;
        self.probe.http().send(request)?.success()
    }

    /// Sends a request, and reads the `data` in which OpenCode wraps its answers.
    #[track_caller]
    pub fn data<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        #[derive(Deserialize)]
        struct Wrapped<T> {
            data: T,
        }
        Ok(self.send(request)?.json::<Wrapped<T>>()?.data)
    }

    /// The ids of the sessions that are running.
    #[track_caller]
    pub fn active(&self) -> Result<BTreeSet<String>> {
        let active: BTreeMap<String, IgnoredAny> = self.data(Request::get(ACTIVE_PATH))?;
        Ok(active.into_keys().collect())
    }

    /// Makes the server drop all that it holds for a directory.
    #[track_caller]
    pub fn evict_location(&self, directory: &str) -> Result<()> {
        self.send(Request::delete("/api/debug/location").query(LOCATION, directory)).map(drop)
    }

    /// Makes the server load a directory, and waits until its tool servers are connected.
    #[track_caller]
    pub fn load_location(&self, directory: &str) -> Result<()> {
        let get = |path| Request::get(path).query(LOCATION, directory);
        self.send(get("/api/location"))?;
        self.send(get("/api/agent"))?;
        let configured = crate::app::tool_servers(&self.probe)?;
        self.probe.check("tools-connect").expecting("every tool server to connect").eventually(
            || {
                let servers: Vec<Value> = self.data(get("/api/mcp"))?;
                let connected =
                    servers.iter().filter(|it| it["status"]["status"] == "connected").count();
                Ok(Observation::that(connected >= configured, Value::from(servers).to_string()))
            },
        )
    }
}
