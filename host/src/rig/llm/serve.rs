//! From an HTTP request to a route, and from its reply to an HTTP response.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::{StreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::json;
use serde_json::value::RawValue;

use super::Shared;
use super::chat::Chat;
use super::encoder::error_body;
use super::reply::{Output, Reply};
use super::requests::RequestState;
use super::script::Status;
use crate::rig::endpoint::read_body;
use crate::rig::{Error, Result, parse_options};
use crate::timeline::Lane;

/// A client that retries for ever must not fill the run's result.
const MOST_WARNINGS: usize = 10;

pub fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/v1/chat/completions", post(complete).fallback(unknown))
        .fallback(unknown)
        .with_state(shared)
}

async fn unknown(State(shared): State<Arc<Shared>>, method: Method, uri: Uri) -> Response {
    let asked = shared.context.timeline.glimpse(&format!("{method} {}", uri.path()));
    let why = format!("the model serves only POST /v1/chat/completions, but got {asked}");
    refuse(&shared, &method, StatusCode::NOT_FOUND, &why)
}

async fn complete(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Body) -> Response {
    let body = match shared.stop.run_until_cancelled(read_body(&shared.context, body)).await {
        Some(Ok(body)) => body,
        Some(Err(_)) | None => return broken_connection(),
    };
    match admit(&shared, &headers, &body) {
        Ok(reply) => respond(reply).await,
        Err(error) => refuse(&shared, &Method::POST, StatusCode::BAD_REQUEST, &error.to_string()),
    }
}

/// Records a request and finds its script.
fn admit(shared: &Arc<Shared>, headers: &HeaderMap, body: &[u8]) -> Result<Reply> {
    let body: Box<RawValue> =
        parse_options("request to the model", &String::from_utf8_lossy(body))?;
    let chat: Chat = parse_options("request to the model", body.get())?;
    let timeline = &shared.context.timeline;
    let (request, script) = shared.change(|state| {
        let (route, script) = state.routes.take(&chat, headers).unzip();
        let request = state.requests.add(timeline.now_ms(), route, &chat, headers, body);
        let (id, said) = (request.id, shared.context.timeline.glimpse(&request.last_message));
        let words = format!("request {id} ({}: “{said}”)", request.last_role);
        let fate = route.map_or("matches no route".to_owned(), |id| format!("plays route {id}"));
        let detail = json!({"model": request.model, "messages": request.messages,
            "tools": request.tools, "headers": request.headers});
        timeline.note_with(Lane::Model, format!("{words} {fate}"), detail);
        let Some(script) = script else {
            state.requests.end(id, RequestState::Done);
            return Err(Error::Invalid(format!("model {words} {fate}")));
        };
        state.refusals.served(timeline.elapsed());
        Ok((request, script))
    })?;
    Ok(Reply::new(shared.clone(), request, &chat, script))
}

/// Answers at once, so that a request which the probe did not foresee never hangs the run.
fn refuse(shared: &Shared, method: &Method, code: StatusCode, why: &str) -> Response {
    let timeline = &shared.context.timeline;
    let earlier = shared.change(|state| {
        let refusals = &mut state.refusals;
        // A program that only looked around has lost no reply.
        if method == Method::POST {
            refusals.refused(why);
        }
        refusals.count += 1;
        refusals.count - 1
    });
    match earlier {
        0..MOST_WARNINGS => timeline.warn(why),
        MOST_WARNINGS => timeline.warn("the model refused more requests; see the timeline"),
        _ => shared.note(format!("refused: {why}")),
    }
    let headers = [("content-type", "application/json"), ("x-should-retry", "false")];
    (code, headers, error_body(why)).into_response()
}

async fn respond(mut reply: Reply) -> Response {
    let headers = [(CONTENT_TYPE, reply.content_type())];
    let first = match reply.next().await {
        Output::Chunk(first) => first,
        Output::Last(whole) => return (headers, whole).into_response(),
        Output::Status(status) => return scripted_failure(status),
        Output::Cut => return broken_connection(),
    };
    let rest = stream::unfold(Some(reply), async |reply| {
        let mut reply = reply?;
        Some(match reply.next().await {
            Output::Chunk(chunk) => (Ok(chunk), Some(reply)),
            Output::Last(chunk) => (Ok(chunk), None),
            Output::Cut | Output::Status(_) => {
                // The server flushes when the body pauses, and discards its buffer when it fails.
                tokio::task::yield_now().await;
                (Err(cut()), None)
            }
        })
    });
    (headers, Body::from_stream(stream::iter([Ok(first)]).chain(rest))).into_response()
}

fn scripted_failure(Status { code, headers, body }: Status) -> Response {
    let body = body.unwrap_or_else(|| error_body(code.canonical_reason().unwrap_or("Failed")));
    let is_json = serde_json::from_str::<IgnoredAny>(&body).is_ok();
    let content_type = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
    (code, [(CONTENT_TYPE, content_type)], headers, body).into_response()
}

/// A body that fails at once closes the connection before its headers are flushed.
fn broken_connection() -> Response {
    Body::from_stream(stream::iter([Err::<String, _>(cut())])).into_response()
}

fn cut() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
}
