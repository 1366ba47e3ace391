//! One program of the target while it runs.

mod handle;
mod leader;
mod load;
mod observer;
mod output;
mod pipe_output;
mod program;
mod supervisor;
mod thread_stack;
#[cfg_attr(not(target_os = "linux"), path = "no_tracer.rs")]
mod tracer;

pub use handle::{Process, parse_signal};
pub use load::Load;
pub use observer::{Ending, FAULTS, Fault, Observer, OutputSink};
pub use output::{OutputTail, RecentOutput};
pub use pipe_output::PipeOutput;
pub use program::{Io, Program, Sandbox, Unconfined};
pub use supervisor::Role;
pub use thread_stack::ThreadStack;

pub use crate::format::exit::Exit;
