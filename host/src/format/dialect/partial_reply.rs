//! A reply as far as it has been played.

use super::error::ApiError;
use crate::format::conversation::{Tool, tokens};

pub struct PartialReply {
    pub request: u32,
    pub model: String,
    /// Seconds since 1970.
    pub created: u64,
    pub input_tokens: usize,
    pub streams_usage: bool,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Text(String),
    Reasoning(String),
    Call { id: String, tool: Tool, arguments: String },
}

/// What has just happened to a partial reply. A number is the index of a block.
pub enum Change<'a> {
    Began,
    /// The block is still empty.
    Opened(usize),
    Grew {
        index: usize,
        more: &'a str,
        is_first: bool,
    },
    Closed(usize),
    /// A reason that chat completions define is translated to the wire. Any other is sent
    /// unchanged.
    Finished(&'a str),
    Failed(ApiError),
}

impl Block {
    pub fn content(&self) -> &String {
        let (Self::Text(text) | Self::Reasoning(text) | Self::Call { arguments: text, .. }) = self;
        text
    }

    pub fn push(&mut self, more: &str) {
        let (Self::Text(text) | Self::Reasoning(text) | Self::Call { arguments: text, .. }) = self;
        *text += more;
    }

    pub fn is_call(&self) -> bool {
        matches!(self, Self::Call { .. })
    }
}

impl PartialReply {
    pub fn output_tokens(&self) -> usize {
        tokens(self.blocks.iter().map(|block| block.content().len()).sum())
    }

    pub fn total_tokens(&self) -> usize {
        self.input_tokens + self.output_tokens()
    }
}
