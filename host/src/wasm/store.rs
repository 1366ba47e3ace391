//! What a guest's instance holds: a WASI that grants nothing, its memory limit, and the rig.

use std::sync::Arc;

use wasmtime::component::{ResourceTable, ResourceTableError};
use wasmtime::{Engine, ResourceLimiter, Store, format_err};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::console::Console;
use super::session::Session;
use crate::format::limits::{Limit, Limits};
use crate::rig::{self, Rig, Tui};
use crate::util::random::Random;

/// Room beside a body of the largest size for the path and the headers that go with it.
const ARGUMENT_OVERHEAD_BYTES: usize = 1 << 20;

pub struct State {
    wasi: WasiCtx,
    table: ResourceTable,
    limits: Limits,
    /// The bytes of all the guest's memories and tables together.
    allocated: usize,
    /// The bytes that count against the `input` limit.
    input_bytes: usize,
    session: Option<Session>,
    pub console: Console,
    /// The activity count at the end of the latest `wait-for-activity`.
    pub activity_seen: u64,
}

impl State {
    pub fn store(engine: &Engine, limits: Limits, session: Option<Session>) -> Store<Self> {
        let context = session.as_ref().map(|session| session.rig.context.clone());
        let seed = context.as_ref().map_or(0, |context| context.seed);
        let console = Console::new(context);
        // No folders, variables, arguments or input are added, and the network is refused.
        let wasi = WasiCtx::builder()
            .stdout(console.stdout())
            .stderr(console.stderr())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .secure_random(Random::new(seed, "wasi secure").into_rng())
            .insecure_random(Random::new(seed, "wasi insecure").into_rng())
            .insecure_random_seed(Random::new(seed, "wasi hash").below(u64::MAX).into())
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits.get(Limit::Handles) as usize);
        let largest_body = limits.get(Limit::HttpBody) as usize;
        let state = Self {
            wasi,
            table,
            limits,
            allocated: 0,
            input_bytes: 0,
            session,
            console,
            activity_seen: 0,
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| state);
        store.set_hostcall_fuel(largest_body.saturating_add(ARGUMENT_OVERHEAD_BYTES));
        store.set_epoch_deadline(1);
        store
    }

    /// Fails once the run is halted, so that every import then traps.
    pub fn session(&mut self) -> rig::Result<&mut Session> {
        let session = self.session_between_steps()?;
        session.effects.note_call();
        Ok(session)
    }

    /// For the calls that need not be part of a step, such as those that end it or read the clock.
    pub fn session_between_steps(&mut self) -> rig::Result<&mut Session> {
        let session = self
            .session
            .as_mut()
            .ok_or_else(|| rig::Error::Denied("`describe` may not call the host".into()))?;
        session.rig.context.activity.ensure_running()?;
        Ok(session)
    }

    pub fn into_session(self) -> Option<Session> {
        self.session
    }

    /// For a call that may change the target.
    pub fn rig(&mut self) -> rig::Result<&Rig> {
        let session = self.session()?;
        session.ends_on_a_snapshot = false;
        Ok(&session.rig)
    }

    /// For a call that only looks at a TUI.
    pub fn tui(&mut self, id: u32) -> rig::Result<Arc<Tui>> {
        self.session()?.rig.tui(id)
    }

    /// The rig, for a call that stores `argument`. Its size counts against the `input` limit.
    pub fn rig_with_input(&mut self, argument: &str) -> rig::Result<&Rig> {
        self.input_bytes = self.input_bytes.saturating_add(argument.len());
        let (input_bytes, rig) = (self.input_bytes, self.rig()?);
        rig.context.within(Limit::Input, input_bytes).map(|()| rig)
    }

    /// Names the limit that caused a trap, if it is one that Wasmtime enforces.
    pub fn limit_reached_by(&self, trap: &wasmtime::Error) -> Option<String> {
        let limit = if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) {
            Limit::Handles
        } else if trap.root_cause().to_string().contains("fuel allocated for hostcalls") {
            // The type of this error is private.
            Limit::HttpBody
        } else {
            return None;
        };
        Some(self.limits.reached(limit))
    }

    /// Growth over the limit traps. If it were only refused, the guest would report just
    /// "unreachable".
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.allocated = self.allocated.saturating_add(bytes);
        if self.allocated as u64 > self.limits.get(Limit::Memory) {
            return Err(format_err!("{}", self.limits.reached(Limit::Memory)));
        }
        Ok(true)
    }
}

impl ResourceLimiter for State {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}
