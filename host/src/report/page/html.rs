//! The parts that all pages share.

use std::fs;
use std::path::{Path, absolute};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::format::folder::{RunResult, Verdict};
use crate::format::snapshot::Compared;
use crate::report::history::SCREENSHOTS;
use crate::util::text::{clip, printable};

/// A file of `assets/page`.
macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/page/", $name))
    };
}
pub(in crate::report) use asset;

/// What every page with a player needs, each module after those that it imports.
pub const PLAYER: [&str; 3] = [asset!("dom.js"), asset!("screen.js"), asset!("player.js")];

/// The most bytes of one value that a page shows. The run folder has all of it.
pub const MAX_VALUE_BYTES: usize = 20_000;

pub fn document(title: &str, styles: &[&str], modules: &[&str], body: Markup) -> String {
    // Joined into one module, they no longer need to import each other.
    let lines = modules.iter().flat_map(|module| module.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    let hash = BASE64_STANDARD.encode(Sha256::digest(&script));
    let policy = format!(
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{hash}'"
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (printable(title)) }
                style { (PreEscaped(asset!("base.css"))) (PreEscaped(styles.concat())) }
            }
            body {
                (PreEscaped(printable(&body.into_string())))
                @if !script.is_empty() { script type="module" { (PreEscaped(script)) } }
            }
        }
    };
    page.into_string()
}

/// Data for the page's script. With no `<` in it, nothing can end the element early.
pub fn data(value: &impl Serialize) -> Result<Markup> {
    let json = serde_json::to_string(value)?.replace('<', "\\u003c");
    Ok(html! { script #data type="application/json" { (PreEscaped(json)) } })
}

/// Copies the text of the element before it. The page needs `copy.js`.
pub fn copy_button(label: &str) -> Markup {
    html! { button.copy type="button" { (label) } }
}

pub fn badge(verdict: Verdict) -> Markup {
    html! { span class={ "badge " (verdict) } { (verdict) } }
}

/// The check that failed and its message, or the error.
pub fn outcome(result: &RunResult) -> Markup {
    let message = result.message().map(|text| clip(text, MAX_VALUE_BYTES));
    html! {
        @if let Some(message) = message {
            @let (first, rest) = message.split_once('\n').unwrap_or((&message, ""));
            div class={ "outcome " (result.verdict) } {
                p { @if let Some(check) = result.check() { code.check { (check) } " " } (first) }
                @if !rest.trim().is_empty() {
                    details { summary { "The rest of the message" } pre { (rest) } }
                }
            }
        }
    }
}

/// A snapshot beside the screen, with the lines marked in which they differ.
pub fn both_screens(Compared { name, expected, actual, .. }: &Compared) -> Markup {
    let (is_missing, expected) = (expected.is_none(), expected.as_deref().unwrap_or_default());
    let marked = |text: &str, other: &str| {
        let others = other.lines().map(Some).chain(std::iter::repeat(None));
        html! {
            pre {
                @for (line, other) in text.lines().zip(others) {
                    @if other == Some(line) { (line) } @else { mark { (line) " " } } "\n"
                }
            }
        }
    };
    html! {
        div.cards.snapshot {
            section.card { h2 { "The snapshot " (name) } @if is_missing { p.muted { "There is none yet." } } (marked(expected, actual)) }
            section.card { h2 { "The screen" } (marked(actual, expected)) }
        }
    }
}

/// The screen at the failure of the run in `folder`, if it had one.
pub fn failure_picture(folder: &Path) -> Markup {
    let files = fs::read_dir(folder.join(SCREENSHOTS)).into_iter().flatten().flatten();
    let failures =
        files.map(|file| file.path()).filter(|it| it.to_string_lossy().ends_with("failure.png"));
    html! {
        @if let Some(png) = failures.min().and_then(|file| fs::read(file).ok()) {
            (picture("png", &png, "The screen at the failure"))
        }
    }
}

/// A picture of a terminal. Where it has no room it scrolls, since its text would be too small to read.
pub fn picture(format: &str, bytes: &[u8], words: &str) -> Markup {
    let source = format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes));
    html! { div.picture { img.screen alt=(words) src=(source); } }
}

/// The address of a file from the page at `from`. It is relative, so that the two can be moved together.
pub fn link(file: &Path, from: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let folder_of = |file: &Path| {
        let folder = file.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        folder.canonicalize().or_else(|_| absolute(folder)).unwrap_or_else(|_| folder.to_owned())
    };
    let file = folder_of(file).join(file.file_name().unwrap_or_default());
    let link = pathdiff::diff_paths(&file, folder_of(from)).unwrap_or(file);
    percent_encode(link.as_os_str().as_encoded_bytes(), ESCAPED).to_string()
}

pub fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", milliseconds as f64 / 1000.0)
}
