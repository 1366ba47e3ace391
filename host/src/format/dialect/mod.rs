//! The wires that the model speaks. A dialect only decodes and encodes, and knows which histories
//! its real provider refuses.

mod anthropic;
mod anthropic_rules;
mod chat;
mod error;
mod gemini;
mod json;
mod openai;
mod partial_reply;
mod responses;
mod traits;

pub use anthropic::Anthropic;
pub use chat::Chat;
pub use error::{ApiError, ErrorKind};
pub use gemini::Gemini;
pub use json::event;
pub use openai::OpenAi;
pub use partial_reply::{Block, Change, PartialReply};
pub use responses::Responses;
pub use traits::{Dialect, Provider, Violation};
