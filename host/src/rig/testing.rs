//! A [`Context`] for the rig's own tests.

use std::time::Duration;

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use super::{Activity, Context};
use crate::format::limits::Limits;
use crate::format::timeline::{self, Event, Redactor, Timeline};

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
            checks: Default::default(),
            excuses: Default::default(),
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
}
