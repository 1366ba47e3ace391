//! What pages and videos need from a timeline, gathered in one pass and in bounded memory.

mod track;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

pub use track::{Item, Track};

use crate::format::document;
use crate::format::folder::{RunFolder, RunResult, Verdict};
use crate::format::timeline::{Entry, Event, Lane};
use crate::format::trace::Link;
use crate::screen::Frame;
use crate::util::bounded::push_bounded;
use crate::util::text::first_line;
use track::Items;

/// The run folder's folder of pictures.
pub const SCREENSHOTS: &str = "screenshots";

/// The name of the screenshots that the host takes when a run does not pass.
const FAILURE: &str = "failure";

/// A video gives each of the last steps time to be read. `assets/page/player.js` has the same number.
const STEPS_KEPT: usize = 40;

pub struct Tui {
    pub name: String,
    recording: String,
    /// The screen that the verdict was given on, and its time.
    pub failure: Option<(f64, Frame)>,
}

impl Tui {
    /// Run folders are passed around, so one may not point at a file outside itself.
    pub fn recording(&self, run: &RunFolder) -> Result<PathBuf> {
        let name = Path::new(&self.recording);
        let inside = name.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        ensure!(inside, "the recording {} is outside the run folder", name.display());
        Ok(run.dir.join(name))
    }
}

pub struct Screenshot {
    pub at_ms: f64,
    pub tui: String,
    /// Its path in the run folder.
    pub file: String,
}

#[derive(Default)]
pub struct History {
    pub tuis: Vec<Tui>,
    pub marks: Vec<(f64, String)>,
    /// When each planted fault fired, by its place in the trace.
    pub fired: BTreeMap<usize, f64>,
    /// The last steps, each with its time and its words.
    pub steps: VecDeque<(f64, String)>,
    /// The TUI whose wire carried the latest request or response.
    last_on_wire: Option<String>,
    /// The TUI that was given input last.
    last_used: Option<String>,
    pub screenshots: Vec<Screenshot>,
    /// In order, the verdict among them.
    pub items: Vec<Item>,
    /// How many items each crowded track lost from its middle.
    pub left_out: BTreeMap<Track, usize>,
    /// When the run was judged. What follows is clean-up.
    pub verdict_ms: f64,
    /// False for a run that was killed.
    pub ended: bool,
}

impl History {
    pub fn read(run: &RunFolder) -> Result<Self> {
        Self::read_with(run, |_, _| Ok(()))
    }

    /// Also hands over each screenshot, with its path in the run folder.
    pub fn read_with(
        run: &RunFolder,
        mut on_screenshot: impl FnMut(&str, &Frame) -> Result<()>,
    ) -> Result<Self> {
        let mut history = Self::default();
        let mut items = Items::default();
        let mut requests = HashMap::new();
        let mut ended_ms = None;
        for entry in run.entries()? {
            let Entry { at_ms, event } = entry?;
            history.verdict_ms = at_ms;
            let item = |track: Track, text: &str| Item::new(at_ms, track, text);
            let log = |text: String| Item::new(at_ms, Track::Log, &text);
            let item = match event {
                Event::Begin { .. }
                | Event::Skipped { .. }
                | Event::Checked { .. }
                | Event::Excused { .. }
                | Event::Passed { .. }
                | Event::DiskRead { .. }
                | Event::SweepSuggested { .. } => continue,
                Event::DiskCall { call, path } => item(Track::Disk, &format!("{call} {path}")),
                Event::FileChanged { path, change } => {
                    item(Lane::Input.into(), &format!("the probe {} {path}", change.verb()))
                }
                Event::End { .. } => {
                    ended_ms = Some(at_ms);
                    continue;
                }
                Event::Request { tui, id, method, path } => {
                    let request = item(Track::Request, &format!("{method} {path}")).on(&tui);
                    history.last_on_wire = Some(tui.clone());
                    requests.insert((tui, id), items.push(request));
                    continue;
                }
                Event::Response { tui, id, status } => {
                    history.last_on_wire = Some(tui.clone());
                    let request = requests.remove(&(tui, id));
                    if let Some(request) = request.and_then(|key| items.find(key)) {
                        request.answer(at_ms, status);
                    }
                    continue;
                }
                Event::Screenshot { tui, name, frame } => {
                    let number = history.screenshots.len() + 1;
                    let stem = document::file_stem(&name);
                    let file = format!("{SCREENSHOTS}/{number:02}-{stem}.png");
                    on_screenshot(&file, &frame)?;
                    if name == FAILURE
                        && run.result.verdict != Verdict::Pass
                        && let Some(failed) = history.tuis.iter_mut().rfind(|it| it.name == tui)
                    {
                        failed.failure = Some((at_ms, frame));
                    }
                    let item = log(format!("screenshot {name}")).on(&tui);
                    history.screenshots.push(Screenshot { at_ms, tui, file });
                    item
                }
                Event::Launch { tui, recording, .. } => {
                    let item = item(Track::Process, "recording begins").on(&tui);
                    history.tuis.push(Tui { name: tui, recording, failure: None });
                    item
                }
                Event::Mark { name } => {
                    let item = item(Track::Mark, &name);
                    history.marks.push((at_ms, name));
                    item
                }
                Event::Step { number, words, .. } => {
                    let caption = format!("step {number}: {words}");
                    push_bounded(&mut history.steps, (at_ms, caption), STEPS_KEPT);
                    item(Track::Step, &format!("{number}. {words}"))
                }
                Event::FaultFired { index } => {
                    history.fired.insert(index, at_ms);
                    let fault = run.trace.faults.get(index);
                    let words = fault.map(ToString::to_string).unwrap_or_default();
                    let item = item(Track::Fault, &format!("planted: {words}"));
                    match (fault.map(|it| &it.link), &history.last_on_wire) {
                        (Some(Link::Tui(tui)), _) | (Some(Link::EveryTui), Some(tui)) => {
                            item.on(tui)
                        }
                        _ => item,
                    }
                }
                Event::Note { lane, text, detail } => {
                    let note = item(lane.into(), &text).with(&detail);
                    match history.tui_of(lane, &text).map(str::to_owned) {
                        Some(tui) if lane == Lane::Input => note.on(history.last_used.insert(tui)),
                        Some(tui) => note.on(&tui),
                        None => note,
                    }
                }
                Event::StepDropped => {
                    history.steps.pop_back();
                    item(Track::Log, "that step is left out of the trace")
                }
                Event::Snapshot { compared } => {
                    let item = log(format!("snapshot {}", compared.name));
                    if compared.differs() { item.bad() } else { item }
                }
                Event::Log { text } => log(text),
                Event::Warning { text } => log(format!("warning: {text}")).bad(),
                Event::Draw { name, value } => log(format!("drew {name} = {value}")),
                Event::Cause { check, cause } => log(format!("{check}: {cause}")),
                Event::TimedOut { check, .. } => log(format!("{check}: a wait ran out")),
                Event::NoEffect { number, reason, .. } => {
                    log(format!("step {number} had no effect: {reason}"))
                }
                Event::Unread { inputs } => log(format!("inputs that were never read: {inputs}")),
                Event::Watching => item(Track::Log, "the steps are over, and it is watched on"),
                // The verdict and the note of the exit say all that these do.
                Event::Crash { .. } | Event::UnaskedExit { .. } => continue,
                Event::Cover { point } => log(format!("covered {point}")),
                Event::Fact { name, value } => log(format!("fact {name} = {value}")),
                Event::Attachment { name, value } => log(format!("attached {name}")).with(&value),
            };
            items.push(item);
        }
        let failures = history.tuis.iter().filter_map(|tui| tui.failure.as_ref());
        let failed_ms = failures.map(|(at_ms, _)| *at_ms).reduce(f64::max);
        history.verdict_ms = failed_ms.or(ended_ms).unwrap_or(history.verdict_ms);
        history.ended = ended_ms.is_some();
        let verdict = verdict(run, history.verdict_ms);
        items.push(match history.judged_tui(run) {
            Some(index) => verdict.on(&history.tuis[index].name),
            None => verdict,
        });
        (history.items, history.left_out) = items.finish();
        Ok(history)
    }

    /// The step in which the run ended, or else its phase, and when that began.
    pub fn last_place(&self) -> Option<(f64, String)> {
        let phase = self.marks.last().map(|(at, name)| (*at, format!("the phase “{name}”")));
        self.steps.back().cloned().or(phase)
    }

    /// The TUI that a failure is about: the one that its message names, or else the one used last.
    pub fn judged_tui(&self, run: &RunFolder) -> Option<usize> {
        let words = Vec::from_iter(first_line(run.result.message()?).split([' ', ',', ':']));
        let open = self.tuis.iter().enumerate().filter(|(_, tui)| tui.failure.is_some());
        let rank =
            |tui: &Tui| (!words.contains(&&*tui.name), self.last_used.as_ref() != Some(&tui.name));
        open.min_by_key(|(_, tui)| rank(tui)).map(|(index, _)| index)
    }

    /// The rig's notes of input, faults and processes begin or end with their TUI's name.
    fn tui_of(&self, lane: Lane, text: &str) -> Option<&str> {
        let is_named = |name: &&str| {
            text.strip_prefix(name).is_some_and(|rest| rest.starts_with([':', ' ']))
                || text.strip_suffix(name).is_some_and(|rest| rest.ends_with(" to "))
        };
        let names = self.tuis.iter().map(|tui| tui.name.as_str());
        let longest = names.filter(is_named).max_by_key(|name| name.len());
        longest.filter(|_| matches!(lane, Lane::Input | Lane::Fault | Lane::Process))
    }
}

/// The verdict in capitals, and the check if one failed.
pub fn headline(result: &RunResult) -> String {
    let verdict = result.verdict.to_string().to_uppercase();
    result.check().map(|check| format!("{verdict} {check}")).unwrap_or(verdict)
}

fn verdict(run: &RunFolder, at_ms: f64) -> Item {
    let item = Item::new(at_ms, Track::Verdict, &headline(&run.result));
    match run.result.message() {
        Some(message) => item.with(&Value::from(message)).bad(),
        None => item,
    }
}
