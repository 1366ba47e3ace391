//! Reads the traces of releases in which a step's arguments were phrases and not ids.

use probehost_sdk::Action;

/// The argument, the value in those traces, and its id. This is a stored format: never reword it.
const OLD_VALUES: &[(&str, &str, &str)] = &[
    ("answer", "a shell command that is allowed", "command"),
    ("answer", "a shell command that is refused", "refused-command"),
    ("answer", "a call of an MCP tool", "mcp-call"),
    ("when", "before the reply's first byte", "start"),
    ("when", "in the middle of the reply's text", "mid-text"),
    ("when", "inside the call's arguments", "mid-arguments"),
    ("when", "after the whole call, before its stream ends", "after-call"),
    ("when", "while the agent asks for approval", "approval"),
    ("when", "while the tool runs", "running"),
    ("when", "when the tool's result reaches the model", "result"),
    ("fault", "the model's connection is cut", "cut"),
    ("fault", "the model's stream ends with no finish reason", "early-end"),
    ("fault", "the model sends an error event", "stream-error"),
    ("fault", "the model answers 429", "status-429"),
    ("fault", "the model answers 500", "status-500"),
    ("fault", "the model says that the context is too long", "context-overflow"),
    ("fault", "the MCP server's connections are cut", "mcp-cut"),
    ("fault", "the MCP server restarts", "mcp-restart"),
    ("then", "wait for its reply", "wait"),
    ("then", "exit, resume the conversation, and send another", "resume"),
];

pub fn declare(action: Action, argument: &str) -> Action {
    let values = OLD_VALUES.iter().filter(|(name, ..)| *name == argument);
    values.fold(action, |action, (_, old, id)| action.renamed(argument, old, id))
}
