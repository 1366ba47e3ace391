//! A request to the model, in the same terms whichever wire it came on.

use serde::Serialize;

use crate::format::target::Pattern;

/// There is no tokenizer, so usage is this common estimate.
const BYTES_PER_TOKEN: usize = 4;

pub fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

#[derive(Default)]
pub struct Conversation {
    pub model: String,
    pub streams: bool,
    /// Chat completions send usage in a stream only when asked.
    pub streams_usage: bool,
    /// Whether the reply must be a JSON document.
    pub wants_json: bool,
    pub tools: Vec<Tool>,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub namespace: Option<String>,
    pub name: String,
    /// Whether it is a Responses `custom` tool, whose input is free text and not JSON.
    pub is_custom: bool,
}

impl Tool {
    pub fn named(name: &str) -> Self {
        Self { namespace: None, name: name.to_owned(), is_custom: false }
    }

    /// The name by which routes and scripts know it.
    pub fn full_name(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}.{}", self.name),
            None => self.name.clone(),
        }
    }
}

/// A tool's result has the role `tool`, also where the wire sends it as the user's.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Message {
    pub role: String,
    pub text: String,
    pub calls: Vec<Call>,
    /// The id of the call whose result this is.
    pub answers: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// JSON, unless the tool takes free text, or the model or the program broke it.
    pub arguments: String,
}

impl Message {
    pub fn new(role: &str, text: String) -> Self {
        Self { role: role.to_owned(), text, ..Self::default() }
    }

    pub fn result(call: &str, text: String) -> Self {
        Self { answers: Some(call.to_owned()), ..Self::new("tool", text) }
    }

    /// For wires that nest tool results in a message: the results, then the message unless it is
    /// empty.
    pub fn preceded_by(self, mut results: Vec<Self>) -> Vec<Self> {
        if results.is_empty() || !self.text.is_empty() {
            results.push(self);
        }
        results
    }

    pub fn is_instruction(&self) -> bool {
        matches!(self.role.as_str(), "system" | "developer")
    }
}

impl Conversation {
    /// Moves the context that the program added to its user's messages into system messages.
    pub fn extract_context(&mut self, context: &[Pattern]) {
        for mut message in std::mem::take(&mut self.messages) {
            let mut added = Vec::new();
            for Pattern(pattern) in context.iter().filter(|_| message.role == "user") {
                added.extend(pattern.find_iter(&message.text).map(|it| it.as_str().to_owned()));
                message.text = pattern.replace_all(&message.text, "").into_owned();
            }
            if !added.is_empty() {
                self.messages.push(Message::new("system", added.join("\n")));
                message.text = message.text.trim().to_owned();
            }
            if added.is_empty() || !message.text.is_empty() {
                self.messages.push(message);
            }
        }
    }

    /// Some programs append instructions after the message that the model should answer.
    pub fn last_non_instruction(&self) -> Option<&Message> {
        self.messages.iter().rfind(|message| !message.is_instruction())
    }

    pub fn user_messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(|message| message.role == "user")
    }

    /// How many replies have called tools since the user's last message.
    pub fn rounds(&self) -> usize {
        let turn = self.messages.iter().rev().take_while(|message| message.role != "user");
        turn.filter(|message| !message.calls.is_empty()).count()
    }
}
