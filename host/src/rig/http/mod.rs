//! The probe's own HTTP client, which no fault affects. `wit/http.wit` is its contract.
//!
//! It is also the only network that a probe has, so it can reach one address and nothing else.

mod diagnostics;
mod event_stream;
pub(super) mod sse;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Url, redirect};
use serde::Serialize;
use serde_json::Value;

pub use sse::ServerEvent;

use self::diagnostics::{EXCERPT_BYTES, connection_error};
use self::event_stream::EventStream;
use super::{Context, Error, Result};
use crate::format::limits::Limit;
use crate::format::timeline::Lane;

/// A booting server may accept a connection and never answer on it.
const READINESS_ATTEMPT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    /// Begins with `/`, and may have a query.
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn get(path: &str) -> Self {
        Self { method: "GET".into(), path: path.into(), headers: Vec::new(), body: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A client for the target's server. Dropping its last clone closes its streams.
#[derive(Clone)]
pub struct DirectClient {
    context: Context,
    client: Client,
    address: SocketAddr,
    headers: HeaderMap,
    streams: Arc<Mutex<Streams>>,
}

#[derive(Default)]
struct Streams {
    last_id: u32,
    open: HashMap<u32, Arc<EventStream>>,
}

impl DirectClient {
    /// `headers` go with every request that has none of the same name.
    pub fn new(
        context: &Context,
        address: SocketAddr,
        headers: Vec<(String, String)>,
    ) -> Result<Self> {
        let client = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            // A kept connection may be to a server that has since restarted, and a write that
            // fails on it cannot safely be sent again. On loopback a new one costs little.
            .pool_max_idle_per_host(0)
            .build()
            .map_err(|error| Error::Other(format!("cannot make an HTTP client: {error}")))?;
        let headers = header_map(&headers)?;
        Ok(Self { context: context.clone(), client, address, headers, streams: Arc::default() })
    }

    pub fn send(&self, request: Request, timeout: Duration) -> Result<Response> {
        let what = describe(&request);
        let request = self.prepare(request)?;
        self.context.block_on(format_args!("the response to {what}"), timeout, async {
            let failed = |error| connection_error(&what, &error);
            let mut response = self.client.execute(request).await.map_err(failed)?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(failed)? {
                self.context.within(Limit::HttpBody, body.len() + chunk.len())?;
                body.extend_from_slice(&chunk);
            }
            let headers = response.headers().iter().map(|(name, value)| {
                (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
            });
            Ok(Response { status: response.status().as_u16(), headers: headers.collect(), body })
        })
    }

    /// Opens a stream of server-sent events, and returns its id.
    pub fn follow(&self, request: Request, timeout: Duration) -> Result<u32> {
        self.context.within(Limit::Handles, self.streams.lock().open.len() + 1)?;
        let what = describe(&request);
        let mut request = self.prepare(request)?;
        if !request.headers().contains_key(ACCEPT) {
            request.headers_mut().insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        }
        let opening =
            async { self.client.execute(request).await.map_err(|e| connection_error(&what, &e)) };
        let response = self.context.block_on(format_args!("{what} to open"), timeout, opening)?;
        if !response.status().is_success() {
            let status = response.status();
            return Err(Error::Other(format!("cannot follow {what}: the server said {status}")));
        }
        let content_type = response.headers().get(CONTENT_TYPE);
        let kind = content_type.and_then(|it| it.to_str().ok()).unwrap_or("untyped");
        if !kind.to_ascii_lowercase().starts_with("text/event-stream") {
            return Err(Error::Other(format!(
                "cannot follow {what}: the reply is {kind}, not an event stream"
            )));
        }
        let mut streams = self.streams.lock();
        streams.last_id += 1;
        let id = streams.last_id;
        streams.open.insert(id, Arc::new(EventStream::start(&self.context, what, response)));
        Ok(id)
    }

    pub fn next_event(&self, id: u32, timeout: Duration) -> Result<Option<ServerEvent>> {
        let stream = self.streams.lock().open.get(&id).cloned().ok_or_else(|| no_stream(id))?;
        self.context.activity.wait_until(timeout, || stream.take())?.transpose()
    }

    pub fn unfollow(&self, id: u32) -> Result<()> {
        self.streams.lock().open.remove(&id).map(drop).ok_or_else(|| no_stream(id))
    }

    /// Whether a GET of `path` gives a success now.
    pub async fn answers(&self, path: &str) -> bool {
        let Ok(request) = self.prepare(Request::get(path)) else { return false };
        let answer = tokio::time::timeout(READINESS_ATTEMPT, self.client.execute(request)).await;
        matches!(answer, Ok(Ok(response)) if response.status().is_success())
    }

    /// Checks a request that is about to be sent, and puts it on the timeline unless it only reads.
    fn prepare(&self, request: Request) -> Result<reqwest::Request> {
        self.context.activity.ensure_running()?;
        let url = self.url(&request.path)?;
        let method: Method = (request.method.to_ascii_uppercase().parse())
            .map_err(|_| Error::Invalid(format!("`{}` is not an HTTP method", request.method)))?;
        let mut headers = self.headers.clone();
        headers.extend(header_map(&request.headers)?);
        self.context.within(Limit::HttpBody, request.body.len())?;

        let only_reads = method == Method::GET || method == Method::HEAD;
        if !only_reads {
            let timeline = &self.context.timeline;
            let body = timeline.excerpt(&String::from_utf8_lossy(&request.body), EXCERPT_BYTES);
            let detail = if body.is_empty() { Value::Null } else { body.into() };
            let text = timeline.excerpt(&describe(&request), EXCERPT_BYTES);
            timeline.note_with(Lane::Input, text, detail);
        }
        let mut prepared = reqwest::Request::new(method, url);
        if request.body.is_empty() && !only_reads {
            // hyper would leave it out, and some servers then answer 411.
            headers.insert(reqwest::header::CONTENT_LENGTH, HeaderValue::from(0));
        }
        *prepared.headers_mut() = headers;
        *prepared.body_mut() = Some(request.body.into());
        Ok(prepared)
    }

    fn url(&self, path: &str) -> Result<Url> {
        // The leading slash ends the address, so nothing after it can name another. `//host` and
        // `/\host` are refused too: whoever wrote them meant another host.
        if path.strip_prefix('/').is_none_or(|rest| rest.starts_with(['/', '\\'])) {
            return Err(Error::Denied(format!(
                "`http` reaches only the target's server, so a path must begin with a single `/`, \
                 and {path:?} does not"
            )));
        }
        // A URL parser would silently leave these out, and ask for another path.
        if path.contains(|c: char| c.is_control() || c == '#') {
            let problem = "has a control character or `#`; percent-encode it";
            return Err(Error::Invalid(format!("the path {path:?} {problem}")));
        }
        Url::parse(&format!("http://{}{path}", self.address))
            .map_err(|error| Error::Invalid(format!("cannot use the path {path:?}: {error}")))
    }
}

fn header_map(headers: &[(String, String)]) -> Result<HeaderMap> {
    // Far above real use, and far below the size at which a `HeaderMap` panics.
    const MAX_HEADERS: usize = 1000;
    if headers.len() > MAX_HEADERS {
        return Err(Error::Invalid(format!("a request may have at most {MAX_HEADERS} headers")));
    }
    let parse = |(name, value): &(String, String)| {
        // The value stays out of the message, since it may be a secret.
        let bad = |part: &str| Error::Invalid(format!("the header {name:?} has an illegal {part}"));
        let parsed_name = HeaderName::try_from(name).map_err(|_| bad("name"))?;
        Ok((parsed_name, HeaderValue::try_from(value).map_err(|_| bad("value"))?))
    };
    headers.iter().map(parse).collect()
}

fn describe(request: &Request) -> String {
    format!("{} {}", request.method, request.path)
}

fn no_stream(id: u32) -> Error {
    Error::Invalid(format!("there is no event stream with the id {id}"))
}
