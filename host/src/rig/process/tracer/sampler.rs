//! Takes the stack of a thread that hangs or spins, and finds the call that it does not return from.
//!
//! The thread is sent `STOP`, which it cannot block, and which the tracer then takes away.

use std::sync::Arc;
use std::time::Duration;

use nix::unistd::Pid;
use parking_lot::Mutex;

use super::registers::Registers;
use super::unwind::AddressSpace;
use crate::rig::Context;
use crate::rig::process::thread_stack::ThreadStack;

/// Enough for many rounds of a tight loop.
const INSTRUCTIONS: u32 = 20_000;
/// Reading a large program's symbols takes a while.
const LONGEST_SAMPLE: Duration = Duration::from_secs(5);

/// Shared by the tracer and the thread that asks.
#[derive(Clone, Default)]
pub struct Sampler(Arc<Mutex<Option<Request>>>);

struct Request {
    thread: Pid,
    /// How many more instructions are to be watched.
    left: u32,
    /// `None` until the thread has stopped.
    stack: Option<ThreadStack>,
    /// The stack pointer of each frame, and the highest that the thread has had since.
    pointers: Vec<u64>,
    highest: u64,
}

/// How a thread goes on that has stopped for a signal of the sampler's.
pub enum Sampling {
    NextInstruction,
    Done,
}

impl Sampler {
    /// For a traced thread, once a run is to fail: a system call of the thread's may be interrupted.
    pub fn sample(&self, context: &Context, thread: Pid, is_busy: bool) -> Option<ThreadStack> {
        let left = if is_busy { INSTRUCTIONS } else { 0 };
        *self.0.lock() =
            Some(Request { thread, left, stack: None, pointers: Vec::new(), highest: 0 });
        // SAFETY: the call takes no pointer.
        unsafe { libc::syscall(libc::SYS_tkill, thread.as_raw(), libc::SIGSTOP) };
        let is_done =
            || self.0.lock().as_ref().is_some_and(|it| it.stack.is_some() && it.left == 0);
        context.poll(LONGEST_SAMPLE, is_done).ok()?;
        let request = self.0.lock();
        let Request { left, stack, pointers, highest, .. } = request.as_ref()?;
        let reached = pointers.iter().rposition(|pointer| pointer <= highest);
        Some(ThreadStack { looping: reached.filter(|_| is_busy && *left == 0), ..stack.clone()? })
    }

    /// `None` if the signal is the program's own.
    pub(super) fn on_signal(&self, thread: Pid, signal: i32) -> Option<Sampling> {
        let mut request = self.0.lock();
        let request = request.as_mut().filter(|it| it.thread == thread)?;
        let registers = Registers::of(thread);
        match (signal, &request.stack) {
            (libc::SIGSTOP, None) => {
                let frames =
                    AddressSpace::of(thread).zip(registers).map(|(mut space, registers)| {
                        let stack = space.unwind(registers);
                        space.symbolize_with_pointers(&stack)
                    });
                let (pointers, frames) = frames.unwrap_or_default().into_iter().unzip();
                (request.pointers, request.stack) =
                    (pointers, Some(ThreadStack { frames, looping: None }));
            }
            (libc::SIGTRAP, Some(_)) if request.left > 0 => request.left -= 1,
            (_, None) => return None,
            // A handler's stack says nothing of the loop.
            (_, Some(_)) => {
                request.left = 0;
                return None;
            }
        }
        request.highest = request.highest.max(registers.map_or(0, |it| it.sp));
        Some(if request.left > 0 { Sampling::NextInstruction } else { Sampling::Done })
    }
}
