//! Ceilings on what a run may use, so that neither a probe nor its target can exhaust the machine.

use std::collections::BTreeMap;
use std::str::FromStr;

use bytesize::{ByteSize, GIB, MIB};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// Something that `--limit` can raise. Run time has its own flag, `--timeout`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// The size of the probe's file.
    ProbeSize,
    /// The guest's memory.
    Memory,
    /// The memory of the process that holds the guest and the rig, beyond [`Self::Memory`].
    HostMemory,
    /// All routes, answers, tools, triggers, gates and options that the probe gives the host to keep.
    Input,
    /// All that the probe prints, logs, states and attaches.
    Output,
    /// TUIs that are open at once.
    Terminals,
    /// Routes, gates, triggers, streams, tools and calls, each kind on its own.
    Handles,
    /// One HTTP body, event, file, query result or call's arguments that the host holds in memory.
    HttpBody,
    /// Bytes that one TUI's proxy holds back.
    ProxyBuffer,
    /// All bytes that the probe writes to the workspace.
    Workspace,
    /// The run folder's recordings, logs and timeline.
    Evidence,
    /// The memory that all the target's processes hold together.
    TargetMemory,
    /// The space that the workspace takes.
    TargetDisk,
    /// The target's processes that exist at once.
    TargetProcesses,
}

impl Limit {
    fn default_value(self) -> u64 {
        match self {
            Self::Terminals => 16,
            Self::TargetProcesses => 2048,
            Self::Handles => 10_000,
            Self::Output => 16 * MIB,
            Self::HttpBody => 32 * MIB,
            Self::ProbeSize | Self::Input | Self::ProxyBuffer => 64 * MIB,
            Self::Workspace | Self::Evidence => 256 * MIB,
            Self::Memory => 512 * MIB,
            Self::HostMemory => GIB,
            Self::TargetDisk => 2 * GIB,
            Self::TargetMemory => 4 * GIB,
        }
    }

    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    fn show(self, value: u64) -> String {
        match self {
            Self::Terminals | Self::Handles | Self::TargetProcesses => value.to_string(),
            _ => ByteSize(value).to_string().replace(".0 ", "").replace(' ', ""),
        }
    }
}

/// One `--limit NAME=VALUE`.
#[derive(Clone, Copy, Debug)]
pub struct Setting(pub Limit, pub u64);

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, as in memory=1GiB")?;
        let limit = Limit::from_str(name, true).map_err(|_| {
            let names: Vec<_> = Limit::value_variants().iter().map(|limit| limit.name()).collect();
            format!("there is no limit `{name}`; the limits are {}", names.join(", "))
        })?;
        let size: ByteSize =
            value.parse().map_err(|_| format!("`{value}` is not an amount such as 20 or 64MiB"))?;
        Ok(Self(limit, size.as_u64()))
    }
}

/// The limits of one run: the defaults, and what the operator changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Limits(BTreeMap<Limit, u64>);

impl Limits {
    pub fn get(&self, limit: Limit) -> u64 {
        self.0.get(&limit).copied().unwrap_or_else(|| limit.default_value())
    }

    /// The message for a limit that was reached: its name, its value and how to raise it.
    pub fn reached(&self, limit: Limit) -> String {
        let (name, value) = (limit.name(), self.get(limit));
        let (now, more) = (limit.show(value), limit.show(value.max(1).saturating_mul(2)));
        format!("the `{name}` limit of {now} was reached; raise it with --limit {name}={more}")
    }

    /// The changed limits, as `NAME=VALUE`.
    pub fn settings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(limit, value)| format!("{}={value}", limit.name()))
    }
}

impl FromIterator<Setting> for Limits {
    fn from_iter<I: IntoIterator<Item = Setting>>(settings: I) -> Self {
        Self(settings.into_iter().map(|Setting(limit, value)| (limit, value)).collect())
    }
}
