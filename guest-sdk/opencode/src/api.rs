//! OpenCode's HTTP API, reached directly. A TUI is judged against what it says.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use probehost_sdk::http::{Events, Request, Response};
use probehost_sdk::{Check, Observation, Probe, Result, Value};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// Starting is the slowest thing that OpenCode does, and suffers most from a loaded machine.
pub(crate) const BOOT_TIMEOUT: Duration = Duration::from_secs(120);
pub(crate) const EVENTS_PATH: &str = "/api/event";
pub(crate) const ACTIVE_PATH: &str = "/api/session/active";
/// How long an answer is trusted while the server reports no event.
const ANSWER_LIFETIME: Duration = Duration::from_millis(100);
const LOCATION: &str = "location[directory]";

/// A client for the server. Its first call waits until the server is ready.
#[derive(Clone, Debug)]
pub struct Api {
    pub(crate) probe: Rc<Probe>,
    pub(crate) workarounds: Workarounds,
    events: Rc<RefCell<Option<Events>>>,
    replies: Rc<RefCell<Vec<PermissionReply>>>,
}

/// Where the SDK's keys differ from a person's, to keep known races out of other probes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Workarounds {
    pub repeats_escape: bool,
    pub closes_old_connections: bool,
}

/// The server's event for a permission that was answered.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct PermissionReply {
    #[serde(rename = "sessionID")]
    pub session: String,
    /// `once`, `always` or `reject`.
    pub reply: String,
}

#[derive(Deserialize)]
struct Wrapped<T> {
    data: T,
}

#[derive(Deserialize)]
struct ToolServer {
    status: ToolServerStatus,
}

#[derive(Deserialize)]
struct ToolServerStatus {
    status: String,
}

impl Api {
    pub(crate) fn new(probe: &Probe, workarounds: Workarounds) -> Self {
        Self {
            probe: Rc::new(probe.clone()),
            workarounds,
            events: Rc::default(),
            replies: Rc::default(),
        }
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
        Ok(self.send(request)?.json::<Wrapped<T>>()?.data)
    }

    /// [`Check::eventually`] for a look that asks the server. A spinner's every frame wakes a check,
    /// and asking that often would slow the server down, so this asks again only after an event or
    /// a tenth of a second.
    #[track_caller]
    pub fn eventually<T, O: Into<Observation<T>>>(
        &self,
        check: Check,
        mut look: impl FnMut() -> Result<O>,
    ) -> Result<T> {
        let mut last: Option<(String, Duration)> = None;
        check.eventually(|| {
            let (has_news, now) = (self.take_events()?, self.probe.now());
            if let Some((seen, at)) = &last
                && !has_news
                && now < *at + ANSWER_LIFETIME
            {
                return Ok(Observation::Unmet(seen.clone()));
            }
            let observation = look()?.into();
            if let Observation::Unmet(seen) = &observation {
                last = Some((seen.clone(), now));
            }
            Ok(observation)
        })
    }

    /// Takes the unread events, and says whether there were any, or may have been.
    fn take_events(&self) -> Result<bool> {
        let Some(events) = &*self.events.borrow() else { return Ok(true) };
        let mut any = false;
        loop {
            let event = match events.next(Duration::ZERO) {
                Ok(Some(event)) => event,
                Ok(None) => return Ok(any),
                Err(_) => return Ok(true),
            };
            any = true;
            if event.data.contains(r#""type":"permission.replied""#) {
                let reply = Wrapped::deserialize(event.data.parse::<Value>()?)?.data;
                self.replies.borrow_mut().push(reply);
            }
        }
    }

    /// The answers to permissions so far, oldest first.
    pub(crate) fn permission_replies(&self) -> Result<Vec<PermissionReply>> {
        self.take_events()?;
        Ok(self.replies.borrow().clone())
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
        let configured = crate::config::tool_servers(&self.probe)?;
        let check = self.probe.check("tools-connect").expecting("every tool server to connect");
        self.eventually(check, || {
            let servers: Value = self.data(get("/api/mcp"))?;
            let known = Vec::<ToolServer>::deserialize(&servers)?;
            let connected = known.iter().filter(|it| it.status.status == "connected").count();
            Ok(Observation::that(connected >= configured, servers.to_string()))
        })
    }
}
