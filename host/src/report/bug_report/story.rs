//! What was done in each step of a run, from its timeline and its model's log.

use std::fs::File;
use std::io::BufReader;

use anyhow::Result;
use probehost_live::Input;
use serde::Deserialize;

use crate::format::folder::RunFolder;
use crate::format::model_log;
use crate::format::timeline::{Entry, Event, FileChange, Lane};
use crate::format::trace::{Gauntlet, Step};
use crate::screen::playback::Playback;

pub struct Story {
    /// Only what happened: a step that had no effect would mislead.
    pub chapters: Vec<Chapter>,
    /// Of the first terminal, if there was one.
    pub size: Option<(u16, u16)>,
}

#[derive(Default)]
pub struct Chapter {
    /// `None` for a probe that takes no steps.
    pub step: Option<Step>,
    /// With the faults that fired in it. Empty for a probe that takes no steps.
    pub words: String,
    /// Whether it comes before the program's start.
    pub prepares: bool,
    pub acts: Vec<Act>,
}

pub enum Act {
    Note(String),
    Fault(String),
    Call {
        tool: String,
        arguments: String,
    },
    /// Each with its path from the project's folder.
    Files(Vec<(String, FileChange)>),
}

impl Story {
    pub fn of(run: &RunFolder, gauntlet: Option<&Gauntlet>) -> Result<Self> {
        let (mut chapters, mut size) = (Vec::<Chapter>::new(), None);
        if run.trace.steps.is_empty() && gauntlet.is_none() {
            chapters.push(Chapter::default());
        }
        let mut calls = calls(run).into_iter().peekable();
        // The steps of a guided gauntlet are inputs themselves.
        let (is_guided, mut is_told) = (gauntlet.is_some_and(|it| it.guided), true);
        for entry in run.entries()? {
            let Entry { at_ms, event } = entry?;
            while let Some((_, call)) = calls.next_if(|(time, _)| *time <= at_ms) {
                chapters
                    .last_mut()
                    .into_iter()
                    .zip([call])
                    .for_each(|(it, call)| it.acts.push(call));
            }
            match (event, chapters.last_mut()) {
                (Event::Launch { recording, .. }, _) if size.is_none() => {
                    size =
                        Playback::open(&run.dir.join(recording)).ok().map(|it| it.screen().size());
                }
                (Event::Step { number, step, words }, _) => {
                    let told =
                        run.steps.no_effect.get(&number).cloned().unwrap_or(Some((step, words)));
                    let is_reset = |step: &Step| {
                        gauntlet.is_some_and(|it| it.reset.as_ref() == Some(&step.action))
                    };
                    is_told = told.as_ref().is_some_and(|(step, _)| !is_reset(step));
                    chapters.extend(told.map(|(step, words)| Chapter {
                        prepares:
                            gauntlet.is_some_and(|it| {
                                it.action(&step.action).is_ok_and(|it| it.prepares)
                            }),
                        step: Some(step),
                        words,
                        acts: Vec::new(),
                    }));
                }
                (Event::FaultFired { index }, chapter)
                    if let Some(fault) = run.trace.faults.get(index) =>
                {
                    let words = fault.in_plain_words();
                    match chapter {
                        Some(it) if it.words.is_empty() => it.acts.push(Act::Fault(words)),
                        Some(chapter) => chapter.words += &format!("; {words}"),
                        None => chapters.push(Chapter { words, ..Chapter::default() }),
                    }
                }
                (Event::FileChanged { path, change }, Some(chapter))
                    if is_told && (chapter.prepares || !is_guided) =>
                {
                    path.strip_prefix("project/")
                        .into_iter()
                        .zip([change])
                        .for_each(|(it, change)| chapter.change(it, change));
                }
                (Event::Note { lane, text, .. }, Some(chapter)) if is_told => {
                    chapter.note(lane, &text, is_guided)
                }
                _ => {}
            }
        }
        Ok(Self { chapters, size })
    }

    /// The steps with their faults, or the faults alone.
    pub fn in_words(self) -> Vec<String> {
        let mut all = Vec::new();
        for Chapter { words, acts, .. } in self.chapters {
            all.extend(Some(words).filter(|it| !it.is_empty()));
            all.extend(acts.into_iter().filter_map(|act| match act {
                Act::Fault(words) => Some(words),
                _ => None,
            }));
        }
        all
    }
}

impl Chapter {
    fn change(&mut self, name: &str, change: FileChange) {
        match self.acts.last_mut() {
            Some(Act::Files(changes)) => changes.push((name.to_owned(), change)),
            _ => self.acts.push(Act::Files(vec![(name.to_owned(), change)])),
        }
    }

    fn note(&mut self, lane: Lane, text: &str, is_guided: bool) {
        let act = text.strip_prefix("tui-1: ").unwrap_or(text);
        let is_extra = act == "press ctrl+c"
            && self
                .step
                .as_ref()
                .and_then(Step::input)
                .is_some_and(|it| it != Input::press("ctrl+c"));
        match lane {
            Lane::Input if is_guided && is_extra => {
                self.acts.push(Act::Note("when it does not react, press Ctrl+C".into()))
            }
            Lane::Input if !is_guided => self.acts.push(Act::Note(act.to_owned())),
            Lane::Fault if self.step.is_none() => self.acts.push(Act::Note(act.to_owned())),
            _ => {}
        }
    }
}

/// Each with its time. A log that is missing or cut off gives what it has.
fn calls(run: &RunFolder) -> Vec<(f64, Act)> {
    #[derive(Deserialize)]
    struct Line {
        at_ms: f64,
        what: Option<String>,
        text: Option<String>,
    }
    let Ok(log) = File::open(run.dir.join(model_log::FILE)) else { return Vec::new() };
    let lines = serde_json::Deserializer::from_reader(BufReader::new(log)).into_iter::<Line>();
    let call = |Line { at_ms, what, text }| {
        let (tool, arguments) =
            text.as_ref().filter(|_| what.as_deref() == Some("call"))?.split_once(' ')?;
        Some((at_ms, Act::Call { tool: tool.to_owned(), arguments: arguments.to_owned() }))
    };
    lines.map_while(Result::ok).filter_map(call).collect()
}
