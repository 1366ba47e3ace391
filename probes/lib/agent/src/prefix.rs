//! The check `prefix-is-stable`. A provider's cache holds only as far as a request repeats the one
//! before it, and the rest is paid for again.

use probehost_sdk::Value;
use probehost_sdk::agent::Message;

use crate::violation::{PREFIX_IS_STABLE, Violation};

const SHOWN_CHARACTERS: usize = 120;

/// The parts of a request that a cache goes by.
#[derive(Clone)]
pub struct Prefix {
    pub tools: Value,
    pub messages: Vec<Message>,
}

impl Prefix {
    pub fn compare(&self, next: &Self) -> Option<Violation> {
        // Instructions at the very end are for that one request, and cost nothing to replace.
        let end = self.messages.iter().rposition(|it| !is_instruction(it))? + 1;
        let (what, [old, new]) = if self.tools != next.tools {
            ("the tools change", [&self.tools, &next.tools].map(Value::to_string))
        } else {
            let text =
                |messages: &[Message], index| messages.get(index).map(flatten).unwrap_or_default();
            let pairs = (0..end)
                .map(|index| (index, [&self.messages, &next.messages].map(|it| text(it, index))));
            let (index, texts) = pairs.into_iter().find(|(_, [old, new])| old != new)?;
            let is_instruction = is_instruction(&self.messages[index]);
            (
                if is_instruction {
                    "the instructions change"
                } else {
                    "an earlier message changes"
                },
                texts,
            )
        };
        Some(Violation::new(PREFIX_IS_STABLE, what, difference(&old, &new)))
    }
}

fn is_instruction(message: &Message) -> bool {
    matches!(message.role.as_str(), "system" | "developer")
}

fn flatten(Message { role, text, calls, answers, .. }: &Message) -> String {
    let calls = calls.iter().map(|it| format!(" {}({}) as {}", it.name, it.arguments, it.id));
    let answers = answers.as_ref().map(|id| format!(" for {id}")).unwrap_or_default();
    format!("{role}{answers}: {}{}", text.trim(), String::from_iter(calls))
}

/// Shows two texts from shortly before the place where they part.
pub fn difference(old: &str, new: &str) -> String {
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let from = same.saturating_sub(SHOWN_CHARACTERS / 3);
    let [old, new] =
        [old, new].map(|text| String::from_iter(text.chars().skip(from).take(SHOWN_CHARACTERS)));
    format!("before: {old:?}\nthen:   {new:?}")
}
