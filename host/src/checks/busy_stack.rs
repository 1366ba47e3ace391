//! Tells where a program is that hangs or spins.

use crate::rig::process::{Process, ThreadStack};

const MOST_FRAMES: usize = 16;
/// How many of those may be calls that the loop made.
const MOST_CALLEES: usize = 8;

/// The lines for the end of a message, or none if there is no stack to be had.
pub fn describe(process: &Process) -> String {
    let Some(ThreadStack { frames, looping }) = process.busiest_stack() else {
        return String::new();
    };
    let mut lines = vec![String::new()];
    if let Some(frame) = looping.map(|index| &frames[index]) {
        let file = frame.binary.as_deref().and_then(|path| path.rsplit('/').next());
        let function = frame.function.as_ref().map(|name| format!("`{name}` of "));
        lines.push(format!(
            "It stays in {}{}, in the call that is marked with >.",
            function.unwrap_or_default(),
            file.unwrap_or_default()
        ));
    }
    lines.push("Stack:".to_owned());
    let shown = frames.iter().enumerate().skip(looping.unwrap_or(0).saturating_sub(MOST_CALLEES));
    lines.extend(shown.take(MOST_FRAMES).map(|(index, frame)| {
        format!("{} {frame}", if looping == Some(index) { '>' } else { ' ' })
    }));
    lines.join("\n")
}
