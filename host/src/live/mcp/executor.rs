//! Carries out one tool call.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock};

use super::tools::{RunCommand, ToolCall};
use crate::format::folder::{RunFolder, Verdict};
use crate::live::serve::wait_until_ready;
use crate::live::{Client, Endpoint, IfExists, Response, save};
use crate::report;
use crate::rig::remote::Answer;
use crate::util::digest::random_hex;

/// What the operator decided when they started the server. A client can change none of it.
pub trait Operator: Send + Sync + 'static {
    /// Runs the operator's program with [`crate::live::serve`].
    fn run(&self, endpoint: &Endpoint) -> Result<RunFolder>;

    /// The text that tells a run's verdict.
    fn describe(&self, run: &RunFolder) -> String;
}

pub struct Executor {
    operator: Arc<dyn Operator>,
    endpoint: Arc<Endpoint>,
}

impl Executor {
    pub fn new(operator: impl Operator) -> Result<Self> {
        let endpoint = Endpoint::named(&format!("mcp-{}", random_hex(8)))?;
        Ok(Self { operator: Arc::new(operator), endpoint: Arc::new(endpoint) })
    }

    pub fn execute(
        &self,
        call: ToolCall,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<CallToolResult> {
        let is_start = matches!(call, ToolCall::Run(RunCommand::Start {}));
        ensure!(is_start || self.endpoint.run_folder().is_ok(), "there is no run; call `start`");
        let client = Client::cancellable(&self.endpoint, is_cancelled);
        match call {
            ToolCall::Steps(steps) => self.report(client.take(&steps)?),
            ToolCall::Run(RunCommand::Start {}) => self.report(self.start()?),
            ToolCall::Run(RunCommand::Show { png }) => self.report(client.show(png)?),
            ToolCall::Run(RunCommand::Save { path }) => {
                let saved = save(&self.endpoint, &inside_working_folder(&path)?, IfExists::Refuse)?;
                Ok(result(true, [saved.to_string()]))
            }
            ToolCall::Run(RunCommand::Stop {}) => {
                let run = client.stop()?;
                Ok(result(run.result.verdict == Verdict::Pass, [self.operator.describe(&run)]))
            }
        }
    }

    /// Ends the run, if there is one.
    pub fn close(self) {
        let _ = Client::new(&self.endpoint).stop();
        let _ = self.endpoint.remove();
    }

    fn start(&self) -> Result<Response> {
        let (operator, endpoint) = (Arc::clone(&self.operator), Arc::clone(&self.endpoint));
        let reservation = endpoint.reserve()?;
        let run = thread::spawn(move || {
            let _reservation = reservation;
            operator.run(&endpoint)
        });
        Ok(match wait_until_ready(&self.endpoint, || Ok(run.is_finished()))? {
            Some(answer) => Response::Answered(answer.into()),
            None => {
                let ended =
                    run.join().map_err(|_| anyhow!("probehost panicked; please report this"));
                Response::Ended(ended??.into())
            }
        })
    }

    fn report(&self, response: Response) -> Result<CallToolResult> {
        let answer = match response {
            Response::Answered(answer) => answer,
            Response::Ended(run) => {
                let lines = ["the run has ended".to_owned(), self.operator.describe(&run)];
                return Ok(result(false, lines));
            }
        };
        let Answer { outcome, frame, has_exited, .. } = &*answer;
        let note = has_exited.then(|| "note: the program has exited".to_owned());
        let lines = [answer.text(), note, outcome.problem.clone()].into_iter().flatten();
        let mut result = result(outcome.problem.is_none(), lines);
        if let Some(frame) = frame {
            let png = BASE64_STANDARD.encode(report::picture(frame)?);
            result.content.push(ContentBlock::image(png, "image/png"));
        }
        Ok(result)
    }
}

fn result(is_success: bool, lines: impl IntoIterator<Item = String>) -> CallToolResult {
    let text = String::from_iter(lines.into_iter().map(|line| line + "\n"));
    let content = vec![ContentBlock::text(text)];
    if is_success { CallToolResult::success(content) } else { CallToolResult::error(content) }
}

/// Refuses a path that leaves the working folder, by its own parts or through a link.
fn inside_working_folder(path: &Path) -> Result<PathBuf> {
    let outside = || format!("`path` must be inside the working folder, and {path:?} is not");
    let parts = || path.components().filter(|part| *part != Component::CurDir);
    let is_relative = parts().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_relative && parts().next().is_some(), outside());

    let here = env::current_dir()?.canonicalize()?;
    let whole = here.join(PathBuf::from_iter(parts()));
    let existing = whole.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
    // A link that leads nowhere cannot be resolved, and is refused too.
    let resolved = existing.and_then(|existing| existing.canonicalize().ok());
    resolved.filter(|resolved| resolved.starts_with(&here)).with_context(outside)?;
    Ok(parts().collect())
}
