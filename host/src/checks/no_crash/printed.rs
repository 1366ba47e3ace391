//! What counts as a crash, and what tells one crash from another.

use std::sync::LazyLock;

use nix::sys::signal::Signal;
use regex::Regex;

use crate::rig::process_table::Exit;

/// A signal that a process brought upon itself.
pub struct Fault {
    pub signal: Signal,
    pub site: Option<String>,
}

/// How a runtime's output ends when nothing caught a panic or an exception.
struct CrashPattern {
    /// How its executable's name begins, or the code with which it exits.
    executable: &'static str,
    code: Option<i32>,
    /// `what` and `place` say which crash it was.
    pattern: &'static str,
}

const CRASH_PATTERNS: [CrashPattern; 7] = [
    CrashPattern {
        executable: "",
        code: Some(101),
        pattern: r"(?:(?P<what>panicked) at |The application (?P<what2>panicked).*\n(?:.*\n){1,8}?Location: +)(?P<place>\S+:\d+).*(?:\n.*){0,8}(?:\n +(?:\d+:|at) .*|\nnote: .*)*\z",
    },
    CrashPattern {
        executable: "",
        code: Some(2),
        pattern: r"(?P<what>panic|fatal error): .*\n(?:.*\n){0,4}?goroutine \d+ .*\n(?:(?:panic|runtime\.).*\n.*\n)*.*\n\s+(?P<place>\S+:\d+)(?s:.*\.(?:go|s):\d+.*)?[^\n]*\z",
    },
    CrashPattern {
        executable: "python",
        code: None,
        pattern: r#"\n  File (?P<place>".*", line \d+).*\n(?:    .*\n)*(?P<what>[\w.]+)(?::.*(?:\n\S.*){0,3})?\z"#,
    },
    CrashPattern {
        executable: "node",
        code: None,
        pattern: r"(?m:^)(?P<what>\w*(?:Error|Exception))\b.*\n(?:.*\n){0,8}? +at (?P<place>.*)(?:\n +at .*)*(?:(?:\n.*){0,20}\n(?:Node\.js|Bun) v\d.*)?\z",
    },
    CrashPattern {
        executable: "bun",
        code: None,
        pattern: r"(?m:^)(?P<what>error): .*\n +at (?P<place>.*)(?:\n.*){0,30}\nBun v\d.*\z",
    },
    CrashPattern {
        executable: "java",
        code: None,
        pattern: r#"Exception in thread ".*" (?P<what>[\w.$]+).*\n\s+at (?P<place>.*)(?:\n(?:\s+at |\s+\.\.\. |Caused by: ).*)*\z"#,
    },
    CrashPattern {
        executable: "ruby",
        code: None,
        pattern: r"(?m:^)(?P<place>\S+:\d+):in .*\((?P<what>[A-Z][\w:]*)\)(?:(?:\n.*){0,4}(?:\n\s+from .*)+)?\z",
    },
];

impl Fault {
    /// A corrupt heap is noticed by whichever allocation comes next, so that place tells nothing.
    pub fn cause(&self, output: impl FnOnce() -> String) -> String {
        static CORRUPT_HEAP: LazyLock<Regex> = LazyLock::new(|| {
            let functions = "malloc|malloc_consolidate|realloc|free|munmap_chunk|mremap_chunk";
            let others = "double free or corruption|corrupted (size|double-linked)|error: malloc";
            Regex::new(&format!(r"({functions})\(\): |{others}")).expect("the pattern is valid")
        });
        match &self.site {
            _ if self.signal == Signal::SIGABRT && CORRUPT_HEAP.is_match(&output()) => {
                format!("{} over a corrupt heap", self.signal)
            }
            Some(site) => format!("{} at {site}", self.signal),
            None => self.signal.to_string(),
        }
    }
}

/// The panic or exception with which a failing process's output ends. A trace in a child's output
/// counts only if it is in that child's own language, since the terminal is shared.
pub fn uncaught(
    executable: &str,
    exit: Exit,
    is_child: bool,
    output: impl FnOnce() -> String,
) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
        CRASH_PATTERNS.map(|it| Regex::new(it.pattern).expect("the pattern is valid"))
    });
    // From 128 on, a code stands for a signal that was obeyed.
    let Exit::Code(code @ 1..128) = exit else { return None };
    let is_own = |it: &CrashPattern| {
        it.code.map_or(executable.starts_with(it.executable), |own| own == code)
    };
    let mut patterns =
        CRASH_PATTERNS.iter().zip(&*PATTERNS).filter(|(it, _)| !is_child || is_own(it)).peekable();
    patterns.peek()?;
    let output = plain(&output());
    let found = patterns.find_map(|(_, pattern)| pattern.captures(&output))?;
    let what = found.name("what").or(found.name("what2"))?.as_str();
    // A program that is not confined has its files in another folder each time.
    static FOLDERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(file://)?/[^\s"():]*/"#).expect("the pattern is valid"));
    Some(format!("{what} at {}", FOLDERS.replace_all(found["place"].trim_end_matches(" {"), "/")))
}

/// What a program printed once it had stopped drawing a screen, which would not read as lines.
pub fn after_the_last_drawing(output: &str) -> String {
    static JUMP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[(\?1049l|[\d;]*[Hd])").expect("the pattern is valid"));
    let parts = Vec::from_iter(JUMP.split(output).map(plain));
    parts.into_iter().rfind(|part| !part.is_empty()).unwrap_or_default()
}

/// Output as lines of text.
fn plain(output: &str) -> String {
    static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07?|[ -/]*[0-~])|\r")
            .expect("the pattern is valid")
    });
    CONTROLS.replace_all(output, "").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtimes_last_words_name_their_place() {
        for (output, cause) in [
            (
                "\x1b[?1049l\r\nthread 'main' (7) panicked at src/ui.rs:9:5:\r\nindex 3\r\nnote: run with x\r\n",
                "panicked at src/ui.rs:9:5",
            ),
            (
                "The application panicked (crashed).\nMessage:  no\nLocation: src/ui.rs:9\n\nBacktrace omitted.",
                "panicked at src/ui.rs:9",
            ),
            (
                "panic: runtime error: index 3\n\ngoroutine 1 [running]:\nmain.draw()\n\t/src/app/ui.go:8 +0x1d\nmain.main()\n\t/src/app/main.go:3 +0x2",
                "panic at /ui.go:8",
            ),
            (
                "TypeError: no\n      at draw (/$bunfs/root/app:4:2)\n\nBun v1.3.0 (Linux x64)",
                "TypeError at draw (/app:4:2)",
            ),
            (
                "Exception in thread \"main\" java.lang.Error: no\n\tat Ui.draw(Ui.java:4)\n\tat Ui.main(Ui.java:2)",
                "java.lang.Error at Ui.draw(Ui.java:4)",
            ),
            ("ui.rb:4:in `draw': no (KeyError)\n\tfrom ui.rb:9:in `<main>'", "KeyError at ui.rb:4"),
        ] {
            assert_eq!(
                uncaught("app", Exit::Code(1), false, || output.to_owned()).as_deref(),
                Some(cause)
            );
        }
    }

    #[test]
    fn a_trace_that_was_only_shown_is_no_crash() {
        let trace =
            "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 1\n";
        let found = |executable, exit, is_child, more: &str| {
            uncaught(executable, exit, is_child, || format!("{trace}{more}")).is_some()
        };
        assert!(found("python3.11", Exit::Code(1), true, ""));
        assert!(!found("grep", Exit::Code(1), true, ""));
        assert!(!found("python3.11", Exit::Code(0), false, ""));
        assert!(!found("python3.11", Exit::Code(143), false, ""));
        assert!(!found("python3.11", Exit::Code(1), false, "\nThat was the log. Bye."));
    }
}
