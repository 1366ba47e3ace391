//! The proxy that injects faults on one link, such as from a TUI to the server. `wit/network.wit`
//! is its contract.
//!
//! It relays the original bytes and only watches for HTTP, so one path serves byte faults, request
//! faults and other protocols. In each direction of a `connection`, `framing` splits the bytes into
//! messages, `http_tracker` matches those against the triggers, and a `pipe` delays the bytes for
//! as long as the faults require.

mod armed;
mod conditions;
mod connection;
mod events;
mod framing;
mod handle;
mod http_tracker;
mod pattern;
mod pipe;
#[cfg(test)]
mod tests;
mod traffic;
mod trigger;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinHandle;

pub use armed::ArmedTrigger;
pub use conditions::{Conditions, Flow};
pub use connection::{OpenConnection, Upstream};
pub use handle::TriggerHandle;
pub use pattern::Pattern;
pub use traffic::{Request, RequestState};
pub use trigger::{Action, Trigger};

use self::wire::Wire;
use super::{Context, Error, Result, endpoint};

/// One link's proxy. Dropping it closes its port and its connections.
pub struct Proxy {
    context: Context,
    port: u16,
    wire: Arc<Mutex<Wire>>,
    serving: JoinHandle<()>,
}

impl Proxy {
    /// Listens on a free loopback port. `tui` is the name that the timeline uses.
    pub fn start(context: &Context, tui: &str, upstream: Upstream) -> Result<Self> {
        let (address, listener) = endpoint::bind(context)
            .map_err(|error| Error::Other(format!("cannot open a port for {tui}: {error}")))?;
        let wire = Arc::new(Mutex::new(Wire::new(context, tui, upstream)));
        let serving = context.runtime.spawn(wire::serve(Arc::clone(&wire), listener));
        Ok(Self { context: context.clone(), port: address.port(), wire, serving })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn set_conditions(&self, conditions: Conditions) -> Result<()> {
        self.with_wire(|wire| wire.set_conditions(conditions))
    }

    pub fn heal(&self) -> Result<()> {
        self.with_wire(Wire::heal)
    }

    pub fn cut(&self, pattern: Pattern, reset: bool) -> Result<u32> {
        self.with_wire(|wire| wire.cut(&pattern, reset))
    }

    pub fn mute(&self, pattern: Pattern) -> Result<u32> {
        self.with_wire(|wire| wire.mute(&pattern))
    }

    pub fn close_idle(&self, idle: Duration) -> Result<u32> {
        self.with_wire(|wire| wire.close_idle(idle))
    }

    pub fn arm(&self, trigger: Trigger) -> Result<TriggerHandle> {
        let armed = ArmedTrigger::new(&self.context, trigger);
        self.arm_shared(&armed)?;
        Ok(TriggerHandle { context: self.context.clone(), wire: Arc::clone(&self.wire), armed })
    }

    /// Arms a trigger that other proxies may have too. They share its `skip`, `times` and hits.
    pub fn arm_shared(&self, armed: &ArmedTrigger) -> Result<()> {
        self.with_wire(|wire| wire.arm(armed))?
    }

    pub fn requests(&self, after: u32) -> Result<Vec<Request>> {
        self.with_wire(|wire| wire.requests(after))
    }

    pub fn connections(&self) -> Result<Vec<OpenConnection>> {
        self.with_wire(|wire| wire.connections())
    }

    fn with_wire<T>(&self, act: impl FnOnce(&mut Wire) -> T) -> Result<T> {
        self.context.activity.ensure_running()?;
        Ok(act(&mut self.wire.lock()))
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.serving.abort();
        self.wire.lock().shut_down();
    }
}
