//! A direct connection to the server. No fault applies to it, so it shows the server's true state.

use std::borrow::Cow;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::wit::http;
use crate::encode::{millis, parse};
use crate::error::waited;
use crate::{DEFAULT_TIMEOUT, Error, Result};

const SERVER_ANSWERS: &str = "server-answers";

/// A client for the target's server, and no other. A request that gets no answer in time fails
/// `server-answers`.
#[derive(Clone, Debug)]
pub struct Http {
    timeout: Duration,
}

impl Http {
    pub(crate) fn new() -> Self {
        Self { timeout: DEFAULT_TIMEOUT }
    }

    /// The same client, with another limit on waits.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout }
    }

    /// Sends a request and reads its whole response, whatever its status.
    #[track_caller]
    pub fn send(&self, request: Request) -> Result<Response> {
        let response = waited(SERVER_ANSWERS, http::send(&request.0, millis(self.timeout)))?;
        Ok(Response { request: format!("{} {}", request.0.method, request.0.path), response })
    }

    /// Opens a stream of server-sent events. Each goes on the timeline and wakes the probe's
    /// checks, whether or not it is read.
    #[track_caller]
    pub fn follow(&self, request: Request) -> Result<Events> {
        Ok(Events(waited(SERVER_ANSWERS, http::follow(&request.0, millis(self.timeout)))?))
    }
}

/// A request. The target's own headers are added to it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request(http::Request);

impl Request {
    /// `path` begins with `/`, and may have a query.
    pub fn new(method: &str, path: &str) -> Self {
        let (method, path) = (method.to_owned(), path.to_owned());
        Self(http::Request { method, path, headers: Vec::new(), body: Vec::new() })
    }

    /// A `GET`.
    pub fn get(path: &str) -> Self {
        Self::new("GET", path)
    }

    /// A `POST`.
    pub fn post(path: &str) -> Self {
        Self::new("POST", path)
    }

    /// A `DELETE`.
    pub fn delete(path: &str) -> Self {
        Self::new("DELETE", path)
    }

    /// Adds to the query, with percent-encoding.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let separator = if self.0.path.contains('?') { "&" } else { "?" };
        self.0.path.extend([separator, &percent_encode(name), "=", &percent_encode(value)]);
        self
    }

    /// Adds a header, replacing the target's of the same name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.0.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.0.body = body.into();
        self
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, body: Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }
}

/// Escapes all but the characters that are safe anywhere in a URL.
pub fn percent_encode(text: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

/// The server's answer.
#[derive(Clone, Debug)]
pub struct Response {
    request: String,
    response: http::Response,
}

impl Response {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.response.status
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) =
            self.response.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// The body.
    pub fn bytes(&self) -> &[u8] {
        &self.response.body
    }

    /// The body as text.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes())
    }

    /// Makes any status but 2xx an error. It is not a failure, since the request may be at fault.
    #[track_caller]
    pub fn success(self) -> Result<Self> {
        if (200..300).contains(&self.status()) { Ok(self) } else { Err(self.unexpected("")) }
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        match serde_json::from_str(&self.text()) {
            Ok(body) => Ok(body),
            Err(cause) => Err(self.unexpected(&format!(" with unexpected JSON ({cause})"))),
        }
    }

    #[track_caller]
    fn unexpected(&self, how: &str) -> Error {
        let excerpt: String = self.text().chars().take(500).collect();
        Error::unjudged(format!("{} answered {}{how}: {excerpt}", self.request, self.status()))
    }
}

/// An open stream of server-sent events.
#[derive(Debug)]
pub struct Events(u32);

impl Events {
    /// Takes the oldest unread event, or `None` if none arrives within `timeout`. Once the stream
    /// has ended and is read to its end, the error's kind is `Gone`.
    #[track_caller]
    pub fn next(&self, timeout: Duration) -> Result<Option<Event>> {
        let event = http::next_event(self.0, millis(timeout))?;
        Ok(event.map(|http::Event { name, id, data }| Event { name, id, data }))
    }

    /// Closes the stream.
    #[track_caller]
    pub fn unfollow(self) -> Result<()> {
        Ok(http::unfollow(self.0)?)
    }
}

/// A server-sent event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its `event` field.
    pub name: String,
    /// Its `id` field.
    pub id: String,
    /// Its `data` field.
    pub data: String,
}

impl Event {
    /// The data as JSON.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_escaped() {
        let request = Request::get("/find").query("in[dir]", "/a b/é").query("n", "1");
        assert_eq!(request.0.path, "/find?in%5Bdir%5D=%2Fa%20b%2F%C3%A9&n=1");
    }

    #[test]
    fn a_refusal_is_an_error_that_quotes_the_server() {
        let response = http::Response { status: 404, headers: vec![], body: b"no such".to_vec() };
        let error = Response { request: "GET /x".into(), response }.success().unwrap_err();
        assert_eq!((error.check(), error.message()), (None, "GET /x answered 404: no such"));
    }
}
