//! A probe that is swept cannot know which request will fail, so it must act as a person does: go
//! by the screen, try once more when told of a failure, and give up only when nothing moves.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use probehost_sdk::http::Request;
use probehost_sdk::network::RequestState;
use probehost_sdk::{Description, Error, Observation, Result, Severity};

use crate::calm::Calm;
use crate::tui::visible_end;
use crate::view::unspaced;
use crate::{Api, Message, Session, SessionInfo, Tui, View};

const TOOK_EFFECT_ONCE: &str = "took-effect-once";
const REPEATED: &str = "took effect more than once";
const NO_EFFECT: &str = "had no effect";

/// The gap between two things that a person does. It lets the requests of one end before the next.
const PAUSE: Duration = Duration::from_millis(200);
/// A person does not wait for a request that is this late, which is how later ones overtake it.
const OVERDUE: Duration = Duration::from_millis(750);
/// How long a person reads a notice before acting on it.
const SETTLED: Duration = Duration::from_secs(1);
/// How long a calm TUI may take to show what it has heard, or to report a request that failed.
const CALM_TIMEOUT: Duration = Duration::from_secs(4);
/// After this long, an earlier notice that is still showing counts as a report of the latest try.
const SAME_NOTICE: Duration = Duration::from_secs(15);

/// Somebody at a TUI's keyboard.
///
/// Each thing that they do must take effect on the server exactly once, or the TUI must say that it
/// failed and keep their text. Anything else fails `took-effect-once`. Told of a failure, they try
/// once more, and a second one fails `second-try-works`.
pub struct Person<'a> {
    tui: &'a Tui,
    done: Vec<Effect>,
}

/// What the person wanted, and how often the server has done it.
struct Effect {
    what: String,
    count: Box<dyn Fn() -> Result<usize> + 'static>,
}

impl Effect {
    /// The same whichever text was sent.
    fn cause(&self, trouble: &str) -> String {
        format!("{} {trouble}", self.what.split(" \"").next().unwrap_or_default())
    }
}

enum Outcome {
    Answered,
    /// The TUI gave this notice, and the person can try again.
    Refused(String),
}

impl<'a> Person<'a> {
    /// Adds what a person expects. A prompt that is sent twice loses nothing, so it is minor.
    pub fn declare(description: Description) -> Description {
        description
            .expects(TOOK_EFFECT_ONCE, "It takes effect once, or the TUI says that it has failed.")
            .severity_when(TOOK_EFFECT_ONCE, &format!("sending {REPEATED}"), Severity::Minor)
    }

    /// Sits down at a TUI.
    pub fn at(tui: &'a Tui) -> Self {
        Self { tui, done: Vec::new() }
    }

    /// Types a prompt that has not been sent before, sends it, and gives the session that holds it.
    #[track_caller]
    pub fn send(&mut self, prompt: &str) -> Result<Session> {
        let (tui, api) = (self.tui, &self.tui.api);
        let typed =
            |view: &View| view.draft.as_deref().is_some_and(|draft| is_draft_of(prompt, draft));
        tui.type_text(prompt)?;
        tui.check("typing-shows", "the composer to hold the prompt")
            .eventually(|| Ok(typed(&tui.view()?)))?;
        let roots_before = api.roots()?.len();
        let (own_api, text) = (api.clone(), prompt.to_owned());
        let count = move || Ok(holders(&own_api, &text)?.len());
        let what = format!("sending {prompt:?}");
        self.attempt(&what, || tui.press("enter"), typed, count)?;
        let (check, begun) =
            (tui.check(TOOK_EFFECT_ONCE, &what), api.roots()?.len().saturating_sub(roots_before));
        check
            .clone()
            .because("sending began more than one session")
            .that(begun <= 1, format!("{what} began {begun} sessions"))?;
        check.now(holders(api, prompt)?.pop().into())
    }

    /// Allows, once, the permission that the session waits for.
    #[track_caller]
    pub fn allow(&mut self, session: &Session) -> Result<()> {
        let tui = self.tui;
        session.wait_for_permission()?;
        let asks = |view: &View| view.question.is_some();
        self.see(session, "the question", asks)?;
        let (session, first) = (session.clone(), tui.api.permission_replies()?.len());
        // Later answers are to later questions.
        let end = Rc::new(Cell::new(usize::MAX));
        let own_end = Rc::clone(&end);
        let count = move || approvals(&session, first..own_end.get());
        self.attempt("allowing the permission", || tui.press("enter"), asks, count)?;
        end.set(tui.api.permission_replies()?.len());
        Ok(())
    }

    /// Interrupts the session, which must be running.
    #[track_caller]
    pub fn interrupt(&mut self, session: &Session) -> Result<()> {
        let (tui, busy) = (self.tui, |view: &View| view.busy);
        self.see(session, "that the session is busy", busy)?;
        let is_stop = |it: &&Message| it.kind() == "idle" && it.json()["outcome"] == "interrupted";
        let session = session.clone();
        let stops = move || Ok(session.messages()?.iter().filter(is_stop).count());
        let before = stops()?;
        let count = move || stops().map(|now: usize| now.saturating_sub(before));
        self.attempt("interrupting", || tui.interrupt(), busy, count)
    }

    /// Does anything else. `act` presses the keys, `can_retry` says whether the screen lets them be
    /// pressed again with nothing lost, and `count` asks the server how often it has had the effect.
    #[track_caller]
    pub fn attempt(
        &mut self,
        what: &str,
        act: impl Fn() -> Result<()>,
        can_retry: impl Fn(&View) -> bool,
        count: impl Fn() -> Result<usize> + 'static,
    ) -> Result<()> {
        let effect = Effect { what: what.to_owned(), count: Box::new(count) };
        if let Outcome::Refused(notice) = self.try_once(&effect, &act, &can_retry)? {
            self.tui.api.probe.log(&format!("trying once more after {notice:?}"));
            if let Outcome::Refused(notice) = self.try_once(&effect, &act, &can_retry)? {
                let check = self.tui.check("second-try-works", "the second try to work");
                return check
                    .because(effect.cause("failed twice"))
                    .that(false, format!("{what} failed twice: {notice:?}"));
            }
        }
        self.done.push(effect);
        self.check_took_effect_once()
    }

    /// Fails `took-effect-once` unless that still holds for all that the person has done.
    #[track_caller]
    pub fn check_took_effect_once(&self) -> Result<()> {
        for effect @ Effect { what, count } in &self.done {
            let count = count()?;
            if count != 1 {
                // The last screen should show the damage.
                self.tui.wait_until_calm(SETTLED)?;
                let message = match count {
                    0 => format!("{what} had no effect, and the TUI did not offer a second try"),
                    _ => format!("{what} took effect {count} times"),
                };
                let cause = effect.cause(if count == 0 { NO_EFFECT } else { REPEATED });
                return self.tui.check(TOOK_EFFECT_ONCE, what).because(cause).that(false, message);
            }
        }
        Ok(())
    }

    /// Waits until the screen shows what the server already has, then pauses. A TUI that falls calm
    /// without it is compared with a fresh one. If that lacks it too, this fails `screen-shows`.
    #[track_caller]
    pub fn see(&self, session: &Session, what: &str, shown: impl Fn(&View) -> bool) -> Result<()> {
        let check = self.tui.check("screen-shows", &format!("the TUI to show {what}"));
        let mut calm = Calm::of(self.tui);
        let seen = check.eventually(|| {
            let (view, calm) = calm.look()?;
            Ok((shown(&view) || calm >= CALM_TIMEOUT).then(|| shown(&view)))
        })?;
        if !seen {
            self.tui.compare_with_fresh(session, &shown)?;
            check.eventually(|| Ok(shown(&self.tui.view()?)))?;
        }
        self.pause()
    }

    /// Waits a moment, but not for a request that is late.
    #[track_caller]
    pub fn pause(&self) -> Result<()> {
        Calm::of(self.tui).ignoring_requests_after(OVERDUE).wait(PAUSE).map(drop)
    }

    #[track_caller]
    fn try_once(
        &self,
        effect: &Effect,
        act: impl Fn() -> Result<()>,
        can_retry: impl Fn(&View) -> bool,
    ) -> Result<Outcome> {
        let tui = self.tui;
        let (before, old_notice) = (tui.last_request_id()?, tui.view()?.notice);
        let count_before = (effect.count)()?;
        tui.prepare_to_send()?;
        act()?;
        let mut calm = Calm::of(tui);
        let mut notice = old_notice.clone();
        let check = tui.check(TOOK_EFFECT_ONCE, &format!("{} to take effect", effect.what));
        tui.api.eventually(check.because(effect.cause(NO_EFFECT)), || {
            let (view, calm) = calm.look()?;
            let retry = can_retry(&view);
            // A toast goes by itself, so it is remembered.
            notice = view.notice.or(notice.take());
            // The effect is read first, so that the request that had it is among those read next.
            let count = (effect.count)()?;
            let mut writes = tui.wire().requests(before)?;
            writes.retain(|it| it.method != "GET");
            let failed = |status: Option<u16>| status.is_none_or(|status| status >= 400);
            let all_went_well =
                writes.iter().all(|it| it.state == RequestState::Done && !failed(it.status));
            // A screen that has not changed proves little: the TUI may not have read the keys yet.
            let has_reacted = notice != old_notice || !all_went_well;
            let is_refused = retry && calm >= if has_reacted { SETTLED } else { SAME_NOTICE };
            if let Some(notice) = notice.as_ref().filter(|_| is_refused) {
                return Ok(Observation::Met(Outcome::Refused(notice.clone())));
            }
            let is_over = calm >= CALM_TIMEOUT && (!all_went_well || (count > 0 && !retry));
            Ok(if (all_went_well && count > count_before) || is_over {
                Observation::Met(Outcome::Answered)
            } else {
                Observation::Unmet("the server has not done it, or not said so".to_owned())
            })
        })
    }
}

fn is_draft_of(prompt: &str, draft: &str) -> bool {
    let draft = unspaced(draft);
    unspaced(prompt).ends_with(&draft) && draft.ends_with(&unspaced(visible_end(prompt)))
}

/// How many of a session's permissions were allowed by these of the server's answers.
fn approvals(session: &Session, answers: Range<usize>) -> Result<usize> {
    let mut replies = session.api.permission_replies()?;
    replies.truncate(answers.end);
    let own: Vec<_> =
        replies.iter().skip(answers.start).filter(|it| it.session == session.id()).collect();
    if own.iter().any(|it| it.reply == "reject") {
        return Err(Error::fail(TOOK_EFFECT_ONCE, "allowing the permission refused it instead"));
    }
    Ok(own.len())
}

/// The session of each copy of a prompt, whether it is in a transcript or still in an inbox.
fn holders(api: &Api, prompt: &str) -> Result<Vec<Session>> {
    let mut found = Vec::new();
    for session in api.roots()? {
        // The inbox comes first, or a prompt that moves on between the two reads would be missed.
        let mut copies = session.inbox()?;
        copies.extend(session.messages()?);
        copies.retain(|it| it.kind() == "user" && it.text() == prompt);
        let ids: BTreeSet<_> = copies.iter().map(|it| it.json()["id"].as_str()).collect();
        found.extend(ids.iter().map(|_| session.clone()));
    }
    Ok(found)
}

impl Api {
    /// The latest sessions with no parent, newest first.
    #[track_caller]
    pub fn roots(&self) -> Result<Vec<Session>> {
        let sessions: Vec<SessionInfo> = self.data(Request::get("/api/session"))?;
        let roots = sessions.into_iter().filter(|info| info.parent_id.is_none());
        Ok(roots.map(|info| Session::new(self, info)).collect())
    }
}
