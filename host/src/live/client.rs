//! Sends requests to a live run. Each has a connection of its own.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Endpoint;
use crate::format::folder::RunFolder;
use crate::rig::remote::{Answer, Request};
use probehost_live::LiveStep;

/// How soon a client notices that its request was cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);

pub enum Response {
    Answered(Box<Answer>),
    /// The run ended before it answered.
    Ended(Box<RunFolder>),
}

pub struct Client<'a> {
    endpoint: &'a Endpoint,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Client<'a> {
    pub fn new(endpoint: &'a Endpoint) -> Self {
        Self::cancellable(endpoint, &|| false)
    }

    /// Once `is_cancelled` holds, a step that is still waiting is dropped, and no other is sent.
    pub fn cancellable(endpoint: &'a Endpoint, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Self { endpoint, is_cancelled }
    }

    /// With `cells`, the answer also has the screen's styles, for a picture.
    pub fn show(&self, cells: bool) -> Result<Response> {
        self.request(if cells { &Request::Picture } else { &Request::Show })
    }

    /// Takes the steps in order until one has a problem, and gives the response to the last taken.
    pub fn take(&self, steps: &[LiveStep]) -> Result<Response> {
        let mut last = None;
        for step in steps {
            let response = self.request(&Request::Step {
                step: serde_json::from_value(json!(step))?,
                is_cancellable: step.is_cancellable(),
            })?;
            let held = matches!(&response, Response::Answered(it) if it.outcome.problem.is_none());
            last = Some(response);
            if !held || (self.is_cancelled)() {
                break;
            }
        }
        last.map_or_else(|| self.show(false), Ok)
    }

    /// Ends the run if it is still going, and waits for its verdict.
    pub fn stop(&self) -> Result<RunFolder> {
        self.ask(&Request::Stop);
        self.ended_run()
    }

    fn request(&self, request: &Request) -> Result<Response> {
        Ok(match self.ask(request) {
            Some(answer) => Response::Answered(answer.into()),
            None => Response::Ended(self.ended_run()?.into()),
        })
    }

    fn ended_run(&self) -> Result<RunFolder> {
        let folder = self.endpoint.run_folder()?;
        self.endpoint.wait_for_end()?;
        RunFolder::open(&folder)
    }

    /// `None` if the run is not there, or ends before it answers.
    pub(super) fn ask(&self, request: &Request) -> Option<Answer> {
        let socket = self.endpoint.connect().ok()?;
        socket.set_read_timeout(Some(CANCEL_POLL)).ok()?;
        (&socket).write_all(format!("{}\n", json!(request)).as_bytes()).ok()?;
        let (mut reader, mut line) = (BufReader::new(&socket), Vec::new());
        while let Err(error) = reader.read_until(b'\n', &mut line) {
            if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
                return None;
            }
            if (self.is_cancelled)() {
                // The run still answers, so the step is over before the next one is sent.
                let _ = socket.shutdown(Shutdown::Write);
            }
        }
        serde_json::from_slice(&line).ok()
    }
}
