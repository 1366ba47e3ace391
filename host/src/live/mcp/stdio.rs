//! MCP's stdio transport: one JSON-RPC message on each line. Unlike rmcp's own, it answers a line
//! that is not JSON, and notes the order of tool calls.

use std::io::{self, BufRead, Read, Write};
use std::thread;

use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcMessage, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::Queue;

const LONGEST_LINE: usize = 16 << 20;

pub struct Stdio {
    incoming: tokio::sync::mpsc::Receiver<ClientJsonRpcMessage>,
    queue: Queue,
}

impl Stdio {
    pub fn open(queue: Queue) -> Self {
        let (sender, incoming) = tokio::sync::mpsc::channel(1);
        thread::spawn(move || -> anyhow::Result<()> {
            while let Some(line) = read_line(&mut io::stdin().lock())? {
                match parse(&line) {
                    Ok(Some(message)) => sender.blocking_send(message)?,
                    Ok(None) => {}
                    Err(response) => write_line(&response)?,
                }
            }
            Ok(())
        });
        Self { incoming, queue }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write_line(&json!(message)))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut message = self.incoming.recv().await?;
        if let JsonRpcMessage::Request(request) = &mut message
            && matches!(request.request, ClientRequest::CallToolRequest(_))
        {
            request.request.extensions_mut().insert(self.queue.reserve());
        }
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Of a line that is too long, it keeps only enough to show that.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > LONGEST_LINE && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then_some(line))
}

fn write_line(message: &Value) -> io::Result<()> {
    io::stdout().lock().write_all(format!("{message}\n").as_bytes())
}

/// Gives `None` for a line that needs no answer. The error is the response to send.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let response = |id: &Value, error| json!({"jsonrpc": "2.0", "id": id, "error": error});
    if line.len() > LONGEST_LINE {
        let problem = format!("a message may have at most {LONGEST_LINE} bytes");
        return Err(response(&Value::Null, ErrorData::invalid_request(problem, None)));
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(line).map_err(|error| {
        response(&Value::Null, ErrorData::parse_error(format!("not JSON: {error}"), None))
    })?;
    let is_notification = value["method"].is_string() && value.get("id").is_none();
    match ClientJsonRpcMessage::deserialize(&value) {
        Ok(message) => Ok(Some(message)),
        Err(_) if is_notification => Ok(None),
        Err(_) => {
            Err(response(&value["id"], ErrorData::invalid_request("not a JSON-RPC message", None)))
        }
    }
}
