//! `NAME.md`, to be pasted into the program's own tracker.

use std::env;
use std::sync::LazyLock;

use regex::Regex;

use super::Finding;
use crate::util::text::clip;

const LONGEST_MESSAGE: usize = 8000;

pub fn write(finding: &Finding) -> String {
    let Finding { name, found_on, failure, expected, proof, command, .. } = finding;
    let steps =
        (1..).zip(&finding.steps).map(|(number, step)| format!("{number}. {}\n", sentence(step)));
    let control = if proof.needs_its_faults { " Without the fault, it does not." } else { "" };
    let report = format!(
        "# {title}\n\n\
         **Version:** {program} {version}\n\n\
         ## Steps\n\n{start}\n{steps}\n\
         ## Expected\n\n{expected}\n\n\
         ## Got\n\n{got}\n\
         ![The run]({name}.gif)\n\n\
         ## How often\n\nIt happened in {reproduced} of {runs} runs.{control}\n\n\
         ## Run it\n\n\
         This replays it on the unmodified program, in a sandbox, and needs no account. It exits 1 while the \
         check `{check}` fails, and 0 once that holds.\n\n{command}",
        title = escaped(&format!("{}: {}", failure.check, finding.cause())),
        program = escaped(&found_on.name),
        version = escaped(&found_on.version),
        start = start(finding),
        steps = steps.collect::<String>(),
        got = fenced("text", &clip(&failure.message, LONGEST_MESSAGE)),
        reproduced = proof.reproduced,
        runs = proof.runs,
        check = failure.check,
        command = fenced("sh", command),
    );
    without_home(report)
}

/// The path of a home folder names its owner, and a report is made to be published.
fn without_home(report: String) -> String {
    match env::home_dir().filter(|home| home.parent().is_some()) {
        Some(home) => report.replace(&home.join("").display().to_string(), "~/"),
        None => report,
    }
}

fn start(Finding { started_as, files, .. }: &Finding) -> String {
    const MOST_NAMED: usize = 10;
    let Some(command) = started_as else {
        return "Start it with a fresh home folder, and then:\n".to_owned();
    };
    let names = files.iter().take(MOST_NAMED).map(|name| escaped(name));
    let more = (files.len() > MOST_NAMED).then(|| format!("{} more", files.len() - MOST_NAMED));
    let folder = match Vec::from_iter(names.chain(more)).join(", ") {
        none if none.is_empty() => "an empty folder".to_owned(),
        names => format!("a folder with {names}, which the reproduction carries"),
    };
    format!(
        "In a window of 80x24, with a fresh home and in {folder}, run:\n\n{}\nThen:\n",
        fenced("sh", command)
    )
}

fn sentence(words: &str) -> String {
    let (first, rest) = words.split_at(words.ceil_char_boundary(1));
    escaped(&format!("{}{rest}.", first.to_uppercase()))
}

/// A program's text must not become markup, a mention or a link in the tracker.
fn escaped(text: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\\`*_<>\[\]&@~|]").expect("the pattern is valid"));
    MARKUP.replace_all(text, r"\$0").replace(char::is_control, " ")
}

fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}
