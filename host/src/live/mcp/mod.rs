//! `probehost mcp`: each live command is a tool. Its schema is made from the command's own arguments,
//! and a call runs that command, so the two cannot differ.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::{Component, Path};
use std::process::{Output, Stdio};
use std::{env, fs, io, process};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Arg, ArgAction, Args, Command};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use super::live::{LiveArgs, StartArgs};
use super::usage;

const INSTRUCTIONS: &str = "Drives one terminal program in a sandbox. Call start, then take one step at a time; each gives the \
    screen. End with an expect of the right behaviour, save the steps as a probe, and stop.";

#[derive(Clone)]
struct Server {
    /// The operator's arguments for `live start`. A client can add none.
    start: Vec<OsString>,
    run_name: String,
}

pub fn serve(args: &StartArgs) -> super::Result<()> {
    args.target.required("mcp").map_err(usage)?;
    let server = Server {
        start: env::args_os().skip(2).collect(),
        run_name: format!("mcp-{}", process::id()),
    };
    let file = |stream: &dyn AsFd| {
        stream.as_fd().try_clone_to_owned().map(|it| tokio::fs::File::from_std(it.into()))
    };
    let stdio = (file(&io::stdin())?, file(&io::stdout())?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        server.clone().serve(stdio).await?.waiting().await?;
        server.run(["stop".into()]).await.map(drop)
    });
    // A read of stdin may still be waiting.
    runtime.shutdown_background();
    Ok(served?)
}

/// The commands that need no person at a terminal.
fn commands() -> Vec<Command> {
    let live = LiveArgs::augment_args(Command::new("live"));
    live.get_subcommands().filter(|command| command.get_name() != "attach").cloned().collect()
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|_| command.get_name() != "start")
}

/// `show --png` gives the picture itself, and writes no file.
fn is_a_switch(argument: &Arg) -> bool {
    matches!(argument.get_action(), ArgAction::SetTrue) || argument.get_id() == "png"
}

fn tool(command: &Command) -> Tool {
    let property = |argument: &Arg| {
        let choices = Vec::from_iter(
            argument.get_possible_values().iter().map(|it| it.get_name().to_owned()),
        );
        let parsed = argument.get_value_parser().type_id();
        let mut schema = match argument.get_action() {
            _ if is_a_switch(argument) => json!({"type": "boolean"}),
            ArgAction::Append => json!({"type": "array", "items": {"type": "string"}}),
            _ if [std::any::TypeId::of::<u16>(), std::any::TypeId::of::<i32>()]
                .iter()
                .any(|it| parsed == *it) =>
            {
                json!({"type": "integer"})
            }
            _ if !choices.is_empty() => json!({"type": "string", "enum": choices}),
            _ => json!({"type": "string"}),
        };
        schema["description"] = match argument.get_id().as_str() {
            "png" => "Also give it as a picture".into(),
            _ => argument.get_help().map(ToString::to_string).into(),
        };
        (argument.get_id().to_string(), schema)
    };
    let required =
        arguments(command).filter(|it| it.is_required_set()).map(|it| it.get_id().as_str());
    let schema = JsonObject::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), arguments(command).map(property).collect()),
        ("required".into(), required.collect()),
    ]);
    Tool::new(
        command.get_name().to_owned(),
        command.get_about().map(ToString::to_string).unwrap_or_default(),
        schema,
    )
}

impl Server {
    async fn run(&self, words: impl IntoIterator<Item = OsString>) -> Result<Output> {
        let mut command = tokio::process::Command::new(env::current_exe()?);
        Ok(command
            .args(["live", "--name", &self.run_name])
            .args(words)
            .stdin(Stdio::null())
            .output()
            .await?)
    }

    async fn call(&self, name: &str, mut given: JsonObject) -> Result<CallToolResult> {
        let command = commands().into_iter().find(|it| it.get_name() == name);
        let command = command.with_context(|| format!("there is no tool `{name}`"))?;
        if let Some(path) = given.get("path").and_then(Value::as_str).filter(|_| name == "save") {
            let stays_here = Path::new(path)
                .components()
                .all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
            ensure!(stays_here, "`path` must be inside the working folder");
        }
        let picture = tempfile::Builder::new().suffix(".png").tempfile()?;
        let (mut words, mut positionals) = (vec![OsString::from(name)], Vec::new());
        for argument in arguments(&command) {
            let word =
                |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            match (given.remove(argument.get_id().as_str()), argument.get_long()) {
                (None | Some(Value::Null | Value::Bool(false)), _) => {}
                (Some(_), Some("png")) => words.extend(["--png".into(), picture.path().into()]),
                (Some(Value::Bool(true)), Some(flag)) => words.push(format!("--{flag}").into()),
                (Some(value), Some(flag)) => {
                    words.push(format!("--{flag}={}", word(&value)).into())
                }
                (Some(Value::Array(values)), None) => positionals.extend(values.iter().map(word)),
                (Some(value), None) => positionals.push(word(&value)),
            }
        }
        if let Some(unknown) = given.keys().next() {
            bail!("`{name}` has no argument `{unknown}`");
        }
        // After the dashes, no value can pass for a flag.
        let positionals =
            ["--".into()].into_iter().chain(positionals.into_iter().map(OsString::from));
        words.extend(if name == "start" { self.start.clone() } else { positionals.collect() });
        let output = self.run(words).await?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let png = Some(fs::read(picture.path())?).filter(|bytes| !bytes.is_empty());
        let image =
            png.map(|bytes| ContentBlock::image(BASE64_STANDARD.encode(bytes), "image/png"));
        let content = [ContentBlock::text(text)].into_iter().chain(image).collect();
        Ok(if output.status.success() {
            CallToolResult::success(content)
        } else {
            CallToolResult::error(content)
        })
    }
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
        Ok(ListToolsResult::with_all_items(commands().iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = self.call(&call.name, call.arguments.unwrap_or_default()).await;
        Ok(result
            .unwrap_or_else(|error| {
                CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))])
            })
            .into())
    }
}
