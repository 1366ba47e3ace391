//! The tools: their schemas, and the parsing of a call. Both are derived from the same types.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use rmcp::model::{JsonObject, Tool};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::live::StepCommand;
use crate::live::step::LiveStep;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum RunCommand {
    /// Start the program, confined, and show its screen once it is ready
    Start {},
    /// Show the screen
    Show {
        /// Also give it as a picture
        #[serde(default)]
        png: bool,
    },
    /// Save the steps so far as a probe
    Save {
        /// A new path below the working folder: NAME.wasm for a replay, or a folder for a TypeScript project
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
    pub fn parse(name: &str, mut arguments: JsonObject) -> Result<Self> {
        // Some clients give null for each argument that the model left out.
        arguments.retain(|_, value| !value.is_null());
        let call = json!({name: arguments});
        if tools_of::<RunCommand>().iter().any(|tool| tool.name == name) {
            deserialize(call).map(Self::Run)
        } else {
            deserialize::<StepCommand>(call)?.into_steps().map(Self::Steps)
        }
    }
}

fn deserialize<T: DeserializeOwned>(call: Value) -> Result<T> {
    serde_path_to_error::deserialize(call)
        .map_err(|error| anyhow!("`{}`: {}", error.path(), error.inner()))
}

pub fn list() -> Vec<Tool> {
    [tools_of::<RunCommand>(), tools_of::<StepCommand>()].concat()
}

/// One tool for each variant of an enum, whose schema is `{"oneOf": [{"properties": {NAME: …}}]}`.
fn tools_of<T: JsonSchema>() -> Vec<Tool> {
    let settings = SchemaSettings::default()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(simplify));
    let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    let tool = |variant: &Value| {
        let (name, arguments) = variant["properties"].as_object()?.iter().next()?;
        let mut arguments = arguments.as_object()?.clone();
        arguments.entry("properties").or_insert(json!({}));
        Some(Tool::new(name.clone(), variant["description"].as_str()?.to_owned(), arguments))
    };
    let variants = schema["oneOf"].as_array().into_iter().flatten();
    variants.map(|variant| tool(variant).expect("a command has fields and a comment")).collect()
}

/// Leaves out what some providers refuse in a tool's schema: formats, and null as a second type.
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(kind) = schema.get_mut("type")
        && kind[1] == "null"
    {
        *kind = kind[0].take();
    }
}

#[cfg(test)]
mod tests {
    use clap::{Command, Subcommand};

    use super::*;

    #[test]
    fn each_command_is_a_tool_with_the_same_arguments() {
        let tools = list();
        for command in StepCommand::augment_subcommands(Command::new("live")).get_subcommands() {
            let tool = tools.iter().find(|tool| tool.name == command.get_name()).unwrap();
            let properties = tool.input_schema["properties"].as_object().unwrap();
            let flags = command.get_arguments().map(|argument| argument.get_id().as_str());
            assert_eq!(Vec::from_iter(properties.keys()), Vec::from_iter(flags));
            for property in properties.values() {
                assert!(property["type"].is_string(), "{}: {property}", tool.name);
                assert!(property["description"].is_string(), "{}: {property}", tool.name);
            }
        }
    }

    #[test]
    fn a_bad_argument_is_named() {
        for (name, arguments, problem) in [
            ("save", json!({"path": ["a.wasm"]}), "`save.path`: invalid type"),
            ("start", json!({"command": "sh"}), "unknown field `command`"),
            ("click", json!({"row": 1}), "missing field `column`"),
            ("press", json!({"keys": []}), "at least one key"),
        ] {
            let parsed = ToolCall::parse(name, arguments.as_object().unwrap().clone());
            let error = parsed.err().unwrap().to_string();
            assert!(error.contains(problem), "{error}");
        }
    }
}
