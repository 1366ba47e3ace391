//! The tools: their schemas, and the parsing of a call. Both come from the commands' definitions.

use std::any::TypeId;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Arg, ArgAction, Command, FromArgMatches, Subcommand};
use probehost_live::LiveStep;
use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};

use crate::live::StepCommand;

#[derive(Subcommand)]
pub enum RunCommand {
    /// Start the program, confined, and show its screen once it is ready
    Start {},
    /// Show the screen
    Show {
        /// Also give it as a picture
        #[arg(long)]
        png: bool,
    },
    /// Save the steps so far as a probe
    Save {
        /// A new path below the working folder: NAME.probe.json for a test to commit, NAME.wasm for the same in one file, or a folder for a TypeScript project
        path: PathBuf,
    },
    /// End the run, and give its verdict
    Stop {},
}

pub enum ToolCall {
    Run(RunCommand),
    Steps(Vec<LiveStep>),
}

impl ToolCall {
    pub fn parse(name: &str, arguments: JsonObject) -> Result<Self> {
        let all = commands();
        let command = all.find_subcommand(name).with_context(|| format!("`{name}` is no tool"))?;
        let mut line = vec![name.to_owned()];
        for (id, value) in arguments {
            let argument = command.get_arguments().find(|it| it.get_id() == id.as_str());
            line.extend(flags(argument.with_context(|| format!("unknown field `{id}`"))?, value)?);
        }
        let matches = all.try_get_matches_from(line).map_err(|error| {
            let text = error.to_string();
            anyhow!(
                "{}",
                text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default()
            )
        })?;
        match RunCommand::has_subcommand(name) {
            true => Ok(Self::Run(RunCommand::from_arg_matches(&matches)?)),
            false => StepCommand::from_arg_matches(&matches)?.into_steps().map(Self::Steps),
        }
    }
}

/// In which every argument has a flag, since a call names each.
fn commands() -> Command {
    let all = RunCommand::augment_subcommands(Command::new("mcp").no_binary_name(true));
    let flag = |argument: Arg| argument.clone().long(argument.get_id().to_string());
    StepCommand::augment_subcommands(all).mut_subcommands(|command| command.mut_args(flag))
}

fn flags(argument: &Arg, value: Value) -> Result<Vec<String>> {
    let id = argument.get_id();
    let flag = |value: &Value| match value {
        Value::String(text) => format!("--{id}={text}"),
        value => format!("--{id}={value}"),
    };
    Ok(match (kind(argument), &value) {
        // Some clients give null for each argument that the model left out.
        (_, Value::Null) | ("boolean", Value::Bool(false)) => Vec::new(),
        ("boolean", Value::Bool(true)) => vec![format!("--{id}")],
        ("array", Value::Array(items)) => items.iter().map(flag).collect(),
        ("string", Value::String(_)) | ("integer", Value::Number(_)) => vec![flag(&value)],
        // Models often give JSON itself in place of its text.
        _ if argument.get_value_parser().type_id() == TypeId::of::<Value>() => vec![flag(&value)],
        (kind, _) => bail!("`{id}`: invalid type: expected {kind}, and got {value}"),
    })
}

fn kind(argument: &Arg) -> &'static str {
    let is = |kind| argument.get_value_parser().type_id() == kind;
    match argument.get_action() {
        ArgAction::SetTrue => "boolean",
        ArgAction::Append => "array",
        _ if is(TypeId::of::<u16>()) || is(TypeId::of::<i32>()) => "integer",
        _ => "string",
    }
}

pub fn list() -> Vec<Tool> {
    let property = |argument: &Arg| {
        let choices = argument.get_possible_values().into_iter().filter(|it| !it.is_hide_set());
        let choices = Vec::from_iter(choices.map(|it| it.get_name().to_owned()));
        let mut schema = json!({
            "description": argument.get_help().map(ToString::to_string),
            "type": kind(argument),
            "items": (kind(argument) == "array").then(|| json!({"type": "string"})),
            "enum": (kind(argument) == "string" && !choices.is_empty()).then_some(choices),
            "default": argument.get_default_values().first().and_then(|it| it.to_str()),
        });
        schema.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        (argument.get_id().to_string(), schema)
    };
    let tool = |command: &Command| {
        let required = command.get_arguments().filter(|it| it.is_required_set());
        let schema = rmcp::model::object(json!({
            "type": "object",
            "properties": JsonObject::from_iter(command.get_arguments().map(property)),
            "required": Vec::from_iter(required.map(|it| it.get_id().as_str())),
            "additionalProperties": false,
        }));
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        Tool::new(command.get_name().to_owned(), about, schema)
    };
    commands().get_subcommands().map(tool).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_describes_each_of_its_arguments() {
        let tools = list();
        for tool in &tools {
            for property in tool.input_schema["properties"].as_object().unwrap().values() {
                assert!(property["description"].is_string(), "{}: {property}", tool.name);
            }
        }
        let click = &tools.iter().find(|tool| tool.name == "click").unwrap().input_schema;
        assert_eq!(click["required"], json!(["row", "column"]));
        assert_eq!(click["properties"]["row"]["type"], "integer");
        assert_eq!(click["properties"]["button"]["enum"], json!(["left", "middle", "right"]));
    }

    #[test]
    fn a_bad_argument_is_named() {
        for (name, arguments, problem) in [
            ("save", json!({"path": ["a.wasm"]}), "`path`: invalid type"),
            ("start", json!({"command": "sh"}), "unknown field `command`"),
            ("click", json!({"row": 1}), "not provided:\n  --column"),
            ("press", json!({"keys": []}), "not provided:\n  --keys"),
        ] {
            let parsed = ToolCall::parse(name, arguments.as_object().unwrap().clone());
            let error = parsed.err().unwrap().to_string();
            assert!(error.contains(problem), "{error}");
        }
    }
}
