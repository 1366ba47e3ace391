//! `fault`, which plants one on any link but the model's.

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use probehost_live::{BreakDisk, BreakMcp, BreakRequest, BreakWire, HealDisk, LiveStep, Name};

#[derive(Args)]
pub struct FaultArgs {
    /// On the wire: offline, heal, cut, or for one request drop-request, drop-response, late-request,
    /// late-response or status-503. On MCP: refuse, stall, heal, cut, forget-sessions or restart.
    /// On the disk of a run that was started with --disk: disk-full, io-error, kill or heal
    fault: String,
    /// That request's method, or on the disk the call: open, write, truncate, sync, rename, link or remove
    method: Option<String>,
    /// Its path, in which * stands for a segment. On the disk, it is relative to the project
    path: Option<String>,
    /// Where the fault is
    #[arg(long, value_enum, default_value_t)]
    link: Link,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Link {
    #[default]
    Tui,
    Mcp,
    Disk,
}

impl FaultArgs {
    pub fn into_step(self) -> Result<LiveStep> {
        let Self { fault, method, path, link } = self;
        let no_fault = |place| format!("`{fault}` is no fault of {place}; those are");
        Ok(match (link, method, path) {
            (Link::Mcp, None, None) => {
                LiveStep::BreakMcp(BreakMcp { how: parse(&fault, &no_fault("the MCP server"))? })
            }
            (Link::Mcp, ..) => bail!("a fault of the MCP server takes no method or path"),
            (Link::Disk, None, None) if fault == "heal" => LiveStep::HealDisk(HealDisk {}),
            (Link::Disk, call, path) => LiveStep::BreakDisk(BreakDisk {
                how: parse(&fault, &no_fault("the disk"))?,
                call: parse(
                    call.as_deref().unwrap_or("write"),
                    "the call comes before the path, and is one of",
                )?,
                path: path.map(|path| Name(path).in_project()).unwrap_or_default(),
            }),
            (Link::Tui, None, None) => {
                let how = parse(&fault, &no_fault("the whole wire, with no method and path"))?;
                LiveStep::BreakWire(BreakWire { how })
            }
            (Link::Tui, Some(method), Some(path)) => LiveStep::BreakRequest(BreakRequest {
                how: parse(&fault, &no_fault("one request"))?,
                method: Name(method),
                path: Name(path),
            }),
            (Link::Tui, ..) => bail!("a fault of one request needs both its method and its path"),
        })
    }
}

/// The error is `problem`, and then the choices.
fn parse<T: ValueEnum>(word: &str, problem: &str) -> Result<T> {
    let values = T::value_variants().iter().filter_map(T::to_possible_value);
    let choices = Vec::from_iter(values.map(|value| value.get_name().to_owned())).join(", ");
    T::from_str(word, false).map_err(|_| anyhow!("{problem} {choices}"))
}
