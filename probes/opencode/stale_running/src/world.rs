//! Does each step to the real OpenCode, and waits until all that the step sets off has happened.
//! A step therefore has the same effect on every run, which is what lets a trace be shrunk.

use std::collections::BTreeMap;

use probehost_opencode::{Child, OpenCode, Session, Subagent, Tui};
use probehost_sdk::network::{Conditions, Flow, Pattern};
use probehost_sdk::{Error, Observation, Probe, Result, Signal};

use crate::model::{Model, ROOTS, Restarts, VIEWED, Windows};
use crate::moves::{Move, Reply, Spawn, Stop};

pub struct World<'probe> {
    probe: &'probe Probe,
    app: OpenCode,
    tui: Tui,
    roots: Vec<Session>,
    children: BTreeMap<String, Child>,
}

impl<'probe> World<'probe> {
    pub fn start(probe: &'probe Probe, restarts: Restarts) -> Result<Self> {
        let app = match restarts {
            Restarts::Service => OpenCode::setup(probe).service().start()?,
            Restarts::Off | Restarts::Plain => OpenCode::start(probe)?,
        };
        let (tui, viewed) = app.open_tui_on_new_root(VIEWED)?;
        let mut roots = vec![viewed];
        for title in ROOTS.into_iter().filter(|title| *title != VIEWED) {
            roots.push(app.create_root(title)?);
        }
        let world = Self { probe, app, tui, roots, children: BTreeMap::new() };
        world.tui.wait_until_connected()?;
        Ok(world)
    }

    /// Does a step that takes the model from `now` to `next`.
    pub fn perform(&mut self, step: &Move, now: &Model, next: &Model) -> Result<()> {
        match step {
            Move::Background(spawn) => {
                let child = self.spawn(spawn, Subagent::background(&spawn.child))?;
                if spawn.reply == Reply::Short { child.wait_until_reported() } else { Ok(()) }
            }
            Move::Foreground(spawn) => {
                self.spawn(spawn, Subagent::foreground(&spawn.child)).map(drop)
            }
            Move::Release { child } => self.end_child(child, now, Child::release),
            Move::InterruptChild { child } => {
                self.end_child(child, now, |it| it.session().interrupt())
            }
            Move::InterruptRoot { root } => self.root(root)?.interrupt(),
            Move::Escape => self.escape(now.windows),
            Move::Latency { .. } | Move::Blackhole | Move::Close { .. } => {
                self.set_wire(next.windows)
            }
            Move::Kill => {
                self.set_wire(next.windows)?;
                self.tui.wire().reset(&Pattern::any()).map(drop)
            }
            Move::Restart { signal } => self.restart(*signal, now, next),
            Move::Verify => self.verify(),
        }
    }

    /// Waits until the server's active set is the one that the model predicts.
    pub fn settle(&mut self, model: &Model) -> Result<()> {
        let mut active =
            model.waiting_roots().map(|root| self.root(root)).collect::<Result<Vec<_>>>()?;
        for name in model.children.keys() {
            active.push(self.child(name)?.session());
        }
        self.app.wait_for_active(active)?;
        let mut ended = self.children.extract_if(.., |name, _| !model.children.contains_key(name));
        ended.try_for_each(|(_, child)| child.forget())
    }

    fn spawn(&mut self, spawn: &Spawn, subagent: Subagent) -> Result<&Child> {
        let child = self.root(&spawn.root)?.spawn(match spawn.reply {
            Reply::Short => subagent,
            Reply::Held => subagent.held(),
            Reply::HeldAfterOutput => subagent.held_after("Working on it. "),
        })?;
        Ok(self.children.entry(spawn.child.clone()).or_insert(child))
    }

    /// Between a background child's end and its parent's waking, the active set already looks
    /// settled. So this waits for the report.
    fn end_child(&self, name: &str, now: &Model, end: impl Fn(&Child) -> Result<()>) -> Result<()> {
        let child = self.child(name)?;
        end(child)?;
        match now.children.get(name).filter(|held| !held.foreground) {
            Some(held) if now.is_waiting(&held.root) => child.wait_until_report_is_queued(),
            Some(_) => child.wait_until_reported(),
            None => Ok(()),
        }
    }

    fn escape(&self, windows: Windows) -> Result<()> {
        if !windows.kill {
            self.tui.interrupt()?;
            self.probe.cover("escape-interrupted");
        } else if self.tui.try_to_interrupt()? {
            self.probe.no_effect("the TUI is cut off, so its request to interrupt was lost");
            self.probe.cover("escape-lost");
        } else {
            self.probe.no_effect("the TUI is cut off, and does not know that its root is running");
        }
        Ok(())
    }

    fn set_wire(&self, Windows { latency, blackhole, kill }: Windows) -> Result<()> {
        let flow = Flow::new().latency(latency.unwrap_or_default());
        let conditions = Conditions::new().both(if blackhole { flow.blackhole() } else { flow });
        self.tui.wire().set_conditions(&if kill { conditions.refuse() } else { conditions })
    }

    fn restart(&self, stop: Stop, now: &Model, next: &Model) -> Result<()> {
        let (signal, point) = match stop {
            Stop::Term => (Signal::Term, "restart-term"),
            Stop::Kill => (Signal::Kill, "restart-kill"),
        };
        self.app.restart(signal)?;
        self.probe.cover(point);
        if now.restarts == Restarts::Service {
            self.wait_until_resumed(now, next)?;
            self.probe.cover("restart-service");
        }
        // Whether the TUI misses the next steps must depend on the open faults, not on its retry timer.
        let cut_off = now.windows.kill || now.windows.blackhole;
        if cut_off { Ok(()) } else { self.tui.wait_until_connected() }
    }

    /// The service is ready before it resumes anything, so its active set cannot be trusted yet.
    fn wait_until_resumed(&self, now: &Model, next: &Model) -> Result<()> {
        for name in next.children.keys() {
            self.child(name)?.gate().wait_until_reached()?;
        }
        for root in now.waiting_roots() {
            let check = self.probe.check("service-resumes").expecting("the root to end its turn");
            self.app.api().eventually(check, || {
                let last = self.root(root)?.latest_messages(1)?;
                let ended = last.iter().any(|message| message.ends_turn_well());
                Ok(Observation::that(ended, format!("{root} has not finished the turn it was in")))
            })?;
        }
        Ok(())
    }

    fn verify(&self) -> Result<()> {
        self.tui.reconnect()?;
        let picker = self.tui.open_picker()?;
        let comparison = picker.compare_with_server(&self.roots)?;
        comparison.check(self.probe)?;
        self.probe.log(&format!("spinners: {comparison}"));
        for spins in comparison.spinners().into_values() {
            self.probe.cover(if spins { "verified-running-root" } else { "verified-idle-root" });
        }
        picker.close()
    }

    fn root(&self, title: &str) -> Result<&Session> {
        let root = self.roots.iter().find(|root| root.title() == title);
        root.ok_or_else(|| Error::unjudged(format!("there is no {title}")))
    }

    fn child(&self, name: &str) -> Result<&Child> {
        self.children.get(name).ok_or_else(|| Error::unjudged(format!("there is no {name}")))
    }
}
