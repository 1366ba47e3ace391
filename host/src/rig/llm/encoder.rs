//! Turns a script's steps into bytes on any wire: server-sent events, or one document at the end.

use std::mem::discriminant;
use std::time::UNIX_EPOCH;

use serde_json::Value;

use super::script::ToolCall;
use crate::format::conversation::{Conversation, Tool};
use crate::format::dialect::{ApiError, Block, Change, Dialect, PartialReply, event};

/// Each method adds to the reply. [`Self::take`] gives what is to be sent for that.
pub struct Encoder {
    pub dialect: &'static dyn Dialect,
    pub streams: bool,
    offered: Vec<Tool>,
    reply: PartialReply,
    /// Whether the last block can still grow.
    is_open: bool,
    has_begun: bool,
    events: usize,
    unsent: String,
    /// Without a stream, the data of the `raw` steps replaces the whole body.
    raw: Option<String>,
}

impl Encoder {
    pub fn new(
        dialect: &'static dyn Dialect,
        request: u32,
        conversation: &Conversation,
        input_tokens: usize,
    ) -> Self {
        let reply = PartialReply {
            request,
            model: conversation.model.clone(),
            created: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            input_tokens,
            streams_usage: conversation.streams_usage,
            blocks: Vec::new(),
        };
        let (streams, offered) = (conversation.streams, conversation.tools.clone());
        Self {
            dialect,
            streams,
            offered,
            reply,
            is_open: false,
            has_begun: false,
            events: 0,
            unsent: String::new(),
            raw: None,
        }
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.unsent)
    }

    pub fn set_input_tokens(&mut self, tokens: usize) {
        self.reply.input_tokens = tokens;
    }

    pub fn text(&mut self, text: &str) {
        self.append(Block::Text(String::new()), text);
    }

    pub fn reasoning(&mut self, text: &str) {
        self.append(Block::Reasoning(String::new()), text);
    }

    pub fn tool_call(&mut self, step: &ToolCall) {
        let earlier = self.reply.blocks.iter().filter(|block| block.is_call()).count();
        let id =
            step.id.clone().unwrap_or_else(|| format!("call_{}_{earlier}", self.reply.request));
        let offered = self.offered.iter().find(|tool| tool.full_name() == step.name);
        let tool = offered.cloned().unwrap_or_else(|| self.dialect.unlisted_tool(&step.name));
        self.open(Block::Call { id, tool, arguments: String::new() }, &step.arguments());
        if step.is_whole() {
            self.close();
        }
    }

    pub fn arguments(&mut self, more: &str) {
        if let Some(index) = self.reply.blocks.iter().rposition(Block::is_call) {
            self.grow(index, more, false);
        }
    }

    pub fn raw(&mut self, data: &str) {
        *self.raw.get_or_insert_default() += data;
        if self.streams {
            let typed = data.parse().map(|it: Value| it["type"].as_str().map(str::to_owned));
            let name = self.dialect.event_name(typed.ok().flatten());
            self.unsent += &event(name.as_deref(), data);
        }
    }

    /// The finish reason of a script that has no `finish` step.
    pub fn default_finish_reason(&self) -> &'static str {
        if self.reply.blocks.iter().any(Block::is_call) { "tool_calls" } else { "stop" }
    }

    /// Without a reason, a stream simply stops.
    pub fn finish(&mut self, reason: Option<&str>) {
        if !self.streams {
            let whole = || self.dialect.full_body(&self.reply, reason).to_string();
            self.unsent = self.raw.take().unwrap_or_else(whole);
        } else if let Some(reason) = reason {
            self.close();
            self.emit(&Change::Finished(reason));
        }
    }

    pub fn fail(&mut self, api_error: ApiError) {
        self.begin();
        self.emit(&Change::Failed(api_error));
    }

    /// Adds to the last block if that is of the same kind as `empty`.
    fn append(&mut self, empty: Block, more: &str) {
        let last = self.reply.blocks.last().filter(|_| self.is_open);
        if last.is_some_and(|last| discriminant(last) == discriminant(&empty)) {
            self.grow(self.reply.blocks.len() - 1, more, false);
        } else {
            self.open(empty, more);
        }
    }

    fn begin(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.emit(&Change::Began);
        }
    }

    fn open(&mut self, empty: Block, content: &str) {
        self.close();
        let index = self.reply.blocks.len();
        self.reply.blocks.push(empty);
        self.is_open = true;
        self.emit(&Change::Opened(index));
        self.grow(index, content, true);
    }

    fn grow(&mut self, index: usize, more: &str, is_first: bool) {
        self.reply.blocks[index].push(more);
        self.emit(&Change::Grew { index, more, is_first });
    }

    fn close(&mut self) {
        self.begin();
        if std::mem::take(&mut self.is_open) {
            self.emit(&Change::Closed(self.reply.blocks.len() - 1));
        }
    }

    fn emit(&mut self, change: &Change) {
        if self.streams {
            for event in self.dialect.events(&self.reply, change) {
                self.unsent += &self.dialect.frame(event, self.events);
                self.events += 1;
            }
        }
    }
}
