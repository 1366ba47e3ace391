//! What the probe's thread shares with the tasks that serve requests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::gate::Gate;
use super::log::Log;
use super::refusals::Refusals;
use super::requests::Requests;
use super::routes::Routes;
use super::script::{Position, Script};
use crate::format::conversation::Message;
use crate::format::target::ModelSection;
use crate::format::timeline::Lane;
use crate::rig::Context;

pub(super) struct Shared {
    pub context: Context,
    pub stop: CancellationToken,
    pub section: ModelSection,
    pub state: Mutex<State>,
    pub log: Mutex<Log>,
    pub on_invalid_request: OnceLock<Listener>,
}

type Listener = Box<dyn Fn(&InvalidRequest) + Send + Sync>;

/// The first request that breaks one of its provider's rules.
pub struct InvalidRequest {
    pub request: u32,
    /// The rule's name, which is the same on every wire.
    pub rule: &'static str,
    /// Where in the body it is broken.
    pub place: String,
    /// The entries of the history around that place, as they were sent.
    pub quoted: Vec<String>,
    /// The provider's error message.
    pub refusal: &'static str,
}

#[derive(Default)]
pub(super) struct State {
    pub routes: Routes,
    pub gates: BTreeMap<String, Gate>,
    pub requests: Requests,
    pub refusals: Refusals,
    /// The messages of the latest request that a route answered. Side calls do not count.
    pub conversation: Vec<Message>,
    /// A broken history is in every later request too, and is told once.
    pub broken_rules: BTreeSet<&'static str>,
    /// The open replies that have reached a `manual` step, by request.
    pub manual: BTreeMap<u32, Manual>,
}

pub(super) struct Manual {
    pub answers: mpsc::UnboundedSender<Script>,
    /// Where the reply will be once it has played every answer so far.
    pub position: Position,
}

impl Shared {
    /// Changes the state, then wakes the probe.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.context.activity.bump();
        result
    }

    /// Tells the listener, unless a request has broken that rule before.
    pub fn report(&self, state: &mut State, invalid: &InvalidRequest) {
        if state.broken_rules.insert(invalid.rule) {
            self.on_invalid_request.get().inspect(|listener| listener(invalid));
        }
    }

    pub fn note(&self, text: String) {
        self.context.timeline.note(Lane::Model, text);
    }
}
