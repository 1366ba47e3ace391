//! The guest's stdout and stderr, which go to the timeline line by line, and the budget for all
//! that a guest says.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::format::limits::Limit;
use crate::format::timeline::Event;
use crate::rig::{self, Context};

/// What an event costs beyond its text, so that empty ones are bounded too.
const EVENT_OVERHEAD: usize = 48;
const MAX_ERROR_BYTES: usize = 4096;
const STDOUT: usize = 0;
const STDERR: usize = 1;

#[derive(Clone)]
pub struct Console(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    /// `None` during `describe`, when output goes nowhere.
    context: Option<Context>,
    spent: usize,
    unfinished_lines: [Vec<u8>; 2],
    last_errors: Vec<u8>,
}

impl Console {
    pub fn new(context: Option<Context>) -> Self {
        Self(Arc::new(Mutex::new(Shared { context, ..Shared::default() })))
    }

    pub fn stdout(&self) -> Pipe {
        Pipe { console: self.clone(), stream: STDOUT }
    }

    pub fn stderr(&self) -> Pipe {
        Pipe { console: self.clone(), stream: STDERR }
    }

    /// Counts one event of this size against the `output` limit.
    pub fn spend(&self, bytes: usize) -> rig::Result<()> {
        self.0.lock().spend(bytes + EVENT_OVERHEAD)
    }

    /// Logs what was printed without a newline.
    pub fn flush(&self) {
        let mut shared = self.0.lock();
        for stream in [STDOUT, STDERR] {
            if !shared.unfinished_lines[stream].is_empty() {
                shared.end_line(stream);
            }
        }
    }

    pub fn last_errors(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().last_errors).into_owned()
    }
}

impl Shared {
    fn spend(&mut self, bytes: usize) -> rig::Result<()> {
        self.spent += bytes;
        self.context.iter().try_for_each(|context| context.within(Limit::Output, self.spent))
    }

    fn print(&mut self, stream: usize, bytes: &[u8]) -> rig::Result<()> {
        if stream == STDERR {
            self.last_errors.extend(bytes);
            let excess = self.last_errors.len().saturating_sub(MAX_ERROR_BYTES);
            self.last_errors.drain(..excess);
        }
        if self.context.is_none() {
            return Ok(());
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.spend(piece.len())?;
            self.unfinished_lines[stream].extend(piece.strip_suffix(b"\n").unwrap_or(piece));
            if piece.ends_with(b"\n") {
                self.spend(EVENT_OVERHEAD)?;
                self.end_line(stream);
            }
        }
        Ok(())
    }

    fn end_line(&mut self, stream: usize) {
        let line = std::mem::take(&mut self.unfinished_lines[stream]);
        if let Some(context) = &self.context {
            context
                .timeline
                .record(Event::Log { text: String::from_utf8_lossy(&line).into_owned() });
        }
    }
}

/// One of the two streams, in the forms that WASI asks for.
#[derive(Clone)]
pub struct Pipe {
    console: Console,
    stream: usize,
}

impl Pipe {
    fn print(&self, bytes: &[u8]) -> rig::Result<()> {
        self.console.0.lock().print(self.stream, bytes)
    }
}

impl IsTerminal for Pipe {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Pipe {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Pipe {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.print(&bytes).map_err(|error| StreamError::Trap(error.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 16)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Pipe {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Pipe {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut task::Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(self.print(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut task::Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut task::Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
