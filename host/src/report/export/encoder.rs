//! What the video formats have in common.

use std::time::Duration;

use anyhow::Result;

use crate::report::picture::Canvas;

/// How long one picture of a video lasts.
pub const TICK: Duration = Duration::from_millis(100);

/// A video file that is being written.
pub trait Encoder {
    fn show(&mut self, canvas: &Canvas, ticks: u32) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}
