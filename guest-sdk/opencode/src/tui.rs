//! OpenCode's TUI: its keys, its words, and how to tell from its wire that it is connected.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::time::Duration;

use probehost_sdk::network::{Request, RequestState};
use probehost_sdk::{Check, Error, Judge, Launch, Observation, Result};

use crate::api::ACTIVE_PATH;
use crate::view::HOME_PROMPT;
use crate::{Api, Picker, Session};

const CONNECTION_LOST: &str = "Connection lost…";
const VISIBLE_CHARACTERS: usize = 60;

/// The TUI forgets a first Escape on a timer that an earlier one may have started. A press that
/// changes nothing for this long is therefore repeated, as a person would.
const PRESS_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The server closes a connection after 6 s of rest. This leaves a slow TUI 4 s to send a request.
const OLD_CONNECTION: Duration = Duration::from_secs(2);

/// A running TUI. It has every method of the SDK's `Tui` too.
#[derive(Debug)]
pub struct Tui {
    terminal: probehost_sdk::Tui,
    pub(crate) api: Api,
    /// The session whose title tells the picker how far the TUI has read; made when first needed.
    pub(crate) sentinel: RefCell<Option<Session>>,
    /// The id of the latest event stream whose resync is known to have ended.
    resynced_stream: Cell<Option<u32>>,
    /// The highest request id seen, so that a long run does not reread its history.
    last_request: Cell<u32>,
}

/// What the footer says of the session that is being viewed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Footer {
    /// It is not running.
    Idle,
    /// It is running.
    Busy,
    /// It is running, and one more Escape interrupts it.
    EscapeArmed,
}

impl Deref for Tui {
    type Target = probehost_sdk::Tui;

    fn deref(&self) -> &Self::Target {
        &self.terminal
    }
}

impl Tui {
    #[track_caller]
    pub(crate) fn launch(api: &Api, options: Launch) -> Result<Self> {
        let terminal = api.probe.launch(options)?;
        Ok(Self {
            terminal,
            api: api.clone(),
            sentinel: RefCell::default(),
            resynced_stream: Default::default(),
            last_request: Default::default(),
        })
    }

    pub(crate) fn check(&self, name: &str, expectation: &str) -> Check {
        self.api.probe.check(name).expecting(expectation).showing(self)
    }

    /// The TUI reuses a connection for as long as it is open, so a request is lost if it crosses the
    /// server's close. Call this before a key whose request must arrive; the functions here do.
    #[track_caller]
    pub fn close_old_connections(&self) -> Result<()> {
        self.wire().close_idle(OLD_CONNECTION).map(drop)
    }

    /// [`close_old_connections`](Self::close_old_connections), unless the probe has turned that off.
    pub(crate) fn prepare_to_send(&self) -> Result<()> {
        if self.api.workarounds.closes_old_connections {
            self.close_old_connections()
        } else {
            Ok(())
        }
    }

    /// Types a prompt, waits until the composer shows it, and sends it.
    #[track_caller]
    pub fn submit(&self, prompt: &str) -> Result<()> {
        self.type_text(prompt)?;
        self.wait_for_wrapped_text(visible_end(prompt)).or_fail("typing-shows")?;
        self.prepare_to_send()?;
        self.press("enter")
    }

    /// Cuts the TUI off from the server until [`reconnect`](Self::reconnect).
    #[track_caller]
    pub fn go_offline(&self) -> Result<()> {
        self.wire().partition()
    }

    /// Heals the wire, and waits until the TUI is connected.
    #[track_caller]
    pub fn reconnect(&self) -> Result<()> {
        self.wire().heal()?;
        self.wait_until_connected()
    }

    /// Waits until the TUI follows the server's events, has asked which sessions are active, and
    /// awaits no response. Fails `tui-reconnects`.
    #[track_caller]
    pub fn wait_until_connected(&self) -> Result<()> {
        self.check("tui-reconnects", "the TUI to connect")
            .eventually(|| self.connection())
            .map(drop)
    }

    /// Met with the id of the event stream's request, once the TUI is connected and at rest.
    pub(crate) fn connection(&self) -> Result<Observation<u32>> {
        let unmet = |seen: &str| Ok(Observation::Unmet(seen.to_owned()));
        let (streams, awaited) = self.open_requests()?;
        let live = streams.iter().filter(|stream| stream.status == Some(200));
        let Some(stream) = live.map(|stream| stream.id).max() else {
            return unmet("the TUI does not follow the server's events");
        };
        if let Some(Request { method, path, .. }) = awaited.first() {
            return unmet(&format!("the TUI awaits the response to {method} {path}"));
        }
        if self.resynced_stream.get() != Some(stream) {
            let since = self.wire().requests(stream)?;
            if !since.iter().any(|request| request.path == ACTIVE_PATH && has_ended(request)) {
                return unmet("the TUI has not asked which sessions are active");
            }
            self.resynced_stream.set(Some(stream));
        }
        if self.text()?.contains(CONNECTION_LOST) {
            return unmet("the TUI says that its connection is lost");
        }
        Ok(Observation::Met(stream))
    }

    /// Reads the footer.
    #[track_caller]
    pub fn footer(&self) -> Result<Footer> {
        let screen = self.text()?;
        let footer = screen.trim_end().lines().last().unwrap_or_default();
        Ok(match footer {
            _ if footer.contains("esc again to interrupt") => Footer::EscapeArmed,
            _ if footer.contains("esc interrupt") => Footer::Busy,
            _ => Footer::Idle,
        })
    }

    /// Interrupts the running session that is being viewed by pressing Escape twice, and waits for
    /// the server's answer. Fails `escape-interrupts`, or `stays-in-session` on the home screen.
    #[track_caller]
    pub fn interrupt(&self) -> Result<()> {
        self.prepare_to_send()?;
        let before = self.last_request_id()?;
        let mut keys = Escapes::new(self);
        self.check("escape-interrupts", "two Escapes to reach the server").eventually(|| {
            let requests = self.wire().requests(before)?;
            let sent: Vec<_> =
                requests.iter().filter(|it| it.path.ends_with("/interrupt")).collect();
            if sent.is_empty() {
                if self.text()?.contains(HOME_PROMPT) {
                    let left = "the TUI has left the running session for its home screen";
                    return Err(Error::fail("stays-in-session", left));
                }
                let footer = self.footer()?;
                keys.press_if_due(footer)?;
                return Ok(Observation::Unmet(format!(
                    "no request was sent; the footer is {footer:?}"
                )));
            }
            Ok(Observation::that(sent.into_iter().all(has_ended), "the request has no answer"))
        })
    }

    /// Presses Escape twice where the request cannot arrive, and waits until the TUI has taken both
    /// keys. A TUI that shows no running session would ignore them, so it gets none, and this
    /// gives `false`.
    #[track_caller]
    pub fn try_to_interrupt(&self) -> Result<bool> {
        let mut keys = Escapes::new(self);
        let mut armed = false;
        self.check("escape-interrupts", "the TUI to take two Escapes").eventually(|| {
            let footer = self.footer()?;
            armed |= footer == Footer::EscapeArmed;
            let taken = footer == Footer::Idle || (armed && footer == Footer::Busy);
            if !taken {
                keys.press_if_due(footer)?;
            }
            Ok(Observation::that(taken, format!("the footer is {footer:?}")))
        })?;
        Ok(armed)
    }

    /// Opens the session picker, with every root listed. Fails `picker-opens`.
    #[track_caller]
    pub fn open_picker(&self) -> Result<Picker<'_>> {
        Picker::open(self)
    }

    pub(crate) fn last_request_id(&self) -> Result<u32> {
        if let Some(last) = self.wire().requests(self.last_request.get())?.last() {
            self.last_request.set(last.id);
        }
        Ok(self.last_request.get())
    }
}

/// The composer scrolls, so only the end of a long prompt is sure to show.
pub(crate) fn visible_end(prompt: &str) -> &str {
    let start = prompt.char_indices().nth_back(VISIBLE_CHARACTERS - 1);
    &prompt[start.map_or(0, |(at, _)| at)..]
}

fn has_ended(request: &Request) -> bool {
    matches!(request.state, RequestState::Done | RequestState::Failed)
}

/// Presses Escape once for each state of the footer. Two presses with no frame between them would
/// be read as one key.
struct Escapes<'tui> {
    tui: &'tui Tui,
    last: Option<(Footer, Duration)>,
}

impl<'tui> Escapes<'tui> {
    fn new(tui: &'tui Tui) -> Self {
        Self { tui, last: None }
    }

    fn press_if_due(&mut self, footer: Footer) -> Result<()> {
        let now = self.tui.api.probe.now();
        let due = self.last.is_none_or(|(seen, at)| {
            (seen, footer) == (Footer::Busy, Footer::EscapeArmed)
                || (self.tui.api.workarounds.repeats_escape && now >= at + PRESS_AGAIN_AFTER)
        });
        if due && footer != Footer::Idle {
            self.last = Some((footer, now));
            self.tui.press("escape")?;
        }
        Ok(())
    }
}
