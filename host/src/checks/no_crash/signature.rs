//! What tells one crash from another: its kind, and the first function of the program's own. Lines
//! and offsets are left out where possible, so that a signature survives a rebuild.

use std::sync::LazyLock;

use nix::sys::signal::Signal;
use regex::Regex;

use super::output::Output;
use crate::format::crash::{Crash, StackFrame};

/// Whichever allocation comes next notices it, so the place tells nothing.
const CORRUPT_HEAP: &str = "SIGABRT over a corrupt heap";
const SHOWN_FRAMES: usize = 10;
/// How many of those may be calls that the culprit made.
const SHOWN_CALLEES: usize = 3;
/// A function that is on the stack this often has recursed without end.
const RECURSION: usize = 16;

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
    )*};
}

patterns! {
    HEAP_COMPLAINT = r"(?x) (malloc|malloc_consolidate|realloc|free|munmap_chunk|mremap_chunk)\(\):\x20
        | double\ free\ or\ corruption | corrupted\ (size|double-linked) | error:\ malloc";
    RUNTIME_FUNCTION = r"(?x) ^<?(std|core|alloc|__rustc|__gnu_cxx|__cxxabiv1|backtrace|color_eyre|better_panic)::
        | ^<[^:]*\ as\ (std|core|alloc):: | ^(runtime[./]|(java|javax|jdk|sun)\.)
        | ^(panic|rust_panic|rust_begin_unwind|abort|raise|gsignal|pthread_kill|_start)$
        | ^__(interceptor|asan|ubsan|sanitizer|libc|GI|pthread|assert|mem|str|fortify|chk|stack_chk|cxa|rust)";
    RUNTIME_PATH = r"(?x) /(libc|ld|libpthread|libstdc\+\+|libc\+\+(abi)?|libgcc_s|lib[amt]san|libubsan)[.-][^/]*$
        | ^/rustc/ | /rustlib/ | ^library/(std|core|alloc)/ | /libsanitizer/ | /compiler-rt/ | /include/c\+\+/
        | ^(node:|native$|<frozen\ |<internal:)";
    /// Other people's code. A program that a package manager installed may be nothing else.
    LIBRARY_PATH = r"(?x) /(site|dist)-packages/ | (^|/)node_modules/ | /\.cargo/(registry|git)/
        | /pkg/mod/ | /gocode/ | /vendor/ | /gems/";
    /// What comes with the system or the language.
    SYSTEM_PATH = r"(?x) ^(/usr)?/lib(64)?/([a-z0-9_]+-linux-[a-z]+/)?lib[^/]*$ | ^/usr/include/
        | /lib/(python[0-9.]+|ruby|go[0-9.-]*)/ | /go/src/[a-z/]+/[^/]*$";
    UNNAMED = r"(^|\.)<(module|anonymous|lambda|main|unknown|top \(required\)|[a-z]+(comp|expr))>$";
    /// What a compiler adds to a function's name: a hash, a closure's number, a clone's suffix.
    DECORATION = r"(?x) ::h[0-9a-f]{16}$ | ::\{\{?closure[^}]*\}\}? | \.func[0-9.]+$ | \ \[clone\ .*
        | \.(cold|isra|part|constprop|llvm)\b.* | ^block\ (\(.*\)\ )?in\x20 | \b\([^()]*\)(\ const)?$";
    /// The last part of an offset or of a source line, as in `app+0x1a2b` or `/ui.py", line 9`.
    STORED_PLACE = r#"^no-crash: .*? at .*?(?<name>[^/ ("]+?)(\+0x(?<offset>[0-9a-f]+)|(:|", line )(?<line>[0-9]+))"#;
}

/// From the least to the most likely to be at fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Runtime,
    System,
    /// A script's top level, which may only start a program that was installed as a library.
    TopLevel,
    Library,
    Own,
}

pub fn kind_of(signal: Signal, output: &Output) -> String {
    let is_corrupt = signal == Signal::SIGABRT && HEAP_COMPLAINT.is_match(&output.excerpt());
    if is_corrupt { CORRUPT_HEAP.to_owned() } else { signal.to_string() }
}

pub fn cause(kind: &str, frames: &[StackFrame]) -> String {
    let Some(frame) = culprit(frames).map(|it| &frames[it]).filter(|_| kind != CORRUPT_HEAP) else {
        return kind.to_owned();
    };
    // A program's folder differs between machines, and between unconfined runs.
    let file_name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let function = frame.function.as_ref().map(|name| DECORATION.replace_all(name, ""));
    match (function, &frame.file) {
        (Some(function), Some(file)) if UNNAMED.is_match(&function) => {
            format!("{kind} in {}", file_name(file))
        }
        (Some(function), _) => format!("{kind} in {function}"),
        (None, _) => format!("{kind} at {}", file_name(&frame.place().unwrap_or_default())),
    }
}

/// The index of the frame to blame.
pub fn culprit(frames: &[StackFrame]) -> Option<usize> {
    let origins = Vec::from_iter((0..frames.len()).map(|index| origin(&frames[index..])));
    let best = *origins.iter().max().filter(|it| **it > Origin::Runtime)?;
    let mut candidates = (0..frames.len()).filter(|index| origins[*index] == best);
    // A stack may overflow in any function of a cycle, or in one that those call.
    let name = |index: &usize| {
        let StackFrame { function, offset, .. } = &frames[*index];
        (function.as_ref(), function.is_none().then_some(*offset))
    };
    let recurs = |index: &usize| {
        candidates.clone().filter(|it| name(it) == name(index)).nth(RECURSION).is_some()
    };
    candidates.clone().filter(recurs).min_by_key(name).or_else(|| candidates.next())
}

/// The frames that a report shows.
pub fn top(frames: &[StackFrame]) -> &[StackFrame] {
    let from = &frames[culprit(frames).unwrap_or(0).saturating_sub(SHOWN_CALLEES)..];
    &from[..from.len().min(SHOWN_FRAMES)]
}

/// Of the first of these frames.
fn origin(frames: &[StackFrame]) -> Origin {
    let frame = &frames[0];
    let is_in = |pattern: &Regex| {
        [&frame.file, &frame.binary].into_iter().flatten().any(|it| pattern.is_match(it))
    };
    let function = frame.function.as_deref().unwrap_or_default();
    // Ruby gives a built-in method the place of its caller.
    let is_built_in = frame.file.as_ref().is_some_and(|file| file.ends_with(".rb"))
        && frames.get(1).is_some_and(|caller| caller.place() == frame.place());
    if RUNTIME_FUNCTION.is_match(function) || is_in(&RUNTIME_PATH) || is_built_in {
        Origin::Runtime
    } else if is_in(&LIBRARY_PATH) {
        Origin::Library
    } else if is_in(&SYSTEM_PATH) {
        Origin::System
    } else if function == "<module>" {
        Origin::TopLevel
    } else {
        Origin::Own
    }
}

/// Whether too little is known of a crash to tell it from the one with this cause. A tiny window, for
/// one, garbles the names in a report.
pub fn may_be_same(cause: &str, crash: &Crash) -> bool {
    let has_names = crash.frames.iter().any(|it| it.function.is_some() || it.binary.is_some());
    cause.strip_prefix(&crash.kind).is_some_and(|place| {
        (place.starts_with(" in ") && !has_names)
            || (place.starts_with(" at ") && crash.frames.is_empty())
    })
}

/// Stored traces and target files name a crash by its offset or line, as earlier releases did. This
/// gives the cause of the one among `signatures` that names a place on this crash's stack.
pub fn stored_form<'a>(
    mut signatures: impl Iterator<Item = &'a String>,
    crash: &Crash,
) -> Option<&'a str> {
    let blamed = &crash.frames[..=culprit(&crash.frames)?];
    let names_it = |signature: &&String| {
        STORED_PLACE.captures(signature).is_some_and(|old| {
            let ending = match (old.name("offset"), old.name("line")) {
                (Some(offset), _) => format!("/{}+0x{}", &old["name"], offset.as_str()),
                (_, line) => format!("/{}:{}", &old["name"], line.map_or("", |it| it.as_str())),
            };
            let mut places = blamed.iter().flat_map(|it| [it.address(), it.place()]).flatten();
            places.any(|place| format!("/{place}").ends_with(&ending))
        })
    };
    signatures.find(names_it)?.strip_prefix("no-crash: ")
}
