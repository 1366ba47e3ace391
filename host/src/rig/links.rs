//! The run's links, and the faults that a trace or a sweep plants on their whole requests.
//!
//! A TUI's wire always has a proxy. The model and the MCP server get one only if a fault needs it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::programs::loopback;
use super::proxy::{Action, ArmedTrigger, Pattern, Proxy, Trigger, Upstream};
use super::{Context, Error, Result};
use crate::format::target::Http;
use crate::format::trace::{FaultAction, Link, Message, Phase, PlantedFault};

/// Long enough for the probe's next steps to overtake the message, and short enough to stay below
/// the timeouts of programs and probes.
const DELAY: Duration = Duration::from_secs(3);

pub struct Links {
    context: Context,
    state: Mutex<State>,
}

struct State {
    /// Each proxy, with the links that refer to it.
    proxies: Vec<(Vec<Link>, Arc<Proxy>)>,
    faults: Vec<Planted>,
    phase: Phase,
}

struct Planted {
    fault: PlantedFault,
    /// It skips the occurrences that have not passed yet.
    trigger: Trigger,
    /// Set while the fault's phase lasts, and kept once it has hit.
    armed: Option<ArmedTrigger>,
}

impl Links {
    pub fn new(context: &Context, faults: &[PlantedFault], http: &Http) -> Result<Self> {
        let mut planted = Vec::new();
        for (index, fault) in faults.iter().enumerate() {
            if let Message::Request { method, path, at: None } = &fault.message {
                let trigger =
                    Trigger { planted: Some(index), ..trigger(fault, method, path, http)? };
                planted.push(Planted { fault: fault.clone(), trigger, armed: None });
            }
        }
        let state =
            Mutex::new(State { proxies: Vec::new(), faults: planted, phase: Phase::default() });
        let links = Self { context: context.clone(), state };
        links.change_phase(|_| {}).map(|()| links)
    }

    /// Opens a TUI's wire to the server.
    pub fn open_tui_proxy(
        &self,
        tui: &str,
        is_swept: bool,
        server: Upstream,
    ) -> Result<Arc<Proxy>> {
        if is_swept {
            self.context.fault_points.mark_swept(tui);
        }
        let names = [Link::Tui(tui.to_owned())].into_iter();
        self.open(tui, names.chain(is_swept.then_some(Link::EveryTui)).collect(), server)
    }

    /// The address at which the target reaches one of the rig's own servers.
    pub fn address_for(&self, link: Link, server: SocketAddr) -> Result<SocketAddr> {
        if self.state.lock().faults.iter().all(|planted| planted.fault.link != link) {
            return Ok(server);
        }
        let proxy = self.open(&link.to_string(), vec![link], Upstream::listening(server))?;
        Ok(loopback(proxy.port()))
    }

    /// Arms the faults of the new phase on all links, and disarms the others. Each fires at most once.
    pub fn change_phase(&self, change: impl FnOnce(&mut Phase)) -> Result<()> {
        let State { proxies, faults, phase } = &mut *self.state.lock();
        change(phase);
        self.context.disk.enter_phase(phase);
        self.context.fault_points.enter_phase(phase);
        for planted in faults {
            planted.disarm();
            if planted.armed.is_none() && planted.fault.applies_in(phase) {
                planted.armed = Some(ArmedTrigger::new(&self.context, planted.trigger.clone()));
                proxies.iter().try_for_each(|(names, proxy)| planted.arm_on(names, proxy))?;
            }
        }
        Ok(())
    }

    fn open(&self, name: &str, names: Vec<Link>, server: Upstream) -> Result<Arc<Proxy>> {
        let proxy = Arc::new(Proxy::start(&self.context, name, server)?);
        let mut state = self.state.lock();
        state.faults.iter().try_for_each(|planted| planted.arm_on(&names, &proxy))?;
        state.proxies.push((names, Arc::clone(&proxy)));
        Ok(proxy)
    }
}

impl Planted {
    /// A later mark with the same name continues the phase, so the count of occurrences is kept.
    fn disarm(&mut self) {
        self.armed.iter().for_each(ArmedTrigger::disarm);
        if let Some(unfired) = self.armed.take_if(|armed| armed.hits() == 0) {
            self.trigger.skip -= unfired.skipped();
        }
    }

    /// Arms the fault on a proxy, if its phase has begun and the proxy is on the fault's link.
    fn arm_on(&self, names: &[Link], proxy: &Proxy) -> Result<()> {
        let armed = self.armed.as_ref().filter(|_| names.contains(&self.fault.link));
        armed.map_or(Ok(()), |armed| proxy.arm_shared(armed))
    }
}

fn trigger(fault: &PlantedFault, method: &str, path: &str, http: &Http) -> Result<Trigger> {
    let on_route = http.on_route(path).map_err(|error| Error::Invalid(error.to_string()))?;
    let pattern = Pattern::new(Some(method), None, None)?.with_path(path, on_route);
    let action = match fault.action {
        FaultAction::DropRequest => Action::DropRequest,
        FaultAction::DropResponse => Action::DropResponse,
        FaultAction::LateRequest => Action::HoldRequest(Some(DELAY)),
        FaultAction::LateResponse => Action::HoldResponse(Some(DELAY)),
        FaultAction::Status503 => Action::Status { status: 503, body: String::new() },
        other => return Err(Error::Invalid(format!("`{other}` needs a point to strike `at`"))),
    };
    Ok(Trigger { skip: fault.occurrence.get() - 1, ..Trigger::new(pattern, action) })
}
