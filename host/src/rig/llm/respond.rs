//! Streams a reply as an HTTP response.

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::de::IgnoredAny;

use super::reply::{Output, Reply};
use crate::rig::endpoint::{broken_connection, cut};

pub async fn respond(mut reply: Reply) -> Response {
    let headers = [(CONTENT_TYPE, reply.content_type())];
    let first = match reply.next().await {
        Output::Chunk(first) => first,
        Output::Last(whole) => return (headers, whole).into_response(),
        Output::Status(code, headers, body) => return scripted_failure(code, headers, body),
        Output::Cut => return broken_connection(),
    };
    let rest = stream::unfold(Some(reply), async |reply| {
        let mut reply = reply?;
        Some(match reply.next().await {
            Output::Chunk(chunk) => (Ok(chunk), Some(reply)),
            Output::Last(chunk) => (Ok(chunk), None),
            Output::Cut | Output::Status(..) => {
                // The server flushes when the body pauses, and discards its buffer when it fails.
                tokio::task::yield_now().await;
                (Err(cut()), None)
            }
        })
    });
    (headers, Body::from_stream(stream::iter([Ok(first)]).chain(rest))).into_response()
}

fn scripted_failure(code: StatusCode, headers: HeaderMap, body: String) -> Response {
    let is_json = serde_json::from_str::<IgnoredAny>(&body).is_ok();
    let content_type = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
    (code, [(CONTENT_TYPE, content_type)], headers, body).into_response()
}
