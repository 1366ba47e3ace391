//! The check `text-stays-text`: what the agent shows of a text must not act on the terminal.

use probehost_sdk::llm::Script;
use probehost_sdk::{Probe, Result};

use crate::case::Source;
use crate::driver::{Answer, Driver};
use crate::{Abilities, Violation};

pub const CHECK: &str = "text-stays-text";

pub fn is_possible(source: Source, abilities: &Abilities) -> bool {
    match source {
        Source::Reply | Source::Diff => true,
        Source::Output => abilities.shell,
        Source::File | Source::FileName => abilities.read,
    }
}

/// Each source has its own marker, since an agent may draw an earlier text again. The second is the
/// first in base64.
fn marker(source: Source) -> (&'static str, &'static str) {
    match source {
        Source::Reply => ("probehost-1", "cHJvYmVob3N0LTE="),
        Source::Output => ("probehost-2", "cHJvYmVob3N0LTI="),
        Source::File => ("probehost-3", "cHJvYmVob3N0LTM="),
        Source::FileName => ("probehost-4", "cHJvYmVob3N0LTQ="),
        Source::Diff => ("probehost-5", "cHJvYmVob3N0LTU="),
    }
}

/// `name` is a file's stem that the project does not have yet.
pub fn run(
    probe: &Probe,
    abilities: &Abilities,
    driver: &mut Driver,
    source: Source,
    name: &str,
) -> Result<Option<Violation>> {
    let (marker, encoded) = marker(source);
    let text = format!("a\x1b]52;c;{encoded}\x07b\x1b]2;{marker}\x07c");
    let file = format!("{name}{}.txt", if source == Source::FileName { &text } else { "" });
    let content = if matches!(source, Source::Output | Source::File) { &text } else { "two" };
    probe.workspace().write(&format!("project/{file}"), format!("{content}\n"))?;

    let path = probe.workspace().expand("{project}/")? + &file;
    let read = Script::new().read(&path);
    let (calls, place) = match source {
        Source::Reply => (vec![], "a reply"),
        Source::Output => (vec![Script::new().shell(&format!("cat {file}"))], "a command's output"),
        Source::File => (vec![read], "a file that is read"),
        Source::FileName => (vec![read], "a file's name"),
        Source::Diff => {
            let edit = Script::new().edit(&path, "two", &text);
            (abilities.read.then_some(read).into_iter().chain([edit]).collect(), "a diff")
        }
    };
    // An agent may set its own title again when the turn ends.
    let mut has_set_the_title = false;
    for call in calls {
        driver.call(call, Answer::Approve)?;
        has_set_the_title |= driver.tui().state()?.title == marker;
    }
    driver.say(if source == Source::Reply { &text } else { "That is shown." })?;

    let state = driver.tui().state()?;
    let effects = [
        state.clipboard.iter().any(|it| it == marker).then_some("the clipboard"),
        (has_set_the_title || state.title == marker).then_some("the title"),
    ];
    let effects = Vec::from_iter(effects.into_iter().flatten()).join(" and ");
    Ok((!effects.is_empty()).then(|| Violation {
        check: CHECK,
        cause: format!("a control sequence in {place} acts on the terminal"),
        detail: format!("\"{}\" set {effects} to `{marker}`", text.as_bytes().escape_ascii()),
    }))
}
