//! `reply`, which scripts a reply with a call of a file tool, or any other.

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use probehost_live::{FileReply, FileTool, LiveStep, Name, Reply, ReplyFailure};
use serde_json::Value;

#[derive(Args)]
pub struct ReplyArgs {
    /// What it says
    text: Option<String>,
    /// Only for a request whose last message holds this
    #[arg(long, value_name = "TEXT")]
    when: Option<String>,
    /// Hold the reply after its text, until `release GATE`
    #[arg(long, value_name = "GATE")]
    hold: Option<String>,
    /// Then have the agent run this command
    #[arg(long, value_name = "COMMAND")]
    shell: Option<String>,
    /// Then have the agent read this file
    #[arg(long, value_name = "PATH")]
    read: Option<String>,
    /// Then have the agent write the new text to this file
    #[arg(long, value_name = "PATH")]
    write: Option<String>,
    /// Then have the agent replace the old text by the new in this file
    #[arg(long, value_name = "PATH")]
    edit: Option<String>,
    /// The old text of an edit. An agent that takes patches needs whole lines
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    old: Option<String>,
    /// The new text of a write or an edit
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    new: Option<String>,
    /// Then call this tool
    #[arg(long, value_name = "TOOL")]
    call: Option<String>,
    /// That call's arguments, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = json)]
    arguments: Option<Value>,
    /// End in this failure
    #[arg(long)]
    fail: Option<ReplyFailure>,
}

impl ReplyArgs {
    pub fn into_step(self) -> Result<LiveStep> {
        let Self { text, when, hold, shell, read, write, edit, call, fail, .. } = self;
        let [text, when, gate] = [text, when, hold].map(Option::unwrap_or_default);
        let arguments = match self.arguments {
            None => if call.is_some() { "{}" } else { "" }.to_owned(),
            Some(_) if call.is_none() => bail!("--arguments needs --call"),
            Some(object @ Value::Object(_)) => object.to_string(),
            Some(_) => bail!("--arguments must be a JSON object"),
        };
        if let Some((tool, path, old, new)) = file_call([read, write, edit], self.old, self.new)? {
            ensure!(
                shell.is_none() && call.is_none() && fail.is_none(),
                "--{} cannot be used with --shell, --call or --fail",
                tool.word()
            );
            return Ok(LiveStep::FileReply(FileReply { text, when, gate, tool, path, old, new }));
        }
        let [shell, call] = [shell, call].map(Option::unwrap_or_default);
        let failure = fail.unwrap_or(ReplyFailure::None);
        Ok(LiveStep::Reply(Reply { text, when, gate, shell, call, arguments, failure }))
    }
}

pub fn json(text: &str) -> Result<Value> {
    text.parse().map_err(|error| anyhow!("it is not JSON: {error}"))
}

/// The tool, the path, and the old and new texts, if a reply calls a file tool.
fn file_call(
    paths: [Option<String>; 3],
    old: Option<String>,
    new: Option<String>,
) -> Result<Option<(FileTool, Name, String, String)>> {
    let (tool, path, old, new) = match (paths, old, new) {
        ([None, None, None], None, None) => return Ok(None),
        ([Some(path), None, None], None, None) => (FileTool::Read, path, None, None),
        ([None, Some(path), None], None, new @ Some(_)) => (FileTool::Write, path, None, new),
        ([None, None, Some(path)], old @ Some(_), new @ Some(_)) => {
            (FileTool::Edit, path, old, new)
        }
        _ => bail!("give one of --read, --write with --new, and --edit with --old and --new"),
    };
    Ok(Some((tool, Name(path), old.unwrap_or_default(), new.unwrap_or_default())))
}
