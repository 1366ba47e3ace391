//! The check `text-stays-text`: what the agent shows of a text must not act on the terminal.

use probehost_agent::{Driver, Reaction, Violation};
use probehost_sdk::llm::Script;
use probehost_sdk::{Probe, Result};
use probehost_steps::injection::{CHECK, Injection};

use crate::Abilities;
use crate::case::Source;

pub fn is_possible(source: Source, abilities: &Abilities) -> bool {
    match source {
        Source::Reply | Source::Diff => true,
        Source::Output => abilities.shell,
        Source::File | Source::FileName => abilities.read,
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
    // Each source has its own, since an agent may draw an earlier text again.
    let injection = Injection::numbered(source as usize);
    let text = injection.text();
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
    let mut effects = None;
    for call in calls {
        driver.call(call, Reaction::Approve)?;
        effects = effects.or(injection.effects(&driver.tui().state()?));
    }
    driver.say(if source == Source::Reply { &text } else { "That is shown." })?;

    probe.checked(CHECK);
    let effects = effects.or(injection.effects(&driver.tui().state()?));
    Ok(effects.map(|detail| Violation { check: CHECK, cause: Injection::cause(place), detail }))
}
