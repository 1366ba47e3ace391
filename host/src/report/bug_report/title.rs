//! A finding in one line: the program, the harm and the trigger.

use std::sync::LazyLock;

use clap::ValueEnum;
use probehost_live::{Input, SIZE};
use regex::Regex;

use super::keys::key_name;
use super::public::without_probes_source;
use crate::format::folder::Failure;
use crate::format::probe::Description;
use crate::format::trace::{AFTER_HANG_UP, Gauntlet, GeneralCheck, Step, Trace, quoted};
use crate::util::text::{clip, count, first_line};

const LONGEST_HARM: usize = 120;
const LONGEST_TRIGGER: usize = 110;
const LONGEST_TEXT: usize = 16;
/// Nobody knows which of more steps than these are the trigger.
const MOST_STEPS: usize = 16;
/// How the SDKs' own messages begin, which do not say what was looked at.
const BARE_COMPARISONS: [&str; 2] = ["expected ", "the condition is false"];

pub struct Wording<'a> {
    pub program: &'a str,
    pub failure: &'a Failure,
    pub probe: &'a Description,
    /// Its faults fired.
    pub trace: &'a Trace,
}

impl Wording<'_> {
    /// Such as "lnav crashes when the window becomes 2 columns wide".
    pub fn title(&self) -> String {
        static HAS_A_TRIGGER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r" (after|when|although) ").expect("the pattern is valid"));
        let harm = harm(self.program, self.failure);
        match self.trigger().filter(|_| !HAS_A_TRIGGER.is_match(&harm)) {
            Some(trigger) => format!("{harm} {trigger}"),
            None => harm,
        }
    }

    /// A probe gives the right answer in a line that begins `expected:`.
    pub fn expectation(&self) -> String {
        let Self { program, failure, probe, .. } = self;
        let answer = failure.message.lines().find_map(|line| line.strip_prefix("expected:"));
        match (general(failure), answer) {
            (Some((_, should)), _) => {
                let trigger = self.trigger().map(|it| format!(" {it}")).unwrap_or_default();
                format!("{program} {}.", format!("{should}{trigger}").trim_end_matches(','))
            }
            (None, Some(answer)) => format!("The result is `{}`.", answer.trim()),
            (None, None) => probe.expectation(failure).to_owned(),
        }
    }

    /// It begins with "when" or "after".
    fn trigger(&self) -> Option<String> {
        let Trace { steps, faults, .. } = self.trace;
        if let Some(fault) = faults.last() {
            return Some(format!(
                "when {}",
                fault.in_plain_words().replace("the program is", "it is")
            ));
        } else if steps.len() > MOST_STEPS {
            return Some("after a long run of steps".to_owned());
        }
        let gauntlet = self.probe.gauntlet.as_ref()?;
        let since = |start: usize| {
            let rest = (start > 0).then(|| format!(", after {}", count(start, "other step")));
            let clauses = join(clauses(gauntlet, &steps[start..]))?;
            Some(format!("when {clauses}{}", rest.unwrap_or_default()))
        };
        let triggers = Vec::from_iter((0..steps.len()).filter_map(since));
        triggers.iter().find(|it| it.len() <= LONGEST_TRIGGER).or(triggers.last()).cloned()
    }
}

/// A title without its trigger.
pub fn harm(program: &str, failure: &Failure) -> String {
    static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([Ii]t|tui-\d+|program-\d+) ").expect("the pattern is valid")
    });
    if let Some((harm, _)) = general(failure) {
        return format!("{program} {harm}");
    }
    // Not the cause: one that stands for a message has lost its numbers and values.
    let message = without_probes_source(first_line(&failure.message));
    let harm = clip(message.trim_end_matches('.'), LONGEST_HARM);
    match SUBJECT.find(&harm) {
        Some(subject) => format!("{program} {}", &harm[subject.end()..]),
        None if BARE_COMPARISONS.iter().any(|it| harm.starts_with(it)) => {
            format!("{program} fails {}: {harm}", failure.check)
        }
        None => format!("{program}: {harm}"),
    }
}

/// For a general check: what the program does, and what it should do.
fn general(failure: &Failure) -> Option<(String, &'static str)> {
    use GeneralCheck::*;
    let cause = failure.cause();
    let (harm, should) = match GeneralCheck::from_str(&failure.check, false).ok()? {
        NoCrash if cause.ends_with(AFTER_HANG_UP) => ("crashes", "exits without a crash"),
        NoCrash => ("crashes", "goes on, or ends with a message of its own,"),
        StaysResponsive if cause.ends_with(AFTER_HANG_UP) => ("burns a core", "exits or sleeps"),
        StaysResponsive if cause.contains("burns") => ("burns a core", "comes to rest"),
        StaysResponsive => ("hangs", "goes on reacting to keys"),
        IdlesQuietly => ("keeps the processor busy", "uses next to no CPU time"),
        TerminalRestored => ("does not restore the terminal", "leaves the terminal as it found it"),
        NoOrphans => ("leaves a process behind", "ends what it has started"),
        FileSurvives => ("loses a file's content", "keeps the old content, or a backup of it,"),
        HistoryIsValid => {
            let harm = format!("sends a history in which {}", clip(cause, LONGEST_HARM));
            return Some((harm, "sends only requests that its model's API accepts"));
        }
    };
    Some((harm.to_owned(), should))
}

/// Keys that follow each other share one clause.
fn clauses(gauntlet: &Gauntlet, steps: &[Step]) -> Vec<String> {
    let key = |step: &Step| match step.input()? {
        Input::Press { key } => Some(key_name(&key)),
        _ => None,
    };
    let clause = |row: &[Step]| match row[0].input() {
        Some(Input::Press { .. }) => {
            Some(format!("you press {}", Vec::from_iter(row.iter().filter_map(key)).join(" ")))
        }
        input => gauntlet.trigger(&row[0]).or(input.and_then(clause_for)),
    };
    steps.chunk_by(|a, b| key(a).is_some() && key(b).is_some()).filter_map(clause).collect()
}

fn clause_for(input: Input) -> Option<String> {
    let text = |text: &str| match text.chars().count() {
        ..=LONGEST_TEXT => quoted(text),
        length => count(length, "character"),
    };
    let [wide, high] = [("column", "wide"), ("row", "high")]
        .map(|(unit, what)| move |size: u16| format!("{} {what}", count(size.into(), unit)));
    Some(match input {
        Input::Press { .. } => return None,
        Input::Type { text: typed } => format!("you type {}", text(&typed)),
        Input::Paste { text: pasted } => format!("you paste {}", text(&pasted)),
        Input::Click { .. } => "you click".to_owned(),
        Input::Scroll { .. } => "you turn the wheel".to_owned(),
        Input::Focus { change } => format!("the window {change}s the focus"),
        Input::Resize { columns, rows } if rows == SIZE.1 && columns != SIZE.0 => {
            format!("the window becomes {}", wide(columns))
        }
        Input::Resize { columns, rows } if columns == SIZE.0 && rows != SIZE.1 => {
            format!("the window becomes {}", high(rows))
        }
        Input::Resize { columns, rows } => format!("the window becomes {columns}x{rows}"),
        Input::Freeze {} => "it is stopped and continued".to_owned(),
    })
}

/// "you press x, type "a" and click".
fn join(clauses: Vec<String>) -> Option<String> {
    let mut joined = clauses.first()?.clone();
    for (index, pair) in clauses.windows(2).enumerate() {
        let shorter = pair[1].strip_prefix("you ").filter(|_| pair[0].starts_with("you "));
        joined += if index + 2 == clauses.len() { " and " } else { ", " };
        joined += shorter.unwrap_or(&pair[1]);
    }
    Some(joined)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::format::trace::testing::{step, trace};

    fn words(signature: &str, message: &str, steps: Vec<Step>) -> [String; 2] {
        let open = json!({"name": "open", "trigger": "it opens {file}", "weight": 1,
            "arguments": [{"name": "file", "type": "reference"}]});
        let probe = json!({"version": 2, "name": "p", "summary": "It works.",
            "expects": {"saves": "A save works.", "saves: twice": "It saves once."},
            "gauntlet": {"steps": 1, "actions": [open]}});
        let check = signature.split(':').next();
        let failure = json!({"check": check, "message": message, "signature": signature});
        let wording = Wording {
            program: "app",
            failure: &serde_json::from_value(failure).unwrap(),
            probe: &Description::parse(&probe.to_string()).unwrap(),
            trace: &trace(steps),
        };
        [wording.title(), wording.expectation()]
    }

    fn crash(steps: impl IntoIterator<Item = (&'static str, Value)>) -> String {
        let steps = steps.into_iter().map(|(action, arguments)| step(action, arguments));
        words("no-crash: SIGABRT at app+0x1", "tui-1 crashes", steps.collect())[0].clone()
    }

    fn press(key: &str) -> (&'static str, Value) {
        ("press", json!({"key": key}))
    }

    #[test]
    fn a_title_names_the_program_the_harm_and_the_trigger() {
        let narrow = ("resize", json!({"columns": 2, "rows": 24}));
        assert_eq!(crash([narrow]), "app crashes when the window becomes 2 columns wide");
        let paste = ("paste", json!({"text": "a".repeat(81)}));
        assert_eq!(
            crash([
                ("open", json!({"file": "a.txt"})),
                press("ctrl+x"),
                press("@"),
                paste,
                press("tab")
            ]),
            "app crashes when it opens a.txt, you press Ctrl+X @, paste 81 characters and press Tab"
        );
    }

    #[test]
    fn a_title_claims_no_trigger_that_nobody_knows() {
        assert_eq!(crash((0..300).map(|_| press("x"))), "app crashes after a long run of steps");
        let title = crash((0..12).map(|_| press("ctrl+shift+pagedown")));
        assert!(title.ends_with("PageDown, after 9 other steps") && title.len() < 130, "{title}");
    }

    #[test]
    fn a_probes_own_check_is_told_without_its_source_and_with_its_own_answer() {
        let open = || vec![step("open", json!({"file": "a"}))];
        assert_eq!(
            words("saves: it saves twice", "it saves twice (src/lib.rs:9)", open()),
            ["app saves twice when it opens a", "It saves once."]
        );
        assert_eq!(
            words("saves", "expected 1, but saw 2", vec![])[0],
            "app fails saves: expected 1, but saw 2"
        );
        assert_eq!(
            words(
                "saves: a line is lost",
                "a line is lost after a kill\nexpected: \"a\\n\"",
                open()
            ),
            ["app: a line is lost after a kill", "The result is `\"a\\n\"`."]
        );
    }
}
