//! The `hunt` entry of a description, with which a probe says how it is hunted.

use serde::{Deserialize, Serialize};

use crate::format::target::Target;
use crate::format::trace::Link;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HuntSpec {
    pub method: HuntMethod,
    /// The probe cannot run on a target that lacks one of these.
    #[serde(default)]
    pub needs: Vec<Need>,
    /// On a target that has one of these, a hunt runs the probe only if it is asked to.
    #[serde(default)]
    pub unless: Vec<Need>,
    /// The links on which a sweep plants faults. For the method `sweep`, an empty list means all but
    /// the disk. For `seeds`, they apply to the stories that the probe suggests.
    #[serde(default)]
    pub links: Vec<Link>,
    /// The parameter that says for how many seconds a seeded run goes on. A hunt lowers it near its end.
    pub duration: Option<String>,
    /// The parameter that says for how many seconds the probe waits before its first input. A hunt
    /// uses it to see whether a failure needs any input.
    pub delay: Option<String>,
}

/// How a hunt chooses a probe's runs. A hunt starts its probes in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HuntMethod {
    /// One run with no fault, and then one for each fault that can be planted in it.
    Sweep,
    /// Each step of the story in a run of its own, since a failure would hide the steps after it.
    Cases,
    /// One seed after another.
    Seeds,
}

/// Something that a target file may or may not describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    Tui,
    Server,
    Agent,
    Shell,
    Read,
    Write,
    Edit,
    Approval,
    Interrupt,
    Exit,
    Resume,
    Mcp,
    Compact,
    Headless,
    /// The headless command can give JSON.
    Json,
}

impl std::fmt::Display for Need {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Need {
    pub fn is_met_by(self, target: &Target) -> bool {
        let agent = target.agent.as_ref();
        match self {
            Self::Tui => target.tui.is_some(),
            Self::Server => target.server.is_some(),
            Self::Agent => agent.is_some(),
            Self::Shell => agent.is_some_and(|it| it.shell.is_some()),
            Self::Read => agent.is_some_and(|it| it.read.is_some()),
            Self::Write => agent.is_some_and(|it| it.write.is_some()),
            Self::Edit => agent.is_some_and(|it| it.edit.is_some()),
            Self::Approval => agent.is_some_and(|it| it.shell_approval().is_some()),
            Self::Interrupt => agent.is_some_and(|it| it.interrupt.is_some()),
            Self::Exit => target.exit_keys().is_some(),
            Self::Resume => agent.is_some_and(|it| it.can_resume()),
            Self::Mcp => agent.is_some_and(|it| it.mcp.is_some()),
            Self::Compact => agent.is_some_and(|it| it.compact.is_some()),
            Self::Headless => agent.is_some_and(|it| it.headless.is_some()),
            Self::Json => {
                agent.and_then(|it| it.headless.as_ref()).is_some_and(|it| it.json.is_some())
            }
        }
    }

    /// The part of a target file that meets it, in words that follow "it needs".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Tui => "a [tui] section",
            Self::Server => "a [server] section",
            Self::Agent => "an [agent] section",
            Self::Shell => "the key `agent.shell`",
            Self::Read => "the key `agent.read`",
            Self::Write => "the key `agent.write`",
            Self::Edit => "the key `agent.edit`",
            Self::Approval => "the key `agent.approval`",
            Self::Interrupt => "the key `agent.interrupt`",
            Self::Exit => "the key `tui.exit` or `agent.exit`",
            Self::Resume => "the key `agent.resume`",
            Self::Mcp => "the key `agent.mcp`",
            Self::Compact => "the key `agent.compact`",
            Self::Headless => "the key `agent.headless`",
            Self::Json => "the key `agent.headless.json`",
        }
    }
}
