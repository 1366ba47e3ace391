//! The link between the target and its files. Each call that would change a file in the workspace
//! waits for the host, which lets it through or injects a fault. `wit/disk.wit` documents the methods.
//!
//! Nothing is intercepted until [`Disk::watch`] is called.

mod call;
#[cfg(target_os = "linux")]
mod decode;
#[cfg(target_os = "linux")]
mod descriptors;
mod faults;
mod files;
mod gap;
// On AArch64 the kernel keeps its choice of a restart where no tracer can change it.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod interrupts;
#[cfg(target_os = "linux")]
mod listener;
mod names;
#[cfg(target_os = "linux")]
mod seccomp;
mod space;
#[cfg(not(target_os = "linux"))]
mod unsupported;
#[cfg(target_os = "linux")]
mod writes;

use std::collections::BTreeSet;
use std::io;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use nix::unistd::Pid;
use parking_lot::Mutex;

pub use self::faults::{Fired, Trigger};
pub use self::files::{MAX_BYTES, UnfinishedSave};
#[cfg(target_os = "linux")]
pub use self::seccomp::Filter;
#[cfg(not(target_os = "linux"))]
pub use self::unsupported::Filter;

use self::call::{Answer, Call};
use self::faults::Faults;
use self::files::Files;
#[cfg(target_os = "linux")]
use self::listener::Listener;
use self::space::Space;
#[cfg(not(target_os = "linux"))]
use self::unsupported::Listener;
use super::{Activity, Error, Result};
use crate::format::target::PathPattern;
use crate::format::timeline::{Event, Lane, Timeline};
use crate::format::trace::{FaultAction, Phase, PlantedFault, disk_fault_in_words};

/// The timeline has this many calls of one kind on one file in a phase, so a sweep tries as many.
const MAX_RECORDED: u32 = 10;

/// The default has no workspace, and cannot be watched.
#[derive(Clone, Default)]
pub struct Disk(Option<Arc<Shared>>);

pub struct Settings<'a> {
    pub workspace: &'a Path,
    /// Each folder of the workspace as the target sees it, with its path in the workspace.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    pub ignored: &'a [PathPattern],
    pub faults: &'a [PlantedFault],
    /// Whether to note which files a later start reads, which costs a look at every `open`.
    pub notes_reads: bool,
    /// The run is to show what the program does with no tracer.
    pub untraced: bool,
}

/// What a fault does to the program whose process made the call.
pub trait Caller: Send + Sync {
    /// A program may rightly end when its files fail.
    fn allow_exit(&self);
    fn kill_now(&self);
}

struct Shared {
    timeline: Timeline,
    activity: Activity,
    root: Dir,
    mounts: Vec<(PathBuf, PathBuf)>,
    ignored: Vec<PathPattern>,
    notes_reads: bool,
    untraced: bool,
    filter: OnceLock<Filter>,
    listeners: Mutex<Vec<Arc<Listener>>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many programs have been started.
    starts: u32,
    faults: Faults,
    files: Files,
    space: Space,
    warnings: BTreeSet<&'static str>,
}

impl Disk {
    pub fn new(timeline: &Timeline, activity: &Activity, settings: Settings) -> io::Result<Self> {
        let Settings { workspace, mounts, ignored, faults, notes_reads, untraced } = settings;
        let state = State { faults: Faults::new(faults), ..State::default() };
        Ok(Self(Some(Arc::new(Shared {
            timeline: timeline.clone(),
            activity: activity.clone(),
            root: Dir::open_ambient_dir(workspace, ambient_authority())?,
            mounts,
            ignored: ignored.to_vec(),
            notes_reads,
            untraced,
            filter: OnceLock::new(),
            listeners: Mutex::default(),
            state: Mutex::new(state),
        }))))
    }

    pub fn watch(&self) -> Result<()> {
        let shared = self.0.as_ref().ok_or_else(|| Error::Other("the run has no disk".into()))?;
        if shared.filter.get().is_none() && shared.state.lock().starts > 0 {
            return Err(Error::Invalid("the disk must be watched before a program starts".into()));
        }
        let filter = Filter::new(shared.notes_reads).map_err(|it| Error::Other(it.to_string()))?;
        shared.filter.get_or_init(|| filter);
        Ok(())
    }

    pub fn arm(&self, trigger: Trigger) -> Result<()> {
        let why =
            "the disk is not watched; call `disk.watch` first, or pass --disk to `live start`";
        let shared = self.watched().ok_or_else(|| Error::Invalid(why.into()))?;
        shared.state.lock().faults.arm(trigger)
    }

    /// The faults that have fired. A probe that has seen them is taken to expect them.
    pub fn faults(&self) -> Vec<Fired> {
        self.with(|state| state.faults.show())
    }

    pub fn latest_fault(&self) -> Option<Fired> {
        self.with(|state| state.faults.latest().cloned())
    }

    /// The first planted fault that has fired, if the probe has not looked at any.
    pub fn unnoticed_fault(&self) -> Option<Fired> {
        self.with(|state| state.faults.unnoticed())
    }

    pub fn has_failed(&self) -> bool {
        self.latest_fault().is_some()
    }

    pub fn holds(&self, bytes: &[u8]) -> bool {
        let mut contents = self.changed_files().map(|(_, contents)| contents);
        contents.any(|it| memchr::memmem::find(&it, bytes).is_some())
    }

    /// The path and the contents of each file that the target has changed, and that is still there.
    pub fn changed_files(&self) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        let paths = self.with(|state| state.files.changed());
        paths.into_iter().filter_map(|path| Some((path.clone(), self.read(&path)?)))
    }

    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        files::read(&self.watched()?.root, path)
    }

    /// The user's files whose save a fault has spoiled in this step, unless the program has made up for it.
    pub fn unfinished_saves(&self) -> Vec<UnfinishedSave> {
        let unfinished = |it: &Arc<Shared>| it.state.lock().files.unfinished_saves(&it.root);
        self.watched().map(unfinished).unwrap_or_default()
    }

    /// Whether the file lacks a part because a write has failed.
    pub fn is_incomplete(&self, path: &Path) -> bool {
        self.watched().is_some_and(|it| it.state.lock().files.is_incomplete(&it.root, path))
    }

    /// Ends a planted `disk-full`, or with `armed_too` any, and disarms the probe's triggers.
    pub(super) fn make_room(&self, armed_too: bool) {
        if let Some(shared) = self.watched()
            && shared.state.lock().faults.make_room(armed_too)
        {
            shared.timeline.note(Lane::Fault, "the disk has room again");
        }
    }

    pub(super) fn begin_step(&self) {
        if let Some(shared) = self.watched() {
            shared.state.lock().files.begin_step(&shared.root);
        }
    }

    pub(super) fn enter_phase(&self, phase: &Phase) {
        self.with(|state| state.faults.enter_phase(phase));
    }

    /// Whether a call is waiting for the host. Its process then sleeps, but is not at rest.
    pub(super) fn is_serving(&self) -> bool {
        self.watched().is_some_and(|it| it.listeners.lock().iter().any(|it| it.is_serving()))
    }

    /// Whether programs need a tracer, for [`Self::restart_held_call`].
    pub(super) fn wants_tracer(&self) -> bool {
        cfg!(target_arch = "x86_64") && self.watched().is_some_and(|it| !it.untraced)
    }

    /// For the tracer of `thread`, which has stopped to be given `signal`.
    #[cfg(target_os = "linux")]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub(super) fn restart_held_call(&self, thread: Pid, signal: i32) {
        #[cfg(target_arch = "x86_64")]
        if let Some(shared) = self.watched() {
            interrupts::restart_held_call(thread, signal, &shared.root, &shared.mounts);
        }
    }

    /// Says that a program is about to start, and gives the filter that it must install, if any.
    pub(super) fn filter_for_start(&self) -> Option<Filter> {
        let shared = self.0.as_ref()?;
        shared.state.lock().starts += 1;
        shared.filter.get().cloned()
    }

    /// Answers the calls of a job that has installed the filter, and has the listener as `descriptor`.
    pub(super) fn serve(
        &self,
        job: Pid,
        descriptor: RawFd,
        caller: Arc<dyn Caller>,
    ) -> io::Result<()> {
        let shared = Arc::clone(self.watched().ok_or(io::ErrorKind::InvalidInput)?);
        let listener = Arc::new(Listener::take_from(job, descriptor)?);
        let start = shared.state.lock().starts;
        shared.listeners.lock().push(Arc::clone(&listener));
        std::thread::Builder::new().spawn(move || {
            listener
                .serve(&shared.root, &shared.mounts, |call| shared.answer(call, start, &*caller));
            shared.listeners.lock().retain(|it| !Arc::ptr_eq(it, &listener));
        })?;
        Ok(())
    }

    fn watched(&self) -> Option<&Arc<Shared>> {
        self.0.as_ref().filter(|shared| shared.filter.get().is_some())
    }

    fn with<T: Default>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        self.watched().map(|shared| act(&mut shared.state.lock())).unwrap_or_default()
    }
}

impl Shared {
    /// `start` numbers the start of the program that makes the call.
    fn answer(&self, call: Call, start: u32, caller: &dyn Caller) -> Answer {
        let State { faults, files, space, warnings, .. } = &mut *self.state.lock();
        let is_ignored = |path: &Path| self.ignored.iter().any(|it| it.covers(path));
        let change = match call {
            Call::Change(change) => change,
            Call::Read(path) => {
                let name = files.note_read(&path, start);
                name.into_iter().for_each(|path| self.timeline.record(Event::DiskRead { path }));
                return Answer::Continue;
            }
            Call::Unseen { path, what } => {
                if !path.as_deref().is_some_and(is_ignored) && warnings.insert(what) {
                    let example = path.map(|path| format!(", as to {}", path.display()));
                    self.timeline.warn(format!(
                        "the disk link cannot see {what}{}",
                        example.unwrap_or_default()
                    ));
                }
                return Answer::Continue;
            }
        };
        let (kind, is_ignored) = (change.call, is_ignored(&change.path));
        let name = files.before_change(&self.root, &change, start, is_ignored);
        let (occurrence, fault) = faults.pass(kind, &change.path, &name);
        if occurrence <= MAX_RECORDED && !is_ignored {
            self.timeline.record(Event::DiskCall { call: kind, path: name });
        }
        if let Some(Fired { action, path, index, .. }) = &fault {
            index.iter().for_each(|&index| self.timeline.record(Event::FaultFired { index }));
            self.timeline.note(Lane::Fault, disk_fault_in_words(*action, kind, path));
            self.activity.bump();
        }
        let answer = match fault.as_ref().map(|fired| fired.action) {
            Some(FaultAction::DiskFull) => space.answer(&change, true),
            Some(_) => Answer::Fail(libc::EIO),
            None if faults.is_full() => space.answer(&change, false),
            None => Answer::Continue,
        };
        let written = match answer {
            Answer::Continue => {
                space.let_through(&change);
                files.let_through(&self.root, &change);
                return answer;
            }
            Answer::WriteAPart(length) => length,
            Answer::Fail(_) | Answer::Kill => 0,
        };
        caller.allow_exit();
        faults.latest().into_iter().for_each(|fired| files.refuse(&change, written, fired));
        if fault.is_some_and(|fired| fired.action == FaultAction::Kill) {
            caller.kill_now();
            return Answer::Kill;
        }
        answer
    }
}
