//! Finds the dialect and the route for each HTTP request to the model.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::encoder::Encoder;
use super::incoming::Incoming;
use super::reply::Reply;
use super::requests::RequestState;
use super::respond::respond;
use super::routes::Routed;
use super::state::{InvalidRequest, Shared};
use crate::format::conversation::{Conversation, tokens};
use crate::format::dialect::{
    Anthropic, ApiError, Chat, Dialect, Gemini, OpenAi, Provider, Responses, Violation,
};
use crate::format::timeline::Lane;
use crate::rig::endpoint::{broken_connection, read_body};
use crate::rig::{Error, Result, parse_options};

/// How much of each message at fault a failure shows.
const QUOTED_BYTES: usize = 700;

/// A client that retries for ever must not fill the run's result.
const MAX_WARNINGS: usize = 10;
const DEFAULT_MODEL: &str = "scripted";

enum Endpoint<'a> {
    /// With the model and whether to stream, where the path says so.
    Reply(&'static dyn Dialect, Option<(&'a str, bool)>),
    CountTokens(&'static dyn Dialect),
    ListModels,
    /// A client that tries a WebSocket first goes on with HTTP at once after a 426.
    NoWebSocket,
    /// A client that only checks that the server is up.
    HealthCheck,
    Unknown,
}

impl<'a> Endpoint<'a> {
    fn of(Parts { method, uri, headers, .. }: &'a Parts) -> Self {
        let path = uri.path();
        let function = path.split_once("/models/").and_then(|(_, rest)| rest.rsplit_once(':'));
        match (method.as_str(), path, function) {
            ("POST", "/v1/chat/completions", _) => Self::Reply(&Chat, None),
            ("POST", "/v1/responses", _) => Self::Reply(&Responses, None),
            ("POST", "/v1/responses/input_tokens", _) => Self::CountTokens(&Responses),
            ("POST", "/v1/messages", _) => Self::Reply(&Anthropic, None),
            ("POST", "/v1/messages/count_tokens", _) => Self::CountTokens(&Anthropic),
            ("POST", _, Some((model, "generateContent"))) => {
                Self::Reply(&Gemini, Some((model, false)))
            }
            ("POST", _, Some((model, "streamGenerateContent"))) => {
                Self::Reply(&Gemini, Some((model, true)))
            }
            ("POST", _, Some((_, "countTokens"))) => Self::CountTokens(&Gemini),
            ("GET", "/v1/models" | "/v1beta/models", _) => Self::ListModels,
            ("GET", ..) if headers.contains_key("upgrade") => Self::NoWebSocket,
            ("HEAD", ..) => Self::HealthCheck,
            _ => Self::Unknown,
        }
    }
}

/// Guesses the provider from the client's headers, since several providers share some paths.
fn provider_of(head: &Parts) -> &'static dyn Provider {
    match Endpoint::of(head) {
        Endpoint::Reply(dialect, _) | Endpoint::CountTokens(dialect) => dialect.provider(),
        _ if head.headers.contains_key("anthropic-version") => &Anthropic,
        _ if head.headers.contains_key("x-goog-api-key")
            || head.uri.path().starts_with("/v1beta") =>
        {
            &Gemini
        }
        _ => &OpenAi,
    }
}

pub fn router(shared: Arc<Shared>) -> Router {
    Router::new().fallback(serve).with_state(shared)
}

async fn serve(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = match shared.stop.run_until_cancelled(read_body(&shared.context, body)).await {
        Some(Ok(body)) => body,
        Some(Err(_)) | None => return broken_connection(),
    };
    let body = String::from_utf8_lossy(&body);
    let bad = |error: Error| refuse(&shared, &head, StatusCode::BAD_REQUEST, &error.to_string());
    match Endpoint::of(&head) {
        Endpoint::Reply(dialect, in_path) => {
            match start_reply(&shared, dialect, in_path, &head, &dialect.mend(&body)) {
                Ok(reply) => respond(reply).await,
                Err(error) => bad(error),
            }
        }
        Endpoint::CountTokens(dialect) => parse_options("request to count tokens", &body)
            .map_or_else(bad, |_: Value| {
                Json(dialect.provider().token_count(tokens(body.len()))).into_response()
            }),
        Endpoint::ListModels => {
            let names = Vec::from_iter(shared.section.names.iter().map(String::as_str));
            let names = if names.is_empty() { vec![DEFAULT_MODEL] } else { names };
            Json(provider_of(&head).model_list(&names)).into_response()
        }
        Endpoint::NoWebSocket => StatusCode::UPGRADE_REQUIRED.into_response(),
        Endpoint::HealthCheck => StatusCode::OK.into_response(),
        Endpoint::Unknown => {
            let asked = format!("{} {}", head.method, head.uri.path());
            let asked = shared.context.timeline.short_excerpt(&asked);
            let why =
                format!("the model got {asked}, which is on none of the wires that it speaks");
            refuse(&shared, &head, StatusCode::NOT_FOUND, &why)
        }
    }
}

/// Records a request and finds its script.
fn start_reply(
    shared: &Arc<Shared>,
    dialect: &'static dyn Dialect,
    in_path: Option<(&str, bool)>,
    head: &Parts,
    text: &str,
) -> Result<Reply> {
    let key = dialect.history_key();
    let parsed = parse_options("request to the model", text).and_then(|body: Value| {
        match body[key].is_null() {
            true => Err(Error::Invalid(format!("bad request to the model: missing field `{key}`"))),
            false => Ok((body, parse_options::<Box<RawValue>>("request to the model", text)?)),
        }
    });
    let (body, raw) =
        parsed.inspect_err(|error| record_unreadable(shared, dialect, head, text, error))?;
    let mut conversation = dialect.decode(&body);
    conversation.extract_context(&shared.section.context);
    if let Some((model, streams)) = in_path {
        (conversation.model, conversation.streams) = (model.to_owned(), streams);
    }
    let (path, headers) = (head.uri.path().to_owned(), head.headers.clone());
    let incoming = Incoming { dialect, path, headers, body, conversation };

    let timeline = &shared.context.timeline;
    let (request, script) = shared.change(|state| {
        let routed = state.routes.take(&incoming, &shared.section.side_calls);
        let request = state.requests.add(timeline.now_ms(), &incoming, &routed, raw);
        shared.log.lock().request(&request, &incoming.path, &incoming.body);
        let (id, said) = (request.id, timeline.short_excerpt(&request.last_message));
        let words = format!("request {id} ({}: “{said}”)", request.last_role);
        let routing = match routed.route {
            Some(route) => format!("plays route {route}"),
            None if routed.side_call => "is a side call".to_owned(),
            None => "matches no route".to_owned(),
        };
        let detail = json!({"model": request.model, "messages": request.messages,
            "tools": request.tools, "headers": request.headers});
        timeline.note_with(Lane::Model, format!("{words} {routing}"), detail);
        let violation = dialect.violation(&incoming.body, &request.model);
        if let Some(Violation { rule, index, refusal }) = violation {
            let place = format!("`{key}[{index}]`");
            let quoted = (index.saturating_sub(1)..=index + 1).filter_map(|index| {
                let entry = incoming.body[key].get(index)?.to_string();
                Some(format!("{key}[{index}]: {}", timeline.excerpt(&entry, QUOTED_BYTES)))
            });
            let quoted = quoted.collect();
            shared.report(state, &InvalidRequest { request: id, rule, place, quoted, refusal });
        }
        let Some(script) = routed.script else {
            state.requests.end(id, RequestState::Done);
            shared.log.lock().record_end(id, &routing);
            let mismatch = routed.mismatch.map(|why| {
                format!(": {why}. If it is a side call, add it to the target's [model]")
            });
            return Err(Error::Invalid(format!(
                "model {words} {routing}{}",
                mismatch.unwrap_or_default()
            )));
        };
        // An answered side call does not make up for a refused turn.
        if !routed.side_call {
            state.refusals.served(timeline.elapsed());
            state.conversation.clone_from(&incoming.conversation.messages);
        }
        Ok((request, script))
    })?;
    let encoder = Encoder::new(dialect, request.id, &incoming.conversation, tokens(text.len()));
    Ok(Reply::new(shared.clone(), request, &incoming.path, encoder, script))
}

/// Records a request whose body no provider could read. Its text stands under `unreadable`.
fn record_unreadable(
    shared: &Shared,
    dialect: &'static dyn Dialect,
    head: &Parts,
    text: &str,
    why: &Error,
) {
    let (path, headers, body) =
        (head.uri.path().to_owned(), head.headers.clone(), json!({"unreadable": text}));
    let raw = to_raw_value(&body).expect("it is plain data");
    let incoming = Incoming { dialect, path, headers, body, conversation: Conversation::default() };
    let routed = Routed { route: None, side_call: false, script: None, mismatch: None };
    shared.change(|state| {
        let request = state.requests.add(shared.context.timeline.now_ms(), &incoming, &routed, raw);
        state.requests.end(request.id, RequestState::Done);
        let mut log = shared.log.lock();
        log.request(&request, &incoming.path, &incoming.body);
        log.record_end(request.id, &why.to_string());
        let invalid = InvalidRequest {
            request: request.id,
            rule: "the body cannot be read",
            place: format!("the body ({why})"),
            quoted: Vec::new(),
            refusal: "The request body is not valid JSON",
        };
        shared.report(state, &invalid);
    });
}

/// Answers at once, so that a request which the probe did not foresee never hangs the run.
fn refuse(shared: &Shared, head: &Parts, code: StatusCode, why: &str) -> Response {
    let earlier = shared.change(|state| {
        let refusals = &mut state.refusals;
        // Only a refused POST costs the program a reply.
        if head.method == Method::POST {
            refusals.refused(why);
        }
        refusals.count += 1;
        refusals.count - 1
    });
    let timeline = &shared.context.timeline;
    match earlier {
        0..MAX_WARNINGS => timeline.warn(why),
        MAX_WARNINGS => timeline.warn("the model refused more requests; see the timeline"),
        _ => shared.note(format!("refused: {why}")),
    }
    let body = provider_of(head).error_body(&ApiError::plain(code, why));
    (code, [("x-should-retry", "false")], Json(body)).into_response()
}
