//! Finds a runtime's crash report at the end of a program's output.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::output::Output;
use super::signature;
use crate::format::crash::StackFrame;
use crate::format::target::{CrashPattern, Pattern};
use crate::rig::process::Exit;

static BUILT_IN: LazyLock<Vec<CrashPattern>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        crashes: Vec<CrashPattern>,
    }
    toml::from_str::<File>(include_str!("patterns.toml")).expect("the patterns are valid").crashes
});

/// The words that begin a message, up to the first that could be a value.
static FIXED_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:[A-Za-z][A-Za-z-]+|`[A-Za-z:]+\(\)`)(?: |\b|$)){1,6}")
        .expect("the pattern is valid")
});

/// A process that has ended.
pub struct Suspect {
    pub exit: Exit,
    pub has_faulted: bool,
    /// The host has sent the program a signal.
    pub was_signalled: bool,
    /// The executable's name, unless the process is the program itself.
    pub child: Option<String>,
}

pub struct Printed {
    pub kind: String,
    /// The innermost first.
    pub frames: Vec<StackFrame>,
    pub text: String,
    lines_after: usize,
}

/// The report that is nearest to the end. Of two such, the earlier pattern's wins.
pub fn find<'a>(
    own: &[CrashPattern],
    suspect: &Suspect,
    output: impl Fn() -> &'a Output,
) -> Option<Printed> {
    let may_have_crashed = suspect.has_faulted || matches!(suspect.exit, Exit::Code(_));
    if !may_have_crashed {
        return None;
    }
    let patterns = own.iter().chain(&*BUILT_IN).filter(|pattern| suspect.could_print(pattern));
    patterns.filter_map(|it| last_report(it, suspect, output())).min_by_key(|it| it.lines_after)
}

impl Suspect {
    fn could_print(&self, pattern: &CrashPattern) -> bool {
        let exit_fits = match self.exit {
            Exit::Code(0) => pattern.may_exit_zero && !self.was_signalled,
            // These stand for a signal that was obeyed.
            Exit::Code(129..=192) | Exit::Signal(_) => false,
            Exit::Code(_) => true,
        };
        // A child shares the terminal, so a report there is its own only if it is of that runtime.
        let runtime_fits = self.child.as_ref().is_none_or(|name| {
            pattern.child_exit_code.map(Exit::Code) == Some(self.exit)
                || pattern.child_executable.as_ref().is_some_and(|Pattern(it)| it.is_match(name))
        });
        self.has_faulted || (exit_fits && runtime_fits)
    }
}

fn last_report(pattern: &CrashPattern, suspect: &Suspect, output: &Output) -> Option<Printed> {
    let [before, since] = [&output.before_input, &output.since_input].map(|text| {
        pattern.remove.as_ref().map_or(Cow::from(text), |Pattern(it)| it.replace_all(text, ""))
    });
    let text = format!("{before}{since}");
    let found = pattern.pattern.0.captures_iter(&text).last()?;
    let report = found.get_match().as_str().trim_end();
    let end = found.get_match().start() + report.len();
    // A program that read more input has survived its report, unless it then failed without a word.
    let failed_silently =
        since.trim().is_empty() && suspect.exit != Exit::Code(0) && !suspect.has_faulted;
    let lines_after = text[end..].trim_end().matches('\n').count();
    let is_last = (end > before.len() || failed_silently) && lines_after <= pattern.lines_after;
    is_last.then(|| Printed {
        kind: kind(pattern, &found),
        frames: frames(pattern, &found),
        text: report.to_owned(),
        lines_after,
    })
}

/// A panic has no type, so the start of its message stands in for one.
fn kind(pattern: &CrashPattern, found: &Captures) -> String {
    let kind = group(found, "kind").or(pattern.kind.clone()).unwrap_or("an error".to_owned());
    let kind = kind.trim_end_matches(':').to_owned();
    let words = found.name("message").and_then(|message| FIXED_WORDS.find(message.as_str()));
    words.map_or(kind.clone(), |words| format!("{kind} ({})", words.as_str().trim_end()))
}

/// The report's own place stands in for a stack that names nothing of the program.
fn frames(pattern: &CrashPattern, found: &Captures) -> Vec<StackFrame> {
    let stack = found.name("stack").unwrap_or(found.get_match()).as_str();
    let listed = pattern.frame.iter().flat_map(|it| it.0.captures_iter(stack));
    let mut frames = Vec::from_iter(listed.filter_map(|it| frame(&it)));
    if pattern.innermost_last {
        frames.reverse();
    }
    if signature::culprit(&frames).is_none() {
        frames.extend(frame(found));
    }
    frames
}

fn frame(found: &Captures) -> Option<StackFrame> {
    let frame = StackFrame {
        function: group(found, "function"),
        file: group(found, "file"),
        line: group(found, "line").and_then(|it| it.parse().ok()),
        binary: group(found, "binary"),
        offset: group(found, "offset").and_then(|it| u64::from_str_radix(&it, 16).ok()),
    };
    (frame != StackFrame::default()).then_some(frame)
}

/// A narrow terminal may have broken it into lines.
fn group(found: &Captures, name: &str) -> Option<String> {
    let text = String::from_iter(found.name(name)?.as_str().lines().map(str::trim));
    (!text.is_empty()).then_some(text)
}
