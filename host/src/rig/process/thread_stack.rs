//! Where a thread is that hangs or spins.

use crate::format::crash::StackFrame;

#[derive(Clone)]
pub struct ThreadStack {
    /// The innermost first.
    pub frames: Vec<StackFrame>,
    /// The outermost frame that a busy thread came back to while it was watched.
    pub looping: Option<usize>,
}
