//! What a TUI should show is hard to say in general, but a TUI that has just started shows it. So a
//! second one is the oracle, and no probe has to spell out a screen.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use probehost_sdk::{Judge, Launch, Observation, Result};

use crate::api::BOOT_TIMEOUT;
use crate::calm::Calm;
use crate::{Session, Tui, View};

const MATCHES_FRESH_TUI: &str = "matches-fresh-tui";

/// How long both TUIs must be calm and still differ. The old one has by then had the whole of the fresh
/// one's start as well, which grows with the machine's load.
const MUST_DIFFER_FOR: Duration = Duration::from_secs(2);

impl Tui {
    /// Starts a second TUI on the session, and fails `matches-fresh-tui` unless this one comes to
    /// show the same transcript, question and busy state. No reply may be streaming, because a fresh
    /// TUI does not show the words that it missed.
    #[track_caller]
    pub fn check_matches_fresh(&self, session: &Session) -> Result<()> {
        self.compare_with_fresh(session, |_| false)
    }

    /// The same, but it also ends well once this TUI has `caught_up`.
    #[track_caller]
    pub(crate) fn compare_with_fresh(
        &self,
        session: &Session,
        caught_up: impl Fn(&View) -> bool,
    ) -> Result<()> {
        let words = last_words(session)?;
        let fresh = self.open_fresh(session, words.first()).or_error("cannot start a fresh TUI")?;
        let (mut own_calm, mut fresh_calm) = (Calm::of(self), Calm::of(&fresh));
        let check = self.check(MATCHES_FRESH_TUI, "the TUI to match a fresh one");
        let mut cause = "";
        let compared = check.eventually(|| {
            let ((other, other_calm), (own, calm)) = (fresh_calm.look()?, own_calm.look()?);
            let differences = own.differences(&other);
            if differences.is_empty() || caught_up(&own) {
                return Ok(Observation::Met(Observation::Met(())));
            }
            cause = own.kind_of_difference(&other);
            let apart = Observation::Unmet(differences.join("; "));
            // A toast may be all that hides the rows that differ, and a fresh TUI that lacks a real
            // message may still be drawing it.
            let unfinished = words.iter().any(|word| own.shows(word) && !other.shows(word));
            let certain =
                calm.min(other_calm) >= MUST_DIFFER_FOR && own.notice.is_none() && !unfinished;
            Ok(if certain {
                Observation::Met(apart)
            } else {
                Observation::Unmet(differences.join("; "))
            })
        });
        check.because(cause).now(compared.map_err(|error| error.because(cause))?)?;
        fresh.close()
    }

    fn open_fresh(&self, session: &Session, word: Option<&String>) -> Result<Self> {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let name = format!("fresh-{}", STARTED.fetch_add(1, Ordering::Relaxed) + 1);
        let frame = self.frame()?;
        let options = Launch::new().name(&name).size(frame.columns(), frame.rows()).sweep(false);
        let fresh = Self::launch(&self.api, options.arg("--session").arg(session.id()))?;
        // Replies are drawn a while after the rest, and until then it would agree with a TUI that
        // has lost them.
        fresh.check("tui-starts", "it to show the session").within(BOOT_TIMEOUT).eventually(
            || {
                let shown = word.is_none_or(|word| fresh.view().is_ok_and(|it| it.shows(word)));
                Ok(match fresh.connection()? {
                    Observation::Met(_) if !shown => {
                        Observation::Unmet(format!("it lacks {word:?}"))
                    }
                    connection => connection,
                })
            },
        )?;
        Ok(fresh)
    }
}

/// The last word of each of the latest prompts and replies, newest first.
fn last_words(session: &Session) -> Result<Vec<String>> {
    let messages = session.latest_messages(30)?;
    let spoken = messages.iter().filter(|it| matches!(it.kind(), "user" | "assistant"));
    Ok(spoken
        .filter_map(|message| {
            let text = message.text();
            text.rsplit(|c: char| !c.is_alphanumeric()).find(|it| !it.is_empty()).map(str::to_owned)
        })
        .collect())
}
