//! What should be so after each step. It never looks at OpenCode, so the steps on offer cannot
//! depend on timing, and the probe can wait for a predicted state instead of a quiet one.

use std::collections::BTreeMap;
use std::time::Duration;

use probehost_sdk::Offer;

use crate::moves::{Move, Reply, Spawn, Window};

pub const ROOTS: [&str; 6] = ["root-1", "root-2", "root-3", "root-4", "root-5", "root-6"];
/// The root that the TUI shows, and so the one that Escape interrupts.
pub const VIEWED: &str = ROOTS[0];

/// Keeps the cost of a step the same however long the run is.
const MAX_CHILDREN: usize = 8;
/// The service gives up on a turn that is restarted more often.
const MAX_RESUMES: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restarts {
    Off,
    /// A restart ends all work.
    Plain,
    /// A restart resumes background children, and ends foreground ones.
    Service,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub restarts: Restarts,
    pub children: BTreeMap<String, HeldChild>,
    pub windows: Windows,
    /// A second Escape into the same kill window would show nothing new.
    escape_was_lost: bool,
}

#[derive(Clone, Debug)]
pub struct HeldChild {
    pub root: String,
    pub foreground: bool,
    resumes: u32,
}

/// The faults that are open. They overlap freely.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Windows {
    pub latency: Option<Duration>,
    pub blackhole: bool,
    pub kill: bool,
}

impl Model {
    pub fn new(restarts: Restarts) -> Self {
        Self {
            restarts,
            children: BTreeMap::new(),
            windows: Windows::default(),
            escape_was_lost: false,
        }
    }

    /// Between steps, a root runs only while it waits for a foreground child.
    pub fn is_waiting(&self, root: &str) -> bool {
        self.children.values().any(|child| child.foreground && child.root == root)
    }

    pub fn waiting_roots(&self) -> impl Iterator<Item = &'static str> {
        ROOTS.into_iter().filter(|root| self.is_waiting(root))
    }

    pub fn offers(&self) -> Vec<Offer> {
        let Windows { latency, blackhole, kill } = self.windows;
        let has_room = self.children.len() < MAX_CHILDREN;
        let free_roots = || ROOTS.into_iter().filter(|root| has_room && !self.is_waiting(root));
        let windows = [("latency", latency.is_some()), ("blackhole", blackhole), ("kill", kill)];
        let open_windows = windows.iter().filter(|(_, open)| *open).map(|(name, _)| name);

        let mut offers = vec![
            Offer::new("background").with("root", free_roots()),
            Offer::new("foreground").with("root", free_roots()),
            // Escape reaches only the viewed root, so that one gets a second chance to be busy.
            Offer::new("foreground").with("root", free_roots().filter(|root| *root == VIEWED)),
            Offer::new("release").with("child", self.children.keys()),
            Offer::new("interrupt-child").with("child", self.children.keys()),
            Offer::new("interrupt-root").with("root", self.waiting_roots()),
            Offer::new("close").with("window", open_windows),
            Offer::new("verify"),
        ];
        offers.extend(windows.iter().filter(|(_, open)| !open).map(|(name, _)| Offer::new(name)));
        // A silent wire would keep the request, and a later step's turn would be the one it ends.
        let may_escape = if kill { !self.escape_was_lost } else { !blackhole };
        if self.is_waiting(VIEWED) && may_escape {
            offers.push(Offer::new("escape"));
        }
        let can_resume = self.children.values().all(|child| child.resumes < MAX_RESUMES);
        if self.restarts != Restarts::Off && can_resume {
            offers.push(Offer::new("restart"));
        }
        offers
    }

    pub fn after(&self, step: &Move) -> Self {
        let mut next = self.clone();
        match step {
            Move::Background(spawn) => next.spawn(spawn, false),
            Move::Foreground(spawn) => next.spawn(spawn, true),
            Move::Release { child } | Move::InterruptChild { child } => {
                next.children.remove(child);
            }
            Move::InterruptRoot { root } => next.interrupt(root),
            Move::Escape if self.windows.kill => next.escape_was_lost = true,
            Move::Escape => next.interrupt(VIEWED),
            Move::Latency { millis } => next.windows.latency = Some(Duration::from_millis(*millis)),
            Move::Blackhole => next.windows.blackhole = true,
            Move::Kill => (next.windows.kill, next.escape_was_lost) = (true, false),
            Move::Close { window: Window::Latency } => next.windows.latency = None,
            Move::Close { window: Window::Blackhole } => next.windows.blackhole = false,
            Move::Close { window: Window::Kill } => next.windows.kill = false,
            Move::Restart { .. } => next.children.retain(|_, child| {
                child.resumes += 1;
                self.restarts == Restarts::Service && !child.foreground
            }),
            Move::Verify => next.windows = Windows::default(),
        }
        next
    }

    fn spawn(&mut self, Spawn { root, child, reply }: &Spawn, foreground: bool) {
        if *reply != Reply::Short {
            let held = HeldChild { root: root.clone(), foreground, resumes: 0 };
            self.children.insert(child.clone(), held);
        }
    }

    fn interrupt(&mut self, root: &str) {
        self.children.retain(|_, child| !(child.foreground && child.root == root));
    }
}
