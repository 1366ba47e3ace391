//! The `hunt` entry of a description, with which a probe says how it is hunted.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::target::Target;
use crate::format::trace::{Link, Step};
use crate::util::text::display_as_stored;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// The steps of each case that is listed for the first pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Vec<Step>>,
    /// The step that ends a run of listed cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Step>,
    /// How many cases may share one run, if more than one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<NonZeroUsize>,
    /// Whether all its cases wait for the first pass of the other probes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
    /// The parameters of its seeded runs, where they are not the defaults.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, Value>,
    /// The parameter that says for how many seconds a seeded run goes on. A hunt lowers it near its end.
    pub duration: Option<String>,
    /// The parameter that says for how many seconds the probe waits before its first input. A hunt
    /// uses it to see whether a failure needs any input.
    pub delay: Option<String>,
    /// The parameter that says which percentage of its usual time a program gets before the probe
    /// takes it to hang. A shrink lowers it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patience: Option<String>,
}

/// Where a probe's cases come from, besides those that it lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HuntMethod {
    /// Its story with no fault, and then each fault that can be planted in that.
    Sweep,
    /// Each step of its story. A probe that is no gauntlet is one case.
    Cases,
    /// One seed after another.
    #[default]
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

display_as_stored!(Need);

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
