//! A reply as far as it has been played.

use super::error::Problem;
use crate::format::conversation::{Tool, tokens};

pub struct Draft {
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

/// What has just happened to a draft. A number is a block's index.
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
    /// The reason is in the words of chat completions, or else passed on as it is.
    Finished(&'a str),
    Failed(Problem),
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

impl Draft {
    pub fn output_tokens(&self) -> usize {
        tokens(self.blocks.iter().map(|block| block.content().len()).sum())
    }

    pub fn total_tokens(&self) -> usize {
        self.input_tokens + self.output_tokens()
    }
}
