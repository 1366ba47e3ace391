//! How promising a fault is. The rules name no program, but their weights were chosen on the record of a
//! full sweep of one.

use std::sync::LazyLock;

use regex::Regex;

use super::survey::FaultCandidate;
use crate::format::trace::{DiskCall, FaultAction, Message, PlantedFault};

/// Two faults, or one on a repeat, are rarer in life than one on a first try.
pub const REPEAT: u32 = 80;

/// What a fault can have in common with another, each with its penalty. The first is its very message.
pub fn features(fault: &PlantedFault) -> Vec<(String, u32)> {
    let PlantedFault { link, phase, message, action, .. } = fault;
    let (target, route, class) = (fault.target(), message.route(), fault_class(fault));
    vec![
        (format!("{target} {phase:?}"), 40),
        (format!("{target} {phase:?} {class}"), 200),
        (format!("{link} {route} {:?} {class}", message.at()), 15),
        (format!("{link} {route}"), 3),
        (format!("{phase:?}"), 1),
        (format!("{link} {action}"), 1),
    ]
}

pub fn penalty(candidate: &FaultCandidate) -> u32 {
    priority_penalty(&candidate.fault) + disk_penalty(candidate)
}

/// How much a person would miss a file, from the most to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum FileWorth {
    Project = 0,
    ReadLater = 20,
    Other = 200,
    Disposable = 600,
}

impl FileWorth {
    pub fn of(candidate: &FaultCandidate) -> Self {
        static DISPOSABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)^tmp/|cache|(\b|_)(logs?|locks?|debug|telemetry|git)(\b|_)")
                .expect("the pattern is valid")
        });
        match candidate.fault.message.path() {
            path if path.starts_with("project/") && !path.contains("/.git/") => Self::Project,
            path if DISPOSABLE.is_match(path) => Self::Disposable,
            _ if candidate.is_read_later => Self::ReadLater,
            _ => Self::Other,
        }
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
/// one particular thing. A loss always takes a path for errors, and a delay need not.
fn priority_penalty(fault: &PlantedFault) -> u32 {
    let reach = match is_a_read(fault) {
        false => 0,
        true if fault.message.path().contains("{id}") => 10,
        true => 80,
    };
    let is_a_repeat = fault.link.is_a_wire() && fault.occurrence.get() > 1;
    let is_only_late = matches!(fault.action, FaultAction::LateRequest | FaultAction::LateResponse);
    reach + 30 * u32::from(is_only_late) + REPEAT * u32::from(is_a_repeat)
}

/// A write is where a disk fails first, and what a program does about an error has more bugs than what
/// a kill leaves.
fn disk_penalty(candidate: &FaultCandidate) -> u32 {
    let PlantedFault { message: Message::Disk { call, .. }, action, occurrence, .. } =
        &candidate.fault
    else {
        return 0;
    };
    let call = match call {
        DiskCall::Write => 0,
        DiskCall::Rename => 30,
        _ => 60,
    };
    FileWorth::of(candidate) as u32
        + call
        + 20 * u32::from(*action == FaultAction::Kill)
        + 10 * (occurrence.get() - 1)
}
