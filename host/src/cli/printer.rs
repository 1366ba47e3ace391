//! Shows runs as they go on and end: a progress bar on a terminal, and plain lines elsewhere.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::anyhow;
use console::Style;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::args::RunArgs;
use super::output::{indented, plain, print, say};
use super::watch::Mirror;
use super::{Result, usage};
use crate::format::folder::{RunFolder, RunResult, Verdict};
use crate::format::target::Origin;
use crate::format::timeline::{self, Event};
use crate::format::trace::FaultAction;
use crate::report::shrink_command;
use crate::search;
use crate::util::text::count;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A single run: its log as it goes, and then all that there is to say.
    Full,
    /// One of many runs.
    Line,
    /// As `Line`, on stderr.
    Aside,
    /// As `Aside`, for runs that are only a means: `--json` does not print their results.
    Means,
}

pub struct Printer {
    detail: Detail,
    json: bool,
    watch: bool,
    bar: ProgressBar,
    results: Mutex<Vec<RunResult>>,
    followed: Mutex<Option<Followed>>,
}

/// The run whose log is being printed, or whose TUI mirrored.
struct Followed {
    folder: PathBuf,
    timeline: timeline::Reader,
    mirror: Option<Mirror>,
}

impl Printer {
    /// For a run that another process made.
    pub fn afterwards(json: bool) -> Self {
        let (bar, (results, followed)) = (ProgressBar::hidden(), Default::default());
        Self { detail: Detail::Full, json, watch: false, bar, results, followed }
    }

    pub fn new(args: &RunArgs, detail: Detail) -> Result<Self> {
        if args.watch && (args.jobs.get() > 1 || !Mirror::is_possible()) {
            return Err(usage(anyhow!("--watch needs stderr to be a terminal, and one job")));
        }
        let is_hidden = detail == Detail::Full || args.watch;
        let bar = if is_hidden { ProgressBar::hidden() } else { ProgressBar::new(0) };
        if !bar.is_hidden() {
            bar.set_style(ProgressStyle::with_template(
                "{bar:30} {pos}/{len} runs  {msg}  {elapsed}",
            )?);
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        let json = args.json && detail != Detail::Means;
        Ok(Self { detail, watch: args.watch, bar, ..Self::afterwards(json) })
    }

    /// Ends the progress bar, and gives every result so far.
    pub fn close(&self) -> Vec<RunResult> {
        self.bar.finish_and_clear();
        self.followed.lock().take();
        self.results()
    }

    pub fn results(&self) -> Vec<RunResult> {
        self.results.lock().clone()
    }

    /// Prints for people: to stdout, unless that is kept for something else.
    pub fn tell(&self, text: &str) -> anyhow::Result<()> {
        self.write(text, self.keeps_stdout_free())
    }

    /// Prints the command's own result for people.
    pub fn result(&self, text: &str) -> anyhow::Result<()> {
        self.write(&plain(text), self.json)
    }

    fn keeps_stdout_free(&self) -> bool {
        self.json || matches!(self.detail, Detail::Aside | Detail::Means)
    }

    fn write(&self, text: &str, to_stderr: bool) -> anyhow::Result<()> {
        self.bar.suspend(|| {
            if to_stderr {
                say(text);
                return Ok(());
            }
            print(text)
        })
    }

    /// A run's verdict, and what else there is to say about it.
    pub fn describe(&self, run: &RunFolder) -> String {
        [vec![self.headline(run)], self.details(run)].concat().join("\n")
    }

    fn headline(&self, run: &RunFolder) -> String {
        let RunResult { probe, seed, target, steps, .. } = &run.result;
        let (word, style) = match run.result.verdict {
            Verdict::Pass if !run.result.faults_fired() => ("UNFIRED", Style::new().dim()),
            Verdict::Pass => ("PASS", Style::new().green()),
            Verdict::Fail => ("FAIL", Style::new().red()),
            Verdict::Error => ("ERROR", Style::new().yellow()),
        };
        let mut parts = vec![probe.clone(), format!("seed {seed}")];
        parts.extend(
            (run.manifest.origin != Origin::None)
                .then(|| format!("{} {}", target.name, target.version)),
        );
        parts.extend(run.manifest.steps.map(|planned| match planned {
            // A live run has no planned end.
            u32::MAX => count(*steps as usize, "step"),
            _ => format!("step {steps} of {}", planned.max(*steps)),
        }));
        parts.extend(run.result.faults_in_words());
        parts.push(format!("{:.1} s", run.result.duration_ms as f64 / 1000.0));
        let style = if self.keeps_stdout_free() { style.for_stderr() } else { style };
        format!("{} {}", style.bold().apply_to(word), plain(&parts.join("  ")))
    }

    fn details(&self, run: &RunFolder) -> Vec<String> {
        let (result, full) = (&run.result, self.detail == Detail::Full);
        let failure =
            result.failure.iter().map(|failure| format!("{}: {}", failure.check, failure.message));
        let problem = failure.chain(result.error.iter().map(|error| error.message.clone()));
        let mut lines: Vec<_> =
            problem.map(|text| if full { text } else { text.lines().take(1).collect() }).collect();
        if full {
            let fired = result.faults.iter().filter(|it| it.fired).map(|it| &it.planted);
            let full_disk = fired.filter(|it| it.action == FaultAction::DiskFull);
            lines.extend(full_disk.map(|it| format!("fault   {}", it.in_plain_words())));
            lines.extend(result.signature().map(|it| format!("signature {it}")));
            lines.extend(result.warnings.iter().map(|warning| format!("warning {warning}")));
            lines.extend(
                result.facts.iter().map(|(name, value)| format!("fact    {name} = {value}")),
            );
            let covered: Vec<_> =
                result.coverage.iter().map(|(point, count)| format!("{point} {count}")).collect();
            lines.extend((!covered.is_empty()).then(|| format!("covered {}", covered.join(", "))));
        }
        if full || result.verdict != Verdict::Pass {
            lines.push(format!("report  {}", run.dir.join(RunFolder::REPORT).display()));
        }
        // Indenting would change a command that holds a line break.
        let mut lines: Vec<_> = lines.iter().map(|line| indented(line)).collect();
        if full && result.verdict != Verdict::Pass {
            lines.push(format!("  again   {}", run.manifest.again));
        }
        if full && result.verdict == Verdict::Fail {
            lines.push(format!("  shrink  {}", shrink_command(&run.dir)));
        }
        lines
    }

    pub fn hear(&self, event: search::Event) -> anyhow::Result<()> {
        match event {
            search::Event::Planned(runs) => self.bar.inc_length(runs),
            search::Event::Running(folder) => self.follow(folder),
            search::Event::Finished(run) => self.finished(run)?,
            search::Event::News(news) => self.tell(news)?,
            search::Event::Warning(message) => self.warn(message),
            _ => {}
        }
        Ok(())
    }

    fn follow(&self, folder: &Path) {
        if self.detail != Detail::Full && !self.watch {
            return;
        }
        let mut followed = self.followed.lock();
        if followed.is_none() {
            // The worker may not have begun its timeline yet.
            *followed = timeline::read(folder).ok().map(|timeline| Followed {
                folder: folder.to_owned(),
                timeline,
                mirror: None,
            });
        }
        let Some(Followed { folder, timeline, mirror }) = followed.as_mut() else { return };
        for entry in timeline.map_while(anyhow::Result::ok) {
            match (entry.event, mirror.as_mut()) {
                (Event::Launch { recording, .. }, None) if self.watch => {
                    *mirror = Mirror::open(&folder.join(recording)).ok()
                }
                (Event::Mark { name: text } | Event::Step { words: text, .. }, Some(mirror)) => {
                    mirror.set_caption(&text)
                }
                (Event::Log { text }, None) if self.detail == Detail::Full => say(indented(&text)),
                _ => {}
            }
        }
        // The run matters more than its mirror.
        mirror.take_if(|mirror| mirror.draw().is_err());
    }

    pub fn warn(&self, message: &str) {
        self.bar.suspend(|| say(format_args!("warning: {message}")));
    }

    pub fn finished(&self, run: &RunFolder) -> anyhow::Result<()> {
        self.followed.lock().take();
        let mut results = self.results.lock();
        results.push(run.result.clone());
        let failed = results.iter().filter(|result| result.verdict == Verdict::Fail).count();
        self.bar.set_message(format!("{failed} failed"));
        self.bar.inc(1);
        if self.json {
            self.write(&serde_json::to_string(&run.result)?, false)?;
        }
        self.tell(&self.describe(run))
    }
}
