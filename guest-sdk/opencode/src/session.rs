//! A session on the server, driven through the API, so that a TUI only observes it.

use probehost_sdk::http::Request;
use probehost_sdk::{Result, Value, json};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::Api;

/// A root or a subagent's session.
#[derive(Clone, Debug)]
pub struct Session {
    pub(crate) api: Api,
    id: String,
    title: String,
}

/// What the server knows of a session.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Its id.
    pub id: String,
    /// Its title, once it has one.
    pub title: Option<String>,
    /// The id of the session that started it.
    #[serde(rename = "parentID")]
    pub parent_id: Option<String>,
    location: Location,
}

#[derive(Clone, Debug, Deserialize)]
struct Location {
    directory: String,
}

impl SessionInfo {
    /// The directory that it works in.
    pub fn directory(&self) -> &str {
        &self.location.directory
    }

    #[track_caller]
    pub(crate) fn fetch(api: &Api, id: &str) -> Result<Self> {
        api.data(Request::get(&format!("/api/session/{id}")))
    }
}

impl Session {
    #[track_caller]
    pub(crate) fn create(api: &Api, title: &str) -> Result<Self> {
        Self::create_as(api, None, title)
    }

    /// Without an id, the server picks one.
    #[track_caller]
    pub(crate) fn create_as(api: &Api, id: Option<&str>, title: &str) -> Result<Self> {
        // The managed service ignores the directory header, and would put the session in HOME.
        let directory = api.probe.workspace().expand("{project}")?;
        let mut body = json!({"title": title, "location": {"directory": directory}});
        if let Some(id) = id {
            body["id"] = id.into();
        }
        Ok(Self::new(api, api.data(Request::post("/api/session").json(body))?))
    }

    pub(crate) fn new(api: &Api, info: SessionInfo) -> Self {
        Self { api: api.clone(), id: info.id, title: info.title.unwrap_or_default() }
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The API's path for this session, followed by `rest`: `/prompt`, say.
    pub fn path(&self, rest: &str) -> String {
        format!("/api/session/{}{rest}", self.id)
    }

    /// What the server knows of it now.
    #[track_caller]
    pub fn info(&self) -> Result<SessionInfo> {
        SessionInfo::fetch(&self.api, &self.id)
    }

    /// Whether it is running, whatever its children do.
    #[track_caller]
    pub fn is_active(&self) -> Result<bool> {
        Ok(self.api.active()?.contains(&self.id))
    }

    /// Sends a prompt, and returns before the reply.
    #[track_caller]
    pub fn prompt(&self, text: &str) -> Result<()> {
        self.api.send(Request::post(&self.path("/prompt")).json(json!({"text": text}))).map(drop)
    }

    /// Ends its turn, and that of a foreground child. Background children go on.
    #[track_caller]
    pub fn interrupt(&self) -> Result<()> {
        self.api.send(Request::post(&self.path("/interrupt"))).map(drop)
    }

    /// Changes its title.
    #[track_caller]
    pub fn rename(&mut self, title: &str) -> Result<()> {
        self.api.send(Request::new("PATCH", &self.path("")).json(json!({"title": title})))?;
        title.clone_into(&mut self.title);
        Ok(())
    }

    /// Asks it to move to another directory, which it does at its next step boundary.
    #[track_caller]
    pub fn move_to(&self, directory: &str) -> Result<()> {
        let request = Request::post(&self.path("/move")).json(json!({"directory": directory}));
        self.api.send(request).map(drop)
    }

    /// Its child with this title.
    #[track_caller]
    pub fn find_child(&self, title: &str) -> Result<Option<Self>> {
        let request =
            Request::get("/api/session").query("parentID", &self.id).query("search", title);
        let children: Vec<SessionInfo> = self.api.data(request)?;
        let child = children.into_iter().find(|child| child.title.as_deref() == Some(title));
        Ok(child.map(|child| Self::new(&self.api, child)))
    }

    /// Its whole transcript, oldest first.
    #[track_caller]
    pub fn messages(&self) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        let mut request = Request::get(&self.path("/message")).query("order", "asc");
        loop {
            let page: Page = self.api.send(request)?.json()?;
            let next = page.cursor.next.filter(|_| !page.data.is_empty());
            messages.extend(page.data);
            let Some(next) = next else { return Ok(messages) };
            request = Request::get(&self.path("/message")).query("cursor", &next);
        }
    }

    /// Its last few messages, newest first. The cost does not grow with the transcript.
    #[track_caller]
    pub fn latest_messages(&self, count: u32) -> Result<Vec<Message>> {
        self.api.data(Request::get(&self.path("/message")).query("limit", &count.to_string()))
    }

    /// Waits until its latest prompt has been taken up, and its turn is over. Fails `turn-ends`.
    #[track_caller]
    pub fn wait_for_turn_end(&self) -> Result<()> {
        let check = self.api.probe.check("turn-ends").expecting("the session's turn to end");
        self.api.eventually(check, || Ok(self.inbox()?.is_empty() && !self.is_active()?))
    }

    /// What waits for its next step, oldest first.
    #[track_caller]
    pub fn inbox(&self) -> Result<Vec<Message>> {
        self.api.data(Request::get(&self.path("/inbox")))
    }
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Message>,
    cursor: Cursor,
}

#[derive(Deserialize)]
struct Cursor {
    next: Option<String>,
}

/// An entry of a transcript or an inbox.
#[derive(Clone, Debug)]
pub struct Message(Value);

/// A message without a kind would match no search, and the program would be blamed for its absence.
impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        let json = Value::deserialize(input)?;
        if json["type"].is_string() { Ok(Self(json)) } else { Err(D::Error::missing_field("type")) }
    }
}

impl Message {
    /// Such as `user`, `assistant`, `synthetic`, or `idle` for the end of a turn.
    pub fn kind(&self) -> &str {
        self.0["type"].as_str().unwrap_or_default()
    }

    /// What it says, without reasoning or tool calls.
    pub fn text(&self) -> String {
        let parts = self.body()["content"].as_array().into_iter().flatten();
        let texts = parts.filter(|part| part["type"] == "text").chain([self.body()]);
        texts.filter_map(|part| part["text"].as_str()).collect()
    }

    /// Whether it tells a parent that this background child has ended.
    pub fn reports_on(&self, child: &Session) -> bool {
        let metadata = &self.body()["metadata"];
        metadata["source"] == "subagent" && metadata["childID"] == child.id()
    }

    /// Whether it marks the end of a turn that ran to completion.
    pub fn ends_turn_well(&self) -> bool {
        self.kind() == "idle" && self.0["outcome"] == "succeeded"
    }

    /// Why the tool call with this id failed, if it is in this message and did.
    pub(crate) fn error_of_call(&self, id: &str) -> Option<&str> {
        let call = self.0["content"].as_array()?.iter().find(|part| part["id"] == id)?;
        call["state"]["error"]["message"].as_str()
    }

    /// All of it, as the server sent it.
    pub fn json(&self) -> &Value {
        &self.0
    }

    /// An inbox wraps what a transcript holds directly.
    fn body(&self) -> &Value {
        self.0.get("payload").unwrap_or(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_read_from_transcripts_and_inboxes() {
        let content = json!([
            {"type": "reasoning", "text": "hm"},
            {"type": "text", "text": "one "},
            {"type": "tool", "name": "shell"},
            {"type": "text", "text": "two"}]);
        assert_eq!(Message(json!({"type": "assistant", "content": content})).text(), "one two");
        assert_eq!(Message(json!({"type": "user", "text": "sent"})).text(), "sent");
        assert_eq!(
            Message(json!({"type": "user", "payload": {"text": "queued"}})).text(),
            "queued"
        );
    }
}
