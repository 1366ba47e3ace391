//! All the state of one proxy, and the tasks that drive it.
//!
//! One lock covers it, sockets included, and nothing blocks under that lock. So a fault is in
//! force when its call returns, and what the TUI has received is already in the traffic.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::armed::Triggers;
use super::connection::{Connection, PollResult, hang_up};
use super::pipe::Close;
use super::traffic::Traffic;
use super::{ArmedTrigger, Conditions, OpenConnection, Pattern, Request, Upstream};
use crate::format::limits::Limit;
use crate::rig::{Context, Result};
use crate::util::random::Random;
use crate::util::text::count;

/// A busy connection lets other tasks run after this many polls.
const MAX_POLLS_IN_A_ROW: usize = 16;
/// `accept` fails while the process is out of files, and would fail again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

pub(super) struct Wire {
    context: Context,
    upstream: Upstream,
    conditions: Conditions,
    connections: BTreeMap<u32, Connection>,
    last_connection: u32,
    traffic: Traffic,
    triggers: Triggers,
}

/// Accepts connections and relays them, until it is aborted.
pub(super) async fn serve(wire: Arc<Mutex<Wire>>, listener: TcpListener) {
    let mut relays = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => {
                    if let Some(id) = wire.lock().accept(socket) {
                        relays.spawn(relay(Arc::clone(&wire), id));
                    }
                }
                Err(_) => sleep(ACCEPT_RETRY).await,
            },
            Some(_) = relays.join_next() => {}
        }
    }
}

async fn relay(wire: Arc<Mutex<Wire>>, id: u32) {
    let mut timer = pin!(sleep(Duration::ZERO));
    poll_fn(|cx| {
        for _ in 0..MAX_POLLS_IN_A_ROW {
            let Some(polled) = wire.lock().poll_io(id, cx) else { return Poll::Ready(()) };
            if !polled.progressed {
                let Some(time) = polled.wake_at else { return Poll::Pending };
                timer.as_mut().reset(time.into());
                ready!(timer.as_mut().poll(cx));
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

impl Wire {
    pub fn new(context: &Context, tui: &str, upstream: Upstream) -> Self {
        Self {
            context: context.clone(),
            upstream,
            conditions: Conditions::default(),
            connections: BTreeMap::new(),
            last_connection: 0,
            traffic: Traffic::new(context, tui),
            triggers: Triggers::default(),
        }
    }

    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.traffic.note(format_args!("wire faults: {conditions}"));
        self.apply(conditions);
    }

    pub fn heal(&mut self) {
        self.traffic.note("healed the wire");
        self.apply(Conditions::default());
        self.connections.values_mut().for_each(|connection| connection.set_muted(false));
    }

    pub fn cut(&mut self, pattern: &Pattern, reset: bool) -> u32 {
        let (verb, close) = if reset { ("reset", Close::Reset) } else { ("cut", Close::Full) };
        let ids = self.select(pattern, verb);
        ids.iter().for_each(|&id| self.close(id, close));
        ids.len() as u32
    }

    pub fn mute(&mut self, pattern: &Pattern) -> u32 {
        let ids = self.select(pattern, "muted");
        for id in &ids {
            self.connections.entry(*id).and_modify(|connection| connection.set_muted(true));
        }
        ids.len() as u32
    }

    pub fn close_idle(&mut self, idle: Duration) -> u32 {
        let open = self.connections.iter();
        let ids: Vec<u32> =
            open.filter_map(|(id, it)| it.is_idle_for(idle).then_some(*id)).collect();
        if !ids.is_empty() {
            self.traffic
                .note(format_args!("closed {} with nothing to do", count(ids.len(), "connection")));
        }
        ids.iter().for_each(|&id| self.close(id, Close::Full));
        ids.len() as u32
    }

    pub fn arm(&mut self, trigger: &ArmedTrigger) -> Result<()> {
        self.context.within(Limit::Handles, self.triggers.ever_armed() + 1)?;
        self.traffic.note(format_args!("trigger armed: {trigger}"));
        self.triggers.add(trigger);
        Ok(())
    }

    pub fn release(&mut self, trigger: &ArmedTrigger) {
        self.release_holds(trigger, "released");
    }

    pub fn abort(&mut self, trigger: &ArmedTrigger) {
        self.release_holds(trigger, "cut").into_iter().for_each(|id| self.close(id, Close::Full));
    }

    pub fn requests(&self, after: u32) -> Vec<Request> {
        self.traffic.after(after)
    }

    pub fn connections(&self) -> Vec<OpenConnection> {
        self.connections.values().map(|connection| connection.describe(&self.traffic)).collect()
    }

    /// Closes everything and records nothing, because the timeline may have had its last event.
    pub fn shut_down(&mut self) {
        self.conditions.refuse = true;
        self.connections.clear();
    }

    fn accept(&mut self, socket: TcpStream) -> Option<u32> {
        if self.conditions.refuse || socket.set_nodelay(true).is_err() {
            hang_up(socket, Close::Reset);
            return None;
        }
        self.last_connection += 1;
        let (id, tui) = (self.last_connection, self.traffic.tui());
        let random =
            |way: &str| Random::new(self.context.seed, &format!("jitter/{tui}/{id}/{way}"));
        let connection =
            Connection::new(id, socket, self.upstream.clone(), &self.conditions, random);
        self.connections.insert(id, connection);
        self.context.activity.bump();
        Some(id)
    }

    /// Polls a connection once. Returns `None` when it is closed.
    fn poll_io(&mut self, id: u32, cx: &mut task::Context<'_>) -> Option<PollResult> {
        let connection = self.connections.get_mut(&id)?;
        let held_before = connection.held_bytes();
        let mut polled = connection.poll_io(cx, &mut self.traffic, &mut self.triggers);
        if connection.held_bytes() > held_before {
            let held = self.connections.values().map(Connection::held_bytes).sum();
            if self.context.within(Limit::ProxyBuffer, held).is_err() {
                polled.end = Some(Close::Reset);
            }
            self.context.activity.bump();
        }
        let Some(close) = polled.end else { return Some(polled) };
        self.close(id, close);
        None
    }

    fn close(&mut self, id: u32, close: Close) {
        if let Some(connection) = self.connections.remove(&id) {
            connection.close(close);
            self.traffic.fail_all(id);
            self.context.activity.bump();
        }
    }

    fn apply(&mut self, conditions: Conditions) {
        self.conditions = conditions;
        self.connections.values_mut().for_each(|connection| connection.set_conditions(&conditions));
    }

    /// Finds the connections that match `pattern`, and notes what is about to be done to them.
    fn select(&self, pattern: &Pattern, verb: &str) -> Vec<u32> {
        let is_selected = |id: &u32| {
            pattern.is_empty()
                || self.traffic.in_progress(*id).any(|request| pattern.matches(&request.lock()))
        };
        let ids: Vec<u32> = self.connections.keys().copied().filter(is_selected).collect();
        let which = if pattern.is_empty() { String::new() } else { format!(" carrying {pattern}") };
        self.traffic.note(format_args!("{verb} {}{which}", count(ids.len(), "connection")));
        ids
    }

    /// Finds the connections that `trigger` held, and notes what becomes of them.
    fn release_holds(&mut self, trigger: &ArmedTrigger, verb: &str) -> Vec<u32> {
        let connections = self.connections.iter_mut();
        let ids: Vec<u32> = connections
            .filter_map(|(id, held)| held.release_holds(trigger).then_some(*id))
            .collect();
        self.traffic
            .note(format_args!("{verb} {} held by \"{trigger}\"", count(ids.len(), "connection")));
        ids
    }
}
