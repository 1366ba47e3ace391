//! The patterns and the signatures, on the output of real programs that `tests/crashes/record.py` ran.

use std::fs;

use super::output::Output;
use super::printed::{self, Suspect};
use super::signature;
use crate::format::crash::{Crash, StackFrame};
use crate::rig::process::{Exit, RecentOutput};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/crashes/recordings");

/// Each recording's cause, or nothing for an error that its program has handled.
const CAUSES: [(&str, &str); 39] = [
    ("asan-heap", "AddressSanitizer: heap-buffer-overflow in draw"),
    ("asan-null", "AddressSanitizer: SEGV in draw"),
    ("bun-handled", ""),
    ("bun-lines", "RangeError in draw"),
    ("bun-type", "TypeError in draw"),
    ("go-lines", "panic (no such row) in main.draw"),
    ("go-nil", "panic (invalid memory address or nil pointer) in main.draw"),
    ("go-recursion", "fatal error (stack overflow) in main.draw"),
    ("go-tea", "panic (slice bounds out of range) in main.model.Update"),
    ("ink", "an uncaught error in Rows"),
    ("ink-narrow", "an uncaught error at ink.mjs:5"),
    ("java-index", "java.lang.ArrayIndexOutOfBoundsException in Plain.draw"),
    ("java-lines", "java.lang.IllegalStateException in Plain.draw"),
    ("node-handled", ""),
    ("node-lines", "RangeError in draw"),
    ("node-rejection", "UnhandledPromiseRejection"),
    ("node-string", "a thrown value at plain.mjs:5"),
    ("node-type", "TypeError in draw"),
    ("python-chained", "RuntimeError in draw"),
    ("python-group", "KeyError in load"),
    ("python-handled", ""),
    ("python-library", "json.decoder.JSONDecodeError in draw"),
    ("python-lines", "ValueError in draw"),
    ("python-recursion", "RecursionError in draw"),
    ("rich", "IndexError in draw_the_rows"),
    ("ruby-key", "KeyError in draw"),
    ("ruby-method", "NoMethodError in draw"),
    ("rust-better-panic", "panic (index out of bounds) in app::draw"),
    ("rust-better-panic-short", "panic (index out of bounds) at main.rs:5"),
    ("rust-color-eyre", "panic (index out of bounds) in app::draw"),
    ("rust-color-eyre-short", "panic (index out of bounds) at main.rs:5"),
    ("rust-human-panic-short", "panic"),
    ("rust-index", "panic (index out of bounds) in app::draw"),
    ("rust-lines", "panic (no such row) in app::draw"),
    ("rust-lines-short", "panic (no such row) at main.rs:4"),
    ("textual", "IndexError in draw_the_rows"),
    ("textual-narrow", "IndexError in draw_the_rows"),
    ("typer", "IndexError in draw_the_rows"),
    ("ubsan", "undefined behaviour (signed integer overflow) in draw"),
];

/// How the program ended, and its output.
fn recording(name: &str) -> (Suspect, String) {
    let text = fs::read_to_string(format!("{RECORDINGS}/{name}.out")).unwrap();
    let (code, output) = text.split_once('\n').unwrap();
    let exit = Exit::Code(code.parse().unwrap());
    (Suspect { exit, has_faulted: false, was_signalled: false, child: None }, output.to_owned())
}

fn find(suspect: &Suspect, before_input: &str, since_input: &str) -> Option<printed::Printed> {
    let (before_input, since_input) = (before_input.to_owned(), since_input.to_owned());
    let output = Output::from(RecentOutput { before_input, since_input });
    printed::find(&[], suspect, || &output)
}

#[test]
fn each_real_crash_is_named_by_its_kind_and_its_function() {
    assert_eq!(fs::read_dir(RECORDINGS).unwrap().count(), CAUSES.len());
    let wrong = Vec::from_iter(CAUSES.into_iter().filter_map(|(name, expected)| {
        let (suspect, output) = recording(name);
        let found = find(&suspect, "a screen\r\n", &output);
        let cause = found.map(|it| signature::cause(&it.kind, &it.frames)).unwrap_or_default();
        (cause != expected).then_some((name, cause))
    }));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn paths_are_whole() {
    for (name, frame) in [
        ("go-nil", "main.draw at /tmp/app/plain.go:24"),
        ("node-type", "draw at /tmp/app/plain.mjs:11"),
        ("python-lines", "draw at /tmp/app/plain.py:11"),
        ("textual-narrow", "draw_the_rows at /tmp/app/boxed.py:12"),
    ] {
        let (suspect, output) = recording(name);
        assert_eq!(find(&suspect, "", &output).unwrap().frames[0].to_string(), frame);
    }
}

#[test]
fn a_report_that_its_program_has_outlived_is_no_crash() {
    for (name, _) in CAUSES {
        let (suspect, output) = recording(name);
        assert!(find(&suspect, &output, "\r\nbye\r\n").is_none(), "{name}");
        assert!(find(&suspect, "", &(output + &"more\r\n".repeat(50))).is_none(), "{name}");
    }
    let (quit, shown) = recording("textual");
    assert!(find(&quit, &shown, "").is_none());
    assert!(find(&Suspect { was_signalled: true, ..quit }, "", &shown).is_none());
}

#[test]
fn a_crash_counts_although_another_thread_read_one_more_key() {
    let (suspect, output) = recording("python-lines");
    assert!(find(&suspect, &output, "").is_some());
}

#[test]
fn a_report_counts_only_for_an_exit_and_a_child_that_fit_it() {
    let (_, output) = recording("python-lines");
    let counts = |code, child: Option<&str>| {
        let (exit, child) = (Exit::Code(code), child.map(str::to_owned));
        find(&Suspect { exit, has_faulted: false, was_signalled: false, child }, "", &output)
            .is_some()
    };
    assert!(counts(1, Some("python3.11")));
    assert!(!counts(1, Some("grep")));
    assert!(!counts(0, None));
    assert!(!counts(143, None));
}

fn native(function: Option<&str>, binary: &str, offset: u64) -> StackFrame {
    let (function, binary) = (function.map(str::to_owned), Some(binary.to_owned()));
    StackFrame { function, binary, offset: Some(offset), ..StackFrame::default() }
}

#[test]
fn a_system_library_is_not_blamed_for_its_caller() {
    let tputs = native(Some("tputs"), "/usr/lib/x86_64-linux-gnu/libtinfo.so.6.4", 1);
    let cause = |caller| signature::cause("SIGSEGV", &[tputs.clone(), caller]);
    assert_eq!(cause(native(Some("info.cold"), "/usr/bin/joe", 2)), "SIGSEGV in info");
    assert_eq!(cause(native(Some("Ui::draw(int) const"), "/ui", 2)), "SIGSEGV in Ui::draw");
    assert_eq!(cause(native(None, "/usr/bin/joe", 0x2a)), "SIGSEGV at joe+0x2a");
}

#[test]
fn endless_recursion_has_one_cause_wherever_the_stack_runs_out() {
    let cycle = ["walk", "visit"].repeat(30);
    for stack in [cycle.clone(), cycle[1..].to_vec(), [&["leaf"], &cycle[..]].concat()] {
        let frames = Vec::from_iter(stack.into_iter().map(|it| native(Some(it), "/app", 1)));
        assert_eq!(signature::cause("SIGSEGV", &frames), "SIGSEGV in visit");
    }
}

#[test]
fn a_stored_signature_with_an_offset_or_a_line_still_names_its_crash() {
    let names = |stored: &str, frames| {
        let crash = Crash {
            kind: String::new(),
            exit: Exit::Code(1),
            in_child: false,
            awaits_input: false,
            frames,
        };
        signature::stored_form([format!("no-crash: {stored}")].iter(), &crash).is_some()
    };
    assert!(names("SIGSEGV at pick+0x1798", vec![native(Some("info"), "/bin/pick", 0x1798)]));
    assert!(!names("SIGSEGV at pick+0x179", vec![native(Some("info"), "/bin/pick", 0x1798)]));
    for (name, stored, is_named) in [
        ("python-lines", r#"ValueError at "/plain.py", line 11"#, true),
        ("python-lines", r#"ValueError at "/plain.py", line 1"#, false),
        ("node-type", "TypeError at draw (/plain.mjs:11:19)", true),
        ("rust-index", "panicked at src/main.rs:5:58", true),
        ("go-nil", "panic at /plain.go:24", true),
    ] {
        let (suspect, output) = recording(name);
        assert_eq!(
            names(stored, find(&suspect, "", &output).unwrap().frames),
            is_named,
            "{stored}"
        );
    }
}

#[test]
fn a_garbled_report_is_no_second_crash_whichever_comes_first() {
    let [wide, narrow] = ["ink", "ink-narrow"].map(|name| {
        let (suspect, output) = recording(name);
        let printed::Printed { kind, frames, .. } = find(&suspect, "", &output).unwrap();
        Crash { kind, exit: suspect.exit, in_child: false, awaits_input: false, frames }
    });
    let cause = |crash: &Crash| signature::cause(&crash.kind, &crash.frames);
    assert!(signature::may_be_same(&cause(&wide), &narrow));
    assert!(
        signature::stored_form([format!("no-crash: {}", cause(&narrow))].iter(), &wide).is_some()
    );
    assert!(!signature::may_be_same("an uncaught error in Other", &wide));
}
