//! Compares what the agent sends to the model with what has happened.

use std::collections::BTreeSet;
use std::fmt;

use probehost_sdk::agent::Message;

use crate::marker::{Kind, Marker};
use crate::prefix::difference;
use crate::steps::Summary;
use crate::violation::{
    COMPACTION_IS_SAFE, KEEPS_WHAT_HAPPENED, MATCHES_RESUMED, PROMPT_TWICE, TOOK_EFFECT_ONCE,
    Violation,
};

/// A request's messages, each as its role and its markers, and what each tool result says.
#[derive(Clone, Debug, Default)]
pub struct History(Vec<(String, Vec<Marker>)>, Vec<String>);

impl History {
    pub fn of(messages: &[Message]) -> Self {
        let read = |message: &Message| {
            let calls = message.calls.iter().map(|call| &call.arguments);
            let texts = [&message.text].into_iter().chain(calls);
            (message.role.clone(), texts.flat_map(|text| Marker::all_in(text)).collect())
        };
        let results = messages.iter().filter(|it| it.role == "tool").map(|it| it.text.clone());
        Self(messages.iter().map(read).collect(), results.collect())
    }

    pub fn holds(&self, marker: Marker) -> bool {
        self.markers().any(|it| it == marker)
    }

    pub fn has_a_summary(&self) -> bool {
        self.markers().any(|marker| marker.0 == Kind::Summary)
    }

    /// How many bytes its longest tool result has.
    pub fn longest_result(&self) -> usize {
        self.1.iter().map(String::len).max().unwrap_or(0)
    }

    pub fn latest_prompt(&self) -> Option<Marker> {
        latest_prompt(self.markers())
    }

    /// Whether a tool's result follows the last mention of this prompt.
    pub fn has_a_result_after(&self, prompt: Marker) -> bool {
        self.0
            .iter()
            .rev()
            .take_while(|(_, markers)| !markers.contains(&prompt))
            .any(|(role, _)| role == "tool")
    }

    fn markers(&self) -> impl Iterator<Item = Marker> {
        self.0.iter().flat_map(|(_, markers)| markers).copied()
    }

    /// Some agents hand an interrupted prompt back for editing, and it is then sent again in front of
    /// the next. That is our doing, and so is not counted.
    fn times_sent(&self, prompt: Marker) -> usize {
        let users = self.0.iter().filter(|(role, _)| role == "user").map(|(_, markers)| markers);
        let own = users.filter(|markers| latest_prompt(markers.iter().copied()) == Some(prompt));
        own.flatten().filter(|marker| **marker == prompt).count()
    }

    /// What the live and the resumed conversation must agree on. An agent may keep or drop an unfinished
    /// reply, and a result may quote its command.
    fn outline(&self, until: Marker) -> Vec<Marker> {
        let counts = |role: &str, Marker(kind, number)| match kind {
            Kind::Opening => false,
            Kind::Call if role != "assistant" => false,
            _ => number <= until.1,
        };
        let of_message = |(role, markers): &(String, Vec<Marker>)| {
            let mut seen = BTreeSet::new();
            Vec::from_iter(
                markers.iter().copied().filter(|it| counts(role, *it) && seen.insert(*it)),
            )
        };
        self.0.iter().flat_map(of_message).collect()
    }
}

fn latest_prompt(markers: impl Iterator<Item = Marker>) -> Option<Marker> {
    markers.filter(|marker| marker.0 == Kind::Prompt).max()
}

fn compare_results(History(_, live): &History, History(_, resumed): &History) -> Option<Violation> {
    let differs = |(live, resumed): &(&String, &String)| {
        !live.split_whitespace().eq(resumed.split_whitespace())
    };
    let (live, resumed) =
        live.iter().zip(resumed).find(differs).filter(|_| live.len() == resumed.len())?;
    Some(Violation::new(
        MATCHES_RESUMED,
        "a tool's result says something else",
        difference(live, resumed),
    ))
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (role, markers) in self.0.iter().filter(|(role, it)| !it.is_empty() || role == "tool") {
            let markers = Vec::from_iter(markers.iter().map(ToString::to_string));
            write!(
                out,
                "\n  {role}: {}",
                if markers.is_empty() { "…".into() } else { markers.join(" ") }
            )?;
        }
        Ok(())
    }
}

/// What every later request must hold. One loss often shows in several ways, so only the first is
/// reported, and the markers that it involved are ignored from then on.
#[derive(Default)]
pub struct HistoryChecker {
    required: BTreeSet<Marker>,
    reported: BTreeSet<Marker>,
    /// The commands that had ended when the agent was killed.
    ended_before_kill: Vec<u32>,
    /// Set once the agent has had reason to compact: with its summary, or with none after an overflow.
    compaction: Option<Option<Summary>>,
}

impl HistoryChecker {
    pub fn require(&mut self, marker: Marker) {
        self.required.insert(marker);
    }

    /// A killed agent may lose the whole turn. But if it keeps this call, the model must learn that it ran.
    pub fn require_result_with_call(&mut self, number: u32) {
        self.ended_before_kill.push(number);
    }

    pub fn expect_compaction(&mut self, summary: Option<Summary>) {
        self.compaction = Some(summary.or(self.compaction.flatten()));
    }

    /// What is lost from now on is no longer the doing of that compaction.
    pub fn end_compaction(&mut self) {
        self.compaction = None;
    }

    /// A whole summary stands for all that came before it.
    fn accept_summary(&mut self, history: &History) {
        if let Some(summary) = history.markers().filter(|it| it.0 == Kind::Summary).max() {
            // The prompt that brought on the compaction may be summarised with the rest.
            self.required.retain(|marker| marker.1 > summary.1);
        }
    }

    fn check_compaction(&mut self, history: &History, missing: &[Marker]) -> Option<Violation> {
        let lacks = match self.compaction? {
            Some(Summary::Empty | Summary::Reasoning) => "a summary that has no text",
            Some(Summary::CutShort) => "a summary that is cut short",
            Some(Summary::Error) => "a summary that failed",
            Some(Summary::Whole) | None => "no summary",
        };
        let marker = self.first_unreported(missing.to_vec())?;
        let detail = format!("{marker} is gone. The next request to the model holds:{history}");
        Some(Violation::new(COMPACTION_IS_SAFE, format!("history is given up for {lacks}"), detail))
    }

    fn check_results_after_kill(&mut self, history: &History) -> Option<Violation> {
        let latest = history.latest_prompt()?.1;
        let ended = Vec::from_iter(self.ended_before_kill.extract_if(.., |it| *it < latest));
        let is_lost = |it: &u32| {
            history.holds(Marker(Kind::Call, *it)) && !history.holds(Marker(Kind::Result, *it))
        };
        let call = Marker(Kind::Call, ended.into_iter().find(is_lost)?);
        let cause = "a finished command's result is lost after a kill";
        let detail =
            format!("That is {call}. The results in the next request are {:?}.", history.1);
        Some(Violation::new(KEEPS_WHAT_HAPPENED, cause, detail))
    }

    /// `after` continues the cause, as in " after an interrupt".
    pub fn check(&mut self, history: &History, after: &str) -> Option<Violation> {
        self.accept_summary(history);
        // A result without its call is for `history-is-valid` to report.
        let is_kept = |Marker(kind, number)| {
            history.holds(Marker(kind, number))
                || (kind == Kind::Call && history.holds(Marker(Kind::Result, number)))
        };
        let missing = Vec::from_iter(self.required.iter().copied().filter(|it| !is_kept(*it)));
        let special = self
            .check_compaction(history, &missing)
            .or_else(|| self.check_results_after_kill(history));
        if special.is_some() {
            return special;
        }
        let prompts = history.markers().filter(|it| it.0 == Kind::Prompt);
        let repeated = Vec::from_iter(prompts.filter(|it| history.times_sent(*it) > 1));
        let (missing, repeated) = (self.first_unreported(missing), self.first_unreported(repeated));
        let (marker, check, cause) = match (missing, repeated) {
            (Some(it @ Marker(Kind::Prompt, _)), _) => {
                (it, TOOK_EFFECT_ONCE, "a prompt that was answered is missing")
            }
            (Some(it @ Marker(Kind::Call, _)), _) => {
                (it, KEEPS_WHAT_HAPPENED, "a command that ran is missing")
            }
            (Some(it @ Marker(Kind::Result, _)), _) => {
                (it, KEEPS_WHAT_HAPPENED, "a command's result is missing")
            }
            (Some(it), _) => (it, KEEPS_WHAT_HAPPENED, "a whole reply is missing"),
            (None, repeated) => (repeated?, TOOK_EFFECT_ONCE, PROMPT_TWICE),
        };
        let detail = format!("That is {marker}. The next request to the model holds:{history}");
        Some(Violation::new(check, format!("in the history, {cause}{after}"), detail))
    }

    /// `live` is the last request before the exit, and `resumed` the first after it.
    pub fn compare(&mut self, live: &History, resumed: &History) -> Option<Violation> {
        let until = live.latest_prompt()?;
        let [before, after] = [live, resumed].map(|history| {
            Vec::from_iter(
                history.outline(until).into_iter().filter(|it| !self.reported.contains(it)),
            )
        });
        let times = |outline: &[Marker], marker| outline.iter().filter(|it| **it == marker).count();
        let differing = before
            .iter()
            .chain(&after)
            .copied()
            .filter(|it| times(&before, *it) != times(&after, *it));
        let cause = match self.first_unreported(differing.collect()) {
            Some(it) => {
                let fate = match (times(&before, it), times(&after, it)) {
                    (0, _) => "that the live conversation had dropped comes back",
                    (live, resumed) if live < resumed => "is repeated",
                    _ => "is lost",
                };
                format!("{} {fate}", it.0.in_words())
            }
            None if before != after => "the messages are in another order".to_owned(),
            None => return compare_results(live, resumed),
        };
        let detail = format!(
            "The last request before the exit holds:{live}\nThe first after resuming holds:{resumed}"
        );
        Some(Violation::new(MATCHES_RESUMED, cause, detail))
    }

    /// Marks all of these as reported, and returns the first that was not yet.
    fn first_unreported(&mut self, markers: Vec<Marker>) -> Option<Marker> {
        let first = markers.iter().copied().filter(|it| !self.reported.contains(it)).min();
        self.reported.extend(markers);
        first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Messages are separated by `|`, and begin with their role.
    fn history(text: &str) -> History {
        let message =
            |text: &str| (text.split_whitespace().next().unwrap().to_owned(), Marker::all_in(text));
        History(text.split('|').map(message).collect(), Vec::new())
    }

    fn check(required: &str, text: &str) -> Option<String> {
        let mut history_checker = HistoryChecker::default();
        Marker::all_in(required).into_iter().for_each(|marker| history_checker.require(marker));
        let first = history_checker.check(&history(text), "").map(|violation| violation.cause);
        assert_eq!(history_checker.check(&history(text), ""), None, "a loss is reported once");
        first
    }

    #[test]
    fn a_loss_is_reported_by_its_largest_part() {
        let required = "job0002 output0002";
        assert_eq!(check(required, "user prompt0001|assistant job0002|tool output0002"), None);
        assert_eq!(check(required, "user prompt0001|tool output0002"), None);
        assert!(
            check(required, "user prompt0001").unwrap().ends_with("a command that ran is missing")
        );
        assert!(check(required, "assistant job0002|tool").unwrap().ends_with("result is missing"));
    }

    #[test]
    fn a_prompt_that_was_handed_back_and_sent_on_is_not_there_twice() {
        assert_eq!(check("", "user prompt0001|user prompt0001prompt0002"), None);
        assert!(check("", "user prompt0001|user prompt0001").unwrap().ends_with("twice"));
    }

    #[test]
    fn a_resumed_conversation_may_differ_only_in_what_is_new_or_unfinished() {
        let live = history("user prompt0001|assistant alpha0002|user prompt0003");
        let cause =
            |text| HistoryChecker::default().compare(&live, &history(text)).map(|it| it.cause);
        assert_eq!(
            cause("user prompt0001|user prompt0003|assistant omega0004|user prompt0005"),
            None
        );
        assert_eq!(cause("user prompt0003").unwrap(), "a prompt is lost");
        assert_eq!(
            cause("user prompt0003|user prompt0001").unwrap(),
            "the messages are in another order"
        );
        assert!(
            cause("user prompt0001|assistant job0002|user prompt0003")
                .unwrap()
                .ends_with("comes back")
        );
    }
}
