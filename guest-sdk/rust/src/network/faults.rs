//! The faults that a wire can have. They do nothing until a `Wire` is given one.

use std::time::Duration;

use serde::Serialize;

use crate::encode::{Object, millis};

/// The state of a whole wire.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[must_use]
pub struct Conditions(Object);

impl Conditions {
    /// A healthy wire.
    pub fn new() -> Self {
        Self::default()
    }

    /// Resets new connections at once.
    pub fn refuse(self) -> Self {
        Self(self.0.with("refuse", true))
    }

    /// Sets the flow towards the server.
    pub fn up(self, flow: Flow) -> Self {
        Self(self.0.with("up", flow))
    }

    /// Sets the flow towards the TUI.
    pub fn down(self, flow: Flow) -> Self {
        Self(self.0.with("down", flow))
    }

    /// Sets both flows.
    pub fn both(self, flow: Flow) -> Self {
        self.up(flow.clone()).down(flow)
    }
}

/// What happens to the bytes that go one way. Their order is always kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[must_use]
pub struct Flow(Object);

impl Flow {
    /// A flow with no fault.
    pub fn new() -> Self {
        Self::default()
    }

    /// Delays bytes.
    pub fn latency(self, latency: Duration) -> Self {
        Self(self.0.with("latency_ms", millis(latency)))
    }

    /// Delays bytes by a seeded extra of up to `jitter`.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self(self.0.with("jitter_ms", millis(jitter)))
    }

    /// Limits each connection's rate.
    pub fn bytes_per_second(self, rate: u64) -> Self {
        Self(self.0.with("bytes_per_second", rate))
    }

    /// Delivers in writes of at most this size.
    pub fn slice_bytes(self, size: u32) -> Self {
        Self(self.0.with("slice_bytes", size))
    }

    /// Holds all bytes and closes. They arrive once it is lifted.
    pub fn blackhole(self) -> Self {
        Self(self.0.with("blackhole", true))
    }

    /// Closes a connection once this many more bytes have crossed it.
    pub fn close_after_bytes(self, count: u64) -> Self {
        Self(self.0.with("close_after_bytes", count))
    }

    /// Passes a close on only after this long.
    pub fn close_delay(self, delay: Duration) -> Self {
        Self(self.0.with("close_delay_ms", millis(delay)))
    }
}

/// Selects requests. A path must match as a whole, without its query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct Pattern(Object);

impl Pattern {
    /// Every request, and for cutting and muting every connection.
    pub fn any() -> Self {
        Self(Object::default())
    }

    /// `GET` requests for `path`.
    pub fn get(path: &str) -> Self {
        Self::any().method("GET").path(path)
    }

    /// `POST` requests for `path`.
    pub fn post(path: &str) -> Self {
        Self::any().method("POST").path(path)
    }

    /// Narrows to a method.
    pub fn method(self, method: &str) -> Self {
        Self(self.0.with("method", method))
    }

    /// Narrows to a path, in which `*` stands for any characters but `/`.
    pub fn path(self, path: &str) -> Self {
        Self(self.0.with("path", path))
    }

    /// Narrows to the paths that a regular expression matches.
    pub fn path_regex(self, pattern: &str) -> Self {
        Self(self.0.with("path_regex", pattern))
    }
}

/// A fault for the next request that matches.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct Trigger(Object);

impl Trigger {
    /// Keeps the request from the server until it is released.
    pub fn hold_request(pattern: Pattern) -> Self {
        Self::new("hold-request", pattern)
    }

    /// Keeps the response from the TUI until it is released.
    pub fn hold_response(pattern: Pattern) -> Self {
        Self::new("hold-response", pattern)
    }

    /// Closes the connection. The server never sees the request.
    pub fn drop_request(pattern: Pattern) -> Self {
        Self::new("drop-request", pattern)
    }

    /// Closes the connection once the server has begun to answer.
    pub fn drop_response(pattern: Pattern) -> Self {
        Self::new("drop-response", pattern)
    }

    /// Answers with a status in the server's place.
    pub fn status(pattern: Pattern, code: u16) -> Self {
        Self(Self::new("status", pattern).0.with("status", code))
    }

    /// Gives a [`status`](Self::status) a body.
    pub fn body(self, body: &str) -> Self {
        Self(self.0.with("body", body))
    }

    /// Ends a hold by itself after this long.
    pub fn hold_for(self, duration: Duration) -> Self {
        Self(self.0.with("hold_ms", millis(duration)))
    }

    /// Lets this many matching requests pass first.
    pub fn skip(self, count: u32) -> Self {
        Self(self.0.with("skip", count))
    }

    /// Hits this many requests instead of one.
    pub fn times(self, count: u32) -> Self {
        Self(self.0.with("times", count))
    }

    fn new(action: &str, pattern: Pattern) -> Self {
        Self(Object::default().with("match", pattern).with("action", action))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn faults_hold_only_what_was_set() {
        let slow = Conditions::new().both(Flow::new().latency(Duration::from_secs(1)));
        assert_eq!(json!(slow), json!({"up": {"latency_ms": 1000}, "down": {"latency_ms": 1000}}));
        assert_eq!(json!(Pattern::any()), json!({}));
        let expected = json!({
            "match": {"method": "POST", "path": "/a/*"}, "action": "status", "status": 503, "skip": 1});
        assert_eq!(json!(Trigger::status(Pattern::post("/a/*"), 503).skip(1)), expected);
    }
}
