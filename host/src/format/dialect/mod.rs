//! The wires that the model speaks. A dialect only decodes and encodes, and knows which histories
//! its real provider refuses.

mod anthropic;
mod chat;
mod contract;
mod draft;
mod error;
mod gemini;
mod json;
mod openai;
mod responses;

pub use anthropic::Anthropic;
pub use chat::Chat;
pub use contract::{Dialect, Provider, Violation};
pub use draft::{Block, Change, Draft};
pub use error::{Problem, Trouble};
pub use gemini::Gemini;
pub use json::event;
pub use openai::OpenAi;
pub use responses::Responses;
