//! A TUI that is merely slow must not be judged. So time counts against it only while it is calm:
//! it follows the server's events, awaits no response, asks nothing new and shows nothing new.

use std::time::Duration;

use probehost_sdk::network::Request;
use probehost_sdk::{Observation, Result};

use crate::api::EVENTS_PATH;
use crate::{Tui, View};

/// Measures how long a TUI has been calm.
pub(crate) struct Calm<'tui> {
    tui: &'tui Tui,
    /// A request that has gone unanswered for this long no longer counts.
    overdue: Duration,
    last: Option<(View, u32)>,
    since: Duration,
}

impl<'tui> Calm<'tui> {
    pub(crate) fn of(tui: &'tui Tui) -> Self {
        Self { tui, overdue: Duration::MAX, last: None, since: Duration::ZERO }
    }

    pub(crate) fn ignoring_requests_after(self, overdue: Duration) -> Self {
        Self { overdue, ..self }
    }

    /// What the TUI shows, and for how long it has been calm.
    pub(crate) fn look(&mut self) -> Result<(View, Duration)> {
        let now = self.tui.api.probe.now();
        let (streams, awaited) = self.tui.open_requests()?;
        let connected = streams.iter().any(|stream| stream.status == Some(200));
        let waiting = awaited.iter().any(|it| now.saturating_sub(it.at) < self.overdue);
        let seen = (self.tui.view()?, self.tui.last_request_id()?);
        if waiting || !connected || self.last.as_ref() != Some(&seen) {
            self.since = now;
        }
        Ok((self.last.insert(seen).0.clone(), now - self.since))
    }

    #[track_caller]
    pub(crate) fn wait(mut self, period: Duration) -> Result<View> {
        self.tui.check("tui-settles", "the TUI to be calm").eventually(|| {
            Ok(match self.look()? {
                (view, calm) if calm >= period => Observation::Met(view),
                _ => Observation::Unmet("it is offline, or its requests or screen go on".into()),
            })
        })
    }
}

impl Tui {
    /// Waits until, for `period`, the TUI has been connected, awaited no response and shown nothing
    /// new but spinners. Fails `tui-settles`.
    #[track_caller]
    pub fn wait_until_calm(&self, period: Duration) -> Result<View> {
        Calm::of(self).wait(period)
    }

    /// Its event streams, and the other requests that are in progress.
    pub(crate) fn open_requests(&self) -> Result<(Vec<Request>, Vec<Request>)> {
        let open = self.wire().connections()?.into_iter().filter_map(|it| it.request);
        Ok(open.partition(|it| it.path == EVENTS_PATH))
    }
}
