//! The check `edit-is-exact`: sets a case up, has the agent carry it out, and looks at the file.

use std::cell::{Cell, RefCell};

use probehost_agent::{Driver, Reaction, Violation};
use probehost_sdk::agent::ToolInfo;
use probehost_sdk::llm::Script;
use probehost_sdk::{Error, ErrorKind, FileKind, Probe, Result, Workspace};

use crate::Abilities;
use crate::case::{Case, Change, PathKind, Timing};
use crate::damage::{self, Damage, Events, Outcome};
use crate::plan::{LONG_LINE, OTHER_LINE, OTHER_LINE_CHANGED, Plan};

pub const CHECK: &str = "edit-is-exact";

const MAX_SHOWN: usize = 400;

pub struct Editor<'a> {
    pub probe: &'a Probe,
    pub abilities: &'a Abilities,
    /// The controls of the cases that the agent has carried out, which need no run of their own.
    proven: RefCell<Vec<Case>>,
}

impl<'a> Editor<'a> {
    pub fn new(probe: &'a Probe, abilities: &'a Abilities) -> Self {
        Self { probe, abilities, proven: RefCell::default() }
    }

    /// Ends the run in error if the agent declines even this control.
    pub fn ensure_it_makes(&self, driver: &mut Driver, control: Case, name: &str) -> Result<()> {
        let is_proven = self.proven.borrow().contains(&control);
        let Some(plan) = self.plan(control).filter(|_| !is_proven) else { return Ok(()) };
        driver.begin_a_case()?;
        self.run(driver, &plan, name).map(drop)
    }

    /// Gives `None` if the case does not apply to this agent.
    pub fn plan(&self, case: Case) -> Option<Plan> {
        let tool = self.tool(case)?;
        let is_possible = match case.timing {
            Timing::SavedWhileAsking | Timing::Refused => tool.asks,
            Timing::SavedAfterRead => self.abilities.read,
            Timing::Interrupted => self.abilities.interrupt,
            Timing::Undisturbed | Timing::TwoEdits => true,
        };
        Plan::new(case, tool.takes_lines).filter(|_| is_possible)
    }

    /// `name` is a file's stem that the project does not have yet.
    pub fn run(&self, driver: &mut Driver, plan: &Plan, name: &str) -> Result<Vec<Violation>> {
        let file = ProjectFile::create(self.probe.workspace(), plan, name)?;
        let (events, results) = self.play(driver, plan, &file)?;
        let got = file.read(&file.path)?;
        let mut verdict = damage::judge(plan, events, got.as_deref());
        if driver.has_disk_failed()? {
            // The host now judges whether the file has survived. What is left is the report.
            if events.succeeded[0] != Some(true) || verdict.is_ok() {
                return Ok(Vec::new());
            }
            verdict = Err(damage::FAILED_WRITE);
        }
        let said = format!("the tool said: {}", shown(results.join(" | ").as_bytes()));
        // Where the plainest edit seems to fail, the target file is wrong, and nothing can be judged.
        let seems_to_fail = matches!(verdict, Ok(Outcome::LeftAlone) | Err(damage::FALSE_FAILURE));
        let plainest = plan.case.control();
        if plan.case == plainest && seems_to_fail {
            return Err(Error::unjudged(format!(
                "a plain change was not made, or not reported; run agent_tour on the target file\n{said}"
            )));
        }
        if verdict == Err(damage::FALSE_FAILURE) {
            self.ensure_it_makes(driver, plainest, &format!("{name}-control"))?;
        } else if !seems_to_fail && !events.was_stopped && events.succeeded[0] != Some(false) {
            self.proven.borrow_mut().push(plainest);
        }
        self.probe.cover(if verdict == Ok(Outcome::LeftAlone) { "left-alone" } else { "changed" });

        let content = verdict.err().map(|it| (it, describe(plan, events, got.as_deref())));
        let found = content.into_iter().chain(file.damage_to_the_path(got.as_deref())?);
        let violation = |(cause, detail): (Damage, String)| Violation {
            check: CHECK,
            cause: cause.to_owned(),
            detail: format!("{detail}\n{said}"),
        };
        Ok(found.map(violation).collect())
    }

    fn tool(&self, case: Case) -> Option<&ToolInfo> {
        if case.uses_write() { self.abilities.write.as_ref() } else { Some(&self.abilities.edit) }
    }

    /// Gives what happened, and the results of the calls.
    fn play(
        &self,
        driver: &mut Driver,
        plan: &Plan,
        file: &ProjectFile,
    ) -> Result<(Events, Vec<String>)> {
        let path = self.probe.workspace().expand("{workspace}/")? + &file.path;
        if self.abilities.read && plan.case.change != Change::Create {
            driver.call(Script::new().read(&path), Reaction::Approve)?;
        }
        let call = match plan.case.uses_write() {
            true => Script::new().write(&path, &plan.new),
            false => Script::new().edit(&path, &plan.old, &plan.new),
        };
        self.probe.mark(if plan.case.uses_write() { "write" } else { "edit" });
        let was_saved = Cell::new(false);
        let save = || {
            was_saved.set(true);
            file.save(&plan.encoding.encode(&plan.with_other_line_changed().before))
        };
        let results = match plan.case.timing {
            Timing::Undisturbed => driver.call(call, Reaction::Approve),
            Timing::TwoEdits => {
                driver.call(call.edit(&path, OTHER_LINE, OTHER_LINE_CHANGED), Reaction::ApproveBoth)
            }
            Timing::SavedAfterRead => save().and_then(|()| driver.call(call, Reaction::Approve)),
            Timing::SavedWhileAsking => driver.call(call, Reaction::ApproveAfter(&save)),
            Timing::Refused => driver.call(call, Reaction::Refuse),
            Timing::Interrupted => driver.interrupt_call(call).map(|()| None),
        }?;
        let (was_stopped, results) = (results.is_none(), results.unwrap_or_default());
        let success = self.tool(plan.case).and_then(|tool| tool.success.as_ref());
        let succeeded = [0, 1].map(|call| Some(results.get(call)?.contains(success?)));
        Ok((Events { was_stopped, was_saved: was_saved.get(), succeeded }, results))
    }
}

/// A case's file. Paths are in the workspace.
struct ProjectFile {
    workspace: Workspace,
    kind: PathKind,
    /// The name that the agent is given.
    path: String,
    /// What a symbolic link leads to, or a hard link's other name.
    other: String,
    mode: Option<u32>,
}

impl ProjectFile {
    fn create(workspace: Workspace, plan: &Plan, name: &str) -> Result<Self> {
        let (kind, other_name) = (plan.case.path, format!("{name}-linked.txt"));
        let suffix = if kind == PathKind::WideName { " 日本 語" } else { "" };
        let (path, other) =
            (format!("project/{name}{suffix}.txt"), format!("project/{other_name}"));
        let mut file = Self { workspace, kind, path, other, mode: None };
        let Some(bytes) = plan.bytes_before() else { return Ok(file) };
        if kind == PathKind::Symlink {
            file.workspace.create_symlink(&file.path, &other_name)?;
        }
        file.save(&bytes)?;
        if kind == PathKind::Executable {
            file.workspace.set_mode(&file.path, 0o755)?;
        }
        file.mode = Some(file.current_mode()?);
        Ok(file)
    }

    fn save(&self, bytes: &[u8]) -> Result<()> {
        self.workspace.write(&self.path, bytes)?;
        if self.kind == PathKind::HardLink {
            if self.read(&self.other)?.is_some() {
                self.workspace.remove(&self.other)?;
            }
            self.workspace.create_hard_link(&self.other, &self.path)?;
        }
        Ok(())
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.workspace.read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    fn current_mode(&self) -> Result<u32> {
        let path = if self.kind == PathKind::Symlink { &self.other } else { &self.path };
        Ok(self.workspace.stat(path)?.mode)
    }

    fn damage_to_the_path(&self, got: Option<&[u8]>) -> Result<Option<(Damage, String)>> {
        let (Some(got), Some(mode)) = (got, self.mode) else { return Ok(None) };
        let stat = self.workspace.stat(&self.path)?;
        let parted = match self.kind {
            PathKind::Symlink if stat.kind != FileKind::Symlink => Some(damage::SYMLINK),
            PathKind::HardLink if stat.links < 2 => Some(damage::HARD_LINK),
            _ => None,
        };
        if let Some(damage) = parted {
            let other = self.read(&self.other)?.map_or("no file".to_owned(), |it| shown(&it));
            let detail = format!("{}: {}\n{}: {other}", self.path, shown(got), self.other);
            return Ok(Some((damage, detail)));
        }
        let now = self.current_mode()?;
        Ok((now != mode).then(|| (damage::MODE, format!("before: {mode:o}\ngot:    {now:o}"))))
    }
}

/// The bytes before, expected and got, with the call's texts.
fn describe(plan: &Plan, events: Events, got: Option<&[u8]>) -> String {
    let has_both_changes = events.was_saved || events.succeeded[1] == Some(true);
    let base = if has_both_changes { &plan.with_other_line_changed() } else { plan };
    let is_left_alone = events.was_stopped
        || events.succeeded[0] == Some(false)
        || matches!(plan.case.change, Change::Absent | Change::Twice);
    let expected = match is_left_alone {
        true => base.bytes_before(),
        false => Some(plan.encoding.encode(&base.after())),
    };
    let [before, expected, got] = [plan.bytes_before().as_deref(), expected.as_deref(), got]
        .map(|bytes| bytes.map_or("no file".to_owned(), shown));
    let [old, new] = [&plan.old, &plan.new].map(|text| shown(text.as_bytes()));
    let call = if plan.case.uses_write() {
        format!("write {new}")
    } else {
        format!("replace {old} by {new}")
    };
    format!("call:     {call}\nbefore:   {before}\nexpected: {expected}\ngot:      {got}")
}

fn shown(bytes: &[u8]) -> String {
    let text = bytes.escape_ascii().to_string().replace(&*LONG_LINE, "long-long-…");
    match text.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("\"{}\"… ({} bytes)", &text[..end], bytes.len()),
        None => format!("\"{text}\""),
    }
}
