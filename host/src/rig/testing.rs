//! A [`Context`] for the rig's own tests.

use std::fmt::Debug;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use super::{Activity, Context, Error, Result};
use crate::format::limits::Limits;
use crate::format::timeline::{self, Event, Lane, Redactor, Timeline};

/// Long enough that only a bug lets a wait run out, however loaded the machine is.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(60);
pub const PASSWORD: &str = "hunter2-hunter2";

pub struct TestEnv {
    pub context: Context,
    /// The run folder.
    pub folder: TempDir,
    _runtime: Runtime,
}

impl TestEnv {
    pub fn new() -> Self {
        Self::with_limits(&[])
    }

    /// Takes settings such as `http-body=1KiB`.
    pub fn with_limits(settings: &[&str]) -> Self {
        let limits: Limits = settings.iter().map(|setting| setting.parse().unwrap()).collect();
        let folder = TempDir::new().unwrap();
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let redactor = Redactor::new([PASSWORD.to_owned()]);
        let timeline =
            Timeline::create(folder.path(), redactor, limits.clone(), |error| panic!("{error}"));
        let context = Context {
            timeline: timeline.unwrap(),
            activity: Activity::default(),
            limits,
            runtime: runtime.handle().clone(),
            seed: 1,
            patience: Default::default(),
            checks: Default::default(),
            deliberate: Default::default(),
            known: Default::default(),
            checked: Default::default(),
            process_table: Default::default(),
            fault_points: Default::default(),
            disk: Default::default(),
        };
        Self { context, folder, _runtime: runtime }
    }

    pub fn events(&self) -> Vec<Event> {
        timeline::read(self.folder.path()).unwrap().map(|entry| entry.unwrap().event).collect()
    }

    pub fn notes(&self, wanted: Lane) -> Vec<String> {
        let text = |event| match event {
            Event::Note { lane, text, .. } if lane == wanted => Some(text),
            _ => None,
        };
        self.events().into_iter().filter_map(text).collect()
    }

    #[track_caller]
    pub fn assert_ended_by(&self, limit: &str) {
        let outcome = format!("{:?}", self.context.activity.outcome());
        assert!(outcome.contains(&format!("the `{limit}` limit")), "{outcome}");
    }

    /// Waits for the next connection to a [`listener`].
    pub fn accept(&self, listener: &TcpListener) -> TcpStream {
        let listener = listener.try_clone().unwrap();
        let accepted = self.context.runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            tokio::time::timeout(TEST_TIMEOUT, listener.accept()).await
        });
        let socket = accepted.unwrap().unwrap().0.into_std().unwrap();
        socket.set_nonblocking(false).unwrap();
        socket.set_read_timeout(Some(TEST_TIMEOUT)).unwrap();
        socket
    }
}

/// The port of a server that the test plays by hand.
pub fn listener() -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    listener
}

#[track_caller]
pub fn assert_invalid(result: Result<impl Debug>, complaint: &str) {
    assert!(matches!(&result, Err(Error::Invalid(why)) if why.contains(complaint)), "{result:?}");
}
