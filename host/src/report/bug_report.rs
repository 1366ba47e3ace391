//! `NAME.md`, to be pasted into the program's own tracker.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::Result;
use regex::Regex;

use crate::format::document;
use crate::format::findings::Finding;
use crate::util::digest::sha256;
use crate::util::text::{clip, is_control, printable};

const LONGEST_MESSAGE: usize = 8000;
const MOST_FILES_NAMED: usize = 10;

/// A report that its owner has edited is left as it is. A checksum at its end shows that.
pub fn write(finding: &Finding, to: &Path) -> Result<()> {
    let is_unedited = |text: String| {
        text.rsplit_once(CHECKSUM).is_some_and(|(report, _)| text == with_checksum(report))
    };
    if fs::exists(to)? && !document::read_text(to).is_ok_and(is_unedited) {
        return Ok(());
    }
    let home = env::home_dir().filter(|home| home.parent().is_some());
    let report = home.into_iter().fold(text(finding), |report, home| without(&home, &report));
    document::write_whole(to, with_checksum(&printable(&report.replace('\r', ""))).as_bytes())
}

const CHECKSUM: &str = "\n<!-- probehost ";

fn with_checksum(report: &str) -> String {
    format!("{report}{CHECKSUM}{} -->\n", &sha256(report.as_bytes())[..12])
}

fn text(finding: &Finding) -> String {
    let Finding { name, failure, expected, severity, command, .. } = finding;
    let steps =
        (1..).zip(&finding.steps).map(|(number, step)| format!("{number}. {}\n", sentence(step)));
    let repeats =
        if finding.is_flaky() { " It repeats by itself until the bug shows." } else { "" };
    format!(
        "# {title}\n\n\
         **Version:** {version}\n\n\
         **Severity:** {severity}\n\n\
         ## Steps\n\n{start}\n{steps}\n\
         ## Expected\n\n{expected}\n\n\
         ## Got\n\n{got}\n\
         ![The run]({name}.gif)\n\n\
         ## How often\n\n{how_often}\n\n\
         ## Run it\n\n\
         This replays it on the unmodified program, in a sandbox, and needs no account. It exits 1 while the \
         check `{check}` fails, and 0 once that holds.{repeats}{left_out}\n\n{command}",
        title = escaped(&format!("{}: {}", failure.check, finding.title())),
        version = escaped(&finding.version()),
        start = start(finding),
        steps = steps.collect::<String>(),
        got = fenced("text", &clip(&failure.message, LONGEST_MESSAGE)),
        how_often = how_often(finding),
        check = failure.check,
        left_out = left_out(finding),
        command = fenced("sh", command),
    )
}

fn how_often(finding: &Finding) -> String {
    let mut text = format!("After it was first seen, it came back in {}.", finding.proof.rate());
    if finding.proof.needs_its_faults {
        text += " Without the fault, it does not.";
    }
    if let Some(note) = &finding.note {
        text += &format!(" It is {}: {}.", finding.status, escaped(note));
    }
    text
}

fn left_out(Finding { left_out, .. }: &Finding) -> String {
    match some_of(left_out) {
        none if none.is_empty() => none,
        names => format!(" The reproduction leaves out {names}, which may hold secrets."),
    }
}

fn some_of(names: &[String]) -> String {
    let more = names.len().checked_sub(MOST_FILES_NAMED).filter(|more| *more > 0);
    let named = names.iter().take(MOST_FILES_NAMED).map(|name| escaped(name));
    Vec::from_iter(named.chain(more.map(|more| format!("{more} more")))).join(", ")
}

/// The path of a home folder names its owner, and a report is made to be published.
fn without(home: &Path, report: &str) -> String {
    let home = home.components().as_path().display().to_string();
    let forms = [escaped(&home), home].map(|form| regex::escape(&form)).join("|");
    let path = format!(r"(?m)(^|[^\w/.-])(?:{forms})(/|$|\.?[^\w.\\-]|\.$)");
    let path = Regex::new(&path).expect("the folder's name is escaped");
    // A shell expands a tilde only outside quotes.
    let quoted = Regex::new(r"(?m)^probehost run .*$").expect("the pattern is valid");
    let report = path.replace_all(report, "$1~$2");
    quoted.replace_all(&report, |line: &regex::Captures| line[0].replace(" '~/", " ~/'")).into()
}

fn start(Finding { started_as, files, .. }: &Finding) -> String {
    let Some(command) = started_as else {
        return "Start it with a fresh home folder, and then:\n".to_owned();
    };
    let folder = match some_of(files) {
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
    MARKUP.replace_all(text, r"\$0").replace(is_control, " ")
}

fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_folder_is_a_tilde_wherever_it_stands() {
        for (report, published) in [
            ("`/home/a_b/app` crashed in /home/a_b.", "`~/app` crashed in ~."),
            (r"# in /home/a\_b/app", "# in ~/app"),
            (
                "probehost run --bin '/home/a_b/my app' --expose /home/a_b",
                "probehost run --bin ~/'my app' --expose ~",
            ),
            ("/home/a_bc/app and /mnt/home/a_b/app", "/home/a_bc/app and /mnt/home/a_b/app"),
        ] {
            assert_eq!(without("/home/a_b/".as_ref(), report), published);
        }
    }
}
