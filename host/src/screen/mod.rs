//! Turns a program's output into the screen that a person would see.

mod frame;

pub use frame::{Color, Cursor, Frame, Span, Style};
