//! Compiles and runs probes. The files in `imports` only translate between the WIT and the rig.

mod bindings;
mod console;
mod imports;
mod session;
mod store;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, Trap, WasmBacktrace};

use self::bindings::wit::types::Verdict;
use self::bindings::{Probe, ProbePre};
pub use self::session::Session;
use self::store::State;
use crate::format::document;
use crate::format::limits::Limits;
use crate::format::timeline::Outcome;
use crate::util::cache::{self, Cache};
use crate::util::clock;
use crate::util::digest;
use crate::util::text::{clip, clip_and_count};

/// The version of `wit/` that this host offers.
pub const WIT_VERSION: &str = "1.3.0";
/// Room for the guest's stack, and for the host calls on top of it.
pub const GUEST_THREAD_STACK: usize = 16 << 20;

const PACKAGE: &str = "probehost:probe/";
const GUEST_STACK: usize = 1 << 20;
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
const DESCRIPTION_BYTES: usize = 1 << 20;
/// How much is kept of a verdict's message, and of a name that the guest chose.
const MESSAGE_BYTES: usize = 64 << 10;
const NAME_BYTES: usize = 256;

pub struct Runtime {
    engine: Engine,
}

/// A probe that is ready to be instantiated.
pub struct Compiled {
    probe: ProbePre<State>,
    artifact: Artifact,
}

/// Where a compiled probe is cached, and what it imports.
pub struct Artifact {
    path: PathBuf,
    imports: Vec<String>,
}

/// How a guest's `run` ended.
pub enum Ending {
    /// It passed, and the session knows what became of its steps.
    Passed(Box<Session>),
    /// It returned another verdict, or trapped by its own fault.
    Judged(Outcome),
    /// The run was halted, and already has its outcome.
    Halted { backtrace: String },
}

impl Runtime {
    pub fn new() -> Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true).max_wasm_stack(GUEST_STACK);
        // The default reads the environment, which differs between compiling a probe and running it.
        config.wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
        Ok(Self { engine: Engine::new(&config)? })
    }

    /// Makes a running guest trap at its next loop or call.
    pub fn interrupt(&self) {
        self.engine.increment_epoch();
    }

    /// Compiles a component, unless the cache has it. An error continues a sentence that begins
    /// with the file's name.
    pub fn compile(&self, code: &[u8], sha256: &str, cache: &Cache) -> Result<Compiled> {
        let mut engine = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine);
        let folder = cache.folder(cache::COMPILED).context(cache::Unwritable)?;
        let path = folder.join(format!("{sha256}-{:016x}.cwasm", engine.finish()));
        let checksum = path.with_extension("sha256");
        // Native code is run as it is, so a damaged entry must never be loaded.
        let intact = fs::read_to_string(&checksum)
            .is_ok_and(|sum| digest::sha256_of_file(&path).is_ok_and(|it| it == sum));
        if !intact {
            let native = self
                .engine
                .precompile_component(code)
                .map_err(|error| anyhow!("is not a valid component: {}", error.root_cause()))?;
            document::write_whole(&path, &native)
                .and_then(|()| document::write_whole(&checksum, digest::sha256(&native).as_bytes()))
                .context(cache::Unwritable)?;
        }
        self.open(&path)
    }

    /// Opens what [`Self::compile`] left in the cache.
    pub fn open(&self, path: &Path) -> Result<Compiled> {
        // SAFETY: `compile` wrote or verified the file, and entries are replaced, never changed.
        let component = unsafe { Component::deserialize_file(&self.engine, path) }?;
        let shape = component.component_type();
        let imports: Vec<String> =
            shape.imports(&self.engine).map(|(name, _)| name.to_owned()).collect();
        if ["describe", "run"].iter().any(|name| shape.get_export(&self.engine, name).is_none()) {
            bail!("is a component of another world: a probe exports `describe` and `run`");
        }

        let mut linker = Linker::new(&self.engine);
        // All of WASI is linked, because some languages import it all. `store` grants none of it.
        wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
        Probe::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        let linked = linker.instantiate_pre(&component).map_err(|error| match wit_version(&imports) {
            Some(needed) if version_key(needed) > version_key(WIT_VERSION) => {
                anyhow!("needs WIT {needed}, which is newer than this probehost's {WIT_VERSION}; upgrade probehost")
            }
            _ if error.to_string().contains(PACKAGE) => anyhow!("needs a newer WIT than this probehost's {WIT_VERSION}: {error:#}"),
            _ => anyhow!("is a component of another world: {error}"),
        })?;
        let probe = ProbePre::new(linked)
            .map_err(|error| anyhow!("is a component of another world: {error:#}"))?;
        Ok(Compiled { probe, artifact: Artifact { path: path.to_owned(), imports } })
    }
}

fn wit_version(imports: &[String]) -> Option<&str> {
    let versions =
        imports.iter().filter_map(|name| Some(name.strip_prefix(PACKAGE)?.split_once('@')?.1));
    versions.max_by_key(|version| version_key(version))
}

fn version_key(version: &str) -> Vec<u64> {
    version.split('.').map(|part| part.parse().unwrap_or(0)).collect()
}

impl Artifact {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The WIT version that the probe was built against.
    pub fn wit_version(&self) -> Option<&str> {
        wit_version(&self.imports)
    }

    /// The host interfaces that the probe imports.
    pub fn interfaces(&self) -> Vec<&str> {
        let names =
            self.imports.iter().filter_map(|name| name.strip_prefix(PACKAGE)?.split('@').next());
        let mut names: Vec<_> = names.filter(|name| *name != "types").collect();
        names.sort_unstable();
        names
    }
}

impl Compiled {
    pub fn unload(self) -> Artifact {
        self.artifact
    }

    /// Calls `describe`, which may use none of the imports.
    pub fn describe(&self, limits: &Limits) -> Result<String> {
        let (probe, limits) = (self.probe.clone(), limits.clone());
        let (sender, described) = mpsc::channel();
        // On its own thread, so that a guest that never returns can be left behind.
        thread::Builder::new().stack_size(GUEST_THREAD_STACK).spawn(move || {
            let mut store = State::store(probe.engine(), limits, None);
            let json =
                probe.instantiate(&mut store).and_then(|guest| guest.call_describe(&mut store));
            sender.send(json.map_err(|trap| anyhow!("{}", cause(&trap, store.data()))))
        })?;
        let json = clock::receive(&described, DESCRIBE_TIMEOUT).unwrap_or_else(|_| {
            self.probe.engine().increment_epoch();
            bail!("`describe` did not return within {} s", DESCRIBE_TIMEOUT.as_secs())
        })?;
        ensure!(json.len() <= DESCRIPTION_BYTES, "its description is larger than 1 MiB");
        Ok(json)
    }

    /// Calls `run`, on a thread with a stack of [`GUEST_THREAD_STACK`].
    pub fn run(&self, session: Session, parameters: &str) -> Ending {
        let context = session.rig.context.clone();
        let mut store = State::store(self.probe.engine(), context.limits.clone(), Some(session));
        let verdict = self
            .probe
            .instantiate(&mut store)
            .and_then(|guest| guest.call_run(&mut store, &parameters.to_owned()));
        store.data().console.flush();
        Ending::Judged(match verdict {
            Ok(Verdict::Pass) => {
                let session = store.into_data().into_session().expect("it was given one");
                return Ending::Passed(Box::new(session));
            }
            Ok(Verdict::Fail(failure)) => Outcome::Fail {
                check: clip_and_count(&failure.check, NAME_BYTES),
                message: clip_and_count(&failure.message, MESSAGE_BYTES),
            },
            Ok(Verdict::Error(message)) => Outcome::error(clip_and_count(&message, MESSAGE_BYTES)),
            Err(trap) if context.activity.outcome().is_some() => {
                return Ending::Halted { backtrace: backtrace(&trap) };
            }
            Err(trap) => Outcome::Error { message: cause(&trap, store.data()) + &backtrace(&trap) },
        })
    }
}

/// A guest that panics prints why to its stderr, and then hits a trap that says nothing.
fn cause(trap: &wasmtime::Error, state: &State) -> String {
    let cause = match trap.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => "the probe overflowed its stack".to_owned(),
        Some(trap) => format!("the probe trapped ({trap})"),
        None => state.limit_reached_by(trap).unwrap_or_else(|| trap.root_cause().to_string()),
    };
    match state.console.last_errors().trim() {
        "" => cause,
        printed => format!("{cause}:\n{printed}"),
    }
}

/// Frames without a name, such as an interpreter's, are left out.
fn backtrace(trap: &wasmtime::Error) -> String {
    let frames = trap.downcast_ref().map_or(&[][..], WasmBacktrace::frames);
    let line = |(number, name): (usize, &str)| {
        let readable = format!("{:#}", rustc_demangle::demangle(name));
        format!("\n{number:5}: {}", clip(&readable, NAME_BYTES))
    };
    let named = frames.iter().enumerate().filter_map(|(at, frame)| Some((at, frame.func_name()?)));
    match named.map(line).collect::<String>() {
        lines if lines.is_empty() => lines,
        lines => format!("\nguest backtrace:{lines}"),
    }
}
