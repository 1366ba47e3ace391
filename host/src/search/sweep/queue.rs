//! Which fault to try next. A fault that resembles those already tried is the least likely to show a
//! new bug, so each resemblance adds a penalty, and the fault with the lowest goes first.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::FaultCandidate;
use crate::format::folder::{RunResult, Verdict};
use crate::format::trace::{DiskCall, FaultAction, Message, PlantedFault};
use crate::search::Shard;

/// The faults of one run.
type Entry = Vec<PlantedFault>;

#[derive(Default)]
pub struct FaultQueue {
    untried: Vec<Entry>,
    /// Every fault that any run has shown to be possible, whichever shard it fell to.
    seen: BTreeSet<PlantedFault>,
    /// How many of the faults so far had each feature.
    features: HashMap<(Feature, String), u32>,
    /// The general names of the files that a later start reads.
    read_later: BTreeSet<String>,
}

/// What two faults can have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature {
    /// A fault of the same class on the same message.
    ClassAndMessage,
    /// A fault of the same class at the same point of the same route, in any phase.
    Class,
    /// The very same message. It does not count where a fault broke something, since code that
    /// mishandles one fault tends to mishandle others.
    Message,
    Route,
    Phase,
    Action,
}

impl Feature {
    const PENALTIES: [(Self, u32); 6] = [
        (Self::ClassAndMessage, 200),
        (Self::Message, 40),
        (Self::Class, 15),
        (Self::Route, 3),
        (Self::Phase, 1),
        (Self::Action, 1),
    ];

    fn of(self, fault: &PlantedFault) -> (Self, String) {
        let PlantedFault { link, phase, message, action, .. } = fault;
        let (route, at) = (message.route(), message.at());
        let value = match self {
            Self::ClassAndMessage => {
                format!("{} {phase:?} {}", fault.target(), fault_class(fault))
            }
            Self::Class => format!("{link} {route} {at:?} {}", fault_class(fault)),
            Self::Message => format!("{} {phase:?}", fault.target()),
            Self::Route => format!("{link} {route}"),
            Self::Phase => format!("{phase:?}"),
            Self::Action => format!("{link} {action}"),
        };
        (self, value)
    }
}

/// The action that stands for those which a program can hardly tell from it.
fn fault_class(fault: &PlantedFault) -> FaultAction {
    use FaultAction::*;
    match fault.action {
        DropRequest => Status503,
        // A read changes nothing, so it makes no difference whether the server saw it.
        DropResponse if is_a_read(fault) => Status503,
        Overloaded => Status500,
        other => other,
    }
}

fn is_a_read(fault: &PlantedFault) -> bool {
    matches!(&fault.message, Message::Request { method, .. } if matches!(&**method, "GET" | "HEAD" | "OPTIONS"))
}

/// What a program does wrong shows most where it changes something, and then where it reads about
/// one particular thing. A loss always takes a path for errors, and a delay need not. Two faults, or
/// one on a repeat, are rarer in life than one on a first try.
fn priority_penalty(entry: &[PlantedFault], fault: &PlantedFault) -> u32 {
    let reach = match is_a_read(fault) {
        false => 0,
        true if fault.message.path().contains("{id}") => 10,
        true => 80,
    };
    let is_a_repeat = fault.link.is_a_wire() && fault.occurrence.get() > 1;
    let is_only_late = matches!(fault.action, FaultAction::LateRequest | FaultAction::LateResponse);
    reach + 30 * u32::from(is_only_late) + 80 * (u32::from(is_a_repeat) + entry.len() as u32 - 1)
}

/// A person misses the project's files most, and then what the next start reads. A write is where a
/// disk fails first, and what a program does about an error has more bugs than what a kill leaves.
fn disk_penalty(fault: &PlantedFault, is_read_later: bool) -> u32 {
    static DISPOSABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^tmp/|cache|(\b|_)(logs?|locks?|debug|telemetry|git)(\b|_)")
            .expect("the pattern is valid")
    });
    let Message::Disk { call, path } = &fault.message else { return 0 };
    let file = if path.starts_with("project/") && !path.contains("/.git/") {
        0
    } else if DISPOSABLE.is_match(path) {
        600
    } else if is_read_later {
        20
    } else {
        200
    };
    let call = match call {
        DiskCall::Write => 0,
        DiskCall::Rename => 30,
        _ => 60,
    };
    file + call
        + 20 * u32::from(fault.action == FaultAction::Kill)
        + 10 * (fault.occurrence.get() - 1)
}

impl FaultQueue {
    /// Takes what the untouched run met.
    pub fn new(candidates: &[FaultCandidate], shard: Shard) -> Self {
        let seen = BTreeSet::from_iter(candidates.iter().map(|candidate| &candidate.fault));
        // Shards agree on the sorted order, even if their runs met the messages in another.
        let own: BTreeSet<_> = shard.take(seen.iter().copied()).collect();
        let mut queue = Self::default();
        queue.add(candidates.iter().filter(|it| own.contains(&it.fault)));
        queue.seen.extend(seen.into_iter().cloned());
        queue
    }

    /// Queues those that it has not seen yet.
    pub fn add<'a>(&mut self, candidates: impl IntoIterator<Item = &'a FaultCandidate>) {
        for FaultCandidate { fault, is_read_later, .. } in candidates {
            self.read_later.extend(is_read_later.then(|| fault.message.path().to_owned()));
            if self.seen.insert(fault.clone()) {
                self.untried.push(vec![fault.clone()]);
            }
        }
    }

    pub fn untried(&self) -> &[Entry] {
        &self.untried
    }

    pub fn take(&mut self) -> Option<Entry> {
        self.take_by(|_| 0)
    }

    /// Takes the best of the entries with the lowest `rank`.
    pub fn take_by(&mut self, rank: impl Fn(&[PlantedFault]) -> u64) -> Option<Entry> {
        let entries = self.untried.iter().enumerate();
        let (first, _) = entries.min_by_key(|(_, it)| (rank(it), self.penalty(it)))?;
        let entry = self.untried.remove(first);
        for (kind, _) in Feature::PENALTIES {
            *self.features.entry(kind.of(entry.last()?)).or_default() += 1;
        }
        Some(entry)
    }

    /// Hears how a run with an entry ended, and what it met. Says how many entries that adds.
    pub fn learn(&mut self, result: &RunResult, candidates: Vec<FaultCandidate>) -> usize {
        let before = self.untried.len();
        match (&result.faults[..], result.verdict) {
            ([.., last], Verdict::Fail) if result.faults_fired() => {
                self.features.remove(&Feature::Message.of(&last.planted));
            }
            ([first], Verdict::Pass) => {
                for FaultCandidate { fault, .. } in
                    candidates.into_iter().filter(|it| it.follows_a_fault)
                {
                    if self.seen.insert(fault.clone()) {
                        self.untried.push(vec![first.planted.clone(), fault]);
                    }
                }
            }
            _ => {}
        }
        self.untried.len() - before
    }

    fn penalty(&self, entry: &[PlantedFault]) -> u32 {
        let Some(fault) = entry.last() else { return 0 };
        let resemblance = Feature::PENALTIES
            .map(|(kind, penalty)| penalty * self.features.get(&kind.of(fault)).unwrap_or(&0));
        let is_read_later = self.read_later.contains(fault.message.path());
        resemblance.iter().sum::<u32>()
            + priority_penalty(entry, fault)
            + disk_penalty(fault, is_read_later)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(routes: &[(&str, &str, &str)]) -> FaultQueue {
        let candidates = |&(method, path, phase): &(&str, &str, &str)| {
            FaultAction::ON_REQUESTS.map(|action| FaultCandidate {
                fault: PlantedFault::new(action, method, path, Some(phase)),
                step: 0,
                follows_a_fault: false,
                is_read_later: false,
            })
        };
        FaultQueue::new(&Vec::from_iter(routes.iter().flat_map(candidates)), "1/1".parse().unwrap())
    }

    #[test]
    fn every_fault_comes_once_and_different_kinds_come_first() {
        let mut queue =
            queue(&[("GET", "/a", "one"), ("POST", "/b", "one"), ("POST", "/b", "two")]);
        let order = Vec::from_iter(std::iter::from_fn(|| queue.take()).flatten());
        assert_eq!((order.len(), BTreeSet::from_iter(&order).len()), (15, 15));
        assert_eq!(order[0].message.route(), "POST /b");
        let first = order.iter().filter(|it| it.message.route() == "POST /b").take(8);
        assert_eq!(
            BTreeSet::from_iter(first.map(|it| (fault_class(it), &it.phase))).len(),
            8,
            "{order:#?}"
        );
        assert_ne!(order[0].phase, order[1].phase);
    }

    #[test]
    fn the_project_comes_before_what_a_start_reads_and_caches_come_last() {
        let files =
            [("home/.cache/a", true), ("home/b", false), ("home/c", true), ("project/d", false)];
        let candidates = files.map(|(path, is_read_later)| FaultCandidate {
            fault: PlantedFault {
                message: Message::Disk { call: DiskCall::Write, path: path.into() },
                ..PlantedFault::new(FaultAction::DiskFull, "", "", None)
            },
            step: 0,
            follows_a_fault: false,
            is_read_later,
        });
        let mut queue = FaultQueue::new(&candidates, "1/1".parse().unwrap());
        let order = std::iter::from_fn(|| queue.take()).map(|it| it[0].message.path().to_owned());
        assert_eq!(Vec::from_iter(order), ["project/d", "home/c", "home/b", "home/.cache/a"]);
    }
}
