//! The target's processes: those that are there, and the latest that have ended.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use nix::unistd::{Pid, getsid};
use parking_lot::Mutex;
use serde::Serialize;

use crate::format::exit::Exit;
use crate::format::target::{Pattern, Target};
use crate::util::bounded::push_bounded;
use crate::util::procfs::{self, Stat};
use crate::util::text::clip;

const MOST_ENDED: usize = 256;
const COMMAND_BYTES: usize = 1024;

/// One process, as `wit/processes.wit` describes it.
#[derive(Clone, Debug, Serialize)]
pub struct Member {
    pub id: i32,
    pub parent: Option<i32>,
    pub owner: String,
    pub command: String,
    pub state: &'static str,
    pub cpu_ms: u64,
    pub memory_bytes: u64,
    pub exit: Option<Exit>,
}

/// A program that the rig started, with all that descends from it.
#[derive(Clone)]
pub struct Family {
    /// What the rig calls the program.
    pub name: String,
    /// The parent of the program, and of whatever loses its own.
    pub leader: Pid,
}

impl Family {
    pub fn living(&self) -> impl Iterator<Item = (Pid, Stat)> + use<> {
        let members = procfs::descendants(self.leader).into_iter();
        members
            .filter_map(|id| Some((id, Stat::of(id).filter(|it| !matches!(it.state, 'Z' | 'X'))?)))
    }

    fn members(&self) -> Vec<Member> {
        self.living().map(|(id, stat)| self.describe(id, &stat)).collect()
    }

    pub fn describe(&self, id: Pid, stat: &Stat) -> Member {
        let state = match stat.state {
            'R' => "running",
            _ if stat.is_stopped() => "stopped",
            _ => "sleeping",
        };
        Member {
            id: id.as_raw(),
            parent: (stat.parent != self.leader).then_some(stat.parent.as_raw()),
            owner: self.name.clone(),
            command: clip(procfs::command(id).join(" ").trim_end(), COMMAND_BYTES).into_owned(),
            state,
            cpu_ms: stat.cpu.as_millis() as u64,
            memory_bytes: stat.memory_bytes,
            exit: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct ProcessTable(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// They match the commands that may outlive what started them.
    daemons: Vec<Pattern>,
    /// A command line has no way to declare a daemon, so one is known by its leaving the session.
    guesses_daemons: bool,
    families: BTreeMap<Pid, Family>,
    ended: VecDeque<Member>,
}

impl ProcessTable {
    pub fn new(target: &Target) -> Self {
        let (daemons, guesses_daemons) = (target.daemons.clone(), !target.command_line.is_empty());
        Self(Arc::new(Mutex::new(State { daemons, guesses_daemons, ..State::default() })))
    }

    pub fn add(&self, family: &Family) {
        self.0.lock().families.insert(family.leader, family.clone());
    }

    /// Must come before the leader is reaped, after which another process may get its id.
    pub fn forget(&self, family: &Family) {
        self.0.lock().families.remove(&family.leader);
    }

    /// Only the first record of a process is kept.
    pub fn record_end(&self, member: Member, exit: Exit) {
        let ended = &mut self.0.lock().ended;
        if !ended.iter().any(|it| it.id == member.id) {
            let member = Member { state: "ended", memory_bytes: 0, exit: Some(exit), ..member };
            push_bounded(ended, member, MOST_ENDED);
        }
    }

    pub fn list(&self) -> Vec<Member> {
        let state = self.0.lock();
        let living = state.families.values().flat_map(Family::members);
        let all =
            BTreeMap::from_iter(living.chain(state.ended.iter().cloned()).map(|it| (it.id, it)));
        all.into_values().collect()
    }

    /// A family's living members, other than its daemons and what those started.
    pub fn without_daemons(&self, family: &Family) -> Vec<Member> {
        let (state, mut excused) = (self.0.lock(), Vec::new());
        let mut members = family.members();
        members.retain(|member| {
            let session = getsid(Some(Pid::from_raw(member.id)));
            let is_daemon = state.daemons.iter().any(|Pattern(it)| it.is_match(&member.command))
                || (state.guesses_daemons && session != getsid(Some(family.leader)))
                || member.parent.is_some_and(|parent| excused.contains(&parent));
            excused.extend(is_daemon.then_some(member.id));
            !is_daemon
        });
        members
    }
}
