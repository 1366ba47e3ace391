//! The session picker, and a sound way to judge its spinners.
//!
//! A frame that disagrees with the server may only be late, and one that agrees may be about to
//! change. So the picker is judged only once it has shown a change that the server made after all
//! the others: a new title for a session that exists for this alone, the *sentinel*.

mod comparison;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use comparison::Comparison;
use probehost_sdk::{Error, Judge, Observation, Result};
pub use view::{PickerRow, PickerView};

use crate::{Session, SessionInfo, Tui};

/// The unfiltered picker leaves out open sessions. Every session's id matches this filter.
const EVERY_SESSION: &str = "ses_";

/// How long a TUI that has caught up may go on disagreeing with the server.
const CONVERGENCE: Duration = Duration::from_secs(3);

/// The open picker.
#[derive(Debug)]
pub struct Picker<'tui> {
    tui: &'tui Tui,
}

impl<'tui> Picker<'tui> {
    #[track_caller]
    pub(crate) fn open(tui: &'tui Tui) -> Result<Self> {
        let picker = Self { tui };
        tui.press("ctrl+o")?;
        let check = tui.check("picker-opens", "the picker to open");
        check.eventually(|| {
            Ok(Observation::that(picker.view()?.is_some(), "it is not on screen"))
        })?;
        tui.type_text(EVERY_SESSION)?;
        check.eventually(|| {
            let filter = picker.view()?.map(|view| view.filter);
            Ok(Observation::equal(filter.as_deref(), Some(EVERY_SESSION)))
        })?;
        Ok(picker)
    }

    /// Closes it. Fails `picker-closes`.
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.tui.press("escape")?;
        let check = self.tui.check("picker-closes", "the picker to close");
        check.eventually(|| Ok(Observation::that(self.view()?.is_none(), "it is still on screen")))
    }

    /// What it shows now, or `None` if it is not on screen.
    #[track_caller]
    pub fn view(&self) -> Result<Option<PickerView>> {
        Ok(PickerView::parse(&self.tui.frame()?))
    }

    /// Waits until the TUI has drawn all that the server has done so far. Fails `tui-catches-up`.
    #[track_caller]
    pub fn catch_up(&self) -> Result<()> {
        let mut signal: Option<(u32, String)> = None;
        self.tui.check("tui-catches-up", "the TUI to show the server's latest event").eventually(
            || {
                // The frame comes first, so that any request behind it is seen on the wire.
                let view = self.view()?;
                let stream = match self.tui.connection()? {
                    Observation::Met(stream) => stream,
                    Observation::Unmet(seen) => return Ok(Observation::Unmet(seen)),
                };
                // A signal that was sent on an earlier stream may have been lost with it.
                let title = match signal.take() {
                    Some((sent_on, title)) if sent_on == stream => title,
                    _ => self.rename_sentinel()?,
                };
                let shown = view.is_some_and(|view| view.rows.iter().any(|row| row.title == title));
                let seen = Observation::that(shown, format!("the picker has no row `{title}`"));
                signal = Some((stream, title));
                Ok(seen)
            },
        )
    }

    /// Gives the sentinel a title that no session has had, and returns it.
    fn rename_sentinel(&self) -> Result<String> {
        let title = format!("(probe's sentinel, {} ms)", self.tui.api.probe.now().as_millis());
        match &mut *self.tui.sentinel.borrow_mut() {
            Some(sentinel) => sentinel.rename(&title)?,
            none => *none = Some(Session::create(&self.tui.api, &title)?),
        }
        Ok(title)
    }

    /// Compares each root's spinner with the server, giving the TUI a bounded time to agree once it
    /// has caught up. The server must be at rest: if its active set changes meanwhile, or a root has
    /// no row, that is an error.
    #[track_caller]
    pub fn compare_with_server(&self, roots: &[Session]) -> Result<Comparison> {
        let active = self.tui.api.active()?;
        let families = self.active_families(roots, &active)?;
        let compare = || Comparison::new(self.view()?, &families);

        self.catch_up()?;
        let converge = self.tui.check(comparison::CHECK, "the picker to agree").within(CONVERGENCE);
        let agreed =
            converge.eventually(|| Ok(compare().ok().filter(Comparison::agrees))).in_time()?;
        let comparison = match agreed {
            Some(comparison) => comparison,
            None => {
                // A starved TUI may not have run at all in that time. This proves that it has.
                self.catch_up()?;
                compare()?
            }
        };
        if self.tui.api.active()? != active {
            return Err(Error::unjudged(
                "the server's active set changed while the picker was read",
            ));
        }
        Ok(comparison)
    }

    /// For each root's title, the titles of the active sessions in its family.
    fn active_families(
        &self,
        roots: &[Session],
        active: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, Vec<String>>> {
        let mut families: BTreeMap<_, _> =
            roots.iter().map(|root| (root.title().to_owned(), Vec::new())).collect();
        for id in active {
            let mut ancestor = SessionInfo::fetch(&self.tui.api, id)?;
            let title = ancestor.title.clone().unwrap_or_else(|| id.clone());
            while let Some(parent) = &ancestor.parent_id {
                ancestor = SessionInfo::fetch(&self.tui.api, parent)?;
            }
            if let Some(root) = roots.iter().find(|root| root.id() == ancestor.id) {
                families.entry(root.title().to_owned()).or_default().push(title);
            }
        }
        Ok(families)
    }
}
