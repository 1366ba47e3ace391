//! The MCP side: sessions, the list of tools, and calls that wait for the probe.

use std::borrow::Cow;
use std::future::pending;
use std::sync::{Arc, Once};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::faults::{Fault, FaultState};
use super::state::{Call, CallState, PATH, Shared, Update};
use crate::format::limits::Limit;
use crate::format::trace::{FaultAction, Place};
use crate::rig::endpoint::{self, broken_connection, read_body};

const PROTOCOL: ProtocolVersion = ProtocolVersion::V_2026_07_28;
/// The latest revision that has sessions. A later one takes a closed stream for a cancellation.
const WITH_SESSIONS: ProtocolVersion = ProtocolVersion::V_2025_11_25;
/// How long a session outlives its last open stream. A killed client never closes its session.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

type Service = StreamableHttpService<Session, LocalSessionManager>;

pub fn router(shared: Arc<Shared>) -> Router {
    let latest = Arc::new(Mutex::new((0, service(&shared))));
    let handle = move |request: Request| async move {
        let (parts, body) = request.into_parts();
        let Some(Ok(body)) =
            shared.stop.run_until_cancelled(read_body(&shared.context, body)).await
        else {
            return StatusCode::BAD_REQUEST.into_response();
        };
        let mut faults = shared.faults.subscribe();
        let cut = faults.borrow().cut.clone();
        let answer = async {
            let is_call =
                serde_json::from_slice(&body).is_ok_and(|it: Value| it["method"] == "tools/call");
            match is_call.then(|| shared.pass(Place::Start)).flatten() {
                Some(FaultAction::Refuse) => return None,
                Some(FaultAction::Stall) => pending().await,
                Some(_) => shared.apply(Fault::ForgetSessions),
                None => {}
            }
            let FaultState { session_epoch, .. } =
                *faults.wait_for(|it| !it.stalls).await.ok().filter(|it| !it.refuses)?;
            let service = {
                let mut latest = latest.lock();
                if latest.0 != session_epoch {
                    *latest = (session_epoch, service(&shared));
                }
                latest.1.clone()
            };
            Some(exchange(&service, Request::from_parts(parts, body.into()), cut.clone()).await)
        };
        let answer = shared.stop.run_until_cancelled(cut.run_until_cancelled(answer)).await;
        answer.flatten().flatten().unwrap_or_else(broken_connection)
    };
    Router::new().route(PATH, any(handle))
}

/// A server that knows no session yet.
fn service(shared: &Arc<Shared>) -> Service {
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(ABANDONED_AFTER);
    // Clients are not invited to resume a stream, so a cut loses a result for good.
    sessions.session_config.sse_retry = None;
    let config = StreamableHttpServerConfig::default()
        .with_sse_retry(None)
        .with_allowed_origins(["http://localhost:*", "http://127.0.0.1:*"])
        .with_cancellation_token(shared.stop.child_token())
        .with_max_request_body_bytes(usize::MAX);
    let for_sessions = shared.clone();
    let new_session = move || Ok(Session::new(&for_sessions));
    Service::new(new_session, sessions.into(), config)
}

/// Cancelled once nobody reads a request's response any more.
#[derive(Clone, Default)]
struct CallerGone(CancellationToken);

async fn exchange(service: &Service, mut request: Request, cut: CancellationToken) -> Response {
    let gone = CallerGone::default();
    let guard = gone.0.clone().drop_guard();
    request.extensions_mut().insert(gone);
    service.handle(request).await.map(|body| {
        let until_cut =
            Body::new(body).into_data_stream().take_until(cut.clone().cancelled_owned());
        let end = stream::once(async move {
            let _lives_as_long_as_the_body = guard;
            stream::iter(cut.is_cancelled().then(|| Err(axum::Error::new(endpoint::cut()))))
        });
        Body::from_stream(until_cut.chain(end.flatten()))
    })
}

/// One client.
pub struct Session {
    shared: Arc<Shared>,
    listens: Once,
}

impl ServerHandler for Session {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_protocol_version(WITH_SESSIONS)
            .with_server_info(Implementation::new("probehost", env!("CARGO_PKG_VERSION")))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&PROTOCOL).into()
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut state = self.shared.state.lock();
        state.listeners.retain(|client| !client.is_transport_closed());
        self.listens.call_once(|| state.listeners.push(request.peer));
        self.shared.note("a client listed the tools", "");
        self.shared.context.activity.bump();
        let tools = state.offered.values().map(|offered| offered.listing.clone());
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let restarted = self.shared.faults.borrow().restarted.clone();
        let planted = self.shared.pass(Place::MidCall);
        let (id, updates) = self.open(&call.name, call.arguments.unwrap_or_default())?;
        // After a planted fault, the probe's answer to this call is not relayed.
        if let Some(action) = planted {
            let fault = if action == FaultAction::Restart { Fault::Restart } else { Fault::Cut };
            self.shared.apply(fault);
        }
        let http = request.extensions.get::<Parts>();
        let gone: CallerGone =
            http.and_then(|parts| parts.extensions.get()).cloned().unwrap_or_default();
        let has_no_session = request.protocol_version().is_some_and(|it| it > WITH_SESSIONS);
        tokio::select! {
            biased;
            () = self.shared.stop.cancelled() => {}
            () = request.ct.cancelled() => self.cancel(id),
            () = restarted.cancelled() => self.cancel(id),
            () = gone.0.cancelled(), if has_no_session => self.cancel(id),
            Some(response) = relay(updates, &request), if planted.is_none() => return Ok(response),
        }
        Err(ErrorData::internal_error("the call was cancelled", None))
    }
}

impl Session {
    pub fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: Arc::clone(shared), listens: Once::new() }
    }

    /// Hands a call to the probe.
    fn open(
        &self,
        tool: &str,
        arguments: JsonObject,
    ) -> Result<(u32, mpsc::UnboundedReceiver<Update>), ErrorData> {
        let Shared { context, state, .. } = &*self.shared;
        let state = &mut *state.lock();
        let Some(offered) = state.offered.get_mut(tool) else {
            self.shared.note("a client called a tool that is not offered", tool);
            return Err(ErrorData::invalid_params(format!("no tool `{tool}` is offered"), None));
        };
        context
            .within(Limit::Handles, state.calls.len() + 1)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        state.last_call += 1;
        let (id, (caller, updates)) = (state.last_call, mpsc::unbounded_channel());
        self.shared.note(&format!("call {id} of `{tool}`"), &json!(arguments).to_string());
        state.calls.insert(id, CallState::Open(caller));
        offered.pending.push_back(Call { id, tool: tool.to_owned(), arguments });
        context.activity.bump();
        Ok((id, updates))
    }

    /// Does nothing to a call that the probe has just ended.
    fn cancel(&self, id: u32) {
        if let Some(call) = self.shared.state.lock().calls.get_mut(&id) {
            self.shared.note(&format!("call {id} was cancelled"), "");
            *call = CallState::Cancelled;
        }
        self.shared.context.activity.bump();
    }
}

/// Passes the probe's progress on, in order, until it gives a result.
async fn relay(
    mut updates: mpsc::UnboundedReceiver<Update>,
    request: &RequestContext<RoleServer>,
) -> Option<CallToolResponse> {
    loop {
        match (updates.recv().await?, request.meta.get_progress_token()) {
            (Update::Result(result), _) => return Some((*result).into()),
            (Update::Progress { done, total, message }, Some(token)) => {
                let mut progress = ProgressNotificationParam::new(token, done);
                progress.total = total;
                progress.message = Some(message).filter(|message| !message.is_empty());
                // This fails only when the caller has gone.
                let _ = request.peer.notify_progress(progress).await;
            }
            (Update::Progress { .. }, None) => {}
        }
    }
}
