//! The steps of a finding, for someone who has no probehost.

use anyhow::Result;
use probehost_live::Input;

use super::keys::key_name;
use super::markdown::{code, escaped, fenced, item, sentence, some_of};
use super::shell;
use super::story::{Act, Chapter, Story};
use crate::format::folder::RunFolder;
use crate::format::probe::Description;
use crate::format::target::{CommandLine, Contents, Target, Values};
use crate::format::timeline::{Bytes, FileChange};
use crate::format::trace::Step;
use crate::util::text::{clip_and_count, count, shell_line};

/// These keep a report well under the 65,536 characters that GitHub takes.
const LONGEST_STEPS: usize = 20_000;
const LONGEST_FILES: usize = 10_000;
const LONGEST_ACT: usize = 3000;
const MOST_STEPS: usize = 100;
const MOST_ACTS: usize = 24;

pub fn steps(run: &RunFolder, target: &Target, probe: &Description) -> Result<String> {
    let Story { chapters, size } = Story::of(run, probe.gauntlet.as_ref())?;
    let mut told = Vec::from_iter(chapters.iter().map(tell));
    let mut length = 0;
    let fits = |step: &&String| {
        length += step.len();
        length <= LONGEST_STEPS
    };
    let left_out = told.len() - told.iter().rev().take(MOST_STEPS).take_while(fits).count();
    let mut preparing = chapters.iter().take_while(|it| it.prepares).count();
    if left_out > 0 {
        let note = format!("Take {}, which only the reproduction lists.", count(left_out, "step"));
        told.splice(..left_out, [note]);
        preparing = 0;
    }
    let faults = run.result.faults.iter().filter(|it| it.fired);
    let strace = faults.filter_map(|it| shell::strace(&it.planted)).next();
    told.insert(preparing, start(target, strace, size.is_some()));

    let items = (1..).zip(files(target).into_iter().chain(told));
    let list = String::from_iter(items.map(|(number, text)| item(&format!("{number}."), &text)));
    let terminal = size.map(|(columns, rows)| format!(", in a terminal of {columns}x{rows}"));
    let mut opening = format!("Begin in an empty folder{}.", terminal.unwrap_or_default());
    if list.contains("/probe/project") {
        opening += " Below, `/probe/project` stands for that folder.";
    }
    let has_enter = |it: &Chapter| match it.step.as_ref().and_then(Step::input) {
        Some(Input::Type { text } | Input::Paste { text }) => text.contains(['\n', '\t']),
        _ => false,
    };
    if chapters.iter().any(has_enter) {
        opening += r" In a text, `\n` is Enter and `\t` is Tab.";
    }
    Ok(format!("{opening}\n\n{list}"))
}

fn files(target: &Target) -> Option<String> {
    let (mut script, mut others) = (String::new(), Vec::new());
    for (path, file) in &target.files {
        let Some(name) = path.0.strip_prefix("project/") else { continue };
        let bytes = match &file.contents {
            Contents::Text(text) => text.expand(&Values::new()).ok().map(String::into_bytes),
            Contents::Bytes(bytes) => Some(bytes.clone()),
        };
        let contents = bytes.filter(|it| it.len() < 10 * LONGEST_FILES).map(Bytes);
        let mode = file.mode.filter(|it| it & 0o111 != 0).map(|mode| FileChange::Mode { mode });
        let changes = [FileChange::Write { contents }].into_iter().chain(mode);
        let lines: Option<String> =
            changes.map(|it| Some(shell::command(name, &it)? + "\n")).collect();
        match lines.filter(|it| script.len() + it.len() <= LONGEST_FILES) {
            Some(lines) => script += &lines,
            None => others.push(name.to_owned()),
        }
    }
    let made =
        (!script.is_empty()).then(|| format!("Make its files:\n\n{}", fenced("sh", &script)));
    let rest = (!others.is_empty())
        .then(|| format!("Add {}, which the reproduction carries.", some_of(&others)));
    Some(Vec::from_iter(made.into_iter().chain(rest)).join("\n")).filter(|it| !it.is_empty())
}

fn start(target: &Target, strace: Option<String>, has_a_terminal: bool) -> String {
    let program = target.binary.as_ref().map_or(&target.name, |it| &it.name);
    let values = Values::from([
        ("bin", program.clone()),
        ("project", ".".into()),
        ("prompt", "hello".into()),
    ]);
    let spelled = |CommandLine(words): &CommandLine| {
        words.iter().map(|it| it.expand(&values).ok()).collect::<Option<Vec<_>>>()
    };
    let declared = match &target.agent {
        Some(agent) if !has_a_terminal => agent.headless.as_ref().map(|it| &it.command),
        _ => target.tui.as_ref().map(|it| &it.command),
    };
    let words = Some(target.command_line.clone())
        .filter(|it| !it.is_empty())
        .or(declared.and_then(spelled));
    let whose_model = match target.agent {
        Some(_) => " Its model can be any server that replies as these steps say.",
        None => "",
    };
    let Some(words) = words else {
        return format!("Start {} with a fresh home folder.{whose_model}", escaped(&target.name));
    };
    let (how, strace) = match strace {
        Some(strace) => (" under strace, which makes the disk fail", strace + " "),
        None => ("", String::new()),
    };
    let command = format!("HOME=$(mktemp -d) TERM=xterm-256color {strace}{}", shell_line(words));
    format!("Start it{how}.{whose_model}\n\n{}", fenced("sh", &command))
}

fn tell(Chapter { step, words, acts, .. }: &Chapter) -> String {
    let mut text = match step.as_ref().and_then(Step::input) {
        Some(Input::Press { key }) => match words.strip_prefix(&format!("press {key}")) {
            Some(rest) => format!("Press {}{}.", code(&key_name(&key)), escaped(rest)),
            None => sentence(words),
        },
        _ if words.is_empty() => "Do the following.".to_owned(),
        _ => sentence(&clip_and_count(words, LONGEST_ACT)),
    };
    let mut acts = Vec::from_iter(acts.iter().map(tell_act));
    if acts.len() > MOST_ACTS {
        let more = acts.len() - MOST_ACTS;
        acts.splice(..more, [format!("First come {}.", count(more, "more such act"))]);
    }
    acts.iter().for_each(|act| text += &format!("\n{}", item("-", act).trim_end()));
    text
}

fn tell_act(act: &Act) -> String {
    let clipped = |text: &str| clip_and_count(text, LONGEST_ACT);
    match act {
        Act::Note(words) | Act::Fault(words) => sentence(&clipped(words)),
        Act::Call { tool, arguments } => {
            format!(
                "The model calls {} with:\n\n{}",
                code(tool),
                fenced("text", &clipped(arguments))
            )
        }
        Act::Files(changes) => {
            let command = |(name, change): &(String, FileChange)| {
                let command = shell::command(name, change).filter(|it| it.len() <= LONGEST_ACT);
                command
                    .unwrap_or_else(|| format!("# {name:?} changes, as only the reproduction says"))
            };
            let script = Vec::from_iter(changes.iter().take(MOST_ACTS).map(command)).join("\n");
            format!("In its folder, run:\n\n{}", fenced("sh", &script))
        }
    }
}
