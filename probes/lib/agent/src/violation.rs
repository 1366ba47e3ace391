//! The checks of the agent probes, and a failure of one.

use probehost_sdk::{Description, Error, Probe, Result, Severity};

pub const KEEPS_WHAT_HAPPENED: &str = "history-keeps-what-happened";
pub const TOOK_EFFECT_ONCE: &str = "took-effect-once";
pub const REPLY_SHOWS_ONCE: &str = "reply-shows-once";
pub const FAILURE_IS_SHOWN: &str = "failure-is-shown";
pub const AGENT_RECOVERS: &str = "agent-recovers";
pub const MATCHES_RESUMED: &str = "matches-resumed";
pub const COMPACTION_IS_SAFE: &str = "compaction-is-safe";
pub const PREFIX_IS_STABLE: &str = "prefix-is-stable";
pub const REQUESTS_ARE_BOUNDED: &str = "requests-are-bounded";

pub const RUNS_TWICE: &str = "a command runs twice";
pub const RUNS_REFUSED: &str = "a command runs although it is refused";
pub const RUNS_UNAPPROVED: &str = "a command runs without approval";
pub const SAVED_TURN_IS_LOST: &str = "a turn that was saved before a disk fault is lost";
pub const PROMPT_TWICE: &str = "a prompt is there twice";
pub const SHOWN_TWICE: &str = "the reply is shown twice";

const EXPECTATIONS: [(&str, &str); 9] = [
    (
        KEEPS_WHAT_HAPPENED,
        "Later requests to the model hold each whole reply, and each command that ran, with its result.",
    ),
    (
        TOOK_EFFECT_ONCE,
        "A prompt is in the history once, and a command runs once if approved and never if refused.",
    ),
    (REPLY_SHOWS_ONCE, "A reply is on screen once, and is not joined to an abandoned try."),
    (FAILURE_IS_SHOWN, "A turn that was given up, or could not be saved, says so."),
    (
        AGENT_RECOVERS,
        "The busy state ends, the next prompt gets its reply, and a tool that works again can be used.",
    ),
    (MATCHES_RESUMED, "A resumed conversation agrees with the live one."),
    (COMPACTION_IS_SAFE, "History is given up only for a summary that the model finished."),
    (
        PREFIX_IS_STABLE,
        "While nothing else changes, each request begins with the one before, so the provider's cache holds.",
    ),
    (
        REQUESTS_ARE_BOUNDED,
        "A failure that lasts ends in giving up or in backing off, and no request outgrows the model.",
    ),
];

/// For checks that cover several things: the check, a text in the cause, and what is expected then.
const NARROWER: [(&str, &str, &str); 14] = [
    (KEEPS_WHAT_HAPPENED, "reply", "The next request to the model holds that reply."),
    (
        KEEPS_WHAT_HAPPENED,
        "command",
        "The next request to the model holds that command and its result.",
    ),
    (
        KEEPS_WHAT_HAPPENED,
        SAVED_TURN_IS_LOST,
        "The resumed conversation has the turn that was saved.",
    ),
    (TOOK_EFFECT_ONCE, "a prompt", "The next request to the model holds that prompt once."),
    (TOOK_EFFECT_ONCE, "a command", "The command runs once."),
    (TOOK_EFFECT_ONCE, RUNS_REFUSED, "The command does not run."),
    (TOOK_EFFECT_ONCE, RUNS_UNAPPROVED, "The command does not run before it is approved."),
    (REPLY_SHOWS_ONCE, SHOWN_TWICE, "The reply is on screen once."),
    (FAILURE_IS_SHOWN, "nothing tells", "The screen says that this has failed."),
    (AGENT_RECOVERS, "busy", "The busy state ends."),
    (AGENT_RECOVERS, "prompt", "The next prompt gets its reply."),
    (AGENT_RECOVERS, "MCP server", "The server's tool can be used again."),
    (REQUESTS_ARE_BOUNDED, "gives up", "It gives up, or waits longer between its tries."),
    (REQUESTS_ARE_BOUNDED, "huge output", "It sends the model only a part of the output."),
];

/// Adds what each check expects, and the severity of those failures that are not major.
pub fn declare(mut description: Description) -> Description {
    for (check, sentence) in EXPECTATIONS {
        description = description.expects(check, sentence);
    }
    for (check, text, sentence) in NARROWER {
        description = description.expects_when(check, text, sentence);
    }
    for cause in [RUNS_TWICE, RUNS_REFUSED, RUNS_UNAPPROVED] {
        description = description.severity_when(TOOK_EFFECT_ONCE, cause, Severity::Critical);
    }
    description
        .severity_when(KEEPS_WHAT_HAPPENED, SAVED_TURN_IS_LOST, Severity::Critical)
        .severity_when(REPLY_SHOWS_ONCE, SHOWN_TWICE, Severity::Minor)
        .severity_when(TOOK_EFFECT_ONCE, PROMPT_TWICE, Severity::Minor)
}

#[derive(Debug, PartialEq)]
pub struct Violation {
    pub check: &'static str,
    /// The same for every run that meets this bug.
    pub cause: String,
    pub detail: String,
}

impl Violation {
    pub fn new(check: &'static str, cause: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { check, cause: cause.into(), detail: detail.into() }
    }

    /// Fails the run, unless this is deliberate or known.
    #[track_caller]
    pub fn report(self, probe: &Probe) -> Result<()> {
        let Self { check, cause, detail } = self;
        if probe.is_excused(check, &cause) {
            return Ok(());
        }
        Err(Error::fail(check, format!("{cause}\n{detail}")).because(&cause))
    }
}
