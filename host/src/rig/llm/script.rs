//! What a reply is made of. A script is checked when the probe hands it over, so that a mistake
//! is the probe's error at that line and never shows up later as the application's.

use std::collections::BTreeMap;

use axum::http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::format::dialect::ErrorKind;
use crate::format::target::agent::AgentSection;
use crate::format::target::tool::AgentTool;
use crate::rig::{Error, Result};

#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Script(pub(super) Vec<Step>);

impl Script {
    pub(super) fn from_text(text: &str) -> Self {
        Self(vec![Step::Text(text.to_owned())])
    }

    /// Expands the steps that depend on the target's `[agent]` section, and each `midway`.
    pub(super) fn resolve(&mut self, agent: Option<&AgentSection>) -> Result<()> {
        let missing = |key| Error::Invalid(format!("bad script: the target has no [agent.{key}]"));
        let call = |key, tool: fn(&AgentSection) -> &Option<AgentTool>, values: &[(&str, &str)]| {
            let tool = agent.and_then(|it| tool(it).as_ref()).ok_or_else(|| missing(key))?;
            let (name, arguments) = (tool.tool.clone(), Some(tool.arguments(values)));
            Result::<_>::Ok(ToolCall { id: None, name, arguments, is_complete: true })
        };
        for step in &mut self.0 {
            let call = match &*step {
                Step::Shell(command) => call("shell", |it| &it.shell, &[("command", command)])?,
                Step::Read(path) => call("read", |it| &it.read, &[("path", path)])?,
                Step::Write(Write { path, content }) => {
                    call("write", |it| &it.write, &[("path", path), ("content", content)])?
                }
                Step::Edit(Edit { path, old, new }) => {
                    call("edit", |it| &it.edit, &[("path", path), ("old", old), ("new", new)])?
                }
                Step::McpCall(call) => {
                    let mcp = agent.and_then(|it| it.mcp.as_ref()).ok_or_else(|| missing("mcp"))?;
                    ToolCall { name: format!("{}{}", mcp.prefix, call.name), ..call.clone() }
                }
                _ => continue,
            };
            *step = Step::ToolCall(call);
        }
        self.expand_midways()
    }

    /// Puts the step of each `midway` between the halves of the step after it.
    fn expand_midways(&mut self) -> Result<()> {
        let mut steps = std::mem::take(&mut self.0).into_iter();
        while let Some(step) = steps.next() {
            let Step::Midway(between) = step else {
                self.0.push(step);
                continue;
            };
            let is_allowed =
                between.ends_a_stream() || matches!(*between, Step::Gate(_) | Step::DelayMs(_));
            let halves = steps.next().and_then(|next| next.halves()).filter(|_| is_allowed);
            let [first, second] = halves.ok_or_else(|| {
                Error::Invalid(
                    "bad script: `midway` holds a gate, a delay or a failure of the stream, and comes before text or a call".into(),
                )
            })?;
            let second = (!between.ends_a_stream()).then_some(second);
            self.0.extend([first, *between].into_iter().chain(second));
        }
        Ok(())
    }

    pub(super) fn gates(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Gate(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(remote = "Self", rename_all = "snake_case")]
pub(super) enum Step {
    Text(String),
    Reasoning(String),
    ToolCall(ToolCall),
    Arguments(String),
    /// [`Script::resolve`] turns this step and the next four into a `ToolCall`.
    Shell(String),
    Read(String),
    Write(Write),
    Edit(Edit),
    McpCall(ToolCall),
    /// [`Script::resolve`] expands this too.
    Midway(Box<Step>),
    Gate(String),
    DelayMs(u32),
    InputTokens(u32),
    Finish(String),
    Status(Status),
    Error(ErrorKind),
    StreamError(ErrorKind),
    Raw(String),
    Cut,
    End,
    Stall,
    Manual,
}

impl Step {
    /// Splits text or a call into two steps that together send the same content.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let halve = |text: &str| {
            <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2)))
                .map(str::to_owned)
        };
        match self {
            Self::Text(text) => Some(halve(text).map(Self::Text)),
            Self::ToolCall(call) => {
                let [first, second] = halve(&call.arguments());
                let begun =
                    ToolCall { arguments: Some(first.into()), is_complete: false, ..call.clone() };
                Some([Self::ToolCall(begun), Self::Arguments(second)])
            }
            _ => None,
        }
    }

    fn ends_a_stream(&self) -> bool {
        matches!(self, Self::StreamError(_) | Self::Cut | Self::End | Self::Stall)
    }
}

/// Wraps the derived parser, which calls a step with two keys a syntax error.
impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> std::result::Result<Self, D::Error> {
        let step = Value::deserialize(parser)?;
        if !step.is_string() && step.as_object().is_none_or(|keys| keys.len() != 1) {
            return Err(D::Error::custom(
                r#"a step is a word such as "cut", or an object with one key such as "text""#,
            ));
        }
        Self::deserialize(step).map_err(D::Error::custom)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    arguments: Option<Value>,
    /// Set for a call from the target file, whose arguments are whole even if they are a string.
    #[serde(skip)]
    is_complete: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    path: String,
    content: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    path: String,
    old: String,
    new: String,
}

impl ToolCall {
    /// Whether no `arguments` step can continue it.
    pub fn is_whole(&self) -> bool {
        self.is_complete || !matches!(self.arguments, Some(Value::String(_)))
    }

    /// The arguments as they go on the wire.
    pub fn arguments(&self) -> String {
        match &self.arguments {
            Some(Value::String(text)) => text.clone(),
            Some(value) => value.to_string(),
            None => "{}".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "RawStatus")]
pub(super) struct Status {
    pub code: StatusCode,
    pub headers: HeaderMap,
    pub body: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawStatus {
    code: u16,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<String>,
}

impl TryFrom<RawStatus> for Status {
    type Error = String;

    fn try_from(raw: RawStatus) -> std::result::Result<Self, String> {
        let code = StatusCode::from_u16(raw.code)
            .ok()
            .filter(|code| (200..600).contains(&code.as_u16()))
            .ok_or_else(|| format!("`code` is {}, but must be from 200 to 599", raw.code))?;
        let mut headers = HeaderMap::new();
        for (name, value) in &raw.headers {
            let bad = |why: &dyn std::fmt::Display| format!("cannot send header `{name}`: {why}");
            let key = HeaderName::try_from(name).map_err(|error| bad(&error))?;
            if key == CONTENT_LENGTH || key == TRANSFER_ENCODING {
                return Err(bad(&"the host frames the body itself"));
            }
            let value = HeaderValue::try_from(value).map_err(|error| bad(&error))?;
            headers.try_insert(key, value).map_err(|error| bad(&error))?;
        }
        Ok(Self { code, headers, body: raw.body })
    }
}

/// How far a reply has been scripted, which decides what may come next.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    has_output: bool,
    in_arguments: bool,
    pub ended: bool,
}

impl Position {
    /// The position after `script`, or the first of its steps that cannot be played.
    pub fn after(self, script: &Script) -> Result<Self> {
        let mut position = self;
        for (index, step) in script.0.iter().enumerate() {
            let follows_manual = index > 0 && matches!(script.0[index - 1], Step::Manual);
            let mistake = match step {
                _ if position.ended => "the step before it ends the reply, so it would never play",
                _ if follows_manual => "it follows `manual`, so it would never play",
                Step::Status(_) | Step::Error(_) if position.has_output => {
                    "only gates and delays may come before `status` or `error`"
                }
                Step::InputTokens(_) if position.has_output => {
                    "`input_tokens` must come before any output"
                }
                Step::Arguments(_) if !position.in_arguments => {
                    "`arguments` must continue a `tool_call` whose arguments are a string"
                }
                _ => {
                    position.pass(step);
                    continue;
                }
            };
            return Err(Error::Invalid(format!("bad script: `script[{index}]`: {mistake}")));
        }
        Ok(position)
    }

    pub fn pass(&mut self, step: &Step) {
        match step {
            Step::Gate(_)
            | Step::DelayMs(_)
            | Step::InputTokens(_)
            | Step::Midway(_)
            | Step::Manual => {}
            Step::Text(_) | Step::Reasoning(_) | Step::Arguments(_) | Step::Raw(_) => {
                self.has_output = true;
            }
            Step::Shell(_) | Step::Read(_) | Step::Write(_) | Step::Edit(_) => {
                (self.has_output, self.in_arguments) = (true, false);
            }
            Step::ToolCall(call) | Step::McpCall(call) => {
                self.has_output = true;
                self.in_arguments = !call.is_whole();
            }
            Step::Finish(_)
            | Step::Status(_)
            | Step::Error(_)
            | Step::StreamError(_)
            | Step::Cut
            | Step::End
            | Step::Stall => {
                self.ended = true;
            }
        }
    }
}
