//! An HTTP server for the target to call: a free loopback port that closes when its owner goes.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::{StreamExt, stream};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::format::limits::Limit;
use crate::rig::{Context, Error, Result};

pub struct Endpoint {
    address: SocketAddr,
    _stop: DropGuard,
}

impl Endpoint {
    /// Serves `router` until this is dropped. That cancels `stop`, on which the router must end
    /// the responses that it holds open.
    pub fn start(context: &Context, router: Router, stop: CancellationToken) -> Result<Self> {
        let (address, listener) = listen(context)?;
        let listener = listener.tap_io(|socket| {
            // Small chunks must not wait for each other. This fails only on a dead connection.
            let _ = socket.set_nodelay(true);
        });
        let stopped = stop.clone().cancelled_owned();
        context.runtime.spawn(async move {
            axum::serve(listener, router).with_graceful_shutdown(stopped).await
        });
        Ok(Self { address, _stop: stop.drop_guard() })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// Listens on a free port of loopback.
pub fn bind(context: &Context) -> io::Result<(SocketAddr, tokio::net::TcpListener)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let _runtime = context.runtime.enter();
    Ok((listener.local_addr()?, tokio::net::TcpListener::from_std(listener)?))
}

pub fn listen(context: &Context) -> Result<(SocketAddr, tokio::net::TcpListener)> {
    bind(context).map_err(|error| Error::Other(format!("cannot listen on 127.0.0.1: {error}")))
}

/// Reads a request's whole body. One above the limit ends the run.
pub async fn read_body(context: &Context, body: Body) -> Result<Bytes> {
    let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|error| Error::Gone(format!("the body was cut short: {error}")))?;
        context.within(Limit::HttpBody, whole.len() + chunk.len())?;
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}

/// A body that fails at once closes the connection before its headers are flushed.
pub fn broken_connection() -> Response {
    Body::from_stream(stream::iter([Err::<String, _>(cut())])).into_response()
}

/// What a body gives to break its connection.
pub fn cut() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
}
