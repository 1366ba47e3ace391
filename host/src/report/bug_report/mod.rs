//! `NAME.md`, to be pasted into the program's own tracker.

mod by_hand;
mod keys;
mod markdown;
mod public;
mod shell;
mod story;
mod title;

use std::path::Path;

use anyhow::Result;

pub use public::OwnFolders;
pub use story::Story;
pub use title::{Wording, harm};

use self::markdown::{code, escaped, fenced, some_of};
use self::public::without_probes_source;
use crate::format::document;
use crate::format::findings::Finding;
use crate::format::folder::RunFolder;
use crate::format::probe::Description;
use crate::format::target::Target;
use crate::util::digest::sha256;
use crate::util::text::{clip, printable};

const LONGEST_MESSAGE: usize = 8000;
const LONGEST_LINE: usize = 1000;
const CHECKSUM: &str = "\n<!-- probehost ";

/// What a report needs beside its finding.
pub struct Source<'a> {
    /// A run that shows the finding.
    pub run: &'a RunFolder,
    /// Without its private files and secrets.
    pub target: &'a Target,
    pub probe: &'a Description,
    /// It runs the reproduction from the folder that holds it.
    pub command: String,
    pub own_folders: OwnFolders,
}

/// A checksum at its end shows whether its owner has edited a report.
pub fn is_edited(file: &Path) -> bool {
    let is_as_written = |text: String| {
        text.rsplit_once(CHECKSUM).is_some_and(|(report, _)| text == with_checksum(report))
    };
    file.exists() && !document::read_text(file).is_ok_and(is_as_written)
}

/// One that is edited is left as it is.
pub fn write(finding: &Finding, source: &Source, to: &Path) -> Result<()> {
    if is_edited(to) {
        return Ok(());
    }
    let report = source.own_folders.hide_in(&text(finding, source)?);
    document::write_whole(to, with_checksum(&printable(&report.replace('\r', ""))).as_bytes())
}

fn with_checksum(report: &str) -> String {
    format!("{report}{CHECKSUM}{} -->\n", &sha256(report.as_bytes())[..12])
}

fn text(finding: &Finding, source: &Source) -> Result<String> {
    let Finding { name, failure, expected, severity, found_on, .. } = finding;
    let repeats =
        if finding.is_flaky() { " It repeats by itself until the bug shows." } else { "" };
    // The first program of a run is the one that the report is about.
    let got = without_probes_source(&failure.message).replace("tui-1", &found_on.name);
    Ok(format!(
        "# {title}\n\n\
         **Version:** {version}\n\n\
         **Severity:** {severity}\n\n\
         ## Steps{caveat}\n\n{steps}\n\
         ## Expected\n\n{expected}\n\n\
         ## Got\n\n{got}\n\
         ![The run]({name}.gif)\n\n\
         ## How often\n\n{how_often}\n\n\
         ## With probehost\n\n\
         This replays it on the unmodified program, in a sandbox, and needs no account. It exits 1 while the \
         check `{check}` fails, and 0 once that holds.{repeats}{left_out}\n\n{command}",
        title = escaped(&finding.title),
        version = escaped(&finding.version()),
        caveat = finding.caveat().map(|it| format!(" ({it})")).unwrap_or_default(),
        steps = by_hand::steps(source.run, source.target, source.probe)?,
        expected = expectation(&clip(expected, LONGEST_LINE)),
        got = fenced("text", &clip(&got, LONGEST_MESSAGE)),
        how_often = how_often(finding),
        check = failure.check,
        left_out = left_out(finding),
        command = fenced("sh", &source.command),
    ))
}

/// What stands between backticks is code, and the rest is text.
fn expectation(sentence: &str) -> String {
    let parts =
        sentence.split_once('`').and_then(|(start, rest)| Some((start, rest.rsplit_once('`')?)));
    match parts {
        Some((start, (middle, end))) => escaped(start) + &code(middle) + &escaped(end),
        None => escaped(sentence),
    }
}

fn how_often(Finding { proof, status, note, .. }: &Finding) -> String {
    let mut text = format!("After it was first seen, it came back in {}.", proof.rate());
    if proof.needs_its_faults {
        text += " Without the fault, it does not.";
    }
    if !proof.aids.is_none() {
        text += &format!(
            " It comes more surely with {} before the command.",
            code(&proof.aids.in_a_shell())
        );
    }
    if let Some(note) = note {
        text += &format!(" It is {status}: {}.", escaped(&clip(note, LONGEST_LINE)));
    }
    text
}

fn left_out(Finding { left_out, .. }: &Finding) -> String {
    match some_of(left_out) {
        none if none.is_empty() => none,
        names => format!(" The reproduction leaves out {names}, which may hold secrets."),
    }
}
