//! `probehost mcp`: the live commands as MCP tools, on stdio.
//!
//! The run belongs to this process and not to a daemon, so it ends however the server ends. One
//! thread carries out the calls, in the order in which they arrived.

mod executor;
mod queue;
mod stdio;
mod tools;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::oneshot;

pub use executor::Operator;

use self::executor::Executor;
use self::queue::{Call, Place, Queue};
use self::stdio::Stdio;
pub(super) use self::tools::ToolCall;
use crate::run::interrupt;

const INSTRUCTIONS: &str = "Drives one terminal program in a sandbox. Call start, then take one step at a time; each gives the \
    screen. End with an expect of the right behaviour, save the steps as a probe, and stop.";
const INTERRUPT_POLL: Duration = Duration::from_millis(40);
/// How long the run gets to save its evidence once the client has gone.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);

/// Returns when the client has gone, or a signal has asked this process to stop.
pub fn serve(operator: impl Operator) -> Result<()> {
    let executor = Executor::new(operator)?;
    let (queue, calls) = Queue::new();
    let (finished, has_finished) = mpsc::channel();
    thread::spawn(move || {
        for Call { tool, result } in calls {
            if !result.is_closed() {
                let outcome = executor.execute(tool, &|| result.is_closed());
                let _ = result.send(outcome.unwrap_or_else(|error| tool_error(&error)));
            }
        }
        executor.close();
        finished.send(())
    });

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let session = async {
            Server { tools: tools::list() }.serve(Stdio::open(queue)).await?.waiting().await?;
            anyhow::Ok(())
        };
        tokio::select! {
            served = session => served,
            () = interrupted() => Ok(()),
        }
    });
    // This cancels the calls that are left, and closes the queue.
    drop(runtime);
    let _ = has_finished.recv_timeout(SHUTDOWN_TIMEOUT);
    served
}

async fn interrupted() {
    while !interrupt::requested() {
        tokio::time::sleep(INTERRUPT_POLL).await;
    }
}

fn tool_error(error: &anyhow::Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(format!("error: {error:#}\n"))])
}

struct Server {
    tools: Vec<Tool>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("probehost", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.tools.iter().any(|tool| tool.name == call.name) {
            let problem = format!("there is no tool `{}`", call.name);
            return Err(ErrorData::invalid_params(problem, None));
        }
        // Bad arguments are the tool's error and not the protocol's, so that the model sees them.
        let tool = match ToolCall::parse(&call.name, call.arguments.unwrap_or_default()) {
            Ok(tool) => tool,
            Err(error) => return Ok(tool_error(&error).into()),
        };
        let (result, outcome) = oneshot::channel();
        let unfinished = || ErrorData::internal_error("the call was not finished", None);
        context.extensions.get::<Place>().ok_or_else(unfinished)?.fill(Call { tool, result });
        let outcome = context.ct.run_until_cancelled(outcome).await.and_then(Result::ok);
        outcome.map(Into::into).ok_or_else(unfinished)
    }
}
